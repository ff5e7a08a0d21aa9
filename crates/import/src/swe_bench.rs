//! SWE-bench's reports. They hold no run: each verdict joins the nearest trajectory of its instance.

use anyhow::Result;
use itertools::Itertools;
use runjury_model::json::Node;
use runjury_model::{Address, Note, Rater, Rating, Task, TaskKey, UnjoinedRating, text};

use crate::checks::{Check, rated_checkpoints};
use crate::{Format, Imported, Input, Origin, TaskRecord};

/// How much of the end of the tests' output is kept with a failing verdict.
const OUTPUT_BYTES: usize = 2000;

pub static FORMAT: Format = Format {
    name: "swe-bench",
    claims: |record, _| {
        let inner = only_objects(record);
        is_instance(record)
            || is_instance(inner)
            || is_prediction(record)
            || is_prediction(inner)
            || is_summary(record)
    },
    read,
    ..Format::BASE
};

/// The first value of an object that is keyed by instance.
fn only_objects(record: Node<'_>) -> Node<'_> {
    record
        .members()
        .next()
        .map(|(_, value)| value)
        .unwrap_or_default()
}

fn is_instance(record: Node<'_>) -> bool {
    record.has("patch_exists") && record.has("resolved")
}

fn is_prediction(record: Node<'_>) -> bool {
    record.has("model_patch")
        && record.has("model_name_or_path")
        && record.members().all(|(_, value)| value.size() == 1)
}

fn is_summary(record: Node<'_>) -> bool {
    (record.has("submitted_ids") && record.has("resolved_ids"))
        || (record.has("no_generation") && record.has("resolved"))
}

fn read(input: &Input<'_>, out: &mut Imported) -> Result<()> {
    let (record, origin) = (input.record, input.origin);
    if is_instance(record) {
        return read_instance(&origin.name(1), record, origin, out);
    }
    if record.has("no_generation") {
        out.notes.push(Note::warning("this lists the resolved instances and not the others, so it gives no verdict; add the logs folder"));
    } else if is_summary(record) {
        read_summary(record, origin, out);
    }
    for (instance, report) in record.members().filter(|&(_, report)| is_instance(report)) {
        read_instance(&instance, report, origin, out)?;
    }
    Ok(())
}

fn rate(instance: &str, rating: Rating, origin: &Origin<'_>, out: &mut Imported) {
    let address = Address {
        task: instance.into(),
        near: Some(origin.file.absolute.to_string_lossy().as_ref().into()),
        ..Address::default()
    };
    out.ratings.push(UnjoinedRating {
        address,
        rating,
        line: 0,
    });
}

fn read_summary(report: Node<'_>, origin: &Origin<'_>, out: &mut Imported) {
    for (list, passed) in [
        ("resolved_ids", true),
        ("unresolved_ids", false),
        ("empty_patch_ids", false),
    ] {
        for instance in report.get(list).items() {
            rate(
                &instance.text(),
                Rating::outcome(Rater::harness(), passed),
                origin,
                out,
            );
        }
    }
    let broken = ["error_ids", "failed_ids"]
        .into_iter()
        .flat_map(|list| report.get(list).items());
    if let broken @ 1.. = broken.map(Node::raw).unique().count() {
        out.warn(format!(
            "the evaluation broke on {}, so they get no verdict here",
            text::count(broken, "instance")
        ));
    }
}

fn read_instance(
    instance: &str,
    report: Node<'_>,
    origin: &Origin<'_>,
    out: &mut Imported,
) -> Result<()> {
    let is_resolved = report.get("resolved").is_true();
    let printed = origin
        .printed(&origin.beside(1, "test_output.txt"))?
        .filter(|_| !is_resolved);
    let ending = printed.map(|text| {
        text[text.floor_char_boundary(text.len().saturating_sub(OUTPUT_BYTES))..].to_owned()
    });
    rate(
        instance,
        Rating::outcome(Rater::harness(), is_resolved).noted(ending),
        origin,
        out,
    );
    let tests = |kind: &str, result: &str| {
        Vec::from_iter(
            report
                .get("tests_status")
                .get(kind)
                .get(result)
                .items()
                .map(Node::text),
        )
    };
    let mut checks = Vec::new();
    for (result, passed) in [("success", true), ("failure", false)] {
        checks.extend(tests("FAIL_TO_PASS", result).into_iter().map(|text| Check {
            text,
            passed: Some(passed),
            reason: None,
        }));
    }
    if checks.is_empty() {
        return Ok(());
    }
    // These can number thousands, so together they are one checkpoint.
    let broken = tests("PASS_TO_PASS", "failure");
    checks.push(Check {
        text: "The tests that passed before still pass".into(),
        passed: Some(broken.is_empty()),
        reason: text::joined_lines(broken.into_iter()),
    });
    let (checkpoints, ratings) = rated_checkpoints(checks);
    let task = Task {
        checkpoints: Some(checkpoints),
        ..Task::default()
    };
    out.tasks
        .push(TaskRecord::of_benchmark(TaskKey::new("", instance), task));
    for rating in ratings {
        rate(instance, rating, origin, out);
    }
    Ok(())
}
