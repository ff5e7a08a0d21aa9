//! Message content, arguments and tool results, in the many wrappings that they come in.

use crate::json::{Document, Node, Value};

/// An MCP result can hold another as text, and that one a third.
const MAX_UNWRAPPING: usize = 4;

/// The text of a string, a content block or a list of blocks. Media become placeholders.
pub fn content_text(content: Node<'_>) -> String {
    if content.is_array() {
        let parts: Vec<_> = content.items().map(content_text).filter(|part| !part.is_empty()).collect();
        return parts.join("\n");
    }
    let text = content.get("text").or(content.at("resource.text"));
    let kind = content.get("type").str().unwrap_or_default();
    if text.is_string() {
        text.text()
    } else if kind == "redacted_thinking" {
        String::new()
    } else if is_media(&kind) {
        let media_type = content.any(&["mimeType", "media_type"]).or(content.at("source.media_type"));
        let link = content.at("source.path").or(content.at("source.url")).or(content.at("image_url.url"));
        let link = link.filled().filter(|link| !link.starts_with("data:"));
        let size = Some(content.raw().len() * 3 / 4096).filter(|&kb| kb > 0).map(|kb| format!("{kb} KB"));
        let detail = link.or(size).map(|detail| format!(", {detail}")).unwrap_or_default();
        format!("[{}{detail}]", media_type.str().unwrap_or(kind))
    } else {
        content.text()
    }
}

fn is_media(kind: &str) -> bool {
    matches!(
        kind.trim_start_matches("input_"),
        "image" | "image_url" | "audio" | "video" | "document" | "file"
    )
}

fn is_block(node: Node<'_>) -> bool {
    let kind = node.get("type").str().unwrap_or_default();
    let has_data =
        || ["data", "source", "image", "image_url", "file_data", "audio"].iter().any(|key| node.has(key));
    (kind.ends_with("text") && node.get("text").is_string())
        || (is_media(&kind) && has_data())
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
    let blocks = result.get("content");
    let is_mcp = || blocks.first().is_some() && blocks.items().all(is_block) && result.members().count() <= 3;
    if blocks.is_array() && (result.has("isError") || is_mcp()) {
        let (value, failed) =
            unwrap(if blocks.first().is_some() { blocks } else { result.get("structuredContent") }, depth);
        return (value, failed || result.get("isError").is_true());
    }
    let text = match result.str() {
        Some(text) => text.into_owned(),
        None if result.one_or_many().next().is_some() && result.one_or_many().all(is_block) => {
            content_text(result)
        }
        None if result.is_some() => return (result.to_value(), reports_error(result)),
        None => String::new(),
    };
    let inner = (depth > 0 && may_hide_more(&text)).then(|| Document::parse(text.as_str()).ok()).flatten();
    match inner.map(|inner| unwrap(inner.root(), depth - 1)) {
        Some((unwrapped @ Value::String(_), failed)) => (unwrapped, failed),
        Some((_, failed)) => (Value::String(text), failed),
        None => {
            let failed = looks_failed(&text);
            (Value::String(text), failed)
        }
    }
}

/// Whether a text opens like an envelope or an error object. Parsing every result would be slow.
fn may_hide_more(text: &str) -> bool {
    let head = &text[..text.floor_char_boundary(48)];
    let first_key = head.strip_prefix(['{', '[']).and_then(|rest| rest.split('"').nth(1));
    matches!(
        first_key,
        Some("type" | "meta" | "_meta" | "content" | "isError" | "error" | "object" | "status")
    )
}

fn reports_error(result: Node<'_>) -> bool {
    let error = result.get("error");
    let states_error =
        error.filled().is_some_and(|text| !matches!(text.as_str(), "false" | "0" | "{}" | "[]"));
    states_error || result.get("object").is("error")
}

/// Most formats have no error flag, and most tools start a failure with this word.
pub fn looks_failed(text: &str) -> bool {
    let text = text.trim_start();
    let after =
        ["Error", "ERROR", "MCP error", "Unknown action"].iter().find_map(|word| text.strip_prefix(word));
    after.is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
}
