//! Reads rows of CSV and other delimited text, for tables of both runs and ratings.

use std::io::{self, Read};

use csv::{ByteRecord, Reader, ReaderBuilder};

use super::{Limits, NotUtf8, decode};

/// More than a spreadsheet has.
const MAX_BLANK_ROWS: usize = 1_100_000;

/// A row that is not blank.
pub(super) struct CsvRow {
    /// The line on which the row starts, from 1.
    pub line: u64,
    pub cells: Result<Vec<String>, RowError>,
}

/// Why a row's cells cannot be read.
#[derive(Debug, thiserror::Error)]
pub(super) enum RowError {
    #[error("this is {0}")]
    Encoding(#[from] NotUtf8),
    #[error("a quote is never closed, so the lines from here to {0} were not read")]
    OpenQuote(u64),
}

pub(super) struct CsvRows<R> {
    reader: Reader<Recorder<R>>,
    record: ByteRecord,
    delimiter: u8,
    line: u64,
    last_byte: u8,
}

/// Keeps the bytes of the current row, since the CSV reader forgives a stray quote and does not count blank lines.
struct Recorder<R> {
    source: R,
    bytes: Vec<u8>,
    /// How many of `bytes` belong to earlier rows.
    passed: usize,
    limits: Limits,
}

impl<R: Read> Read for Recorder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.drain(..std::mem::take(&mut self.passed));
        if self.bytes.len() > self.limits.record_bytes() {
            return Err(io::Error::other(self.limits.record_limit_message()));
        }
        let length = self.source.read(buffer)?;
        self.bytes.extend(&buffer[..length]);
        Ok(length)
    }
}

impl<R: Read> CsvRows<R> {
    pub fn new(source: R, delimiter: u8, limits: Limits) -> Self {
        let recorder = Recorder {
            source,
            bytes: Vec::new(),
            passed: 0,
            limits,
        };
        let reader = ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(recorder);
        Self {
            reader,
            record: ByteRecord::new(),
            delimiter,
            line: 1,
            last_byte: 0,
        }
    }

    pub fn next_row(&mut self) -> io::Result<Option<CsvRow>> {
        for _ in 0..MAX_BLANK_ROWS {
            let start = self.reader.position().byte();
            if !self.reader.read_byte_record(&mut self.record)? {
                return Ok(None);
            }
            let length = (self.reader.position().byte() - start) as usize;
            let recorder = self.reader.get_mut();
            let raw = &recorder.bytes[recorder.passed..][..length];
            recorder.passed += length;
            let (mut first, mut last) = (None, self.line);
            for &byte in raw {
                match (self.last_byte, byte) {
                    (b'\r', b'\n') => {}
                    (_, b'\r' | b'\n') => self.line += 1,
                    _ => (first, last) = (first.or(Some(self.line)), self.line),
                }
                self.last_byte = byte;
            }
            let is_blank = self
                .record
                .as_slice()
                .iter()
                .all(|byte| b" \t\0\x1a".contains(byte));
            let (Some(line), false) = (first, is_blank) else {
                continue;
            };
            let cells = if last > line && has_stray_quote(raw, self.delimiter) {
                Err(RowError::OpenQuote(last))
            } else {
                self.record
                    .iter()
                    .map(|cell| Ok(decode(cell)?.trim_end_matches(['\0', '\x1a']).to_owned()))
                    .collect()
            };
            return Ok(Some(CsvRow { line, cells }));
        }
        Err(io::Error::other(format!(
            "{MAX_BLANK_ROWS} rows in a row are blank, so the rest was not read"
        )))
    }
}

/// Whether a row has an unclosed quote, which runs to the end or is closed by a later cell's opening quote.
fn has_stray_quote(row: &[u8], delimiter: u8) -> bool {
    let pieces = Vec::from_iter(row.split(|&byte| byte == b'"'));
    let mut after_closing = pieces.iter().step_by(2).skip(1);
    pieces.len() % 2 == 0
        || after_closing.any(|piece| {
            piece
                .first()
                .is_some_and(|&next| next != delimiter && !next.is_ascii_whitespace())
        })
}
