//! One thread's own steps and tokens, with those of the sub-agents that it started.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::Result;
use runjury_model::json::{Document, Node, Value};
use runjury_model::{Role, Step};

use super::failures;
use super::rollout::{Rollout, item_of, tokens_on};
use crate::Origin;
use crate::messages::{self, Transcript, content_text};
use crate::origin::file_name;

/// Line types that hold only Codex's own state, or repeat an item.
const NOISE: [&str; 8] = [
    "session_meta",
    "turn_context",
    "event_msg",
    "token_usage_record",
    "world_state",
    "compacted",
    "ghost_snapshot",
    "inter_agent_communication_metadata",
];

/// Prefixes of the context that Codex injects as user messages.
const INJECTED: [&str; 7] = [
    "<environment_context",
    "<user_instructions",
    "# AGENTS.md",
    "<recommended_plugins",
    "<turn_aborted",
    "<subagent_notification",
    "<skill>",
];

/// The maximum nesting depth of sub-agents, which also stops cycles.
const MAX_SUB_AGENT_DEPTH: usize = 4;

pub(super) struct Thread {
    pub transcript: Transcript,
    pub tokens: Option<u64>,
}

impl Thread {
    pub fn read(rollout: Rollout<'_>, origin: &Origin<'_>) -> Result<Self> {
        let source = match rollout.meta().get("forked_from_id").filled() {
            Some(id) => find_rollout(&id, origin)?,
            None => None,
        };
        let replayed = source.map_or(0, |(_, log)| {
            rollout.lines_replayed_from(Rollout(log.root()))
        });
        Self::from_line(replayed, rollout, origin, 0)
    }

    /// Reads a thread from line `start` on. Earlier lines replay another thread, and are counted there.
    fn from_line(
        start: usize,
        rollout: Rollout<'_>,
        origin: &Origin<'_>,
        depth: usize,
    ) -> Result<Self> {
        let replayed = rollout.0.items().take(start);
        let inherited = replayed.filter_map(tokens_on).last().unwrap_or(0);
        let total = rollout.0.items().filter_map(tokens_on).last();
        let mut thread = Self {
            transcript: Transcript::default(),
            tokens: total.map(|total| total.saturating_sub(inherited)),
        };
        if start > 0 {
            thread.mark_fork(start, rollout);
        }
        let failed = failures::reported(rollout);
        let mut started = HashMap::new();
        for line in rollout.0.items().skip(start) {
            let Some(item) = item_of(line) else {
                thread.take_other(line);
                continue;
            };
            started.insert(thread.transcript.steps.len(), line.get("timestamp"));
            let Some(call) = thread.take_item(item, &failed) else {
                continue;
            };
            let seconds = started
                .get(&call)
                .and_then(|&start| messages::elapsed(start, line.get("timestamp")));
            thread.transcript.steps[call].seconds = seconds;
            if depth < MAX_SUB_AGENT_DEPTH {
                let call_id = item.get("call_id").text();
                thread.follow_sub_agent(call, &call_id, rollout, origin, depth)?;
            }
        }
        Ok(thread)
    }

    /// Adds one system message in place of the replayed history. Pins on the replayed steps move to it.
    fn mark_fork(&mut self, start: usize, rollout: Rollout<'_>) {
        let mut history = Transcript::default();
        for item in rollout.0.items().take(start).filter_map(item_of) {
            history.push(item);
        }
        let source = rollout.meta().get("forked_from_id").text();
        let steps = runjury_model::text::count(history.steps.len(), "step");
        self.transcript.say(
            Role::System,
            format!("Forked from the thread {source}, after {steps}."),
        );
        if let Some(remark) = self.transcript.steps.last_mut() {
            remark.alias_hashes = history.steps.iter().map(Step::content_hash).collect();
        }
    }

    /// Returns the call that the item answered, if any.
    fn take_item(&mut self, item: Node<'_>, failed: &HashSet<String>) -> Option<usize> {
        let text = content_text(item.get("content"));
        if INJECTED.iter().any(|sign| text.starts_with(sign)) {
            self.transcript.say(Role::System, text);
            return None;
        }
        let id = item.get("call_id").text();
        let answered = if item.get("type").text().ends_with("_output") {
            self.transcript.waiting_for(&id)
        } else {
            None
        };
        self.transcript.push(item);
        let call = self.transcript.call_mut(answered?)?;
        call.failed |= failed.contains(&id) || failures::output_shows_failure(&call.result_text());
        answered
    }

    fn take_other(&mut self, line: Node<'_>) {
        let (kind, payload) = (line.get("type").text(), line.get("payload"));
        if payload.get("type").is("thread_rolled_back") {
            self.abandon_turns(payload.get("num_turns").u64().unwrap_or(1));
        } else if !kind.is_empty() && !NOISE.contains(&&*kind) {
            self.transcript
                .unfamiliar("record type", &kind, "is left out");
        }
    }

    fn abandon_turns(&mut self, mut turns: u64) {
        let steps = &mut self.transcript.steps;
        for step in steps.iter_mut().rev().filter(|step| !step.abandoned) {
            if turns == 0 {
                break;
            }
            step.abandoned = true;
            if step.parent.is_none() && step.said_by(Role::User).is_some() {
                turns -= 1;
            }
        }
    }

    fn follow_sub_agent(
        &mut self,
        call: usize,
        call_id: &str,
        rollout: Rollout<'_>,
        origin: &Origin<'_>,
        depth: usize,
    ) -> Result<()> {
        let Some(spawn) = self.transcript.steps[call]
            .call()
            .filter(|call| call.tool.ends_with("spawn_agent"))
        else {
            return Ok(());
        };
        let returned = Value::unpack(&spawn.result_text())
            .and_then(|result| Some(result.get("agent_id")?.text().into_owned()));
        let Some(id) = returned.or_else(|| rollout.thread_started_by(call_id)) else {
            return Ok(());
        };
        let Some((path, log)) = find_rollout(&id, origin)? else {
            return Ok(());
        };
        origin.absorb(&path);
        let own = Rollout(log.root());
        let is_fork = own.meta().get("forked_from_id").is_some();
        let replayed = if is_fork {
            own.lines_replayed_from(rollout)
        } else {
            0
        };
        let child = Self::from_line(replayed, own, origin, depth + 1)?;
        let counts = self.tokens.into_iter().chain(child.tokens);
        self.tokens = counts.reduce(u64::saturating_add);
        self.transcript.adopt(Some(call), child.transcript);
        Ok(())
    }
}

/// Finds a thread's rollout in the same folder, by the id in its file name or, if it was renamed, its content.
fn find_rollout(id: &str, origin: &Origin<'_>) -> Result<Option<(PathBuf, Document<'static>)>> {
    const ID_LENGTH: usize = 36;
    let mut paths = origin.list(".")?;
    paths.retain(|path| file_name(path).contains(".jsonl"));
    paths.retain(|path| file_name(path).contains(id) || file_name(path).len() < ID_LENGTH);
    for path in paths {
        let is_named = id.len() > 8 && file_name(&path).contains(id);
        if let Some(log) = origin.log(&path)?
            && (is_named || Rollout(log.root()).meta().get("id").is(id))
        {
            return Ok(Some((path, log)));
        }
    }
    Ok(None)
}
