//! Google ADK eval sets, which serve as plans for the traces that start with the same request.

use anyhow::Result;
use runjury_model::json::Node;
use runjury_model::text::joined_lines;
use runjury_model::{PlanStep, Task, TaskKey};

use super::{Format, Imported, Input, TaskRecord, instruction_hash, otel};

pub static FORMAT: Format = Format {
    name: "adk",
    claims: |record, _| record.any(&CASES).is_array() || is_old_case(record),
    claims_line: is_old_turn,
    read,
    ..Format::BASE
};

const CASES: [&str; 2] = ["eval_cases", "evalCases"];

/// Before ADK 1.0 a case listed its turns under `data`, and a test file was a list of turns.
fn is_old_case(record: Node<'_>) -> bool {
    is_old_turn(record.get("data").first())
}

fn is_old_turn(turn: Node<'_>) -> bool {
    turn.has("query") && turn.has("expected_tool_use")
}

fn said(content: Node<'_>) -> Option<String> {
    let parts = content.get("parts").items();
    joined_lines(parts.filter_map(|part| part.get("text").filled()))
}

fn read(input: &Input<'_>, out: &mut Imported) -> Result<()> {
    let record = input.record;
    let stem = input.origin.stem();
    let suite = record
        .any(&["eval_set_id", "evalSetId"])
        .filled()
        .unwrap_or_else(|| stem.clone());
    let mut add = |id: &str, task: Task| {
        let instruction_hash = task
            .instruction
            .as_ref()
            .map(|text| instruction_hash(otel::FORMAT.name, text));
        out.tasks.push(TaskRecord {
            instruction_hash,
            ..TaskRecord::of_benchmark(TaskKey::new(&suite, id), task)
        });
    };
    if is_old_case(record) {
        add(&record.get("name").text(), old_task(record.get("data")));
    } else if record.is_array() {
        add(&stem, old_task(record));
    }
    for case in record.any(&CASES).items() {
        let id = case.any(&["eval_id", "evalId"]).text();
        add(&id, task(case.get("conversation")));
    }
    Ok(())
}

fn task(turns: Node<'_>) -> Task {
    let mut plan = Vec::new();
    for turn in turns.items() {
        let data = turn.any(&["intermediate_data", "intermediateData"]);
        let events = data.any(&["invocation_events", "invocationEvents"]);
        let parts = events
            .items()
            .flat_map(|event| event.at("content.parts").items());
        let called = parts.filter_map(|part| part.any(&["function_call", "functionCall"]).some());
        for call in data.any(&["tool_uses", "toolUses"]).items().chain(called) {
            let name = call.get("name").text();
            plan.push(PlanStep::call(name, call.get("args").value()));
        }
    }
    let last = turns.last();
    Task {
        instruction: said(turns.first().any(&["user_content", "userContent"])),
        expected_answer: said(last.any(&["final_response", "finalResponse"])),
        plan: Some(plan),
        ..Task::default()
    }
}

fn old_task(turns: Node<'_>) -> Task {
    let uses = turns
        .items()
        .flat_map(|turn| turn.get("expected_tool_use").items());
    let step = |call: Node<'_>| {
        PlanStep::call(call.get("tool_name").text(), call.get("tool_input").value())
    };
    Task {
        instruction: turns.first().get("query").filled(),
        expected_answer: turns.last().get("reference").filled(),
        plan: Some(uses.map(step).collect()),
        ..Task::default()
    }
}
