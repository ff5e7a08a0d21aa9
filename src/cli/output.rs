//! Writes results as exact records for programs, or as tables for people.

use std::io::{self, BufWriter, IsTerminal, Write};

use anyhow::Result;
use clap::{Args, ValueEnum};
use rayon::prelude::*;

use crate::json::Value;
use crate::report::Table;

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

/// JSON Lines, made in parallel so many `at_once`, which bounds the memory.
pub fn write_lines<T: Sync>(
    items: &[T],
    at_once: usize,
    record: impl Fn(&T) -> Result<Value> + Sync,
) -> Result<()> {
    let mut out = stdout();
    for stretch in items.chunks(at_once) {
        let lines: Vec<String> =
            stretch.par_iter().map(|item| Ok(format!("{}\n", record(item)?))).collect::<Result<_>>()?;
        lines.iter().try_for_each(|line| out.write_all(line.as_bytes()))?;
    }
    Ok(out.flush()?)
}

impl Output {
    pub fn format(&self) -> Option<Format> {
        self.format.or(self.json.then_some(Format::Jsonl))
    }

    /// Only the form that was asked for is computed.
    pub fn write(
        &self,
        records: impl Iterator<Item = Value>,
        tables: impl FnOnce() -> Vec<Table>,
    ) -> Result<()> {
        let mut out = stdout();
        let columns = crossterm::terminal::size()
            .ok()
            .filter(|_| io::stdout().is_terminal())
            .map_or(usize::MAX, |(columns, _)| columns.into());
        let join =
            |render: &dyn Fn(&Table) -> String| tables().iter().map(render).collect::<Vec<_>>().join("\n");
        match self.format().unwrap_or(Format::Table) {
            Format::Jsonl => records.into_iter().try_for_each(|record| writeln!(out, "{record}"))?,
            Format::Csv => out.write_all(flatten(records).csv().as_bytes())?,
            Format::Table => out.write_all(join(&|table| table.plain(columns)).as_bytes())?,
            Format::Markdown => out.write_all(join(&Table::markdown).as_bytes())?,
            Format::Latex => out.write_all(join(&Table::latex).as_bytes())?,
        }
        Ok(out.flush()?)
    }
}

/// Records as a table. A nested object becomes columns of its own, and a list of names one cell.
pub fn flatten(records: impl Iterator<Item = Value>) -> Table {
    let mut table = Table::default();
    for record in records {
        let mut row = vec![String::new(); table.columns.len()];
        let members = record.members().iter().flat_map(|member| {
            if let Value::Object(inner) = &member.1 { inner } else { std::slice::from_ref(member) }
        });
        for (key, value) in members {
            let column = table.columns.iter().position(|known| known == key).unwrap_or_else(|| {
                table.columns.push(key.clone());
                row.push(String::new());
                row.len() - 1
            });
            let names: Option<Vec<_>> = value.items().iter().map(Value::as_str).collect();
            row[column] = names
                .filter(|_| value.is_container())
                .map_or_else(|| value.text().into_owned(), |names| names.join(","));
        }
        table.rows.push(row);
    }
    table.rows.iter_mut().for_each(|row| row.resize(table.columns.len(), String::new()));
    table
}
