//! A large object that holds its runs in one list, taken apart so that it need not fit in memory.

use std::io;

use runjury_model::json;
use serde::{Deserialize, Serialize};

use super::{Content, RecordSplitter};

const FIRST_SEARCH_BYTES: usize = 1 << 20;

/// The list's extent within the file. Everything around it is the header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Envelope {
    start: u64,
    line: u64,
    /// `None` when the file is cut short inside the list.
    end: Option<u64>,
}

impl Envelope {
    /// Looks for a top-level list, with something in it, under one of these keys.
    pub fn find(content: &Content, keys: &[&str]) -> io::Result<Option<Self>> {
        let mut window = FIRST_SEARCH_BYTES;
        let (start, line) = loop {
            let head = content.read_at(0, window)?;
            match list_start(&head, keys) {
                Search::Found(at) => {
                    let line = 1 + memchr::memchr_iter(b'\n', &head[..at]).count() as u64;
                    break (at as u64, line);
                }
                Search::Unfinished
                    if head.len() == window && window < content.limits.record_bytes() / 4 =>
                {
                    window *= 4
                }
                _ => return Ok(None),
            }
        };
        let mut splitter = RecordSplitter::nested_list(content, start, line);
        let items: usize = splitter.by_ref().map(|batch| batch.spans.len()).sum();
        let after = content.read_at(splitter.offset, 4096)?;
        let goes_on = matches!(after.trim_ascii_start(), [b',' | b'}', ..]);
        Ok((items > 0).then_some(Self {
            start,
            line,
            end: goes_on.then_some(splitter.offset),
        }))
    }

    pub fn items(self, content: &Content) -> RecordSplitter<'_> {
        RecordSplitter::nested_list(content, self.start, self.line)
    }

    /// The object with its list emptied.
    pub fn header(self, content: &Content) -> io::Result<Vec<u8>> {
        let after = match self.end {
            Some(end) => content.read_at(end, content.limits.record_bytes())?,
            None => b"}".to_vec(),
        };
        let before = content.read_at(0, self.start as usize)?;
        Ok([before, b"[]".to_vec(), after].concat())
    }
}

enum Search {
    Found(usize),
    Absent,
    Unfinished,
}

fn list_start(head: &[u8], keys: &[&str]) -> Search {
    let skip = |at: usize| {
        at + head[at..]
            .iter()
            .take_while(|b| b" \t\r\n,:".contains(b))
            .count()
    };
    let Some(open) = memchr::memchr(b'{', head) else {
        return Search::Absent;
    };
    let mut at = open + 1;
    loop {
        at = skip(at);
        if head.get(at).is_some_and(|&byte| byte != b'"') {
            return Search::Absent;
        }
        let Some(length) = json::value_length(&head[at..]) else {
            return Search::Unfinished;
        };
        let key = &head[at + 1..at + length - 1];
        at = skip(at + length);
        if head.get(at) == Some(&b'[') && keys.iter().any(|wanted| wanted.as_bytes() == key) {
            return Search::Found(at);
        }
        let Some(length) = json::value_length(&head[at..]) else {
            return Search::Unfinished;
        };
        at += length;
    }
}
