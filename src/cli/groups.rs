//! `groups`: the failed runs that fail alike.

use anyhow::Result;
use clap::Args;
use runjury_core::report::causes;
use runjury_core::{FailureGroups, ItemKind, Seen};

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
        let (mut session, status) = self.source.load(ItemKind::Run)?;
        let groups = session.ask(FailureGroups)?;
        let named = groups.iter().map(|group| group.representative.index);
        self.output
            .note_seen(&mut session, named, &[Seen::Verdicts]);
        self.output
            .write(&groups, || vec![causes::groups_table(&groups)])?;
        Ok(status)
    }
}
