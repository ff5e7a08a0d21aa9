//! One conversation in every dialect and container. The libraries themselves wrote the fixtures.

use serde_json::{Value, json};

use super::variants::{one, told};
use crate::catalog::RunIndex;
use crate::testing::{Folder, in_project, load, problems};

#[test]
fn every_dialect_reads_alike_in_every_container() {
    for entry in std::fs::read_dir(in_project("tests/fixtures/dialects")).unwrap() {
        let path = entry.unwrap().path();
        let saved: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        let messages = saved
            .get("messages")
            .or(saved.get("contents"))
            .unwrap_or(&saved);
        let native = json!({"runjury": 1, "task": "t", "messages": messages}).to_string();
        let table = format!(
            "case_id,messages\nt,\"{}\"\n",
            messages.to_string().replace('"', "\"\"")
        );
        let folders = [
            Folder::with(&[("a.json", &native)]),
            Folder::with(&[("a.csv", &table)]),
        ];
        for catalog in [load(&path), folders[0].load(), folders[1].load()] {
            assert_eq!(problems(&catalog), "", "{path:?}");
            let steps = told(&catalog.open(RunIndex::new(0)).unwrap());
            let parts = Vec::from_iter(steps.split(" | "));
            assert_eq!(
                [parts[0], parts[2], parts[3]],
                ["Refund order O-1.", "refund→refunded", "It is refunded."],
                "{path:?}"
            );
            assert!(
                parts[1].starts_with("refund!")
                    && ["is locked.", "An error occurred"]
                        .iter()
                        .any(|text| parts[1].contains(text)),
                "{path:?}: {steps}"
            );
        }
    }
}

#[test]
fn rarer_shapes_are_read() {
    let tagged =
        r#"Wait. <tool_call>{"name": "a"}</tool_call><tool_call>{'name': 'b'}</tool_call>"#;
    let shown =
        json!({"type": "tool-pay", "toolCallId": "1", "state": "output-error", "errorText": "no"});
    let gemini = |result: Value| json!({"id": "1", "type": "gemini", "content": "hm", "toolCalls": [{"name": "ls", "result": result}]});
    let calls = json!([{"functionCall": {"name": "a"}}, {"functionCall": {"name": "b"}}]);
    let answer = |name| json!({"functionResponse": {"name": name, "response": {"output": name}}});
    for (log, expected) in [
        (
            json!([{"from": "gpt", "value": tagged}, {"from": "tool", "value": "<tool_response>x</tool_response><tool_response>y</tool_response>"}]),
            "Wait. | a→x | b→y",
        ),
        (
            json!([{"role": "assistant", "content": "<tool_call>{\"name\": \"a\"}</tool_call>"}, {"role": "user", "content": "What?"}]),
            "<tool_call>{\"name\": \"a\"}</tool_call> | What?",
        ),
        (
            json!([{"role": "assistant", "parts": [{"type": "step-start"}, shown]}]),
            "pay!no",
        ),
        (
            json!([{"sessionId": "s", "projectHash": "p"}, gemini(Value::Null), gemini("a.txt".into())]),
            "hm | ls→a.txt",
        ),
        (
            json!([{"role": "model", "parts": calls}, {"role": "user", "parts": [answer("b"), answer("a")]}]),
            "a→a | b→b",
        ),
        (
            json!([{"id": 1, "message": {"role": "user", "content": [{"text": "hi"}]}}]),
            "hi",
        ),
        (
            json!({"trajectory": [{"action": "edit 1:2", "observation": "Your proposed edit has introduced new syntax error(s)."}], "info": {}}),
            "edit!Your proposed edit has introduced new syntax error(s).",
        ),
    ] {
        assert_eq!(one(log), expected);
    }
}

#[test]
fn what_no_dialect_knows_is_kept_and_reported_once() {
    let record = json!({"messages": [{"role": "narrator", "content": [{"type": "poem", "lines": "roses"}]}, {"type": "mood", "is": "calm"}]});
    let catalog = Folder::with(&[(
        "a.jsonl",
        &format!(
            "{record}\n{record}\n{}",
            json!({"task_id": 1, "messages": [{"role": "user", "content": ""}]})
        ),
    )])
    .load();
    let said = problems(&catalog);
    for unknown in [
        "role \"narrator\"",
        "block \"poem\"",
        "record type \"mood\"",
        "yield no step",
    ] {
        assert_eq!(said.matches(unknown).count(), 1, "{said}");
    }
    let steps = told(&catalog.open(RunIndex::new(1)).unwrap());
    assert!(steps.contains("roses") && steps.contains("calm"), "{steps}");
}

#[test]
fn parquet_rows_reopen_from_any_group() {
    for name in ["nested.parquet", "text.parquet"] {
        let catalog = load(&in_project("tests/fixtures/tables").join(name));
        assert_eq!(problems(&catalog), "");
        let outcomes = Vec::from_iter(
            catalog
                .runs
                .iter()
                .map(|run| run.outcome().unwrap().as_str()),
        );
        assert_eq!(outcomes, ["pass", "fail", "pass", "fail", "pass"]);
        for at in [4, 0, 3] {
            assert_eq!(catalog.open(RunIndex::new(at)).unwrap().calls().count(), 1);
        }
        assert!(catalog.place(RunIndex::new(4)).ends_with(":5"));
    }
}

#[test]
fn a_damaged_parquet_file_never_panics() {
    let bytes = std::fs::read(in_project("tests/fixtures/tables/nested.parquet")).unwrap();
    let folder = Folder::with(&[]);
    for at in (4..bytes.len()).step_by(53) {
        let mut damaged = bytes.clone();
        damaged[at] ^= 0x55;
        folder.write("a.parquet", damaged);
        let catalog = folder.load();
        assert!(
            !catalog.runs.is_empty() || !catalog.problems.is_empty(),
            "byte {at}"
        );
    }
}

#[test]
fn a_bad_row_costs_only_itself_and_python_cells_are_read() {
    let table = "case_id;passed;messages\r\na;True;\"[{'role': 'user',\n 'content': 'hi'}]\"\r\nb;False\r\nc;0;\"[{'role': 'user', 'content': 'ho'}]\"\r\n";
    let catalog = Folder::with(&[("runs.csv", table)]).load();
    assert_eq!(
        Vec::from_iter(catalog.runs.iter().map(|run| run.id.as_str())),
        ["openai-chat/a", "openai-chat/c"]
    );
    assert!(
        problems(&catalog).contains("runs.csv:4: skipped: the row has 2 cells"),
        "{}",
        problems(&catalog)
    );
}
