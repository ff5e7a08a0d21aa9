//! LangSmith's traces: flat, nested, or as the SDK posts and patches them. One trace is one run.

use std::collections::BTreeMap;

use anyhow::Result;
use runjury_model::json::Node;
use runjury_model::{Rater, RaterKind, Rating, Run, Scale, text};

use crate::generations::{Merged, ToolSpan, exchange};
use crate::messages::{self, Transcript, total_tokens};
use crate::{Format, Imported, Input};

pub static FORMAT: Format = Format {
    name: "langsmith",
    claims: |record, _| is_span(record) || is_span(record.get("post").first()),
    claims_line: is_span,
    read,
    ..Format::BASE
};

fn is_span(record: Node<'_>) -> bool {
    record.has("run_type") && record.has_any(&["trace_id", "dotted_order"])
}

/// The records of one span. A later one adds to those before it.
#[derive(Default)]
struct Span<'a>(Vec<Node<'a>>);

impl<'a> Span<'a> {
    fn at(&self, path: &str) -> Node<'a> {
        self.0
            .iter()
            .rev()
            .find_map(|record| record.at(path).some())
            .unwrap_or_default()
    }

    fn is(&self, kind: &str) -> bool {
        self.at("run_type").is(kind)
    }

    fn seconds(&self) -> Option<f64> {
        messages::elapsed(self.at("start_time"), self.at("end_time"))
    }
}

fn read(input: &Input<'_>, out: &mut Imported) -> Result<()> {
    let mut spans: BTreeMap<String, Span<'_>> = BTreeMap::new();
    let mut records = Vec::from_iter(input.record.one_or_many());
    let mut next = 0;
    while let Some(&record) = records.get(next) {
        records.extend(
            ["post", "patch", "child_runs"]
                .into_iter()
                .flat_map(|key| record.get(key).items()),
        );
        if let Some(id) = record.get("id").filled() {
            spans.entry(id).or_default().0.push(record);
        }
        next += 1;
    }
    let mut traces: BTreeMap<String, Vec<Span<'_>>> = BTreeMap::new();
    for span in spans.into_values() {
        // The first part of a span's order is its root's start and id.
        let order = span.at("dotted_order").text();
        let root = order
            .split('.')
            .next()
            .and_then(|first| first.split_once('Z'))
            .map_or("", |(_, id)| id);
        traces
            .entry(span.at("trace_id").filled().unwrap_or(root.into()))
            .or_default()
            .push(span);
    }
    for (id, mut spans) in traces {
        spans.sort_by_cached_key(|span| span.at("dotted_order").or(span.at("start_time")).text());
        let task = spans[0].at("reference_example_id").filled();
        let mut run = Run::new(FORMAT.name, task.as_ref().unwrap_or(&id));
        run.steps = transcript(&spans).finish(out);
        describe(&mut run, &spans);
        let parts = Vec::from_iter(
            spans
                .iter()
                .flat_map(|span| [span.at("id"), span.at("outputs")]),
        );
        out.add_run(run, input.origin, &parts);
    }
    Ok(())
}

fn transcript(spans: &[Span<'_>]) -> Transcript {
    let mut merged = Merged::default();
    let has_model_calls = spans.iter().any(|span| span.is("llm"));
    let root = |key: &str| {
        spans[0]
            .at(key)
            .any(&["messages", "input", "output", "question", "answer"])
            .or(spans[0].at(key))
    };
    if !has_model_calls && !spans[0].is("tool") {
        merged.add(exchange(root("inputs"), Node::default()));
    }
    for span in spans {
        if span.is("llm") {
            // LangChain wraps both sides in a list of batches.
            let unbatched = |list: Node<'_>| list.first().is_array();
            let sent = span.at("inputs.messages");
            let sent = if unbatched(sent) {
                sent.first()
            } else {
                sent.or(span.at("inputs"))
            };
            let generation = span
                .at("outputs.generations")
                .first()
                .one_or_many()
                .next()
                .unwrap_or_default();
            merged.add(exchange(
                sent,
                generation.any(&["message", "text"]).or(span.at("outputs")),
            ));
        } else if span.is("tool") {
            let is_lone_text = span.at("inputs").members().count() == 1
                && span.at("inputs.input").raw().starts_with("\"{");
            merged.add_tool(ToolSpan {
                name: span.at("name").text(),
                input: span.at(if is_lone_text {
                    "inputs.input"
                } else {
                    "inputs"
                }),
                output: span
                    .at("outputs.output")
                    .or(span.at("outputs"))
                    .or(span.at("error")),
                has_failed: span.at("error").filled().is_some(),
                seconds: span.seconds(),
            });
        }
    }
    if !has_model_calls && !spans[0].is("tool") {
        merged.add(exchange(root("inputs"), root("outputs")));
    }
    merged.transcript
}

fn describe(run: &mut Run, spans: &[Span<'_>]) {
    let (root, head) = (&spans[0], &mut run.head);
    let model_calls = || spans.iter().filter(|span| span.is("llm"));
    head.model = model_calls()
        .find_map(|span| span.at("extra.metadata.ls_model_name").filled())
        .unwrap_or_default()
        .into();
    let tokens = |span: &Span<'_>| {
        let usages = [
            "outputs.llm_output.token_usage",
            "outputs.llm_output.usage",
            "outputs.usage",
            "outputs.usage_metadata",
        ];
        usages
            .iter()
            .find_map(|path| total_tokens(span.at(path)))
            .or(span.at("total_tokens").u64())
    };
    head.usage.tokens = model_calls().filter_map(tokens).reduce(u64::saturating_add);
    head.usage.seconds = root.seconds();
    head.configuration.set(
        "experiment",
        &root
            .at("reference_example_id")
            .some()
            .map_or(String::new(), |_| root.at("session_id").text()),
    );
    run.started = root.at("start_time").filled();
    if let Some(error) = root.at("error").filled() {
        run.notice("agent_error", text::fit(&error, 400));
    }
    for (key, feedback) in root.at("feedback_stats").members() {
        if let Some(score) = feedback.get("avg").filled() {
            run.rate(Rating::new(
                Rater::new(RaterKind::Script, "feedback"),
                key.as_ref().into(),
                &Scale::spelling(&score),
            ));
        }
    }
}
