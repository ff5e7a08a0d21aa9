//! Versions of a benchmark's task file, and the way back to it.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::terminal::Terminal;

fn task(id: &str, order: &str) -> Value {
    json!({
        "id": id,
        "user_scenario": {"instructions": {"domain": "shop", "reason_for_call": format!("Cancel what I bought on day {id}.")}},
        "evaluation_criteria": {"actions": [{"action_id": "0", "name": "cancel_order", "arguments": {"order_id": order}}]},
    })
}

/// The old version has tasks 1 to 3, and a run of the first. The new one mends 1, drops 3 and adds 4.
fn versions() -> Sandbox {
    let sandbox = Sandbox::new();
    let old = json!([
        task("1", "O-1111"),
        task("2", "O-2222"),
        task("3", "O-3333")
    ]);
    let run = json!({"task_id": "1", "termination_reason": "user_stop", "messages": [{"role": "user", "content": "Hi"}]});
    let info = json!({"environment_info": {"domain_name": "shop"}, "agent_info": {"llm": "m"}});
    sandbox.write("../old.json", &format!("{old:#}\n"));
    sandbox.write(
        "../new.json",
        &json!([
            task("1", "O-1112"),
            task("2", "O-2222"),
            task("4", "O-4444")
        ])
        .to_string(),
    );
    sandbox.write(
        "../results.json",
        &json!({"info": info, "tasks": old, "simulations": [run]}).to_string(),
    );
    sandbox
}

#[test]
fn since_names_the_changes_the_stale_verdicts_and_the_old_runs() {
    let sandbox = versions();
    sandbox.run("label ../old.json --task 1 task=accept");
    insta::assert_snapshot!(sandbox.run("tasks ../new.json ../results.json --since ../old.json"));
    sandbox.says("diff ../old.json ../new.json", "--since");
}

#[test]
fn a_newer_task_file_beside_old_results_is_mentioned_and_can_be_chosen() {
    let sandbox = versions();
    let export = "export tasks ../new.json ../results.json --filter task:1";
    sandbox.says(export, "--task-version file");
    assert!(sandbox.run(export).contains("O-1111"));
    assert!(
        sandbox
            .run(&format!("{export} --task-version file"))
            .contains("O-1112")
    );
}

#[test]
fn an_edit_reaches_the_benchmarks_own_file_and_never_a_newer_one() {
    let sandbox = versions();
    let environment = [("EDITOR", "sed -i.bak s/O-1111/O-9999/"), ("TMPDIR", "..")];
    let mut terminal = Terminal::open(&sandbox, "../old.json --filter task:1", &environment);
    terminal
        .wait_for("1 task")
        .send("\rE")
        .wait_for("{+9999+}")
        .wait_for("saved");
    sandbox.run("label ../old.json --task 3 task=reject");

    let written =
        sandbox.run("export tasks ../old.json --source ../old.json --filter=-verdict:reject");
    assert_eq!(
        written,
        format!("{:#}\n", json!([task("1", "O-9999"), task("2", "O-2222")]))
    );

    let (status, said) = sandbox.outcome("export tasks ../old.json --source ../new.json");
    assert!(
        status == 3 && said.contains("another version of the plan"),
        "{said}"
    );
}
