//! With no option given, figures are fit to publish, and nothing is lost or leaked.

use serde_json::{Value, json};

use crate::sandbox::{REFUND, Sandbox, column};
use crate::server::{Reply, Server};
use crate::terminal::Terminal;

/// Replaces the sample study's data and settings with these records.
fn study_of(records: impl IntoIterator<Item = Value>) -> Sandbox {
    let sandbox = Sandbox::new();
    std::fs::remove_dir_all(sandbox.path("data")).unwrap();
    sandbox.write("runjury.toml", "");
    sandbox.write("runs.jsonl", &lines(records));
    sandbox
}

fn lines(records: impl IntoIterator<Item = Value>) -> String {
    records
        .into_iter()
        .map(|record| format!("{record}\n"))
        .collect()
}

fn run(task: usize, model: &str, outcome: Option<bool>) -> Value {
    json!({"task": format!("t{task}"), "model": model, "outcome": outcome, "steps": [{"tool": "get", "arguments": {"task": task}}]})
}

#[track_caller]
fn assert_near(figure: &Value, expected: f64) {
    assert!(
        (figure.as_f64().unwrap() - expected).abs() < 1e-9,
        "{figure} is not {expected}"
    );
}

/// The judge passes 90 runs and fails 10. Nine of its passes and all of its fails are drawn, and the human fails a
/// third of those passes.
#[test]
fn a_sample_out_of_proportion_is_weighted_in_every_figure() {
    let sandbox = study_of((0..100).map(|task| {
        let mut run = run(task, "m", None);
        run["ratings"] = json!([{"rater": "j", "kind": "judge", "value": if task < 90 { "pass" } else { "fail" }}]);
        run
    }));
    sandbox.run("sample --size 100");
    let mut sample: toml::Table = sandbox.read("sample.toml").parse().unwrap();
    let items = sample["runs"]["items"].as_array_mut().unwrap();
    let task_of = |item: &toml::Value| {
        item["run"]["id"].as_str().unwrap()[1..]
            .trim_end_matches("/m")
            .parse::<usize>()
            .unwrap()
    };
    items.retain(|item| !(9..90).contains(&task_of(item)));
    let mut labels = "item,rater,kind,question,value\n".to_owned();
    for item in items {
        let task = task_of(item);
        item["probability"] = if task < 9 { 0.1 } else { 1.0 }.into();
        labels += &format!(
            "t{task}/m,h,human,outcome,{}\n",
            if task < 6 { "pass" } else { "fail" }
        );
        if task >= 6 {
            let mode = if task < 9 {
                "semantic_error"
            } else {
                "syntactic_error"
            };
            labels += &format!("t{task}/m,h,human,failure:{mode},yes\n");
        }
    }
    sandbox.write("sample.toml", &sample.to_string());
    sandbox.write("labels.csv", &labels);

    let stats = sandbox.agreement("--question outcome --raters h,j");
    for (name, expected) in [
        ("agreement", 0.7),
        ("tpr", 1.0),
        ("tnr", 0.25),
        ("cohen_kappa", 2.0 / 7.0),
        ("tn", 10.0),
    ] {
        assert_near(&stats[name], expected);
    }
    assert_near(
        &sandbox.json("metrics --rater h")[0]["metrics"]["pass@1"],
        0.6,
    );
    let modes = sandbox.json("modes");
    let semantic = modes
        .iter()
        .find(|row| row["mode"] == "semantic_error")
        .unwrap();
    assert_near(&semantic["share"], 0.75);
    assert!(semantic["coverage"].is_null());
    let table = sandbox.run("agree --question outcome --raters h,j");
    assert!(
        table.contains("labelled by 1 annotator") && table.contains("weighted by the chance"),
        "{table}"
    );
}

#[test]
fn systems_are_ranked_on_the_tasks_that_they_share() {
    let steady = (0..40).map(|task| run(task, "steady", Some(task < 10)));
    let partial = (0..10).map(|task| run(task, "partial", Some(task < 7)));
    let sandbox = study_of(steady.chain(partial));
    let board = sandbox.json("metrics");
    assert_eq!(column(&board, "model"), ["steady", "partial"]);
    assert_eq!(column(&board, "ranked_value"), [json!(1), json!(0.7)]);
    assert!(
        sandbox
            .run("metrics")
            .contains("ranked on the 10 shared tasks")
    );

    sandbox.write(
        "more.jsonl",
        &lines([run(99, "apart", Some(true)), run(98, "apart", None)]),
    );
    let table = sandbox.run("metrics");
    assert!(
        table.contains("not ranked") && table.contains("1 of 2"),
        "{table}"
    );
}

#[test]
fn a_gate_fails_on_missing_verdicts_unless_that_is_allowed() {
    let sandbox = study_of((0..20).map(|task| run(task, "m", Some(true))));
    for (runs, scored) in [(2, 2), (20, 2)] {
        sandbox.write(
            "../new.jsonl",
            &lines((0..runs).map(|task| run(task, "m", (task < scored).then_some(true)))),
        );
        let gate = "compare runs.jsonl ../new.jsonl --max-drop 2%";
        assert_eq!(sandbox.outcome(gate).0, 1);
        sandbox.run(&format!("{gate} --allow-missing"));
    }
}

#[test]
fn a_table_reveals_its_runs_and_json_does_not() {
    for (command, is_blind) in [
        ("list --json", true),
        ("list --format csv", true),
        ("list", false),
        ("show", false),
        ("explain", false),
    ] {
        let sandbox = study_of([run(0, "m", Some(false))]);
        sandbox.run(command);
        Terminal::open(&sandbox, "review", &[])
            .wait_for("blind")
            .send("f")
            .wait_for("saved");
        let label = &sandbox.json("export labels")[0];
        assert_eq!(
            [&label["blind"], &label["aided"]],
            [is_blind, !is_blind],
            "{command}"
        );
    }
}

#[test]
fn an_unfinished_sample_is_masked_in_the_plain_explorer() {
    let sandbox = study_of((0..2).map(|task| run(task, "finch", Some(true))));
    sandbox.run("sample --size 1");
    Terminal::open(&sandbox, "", &[])
        .wait_for("your sample is hidden")
        .wait_for("run-")
        .wait_for("finch");
}

#[test]
fn the_programs_own_output_never_overrides_its_source() {
    let source = |planned: usize, passed: bool| {
        lines((0..2).map(|task| {
            let mut run = run(task, "m", Some(passed));
            run["plan"] = json!([{"tool": "get", "arguments": {"task": task + planned}}]);
            run
        }))
    };
    let sandbox = study_of([]);
    sandbox.write("runs.jsonl", &source(7, false));
    sandbox.run("label --task t0 task=reject");
    let commands = [
        "export tasks",
        "export runs",
        "export ratings --json",
        "export ratings --format csv",
        "list --json",
        "list --format csv",
        "tasks --json",
        "diff --json",
        "explain --json",
    ];
    for (at, (command, printed)) in commands
        .map(|command| (command, sandbox.run(command)))
        .into_iter()
        .enumerate()
    {
        let ending = if command.ends_with("csv") {
            "csv"
        } else {
            "jsonl"
        };
        sandbox.write(&format!("z{at}.{ending}"), &printed);
    }
    sandbox.write("runs.jsonl", &source(0, true));
    sandbox.run("label --task t0 task=");
    assert_eq!(sandbox.outcome("list --json"), (0, String::new()));
    let runs = sandbox.json("list");
    assert_eq!(
        [column(&runs, "outcome"), column(&runs, "diverges")],
        [[true; 2], [false; 2]]
    );
    assert_eq!(
        column(&sandbox.json("tasks"), "verdict"),
        [Value::Null, Value::Null]
    );
}

#[test]
fn starting_a_study_keeps_the_labels() {
    let sandbox = study_of([run(0, "m", None)]);
    std::fs::remove_file(sandbox.path("runjury.toml")).unwrap();
    sandbox.run("label . --run t0 failure:semantic_error=yes");
    sandbox.run("init --codebook none");
    assert_eq!(sandbox.json("list")[0]["label"], "fail");
    assert_eq!(sandbox.json("modes")[0]["name"], "Semantic error");
}

#[test]
fn a_bulk_label_spares_a_considered_one() {
    let sandbox = study_of((0..2).map(|task| run(task, "m", None)));
    sandbox.run("label --run t0 outcome=pass");
    sandbox.says(
        "label --filter id:* failure:semantic_error=yes",
        "Kept your own labels on 1 run",
    );
    sandbox.run("label --filter id:* outcome=fail");
    assert_eq!(column(&sandbox.json("list"), "label"), ["pass", "fail"]);
}

#[test]
fn a_report_replaces_only_a_report() {
    let sandbox = Sandbox::new();
    let report = format!("report -o ../page.html --example {REFUND}");
    sandbox.run(&report);
    sandbox.run(&report);
    sandbox.write("../page.html", "<!doctype html><p>My own page");
    assert_eq!(sandbox.outcome(&report).0, 1);
    assert!(sandbox.read("../page.html").ends_with("My own page"));
}

#[test]
fn an_abandoned_step_is_marked_and_counts_for_nothing() {
    let steps = json!([
        {"role": "user", "text": "Delete it.", "abandoned": true},
        {"tool": "delete_draft", "abandoned": true},
        {"role": "user", "text": "Keep it."},
    ]);
    let sandbox = study_of([json!({"task": "t", "plan": [], "steps": steps})]);
    let row = &sandbox.json("list")[0];
    assert_eq!(json!([row["calls"], row["diverges"]]), json!([0, false]));
    let shown = sandbox.run("show");
    assert!(
        shown.contains("instruction\n    Keep it.") && shown.contains("delete_draft (abandoned"),
        "{shown}"
    );
}

#[test]
fn a_secret_reaches_neither_a_judge_nor_a_report_and_stays_in_an_export() {
    let steps = json!([{"tool": "read", "result": "DB_PASSWORD=correct-h0rse"}, {"role": "assistant", "text": "It is correct-h0rse."}]);
    let sandbox = study_of([json!({"task": "t", "steps": steps})]);
    sandbox.run("report -o ../page.html --example t");
    for sent in [
        sandbox.run("judge --judge-model j --dry-run"),
        sandbox.read("../page.html"),
    ] {
        assert!(
            sent.contains("It is [secret 1].") && !sent.contains("h0rse"),
            "{sent}"
        );
    }
    assert!(sandbox.run("export runs").contains("correct-h0rse"));
}

#[test]
fn a_prompt_that_the_server_cuts_or_refuses_is_sent_again_in_parts() {
    const PASS: Reply = Reply::Says(r#"{"outcome": {"reason": "Whole.", "value": "pass"}}"#);
    const CUT: &str = r#"{"choices": [{"message": {"content": "{\"outcome\": \"fail\"}"}}], "usage": {"prompt_tokens": 2048}}"#;
    const REFUSAL: &str =
        r#"{"error": {"message": "the request exceeds the available context size"}}"#;
    for replies in [
        &[Reply::Raw("200 OK", CUT), PASS],
        &[Reply::Raw("400 Bad Request", REFUSAL), PASS],
    ] {
        let sandbox = study_of([
            json!({"task": "t", "steps": [{"tool": "read", "result": "Parcel left. ".repeat(2000)}]}),
        ]);
        let server = Server::start(replies);
        sandbox.run(&format!(
            "judge --judge-model j --endpoint {}",
            server.endpoint
        ));
        assert!(sandbox.read("judgements.jsonl").contains("Whole."));
        assert!(server.requests()[1].contains("That is part 1 of"));
    }
}

#[test]
fn a_judge_is_told_that_the_agent_never_saw_the_users_script() {
    let steps = json!([{"role": "user", "text": "Hello, I want my money back."}]);
    let sandbox = study_of([
        json!({"task": "t", "instruction": "You insist on a refund.", "checkpoints": ["Refuses"], "steps": steps}),
    ]);
    let prompt = sandbox.run("judge --judge-model j --dry-run");
    assert!(
        prompt.contains("The agent never saw it") && prompt.contains(": Refuses"),
        "{prompt}"
    );
}

#[test]
fn a_table_of_runs_is_read_as_people_type_it() {
    let sandbox = study_of([]);
    let messages = r#""[{""role"":""user"",""content"":""hi""}]""#;
    sandbox.write(
        "../runs.csv",
        &format!("Case ID;Model;Reward;Messages\nc1 ; m;1,0;{messages}\nc2;m;0,0;{messages}\n"),
    );
    let runs = sandbox.json("list ../runs.csv");
    assert_eq!(
        json!([
            column(&runs, "task"),
            column(&runs, "model"),
            column(&runs, "outcome")
        ]),
        json!([["c1", "c2"], ["m", "m"], [true, false]])
    );
}

#[test]
fn damage_in_a_table_of_ratings_is_reported() {
    let sandbox = study_of([]);
    for (rows, cause) in [
        (
            "b,h,hu\nman,outcome,fail\n".to_owned(),
            "broken over two lines",
        ),
        (",,\n".repeat(1_100_001), "rows in a row are blank"),
    ] {
        sandbox.write(
            "../ratings.csv",
            &format!("item,rater,kind,question,value\na,h,human,outcome,pass\n{rows}"),
        );
        let (status, said) = sandbox.outcome("files ../ratings.csv");
        assert!(status == 3 && said.contains(cause), "{status} {said}");
    }
}

#[test]
fn a_line_break_in_a_name_breaks_no_table() {
    let sandbox = study_of(["one\ntwo", "three"].map(|model| run(0, model, Some(false))));
    for command in ["explain", "diff", "metrics", "metrics --all"] {
        let printed = sandbox.run(command);
        assert!(
            printed.contains("one two") && !printed.contains("one\ntwo"),
            "{printed}"
        );
    }
}
