//! Comparing two judges, and correcting a judge's success rate with human labels.

use super::Z;

/// The two-sided p-value of McNemar's exact test, from the counts of items that only one judge got right.
pub fn mcnemar_exact(only_a: u64, only_b: u64) -> f64 {
    (2.0 * fair_binomial_cdf(only_a + only_b, only_a.min(only_b))).min(1.0)
}

/// The two-sided p-value of McNemar's test for clustered items. Each difference between the judges is
/// summed over one task.
pub fn mcnemar_clustered(differences: impl Iterator<Item = f64>) -> f64 {
    let differences = Vec::from_iter(differences.filter(|&difference| difference != 0.0));
    let sizes = differences.iter().map(|difference| difference.abs());
    let Some(smallest) = sizes.clone().reduce(f64::min) else {
        return 1.0;
    };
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
}

/// The tuned prediction-powered estimate (PPI++), and the low and high ends of its interval.
/// `unlabelled` holds the judge's other verdicts.
///
/// Returns `None` unless the humans gave both labels: one class alone has no variance, and the
/// formula would call a rate of 0 or 1 certain.
pub fn prediction_powered(labelled: &[Labelled], unlabelled: &[f64]) -> Option<(f64, f64, f64)> {
    let first = labelled.first()?;
    if labelled.iter().all(|item| item.human == first.human) {
        return None;
    }
    let rest = JudgeRate::of(unlabelled.iter().copied())?;
    let verdicts = labelled.iter().map(|item| item.judge);
    let overall = JudgeRate::of(unlabelled.iter().copied().chain(verdicts))?;
    let lambda = power_tuning(labelled, rest, overall);
    // Under unequal weights the undrawn items lean towards the thinly sampled strata, so the judge's rate
    // is taken over all items.
    let judged = if has_equal_weights(labelled) {
        rest
    } else {
        overall
    };

    let residual = |item: &Labelled| item.human - lambda * item.judge;
    let rectifier = weighted_mean(labelled, residual);
    let total_weight = total_weight(labelled);
    let rectifier_variance: f64 = labelled
        .iter()
        .map(|item| (item.weight * (residual(item) - rectifier) / total_weight).powi(2))
        .sum();
    let judge_variance = lambda * lambda * judged.variance() / judged.count;
    let margin = Z * (judge_variance + rectifier_variance).sqrt();
    let estimate = lambda * judged.rate + rectifier;
    Some((estimate, estimate - margin, estimate + margin))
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
