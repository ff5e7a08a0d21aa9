//! Writing a task back into a tau2 record.

use runjury_model::json::{Document, Value};
use runjury_model::{Actor, Checkpoint, PlanStep, Task, TaskPart};

use super::banking;
use super::schema::EditedTask;
use super::task::{Participants, SCENARIO_PARTS, assertion, task};
use crate::editor::{Editor, has_shape, reuse_records, without_derived_fields};
use crate::origin::file_name;

pub static EDITOR: Editor = Editor {
    name: "tau2",
    fields: &["user_scenario", "evaluation_criteria"],
    identify: |record, path| {
        let folder = || {
            path.parent()
                .map(file_name)
                .unwrap_or_default()
                .into_owned()
        };
        let domain = || {
            record
                .at("user_scenario.instructions.domain")
                .filled()
                .unwrap_or_else(folder)
        };
        record
            .has("user_scenario")
            .then(|| super::key(&domain(), record.get("id")))
    },
    read: |record| Ok(task(record, Participants::AgentAndUser)),
    validate: has_shape::<EditedTask>,
    write: |record, part, held, wanted| match part {
        TaskPart::Instruction => write_scenario(
            record.entry("user_scenario").entry("instructions"),
            wanted.instruction.as_deref()?,
        ),
        TaskPart::Plan => write_actions(record, held, wanted),
        TaskPart::Checkpoints => {
            write_assertions(record.entry("evaluation_criteria"), wanted.checkpoints())
        }
        _ => None,
    },
};

/// Writes an instruction back to the scenario fields that it was joined from. Only one of them may have changed.
fn write_scenario(scenario: &mut Value, mut instruction: &str) -> Option<()> {
    if scenario.as_str().is_some() {
        *scenario = instruction.into();
        return Some(());
    }
    let filled = |part: &'static str| {
        let text = scenario.get(part)?.as_str()?;
        (!text.trim().is_empty()).then(|| (part, text.to_owned()))
    };
    let all = Vec::from_iter(SCENARIO_PARTS.into_iter().filter_map(filled));
    let mut parts = &all[..];
    while let [(_, first), later @ ..] = parts
        && !later.is_empty()
        && let Some(rest) = instruction.strip_prefix(&format!("{first}\n\n"))
    {
        (parts, instruction) = (later, rest);
    }
    while let [earlier @ .., (_, last)] = parts
        && !earlier.is_empty()
        && let Some(rest) = instruction.strip_suffix(&format!("\n\n{last}"))
    {
        (parts, instruction) = (earlier, rest);
    }
    let [(changed, _)] = parts else { return None };
    *scenario.entry(changed) = instruction.into();
    Some(())
}

fn write_actions(record: &mut Value, held: &Task, wanted: &Task) -> Option<()> {
    let task = record
        .get("id")
        .map(|id| id.text().into_owned())
        .unwrap_or_default();
    let actions = record.entry("evaluation_criteria").entry("actions");
    let ids = actions
        .items()
        .iter()
        .filter_map(|action| action.get("action_id"));
    let taken = Vec::from_iter(ids.cloned());
    let mut free_ids = (taken.len()..)
        .map(|number| Value::from(format!("{task}_{number}")))
        .filter(|id| !taken.contains(id));

    let [old, new] = [held, wanted]
        .map(|task| Vec::from_iter(task.plan.iter().flatten().map(without_derived_fields)));
    let written = reuse_records(actions.items(), &old, &new, |replaced, step| {
        let blank = || {
            Value::object([
                ("action_id", free_ids.next().into()),
                ("name", "".into()),
                ("arguments", Value::Null),
                ("info", Value::Null),
            ])
        };
        action(
            replaced.cloned().unwrap_or_else(blank),
            &banking::as_in_plan(step, held.plan.as_deref().unwrap_or_default())?,
        )
    });
    *actions = Value::Array(written?);
    Some(())
}

/// Writes a step into an action. `None` if it has a matcher, which the harness would treat as a literal.
fn action(mut action: Value, step: &PlanStep) -> Option<Value> {
    let [call] = &step.choices[..] else {
        return None;
    };
    *action.entry("name") = call.tool.into();
    if call.has_matcher() {
        return None;
    }
    *action.entry("arguments") = call.arguments.clone()?;
    if call.compare.is_some() || action.get("compare_args").is_some() {
        *action.entry("compare_args") = call.compare.as_ref().map(Value::list).into();
    }
    if step.actor == Actor::User || action.get("requestor").is_some() {
        *action.entry("requestor") = if step.actor == Actor::User {
            "user"
        } else {
            "assistant"
        }
        .into();
    }
    Some(action)
}

/// Writes the checkpoints. State assertions call harness functions, so they can be kept or dropped, not added.
fn write_assertions(criteria: &mut Value, checkpoints: &[Checkpoint]) -> Option<()> {
    let (mut judged, mut told, mut state) = (Vec::new(), Vec::new(), Vec::new());
    for checkpoint in checkpoints {
        let is_its = |entry: &&Value| {
            Document::parse(entry.to_string())
                .is_ok_and(|entry| checkpoint.text == assertion(entry.root()).as_str())
        };
        match checkpoint.required_output() {
            Some(output) => told.push(output.into()),
            None if checkpoint.kind == "state" => {
                let entries = criteria.get("env_assertions")?.items();
                state.push(entries.iter().find(is_its)?.clone());
            }
            None => judged.push(checkpoint.text.into()),
        }
    }
    for (key, entries) in [
        ("nl_assertions", judged),
        ("communicate_info", told),
        ("env_assertions", state),
    ] {
        if criteria.get(key).map_or(&[][..], Value::items) != entries {
            *criteria.entry(key) = Value::Array(entries);
        }
    }
    Some(())
}
