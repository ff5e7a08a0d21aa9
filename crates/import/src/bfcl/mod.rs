//! The Berkeley Function Calling Leaderboard: results, the scores that list their failures, and its own tasks.

mod task;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use runjury_model::json::{Document, Node, Value};
use runjury_model::{Call, Rater, Rating, Role, Run, TaskKey, text};

use crate::messages::{self, Transcript, tool_result};
use crate::pseudo_code::python_calls;
use crate::{Format, Imported, Input, Origin, TaskRecord};

pub static FORMAT: Format = Format {
    name: "bfcl",
    claims_line: |line| is_result(line) || is_total(line) || is_question(line) || is_answer(line),
    read,
    ..Format::BASE
};

/// The folders that may stand between a model's folder and its files.
const GROUPS: [&str; 9] = [
    "live",
    "non_live",
    "multi_turn",
    "agentic",
    "format_sensitivity",
    "memory",
    "kv",
    "vector",
    "rec_sum",
];

fn is_result(line: Node<'_>) -> bool {
    line.has("result")
        && line.has_any(&["input_token_count", "traceback"])
        && line.has_any(&["id", "idx"])
}

fn is_total(line: Node<'_>) -> bool {
    line.has("correct_count") && line.has("total_count") && line.has("accuracy")
}

fn is_question(line: Node<'_>) -> bool {
    line.get("question").first().is_array()
        && line.has("id")
        && line.has_any(&["function", "involved_classes"])
}

fn is_answer(line: Node<'_>) -> bool {
    line.get("ground_truth").is_array() && line.has("id") && line.members().count() == 2
}

/// The category in a name such as `BFCL_v4_live_parallel_result`.
fn category(origin: &Origin<'_>) -> String {
    let stem = origin.stem();
    let versioned = stem
        .strip_prefix("BFCL_v")
        .and_then(|rest| Some(rest.split_once('_')?.1));
    versioned
        .unwrap_or(&stem)
        .trim_start_matches("gorilla_openfunctions_v1_test_")
        .trim_end_matches("_result")
        .into()
}

fn read(input: &Input<'_>, out: &mut Imported) -> Result<()> {
    let (lines, origin) = (input.record, input.origin);
    let suite = format!("bfcl-{}", category(origin));
    if lines.items().any(is_question) {
        let answers =
            origin.log(&origin.beside(1, &format!("possible_answer/{}", origin.name(0))))?;
        let answers = by_id(
            answers
                .as_ref()
                .map(Document::root)
                .unwrap_or_default()
                .items(),
        );
        for question in lines.items() {
            let id = question.get("id").text();
            let answer = answers
                .get(&id)
                .map(|answer| answer.get("ground_truth"))
                .unwrap_or_default();
            out.tasks.push(TaskRecord::of_benchmark(
                TaskKey::new(&suite, &id),
                task::task(question, answer, &suite),
            ));
        }
    } else if lines.items().any(is_result) {
        read_results(lines, &suite, origin, out)?;
    } else if origin.file.named {
        out.warn("this holds BFCL's scores or answers, and no runs; give the folder that holds the results too");
    }
    Ok(())
}

fn by_id<'a>(lines: impl Iterator<Item = Node<'a>>) -> HashMap<String, Node<'a>> {
    lines.map(|line| (line.get("id").text(), line)).collect()
}

fn read_results(
    lines: Node<'_>,
    suite: &str,
    origin: &Origin<'_>,
    out: &mut Imported,
) -> Result<()> {
    let model_level = (1..)
        .find(|&level| !GROUPS.contains(&origin.name(level).as_str()))
        .unwrap_or(1);
    let scores = match score_file(origin, model_level) {
        Some(path) => origin.log(&path)?,
        None => None,
    };
    let scores = scores.as_ref().map(Document::root).unwrap_or_default();
    let failures = by_id(scores.items().skip(1));
    // Only failures are listed, so a run passes by its absence, and only if the scores cover these very results.
    let (total, correct) = (
        scores.first().get("total_count").u64(),
        scores.first().get("correct_count").u64(),
    );
    let is_complete = total == Some(lines.items().count() as u64)
        && correct.map(|correct| correct.saturating_add(failures.len() as u64)) == total;
    if !is_complete {
        out.warn(if scores.is_some() {
            "its score file counts other runs than these, so none is given a verdict"
        } else {
            "no score file is beside its folder, so these runs have no verdict"
        });
    }
    for (line, number) in lines.items().zip(1usize..) {
        let id = line.any(&["id", "idx"]).text();
        let mut run = Run::new(suite, &id);
        (run.head.model, run.head.model_inferred) = (origin.name(model_level).into(), true);
        // The scores of 2024 give a line number in place of an id.
        let is_numbered = |failure: &&Node<'_>| !failure.get("id").is_string();
        let failure = failures
            .get(&id)
            .filter(|failure| !is_numbered(failure))
            .or(failures.get(&number.to_string()).filter(is_numbered));
        if is_complete {
            run.rate(Rating::outcome(Rater::harness(), failure.is_none()));
        }
        if let Some(failure) = failure {
            let error = failure.get("error");
            run.verifier_output = text::joined_lines(
                error
                    .get("error_message")
                    .or(error)
                    .one_or_many()
                    .map(|reason| format!("Failed: {}", reason.text())),
            );
            run.head.fields.set(
                "error_type",
                &failure.get("error_type").or(error.get("error_type")).text(),
            );
            let task = task::task(failure.get("prompt"), failure.get("possible_answer"), suite);
            out.tasks.push(TaskRecord::of_benchmark(run.head.key, task));
        }
        describe(&mut run, line, out);
        out.add_run(
            run,
            origin,
            &[
                line.any(&["id", "idx"]),
                line.get("result"),
                line.get("latency"),
            ],
        );
    }
    Ok(())
}

/// The same path below a sibling of the results' top folder, which is `score` unless it was renamed.
fn score_file(origin: &Origin<'_>, model_level: usize) -> Option<PathBuf> {
    let top = origin.file.absolute.ancestors().nth(model_level + 1)?;
    let below = origin.file.absolute.strip_prefix(top).ok()?;
    let names = [
        origin.stem().trim_end_matches("_result").to_owned(),
        category(origin),
    ]
    .map(|stem| format!("{stem}_score.json"));
    let in_folder = |folder: &Path| {
        names
            .iter()
            .find_map(|name| origin.find(&folder.join(below).with_file_name(name)))
    };
    in_folder(&top.with_file_name(origin.name(model_level + 1).replace("result", "score"))).or_else(
        || {
            let siblings = fs::read_dir(top.parent()?).ok()?.flatten();
            itertools::Itertools::exactly_one(siblings.filter_map(|entry| in_folder(&entry.path())))
                .ok()
        },
    )
}

fn describe(run: &mut Run, line: Node<'_>, out: &mut Imported) {
    let (mut transcript, result, log) = (
        Transcript::default(),
        line.get("result"),
        line.get("inference_log"),
    );
    if line.has("traceback") || result.raw().starts_with("\"Error during inference") {
        run.notice("infrastructure_error", text::fit(&result.text(), 400));
    } else if log.items().any(|turn| turn.has("begin_of_turn_query")) {
        log.items()
            .filter(|turn| turn.is_object())
            .for_each(|turn| push_turn(&mut transcript, turn));
    } else {
        push_reply(&mut transcript, result);
        // A reply with no call and no words is still a reply.
        run.answer = transcript.steps.is_empty().then(|| "(no call)".into());
    }
    run.steps = transcript.finish(out);
    let mut states = log
        .items()
        .filter(|dump| dump.first().get("role").is("state_info"))
        .map(|dump| {
            Value::from_members(dump.items().map(|part| {
                (
                    part.get("class_name").text(),
                    part.get("content").to_value(),
                )
            }))
        });
    (run.state_before, run.state_after) = (states.next(), states.last());
    run.head.usage.tokens = ["input_token_count", "output_token_count"]
        .iter()
        .filter_map(|key| sum(line.get(key)))
        .reduce(|a, b| a + b)
        .map(|tokens| tokens as u64);
    run.head.usage.seconds = sum(line.get("latency"));
}

/// A number, or the sum of those in nested lists.
fn sum(numbers: Node<'_>) -> Option<f64> {
    numbers
        .f64()
        .or_else(|| numbers.items().filter_map(sum).reduce(|a, b| a + b))
}

fn push_turn(transcript: &mut Transcript, turn: Node<'_>) {
    turn.get("begin_of_turn_query")
        .items()
        .for_each(|message| transcript.push(message));
    let mut steps =
        Vec::from_iter(turn.members().filter_map(|(key, step)| {
            Some((key.strip_prefix("step_")?.parse::<u64>().ok()?, step))
        }));
    steps.sort_by_key(|&(number, _)| number);
    for entry in steps.into_iter().flat_map(|(_, step)| step.items()) {
        if entry.get("role").is("assistant") {
            push_reply(transcript, entry.get("content"));
        } else if entry.get("role").is("tool") {
            transcript.answer("", tool_result(entry.get("content")));
        }
    }
}

/// A reply is a list of `{tool: arguments}`, calls written in Python, or plain words. Lists of those are steps.
fn push_reply(transcript: &mut Transcript, reply: Node<'_>) {
    transcript.next_turn();
    if let Some(text) = reply.str() {
        let Some(calls) = python_calls(&text) else {
            return transcript.say(Role::Assistant, text.into_owned());
        };
        for (tool, arguments) in calls {
            let arguments = arguments.unwrap_or_else(|| text.as_ref().into());
            transcript.call(
                String::new(),
                Call {
                    tool: tool.into(),
                    arguments,
                    ..Call::default()
                },
            );
        }
    }
    for entry in reply.items() {
        if !entry.is_object() {
            push_reply(transcript, entry);
        }
        for (tool, arguments) in entry.members() {
            transcript.call(String::new(), messages::call(&tool, arguments));
        }
    }
}
