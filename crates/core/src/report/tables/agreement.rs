//! Agreement figures as tables.

use std::iter::once;

use itertools::Itertools;
use runjury_model::Name;
use runjury_model::text::count;
use runjury_stats::REPEATS;

use crate::figures::{Agreement, HeadlineFigure};
use crate::report::{Overflow, Table, decision, remarks};

const MAX_NAMED_RATERS: usize = 4;
const CONCLUDING_SENTENCES: usize = 3;

/// Comparisons on one question, a row each, with their leading figures.
pub fn agreement(agreements: &[Agreement]) -> Table {
    let headlines = agreements.iter().flat_map(|agreement| &agreement.headlines);
    let titles = headlines.map(HeadlineFigure::title).unique().collect_vec();
    let question = agreements
        .first()
        .map_or(String::new(), |first| first.question.to_string());
    let mut table = Table::new(
        question,
        ["group", "raters", "n"]
            .iter()
            .chain(&titles)
            .chain(&["bar"]),
    );
    for agreement in agreements {
        let mut row = vec![
            agreement.group.unwrap_or_default().to_string(),
            raters(agreement),
            agreement.n.to_string(),
        ];
        for &title in &titles {
            let lead = agreement
                .headlines
                .iter()
                .find(|lead| lead.title() == title);
            row.push(lead.map_or(String::new(), HeadlineFigure::text));
        }
        row.push(decision::gist(agreement));
        table.push(row);
    }
    table.overflow = Overflow::Continue;
    table.notes.push(format!(
    "The first rater is the reference. Brackets are 95% intervals, from {REPEATS} resamples of whole tasks."
));
    table.without_empty_columns()
}

/// The first question's table with its conclusion, and where to find the rest.
pub fn overview(agreements: &[Agreement]) -> Option<Table> {
    let question = agreements.first()?.question;
    let mut first = Vec::from_iter(
        agreements
            .iter()
            .filter(|other| other.question == question)
            .cloned(),
    );
    remarks::remove_stored_raters(&mut first);
    let mut table = agreement(&first);
    table
        .notes
        .extend(remarks::on_all(&first, remarks::warnings));
    if let Some(best) = decision::leading(&first).next() {
        table.notes.push(String::new());
        table.notes.extend(
            decision::sentences(best)
                .into_iter()
                .take(CONCLUDING_SENTENCES),
        );
    }
    table.notes.push(String::new());
    table.notes.push(format!("--question {question} adds where the raters differ, the items left out, and a sentence for a paper."));
    let others = agreements
        .iter()
        .map(|other| other.question)
        .unique()
        .filter(|&other| other != question);
    let (modes, others): (Vec<_>, Vec<_>) = others.partition(|other| other.is_about_failure());
    let mut names = Vec::from_iter(others.iter().map(ToString::to_string));
    names.extend((!modes.is_empty()).then(|| "the failure modes".into()));
    if !names.is_empty() {
        table.notes.push(format!(
            "--all adds the other questions: {}.",
            names.join(", ")
        ));
    }
    Some(table)
}

pub fn raters(agreement: &Agreement) -> String {
    let names: Vec<_> = agreement.raters.iter().map(|rater| rater.name()).collect();
    match names.len() {
        2 => names.join(" vs "),
        ..=MAX_NAMED_RATERS => names.join(", "),
        many => count(many, "rater"),
    }
}

pub fn confusion(agreement: &Agreement) -> Option<Table> {
    let counts = agreement
        .confusion
        .as_ref()
        .filter(|counts| counts.total() > 0.0)?;
    let corner = format!("{} \\ {}", agreement.raters[0], agreement.raters[1]);
    let mut table = Table::new(
        "",
        once(corner).chain(agreement.labels.iter().map(Name::to_string)),
    );
    for (row, label) in agreement.labels.iter().enumerate() {
        let cells = (0..counts.levels).map(|column| counts.at(row, column).to_string());
        table.push(once(label.to_string()).chain(cells));
    }
    Some(table)
}

pub fn statistics(agreement: &Agreement) -> Table {
    let mut table = Table::new("", ["statistic", "value"]);
    for (key, figure) in agreement.stats.iter() {
        let value = match figure {
            Ok(value) if value.fract() == 0.0 => (value + 0.0).to_string(),
            Ok(value) => format!("{value:.4}"),
            Err(why) => format!("undefined: {why}"),
        };
        table.push([key.to_string(), value]);
    }
    table
}

/// The runs on which only one of two judges is right, if there are any.
pub fn judges(agreement: &Agreement) -> Option<Table> {
    let mut table = Table::new("", ["right only in", "run", "checkpoint", "step"]);
    for (judge, run, rated) in &agreement.right_only_in {
        table.push([
            judge.to_string(),
            run.id.to_string(),
            rated.checkpoint.unwrap_or_default().to_string(),
            rated.step.map_or(String::new(), |step| step.to_string()),
        ]);
    }
    (!table.rows.is_empty()).then(|| table.without_empty_columns())
}
