//! OpenTelemetry GenAI and OpenInference traces. A conversation, or else a trace, is one run.

mod chat;
mod spans;

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use self::spans::Span;
use super::messages::{self, Transcript, tool_result};
use super::{Format, Harvest, Input, instruction_hash};
use crate::json::{Document, Node};
use crate::model::{Rater, Rating, Role, Run, Scale, Tool};

pub static FORMAT: Format = Format { name: "otel", claims_line: spans::is_container, read, ..Format::BASE };

const TOKENS: [&[&str]; 2] = [
    &["gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"],
    &["gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"],
];

fn read(input: &Input<'_>, out: &mut Harvest) -> Result<()> {
    let mut seen = HashSet::new();
    let all = input.record.one_or_many().flat_map(spans::spans_of);
    let mut spans: Vec<_> =
        all.filter(|span| span.id.is_empty() || seen.insert((span.trace.clone(), span.id.clone()))).collect();
    spans.sort_by_key(|span| span.start);
    let conversation = |span: &Span<'_>| {
        Some((span.trace.clone(), span.get(&["gen_ai.conversation.id", "session.id"]).filled()?))
    };
    let conversations: HashMap<_, _> = spans.iter().rev().filter_map(conversation).collect();
    let mut groups: BTreeMap<String, Vec<Span<'_>>> = BTreeMap::new();
    for span in spans {
        groups.entry(conversations.get(&span.trace).unwrap_or(&span.trace).clone()).or_default().push(span);
    }
    groups.retain(|_, spans| spans.iter().any(Span::is_generative));
    for (name, spans) in &groups {
        let task = if groups.len() == 1 { input.origin.stem() } else { name.clone() };
        let mut run = run(&task, spans);
        let parts: Vec<_> =
            spans.iter().filter(|span| span.is_generative()).map(|span| span.source).collect();
        input.origin.identify(&mut run, &parts);
        out.runs.push(run);
    }
    Ok(())
}

fn run(task: &str, spans: &[Span<'_>]) -> Run {
    let parents: HashMap<&str, &str> = spans.iter().map(|span| (&*span.id, &*span.parent)).collect();
    let mut run = Run { steps: transcript(spans, &parents).finish(), ..Run::new(FORMAT.name, task) };
    let model = spans.iter().find_map(|span| {
        span.get(&["gen_ai.request.model", "llm.model_name", "gen_ai.response.model"]).filled()
    });
    run.head.model = model.unwrap_or_default().into();
    run.head.instruction_hash = Some(instruction_hash(FORMAT.name, run.instruction()));
    // Nested instrumentation reports one model call on two spans, so only the innermost counts.
    let tokens =
        |span: &Span<'_>| TOKENS.iter().filter_map(|keys| span.get(keys).u64()).reduce(u64::saturating_add);
    let counted = || spans.iter().filter(|span| tokens(span).is_some());
    let outer: HashSet<_> = counted().flat_map(|span| ancestors(span, &parents)).collect();
    run.head.usage.tokens =
        counted().filter(|span| !outer.contains(&*span.id)).filter_map(tokens).reduce(u64::saturating_add);
    let extent = spans.iter().map(|span| span.end).max().zip(spans.first());
    run.head.usage.seconds = extent.map(|(end, first)| (end - first.start).max(0) as f64 / 1e9);
    let mut tools: Vec<Tool> = spans.iter().flat_map(tools).collect();
    tools.sort_by_key(|tool| tool.name);
    tools.dedup_by_key(|tool| tool.name);
    run.task.tools = (!tools.is_empty()).then_some(tools);
    run.head.ratings = spans.iter().filter_map(evaluation).collect();
    run
}

fn ancestors<'a>(span: &'a Span<'_>, parents: &'a HashMap<&str, &str>) -> impl Iterator<Item = &'a str> {
    // The bound ends a cycle.
    std::iter::successors(Some(&*span.parent), |id| parents.get(id).copied())
        .take(64)
        .filter(|id| !id.is_empty())
}

fn tools(span: &Span<'_>) -> Vec<Tool> {
    let flattened = span
        .numbered("llm.tools")
        .into_iter()
        .map(|prefix| span.get(&[&format!("{prefix}.tool.json_schema")]));
    let texts = flattened.chain([span.get(&["gen_ai.tool.definitions"])]).filter_map(Node::filled);
    let documents: Vec<_> = texts.filter_map(|text| Document::parse(text).ok()).collect();
    messages::tool_list(documents.iter().flat_map(|document| document.root().one_or_many()))
        .unwrap_or_default()
}

fn evaluation(span: &Span<'_>) -> Option<Rating> {
    let name = span.get(&["gen_ai.evaluation.name", "evaluation.name"]).filled()?;
    let keys = [
        "gen_ai.evaluation.score.value",
        "evaluation.score",
        "gen_ai.evaluation.score.label",
        "evaluation.label",
    ];
    let rating = Rating::new(Rater::judge("judge"), &name, &Scale::spelling(&span.get(&keys).filled()?));
    Some(rating.noted(span.get(&["gen_ai.evaluation.explanation", "evaluation.explanation"]).filled()))
}

/// A call shows in a model's output, as a tool span, and again in every later input. Tool spans are
/// preferred, and each text is taken the first time that it occurs.
fn transcript(spans: &[Span<'_>], parents: &HashMap<&str, &str>) -> Transcript {
    let has_tool_spans = spans.iter().any(Span::is_tool);
    let mut transcript = Transcript::default();
    let (mut said, mut called) = (HashSet::new(), HashSet::new());
    let mut tool_steps: HashMap<&str, usize> = HashMap::new();
    let mut busy_until = 0;
    for span in spans {
        let (first, parent) =
            (transcript.steps.len(), ancestors(span, parents).find_map(|id| tool_steps.get(id).copied()));
        if span.is_tool() {
            let id = span.get(&["gen_ai.tool.call.id", "tool.id"]).text();
            let call = tool_call(span);
            if !id.is_empty() && !called.insert((id, call.tool, call.arguments.to_string())) {
                continue;
            }
            if span.start >= busy_until || parent.is_some() {
                transcript.next_turn();
            }
            busy_until = busy_until.max(span.end);
            tool_steps.insert(&span.id, transcript.call(String::new(), call));
            transcript.steps[first].seconds = Some((span.end - span.start).max(0) as f64 / 1e9);
        } else {
            let (inputs, outputs) = (chat::inputs(span), chat::outputs(span));
            // An agent's span repeats the final answer of the model spans inside it, before their calls.
            let is_agent = span.get(&["gen_ai.operation.name"]).is("invoke_agent") && has_tool_spans;
            let outputs = outputs.into_iter().filter(|_| !is_agent);
            for (message, is_output) in
                inputs.into_iter().map(|m| (m, false)).chain(outputs.map(|m| (m, true)))
            {
                for (id, result) in message.results {
                    if !has_tool_spans && transcript.waiting_for(&id).is_some() {
                        transcript.answer(&id, result);
                    }
                }
                for (role, text) in message
                    .texts
                    .into_iter()
                    .filter(|(role, text)| said.insert((*role == Role::User, text.clone())))
                {
                    transcript.say(role, text);
                }
                transcript.next_turn();
                for (id, call) in message.calls.into_iter().filter(|_| is_output && !has_tool_spans) {
                    if id.is_empty() || called.insert((id.clone(), call.tool, call.arguments.to_string())) {
                        transcript.call(id, call);
                    }
                }
            }
        }
        transcript.steps[first..].iter_mut().for_each(|step| step.parent = parent);
    }
    transcript
}

fn tool_call(span: &Span<'_>) -> crate::model::Call {
    let name =
        span.get(&["gen_ai.tool.name", "tool.name"]).or(span.source.any(&["name", "operationName"])).text();
    let arguments =
        ["gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "gen_ai.tool.args", "input.value"];
    let result =
        ["gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "gen_ai.output", "output.value"];
    let mut call = chat::call(name.trim_start_matches("execute_tool "), span.get(&arguments));
    let (result, failed) = tool_result(span.get(&result).or(span.source.at("status.message")));
    (call.result, call.failed) = (Some(result), failed || span.failed);
    call
}
