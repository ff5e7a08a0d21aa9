//! Whether a judge can be used, and what is left to label.

use std::cmp::Ordering;

use runjury_model::{JudgeCriteria, Name, RaterId};
use runjury_stats as stats;
use runjury_stats::{AltTest, Budget, Rate};

use super::errors::Errors;
use super::statistics::{Statistic, Statistics};
use crate::labels::Confidence;

#[derive(Clone, Debug)]
pub struct Decision {
    pub criteria: JudgeCriteria,
    /// The rates compared with the bar: TPR and TNR, or agreement if there is no positive label.
    pub rates: Vec<(Statistic, Option<Rate>)>,
    pub leniency: Option<Leniency>,
    pub budget: Option<Budget>,
    /// The alternative annotator test or, if it cannot be run, how many humans have enough items for it.
    pub alt_test: Result<AltTest, usize>,
    pub annotators: Annotators,
    pub rank: Option<Rank>,
    pub errors: Errors,
    /// Set where the judge is the jury.
    pub jury: Option<Confidence>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum BarVerdict {
    /// Every interval lies above the bar.
    Clears,
    /// At least one interval lies wholly below the bar.
    Misses,
    Undecided,
}

impl BarVerdict {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// How often a judge rates higher than the humans, and how often lower.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leniency {
    pub higher: usize,
    pub lower: usize,
    pub bias: Bias,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Bias {
    Lenient,
    Strict,
    /// The difference is not significant.
    Even,
}

impl Bias {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// A judge's place among the judges that share its reference.
#[derive(Clone, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Rank {
    Best {
        of: usize,
        tied: Vec<RaterId>,
    },
    /// Not significantly worse than this judge, the best.
    Tied(RaterId),
    Behind(RaterId),
}

impl Decision {
    pub fn bar_verdict(&self) -> BarVerdict {
        let rates = || self.rates.iter().map(|(_, rate)| rate);
        if rates().flatten().any(|rate| rate.high < self.criteria.bar) {
            BarVerdict::Misses
        } else if rates().all(|rate| rate.is_some_and(|rate| rate.low >= self.criteria.bar)) {
            BarVerdict::Clears
        } else {
            BarVerdict::Undecided
        }
    }

    /// The rates that say most about a judge, out of those that were measured.
    pub(super) fn rates_in(stats: &Statistics) -> Vec<(Statistic, Option<Rate>)> {
        let chosen = if stats.has(Statistic::TruePositiveRate) {
            vec![Statistic::TruePositiveRate, Statistic::TrueNegativeRate]
        } else {
            vec![Statistic::Agreement]
        };
        chosen
            .into_iter()
            .map(|statistic| (statistic, stats.rate(statistic)))
            .collect()
    }
}

impl Leniency {
    /// Each item is the judge's rating compared with the humans', the item's task,
    /// and its weight in the sample.
    pub(super) fn of(items: impl Iterator<Item = (Ordering, Name, f64)>) -> Self {
        let mut leniency = Self {
            higher: 0,
            lower: 0,
            bias: Bias::Even,
        };
        let mut by_task: ustr::UstrMap<f64> = Default::default();
        for (order, task, weight) in items {
            leniency.higher += usize::from(order.is_gt());
            leniency.lower += usize::from(order.is_lt());
            *by_task.entry(task).or_default() += f64::from(order as i8) * weight;
        }
        if stats::mcnemar_clustered(by_task.values().copied()) < 0.05 {
            leniency.bias = if by_task.values().sum::<f64>() > 0.0 {
                Bias::Lenient
            } else {
                Bias::Strict
            };
        }
        leniency
    }
}

/// The humans behind a reference.
#[derive(Clone, Copy, Debug)]
pub struct Annotators {
    pub count: usize,
    /// The items that two or more of them rated.
    pub shared_items: usize,
    /// On those items, their mean share of agreeing pairs and Krippendorff's alpha.
    pub agreement: Option<f64>,
    pub alpha: Option<f64>,
}
