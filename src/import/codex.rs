//! Codex CLI rollouts. Their events repeat their items, so the steps come from the items alone.

use anyhow::Result;

use super::messages::{self, Transcript, content_text};
use super::{Format, Harvest, Input, Origin};
use crate::json::{Document, Node};
use crate::model::{Role, Run};

pub static FORMAT: Format = Format {
    name: "codex",
    claims_line: |line| {
        line.has("payload") && (line.get("type").is("session_meta") || line.get("type").is("response_item"))
    },
    read,
    ..Format::BASE
};

fn payloads<'a>(log: Node<'a>, kind: &'static str) -> impl Iterator<Item = Node<'a>> {
    log.items().filter(move |line| line.get("type").is(kind)).map(|line| line.get("payload"))
}

fn read(input: &Input<'_>, out: &mut Harvest) -> Result<()> {
    let log = input.record;
    let mut run = Run::new(FORMAT.name, &input.origin.stem());
    run.steps = transcript(log, input.origin, true).finish();
    if run.steps.is_empty() {
        return Ok(());
    }
    run.head.model =
        payloads(log, "turn_context").find_map(|turn| turn.get("model").filled()).unwrap_or_default().into();
    let typed = payloads(log, "event_msg").find(|event| event.get("type").is("user_message"));
    run.task.instruction = typed.and_then(|event| event.get("message").filled());
    run.head.usage.tokens =
        payloads(log, "event_msg").filter_map(|e| e.at("info.total_token_usage.total_tokens").u64()).last();
    run.started = log.first().get("timestamp").filled();
    run.head.usage.seconds = log
        .items()
        .last()
        .and_then(|last| messages::elapsed(log.first().get("timestamp"), last.get("timestamp")));
    let parts: Vec<_> =
        std::iter::once(log.first().get("timestamp")).chain(payloads(log, "response_item")).collect();
    input.origin.identify(&mut run, &parts);
    out.runs.push(run);
    Ok(())
}

fn transcript(log: Node<'_>, origin: &Origin<'_>, follows_agents: bool) -> Transcript {
    let mut transcript = Transcript::default();
    let mut started = std::collections::HashMap::new();
    for line in log.items().filter(|line| line.get("type").is("response_item")) {
        let item = line.get("payload");
        let text = content_text(item.get("content"));
        let is_injected = ["<environment_context", "<user_instructions", "# AGENTS.md"]
            .iter()
            .any(|sign| text.starts_with(sign));
        let is_output = item.get("type").text().ends_with("_output");
        let answered = transcript.waiting_for(&item.get("call_id").text()).filter(|_| is_output);
        started.insert(transcript.steps.len(), line.get("timestamp"));
        if is_injected {
            transcript.say(Role::System, text);
        } else {
            transcript.push(item);
        }
        let Some((index, call)) = answered.and_then(|index| Some((index, transcript.call_mut(index)?)))
        else {
            continue;
        };
        let output = call.result_text().into_owned();
        let parsed = Document::parse(output.as_str()).ok();
        let fields = parsed.as_ref().map(Document::root).unwrap_or_default();
        call.failed |= fields
            .at("metadata.exit_code")
            .i64()
            .or_else(|| stated_exit_code(&output))
            .is_some_and(|code| code != 0);
        let spawned = fields
            .get("agent_id")
            .filled()
            .filter(|id| follows_agents && call.tool == "spawn_agent" && id.len() > 8);
        transcript.steps[index].seconds =
            started.get(&index).and_then(|&start| messages::elapsed(start, line.get("timestamp")));
        if let Some(child) = spawned.and_then(|id| origin.absorb_log(&origin.find_beside(&id)?)) {
            transcript.adopt(Some(index), self::transcript(child.root(), origin, false));
        }
    }
    transcript
}

fn stated_exit_code(output: &str) -> Option<i64> {
    let code = |line: &str| {
        line.strip_prefix("Exit code: ")
            .or(line.strip_prefix("Process exited with code "))?
            .trim()
            .parse()
            .ok()
    };
    output.lines().take(5).find_map(code)
}
