//! The audit of tasks, as records and as tables.

use indexmap::IndexMap;
use itertools::Itertools;
use runjury_model::text::{self, count};
use runjury_model::{Name, PartChange, TaskKey};
use serde::{Serialize, Serializer};

use super::{Table, json};
use crate::audit::{Audit, Flag};
use crate::catalog::Change;

#[derive(Serialize)]
struct AuditRecord<'a> {
    #[serde(flatten, serialize_with = "json::task")]
    task: TaskKey,
    runs: usize,
    passed: usize,
    flags: &'a [Flag],
    verdict: Option<Name>,
    corrected: bool,
    score: f64,
    reasons: &'a [String],
    #[serde(flatten)]
    since: Option<ChangeRecord<'a>>,
}

#[derive(Serialize)]
struct ChangeRecord<'a> {
    change: &'static str,
    changed_parts: Vec<&'static str>,
    diff: IndexMap<&'static str, String>,
    stale_verdicts: &'a [Name],
    runs_on_old_version: &'a [String],
}

impl Serialize for Audit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        AuditRecord {
            task: self.key,
            runs: self.runs.len(),
            passed: self.passed(),
            flags: &self.flags,
            verdict: self.verdict,
            corrected: self.is_corrected,
            score: self.score.value,
            reasons: &self.score.reasons,
            since: self.change.as_ref().map(|change| ChangeRecord {
                change: change.name(),
                changed_parts: change
                    .parts()
                    .iter()
                    .map(|change| change.part.name())
                    .collect(),
                diff: change
                    .parts()
                    .iter()
                    .map(|change| (change.part.name(), marked(change)))
                    .collect(),
                stale_verdicts: &self.stale_verdicts,
                runs_on_old_version: &self.runs_on_old_version,
            }),
        }
        .serialize(serializer)
    }
}

fn marked(change: &PartChange) -> String {
    text::word_diff(&change.old, &change.new)
        .into_iter()
        .map(|(_, piece)| piece)
        .collect()
}

/// A row for each flag, or one for the score's reasons if there is none. Only a task's first row names it.
pub fn table<'a>(audits: impl IntoIterator<Item = &'a Audit>) -> Table {
    let columns = [
        "task", "score", "runs", "passed", "verdict", "flag", "evidence",
    ];
    let mut table = Table::new("", columns);
    for audit in audits {
        let mut about = [
            audit.key.to_string(),
            format!("{:.2}", audit.score.value),
            audit.runs.len().to_string(),
            audit.passed().to_string(),
            audit.verdict.unwrap_or_default().to_string(),
        ];
        let mut flags = Vec::from_iter(
            audit
                .flags
                .iter()
                .map(|flag| [flag.kind.to_string(), flag.text()]),
        );
        if flags.is_empty() {
            flags.push([String::new(), audit.score.reasons.join(" ")]);
        }
        for flag in flags {
            table.push(std::mem::take(&mut about).into_iter().chain(flag));
        }
    }
    table.without_empty_columns()
}

/// A table of the tasks that changed. Their diffs go in the notes, since a cell would truncate them.
pub fn changes(audits: &[Audit]) -> Table {
    let columns = [
        "task",
        "change",
        "parts",
        "stale verdicts",
        "scored on the old",
    ];
    let mut table = Table::new("", columns);
    for audit in audits {
        let Some(change) = audit
            .change
            .as_ref()
            .filter(|&change| *change != Change::Same)
        else {
            continue;
        };
        let parts = Vec::from_iter(change.parts().iter().map(|change| change.part.name()));
        let stale = Vec::from_iter(audit.stale_verdicts.iter().map(Name::as_str));
        let old = Some(audit.runs_on_old_version.len())
            .filter(|&runs| runs > 0)
            .map_or(String::new(), |runs| count(runs, "run"));
        table.push([
            audit.key.to_string(),
            change.name().into(),
            parts.join(", "),
            stale.join(", "),
            old,
        ]);
        for change in change.parts() {
            table.notes.push(String::new());
            table
                .notes
                .push(format!("{}, {}:", audit.key, change.part.name()));
            table.notes.extend(marked(change).lines().map(String::from));
        }
    }
    table.notes.insert(0, change_summary(audits));
    table.without_empty_columns()
}

/// `2 added, 30 changed, 18 same`
pub fn change_summary(audits: &[Audit]) -> String {
    let changes = audits.iter().filter_map(|audit| audit.change.as_ref());
    let counts = changes.counts_by(|change| change.name());
    ["added", "removed", "changed", "same"]
        .into_iter()
        .filter_map(|name| Some(format!("{} {name}", counts.get(name)?)))
        .join(", ")
}
