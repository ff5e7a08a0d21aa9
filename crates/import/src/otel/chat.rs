//! The messages that a span records, in any of their encodings.

use runjury_model::json::{Document, Node, Value, python};
use runjury_model::{Call, Role};

use super::spans::Span;
use crate::messages::{self, Block};

#[derive(Default)]
pub struct Message {
    pub texts: Vec<(Role, String)>,
    pub calls: Vec<(String, Call)>,
    pub results: Vec<(String, (Value, bool))>,
}

/// Some instrumentation records arguments as a Python repr.
pub fn call(tool: &str, arguments: Node<'_>) -> Call {
    let mut call = messages::call(tool, arguments);
    if call.malformed {
        call.arguments = python::literal(&call.arguments.text()).unwrap_or(call.arguments);
        call.malformed = false;
    }
    call
}

/// A span's input and output messages, by the GenAI or OpenInference conventions.
pub fn standard(span: &Span<'_>) -> [Vec<Message>; 2] {
    let mut halves = of_attributes(span);
    if halves.iter().all(Vec::is_empty) {
        for event in span.events() {
            for (half, more) in halves.iter_mut().zip(of_event(&event)) {
                half.extend(more);
            }
        }
    }
    halves
}

/// An event's input and output messages. In the older conventions an event holds one message.
fn of_event(event: &Span<'_>) -> [Vec<Message>; 2] {
    let name = event.name();
    let body = event.body();
    let body = body.as_ref().map(Document::root).unwrap_or_default();
    let message = |role, attribute| match event.get(&[attribute]).some() {
        Some(content) => with_json(content, |content| {
            Message::of_content(role, content, event.get(&["id"]).text())
        }),
        None => structured(body.get("message").or(body), role),
    };
    match name.strip_prefix("gen_ai.").unwrap_or_default() {
        "system.message" => [vec![message(Role::System, "content")], vec![]],
        "user.message" => [vec![message(Role::User, "content")], vec![]],
        "assistant.message" => [vec![message(Role::Assistant, "content")], vec![]],
        "tool.message" => [vec![message(Role::Tool, "content")], vec![]],
        "choice" => [vec![], vec![message(Role::Assistant, "message")]],
        _ => of_attributes(event),
    }
}

fn of_attributes(span: &Span<'_>) -> [Vec<Message>; 2] {
    let system = with_json(span.get(&["gen_ai.system_instructions"]), |given| {
        let parts = given.one_or_many();
        Vec::from_iter(parts.map(|part| Message::of(Role::System, part.get("content").or(part))))
    });
    let inputs = read(
        span,
        "gen_ai.input.messages",
        ["gen_ai.prompt", "llm.input_messages"],
        Role::User,
    );
    let mut outputs = read(
        span,
        "gen_ai.output.messages",
        ["gen_ai.completion", "llm.output_messages"],
        Role::Assistant,
    );
    // The any-agent library uses one attribute for both an answer and a list of calls.
    let answer = span.get(&["gen_ai.output"]).some();
    let answer =
        answer.filter(|&answer| !with_json(answer, |listed| listed.first().has("tool.name")));
    outputs.extend(answer.map(|answer| Message::of(Role::Assistant, answer)));
    [system.into_iter().chain(inputs).collect(), outputs]
}

/// A fallback for traces with no standard messages, which reads ADK's attributes or an agent span's values.
pub fn fallback_messages(span: &Span<'_>) -> [Vec<Message>; 2] {
    let half = |adk: &str, value: &str, default: Role| {
        let plain = if span.is_agent() {
            span.get(&[value]).some()
        } else {
            None
        };
        with_json(span.get(&[adk]), |given| {
            let contents = given.any(&["contents", "content"]).one_or_many();
            let said = contents.flat_map(|content| {
                let role = role(content.get("role"), default);
                content
                    .get("parts")
                    .items()
                    .map(move |part| Message::of(role, part.get("text")))
            });
            said.chain(plain.map(|plain| Message::of(default, plain)))
                .collect()
        })
    };
    [
        half("gcp.vertex.agent.llm_request", "input.value", Role::User),
        half(
            "gcp.vertex.agent.llm_response",
            "output.value",
            Role::Assistant,
        ),
    ]
}

/// Looks at a value that may be given as JSON text.
fn with_json<T>(given: Node<'_>, look: impl FnOnce(Node<'_>) -> T) -> T {
    let unpacked = given.parsed();
    look(unpacked.as_ref().map_or(given, Document::root))
}

fn role(name: Node<'_>, default: Role) -> Role {
    match name.text().as_str() {
        "system" | "developer" => Role::System,
        "user" => Role::User,
        "assistant" | "model" => Role::Assistant,
        "tool" => Role::Tool,
        _ => default,
    }
}

fn read(span: &Span<'_>, whole: &str, flattened: [&str; 2], default: Role) -> Vec<Message> {
    let listed = with_json(span.get(&[whole]), |given| {
        Vec::from_iter(given.items().map(|entry| structured(entry, default)))
    });
    let prefixes = flattened.iter().flat_map(|prefix| span.numbered(prefix));
    listed
        .into_iter()
        .chain(prefixes.map(|prefix| from_attributes(span, &prefix, default)))
        .collect()
}

fn structured(entry: Node<'_>, default: Role) -> Message {
    let role = role(entry.get("role"), default);
    let mut message = Message::default();
    for part in entry.get("parts").items() {
        let id = part.get("id").text();
        match part.get("type").text().as_str() {
            "tool_call" | "server_tool_call" => {
                let arguments = part.any(&["arguments", "server_tool_call"]);
                message
                    .calls
                    .push((id, call(&part.get("name").text(), arguments)));
            }
            "server_tool_call_response" => {
                if let Some((_, call)) = message.calls.iter_mut().rfind(|(own, _)| *own == id) {
                    let response = part.any(&["server_tool_call_response", "response"]);
                    call.result = Some(response.to_value());
                }
            }
            "tool_call_response" => message
                .results
                .push((id, messages::tool_result(part.any(&["response", "result"])))),
            "reasoning" => message
                .texts
                .push((Role::Reasoning, part.get("content").text())),
            "text" => message.texts.push((role, part.get("content").text())),
            other => message.texts.push((role, format!("[{other}]"))),
        }
    }
    for listed in entry.get("tool_calls").items() {
        let tool = listed.at("function.name").text();
        let call = call(&tool, listed.at("function.arguments"));
        message.calls.push((listed.get("id").text(), call));
    }
    message.with_content(
        role,
        entry.any(&["tool_call_id", "id"]).text(),
        messages::content_text(entry.get("content")),
    )
}

fn from_attributes(span: &Span<'_>, prefix: &str, default: Role) -> Message {
    let own = if prefix.starts_with("llm.") {
        format!("{prefix}.message")
    } else {
        prefix.to_owned()
    };
    let field = |prefix: &str, names: &[&str]| {
        names
            .iter()
            .find_map(|name| span.get(&[&format!("{prefix}.{name}")]).some())
            .unwrap_or_default()
    };
    let mut message = Message::default();
    for entry in span.numbered(&format!("{own}.tool_calls")) {
        let name = field(&entry, &["name", "tool_call.function.name"]).text();
        let arguments = field(&entry, &["arguments", "tool_call.function.arguments"]);
        let id = field(&entry, &["id", "tool_call.id"]).text();
        message.calls.push((id, call(&name, arguments)));
    }
    let parts = span
        .numbered(&format!("{own}.contents"))
        .into_iter()
        .map(|part| field(&part, &["message_content.text"]));
    let texts: Vec<_> = parts
        .chain([field(&own, &["content"])])
        .filter_map(Node::filled)
        .filter(|text| text != "null")
        .collect();
    message.with_content(
        role(field(&own, &["role"]), default),
        field(&own, &["tool_call_id"]).text(),
        texts.join("\n"),
    )
}

impl Message {
    fn of(role: Role, text: Node<'_>) -> Self {
        Self {
            texts: vec![(role, text.text())],
            ..Self::default()
        }
    }

    /// Builds a message from plain text or a provider's content blocks.
    fn of_content(role: Role, content: Node<'_>, call_id: String) -> Self {
        let mut message = Self::default();
        let mut words = Vec::new();
        for part in content.one_or_many() {
            match Block::of(part) {
                Block::Text(text) => words.push(text),
                Block::Unknown { .. } => words.push(part.text()),
                Block::RoleText(role, text) => message.texts.push((role, text)),
                Block::Call { id, call } => message.calls.push((id, call)),
                Block::Result { id, result, .. } => message.results.push((id, result)),
                Block::Noise => {}
            }
        }
        message.with_content(role, call_id, words.join("\n"))
    }

    fn with_content(mut self, role: Role, call_id: String, text: String) -> Self {
        if role == Role::Tool && self.results.is_empty() {
            let failed = messages::looks_failed(&text);
            self.results.push((call_id, (text.into(), failed)));
        } else {
            self.texts.push((role, text));
        }
        self
    }
}
