//! Conditional logistic regression: which of a set's alternatives is chosen, from their features.

use crate::logistic::minimise;

/// A set of alternatives, and which of them was chosen.
pub struct Choice {
    /// For each alternative, the index and the value of each feature that it has.
    pub alternatives: Vec<Vec<(usize, f64)>>,
    pub chosen: usize,
}

impl Choice {
    fn scores(&self, weights: &[f64]) -> Vec<f64> {
        let score = |features: &Vec<(usize, f64)>| {
            features
                .iter()
                .map(|&(feature, value)| weights[feature] * value)
                .fold(0.0, |sum, term| sum + term)
        };
        self.alternatives.iter().map(score).collect()
    }

    /// Whether the chosen alternative scores highest. A tie goes to the earlier one.
    pub fn is_predicted_by(&self, weights: &[f64]) -> bool {
        let scores = self.scores(weights).into_iter().enumerate().rev();
        scores
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .is_some_and(|(best, _)| best == self.chosen)
    }
}

/// The weights that minimise the log loss plus `penalty` times half the squared distance from `prior`.
pub fn fit_choices(choices: &[&Choice], prior: &[f64], penalty: f64) -> Vec<f64> {
    minimise(prior.to_vec(), |weights| {
        let mut loss = 0.0;
        let mut gradient = Vec::new();
        for (weight, start) in weights.iter().zip(prior) {
            loss += penalty * (weight - start).powi(2) / 2.0;
            gradient.push(penalty * (weight - start));
        }
        for choice in choices {
            let scores = choice.scores(weights);
            let highest = scores.iter().copied().fold(f64::MIN, f64::max);
            let total: f64 = scores.iter().map(|score| (score - highest).exp()).sum();
            loss += highest + total.ln() - scores[choice.chosen];
            for (at, features) in choice.alternatives.iter().enumerate() {
                let error = (scores[at] - highest).exp() / total - f64::from(at == choice.chosen);
                for &(feature, value) in features {
                    gradient[feature] += error * value;
                }
            }
        }
        (loss, gradient)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_start_at_the_prior_and_move_to_the_log_odds() {
        let choice = |chosen| Choice {
            alternatives: vec![vec![], vec![(0, 1.0)]],
            chosen,
        };
        let (with, without) = (choice(1), choice(0));
        assert_eq!(fit_choices(&[], &[-2.0], 1.0), [-2.0]);
        let fitted = fit_choices(&[&with, &with, &with, &without], &[-2.0], 1e-6);
        assert!((fitted[0] - 3_f64.ln()).abs() < 0.02, "{fitted:?}");
        assert!(with.is_predicted_by(&fitted) && without.is_predicted_by(&[0.0]));
    }
}
