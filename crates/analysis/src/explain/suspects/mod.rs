//! The steps at which a run most likely went wrong.
//!
//! Each fault that can be seen, such as a wrong write, is traced back to the steps that may have
//! caused it. Earlier faults weigh more, since later ones often follow from them.

mod plan;
mod talk;
mod unplanned;
mod untold;

use std::collections::BTreeMap;

use runjury_model::{Run, StepIndex};
use serde::Serialize;

use crate::compare::{Comparison, Toolbox};
use crate::findings::{Finding, Kind};

const MAX_SUSPECTS: usize = 5;
/// The weight of each fault relative to the one before it.
const DECAY: f64 = 0.7;

/// The inputs for finding suspects. A blind review leaves out whatever would give a verdict away.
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
    pub at: StepIndex,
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

    fn candidate(self, at: StepIndex, reason: impl Into<String>) -> Candidate {
        Candidate {
            at,
            strength: self,
            reason: reason.into(),
        }
    }
}

/// A step that may have caused a fault.
#[derive(Debug)]
struct Candidate {
    at: StepIndex,
    strength: Strength,
    reason: String,
}

/// The candidates of one fault, the likeliest first.
type Candidates = Vec<Candidate>;

/// The steps at which the run most likely went wrong, the likeliest first.
pub fn suspects(evidence: &Evidence<'_>) -> Vec<Suspect> {
    let mut by_fault = untold::by_fault(evidence.run);
    match evidence.comparison {
        Some(comparison) => by_fault.extend(plan::by_fault(evidence, comparison)),
        None => by_fault.extend(unplanned::by_fault(evidence)),
    }
    by_fault.retain(|candidates| !candidates.is_empty());
    by_fault.sort_by_key(|candidates| candidates[0].at);
    let findings = evidence.findings.iter();
    by_fault.push(findings.filter_map(candidate_of_finding).collect());
    ranked(by_fault)
}

fn candidate_of_finding(finding: &Finding) -> Option<Candidate> {
    let strength = match finding.kind {
        Kind::UnrecoveredError | Kind::NoCall | Kind::Unconfirmed | Kind::RiskyCall => {
            Strength::Fair
        }
        Kind::UnknownTool | Kind::BreaksSchema | Kind::Loop | Kind::UngroundedId => Strength::Weak,
    };
    Some(strength.candidate(finding.at?, &finding.text))
}

/// Ranks steps by their highest-weighted candidate, which also supplies the reason.
fn ranked(by_fault: Vec<Candidates>) -> Vec<Suspect> {
    let mut best: BTreeMap<StepIndex, (f64, String)> = BTreeMap::new();
    let mut share = 1.0;
    for candidates in by_fault {
        for candidate in candidates {
            let weight = share * candidate.strength.weight();
            let known = best.get(&candidate.at);
            if known.is_none_or(|(known, _)| weight > *known) {
                best.insert(candidate.at, (weight, candidate.reason));
            }
        }
        share *= DECAY;
    }
    let mut steps = Vec::from_iter(best);
    steps.sort_by(|(_, (a, _)), (_, (b, _))| b.total_cmp(a));
    steps.truncate(MAX_SUSPECTS);
    steps
        .into_iter()
        .map(|(at, (_, reason))| Suspect { at, reason })
        .collect()
}

#[cfg(test)]
mod tests;
