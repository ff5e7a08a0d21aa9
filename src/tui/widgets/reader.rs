//! Text and trees to read in full: wrapped, foldable and searchable.

use std::collections::HashMap;
use std::ops::Range;

use itertools::Itertools;
use ratatui::layout::Rect;
use regex::Regex;
use runjury_model::text;

use super::outline::{Entry, Fold, Outline};
use super::{Canvas, Cursor, Focus, Row, Styled};
use crate::tui::action::Action;
use crate::tui::theme::Tone;

/// An outline with a cursor, wrapped to a width.
#[derive(Clone, Debug, Default)]
pub struct Reader {
    entries: Vec<Entry>,
    /// The lines that no fold hides.
    lines: Vec<Line>,
    /// The width that the lines were wrapped to; `None` when they must be wrapped again.
    wrapped: Option<usize>,
    /// Where the cursor goes after wrapping.
    target: Option<TextPosition>,
    pub cursor: Cursor,
    pub highlight: Option<Regex>,
}

/// A stretch of an entry's text.
#[derive(Clone, Debug)]
struct Line {
    entry: usize,
    range: Range<usize>,
}

/// A position in the text that stays valid across wrapping and folding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct TextPosition {
    entry: usize,
    offset: usize,
}

/// Where a search begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    Top,
    AfterCursor,
}

impl Line {
    fn start(&self) -> TextPosition {
        TextPosition {
            entry: self.entry,
            offset: self.range.start,
        }
    }
}

impl Entry {
    fn text(&self) -> &str {
        self.body.text()
    }

    /// A key that identifies this entry in a newer version of the same content.
    fn identity(&self) -> (Option<usize>, String) {
        (self.tag, [self.label.text(), self.text()].concat())
    }

    fn is_branch(&self) -> bool {
        self.end > 0
    }

    fn indent(&self, width: usize) -> usize {
        (2 + 2 * self.depth).min(width / 3)
    }

    /// The hanging indent that aligns the text after the label, or `None` if the label leaves too little room.
    fn hang(&self, width: usize) -> Option<usize> {
        let hang = self.indent(width) + text::width(self.label.text());
        let is_one_line = hang + self.text().len() <= width && !self.text().contains('\n');
        (hang <= width / 2 || is_one_line).then_some(hang)
    }

    /// The column where its text starts.
    fn margin(&self, width: usize) -> usize {
        self.hang(width).unwrap_or(self.indent(width) + 2)
    }
}

impl From<Outline> for Reader {
    fn from(outline: Outline) -> Self {
        Self {
            entries: outline.entries,
            ..Self::default()
        }
    }
}

impl Reader {
    /// Renders up to `most` rows of an outline, fully unfolded and with no cursor.
    pub fn static_rows(
        outline: Outline,
        width: usize,
        most: usize,
        sought: Option<&Regex>,
    ) -> Vec<Row> {
        let mut rows = Vec::new();
        for Entry {
            depth, label, body, ..
        } in outline.entries
        {
            if rows.len() >= most {
                break;
            }
            let mut whole = Styled::of(&"  ".repeat(depth), Tone::Plain);
            whole.append(&label);
            if !label.text().is_empty() && body.text().contains('\n') {
                rows.extend(whole.rows(width, sought));
                whole = Styled::default();
            }
            let indent = if body.text().contains('\n') {
                std::mem::take(&mut whole).text().to_owned()
            } else {
                String::new()
            };
            whole.append(&body);
            let lines = whole
                .rows(width.saturating_sub(indent.len()), sought)
                .take(most);
            rows.extend(lines.map(|row| Row::of(&indent, Tone::Plain).join(row)));
        }
        rows.truncate(most);
        rows
    }

    /// Takes a newer version of the same content. The cursor stays on its tagged entry, though lines
    /// may have come or gone above it.
    pub fn rewrite(&mut self, mut outline: Outline) {
        let branches = self.entries.iter().filter(|entry| entry.is_branch());
        let folds: HashMap<_, Fold> = branches
            .map(|entry| (entry.identity(), entry.fold))
            .collect();
        for entry in outline.entries.iter_mut().filter(|entry| entry.is_branch()) {
            entry.fold = folds.get(&entry.identity()).copied().unwrap_or(entry.fold);
        }

        let was = self.line().map(|line| {
            let tag = self.entries[line.entry].tag;
            let first = self.entries.iter().position(|entry| entry.tag == tag);
            (tag, line.entry - first.unwrap_or(0))
        });
        *self = Self {
            cursor: self.cursor,
            highlight: self.highlight.take(),
            ..outline.into()
        };
        if let Some((tag @ Some(_), within)) = was
            && let Some(first) = self.entries.iter().position(|entry| entry.tag == tag)
        {
            let same = self.entries.get(first + within);
            let is_within = same.is_some_and(|entry| entry.tag == tag);
            let entry = if is_within { first + within } else { first };
            self.target = Some(TextPosition { entry, offset: 0 });
        }
    }

    pub fn fit(&mut self, area: Rect) {
        let width = usize::from(area.width);
        if self.wrapped != Some(width) {
            self.target = self.target.or(self.line().map(Line::start));
            self.wrap(width);
        }
        if let Some(target) = self.target.take() {
            self.cursor.at = self
                .lines
                .partition_point(|line| line.start() <= target)
                .saturating_sub(1);
        }
        self.cursor.fit(area, self.lines.len());
    }

    fn wrap(&mut self, width: usize) {
        self.wrapped = Some(width);
        self.lines.clear();
        let mut at = 0;
        while let Some(entry) = self.entries.get(at) {
            if entry.hang(width).is_none() {
                // The label has a line to itself.
                self.lines.push(Line {
                    entry: at,
                    range: 0..0,
                });
            }
            let room = width.saturating_sub(entry.margin(width)).max(8);
            for range in text::wrap(entry.text(), room) {
                self.lines.push(Line { entry: at, range });
            }
            at = match entry.fold {
                Fold::Open => at + 1,
                Fold::Closed => entry.end,
            };
        }
    }

    fn line(&self) -> Option<&Line> {
        self.lines.get(self.cursor.at)
    }

    pub fn tag(&self) -> Option<usize> {
        self.entries[self.line()?.entry].tag
    }

    /// Moves, folds and unfolds. Returns false for an action that means nothing here.
    pub fn follow(&mut self, action: Action) -> bool {
        let Some(at) = self.line().map(|line| line.entry) else {
            return false;
        };
        let entry = &mut self.entries[at];
        match (action, entry.fold) {
            (Action::Open | Action::Right, Fold::Closed) => entry.fold = Fold::Open,
            (Action::Open | Action::Left, Fold::Open) if entry.is_branch() => {
                entry.fold = Fold::Closed
            }
            (Action::Right, Fold::Open) if entry.is_branch() => {}
            (Action::Left, _) => {
                let parent = self.entries[..at].iter().rposition(|entry| entry.end > at);
                self.target = parent.map(|entry| TextPosition { entry, offset: 0 });
            }
            (Action::Expand, _) => {
                for entry in &mut self.entries {
                    entry.fold = Fold::Open;
                }
            }
            _ => return self.cursor.follow(action, self.lines.len()),
        }
        self.wrapped = None;
        true
    }

    /// Goes to the next match of the highlight, unfolding what hides it. Returns whether there is one.
    pub fn seek(&mut self, start: Start) -> bool {
        self.target = self.find(start);
        let Some(found) = self.target else {
            return false;
        };
        for entry in &mut self.entries[..found.entry] {
            if entry.end > found.entry && entry.fold == Fold::Closed {
                entry.fold = Fold::Open;
                self.wrapped = None;
            }
        }
        true
    }

    pub fn has_match(&self) -> bool {
        self.find(Start::Top).is_some()
    }

    fn find(&self, start: Start) -> Option<TextPosition> {
        let pattern = self.highlight.as_ref()?;
        let mut first = 0;
        if start == Start::AfterCursor
            && let Some(Line { entry, range }) = self.line()
        {
            // A line that holds only the label has been matched as the start of its entry.
            if range.end > 0
                && let Some(found) = pattern.find_at(self.entries[*entry].text(), range.end)
            {
                return Some(TextPosition {
                    entry: *entry,
                    offset: found.start(),
                });
            }
            first = entry + 1;
        }
        let mut entries = self.entries.iter().enumerate().skip(first);
        entries.find_map(|(at, entry)| {
            let offset = if pattern.is_match(entry.label.text()) {
                0
            } else {
                pattern.find(entry.text())?.start()
            };
            Some(TextPosition { entry: at, offset })
        })
    }

    /// The entry under the cursor with its descendants, as plain text.
    pub fn focused_text(&self) -> String {
        let Some(line) = self.line() else {
            return String::new();
        };
        let focused = &self.entries[line.entry];
        if !focused.is_branch() {
            return focused.text().to_owned();
        }
        let spell = |entry: &Entry| {
            let indent = "  ".repeat(entry.depth - focused.depth);
            indent + entry.label.text() + entry.text()
        };
        let entries = &self.entries[line.entry..focused.end];
        entries.iter().map(spell).join("\n")
    }

    pub fn height(&self) -> usize {
        self.lines.len()
    }

    /// The position, as in `12/340`. Empty if everything is in view.
    pub fn position(&self) -> String {
        if self.lines.len() <= usize::from(self.cursor.area.height) {
            return String::new();
        }
        format!("  {}/{}", self.cursor.at + 1, self.lines.len())
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, focus: Focus) {
        canvas.list(&self.cursor, focus, |index| self.row(index));
    }

    fn row(&self, index: usize) -> Row {
        let width = usize::from(self.cursor.area.width);
        let Line { entry: at, range } = &self.lines[index];
        let entry = &self.entries[*at];

        let is_first = index == 0 || self.lines[index - 1].entry != *at;
        let start = if is_first {
            let arrow = match entry.fold {
                _ if !entry.is_branch() => "",
                Fold::Open => "▾ ",
                Fold::Closed => "▸ ",
            };
            let indent = entry.indent(width);
            let label = entry
                .label
                .row(0..entry.label.text().len(), self.highlight.as_ref());
            Row::of(format!("{arrow:>indent$}"), Tone::Dim).join(label)
        } else {
            Row::of(" ".repeat(entry.margin(width)), Tone::Plain)
        };
        start.join(entry.body.row(range.clone(), self.highlight.as_ref()))
    }
}
