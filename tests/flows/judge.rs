use std::fs;

use serde_json::Value;

use crate::sandbox::{REFUND, Sandbox, column};
use crate::server::Reply::*;
use crate::server::*;

const FAIL: Reply = Says(r#"{"outcome": {"reason": "Wrong method.", "value": "fail"}}"#);
const PASS: Reply = Says(r#"{"outcome": {"reason": "Fine.", "value": "pass"}}"#);

fn command(server: &Server, options: &str) -> String {
    format!(
        "judge --endpoint {} --judge-model m --concurrency 1 {options}",
        server.endpoint
    )
}

fn verdicts(sandbox: &Sandbox) -> Vec<Value> {
    let mut ratings = sandbox.json("export ratings");
    ratings.retain(|rating| rating["rater"].as_str().unwrap().starts_with("m@"));
    ratings
}

#[test]
fn passing_faults_are_retried() {
    let faults = &[
        Raw("429 Slow\r\nRetry-After: 0.01", "{}"),
        Cut,
        Raw("500 Oops\r\nRetry-After: 0.01", ""),
        Says("Hmm."),
        Stall,
        Raw("200 OK", "<html>"),
        FAIL,
    ];
    let (sandbox, server) = (Sandbox::new(), Server::start(faults));
    let options = format!("--filter id:{REFUND} --timeout 2");
    let (status, said) = sandbox.outcome(&command(&server, &options));
    assert!(
        status == 0
            && said.contains("1 rated")
            && said.contains("200 prompt and 20 completion tokens"),
        "{said}"
    );
    assert_eq!(server.requests().len(), 7);
    assert_eq!(verdicts(&sandbox)[0]["note"], "Wrong method.");
    assert!(server.requests()[0].starts_with("POST /v1/chat/completions "));
}

#[test]
fn runs_go_only_to_an_endpoint_whose_certificate_is_trusted() {
    let sandbox = Sandbox::new();
    let (server, certificate) = Server::encrypted(&[FAIL]);
    let (_, unrecognised) = Server::encrypted(&[FAIL]);
    let judge_trusting = |certificate: &str| {
        sandbox.write("../trusted.pem", certificate);
        let mut job = sandbox.command(&command(&server, &format!("--filter id:{REFUND}")));
        job.env("SSL_CERT_FILE", sandbox.path("../trusted.pem"));
        String::from_utf8(job.output().unwrap().stderr).unwrap()
    };

    let said = judge_trusting(&unrecognised);
    assert!(said.contains("SSL_CERT_FILE names certificates"), "{said}");
    assert!(server.requests().is_empty());

    let said = judge_trusting(&certificate);
    assert_eq!(verdicts(&sandbox).len(), 1, "{said}");
}

#[test]
fn an_unreadable_reply_is_unrated_and_never_a_zero() {
    let (sandbox, server) = (Sandbox::new(), Server::start(&[Says("A great success!")]));
    let options = format!("--filter id:{REFUND} --rubric checkpoints");
    let (status, said) = sandbox.outcome(&command(&server, &options));
    assert!(status == 1 && said.contains("--retry-unreadable"), "{said}");
    assert_eq!(column(&verdicts(&sandbox), "value"), ["unreadable"; 4]);
    assert_eq!(sandbox.outcome(&command(&server, &options)).0, 1);
    assert_eq!(server.requests().len(), 3);
    sandbox.outcome(&command(&server, &format!("{options} --retry-unreadable")));
    assert_eq!(server.requests().len(), 6);
}

#[test]
fn a_stopped_job_resumes_and_the_key_is_never_shown() {
    const REFUSAL: Reply = Raw("401 No", r#"{"error": {"message": "bad key s3cret-key"}}"#);
    let (sandbox, server) = (Sandbox::new(), Server::start(&[PASS, PASS, REFUSAL, PASS]));
    let job = command(&server, "--filter task:top-region");
    let stopped = sandbox
        .command(&job)
        .env("RUNJURY_JUDGE_KEY", "s3cret-key")
        .output()
        .unwrap();
    assert!(
        !stopped.status.success()
            && String::from_utf8_lossy(&stopped.stderr).contains("401: bad key [key]")
    );
    assert!(server.requests()[0].contains("Bearer s3cret"));
    let saved = sandbox.read("judgements.jsonl");
    fs::write(
        sandbox.path("judgements.jsonl"),
        [saved.as_bytes(), b"{\"item\": \"caf\xc3"].concat(),
    )
    .unwrap();
    sandbox.says(&job, "4 rated, 2 already done");
    assert_eq!((server.requests().len(), verdicts(&sandbox).len()), (7, 6));
}

#[test]
fn faults_that_waiting_cannot_mend_are_not_retried() {
    const NO_CREDIT: Reply = Raw(
        "429 No",
        r#"{"error": {"type": "insufficient_quota", "code": "other"}}"#,
    );
    const TOO_LONG: Reply = Raw(
        "500 No",
        r#"{"error": {"type": "exceed_context_size_error"}}"#,
    );
    for (replies, requests, advice) in [
        (&[NO_CREDIT], 1, "insufficient_quota"),
        (&[TOO_LONG], 6, "longer context"),
    ] {
        let (sandbox, server) = (Sandbox::new(), Server::start(replies));
        let (status, said) = sandbox.outcome(&command(&server, "--filter task:top-region"));
        assert!(status != 0 && said.contains(advice), "{said}");
        assert_eq!(server.requests().len(), requests);
        assert_eq!(verdicts(&sandbox).len(), 0);
    }
}

#[test]
fn two_prompts_are_two_raters_and_the_split_leaves_nothing_out() {
    let sandbox = Sandbox::new();
    sandbox.write("../prompt.txt", "Be harsh.\n{{ transcript }}");
    sandbox.run(&command(&Server::start(&[PASS]), "--filter split:test"));
    sandbox.run(&command(
        &Server::start(&[FAIL]),
        "--filter split:test --prompt ../prompt.txt",
    ));
    let raters: Vec<_> = verdicts(&sandbox)[..2]
        .iter()
        .map(|rating| rating["rater"].as_str().unwrap().to_owned())
        .collect();
    let stats = &sandbox.json(&format!(
        "agree --question outcome --raters harness,{} --versus {}",
        raters[0], raters[1]
    ))[0]["stats"];
    let tuning = sandbox.json("list --filter split:tune").len() as f64;
    assert_eq!(
        stats["mcnemar_only_a"].as_f64().unwrap()
            + stats["mcnemar_only_b"].as_f64().unwrap()
            + tuning,
        81.0
    );
}

#[test]
fn nothing_is_sent_without_an_endpoint_from_the_user() {
    let (sandbox, server) = (Sandbox::new(), Server::start(&[PASS]));
    assert_eq!(sandbox.outcome("judge --judge-model m").0, 2);
    let options = format!("--filter id:{REFUND} --rubric levels --dry-run");
    let prompts = sandbox.run(&command(&server, &options));
    insta::assert_snapshot!(prompts);
    assert!(server.requests().is_empty());
}

fn values(sandbox: &Sandbox) -> Vec<Value> {
    let mut ratings = verdicts(sandbox);
    ratings.retain(|rating| rating["stale"] == false);
    column(&ratings, "value")
}

#[test]
fn what_a_server_wraps_around_a_reply_is_read_rightly() {
    const LIST: Reply = Raw(
        "200 OK",
        r#"{"choices": [{"message": {"content": [{"type": "thinking", "text": "{\"outcome\": 1}"}, {"type": "text", "text": "{\"outcome\": 0}"}]}}]}"#,
    );
    const CUT: Reply = Raw(
        "200 OK",
        r#"{"choices": [{"finish_reason": "length", "message": {"content": "{\"outcome\": 1} but"}}]}"#,
    );
    const OUTAGE: Reply = Raw(
        "200 OK\r\nretry-after-ms: 1",
        r#"{"choices": [{"finish_reason": "error", "message": {"content": ""}}]}"#,
    );
    const NO_SCHEMAS: Reply = Raw(
        "400 No",
        r#"{"error": {"message": "response_format is not supported"}}"#,
    );
    let sandbox = Sandbox::new();
    let server = Server::start(&[NO_SCHEMAS, CUT, OUTAGE, LIST]);
    sandbox.run(&command(&server, &format!("--filter id:{REFUND}")));
    assert_eq!(values(&sandbox), ["fail"]);
    let requests = server.requests();
    let with_schema = requests.iter().map(|sent| sent.contains("json_schema"));
    assert_eq!(Vec::from_iter(with_schema), [true, false, false, false]);
}

#[test]
fn one_refused_run_is_skipped_but_the_same_refusal_of_all_stops_the_job() {
    const FORBIDDEN: Reply = Raw("403 No", r#"{"error": {"message": "no"}}"#);
    const DOWN: Reply = Raw("503 Down", "");
    for (replies, status, requests) in [
        (&[FORBIDDEN, PASS][..], 3, 6),
        (&[FORBIDDEN], 1, 5),
        (&[DOWN], 1, 5),
    ] {
        let (sandbox, server) = (Sandbox::new(), Server::start(replies));
        let (found, said) =
            sandbox.outcome(&command(&server, "--filter task:top-region --retries 0"));
        assert_eq!(
            (found, server.requests().len()),
            (status, requests),
            "{said}"
        );
    }
}

#[test]
fn no_file_but_a_judges_own_is_written_to() {
    let (sandbox, server) = (Sandbox::new(), Server::start(&[PASS]));
    let export = sandbox.run("export ratings --json");
    for text in [
        "{\n  \"task\": \"t\"\n}",
        r#"{"item": 1}"#,
        r#"{"task": "cut"#,
        "item,rater,value\n",
        &export,
    ] {
        sandbox.write("../other.json", text);
        assert_eq!(sandbox.outcome(&command(&server, "-o ../other.json")).0, 1);
        assert_eq!(sandbox.read("../other.json"), text);
    }
    assert!(server.requests().is_empty());
}

#[test]
fn a_job_notices_that_its_file_was_replaced() {
    let (sandbox, server) = (Sandbox::new(), Server::start(&[Stall, PASS]));
    let mut job = sandbox.command(&command(&server, "--filter task:top-region --timeout 2"));
    let job = job.stderr(std::process::Stdio::piped()).spawn().unwrap();
    while server.requests().is_empty() {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    sandbox.write("../new.jsonl", "");
    sandbox.rename("../new.jsonl", "judgements.jsonl");
    let ended = job.wait_with_output().unwrap();
    assert!(
        !ended.status.success() && String::from_utf8_lossy(&ended.stderr).contains("was replaced")
    );
}

#[test]
fn only_the_verdict_on_a_reworded_checkpoint_goes_stale_and_is_asked_again() {
    let sandbox = Sandbox::new();
    let server = Server::start(&[
        Says(r#"{"a": 1, "b": 1}"#),
        Says(r#"{"b": 0}"#),
        Says(r#"{"a": 0.5, "b": 0.5}"#),
    ]);
    let write = |wording: &str, answer: &str| {
        let checkpoints =
            serde_json::json!([{"id": "a", "text": "Greets"}, {"id": "b", "text": wording}]);
        let run = serde_json::json!({"task": "new", "checkpoints": checkpoints, "expected_answer": answer, "steps": [{"role": "user", "text": "Hi"}]});
        sandbox.write("new.jsonl", &run.to_string());
    };
    let job = command(&server, "--filter task:new --rubric checkpoints");
    write("Sends a receipt", "yes");
    sandbox.run(&job);
    write("Sends no email", "yes");
    assert_eq!(values(&sandbox), ["pass"]);
    assert_eq!(verdicts(&sandbox).len(), 2);
    sandbox.run(&job);
    assert_eq!(values(&sandbox), ["pass", "fail"]);
    assert!(!server.requests()[1].contains("Greets"));
    write("Sends no email", "no");
    assert!(values(&sandbox).is_empty());
    sandbox.run(&job);
    assert_eq!(values(&sandbox), ["partial"; 2]);
}

#[test]
fn answers_to_a_question_of_ones_own_filter_and_cite() {
    const YES: Reply = Says(r#"{"lied": {"reason": "r", "steps": [2, 99], "value": "yes"}}"#);
    let sandbox = Sandbox::new();
    let server = Server::start(&[YES, YES, Says(r#"{"lied": false}"#)]);
    let options = "--filter task:top-region --question lied --ask Lies?";
    sandbox.run(&command(&server, options));
    assert_eq!(sandbox.json("list --filter lied:yes").len(), 2);
    assert_eq!(sandbox.json("list --filter lied:false").len(), 4);
    assert_eq!(verdicts(&sandbox)[0]["cites"], serde_json::json!([2, 99]));
    assert_eq!(
        sandbox.outcome(&command(&server, "--question outcome")).0,
        2
    );
}

#[test]
fn a_judges_verdict_on_a_task_is_never_a_reviewers() {
    let sandbox = Sandbox::new();
    let server = Server::start(&[Says(
        r#"{"task": {"reason": "A typo.", "value": "reject"}}"#,
    )]);
    let options = "--filter task:cancel-duplicate --rubric task";
    sandbox.run(&command(&server, options));
    assert!(server.requests()[0].contains("O-3107"));
    assert_eq!(
        sandbox.json("tasks --filter task:cancel-duplicate")[0]["verdict"],
        Value::Null
    );
    sandbox.run("label --task cancel-duplicate task=revise");
    assert_eq!(
        sandbox.json("agree --question task")[0]["confusion"],
        serde_json::json!([[0, 0, 0], [0, 0, 1], [0, 0, 0]])
    );
}

#[test]
fn the_notes_on_earlier_parts_reach_the_verdict() {
    let sandbox = Sandbox::new();
    let server = Server::start(&[Says("<think>hm</think>Step 1 asks for a card."), FAIL]);
    let options = format!("--filter id:{REFUND} --max-chars 400");
    sandbox.run(&command(&server, &options));
    let requests = server.requests();
    assert!(requests.len() > 2);
    let last = requests.last().unwrap();
    assert!(last.contains("[part 1]\\nStep 1 asks for a card."));
    assert_eq!(values(&sandbox), ["fail"]);
}

#[test]
fn a_verdict_stays_off_another_models_run_of_the_same_transcript() {
    let (sandbox, server) = (Sandbox::new(), Server::start(&[PASS, FAIL]));
    for model in ["a", "b"] {
        sandbox.write(
            &format!("../{model}.json"),
            &format!(r#"{{"task": "t", "model": "{model}", "steps": [{{"tool": "pay"}}]}}"#),
        );
    }
    sandbox.run(&command(&server, "../a.json ../b.json -o ../out.jsonl"));
    assert_eq!(
        sandbox.json("export ratings ../a.json ../out.jsonl")[0]["value"],
        "pass"
    );
}

#[test]
fn a_task_is_judged_again_once_its_expected_answer_changes() {
    let sandbox = Sandbox::new();
    let server = Server::start(&[Says(r#"{"task": "reject"}"#), Says(r#"{"task": "accept"}"#)]);
    for (answer, verdict) in [(5, "reject"), (4, "accept")] {
        sandbox.write(
            "sum.json",
            &format!(r#"{{"task": "sum", "instruction": "2+2?", "expected_answer": "{answer}"}}"#),
        );
        sandbox.run(&command(&server, "--rubric task --filter task:sum"));
        assert_eq!(values(&sandbox), [verdict]);
    }
}
