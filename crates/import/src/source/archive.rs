//! The members of a zip file.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use zip::ZipArchive;

use super::{InputFile, Limits};

/// An open zip file.
pub struct Archive {
    zip: ZipArchive<BufReader<SharedFile>>,
    limits: Limits,
}

/// A cursor of its own over a file that other threads may be reading.
pub(super) struct SharedFile {
    file: Arc<File>,
    at: u64,
}

impl SharedFile {
    pub fn new(file: Arc<File>) -> Self {
        Self { file, at: 0 }
    }
}

impl Read for SharedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file
            .read_at(buffer, self.at)
            .inspect(|&read| self.at += read as u64)
    }
}

impl Seek for SharedFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let target = match to {
            SeekFrom::Start(at) => Some(at),
            SeekFrom::End(delta) => self.file.metadata()?.len().checked_add_signed(delta),
            SeekFrom::Current(delta) => self.at.checked_add_signed(delta),
        };
        self.at = target.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.at)
    }
}

impl Archive {
    pub fn open(input: &InputFile, limits: Limits) -> io::Result<Self> {
        let zip = ZipArchive::new(BufReader::new(SharedFile::new(input.open()?)))?;
        let most = limits.unpacked_bytes(input.stamp.size);
        if zip
            .decompressed_size()
            .is_some_and(|size| size > u128::from(most))
        {
            return Err(io::Error::other(Limits::expansion_limit_message(most)));
        }
        Ok(Self { zip, limits })
    }

    pub fn names(&self) -> Vec<String> {
        self.zip
            .file_names()
            .flatten()
            .map(|name| name.to_string())
            .collect()
    }

    pub fn read(&mut self, name: &str) -> io::Result<Vec<u8>> {
        let most = self.limits.record_bytes() as u64;
        let member = self.zip.by_name(name)?;
        let mut bytes = Vec::new();
        if member.size() > most || member.take(most + 1).read_to_end(&mut bytes)? as u64 > most {
            return Err(io::Error::other(self.limits.record_limit_message()));
        }
        Ok(bytes)
    }
}
