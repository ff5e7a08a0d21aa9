//! Writing a task back into an MCP-Persona record.

use itertools::Itertools;
use runjury_model::json::Value;
use runjury_model::{Checkpoint, Task, TaskKey, TaskPart};
use serde::Deserialize;
use serde_json::Map;

use super::{is_task, suite_of, task};
use crate::editor::{Editor, has_shape, reuse_records, without_derived_fields};
use crate::origin::file_name;
use crate::{Imported, pseudo_code};

pub static EDITOR: Editor = Editor {
    name: "MCP-Persona",
    fields: &["instruction", "chains", "gt_annotation", "gt"],
    identify: |record, path| {
        is_task(record).then(|| TaskKey::new(suite_of(&file_name(path)), &record.get("id").text()))
    },
    read: |record| Ok(task(record, &mut Imported::default())),
    validate: has_shape::<EditedTask>,
    write: |record, part, held, wanted| match part {
        TaskPart::Instruction => record.set("instruction", wanted.instruction.as_ref()),
        TaskPart::Plan => write_plan(record, held, wanted),
        TaskPart::Checkpoints => write_checkpoints(record, held, wanted),
        _ => None,
    },
};

/// The editable fields, with the types that the benchmark's scripts expect.
#[derive(Deserialize)]
#[expect(dead_code, reason = "the types are only checked")]
struct EditedTask {
    instruction: String,
    chains: Vec<String>,
    gt_annotation: Map<String, serde_json::Value>,
    gt: Vec<Map<String, serde_json::Value>>,
}

fn write_plan(record: &mut Value, held: &Task, wanted: &Task) -> Option<()> {
    let [old, new] = [held, wanted]
        .map(|task| Vec::from_iter(task.plan.iter().flatten().map(without_derived_fields)));
    let [old_tools, new_tools] =
        [&old, &new].map(|plan| Value::list(plan.iter().map(|step| step.title())));
    if record.get("chains") == Some(&old_tools) {
        *record.entry("chains") = new_tools;
    }

    let sequence = record.entry("gt_annotation").entry("tool_calling_sequence");
    let text = sequence.text().into_owned();
    let lines = Vec::from_iter(
        text.lines()
            .map(pseudo_code::without_number)
            .filter(|line| !line.is_empty())
            .map(String::from),
    );
    let lines = reuse_records(&lines, &old, &new, |_, step| pseudo_code::line(step))?;
    let numbered = lines.iter().zip(1..);
    let mut numbered = numbered.map(|(line, number)| format!("{number}. {line}"));
    *sequence = numbered.join("\n").into();
    Some(())
}

/// Writes the checkpoints. Execution ones hold their check's data, so they can be reworded or dropped, not added.
fn write_checkpoints(record: &mut Value, held: &Task, wanted: &Task) -> Option<()> {
    let texts = |task: &Task, is_execution: bool| {
        let own = task
            .checkpoints()
            .iter()
            .filter(|checkpoint| Checkpoint::is_execution(checkpoint) == is_execution);
        Vec::from_iter(own.map(|checkpoint| checkpoint.text))
    };
    if texts(held, false) != texts(wanted, false) {
        *record.entry("gt_annotation").entry("summary") = Value::list(texts(wanted, false));
    }
    if texts(held, true) != texts(wanted, true) {
        let checks = record.entry("gt");
        *checks = Value::Array(reuse_records(
            checks.items(),
            &texts(held, true),
            &texts(wanted, true),
            |replaced, &text| {
                let mut check = replaced?.clone();
                *check.entry("summary") = text.into();
                Some(check)
            },
        )?);
    }
    Some(())
}
