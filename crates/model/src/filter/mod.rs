//! The syntax that every filter shares: words, operators, wildcards and regular expressions.

mod steps;
mod tasks;

use std::cmp::Ordering;

use anyhow::{Context, Result, anyhow, bail, ensure};

pub use self::steps::{StepField, StepFilter, StepTerm};
pub use self::tasks::TaskFilter;
use crate::text;

/// The characters of the operator between a field and its value.
const OPERATOR_CHARS: [char; 5] = [':', '=', '<', '>', '!'];
const MAX_PATTERN_BYTES: usize = 1000;

/// One space-separated token of a filter.
#[derive(Clone, Debug, Default)]
pub struct Word {
    /// As it was typed.
    pub source: String,
    /// Without its quotes and its negation.
    pub text: String,
    /// Where the first quote opened. No character from there on is an operator.
    quoted_from: Option<usize>,
    pub is_negated: bool,
}

impl Word {
    pub fn split(source: &str) -> Result<Vec<Self>> {
        let mut words = Vec::new();
        let mut word = Self::default();
        let (mut is_quoted, mut rest) = (false, source);
        while let Some(c) = rest.chars().next() {
            let starts_value = !is_quoted
                && (word.text.is_empty()
                    || word.text == "-"
                    || word.text.ends_with(OPERATOR_CHARS));
            let taken = leading_regex(rest)
                .filter(|_| starts_value)
                .unwrap_or(&rest[..c.len_utf8()]);
            rest = &rest[taken.len()..];
            if c.is_whitespace() && !is_quoted {
                words.push(std::mem::take(&mut word));
                continue;
            }
            word.source += taken;
            if matches!(c, '"' | '“' | '”') {
                word.quoted_from.get_or_insert(word.text.len());
                is_quoted = !is_quoted;
            } else {
                word.text += taken;
            }
        }
        ensure!(!is_quoted, "a quote is never closed");
        words.push(word);
        words.retain(|word| !word.text.is_empty());
        words.iter_mut().for_each(Self::take_negation);
        Ok(words)
    }

    fn take_negation(&mut self) {
        self.is_negated = self.text.len() > 1 && self.unquoted().starts_with(['-', '!']);
        if self.is_negated {
            self.text.remove(0);
            self.quoted_from = self.quoted_from.map(|at| at - 1);
        }
    }

    fn unquoted(&self) -> &str {
        &self.text[..self.quoted_from.unwrap_or(self.text.len())]
    }

    pub fn is_quoted(&self) -> bool {
        self.quoted_from.is_some()
    }

    /// The field's name and the operator with its value, if this is a term on a field.
    pub fn term(&self) -> Option<(&str, &str)> {
        let bare = self.unquoted();
        let first = bare.find(OPERATOR_CHARS)?;
        if bare[first..].starts_with("://") || self.regex().is_some() {
            return None;
        }
        // A rater's name may hold a colon, as in @judge:stored:pass.
        let at = if bare.starts_with('@') {
            bare[..bare.rfind(OPERATOR_CHARS)?]
                .trim_end_matches(OPERATOR_CHARS)
                .len()
        } else {
            first
        };
        Some(self.text.split_at(at))
    }

    /// The pattern, if the whole word stands between slashes.
    pub fn regex(&self) -> Option<&str> {
        between_slashes(&self.text).filter(|_| !self.is_quoted())
    }

    /// Refuses the words that people bring from other query languages.
    pub fn ensure_no_connective(&self) -> Result<()> {
        ensure!(
            self.is_quoted() || !["OR", "AND", "NOT"].contains(&self.text.as_str()),
            "{} is not needed: every term must hold, -term negates, and field:a,b means either",
            self.text
        );
        Ok(())
    }
}

/// The regular expression that a text starts with, slashes and all. It must end a word.
fn leading_regex(text: &str) -> Option<&str> {
    let inner = text.strip_prefix('/')?;
    let (end, _) = inner
        .match_indices('/')
        .find(|&(at, _)| !inner[..at].ends_with('\\'))?;
    let ends_word = inner[end + 1..]
        .chars()
        .next()
        .is_none_or(char::is_whitespace);
    (end > 0 && ends_word).then(|| &text[..end + 2])
}

fn between_slashes(value: &str) -> Option<&str> {
    leading_regex(value)
        .filter(|regex| regex.len() == value.len())
        .map(|regex| &regex[1..regex.len() - 1])
}

/// What a term asks of a field's value.
#[derive(Clone, Debug)]
pub enum Test {
    /// Patterns, with `*` as a wildcard.
    AnyOf(Vec<String>),
    Compare {
        allowed: &'static [Ordering],
        bound: f64,
    },
    /// The engine runs in linear time, whatever the pattern.
    Regex(String),
}

impl Test {
    /// Reads a word's operator and value. `spell` turns a typed choice into a pattern. The flag says to negate the test.
    pub fn of(word: &Word, spell: impl Fn(&str) -> Result<String>) -> Result<(Self, bool)> {
        let (name, rest) = word
            .term()
            .context("a field and a value are needed, as in tool:search")?;
        ensure!(
            !name.is_empty(),
            "write the field, the sign and the value with no spaces between them, as in calls>10"
        );
        let value = rest.trim_start_matches(OPERATOR_CHARS);
        ensure!(
            !value.is_empty(),
            "a value must follow with no space; {name}:* means any value"
        );
        let sign = &rest[..rest.len() - value.len()];
        let allowed: &[Ordering] = match sign {
            ":" | "=" | "==" | "!=" => {
                let test = match between_slashes(value).filter(|_| !word.is_quoted()) {
                    Some(pattern) => Self::regex(pattern)?,
                    None => Self::AnyOf(value.split(',').map(spell).collect::<Result<_>>()?),
                };
                return Ok((test, word.is_negated != (sign == "!=")));
            }
            ">" | ":>" => &[Ordering::Greater],
            "<" | ":<" => &[Ordering::Less],
            ">=" | ":>=" => &[Ordering::Greater, Ordering::Equal],
            "<=" | ":<=" => &[Ordering::Less, Ordering::Equal],
            _ => bail!("{sign} is not a sign; use :, !=, <, <=, > or >="),
        };
        Ok((
            Self::Compare {
                allowed,
                bound: number(value)?,
            },
            word.is_negated,
        ))
    }

    /// A regular expression that ignores case.
    pub fn regex(pattern: &str) -> Result<Self> {
        ensure!(
            pattern.len() <= MAX_PATTERN_BYTES,
            "a regular expression may have {MAX_PATTERN_BYTES} bytes at most"
        );
        let caseless = format!("(?i){pattern}");
        ensure!(
            text::compiled(&caseless).is_some(),
            "/{pattern}/ is no valid regular expression, or is too large; put it in quotes to mean that text"
        );
        Ok(Self::Regex(caseless))
    }

    pub fn passes(&self, value: &str) -> bool {
        match self {
            Self::AnyOf(patterns) => patterns.iter().any(|pattern| text::glob(pattern, value)),
            Self::Compare { allowed, bound } => value
                .trim()
                .parse::<f64>()
                .is_ok_and(|number| allowed.contains(&number.total_cmp(bound))),
            Self::Regex(pattern) => {
                text::compiled(pattern).is_some_and(|regex| regex.is_match(value))
            }
        }
    }
}

pub fn number(typed: &str) -> Result<f64> {
    let number = typed.parse::<f64>().ok().filter(|number| !number.is_nan());
    number.ok_or_else(|| anyhow!("{typed:?} is not a number"))
}

/// `true` or `false`, from any usual spelling.
pub fn boolean(typed: &str) -> Result<String> {
    match typed.to_lowercase().as_str() {
        "true" | "yes" | "1" => Ok(true.to_string()),
        "false" | "no" | "0" => Ok(false.to_string()),
        _ => bail!("{typed:?} is neither true nor false"),
    }
}

/// The term that keeps what has this value, or what has none if it is empty.
pub fn term(field: &str, value: &str) -> String {
    // A quote or a comma cannot stand in a value, so a wildcard takes its place.
    match value.replace(['"', '“', '”', ',', '…'], "*") {
        value if value.is_empty() => format!("-{field}:*"),
        value if value.contains(char::is_whitespace) || value.starts_with('/') => {
            format!("{field}:\"{value}\"")
        }
        value => format!("{field}:{value}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_regular_expression_may_hold_spaces_and_a_path_is_none() {
        for (source, expected) in [
            (
                r#"text:/all "tests" pass/ -error"#,
                &[r#"text:/all "tests" pass/"#, "error"][..],
            ),
            ("arg.path:/app text:/a b/", &["arg.path:/app", "text:/a b/"]),
            (r#"note:"a b" /x\/y z/"#, &["note:a b", r"/x\/y z/"]),
        ] {
            let words = Word::split(source).unwrap();
            assert_eq!(
                Vec::from_iter(words.iter().map(|word| word.text.as_str())),
                expected
            );
        }
    }

    #[test]
    fn a_pattern_that_would_explode_is_refused() {
        assert!(Test::regex("((a{999}){999}){999}").is_err() && Test::regex("(").is_err());
        assert!(
            !Test::regex("(a+)+$")
                .unwrap()
                .passes(&format!("{}b", "a".repeat(5000)))
        );
    }
}
