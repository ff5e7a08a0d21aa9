//! `export`: labels and ratings as rows, runs and tasks as native records.

use std::fs;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use runjury_core::report::{RatingRow, RatingSet, ReviewedTask, export_table, flatten};
use runjury_core::{
    ContestedTasks, CorrectedSource, ExportNotes, ExportRatings, ListRuns, ListTasks, Seen,
    Session, replace_file,
};
use runjury_import::native::{StepForm, WrittenRun};
use runjury_model::text::count;

use super::output::{Format, Output, write_lines};
use super::source::{Source, report};
use super::{Status, item_kind, print_stderr, usage};

/// How many runs or tasks are held in memory at once.
const BATCH_SIZE: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum ExportKind {
    /// The reviewers' labels, stale ones included
    Labels,
    /// Every rater's ratings, and the failure modes that count as "no"
    Ratings,
    /// The reviewers' notes on runs, with their steps and quotes
    Notes,
    /// Runs in the native format
    Runs,
    /// Tasks in the native format, with the team's corrections and the verdicts
    Tasks,
}

#[derive(Args)]
pub struct Export {
    what: ExportKind,
    #[command(flatten)]
    source: Source,
    /// With tasks: print this file of the benchmark's own, with the corrections in it and every other byte kept
    #[arg(long = "source", value_name = "FILE")]
    task_file: Option<PathBuf>,
    /// With --source: write it here, all or nothing. This may be the source itself
    #[arg(
        long = "output",
        short = 'o',
        value_name = "FILE",
        requires = "task_file"
    )]
    destination: Option<PathBuf>,
    /// With runs: write chat messages in OpenAI's shape, with the reviewers' labels and notes
    #[arg(long)]
    messages: bool,
    #[command(flatten)]
    output: Output,
}

impl Export {
    pub fn run(self) -> Result<Status> {
        let is_native = matches!(self.what, ExportKind::Runs | ExportKind::Tasks);
        ensure!(
            !is_native || self.output.allows_json(),
            usage("runs and tasks export only as JSON Lines")
        );
        ensure!(
            self.task_file.is_none() || self.what == ExportKind::Tasks,
            usage("--source goes with `export tasks`")
        );
        ensure!(
            !self.messages || self.what == ExportKind::Runs,
            usage("--messages goes with `export runs`")
        );
        let kind = item_kind(self.what == ExportKind::Tasks);
        let (mut session, mut status) = self.source.load(kind)?;
        if self.what == ExportKind::Tasks {
            session.use_team_corrections();
            status = status.max(report(&session.ask(ContestedTasks)?)?);
        }
        if let Some(path) = &self.task_file {
            return Ok(write_task_file(path, self.destination.as_deref(), &session)?.max(status));
        }
        if !is_native {
            let mut runs = session.ask(ListRuns::default())?;
            runs.retain(|&run| {
                self.what == ExportKind::Ratings || session.view(run).is_labelled_by_anyone()
            });
            self.output.note_seen(&mut session, runs, &[Seen::Verdicts]);
        }
        let snapshot = session.snapshot();
        match self.what {
            ExportKind::Labels => self.write_ratings(&session, RatingSet::Labels)?,
            ExportKind::Ratings => self.write_ratings(&session, RatingSet::All)?,
            ExportKind::Notes => {
                let notes = snapshot.ask(ExportNotes)?;
                let table = export_table(&notes)?;
                self.output.write(&notes, || vec![table])?;
            }
            ExportKind::Runs => {
                write_lines(&snapshot.ask(ListRuns::default())?, BATCH_SIZE, |&run| {
                    let view = snapshot.view(run);
                    if self.messages {
                        WrittenRun::with(
                            view.read_identified()?,
                            StepForm::Messages,
                            &view.labels_and_notes(),
                        )
                    } else {
                        WrittenRun::of(view.read_identified()?)
                    }
                })?
            }
            ExportKind::Tasks => write_lines(&snapshot.ask(ListTasks)?, BATCH_SIZE, |&key| {
                Ok(ReviewedTask::of(snapshot.task(key))?)
            })?,
        }
        Ok(status)
    }

    /// JSON and CSV are written a batch at a time, which bounds the memory. A table needs all its rows.
    fn write_ratings(&self, session: &Session, set: RatingSet) -> Result<()> {
        let mut table_rows = Vec::new();
        let mut has_heading = false;
        let mut write = |rows: Vec<RatingRow>| -> Result<()> {
            match self.output.format() {
                Format::Jsonl => self.output.write(rows, Vec::new)?,
                Format::Csv if rows.is_empty() => {}
                Format::Csv => {
                    let mut table = flatten(rows)?;
                    if std::mem::replace(&mut has_heading, true) {
                        table.columns.clear();
                    }
                    io::stdout().write_all(table.csv()?.as_bytes())?;
                }
                _ => table_rows.extend(rows),
            }
            Ok(())
        };
        let mut written = Ok(());
        let take = |rows| {
            written = write(rows);
            if written.is_ok() {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        };
        let left_out = session.ask(ExportRatings { set, take })?;
        written?;
        if !matches!(self.output.format(), Format::Jsonl | Format::Csv) {
            let table = export_table(&table_rows)?;
            self.output.write(&table_rows, || vec![table])?;
        }
        if left_out > 0 {
            print_stderr(format_args!(
                "Left out {} in {}, on runs or tasks that are not loaded. Name their files too to export them.",
                count(left_out, "label"),
                session.setup().labels_folder().display()
            ));
        }
        Ok(())
    }
}

fn write_task_file(path: &Path, destination: Option<&Path>, session: &Session) -> Result<Status> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let text = String::from_utf8(bytes).with_context(|| {
        format!(
            "{} must be uncompressed UTF-8 for its bytes to be kept",
            path.display()
        )
    })?;
    let corrected = session
        .ask(CorrectedSource {
            text: &text,
            path: &std::path::absolute(path)?,
        })
        .with_context(|| path.display().to_string())?;
    match destination {
        Some(file) => replace_file(file, &corrected.text)
            .with_context(|| format!("cannot write {}", file.display()))?,
        None => io::stdout().write_all(corrected.text.as_bytes())?,
    }
    report(&corrected.problems)
}
