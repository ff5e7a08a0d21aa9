//! `tasks`: the tasks with their audit flags.

use anyhow::Result;
use clap::Args;
use runjury_core::report::tasks;
use runjury_core::{AuditTasks, ItemKind, Seen, Sort, SummariseVerification};
use runjury_model::RaterId;

use super::Status;
use super::output::Output;
use super::source::Source;

#[derive(Args)]
pub struct Tasks {
    #[command(flatten)]
    source: Source,
    /// Whose verdicts on the runs to use [default: the harness, else the only judge, else the only human]
    #[arg(long, value_name = "NAME")]
    rater: Option<RaterId>,
    /// A field to sort by; put - before it for the largest first
    #[arg(long, value_name = "FIELD", allow_hyphen_values = true)]
    sort: Option<Sort>,
    #[command(flatten)]
    output: Output,
}

impl Tasks {
    pub fn run(self) -> Result<Status> {
        let (mut session, status) = self.source.load(ItemKind::Task)?;
        let audits = session.ask(AuditTasks {
            rater: self.rater,
            sort: self.sort,
        })?;
        // A task that every run passed, or that none did, gives each run's outcome.
        let alike = audits
            .iter()
            .filter(|audit| [0, audit.runs.len()].contains(&audit.passed()));
        self.output.note_seen(
            &mut session,
            alike.flat_map(|audit| &audit.runs).map(|trial| trial.run),
            &[Seen::Verdicts],
        );
        let summary = session.ask(SummariseVerification { rater: self.rater })?;
        self.output.write(&audits, || {
            if self.source.since.is_some() {
                return vec![tasks::changes(&audits)];
            }
            let flagged = audits.iter().filter(|audit| !audit.flags.is_empty());
            let note = format!("{} of {} tasks flagged", flagged.count(), audits.len());
            let mut table = tasks::table(&audits);
            table.notes.push(note);
            table.notes.extend(summary);
            vec![table]
        })?;
        Ok(status)
    }
}
