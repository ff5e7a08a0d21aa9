//! Highlighted code and diffs.
//!
//! A terminal's few colours can distinguish only four kinds of token, so one regex for each language is
//! enough. A grammar library would add megabytes to the binary and slow its start.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use runjury_model::Language;
use similar::{ChangeTag, TextDiff};

use super::Styled;
use crate::tui::theme::Tone;

const DIFF_TIME_LIMIT: Duration = Duration::from_millis(5);
const CONTEXT_LINES: usize = 2;

const QUOTED: &str = r#""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"#;
const TOKENS: [(&str, Tone); 4] = [
    ("comment", Tone::Dim),
    ("string", Tone::Good),
    ("keyword", Tone::Accent),
    ("number", Tone::Warn),
];

fn lexer(comment: &str, string: &str, keywords: &str) -> Option<Regex> {
    let keywords = keywords.replace(' ', "|");
    let words =
        format!(r"(?-u:\b)(?:(?<keyword>{keywords})|(?<number>[0-9]+(?:\.[0-9]+)?))(?-u:\b)");
    Regex::new(&format!(
        "(?<comment>{comment})|(?<string>{string})|{words}"
    ))
    .ok()
}

static SQL: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let keywords = "(?i-u:select from where and or not in is null as on join left right inner outer group order by \
        having limit insert into values update set delete create alter drop table view index with case when then \
        else end distinct union all exists primary key references default begin commit returning grant to if)";
    lexer(r"--.*|/\*(?s:.*?)\*/", "'[^']*'", keywords)
});

static PYTHON: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let keywords = "def class return if elif else for while in not and or is import from as with try except \
        finally raise lambda yield pass break continue async await assert None True False";
    let string = format!(r#""""(?s:.*?)"""|'''(?s:.*?)'''|{QUOTED}"#);
    lexer("#.*", &string, keywords)
});

static BRACES: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let keywords = "fn func function let const var if else for while return match switch case break class struct \
        enum impl interface import export use pub new async await try catch true false null";
    lexer(r"//.*|/\*(?s:.*?)\*/", r#""(?:[^"\\\n]|\\.)*""#, keywords)
});

/// The shell lexer, which marks program names as keywords. Nothing is marked after a here-document starts.
static SHELL: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let program = r"(?m:^|[;|(]|&&) *(?<keyword>[A-Za-z./][A-Za-z0-9_./-]*)";
    let string = r#"(?<string>"(?:[^"\\]|\\(?s:.))*"|'[^']*')"#;
    Regex::new(&format!(
        r"<<(?s:.*)|(?m:^| )(?<comment>#.*)|{string}|{program}"
    ))
    .ok()
});

impl Styled {
    pub fn word_diff(old: &str, new: &str) -> Self {
        let mut styled = Self::default();
        for (tag, piece) in runjury_model::text::word_diff(old, new) {
            let tone = match tag {
                ChangeTag::Equal => Tone::Plain,
                ChangeTag::Delete => Tone::Bad,
                ChangeTag::Insert => Tone::Good,
            };
            styled.push(&piece, tone);
        }
        styled
    }

    pub fn code(source: &str, language: Language) -> Self {
        let lexer = match language {
            Language::Patch => return Self::patch(source),
            Language::Shell => &SHELL,
            Language::Sql => &SQL,
            Language::Python => &PYTHON,
            Language::Braces => &BRACES,
        };
        let mut styled = Self::default();
        let mut done = 0;
        for found in lexer.iter().flat_map(|lexer| lexer.captures_iter(source)) {
            if let Some((token, tone)) = TOKENS
                .iter()
                .find_map(|&(name, tone)| Some((found.name(name)?, tone)))
            {
                styled.push(&source[done..token.start()], Tone::Plain);
                styled.push(token.as_str(), tone);
                done = token.end();
            }
        }
        styled.push(&source[done..], Tone::Plain);
        styled
    }

    fn patch(patch: &str) -> Self {
        let mut styled = Self::default();
        for line in patch.split_inclusive('\n') {
            let is_header = ["--- ", "+++ ", "*** ", "diff "]
                .iter()
                .any(|start| line.starts_with(start));
            let tone = match line.as_bytes() {
                _ if is_header => Tone::Strong,
                [b'+', ..] => Tone::Good,
                [b'-', ..] => Tone::Bad,
                [b'@', b'@', ..] => Tone::Accent,
                _ => Tone::Plain,
            };
            styled.push(line, tone);
        }
        styled
    }

    /// The lines that an edit takes out and puts in, with a few around them.
    pub fn edit(old: &str, new: &str) -> Self {
        let diff = TextDiff::configure()
            .timeout(DIFF_TIME_LIMIT)
            .diff_lines(old, new);
        let mut styled = Self::default();
        for (number, hunk) in diff.grouped_ops(CONTEXT_LINES).iter().enumerate() {
            if number > 0 {
                styled.push("…\n", Tone::Dim);
            }
            for change in hunk.iter().flat_map(|stretch| diff.iter_changes(stretch)) {
                let (sign, tone) = match change.tag() {
                    ChangeTag::Equal => (' ', Tone::Dim),
                    ChangeTag::Delete => ('-', Tone::Bad),
                    ChangeTag::Insert => ('+', Tone::Good),
                };
                let line = change.value().trim_end_matches('\n');
                styled.push(&format!("{sign} {line}\n"), tone);
            }
        }
        styled
    }
}
