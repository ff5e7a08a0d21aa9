//! The content of a `Reader`: a tree stored as a flat list, where each entry records where its descendants end.

use std::borrow::Cow;

use regex::Regex;
use runjury_model::json::{self, Embedded, Value};
use runjury_model::{Language, is_patch, text};

use super::{Grid, Rendering, Styled};
use crate::tui::theme::Tone;

/// Data inside a string is unpacked to this depth, and up to this size.
const MAX_UNPACKED_DEPTH: usize = 40;
const MAX_UNPACKED_BYTES: usize = 256 << 10;
/// A value with more nodes than this is shown as text, which can be paged.
const MAX_NODES: usize = 10_000;
/// A container with more children than this starts folded.
const FOLD_ABOVE: usize = 25;
/// A longer text is shown one part at a time, so that no key waits for all of it.
const PART_BYTES: usize = 64 << 10;
/// Up to this size, a text's binary data is replaced by a note of its size before the text is paged.
const MAX_ELIDED_BYTES: usize = 8 << 20;

/// Whether an entry's descendants are in view.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fold {
    #[default]
    Open,
    Closed,
}

impl Fold {
    pub fn open_if(is_open: bool) -> Self {
        if is_open { Self::Open } else { Self::Closed }
    }
}

/// One line of an outline before it is wrapped.
#[derive(Clone, Debug, Default)]
pub(super) struct Entry {
    pub depth: usize,
    pub label: Styled,
    pub body: Styled,
    /// The index after its last descendant; zero for a leaf.
    pub end: usize,
    pub fold: Fold,
    pub tag: Option<usize>,
}

/// Which part of each long text an outline holds, plus the last part's number and the next match.
#[derive(Clone, Debug, Default)]
pub(super) struct Paging {
    pub part: usize,
    pub last_part: usize,
    pub sought: Option<Regex>,
    /// The first later part with a match.
    pub next_match: Option<usize>,
}

impl Paging {
    fn cut<'a>(&mut self, text: &'a str) -> &'a str {
        if text.len() <= PART_BYTES {
            return text;
        }
        self.last_part = self.last_part.max((text.len() - 1) / PART_BYTES);
        let [start, end] = [self.part, self.part + 1].map(|part| start_of_part(text, part));
        if let Some(pattern) = &self.sought
            && let Some(found) = pattern.find_at(text, end)
        {
            let near = found.start() / PART_BYTES;
            let part = near + usize::from(found.start() >= start_of_part(text, near + 1));
            self.next_match = Some(self.next_match.map_or(part, |known| known.min(part)));
        }
        &text[start..end]
    }
}

/// The byte offset where a part starts: after a nearby newline or space if there is one, so no word is split.
fn start_of_part(text: &str, part: usize) -> usize {
    const REACH: usize = 1024;
    let rough = text.floor_char_boundary(part.saturating_mul(PART_BYTES));
    if part == 0 || rough == text.len() {
        return rough;
    }
    let from = text.floor_char_boundary(rough.saturating_sub(REACH));
    let near = &text[from..rough];
    near.rfind('\n')
        .or(near.rfind(' '))
        .map_or(rough, |gap| from + gap + 1)
}

/// The content of a reader, built line by line.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    pub(super) entries: Vec<Entry>,
    depth: usize,
    /// The paging of long texts. With `None`, every text is included whole.
    pub(super) paging: Option<Paging>,
    pub rendering: Rendering,
    /// The width that tables are fitted to. At zero, no tables are made.
    pub width: usize,
    /// The tag given to the lines added next, to identify later what the cursor is on.
    pub tag: Option<usize>,
}

impl Outline {
    /// An outline that holds only the first part of each long text.
    pub fn paged(rendering: Rendering, width: usize) -> Self {
        Self {
            paging: Some(Paging::default()),
            rendering,
            width,
            ..Self::default()
        }
    }

    pub fn styled(&mut self, label: &str, label_tone: Tone, body: Styled) {
        self.entries.push(Entry {
            depth: self.depth,
            label: Styled::of(&label.replace('\n', " "), label_tone),
            body: body.trimmed(),
            tag: self.tag,
            ..Entry::default()
        });
    }

    /// The current part of a text, with binary data elided.
    fn readable<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        let Some(paging) = &mut self.paging else {
            return text::elide_binary(text);
        };
        if text.len() <= MAX_ELIDED_BYTES
            && let Cow::Owned(elided) = text::elide_binary(text)
        {
            return paging.cut(&elided).to_owned().into();
        }
        paging.cut(text).into()
    }

    pub fn field(&mut self, label: &str, label_tone: Tone, text: &str, tone: Tone) {
        let body = Styled::of(&self.readable(text), tone);
        self.styled(label, label_tone, body);
    }

    pub fn line(&mut self, text: &str, tone: Tone) {
        self.field("", tone, text, tone);
    }

    /// Adds a message, rendered as Markdown unless the rendering is raw.
    pub fn prose(&mut self, text: &str) {
        match self.rendering {
            Rendering::Raw => self.line(text, Tone::Plain),
            Rendering::Rich => {
                let body = Styled::markdown(&self.readable(text), self.room());
                self.styled("", Tone::Plain, body);
            }
        }
    }

    pub fn code(&mut self, source: &str, language: Language) {
        let body = Styled::code(&self.readable(source.trim_start_matches('\n')), language);
        self.styled("", Tone::Plain, body);
    }

    pub fn edit(&mut self, old: &str, new: &str) {
        let body = Styled::edit(&self.readable(old), &self.readable(new));
        self.styled("", Tone::Plain, body);
    }

    /// The columns that are left at this depth.
    fn room(&self) -> usize {
        self.width.saturating_sub(2 + 2 * self.depth)
    }

    /// Makes what `fill` adds the children of the last line.
    pub fn nest(&mut self, fold: Fold, fill: impl FnOnce(&mut Self)) {
        let first_child = self.entries.len();
        self.depth += 1;
        fill(self);
        self.depth -= 1;
        let end = self.entries.len();
        if first_child > 0 && first_child < end {
            let parent = &mut self.entries[first_child - 1];
            parent.end = end;
            parent.fold = fold;
        }
    }

    pub fn section(&mut self, title: &str, fold: Fold, fill: impl FnOnce(&mut Self)) {
        self.line(title, Tone::Strong);
        self.nest(fold, fill);
    }

    /// Adds a section with this title and text, if there is a text.
    pub fn passage(&mut self, title: &str, text: Option<&str>) {
        if let Some(text) = text {
            self.section(title, Fold::Open, |outline| outline.line(text, Tone::Plain));
        }
    }

    /// Adds a value as a tree, with its members at the current depth.
    pub fn value(&mut self, value: &Value) {
        self.labelled_value("", value);
    }

    pub fn labelled_value(&mut self, label: &str, value: &Value) {
        let unpacked = self.unpack(value);
        let value = unpacked.as_ref().unwrap_or(value);
        let heading = if label.is_empty() {
            String::new()
        } else {
            format!("{label}: ")
        };
        match value {
            Value::String(text) if self.rendering == Rendering::Rich && is_patch(text) => {
                let body = Styled::code(&self.readable(text), Language::Patch);
                self.styled(&heading, Tone::Accent, body);
            }
            Value::String(text)
                if self.unpacks(text)
                    && let Some(embedded) = Embedded::within(text) =>
            {
                self.field(&heading, Tone::Accent, embedded.before, Tone::Plain);
                self.nest(Fold::Open, |outline| outline.value(&embedded.data));
                let after = embedded.after.trim();
                if !after.is_empty() {
                    self.line(after, Tone::Plain);
                }
            }
            Value::String(text) if label.is_empty() || text.len() > 80 || text.contains('\n') => {
                self.field(&heading, Tone::Accent, text, Tone::Plain);
            }
            _ if fits_one_line(value) => {
                self.field(&heading, Tone::Accent, &value.to_string(), Tone::Plain)
            }
            _ if nodes_left(value, MAX_NODES).is_none() => {
                self.field(&heading, Tone::Accent, &format!("{value:#}"), Tone::Plain)
            }
            _ if label.is_empty() => self.children(value),
            _ => {
                let size = value.items().len() + value.members().len();
                let noun = if matches!(value, Value::Array(_)) {
                    "item"
                } else {
                    "key"
                };
                self.field(&heading, Tone::Accent, &text::count(size, noun), Tone::Dim);
                let is_tree = self.rendering == Rendering::Raw || Grid::of(value).is_none();
                let fold = Fold::open_if(size <= FOLD_ABOVE || !is_tree);
                self.nest(fold, |outline| outline.children(value));
            }
        }
    }

    fn unpacks(&self, text: &str) -> bool {
        self.rendering == Rendering::Rich
            && text.len() <= MAX_UNPACKED_BYTES
            && self.depth < MAX_UNPACKED_DEPTH
    }

    fn unpack(&self, value: &Value) -> Option<Value> {
        json::data_in(value.as_str().filter(|text| self.unpacks(text))?)
    }

    fn children(&mut self, value: &Value) {
        if self.rendering == Rendering::Rich
            && let Some(table) = Grid::of(value).and_then(|grid| grid.fitted(self.room()))
            && table.text().len() <= MAX_UNPACKED_BYTES
        {
            return self.styled("", Tone::Plain, table);
        }
        for (key, member) in value.members() {
            self.labelled_value(if key.is_empty() { "\"\"" } else { key }, member);
        }
        for (at, item) in value.items().iter().enumerate() {
            self.labelled_value(&format!("[{at}]"), item);
        }
    }
}

/// Whether a value is a scalar, or a short list of short scalars.
fn fits_one_line(value: &Value) -> bool {
    let is_short = |item: &Value| !item.is_container() && item.text().len() < 40;
    value.members().is_empty() && value.items().len() <= 12 && value.items().iter().all(is_short)
}

/// The budget minus the number of nodes in a value, or `None` if they exceed it.
fn nodes_left(value: &Value, budget: usize) -> Option<usize> {
    let members = value.members().iter().map(|(_, member)| member);
    let mut left = budget.checked_sub(1)?;
    for child in value.items().iter().chain(members) {
        left = nodes_left(child, left)?;
    }
    Some(left)
}
