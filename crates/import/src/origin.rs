//! Where a record came from: its path, the files beside it, and what the user said about it.

use std::borrow::Cow;
use std::fs::{self, File};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use runjury_model::json::{Document, Node};
use runjury_model::{Codebook, Fingerprint, Run, RunHead};
use serde::{Deserialize, Serialize};

use super::mapping::Mapping;
use super::messages::Dialect;
use crate::source::{Content, Encoding, InputFile, Limits, Stamp};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Options {
    pub format: Option<String>,
    pub model: Option<String>,
    pub suite: Option<String>,
    pub mappings: Vec<Mapping>,
    pub encoding: Option<Encoding>,
    pub limits: Limits,
}

impl Options {
    /// Fills in the model and suite where the record has none of its own.
    pub(super) fn supply(&self, head: &mut RunHead, format: &str) {
        if head.model.is_empty() || head.model_inferred {
            head.model = self.model.as_deref().map_or(head.model, Into::into);
            head.model_inferred = true;
        }
        let suite = head.key.suite.as_str();
        if suite.is_empty() || suite == format || Dialect::NAMES.contains(&suite) {
            head.key.suite = self.suite.as_deref().map_or(head.key.suite, Into::into);
            head.suite_inferred = true;
        }
    }
}

/// Another file that reading this one depended on, or would have if it existed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sibling {
    pub path: PathBuf,
    pub stamp: Option<Stamp>,
    /// Whether everything at or under this path belongs to this file's run, and is not imported separately.
    pub absorbed: bool,
}

/// The file that a record came from, with access to the files around it.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub file: &'a InputFile,
    pub options: &'a Options,
    pub codebook: &'a Codebook,
    /// The record is the only one in its file.
    pub alone: bool,
    pub wants_fingerprints: bool,
    pub siblings: &'a Mutex<Vec<Sibling>>,
}

impl Origin<'_> {
    /// Sets a run's identity from the fields of its source that its format's fingerprint covers.
    pub(super) fn identify(&self, run: &mut Run, parts: &[Node<'_>]) {
        run.head.sketch = Fingerprint::sketch_of(parts);
        run.head.fingerprint = self.wants_fingerprints.then(|| Fingerprint::of(parts));
    }

    /// The file's name without its format and compression extensions.
    pub(super) fn stem(&self) -> String {
        let mut name = self.name(0);
        for ending in [
            ".gz",
            ".zst",
            ".zstd",
            ".jsonl",
            ".ndjson",
            ".json",
            ".log",
            ".txt",
            ".traj",
            ".trajectory",
            ".csv",
            ".tsv",
            ".parquet",
        ] {
            let kept = name.len().saturating_sub(ending.len());
            if kept > 0
                && name
                    .get(kept..)
                    .is_some_and(|own| own.eq_ignore_ascii_case(ending))
            {
                name.truncate(kept);
            }
        }
        name
    }

    /// The name of the file (0), its folder (1), that one's folder (2), and so on.
    pub(super) fn name(&self, levels_up: usize) -> String {
        let name = self
            .file
            .absolute
            .ancestors()
            .nth(levels_up)
            .and_then(Path::file_name);
        name.unwrap_or_default().to_string_lossy().into_owned()
    }

    /// A path in the file's folder (1) or one above it.
    pub(super) fn beside(&self, levels_up: usize, name: &str) -> PathBuf {
        self.file
            .absolute
            .ancestors()
            .nth(levels_up)
            .unwrap_or(Path::new("/dev/null"))
            .join(name)
    }

    /// Resolves a path named in the file, unless it leads outside the folder that the user gave.
    pub(super) fn referenced(&self, path: &str) -> Option<PathBuf> {
        let stays_down = Path::new(path)
            .components()
            .all(|c| matches!(c, Component::Normal(_) | Component::CurDir));
        let target = self.beside(1, path);
        let escapes =
            || fs::canonicalize(&target).is_ok_and(|real| !real.starts_with(&self.file.root));
        (stays_down && !escapes() && target != self.file.absolute).then_some(target)
    }

    /// The sorted entries of a folder, given relative to this file's. A missing folder is empty.
    pub(super) fn list(&self, folder: &str) -> Result<Vec<PathBuf>> {
        let Some(path) = self
            .referenced(folder)
            .filter(|path| self.depend_on(path, false) && path.is_dir())
        else {
            return Ok(Vec::new());
        };
        let failure = || format!("cannot list {}", path.display());
        let mut paths = Vec::new();
        for entry in fs::read_dir(&path).with_context(failure)? {
            let name = entry.with_context(failure)?.file_name();
            paths.extend(self.referenced(&format!("{folder}/{}", name.to_string_lossy())));
        }
        paths.sort();
        Ok(paths)
    }

    /// Notes a path so that the cache can tell when it changes, and says whether it exists.
    pub(super) fn depend_on(&self, path: &Path, absorbed: bool) -> bool {
        let sibling = Sibling {
            path: path.into(),
            stamp: Stamp::of(path),
            absorbed,
        };
        let exists = sibling.stamp.is_some();
        let mut siblings = self.siblings.lock().unwrap_or_else(PoisonError::into_inner);
        if !siblings.contains(&sibling) {
            siblings.push(sibling);
        }
        exists
    }

    /// Where another file is, if it exists. It may have been compressed since.
    pub(super) fn find(&self, path: &Path) -> Option<PathBuf> {
        let mut candidates = ["", "gz", "zst"]
            .into_iter()
            .map(|ending| path.with_added_extension(ending));
        candidates.find(|path| self.depend_on(path, false) && path.is_file())
    }

    /// Marks another file as part of this file's run, so that it is not imported separately.
    pub(super) fn absorb(&self, path: &Path) {
        self.depend_on(&self.find(path).unwrap_or_else(|| path.into()), true);
    }

    /// Another file's text, or `None` if there is no such file.
    pub(super) fn text(&self, path: &Path) -> Result<Option<String>> {
        let Some(path) = self.find(path) else {
            return Ok(None);
        };
        let read = || {
            let file = Arc::new(File::open(&path)?);
            Content::of_file(file, self.options.limits, self.options.encoding)?.read_text()
        };
        read()
            .map(Some)
            .with_context(|| format!("cannot read {}", path.display()))
    }

    /// What a program printed to another file. Terminals record stray bytes, so those are replaced.
    pub(super) fn printed(&self, path: &Path) -> Result<Option<String>> {
        let Some(path) = self.find(path) else {
            return Ok(None);
        };
        let read = || {
            Content::of_file(
                Arc::new(File::open(&path)?),
                self.options.limits,
                self.options.encoding,
            )?
            .read_all()
        };
        let bytes = read().with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Some(
            String::from_utf8_lossy(&bytes).trim_end().to_owned() + "\n",
        ))
    }

    pub(super) fn document(&self, path: &Path) -> Result<Option<Document<'static>>> {
        let parse = |text| {
            Document::parse(text).with_context(|| format!("{} is not valid JSON", path.display()))
        };
        self.text(path)?.map(parse).transpose()
    }

    /// As [`Self::document`], but `None` for invalid JSON, which is reported when that file is scanned.
    pub(super) fn document_if_valid(&self, path: &Path) -> Result<Option<Document<'static>>> {
        Ok(self.text(path)?.and_then(|text| Document::parse(text).ok()))
    }

    /// A JSON Lines file as a list of its valid lines. Invalid ones are reported when that file is scanned.
    pub(super) fn log(&self, path: &Path) -> Result<Option<Document<'static>>> {
        let Some(text) = self.text(path)? else {
            return Ok(None);
        };
        let lines: Vec<_> = text
            .lines()
            .filter(|line| Document::parse(*line).is_ok())
            .collect();
        Ok(Some(Document::parse(format!("[{}]", lines.join(",")))?))
    }
}

/// The last part of a path.
pub(super) fn file_name(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}
