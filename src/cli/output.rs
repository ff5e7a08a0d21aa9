//! Writes results as exact records for programs, or as tables for people.

use std::io::{self, BufWriter, IsTerminal, Write};

use anyhow::Result;
use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;

use crate::json::Value;
use crate::report::Table;
use crate::report::records::flatten;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Jsonl,
    Csv,
    Markdown,
    Latex,
}

#[derive(Args)]
pub struct Output {
    /// How to write the result
    #[arg(long)]
    format: Option<Format>,
    /// Short for --format jsonl
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

pub fn stdout() -> BufWriter<io::StdoutLock<'static>> {
    BufWriter::with_capacity(1 << 16, io::stdout().lock())
}

pub fn progress_bar(length: u64, template: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(length).with_style(style.progress_chars("=> "))
}

/// JSON Lines, made in parallel so many `at_once`, which bounds the memory.
pub fn write_lines<T: Sync>(
    items: &[T],
    at_once: usize,
    record: impl Fn(&T) -> Result<Value> + Sync,
) -> Result<()> {
    let mut out = stdout();
    for stretch in items.chunks(at_once) {
        let lines: Vec<String> = stretch
            .par_iter()
            .map(|item| Ok(record(item)?.compact() + "\n"))
            .collect::<Result<_>>()?;
        for line in lines {
            out.write_all(line.as_bytes())?;
        }
    }
    Ok(out.flush()?)
}

impl Output {
    pub fn format(&self) -> Format {
        match self.format {
            Some(format) => format,
            None if self.json => Format::Jsonl,
            None => Format::Table,
        }
    }

    /// Whether no other format was asked for.
    pub fn allows_json(&self) -> bool {
        matches!(self.format, None | Some(Format::Jsonl))
    }

    /// As [`Self::write`], for records that all have the same fields. JSON and CSV hold only one stretch
    /// of them in memory.
    pub fn stream(
        &self,
        stretches: impl Iterator<Item = Result<Vec<Value>>>,
        table: impl FnOnce(&[Value]) -> Table,
    ) -> Result<()> {
        if !matches!(self.format(), Format::Jsonl | Format::Csv) {
            let records = stretches.collect::<Result<Vec<_>>>()?.concat();
            return self.write(std::iter::empty(), || vec![table(&records)]);
        }
        let mut out = stdout();
        let mut has_heading = false;
        for stretch in stretches {
            let records = stretch?;
            if self.format() == Format::Jsonl {
                records
                    .iter()
                    .try_for_each(|record| writeln!(out, "{record}"))?;
            } else if !records.is_empty() {
                let csv = flatten(records.into_iter()).csv()?;
                let skipped = usize::from(std::mem::replace(&mut has_heading, true));
                csv.split_inclusive('\n')
                    .skip(skipped)
                    .try_for_each(|line| out.write_all(line.as_bytes()))?;
            }
        }
        Ok(out.flush()?)
    }

    /// Only the form that was asked for is computed.
    pub fn write(
        &self,
        records: impl Iterator<Item = Value>,
        tables: impl FnOnce() -> Vec<Table>,
    ) -> Result<()> {
        let mut out = stdout();
        let joined = |render: &dyn Fn(&Table) -> String| {
            Vec::from_iter(tables().iter().map(render)).join("\n")
        };
        match self.format() {
            Format::Jsonl => {
                for record in records {
                    writeln!(out, "{record}")?;
                }
            }
            Format::Csv => write!(out, "{}", flatten(records).csv()?)?,
            Format::Table => {
                let columns = columns();
                write!(out, "{}", joined(&|table| table.plain(columns)))?;
            }
            Format::Markdown => write!(out, "{}", joined(&Table::markdown))?,
            Format::Latex => write!(out, "{}", joined(&Table::latex))?,
        }
        Ok(out.flush()?)
    }
}

/// Only a terminal limits a line.
fn columns() -> usize {
    match crossterm::terminal::size() {
        Ok((columns, _)) if io::stdout().is_terminal() => columns.into(),
        _ => usize::MAX,
    }
}
