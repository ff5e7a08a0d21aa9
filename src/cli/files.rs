//! `files`: what became of each file.

use anyhow::Result;
use clap::Args;
use runjury_core::report::files_table;

use super::Status;
use super::output::Output;
use super::source::{Source, report};

#[derive(Args)]
pub struct Files {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    output: Output,
}

impl Files {
    pub fn run(self) -> Result<Status> {
        // The rows are most wanted when something is wrong, so they come before any refusal.
        let session = self.source.read()?;
        let files = session.input().files();
        self.output.write(files, || vec![files_table(files)])?;
        report(&session.input().problems())
    }
}
