//! Teaching a judge, training a reviewer, and programs as raters.

use crate::sandbox::{REFUND, Sandbox};
use crate::server::Reply::Says;
use crate::server::{Reply, Server};
use crate::terminal::Terminal;

/// Serves both as a verdict and as a draft.
const FAIL: Reply =
    Says(r#"{"guidelines": ["Mind the card."], "outcome": {"reason": "No.", "value": "fail"}}"#);

fn judge(server: &Server, options: &str) -> String {
    format!(
        "judge --endpoint {} --judge-model m --concurrency 1 {options}",
        server.endpoint
    )
}

#[test]
fn a_judge_is_taught_on_the_tune_split_and_rated_on_the_other() {
    let sandbox = Sandbox::new();
    sandbox.run("label --filter split:tune outcome=pass --note from-tune");
    sandbox.run("label --filter split:test outcome=pass --note from-test");
    let server = Server::start(&[FAIL]);
    let said = sandbox.run(&judge(&server, "--learn"));
    assert!(
        said.contains("not shown to be better") && said.contains("fixed 0 and broke 0"),
        "{said}"
    );
    let requests = server.requests();
    assert!(
        requests
            .iter()
            .all(|request| !request.contains("from-test"))
    );
    let taught = requests
        .iter()
        .filter(|request| request.contains("Mind the card.") && request.contains("from-tune"));
    let settled = sandbox.json("list --filter @final:pass,fail");
    let held_out = sandbox.json("list --filter split:test");
    assert_eq!(
        taught.count(),
        held_out.iter().filter(|run| settled.contains(run)).count()
    );
    assert_eq!(
        std::fs::read_dir(sandbox.path("judges")).unwrap().count(),
        3
    );
    sandbox.run(&judge(&server, "--learn"));
    assert_eq!(server.requests().len(), requests.len());
}

#[test]
fn a_budget_stops_a_job_and_requests_carry_the_limit_and_the_extras() {
    let sandbox = Sandbox::new();
    let server = Server::start(&[FAIL]);
    let command = judge(
        &server,
        r#"--max-requests 2 --header x-team:lab --body {"seed":7}"#,
    );
    sandbox.says(&command, "budget of 2 requests is used up");
    sandbox.says(&command, "2 rated, 2 already done");
    let requests = server.requests();
    assert_eq!(requests.len(), 4);
    for part in ["x-team: lab", r#""seed":7"#, r#""max_tokens":4096"#] {
        assert!(requests[0].contains(part), "{part}");
    }
}

#[test]
fn a_programs_label_is_a_judges_and_nobodys_review() {
    let sandbox = Sandbox::new();
    sandbox.label_refund("--judge bot outcome=pass");
    let ratings = sandbox.json("export ratings");
    let own = Vec::from_iter(ratings.iter().filter(|rating| rating["rater"] == "bot"));
    assert!(
        own.len() == 1 && own[0]["kind"] == "judge" && own[0]["value"] == "pass",
        "{own:?}"
    );
    assert!(!sandbox.run("sample").contains("bot"));
}

#[test]
fn practice_shows_the_ruling_after_the_answer_and_stores_none() {
    let sandbox = Sandbox::new();
    sandbox.label_refund("--reviewer lead --ruling outcome=fail --note not-the-card");
    let before = sandbox.json("export ratings").len();
    let mut terminal = Terminal::open(&sandbox, "review --practice", &[]);
    terminal.wait_for("Guidelines").send("I");
    assert!(!terminal.wait_for("Plan").text().contains("not-the-card"));
    terminal
        .send("p")
        .wait_for("not-the-card")
        .wait_for("Your score: 0 of 1")
        .send("qq");
    assert_eq!(terminal.exit_code(), 0);
    assert_eq!(sandbox.json("export ratings").len(), before);
}

#[test]
fn tasks_end_with_what_came_of_the_review() {
    let sandbox = Sandbox::new();
    sandbox.run("label --task refund-lamp task=reject reason:ambiguous=yes");
    let said = sandbox.run("tasks");
    for part in [
        "0 accepted, 0 revised, 1 rejected",
        "ambiguous 1",
        "Without the rejected tasks",
    ] {
        assert!(said.contains(part), "{said}");
    }
}

#[test]
fn a_run_is_read_in_parts() {
    let sandbox = Sandbox::new();
    let lines = |options: &str| {
        sandbox
            .run(&format!("show --run {REFUND} --outline {options}"))
            .lines()
            .count()
    };
    assert_eq!(
        [lines(""), lines("--step 2-4"), lines("--step 7-99")],
        [8, 3, 2]
    );
}

#[test]
fn suspects_learn_from_other_tasks_and_never_from_their_own() {
    let sandbox = Sandbox::new();
    let steps = r#"[{"tool": "get_a"}, {"tool": "get_b"}, {"tool": "set_c"}, {"tool": "get_d"}]"#;
    let runs = (0..13)
        .map(|task| format!(r#"{{"task": "zq{task:02}", "outcome": "fail", "steps": {steps}}}"#));
    sandbox.write("own.jsonl", &Vec::from_iter(runs).join("\n"));
    let mark = |task: usize| {
        sandbox.run(&format!(
            "label own.jsonl --run zq{task:02} --step 3 step=wrong"
        ))
    };
    let explain = |task: usize| {
        sandbox
            .json(&format!("explain own.jsonl --run zq{task:02}"))
            .remove(0)
    };
    mark(0);
    assert_eq!(explain(0)["suspects"][0]["step"], 1);
    for task in 1..12 {
        mark(task);
    }
    assert_eq!(explain(12)["suspects"][0]["step"], 3);
    assert_eq!(explain(12)["suspect_accuracy"]["first_right"], 12);
}
