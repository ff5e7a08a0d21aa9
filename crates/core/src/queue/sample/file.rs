//! The study's `sample.toml`.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use runjury_import::source::read_text;

use super::{Sample, VERSION};
use crate::study::{self, TomlError};

pub const FILE_NAME: &str = "sample.toml";
const HEADING: &str =
    "# Written by `runjury sample`. Assignees may be edited; the rest keeps the sample fair.";

/// An exclusive lock on a study's sample, so that concurrent commands lose no draw.
pub struct SampleFile {
    study: PathBuf,
    _lock: File,
}

impl SampleFile {
    /// Waits for any other command that is drawing.
    pub fn lock(study: &Path) -> Result<Self> {
        // The sample's file is replaced on each write, so the study's settings file is locked instead.
        let path = study.join(study::FILE_NAME);
        let file = study::lock(&path).with_context(|| {
            format!(
                "cannot lock {} against another draw; draw on a file system that has locks",
                path.display()
            )
        })?;
        Ok(Self {
            study: study.into(),
            _lock: file,
        })
    }

    pub fn write(&self, sample: &Sample) -> Result<()> {
        let path = self.study.join(FILE_NAME);
        let text = format!("{HEADING}\n{}", toml::to_string(sample)?);
        study::replace_file(&path, &text)
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

impl Sample {
    /// Reads a study's sample, which is empty if nothing has been drawn.
    pub fn read(study: &Path) -> Result<Self> {
        let path = study.join(FILE_NAME);
        let text = match read_text(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            read => read.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let sample: Self =
            toml::from_str(&text).map_err(|error| TomlError::from(error).located(&path, &text))?;
        ensure!(
            sample.version <= VERSION,
            "{} was written by a newer runjury; upgrade to use it",
            path.display()
        );
        Ok(sample)
    }
}
