//! The Agent Trajectory Interchange Format, and the Harbor trial folders that hold it.

mod harbor;
mod trajectory;

use std::collections::HashSet;

use anyhow::Result;
use runjury_model::json::{Document, Node};
use runjury_model::{Fingerprint, Run, RunAlias};

use self::trajectory::{Part, Reader};
use super::messages::{self, Transcript};
use super::{Format, Imported, Input, Origin};

pub static FORMAT: Format = Format {
    name: "atif",
    claims: |record, _| {
        record.get("schema_version").raw().starts_with("\"ATIF-")
            || harbor::is_trial(record)
            || harbor::is_bookkeeping(record)
    },
    read,
    ..Format::BASE
};

fn read(input: &Input<'_>, out: &mut Imported) -> Result<()> {
    let (record, origin) = (input.record, input.origin);
    if harbor::is_trial(record) {
        return read_trial(record, origin, out);
    }
    if harbor::is_bookkeeping(record) {
        if origin.file.named {
            out.warn("this describes a Harbor job, and holds no runs; open the folder around it");
        }
        return Ok(());
    }
    let continuations = continuations(record, origin)?;
    let parts =
        Vec::from_iter(std::iter::once(record).chain(continuations.iter().map(Document::root)));
    let mut run = run_of(&parts, origin, out)?;
    if origin.name(1) == "agent"
        && origin.stem() == "trajectory"
        && let Some(result) = origin.document(&origin.beside(2, "result.json"))?
    {
        harbor::add_trial(&mut run, result.root());
        harbor::add_folder(&mut run, origin, 2)?;
    }
    out.add_run(run, origin, &fingerprint_parts(&parts));
    Ok(())
}

/// What the fingerprint covers.
fn fingerprint_parts<'a>(parts: &[Node<'a>]) -> Vec<Node<'a>> {
    let session = parts.first().map(|first| first.get("session_id"));
    session
        .into_iter()
        .chain(parts.iter().map(|part| part.get("steps")))
        .collect()
}

/// One run from trajectories that follow each other.
fn run_of(parts: &[Node<'_>], origin: &Origin<'_>, out: &mut Imported) -> Result<Run> {
    let mut run = Run::new(FORMAT.name, &origin.stem());
    let (Some(first), Some(last)) = (parts.first(), parts.last()) else {
        return Ok(run);
    };
    let steps = first.get("steps");
    let used = || {
        steps
            .items()
            .find_map(|step| step.get("model_name").filled())
    };
    let model = first.at("agent.model_name").filled().or_else(used);
    run.head.model = model.unwrap_or_default().into();
    run.head.variant = first.at("agent.name").text().into();
    run.task.tools = messages::tool_list(first.at("agent.tool_definitions").items());

    let mut whole = Transcript::default();
    let mut reader = Reader::new(origin);
    for (at, &trajectory) in parts.iter().enumerate() {
        let part = if at == 0 {
            Part::First
        } else {
            Part::Continuation
        };
        whole.adopt(None, reader.transcript(trajectory, part)?);
    }
    run.steps = whole.finish(out);

    // The last part's totals cover the earlier ones.
    let totals = last.get("final_metrics");
    let stated = ["total_prompt_tokens", "total_completion_tokens"]
        .into_iter()
        .filter_map(|key| totals.get(key).u64());
    run.head.usage.tokens = stated
        .reduce(u64::saturating_add)
        .or_else(|| run.tokens_of_steps());
    run.head.usage.cost = totals.get("total_cost_usd").f64();
    let end = last.get("steps").last();
    run.head.usage.seconds =
        messages::elapsed(steps.first().get("timestamp"), end.get("timestamp"));
    run.started = steps.first().get("timestamp").filled();
    Ok(run)
}

/// The files that continue a trajectory after its context was summarised.
fn continuations(first: Node<'_>, origin: &Origin<'_>) -> Result<Vec<Document<'static>>> {
    // Files that were gathered into one folder share a prefix, which their references lack.
    let name = origin.name(0);
    let prefix = name
        .rsplit_once("trajectory.")
        .map_or("", |(prefix, _)| prefix);
    let mut parts: Vec<Document<'_>> = Vec::new();
    let mut seen = HashSet::new();
    while let Some(next) = parts
        .last()
        .map_or(first, Document::root)
        .get("continued_trajectory_ref")
        .filled()
        && let Some(path) = [prefix, ""]
            .iter()
            .find_map(|prefix| origin.find(&origin.referenced(&format!("{prefix}{next}"))?))
        && seen.insert(path.clone())
        && let Some(part) = origin.document_if_valid(&path)?
    {
        origin.absorb(&path);
        parts.push(part);
    }
    Ok(parts)
}

/// Reads a trial from its result file. A multi-step trial has a trajectory for each step. A trial with no
/// trajectory is still a run, or the earliest failures would be lost.
fn read_trial(result: Node<'_>, origin: &Origin<'_>, out: &mut Imported) -> Result<()> {
    let trajectory = origin.beside(1, "agent/trajectory.json");
    if origin.find(&trajectory).is_some() {
        if origin.file.named {
            out.warn("this trial's run is in agent/trajectory.json; give the trial's folder");
        }
        return Ok(());
    }
    let mut trajectories = Vec::new();
    for step in result.get("step_results").items() {
        let folder = format!("steps/{}", step.get("step_name").text());
        if let Some(folder) = origin.referenced(&folder)
            && let Some(trajectory) =
                origin.document_if_valid(&folder.join("agent/trajectory.json"))?
        {
            origin.depend_on(&folder, true);
            trajectories.push(trajectory);
        }
    }
    let parts = Vec::from_iter(trajectories.iter().map(Document::root));
    let mut run = run_of(&parts, origin, out)?;
    // Each step has totals of its own.
    let spent = result
        .get("step_results")
        .items()
        .map(|step| step.get("agent_result"));
    run.head.usage.cost = spent
        .clone()
        .filter_map(|spent| spent.get("cost_usd").f64())
        .reduce(|a, b| a + b);
    let tokens = spent
        .flat_map(|spent| ["n_input_tokens", "n_output_tokens"].map(|key| spent.get(key).u64()));
    run.head.usage.tokens = tokens
        .flatten()
        .reduce(u64::saturating_add)
        .or_else(|| run.tokens_of_steps());
    run.head.key.id = "trajectory".into();
    for &part in &parts {
        let fingerprint = Some(Fingerprint::of(&fingerprint_parts(&[part])));
        run.head.former.push(RunAlias {
            fingerprint,
            ..run.head.as_alias()
        });
    }
    harbor::add_trial(&mut run, result);
    harbor::add_folder(&mut run, origin, 1)?;
    let identity = ["task_name", "trial_name", "started_at"].map(|key| result.get(key));
    out.add_run(run, origin, &identity);
    Ok(())
}
