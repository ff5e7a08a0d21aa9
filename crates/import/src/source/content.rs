//! A file's bytes as UTF-8, readable at any offset.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use encoding_rs_io::DecodeReaderBytesBuilder;
use rustix::buffer::spare_capacity;
use rustix::io::{pread, retry_on_intr};
use tempfile::SpooledTempFile;

use super::archive::SharedFile;
use super::{Encoding, InputFile, Limits, decode};

const HEAD_BYTES: usize = 4 << 10;
const CHUNK_BYTES: u64 = 256 << 10;
/// The most decoded bytes kept in memory before the copy moves to a temporary file.
const SPOOL_MEMORY: usize = 1 << 20;

type Stream = Box<dyn Read + Send>;

/// A file with its compression and its encoding undone.
pub struct Content {
    backing: Backing,
    pub limits: Limits,
}

enum Backing {
    Plain { file: Arc<File>, size: u64 },
    Decoded(Mutex<Spool>),
}

impl Content {
    pub fn open(input: &InputFile, limits: Limits, stated: Option<Encoding>) -> io::Result<Self> {
        Self::of_file(input.open()?, limits, stated)
    }

    /// A byte-order mark overrides the `stated` encoding. With neither, the text is UTF-8.
    pub fn of_file(file: Arc<File>, limits: Limits, stated: Option<Encoding>) -> io::Result<Self> {
        let size = file.metadata()?.len();
        let mut raw = BufReader::with_capacity(HEAD_BYTES, SharedFile::new(file.clone()));
        let plain = Self {
            backing: Backing::Plain { file, size },
            limits,
        };

        let unpacked: Stream = match raw.fill_buf()? {
            [0x1F, 0x8B, ..] => Box::new(flate2::read::MultiGzDecoder::new(raw)),
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => {
                let mut decoder = zstd::Decoder::new(raw)?;
                decoder.window_log_max(31)?;
                Box::new(decoder)
            }
            [b'P', b'K', 3, 4, ..] | [b'P', b'A', b'R', b'1', ..] => return Ok(plain),
            head if transcoding(head, stated).is_none() => return Ok(plain),
            _ => Box::new(raw),
        };

        let mut unpacked = BufReader::with_capacity(HEAD_BYTES, unpacked);
        let stream: Stream = match transcoding(unpacked.fill_buf()?, stated) {
            None => Box::new(unpacked),
            encoding => Box::new(
                DecodeReaderBytesBuilder::new()
                    .encoding(encoding)
                    .build(unpacked),
            ),
        };
        Ok(Self::of_stream(stream, limits, limits.unpacked_bytes(size)))
    }

    /// Content that is decoded lazily from a stream, up to `most` bytes.
    pub(super) fn of_stream(stream: Stream, limits: Limits, most: u64) -> Self {
        let spool = Spool::new(stream, most);
        Self {
            backing: Backing::Decoded(Mutex::new(spool)),
            limits,
        }
    }

    /// Reads `length` bytes, or fewer if the content ends first.
    pub fn read_at(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        match &self.backing {
            Backing::Plain { file, size } => {
                read_exactly(file, offset, available(*size, offset, length))
            }
            Backing::Decoded(spool) => locked(spool).read_at(offset, length),
        }
    }

    /// All of the content, for a file that is one record.
    pub fn read_all(&self) -> io::Result<Vec<u8>> {
        let most = self.limits.record_bytes();
        if !self.read_at(most as u64, 1)?.is_empty() {
            return Err(io::Error::other(self.limits.record_limit_message()));
        }
        self.read_at(0, most)
    }

    /// All of the content as text.
    pub fn read_text(&self) -> anyhow::Result<String> {
        Ok(decode(&self.read_all()?)?.to_owned())
    }

    pub fn is_decoded(&self) -> bool {
        matches!(self.backing, Backing::Decoded(_))
    }

    /// Why a stream ended early, if it did.
    pub fn damage(&self) -> Option<String> {
        let Backing::Decoded(spool) = &self.backing else {
            return None;
        };
        match &locked(spool).state {
            State::Damaged(why) => Some(why.clone()),
            _ => None,
        }
    }
}

/// The encoding to convert from, unless it is UTF-8.
fn transcoding(head: &[u8], stated: Option<Encoding>) -> Option<&'static encoding_rs::Encoding> {
    let encoding = match encoding_rs::Encoding::for_bom(head) {
        Some((marked, _)) => marked,
        None => stated?.0,
    };
    (encoding != encoding_rs::UTF_8).then_some(encoding)
}

fn available(size: u64, offset: u64, length: usize) -> usize {
    size.saturating_sub(offset).min(length as u64) as usize
}

/// As `read_exact_at`, without first filling the buffer with zeros.
fn read_exactly(file: &File, offset: u64, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length);
    while bytes.len() < length {
        let at = offset + bytes.len() as u64;
        if retry_on_intr(|| pread(file, spare_capacity(&mut bytes), at))? == 0 {
            return Err(io::Error::new(
                io::ErrorKind::UnexpectedEof,
                "the file has become shorter",
            ));
        }
    }
    bytes.truncate(length);
    Ok(bytes)
}

fn locked(spool: &Mutex<Spool>) -> MutexGuard<'_, Spool> {
    spool.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A stream, copied aside as far as it has been read, so that a run in the middle of a compressed
/// file costs one decompression however often it is opened.
struct Spool {
    state: State,
    copy: SpooledTempFile,
    length: u64,
    most: u64,
}

enum State {
    Reading(Stream),
    Ended,
    /// The content ends early, through a fault in the file.
    Damaged(String),
    /// The rest cannot be copied, so reading it must fail and not look like the end of the content.
    Blocked(String),
}

impl Spool {
    fn new(stream: Stream, most: u64) -> Self {
        Self {
            state: State::Reading(stream),
            copy: SpooledTempFile::new(SPOOL_MEMORY),
            length: 0,
            most,
        }
    }

    fn read_at(&mut self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        while self.length < offset.saturating_add(length as u64) {
            match &self.state {
                State::Reading(_) => self.advance(),
                State::Ended | State::Damaged(_) => break,
                State::Blocked(why) => {
                    return Err(io::Error::new(io::ErrorKind::StorageFull, why.clone()));
                }
            }
        }
        let mut bytes = vec![0; available(self.length, offset, length)];
        self.copy.seek(SeekFrom::Start(offset.min(self.length)))?;
        self.copy.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    fn advance(&mut self) {
        let State::Reading(stream) = &mut self.state else {
            return;
        };
        let mut chunk = Vec::new();
        match stream.take(CHUNK_BYTES).read_to_end(&mut chunk) {
            Err(error) => {
                self.state = State::Damaged(format!("the data is damaged or cut short ({error})"))
            }
            Ok(_) if self.length > self.most => {
                self.state = State::Damaged(Limits::expansion_limit_message(self.most))
            }
            Ok(0) => self.state = State::Ended,
            Ok(_) => {}
        }
        let copied = self
            .copy
            .seek(SeekFrom::Start(self.length))
            .and_then(|_| self.copy.write_all(&chunk));
        match copied {
            Ok(()) => self.length += chunk.len() as u64,
            Err(error) => {
                self.state = State::Blocked(format!(
                    "cannot unpack to a temporary file ({error}); set TMPDIR to a roomier folder"
                ))
            }
        }
    }
}
