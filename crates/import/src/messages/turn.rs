//! Adds one message to a transcript. One reader takes every dialect, because real logs mix them.

use runjury_model::json::{Node, Value};
use runjury_model::{Actor, Call, Role};

use super::message::enveloped;
use super::{
    Block, Message, Speaker, Transcript, content_text, listed_call, tool_result, total_tokens,
};

impl Transcript {
    pub fn push(&mut self, entry: Node<'_>) {
        let (message, first) = (Message::of(entry), self.steps.len());
        let mut name = message.fields.get("name").str().unwrap_or_default();
        match &message.speaker {
            Speaker::Nobody => return self.push_item(enveloped(entry).unwrap_or(entry)),
            Speaker::Known(Role::Tool) => return self.push_results(&message),
            Speaker::Caller => return self.push_written_calls(&message),
            Speaker::Known(Role::User) => {
                let role = self.role_of_named_user(&name);
                self.push_turn(role, &message);
            }
            Speaker::Known(role) => self.push_turn(*role, &message),
            Speaker::Unknown(given) => {
                let meant = Speaker::likely_role(given);
                let role = meant.unwrap_or(if Speaker::sounds_human(given) {
                    Role::User
                } else {
                    Role::Assistant
                });
                if name.is_empty() {
                    self.unfamiliar("role", given, &format!("is read as {}", role.name()));
                    if meant.is_none() {
                        name = given.into();
                    }
                }
                self.push_turn(role, &message);
            }
        }
        let is_abandoned = entry.get("abandoned").is_true();
        if is_abandoned || !name.is_empty() {
            for step in self.steps.iter_mut().skip(first) {
                step.abandoned |= is_abandoned;
                step.speaker = (!name.is_empty()).then(|| name.as_ref().into());
            }
        }
    }

    /// Frameworks pass one agent's words to another in the user's role. Only the first to speak in it is the user.
    fn role_of_named_user(&mut self, name: &str) -> Role {
        let user = self.user.get_or_insert_with(|| name.into());
        if name.is_empty() || name == user || Speaker::sounds_human(name) {
            Role::User
        } else {
            Role::Assistant
        }
    }

    /// Adds a reply without its listed calls, for a log that records those apart.
    pub fn push_reply_text(&mut self, reply: Node<'_>) {
        self.push_body(Role::Assistant, Message::of(reply).body());
    }

    fn push_turn(&mut self, role: Role, message: &Message<'_>) {
        let (fields, body) = (message.fields, message.body());
        if let Some(instructions) = fields.get("instructions").str()
            && instructions != self.instructions
        {
            self.instructions = instructions.into_owned();
            self.say(Role::System, self.instructions.clone());
        }
        let first = self.steps.len();
        if role == Role::User && self.answer_tags(body, role) {
            return;
        }
        let mut is_new_turn = fields.get("tool_calls").is_some();
        if role == Role::Assistant {
            let response = if fields.has("stop_reason") {
                fields.get("id").filled()
            } else {
                None
            };
            is_new_turn = response.is_none() || response != self.response;
            self.response = response;
            self.say(Role::Reasoning, thoughts(fields));
        }
        if is_new_turn {
            self.next_turn();
        }
        let called_in_body = self.push_body(role, body);
        for given in message.calls() {
            // A call, or the whole list, may be written as JSON text.
            let packed = given.unpacked();
            for entry in packed
                .as_ref()
                .map_or(given, |packed| packed.root())
                .one_or_many()
            {
                let (id, call) = listed_call(entry);
                // LangChain lists again the calls that a provider gave as blocks.
                if called_in_body.contains(&id) {
                    self.complete_streamed_call(&id, call.arguments);
                    continue;
                }
                let is_users = role == Role::User || entry.get("requestor").is("user");
                let actor = if is_users { Actor::User } else { Actor::Agent };
                self.push_call(id, Call { actor, ..call });
            }
        }
        if is_new_turn
            && role == Role::Assistant
            && let Some(step) = self.steps.get_mut(first)
        {
            step.tokens = total_tokens(message.usage());
        }
    }

    /// A streamed block is left with no arguments, which only the listed call has.
    fn complete_streamed_call(&mut self, id: &str, arguments: Value) {
        let Some(index) = self.waiting_for(id) else {
            return;
        };
        let hash = self.steps[index].content_hash();
        if let Some(call) = self
            .call_mut(index)
            .filter(|call| call.arguments.members().is_empty())
        {
            call.arguments = arguments;
            self.steps[index].alias_hashes.push(hash);
        }
    }

    /// Whether this turn has the same call already. A streamed reply may be recorded again as it grows.
    fn repeats_call(&self, id: &str, call: &Call) -> bool {
        let is_same = |known: &Call| {
            known.batch == Some(self.batch)
                && known.tool == call.tool
                && known.arguments == call.arguments
        };
        !id.is_empty()
            && self
                .waiting
                .iter()
                .any(|(own, index)| own == id && self.steps[*index].call().is_some_and(is_same))
    }

    fn push_call(&mut self, id: String, call: Call) {
        if call.tool.is_empty() {
            self.unfamiliar("shape of the call", &id, "its tool has no name");
        }
        self.call(id, call);
    }

    /// Returns the ids of the calls among the blocks.
    fn push_body(&mut self, role: Role, body: Node<'_>) -> Vec<String> {
        if let Some(text) = body.str() {
            self.say(role, text.into_owned());
            return Vec::new();
        }
        let first = self.steps.len();
        let mut called = Vec::new();
        let mut words = Vec::new();
        let mut answered = None;
        for part in body.one_or_many() {
            let block = Block::of(part);
            if matches!(
                block,
                Block::RoleText(..) | Block::Call { .. } | Block::Result { .. }
            ) {
                self.say(role, std::mem::take(&mut words).join("\n"));
            }
            match block {
                Block::Text(text) => words.push(text),
                Block::Noise => {}
                Block::Unknown { kind } => {
                    self.unfamiliar("block", &kind, "is kept as text");
                    words.push(content_text(part));
                }
                Block::RoleText(role, text) => self.say(role, text),
                Block::Call { id, call } => {
                    called.push(id.clone());
                    if !self.repeats_call(&id, &call) {
                        self.push_call(id, call);
                    }
                }
                Block::Result { id, .. } if self.answered.contains(&id) => {}
                Block::Result { id, tool, result } => {
                    let by_tool = if id.is_empty() {
                        self.waiting_of_tool(&tool)
                    } else {
                        None
                    };
                    answered = self.answer_at(by_tool.or_else(|| self.waiting_for(&id)), result);
                    if role == Role::Assistant {
                        // The provider ran this tool in the middle of a reply, so the model saw its result.
                        self.next_turn();
                    }
                }
            }
        }
        self.say(role, words.join("\n"));
        if let Some(text) = legacy_text(role, body) {
            self.add_message_alias(answered.unwrap_or(first), &text);
        }
        called
    }

    fn push_results(&mut self, message: &Message<'_>) {
        let body = message.body();
        if self.answer_tags(body, Role::Tool) {
            return;
        }
        let is_result = |part| matches!(Block::of(part), Block::Result { .. });
        if body.first().is_object()
            && !message.fields.has("tool_call_id")
            && is_result(body.first())
        {
            self.push_body(Role::Tool, body);
            return;
        }
        let results = message.fields.get("tool_messages").or(message.fields);
        for fields in results.one_or_many() {
            self.push_result(fields);
        }
    }

    fn push_result(&mut self, fields: Node<'_>) {
        let id = fields
            .any(&["tool_call_id", "toolCallId", "call_id", "id"])
            .or(fields.get("tool_call_ids").first());
        let error = fields.any(&["error", "is_error", "isError"]);
        let mut content = fields.any(&["content", "value", "output", "result", "parts"]);
        if error.bool().is_none() && error.is_some() && content_text(content).is_empty() {
            content = error.get("message").or(error);
        }
        // LLaMA-Factory's text blocks keep their words under "value".
        if content.items().count() == 1 && content.first().get("type").is("text") {
            content = content.first().any(&["value", "content"]).or(content);
        }
        let (result, looks_failed) = tool_result(content);
        let is_flagged = error.filled().is_some() || fields.get("status").is("error");
        let failed = error.bool().unwrap_or(looks_failed || is_flagged);
        self.answer(&id.text(), (result, failed));
    }

    /// ShareGPT writes one call, or a list of them, as JSON text.
    fn push_written_calls(&mut self, message: &Message<'_>) {
        let (body, first) = (message.body(), self.steps.len());
        let packed = body.unpacked();
        let calls = packed.as_ref().map_or(body, |packed| packed.root());
        if calls.is_string() {
            self.unfamiliar("shape of the call", &calls.text(), "is kept as text");
            self.say(Role::Assistant, calls.text());
            return;
        }
        self.next_turn();
        for entry in calls.one_or_many() {
            let (id, call) = listed_call(entry);
            self.push_call(id, call);
        }
        self.add_message_alias(first, &body.text());
    }
}

/// The reasoning that a message holds outside its body.
fn thoughts(fields: Node<'_>) -> String {
    let plain = fields
        .any(&["reasoning_content", "reasoning"])
        .or(fields.at("additional_kwargs.reasoning_content"));
    if plain.is_some() {
        return content_text(plain);
    }
    let titled = |thought: Node<'_>| {
        format!(
            "{}: {}",
            thought.get("subject").text(),
            thought.get("description").text()
        )
    };
    Vec::from_iter(fields.get("thoughts").items().map(titled)).join("\n")
}

/// The plain-text form of a body with non-text blocks, which stored pins may refer to.
fn legacy_text(role: Role, body: Node<'_>) -> Option<String> {
    let was_unknown = |part: Node<'_>| {
        let kind = part.get("type").str().unwrap_or_default();
        let was_known = part.get("text").is_string()
            || kind.contains("thinking")
            || kind.ends_with("tool_use")
            || kind.ends_with("tool_result");
        part.is_object() && !was_known
    };
    if !body.items().any(was_unknown) {
        return None;
    }
    Some(if role == Role::Tool {
        body.text()
    } else {
        content_text(body)
    })
}
