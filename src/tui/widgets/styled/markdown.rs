//! Renders Markdown for a terminal, keeping line breaks and any characters that may not be markup.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use runjury_model::Language;

use super::{Grid, Styled};
use crate::tui::theme::Tone;

impl Styled {
    /// Renders Markdown, fitting its tables to `width`.
    pub fn markdown(source: &str, width: usize) -> Self {
        let mut writer = Writer {
            source,
            width,
            ..Writer::default()
        };
        let mut events = Parser::new_ext(source, Options::ENABLE_TABLES).into_offset_iter();
        while let Some((event, range)) = events.next() {
            match event {
                Event::Start(Tag::Table(_)) => {
                    writer.table(range, events.by_ref().map(|(event, _)| event))
                }
                event => writer.write(event, range),
            }
        }
        writer.out.trimmed()
    }
}

#[derive(Default)]
struct Writer<'a> {
    source: &'a str,
    width: usize,
    out: Styled,
    /// The tones of the open spans, the innermost last.
    tones: Vec<Tone>,
    /// The width of the marker of each list item that is open.
    indents: Vec<usize>,
    language: Option<Language>,
    /// An item's marker has just been written, and its text follows on that line.
    is_after_marker: bool,
}

impl<'a> Writer<'a> {
    fn write(&mut self, event: Event<'_>, range: Range<usize>) {
        match event {
            Event::Start(tag) => self.open(tag, range),
            Event::End(tag) => self.close(tag, range),
            Event::Text(code) if let Some(language) = self.language => {
                self.out.append(&Styled::code(&code, language))
            }
            Event::Code(code) => self.put(&code, Tone::Accent),
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::Rule => {
                self.begin_block(range.start);
                self.put("───", Tone::Dim);
            }
            _ => self.put(&self.source[self.with_escape(range)], self.tone()),
        }
    }

    /// Extends a range to include an escaping backslash, which in a path or a pattern is literal text.
    fn with_escape(&self, range: Range<usize>) -> Range<usize> {
        let is_escaped = self.source[..range.start].ends_with('\\')
            && self.source[range.clone()].starts_with(|first: char| first.is_ascii_punctuation());
        range.start - usize::from(is_escaped)..range.end
    }

    fn open(&mut self, tag: Tag<'_>, range: Range<usize>) {
        match tag {
            Tag::Paragraph | Tag::HtmlBlock | Tag::List(_) => self.begin_block(range.start),
            Tag::Heading { .. } => {
                self.begin_block(range.start);
                self.tones.push(Tone::Strong);
            }
            Tag::BlockQuote(_) => {
                self.begin_block(range.start);
                self.begin_item("> ");
            }
            Tag::CodeBlock(kind) => {
                self.begin_block(range.start);
                if let CodeBlockKind::Fenced(name) = kind {
                    self.language = Language::named(&name);
                }
            }
            Tag::Item => {
                self.end_line();
                let marker = self.source[range]
                    .split_whitespace()
                    .next()
                    .unwrap_or_default();
                let marker = if marker.len() == 1 { "•" } else { marker };
                self.begin_item(&format!("{marker} "));
            }
            Tag::Emphasis | Tag::Strong => match self.literal_marks(&tag.to_end(), range) {
                Some(marks) => self.put(marks, self.tone()),
                None => self.tones.push(Tone::Strong),
            },
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd, range: Range<usize>) {
        match tag {
            TagEnd::Heading(_) => drop(self.tones.pop()),
            TagEnd::CodeBlock => self.language = None,
            TagEnd::Item | TagEnd::BlockQuote(_) => {
                self.indents.pop();
                self.is_after_marker = false;
            }
            TagEnd::Emphasis | TagEnd::Strong => match self.literal_marks(&tag, range) {
                Some(marks) => self.put(marks, self.tone()),
                None => drop(self.tones.pop()),
            },
            TagEnd::Link | TagEnd::Image => {
                if let Some((_, address)) = self.source[range].rsplit_once("](") {
                    self.put(&format!(" ({address}"), Tone::Dim);
                }
            }
            _ => {}
        }
    }

    /// The emphasis marks to keep as literal text, as in `__init__` and `2*3*4`.
    fn literal_marks(&self, tag: &TagEnd, range: Range<usize>) -> Option<&'a str> {
        let length = if *tag == TagEnd::Strong { 2 } else { 1 };
        let marks = self.source.get(range.start..range.start + length)?;
        let is_in_word = self.source[..range.start]
            .ends_with(|before: char| before.is_ascii_alphanumeric() || before == '/');
        (marks.starts_with('_') || is_in_word).then_some(marks)
    }

    fn table<'e>(&mut self, range: Range<usize>, events: impl Iterator<Item = Event<'e>>) {
        let mut grid = Grid::default();
        let (mut row, mut cell) = (Vec::new(), String::new());
        for event in events.take_while(|event| *event != Event::End(TagEnd::Table)) {
            match event {
                Event::Text(text) | Event::Code(text) | Event::InlineHtml(text) => cell += &text,
                Event::End(TagEnd::TableCell) => row.push(std::mem::take(&mut cell)),
                Event::End(TagEnd::TableHead | TagEnd::TableRow) => {
                    grid.0.push(std::mem::take(&mut row))
                }
                _ => {}
            }
        }
        self.begin_block(range.start);
        match grid.fitted(self.width) {
            Some(table) => self.out.append(&table),
            None => self.put(&self.source[range], Tone::Plain),
        }
    }

    fn tone(&self) -> Tone {
        self.tones.last().copied().unwrap_or_default()
    }

    fn is_at_line_start(&self) -> bool {
        self.out.text.is_empty() || self.out.text.ends_with('\n')
    }

    fn put(&mut self, text: &str, tone: Tone) {
        if self.is_at_line_start() {
            self.out
                .push(&" ".repeat(self.indents.iter().sum()), Tone::Plain);
        }
        self.out.push(text, tone);
        self.is_after_marker = false;
    }

    fn end_line(&mut self) {
        if !self.is_at_line_start() {
            self.out.push("\n", Tone::Plain);
        }
    }

    fn begin_item(&mut self, marker: &str) {
        self.put(marker, Tone::Dim);
        self.indents.push(marker.chars().count());
        self.is_after_marker = true;
    }

    /// Starts a block on a new line. Outside a list, a blank line before it in the source is kept.
    fn begin_block(&mut self, start: usize) {
        if self.is_after_marker {
            return;
        }
        self.end_line();
        let before = &self.source[..start];
        let gap = &before[before.trim_end().len()..];
        if self.indents.is_empty() && !self.out.text.is_empty() && gap.matches('\n').count() > 1 {
            self.out.push("\n", Tone::Plain);
        }
    }
}
