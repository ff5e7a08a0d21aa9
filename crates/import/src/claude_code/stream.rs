//! What `claude -p --output-format stream-json` prints.

use anyhow::Result;
use itertools::Itertools;
use runjury_model::Run;
use runjury_model::json::Node;

use super::conversation::Conversation;
use super::{Usage, effects};
use crate::messages::total_tokens;
use crate::{Format, Imported, Input};

pub static STREAM: Format = Format {
    name: "claude-stream",
    claims_line: |line| {
        let is_frame = line.get("type").is("result") || line.get("subtype").is("init");
        line.has("session_id")
            && (line.has("parent_tool_use_id") || (is_frame && line.has("subtype")))
    },
    read,
    ..Format::BASE
};

/// Line types to skip: partial messages that are later sent whole, and status updates.
const NOISE: [&str; 5] = [
    "stream_event",
    "rate_limit_event",
    "tool_progress",
    "tool_use_summary",
    "auth_status",
];

fn read(input: &Input<'_>, out: &mut Imported) -> Result<()> {
    let is_kept = |line: &Node<'_>| !NOISE.iter().any(|kind| line.get("type").is(kind));
    let lines = Vec::from_iter(input.record.one_or_many().filter(is_kept));
    let of_agent = |call: &str| {
        let is_own = |line: &Node<'_>| line.get("parent_tool_use_id").text() == call;
        lines.iter().copied().filter(is_own).collect_vec()
    };
    let mut usage = Usage::new();
    let mut main = Conversation::of(&of_agent(""), &mut usage);
    let parent = |line: &Node<'_>| line.get("parent_tool_use_id").filled();
    for call in lines.iter().filter_map(parent).unique() {
        let child = Conversation::of(&of_agent(&call), &mut usage).transcript;
        main.transcript.adopt(main.calls.get(&call).copied(), child);
    }

    let mut run = Run {
        steps: main.transcript.finish(out),
        ..Run::new(STREAM.name, &input.origin.stem())
    };
    let result = lines
        .iter()
        .copied()
        .rfind(|line| line.get("type").is("result"))
        .unwrap_or_default();
    let model = lines
        .iter()
        .find_map(|line| line.get("model").or(line.at("message.model")).filled());
    run.head.model = model.unwrap_or_default().into();
    run.head.usage.tokens =
        total_tokens(result.get("usage")).or(usage.into_values().reduce(u64::saturating_add));
    run.head.usage.cost = result.get("total_cost_usd").f64();
    run.head.usage.seconds = result.get("duration_ms").f64().map(|ms| ms / 1e3);
    run.answer = result.get("result").filled();
    run.task.effects = effects();
    if result.get("is_error").is_true() || result.get("subtype").text().starts_with("error") {
        let ending = result.get("subtype").text();
        run.notice("agent_error", format!("The run ended with {ending}."));
    }
    let contents = lines
        .iter()
        .filter_map(|line| line.at("message.content").some());
    let session = lines.iter().find_map(|line| line.get("session_id").some());
    let parts = Vec::from_iter(session.into_iter().chain(contents));
    out.add_run(run, input.origin, &parts);
    Ok(())
}
