//! Multinomial logistic regression on features that are present or absent.

use std::collections::VecDeque;

use super::{Rate, wilson};

/// How far below the target accuracy the low end of its interval may be.
const MAX_SHORTFALL: f64 = 0.05;
const MAX_ITERATIONS: usize = 200;
const HISTORY_SIZE: usize = 8;
/// The fit ends once a step improves the loss by less than this share.
const TOLERANCE: f64 = 1e-5;

pub struct Example<'a> {
    /// The indexes of the features that are present.
    pub features: &'a [usize],
    pub class: usize,
    pub weight: f64,
}

pub struct Logistic {
    classes: usize,
    /// For each class an intercept, and then for each feature a weight for each class.
    weights: Vec<f64>,
}

impl Logistic {
    /// Minimises the summed log loss plus `penalty` times half the squared weights.
    pub fn fit(examples: &[Example<'_>], features: usize, classes: usize, penalty: f64) -> Self {
        let objective = |weights: &[f64]| {
            let mut gradient = Vec::from_iter(weights.iter().map(|weight| penalty * weight));
            gradient[..classes].fill(0.0);
            let mut loss = dot(&gradient, weights) / 2.0;
            let mut chances = vec![0.0; classes];
            for Example {
                features,
                class,
                weight,
            } in examples
            {
                softmax(weights, features, &mut chances);
                loss -= weight * chances[*class].ln();
                chances[*class] -= 1.0;
                for start in weight_offsets(features, classes) {
                    add(&mut gradient[start..], *weight, &chances);
                }
            }
            (loss, gradient)
        };
        Self {
            classes,
            weights: minimise(vec![0.0; (features + 1) * classes], objective),
        }
    }

    /// The likeliest class, and its chance.
    pub fn predict(&self, features: &[usize]) -> (usize, f64) {
        let mut chances = vec![0.0; self.classes];
        softmax(&self.weights, features, &mut chances);
        chances
            .into_iter()
            .enumerate()
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .unwrap_or_default()
    }
}

/// The offsets, in the weights, of the intercepts and of each given feature.
fn weight_offsets(features: &[usize], classes: usize) -> impl Iterator<Item = usize> {
    std::iter::once(0).chain(features.iter().map(move |feature| (feature + 1) * classes))
}

fn softmax(weights: &[f64], features: &[usize], chances: &mut [f64]) {
    chances.fill(0.0);
    for start in weight_offsets(features, chances.len()) {
        add(chances, 1.0, &weights[start..]);
    }
    let highest = chances.iter().copied().fold(f64::MIN, f64::max);
    for chance in chances.iter_mut() {
        *chance = (*chance - highest).exp();
    }
    let total: f64 = chances.iter().sum();
    for chance in chances {
        *chance /= total;
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add(sums: &mut [f64], factor: f64, terms: &[f64]) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += factor * term;
    }
}

/// A step that was taken, and how the gradient changed over it.
struct Step {
    displacement: Vec<f64>,
    gradient_change: Vec<f64>,
}

impl Step {
    fn curvature(&self) -> f64 {
        dot(&self.displacement, &self.gradient_change)
    }
}

/// L-BFGS, halving each step until the loss falls.
pub(crate) fn minimise(
    mut point: Vec<f64>,
    objective: impl Fn(&[f64]) -> (f64, Vec<f64>),
) -> Vec<f64> {
    let (mut loss, mut gradient) = objective(&point);
    let mut history = VecDeque::new();
    for _ in 0..MAX_ITERATIONS {
        let uphill = newton_direction(&gradient, &history);
        let try_step = |halvings: i32| {
            let displacement =
                Vec::from_iter(uphill.iter().map(|part| -part * 0.5_f64.powi(halvings)));
            let mut next = point.clone();
            add(&mut next, 1.0, &displacement);
            let (next_loss, next_gradient) = objective(&next);
            let is_lower = next_loss < loss + 1e-4 * dot(&gradient, &displacement);
            is_lower.then_some((displacement, next, next_loss, next_gradient))
        };
        let Some((displacement, next, next_loss, next_gradient)) = (0..30).find_map(try_step)
        else {
            break;
        };
        if loss - next_loss < TOLERANCE * loss {
            return next;
        }
        let mut gradient_change = next_gradient.clone();
        add(&mut gradient_change, -1.0, &gradient);
        history.truncate(HISTORY_SIZE - 1);
        history.push_front(Step {
            displacement,
            gradient_change,
        });
        (point, loss, gradient) = (next, next_loss, next_gradient);
    }
    point
}

/// The gradient times the L-BFGS estimate of the inverse Hessian. `history` has the latest step first.
fn newton_direction(gradient: &[f64], history: &VecDeque<Step>) -> Vec<f64> {
    let mut direction = gradient.to_vec();
    let mut shares = Vec::new();
    for step in history {
        let share = dot(&step.displacement, &direction) / step.curvature();
        add(&mut direction, -share, &step.gradient_change);
        shares.push(share);
    }
    let scale = match history.front() {
        Some(step) => step.curvature() / dot(&step.gradient_change, &step.gradient_change),
        None => 1.0 / dot(gradient, gradient).sqrt().max(1.0),
    };
    for part in &mut direction {
        *part *= scale;
    }
    for (step, share) in history.iter().zip(shares).rev() {
        let correction = share - dot(&step.gradient_change, &direction) / step.curvature();
        add(&mut direction, correction, &step.displacement);
    }
    direction
}

/// A prediction on a labelled item.
#[derive(Clone, Copy)]
pub struct Prediction {
    pub confidence: f64,
    pub is_right: bool,
    pub weight: f64,
}

/// The lowest confidence at or above which predictions reach `accuracy`, and the accuracy that they reach.
pub fn confidence_threshold(
    mut predictions: Vec<Prediction>,
    accuracy: f64,
) -> Option<(f64, Rate)> {
    predictions.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
    let mut found = None;
    let (mut right, mut all, mut squares) = (0.0, 0.0, 0.0);
    for alike in predictions.chunk_by(|a, b| a.confidence == b.confidence) {
        for Prediction {
            is_right, weight, ..
        } in alike
        {
            right += weight * f64::from(*is_right);
            all += weight;
            squares += weight * weight;
        }
        let (value, size) = (right / all, all * all / squares);
        let (low, high) = wilson(value * size, size)?;
        if right >= accuracy * all && low >= accuracy - MAX_SHORTFALL {
            found = Some((alike[0].confidence, Rate { value, low, high }));
        }
    }
    found
}
