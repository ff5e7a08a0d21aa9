//! `init`: starting a study.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use runjury_core::{Blinding, CODEBOOKS};
use runjury_model::text::count;

use super::source::Source;
use super::{Status, print_stderr};

#[derive(Args)]
pub struct Init {
    /// The study's folder
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// The failure modes and questions to start from
    #[arg(long, value_name = "NAME", default_value = CODEBOOKS[0].0, value_parser = CODEBOOKS.map(|(name, _)| name))]
    codebook: String,
}

impl Init {
    pub fn run(self) -> Result<Status> {
        fs::create_dir_all(&self.folder)
            .with_context(|| format!("cannot make {}", self.folder.display()))?;
        let session = Source::of_folder(&self.folder)?.open(Blinding::None)?;
        let (path, copied) = session.start_study(&self.folder, &self.codebook)?;
        print_stderr(format_args!(
            "Wrote {}. Labels will go to labels/ beside it.",
            path.display()
        ));
        if copied > 0 {
            print_stderr(format_args!(
                "Your labels on {} were copied there.",
                count(copied, "item")
            ));
        }
        Ok(Status::Complete)
    }
}
