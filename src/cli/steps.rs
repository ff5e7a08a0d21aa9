//! `steps`: the matching steps of all runs, or counts of them.

use std::io::{self, Write};
use std::ops::ControlFlow;

use anyhow::Result;
use clap::Args;
use runjury_core::report::{Table, flatten};
use runjury_core::{CountSteps, ItemKind, SearchSteps, Seen, StepCount, StepRow};
use runjury_model::text;

use super::Status;
use super::output::{Format, Output, write_lines};
use super::source::Source;

const CONTENT_COLUMNS: usize = 100;
const LINES_PER_BATCH: usize = 4096;

#[derive(Args)]
pub struct Steps {
    #[command(flatten)]
    source: Source,
    /// Count the steps by these fields of theirs or of their runs, such as tool,model
    #[arg(long, value_name = "FIELDS", value_delimiter = ',')]
    by: Vec<String>,
    #[command(flatten)]
    output: Output,
}

impl Steps {
    pub fn run(mut self) -> Result<Status> {
        let filter = self.source.filter.take().unwrap_or_default();
        let (mut session, status) = self.source.load(ItemKind::Run)?;
        if !self.by.is_empty() {
            let counts = session.ask(CountSteps {
                filter,
                by: self.by,
            })?;
            self.output
                .write(&counts, || vec![StepCount::table(&counts)])?;
            return Ok(status);
        }
        let mut table = Table::new("", ["id", "step", "role", "tool", "error", "content"]);
        let (mut listed, mut has_heading) = (Vec::new(), false);
        let mut write = |rows: Vec<StepRow>| -> Result<()> {
            match self.output.format() {
                Format::Jsonl => {
                    write_lines(&Vec::from_iter(&rows), LINES_PER_BATCH, |&row| Ok(row))?
                }
                Format::Csv if rows.is_empty() => {}
                Format::Csv => {
                    let mut part = flatten(rows)?;
                    if std::mem::replace(&mut has_heading, true) {
                        part.columns.clear();
                    }
                    io::stdout().write_all(part.csv()?.as_bytes())?;
                }
                _ => {
                    for row in rows {
                        listed.push(row.run);
                        let content = text::clean_line(row.content(), CONTENT_COLUMNS);
                        let error = if row.error { "error" } else { "" };
                        table.push([
                            row.id,
                            row.step.to_string(),
                            row.role.into(),
                            row.tool.unwrap_or_default().to_string(),
                            error.into(),
                            content,
                        ]);
                    }
                }
            }
            Ok(())
        };
        let mut written = Ok(());
        let found = |rows| {
            written = write(rows);
            if written.is_ok() {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        };
        session.ask(SearchSteps { filter, found })?;
        written?;
        if !matches!(self.output.format(), Format::Jsonl | Format::Csv) {
            listed.dedup();
            self.output
                .note_seen(&mut session, listed, &[Seen::Verdicts]);
            self.output
                .write([(); 0], || vec![table.without_empty_columns()])?;
        }
        Ok(status)
    }
}
