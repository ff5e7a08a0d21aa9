//! `files`: how each input file was read, or why it was not.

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
        // The table matters most when loading has problems, so it is printed before they fail the command.
        let session = self.source.read()?;
        let files = session.input().files();
        self.output.write(files, || vec![files_table(files)])?;
        report(&session.input().problems())
    }
}
