//! Message content, arguments and tool results, in the many wrappings that they come in.

use runjury_model::json::{Document, Node, Value};

/// How many levels of MCP results nested as text are unwrapped.
const MAX_UNWRAPPING: usize = 4;

/// The text of a string, a content block or a list of blocks. Media become placeholders.
pub fn content_text(content: Node<'_>) -> String {
    if content.is_array() {
        let parts: Vec<_> = content
            .items()
            .map(content_text)
            .filter(|part| !part.is_empty())
            .collect();
        return parts.join("\n");
    }
    if !content.is_object() {
        return content.text();
    }
    let text = content
        .any(&["text", "refusal"])
        .or(content.at("resource.text"));
    let kind = content.get("type").str().unwrap_or_default();
    if text.is_string() {
        text.text()
    } else if kind == "redacted_thinking" {
        String::new()
    } else if content.at("source.type").is("text") {
        content.at("source.data").text()
    } else if is_link(&kind) {
        format!("[{kind}, {}]", content.any(&["uri", "tool_name"]).text())
    } else if is_media(&kind) {
        let media_type = content
            .any(&["mimeType", "media_type"])
            .or(content.at("source.media_type"));
        let link = content
            .at("source.path")
            .or(content.at("source.url"))
            .or(content.at("image_url.url"));
        let link = link.filled().filter(|link| !link.starts_with("data:"));
        let size = Some(content.raw().len() * 3 / 4096)
            .filter(|&kb| kb > 0)
            .map(|kb| format!("{kb} KB"));
        let detail = link
            .or(size)
            .map(|detail| format!(", {detail}"))
            .unwrap_or_default();
        format!("[{}{detail}]", media_type.str().unwrap_or(kind))
    } else {
        content.text()
    }
}

pub(super) fn is_media(kind: &str) -> bool {
    matches!(
        kind.trim_start_matches("input_"),
        "image" | "image_url" | "audio" | "video" | "document" | "file"
    )
}

pub(super) fn is_link(kind: &str) -> bool {
    matches!(kind, "resource_link" | "tool_reference")
}

/// Whether an object has no data beyond these keys. A tool's own data may resemble a block or an envelope.
fn has_only(node: Node<'_>, keys: &[&str]) -> bool {
    node.members()
        .all(|(key, value)| keys.contains(&&*key) || key.ends_with("meta") || !value.is_some())
}

fn is_block(node: Node<'_>) -> bool {
    const OF_TEXT: [&str; 7] = [
        "type",
        "text",
        "id",
        "annotations",
        "citations",
        "cache_control",
        "logprobs",
    ];
    let kind = node.get("type").str().unwrap_or_default();
    let has_data = || {
        let is_typed = node.any(&["mimeType", "mime_type", "media_type"]).is_some();
        (is_typed && node.has("data"))
            || node
                .any(&["source", "image", "image_url", "file_data", "audio"])
                .is_some()
    };
    (kind.ends_with("text") && node.get("text").is_string() && has_only(node, &OF_TEXT))
        || (is_media(&kind) && has_data())
        || is_link(&kind)
        || node.at("resource.text").is_some()
}

/// Arguments as a value, and whether they were text that failed to parse.
pub fn arguments(given: Node<'_>) -> (Value, bool) {
    match given.str() {
        None if given.is_some() => (given.to_value(), false),
        Some(text) if !text.trim().is_empty() => match Value::unpack(&text) {
            Some(value) => (value, false),
            None => (Value::String(text.into_owned()), true),
        },
        _ => (Value::Object(Vec::new()), false),
    }
}

/// What a tool returned, without its envelopes, and whether anything in it says that the call failed.
pub fn tool_result(result: Node<'_>) -> (Value, bool) {
    unwrap(result, MAX_UNWRAPPING)
}

fn unwrap(result: Node<'_>, depth: usize) -> (Value, bool) {
    const OF_ENVELOPE: [&str; 5] = [
        "content",
        "structuredContent",
        "structured_content",
        "is_error",
        "resultType",
    ];
    let blocks = result.get("content");
    let is_mcp = || {
        blocks.first().is_some() && blocks.items().all(is_block) && has_only(result, &OF_ENVELOPE)
    };
    if blocks.is_array() && (result.has("isError") || is_mcp()) {
        let structured = result.any(&["structuredContent", "structured_content"]);
        let shown = if blocks.first().is_some() {
            blocks
        } else {
            structured
        };
        let (value, failed) = unwrap(shown, depth);
        return (
            with_structured_content(value, structured),
            failed || result.any(&["isError", "is_error"]).is_true(),
        );
    }
    let text = match result.str() {
        Some(text) => text.into_owned(),
        None if result.one_or_many().next().is_some() && result.one_or_many().all(is_block) => {
            content_text(result)
        }
        None if result.is_some() => return (result.to_value(), reports_error(result)),
        None => String::new(),
    };
    let inner = (depth > 0 && may_be_envelope(&text))
        .then(|| Document::parse(text.as_str()).ok())
        .flatten();
    match inner.map(|inner| unwrap(inner.root(), depth - 1)) {
        Some((unwrapped @ Value::String(_), failed)) => (unwrapped, failed),
        Some((_, failed)) => (Value::String(text), failed),
        None => {
            let failed = looks_failed(&text);
            (Value::String(text), failed)
        }
    }
}

/// Appends the structured content to a short text that only summarises it.
fn with_structured_content(shown: Value, structured: Node<'_>) -> Value {
    const MAX_SUMMARY_LENGTH: usize = 500;
    let Some(text) = shown
        .as_str()
        .filter(|text| structured.is_some() && text.len() <= MAX_SUMMARY_LENGTH)
    else {
        return shown;
    };
    let rest = structured.to_value();
    let opening = text.lines().next().unwrap_or_default();
    let repeats = Value::unpack(text).is_some()
        || rest.any_scalar(&mut |leaf| leaf.text().starts_with(opening));
    let says_more = !repeats && rest.any_scalar(&mut |leaf| !text.contains(&*leaf.text()));
    if says_more {
        format!("{text}\n{rest:#}").into()
    } else {
        shown
    }
}

/// Whether a text opens like an envelope or an error object. Parsing every result would be slow.
fn may_be_envelope(text: &str) -> bool {
    let head = &text[..text.floor_char_boundary(48)];
    let first_key = head
        .strip_prefix(['{', '['])
        .and_then(|rest| rest.split('"').nth(1));
    // Gateways put their data first, and their verdict last.
    let has_verdict_last =
        || text[text.floor_char_boundary(text.len().saturating_sub(400))..].contains("success");
    (first_key == Some("data") && has_verdict_last())
        || matches!(
            first_key,
            Some(
                "successful"
                    | "successfull"
                    | "is_error"
                    | "type"
                    | "meta"
                    | "_meta"
                    | "content"
                    | "isError"
                    | "error"
                    | "object"
                    | "status"
                    | "success"
                    | "ok"
            )
        )
}

fn reports_error(result: Node<'_>) -> bool {
    let error = result.get("error");
    let states_error = error
        .filled()
        .is_some_and(|text| !matches!(text.as_str(), "false" | "0" | "{}" | "[]"));
    // Without a message, this may be the status of something that the call looked up.
    let is_refused = result.get("status").is("error")
        || result
            .any(&["success", "ok", "successful", "successfull"])
            .bool()
            == Some(false);
    states_error
        || result.any(&["isError", "is_error"]).is_true()
        || result.get("object").is("error")
        || (is_refused && result.any(&["message", "content"]).is_some())
}

/// Prefixes of the error messages of tools and frameworks.
const FAILURE_PREFIXES: [&str; 5] = [
    "Error",
    "ERROR",
    "MCP error",
    "Unknown action",
    "An error occurred while running the tool",
];

/// Whether a result's text looks like an error. Most formats have no error flag.
pub fn looks_failed(text: &str) -> bool {
    let text = text.trim_start();
    let after = FAILURE_PREFIXES
        .iter()
        .find_map(|word| text.strip_prefix(word));
    let is_python_error = text
        .strip_prefix("{'error': ")
        .is_some_and(|rest| rest.starts_with(['\'', '"']));
    is_python_error
        || text.starts_with("<tool_use_error>")
        || after.is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
}
