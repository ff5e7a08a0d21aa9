//! What `diff` and `explain` share: a result for each run, read only as it is written.

use std::cell::Cell;

use anyhow::Result;
use runjury_core::report::Table;
use runjury_core::{ListRuns, RunIndex, Session};
use serde::Serialize;

use super::output::{Format, Output};
use super::{Status, print_stderr};

/// The run that `--run` names, or else all that the filter keeps.
pub fn chosen(session: &Session, id: Option<&str>) -> Result<Vec<RunIndex>> {
    Ok(match id {
        Some(id) => vec![session.input().find_run(id)?],
        None => session.ask(ListRuns::default())?,
    })
}

/// Writes a result for each run, using `flat_rows` for CSV. A run that cannot be read is reported and skipped.
pub fn write<T: Serialize, Rows: Iterator<Item: Serialize>>(
    output: &Output,
    runs: &[RunIndex],
    result: impl Fn(RunIndex) -> runjury_core::Result<T>,
    flat_rows: impl Fn(T) -> Rows,
    table: impl Fn(T) -> Table,
) -> Result<Status> {
    let status = Cell::new(Status::Complete);
    let read = |&run: &RunIndex| match result(run) {
        Ok(result) => Some(result),
        Err(error) => {
            print_stderr(error);
            status.set(Status::SomeSkipped);
            None
        }
    };
    let results = || runs.iter().filter_map(read);
    match output.format() {
        Format::Csv => output.write(results().flat_map(flat_rows), Vec::new)?,
        _ => output.write(results(), || results().map(table).collect())?,
    }
    Ok(status.get())
}
