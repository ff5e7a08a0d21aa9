//! Converts the rows of CSV and other delimited text to JSON Lines.

use std::io::{self, Read};

use runjury_model::json::Value;
use runjury_model::text::keyword;
use serde::{Deserialize, Serialize};

use super::{Lines, cell};
use crate::source::csv_rows::{CsvRow, CsvRows};
use crate::source::{Content, Grid, with_decimal_point};
use crate::usual;

/// The most rows, such as a title or a note, that may come before the header.
const MAX_ROWS_ABOVE: usize = 4;

/// A longer cell is prose or a transcript, whose spaces are its own.
const MAX_TRIMMED_LENGTH: usize = 120;

/// The position of a table's header row, and its delimiter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    /// The line number, from 1.
    line: u8,
    delimiter: u8,
}

impl Header {
    /// Each of the first rows as a possible header, with its most frequent delimiter.
    pub fn candidates(head: &[u8]) -> impl Iterator<Item = Self> {
        let lines = (1..=u8::MAX).zip(head.split(|&byte| byte == b'\n'));
        let filled = lines.filter(|(_, line)| !line.trim_ascii().is_empty());
        filled
            .take(MAX_ROWS_ABOVE + 1)
            .filter_map(|(number, line)| {
                let count = |delimiter: &u8| memchr::memchr_iter(*delimiter, line).count();
                let present = Grid::DELIMITERS
                    .into_iter()
                    .rev()
                    .filter(|delimiter| count(delimiter) > 0);
                Some(Self {
                    line: number,
                    delimiter: present.max_by_key(count)?,
                })
            })
    }
}

/// Up to `most` rows from the start, as JSON.
pub fn first_rows(content: Content, header: Header, most: usize) -> Vec<String> {
    lines(content, header)
        .map_while(Result::ok)
        .take(most)
        .collect()
}

pub(super) fn lines(content: Content, header: Header) -> Lines {
    let limits = content.limits;
    let mut table = Table {
        rows: CsvRows::new(Stream { content, offset: 0 }, header.delimiter, limits),
        header_line: header.line.into(),
        delimiter: header.delimiter,
        titles: None,
        written: 0,
    };
    Box::new(std::iter::from_fn(move || table.next_line().transpose()))
}

struct Stream {
    content: Content,
    offset: u64,
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.content.read_at(self.offset, buffer.len())?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.offset += bytes.len() as u64;
        Ok(bytes.len())
    }
}

struct Table {
    rows: CsvRows<Stream>,
    header_line: u64,
    delimiter: u8,
    titles: Option<Vec<String>>,
    /// How many lines have been output.
    written: u64,
}

impl Table {
    /// A row as a JSON object or, if it cannot be one, as a string that says why.
    fn next_line(&mut self) -> io::Result<Option<String>> {
        while let Some(CsvRow { line, cells }) = self.rows.next_row()? {
            let record = match (cells, &self.titles) {
                _ if line < self.header_line => continue,
                (Err(error), _) => error.to_string().into(),
                (Ok(cells), None) => {
                    self.titles = Some(cells);
                    continue;
                }
                (Ok(cells), Some(titles)) if cells == *titles => continue,
                (Ok(cells), Some(titles)) => record(titles, &cells, self.delimiter),
            };
            // Empty lines keep each record on the line where its row starts.
            let gap = "\n".repeat(line.saturating_sub(self.written + 1) as usize);
            self.written = line;
            return Ok(Some(format!("{gap}{record}")));
        }
        Ok(None)
    }
}

fn record(titles: &[String], cells: &[String], delimiter: u8) -> Value {
    if cells.len() != titles.len() {
        return format!(
            "the row has {} cells, and the header {}",
            cells.len(),
            titles.len()
        )
        .into();
    }
    let mut members = Vec::new();
    for (title, text) in titles.iter().zip(cells) {
        let title = title.trim();
        if title.is_empty() || text.trim().is_empty() {
            continue;
        }
        let key = keyword(title).replace([' ', '-'], "_");
        let value = match text.trim() {
            _ if text.len() > MAX_TRIMMED_LENGTH || text.contains('\n') => cell(text),
            text if usual::is_number_key(&key) => match with_decimal_point(text, Some(delimiter)) {
                Ok(number) => number.into(),
                Err(why) => return format!("{title}: {why}").into(),
            },
            text => cell(text),
        };
        // A mapping may name the column as it is typed, so that title stays too.
        if key != title && usual::is_known_key(&key) && !titles.contains(&key) {
            members.push((key, value.clone()));
        }
        members.push((title.to_owned(), value));
    }
    Value::from_members(members)
}
