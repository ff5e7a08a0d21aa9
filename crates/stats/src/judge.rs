//! Comparing two judges, and correcting a judge's success rate with human labels.

use super::share::{ClusterSums, t_quantile};
use super::{Rate, Z, effective_size};

/// The two-sided p-value of McNemar's exact test, from the counts of items that only one judge got right.
pub fn mcnemar_exact(only_a: u64, only_b: u64) -> f64 {
    (2.0 * fair_binomial_cdf(only_a + only_b, only_a.min(only_b))).min(1.0)
}

/// The two-sided p-value of McNemar's test for clustered items. Each difference between the judges is
/// summed over one task. It is the exact test where those sums are all of one size.
pub fn mcnemar_clustered(differences: impl Iterator<Item = f64>) -> f64 {
    let differences = Vec::from_iter(differences.filter(|difference| difference.abs() > 1e-9));
    let sizes = differences.iter().map(|difference| difference.abs());
    let Some(smallest) = sizes.clone().reduce(f64::min) else {
        return 1.0;
    };
    if sizes.clone().all(|size| size < smallest + 1e-9) {
        let ahead = differences.iter().filter(|&&lead| lead > 0.0).count();
        return mcnemar_exact(ahead as u64, (differences.len() - ahead) as u64);
    }
    // With a correction for continuity.
    let lead = (differences.iter().sum::<f64>().abs() - smallest).max(0.0);
    let squares: f64 = sizes.map(|size| size * size).sum();
    puruspe::erfc(lead / (2.0 * squares).sqrt())
}

/// The chance of at most `k` heads in `n` fair tosses, for a `k` up to half of `n`.
fn fair_binomial_cdf(n: u64, k: u64) -> f64 {
    // C(n, i) overflows and 2⁻ⁿ underflows, so the factor 2⁻ⁿ is applied bit by bit as the terms grow.
    let mut halvings_left = n as f64;
    let mut term = 1.0;
    let mut sum = 1.0;
    for i in 0..k {
        term = term * (n - i) as f64 / (i + 1) as f64;
        sum += term;
        while sum > 1.0 {
            term /= 2.0;
            sum /= 2.0;
            halvings_left -= 1.0;
        }
    }
    sum * (-halvings_left).exp2()
}

/// An item that a human and the judge both rated, each as 0 or 1.
#[derive(Clone, Copy, Debug)]
pub struct Labelled {
    pub human: f64,
    pub judge: f64,
    /// The inverse of its chance of being drawn.
    pub weight: f64,
    pub cluster: usize,
}

/// An item that only the judge rated.
#[derive(Clone, Copy, Debug)]
pub struct Unlabelled {
    pub judge: f64,
    pub cluster: usize,
}

/// The tuned prediction-powered estimate (PPI++), with an interval that allows for clusters.
///
/// Returns `None` unless the humans gave both labels: one class alone has no variance, and the
/// formula would call a rate of 0 or 1 certain.
pub fn prediction_powered(labelled: &[Labelled], unlabelled: &[Unlabelled]) -> Option<Rate> {
    let first = labelled.first()?;
    if labelled.iter().all(|item| item.human == first.human) {
        return None;
    }
    let verdicts = unlabelled.iter().map(|item| item.judge);
    let rest = JudgeRate::of(verdicts.clone())?;
    let overall = JudgeRate::of(verdicts.chain(labelled.iter().map(|item| item.judge)))?;
    let lambda = power_tuning(labelled, rest, overall);
    // Under unequal weights the undrawn items lean towards the thinly sampled strata, so the judge's rate
    // is taken over all items.
    let is_even = has_equal_weights(labelled);
    let judged = if is_even { rest } else { overall };
    let judge_term = |verdict: f64| lambda * (verdict - judged.rate) / judged.count;
    let residual = |item: &Labelled| item.human - lambda * item.judge;
    let rectifier = weighted_mean(labelled, residual);
    let total_weight = total_weight(labelled);

    let mut errors = ClusterSums::default();
    for item in labelled {
        errors.add(
            item.cluster,
            item.weight * (residual(item) - rectifier) / total_weight,
        );
        if !is_even {
            errors.add(item.cluster, judge_term(item.judge));
        }
    }
    let clusters = errors.len();
    for item in unlabelled {
        errors.add(item.cluster, judge_term(item.judge));
    }
    let quantile = if clusters < labelled.len() {
        t_quantile(clusters)
    } else {
        Z
    };
    // A judge that made no error on the labels may still make as many as Wilson's interval allows.
    let size = effective_size(labelled.iter().map(|item| item.weight)).min(clusters as f64);
    let unseen_errors = lambda * Z * Z / (size + Z * Z);
    let margin = (quantile * errors.squares().sqrt()).max(unseen_errors);
    let value = (lambda * judged.rate + rectifier).clamp(0.0, 1.0);
    Some(Rate {
        value,
        low: (value - margin).max(0.0),
        high: (value + margin).min(1.0),
    })
}

/// The share of some items that the judge passed.
#[derive(Clone, Copy)]
struct JudgeRate {
    rate: f64,
    count: f64,
}

impl JudgeRate {
    fn of(verdicts: impl Iterator<Item = f64> + Clone) -> Option<Self> {
        Some(Self {
            count: verdicts.clone().count() as f64,
            rate: super::mean(verdicts)?,
        })
    }

    fn variance(self) -> f64 {
        self.rate * (1.0 - self.rate)
    }
}

/// λ, from 0 to 1: how far to lean on the judge, going by how well it tracks the humans.
fn power_tuning(labelled: &[Labelled], rest: JudgeRate, overall: JudgeRate) -> f64 {
    let variance = overall.variance() * overall.count / (overall.count - 1.0);
    if variance <= 0.0 {
        return 0.0;
    }
    let human = weighted_mean(labelled, |item| item.human);
    let judge = weighted_mean(labelled, |item| item.judge);
    let covariance = weighted_mean(labelled, |item| (item.human - human) * (item.judge - judge));
    (covariance / ((1.0 + labelled.len() as f64 / rest.count) * variance)).clamp(0.0, 1.0)
}

fn total_weight(labelled: &[Labelled]) -> f64 {
    labelled.iter().map(|item| item.weight).sum()
}

fn weighted_mean(labelled: &[Labelled], term: impl Fn(&Labelled) -> f64) -> f64 {
    let sum: f64 = labelled.iter().map(|item| item.weight * term(item)).sum();
    sum / total_weight(labelled)
}

fn has_equal_weights(labelled: &[Labelled]) -> bool {
    let total = total_weight(labelled);
    let n = labelled.len() as f64;
    labelled
        .iter()
        .all(|item| (item.weight * n - total).abs() < 1e-9 * total)
}
