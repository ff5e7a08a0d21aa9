//! `modes`: the table of failure modes.

use anyhow::Result;
use clap::Args;
use runjury_core::report::causes;
use runjury_core::{FailureModes, ItemKind, Seen};
use runjury_model::RaterId;

use super::Status;
use super::output::Output;
use super::source::Source;

#[derive(Args)]
pub struct Modes {
    #[command(flatten)]
    source: Source,
    /// Whose labels to count [default: the humans together, else the only judge]
    #[arg(long, value_name = "NAME")]
    rater: Option<RaterId>,
    #[command(flatten)]
    output: Output,
}

impl Modes {
    pub fn run(self) -> Result<Status> {
        let (mut session, status) = self.source.load(ItemKind::Run)?;
        let table = session.ask(FailureModes(self.rater))?;
        let examples = table.rows.iter().flat_map(|row| &row.examples);
        self.output.note_seen(
            &mut session,
            examples.map(|example| example.run.index),
            &[Seen::Verdicts],
        );
        self.output
            .write(table.records(), || vec![causes::modes_table(&table)])?;
        Ok(status)
    }
}
