//! LiveMCPBench tasks, runs, human labels and judge output.

use anyhow::Result;
use runjury_model::json::{Document, Node, Value, python};
use runjury_model::{
    Body, Call, Effect, PlanStep, QuestionId, Rater, Rating, Run, Task, TaskKey, verdict,
};

use super::messages::{self, Transcript, tool_result};
use super::{Format, Imported, Input, TaskRecord, pseudo_code};

pub static FORMAT: Format = Format {
    name: SUITE,
    claims: |record, _| {
        record.has("task_id") && (record.has("Annotator Metadata") || record.has("judge_reason"))
    },
    read,
    ..Format::BASE
};

const SUITE: &str = "livemcpbench";
/// The task file and the run files name the same categories differently.
const CATEGORIES: [(&str, &str); 4] = [
    ("work", "office"),
    ("daily", "lifestyle"),
    ("entertainment", "leisure"),
    ("financing", "finance"),
];

fn read(input: &Input<'_>, out: &mut Imported) -> Result<()> {
    let (record, origin) = (input.record, input.origin);
    let (id, messages) = (record.get("task_id"), record.get("messages"));
    if !messages.is_some() {
        let key = TaskKey::new(SUITE, &id.text());
        out.tasks.push(TaskRecord::of_benchmark(key, task(record)));
        return Ok(());
    }
    let mut run = Run {
        task: task(record),
        steps: Transcript::of(messages).finish(out),
        ..Run::new(SUITE, &id.text())
    };
    let stem = origin.stem();
    let (model, embedding) = stem.rsplit_once('_').unwrap_or((&stem, ""));
    (run.head.model, run.head.variant, run.head.model_inferred) =
        (model.into(), embedding.into(), true);
    for step in &mut run.steps {
        if let Body::Call(call) = &mut step.body {
            unwrap_call(call);
        }
    }
    if let Some(label) = record.get("task_success").filled() {
        let (question, value) = origin
            .codebook
            .read(QuestionId::Outcome, &label)
            .map_err(anyhow::Error::msg)?;
        run.rate(Rating::new(Rater::human("human"), question, &value));
    }
    if record.has("judge") {
        add_verdict(&mut run, record, Rater::judge(&origin.name(1)));
    }
    out.add_run(run, origin, &[id, messages]);
    Ok(())
}

fn task(record: Node<'_>) -> Task {
    let metadata = record.get("Annotator Metadata");
    let plan = metadata.get("Tools").filled().map(|tools| {
        let names = tools
            .lines()
            .map(pseudo_code::without_number)
            .filter(|name| !name.is_empty());
        names.map(|name| PlanStep::call(name, None)).collect()
    });
    let mut task = Task {
        instruction: record.any(&["Question", "question"]).filled(),
        expected_answer: record.get("answers").filled(),
        plan_text: metadata.get("Steps").filled(),
        effects: vec![("route".into(), Effect::Read)],
        plan,
        ..Task::default()
    };
    let category = record.get("category").text().to_lowercase();
    let renamed = CATEGORIES.iter().find(|(other, _)| *other == category);
    let category = renamed.map_or(&*category, |pair| pair.1);
    task.fields.set("category", category);
    task
}

/// The judge's verdict: the word after the last "Status", or else the whole reply if it is one word.
fn stated_verdict(reply: &str) -> Option<bool> {
    let reply = reply.to_lowercase();
    let mut after_each = reply
        .rmatch_indices("status")
        .map(|(at, word)| &reply[at + word.len()..]);
    let verdict = |word: &str| match word {
        "success" => Some(true),
        "failure" => Some(false),
        _ => None,
    };
    let first_word = |text: &str| {
        verdict(
            text.split(|c: char| !c.is_alphabetic())
                .find(|word| !word.is_empty())?,
        )
    };
    after_each
        .find_map(first_word)
        .or_else(|| verdict(reply.trim_matches(|c: char| !c.is_alphabetic())))
}

fn add_verdict(run: &mut Run, record: Node<'_>, judge: Rater) {
    let reply = record.get("judge").text();
    let stated = stated_verdict(&reply);
    let reason = record
        .get("judge_reason")
        .filled()
        .filter(|reason| !reason.starts_with("Thoughts extract failed"));
    let value = stated.map_or(verdict::UNREADABLE, verdict::of);
    run.rate(Rating::new(judge, QuestionId::Outcome, value).noted(reason.or(Some(reply))));
    if let Some(stored) = record.get("reward").f64().map(|reward| reward >= 1.0) {
        run.rate(Rating::outcome(judge.stored(), stored));
        if stated != Some(stored) {
            let text = format!(
                "{} says {value}, but the benchmark stored {}.",
                judge.name,
                verdict::of(stored)
            );
            run.notice("stored_verdict_differs", text);
        }
    }
}

/// Unwraps a call made through `execute-tool`, and extracts its result from the Python repr.
fn unwrap_call(call: &mut Call) {
    let named = |key| call.arguments.get(key).and_then(Value::as_str);
    if call.tool == "execute-tool"
        && let Some((server, tool)) = named("server_name").zip(named("tool_name"))
    {
        call.tool = format!("{server}:{tool}").into();
        let given = call
            .arguments
            .get("params")
            .filter(|given| **given != Value::Null);
        let unpacked = given.and_then(Value::as_str).and_then(Value::unpack);
        call.arguments = unpacked
            .or(given.cloned())
            .unwrap_or(Value::Object(Vec::new()));
    }
    let repr = call.result_text().into_owned();
    call.failed |= repr.ends_with("isError=True") || repr.starts_with("Tool call timed out");
    let mut texts = Vec::new();
    for block in repr.split("TextContent(type='text', text=").skip(1) {
        let mut chars = block.chars().peekable();
        // Results are cut at 10,000 characters, so the closing quote may be gone.
        if let Some(quote) = chars.next() {
            texts.push(python::quoted(&mut chars, quote).unwrap_or_else(|cut| cut));
        }
    }
    if !texts.is_empty() {
        let text = texts.join("\n");
        let envelope = Document::parse(text.as_str())
            .ok()
            .filter(|inner| inner.root().has("isError"));
        let unwrapped = envelope.map(|inner| tool_result(inner.root()));
        let (result, failed) =
            unwrapped.unwrap_or_else(|| (text.as_str().into(), messages::looks_failed(&text)));
        (call.result, call.failed) = (Some(result), call.failed || failed);
    }
}
