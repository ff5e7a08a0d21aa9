//! Claude Code's session logs with their sub-agents, and the stream that `claude -p` prints.

mod conversation;
mod stream;
mod sub_agents;

use std::collections::HashMap;

use anyhow::Result;
use runjury_model::{Effect, Name, Run};

use self::conversation::turns;
pub use self::stream::STREAM;
use super::{Format, Imported, Input, messages};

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

/// The last token count for each response id. Every line of a response repeats its count.
type Usage = HashMap<String, u64>;

/// Tools that change nothing, though their names do not say so.
fn effects() -> Vec<(Name, Effect)> {
    ["WebFetch", "WebSearch", "TodoWrite"]
        .map(|tool| (tool.into(), Effect::Read))
        .to_vec()
}

fn read(input: &Input<'_>, out: &mut Imported) -> Result<()> {
    let turns = turns(input.record);
    let (Some(first), Some(last)) = (turns.first(), turns.last()) else {
        return Ok(());
    };
    let mut run = Run::new(FORMAT.name, &input.origin.stem());
    let mut usage = Usage::new();
    run.steps = sub_agents::session(input.record, input.origin, &mut usage)?.finish(out);
    let mut models = turns
        .iter()
        .filter_map(|line| line.at("message.model").filled());
    run.head.model = models
        .find(|model| !model.starts_with('<'))
        .unwrap_or_default()
        .into();
    run.head.usage.tokens = usage.into_values().reduce(u64::saturating_add);
    run.head.usage.seconds = messages::elapsed(first.get("timestamp"), last.get("timestamp"));
    run.started = first.get("timestamp").filled();
    run.task.effects = effects();
    let contents = turns.iter().map(|line| line.at("message.content"));
    let parts = Vec::from_iter(std::iter::once(first.get("timestamp")).chain(contents));
    out.add_run(run, input.origin, &parts);
    Ok(())
}
