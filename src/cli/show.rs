//! `show`: one run in full.

use std::io::Write;

use anyhow::Result;
use clap::Args;
use runjury_analysis::transcript::{Section, transcript};
use runjury_core::report::runs;
use runjury_core::{ItemKind, ListRuns, Seen};
use runjury_import::native::WrittenRun;
use runjury_model::{StepIndex, json, text};

use super::output::stdout;
use super::source::Source;
use super::{Status, usage};

const HEADING_COLUMNS: usize = 400;

#[derive(Args)]
pub struct Show {
    #[command(flatten)]
    source: Source,
    /// The run's id, as `list` shows it; not needed where there is only one
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// Print only this step
    #[arg(long, value_name = "N", conflicts_with = "json")]
    step: Option<StepIndex>,
    /// Print the run as one native record
    #[arg(long)]
    json: bool,
}

impl Show {
    pub fn run(self) -> Result<Status> {
        let (mut session, status) = self.source.load(ItemKind::Run)?;
        let index = match &self.run {
            Some(id) => session.input().find_run(id)?,
            None => match session.ask(ListRuns::default())?[..] {
                [only] => only,
                ref runs => {
                    let found = text::count(runs.len(), "run");
                    return Err(usage(format!(
                        "found {found}; choose one with --run, by an id that `runjury list` shows"
                    )));
                }
            },
        };
        let run = session.view(index).read_identified()?;
        let mut out = stdout();
        if self.json {
            writeln!(out, "{}", json::to_string(&WrittenRun::of(run)?)?)?;
        } else {
            for what in [Seen::Verdicts, Seen::Suspects] {
                if self.step.is_none() {
                    session.revealer().note_seen([index], what);
                }
            }
            let sections = match self.step {
                Some(step) => vec![transcript(&run).swap_remove(run.check_step(step)?.position())],
                None => runs::sections(session.view(index), &run),
            };
            for Section { heading, body } in sections {
                writeln!(out, "{}", text::clean_line(&heading, HEADING_COLUMNS))?;
                for line in text::clean(&body).lines() {
                    writeln!(out, "    {}", line.trim_end())?;
                }
                writeln!(out)?;
            }
        }
        out.flush()?;
        Ok(status)
    }
}
