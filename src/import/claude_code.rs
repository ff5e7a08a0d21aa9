//! Claude Code session logs, with their sub-agents.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::messages::{self, MAX_NESTING, Transcript, content_text, total_tokens};
use super::{Format, Harvest, Input, Origin};
use crate::json::Node;
use crate::model::{Effect, Role, Run};

pub static FORMAT: Format = Format {
    name: "claude-code",
    claims_line: |line| {
        (line.has("parentUuid") && line.has("sessionId"))
            || line.get("type").is("file-history-snapshot")
            || line.has("leafUuid")
    },
    read,
    ..Format::BASE
};

/// The conversation's lines. A resumed session repeats earlier ones.
fn turns(log: Node<'_>) -> Vec<Node<'_>> {
    let mut seen = HashSet::new();
    let is_turn = |line: &Node<'_>| {
        line.get("message").is_object() && (line.get("type").is("user") || line.get("type").is("assistant"))
    };
    log.items()
        .filter(is_turn)
        .filter(|line| seen.insert((line.get("uuid").raw(), line.get("message").raw())))
        .collect()
}

fn read(input: &Input<'_>, out: &mut Harvest) -> Result<()> {
    let turns = turns(input.record);
    let (Some(first), Some(last)) = (turns.first(), turns.last()) else { return Ok(()) };
    let mut run = Run::new(FORMAT.name, &input.origin.stem());
    let mut usage = HashMap::new();
    run.steps = transcript(&turns, input.origin, &mut usage, MAX_NESTING).finish();
    let mut models = turns.iter().filter_map(|line| line.at("message.model").filled());
    run.head.model = models.find(|model| !model.starts_with('<')).unwrap_or_default().into();
    run.head.usage.tokens = usage.into_values().reduce(u64::saturating_add);
    run.head.usage.seconds = messages::elapsed(first.get("timestamp"), last.get("timestamp"));
    run.started = first.get("timestamp").filled();
    run.task.effects =
        ["WebFetch", "WebSearch", "TodoWrite"].map(|tool| (tool.into(), Effect::Read)).to_vec();
    let parts: Vec<_> = std::iter::once(first.get("timestamp"))
        .chain(turns.iter().map(|line| line.at("message.content")))
        .collect();
    input.origin.identify(&mut run, &parts);
    out.runs.push(run);
    Ok(())
}

/// `usage` keeps the last count of each response, since every line of one repeats it.
fn transcript(
    turns: &[Node<'_>],
    origin: &Origin<'_>,
    usage: &mut HashMap<String, u64>,
    nesting: usize,
) -> Transcript {
    let is_side = |line: &Node<'_>| line.get("isSidechain").is_true();
    let has_main = !turns.iter().all(is_side);
    let mut transcript = Transcript::default();
    let mut started = HashMap::new();
    for stretch in turns.chunk_by(|a, b| is_side(a) == is_side(b)) {
        if has_main && is_side(&stretch[0]) {
            // Version 1 writes a sub-agent's lines into its parent's file.
            let parent = transcript.waiting_for("");
            transcript.adopt(parent, self::transcript(stretch, origin, usage, nesting));
            continue;
        }
        for &line in stretch {
            let (message, first) = (line.get("message"), transcript.steps.len());
            usage.extend(total_tokens(message.get("usage")).map(|tokens| (message.get("id").text(), tokens)));
            let answered = message
                .get("content")
                .first()
                .get("tool_use_id")
                .filled()
                .and_then(|id| transcript.waiting_for(&id));
            let text = || content_text(message.get("content"));
            let is_typed = line.get("type").is("user") && answered.is_none();
            if line.any(&["isMeta", "isCompactSummary"]).is_true() || (is_typed && is_command_echo(&text())) {
                transcript.say(Role::System, text());
            } else {
                transcript.push(message);
            }
            started.extend((first..transcript.steps.len()).map(|index| (index, line.get("timestamp"))));
            let Some(call) = answered else { continue };
            transcript.steps[call].seconds =
                started.get(&call).and_then(|&start| messages::elapsed(start, line.get("timestamp")));
            if let Some(log) =
                line.at("toolUseResult.agentId").filled().filter(|_| nesting > 0).and_then(|id| {
                    let session = line.get("sessionId").text();
                    let places =
                        [format!("{session}/subagents/agent-{id}.jsonl"), format!("agent-{id}.jsonl")];
                    places.iter().find_map(|place| origin.absorb_log(&origin.referenced(place)?))
                })
            {
                // A sub-agent cannot start another, so its file is read without following further.
                transcript.adopt(Some(call), self::transcript(&self::turns(log.root()), origin, usage, 0));
            }
        }
    }
    transcript
}

fn is_command_echo(text: &str) -> bool {
    text.starts_with("<command-") || text.starts_with("<local-command-")
}
