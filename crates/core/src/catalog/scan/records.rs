//! Files of JSON records: one on each line, in a list, inside an object, or as one log.

use std::io;
use std::sync::Arc;

use rayon::prelude::*;
use runjury_import::source::{Batch, Content, Envelope, Layout, RecordSplitter, Span};
use runjury_import::{FORMATS, Format};
use runjury_model::Note;
use runjury_model::json::Node;

use super::{ResumePoint, Scan, Scanner};
use crate::catalog::records as reader;
use crate::catalog::summary::Unit;

impl Scanner<'_> {
    fn batch(&self, batch: &Batch, header: Node<'_>, unit: impl Fn(Span) -> Unit) -> Scan {
        let mut scan = Scan::default();
        for (span, bytes) in batch.records() {
            if let Some(document) = reader::parse(bytes, span.line, &mut scan.notes) {
                let unit = unit(span);
                match document.root().str() {
                    // A table row that could not be converted arrives as a string that says why.
                    Some(fault) if matches!(unit, Unit::Row(..)) => {
                        scan.notes.push(Note::skipped(fault).at(span.line))
                    }
                    _ => {
                        let locator = self.locator(unit, bytes, false);
                        self.import_record(&mut scan, document.root(), header, locator);
                    }
                }
            }
        }
        self.finish_batch(batch, scan)
    }

    fn finish_batch(&self, batch: &Batch, mut scan: Scan) -> Scan {
        scan.notes.extend(batch.fault.clone());
        let bytes = batch.spans.iter().map(|span| span.length as u64).sum();
        (self.report)(&scan.runs, bytes);
        scan
    }

    pub(super) fn in_parallel(
        &self,
        batches: impl Iterator<Item = Batch> + Send,
        header: Node<'_>,
        unit: impl Fn(Span) -> Unit + Sync,
    ) -> Scan {
        let mut parts: Vec<_> = batches
            .enumerate()
            .par_bridge()
            .map(|(at, batch)| (at, self.batch(&batch, header, &unit)))
            .collect();
        parts.sort_unstable_by_key(|(at, _)| *at);
        let scans = parts.into_iter().map(|(_, part)| part);
        scans.fold(Scan::default(), Scan::join)
    }

    /// A fast path for a small file of one valid object. It skips splitting, which matters with thousands of files.
    pub(super) fn lone_record(&self, bytes: &[u8]) -> Option<Scan> {
        let mut notes = Vec::new();
        let document = reader::parse(bytes, 1, &mut notes)?;
        if !bytes.starts_with(b"{") || !notes.is_empty() {
            return None;
        }
        if Format::is_log(&[document.root()], &self.origin(true)) {
            return None;
        }
        let span = Span {
            offset: 0,
            length: bytes.len(),
            line: 1,
        };
        let locator = self.locator(Unit::Record(span), bytes, true);
        let mut scan = Scan::default();
        self.import_record(&mut scan, document.root(), Node::default(), locator);
        (self.report)(&scan.runs, bytes.len() as u64);
        Some(scan)
    }

    pub(super) fn records(&self, content: &Content, layout: Layout) -> Scan {
        let mut splitter = RecordSplitter::new(content, layout);
        let mut batches = splitter
            .by_ref()
            .skip_while(|batch| batch.spans.is_empty() && batch.fault.is_none())
            .peekable();
        let Some(first) = batches.next() else {
            return Scan::default();
        };
        let mut scan = Scan::default();
        let mut parsed = Vec::new();
        for (span, bytes) in first.records() {
            if let Some(document) = reader::parse(bytes, span.line, &mut scan.notes) {
                parsed.push((span, bytes, document));
            }
        }
        let roots: Vec<_> = parsed
            .iter()
            .take(200)
            .map(|(.., document)| document.root())
            .collect();
        if Format::is_log(&roots, &self.origin(true)) {
            return self.log(content);
        }
        let alone =
            first.spans.len() == 1 && batches.peek().is_none_or(|next| next.spans.is_empty());
        for (span, bytes, document) in &parsed {
            let locator = self.locator(Unit::Record(*span), bytes, alone);
            self.import_record(&mut scan, document.root(), Node::default(), locator);
        }
        let mut scan = self.finish_batch(&first, scan);
        if batches.peek().is_some() {
            scan = scan.join(self.in_parallel(batches, Node::default(), Unit::Record));
        }
        let bookmark = if alone { None } else { splitter.bookmark() };
        scan.resume_point = bookmark.map(|bookmark| ResumePoint {
            bookmark,
            suites: Vec::new(),
        });
        // A log may begin with any number of lines from something else.
        let unrecognised = scan.unrecognised.as_ref();
        if !scan.is_recognised() && unrecognised.is_some_and(|records| records.has_log_lines) {
            return self.log(content);
        }
        scan
    }

    pub(super) fn log(&self, content: &Content) -> Scan {
        let log = match reader::read_log(content, usize::MAX) {
            Ok(log) => log,
            Err(error) => {
                return Scan {
                    format: "log".into(),
                    ..Scan::with_note(Note::of_error(error))
                };
            }
        };
        let bytes = log.text.as_bytes();
        let mut scan = Scan {
            notes: log.notes,
            ..Scan::default()
        };
        if let Some(lines) = reader::parse(bytes, 0, &mut scan.notes) {
            let locator = self.locator(Unit::Log(log.records), bytes, true);
            self.import_record(&mut scan, lines.root(), Node::default(), locator);
        }
        (self.report)(&scan.runs, bytes.len() as u64);
        scan
    }

    pub(super) fn envelope(&self, content: &Content) -> io::Result<Option<Scan>> {
        let keys: Vec<_> = FORMATS.iter().filter_map(|format| format.list).collect();
        let Some(envelope) = Envelope::find(content, &keys)? else {
            return Ok(None);
        };
        // A damaged header is reported when the file is read as one record.
        let header = reader::owned(&envelope.header(content)?).ok();
        let listing = header.filter(|header| {
            Format::detect(header.root(), &self.origin(false))
                .is_some_and(|(_, format)| format.list.is_some())
        });
        let shared = Arc::new(envelope);
        Ok(listing.map(|header| {
            self.in_parallel(envelope.items(content), header.root(), |span| {
                Unit::Listed(shared.clone(), span)
            })
        }))
    }
}
