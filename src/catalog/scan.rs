//! The first stage of loading: the facts in one file, whatever else is loaded.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::reader::{self, Reader};
use super::summary::{Locator, Summary, Unit};
use crate::import::{self, FORMATS, Format, Origin, Sibling, TaskRecord, ratings_file};
use crate::json::{self, Document, Node};
use crate::model::{LooseRating, Severity};
use crate::source::{self, Archive, Batch, Content, Cutter, Envelope, Grid, Layout, Span};
use crate::text;

const HEAD_BYTES: usize = 256 << 10;
const WAY_OUT: &str = "force a format with --as, or write it in the native format (docs/native-format.md)";

/// A line, or 0 for the whole file, and what happened there.
pub(super) type Note = (u64, Severity, String);

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Scan {
    pub runs: Vec<Arc<Summary>>,
    pub tasks: Vec<TaskRecord>,
    pub ratings: Vec<LooseRating>,
    pub notes: Vec<Note>,
    pub siblings: Vec<Sibling>,
    recognised: bool,
    /// What the first record that no format claims looks like.
    stranger: Option<String>,
}

impl Scan {
    fn join(mut self, other: Self) -> Self {
        self.runs.extend(other.runs);
        self.tasks.extend(other.tasks);
        self.ratings.extend(other.ratings);
        self.notes.extend(other.notes);
        Self {
            recognised: self.recognised || other.recognised,
            stranger: self.stranger.or(other.stranger),
            ..self
        }
    }

    fn strange(looks_like: &str) -> Self {
        Self { stranger: Some(looks_like.into()), ..Self::default() }
    }
}

pub(super) struct Scanner<'a> {
    reader: &'a Reader,
    file: usize,
    siblings: Mutex<Vec<Sibling>>,
    /// Told of the runs in each stretch of the file, and of its length.
    report: &'a (dyn Fn(&[Arc<Summary>], u64) + Sync),
}

impl<'a> Scanner<'a> {
    pub fn scan(reader: &'a Reader, file: usize, report: &'a (dyn Fn(&[Arc<Summary>], u64) + Sync)) -> Scan {
        let scanner = Self { reader, file, siblings: Mutex::default(), report };
        let input = &reader.files[file];
        let mut scan = scanner.read().unwrap_or_else(|error| Scan {
            notes: vec![(0, Severity::Skipped, format!("cannot be read: {error}"))],
            ..Scan::default()
        });
        if !scan.recognised {
            let name = input.shown.file_name().unwrap_or_default().to_string_lossy();
            let should_hold_runs =
                [".json", ".traj", ".eval", ".ndjson", ".csv"].iter().any(|ending| name.contains(ending));
            if let Some(looks_like) = scan.stranger.take() {
                scan.notes.clear();
                scan.notes.extend(
                    input.named.then(|| (0, Severity::Error, format!("this is {looks_like}; {WAY_OUT}"))),
                );
            } else if input.named {
                scan.notes
                    .iter_mut()
                    .filter(|note| note.1 == Severity::Skipped)
                    .for_each(|note| note.1 = Severity::Error);
            } else if !should_hold_runs {
                scan.notes.clear();
            }
        }
        scan.siblings = scanner.siblings.into_inner().unwrap_or_else(PoisonError::into_inner);
        scan
    }

    fn origin(&self, alone: bool) -> Origin<'_> {
        self.reader.origin(self.file, alone, false, &self.siblings)
    }

    fn read(&self) -> io::Result<Scan> {
        let content = Content::open(&self.reader.files[self.file], self.reader.options.limits)?;
        let head = content.read_at(0, HEAD_BYTES)?;
        let mut scan = match Layout::of(&head) {
            _ if head.starts_with(b"PK\x03\x04") => self.archive(&content)?,
            Layout::Text => self.text(&content, &head)?,
            Layout::Values if head.len() == HEAD_BYTES && json::skim(head.trim_ascii_start()).is_none() => {
                self.envelope(&content)?.unwrap_or_else(|| self.records(&content, Layout::Values))
            }
            layout => self.records(&content, layout),
        };
        scan.notes.extend(content.warning.clone().map(|warning| (0, Severity::Warning, warning)));
        scan.notes.extend(content.failure().map(|failure| (0, Severity::Skipped, failure)));
        if content.is_decoded() && head.len() == HEAD_BYTES {
            self.reader.keep(self.file, content);
        }
        Ok(scan)
    }

    fn harvest(&self, record: Node<'_>, header: Node<'_>, locator: Locator, line: u64) -> Scan {
        let origin = self.origin(locator.alone);
        let Some(format) = Format::detect(header.or(record), &origin) else {
            let looks_like = import::describe(record);
            return Scan {
                notes: vec![(line, Severity::Skipped, format!("this is {looks_like}, in no known format"))],
                ..Scan::strange(&looks_like)
            };
        };
        let harvest = format.harvest(record, header, &origin);
        let summarise = |(nth, run)| {
            Arc::new(Summary::of(run, format.name, Locator { nth, ..locator }, &self.reader.settings))
        };
        Scan {
            runs: harvest.runs.into_iter().enumerate().map(summarise).collect(),
            tasks: harvest.tasks,
            ratings: harvest.ratings.into_iter().map(|rating| LooseRating { line, ..rating }).collect(),
            notes: harvest.notes.into_iter().map(|(severity, message)| (line, severity, message)).collect(),
            recognised: true,
            ..Scan::default()
        }
    }

    fn locator(&self, unit: Unit, bytes: &[u8], alone: bool) -> Locator {
        Locator { file: self.file, unit, checksum: crc32fast::hash(bytes), alone, nth: 0 }
    }

    fn batch(&self, batch: &Batch, header: Node<'_>, unit: impl Fn(Span) -> Unit) -> Scan {
        let mut scan = Scan::default();
        for (span, bytes) in batch.records() {
            if let Some(document) = reader::parse(bytes, span.line, &mut scan.notes) {
                scan = scan.join(self.harvest(
                    document.root(),
                    header,
                    self.locator(unit(span), bytes, false),
                    span.line,
                ));
            }
        }
        self.finish_batch(batch, scan)
    }

    fn finish_batch(&self, batch: &Batch, mut scan: Scan) -> Scan {
        scan.notes.extend(batch.fault.clone().map(|(line, message)| (line, Severity::Skipped, message)));
        (self.report)(&scan.runs, batch.spans.iter().map(|span| span.length as u64).sum());
        scan
    }

    fn in_parallel(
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
        parts.into_iter().map(|(_, part)| part).fold(Scan::default(), Scan::join)
    }

    fn records(&self, content: &Content, layout: Layout) -> Scan {
        let mut batches = Cutter::new(content, layout)
            .skip_while(|batch| batch.spans.is_empty() && batch.fault.is_none())
            .peekable();
        let Some(first) = batches.next() else { return Scan { recognised: true, ..Scan::default() } };
        let mut scan = Scan::default();
        let parsed: Vec<_> = first
            .records()
            .filter_map(|(span, bytes)| {
                Some((span, bytes, reader::parse(bytes, span.line, &mut scan.notes)?))
            })
            .collect();
        let roots: Vec<_> = parsed.iter().take(200).map(|(.., document)| document.root()).collect();
        if Format::is_log(&roots, &self.origin(true)) {
            return self.log(content);
        }
        let alone = first.spans.len() == 1 && batches.peek().is_none_or(|next| next.spans.is_empty());
        for (span, bytes, document) in &parsed {
            scan = scan.join(self.harvest(
                document.root(),
                Node::default(),
                self.locator(Unit::Record(*span), bytes, alone),
                span.line,
            ));
        }
        let scan = self.finish_batch(&first, scan);
        // A folder may hold large files of other data, which are not worth reading to the end.
        let is_unrelated = !scan.recognised && roots.len() >= 50;
        if is_unrelated || batches.peek().is_none() {
            scan
        } else {
            scan.join(self.in_parallel(batches, Node::default(), Unit::Record))
        }
    }

    fn log(&self, content: &Content) -> Scan {
        let mut notes = Vec::new();
        let Some((text, count)) = reader::gather(content, usize::MAX, &mut notes) else {
            return Scan { notes, recognised: true, ..Scan::default() };
        };
        let locator = self.locator(Unit::Log(count), text.as_bytes(), true);
        let scan = reader::parse(text.as_bytes(), 0, &mut notes)
            .map(|log| self.harvest(log.root(), Node::default(), locator, 0));
        let scan = Scan { notes, ..Scan::default() }.join(scan.unwrap_or_default());
        (self.report)(&scan.runs, text.len() as u64);
        scan
    }

    fn envelope(&self, content: &Content) -> io::Result<Option<Scan>> {
        let keys: Vec<_> = FORMATS.iter().filter_map(|format| format.list).collect();
        let Some(envelope) = Envelope::find(content, &keys)? else { return Ok(None) };
        let header = envelope.header(content)?;
        let header =
            Document::parse(source::decode(header.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&header)).0).ok();
        let listing = header.filter(|header| {
            Format::detect(header.root(), &self.origin(false)).is_some_and(|format| format.list.is_some())
        });
        Ok(listing.map(|header| {
            self.in_parallel(envelope.items(content), header.root(), |span| Unit::Listed(envelope, span))
        }))
    }

    fn archive(&self, content: &Content) -> io::Result<Scan> {
        let mut archive = Archive::open(&self.reader.files[self.file], content.limits)?;
        let names = archive.names();
        if names.iter().any(|name| name == "xl/workbook.xml") {
            let grids = Grid::of_workbook(&content.read_all()?).map_err(io::Error::other)?;
            let sheets = grids.iter().filter_map(|grid| self.table(grid)).reduce(Scan::join);
            return Ok(
                sheets.unwrap_or_else(|| Scan::strange("a workbook with no sheet that has an item column"))
            );
        }
        let Some(header) = reader::archive_header(&mut archive) else {
            return Ok(Scan::strange("a zip archive, and no Inspect log"));
        };
        let mut scan = Scan { recognised: true, ..Scan::default() };
        for name in names.iter().filter(|name| import::is_archived_sample(name)) {
            match archive.read(name) {
                Ok(bytes) => {
                    let locator = self.locator(Unit::Member(name.as_str().into()), &bytes, false);
                    let sample = reader::parse(&bytes, 0, &mut scan.notes);
                    let part = sample
                        .map(|sample| self.harvest(sample.root(), header.root(), locator, 0))
                        .unwrap_or_default();
                    (self.report)(&part.runs, 0);
                    scan = scan.join(part);
                }
                Err(error) => scan.notes.push((0, Severity::Skipped, format!("{name}: {error}"))),
            }
        }
        Ok(scan)
    }

    fn table(&self, grid: &Grid) -> Option<Scan> {
        let table = ratings_file::Header::find(grid, self.reader.files[self.file].named)?
            .read(grid, &self.reader.settings.codebook);
        Some(Scan { ratings: table.ratings, notes: table.notes, recognised: true, ..Scan::default() })
    }

    fn text(&self, content: &Content, head: &[u8]) -> io::Result<Scan> {
        let opening = String::from_utf8_lossy(&head[..head.len().min(8192)]);
        let named = self.reader.files[self.file].named;
        let has_header = |delimiter: &u8| {
            ratings_file::Header::find(&Grid::of_text(&opening, *delimiter), named).is_some()
        };
        if opening.trim_end_matches('\0').contains('\0') {
            Ok(Scan::strange("a binary file"))
        } else if opening.trim_start_matches('\u{feff}').trim().is_empty() {
            Ok(Scan {
                notes: vec![(0, Severity::Warning, "the file is empty".into())],
                recognised: named,
                ..Scan::default()
            })
        } else if import::prefixed_lines(&opening).is_some() {
            Ok(self.log(content))
        } else if let Some(delimiter) = Grid::DELIMITERS.into_iter().find(has_header) {
            let bytes = content.read_all()?;
            let (text, warning) = source::decode(&bytes);
            let mut scan = self.table(&Grid::of_text(&text, delimiter)).unwrap_or_default();
            scan.notes.extend(warning.map(|warning| (0, Severity::Warning, warning)));
            Ok(scan)
        } else {
            let start =
                text::fit(&text::clean_line(opening.trim_start().lines().next().unwrap_or_default(), 60), 60);
            Ok(Scan::strange(&format!(
                "text that starts {start:?}: not JSON, nor a ratings table with item, rater and value"
            )))
        }
    }
}
