//! Labels that could not be saved in their folder: putting them aside, and bringing them back.

use std::ffi::OsString;
use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use runjury_model::{Problem, Severity};
use ustr::UstrSet;

use super::error::Cause;
use super::{Event, Store, StoreError, StoreWriter, file, list};

const FOLDER_PREFIX: &str = "runjury-unsaved-";
/// The file in a rescue folder that holds the path of the labels folder. Rescues made by 0.1.0 lack it.
const DESTINATION: &str = "destination";

/// The places where one reviewer's unsaved labels for one labels folder are put aside.
pub struct Rescue {
    store: Store,
    /// The folders in which rescue folders are made, best first.
    parents: Vec<PathBuf>,
}

impl Rescue {
    pub fn new(store: Store, parents: Vec<PathBuf>) -> Self {
        Self { store, parents }
    }

    /// Writes the events under the first parent that works, and returns their file.
    pub fn save(&self, events: &[Event]) -> Result<PathBuf, StoreError> {
        let mut failure = StoreError::NoRescueFolder;
        for parent in &self.parents {
            match self.save_under(parent, events) {
                Ok(file) => return Ok(file),
                Err(cause) => {
                    let path = parent.clone();
                    failure = StoreError::Save { path, cause };
                }
            }
        }
        Err(failure)
    }

    /// Merges what was rescued for this labels folder into the reviewer's file. The warnings say
    /// what was merged, and what was found and left.
    pub fn recover(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        for parent in &self.parents {
            let paths = match list(parent) {
                Ok(paths) => paths,
                Err(error) if error.kind() == io::ErrorKind::NotADirectory => continue,
                Err(error) => {
                    let message = format!("cannot look for rescued labels here: {error}");
                    problems.push(Problem::at(Severity::Warning, parent, 0, message));
                    continue;
                }
            };
            for folder in paths.iter().filter(|path| is_own_rescue(path)) {
                if let Some(problem) = self.recover_from(folder)
                    && !problems.contains(&problem)
                {
                    problems.push(problem);
                }
            }
        }
        problems
    }

    fn file_in(&self, folder: &Path) -> PathBuf {
        let rescued = Store {
            folder: folder.to_owned(),
            reviewer: self.store.reviewer,
        };
        rescued.own_file()
    }

    fn save_under(&self, parent: &Path, events: &[Event]) -> Result<PathBuf, Cause> {
        let destination = resolve(&self.store.folder)?;
        let folder = create_rescue_folder(parent)?;
        fs::write(folder.join(DESTINATION), destination.as_os_str().as_bytes())?;
        let file = self.file_in(&folder);
        file::append(&file, self.store.reviewer, events)?;
        Ok(file)
    }

    fn recover_from(&self, folder: &Path) -> Option<Problem> {
        let file = self.file_in(folder);
        if !file.exists() {
            return None;
        }
        let message = match self.merge_or_report(folder) {
            Ok(message) => message?,
            // Another terminal that started at the same moment has merged them.
            Err(_) if !file.exists() => return None,
            Err(error) => format!(
                "labels that could not be saved earlier are still kept here, \
                 and will be tried again at the next start: {error}"
            ),
        };
        Some(Problem::at(Severity::Warning, &file, 0, message))
    }

    /// Merges one rescue if it belongs here. Returns what the reviewer should be told, if anything.
    fn merge_or_report(&self, folder: &Path) -> Result<Option<String>, StoreError> {
        let unreadable = |cause: Cause| StoreError::Read {
            path: self.file_in(folder),
            cause,
        };
        let here = resolve(&self.store.folder).map_err(|error| unreadable(error.into()))?;
        let destination = destination_of(folder).map_err(|error| unreadable(error.into()))?;
        let belongs_here = destination.as_ref() == Some(&here);
        if !belongs_here && destination.as_deref().is_some_and(Path::is_dir) {
            return Ok(None);
        }
        let rescued =
            file::read_own(&self.file_in(folder), &UstrSet::default()).map_err(unreadable)?;
        if let Some(cause) = rescued.read_error {
            return Err(unreadable(cause));
        }
        if rescued.events.is_empty() {
            return Ok(None);
        }
        if belongs_here {
            return self.merge(folder, rescued.events).map(Some);
        }
        if self.already_has(rescued.ids) {
            return Ok(None);
        }
        let meant_for = match destination {
            Some(gone) => format!("they were meant for {}, which is gone", gone.display()),
            None => "it is not recorded which study they are from".to_owned(),
        };
        Ok(Some(format!(
            "labels that could not be saved earlier are kept here, and {meant_for}; \
             if they belong to this study, move the file into {} under any new name ending in .db",
            self.store.folder.display()
        )))
    }

    fn merge(&self, folder: &Path, events: Vec<Event>) -> Result<String, StoreError> {
        // Unlike a plain append, `StoreWriter` refuses a file that cannot be read back.
        StoreWriter::new(self.store.clone()).keep(events)?;
        let merged = format!(
            "labels that could not be saved earlier were rescued here, and are now saved in {}",
            self.store.own_file().display()
        );
        match self.remove(folder) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Ok(format!(
                "{merged}; the rescue folder could not be removed: {error}"
            )),
            _ => Ok(merged),
        }
    }

    /// Removes a rescue folder file by file, since somebody may have put other labels in it.
    fn remove(&self, folder: &Path) -> io::Result<()> {
        fs::remove_file(self.file_in(folder))?;
        fs::remove_file(folder.join(DESTINATION))?;
        fs::remove_dir(folder)
    }

    /// Whether the labels folder holds all these events, as after they were copied in by hand.
    fn already_has(&self, mut ids: UstrSet) -> bool {
        for event in self.store.watcher().poll() {
            ids.remove(&event.id);
        }
        ids.is_empty()
    }
}

/// Always creates a new folder, since process ids are reused and each rescue has one destination.
fn create_rescue_folder(parent: &Path) -> io::Result<PathBuf> {
    fs::create_dir_all(parent)?;
    let name = format!("{FOLDER_PREFIX}{}", std::process::id());
    let mut folder = parent.join(&name);
    let mut attempt = 1;
    loop {
        match DirBuilder::new().mode(0o700).create(&folder) {
            Ok(()) => return Ok(folder),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => attempt += 1,
            Err(error) => return Err(error),
        }
        folder = parent.join(format!("{name}-{attempt}"));
    }
}

/// Whether this is a rescue folder owned by this user. The temporary folder is shared with others.
fn is_own_rescue(path: &Path) -> bool {
    let is_rescue = path
        .file_name()
        .is_some_and(|name| name.as_bytes().starts_with(FOLDER_PREFIX.as_bytes()));
    let me = rustix::process::geteuid().as_raw();
    is_rescue && fs::symlink_metadata(path).is_ok_and(|found| found.is_dir() && found.uid() == me)
}

/// The labels folder that a rescue was meant for, if it says.
fn destination_of(folder: &Path) -> io::Result<Option<PathBuf>> {
    match fs::read(folder.join(DESTINATION)) {
        // A power cut can leave the record empty.
        Ok(bytes) if bytes.is_empty() => Ok(None),
        Ok(bytes) => resolve(Path::new(&OsString::from_vec(bytes))).map(Some),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

/// A folder's canonical path, whether or not it exists.
fn resolve(folder: &Path) -> io::Result<PathBuf> {
    let absolute = std::path::absolute(folder)?;
    for ancestor in absolute.ancestors() {
        if let Ok(real) = ancestor.canonicalize()
            && let Ok(rest) = absolute.strip_prefix(ancestor)
        {
            return Ok(real.components().chain(rest.components()).collect());
        }
    }
    Ok(absolute)
}
