//! `groups`: the failed runs that fail alike.

use anyhow::Result;
use clap::Args;
use runjury_core::report::causes;
use runjury_core::{FailureGroups, ItemKind};

use super::Status;
use super::output::Output;
use super::source::Source;

#[derive(Args)]
pub struct Groups {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    output: Output,
}

impl Groups {
    pub fn run(self) -> Result<Status> {
        let (session, status) = self.source.load(ItemKind::Run)?;
        let groups = session.ask(FailureGroups)?;
        self.output
            .write(&groups, || vec![causes::groups_table(&groups)])?;
        Ok(status)
    }
}
