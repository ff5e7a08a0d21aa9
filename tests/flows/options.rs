//! Each option does what its help says.

use std::fs::{self, File};
use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::sandbox::{REFUND, Sandbox};

/// These fields of each record.
fn fields(records: &[Value], names: &[&str]) -> Value {
    let row = |record: &Value| Value::from_iter(names.iter().map(|&name| record[name].clone()));
    records.iter().map(row).collect()
}

#[test]
fn a_run_can_stand_in_for_the_plan() {
    let sandbox = Sandbox::new();
    let diffs = sandbox.json(&format!("diff --against {REFUND}"));
    assert_eq!(diffs.len(), 6);
    let diverges =
        |id: &str| diffs.iter().find(|diff| diff["id"] == id).unwrap()["diverges"].clone();
    assert_eq!(diverges(REFUND), false);
    assert_eq!(diverges("office/refund-lamp/heron-large/1"), true);
}

#[test]
fn two_systems_are_compared_task_by_task() {
    let sandbox = Sandbox::new();
    let tasks = sandbox.json("metrics --compare heron-large,finch-small --filter suite:office");
    let mean = |side: &str| {
        let scores = tasks.iter().map(|task| task[side].as_f64().unwrap());
        scores.sum::<f64>() / 12.0
    };
    assert_eq!((tasks.len(), mean("first")), (12, 0.875));
    assert!(mean("second") < mean("first"));
    assert_eq!(sandbox.outcome("metrics --compare heron-large").0, 2);
}

#[test]
fn a_format_a_model_a_suite_and_an_encoding_can_be_stated() {
    let sandbox = Sandbox::new();
    fs::write(
        sandbox.path("../log.json"),
        b"{\"task\": \"caf\xe9\", \"messages\": [{\"role\": \"user\", \"content\": \"Hi\"}]}",
    )
    .unwrap();
    sandbox.says("list ../log.json", "name its encoding with --encoding");
    let names = ["format", "id"];
    assert_eq!(
        fields(&sandbox.json("list ../log.json --encoding koi8-r"), &names),
        json!([["openai-chat", "cafИ"]])
    );
    let forced =
        sandbox.json("list ../log.json --encoding latin1 --as openai-chat --model m --suite s");
    assert_eq!(forced[0]["format"], "openai-chat");
    assert_eq!(fields(&forced, &["suite", "model"]), json!([["s", "m"]]));
}

#[test]
fn an_answer_goes_to_its_step_or_checkpoint() {
    let sandbox = Sandbox::new();
    let label = |options: &str| sandbox.outcome(&format!("label --run {REFUND} {options}"));
    for options in [
        "--step 1 failure:semantic_error=yes",
        "--step 2 failure:syntactic_error=yes",
        "--checkpoint c2 outcome=partial",
        "--ruling outcome=fail",
    ] {
        assert_eq!(label(options), (0, String::new()), "{options}");
    }

    assert_eq!(
        fields(
            &sandbox.json("export labels"),
            &["item", "question", "step", "ruling"]
        ),
        json!([
            [REFUND, "failure:semantic_error", 1, false],
            [REFUND, "outcome", null, false],
            [REFUND, "failure:syntactic_error", 2, false],
            [format!("{REFUND}#c2"), "checkpoint", null, false],
            [REFUND, "outcome", null, true],
        ])
    );
    for (options, advice) in [
        ("--step 1 outcome=fail", "leave out --step"),
        ("failure:none=yes failure:semantic_error=yes", "contradicts"),
        ("checkpoint=pass", "pass --checkpoint"),
    ] {
        let (status, said) = label(options);
        assert!(status == 2 && said.contains(advice), "{options}: {said}");
    }
    sandbox.says(
        "label --task top-region reason:ambigous=yes",
        "not in the codebook",
    );
}

#[test]
fn a_scale_orders_the_labels_and_categories_do_not() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "../tone.csv",
        "item,question,a,b\n1,tone,low,mid\n2,tone,high,high\n3,tone,mid,mid\n",
    );
    let agree = |options: &str| {
        sandbox
            .json(&format!("agree ../tone.csv --raters a,b {options}"))
            .remove(0)
    };
    let ordered = agree("--scale low,mid,high");
    assert_eq!(ordered["labels"], json!(["low", "mid", "high"]));
    assert!((ordered["stats"]["cohen_kappa_linear"].as_f64().unwrap() - 4.0 / 7.0).abs() < 1e-9);
    let unordered = agree("--categories low,mid,high --positive mid");
    assert_eq!(
        fields(
            &[unordered["stats"].clone()],
            &["cohen_kappa_linear", "tp", "fp"]
        ),
        json!([[null, 1, 1]])
    );
}

#[test]
fn agreement_breaks_down_and_can_take_in_every_run() {
    let sandbox = Sandbox::new();
    let by_model = sandbox.json("agree --question outcome --raters example-a,harness --by model");
    assert_eq!(
        fields(&by_model, &["group"]),
        json!([["finch-small"], ["heron-large"], ["wren-medium"]])
    );
    sandbox.label_refund("outcome=fail failure:semantic_error=yes");
    sandbox.label_refund("outcome=pass --reviewer r2");
    let n = |options: &str| {
        let compared = "--question failure:semantic_error --raters r1,r2";
        sandbox.agreement(&format!("{compared} {options}"))["n"].take()
    };
    assert_eq!([n(""), n("--all-runs")], [0, 1]);
}

#[test]
fn an_export_counts_the_labels_that_it_leaves_out() {
    let sandbox = Sandbox::new();
    sandbox.label_refund("outcome=fail");
    sandbox.says("export labels data/heron-large.jsonl", "Left out 1 label");
}

#[test]
fn the_report_says_when_a_ruling_was_not_blind() {
    let sandbox = Sandbox::new();
    sandbox.label_refund("--ruling outcome=fail");
    sandbox.run("report --title Round-2 -o out.html");
    let page = sandbox.read("out.html");
    assert!(page.contains("<h1>Round-2</h1>") && page.contains("1 ruling, 1 of them not blind"));
}

#[test]
fn draws_at_the_same_time_are_all_kept() {
    let sandbox = Sandbox::new();
    let draws = [(); 4].map(|()| {
        sandbox
            .command("sample --size 5")
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    });
    for mut draw in draws {
        assert!(draw.wait().unwrap().success());
    }
    assert_eq!(sandbox.json("sample")[0]["assigned"], 20);
}

#[test]
fn a_run_that_cannot_be_unpacked_is_never_a_miss() {
    let sandbox = Sandbox::new();
    let mut packed = flate2::write::GzEncoder::new(
        File::create(sandbox.path("../big.jsonl.gz")).unwrap(),
        flate2::Compression::fast(),
    );
    for task in 0..200 {
        let run = json!({"task": task, "plan": [], "steps": [{"tool": "pay", "result": "needle ".repeat(3000)}]});
        writeln!(packed, "{run}").unwrap();
    }
    packed
        .finish()
        .unwrap()
        .set_modified(SystemTime::now() - Duration::from_secs(60))
        .unwrap();
    sandbox.run("label ../big.jsonl.gz --run 199 outcome=pass");

    for command in [
        "list ../big.jsonl.gz --filter needle",
        "tasks ../big.jsonl.gz",
        "export labels ../big.jsonl.gz",
    ] {
        let output = sandbox
            .command(command)
            .env("TMPDIR", "/nonexistent")
            .output()
            .unwrap();
        assert!(
            !output.status.success()
                && String::from_utf8_lossy(&output.stderr).contains("set TMPDIR"),
            "{command}"
        );
        assert!(!String::from_utf8_lossy(&output.stdout).contains("true"));
    }
}

#[test]
fn own_logs_load_with_the_suggested_mapping_and_files_accounts_for_them() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("own")).unwrap();
    sandbox.write(
        "own/a.json",
        r#"{"all": [{"id": "t", "log": [{"role": "user", "content": "hi"}], "passed": true}]}"#,
    );
    let (status, said) = sandbox.outcome("files own");
    assert_eq!(status, 3);
    let flags = said.split_once("add: ").unwrap().1.replace('\'', "");
    let file = &sandbox.json(&format!("files own {flags}"))[0];
    assert_eq!(file["status"], "read");
    assert_eq!(file["runs"], json!(1));
    assert_eq!(
        sandbox.json(&format!("list own {flags}"))[0]["outcome"],
        true
    );
    assert_eq!(sandbox.outcome("list own --map messages=nowhere").0, 1);
    assert_eq!(sandbox.outcome("list own --map colour=x").0, 2);
}
