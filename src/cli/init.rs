//! `init`: starting a study.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use runjury_core::{CODEBOOKS, init_study};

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
        let path = init_study(&self.folder, &self.codebook)?;
        print_stderr(format_args!(
            "Wrote {}. Labels will go to labels/ beside it.",
            path.display()
        ));
        Ok(Status::Complete)
    }
}
