//! Where a record keeps its conversation: what was sent to the model, and what came back.

use std::collections::HashMap;

use runjury_model::json::{self, Document, Node};
use runjury_model::{Role, Tool};

use crate::messages::{self, Dialect, Transcript, content_text, is_message};

/// Keys that may hold a conversation. The first three are trusted; the others must contain messages.
pub(super) const KEYS: [&str; 13] = [
    "messages",
    "input",
    "conversation",
    "conversations",
    "trajectory",
    "contents",
    "history",
    "chat_history",
    "transcript",
    "events",
    "turns",
    "dialogue",
    "items",
];
pub(super) const SYSTEM_KEYS: [&str; 5] = [
    "system",
    "instructions",
    "system_prompt",
    "system_instruction",
    "systemInstruction",
];

/// How many entries of a list are checked for messages.
const FIRST_ENTRIES: usize = 200;

/// A request and its response. A plain list of messages is both.
#[derive(Clone, Copy)]
pub(super) struct Exchange<'a> {
    pub request: Node<'a>,
    pub response: Node<'a>,
    pub sent: Node<'a>,
    pub received: Node<'a>,
}

fn is_conversation(list: Node<'_>) -> bool {
    list.items()
        .take(FIRST_ENTRIES)
        .any(|entry| Dialect::of(entry).is_some())
}

impl<'a> Exchange<'a> {
    pub fn of(record: Node<'a>) -> Self {
        let request = record
            .any(&["responses_create_params", "request"])
            .or(record);
        let response = Some(record.get("response"))
            .filter(|response| response.is_object())
            .unwrap_or(record);
        let mut lists = KEYS.iter().map(|key| request.get(key));
        let sent = match record.is_array() {
            true => record,
            false => lists
                .find(|&list| is_conversation(list))
                .unwrap_or(request.any(&KEYS[..3])),
        };
        let is_pair = !is_conversation(sent) && record.has("completion") && record.has("prompt");
        let sent = if is_pair { record.get("prompt") } else { sent };
        let received = if is_pair {
            record.get("completion")
        } else if is_message(response) {
            response
        } else {
            response
                .get("choices")
                .first()
                .get("message")
                .or(response.get("output"))
        };
        Self {
            request,
            response,
            sent,
            received,
        }
    }

    /// Replies outside `received`: a response's own `messages`, or Gemini's first candidate.
    pub fn extra_replies(self) -> Node<'a> {
        let whole = self.response.get("messages");
        if whole.first().is_some()
            && whole.raw().as_ptr() != self.sent.raw().as_ptr()
            && !self.received.is_some()
        {
            return whole;
        }
        self.response.get("candidates").first().get("content")
    }

    /// Every message, once.
    pub fn entries(self) -> impl Iterator<Item = Node<'a>> {
        let further = self.extra_replies();
        // Some frameworks answer with the whole conversation.
        let is_repeat = |(sent, again): &(Node<'_>, Node<'_>)| sent.to_value() == again.to_value();
        let pairs = self.sent.items().zip(further.items());
        let repeated = pairs.take_while(is_repeat).count();
        let reply = self
            .received
            .get("message")
            .some()
            .filter(|&message| is_message(message));
        let replies = reply
            .unwrap_or(self.received)
            .one_or_many()
            .chain(further.one_or_many().skip(repeated));
        self.sent
            .one_or_many()
            .chain(replies)
            .filter(|entry| !entry.is_string())
    }

    pub fn holds_conversation(self, record: Node<'_>) -> bool {
        is_responses_call(record) || self.entries().any(|entry| Dialect::of(entry).is_some())
    }

    pub fn dialect(self, record: Node<'_>) -> Dialect {
        if is_responses_call(record) || record.get("input").items().any(is_message) {
            return Dialect::Responses;
        }
        let dialects = self.entries().filter_map(Dialect::of);
        match dialects.min().unwrap_or(Dialect::Chat) {
            Dialect::Chat if record.has("system") && record.has("messages") => Dialect::Anthropic,
            dialect => dialect,
        }
    }

    pub fn transcript(self) -> Transcript {
        let mut transcript = Transcript::default();
        let system = self
            .request
            .any(&SYSTEM_KEYS)
            .or(self.request.get("config").any(&SYSTEM_KEYS));
        transcript.say(Role::System, content_text(system.get("parts").or(system)));
        transcript.say(Role::User, self.sent.str().unwrap_or_default().into_owned());
        for Entry {
            message,
            is_abandoned,
        } in history(self.entries())
        {
            let first = transcript.steps.len();
            transcript.push(message);
            for step in transcript.steps.iter_mut().skip(first) {
                step.abandoned |= is_abandoned;
            }
        }
        if let Some(completion) = self
            .request
            .get("completion")
            .str()
            .filter(|_| self.received.is_string())
        {
            transcript.say(Role::Assistant, completion.into_owned());
        }
        transcript.read_call_tags();
        transcript
    }

    pub fn tools(self) -> Option<Vec<Tool>> {
        let request = self.request;
        let declared = request
            .any(&["tools", "functions"])
            .or(request.any(&["config", "toolConfig"]).get("tools"));
        let listings = self
            .entries()
            .filter(|item| item.get("type").is("mcp_list_tools"));
        let mut listed = declared
            .items()
            .chain(listings.flat_map(|item| item.get("tools").items()))
            .peekable();
        // A remote server's tools are not listed, and would all look unknown.
        if listed.peek().is_none() || request.has("mcp_servers") {
            return None;
        }
        // A provider's own tools are declared under one name and called under another.
        let is_built_in = |part: &Node<'_>| {
            let kind = part.get("type").text();
            kind == "server_tool_use"
                || (kind.ends_with("_call") && !part.has("name") && !part.has("value"))
        };
        let parts = self
            .entries()
            .flat_map(|item| item.get("content").items().chain([item]));
        messages::tool_list(listed.chain(parts.filter(is_built_in)))
    }
}

fn is_responses_call(record: Node<'_>) -> bool {
    record.has("responses_create_params") || record.get("object").is("response")
}

struct Entry<'a> {
    message: Node<'a>,
    is_abandoned: bool,
}

/// The messages, after the updates in a Gemini CLI log: it rewrites a reply whenever one of its calls ends,
/// repeats the history under `$set`, and goes back with `$rewindTo`.
fn history<'a>(lines: impl Iterator<Item = Node<'a>>) -> Vec<Entry<'a>> {
    let mut places = HashMap::new();
    let mut kept: Vec<Entry<'a>> = Vec::new();
    for line in lines {
        if let Some(target) = line.get("$rewindTo").some() {
            let first = kept
                .iter()
                .position(|entry| entry.message.get("id").raw() == target.raw());
            kept.iter_mut()
                .skip(first.unwrap_or(0))
                .for_each(|entry| entry.is_abandoned = true);
            continue;
        }
        let replacement = line.get("$set").get("messages");
        for message in replacement.or(line).one_or_many() {
            let entry = Entry {
                message,
                is_abandoned: false,
            };
            let is_gemini_cli = message.has("timestamp")
                && (message.get("type").is("gemini") || message.get("type").is("user"))
                && !message.has("message");
            let place = message
                .get("id")
                .some()
                .filter(|_| is_gemini_cli || message.get("type").is("gemini"))
                .map(|id| *places.entry(id.raw()).or_insert(kept.len()));
            match place.and_then(|place| kept.get_mut(place)) {
                Some(earlier) => *earlier = entry,
                None => kept.push(entry),
            }
        }
    }
    kept
}

/// Members that frameworks and dataset hubs write as JSON text.
const PACKED_KEYS: [&str; 8] = [
    "messages",
    "conversation",
    "conversations",
    "trajectory",
    "tools",
    "functions",
    "request",
    "response",
];

/// The record with its `PACKED_KEYS` parsed from JSON text, or `None` if none is packed.
pub(super) fn unpacked(record: Node<'_>) -> Option<Document<'static>> {
    let mut members = Vec::new();
    for key in PACKED_KEYS {
        if let Some(inner) = record.get(key).unpacked() {
            members.push((key, inner.root().raw().to_owned()));
        }
    }
    if members.is_empty() {
        return None;
    }
    json::with_members(record, &members).ok()
}

pub(super) fn holds_conversation(record: Node<'_>) -> bool {
    let holds = |record: Node<'_>| Exchange::of(record).holds_conversation(record);
    holds(record) || unpacked(record).is_some_and(|record| holds(record.root()))
}
