//! MCP-Bench task files, per-task records, and the result files of the fork that saves its runs.

use anyhow::Result;
use runjury_model::json::{Node, Value};
use runjury_model::{Effect, Rater, Rating, Role, Run, Task, TaskKey, TaskPart, ToolRates, rubric};
use serde::Deserialize;

use super::messages::{self, Transcript, tool_result, total_tokens};
use super::{Format, Imported, Input, TaskRecord};
use crate::editor::{Editor, has_shape};

/// Sub-agents nested deeper than this are not followed.
const MAX_NESTING: usize = 8;

pub static FORMAT: Format = Format {
    name: SUITE,
    claims: |record, _| {
        record.has("task_run_results")
            || is_record(record)
            || groups(record).next().is_some()
            || is_averages(record)
    },
    read,
    ..Format::BASE
};

const SUITE: &str = "mcp-bench";

fn is_record(record: Node<'_>) -> bool {
    record.has("task_id")
        && record.has("server_name")
        && (record.has("execution_results") || record.has("status"))
}

fn is_averages(record: Node<'_>) -> bool {
    let is_one = |node: Node<'_>| node.has("task_completion_score") && node.has("avg_total_rounds");
    is_one(record)
        || record
            .members()
            .next()
            .is_some_and(|(_, first)| is_one(first))
}

fn tasks_of(group: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    group
        .any(&["tasks", "generated_tasks", "task"])
        .one_or_many()
        .filter(|task| task.has("task_description"))
}

fn groups(record: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    record
        .any(&["server_tasks", "combinations"])
        .or(record)
        .one_or_many()
        .filter(|&group| tasks_of(group).next().is_some())
}

fn read(input: &Input<'_>, out: &mut Imported) -> Result<()> {
    let record = input.record;
    if is_averages(record) {
        out.warn("this MCP-Bench file holds averages and no runs; the stock runner saves no trajectories");
    } else if is_record(record) {
        let run = run(input, record, Node::default(), out);
        out.runs.push(run);
    }
    let config = record.at("run_metadata.config_snapshot");
    for (_, records) in record.get("task_run_results").members() {
        for entry in records.items() {
            let run = run(input, entry, config, out);
            out.runs.push(run);
        }
    }
    for group in groups(record) {
        out.tasks
            .extend(tasks_of(group).map(|entry| task(group, entry)));
    }
    Ok(())
}

pub(super) static EDITOR: Editor = Editor {
    name: "MCP-Bench",
    fields: &[
        "task_description",
        "fuzzy_description",
        "dependency_analysis",
    ],
    identify: |entry, _| {
        (entry.has("task_description") && !is_record(entry))
            .then(|| TaskKey::new(SUITE, &entry.get("task_id").text()))
    },
    read: |entry| Ok(task(Node::default(), entry).task),
    validate: has_shape::<EditedTask>,
    write: |entry, part, _, wanted| {
        let field = match part {
            TaskPart::Instruction if entry.get("fuzzy_description").is_some() => {
                "fuzzy_description"
            }
            TaskPart::Instruction | TaskPart::PreciseInstruction => "task_description",
            TaskPart::PlanText => "dependency_analysis",
            _ => return None,
        };
        entry.set(field, part.text(wanted))
    },
};

fn task(group: Node<'_>, entry: Node<'_>) -> TaskRecord {
    let distractions = entry.get("distraction_servers").some();
    let mut task = Task {
        instruction: entry
            .any(&["fuzzy_description", "task_description"])
            .filled(),
        precise_instruction: entry.get("task_description").filled(),
        plan_text: entry.get("dependency_analysis").filled(), scoring: Some("A judge rates six dimensions against the precise instruction, and rules check each call against its schema.".into()),
        context: distractions
            .map(|servers| Value::object([
("distraction_servers", servers.to_value())])),
        ..Task::default()
    };
    task.fields.set("server", &group.get("server_name").text());
    task.fields
        .set("category", &group.get("combination_type").text());
    TaskRecord::of_benchmark(TaskKey::new(SUITE, &entry.get("task_id").text()), task)
}

fn run(input: &Input<'_>, record: Node<'_>, config: Node<'_>, out: &mut Imported) -> Run {
    let (id, calls) = (record.get("task_id"), record.get("execution_results"));
    let answer = record.any(&["final_solution", "solution"]);
    let mut run = Run::new(SUITE, &id.text());
    run.head.model = record.get("model_name").text().into();
    let wording = config
        .get("use_fuzzy_descriptions")
        .bool()
        .map(|fuzzy| if fuzzy { "fuzzy" } else { "precise" });
    let routing = config.get("agent_routing_mode").filled();
    let variant = Vec::from_iter(routing.as_deref().into_iter().chain(wording));
    run.head.variant = variant.join("-").into();
    run.task.instruction = record.get("task_description").filled();
    run.task
        .fields
        .set("server", &record.get("server_name").text());
    run.task
        .effects
        .push(("transfer_to_agent".into(), Effect::Read));
    let mut transcript = transcript(calls, MAX_NESTING);
    transcript.say(Role::Assistant, answer.text());
    run.steps = transcript.finish(out);
    run.head.usage.tokens = total_tokens(record.get("token_usage").or(record));
    run.head.usage.turns = record.get("total_rounds").u64();
    run.head.usage.seconds = record
        .any(&["agent_execution_time", "execution_time"])
        .f64();
    if record.get("status").is("failed") {
        run.notice("infrastructure_error", record.get("error").text());
    }
    let judge = Rater::judge(&config.get("judge_model").filled().unwrap_or("judge".into()));
    add_scores(&mut run, record.get("evaluation"), judge);
    input.origin.identify(&mut run, &[id, calls, answer]);
    run
}

fn add_scores(run: &mut Run, evaluation: Node<'_>, judge: Rater) {
    for (dimension, _) in rubric::DIMENSIONS {
        if let Some(score) = evaluation.get(dimension).f64() {
            let reason = evaluation
                .get(&format!("{}_reasoning", dimension.replace("_and_", "_")))
                .filled();
            run.rate(Rating::new(judge, dimension.into(), &score.to_string()).noted(reason));
        }
    }
    run.head.recorded_rates = Some(Box::new(ToolRates {
        valid_name: evaluation.get("valid_tool_name_rate").f64(),
        schema_compliance: evaluation.get("input_schema_compliance").f64(),
        success: evaluation.get("execution_success_rate").f64(),
    }));
}

fn transcript(calls: Node<'_>, nesting: usize) -> Transcript {
    let mut transcript = Transcript::default();
    let mut round = None;
    for entry in calls.items() {
        let own_round = entry.any(&["round_num", "round", "sub_round"]).i64();
        if own_round.is_none() || own_round != round {
            transcript.next_turn();
        }
        round = own_round;
        let response = entry.any(&["response", "result", "error"]);
        let lone_member =
            (response.members().count() == 1).then(|| response.any(&["result", "output"]));
        let result = response
            .some()
            .map(|response| tool_result(lone_member.unwrap_or(response)));
        let mut call = messages::call(&entry.get("tool").text(), entry.get("parameters"));
        call.failed = entry
            .get("success")
            .bool()
            .map_or(result.as_ref().is_some_and(|r| r.1), |success| !success);
        call.result = result.map(|(value, _)| value);
        let index = transcript.call(String::new(), call);
        if nesting > 0 {
            let inner = self::transcript(entry.get("inner_tool_calls"), nesting - 1);
            transcript.adopt(Some(index), inner);
        }
    }
    transcript
}

/// The editable fields that the benchmark's runner needs.
#[derive(Deserialize)]
#[expect(dead_code, reason = "the types are only checked")]
struct EditedTask {
    task_description: String,
    fuzzy_description: String,
}
