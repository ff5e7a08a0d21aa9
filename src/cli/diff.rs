//! `diff`: runs against their references.

use anyhow::Result;
use clap::Args;
use runjury_core::{ItemKind, Seen, report};

use super::output::Output;
use super::source::Source;
use super::{Status, each_run, print_stderr};

#[derive(Args)]
pub struct Diff {
    #[command(flatten)]
    source: Source,
    /// Only this run
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// Use this run as the plan, for the runs of its task
    #[arg(long, value_name = "ID")]
    against: Option<String>,
    #[command(flatten)]
    output: Output,
}

impl Diff {
    pub fn run(self) -> Result<Status> {
        let (mut session, status) = self.source.load(ItemKind::Run)?;
        if session.input().has_only_tasks() {
            print_stderr(
                "These files hold tasks and no runs. `runjury tasks NEW --since OLD` compares two versions of tasks.",
            );
        }
        let mut runs = each_run::chosen(&session, self.run.as_deref())?;
        let mut plan = None;
        if let Some(id) = &self.against {
            let other = session.view(session.input().find_run(id)?);
            plan = Some(other.as_plan()?);
            if self.run.is_none() {
                runs.retain(|&run| session.view(run).task_key() == other.task_key());
            }
        }
        self.output.note_seen(
            &mut session,
            runs.iter().copied(),
            &[Seen::Verdicts, Seen::Suspects],
        );
        let diff = |run| report::Diff::of(session.view(run), plan.as_ref());
        Ok(
            each_run::write(&self.output, &runs, diff, report::Diff::by_row, |diff| {
                diff.table
            })?
            .max(status),
        )
    }
}
