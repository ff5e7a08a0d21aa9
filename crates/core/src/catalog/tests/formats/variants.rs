//! What the formats' tools write less often, each reduced to the lines that matter.

use runjury_model::{Body, Run, Step};
use serde_json::{Value, json};

use crate::testing::Folder;

/// A call is `tool→result`, with `!` in place of the arrow if it failed. A sub-agent's step starts with `>`.
pub(super) fn told(run: &Run) -> String {
    let step = |step: &Step| {
        let said = match &step.body {
            Body::Message { text, .. } => text.clone(),
            Body::Call(call) => {
                format!(
                    "{}{}{}",
                    call.tool,
                    if call.failed { '!' } else { '→' },
                    call.result_text()
                )
            }
        };
        format!("{}{said}", if step.parent.is_some() { ">" } else { "" })
    };
    run.steps.iter().map(step).collect::<Vec<_>>().join(" | ")
}

/// Each run's outcome and steps. A list is written as JSON Lines.
pub(super) fn read(files: &[(&str, Value)]) -> Vec<String> {
    let folder = Folder::with(&[]);
    for (name, content) in files {
        let lines = content
            .as_array()
            .map(|lines| lines.iter().map(|line| format!("{line}\n")).collect());
        folder.write(name, lines.unwrap_or(content.to_string()));
    }
    let catalog = folder.load();
    let run = |at: crate::catalog::RunIndex| {
        let outcome = catalog.runs[at]
            .outcome()
            .map(|outcome| format!("{outcome}: "))
            .unwrap_or_default();
        outcome + &told(&catalog.open(at).unwrap())
    };
    catalog.indexes().map(run).collect()
}

pub(super) fn one(content: Value) -> String {
    read(&[("run.json", content)]).join("\n")
}

#[test]
fn harbor_counts_every_trial_and_joins_continuations() {
    let trial = |task, reward: Value| {
        let error = reward
            .is_null()
            .then(|| json!({"exception_message": "timed out"}));
        let verifier = json!({"rewards": {"reward": reward}});
        json!({"task_name": task, "trial_name": task, "agent_info": {}, "verifier_result": verifier, "exception_info": error})
    };
    let calls = ["cd", "test"].map(|name| json!({"tool_call_id": name, "function_name": name}));
    let typed = json!({"source": "agent", "tool_calls": calls, "observation": {"results": [{"content": "ok"}]}});
    let first = json!({"schema_version": "ATIF-v1.6", "steps": [{"message": "go"}], "continued_trajectory_ref": "more.json"});
    let second = json!({"schema_version": "ATIF-v1.6", "steps": [{"message": "go", "is_copied_context": true}, typed]});
    let files = [
        ("a/result.json", trial("a", json!(1))),
        ("a/agent/trajectory.json", first),
        ("a/agent/more.json", second),
        ("b/result.json", trial("b", Value::Null)),
    ];
    assert_eq!(
        read(&files),
        [
            "pass: go | cd→[see the last call of this turn] | test→ok",
            "fail: "
        ]
    );
}

fn inspect(sample: Value) -> Value {
    json!({"eval": {"task": "t", "model": "m"}, "samples": [sample]})
}

#[test]
fn inspect_passes_only_a_full_score_from_the_scorer_that_says_right_or_wrong() {
    for (scores, outcome) in [
        (json!({"s": {"value": "P"}}), "fail: "),
        (
            json!({"f1": {"value": 0}, "match": {"value": "C"}}),
            "pass: ",
        ),
        (json!({"length": {"value": 7}}), ""),
    ] {
        assert_eq!(one(inspect(json!({"id": 1, "scores": scores}))), outcome);
    }
}

#[test]
fn inspect_calls_known_only_from_events_keep_their_place() {
    let event = |id| json!({"event": "tool", "id": id, "function": id, "result": "ok"});
    let messages = json!([
        {"role": "user", "content": "go"},
        {"role": "assistant", "content": "guess"},
        {"role": "user", "content": "wrong"},
        {"role": "assistant", "content": "hm", "tool_calls": [{"id": "pay", "function": "pay"}]},
    ]);
    let sample = json!({"id": 1, "messages": messages, "events": [event("submit"), event("pay")]});
    assert_eq!(
        one(inspect(sample)),
        "go | guess | submit→ok | wrong | hm | pay→"
    );
}

/// Spans as their times and attributes.
fn trace(spans: &[(u64, u64, Value)]) -> Value {
    let span = |(start, end, attributes): &(u64, u64, Value)| {
        let context = json!({"trace_id": 1, "span_id": start});
        json!({"context": context, "start_time": start, "end_time": end, "attributes": attributes})
    };
    json!({"spans": spans.iter().map(span).collect::<Vec<_>>()})
}

fn exchange(operation: &str, inputs: &[&Value], output: &Value) -> Value {
    json!({"gen_ai.operation.name": operation, "gen_ai.input.messages": inputs, "gen_ai.output.messages": [output]})
}

#[test]
fn spans_keep_words_that_are_said_twice_and_an_agent_answers_last() {
    let say = |role, text| json!({"role": role, "content": text});
    let [yes, sure, done] = [
        say("user", "yes"),
        say("assistant", "sure?"),
        say("assistant", "done"),
    ];
    let spans = [
        (1, 9, exchange("invoke_agent", &[&yes], &done)),
        (2, 3, exchange("chat", &[&yes], &sure)),
        (4, 5, exchange("chat", &[&yes, &sure, &yes], &sure)),
    ];
    assert_eq!(one(trace(&spans)), "yes | sure? | yes | sure? | done");
}

#[test]
fn model_spans_fill_in_what_tool_spans_lack() {
    let ask = |id| json!({"parts": [{"type": "tool_call", "id": id, "name": id}]});
    let answer =
        |id, text| json!({"parts": [{"type": "tool_call_response", "id": id, "response": text}]});
    let tool = json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "pay", "gen_ai.tool.call.id": "pay"});
    let spans = [
        (1, 2, exchange("chat", &[], &ask("pay"))),
        (3, 4, tool),
        (
            5,
            6,
            exchange("chat", &[&answer("pay", "paid")], &ask("fly")),
        ),
        (
            7,
            8,
            exchange("chat", &[&answer("fly", "Error: no such tool")], &json!({})),
        ),
    ];
    assert_eq!(one(trace(&spans)), "pay→paid | fly!Error: no such tool");
}

#[test]
fn claude_code_sub_agents_are_known_by_their_prompts() {
    let line = |id: &str, parent: Option<&str>, is_side: bool, content: Value| {
        let role = if parent.is_none() && is_side {
            "user"
        } else {
            "assistant"
        };
        let message = json!({"role": role, "content": content});
        json!({"type": role, "sessionId": "s", "uuid": id, "parentUuid": parent, "isSidechain": is_side, "message": message})
    };
    let tasks = ["a", "b", "c"]
        .map(|id| json!({"type": "tool_use", "id": id, "name": "Task", "input": {"prompt": id}}));
    let session = json!([
        line("1", None, false, json!(tasks)),
        line("2", None, true, json!("b")),
        line("3", None, true, json!("a")),
        line("4", Some("2"), true, json!("did b")),
    ]);
    let interrupted = json!([line("5", None, true, json!("c"))]);
    let runs = read(&[
        ("s.jsonl", session),
        ("s/subagents/agent-1.jsonl", interrupted),
    ]);
    assert_eq!(runs, ["Task→ | >a | Task→ | >b | >did b | Task→ | >c"]);
}

#[test]
fn agents_logs_say_which_commands_failed() {
    let call = json!({"type": "function_call", "call_id": "1", "name": "run"});
    let output = json!({"type": "function_call_output", "call_id": "1", "output": "no"});
    let item = |payload: &Value| json!({"type": "response_item", "payload": payload});
    let refusal =
        json!({"type": "event_msg", "payload": {"call_id": "1", "result": {"Err": "no"}}});
    let exited = json!({"type": "function_call_output", "call_id": "1", "output": "no", "extra": {"returncode": 1}});
    let mini = json!({"trajectory_format": "mini-swe-agent-1.1", "messages": [{"output": [call]}, exited]});
    let failed =
        json!({"type": "function_call_output", "call_id": "1", "output": "no", "status": "failed"});
    for log in [
        json!([item(&call), refusal, item(&output)]),
        mini,
        json!([call, failed]),
    ] {
        assert_eq!(one(log), "run!no");
    }
}

#[test]
fn only_envelopes_are_unwrapped() {
    let block = json!({"type": "text", "text": "2 rows"});
    for (result, shown) in [
        (
            json!({"content": [block], "structuredContent": {"result": [block]}}),
            "→2 rows",
        ),
        (
            json!({"content": [block], "structuredContent": 7}),
            "→2 rows\n7",
        ),
        (
            json!({"type": "text", "text": "hi", "author": "x"}),
            r#"→{"type":"text","text":"hi","author":"x"}"#,
        ),
        (
            json!({"success": false, "message": "no"}),
            r#"!{"success":false,"message":"no"}"#,
        ),
        (
            json!({"status": "error", "job": 1}),
            r#"→{"status":"error","job":1}"#,
        ),
    ] {
        let call = json!({"role": "assistant", "tool_calls": [{"name": "f"}]});
        assert_eq!(
            one(json!([call, {"role": "tool", "content": result.to_string()}])),
            format!("f{shown}")
        );
    }
}

#[test]
fn an_eval_set_may_give_its_calls_as_events() {
    let events = json!([{"content": {"parts": [{"function_call": {"name": "pay"}}]}}]);
    let case = json!({"eval_id": "c", "conversation": [{"intermediate_data": {"invocation_events": events}}]});
    let folder = Folder::with(&[("set.json", &json!({"eval_cases": [case]}).to_string())]);
    let catalog = folder.load();
    assert_eq!(
        catalog.definition(&catalog.tasks[0]).unwrap().plan.unwrap()[0].title(),
        "pay"
    );
}
