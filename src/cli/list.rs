//! `list`: a row for each run.

use anyhow::Result;
use clap::Args;
use runjury_core::report::RunRow;
use runjury_core::{ItemKind, ListRuns, RunIndex, Seen, Sort};

use super::Status;
use super::output::{Format, Output, write_lines};
use super::source::Source;

/// How many JSON records are built in one batch.
const BATCH_SIZE: usize = 2048;

#[derive(Args)]
pub struct List {
    #[command(flatten)]
    source: Source,
    /// A field to sort by; put - before it for the largest first
    #[arg(long, value_name = "FIELD", allow_hyphen_values = true)]
    sort: Option<Sort>,
    #[command(flatten)]
    output: Output,
}

impl List {
    pub fn run(self) -> Result<Status> {
        let (mut session, status) = self.source.load(ItemKind::Run)?;
        let runs = session.ask(ListRuns { sort: self.sort })?;
        self.output.note_seen(
            &mut session,
            runs.iter().copied(),
            &[Seen::Verdicts, Seen::Suspects],
        );
        let snapshot = session.snapshot();
        let row = |&run: &RunIndex| RunRow::of(snapshot.view(run));
        match self.output.format() {
            Format::Jsonl => write_lines(&runs, BATCH_SIZE, |run| Ok(row(run)))?,
            _ => self.output.write(runs.iter().map(row), || {
                vec![RunRow::table(runs.iter().map(row))]
            })?,
        }
        // Freeing every summary one by one would take as long as a cached listing does.
        std::mem::forget(session);
        Ok(status)
    }
}
