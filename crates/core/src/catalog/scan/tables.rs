//! Tables whose rows are runs or tasks.

use std::io;

use rayon::prelude::*;
use runjury_import::Format;
use runjury_import::source::table::{self, Header, Rows};
use runjury_import::source::{Layout, RecordSplitter, Span};
use runjury_model::Note;
use runjury_model::json::{Document, Node};

use super::{Scan, Scanner};
use crate::catalog::summary::Unit;

/// How many rows are sampled to tell whether a table holds runs. The first may be a run that crashed.
const FIRST_ROWS: usize = 20;

/// What the first rows of a table of text say about it.
pub(super) enum Sample {
    Runs(Rows),
    /// Not a table of runs. Holds a suggested mapping, if one might read it.
    Other(Option<String>),
}

impl Scanner<'_> {
    pub(super) fn sample_rows(&self, head: &[u8]) -> io::Result<Sample> {
        let mut advice = None;
        for header in Header::candidates(head) {
            for line in table::first_rows(self.reader.content(self.file)?, header, FIRST_ROWS) {
                let Ok(row) = Document::parse(line) else {
                    continue;
                };
                if Format::is_row_of_runs(row.root(), &self.origin(false)) {
                    return Ok(Sample::Runs(Rows::Delimited(header)));
                }
                advice = advice
                    .or_else(|| runjury_import::suggest_mapping(row.root(), &self.origin(false)));
            }
        }
        Ok(Sample::Other(advice))
    }

    /// `before` is how many rows of the table come before these.
    pub(super) fn rows(&self, rows: Rows, before: u64) -> Scan {
        let content = match self.reader.rows(self.file, rows) {
            Ok(content) => content,
            Err(error) => return Scan::with_note(Note::of_error(error).at(before + 1)),
        };
        let batches = RecordSplitter::new(&content, Layout::Lines).starting_on_line(before + 1);
        let mut scan =
            self.in_parallel(batches, Node::default(), |span: Span| Unit::Row(rows, span));
        scan.notes.extend(content.damage().map(Note::skipped));
        scan
    }

    pub(super) fn parquet(&self) -> io::Result<Scan> {
        let mut groups = Vec::new();
        let mut before = 0u64;
        for (group, rows) in (0..).zip(table::row_groups(self.input())?) {
            groups.push((Rows::Group(group), before));
            before = before.saturating_add(rows);
        }
        let scans: Vec<Scan> = groups
            .into_par_iter()
            .map(|(rows, before)| self.rows(rows, before))
            .collect();
        Ok(scans.into_iter().fold(Scan::default(), Scan::join))
    }
}
