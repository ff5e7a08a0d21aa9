//! From bytes to parsed records, the same for a scan and for reading a run again.

use anyhow::{Context, Result, ensure};
use runjury_import as import;
use runjury_import::source::{self, Archive, Content, Layout, RecordSplitter};
use runjury_model::json::Document;
use runjury_model::{Cause, Note};

/// How many bytes of a file's start are read to detect its layout.
pub(super) const HEAD_BYTES: usize = 256 << 10;

/// Parses a record that starts on this line, or notes why not.
pub(super) fn parse<'a>(bytes: &'a [u8], line: u64, notes: &mut Vec<Note>) -> Option<Document<'a>> {
    let Ok(text) = source::decode(bytes) else {
        notes.push(Note::skipped(format_args!("this is {}", source::NotUtf8)).at(line));
        return None;
    };
    // A comma at the end of a line is what remains of an array.
    let fault = match Document::parse(text.trim_end().trim_end_matches(',')) {
        Ok(document) => return Some(document),
        Err(fault) => fault,
    };
    let (lines_down, column) = fault.position(text);
    let note = Note::skipped(format_args!("not valid JSON at column {column}: {fault}"));
    notes.push(match line {
        0 => note,
        _ => note.at(line + lines_down),
    });
    None
}

/// Parses into a document that owns its text, for headers that outlive their bytes.
pub(super) fn owned(bytes: &[u8]) -> Result<Document<'static>> {
    Ok(Document::parse(source::decode(bytes)?.to_owned())?)
}

/// An archive's header, or `None` if the archive is not a log.
pub(super) fn archive_header(archive: &mut Archive) -> Result<Option<Document<'static>>> {
    let names = archive.names();
    let mut headers = import::ARCHIVE_HEADERS.iter();
    let Some(name) = headers.find(|&header| names.iter().any(|name| name == header)) else {
        return Ok(None);
    };
    let header =
        owned(&archive.read(name)?).with_context(|| format!("{name} is not valid JSON"))?;
    Ok(Some(header))
}

/// The good records of a log as one JSON list.
pub(super) struct Log {
    pub text: String,
    pub records: usize,
    pub notes: Vec<Note>,
}

/// Takes the first `most` good records, since the file may have grown.
pub(super) fn read_log(content: &Content, most: usize) -> Result<Log> {
    let mut layout = Layout::of(&content.read_at(0, HEAD_BYTES)?);
    if layout == Layout::Text {
        if let Some(text) = import::records_in_text(&content.read_text()?) {
            return Ok(Log {
                text,
                records: usize::MAX,
                notes: Vec::new(),
            });
        }
        layout = Layout::Lines;
    }
    let mut log = Log {
        text: "[".into(),
        records: 0,
        notes: Vec::new(),
    };
    for batch in RecordSplitter::new(content, layout) {
        if let Some(fault) = &batch.fault {
            ensure!(
                fault.cause == Cause::Content,
                std::io::Error::other(fault.message.clone())
            );
            log.notes.push(fault.clone());
        }
        for (span, bytes) in batch.records() {
            if log.records < most
                && let Some(record) = parse(bytes, span.line, &mut log.notes)
            {
                if log.records > 0 {
                    log.text.push(',');
                }
                log.text += record.root().raw();
                log.records += 1;
            }
        }
        ensure!(
            log.text.len() <= content.limits.record_bytes(),
            "a log is read whole, and {}",
            content.limits.record_limit_message()
        );
    }
    log.text.push(']');
    Ok(log)
}
