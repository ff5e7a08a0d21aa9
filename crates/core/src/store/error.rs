//! Why labels could not be saved or read, and what to do about it.

use std::io;
use std::path::PathBuf;

use runjury_model::Name;
use rusqlite::{ErrorCode, ffi};

/// What failed, and where.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot save to {}: {cause}", path.display())]
    Save { path: PathBuf, cause: Cause },
    #[error("cannot read the labels in {}: {cause}", path.display())]
    Read { path: PathBuf, cause: Cause },
    #[error("there is no folder to rescue labels to; set HOME or TMPDIR")]
    NoRescueFolder,
}

/// What is wrong with a labels file or its folder, and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error("it is another program's database; move it out of the labels folder")]
    Foreign,
    #[error("a newer runjury wrote it (format {format}); upgrade to use it")]
    Newer { format: usize },
    #[error("it holds the labels of {owner}; rename it, or pass --reviewer {owner}")]
    OtherReviewer { owner: Name },
    #[error(
        "the file is damaged or half copied ({0}); copy it again, or move it out of the labels folder"
    )]
    Damaged(rusqlite::Error),
    #[error("{count} of its events are damaged, or come from a newer runjury; try upgrading")]
    UnreadableEvents { count: usize },
    #[error("its file system has no file locks; pass --labels with a folder on another disk")]
    NoLocks,
    /// SQLite reports a network file system's "no locks available" as a lock that is held.
    #[error(
        "another program keeps it locked, or its file system has no file locks; \
         close that program, or pass --labels with a folder on another disk"
    )]
    Locked,
    #[error("the disk is full; make room, or pass --labels with a folder on another disk")]
    Full,
    #[error("{0}; check the permissions and the free space, or pass --labels with another folder")]
    Database(rusqlite::Error),
    #[error("{0}; check the folder and its permissions, or pass --labels with another folder")]
    Io(io::Error),
    #[error("an event cannot be written as JSON ({0}); please report this bug")]
    Encoding(serde_json::Error),
}

// Written by hand because `#[from]` would also make the error a source, and so print it twice.
impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<rusqlite::Error> for Cause {
    fn from(error: rusqlite::Error) -> Self {
        const LOCK_FAILURES: [i32; 4] = [
            ffi::SQLITE_IOERR_LOCK,
            ffi::SQLITE_IOERR_RDLOCK,
            ffi::SQLITE_IOERR_UNLOCK,
            ffi::SQLITE_IOERR_CHECKRESERVEDLOCK,
        ];
        let Some(failure) = error.sqlite_error() else {
            // SQLite answered, but not with the rows of a labels file.
            return Self::Damaged(error);
        };
        match failure.code {
            _ if LOCK_FAILURES.contains(&failure.extended_code.get()) => Self::NoLocks,
            ErrorCode::DatabaseBusy => Self::Locked,
            ErrorCode::DiskFull => Self::Full,
            ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase => Self::Damaged(error),
            _ => Self::Database(error),
        }
    }
}
