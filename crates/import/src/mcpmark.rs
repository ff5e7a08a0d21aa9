//! MCPMark run folders, task folders and outcome-only exports.

use anyhow::Result;
use runjury_model::json::{Document, Node};
use runjury_model::text::joined_lines;
use runjury_model::{Name, Rater, Rating, Role, Run, Task, TaskKey};

use super::messages::{self, Transcript, total_tokens};
use super::{Format, Imported, Input, Origin, TaskRecord};

pub static FORMAT: Format = Format {
    name: SUITE,
    claims: |record, origin| {
        let is_export = record.has("service")
            && record.has("task")
            && (record.has("runs") || record.has("models"));
        is_meta(record)
            || is_task(record)
            || is_export
            || is_summary(record)
            || (record.is_array() && is_transcript(origin))
    },
    read,
    ..Format::BASE
};

const SUITE: &str = "mcpmark";
/// The easy tasks have their own suite, since some share a name with a different standard task.
const EASY_SUITE: &str = "mcpmark-easy";
const SERVICES: [&str; 5] = ["filesystem", "github", "notion", "playwright", "postgres"];
const POSTGRES_HOSTS: [&str; 2] = ["supabase", "insforge"];
/// The error texts that the harness treats as infrastructure failures, as of December 2025.
const INFRASTRUCTURE: [&str; 10] = [
    "ratelimit",
    "agent execution failed",
    "unavailable",
    "internal server error",
    "network error",
    "quota",
    "account balance",
    "state duplication error",
    "thought_signature",
    "overloaded.",
];

fn is_meta(record: Node<'_>) -> bool {
    record.has("execution_result") && record.has("task_name")
}

fn is_task(record: Node<'_>) -> bool {
    record.has("category_id") && record.has("task_id") && record.has("mcp")
}

fn is_summary(record: Node<'_>) -> bool {
    let is_leaderboard = record.has("generated_at") && record.has("k");
    is_leaderboard
        || (record.has("total_tasks") && (record.has("successful_tasks") || record.has("pass@1")))
}

/// Whether this is a `messages` file beside a valid `meta.json`. A broken one is reported when it is scanned.
fn is_transcript(origin: &Origin<'_>) -> bool {
    let meta = || {
        origin
            .document(&origin.beside(1, "meta.json"))
            .ok()
            .flatten()
    };
    origin.stem() == "messages" && meta().is_some_and(|meta| is_meta(meta.root()))
}

fn read(input: &Input<'_>, out: &mut Imported) -> Result<()> {
    let (record, origin) = (input.record, input.origin);
    if is_meta(record) {
        let transcript = origin
            .document(&origin.beside(1, "messages.json"))
            .unwrap_or_else(|error| {
                out.notes.push(runjury_model::Note::skipped(format!(
                    "{error:#}; the run keeps only its outcome"
                )));
                None
            });
        let messages = transcript.as_ref().map(Document::root).unwrap_or_default();
        let run = run(origin, record, messages, out);
        out.runs.push(run);
    } else if record.is_array() {
        // In a folder the run is read through its meta.json, once.
        if let Some(meta) = origin.document(&origin.beside(1, "meta.json"))?
            && origin.file.named
        {
            let run = run(origin, meta.root(), record, out);
            out.runs.push(run);
        }
    } else if is_task(record) {
        out.tasks.push(task(origin, record)?);
    } else if !is_summary(record) {
        read_export(input, out);
    } else if origin.file.named {
        out.warn("this MCPMark summary holds totals and no runs; open the folder around it");
    }
    Ok(())
}

fn task(origin: &Origin<'_>, meta: Node<'_>) -> Result<TaskRecord> {
    let mut task = Task {
        instruction: origin.text(&origin.beside(1, "description.md"))?, scoring: Some("The task's verify.py checks the service's final state. The calls and the answer are not scored.".into()),
        ..Task::default()
    };
    task.context = meta.at("meta_data.stateContent").value();
    task.fields
        .set("difficulty", &meta.get("difficulty").text());
    task.fields.set("category", &meta.get("category_id").text());
    task.fields.set("service", &meta.get("mcp").first().text());
    let id = format!(
        "{}__{}",
        meta.get("category_id").text(),
        meta.get("task_id").text()
    );
    let suite = if origin.name(3) == "easy" {
        EASY_SUITE
    } else {
        SUITE
    };
    Ok(TaskRecord::of_benchmark(TaskKey::new(suite, &id), task))
}

fn outcome_only(task: Node<'_>, service: &str, result: Node<'_>, counts: Node<'_>) -> Run {
    let mut run = Run::new(SUITE, &task.text());
    let service = service.trim_end_matches("_webarena");
    let is_postgres = POSTGRES_HOSTS.contains(&service);
    let service = if is_postgres { "postgres" } else { service };
    run.task.fields.set("service", service);
    let category = run.head.key.id.split_once("__").unwrap_or_default().0;
    run.task.fields.set("category", category);
    run.head.usage.tokens = total_tokens(counts.get("token_usage"));
    run.head.usage.turns = counts.get("turn_count").u64();
    run.head.usage.seconds = counts
        .any(&["agent_execution_time", "execution_time"])
        .f64();
    let passed = result.get("success").bool();
    run.head
        .ratings
        .extend(passed.map(|passed| Rating::outcome(Rater::harness(), passed)));
    if let Some(error) = result.get("error_message").filled() {
        let is_outage = passed != Some(true)
            && INFRASTRUCTURE
                .iter()
                .any(|sign| error.to_lowercase().contains(sign));
        let kind = if is_outage {
            "infrastructure_error"
        } else {
            "agent_error"
        };
        run.notice(kind, runjury_model::text::fit(&error, 400));
    }
    run
}

fn run(origin: &Origin<'_>, meta: Node<'_>, messages: Node<'_>, out: &mut Imported) -> Run {
    let (name, result) = (meta.get("task_name"), meta.get("execution_result"));
    let mut run = outcome_only(name, &meta.get("mcp").text(), result, meta);
    run.head.trial = origin
        .name(2)
        .strip_prefix("run-")
        .and_then(|number| number.parse().ok());
    (run.head.model, run.head.variant) = system(origin, meta, run.head.trial.is_some());
    run.head.model_inferred = true;
    if (2..=4).any(|level| origin.name(level).ends_with("-easy")) {
        run.head.rename(|head| head.key.suite = EASY_SUITE.into());
    }
    run.set_effort(&meta.get("reasoning_effort").text());
    run.started = meta.at("time.start").filled();
    let printed = ["verification_output", "verification_error"].map(|key| result.get(key));
    run.verifier_output = joined_lines(printed.into_iter().filter_map(Node::filled));
    run.steps = transcript(messages).finish(out);
    origin.identify(&mut run, &[name, meta.at("time.start"), messages]);
    run
}

/// The model and variant, taken from folder names, since `model_name` varies within one experiment.
fn system(origin: &Origin<'_>, meta: Node<'_>, has_trial: bool) -> (Name, Name) {
    let level = 2 + usize::from(has_trial);
    let (folder, above) = (origin.name(level), origin.name(level + 1));
    let is_service = |name: &str| {
        SERVICES
            .iter()
            .chain(&POSTGRES_HOSTS)
            .any(|known| *known == name.trim_end_matches("-easy"))
    };
    if let Some((model, service)) = folder
        .split_once("__")
        .filter(|(_, service)| is_service(service))
    {
        let detail = service
            .strip_suffix("-easy")
            .filter(|service| SERVICES.contains(service))
            .map_or(service, |_| "easy");
        if SERVICES.contains(&service) {
            return (model.into(), above.into());
        }
        return (model.into(), format!("{above}-{detail}").into());
    }
    if let Some((_, model)) = folder
        .split_once('_')
        .filter(|(service, _)| is_service(service) && !is_service(&above))
    {
        return (model.into(), above.into());
    }
    let stated = meta.any(&["model_name", "model"]).text();
    let is_date = |part: &str| part.len() == 8 && part.bytes().all(|byte| byte.is_ascii_digit());
    let model = stated
        .rsplit_once('-')
        .filter(|(_, last)| is_date(last))
        .map_or(&*stated, |(model, _)| model);
    if is_service(&above) {
        return (model.into(), format!("{above}-{folder}").into());
    }
    (model.into(), folder.into())
}

fn transcript(messages: Node<'_>) -> Transcript {
    if messages
        .items()
        .any(|item| item.has("call_id") || item.get("tool_calls").is_some())
    {
        return Transcript::of(messages);
    }
    // The ReAct agent writes its calls as JSON text, and their results as user messages.
    let mut transcript = Transcript::default();
    for item in messages.items() {
        let text = messages::content_text(item.get("content"));
        let parsed =
            Document::parse(text.trim().trim_start_matches("```json").trim_matches('`')).ok();
        let reply = match &parsed {
            Some(parsed) if item.get("role").is("assistant") => parsed.root(),
            _ => Node::default(),
        };
        if let Some(tool) = reply.at("action.tool").filled() {
            transcript.say(Role::Reasoning, reply.get("thought").text());
            transcript.call_alone(messages::call(&tool, reply.at("action.arguments")));
        } else if let Some(result) = text.strip_prefix("Observation:")
            && transcript.waiting_for("").is_some()
        {
            transcript.answer("", (result.trim().into(), has_failed(result.trim())));
        } else {
            transcript.push(item);
        }
    }
    transcript
}

/// Whether a ReAct observation reports a failure. It is an MCP result or an error text, followed by a reminder.
fn has_failed(observation: &str) -> bool {
    if let Ok(result) = Document::parse_prefix(observation) {
        return messages::tool_result(result.root()).1;
    }
    let opening = observation.lines().next().unwrap_or_default();
    let is_complaint = opening.starts_with("Tool '")
        && (opening.contains("' failed") || opening.contains("' timed out"));
    is_complaint || opening.starts_with("Invalid tool") || messages::looks_failed(opening)
}

fn read_export(input: &Input<'_>, out: &mut Imported) {
    let record = input.record;
    let by_model = record
        .get("runs")
        .members()
        .map(|(trial, result)| (record.get("model").text(), trial.into_owned(), result));
    let by_task = record.get("models").members().flat_map(|(model, entry)| {
        entry
            .get("runs")
            .items()
            .map(move |result| (model.to_string(), result.get("run").text(), result))
    });
    for (model, trial, result) in by_model.chain(by_task) {
        let service = record.get("service").text();
        let mut run = outcome_only(record.get("task"), &service, result, result);
        (run.head.model, run.head.trial) =
            (model.into(), trial.trim_start_matches("run-").parse().ok());
        // With no transcript, the token count is all that tells one attempt from another.
        let tokens = result.at("token_usage.total_tokens");
        out.add_run(run, input.origin, &[record.get("task"), tokens]);
    }
}
