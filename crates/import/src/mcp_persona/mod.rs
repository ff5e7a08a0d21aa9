//! MCP-Persona tasks, runs and judge files.

mod write;

use anyhow::{Context, Result};
use itertools::Itertools;
use runjury_model::json::{self, Node, Value};
use runjury_model::{
    Address, Checkpoint, PlanStep, Rater, Rating, Role, Run, Task, TaskKey, UnjoinedRating,
    short_hash, verdict,
};

pub(super) use self::write::EDITOR;
use super::messages::{self, Transcript, tool_result};
use super::{Format, Imported, Input, TaskRecord, instruction_hash, pseudo_code};

pub static FORMAT: Format = Format {
    name: SUITE,
    claims: |record, _| {
        let is_run = || record.has_any(&["tool_calls", "eval", "exec_eval"]);
        is_task(record) || (record.at("query.instruction").is_string() && is_run())
    },
    read,
    ..Format::BASE
};

const SUITE: &str = "mcp-persona";

fn is_task(record: Node<'_>) -> bool {
    record.has("gt_annotation") || (record.has("chains") && record.has("query_type"))
}

fn read(input: &Input<'_>, out: &mut Imported) -> Result<()> {
    let (record, origin) = (input.record, input.origin);
    if is_task(record) {
        let key = TaskKey::new(suite_of(&origin.stem()), &record.get("id").text());
        let instruction_hash = Some(instruction_hash(SUITE, &record.get("instruction").text()));
        let task = task(record, out);
        out.tasks.push(TaskRecord {
            instruction_hash,
            ..TaskRecord::of_benchmark(key, task)
        });
        return Ok(());
    }

    let (id, instruction) = (record.get("task_id"), record.at("query.instruction"));
    let task_id = id.filled().context("the record needs a \"task_id\"")?;
    let mut run = Run::new(SUITE, &task_id);
    (run.head.model, run.head.variant, run.head.model_inferred) =
        (origin.name(1).into(), origin.name(2).into(), true);
    run.head.instruction_hash = Some(instruction_hash(SUITE, &instruction.text()));
    run.task.instruction = instruction.filled();
    add_verdicts(&mut run, record);
    if !record.has("tool_calls") {
        origin.options.supply(&mut run.head, SUITE);
        let address = Address {
            item: run.head.id().into(),
            ..Address::default()
        };
        out.ratings
            .extend(run.head.ratings.into_iter().map(|rating| UnjoinedRating {
                address: address.clone(),
                rating,
                line: 0,
            }));
        return Ok(());
    }
    let mut transcript = Transcript::default();
    transcript.say(Role::User, instruction.text());
    for entry in record.get("tool_calls").items() {
        transcript.call_alone(messages::call(
            &entry.get("tool_name").text(),
            entry.get("input"),
        ));
        transcript.answer("", tool_result(entry.get("output")));
    }
    transcript.say(Role::Assistant, record.get("final_answer").text());
    run.steps = transcript.finish(out);
    let (calls, answer) = (record.get("tool_calls"), record.get("final_answer"));
    out.add_run(run, origin, &[id, instruction, calls, answer]);
    Ok(())
}

/// The judge's file gives a checkpoint's text and no index, so its id is made from the text.
fn step_checkpoint(text: &str) -> Checkpoint {
    let hash = short_hash(|hasher| json::hash_text(hasher, text.trim()));
    Checkpoint::new(&format!("s{:06x}", hash >> 40), text, "")
}

fn execution_id(index: u64) -> String {
    format!(
        "{}{}",
        Checkpoint::EXECUTION_PREFIX,
        index.saturating_add(1)
    )
}

fn add_verdicts(run: &mut Run, record: Node<'_>) {
    let judge = Rater::judge("judge");
    let steps = record
        .at("eval.checkpoint_scores")
        .items()
        .map(|s| (step_checkpoint(&s.get("checkpoint").text()).id, s));
    let states = record.at("exec_eval.checkpoint_scores").items();
    let states = states.map(|s| {
        (
            execution_id(s.get("checkpoint_idx").u64().unwrap_or_default()).into(),
            s,
        )
    });
    for (id, entry) in steps.chain(states) {
        let stored = match entry.get("score").f64() {
            Some(1.0..) => verdict::PASS,
            Some(0.5..) => verdict::PARTIAL,
            _ => verdict::FAIL,
        };
        let reply = entry.get("raw_response").filled();
        let score = |reply: &str| {
            let (_, rest) = reply.split_once("<score>")?;
            let (score, _) = rest.split_once("</score>")?;
            score.trim().parse::<f64>().ok()
        };
        // The evaluator stores a reply that it could not read as a zero.
        let unreadable = stored == verdict::FAIL
            && entry.has("raw_response")
            && reply.as_deref().and_then(score).is_none();
        if unreadable {
            run.notice(
                "unreadable_verdict",
                format!("The judge's reply on {id} has no score; the benchmark counts it as 0."),
            );
        }
        let value = if unreadable {
            verdict::UNREADABLE
        } else {
            stored
        };
        run.rate(Rating::of_checkpoint(judge, id, value).noted(reply));
        run.rate(Rating::of_checkpoint(judge.stored(), id, stored));
    }
}

/// The suite for a task file. Chinese tasks get their own, since they reuse the English tasks' ids.
fn suite_of(file_name: &str) -> &'static str {
    if file_name.starts_with("zh") {
        "mcp-persona-zh"
    } else {
        SUITE
    }
}

fn task(record: Node<'_>, out: &mut Imported) -> Task {
    let id = record.get("id").text();
    let mut plan = Vec::new();
    let sequence = record.at("gt_annotation.tool_calling_sequence").text();
    for line in sequence.lines().filter(|line| !line.trim().is_empty()) {
        plan.push(pseudo_code::plan_step(line).unwrap_or_else(|| {
            out.warn(format!(
                "task {id}: step {} of the plan is not a call, and is kept as prose",
                plan.len() + 1
            ));
            PlanStep::prose(pseudo_code::without_number(line))
        }));
    }
    if plan.is_empty() {
        let tools = record.get("chains").items();
        plan.extend(tools.map(|tool| PlanStep::call(tool.text(), None)));
    }
    let summaries = record.at("gt_annotation.summary").one_or_many();
    let steps = summaries.map(|text| step_checkpoint(&text.text()));
    let mut checkpoints = steps.unique_by(|checkpoint| checkpoint.id).collect_vec();
    for (entry, index) in record.get("gt").items().zip(0..) {
        let text = entry
            .get("summary")
            .filled()
            .unwrap_or_else(|| format!("Finds: {}", entry.get("GT_value").text()));
        checkpoints.push(Checkpoint::new(&execution_id(index), &text, "execution"));
    }
    let state = record
        .get("sampled_contexts")
        .some()
        .filter(|state| state.size() > 1);
    let context = record
        .get("context")
        .to_value()
        .merged(Value::object([("state", state.map(Node::to_value).into())]));
    let mut task = Task {
        instruction: record.get("instruction").filled(),
        context: Some(context.without_nulls()),
        plan: (!plan.is_empty()).then_some(plan),
        checkpoints: Some(checkpoints),
        scoring: Some("A judge gives each checkpoint 0, 0.5 or 1. The plan is not scored.".into()),
        ..Task::default()
    };
    let category = record.get("query_type").text();
    task.fields.set("category", &category);
    let is_single = category.contains("single");
    let servers = if is_single { "single" } else { "cross" };
    task.fields.set("servers", servers);
    task
}
