//! Warnings and extra results that accompany the headline agreement figures.

use std::collections::HashSet;

use runjury_model::text::{count, percent};

use super::tables::raters;
use crate::figures::{Agreement, Statistic};

const MAX_NAMED_ROWS: usize = 2;

/// The remarks that bear on whether the figures can be relied on.
pub fn warnings(agreement: &Agreement) -> Vec<String> {
    agreement.warnings.clone()
}

pub fn on(agreement: &Agreement) -> Vec<String> {
    let mut remarks = Vec::new();
    for lead in &agreement.headlines {
        if let Err(why) = lead.value {
            remarks.push(format!("{} is undefined: {why}.", lead.title()));
        }
    }
    if let Some(size) = agreement.stats.value(Statistic::EffectiveSize) {
        remarks.push(format!("The figures are weighted by each run's chance of being drawn, which leaves the {} worth {size:.0}.", count(agreement.n, "item")));
    }
    if let aided @ 1.. = agreement.stats.count(Statistic::Aided) {
        remarks.push(format!(
            "Aided: {} given after runjury had shown its suspects.",
            count(aided, "label")
        ));
    }
    remarks.extend(corrected_rate(agreement));
    remarks.extend(rival_test(agreement));
    remarks.extend(left_out(agreement));
    remarks.extend(agreement.warnings.iter().cloned());
    remarks
}

fn corrected_rate(agreement: &Agreement) -> Option<String> {
    let stats = &agreement.stats;
    let rate = stats.value(Statistic::CorrectedRate)?;
    let (low, high) = stats
        .interval(Statistic::CorrectedRate)
        .unwrap_or((rate, rate));
    Some(format!(
        "Corrected {} rate over {} judged items: {} [{:.1}, {:.1}].",
        agreement.positive?,
        stats.count(Statistic::Labelled) + stats.count(Statistic::Unlabelled),
        percent(rate),
        low * 100.0,
        high * 100.0
    ))
}

fn rival_test(agreement: &Agreement) -> Option<String> {
    let stats = &agreement.stats;
    let p = stats.value(Statistic::McNemarP)?;
    Some(format!(
        "Only {} is right on {}, only the other judge on {} (McNemar p = {p:.3}).",
        agreement.raters[1],
        stats.count(Statistic::OnlyOwnRight),
        stats.count(Statistic::OnlyOtherRight)
    ))
}

fn left_out(agreement: &Agreement) -> Option<String> {
    let stats = &agreement.stats;
    let items = stats
        .count(Statistic::LeftOut)
        .saturating_sub(stats.count(Statistic::Tied));
    if items == 0 {
        return None;
    }
    let abstained = match stats.count(Statistic::Abstained) {
        0 => String::new(),
        abstained => format!(" ({abstained} unsure, na or unreadable)"),
    };
    Some(format!(
        "{} left out, since only one side rated them{abstained}.",
        count(items, "item")
    ))
}

/// Removes the comparisons with a `:stored` rater, and returns a note that says so if there were any.
pub fn remove_stored_raters(agreements: &mut Vec<Agreement>) -> Option<String> {
    let before = agreements.len();
    agreements.retain(|agreement| !agreement.has_stored_rater());
    let folded = before - agreements.len();
    (folded > 0).then(|| format!("Folded: {} on a judge as its benchmark's script read it (:stored), which is not always what the judge said.", count(folded, "row")))
}

/// The remarks on several comparisons, each said once, with the rows that it is about.
pub fn on_all(agreements: &[Agreement], remarks_on: fn(&Agreement) -> Vec<String>) -> Vec<String> {
    let of_row: Vec<Vec<String>> = agreements.iter().map(remarks_on).collect();
    let names = |rows: Vec<usize>| {
        if rows.len() > MAX_NAMED_ROWS {
            return format!("In {}", count(rows.len(), "row"));
        }
        Vec::from_iter(rows.into_iter().map(|row| row_name(&agreements[row]))).join("; ")
    };
    let mut seen = HashSet::new();
    let mut notes = Vec::new();
    for remark in of_row
        .iter()
        .flatten()
        .filter(|&remark| seen.insert(remark))
    {
        let (with, without): (Vec<_>, Vec<_>) =
            (0..of_row.len()).partition(|&row| of_row[row].contains(remark));
        let note = match without.len() {
            0 => remark.clone(),
            others if others + 1 < with.len() && others <= MAX_NAMED_ROWS => {
                format!("All but {}: {remark}", names(without))
            }
            _ => format!("{}: {remark}", names(with)),
        };
        notes.push(note);
    }
    notes
}

fn row_name(agreement: &Agreement) -> String {
    match agreement.group {
        Some(group) => format!("{} ({group})", raters(agreement)),
        None => raters(agreement),
    }
}
