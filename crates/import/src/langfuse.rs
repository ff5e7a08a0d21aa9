//! Langfuse's exports of traces and observations. A trace is one run.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use runjury_model::json::{Document, Node, python};
use runjury_model::{Body, Call, Rater, RaterKind, Rating, Role, Run, Scale, Step};

use super::messages::{self, Dialect, Transcript, tool_result, total_tokens};
use super::{Format, Imported, Input, Origin};
use crate::exchange::{self, Exchange};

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
        && record.any(&["projectId", "htmlPath"]).is_some()
}

fn is_observation(record: Node<'_>) -> bool {
    record.has("traceId") && record.has("parentObservationId") && record.has("type")
}

fn read(input: &Input<'_>, out: &mut Imported) -> Result<()> {
    let mut traces: BTreeMap<String, (Node<'_>, Vec<Node<'_>>)> = BTreeMap::new();
    for entry in input.record.get("data").or(input.record).one_or_many() {
        if is_observation(entry) {
            let (_, observations) = traces.entry(entry.get("traceId").text()).or_default();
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
        observations.sort_by_key(|observation| observation.get("startTime").raw());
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
    let tokens = generations()
        .filter_map(|generation| total_tokens(generation.any(&["usageDetails", "usage"])));
    run.head.usage.tokens = tokens.reduce(u64::saturating_add);
    let costs = generations()
        .filter_map(|generation| generation.any(&["totalCost", "calculatedTotalCost"]).f64());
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
                let author = score.get("authorUserId").filled();
                Rater::human(author.as_deref().unwrap_or("annotator"))
            }
            _ => Rater::new(RaterKind::Script, "api"),
        };
        let named = score.get("stringValue").filled();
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
            merged.add_tool(*observation);
        }
    }
    if !has_generations {
        merged.add(exchange(trace.get("input"), trace.get("output")));
    }
    merged.transcript
}

/// Parses a string that holds JSON, even if it was encoded more than once.
fn unpacked(value: Node<'_>) -> Option<Document<'static>> {
    let once = Document::parse(value.str()?.into_owned()).ok()?;
    unpacked(once.root()).or(Some(once))
}

/// What went into a model and what came out, as steps.
fn exchange(input: Node<'_>, output: Node<'_>) -> Transcript {
    let mut transcript = Transcript::default();
    for (given, role) in [(input, Role::User), (output, Role::Assistant)] {
        let inner = unpacked(given);
        let given = inner.as_ref().map_or(given, Document::root);
        if Dialect::of(given).is_some() || given.items().any(|entry| Dialect::of(entry).is_some()) {
            // The LangChain integration lists the tools' definitions as messages.
            for entry in given
                .one_or_many()
                .filter(|entry| !entry.at("content.function").has("parameters"))
            {
                transcript.push(entry);
            }
        } else if exchange::holds_conversation(given) {
            transcript.adopt(None, Exchange::of(given).transcript());
        } else {
            transcript.say(role, given.text());
        }
    }
    transcript
}

/// One conversation out of generations, each of which repeats those before it.
#[derive(Default)]
struct Merged {
    transcript: Transcript,
    /// Where each step stands, by its content. A step can occur more than once.
    places: HashMap<u64, Vec<usize>>,
}

impl Merged {
    fn add(&mut self, mut generation: Transcript) {
        self.transcript.next_turn();
        let mut seen: HashMap<u64, usize> = HashMap::new();
        for step in std::mem::take(&mut generation.steps) {
            let hash = step.content_hash();
            let earlier = seen.entry(hash).or_default();
            let place = self
                .places
                .get(&hash)
                .and_then(|places| places.get(*earlier))
                .copied();
            *earlier += 1;
            match (place, step.body) {
                (Some(place), Body::Call(call)) => {
                    let known = self.transcript.steps[place].call();
                    if known.is_some_and(|known| known.result.is_none())
                        && let Some(result) = call.result
                    {
                        self.transcript
                            .answer_at(Some(place), (result, call.failed));
                    }
                }
                (Some(_), _) => {}
                (None, body) => self.push(body),
            }
        }
        // The generation has no steps left. This carries over its warnings.
        self.transcript.adopt(None, generation);
    }

    fn push(&mut self, body: Body) {
        let index = self.transcript.steps.len();
        match body {
            Body::Call(call) => _ = self.transcript.call(String::new(), call),
            message => self.transcript.steps.push(Step::from(message)),
        }
        let hash = self.transcript.steps[index].content_hash();
        self.places.entry(hash).or_default().push(index);
    }

    fn add_tool(&mut self, observation: Node<'_>) {
        let tool = observation.get("name").text();
        let index = self.transcript.waiting_of_tool(&tool).unwrap_or_else(|| {
            let mut call = messages::call(&tool, observation.get("input"));
            if let Some(literal) = call.arguments.as_str().and_then(python::literal) {
                call.arguments = literal;
            }
            self.transcript.next_turn();
            self.push(Body::Call(Call {
                malformed: false,
                ..call
            }));
            self.transcript.steps.len() - 1
        });
        let given = observation
            .get("output")
            .or(observation.get("statusMessage"));
        let inner = unpacked(given);
        let output = inner.as_ref().map_or(given, Document::root);
        // LangChain records the whole message that carried the result.
        let (result, looks_failed) = tool_result(if output.has("tool_call_id") {
            output.get("content")
        } else {
            output
        });
        let failed = looks_failed || observation.get("level").is("ERROR");
        self.transcript.answer_at(Some(index), (result, failed));
        self.transcript.steps[index].seconds =
            messages::elapsed(observation.get("startTime"), observation.get("endTime"));
    }
}
