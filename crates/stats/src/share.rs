//! Shares of items that have weights and fall into clusters, which here are tasks.

use std::collections::HashMap;

use super::{Rate, Z, wilson};

/// One item that counts towards a share.
#[derive(Clone, Copy, Debug)]
pub struct Unit {
    pub cluster: usize,
    pub weight: f64,
    /// From 0 to 1.
    pub value: f64,
}

/// The weighted share, with Wilson's interval at the sample size that the weights and clusters are worth.
pub fn share(units: &[Unit]) -> Option<Rate> {
    let total: f64 = units.iter().map(|unit| unit.weight).sum();
    if total <= 0.0 {
        return None;
    }
    let hits: f64 = units.iter().map(|unit| unit.weight * unit.value).sum();
    let value = hits / total;
    let mut deviations = ClusterSums::default();
    for unit in units {
        deviations.add(unit.cluster, unit.weight * (unit.value - value) / total);
    }
    let clusters = deviations.len();
    let mut size = effective_size(units.iter().map(|unit| unit.weight));
    if clusters < units.len() {
        size = match deviations.squares() {
            // With no spread, nothing shows that the items of a cluster differ.
            ..1e-12 => size.min(clusters as f64),
            variance => {
                size.min(value * (1.0 - value) / variance * (Z / t_quantile(clusters)).powi(2))
            }
        };
    }
    let (low, high) = wilson(value * size, size)?;
    Some(Rate { value, low, high })
}

/// Kish's effective sample size: how many equally weighted items would be as precise.
pub fn effective_size(weights: impl Iterator<Item = f64> + Clone) -> f64 {
    let squares: f64 = weights.clone().map(|weight| weight * weight).sum();
    if squares == 0.0 {
        0.0
    } else {
        weights.sum::<f64>().powi(2) / squares
    }
}

/// The quantile of Student's t for a 95% interval from this many clusters.
pub(super) fn t_quantile(clusters: usize) -> f64 {
    let freedom = clusters.saturating_sub(1).max(1) as f64;
    (freedom * (1.0 / puruspe::invbetai(0.05, freedom / 2.0, 0.5) - 1.0)).sqrt()
}

/// Each cluster's contribution to an estimate's error. Their squares add up to its variance.
#[derive(Default)]
pub(super) struct ClusterSums {
    places: HashMap<usize, usize>,
    sums: Vec<f64>,
}

impl ClusterSums {
    pub fn add(&mut self, cluster: usize, term: f64) {
        let place = *self.places.entry(cluster).or_insert(self.sums.len());
        self.sums.resize(self.places.len(), 0.0);
        self.sums[place] += term;
    }

    pub fn len(&self) -> usize {
        self.sums.len()
    }

    pub fn squares(&self) -> f64 {
        self.sums.iter().map(|sum| sum * sum).sum()
    }
}
