//! OpenTelemetry GenAI and OpenInference traces. A conversation, or else a trace, is one run.

mod chat;
mod conversation;
mod spans;

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use runjury_model::json::{Document, Node};
use runjury_model::{Note, Rater, Rating, Run, Scale, Tool};

use self::spans::{Span, Tree};
use super::messages::{self};
use super::{Format, Imported, Input, instruction_hash};

pub static FORMAT: Format = Format {
    name: "otel",
    claims_line: spans::is_container,
    read,
    ..Format::BASE
};

const TOKENS: [&[&str]; 2] = [
    &[
        "gen_ai.usage.input_tokens",
        "gen_ai.usage.prompt_tokens",
        "llm.token_count.prompt",
    ],
    &[
        "gen_ai.usage.output_tokens",
        "gen_ai.usage.completion_tokens",
        "llm.token_count.completion",
    ],
];
const COSTS: [&[&str]; 2] = [
    &["gen_ai.usage.input_cost", "llm.cost.prompt"],
    &["gen_ai.usage.output_cost", "llm.cost.completion"],
];

fn read(input: &Input<'_>, out: &mut Imported) -> Result<()> {
    let mut seen = HashSet::new();
    let all = input.record.one_or_many().flat_map(spans::spans_of);
    let mut spans: Vec<_> = all
        .filter(|span| span.id.is_empty() || seen.insert((span.trace.clone(), span.id.clone())))
        .collect();
    add_log_records(&mut spans, input.record);
    spans.sort_by_key(|span| span.start);
    let conversation = |span: &Span<'_>| {
        let id = span.get(&["gen_ai.conversation.id", "session.id"]);
        Some((span.trace.clone(), id.filled()?))
    };
    let conversations: HashMap<_, _> = spans.iter().rev().filter_map(conversation).collect();
    let mut groups: BTreeMap<String, Vec<Span<'_>>> = BTreeMap::new();
    for span in spans {
        let name = conversations.get(&span.trace).unwrap_or(&span.trace);
        groups.entry(name.clone()).or_default().push(span);
    }
    groups.retain(|_, spans| spans.iter().any(Span::is_generative));
    for (name, spans) in &groups {
        let task = if groups.len() == 1 {
            input.origin.stem()
        } else {
            name.clone()
        };
        let run = run(&task, spans, out);
        if run.steps.is_empty() {
            out.notes.push(Note::unfamiliar("a trace holds no messages and no calls; its recorder may not have captured content"));
        }
        let parts: Vec<_> = spans
            .iter()
            .filter(|span| span.is_generative())
            .map(|span| span.source)
            .collect();
        out.add_run(run, input.origin, &parts);
    }
    Ok(())
}

/// Attaches each log record to its span. A record whose span is missing becomes a span itself.
fn add_log_records<'a>(spans: &mut Vec<Span<'a>>, records: Node<'a>) {
    let mut places: HashMap<_, _> = spans
        .iter()
        .enumerate()
        .map(|(at, span)| ((span.trace.clone(), span.id.clone()), at))
        .collect();
    for record in records.one_or_many().flat_map(spans::log_records_of) {
        let source = record.source;
        let at = *places
            .entry((record.trace.clone(), record.id.clone()))
            .or_insert(spans.len());
        if at == spans.len() {
            spans.push(record);
        }
        spans[at].logged.push(source);
    }
}

fn run(task: &str, spans: &[Span<'_>], out: &mut Imported) -> Run {
    let tree = Tree::of(spans);
    let mut run = Run {
        steps: conversation::transcript(spans, &tree).finish(out),
        ..Run::new(FORMAT.name, task)
    };
    let model = spans
        .iter()
        .filter(|span| !span.is_of_kind(&["embeddings", "EMBEDDING", "RERANKER"]))
        .find_map(|span| {
            span.get(&[
                "gen_ai.request.model",
                "llm.model_name",
                "gen_ai.response.model",
            ])
            .filled()
        });
    run.head.model = model.unwrap_or_default().into();
    run.head.instruction_hash = Some(instruction_hash(FORMAT.name, run.instruction()));
    run.head.usage.tokens = total(spans, &tree, &TOKENS).map(|tokens| tokens as u64);
    run.head.usage.cost = total(spans, &tree, &COSTS);
    let extent = spans.iter().map(|span| span.end).max().zip(spans.first());
    run.head.usage.seconds = extent.map(|(end, first)| (end - first.start).max(0) as f64 / 1e9);
    let mut tools: Vec<Tool> = spans.iter().flat_map(tools).collect();
    tools.sort_by_key(|tool| tool.name);
    tools.dedup_by_key(|tool| tool.name);
    run.task.tools = (!tools.is_empty()).then_some(tools);
    run.head.ratings = spans
        .iter()
        .flat_map(|span| {
            evaluation(span)
                .into_iter()
                .chain(span.events().filter_map(|e| evaluation(&e)))
        })
        .collect();
    run
}

/// Sums attributes over the innermost spans, since nested instrumentation reports one model call twice.
fn total(spans: &[Span<'_>], tree: &Tree<'_>, parts: &[&[&str]]) -> Option<f64> {
    let amount = |span: &Span<'_>| {
        parts
            .iter()
            .filter_map(|keys| span.get(keys).f64())
            .reduce(|a, b| a + b)
    };
    let counted = || spans.iter().filter(|span| amount(span).is_some());
    let outer: HashSet<_> = counted().flat_map(|span| tree.ancestors(span)).collect();
    let sum = counted()
        .filter(|span| !outer.contains(&*span.id))
        .filter_map(amount)
        .reduce(|a, b| a + b);
    sum.filter(|sum| sum.is_finite())
}

fn tools(span: &Span<'_>) -> Vec<Tool> {
    let flattened = span
        .numbered("llm.tools")
        .into_iter()
        .map(|prefix| span.get(&[&format!("{prefix}.tool.json_schema")]));
    let texts = flattened
        .chain([span.get(&["gen_ai.tool.definitions"])])
        .filter_map(Node::filled);
    let documents: Vec<_> = texts
        .filter_map(|text| Document::parse(text).ok())
        .collect();
    let roots = documents.iter().map(Document::root);
    messages::tool_list(roots.flat_map(Node::one_or_many)).unwrap_or_default()
}

fn evaluation(span: &Span<'_>) -> Option<Rating> {
    let name = span
        .get(&["gen_ai.evaluation.name", "evaluation.name"])
        .filled()?;
    let keys = [
        "gen_ai.evaluation.score.value",
        "evaluation.score",
        "gen_ai.evaluation.score.label",
        "evaluation.label",
    ];
    let value = Scale::spelling(&span.get(&keys).filled()?);
    let rating = Rating::new(Rater::judge("judge"), name.as_str().into(), &value);
    let explanation = span.get(&["gen_ai.evaluation.explanation", "evaluation.explanation"]);
    Some(rating.noted(explanation.filled()))
}
