//! How a format writes a correction into its own record of a task.

use std::path::Path;

use anyhow::Result;
use runjury_model::json::{Document, Node, Value};
use runjury_model::{PlanStep, Task, TaskKey, TaskPart};
use serde::de::DeserializeOwned;
use strum::VariantArray;

/// How to recognise, read and write one format's task records.
pub struct Editor {
    pub(super) name: &'static str,
    /// The members of a record that define the task.
    pub(super) fields: &'static [&'static str],
    /// The key of the task in a record from the given file, if the record is a task in this format.
    pub(super) identify: fn(Node<'_>, &Path) -> Option<TaskKey>,
    pub(super) read: fn(Node<'_>) -> Result<Task>,
    /// Fails on edited fields, given as a JSON object, that the benchmark's own code would refuse.
    pub(super) validate: fn(&str) -> serde_json::Result<()>,
    /// Writes one part into a record, given the current and the wanted task. `None` if the format cannot hold it.
    pub(super) write: fn(&mut Value, TaskPart, &Task, &Task) -> Option<()>,
}

/// A part of a correction that the format cannot store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unwritten {
    /// The part stays as it was.
    Part(TaskPart),
    /// The calls are written, but the harness decides for itself which of them it requires.
    Requirement,
}

impl Editor {
    pub(super) fn read_value(&self, record: &Value) -> Result<Task> {
        (self.read)(Document::parse(record.to_string())?.root())
    }

    /// Writes the parts that `changes` has. Each is read back, and kept only if it survives the round trip.
    pub(super) fn amend(&self, record: &mut Value, changes: &Task) -> Result<Vec<Unwritten>> {
        for (key, value) in changes.source_fields.iter().flat_map(Value::members) {
            if self.fields.contains(&key.as_str()) {
                record.entry(key).clone_from(value);
            }
        }

        let changes = &keeping_compared_keys(changes, &self.read_value(record)?);
        let mut unwritten = Vec::new();
        for part in TaskPart::VARIANTS
            .iter()
            .copied()
            .filter(|part| part.text(changes).is_some())
        {
            let mut held = self.read_value(record)?;
            if !parts_match(part, &held, changes) {
                let mut attempt = record.clone();
                let written = (self.write)(&mut attempt, part, &held, changes)
                    .and_then(|()| self.read_value(&attempt).ok());
                let Some(written) = written.filter(|written| parts_match(part, written, changes))
                else {
                    unwritten.push(Unwritten::Part(part));
                    continue;
                };
                (*record, held) = (attempt, written);
            }
            if part == TaskPart::Plan && optional_steps(&held) != optional_steps(changes) {
                // Only the native format can mark steps optional, so try the write and check the result.
                let mut attempt = record.clone();
                (self.write)(&mut attempt, part, &held, changes);
                match self.read_value(&attempt) {
                    Ok(written) if optional_steps(&written) == optional_steps(changes) => {
                        *record = attempt
                    }
                    _ => unwritten.push(Unwritten::Requirement),
                }
            }
        }
        Ok(unwritten)
    }
}

/// Whether two tasks agree on a part. Checkpoints compare by text, since formats number and order them.
fn parts_match(part: TaskPart, held: &Task, wanted: &Task) -> bool {
    match part {
        TaskPart::Plan => {
            let [held, wanted] = [held, wanted]
                .map(|task| Vec::from_iter(task.plan.iter().flatten().map(without_derived_fields)));
            held == wanted
        }
        TaskPart::Checkpoints => {
            let mut texts = [held, wanted].map(|task| {
                Vec::from_iter(task.checkpoints().iter().map(|checkpoint| checkpoint.text))
            });
            texts.iter_mut().for_each(|texts| texts.sort_unstable());
            texts[0] == texts[1]
        }
        TaskPart::Context => held.context == wanted.context,
        _ => part.text(held) == part.text(wanted),
    }
}

/// A step without the fields that its importer derives.
pub(super) fn without_derived_fields(step: &PlanStep) -> PlanStep {
    PlanStep {
        optional: false,
        wrapped: None,
        ..step.clone()
    }
}

fn optional_steps(task: &Task) -> Vec<bool> {
    task.plan
        .iter()
        .flatten()
        .map(|step| step.optional)
        .collect()
}

/// The records for an edited list. Unchanged items keep their records. `write` makes the others, and is given
/// the record of the item being replaced, if any.
pub(super) fn reuse_records<T: PartialEq, R: Clone>(
    records: &[R],
    old: &[T],
    new: &[T],
    mut write: impl FnMut(Option<&R>, &T) -> Option<R>,
) -> Option<Vec<R>> {
    let mut unused = Vec::from_iter(old.iter().zip(records).map(Some));
    let mut kept = Vec::new();
    for item in new {
        let twin = unused
            .iter_mut()
            .find(|slot| slot.is_some_and(|(own, _)| own == item));
        kept.push(
            twin.and_then(Option::take)
                .map(|(_, record)| record.clone()),
        );
    }
    let mut replaced = unused.into_iter().flatten().map(|(_, record)| record);
    kept.into_iter()
        .zip(new)
        .map(|(kept, item)| kept.or_else(|| write(replaced.next(), item)))
        .collect()
}

/// Whether JSON has the shape of `T`.
pub(super) fn has_shape<T: DeserializeOwned>(json: &str) -> serde_json::Result<()> {
    serde_json::from_str::<T>(json).map(drop)
}

/// A step whose arguments were retyped keeps the list of those that count, unless it brings its own.
fn keeping_compared_keys(changes: &Task, held: &Task) -> Task {
    let mut changes = changes.clone();
    let held = Vec::from_iter(held.plan.iter().flatten().flat_map(|step| &step.choices));
    for call in changes
        .plan
        .iter_mut()
        .flatten()
        .flat_map(|step| &mut step.choices)
    {
        let of_tool = Vec::from_iter(held.iter().filter(|old| old.tool == call.tool));
        if let [old] = of_tool[..]
            && call.compare.is_none()
            && old.arguments != call.arguments
        {
            call.compare.clone_from(&old.compare);
        }
    }
    changes
}
