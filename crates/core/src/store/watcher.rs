//! Following every file in the labels folder.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use runjury_import::source::Stamp;
use runjury_model::{Problem, Severity};
use ustr::UstrSet;

use super::error::Cause;
use super::{Event, Store, file, list};

/// Reads everyone's events, and later only those that are new.
pub struct Watcher {
    store: Store,
    /// The files that were read in full, with their stamps at that time.
    read: HashMap<PathBuf, Stamp>,
    seen: UstrSet,
    problems: Vec<Problem>,
}

impl Watcher {
    pub(super) fn new(store: Store) -> Self {
        Self {
            store,
            read: HashMap::new(),
            seen: UstrSet::default(),
            problems: Vec::new(),
        }
    }

    /// The events that no earlier poll returned.
    pub fn poll(&mut self) -> Vec<Event> {
        self.problems.clear();
        let mut events = Vec::new();
        match list(&self.store.folder) {
            Ok(paths) => {
                for path in paths.iter().filter(|path| is_label_file(path)) {
                    self.poll_file(path, &mut events);
                }
            }
            Err(error) => self
                .problems
                .push(left_out(&self.store.folder, &error.into())),
        }
        events
    }

    /// What the last poll could not read.
    pub fn problems(&self) -> Vec<Problem> {
        self.problems.clone()
    }

    fn poll_file(&mut self, path: &Path, events: &mut Vec<Event>) {
        let stamp = Stamp::of(path).filter(Stamp::is_settled);
        if stamp.is_some() && self.read.get(path) == stamp.as_ref() {
            return;
        }
        if let Err(problem) = self.read_file(path, events) {
            // A file that has gone since the listing is no fault.
            if !is_gone(path) {
                self.problems.push(problem);
            }
        } else if let Some(stamp) = stamp {
            self.read.insert(path.to_owned(), stamp);
        }
    }

    fn read_file(&mut self, path: &Path, events: &mut Vec<Event>) -> Result<(), Problem> {
        let contents = if path == self.store.own_file() {
            file::read_own(path, &self.seen)
        } else {
            file::read_without_writing(path, &self.seen)
        };
        let contents = contents.map_err(|cause| left_out(path, &cause))?;
        if contents.reviewer.is_none() {
            let message = "this labels file is still being created";
            return Err(Problem::at(Severity::Warning, path, 0, message));
        }
        for event in contents.events {
            self.seen.insert(event.id);
            events.push(event);
        }
        match contents.read_error {
            Some(cause) => Err(left_out(path, &cause)),
            None => Ok(()),
        }
    }
}

fn left_out(path: &Path, cause: &Cause) -> Problem {
    let message = format!("labels were left out: {cause}");
    Problem::at(Severity::Skipped, path, 0, message)
}

fn is_gone(path: &Path) -> bool {
    fs::symlink_metadata(path).is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
}

/// Whether this is a visible `.db` file. One whose metadata is unreadable counts, so that reading it reports why.
fn is_label_file(path: &Path) -> bool {
    let is_hidden = path
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    if is_hidden || path.extension().is_none_or(|extension| extension != "db") {
        return false;
    }
    fs::metadata(path).ok().is_none_or(|found| found.is_file())
}
