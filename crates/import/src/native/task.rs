//! The task fields of a native record, which chat logs may carry too.

use anyhow::{Context, Result, anyhow, bail, ensure};
use runjury_model::json::{Document, Node, Value};
use runjury_model::{Checkpoint, Effect, Expected, Matcher, PlanStep, RuleKeys, StepIndex, Task};

use super::fields::{boolean, list, misspelt_keys, number};
use super::read_actor;
use crate::{Imported, messages};

const CHECKPOINT_KEYS: [&str; 11] = [
    "id", "text", "kind", "weight", "gate", "some", "none", "each", "after", "then", "state",
];

const PLAN_KEYS: [&str; 8] = [
    "tool",
    "arguments",
    "compare",
    "any_of",
    "note",
    "optional",
    "after",
    "actor",
];

/// Parses task fields that a reviewer typed. Any warning, such as a likely misspelling, is an error here.
pub fn parse_task(text: &str) -> Result<Task> {
    let document = parse_object(text)?;
    let mut out = Imported::default();
    misspelt_keys(document.root(), &crate::native_keys::TASK_KEYS, &mut out);
    let task = read_task(document.root(), &mut out)?;
    out.notes
        .pop()
        .map_or(Ok(task), |note| Err(anyhow!(note.message)))
}

pub(crate) fn parse_object(text: &str) -> Result<Document<'_>> {
    let document = Document::parse(text)
        .map_err(|fault| anyhow!("line {}: {fault}", fault.position(text).0 + 1))?;
    let is_object = document.root().is_object();
    ensure!(is_object, "a task must be one JSON object");
    Ok(document)
}

pub(crate) fn read_task(record: Node<'_>, out: &mut Imported) -> Result<Task> {
    let mut task = Task {
        instruction: record.get("instruction").filled(),
        precise_instruction: record.get("precise_instruction").filled(),
        context: record.get("context").value(),
        plan_text: record.get("plan_text").filled(),
        source_fields: record.get("source_fields").value(),
        expected_answer: record.get("expected_answer").filled(),
        tools: messages::tool_list(list(record, "tools")?),
        ..Task::default()
    };
    if record.get("plan").is_string() {
        task.plan_text = record.get("plan").filled();
    } else if record.get("plan").is_some() {
        let steps = list(record, "plan")?.enumerate();
        let steps = steps.map(|(at, step)| {
            plan_step(step, at, out).with_context(|| format!("plan step {}", at + 1))
        });
        task.plan = Some(steps.collect::<Result<_>>()?);
    }
    if record.get("checkpoints").is_some() {
        task.checkpoints = Some(checkpoints(record, out)?);
    }
    for (tool, effect) in record.get("effects").members() {
        let effect = match effect.text().trim().to_lowercase().as_str() {
            "read" => Effect::Read,
            "write" => Effect::Write,
            other => bail!("the effect of {tool} is {other:?}, and must be read or write"),
        };
        task.effects.push((tool.as_ref().into(), effect));
    }
    record
        .get("fields")
        .members()
        .for_each(|(name, value)| task.fields.set(name.trim(), value.text().trim()));
    Ok(task)
}

fn checkpoints(record: Node<'_>, out: &mut Imported) -> Result<Vec<Checkpoint>> {
    let mut found: Vec<Checkpoint> = Vec::new();
    for (entry, number) in list(record, "checkpoints")?.zip(1..) {
        let text = if entry.is_string() {
            entry
        } else {
            entry.get("text")
        };
        let text = text
            .filled()
            .with_context(|| format!("checkpoint {number} needs a \"text\""))?;
        let id = entry
            .get("id")
            .filled()
            .unwrap_or_else(|| format!("c{number}"));
        ensure!(
            found.iter().all(|other| other.id != id.trim()),
            "two checkpoints have the id {id:?}"
        );
        let kind = entry.get("kind").text();
        misspelt_keys(entry, &CHECKPOINT_KEYS, out);
        found.push(
            scored(Checkpoint::new(id.trim(), &text, kind.trim()), entry)
                .with_context(|| format!("checkpoint {id}"))?,
        );
    }
    Ok(found)
}

fn scored(checkpoint: Checkpoint, entry: Node<'_>) -> Result<Checkpoint> {
    let filter = |key: &str| {
        entry
            .get(key)
            .some()
            .map(|filter| filter.text().parse().with_context(|| format!("\"{key}\"")))
            .transpose()
    };
    let state = entry.get("state").value().filter(Value::is_container);
    state.iter().try_for_each(check_matchers)?;
    let keys = RuleKeys {
        some: filter("some")?,
        none: filter("none")?,
        each: filter("each")?,
        after: filter("after")?,
        then: filter("then")?,
        state,
    };
    checkpoint.scored(
        number(entry, "weight", Node::f64)?,
        boolean(entry, "gate")?,
        keys,
    )
}

fn plan_step(step: Node<'_>, index: usize, out: &mut Imported) -> Result<PlanStep> {
    if let Some(text) = step.str() {
        let text = text.trim();
        return Ok(if text.contains(' ') {
            PlanStep::prose(text)
        } else {
            PlanStep::call(text, None)
        });
    }
    misspelt_keys(step, &PLAN_KEYS, out);
    let own = step.some().filter(|step| step.get("tool").is_some());
    let choices = own
        .into_iter()
        .chain(list(step, "any_of")?)
        .map(expected)
        .collect::<Result<Vec<_>>>()?;
    let note = step.get("note").filled();
    ensure!(
        !choices.is_empty() || note.is_some(),
        "it needs a \"tool\", an \"any_of\" or a \"note\""
    );
    let earlier = |number: Node<'_>| {
        number
            .u64()
            .map(|n| n as usize)
            .filter(|n| (1..=index).contains(n))
    };
    let after = step
        .get("after")
        .one_or_many()
        .map(|number| StepIndex::try_from(earlier(number)?).ok())
        .collect::<Option<_>>();
    let after =
        after.context("\"after\" must list the numbers of earlier steps, counting from 1")?;
    Ok(PlanStep {
        choices,
        note,
        optional: boolean(step, "optional")?,
        after,
        actor: read_actor(step)?,
        wrapped: None,
    })
}

fn expected(choice: Node<'_>) -> Result<Expected> {
    let tool = choice
        .str()
        .or(choice.get("tool").str())
        .context("\"tool\" must be a tool's name")?;
    let arguments = choice
        .any(&["arguments", "args", "kwargs", "parameters"])
        .some();
    let arguments = arguments.map(|given| messages::arguments(given).0);
    arguments.iter().try_for_each(check_matchers)?;
    let compare = choice
        .get("compare")
        .some()
        .map(|keys| keys.one_or_many().map(Node::text).collect());
    Ok(Expected {
        tool: tool.trim().into(),
        arguments,
        compare,
    })
}

/// A broken matcher would otherwise be compared as a literal, and never match.
fn check_matchers(value: &Value) -> Result<()> {
    match (Matcher::of(value), value.members()) {
        (Some(Matcher::Regex(pattern)), _) => {
            runjury_model::text::compiled(pattern)
                .with_context(|| format!("{pattern:?} is not a valid regular expression"))?;
        }
        (None, [(key, _)]) if key.starts_with('$') => {
            if let Some(meant) = Matcher::KEYS
                .iter()
                .find(|known| strsim::osa_distance(&key.to_lowercase(), known) <= 1)
                && key != "$and"
            {
                bail!(
                    "{key} is not a valid matcher; {meant} is, with a list for $one_of and $unordered"
                );
            }
        }
        _ => {}
    }
    value
        .items()
        .iter()
        .chain(value.members().iter().map(|(_, item)| item))
        .try_for_each(check_matchers)
}
