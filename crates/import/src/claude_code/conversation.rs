//! Converts one agent's log lines into steps.

use std::collections::{HashMap, HashSet, VecDeque};

use runjury_model::Role;
use runjury_model::json::Node;
use runjury_model::text::starts_with_any;

use super::Usage;
use crate::messages::{self, Transcript, content_text, total_tokens};

/// Line types that hold only Claude Code's own state.
const NOISE: &str = "agent-name agent-setting agent-color ai-title atis-latch attachment attribution-snapshot bridge-session \
    custom-title file-history-snapshot frame-link last-prompt mode permission-mode pr-link progress \
    queue-operation relocated result started summary system tag worktree-state";

fn is_turn(line: Node<'_>) -> bool {
    line.get("message").is_object()
        && (line.get("type").is("user") || line.get("type").is("assistant"))
}

/// A log's lines. A resumed session repeats earlier turns, which count once.
pub(super) fn lines<'a>(log: Node<'a>) -> Vec<Node<'a>> {
    let mut seen = HashSet::new();
    let is_new = |line: &Node<'a>| {
        !is_turn(*line) || seen.insert((line.get("uuid").raw(), line.get("message").raw()))
    };
    log.items().filter(is_new).collect()
}

pub(super) fn turns(log: Node<'_>) -> Vec<Node<'_>> {
    let mut turns = lines(log);
    turns.retain(|&line| is_turn(line));
    turns
}

/// One agent's steps, and what is needed to put its sub-agents under their calls.
#[derive(Default)]
pub(super) struct Conversation {
    pub transcript: Transcript,
    /// The index of each call, by its id.
    pub calls: HashMap<String, usize>,
    /// The calls that started a sub-agent, each with the stem of that agent's file.
    pub agents: Vec<(usize, String)>,
    /// When each step was made.
    times: Vec<Option<f64>>,
    /// Messages that were typed while the agent worked, and that it has not been given yet.
    queued: VecDeque<String>,
}

impl Conversation {
    pub fn of(lines: &[Node<'_>], usage: &mut Usage) -> Self {
        let abandoned = abandoned(lines);
        let attached: HashSet<String> = lines
            .iter()
            .filter_map(|&line| attached_prompt(line))
            .collect();
        let mut conversation = Self::default();
        for &line in lines {
            let first = conversation.transcript.steps.len();
            let kind = line.get("type").text();
            if is_turn(line) {
                let message = line.get("message");
                if let Some(tokens) = total_tokens(message.get("usage")) {
                    usage.insert(message.get("id").text(), tokens);
                }
                conversation.push_turn(line);
            } else if let Some(prompt) = attached_prompt(line) {
                conversation.push_typed(prompt);
            } else if kind == "queue-operation" {
                conversation.follow_queue(line, &attached);
            } else if !NOISE.split_whitespace().any(|known| known == kind) {
                conversation
                    .transcript
                    .unfamiliar("record type", &kind, "is left out");
            }
            let steps = &mut conversation.transcript.steps;
            conversation
                .times
                .resize(steps.len(), messages::seconds(line.get("timestamp")));
            for step in steps.iter_mut().skip(first) {
                step.abandoned = abandoned.contains(line.get("uuid").raw());
            }
        }
        conversation
    }

    fn push_turn(&mut self, line: Node<'_>) {
        let message = line.get("message");
        let answered = message.get("content").first().get("tool_use_id").filled();
        let answered = answered.and_then(|id| self.transcript.waiting_for(&id));
        let text = || content_text(message.get("content"));
        let is_typed = line.get("type").is("user") && answered.is_none();
        let is_injected = ["isMeta", "isCompactSummary", "isApiErrorMessage"]
            .iter()
            .any(|key| line.get(key).is_true());
        if is_injected || (is_typed && is_from_program(&text())) {
            self.transcript.say(Role::System, text());
        } else {
            self.transcript.push(message);
        }
        for block in message.get("content").items_where("type", "tool_use") {
            let id = block.get("id").text();
            if let Some(call) = self.transcript.waiting_for(&id) {
                self.calls.insert(id, call);
            }
        }
        let Some(call) = answered else { return };
        let start = self.times.get(call).copied().flatten();
        let times = start.zip(messages::seconds(line.get("timestamp")));
        self.transcript.steps[call].seconds =
            times.and_then(|(start, end)| messages::between(start, end));
        if let Some(id) = line.at("toolUseResult.agentId").filled() {
            let agent = format!("agent-{id}");
            if self.agents.iter().all(|(_, known)| *known != agent) {
                self.agents.push((call, agent));
            }
        }
    }

    fn push_typed(&mut self, text: String) {
        let role = if is_from_program(&text) {
            Role::System
        } else {
            Role::User
        };
        self.transcript.say(role, text);
    }

    /// A message that is removed from the queue was given to the agent mid-turn. One that is
    /// dequeued becomes a turn of its own.
    fn follow_queue(&mut self, line: Node<'_>, attached: &HashSet<String>) {
        let text = content_text(line.get("content"));
        match line.get("operation").text().as_str() {
            "enqueue" => self.queued.push_back(text),
            "remove" => {
                let at = self.queued.iter().position(|queued| *queued == text);
                if let Some(given) = self.queued.remove(at.unwrap_or(0))
                    && !attached.contains(&given)
                {
                    self.push_typed(given);
                }
            }
            "popAll" => self.queued.clear(),
            _ => _ = self.queued.pop_front(),
        }
    }
}

fn attached_prompt(line: Node<'_>) -> Option<String> {
    let attachment = line.get("attachment");
    attachment
        .get("type")
        .is("queued_command")
        .then(|| content_text(attachment.get("prompt")))
}

fn is_from_program(text: &str) -> bool {
    starts_with_any(
        text,
        &["<command-", "<local-command-", "<task-notification"],
    )
}

/// The ids of the lines that the user rewound: a prompt that a later one replaced, and all that followed from it.
fn abandoned<'a>(lines: &[Node<'a>]) -> HashSet<&'a str> {
    let is_prompt = |line: &&Node<'_>| {
        line.get("type").is("user")
            && !line.at("message.content").first().has("tool_use_id")
            && !line.get("isMeta").is_true()
    };
    let mut last_after = HashMap::new();
    let mut abandoned = HashSet::new();
    for prompt in lines
        .iter()
        .filter(is_prompt)
        .filter(|line| line.get("parentUuid").is_some())
    {
        abandoned
            .extend(last_after.insert(prompt.get("parentUuid").raw(), prompt.get("uuid").raw()));
    }
    for line in lines {
        if abandoned.contains(line.get("parentUuid").raw()) && line.get("uuid").is_some() {
            abandoned.insert(line.get("uuid").raw());
        }
    }
    abandoned
}
