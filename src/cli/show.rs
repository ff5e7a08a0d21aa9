//! `show`: one run in full.

use std::io::Write;
use std::ops::RangeInclusive;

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
const OUTLINE_COLUMNS: usize = 120;

#[derive(Args)]
pub struct Show {
    #[command(flatten)]
    source: Source,
    /// The run's id, as `list` shows it; not needed where there is only one
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// Print only this step, or a range such as 10-25
    #[arg(long, value_name = "N|N-M", conflicts_with = "json", value_parser = step_range)]
    step: Option<RangeInclusive<StepIndex>>,
    /// Print one line for each step
    #[arg(long, conflicts_with = "json")]
    outline: bool,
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
                if self.step.is_none() && !self.outline {
                    session.revealer().note_seen([index], what);
                }
            }
            let sections = match &self.step {
                Some(range) => {
                    let first = run.check_step(*range.start())?.position();
                    transcript(&run)
                        .into_iter()
                        .take(range.end().position() + 1)
                        .skip(first)
                        .collect()
                }
                None if self.outline => transcript(&run),
                None => runs::sections(session.view(index), &run),
            };
            for Section { heading, body } in sections {
                if self.outline {
                    writeln!(
                        out,
                        "{}",
                        text::fit(
                            &text::clean_line(&format!("{heading}  {body}"), OUTLINE_COLUMNS),
                            OUTLINE_COLUMNS
                        )
                    )?;
                    continue;
                }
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

fn step_range(text: &str) -> Result<RangeInclusive<StepIndex>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("steps count from 1; write one as 7, or a range as 10-25"),
    }
}
