//! `demo`: the built-in sample study.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use clap::Args;
use include_dir::{Dir, include_dir};
use runjury_core::Blinding;

use super::explore::Appearance;
use super::folders::Folder;
use super::source::Source;
use super::{Status, print_stderr};
use crate::tui::Start;

static SAMPLE_DATA: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/sample-runs/data");
const SAMPLE_FILES: [(&str, &str); 2] = [
    ("README.md", include_str!("../../sample-runs/README.md")),
    (
        "runjury.toml",
        include_str!("../../sample-runs/runjury.toml"),
    ),
];

/// The run that the demo opens on.
const FIRST_RUN: &str = "support/return-kettle/finch-small/1";

#[derive(Args)]
pub struct Demo {
    /// Write the sample study to this new folder, and do not open it
    #[arg(long, value_name = "DIR")]
    unpack: Option<PathBuf>,
    #[command(flatten)]
    appearance: Appearance,
}

impl Demo {
    pub fn run(self) -> Result<Status> {
        if let Some(folder) = &self.unpack {
            ensure!(!folder.exists(), "that folder exists; name a new one");
            unpack(folder)?;
            print_stderr(format_args!(
                "Wrote the sample study to {}.",
                folder.display()
            ));
            return Ok(Status::Complete);
        }
        let folder = Folder::Data
            .path()
            .context("there is no home folder; pass --unpack")?
            .join("demo");
        unpack(&folder)?;
        let source = Source::of_folder(&folder)?;
        let start = Start::Run {
            id: FIRST_RUN.into(),
            step: None,
        };
        self.appearance.open(&source, Blinding::Sample, start)
    }
}

fn unpack(folder: &Path) -> Result<()> {
    let write = || -> io::Result<()> {
        fs::create_dir_all(folder.join("data"))?;
        SAMPLE_DATA.extract(folder.join("data"))?;
        for (name, text) in SAMPLE_FILES {
            fs::write(folder.join(name), text)?;
        }
        Ok(())
    };
    write().with_context(|| format!("cannot write the sample study to {}", folder.display()))
}
