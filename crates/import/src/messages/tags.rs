//! Calls and results that are written into the text, between Hermes tags or function tags.
//!
//! A model may also print such tags where nothing reads them. So they count as calls only once
//! something answers them, or when the conversation ends on them.

use runjury_model::json::{Document, Node, Value, python};
use runjury_model::{Call, Role, Step};

use super::{Transcript, listed_call, tool_result};

const CALL: [&str; 2] = ["<tool_call>", "</tool_call>"];
const RESPONSE: [&str; 2] = ["<tool_response>", "</tool_response>"];

const FUNCTION: [&str; 2] = ["<function=", "</function>"];
const PARAMETER: [&str; 2] = ["<parameter=", "</parameter>"];
/// How OpenHands opens a result that it gives in the user's role.
const EXECUTION_RESULT: &str = "EXECUTION RESULT of [";

/// The text outside the tags, and the text inside each pair. The last may be left open.
fn split<'a>(text: &'a str, [open, close]: [&str; 2]) -> (String, Vec<&'a str>) {
    let mut pieces = text.split(open);
    let mut outside = pieces.next().unwrap_or_default().to_owned();
    let mut inside = Vec::new();
    for piece in pieces {
        let (within, after) = piece.split_once(close).unwrap_or((piece, ""));
        inside.push(within.trim());
        outside.push_str(after);
    }
    (outside.trim().to_owned(), inside)
}

/// Reads `NAME>` followed by parameter tags, or by the arguments as JSON.
fn function_call(text: &str) -> Option<Call> {
    let (tool, body) = text.split_once('>')?;
    let mut members = Vec::new();
    for parameter in split(body, PARAMETER).1 {
        let (name, value) = parameter.split_once('>')?;
        let value = value.strip_prefix('\n').unwrap_or(value);
        members.push((
            name.trim().to_owned(),
            Value::unpack(value).unwrap_or_else(|| value.into()),
        ));
    }
    Some(Call {
        tool: tool.trim().into(),
        arguments: Value::unpack(body.trim()).unwrap_or_else(|| Value::from_members(members)),
        ..Call::default()
    })
}

fn tagged_call(text: &str) -> Option<Call> {
    if let Some(function) = split(text, FUNCTION)
        .1
        .first()
        .filter(|_| text.starts_with(FUNCTION[0]))
    {
        return function_call(function);
    }
    let json = match Document::parse(text) {
        Ok(json) => json,
        Err(_) => Document::parse(python::literal(text)?.to_string()).ok()?,
    };
    let (_, call) = listed_call(json.root());
    (!call.tool.is_empty()).then_some(call)
}

impl Transcript {
    /// Turns the tags in the agent's last message into calls.
    pub fn read_call_tags(&mut self) {
        let said = self
            .steps
            .last()
            .and_then(|step| step.said_by(Role::Assistant));
        let Some(text) = said.filter(|text| text.contains(CALL[0]) || text.contains(FUNCTION[0]))
        else {
            return;
        };
        let (tags, read): (_, fn(&str) -> Option<Call>) = if text.contains(CALL[0]) {
            (CALL, tagged_call)
        } else {
            (FUNCTION, function_call)
        };
        let (words, tagged) = split(text, tags);
        let Some(calls) = tagged
            .iter()
            .map(|text| read(text))
            .collect::<Option<Vec<_>>>()
        else {
            self.unfamiliar("content of the tag", tags[0], "is kept as text");
            return;
        };
        let Some(message) = self.steps.pop() else {
            return;
        };
        let first = self.steps.len();
        self.say(Role::Assistant, words);
        for call in calls {
            self.call(String::new(), call);
        }
        self.steps[first] = Step {
            tokens: message.tokens,
            alias_hashes: vec![message.content_hash()],
            ..self.steps[first].clone()
        };
    }

    /// Reads tagged results in a body as answers to tagged calls, and returns whether it consumed the body.
    pub(super) fn answer_tags(&mut self, body: Node<'_>, role: Role) -> bool {
        let body = if body.items().count() == 1 {
            body.first().get("text").or(body)
        } else {
            body
        };
        let mut opening = body.raw().trim_start_matches(['"', ' ']);
        while let Some(rest) = opening.strip_prefix("\\n") {
            opening = rest;
        }
        let is_announced = opening.starts_with(EXECUTION_RESULT);
        let is_tagged = is_announced || opening.starts_with(RESPONSE[0]);
        if is_tagged || (role == Role::Tool && self.waiting.is_empty()) {
            self.read_call_tags();
        }
        if !is_tagged || self.waiting_for("").is_none() {
            return false;
        }
        let text = body.text();
        let (words, results) = match text.split_once("]:").filter(|_| is_announced) {
            Some((_, result)) => (String::new(), vec![result.trim()]),
            None => split(&text, RESPONSE),
        };
        for result in results {
            let parsed = Document::parse(result).ok();
            let fields = parsed.as_ref().map(Document::root).unwrap_or_default();
            let result = match fields.get("content").some() {
                Some(content) if fields.has("name") => tool_result(content),
                _ if fields.is_some() => tool_result(fields),
                _ => (result.into(), super::looks_failed(result)),
            };
            if let Some(index) = self.answer("", result) {
                self.add_message_alias(index, &text);
            }
        }
        self.say(role, words);
        true
    }
}
