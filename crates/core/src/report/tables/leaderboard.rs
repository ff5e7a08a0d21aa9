//! One suite's standings as tables.

use std::collections::BTreeSet;
use std::iter::once;

use itertools::Itertools;
use runjury_model::text::count;

use crate::figures::{Measure, Metric, Ranking, Standing, SystemComparison};
use crate::report::{Overflow, Table};

/// How much a leaderboard shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Only the first metric has its interval, and of pass@K and pass^K only the largest K shows.
    /// A later metric that rests on less than half of every system's runs is left out.
    Leading,
    All,
}

pub fn system_name(standing: &Standing) -> String {
    if standing.system.is_empty() {
        "(unnamed)".into()
    } else {
        standing.system.clone()
    }
}

/// The system's name, followed by its group if the figures are broken down.
pub fn row_name(standing: &Standing) -> String {
    match standing.group {
        Some(group) => format!("{} ({group})", system_name(standing)),
        None => system_name(standing),
    }
}

fn group_name(standing: &Standing) -> String {
    standing.group.unwrap_or_default().to_string()
}

pub fn leaderboard(standings: &[Standing], detail: Detail) -> Table {
    let measures = measures(standings, detail);
    let headers = measures.iter().map(|measure| match detail {
        Detail::Leading => measure.short_name(),
        Detail::All => measure.to_string(),
    });
    let shared = shared_heading(standings);
    let suite = standings
        .first()
        .map_or(String::new(), |first| first.suite.to_string());
    let mut table = Table::new(
        suite,
        ["group", "system", "runs", "tasks"]
            .map(String::from)
            .into_iter()
            .chain(shared.clone())
            .chain(headers),
    );
    for standing in standings {
        let (runs, tasks) = (standing.runs.len(), standing.tasks);
        let (rated_runs, rated_tasks) = standing
            .lead()
            .map_or((runs, tasks), |lead| (lead.runs, lead.tasks));
        let mut row = vec![
            group_name(standing),
            system_name(standing),
            part_of(rated_runs, runs),
            part_of(rated_tasks, tasks),
        ];
        if shared.is_some() {
            row.push(standing.ranked().map_or(String::new(), Metric::text));
        }
        for (at, &measure) in measures.iter().enumerate() {
            let detail = if at == 0 { Detail::All } else { detail };
            row.push(cell(standing, measure, detail));
        }
        table.push(row);
    }

    table.overflow = Overflow::Continue;
    table.notes.extend(ranking_notes(standings));
    table.notes.push(legend(standings));
    table.notes.extend(
        standings
            .iter()
            .flat_map(|standing| omissions(standing, &measures)),
    );
    if let Some(tasks @ 1..) = standings
        .iter()
        .map(|standing| standing.corrected_tasks)
        .max()
    {
        table.notes.push(format!(
            "Your corrections to {} are in force.",
            count(tasks, "task")
        ));
    }
    table.without_empty_columns()
}

/// `12`, or `12 of 50`.
fn part_of(part: usize, whole: usize) -> String {
    if part == whole {
        whole.to_string()
    } else {
        format!("{part} of {whole}")
    }
}

/// The heading of the column that the rows are ranked by, if that is not their leading metric.
fn shared_heading(standings: &[Standing]) -> Option<String> {
    standings
        .iter()
        .find_map(|standing| match &standing.ranking {
            Ranking::OnShared {
                metric: Some(metric),
                ..
            } => Some(format!("shared {}", metric.measure)),
            _ => None,
        })
}

fn ranking_notes(standings: &[Standing]) -> Vec<String> {
    let mut notes = Vec::new();
    for standing in standings.iter().unique_by(|standing| standing.group) {
        let group = standing
            .group
            .map_or(String::new(), |group| format!(" in {group}"));
        match standing.ranking {
            Ranking::OnAllTasks => {}
            Ranking::OnShared { tasks, .. } => notes.push(format!(
                "The systems{group} are ranked on the {} that all of them were scored on.",
                count(tasks, "shared task")
            )),
            Ranking::Unranked => notes.push(format!(
                "The systems{group} are not ranked, since no task was scored for all of them."
            )),
        }
    }
    notes
}

/// The columns: the measures that any of these standings has.
fn measures(standings: &[Standing], detail: Detail) -> Vec<Measure> {
    let metrics = standings.iter().flat_map(|standing| &standing.metrics);
    let mut measures = metrics.map(|metric| metric.measure).unique().collect_vec();
    let most_trials = measures.iter().filter_map(|&measure| trials(measure)).max();
    measures.retain(|&measure| match measure {
        Measure::PASS => true,
        Measure::PassDeviation | Measure::PassAll(1) => false,
        _ => detail == Detail::All || trials(measure).is_none_or(|k| Some(k) == most_trials),
    });
    if detail == Detail::Leading {
        let is_sound = |standing: &Standing, measure: Measure| {
            let is_lead = standing.lead().is_some_and(|lead| lead.measure == measure);
            is_lead
                || standing
                    .metric(measure)
                    .is_some_and(|metric| 2 * metric.runs >= standing.runs.len())
        };
        measures.retain(|&measure| standings.iter().any(|standing| is_sound(standing, measure)));
    }
    // Tool rates matter least, so they go last, where a narrow screen drops columns.
    measures.sort_by_key(|measure| measure.is_tool_rate());
    measures
}

fn trials(measure: Measure) -> Option<usize> {
    match measure {
        Measure::PassAny(k) | Measure::PassAll(k) => Some(k),
        _ => None,
    }
}

fn deviation(standing: &Standing) -> Option<f64> {
    Some(standing.metric(Measure::PassDeviation)?.value).filter(|&value| value > 0.0)
}

fn cell(standing: &Standing, measure: Measure, detail: Detail) -> String {
    let Some(metric) = standing.metric(measure) else {
        return String::new();
    };
    let mut cell = metric.value_text();
    if measure == Measure::PASS
        && let Some(deviation) = deviation(standing)
    {
        cell += &format!(" ±{:.1}", deviation * 100.0);
    }
    if detail == Detail::All {
        cell += &metric.interval_text();
    }
    cell
}

fn legend(standings: &[Standing]) -> String {
    let metrics = standings.iter().flat_map(|standing| &standing.metrics);
    let names = metrics.filter_map(|metric| Some(metric.rater?.name()));
    let raters = names.unique().collect_vec();
    let source = if raters.is_empty() {
        "No verdicts are used.".into()
    } else {
        format!("Verdicts by {}.", raters.join(", "))
    };
    let spread = if standings
        .iter()
        .any(|standing| deviation(standing).is_some())
    {
        "; ± is the deviation across trials"
    } else {
        ""
    };
    format!("{source} Brackets are 95% intervals, resampled by task{spread}.")
}

/// Notes on the runs that metrics leave out. Metrics that leave out equally many share one note.
fn omissions(standing: &Standing, shown: &[Measure]) -> Vec<String> {
    let group = standing
        .group
        .map_or(String::new(), |group| format!(" ({group})"));
    // The row itself shows what the leading metric rests on.
    let mut reported =
        BTreeSet::from_iter(standing.lead().map(|lead| standing.runs.len() - lead.runs));
    let mut notes = Vec::new();
    for metric in standing
        .metrics
        .iter()
        .filter(|metric| shown.contains(&metric.measure))
    {
        let unrated = standing.runs.len() - metric.runs;
        if let Some(rater) = metric.rater
            && unrated > 0
            && reported.insert(unrated)
        {
            notes.push(format!(
                "{}{group}: {} leaves out {} that {rater} did not rate in full.",
                system_name(standing),
                metric.measure,
                count(unrated, "run")
            ));
        }
    }
    notes
}

/// How the standings differ from those `before` the rejected tasks were left out, if they were.
pub fn rank_changes(standings: &[Standing], before: &[Standing]) -> Option<Table> {
    let rank = |all: &[Standing], own: &Standing| {
        let rivals = all
            .iter()
            .filter(|other| (other.suite, other.group) == (own.suite, own.group));
        1 + rivals.take_while(|other| !other.is_same_row(own)).count()
    };
    let first = |standing: &Standing| {
        standing
            .metrics
            .first()
            .map_or(String::new(), Metric::value_text)
    };
    let mut table = Table::new(
        "Without the rejected tasks",
        ["group", "system", "tasks", "rank", "leading metric"],
    );
    for now in standings {
        let was = before.iter().find(|was| was.is_same_row(now))?;
        table.push([
            group_name(now),
            system_name(now),
            format!("{} to {}", was.tasks, now.tasks),
            format!("{} to {}", rank(before, was), rank(standings, now)),
            format!("{} to {}", first(was), first(now)),
        ]);
    }
    Some(table.without_empty_columns())
}

/// How many of each system's runs show each failure mode, if any does.
pub fn failure_modes(standings: &[Standing]) -> Option<Table> {
    let rater = standings.iter().find_map(|standing| standing.modes_rater)?;
    let modes: BTreeSet<_> = standings
        .iter()
        .flat_map(|standing| standing.modes.keys())
        .collect();
    if modes.is_empty() {
        return None;
    }
    let headings = standings
        .iter()
        .map(|standing| format!("{} {}", system_name(standing), group_name(standing)));
    let mut table = Table::new("", once("runs with failure mode".into()).chain(headings));
    for mode in modes {
        let counts = standings
            .iter()
            .map(|standing| standing.modes.get(mode).map_or(0, Vec::len).to_string());
        table.push(once(mode.to_string()).chain(counts));
    }
    table.notes.push(format!("Failure modes by {rater}."));
    Some(table)
}

/// Two systems task by task.
pub fn systems(comparison: &SystemComparison) -> Table {
    let SystemComparison {
        systems: [first, second],
        tasks,
        wins,
        losses,
        p,
    } = comparison;
    let metric = tasks
        .first()
        .and_then(|scores| scores.metric)
        .map_or(String::new(), |metric| metric.to_string());
    let title = format!(
        "Ahead on {wins} and behind on {losses} of {} tasks (sign test p = {p:.3}): {first} against {second}, by {metric}",
        tasks.len()
    );
    let mut table = Table::new(title, ["task", first, second]);
    for scores in tasks {
        table.push([
            scores.task.id.to_string(),
            format!("{:.2}", scores.first),
            format!("{:.2}", scores.second),
        ]);
    }
    table
}
