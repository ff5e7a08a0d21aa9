//! Harbor's task folders, which describe a task before any run.

use std::path::Path;

use anyhow::Result;
use runjury_model::json::{self, Node};
use runjury_model::{Task, TaskKey, text};

use crate::checks::{Check, rated_checkpoints};
use crate::origin::file_name;
use crate::{Format, Imported, Input, Origin, TaskRecord};

const KEY: &str = "harbor_task";

pub static FORMAT: Format = Format {
    name: "harbor-task",
    claims: |record, _| record.has(KEY),
    read,
    ..Format::BASE
};

/// A `task.toml` as a JSON record. Other tools use that name too, so an instruction or steps must lie beside it.
pub fn record(path: &Path, content: &[u8]) -> Option<String> {
    if !path.ends_with("task.toml")
        || !["instruction.md", "steps"]
            .iter()
            .any(|name| path.with_file_name(name).exists())
    {
        return None;
    }
    let settings: toml::Table = crate::source::decode(content).ok()?.parse().ok()?;
    Some(format!(
        r#"{{"{KEY}":{}}}"#,
        json::to_string(&settings).ok()?
    ))
}

fn read(input: &Input<'_>, out: &mut Imported) -> Result<()> {
    let (settings, origin) = (input.record.get(KEY), input.origin);
    let steps = settings
        .get("steps")
        .items()
        .map(|step| format!("steps/{}/", step.get("name").text()));
    let (mut instructions, mut solutions, mut tests) = (Vec::new(), Vec::new(), Vec::new());
    for folder in std::iter::once(String::new()).chain(steps) {
        instructions.extend(text_of(origin, &format!("{folder}instruction.md"))?);
        solutions.extend(text_of(origin, &format!("{folder}solution/solve.sh"))?);
        for path in origin.list(&format!("{folder}tests"))? {
            if file_name(&path).ends_with(".py") {
                tests.extend(test_names(&origin.text(&path)?.unwrap_or_default()));
            }
        }
    }
    for part in ["tests", "solution", "environment", "steps"] {
        origin.depend_on(&origin.beside(1, part), true);
    }
    let (checkpoints, _) = rated_checkpoints(tests.iter().map(|name| Check::of_test(name, "")));
    let mut task = Task {
        instruction: text::joined_lines(instructions.into_iter()),
        plan_text: text::joined_lines(solutions.into_iter()),
        checkpoints: (!checkpoints.is_empty()).then_some(checkpoints),
        ..Task::default()
    };
    for (name, value) in settings
        .get("metadata")
        .members()
        .filter(|(name, _)| !name.starts_with("author"))
    {
        task.fields.set(
            &name,
            &Vec::from_iter(value.one_or_many().map(Node::text)).join(" "),
        );
    }
    let id = settings
        .at("task.name")
        .filled()
        .unwrap_or_else(|| origin.name(1));
    out.tasks
        .push(TaskRecord::of_benchmark(TaskKey::new("", &id), task));
    Ok(())
}

fn text_of(origin: &Origin<'_>, path: &str) -> Result<Option<String>> {
    origin
        .referenced(path)
        .map_or(Ok(None), |path| origin.text(&path))
}

/// The names of the pytest functions in a file.
fn test_names(source: &str) -> Vec<String> {
    let name = |line: &str| {
        let (name, _) = line
            .trim_start()
            .trim_start_matches("async ")
            .strip_prefix("def ")?
            .split_once('(')?;
        name.starts_with("test").then(|| name.to_owned())
    };
    source.lines().filter_map(name).collect()
}
