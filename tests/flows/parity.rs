//! The explorer and the commands give the same answers.

use serde_json::Value;

use crate::sandbox::{REFUND, Sandbox};
use crate::terminal::Terminal;

/// Filters on runs, on tasks and on both, as one argument each.
const FILTERS: [&str; 7] = [
    "id:*",
    "outcome:fail",
    "model:finch*",
    "flagged",
    "-flagged",
    "flag:never_solved",
    "refund",
];

/// Each screen that exports its figures, with the command that prints them.
const EXPORTS: [(&str, &str); 3] = [
    ("gm", "metrics"),
    ("ga", "agree --all-runs"),
    ("gc\t\t", "modes"),
];

#[test]
fn both_front_ends_answer_each_filter_alike() {
    let sandbox = Sandbox::new();
    let exports = sandbox.path("../exports");
    std::fs::create_dir(&exports).unwrap();
    for filter in FILTERS {
        let filter = format!("--filter={filter}");
        let runs = sandbox.json(&format!("list {filter}")).len();
        assert!(runs > 0, "{filter}");
        let mut explorer =
            Terminal::open(&sandbox, &filter, &[("TMPDIR", exports.to_str().unwrap())]);
        explorer.wait_for(&if runs == 81 {
            "─ 81 runs".into()
        } else {
            format!("─ {runs} of 81 runs")
        });

        for (keys, command) in EXPORTS {
            explorer.send(keys).send("E3").wait_for("Wrote");
            let mut files = std::fs::read_dir(&exports).unwrap();
            let file = files.next().unwrap().unwrap().path();
            assert_eq!(
                std::fs::read_to_string(&file).unwrap(),
                sandbox.run(&format!("{command} {filter} --format csv")),
                "{command} {filter}"
            );
            std::fs::remove_file(file).unwrap();
            explorer.send("gr").wait_for("[Runs]");
        }

        let tasks = sandbox.json(&format!("tasks {filter}"));
        let flagged = tasks
            .iter()
            .filter(|task| task["flags"][0].is_object())
            .count();
        let noun = if tasks.len() == 1 { "task" } else { "tasks" };
        explorer
            .send("gt")
            .wait_for(&format!("─ {} {noun} · {flagged} flagged", tasks.len()));
    }
}

#[test]
fn a_filter_on_runs_never_changes_a_tasks_audit() {
    let sandbox = Sandbox::new();
    let all = sandbox.json("tasks");
    let of_failed_runs = sandbox.json("tasks --filter outcome:fail");
    let has_a_pass = |task: &Value| task["passed"].as_u64() > Some(0);
    assert!(of_failed_runs.iter().any(has_a_pass));
    assert!(of_failed_runs.iter().all(|task| all.contains(task)));
}

#[test]
fn a_mode_fails_its_run_and_contradicts_a_pass() {
    let sandbox = Sandbox::new();
    let label = format!("label --run {REFUND} failure:semantic_error=yes");
    assert_eq!(sandbox.outcome(&format!("{label} outcome=pass")).0, 2);
    sandbox.run(&label);
    let labels = sandbox.json("export labels");
    let answers = Vec::from_iter(labels.iter().map(|row| [&row["question"], &row["value"]]));
    assert_eq!(
        answers,
        [["failure:semantic_error", "yes"], ["outcome", "fail"]]
    );
}

#[test]
fn json_has_the_jury_and_the_interval_that_the_table_shows() {
    let sandbox = Sandbox::new();
    let table = sandbox.run("agree --question outcome");
    let rows = sandbox.json("agree --question outcome");
    assert!(rows.iter().any(|row| row["raters"][1] == "@jury") && table.contains("@jury"));
    for row in rows {
        let percent = |end: &str| row["stats"][end].as_f64().unwrap() * 100.0;
        let (low, high) = (percent("agreement_lo"), percent("agreement_hi"));
        let interval = format!("[{low:.1}, {high:.1}]");
        assert!(table.contains(&interval), "{interval} is not in\n{table}");
    }
}

#[test]
fn a_mode_named_like_a_column_gets_a_column_of_its_own() {
    let sandbox = Sandbox::new();
    sandbox.write("runjury.toml", "[[failure_modes]]\nid = 'model'\n");
    sandbox.label_refund("failure:model=yes");
    let csv = sandbox.run("metrics --rater r1 --format csv");
    let columns = Vec::from_iter(csv.lines().next().unwrap().split(','));
    assert!(
        columns.contains(&"model") && columns.contains(&"failure:model"),
        "{csv}"
    );
}

#[test]
fn a_folder_never_takes_over_a_command() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("files")).unwrap();
    assert!(sandbox.run("files").starts_with("path"));
}
