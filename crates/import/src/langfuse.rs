//! Langfuse's exports of traces and observations, and its Python SDK's dumps in snake case. A trace is one run.

use std::collections::BTreeMap;

use anyhow::Result;
use runjury_model::json::Node;
use runjury_model::{Rater, RaterKind, Rating, Run, Scale};

use super::messages::{self, Transcript, total_tokens};
use super::{Format, Imported, Input, Origin};
use crate::generations::{Merged, ToolSpan, exchange};

pub static FORMAT: Format = Format {
    name: "langfuse",
    claims: |record, _| {
        let first = record.get("data").first().or(record);
        is_trace(first.get("trace").or(first))
            || is_observation(first.get("observations").first())
            || is_observation(first)
    },
    claims_line: is_observation,
    read,
    ..Format::BASE
};

fn is_trace(record: Node<'_>) -> bool {
    record.has("observations")
        && record.has("id")
        && record
            .any(&["projectId", "htmlPath", "project_id", "html_path"])
            .is_some()
}

fn is_observation(record: Node<'_>) -> bool {
    record.has_any(&["parentObservationId", "parent_observation_id"])
        && record.has_any(&["traceId", "trace_id"])
        && record.has("type")
}

fn read(input: &Input<'_>, out: &mut Imported) -> Result<()> {
    let mut traces: BTreeMap<String, (Node<'_>, Vec<Node<'_>>)> = BTreeMap::new();
    for entry in input.record.get("data").or(input.record).one_or_many() {
        if is_observation(entry) {
            let (_, observations) = traces
                .entry(entry.any(&["traceId", "trace_id"]).text())
                .or_default();
            observations.push(entry);
            continue;
        }
        let trace = entry.get("trace").or(entry);
        // A download from the web UI lists observations twice, with their contents only at the top level.
        let observations = entry.get("observations").or(trace.get("observations"));
        let observations = observations.items().filter(|entry| entry.is_object());
        traces.insert(trace.get("id").text(), (trace, observations.collect()));
    }
    let origin = Origin {
        alone: input.origin.alone && traces.len() == 1,
        ..*input.origin
    };
    for (id, (trace, mut observations)) in traces {
        observations.sort_by_key(|observation| observation.any(&["startTime", "start_time"]).raw());
        let task = if origin.alone { origin.stem() } else { id };
        let mut run = Run {
            steps: transcript(trace, &observations).finish(out),
            ..Run::new(FORMAT.name, &task)
        };
        describe(&mut run, trace, &observations);
        let contents = observations
            .iter()
            .flat_map(|observation| ["id", "output"].map(|key| observation.get(key)));
        let parts = Vec::from_iter(std::iter::once(trace.get("id")).chain(contents));
        out.add_run(run, &origin, &parts);
    }
    Ok(())
}

fn is_generation(observation: &&Node<'_>) -> bool {
    observation.get("type").is("GENERATION")
}

fn describe(run: &mut Run, trace: Node<'_>, observations: &[Node<'_>]) {
    let generations = || observations.iter().filter(is_generation);
    run.head.model = generations()
        .find_map(|generation| generation.get("model").filled())
        .unwrap_or_default()
        .into();
    let tokens = generations().filter_map(|generation| {
        total_tokens(generation.any(&["usageDetails", "usage_details", "usage"]))
    });
    run.head.usage.tokens = tokens.reduce(u64::saturating_add);
    let costs = generations().filter_map(|generation| {
        generation
            .any(&[
                "totalCost",
                "calculatedTotalCost",
                "total_cost",
                "calculated_total_cost",
            ])
            .f64()
    });
    run.head.usage.cost = costs.reduce(|a, b| a + b);
    run.head.usage.seconds = trace.get("latency").f64();
    run.head.fields.set("trace_name", &trace.get("name").text());
    run.started = trace.get("timestamp").filled();
    for score in trace
        .get("scores")
        .items()
        .filter(|score| score.is_object())
    {
        let rater = match score.get("source").text().as_str() {
            "EVAL" => Rater::judge("judge"),
            "ANNOTATION" => {
                let author = score.any(&["authorUserId", "author_user_id"]).filled();
                Rater::human(author.as_deref().unwrap_or("annotator"))
            }
            _ => Rater::new(RaterKind::Script, "api"),
        };
        let named = score.any(&["stringValue", "string_value"]).filled();
        if let Some(category) = &named {
            run.head.fields.set(&score.get("name").text(), category);
        }
        let value = Scale::spelling(&named.unwrap_or_else(|| score.get("value").text()));
        let rating = Rating::new(rater, score.get("name").text().as_str().into(), &value);
        run.rate(rating.noted(score.get("comment").filled()));
    }
}

fn transcript(trace: Node<'_>, observations: &[Node<'_>]) -> Transcript {
    let mut merged = Merged::default();
    let has_generations = observations.iter().any(|seen| is_generation(&seen));
    if !has_generations {
        merged.add(exchange(trace.get("input"), Node::default()));
    }
    for observation in observations {
        if is_generation(&observation) {
            merged.add(exchange(
                observation.get("input"),
                observation.get("output"),
            ));
        } else if observation.get("type").is("TOOL") {
            merged.add_tool(ToolSpan {
                name: observation.get("name").text(),
                input: observation.get("input"),
                output: observation
                    .get("output")
                    .or(observation.any(&["statusMessage", "status_message"])),
                has_failed: observation.get("level").is("ERROR"),
                seconds: messages::elapsed(
                    observation.any(&["startTime", "start_time"]),
                    observation.any(&["endTime", "end_time"]),
                ),
            });
        }
    }
    if !has_generations {
        merged.add(exchange(trace.get("input"), trace.get("output")));
    }
    merged.transcript
}
