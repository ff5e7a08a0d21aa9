use runjury_model::TaskKey;

use super::fields::{COLUMNS, Visibility};
use super::*;
use crate::audit::Auditor;
use crate::labels::{Dataset, Item, ItemKind};
use crate::testing::{Folder, run_at, seeded};

const RUNS: &str = r#"
{"task": "a", "model": "GPT 4o", "outcome": false, "verifier_output": "row mismatch", "steps": [{"tool": "get_user"}, {"tool": "air:book_flight", "result": "a Refund"}], "ratings": [{"rater": "j:v2", "kind": "judge", "question": "outcome", "value": "pass"}]}
{"task": "b", "model": "other", "outcome": true, "steps": []}
{"task": "c", "model": "other", "outcome": true, "steps": [{"tool": "pay"}]}"#;
const STUDY: &str = "[[questions]]\nid = 'Tone'\nkind = 'choice'\nlabels = ['rude', 'polite']";

fn study() -> Folder {
    let folder = Folder::with(&[("runs.jsonl", RUNS), ("runjury.toml", STUDY)]);
    folder.label("me", run_at(0), "failure:semantic_error=yes Tone=rude");
    folder.label("me", run_at(1), "failure:none=yes");
    folder.note("me", run_at(0), "Picked the wrong card");
    folder
}

fn blind() -> Mask {
    Mask {
        blinding: Blinding::Runs,
        ..Mask::default()
    }
}

/// The tasks of the runs that a filter keeps.
fn kept(data: &Dataset, mask: &Mask, source: &str, sort: Option<&str>) -> anyhow::Result<String> {
    let filter = Filter::parse(source, ItemKind::Run, data)?;
    let mut runs = Vec::new();
    search(
        data,
        mask,
        all_runs(data, mask),
        &filter.for_runs.runs,
        sort.map(Sort::from).as_ref(),
        |hits| {
            runs.extend(hits.runs);
            std::ops::ControlFlow::Continue(())
        },
    )?;
    Ok(runs
        .iter()
        .map(|&run| data.catalog.runs[run].task().id.as_str())
        .collect())
}

#[test]
fn terms_combine() {
    let folder = study();
    let ratings = folder.ratings("me");
    for (source, tasks) in [
        (
            "model:gpt* outcome:fail tool:book_* calls>1 labelled refund",
            "a",
        ),
        (
            "model:\"gpt 4o\" outcome:false,pass calls<=2 @j:v2:pass",
            "a",
        ),
        ("\"labelled\"", ""),
        ("-refund", "bc"),
        ("-labeled", "bc"),
        ("outcome!=fail", "bc"),
        ("-tool:get_*", "bc"),
        ("@harness!=pass", "a"),
        ("@j:v2!=pass", "bc"),
        ("note:wrong", "a"),
        ("tone:RUDE", "a"),
        ("failure:*", "a"),
        ("failure:none", "b"),
        ("labelled:no", "bc"),
        ("mismatch", "a"),
    ] {
        assert_eq!(
            kept(&ratings, &Mask::default(), source, None).unwrap(),
            tasks,
            "{source}"
        );
    }
    assert_eq!(
        kept(&ratings, &Mask::default(), "", Some("-Calls")).unwrap(),
        "acb"
    );
}

#[test]
fn mistakes_get_help() {
    let ratings = study().ratings("me");
    for (source, help) in [
        ("modle:x", "did you mean model?"),
        ("calls>many", "not a number"),
        ("calls > 10", "no spaces"),
        ("outcome:faild", "not one of fail, pass"),
        ("@harness:pas", "not one of fail, pass"),
        ("diverges:ture", "neither true nor false"),
        ("diverges>0", "is not a number"),
        ("finding:lop", "not one of unknown_tool"),
        ("failure:semantic", "not one of ignoring_requirement"),
        ("split:tset", "not one of tune, test"),
        ("Tone:rud", "not one of rude, polite"),
        ("model:", "a value must follow"),
        ("\"open", "never closed"),
        ("a OR b", "field:a,b"),
    ] {
        let error = format!(
            "{:#}",
            kept(&ratings, &Mask::default(), source, None).unwrap_err()
        );
        assert!(error.contains(help), "{source}: {error}");
    }
}

#[test]
fn a_masked_run_has_no_hidden_field_and_no_searchable_verifier() {
    let folder = study();
    let (ratings, mask) = (folder.ratings("colleague"), blind());
    let view = RunView::new(&ratings, &mask, run_at(0).run().unwrap());
    for column in COLUMNS
        .iter()
        .filter(|column| column.visibility == Visibility::Hidden)
    {
        assert_eq!(
            Field::Column(column).of_run(view),
            [""; 0],
            "{}",
            column.name
        );
    }
    for source in [
        "mismatch",
        "id:*GPT*",
        "failure:*",
        "tone:rude",
        "@harness:fail",
        "@final:fail",
    ] {
        assert_eq!(kept(&ratings, &mask, source, None).unwrap(), "", "{source}");
    }
}

#[test]
fn a_run_that_cannot_be_read_is_an_error_and_not_a_miss() {
    let folder = study();
    let ratings = folder.ratings("me");
    folder.write("runs.jsonl", RUNS.replace("Refund", "Rebate"));
    let error = kept(&ratings, &Mask::default(), "refund", None).unwrap_err();
    assert!(format!("{error:#}").contains("runs.jsonl"));
}

#[test]
fn a_task_that_has_changed_since_its_verdict_is_stale() {
    let tasks = r#"{"task": "a", "plan": ["pay"]}
{"task": "b", "plan": ["pay"]}"#;
    let folder = Folder::with(&[("tasks.jsonl", tasks)]);
    folder.label("me", Item::Task(TaskKey::new("", "a")), "task=accept");
    folder.write("tasks.jsonl", tasks.replace("pay", "buy"));
    let ratings = folder.ratings("me");
    let filter = Filter::parse("stale", ItemKind::Task, &ratings).unwrap();
    let audits = Auditor::new(&ratings, None, &|_| true)
        .all(&Default::default())
        .unwrap();
    let stale = select_tasks(
        &ratings,
        &Mask::default(),
        audits,
        &filter.for_tasks.tasks,
        None,
    )
    .unwrap();
    assert_eq!(
        Vec::from_iter(stale.iter().map(|audit| audit.key.id)),
        ["a"]
    );
}

#[test]
fn a_filter_parses_or_says_why() {
    let folder = study();
    let ratings = folder.ratings("me");
    proptest::proptest!(seeded(), |(source in r#"([-!:=<>@*," “退1a]|model|calls|outcome|labelled){0,10}"#)| {
        match kept(&ratings, &Mask::default(), &source, None) {
            Ok(tasks) => assert_eq!(kept(&ratings, &Mask::default(), source.trim(), None).unwrap(), tasks),
            Err(error) => assert!(format!("{error:#}").contains(' ')),
        }
    });
}
