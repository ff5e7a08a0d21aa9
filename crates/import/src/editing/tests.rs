use std::path::Path;

use runjury_model::{Task, TaskKey, TaskPart};

use super::*;

const TAU2: &str = r#"[
    {
        "id": "1",
        "user_scenario": {"instructions": {"domain": "shop", "reason_for_call": "Cancel it.", "known_info": "You are Al.", "unknown_info": null}},
        "evaluation_criteria": {
            "actions": [
                {"action_id": "1_0", "name": "cancel", "arguments": {"id": "A1", "fee": 1.50}, "info": null}
            ],
            "nl_assertions": ["Is polite."]
        }
    }
]
"#;
const PERSONA: &str = r#"[{"id": 1, "instruction": "Go.", "gt_annotation": {"tool_calling_sequence": "1. s:get: id='a'\n2. s:put: id=<from_1>, n=1", "summary": ["Gets"]}}]"#;
const BENCH: &str = r#"{"server_tasks": [{"tasks": [{"task_id": "1", "task_description": "Exact.", "fuzzy_description": "Loose."}]}]}"#;
const NATIVE: &str = "{\"task\": \"1\", \"plan\": [\"look\", {\"tool\": \"pay\", \"args\": {\"n\": 1}}], \"mine\": 1.0}\n{\"task\": \"2\"}\n";

fn amended(text: &str, changes: &Task) -> (String, Vec<Unwritten>) {
    let mut unwritten = Vec::new();
    let written = TaskFile::parse(text, Path::new("tasks.json"))
        .unwrap()
        .rewritten(&mut |mut record| {
            if record.key.id == "1" {
                unwritten = record.amend(changes)?;
            }
            Ok(Some(record))
        });
    (written.unwrap(), unwritten)
}

fn draft(text: &str) -> Draft {
    let record = TaskFile::parse(text, Path::new(""))
        .unwrap()
        .record(TaskKey::new("", "1"))
        .unwrap()
        .unwrap();
    Draft::of(&record.task().unwrap(), Some(record)).unwrap()
}

#[test]
fn a_correction_changes_its_own_bytes_alone() {
    for (text, changes, old, new) in [
        (
            TAU2,
            r#"{"plan": [{"tool": "cancel", "arguments": {"id": "B2", "fee": 1.5}}]}"#,
            "A1",
            "B2",
        ),
        (
            TAU2,
            r#"{"instruction": "Cancel it.\n\nYou are Bo."}"#,
            "Al.",
            "Bo.",
        ),
        (
            TAU2,
            r#"{"checkpoints": ["Is polite.", "Is brief."]}"#,
            r#""Is polite.""#,
            r#""Is polite.","Is brief.""#,
        ),
        (
            PERSONA,
            r#"{"plan": [{"tool": "s:get", "arguments": {"id": "a"}}, {"tool": "s:put", "arguments": {"id": {"$any": "from_1"}, "n": 2}}]}"#,
            "n=1",
            "n=2",
        ),
        (
            PERSONA,
            r#"{"checkpoints": ["Gets it"]}"#,
            "Gets",
            "Gets it",
        ),
        (BENCH, r#"{"instruction": "Looser."}"#, "Loose.", "Looser."),
        (
            NATIVE,
            r#"{"plan": ["look", {"tool": "pay", "arguments": {"n": 2}}]}"#,
            "\"n\": 1",
            "\"n\": 2",
        ),
    ] {
        assert_eq!(
            amended(text, &native::parse_task(changes).unwrap()),
            (text.replace(old, new), Vec::new()),
            "{changes}"
        );
    }
}

#[test]
fn what_a_format_cannot_hold_is_reported_and_not_written() {
    for (text, changes, lost) in [
        (
            TAU2,
            r#"{"plan": [{"tool": "cancel", "arguments": {"id": {"$any": ""}}}]}"#,
            Unwritten::Part(TaskPart::Plan),
        ),
        (
            TAU2,
            r#"{"plan": [{"tool": "cancel", "arguments": {"id": "A1", "fee": 1.5}, "optional": true}]}"#,
            Unwritten::Requirement,
        ),
        (
            TAU2,
            r#"{"instruction": "All new."}"#,
            Unwritten::Part(TaskPart::Instruction),
        ),
        (
            BENCH,
            r#"{"plan": ["look"]}"#,
            Unwritten::Part(TaskPart::Plan),
        ),
    ] {
        assert_eq!(
            amended(text, &native::parse_task(changes).unwrap()),
            (text.into(), vec![lost]),
            "{changes}"
        );
    }
}

#[test]
fn a_task_that_is_left_out_takes_its_line_with_it() {
    let file = TaskFile::parse(NATIVE, Path::new("")).unwrap();
    assert_eq!(
        file.rewritten(&mut |record| Ok((record.key.id == "2").then_some(record)))
            .unwrap(),
        "{\"task\": \"2\"}\n"
    );
}

#[test]
fn an_edit_goes_back_to_the_field_that_it_was_made_in() {
    let draft = draft(TAU2);
    let changes = draft
        .changes(
            &draft
                .text()
                .replace("\"unknown_info\": null", "\"unknown_info\": \"The id.\""),
        )
        .unwrap();
    assert_eq!(
        changes.instruction.as_deref(),
        Some("Cancel it.\n\nYou are Al.\n\nThe id.")
    );
    assert_eq!(
        amended(TAU2, &changes).0,
        TAU2.replace("\"unknown_info\": null", "\"unknown_info\": \"The id.\"")
    );
}

#[test]
fn a_draft_that_is_not_edited_changes_nothing() {
    for draft in [TAU2, PERSONA, BENCH, NATIVE].map(draft) {
        assert_eq!(draft.changes(&draft.text()).unwrap(), Task::default());
    }
}
