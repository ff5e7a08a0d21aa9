//! Tables of records. Their rows are rewritten as JSON Lines, and from there on read like any others.

mod columns;
mod delimited;
mod parquet;

use std::io::{self, Cursor, Read};

use runjury_model::json::{Value, python};
use serde::{Deserialize, Serialize};

pub use self::delimited::{Header, first_rows};
pub use self::parquet::{PARQUET_MARK, row_groups};
use super::{Content, Encoding, InputFile, Limits};

/// The part of a table that is converted as one unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Rows {
    /// A whole file of text.
    Delimited(Header),
    /// One row group of a Parquet file.
    Group(u32),
}

impl Rows {
    /// Opens the rows as JSON Lines, which are converted lazily.
    pub fn open(
        self,
        file: &InputFile,
        limits: Limits,
        encoding: Option<Encoding>,
    ) -> io::Result<Content> {
        let most = limits.unpacked_bytes(file.stamp.size);
        let (lines, most) = match self {
            Self::Delimited(header) => (
                delimited::lines(Content::open(file, limits, encoding)?, header),
                most,
            ),
            Self::Group(group) => parquet::lines(file, group as usize, most)?,
        };
        let stream = Joined {
            lines,
            current: Cursor::default(),
        };
        Ok(Content::of_stream(Box::new(stream), limits, most))
    }
}

type Lines = Box<dyn Iterator<Item = io::Result<String>> + Send>;

/// Lines as one stream of bytes.
struct Joined {
    lines: Lines,
    current: Cursor<String>,
}

impl Read for Joined {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = self.current.read(buffer)?;
            if read > 0 || buffer.is_empty() {
                return Ok(read);
            }
            let Some(line) = self.lines.next() else {
                return Ok(0);
            };
            self.current = Cursor::new(line? + "\n");
        }
    }
}

/// A cell's text, or the list or object that it spells in JSON or as Python prints it.
fn cell(text: &str) -> Value {
    if !text.trim_start().starts_with(['[', '{']) {
        return text.into();
    }
    Value::parse(text)
        .or_else(|| python::literal(text))
        .unwrap_or_else(|| text.into())
}
