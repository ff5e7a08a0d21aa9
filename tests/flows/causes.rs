//! From failures to the table, and from two sets of runs to a gate.

use serde_json::json;

use crate::sandbox::{Sandbox, column};

/// One run of each task, with these outcomes.
fn runs(outcomes: &str) -> String {
    let run = |(task, outcome)| {
        let outcome = if outcome == 'p' { "pass" } else { "fail" };
        let run =
            json!({"task": format!("t{task}"), "model": "m", "outcome": outcome, "steps": []});
        format!("{run}\n")
    };
    outcomes.chars().enumerate().map(run).collect()
}

#[test]
fn the_tables_of_causes_read_as_their_snapshots() {
    let sandbox = Sandbox::new();
    insta::assert_snapshot!(
        sandbox.run("groups") + &sandbox.run("modes") + &sandbox.run("modes --format latex")
    );
}

#[test]
fn a_groups_id_filters_to_its_runs() {
    let sandbox = Sandbox::new();
    for group in sandbox.json("groups") {
        let id = group["group"].as_str().unwrap();
        let listed = sandbox.json(&format!("list --filter group:{id}"));
        assert_eq!(json!(column(&listed, "id")), group["runs"]);
    }
}

#[test]
fn a_run_takes_a_note_at_each_step() {
    let sandbox = Sandbox::new();
    sandbox.label_refund("--step 2 --note first");
    sandbox.label_refund("--step 3 --note second");
    let mut notes = sandbox.json("export notes");
    notes.retain(|note| note["rater"] == "r1");
    let written = Vec::from_iter(notes.iter().map(|note| json!([note["step"], note["note"]])));
    assert_eq!(written, [json!([2, "first"]), json!([3, "second"])]);
}

#[test]
fn labels_given_in_bulk_stay_out_of_agreement_unless_asked_for() {
    let sandbox = Sandbox::new();
    sandbox.write("../a.jsonl", &runs("ppff"));
    sandbox.run("label ../a.jsonl --filter task:t2,t3 outcome=fail");
    sandbox.run("label ../a.jsonl --run t0 outcome=pass");
    let items = |options| {
        sandbox.agreement(&format!("../a.jsonl --question outcome {options}"))["n"].take()
    };
    assert_eq!([items(""), items("--with-bulk")], [1, 3]);
}

#[test]
fn compare_gates_on_a_fall_and_on_no_data() {
    let sandbox = Sandbox::new();
    sandbox.write("../base.jsonl", &runs("pppfp"));
    sandbox.write("../new.jsonl", &runs("pffp"));
    sandbox.write("../other.jsonl", &runs("p").replace("t0", "elsewhere"));

    let line = &sandbox.json("compare ../base.jsonl ../new.jsonl")[0];
    let fields =
        ["tasks", "only_base", "difference", "regressed", "fixed"].map(|field| line[field].clone());
    assert_eq!(json!(fields), json!([4, 1, -0.25, ["t1", "t2"], ["t3"]]));

    let status = |new, drop| {
        let command =
            format!("compare ../base.jsonl ../{new}.jsonl --allow-missing --max-drop {drop}");
        sandbox.outcome(&command).0
    };
    assert_eq!(status("new", "0.25"), 0);
    assert_eq!(status("new", "20%"), 4);
    assert_eq!(status("other", "1"), 1);
}
