//! Other harnesses' files, each reduced to what matters.

use runjury_import::native::{StepForm, WrittenRun};
use serde_json::{Value, json};

use super::variants::{one, read};
use super::{fixtures, names};
use crate::catalog::RunIndex;
use crate::testing::{Folder, load, problems};

fn trajectory(instance: &str, model: &str) -> Value {
    let info = json!({"config": {"model": {"model_name": model}}});
    json!({"trajectory_format": "mini-swe-agent-1", "instance_id": instance, "info": info, "messages": [{"role": "user", "content": model}]})
}

#[test]
fn a_swe_bench_verdict_joins_the_nearest_trajectory() {
    let report = |resolved: bool| json!({"patch_exists": true, "resolved": resolved});
    let summary = json!({"submitted_ids": ["x"], "resolved_ids": ["x"], "unresolved_ids": []});
    let files = [
        ("a/trajs/x.traj.json", trajectory("x", "m1")),
        ("a/logs/x/report.json", report(false)),
        ("b/x.traj.json", trajectory("x", "org/m2")),
        ("org__m2.run.json", summary),
        ("c/x.traj.json", trajectory("x", "m3")),
        ("c/logs/y/report.json", json!({"y": report(true)})),
    ];
    assert_eq!(read(&files), ["fail: m1", "m3", "pass: org/m2"]);
}

#[test]
fn a_bfcl_run_passes_by_its_absence_only_from_scores_that_fit() {
    let result = |id, result: Value| json!({"id": id, "result": result, "input_token_count": 1});
    let results = json!([
        result("s_0", json!([{"play": "{}"}])),
        result("s_1", json!("[a.play(n=[1, ')']), stop()]"))
    ]);
    let scores = |total| {
        let failure = json!({"id": "s_1", "error": ["Wrong."], "possible_answer": [{"a.play": {"n": [[2]], "loud": ["", true]}}]});
        json!([{"accuracy": 0.5, "correct_count": 1, "total_count": total}, failure])
    };
    let with = |total| {
        read(&[
            ("result/m/live/BFCL_v4_s_result.json", results.clone()),
            ("score/m/live/BFCL_v4_s_score.json", scores(total)),
        ])
    };
    assert_eq!(with(2), ["pass: play→", "fail: a.play→ | stop→"]);
    assert_eq!(with(3), ["play→", "a.play→ | stop→"]);
}

fn openhands_events() -> Value {
    json!([
        {"id": 0, "source": "user", "action": "message", "args": {"content": "Fix it."}},
        {"id": 1, "source": "user", "action": "recall", "args": {}},
        {"id": 2, "source": "agent", "action": "run", "args": {"command": "make", "thought": "Building."}},
        {"id": 3, "source": "agent", "observation": "run", "cause": 2, "content": "no rule", "extras": {"metadata": {"exit_code": 2}}},
    ])
}

#[test]
fn openhands_events_are_steps_in_its_own_output_and_in_a_terminal_bench_trial() {
    let output =
        json!({"instance_id": "x", "history": openhands_events(), "report": {"resolved": true}});
    assert_eq!(one(output), "pass: Fix it. | Building. | run!no rule");
    let trial = json!({"id": "1", "task_id": "t", "trial_name": "t.1-of-1.r", "is_resolved": null, "parser_results": {"test_a": "failed"}});
    let folder = Folder::with(&[
        ("r/results.json", &json!({"results": [trial]}).to_string()),
        ("r/t/t.1-of-1.r/results.json", &trial.to_string()),
        (
            "r/t/t.1-of-1.r/agent-logs/events.json",
            &openhands_events().to_string(),
        ),
    ]);
    let catalog = folder.load();
    let run = &catalog.runs[RunIndex::new(0)];
    assert_eq!(
        (
            catalog.runs.len(),
            run.calls,
            run.outcome().unwrap().as_str()
        ),
        (1, 1, "fail")
    );
    assert_eq!(run.analysis.checkpoints[0].id, "test_a");
}

#[test]
fn a_langsmith_post_and_its_patch_are_one_span() {
    let asked = json!([[{"type": "human", "content": "Go."}]]);
    let reply = json!({"generations": [[{"message": {"type": "ai", "content": "", "tool_calls": [{"id": "c", "name": "find", "args": {}}]}}]]});
    let spans = json!([
        {"id": "b", "trace_id": "t", "dotted_order": "1.2", "run_type": "tool", "name": "find", "inputs": {"input": "{}"}},
        {"id": "a", "trace_id": "t", "dotted_order": "1.1", "run_type": "llm", "inputs": {"messages": asked}, "outputs": reply},
        {"id": "b", "trace_id": "t", "outputs": {"output": "found"}},
    ]);
    assert_eq!(one(spans), "Go. | find→found");
}

#[test]
fn expected_tools_are_plans_and_assertions_are_checkpoints() {
    let assertion = json!({"pass": false, "assertion": {"type": "tool-call-f1", "value": ["pay"]}});
    let output = json!([{"type": "function", "function": {"name": "buy", "arguments": "{}"}}]);
    let promptfoo = json!({"provider": {"id": "m"}, "vars": {"q": "Pay."}, "success": false, "response": {"output": output}, "gradingResult": {"componentResults": [assertion]}});
    let case = json!({"name": "t", "actualOutput": "Done.", "success": false, "toolsCalled": [{"name": "buy"}], "expectedTools": [{"name": "pay"}], "metricsData": [{"name": "Tools", "success": false}]});
    for (name, record) in [
        ("results.json", json!({"results": {"results": [promptfoo]}})),
        (
            ".deepeval/.latest_test_run.json",
            json!({"testRunData": {"testCases": [case]}}),
        ),
    ] {
        let catalog = Folder::with(&[(name, &record.to_string())]).load();
        let run = &catalog.runs[RunIndex::new(0)];
        assert_eq!(
            (run.calls, run.diverges(), run.analysis.checkpoints.len()),
            (1, Some(true), 1),
            "{name}"
        );
    }
}

#[test]
fn an_mcp_universe_report_gives_a_run_for_each_row() {
    let report = "## Benchmark Config\n**LLM:** host: m1\n## Benchmark Summary\n|**web/t.json**:| 1 | 1 | 0.5 |\n### Task\n- config: web/t.json\n  - Tool: search\n  - Eval id: 1\n  - Passed? <span>False<span>\n";
    let catalog = Folder::with(&[("report.md", report)]).load();
    let run = &catalog.runs[RunIndex::new(0)];
    assert_eq!(
        (run.id.as_str(), run.calls, run.outcome().unwrap().as_str()),
        ("mcp-universe/web/t/m1", 1, "fail")
    );
}

#[test]
fn a_harbor_task_folder_is_a_task_and_its_data_is_no_run() {
    let folder = Folder::with(&[
        (
            "sum/task.toml",
            "[metadata]\ndifficulty = 'easy'\nauthor_email = 'a@example.org'",
        ),
        ("sum/instruction.md", "Add them."),
        (
            "sum/tests/test_sum.py",
            "def helper(): ...\ndef test_total(): ...",
        ),
        ("sum/environment/data.json", r#"{"task": "x", "steps": []}"#),
    ]);
    let catalog = folder.load();
    let task = catalog.definition(&catalog.tasks[0]).unwrap();
    assert_eq!(
        (
            catalog.runs.len(),
            catalog.tasks.len(),
            task.fields.iter().count()
        ),
        (0, 1, 1)
    );
    assert_eq!(
        (
            task.instruction.as_deref(),
            task.checkpoints()[0].id.as_str()
        ),
        (Some("Add them."), "test_total")
    );
}

#[test]
fn a_mapping_joins_verdicts_from_a_second_file() {
    let mapping = "[[mapping]]\nfiles = 'runs.jsonl'\nmessages = 'ask + reply'\ntask = 'case'\nmodel = '$folder'\njoin = 'scores.json'\njoin_on = '$key'\noutcome = '$joined.ok'";
    let folder = Folder::with(&[
        ("runjury.toml", mapping),
        (
            "m1/runs.jsonl",
            "{\"case\": 1, \"ask\": \"Hi.\", \"reply\": \"Ho.\"}\n{\"case\": 2, \"ask\": \"A\", \"reply\": \"B\"}",
        ),
        (
            "m1/scores.json",
            r#"{"2": {"ok": true}, "1": {"ok": false}}"#,
        ),
    ]);
    let data = folder.ratings("r");
    let runs = data
        .catalog
        .runs
        .iter()
        .map(|run| format!("{} {}", run.id, run.outcome().unwrap()));
    assert_eq!(Vec::from_iter(runs), ["1/m1 fail", "2/m1 pass"]);
}

#[test]
fn a_retried_sample_and_a_folder_of_nothing_do_not_pass_in_silence() {
    let log = |status, sample: Value| json!({"status": status, "eval": {"task": "t", "model": "m"}, "samples": [sample]});
    let failed = json!({"id": 1, "started_at": "1", "error": {"message": "down"}, "messages": [{"role": "user", "content": "Go."}]});
    let retried = json!({"id": 1, "started_at": "2", "scores": {"s": {"value": "C"}}, "messages": [{"role": "user", "content": "Go."}]});
    let mut runs = read(&[
        ("1.json", log("error", failed)),
        ("2.json", log("success", retried)),
    ]);
    runs.sort();
    assert_eq!(runs, ["na: Go.", "pass: Go."]);
    assert!(
        problems(&Folder::with(&[("notes.md", "Hello.")]).load())
            .contains("skipped: no run, task or rating")
    );
}

#[test]
fn runs_written_as_messages_read_back_to_the_same_steps() {
    let outline = |run: &runjury_model::Run| {
        let step = |step: &runjury_model::Step| {
            (
                step.content_hash(),
                step.abandoned,
                step.call()
                    .map(|call| (call.failed, call.result_text().into_owned())),
            )
        };
        Vec::from_iter(run.steps.iter().map(step))
    };
    for name in names() {
        let catalog = load(&fixtures(&name));
        for index in catalog.indexes() {
            let run = catalog.open_identified(index).unwrap();
            let record = WrittenRun::with(run.clone(), StepForm::Messages, &[]).unwrap();
            let folder =
                Folder::with(&[("a.json", &runjury_model::json::to_string(&record).unwrap())]);
            assert_eq!(
                outline(&folder.load().open(RunIndex::new(0)).unwrap()),
                outline(&run),
                "{name}"
            );
        }
    }
}
