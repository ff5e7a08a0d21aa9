//! The messages that a model span records, in any of their three encodings.

use super::spans::Span;
use crate::import::{messages, pseudo_code};
use crate::json::{Document, Node, Value};
use crate::model::{Call, Role};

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
        call.arguments = pseudo_code::literal(&call.arguments.text(), false).unwrap_or(call.arguments);
        call.malformed = false;
    }
    call
}

pub fn inputs(span: &Span<'_>) -> Vec<Message> {
    read(span, "gen_ai.input.messages", ["gen_ai.prompt", "llm.input_messages"], Role::User)
}

pub fn outputs(span: &Span<'_>) -> Vec<Message> {
    let mut found =
        read(span, "gen_ai.output.messages", ["gen_ai.completion", "llm.output_messages"], Role::Assistant);
    if let Some(text) =
        span.get(&["gen_ai.output"]).filled().filter(|_| span.get(&["gen_ai.output.type"]).is("text"))
    {
        found.push(Message { texts: vec![(Role::Assistant, text)], ..Message::default() });
    }
    found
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
    let given = span.get(&[whole]);
    let unpacked = given.str().and_then(|text| Document::parse(text).ok());
    let listed =
        unpacked.as_ref().map_or(given, Document::root).items().map(|message| structured(message, default));
    let prefixes = flattened.iter().flat_map(|prefix| span.numbered(prefix));
    listed.chain(prefixes.map(|prefix| from_attributes(span, &prefix, default))).collect()
}

fn structured(entry: Node<'_>, default: Role) -> Message {
    let role = role(entry.get("role"), default);
    let mut message = Message::default();
    for part in entry.get("parts").items() {
        let id = part.get("id").text();
        match part.get("type").text().as_str() {
            "tool_call" | "server_tool_call" => {
                message.calls.push((id, call(&part.get("name").text(), part.get("arguments"))))
            }
            "tool_call_response" => {
                message.results.push((id, messages::tool_result(part.any(&["response", "result"]))))
            }
            "reasoning" => message.texts.push((Role::Reasoning, part.get("content").text())),
            "text" => message.texts.push((role, part.get("content").text())),
            other => message.texts.push((role, format!("[{other}]"))),
        }
    }
    for listed in entry.get("tool_calls").items() {
        message.calls.push((
            listed.get("id").text(),
            call(&listed.at("function.name").text(), listed.at("function.arguments")),
        ));
    }
    message.with_content(role, entry.get("tool_call_id").text(), messages::content_text(entry.get("content")))
}

fn from_attributes(span: &Span<'_>, prefix: &str, default: Role) -> Message {
    let own = if prefix.starts_with("llm.") { format!("{prefix}.message") } else { prefix.to_owned() };
    let field = |prefix: &str, names: &[&str]| {
        names.iter().find_map(|name| span.get(&[&format!("{prefix}.{name}")]).some()).unwrap_or_default()
    };
    let mut message = Message::default();
    for entry in span.numbered(&format!("{own}.tool_calls")) {
        let name = field(&entry, &["name", "tool_call.function.name"]).text();
        let arguments = field(&entry, &["arguments", "tool_call.function.arguments"]);
        message.calls.push((field(&entry, &["id", "tool_call.id"]).text(), call(&name, arguments)));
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
