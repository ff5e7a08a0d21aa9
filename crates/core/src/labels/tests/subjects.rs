//! Which run a stored label finds.

use std::fs;

use crate::labels::{Dataset, Item};
use crate::testing::{Folder, run_at};

/// Each label as the id of its run, with `?` if it is stale.
fn placed(data: &Dataset) -> String {
    let mut found = Vec::new();
    for (index, run) in data.catalog.summaries() {
        for label in data.labels(Item::Run(index)) {
            found.push(format!("{}{}", run.id, if label.stale { "?" } else { "" }));
        }
    }
    found.join(" ")
}

/// A tau-bench file, whose model is known from its name alone.
fn tau(said: &str) -> String {
    format!(r#"[{{"task_id": 1, "trial": 0, "reward": 0.0, "info": {{}}, "traj": [{said}]}}]"#)
}

const REPLY: &str =
    r#"{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}"#;

#[test]
fn a_label_stays_with_its_system_when_another_has_the_same_transcript() {
    let folder = Folder::with(&[("a-airline.json", &tau("")), ("b-airline.json", &tau(""))]);
    folder.label("r1", run_at(0), "outcome=unsure");
    folder.write("a-airline.json", tau(REPLY));
    assert_eq!(placed(&folder.ratings("r1")), "tau-airline/1/a/0?");

    fs::remove_file(folder.path().join("a-airline.json")).unwrap();
    let ratings = folder.ratings("r1");
    assert_eq!(
        (placed(&ratings).as_str(), ratings.unloaded_label_count()),
        ("", 1)
    );
}

#[test]
fn a_label_follows_a_transcript_that_only_its_file_name_had_named() {
    let folder = Folder::with(&[("a-airline.json", &tau(REPLY))]);
    folder.label("r1", run_at(0), "outcome=fail");
    fs::rename(
        folder.path().join("a-airline.json"),
        folder.path().join("b-airline.json"),
    )
    .unwrap();
    assert_eq!(placed(&folder.ratings("r1")), "tau-airline/1/b/0");
}

#[test]
fn a_label_never_crosses_to_another_suite() {
    let run = |suite, tool| {
        format!(r#"{{"suite": "{suite}", "task": "t", "steps": [{{"tool": "{tool}"}}]}}"#)
    };
    let folder = Folder::with(&[("a.json", &run("a", "pay")), ("b.json", &run("b", "pay"))]);
    folder.label("r1", run_at(0), "outcome=fail");
    folder.write("a.json", run("a", "buy"));
    assert_eq!(placed(&folder.ratings("r1")), "a/t?");
    fs::remove_file(folder.path().join("a.json")).unwrap();
    assert_eq!(placed(&folder.ratings("r1")), "");
}

#[test]
fn a_label_on_a_run_that_cannot_be_read_is_a_problem_and_not_stale() {
    let folder = Folder::with(&[("a.json", r#"{"task": "t", "steps": []}"#)]);
    folder.label("r1", run_at(0), "outcome=fail");
    let catalog = folder.load();
    folder.write("a.json", "gone");
    let ratings = Dataset::new(catalog, "r1".into(), folder.store("r1").watcher().poll());
    assert_eq!(placed(&ratings), "");
    assert!(
        ratings.problems()[0]
            .message
            .contains("its labels were left out")
    );
}
