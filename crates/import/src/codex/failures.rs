//! Detects failed calls in a rollout, whose results have no error flag.

use std::collections::HashSet;

use runjury_model::json::{Document, Node};
use runjury_model::text::starts_with_any;

use super::rollout::Rollout;

/// How Codex's own refusals and errors begin.
const FAILURE_PREFIXES: [&str; 17] = [
    "apply_patch verification failed",
    "error:",
    "failed in sandbox",
    "failed to ",
    "tool call error",
    "execution error",
    "exec command rejected",
    "patch rejected",
    "aborted",
    "command timed out",
    "unsupported call",
    "unsupported custom tool call",
    "exec_command failed",
    "write_stdin failed",
    "err:",
    "sandbox error",
    "Script failed",
];

/// The ids of the calls that an event reports as failed.
pub(super) fn reported(rollout: Rollout<'_>) -> HashSet<String> {
    let ends = rollout
        .payloads("event_msg")
        .map(|event| event.get("item").or(event));
    ends.filter(|&end| has_failed(end))
        .map(|end| end.any(&["call_id", "id"]).text())
        .collect()
}

/// Whether an event or item that ends a call reports a failure.
pub(super) fn has_failed(end: Node<'_>) -> bool {
    end.at("result.Err").is_some()
        || end.at("result.Ok.isError").is_true()
        || end.at("result.isError").is_true()
        || end.get("success").bool() == Some(false)
        || end.get("status").is("failed")
        || end.get("status").is("declined")
        || end.get("exit_code").i64().is_some_and(|code| code != 0)
}

pub(super) fn output_shows_failure(output: &str) -> bool {
    let parsed = Document::parse(output).ok();
    let fields = parsed.as_ref().map(Document::root).unwrap_or_default();
    let code = fields.at("metadata.exit_code").i64();
    match code.or_else(|| stated_exit_code(output)) {
        Some(code) => code != 0,
        None => starts_with_any(output, &FAILURE_PREFIXES),
    }
}

fn stated_exit_code(output: &str) -> Option<i64> {
    let code = |line: &str| {
        let code = line
            .strip_prefix("Exit code: ")
            .or(line.strip_prefix("Process exited with code "))?;
        code.trim().parse().ok()
    };
    output.lines().take(5).find_map(code)
}
