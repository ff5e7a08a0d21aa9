//! Inspect AI logs. The same reader serves `.json` files and the members of `.eval` archives.

use std::collections::HashMap;

use anyhow::Result;

use super::messages::{self, Transcript, content_text, tool_result, total_tokens};
use super::{Format, Harvest, Input};
use crate::json::{Node, Value};
use crate::model::{Body, Rater, RaterKind, Rating, Run, Scale, Step, verdict};

pub static FORMAT: Format = Format {
    name: "inspect",
    claims: |record, _| record.at("eval.task").is_some() && record.at("eval.model").is_some(),
    list: Some("samples"),
    read,
    ..Format::BASE
};

/// The second stands in for the first until the evaluation has ended.
pub const ARCHIVE_HEADERS: [&str; 2] = ["header.json", "_journal/start.json"];

pub fn is_archived_sample(member: &str) -> bool {
    member.strip_prefix("samples/").is_some_and(|name| name.contains("_epoch_") && name.ends_with(".json"))
}

fn read(input: &Input<'_>, out: &mut Harvest) -> Result<()> {
    let (sample, eval) = (input.record, input.header.get("eval"));
    if !eval.is_some() {
        return Ok(());
    }
    anyhow::ensure!(
        sample.get("id").is_some() && !sample.has("message_refs"),
        "this is not a whole sample; convert a chunked log back with `inspect log convert`"
    );
    let mut run = Run::new(&eval.get("task").text(), &sample.get("id").text());
    run.head.model = eval.get("model").text().into();
    run.head.trial = sample.get("epoch").i64();
    let attachments = sample.get("attachments").or(sample.at("transcript.content"));
    let attachments: HashMap<_, _> =
        attachments.members().map(|(key, text)| (key.into_owned(), text)).collect();
    let events = sample.get("events").or(sample.at("transcript.events"));
    let prompt = sample.get("input");
    let asked =
        prompt.items().filter(|message| message.get("role").is("user")).last().map(|m| m.get("content"));
    run.task.instruction = Some(resolve(&content_text(asked.unwrap_or(prompt)), &attachments));
    let targets: Vec<_> = sample.get("target").one_or_many().filter_map(Node::filled).collect();
    run.task.expected_answer = (!targets.is_empty()).then(|| targets.join("\n"));
    run.task.tools = messages::tool_list(events.items().flat_map(|event| event.get("tools").items()));
    for (name, value) in
        sample.get("metadata").members().filter(|(_, value)| value.size() == 1 && value.raw().len() < 60)
    {
        run.task.fields.set(&name, &value.text());
    }
    run.steps = transcript(sample.get("messages"), events).finish();
    run.steps.iter_mut().for_each(|step| resolve_step(step, &attachments));
    run.answer = sample.at("output.completion").filled().map(|text| resolve(&text, &attachments));
    run.head.usage.tokens =
        sample.get("model_usage").members().filter_map(|(_, u)| total_tokens(u)).reduce(u64::saturating_add);
    run.head.usage.seconds = sample.get("total_time").f64();
    run.started = sample.get("started_at").filled();
    if let Some(error) = sample
        .at("error.message")
        .filled()
        .or(sample.at("limit.type").filled().map(|t| format!("{t} limit reached")))
    {
        run.notice("agent_error", crate::text::fit(&error, 400));
    }
    add_scores(&mut run, sample.get("scores"));
    input.origin.identify(&mut run, &["id", "epoch", "started_at", "messages"].map(|key| sample.get(key)));
    out.runs.push(run);
    Ok(())
}

/// Every scorer rates the question `score`. The first one that says right or wrong is also the outcome.
fn add_scores(run: &mut Run, scores: Node<'_>) {
    for ((name, score), is_first) in
        scores.members().zip(std::iter::once(true).chain(std::iter::repeat(false)))
    {
        let is_model = ["model_graded", "judge", "grader"].iter().any(|sign| name.contains(sign));
        let rater = Rater {
            kind: if is_model { RaterKind::Judge } else { RaterKind::Script },
            name: name.as_ref().into(),
        };
        let (value, note) = (score.get("value"), score.get("explanation").filled());
        let parts = value
            .members()
            .chain(value.some().filter(|value| value.size() == 1).map(|value| ("score".into(), value)));
        for (question, value) in parts {
            let value = match value.text().as_str() {
                "C" | "true" | "yes" => "1".into(),
                "P" => "0.5".into(),
                "I" | "N" | "false" | "no" => "0".into(),
                "NaN" | "" => verdict::NOT_APPLICABLE.into(),
                other => Scale::spelling(other),
            };
            run.head.ratings.push(Rating::new(rater, &question, &value).noted(note.clone()));
            if is_first && question == "score" && (value == "0" || value == "1") {
                run.head.ratings.push(
                    Rating::outcome(if is_model { rater } else { Rater::harness() }, value == "1")
                        .noted(note.clone()),
                );
            }
        }
    }
}

/// The messages are the top-level conversation. The events add what they lack: sub-agents' calls,
/// the final `submit`, and durations.
fn transcript(messages: Node<'_>, events: Node<'_>) -> Transcript {
    let mut transcript = Transcript::default();
    let mut placed: HashMap<String, usize> = HashMap::new();
    for message in messages.items() {
        transcript.push(message);
        let ids: Vec<_> = message.get("tool_calls").items().map(|call| call.get("id").text()).collect();
        let first = transcript.steps.len().saturating_sub(ids.len());
        placed.extend(ids.into_iter().zip(first..));
    }
    // For each span, the call that it lies under. A tool's own span opens just before its event.
    let mut owner: HashMap<String, Option<usize>> = HashMap::new();
    let mut opened = None;
    let mut pending: Vec<_> = events.items().map(|event| (event, None)).collect();
    pending.reverse();
    while let Some((event, nested_in)) = pending.pop() {
        let above = |key| nested_in.or_else(|| *owner.get(&event.get(key).text())?);
        if event.get("event").is("span_begin") {
            let (id, parent) = (event.get("id").text(), above("parent_id"));
            opened = if event.get("type").is("tool") { Some((id.clone(), parent)) } else { opened };
            owner.insert(id, parent);
        } else if event.get("event").is("model") {
            transcript.next_turn();
        } else if event.get("event").is("tool") {
            let parent = opened.as_ref().map_or(above("span_id"), |(_, parent)| *parent);
            let known = placed.get(&event.get("id").text()).copied().filter(|_| parent.is_none());
            let index = known.unwrap_or_else(|| add_event(&mut transcript, event, parent));
            if let Some(step) = transcript.steps.get_mut(index) {
                step.seconds = messages::elapsed(event.get("timestamp"), event.get("completed"));
            }
            owner.extend(opened.take().map(|(span, _)| (span, Some(index))));
            let nested: Vec<_> = event.get("events").items().map(|inner| (inner, Some(index))).collect();
            pending.extend(nested.into_iter().rev());
        }
    }
    transcript
}

fn add_event(transcript: &mut Transcript, event: Node<'_>, parent: Option<usize>) -> usize {
    let mut call = messages::call(&event.get("function").text(), event.get("arguments"));
    call.failed = event.get("error").is_some();
    call.result = Some(tool_result(event.at("error.message").or(event.get("result"))).0);
    let index = transcript.call(String::new(), call);
    transcript.steps[index].parent = parent;
    index
}

fn resolve(text: &str, attachments: &HashMap<String, Node<'_>>) -> String {
    let link = crate::text::compiled(r"(?:attachment|tc)://(\w+)").filter(|_| text.contains("://"));
    let stored = |found: &regex::Captures<'_>| match attachments.get(&found[1]).map(|text| text.text()) {
        Some(data) if data.starts_with("data:") => crate::text::elide_binary(&data).into_owned(),
        stored => stored.unwrap_or_else(|| found[0].to_owned()),
    };
    link.map_or_else(|| text.to_owned(), |link| link.replace_all(text, stored).into_owned())
}

fn resolve_step(step: &mut Step, attachments: &HashMap<String, Node<'_>>) {
    fn within(value: &mut Value, attachments: &HashMap<String, Node<'_>>) {
        match value {
            Value::String(text) => *text = resolve(text, attachments),
            Value::Array(items) => items.iter_mut().for_each(|item| within(item, attachments)),
            Value::Object(members) => members.iter_mut().for_each(|(_, item)| within(item, attachments)),
            _ => {}
        }
    }
    match &mut step.body {
        Body::Message { text, .. } => *text = resolve(text, attachments),
        Body::Call(call) => {
            std::iter::once(&mut call.arguments).chain(&mut call.result).for_each(|v| within(v, attachments))
        }
    }
}
