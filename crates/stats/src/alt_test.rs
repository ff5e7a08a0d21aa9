//! The alternative annotator test of Calderon, Reichart and Dror.

use super::{mean, squared_deviations};

pub const MIN_HUMANS: usize = 3;
pub const MIN_ITEMS: usize = 30;
const FALSE_DISCOVERY_RATE: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AltTest {
    /// The share of the humans whom the judge could replace.
    pub winning_rate: f64,
    /// The chance that the judge is at least as close to the others as a human is.
    pub advantage_probability: f64,
}

impl AltTest {
    /// `leads` has, for each human and item, 1 if the human is closer to the other humans than the judge is,
    /// 0 in a tie, and -1 otherwise. If too few humans have enough items, `Err` holds how many do.
    pub fn of(mut leads: Vec<Vec<f64>>, epsilon: f64) -> Result<Self, usize> {
        leads.retain(|own| own.len() >= MIN_ITEMS);
        let humans = leads.len();
        if humans < MIN_HUMANS {
            return Err(humans);
        }
        let advantage = |own: &Vec<f64>| mean(own.iter().map(|&lead| f64::from(lead <= 0.0)));
        let p_values = leads.iter().map(|own| p_of_mean_below(own, epsilon));
        let rejected = benjamini_yekutieli(p_values.collect());
        Ok(Self {
            winning_rate: rejected as f64 / humans as f64,
            advantage_probability: mean(leads.iter().filter_map(advantage)).ok_or(humans)?,
        })
    }

    pub fn passes(self) -> bool {
        self.winning_rate >= 0.5
    }
}

/// The p-value of a one-sided t-test that the mean is below `bound`.
fn p_of_mean_below(values: &[f64], bound: f64) -> f64 {
    let n = values.len() as f64;
    let gap = values.iter().sum::<f64>() / n - bound;
    let squared_error = squared_deviations(values) / (n - 1.0) / n;
    if squared_error == 0.0 {
        return f64::from(gap >= 0.0);
    }
    let freedom = n - 1.0;
    let limit = freedom / (freedom + gap * gap / squared_error);
    let tail = puruspe::betai(freedom / 2.0, 0.5, limit) / 2.0;
    if gap < 0.0 { tail } else { 1.0 - tail }
}

/// How many hypotheses the Benjamini-Yekutieli procedure rejects.
fn benjamini_yekutieli(mut p_values: Vec<f64>) -> usize {
    p_values.sort_by(f64::total_cmp);
    let harmonic: f64 = (1..=p_values.len()).map(|rank| 1.0 / rank as f64).sum();
    let step = FALSE_DISCOVERY_RATE / p_values.len() as f64 / harmonic;
    (1..=p_values.len())
        .rfind(|&rank| p_values[rank - 1] <= rank as f64 * step)
        .unwrap_or(0)
}
