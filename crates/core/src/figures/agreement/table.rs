//! All the comparisons on one question, with the judges ranked.

use std::collections::HashSet;

use rayon::prelude::*;
use runjury_model::{RaterId, RaterKind};
use runjury_stats as stats;
use ustr::UstrMap;

use super::decision::Rank;
use super::errors::Attributes;
use super::{Agreement, Rated, Request, Statistic};
use crate::catalog::RunRef;
use crate::figures::Breakdown;
use crate::labels::{Dataset, Sheet};

/// With more humans than this, they are not compared in pairs, which would take too many rows.
const MAX_PAIRED_HUMANS: usize = 5;
const MAX_PAIRED_OTHERS: usize = 12;

/// Which raters are compared when none is named.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pairs {
    /// The humans among themselves, then everyone against the reference.
    #[default]
    Usual,
    /// Every other pair too.
    All,
}

impl Pairs {
    fn comparisons(self, sheet: &Sheet) -> Vec<Vec<RaterId>> {
        let all = Vec::from_iter(sheet.raters.iter().map(|rater| rater.id()));
        let (humans, others) = all.split_at(sheet.humans().count());
        let reference = sheet.reference();
        let mut comparisons = Vec::new();
        if humans.len() > 2 {
            comparisons.push(humans.to_vec());
        }
        if humans.len() <= MAX_PAIRED_HUMANS {
            comparisons.extend(pairs(humans));
        }
        if let Some(reference) = reference {
            comparisons.extend(others.iter().map(|&other| vec![reference, other]));
        }
        let is_led_by_script = |pair: &Vec<RaterId>| sheet.kind(pair[0]) == RaterKind::Script;
        if others.len() <= MAX_PAIRED_OTHERS {
            comparisons
                .extend(pairs(others).filter(|pair| reference.is_none() || is_led_by_script(pair)));
        } else {
            comparisons.extend(reference.is_none().then(|| others.to_vec()));
            comparisons.extend(
                pairs(others)
                    .take(others.len() - 1)
                    .filter(is_led_by_script),
            );
        }
        if self == Self::All {
            let listed: HashSet<Vec<RaterId>> = comparisons.iter().cloned().collect();
            comparisons.extend(pairs(&all).filter(|pair| !listed.contains(pair)));
        }
        comparisons
    }
}

fn pairs(raters: &[RaterId]) -> impl Iterator<Item = Vec<RaterId>> {
    (0..raters.len()).flat_map(move |at| {
        raters[at + 1..]
            .iter()
            .map(move |&second| vec![raters[at], second])
    })
}

impl Agreement {
    /// The comparisons that a request asks for, for each group. Judges that share a reference are
    /// ranked, the best first.
    pub fn table(
        data: &Dataset,
        sheet: &Sheet,
        request: &Request,
        by: Option<Breakdown>,
    ) -> Vec<Self> {
        let groups = by.map(|by| by.split(sheet, data));
        let parts = match &groups {
            Some(groups) => groups
                .iter()
                .map(|(&group, part)| (Some(group), part))
                .collect(),
            None => vec![(None, sheet)],
        };
        let is_asked = !request.raters.is_empty();
        let comparisons = if is_asked {
            vec![request.raters.clone()]
        } else {
            request.pairs.comparisons(sheet)
        };
        let mut wanted = Vec::new();
        for (group, part) in parts {
            for raters in &comparisons {
                wanted.push((group, part, raters.clone()));
            }
        }
        let compute = |(group, part, raters)| {
            let request = Request {
                raters,
                ..request.clone()
            };
            Self {
                group,
                ..Self::of(part, &request, data)
            }
        };
        let mut table: Vec<Self> = wanted.into_par_iter().map(compute).collect();
        table.retain(|agreement| agreement.n > 0 || (is_asked && by.is_none()));
        for rivals in table.chunk_by_mut(|a, b| a.tests_judge && b.tests_judge && a.is_rival_of(b))
        {
            rivals.sort_by(|a, b| b.ranking_score().total_cmp(&a.ranking_score()));
            rank(rivals);
        }
        if by.is_none() && table.iter().any(|agreement| agreement.decision.is_some()) {
            let traits = Attributes::of(data, sheet);
            for Self {
                decision,
                raters,
                scored,
                ..
            } in &mut table
            {
                if let Some(decision) = decision {
                    decision.errors = traits.errors(raters[1], scored);
                }
            }
        }
        if let (Some(rival), [own], None) = (request.versus, &mut table[..], by) {
            own.list_differences_from(rival, data, sheet, request);
        }
        table
    }

    fn list_differences_from(
        &mut self,
        rival: RaterId,
        data: &Dataset,
        sheet: &Sheet,
        request: &Request,
    ) {
        let request = Request {
            raters: vec![self.raters[0], rival],
            versus: None,
            ..request.clone()
        };
        let other = Self::of(sheet, &request, data);
        let JudgeComparison { fixed, broken, .. } = JudgeComparison::of(self, &other);
        for (judge, items) in [(self.raters[1], fixed), (rival, broken)] {
            let named =
                |rated: Rated| Some((judge, RunRef::of(&data.catalog, rated.item.run()?), rated));
            self.right_only_in
                .extend(items.into_iter().filter_map(named));
        }
    }

    fn set_rank(&mut self, rank: Rank) {
        if let Some(decision) = &mut self.decision {
            decision.rank = Some(rank);
        }
    }

    fn ranking_score(&self) -> f64 {
        let ranked = [
            Statistic::QuadraticKappa,
            Statistic::Kappa,
            Statistic::Pearson,
            Statistic::Agreement,
        ];
        ranked
            .into_iter()
            .find_map(|statistic| self.stats.value(statistic))
            .unwrap_or(f64::MIN)
    }

    /// For each task, by how much this judge is right more often than `other` on the items that both rated.
    fn leads_over(&self, other: &Self) -> Vec<f64> {
        let mut by_task: UstrMap<f64> = UstrMap::default();
        for own in &self.scored {
            if let Ok(at) = other
                .scored
                .binary_search_by_key(&own.row, |theirs| theirs.row)
            {
                let lead = f64::from(own.is_match) - f64::from(other.scored[at].is_match);
                *by_task.entry(own.cluster).or_default() += lead * own.weight;
            }
        }
        by_task.into_values().collect()
    }

    /// The items that this judge gets right and another gets wrong.
    fn fixed_from(&self, other: &Self) -> Vec<Rated> {
        let wrong: HashSet<Rated> = other.mismatches().into_iter().collect();
        let mut right = self.items_where(|given| given[0] == given[1]);
        right.retain(|rated| wrong.contains(rated));
        right
    }
}

/// Sets each judge's rank: the first is the best, and each other is tied with it or significantly behind.
fn rank(rivals: &mut [Agreement]) {
    let is_candidate =
        |rival: &&mut Agreement| rival.decision.is_some() && rival.is_individual_judge;
    let mut candidates = Vec::from_iter(rivals.iter_mut().filter(is_candidate));
    let [best, others @ ..] = &mut candidates[..] else {
        return;
    };
    let mut tied = Vec::new();
    let tests = others.len();
    for other in others {
        // Bonferroni's correction, since the best of many judges is ahead of some by chance.
        let leads = best.leads_over(other);
        let is_behind = leads.iter().sum::<f64>() > 0.0
            && stats::mcnemar_clustered(leads.into_iter()) * (tests as f64) < 0.05;
        tied.extend((!is_behind).then_some(other.raters[1]));
        other.set_rank(if is_behind {
            Rank::Behind(best.raters[1])
        } else {
            Rank::Tied(best.raters[1])
        });
    }
    if tests > 0 {
        best.set_rank(Rank::Best {
            of: tests + 1,
            tied,
        });
    }
}

/// Two judges against one reference, on the loaded items that both rated.
pub struct JudgeComparison {
    /// Only the first judge is right on these.
    pub fixed: Vec<Rated>,
    /// Only the other is right on these.
    pub broken: Vec<Rated>,
    /// The p-value of McNemar's test, by task.
    pub p: f64,
}

impl JudgeComparison {
    pub fn of(own: &Agreement, other: &Agreement) -> Self {
        let fixed = own.fixed_from(other);
        let broken = other.fixed_from(own);
        let p = stats::mcnemar_clustered(own.leads_over(other).into_iter());
        Self { fixed, broken, p }
    }
}
