//! Text of several lines whose stretches have tones: prose, code, diffs and tables.

mod code;
mod grid;
mod markdown;

use std::ops::Range;

use regex::Regex;
use runjury_model::text;

pub use self::grid::Grid;
use super::Row;
use crate::tui::theme::Tone;

/// Whether content is rendered as Markdown, code and tables, or shown as it was recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rendering {
    #[default]
    Rich,
    Raw,
}

/// Text with a tone for each span. Control characters are cleaned as text is added.
#[derive(Clone, Debug, Default)]
pub struct Styled {
    text: String,
    /// Where each stretch ends, in order.
    ends: Vec<(usize, Tone)>,
}

impl Styled {
    pub fn of(text: &str, tone: Tone) -> Self {
        let mut styled = Self::default();
        styled.push(text, tone);
        styled
    }

    pub fn push(&mut self, text: &str, tone: Tone) {
        self.text += &text::clean(text);
        match self.ends.last_mut() {
            Some((end, last)) if *last == tone => *end = self.text.len(),
            _ => self.ends.push((self.text.len(), tone)),
        }
    }

    pub fn append(&mut self, other: &Self) {
        let offset = self.text.len();
        self.text += &other.text;
        self.ends
            .extend(other.ends.iter().map(|&(end, tone)| (offset + end, tone)));
    }

    pub fn trimmed(mut self) -> Self {
        self.text.truncate(self.text.trim_end().len());
        for (end, _) in &mut self.ends {
            *end = self.text.len().min(*end);
        }
        self
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The row for a byte range within one line, with search matches highlighted.
    pub fn row(&self, range: Range<usize>, sought: Option<&Regex>) -> Row {
        let mut row = Row::default();
        let mut done = range.start;
        for found in sought
            .iter()
            .flat_map(|pattern| pattern.find_iter(&self.text[range.clone()]))
        {
            row = self
                .toned(row, done..range.start + found.start())
                .put(found.as_str(), Tone::Marked);
            done = range.start + found.end();
        }
        self.toned(row, done..range.end)
    }

    fn toned(&self, mut row: Row, mut range: Range<usize>) -> Row {
        let first = self.ends.partition_point(|&(end, _)| end <= range.start);
        for &(end, tone) in &self.ends[first..] {
            if range.is_empty() {
                break;
            }
            let end = end.min(range.end);
            row = row.put(&self.text[range.start..end], tone);
            range.start = end;
        }
        row
    }

    /// Wraps the text into rows. Indented lines and list items get a hanging indent.
    pub fn rows<'a>(
        &'a self,
        width: usize,
        sought: Option<&'a Regex>,
    ) -> impl Iterator<Item = Row> + 'a {
        let mut next = 0;
        self.text.split('\n').flat_map(move |line| {
            let start = next;
            next += line.len() + 1;
            let lead = indent_and_marker_len(line, width / 2);
            let hang = text::width(&line[..lead]);
            let body = start + lead;
            let pieces = text::wrap(&line[lead..], width.saturating_sub(hang).max(1));
            pieces.into_iter().map(move |piece| match piece.start {
                0 => self.row(start..body + piece.end, sought),
                _ => Row::of(" ".repeat(hang), Tone::Plain)
                    .join(self.row(body + piece.start..body + piece.end, sought)),
            })
        })
    }
}

/// The bytes of a line's indentation and list marker, unless they are more than `most`.
fn indent_and_marker_len(line: &str, most: usize) -> usize {
    let body = line.trim_start_matches(' ');
    let numbered = body.trim_start_matches(|digit: char| digit.is_ascii_digit());
    let unmarked = ["- ", "+ ", "• "]
        .iter()
        .find_map(|marker| body.strip_prefix(marker));
    let rest = unmarked.or(numbered.strip_prefix(". ")).unwrap_or(body);
    Some(line.len() - rest.len())
        .filter(|&lead| lead <= most)
        .unwrap_or(0)
}

#[cfg(test)]
mod tests;
