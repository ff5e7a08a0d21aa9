//! The labels folder: one SQLite file for each reviewer, which only that reviewer writes.

mod error;
mod event;
mod file;

mod writer;

mod rescue;
mod seen;
mod watcher;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use itertools::Itertools;
use runjury_model::Name;

use self::error::Cause;
pub use self::error::StoreError;
pub use self::event::{Answer, Circumstances, Event, Part, Payload, Slot, Subject};
pub use self::rescue::Rescue;
pub use self::seen::{Seen, SeenRuns};
pub use self::watcher::Watcher;
pub use self::writer::{StoreWriter, Written};

/// A labels folder, and the reviewer who writes to it.
#[derive(Clone, Debug)]
pub struct Store {
    pub folder: PathBuf,
    pub reviewer: Name,
}

impl Store {
    /// The reviewer's own file. Characters that are unsafe in a file name are percent-encoded.
    pub fn own_file(&self) -> PathBuf {
        let mut name = String::new();
        for c in self.reviewer.chars() {
            if c.is_alphanumeric() || "_-@".contains(c) || (c == '.' && !name.is_empty()) {
                name.push(c);
            } else {
                name += &format!("%{:02X}", u32::from(c));
            }
        }
        self.folder.join(name + ".db")
    }

    /// Returns once the events are on disk, all of them or none.
    pub fn append(&self, events: &[Event]) -> Result<(), StoreError> {
        fs::create_dir_all(&self.folder).map_err(|error| self.cannot_save(error.into()))?;
        file::append(&self.own_file(), self.reviewer, events)
            .map_err(|cause| self.cannot_save(cause))
    }

    /// Whether the folder may hold labels. One that cannot be listed is reported when it is read.
    pub fn has_labels(&self) -> bool {
        !list(&self.folder).is_ok_and(|paths| paths.is_empty())
    }

    pub fn seen_runs(&self) -> SeenRuns {
        let mut name = OsString::from(".");
        name.extend(self.own_file().with_extension("seen").file_name());
        SeenRuns::new(self.folder.join(name))
    }

    pub fn watcher(&self) -> Watcher {
        Watcher::new(self.clone())
    }

    fn cannot_save(&self, cause: Cause) -> StoreError {
        StoreError::Save {
            path: self.own_file(),
            cause,
        }
    }
}

/// The paths in a folder, in order. A folder that does not exist yet has none.
fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut paths: Vec<_> = entries.map_ok(|entry| entry.path()).try_collect()?;
    paths.sort();
    Ok(paths)
}

#[cfg(test)]
mod tests;
