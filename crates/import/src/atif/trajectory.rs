//! The steps of one trajectory, with those of its sub-agents.

use anyhow::Result;
use runjury_model::Role;
use runjury_model::json::Node;

use crate::Origin;
use crate::messages::{self, Transcript, content_text, tool_result, total_tokens};

/// The most sub-agents that are read for one run.
const MAX_SUB_AGENTS: usize = 256;

/// Whether a trajectory starts a run, or continues one and so has copied steps to skip.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    First,
    Continuation,
}

/// Reads the trajectories of one run.
pub(super) struct Reader<'a> {
    origin: &'a Origin<'a>,
    /// The sub-agents met so far, so that a cycle ends and none is counted twice.
    followed: Vec<String>,
}

impl<'a> Reader<'a> {
    pub fn new(origin: &'a Origin<'a>) -> Self {
        Self {
            origin,
            followed: Vec::new(),
        }
    }

    pub fn transcript(&mut self, trajectory: Node<'_>, part: Part) -> Result<Transcript> {
        let mut transcript = Transcript::default();
        for step in trajectory.get("steps").items() {
            if part == Part::First || !step.get("is_copied_context").is_true() {
                let first = transcript.steps.len();
                push_turn(&mut transcript, step);
                self.push_results(&mut transcript, step, first, trajectory)?;
            }
        }
        Ok(transcript)
    }

    /// `first` is the index at which the step's own turn begins.
    fn push_results(
        &mut self,
        transcript: &mut Transcript,
        step: Node<'_>,
        first: usize,
        trajectory: Node<'_>,
    ) -> Result<()> {
        let results = step.at("observation.results");
        let is_single = results.items().count() == 1;
        // Terminus types several commands, and then records the screen once.
        if is_single && !results.first().get("source_call_id").is_some() {
            for _ in step.get("tool_calls").items().skip(1) {
                transcript.answer("", ("[see the last call of this turn]".into(), false));
            }
        }
        for result in results.items() {
            let id = result.get("source_call_id").text();
            // Without an id a result belongs to its own step, never to an earlier one.
            let call = transcript
                .waiting_for(&id)
                .filter(|&index| index >= first || !id.is_empty());
            let parent = if call.is_some() {
                let (content, looks_failed) = tool_result(result.get("content"));
                let failed = looks_failed || is_flagged(result) || (is_single && is_flagged(step));
                transcript.answer_at(call, (content, failed))
            } else {
                transcript.say(Role::Tool, content_text(result.get("content")));
                transcript.steps.len().checked_sub(1)
            };
            for reference in result.get("subagent_trajectory_ref").items() {
                if let Some(child) = self.sub_agent(trajectory, reference)? {
                    transcript.adopt(parent, child);
                }
            }
        }
        Ok(())
    }

    fn sub_agent(&mut self, parent: Node<'_>, reference: Node<'_>) -> Result<Option<Transcript>> {
        let Some(name) = reference
            .any(&["trajectory_id", "trajectory_path"])
            .filled()
        else {
            return Ok(None);
        };
        if self.followed.contains(&name) || self.followed.len() >= MAX_SUB_AGENTS {
            return Ok(None);
        }
        let embedded = parent
            .get("subagent_trajectories")
            .items()
            .find(|child| child.get("trajectory_id").is(&name));
        self.followed.push(name);
        if let Some(embedded) = embedded {
            return self.transcript(embedded, Part::Continuation).map(Some);
        }
        let path = reference
            .get("trajectory_path")
            .filled()
            .and_then(|path| self.origin.referenced(&path));
        let Some(path) = path else { return Ok(None) };
        let Some(document) = self.origin.document_if_valid(&path)? else {
            return Ok(None);
        };
        self.origin.absorb(&path);
        self.transcript(document.root(), Part::Continuation)
            .map(Some)
    }
}

fn push_turn(transcript: &mut Transcript, step: Node<'_>) {
    let first = transcript.steps.len();
    transcript.next_turn();
    transcript.say(Role::Reasoning, step.get("reasoning_content").text());
    let role = match step.get("source").text().as_str() {
        "system" => Role::System,
        "user" => Role::User,
        _ => Role::Assistant,
    };
    transcript.say(role, content_text(step.get("message")));
    for call in step.get("tool_calls").items() {
        let id = call.get("tool_call_id").text();
        let tool = call.get("function_name").text();
        let made = messages::call(&tool, call.get("arguments"));
        transcript.call(
            id,
            runjury_model::Call {
                failed: is_flagged(call),
                ..made
            },
        );
    }
    if let Some(first) = transcript.steps.get_mut(first) {
        first.tokens = total_tokens(step.get("metrics"));
    }
}

/// The format has no error flag, so agents put theirs under `extra`.
fn is_flagged(node: Node<'_>) -> bool {
    let extra = node.get("extra");
    let flags = [
        extra.get("tool_result_is_error"),
        extra.get("is_error"),
        extra.at("tool_result_metadata.is_error"),
    ];
    let has_error = extra
        .get("error")
        .filled()
        .is_some_and(|error| error != "false");
    let has_failed_exit = extra
        .any(&["exit_code", "returncode", "return_code"])
        .i64()
        .is_some_and(|code| code > 0);
    flags.into_iter().any(Node::is_true)
        || has_error
        || has_failed_exit
        || extra.get("status").is("error")
        || extra.get("success").bool() == Some(false)
}
