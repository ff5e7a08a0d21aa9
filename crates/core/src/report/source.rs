//! A benchmark's own task file with the corrections in it.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, ensure};
use runjury_import::editing::{Record, TaskFile, Unwritten};
use runjury_model::{Problem, Severity, TaskKey, TaskPart};

use crate::catalog::{Catalog, TaskEntry};

/// The file's new text, and the corrections that could not be written to it.
pub struct Corrected {
    pub text: String,
    pub problems: Vec<Problem>,
}

/// Rewrites a task file with the corrections, leaving out loaded tasks that are not in `kept`.
pub fn corrected(
    text: &str,
    path: &Path,
    catalog: &Catalog,
    kept: &HashSet<TaskKey>,
) -> Result<Corrected> {
    let mut problems = Vec::new();
    let mut seen = HashSet::new();
    let text = TaskFile::parse(text, path)?.rewritten(&mut |mut record| {
        let Some(entry) = entry_of(record.key, catalog) else {
            return Ok(Some(record));
        };
        seen.insert(entry.key);
        if !kept.contains(&entry.key) {
            return Ok(None);
        }
        problems.extend(amend(&mut record, entry, catalog)?);
        Ok(Some(record))
    })?;
    ensure!(
        !seen.is_empty(),
        "none of its tasks is loaded, or it is no tau2, MCP-Persona, MCP-Bench or native task file; give it as a PATH too"
    );

    let suites: HashSet<_> = seen.iter().map(|key| key.suite).collect();
    let elsewhere = catalog
        .tasks
        .iter()
        .filter(|entry| suites.contains(&entry.key.suite) && !seen.contains(&entry.key));
    for entry in elsewhere.filter(|entry| catalog.corrections().contains_key(&entry.key)) {
        problems.push(Problem::new(
            Severity::Warning,
            format_args!("task {}", entry.key),
            "it is corrected, but has no record in this file",
        ));
    }
    Ok(Corrected { text, problems })
}

/// The loaded task for a record. A record with no suite matches the only task that has its id.
fn entry_of(key: TaskKey, catalog: &Catalog) -> Option<&TaskEntry> {
    catalog.task(key).or_else(|| {
        key.suite
            .is_empty()
            .then(|| catalog.find_task(&key.id).ok())?
    })
}

fn amend(record: &mut Record, entry: &TaskEntry, catalog: &Catalog) -> Result<Vec<Problem>> {
    let problem = |severity, message: String| {
        Problem::new(severity, format_args!("task {}", entry.key), message)
    };
    let [native, correction] = catalog.amendments(entry.key);
    let mut changes = native.cloned().unwrap_or_default();
    if let Some(correction) = correction {
        // Skip a correction to a part that the file has changed since, as writing it would undo that change.
        let mut filed = record.task()?;
        filed.overlay(&changes);
        let is_corrected = |part: TaskPart| {
            part.text(correction).is_some()
                || (correction.source_fields.is_some() && part != TaskPart::Context)
        };
        if let Some(newer) = catalog
            .original(entry)?
            .changes_to(&filed)
            .iter()
            .find(|change| is_corrected(change.part))
        {
            let message = format!(
                "its correction is not written, since it was made to another version of the {}; load this file with --task-version file, and correct that",
                newer.part.name()
            );
            return Ok(vec![problem(Severity::Skipped, message)]);
        }
        changes.overlay(correction);
    }

    let format = record.format();
    let report = |lost| match lost {
        Unwritten::Part(part) => problem(
            Severity::Skipped,
            format!(
                "a {format} file cannot hold this change to the {}, which stays as it was",
                part.name()
            ),
        ),
        Unwritten::Requirement => {
            let severity = if correction.is_some() {
                Severity::Skipped
            } else {
                Severity::Warning
            };
            problem(
                severity,
                format!(
                    "its calls are written, but a {format} file cannot say which of them are optional"
                ),
            )
        }
    };
    Ok(record.amend(&changes)?.into_iter().map(report).collect())
}
