//! The parts of a message's body, in every dialect.

use runjury_model::json::{Node, Value};
use runjury_model::{Call, Role};

use super::content::{is_link, is_media};
use super::{call, content_text, tool_result};

/// What one part of a message is.
pub enum Block {
    /// Text from the message's own speaker.
    Text(String),
    /// Text in another role, such as reasoning.
    RoleText(Role, String),
    Call {
        id: String,
        call: Call,
    },
    Result {
        id: String,
        tool: String,
        result: (Value, bool),
    },
    /// A block with no conversation content.
    Noise,
    Unknown {
        kind: String,
    },
}

const CALL_IDS: [&str; 7] = [
    "toolCallId",
    "tool_call_id",
    "toolUseId",
    "tool_use_id",
    "call_id",
    "callId",
    "id",
];
const TOOL_NAMES: [&str; 4] = ["name", "toolName", "tool_name", "tool"];
const ARGUMENTS: [&str; 7] = [
    "arguments",
    "input",
    "args",
    "tool_parameters",
    "parameters",
    "kwargs",
    "server_tool_call",
];

impl Block {
    pub fn of(block: Node<'_>) -> Self {
        if !block.is_object() {
            return Self::Text(content_text(block));
        }
        match block.any(&["type", "part_kind"]).str() {
            Some(kind) => Self::typed(&kind, block),
            None => Self::keyed(block),
        }
    }

    fn typed(kind: &str, block: Node<'_>) -> Self {
        let words = || content_text(block.any(&["text", "content", "value", "refusal"]));
        match kind {
            _ if kind.ends_with("text") => Self::Text(words()),
            "refusal" | "user-prompt" => Self::Text(words()),
            "system-prompt" => Self::RoleText(Role::System, words()),
            "thinking" | "reasoning" => Self::RoleText(Role::Reasoning, reasoning(block)),
            _ if kind.ends_with("tool_use") => Self::anthropic_call(block),
            _ if kind.ends_with("tool_result") => Self::anthropic_result(block),
            "tool-call" | "tool_call" | "toolCall" | "function_call" | "server_tool_call"
            | "builtin-tool-call" => {
                // LLaMA-Factory packs the call into a text.
                match block.get("value").unpacked() {
                    Some(packed) => Self::call(packed.root()),
                    None => Self::call(block),
                }
            }
            "retry-prompt" if !block.get("tool_name").is_some() => Self::Text(words()),
            "tool-result"
            | "tool-error"
            | "tool-return"
            | "builtin-tool-return"
            | "retry-prompt"
            | "tool_call_response"
            | "server_tool_call_response" => Self::result(kind, block),
            "tool-invocation" => Self::call(block.get("toolInvocation")),
            "step-start"
            | "fallback"
            | "redacted_thinking"
            | "redacted-reasoning"
            | "tool-approval-request"
            | "tool-approval-response" => Self::Noise,
            _ if kind.contains("tool") && block.has("toolCallId") => {
                Self::vercel_ui_call(kind, block)
            }
            "blob" | "uri" | "source-url" | "source-document" => {
                let detail = block.any(&["uri", "url", "title", "mime_type"]).text();
                Self::Text(format!("[{kind}, {detail}]"))
            }
            _ if is_media(kind)
                || is_link(kind)
                || kind == "resource"
                || block.get("text").is_string() =>
            {
                Self::Text(content_text(block))
            }
            _ => Self::Unknown { kind: kind.into() },
        }
    }

    /// Gemini and Bedrock give a block no type: its one filled key says what it is.
    fn keyed(block: Node<'_>) -> Self {
        let mut found = None;
        for (key, inner) in block.members().filter(|(_, inner)| inner.is_some()) {
            match &*key {
                "text" if block.get("thought").is_true() => {
                    return Self::RoleText(Role::Reasoning, inner.text());
                }
                "text" | "refusal" => return Self::Text(inner.text()),
                "reasoningContent" => {
                    return Self::RoleText(Role::Reasoning, inner.at("reasoningText.text").text());
                }
                "toolUse" | "functionCall" | "function_call" | "tool_call" => {
                    return Self::call(inner);
                }
                "tool_call_result" => return Self::haystack_result(inner),
                "toolResult" | "functionResponse" | "function_response" => {
                    return Self::result(&key, inner);
                }
                "executableCode" | "executable_code" => return Self::code(inner),
                "codeExecutionResult" | "code_execution_result" => return Self::code_result(inner),
                "inlineData" | "inline_data" | "fileData" | "file_data" | "image" | "document"
                | "video" => {
                    let detail = inner.any(&["mimeType", "mime_type", "format"]).text();
                    return Self::Text(format!("[{key}, {detail}]"));
                }
                "cachePoint" | "thoughtSignature" | "thought_signature" | "thought" => {}
                _ => found = found.or(Some(key)),
            }
        }
        match found {
            Some(key) => Self::Unknown { kind: key.into() },
            None => Self::Noise,
        }
    }

    fn call(entry: Node<'_>) -> Self {
        let (id, call) = listed_call(entry);
        Self::Call { id, call }
    }

    /// A call from Vercel's UI messages, which name the tool in the block's type.
    fn vercel_ui_call(kind: &str, block: Node<'_>) -> Self {
        let (id, mut call) = listed_call(block);
        if call.tool.is_empty() {
            call.tool = kind.trim_start_matches("tool-").into();
        }
        Self::Call { id, call }
    }

    fn anthropic_call(block: Node<'_>) -> Self {
        let mut call = call(
            &qualified(block, "server_name"),
            block.any(&["input", "arguments"]),
        );
        call.result = block
            .get("result")
            .some()
            .map(|result| tool_result(result).0);
        call.failed = block.get("error").filled().is_some();
        Self::Call {
            id: block.get("id").text(),
            call,
        }
    }

    fn anthropic_result(block: Node<'_>) -> Self {
        let content = block.any(&["content", "output"]);
        let (result, looks_failed) = tool_result(content);
        let is_refused = content.has("error_code")
            || content
                .get("return_code")
                .i64()
                .is_some_and(|code| code != 0);
        let failed = block.get("is_error").bool().unwrap_or(looks_failed) || is_refused;
        Self::Result {
            id: block.any(&CALL_IDS).text(),
            tool: String::new(),
            result: (result, failed),
        }
    }

    fn result(kind: &str, block: Node<'_>) -> Self {
        let given = block.any(&[
            "output",
            "result",
            "response",
            "content",
            "server_tool_call_response",
            "error",
        ]);
        let (result, looks_failed) = unwrap_result(given);
        let is_flagged = matches!(kind, "tool-error" | "retry-prompt")
            || block.get("isError").is_true()
            || block.get("status").is("error")
            || block
                .get("outcome")
                .str()
                .is_some_and(|outcome| outcome != "success");
        Self::Result {
            id: block.any(&CALL_IDS).text(),
            tool: block.any(&TOOL_NAMES).text(),
            result: (result, looks_failed || is_flagged),
        }
    }

    fn haystack_result(block: Node<'_>) -> Self {
        let (result, looks_failed) = tool_result(block.get("result"));
        Self::Result {
            id: block.at("origin.id").text(),
            tool: block.at("origin.tool_name").text(),
            result: (result, looks_failed || block.get("error").is_true()),
        }
    }

    fn code(code: Node<'_>) -> Self {
        let call = Call {
            tool: CODE_EXECUTION.into(),
            arguments: Value::object([("code", code.get("code").text().into())]),
            ..Call::default()
        };
        Self::Call {
            id: String::new(),
            call,
        }
    }

    fn code_result(result: Node<'_>) -> Self {
        let failed = result
            .get("outcome")
            .str()
            .is_some_and(|outcome| outcome != "OUTCOME_OK");
        Self::Result {
            id: String::new(),
            tool: CODE_EXECUTION.into(),
            result: (result.get("output").text().into(), failed),
        }
    }
}

/// Gemini's name for the tool that runs the code which it writes.
const CODE_EXECUTION: &str = "code_execution";

fn reasoning(block: Node<'_>) -> String {
    if block.get("redacted").is_true() {
        return block.get("summary").text();
    }
    content_text(block.any(&[
        "thinking",
        "reasoning",
        "text",
        "content",
        "value",
        "summary",
    ]))
}

/// Unwraps a result from Vercel, Bedrock or Gemini, and says whether it failed.
fn unwrap_result(given: Node<'_>) -> (Value, bool) {
    if given.get("type").is("execution-denied") {
        return (denial(given), true);
    }
    if let Some(kind) = given.get("type").str()
        && given.has("value")
        && given.members().count() <= 3
    {
        let is_wrapping = matches!(
            kind.trim_start_matches("error-"),
            "text" | "json" | "content"
        );
        if is_wrapping {
            let (result, looks_failed) = tool_result(given.get("value"));
            return (result, looks_failed || kind.starts_with("error-"));
        }
    }
    let is_alone = |node: Node<'_>| node.members().count() == 1;
    if is_alone(given) && given.has("output") {
        return tool_result(given.get("output"));
    }
    if given.items().count() == 1 && is_alone(given.first()) {
        let block = given.first();
        if let Some(inner) = block.any(&["text", "json"]).some() {
            return tool_result(inner);
        }
        if let Some(inner) = block.at("functionResponse.response").some() {
            return unwrap_result(inner);
        }
    }
    tool_result(given)
}

/// A call with its id, from any list of calls. Some lists hold each call's result too.
pub fn listed_call(entry: Node<'_>) -> (String, Call) {
    let function = entry.any(&["function", "custom"]);
    let holder = if function.is_object() {
        function
    } else {
        entry
    };
    let name = function.str().or_else(|| holder.any(&TOOL_NAMES).str());
    let mut call = call(&name.unwrap_or_default(), holder.any(&ARGUMENTS));
    call.malformed = (call.malformed && !entry.has("custom")) || entry.get("parse_error").is_some();
    if let Some(given) = entry.any(&["result", "output", "errorText"]).some() {
        let (result, looks_failed) = unwrap_result(given);
        call.result = Some(result);
        call.failed =
            looks_failed || entry.get("errorText").is_some() || entry.get("status").is("error");
    }
    if entry.get("state").is("output-denied") {
        (call.result, call.failed) = (Some(denial(entry.get("approval"))), true);
    }
    (entry.any(&CALL_IDS).text(), call)
}

/// The result of a call that the user did not allow.
fn denial(refusal: Node<'_>) -> Value {
    format!("Denied. {}", refusal.get("reason").text())
        .trim_end()
        .into()
}

/// The tool's name, as `server:tool` if the server is known.
pub(super) fn qualified(node: Node<'_>, server_key: &str) -> String {
    let name = node.get("name").text();
    let namespace = || {
        let namespace = node.get("namespace").str()?;
        let server = namespace.strip_prefix("mcp__")?;
        Some(server.trim_end_matches('_').to_owned())
    };
    match node.get(server_key).filled().or_else(namespace) {
        Some(server) => format!("{server}:{name}"),
        None => name,
    }
}
