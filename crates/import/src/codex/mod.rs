//! Codex CLI's rollouts with their sub-agents, and the stream that `codex exec --json` prints.

mod exec;
mod failures;
mod rollout;
mod thread;

use anyhow::Result;
use runjury_model::Run;

pub use self::exec::EXEC;
use self::rollout::Rollout;
use self::thread::Thread;
use super::{Format, Imported, Input, messages};

pub static FORMAT: Format = Format {
    name: "codex",
    claims_line: |line| {
        let is_wrapped =
            line.get("type").is("session_meta") || line.get("type").is("response_item");
        (is_wrapped && line.has("payload")) || line.get("record_type").is("state")
    },
    read,
    ..Format::BASE
};

fn read(input: &Input<'_>, out: &mut Imported) -> Result<()> {
    let (rollout, origin) = (Rollout(input.record), input.origin);
    let thread = Thread::read(rollout, origin)?;
    let mut run = Run {
        steps: thread.transcript.finish(out),
        ..Run::new(FORMAT.name, &origin.stem())
    };
    if run.steps.is_empty() {
        return Ok(());
    }
    let turn = rollout
        .payloads("turn_context")
        .find(|turn| turn.get("model").filled().is_some())
        .unwrap_or_default();
    run.head.model = turn.get("model").text().into();
    run.set_effort(&turn.get("effort").text());
    run.head.usage.tokens = thread.tokens;
    let typed = rollout.events("user_message").next();
    run.task.instruction = typed.and_then(|event| event.get("message").filled());
    if rollout.events("turn_aborted").next().is_some() {
        run.notice("agent_error", "A turn was interrupted.");
    }
    let (first, last) = (input.record.first(), input.record.last());
    run.started = first.get("timestamp").filled();
    run.head.usage.seconds = messages::elapsed(first.get("timestamp"), last.get("timestamp"));
    let parts = Vec::from_iter(std::iter::once(first.get("timestamp")).chain(rollout.items()));
    out.add_run(run, origin, &parts);
    Ok(())
}
