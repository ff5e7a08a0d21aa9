//! Everything that a reviewer needs to judge one task.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use runjury_model::json::{self, Value};
use runjury_model::{PartChange, Run, StepIndex, Task};

use super::{Audit, Evidence, Source};
use crate::catalog::{self, Catalog, Materials, RunIndex, TaskEntry};

/// The most runs that are searched for records.
const MAX_RUNS: usize = 40;
const MAX_NAMES: usize = 60;

/// The record behind a value, and where it was found.
#[derive(Clone, Debug)]
pub struct Found {
    pub record: Value,
    pub place: FoundIn,
    distance: usize,
}

#[derive(Clone, Debug)]
pub enum FoundIn {
    Database(String),
    Run(RunIndex, StepIndex),
}

#[derive(Clone, Default)]
pub struct TaskDetail {
    pub audit: Audit,
    pub evidence: Evidence,
    /// The policy files, or else the system prompt of a run.
    pub policy: Option<String>,
    pub materials: Materials,
    /// The records that the plan and the instruction refer to, by the value that names each.
    pub records: BTreeMap<String, Found>,
    /// The task as its files give it, before the reviewer's correction.
    pub original: Task,
    /// The version in its benchmark's file if that is not in force, and how it differs.
    pub unused: Option<(Task, Vec<PartChange>)>,
    pub runs_on_other_version: Vec<RunIndex>,
}

impl TaskDetail {
    pub(super) fn of(
        catalog: &Catalog,
        entry: &TaskEntry,
        audit: Audit,
        evidence: Evidence,
    ) -> Result<Self> {
        let materials = catalog.materials(entry);
        let original = catalog.original(entry)?;
        let mut policies = materials.policies.iter().map(|policy| &policy.content);
        let mut detail = Self {
            policy: (!materials.policies.is_empty()).then(|| policies.join("\n\n")),
            records: BTreeMap::new(),
            unused: catalog
                .unused_version(entry)
                .map(|filed| (filed.clone(), original.changes_to(filed))),
            runs_on_other_version: catalog.runs_on_other_version(entry).collect(),
            original,
            materials,
            audit,
            evidence,
        };

        let steps = detail.evidence.steps.iter();
        let planned = steps
            .flat_map(|step| &step.values)
            .filter(|planned| planned.source != Source::Placeholder)
            .filter_map(|planned| planned.value.as_str());
        let mut names = Vec::from_iter(
            planned
                .filter(|text| may_name_record(text))
                .chain(detail.named_in_instruction())
                .take(MAX_NAMES)
                .map(String::from),
        );
        names.retain(|name| !detail.look_in_databases(name));
        let mut trials = detail.audit.runs.clone();
        trials.retain(|trial| catalog.runs[trial.run].has_steps);
        for trial in trials.iter().take(MAX_RUNS) {
            let run = catalog.open(trial.run)?;
            detail.policy = detail
                .policy
                .or_else(|| run.policy().next().map(String::from));
            detail.look_in_results(&names, trial.run, &run);
        }
        Ok(detail)
    }

    /// The words of the instruction that may name a record.
    pub fn named_in_instruction(&self) -> Vec<&str> {
        let instruction = self.evidence.task.instruction.as_deref();
        instruction
            .unwrap_or_default()
            .split(|c: char| !c.is_ascii_alphanumeric() && !"_-#@.".contains(c))
            .map(|word| word.trim_matches('.'))
            .filter(|word| may_name_record(word))
            .unique()
            .collect()
    }

    fn look_in_databases(&mut self, name: &str) -> bool {
        let found = self.materials.databases.iter().find_map(|database| {
            let holder = database.content.holder(name)?;
            Some(Found {
                record: holder.record.clone(),
                place: FoundIn::Database(database.name.clone()),
                distance: holder.distance,
            })
        });
        self.records
            .extend(found.map(|found| (name.to_owned(), found)));
        self.records.contains_key(name)
    }

    /// Searches a run's results for records. The earliest wins a tie, since a run's writes change the later ones.
    fn look_in_results(&mut self, names: &[String], index: RunIndex, run: &Run) {
        for (at, call) in run.calls().filter(|(_, call)| !call.failed) {
            let text = call.result_text();
            let mut mentioned = names
                .iter()
                .filter(|name| text.contains(name.trim_start_matches('#')))
                .peekable();
            let Some(data) = mentioned.peek().and_then(|_| json::data_in(&text)) else {
                continue;
            };
            for name in mentioned {
                let known = self.records.get(name);
                if let Some(holder) = catalog::holder(&data, name)
                    && known.is_none_or(|known| holder.distance < known.distance)
                {
                    let found = Found {
                        record: holder.record.clone(),
                        place: FoundIn::Run(index, at),
                        distance: holder.distance,
                    };
                    self.records.insert(name.clone(), found);
                }
            }
        }
    }
}

/// Whether a text may name a record: a code, an email address or a word with a digit in it, but not a date.
fn may_name_record(text: &str) -> bool {
    let is_code = text.bytes().all(|byte| byte.is_ascii_uppercase()) || text.contains('@');
    let is_date = text.contains('-') && !text.contains(char::is_alphabetic) && text.len() <= 10;
    text.len() >= 5
        && !text.contains(' ')
        && !is_date
        && (is_code || text.contains(|c: char| c.is_ascii_digit()))
}
