//! Finding the files behind the paths that a user gave.

use std::collections::HashSet;
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use rayon::prelude::*;
use runjury_model::{Problem, Severity, text};
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

/// DeepEval hides its results and their folder.
const DEEPEVAL_NAMES: [&str; 2] = [".deepeval", ".latest_test_run.json"];

/// File metadata that changes whenever the content may have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    inode: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Stamp {
    fn new(metadata: &Metadata) -> Self {
        Self {
            size: metadata.len(),
            inode: metadata.ino(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    pub fn of(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().as_ref().map(Self::new)
    }

    /// Whether this is the same file, and longer.
    pub fn has_grown_from(&self, earlier: Self) -> bool {
        self.inode == earlier.inode && self.size > earlier.size
    }

    /// Whether the file is old enough to trust its stamp. With coarse file times, a new file can change unnoticed.
    pub fn is_settled(&self) -> bool {
        let now = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .map_or(0, |since| since.as_secs() as i64);
        now.abs_diff(self.modified.0) > 2
    }
}

#[derive(Clone, Debug)]
pub struct InputFile {
    /// The path as the user would write it.
    pub shown: PathBuf,
    pub absolute: PathBuf,
    /// The folder that was given, or the one that holds the given file.
    pub root: Arc<Path>,
    /// Given on the command line, rather than found in a folder.
    pub named: bool,
    pub stamp: Stamp,
    /// A copy of what came through a pipe, which cannot be read twice.
    pub piped: Option<Arc<File>>,
}

impl InputFile {
    /// The columns that the folders around a partitioned table give, as in `model=m1/trial=2/part-0.parquet`.
    pub fn partitions(&self) -> Vec<(String, String)> {
        let folders = self
            .absolute
            .ancestors()
            .skip(1)
            .map_while(|folder| folder.file_name()?.to_str()?.split_once('='));
        let given = folders.filter(|&(_, value)| value != "__HIVE_DEFAULT_PARTITION__");
        given
            .map(|(key, value)| {
                (
                    key.into(),
                    percent_encoding::percent_decode_str(value)
                        .decode_utf8_lossy()
                        .into(),
                )
            })
            .collect()
    }

    pub(super) fn open(&self) -> io::Result<Arc<File>> {
        self.piped
            .clone()
            .map_or_else(|| File::open(&self.absolute).map(Arc::new), Ok)
    }
}

/// The paths of one invocation. They can be walked again to notice changes.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    paths: Vec<(PathBuf, Option<Arc<File>>)>,
}

impl Inputs {
    pub fn new(paths: &[PathBuf], stdin: &mut dyn Read) -> io::Result<Self> {
        let mut inputs = Self::default();
        for path in paths {
            let input = if path.as_os_str() == "-" {
                ("stdin".into(), Some(copy_to_temp_file(stdin)?))
            } else if fs::metadata(path).is_ok_and(|metadata| metadata.file_type().is_fifo()) {
                (
                    path.clone(),
                    Some(copy_to_temp_file(&mut File::open(path)?)?),
                )
            } else {
                (path.clone(), None)
            };
            inputs.paths.push(input);
        }
        Ok(inputs)
    }

    pub fn walk(&self) -> (Vec<InputFile>, Vec<Problem>) {
        let mut walk = Walk::default();
        for (path, piped) in &self.paths {
            if let Err(error) = walk.add(path, piped.clone()) {
                let message = format!("cannot be read: {error}");
                walk.problems
                    .push(Problem::at(Severity::Error, path, 0, message));
            }
        }
        (walk.files, walk.problems)
    }
}

fn copy_to_temp_file(pipe: &mut dyn Read) -> io::Result<Arc<File>> {
    let mut copy = tempfile::tempfile()?;
    io::copy(pipe, &mut copy)?;
    Ok(Arc::new(copy))
}

/// The files found so far, each once however many paths lead to it.
#[derive(Default)]
struct Walk {
    files: Vec<InputFile>,
    problems: Vec<Problem>,
    seen: HashSet<(u64, u64)>,
}

impl Walk {
    fn add(&mut self, path: &Path, piped: Option<Arc<File>>) -> io::Result<()> {
        let metadata = piped
            .as_ref()
            .map_or_else(|| fs::metadata(path), |copy| copy.metadata())?;
        if metadata.is_dir() {
            self.add_folder(path, fs::canonicalize(path)?.into());
        } else if !metadata.is_file() {
            return Err(io::Error::other("it is not a file, a folder or a pipe"));
        } else if is_label_store(path) {
            return Err(io::Error::other(
                "it is a labels file; give its folder with --labels",
            ));
        } else if self.seen.insert((metadata.dev(), metadata.ino())) {
            let folder = path
                .parent()
                .filter(|folder| !folder.as_os_str().is_empty());
            let root: Arc<Path> = match piped {
                Some(_) => Path::new("/dev/null").into(),
                None => fs::canonicalize(folder.unwrap_or(Path::new(".")))?.into(),
            };
            let absolute = root.join(path.file_name().unwrap_or_default());
            let stamp = Stamp::new(&metadata);
            self.files.push(InputFile {
                shown: path.into(),
                absolute,
                root,
                named: true,
                stamp,
                piped,
            });
        }
        Ok(())
    }

    fn add_folder(&mut self, folder: &Path, root: Arc<Path>) {
        // Run logs are often ignored by Git, so only hidden entries are left out.
        let is_shown = |entry: &DirEntry| {
            entry.depth() == 0
                || DEEPEVAL_NAMES.iter().any(|name| entry.file_name() == *name)
                || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        let by_name = |a: &DirEntry, b: &DirEntry| {
            text::natural_order(
                &a.file_name().to_string_lossy(),
                &b.file_name().to_string_lossy(),
            )
        };
        let walk = WalkDir::new(folder)
            .follow_links(true)
            .sort_by(by_name)
            .into_iter()
            .filter_entry(is_shown);
        let is_wanted = |entry: &DirEntry| {
            entry.file_type().is_file()
                && !is_label_store(entry.path())
                && !is_office_lock(entry.path())
        };
        let entries = Vec::from_iter(walk.filter(|entry| entry.as_ref().map_or(true, is_wanted)));

        let examine = |entry: Result<DirEntry, walkdir::Error>| match entry {
            Ok(entry) => (fs::metadata(entry.path()), entry.into_path()),
            Err(error) => {
                let path = error.path().unwrap_or(folder).into();
                (Err(error.into()), path)
            }
        };
        let examined: Vec<(io::Result<Metadata>, PathBuf)> =
            entries.into_par_iter().map(examine).collect();
        for (metadata, shown) in examined {
            match metadata {
                Ok(metadata) if self.seen.insert((metadata.dev(), metadata.ino())) => {
                    self.files.push(InputFile {
                        absolute: root.join(shown.strip_prefix(folder).unwrap_or(&shown)),
                        shown,
                        root: root.clone(),
                        named: false,
                        stamp: Stamp::new(&metadata),
                        piped: None,
                    })
                }
                Ok(_) => {}
                Err(error) => self.problems.extend(problem(&shown, &error)),
            }
        }
    }
}

/// Reports a walk error. Broken links are only warnings. Label stores are ignored, as their journals come and go.
fn problem(path: &Path, error: &io::Error) -> Option<Problem> {
    if is_label_store(path) {
        return None;
    }
    let severity = match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::Other => Severity::Warning,
        _ => Severity::Skipped,
    };
    Some(Problem::at(severity, path, 0, error))
}

/// Whether a file may be a label database. These are never opened: closing one drops this process's locks on it.
fn is_label_store(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension == "db" || extension == "db-journal")
}

fn is_office_lock(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"~$"))
}
