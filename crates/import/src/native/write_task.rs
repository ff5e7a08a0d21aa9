//! Writing tasks in the native format.

use runjury_model::json::{self, Document, Value};
use runjury_model::{
    Actor, Checkpoint, Name, PlanStep, RuleKeys, StepIndex, Task, TaskKey, TaskPart, Tool, given,
};
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::{VERSION, read_task, task_seal};
use crate::Imported;
use crate::editor::{Editor, reuse_records};

pub static EDITOR: Editor = Editor {
    name: "native",
    fields: &[
        "instruction",
        "precise_instruction",
        "plan",
        "checkpoints",
        "plan_text",
        "expected_answer",
    ],
    identify: |record, _| {
        let is_task =
            record.get("task").is_scalar() && !record.any(&["steps", "messages"]).is_some();
        is_task.then(|| super::task_key(record))
    },
    read: |record| read_task(record, &mut Imported::default()),
    // Reading a native task is strict already.
    validate: |_| Ok(()),
    write: |record, part, held, wanted| match (part, &held.plan, &wanted.plan) {
        (TaskPart::Plan, Some(old), Some(new)) => {
            let steps = reuse_records(record.get("plan")?.items(), old, new, |replaced, step| {
                let written = json::to_value(&WrittenPlanStep::of(step)).ok()?;
                Some(with_original_arguments_key(written, replaced))
            });
            record.set("plan", steps.map(Value::Array))
        }
        _ => {
            let fields = json::to_value(&TaskFields::of(wanted)).ok()?;
            record.set(part.name(), fields.get(part.name()))
        }
    },
};

/// Renames a step's `arguments` key to the one that the replaced step used, such as `kwargs`.
fn with_original_arguments_key(step: Value, replaced: Option<&Value>) -> Value {
    let own = ["args", "kwargs", "parameters"]
        .into_iter()
        .find(|name| replaced.is_some_and(|old| old.get(name).is_some()));
    let mut members = step.members().to_vec();
    for (key, _) in &mut members {
        if key == "arguments"
            && let Some(own) = own
        {
            *key = own.into();
        }
    }
    Value::Object(members)
}

/// A task as a native record.
#[skip_serializing_none]
#[derive(Serialize)]
pub struct WrittenTask {
    runjury: u64,
    suite: Option<Name>,
    task: Name,
    #[serde(flatten)]
    fields: TaskFields,
    seal: Option<String>,
}

impl WrittenTask {
    pub fn of(key: TaskKey, task: &Task) -> Self {
        Self {
            runjury: VERSION,
            suite: given(key.suite),
            task: key.id,
            fields: TaskFields::of(task),
            seal: None,
        }
    }

    /// Marks the record as an export, which never overrides the files that it came from.
    pub fn sealed(mut self) -> anyhow::Result<Self> {
        self.seal = Some(task_seal(Document::parse(json::to_string(&self)?)?.root()));
        Ok(self)
    }
}

/// A task's fields in the native format.
#[skip_serializing_none]
#[derive(Serialize)]
pub struct TaskFields {
    instruction: Option<String>,
    precise_instruction: Option<String>,
    context: Option<Value>,
    plan: Option<Vec<WrittenPlanStep>>,
    plan_text: Option<String>,
    expected_answer: Option<String>,
    checkpoints: Option<Vec<WrittenCheckpoint>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<WrittenTool>,
    effects: Option<Value>,
    fields: Option<Value>,
    source_fields: Option<Value>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct WrittenCheckpoint {
    id: Name,
    text: Name,
    kind: Option<Name>,
    weight: Option<Value>,
    gate: Option<bool>,
    #[serde(flatten)]
    rule: Option<RuleKeys>,
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct WrittenTool {
    name: Name,
    description: Option<String>,
    input_schema: Option<Value>,
    annotations: Option<Value>,
}

impl TaskFields {
    pub fn of(task: &Task) -> Self {
        let task = task.clone();
        let checkpoint = |own: Checkpoint| WrittenCheckpoint {
            id: own.id,
            text: own.text,
            kind: given(own.kind),
            weight: own.weight.map(Value::from),
            gate: own.is_gate.then_some(true),
            rule: own.rule.as_deref().map(RuleKeys::of),
        };
        let tool = |tool: Tool| WrittenTool {
            name: tool.name,
            description: tool.description,
            input_schema: tool.schema,
            annotations: tool.annotations,
        };
        Self {
            instruction: task.instruction,
            precise_instruction: task.precise_instruction,
            context: task.context,
            plan: task
                .plan
                .map(|plan| plan.iter().map(WrittenPlanStep::of).collect()),
            plan_text: task.plan_text,
            expected_answer: task.expected_answer,
            checkpoints: task
                .checkpoints
                .map(|all| all.into_iter().map(checkpoint).collect()),
            tools: task.tools.into_iter().flatten().map(tool).collect(),
            effects: object_of(
                task.effects
                    .iter()
                    .map(|&(tool, effect)| (tool, <&str>::from(effect))),
            ),
            fields: object_of(task.fields.iter()),
            source_fields: task.source_fields,
        }
    }
}

#[skip_serializing_none]
#[derive(Serialize)]
struct WrittenPlanStep {
    #[serde(flatten)]
    only: Option<Expected>,
    any_of: Option<Vec<Expected>>,
    note: Option<String>,
    optional: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    after: Vec<StepIndex>,
    actor: Option<&'static str>,
}

/// A call that a plan expects.
#[skip_serializing_none]
#[derive(Serialize)]
struct Expected {
    tool: Name,
    arguments: Option<Value>,
    compare: Option<Vec<String>>,
}

impl WrittenPlanStep {
    fn of(step: &PlanStep) -> Self {
        let mut choices = Vec::new();
        for choice in step.choices.iter().cloned() {
            choices.push(Expected {
                tool: choice.tool,
                arguments: choice.arguments,
                compare: choice.compare,
            });
        }
        Self {
            only: if choices.len() == 1 {
                choices.pop()
            } else {
                None
            },
            any_of: (!choices.is_empty()).then_some(choices),
            note: step.note.clone(),
            optional: step.optional.then_some(true),
            after: step.after.clone(),
            actor: actor(step.actor),
        }
    }
}

/// An object of these members, or `None` if there are none.
pub(super) fn object_of(members: impl Iterator<Item = (Name, impl Into<Value>)>) -> Option<Value> {
    let members = Vec::from_iter(members.map(|(key, value)| (key.to_string(), value.into())));
    (!members.is_empty()).then_some(Value::Object(members))
}

/// The `actor` field, which is omitted for the agent.
pub(super) fn actor(actor: Actor) -> Option<&'static str> {
    (actor == Actor::User).then_some("user")
}
