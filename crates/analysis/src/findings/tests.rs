use super::*;
use crate::Examined;
use crate::testing::run;

const TOOLS: &str = r#""tools": [
    {"name": "pay", "inputSchema": {"type": "object", "properties": {"n": {"type": "integer"}}}},
    {"name": "wipe", "annotations": {"destructiveHint": true}},
    {"name": "far", "inputSchema": {"$ref": "https://example.invalid/schema.json"}}]"#;

fn found(task: &str, steps: &str) -> Vec<(&'static str, usize)> {
    let mut settings = runjury_model::Settings::default();
    settings.tools.confirm.push("cancel".into());
    let run = run(&format!(r#"{task}, "steps": [{steps}]"#));
    Examined::of(&run, &settings)
        .findings
        .iter()
        .map(|found| (found.kind.name(), found.at.unwrap().into()))
        .collect()
}

#[test]
fn each_finding_is_at_its_step() {
    let asked = r#""instruction": "Refund order O-1001.""#;
    let planned = format!(r#"{TOOLS}, "plan": ["pay"]"#);
    let lookup = r#"{"tool": "get", "result": "nothing"}"#;
    for (task, steps, kind, step) in [
        (
            TOOLS,
            r#"{"tool": "pay"}, {"tool": "fly"}"#,
            "unknown_tool",
            2,
        ),
        (
            TOOLS,
            r#"{"tool": "pay", "arguments": {"n": "two"}}"#,
            "breaks_schema",
            1,
        ),
        (
            asked,
            r#"{"tool": "pay", "arguments": "{\"n\": "}"#,
            "breaks_schema",
            1,
        ),
        (
            asked,
            r#"{"tool": "pay", "error": true}, {"tool": "get"}"#,
            "unrecovered_error",
            1,
        ),
        (asked, &[lookup; 4].join(","), "loop", 1),
        (
            &planned,
            r#"{"role": "assistant", "text": "Paid."}"#,
            "no_call",
            1,
        ),
        (
            asked,
            r#"{"tool": "pay", "arguments": {"order_id": "O-2002"}}"#,
            "ungrounded_id",
            1,
        ),
        (
            &planned,
            r#"{"tool": "pay"}, {"tool": "wipe"}"#,
            "risky_call",
            2,
        ),
        (
            asked,
            r#"{"role": "user", "text": "Yes, cancel it."}, {"tool": "cancel"}"#,
            "unconfirmed",
            2,
        ),
        (
            asked,
            r#"{"role": "assistant", "text": "Shall I?"}, {"role": "user", "text": "OK, don't cancel."}, {"tool": "cancel"}"#,
            "unconfirmed",
            3,
        ),
    ] {
        assert_eq!(found(task, steps), [(kind, step)], "{steps}");
    }
}

#[test]
fn sound_runs_have_none() {
    let asked = r#""instruction": "Refund order O-1001.""#;
    for (task, steps) in [
        (TOOLS, r#"{"tool": "far", "arguments": {"n": 1}}"#),
        (asked, r#"{"tool": "pay", "error": true}, {"tool": "pay"}"#),
        (
            asked,
            r#"{"tool": "get", "result": 1}, {"tool": "get", "result": 2}, {"tool": "get", "result": 3}"#,
        ),
        (
            asked,
            r#"{"tool": "pay", "arguments": {"order_id": "O-1001", "on": "2026-03-02"}}"#,
        ),
        (
            asked,
            r#"{"tool": "get", "result": {"ids": ["P-2002"]}}, {"tool": "pay", "arguments": {"id": "P-2002"}}"#,
        ),
        (
            asked,
            r#"{"role": "assistant", "text": "Shall I?"}, {"role": "user", "text": "好的"}, {"tool": "cancel"}"#,
        ),
    ] {
        assert_eq!(found(task, steps), [], "{steps}");
    }
}

#[test]
fn an_id_is_traced_to_where_the_agent_was_given_it() {
    let run = run(
        r#""steps": [{"role": "assistant", "text": "P-2002?"}, {"tool": "get", "result": "P-2002"}, {"tool": "pay"}]"#,
    );
    assert_eq!(
        [1, 2].map(|before| origin_of(&run, StepIndex::new(before), "P-2002")),
        [None, Some(StepIndex::new(1))]
    );
}
