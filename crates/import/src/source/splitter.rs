//! Cuts content into records without parsing them, a window at a time.

use std::io;

use runjury_model::{Note, json};
use serde::{Deserialize, Serialize};

use super::{Bookmark, Content};

/// Small enough to stay in a core's cache from being read to being parsed.
const WINDOW: usize = 512 << 10;
const BOM: &[u8] = b"\xEF\xBB\xBF";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// One record on each line.
    Lines,
    /// The elements of an array.
    List,
    /// Values that follow one another, however indented; usually just one.
    Values,
    /// Not JSON.
    Text,
}

impl Layout {
    pub fn of(head: &[u8]) -> Self {
        let head = head.strip_prefix(BOM).unwrap_or(head).trim_ascii();
        let (first, rest) = head.split_at(memchr::memchr(b'\n', head).unwrap_or(head.len()));
        let first = first.trim_ascii_end();
        let later = || {
            rest.split(|&byte| byte == b'\n')
                .map(<[u8]>::trim_ascii_end)
                .filter(|line| !line.is_empty())
        };
        match head {
            [b'{' | b'[', ..]
                if !rest.is_empty() && json::value_length(first) == Some(first.len()) =>
            {
                Self::Lines
            }
            [b'[', inside @ ..]
                if matches!(inside.trim_ascii_start(), [] | [b'{' | b'[' | b']', ..]) =>
            {
                Self::List
            }
            [b'{', ..] if first.ends_with(b"[") || first.ends_with(b",") => Self::Values,
            _ if later()
                .take(3)
                .any(|line| line.starts_with(b"{\"") && line.ends_with(b"}")) =>
            {
                Self::Lines
            }
            [b'{', ..] => Self::Values,
            _ => Self::Text,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub offset: u64,
    pub length: usize,
    pub line: u64,
}

#[derive(Debug, Default)]
pub struct Batch {
    bytes: Vec<u8>,
    offset: u64,
    pub spans: Vec<Span>,
    /// Why some text gave no record.
    pub fault: Option<Note>,
}

impl Batch {
    pub fn records(&self) -> impl DoubleEndedIterator<Item = (Span, &[u8])> {
        self.spans.iter().map(|&span| {
            (
                span,
                &self.bytes[(span.offset - self.offset) as usize..][..span.length],
            )
        })
    }
}

pub struct RecordSplitter<'a> {
    content: &'a Content,
    layout: Layout,
    /// Where the next window starts.
    pub(super) offset: u64,
    line: u64,
    inside_list: bool,
    /// Stop at the end of the list, which is a member of a larger object.
    nested: bool,
    /// How the first record's line starts: the sign of a new record after a damaged one.
    opening: Option<Vec<u8>>,
    finished: bool,
    /// The resume point. Kept only for uncompressed JSON Lines, and dropped if any bytes are skipped.
    bookmark: Option<Bookmark>,
}

impl<'a> RecordSplitter<'a> {
    pub fn new(content: &'a Content, layout: Layout) -> Self {
        Self {
            content,
            layout,
            offset: 0,
            line: 1,
            inside_list: false,
            nested: false,
            opening: None,
            finished: false,
            bookmark: (layout == Layout::Lines && !content.is_decoded()).then(Bookmark::default),
        }
    }

    pub fn resuming(content: &'a Content, bookmark: Bookmark) -> Self {
        Self {
            offset: bookmark.offset,
            line: bookmark.line,
            bookmark: Some(bookmark),
            ..Self::new(content, Layout::Lines)
        }
    }

    /// Where to resume once the file has grown, if that is known.
    pub fn bookmark(&self) -> Option<Bookmark> {
        self.bookmark?.with_edge_checksum(self.content).ok()
    }

    /// Advances the bookmark past a batch, stopping before a line that is still being written.
    fn mark(&mut self, batch: &Batch, used: usize) {
        let Some(bookmark) = &mut self.bookmark else {
            return;
        };
        let is_unfinished = |&(span, bytes): &(Span, &[u8])| {
            span.offset + span.length as u64 == self.offset && json::value_length(bytes).is_none()
        };
        let unfinished = batch
            .records()
            .next_back()
            .filter(|record| self.finished && is_unfinished(record));
        let whole = unfinished.map_or(used, |(span, _)| (span.offset - batch.offset) as usize);
        let mut checksum = crc32fast::Hasher::new_with_initial(bookmark.checksum);
        checksum.update(&batch.bytes[..whole]);
        bookmark.checksum = checksum.finalize();
        bookmark.offset = batch.offset + whole as u64;
        bookmark.line = self.line;
        bookmark.is_before_unfinished_line = unfinished.is_some();
    }

    pub fn starting_on_line(self, line: u64) -> Self {
        Self { line, ..self }
    }

    pub(super) fn nested_list(content: &'a Content, offset: u64, line: u64) -> Self {
        Self {
            offset,
            line,
            nested: true,
            ..Self::new(content, Layout::List)
        }
    }

    fn next_batch(&mut self) -> io::Result<Batch> {
        let most = self.content.limits.record_bytes();
        // A small first window puts the first rows on screen sooner.
        let mut window = if self.offset == 0 { WINDOW / 2 } else { WINDOW };
        loop {
            let bytes = self.content.read_at(self.offset, window)?;
            let mut batch = Batch {
                offset: self.offset,
                ..Batch::default()
            };
            let is_last = bytes.len() < window;
            let used = self.cut(&bytes, is_last, &mut batch);
            self.offset += used as u64;
            self.finished |= is_last;
            if used > 0 || self.finished {
                batch.bytes = bytes;
                self.mark(&batch, used);
                return Ok(batch);
            }
            if window > most {
                drop(bytes);
                return self.skip_oversized_record();
            }
            window = window.saturating_mul(4).min(most + 4096);
        }
    }

    /// Cuts the whole records in a window, and returns how many bytes they took.
    fn cut(&mut self, bytes: &[u8], is_last: bool, batch: &mut Batch) -> usize {
        let mut at = 0;
        let mut record_end = None;
        while at < bytes.len() && !self.finished {
            let rest = &bytes[at..];
            let length = match rest[0] {
                b' ' | b'\t' | b'\r' | b'\n' | b',' | 0 | 0x1A => 1,
                _ if rest.starts_with(BOM) => BOM.len(),
                b'[' | b']'
                    if self.layout == Layout::List && self.inside_list == (rest[0] == b']') =>
                {
                    self.inside_list = !self.inside_list;
                    self.finished = self.nested && !self.inside_list;
                    1
                }
                _ => {
                    let indent = || {
                        bytes[..at]
                            .rsplit(|&byte| byte == b'\n')
                            .next()
                            .unwrap_or_default()
                    };
                    self.opening
                        .get_or_insert_with(|| [b"\n", indent(), b"{"].concat());
                    let Some(length) = self.record_length(rest, is_last) else {
                        return at;
                    };
                    batch.spans.push(Span {
                        offset: self.offset + at as u64,
                        length,
                        line: self.line,
                    });
                    record_end = Some(at + length);
                    length
                }
            };
            if self.layout != Layout::Lines || length == 1 {
                self.line += memchr::memchr_iter(b'\n', &rest[..length]).count() as u64;
            }
            at += length;
        }
        // A record that runs to the very end is reported when it is parsed.
        let ends_inside_record =
            record_end == Some(bytes.len()) && !bytes.trim_ascii_end().ends_with(b"}");
        if is_last && self.inside_list && !ends_inside_record {
            batch.fault = Some(
                Note::skipped("the array is never closed; the file may be cut short").at(self.line),
            );
        }
        at
    }

    fn record_length(&self, rest: &[u8], is_last: bool) -> Option<usize> {
        let to_the_end = is_last.then_some(rest.len());
        if self.layout == Layout::Lines {
            return memchr::memchr(b'\n', rest).or(to_the_end);
        }
        // A stray quote or bracket throws the count off, so a record is checked against the layout too.
        let next_opening = |within: &[u8]| memchr::memmem::find(within, self.opening.as_deref()?);
        let Some(length) = json::value_length(rest) else {
            return to_the_end.map(|end| next_opening(rest).unwrap_or(end));
        };
        let is_valid = || json::Document::parse(String::from_utf8_lossy(&rest[..length])).is_ok();
        match rest[length..].trim_ascii_start() {
            [] if !is_last => None,
            [b',', after @ ..]
                if rest[0] == b'{' && after.trim_ascii_start().starts_with(b"\"") =>
            {
                next_opening(rest).or(Some(length))
            }
            [] | [b',' | b']' | b'{' | b'[', ..] => match next_opening(&rest[..length]) {
                Some(opening) if !is_valid() => Some(opening),
                _ => Some(length),
            },
            _ => match next_opening(rest) {
                Some(opening) if !is_valid() => Some(opening),
                _ => Some(length),
            },
        }
    }

    /// Reports a record past the limit, and moves on to the next where that is cheap.
    fn skip_oversized_record(&mut self) -> io::Result<Batch> {
        self.bookmark = None;
        let line = self.line;
        let mut message = self.content.limits.record_limit_message();
        if self.layout == Layout::List || self.content.is_decoded() {
            message.push_str(" (the rest of the file was not read)");
            self.finished = true;
        }
        while !self.finished {
            let bytes = self.content.read_at(self.offset, WINDOW)?;
            let next_record = memchr::memmem::find(&bytes, b"\n{");
            let passed = next_record.unwrap_or(bytes.len().saturating_sub(1));
            self.offset += passed as u64;
            self.line += memchr::memchr_iter(b'\n', &bytes[..passed]).count() as u64;
            if next_record.is_some() {
                break;
            }
            self.finished = bytes.len() < WINDOW;
        }
        Ok(Batch {
            fault: Some(Note::skipped(message).at(line)),
            ..Batch::default()
        })
    }
}

impl Iterator for RecordSplitter<'_> {
    type Item = Batch;

    fn next(&mut self) -> Option<Batch> {
        if self.finished {
            return None;
        }
        Some(self.next_batch().unwrap_or_else(|error| {
            self.bookmark = None;
            self.finished = true;
            let error = anyhow::Error::new(error).context("cannot be read from here on");
            Batch {
                fault: Some(Note::of_error(error).at(self.line)),
                ..Batch::default()
            }
        }))
    }
}
