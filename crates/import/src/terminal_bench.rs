//! The run folders of Terminal-Bench 1. Each trial is listed for the whole run, and again in its own folder.

use std::path::Path;

use anyhow::Result;
use runjury_model::json::{Document, Node, Value};
use runjury_model::{Call, Rater, Rating, Role, Run};

use crate::checks::{Check, add_checks};
use crate::messages::{self, Transcript};
use crate::origin::file_name;
use crate::{Format, Imported, Input, Origin, openhands};

pub static FORMAT: Format = Format {
    name: "terminal-bench",
    claims: |record, _| {
        is_trial(record)
            || is_trial(record.get("results").first())
            || (record.has("n_concurrent_trials") && record.has("run_id"))
    },
    read,
    ..Format::BASE
};

/// How far the run's folder is above a trial's `results.json`.
const RUN_LEVEL: usize = 3;

fn is_trial(record: Node<'_>) -> bool {
    record.has("trial_name") && record.has("is_resolved") && record.has("task_id")
}

fn read(input: &Input<'_>, out: &mut Imported) -> Result<()> {
    let (record, origin) = (input.record, input.origin);
    if is_trial(record) {
        return read_trial(record, "", RUN_LEVEL, origin, out);
    }
    for trial in record.get("results").items() {
        let folder = format!(
            "{}/{}/",
            trial.get("task_id").text(),
            trial.get("trial_name").text()
        );
        if let Some(own) = origin.referenced(&format!("{folder}results.json")) {
            origin.absorb(&own);
        }
        read_trial(trial, &folder, 1, origin, out)?;
    }
    Ok(())
}

/// `folder` leads from the file to the trial's folder, and `run_level` up to the run's.
fn read_trial(
    trial: Node<'_>,
    folder: &str,
    run_level: usize,
    origin: &Origin<'_>,
    out: &mut Imported,
) -> Result<()> {
    let metadata = origin.document_if_valid(&origin.beside(run_level, "run_metadata.json"))?;
    let metadata = metadata.as_ref().map(Document::root).unwrap_or_default();
    let suite = metadata
        .get("dataset_name")
        .filled()
        .unwrap_or(FORMAT.name.into());
    let mut run = Run::new(&suite, &trial.get("task_id").text());
    add_agent_logs(&mut run, &format!("{folder}agent-logs"), origin, out)?;
    let head = &mut run.head;
    head.model = metadata
        .get("model_name")
        .filled()
        .map_or(head.model, Into::into);
    head.variant = metadata.get("agent_name").text().into();
    let name = trial.get("trial_name").text();
    head.trial = name
        .split_once("-of-")
        .and_then(|(start, _)| start.rsplit('.').next()?.parse().ok());
    let tokens = ["total_input_tokens", "total_output_tokens"]
        .iter()
        .filter_map(|key| trial.get(key).u64())
        .reduce(u64::saturating_add);
    head.usage.tokens = tokens.filter(|&tokens| tokens > 0).or(head.usage.tokens);
    head.usage.seconds =
        messages::elapsed(trial.get("agent_started_at"), trial.get("agent_ended_at"));
    run.task.instruction = trial.get("instruction").filled();
    // The harness counts a trial with no verdict as a failure.
    run.rate(Rating::outcome(
        Rater::harness(),
        trial.get("is_resolved").is_true(),
    ));
    if let Some(mode) = trial
        .get("failure_mode")
        .filled()
        .filter(|mode| !["unset", "none"].contains(&mode.as_str()))
    {
        run.notice("agent_error", format!("The trial ended with {mode}."));
    }
    if let Some(path) = origin.referenced(&format!("{folder}panes/post-test.txt")) {
        run.verifier_output = origin.printed(&path)?;
    }
    add_checks(
        &mut run,
        trial
            .get("parser_results")
            .members()
            .map(|(test, status)| Check::of_test(&test, &status.text())),
    );
    for part in ["agent-logs", "sessions", "panes", "commands.txt"] {
        if let Some(path) = origin.referenced(&format!("{folder}{part}")) {
            origin.depend_on(&path, true);
        }
    }
    out.add_run(
        run,
        origin,
        &["id", "trial_name", "trial_started_at"].map(|key| trial.get(key)),
    );
    Ok(())
}

/// Reads what OpenHands or Terminus left. Other agents' logs give no steps.
fn add_agent_logs(
    run: &mut Run,
    folder: &str,
    origin: &Origin<'_>,
    out: &mut Imported,
) -> Result<()> {
    let mut paths = origin.list(folder)?;
    paths.sort_by(|a, b| runjury_model::text::natural_order(&file_name(a), &file_name(b)));
    let mut episodes = Transcript::default();
    for path in paths {
        if file_name(&path).starts_with("episode-") {
            push_episode(&mut episodes, &path, origin)?;
        } else if file_name(&path).contains(".json")
            && let Some(log) = origin.document_if_valid(&path)?
            && openhands::is_event(log.root().first())
        {
            openhands::add_events(run, log.root(), out);
            return Ok(());
        }
    }
    run.steps = episodes.finish(out);
    Ok(())
}

/// An episode of Terminus: the screen that it was shown, and the keys that it then typed.
fn push_episode(transcript: &mut Transcript, folder: &Path, origin: &Origin<'_>) -> Result<()> {
    let shown = origin
        .printed(&folder.join("prompt.txt"))?
        .unwrap_or_default();
    if transcript.waiting_for("").is_some() {
        _ = transcript.answer("", (shown.into(), false))
    } else {
        transcript.say(Role::User, shown)
    }
    let reply = origin
        .printed(&folder.join("response.json"))?
        .or(origin.printed(&folder.join("response.txt"))?)
        .unwrap_or_default();
    let parsed = Document::parse(reply.as_str()).ok();
    let fields = parsed.as_ref().map(Document::root).unwrap_or_default();
    if !fields.has("commands") {
        transcript.say(Role::Assistant, reply.clone());
        return Ok(());
    }
    transcript.say(
        Role::Assistant,
        fields.any(&["explanation", "plan", "analysis"]).text(),
    );
    let keys = String::from_iter(
        fields
            .get("commands")
            .items()
            .map(|command| command.get("keystrokes").text()),
    );
    if !keys.is_empty() {
        transcript.call_alone(Call {
            tool: "terminal".into(),
            arguments: Value::object([("keystrokes", keys.into())]),
            ..Call::default()
        });
    }
    Ok(())
}
