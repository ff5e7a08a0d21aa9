//! Groups, failure modes and regressions as tables.

use std::collections::BTreeMap;

use runjury_model::Name;
use runjury_model::text::{count, percent};

use super::Table;
use crate::figures::{Contrast, Example, Group, ModeRow, ModeTable};

pub fn groups_table(groups: &[Group]) -> Table {
    let mut table = Table::new(
        "",
        ["runs", "tasks", "fail alike", "by system", "read first"],
    );
    let mut systems = groups
        .iter()
        .flat_map(|group| &group.by_system)
        .map(|count| &count.system);
    let first = systems.next();
    let has_several_systems = systems.any(|system| Some(system) != first);
    for group in groups {
        let systems = if has_several_systems {
            group.systems_line()
        } else {
            String::new()
        };

        table.push([
            group.runs.len().to_string(),
            group.tasks.to_string(),
            group.description.to_string(),
            systems,
            group.representative.id.to_string(),
        ]);
    }
    table.notes.push(Group::coverage(groups));
    table.without_empty_columns()
}

/// `25.0% [10.0, 45.0]`
pub fn share_text(row: &ModeRow) -> String {
    let interval = row
        .interval
        .map(|(low, high)| format!(" [{:.1}, {:.1}]", low * 100.0, high * 100.0));
    row.share.map_or(String::new(), percent) + &interval.unwrap_or_default()
}

pub fn example_text(example: &Example) -> String {
    let id = example.run.id;
    match example.step {
        Some(step) => format!("{id} step {step}"),
        None => id.to_string(),
    }
}

pub fn modes_table(modes: &ModeTable) -> Table {
    let systems = if modes.systems.len() > 1 {
        &modes.systems[..]
    } else {
        &[]
    };
    let mut columns = ["mode", "definition", "runs", "share"]
        .map(String::from)
        .to_vec();
    columns.extend(
        systems
            .iter()
            .map(|(system, coded)| format!("{system} (of {coded})")),
    );
    columns.push("examples".into());
    let mut table = Table::new("Failure modes", columns);
    for row in &modes.rows {
        let mut cells = vec![
            row.mode.name.clone(),
            row.mode.definition.clone(),
            row.runs.len().to_string(),
            share_text(row),
        ];
        let counts = row.by_system.iter().take(systems.len());
        cells.extend(counts.map(usize::to_string));
        cells.push(Vec::from_iter(row.examples.iter().map(example_text)).join("; "));
        table.push(cells);
    }
    table.notes = mode_notes(modes);
    table.without_empty_columns()
}

/// Notes on how the failures were coded and how far the shares can be trusted.
pub fn mode_notes(modes: &ModeTable) -> Vec<String> {
    let read = format!(
        "{} of {} were coded",
        modes.coded,
        count(modes.failures, "failure")
    );
    if modes.coded == 0 {
        return vec![format!("{read}.")];
    }
    let by = if modes.rater.is_consensus() {
        String::new()
    } else {
        format!(" by {}", modes.rater)
    };
    let mut notes = vec![format!("{read}{by}: {}.", picking(&modes.picked))];
    if modes.coded < modes.failures && modes.picked.keys().any(|how| how != "sample") {
        notes.push("They are no random sample, so the shares may not hold for the rest.".into());
    }
    if let split @ 1.. = modes.rows.iter().map(|row| row.split).sum() {
        notes.push(format!(
            "The counts leave out {} that reviewers disagree on.",
            count(split, "label")
        ));
    }
    notes.push("A run can show several modes. Brackets are 95% intervals, by task.".into());
    if let Some(saturation) = modes.saturation {
        notes.push(format!(
            "The last new mode was {} ago.",
            count(saturation.since_new_mode, "run")
        ));
    }
    if let Some(coverage) = coverage_text(modes) {
        notes.push(format!(
            "The modes cover an estimated {coverage} of failures."
        ));
    }
    notes
}

fn picking(picked: &BTreeMap<Name, usize>) -> String {
    let way = |(how, runs): (&Name, &usize)| {
        let how = match how.as_str() {
            "sample" => "drawn at random",
            "queue" => "taken in the queue's order",
            "disagreement" => "picked for a disagreement",
            "script" => "labelled by a script",
            "bulk" => "labelled in bulk",
            "file" => "labelled in a ratings file",
            _ => "picked by hand",
        };
        format!("{runs} {how}")
    };
    Vec::from_iter(picked.iter().map(way)).join(", ")
}

/// Sentences on the change in score, its significance, and the tasks left out.
pub fn contrast_summary(contrast: &Contrast) -> Vec<String> {
    let Contrast {
        only_base,
        only_new,
        p,
        ..
    } = contrast;
    let mut lines = Vec::new();
    match contrast.measure.zip(contrast.difference) {
        None => lines.push("No task has the same kind of verdict on both sides.".into()),
        Some((measure, difference)) => {
            let (scale, unit) = if measure.is_share() {
                (100.0, " points")
            } else {
                (1.0, "")
            };
            let interval = contrast.interval.map(|interval| {
                format!(
                    " [{:+.1}, {:+.1}]",
                    interval.low * scale,
                    interval.high * scale
                )
            });
            let tasks = count(contrast.tasks, "task");
            lines.push(format!(
                "{measure} changes by {:+.1}{unit}{} over {tasks}.",
                difference * scale,
                interval.unwrap_or_default()
            ));
            lines.push(format!(
                "{} regressed and {} improved (sign test p = {p:.3}).",
                contrast.regressed.len(),
                contrast.fixed.len()
            ));
        }
    }
    if only_base + only_new > 0 {
        lines.push(format!(
            "Left out: {} that only the base has, and {only_new} that only the new side has.",
            count(*only_base, "task")
        ));
    }
    lines
}

pub fn contrast_table(contrast: &Contrast) -> Table {
    let mut table = Table::new(
        contrast.suite.as_str(),
        ["change", "task", "base", "new", "how the worse side fails"],
    );
    for shift in contrast.score_changes() {
        let change = if shift.new < shift.base {
            "regressed"
        } else {
            "fixed"
        };
        let [base, new] = [shift.base, shift.new].map(|score| format!("{score:.2}"));
        table.push([
            change.into(),
            shift.task.id.to_string(),
            base,
            new,
            shift.symptom.description.to_string(),
        ]);
    }
    table.notes = contrast_summary(contrast);
    table
}

/// `96% [81, 99]`, once enough failures are coded for an estimate.
pub fn coverage_text(modes: &ModeTable) -> Option<String> {
    let coverage = modes.saturation?.coverage?;
    let [value, low, high] =
        [coverage.value, coverage.low, coverage.high].map(|share| share * 100.0);
    Some(format!("{value:.0}% [{low:.0}, {high:.0}]"))
}
