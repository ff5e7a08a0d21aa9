//! Scans kept between invocations. The cache can always be rebuilt, so no failure here is reported.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, params};

use super::reader::Reader;
use super::scan::Scan;
use crate::model::short_hash;
use crate::source::{InputFile, Stamp};

const KEPT_DAYS: u32 = 30;

pub(super) struct Cache {
    connection: Mutex<Connection>,
    /// Stands for the program, the study and the options.
    context: u64,
}

impl Cache {
    pub fn open(path: &Path, reader: &Reader) -> Option<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(path.parent()?).ok()?;
        let connect = || {
            let connection = Connection::open(path)?;
            connection.busy_timeout(Duration::from_millis(200))?;
            connection.execute_batch(
                "PRAGMA synchronous = OFF; PRAGMA page_size = 16384;
                 CREATE TABLE IF NOT EXISTS scans (path BLOB PRIMARY KEY, key INTEGER, saved REAL, checksum INTEGER, scan BLOB);",
            )?;
            Ok(connection)
        };
        let connection =
            connect().or_else(|error| discard_if_damaged(path, error).and_then(|()| connect())).ok()?;
        let program = Stamp::of(&std::env::current_exe().ok()?)?;
        let context =
            serde_json::to_vec(&(env!("CARGO_PKG_VERSION"), program, &reader.options, &*reader.settings))
                .ok()?;
        Some(Self {
            connection: Mutex::new(connection),
            context: short_hash(|hasher| _ = hasher.update(&context)),
        })
    }

    fn key(&self, file: &InputFile) -> i64 {
        let identity = (self.context, file.stamp, file.named, file.root.as_os_str().as_encoded_bytes());
        short_hash(|hasher| drop(postcard::to_io(&identity, hasher))) as i64
    }

    pub fn get(&self, file: &InputFile, index: usize) -> Option<Scan> {
        let (checksum, bytes): (u32, Vec<u8>) = {
            let connection = self.connection.lock().ok().filter(|_| file.piped.is_none())?;
            let mut query = connection
                .prepare_cached("SELECT checksum, scan FROM scans WHERE path = ? AND key = ?")
                .ok()?;
            let wanted = params![file.absolute.as_os_str().as_encoded_bytes(), self.key(file)];
            query.query_row(wanted, |row| Ok((row.get(0)?, row.get(1)?))).ok()?
        };
        let mut scan: Scan =
            postcard::from_bytes(Some(&bytes).filter(|bytes| crc32fast::hash(bytes) == checksum)?).ok()?;
        scan.runs.iter_mut().for_each(|run| Arc::make_mut(run).locator.file = index);
        scan.siblings.iter().all(|sibling| Stamp::of(&sibling.path) == sibling.stamp).then_some(scan)
    }

    pub fn put<'a>(self, path: &Path, scans: impl Iterator<Item = (&'a InputFile, &'a Scan)>) {
        let is_lasting = |(file, scan): &(&InputFile, &Scan)| {
            let mut stamps = scan.siblings.iter().filter_map(|sibling| sibling.stamp).chain([file.stamp]);
            // A failure to read may be gone next time, with no change to the file.
            let was_readable = scan.notes.iter().all(|(.., message)| !message.contains("cannot "));
            file.piped.is_none()
                && was_readable
                && stamps.all(|stamp| stamp.is_settled())
                && Stamp::of(&file.absolute) == Some(file.stamp)
        };
        let mut scans = scans.filter(is_lasting).peekable();
        let (Some(_), Ok(connection)) = (scans.peek(), self.connection.lock()) else { return };
        let write = || {
            let transaction = connection.unchecked_transaction()?;
            transaction.execute("DELETE FROM scans WHERE saved < julianday() - ?", [KEPT_DAYS])?;
            for (file, scan) in scans {
                let Ok(bytes) = postcard::to_stdvec(scan) else { continue };
                let row = params![
                    file.absolute.as_os_str().as_encoded_bytes(),
                    self.key(file),
                    crc32fast::hash(&bytes),
                    bytes
                ];
                transaction
                    .prepare_cached("REPLACE INTO scans VALUES (?, ?, julianday(), ?, ?)")?
                    .execute(row)?;
            }
            transaction.commit()
        };
        let _ = write().or_else(|error| discard_if_damaged(path, error));
    }
}

fn discard_if_damaged(path: &Path, error: rusqlite::Error) -> rusqlite::Result<()> {
    let is_damaged =
        matches!(error.sqlite_error_code(), Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt));
    if is_damaged && fs::remove_file(path).is_ok() { Ok(()) } else { Err(error) }
}
