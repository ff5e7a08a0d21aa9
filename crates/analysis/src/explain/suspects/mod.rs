//! The steps at which a run most likely went wrong.
//!
//! Each fault that can be seen, such as a wrong write, is traced back to the steps that may have
//! caused it. Earlier faults weigh more, since later ones often follow from them.

mod plan;
mod talk;
mod unplanned;
mod untold;

use std::collections::BTreeMap;

use runjury_model::Run;
use serde::Serialize;

use crate::compare::{Comparison, Toolbox};
use crate::findings::{Finding, Kind};

const MOST_SUSPECTS: usize = 5;
/// What a fault weighs beside the one before it.
const DECAY: f64 = 0.7;

/// What may be used. A blind review leaves out whatever would give a verdict away.
pub struct Evidence<'a> {
    pub run: &'a Run,
    pub toolbox: &'a Toolbox<'a>,
    pub comparison: Option<&'a Comparison>,
    pub findings: &'a [Finding],
    /// What the task's automatic check printed.
    pub check_output: Option<&'a str>,
    /// Runs of the same task that passed.
    pub passing: &'a [Run],
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Suspect {
    #[serde(rename = "step")]
    pub at: usize,
    pub reason: String,
}

#[derive(Clone, Copy, Debug)]
enum Strength {
    Strong,
    Fair,
    Weak,
}

impl Strength {
    fn weight(self) -> f64 {
        match self {
            Self::Strong => 1.0,
            Self::Fair => 0.6,
            Self::Weak => 0.3,
        }
    }

    fn lead(self, at: usize, reason: impl Into<String>) -> Lead {
        Lead {
            at,
            strength: self,
            reason: reason.into(),
        }
    }
}

/// A step that may have caused a fault.
#[derive(Debug)]
struct Lead {
    at: usize,
    strength: Strength,
    reason: String,
}

/// The leads of one fault, the likeliest first.
type Trail = Vec<Lead>;

/// The likeliest first.
pub fn suspects(evidence: &Evidence<'_>) -> Vec<Suspect> {
    let mut trails = untold::trails(evidence.run);
    match evidence.comparison {
        Some(comparison) => trails.extend(plan::trails(evidence, comparison)),
        None => trails.extend(unplanned::trails(evidence)),
    }
    trails.retain(|trail| !trail.is_empty());
    trails.sort_by_key(|trail| trail[0].at);
    trails.push(
        evidence
            .findings
            .iter()
            .filter_map(lead_of_finding)
            .collect(),
    );
    ranked(trails)
}

fn lead_of_finding(finding: &Finding) -> Option<Lead> {
    let strength = match finding.kind {
        Kind::UnrecoveredError | Kind::NoCall | Kind::Unconfirmed | Kind::RiskyCall => {
            Strength::Fair
        }
        Kind::UnknownTool | Kind::BreaksSchema | Kind::Loop | Kind::UngroundedId => Strength::Weak,
    };
    Some(strength.lead(finding.at?, &finding.text))
}

/// A step ranks by its weightiest lead, and gives that lead's reason.
fn ranked(trails: Vec<Trail>) -> Vec<Suspect> {
    let mut best: BTreeMap<usize, (f64, String)> = BTreeMap::new();
    let mut share = 1.0;
    for trail in trails {
        for Lead {
            at,
            strength,
            reason,
        } in trail
        {
            let weight = share * strength.weight();
            if best.get(&at).is_none_or(|(known, _)| weight > *known) {
                best.insert(at, (weight, reason));
            }
        }
        share *= DECAY;
    }
    let mut steps = Vec::from_iter(best);
    steps.sort_by(|(_, (a, _)), (_, (b, _))| b.total_cmp(a));
    steps.truncate(MOST_SUSPECTS);
    steps
        .into_iter()
        .map(|(at, (_, reason))| Suspect { at, reason })
        .collect()
}

#[cfg(test)]
mod tests;
