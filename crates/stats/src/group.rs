//! Agreement among any number of raters.

use super::{Figure, NO_ITEMS, ranks, ratio};

const ONE_LABEL: &str = "only one label was used";

/// The levels, or values, that one item was given.
#[derive(Clone, Debug)]
pub struct Given<T> {
    pub values: Vec<T>,
    /// The weights of all items have a mean of 1.
    pub weight: f64,
}

fn agreeing_pairs(levels: &[usize]) -> f64 {
    let mut sorted = levels.to_vec();
    sorted.sort_unstable();
    let alike = sorted.chunk_by(PartialEq::eq);
    alike
        .map(|same| same.len() * (same.len() - 1))
        .sum::<usize>() as f64
}

/// The mean share of agreeing pairs, over items with two ratings or more.
pub fn pairwise_agreement(items: &[Given<usize>]) -> Figure {
    let (mut agreeing, mut total) = (0.0, 0.0);
    for Given { values, weight } in items.iter().filter(|item| item.values.len() > 1) {
        agreeing += weight * agreeing_pairs(values) / (values.len() * (values.len() - 1)) as f64;
        total += weight;
    }
    ratio(agreeing, total, NO_ITEMS)
}

fn level_shares(items: &[Given<usize>], levels: usize) -> impl Iterator<Item = f64> {
    let total: f64 = items.iter().map(|item| item.weight).sum();
    let mut shares = vec![0.0; levels];
    for Given { values, weight } in items {
        for &level in values {
            shares[level] += weight / total / values.len() as f64;
        }
    }
    shares.into_iter()
}

/// Fleiss's kappa. Every item must have been rated by every rater.
pub fn fleiss_kappa(items: &[Given<usize>], levels: usize) -> Figure {
    let chance: f64 = level_shares(items, levels).map(|share| share * share).sum();
    let observed = pairwise_agreement(items).map_err(|_| "no item was rated by all")?;
    if 1.0 - chance < 1e-9 {
        Err(ONE_LABEL)
    } else {
        Ok((observed - chance) / (1.0 - chance))
    }
}

/// Gwet's AC1, which unlike kappa stays high when one label prevails.
pub fn gwet_ac1(items: &[Given<usize>], levels: usize) -> Figure {
    let observed = pairwise_agreement(items)?;
    let spread = level_shares(items, levels).map(|share| share * (1.0 - share));
    let chance = ratio(spread.sum(), levels as f64 - 1.0, "only one label is known")?;
    ratio(observed - chance, 1.0 - chance, ONE_LABEL)
}

/// How Krippendorff's alpha measures the difference between two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distance {
    Nominal,
    Ordinal,
    Interval,
}

/// Krippendorff's alpha.
pub fn alpha(items: &[Given<f64>], distance: Distance) -> Figure {
    let items = Vec::from_iter(items.iter().filter(|item| item.values.len() > 1));
    let (mut values, mut weights) = (Vec::new(), Vec::new());
    for item in &items {
        values.extend(&item.values);
        weights.resize(values.len(), item.weight);
    }
    if values.is_empty() {
        return Err(NO_ITEMS);
    }
    if distance == Distance::Ordinal {
        values = ranks(&values, &weights);
    }
    let mut within = 0.0;
    let mut rest = &values[..];
    for item in items {
        let own;
        (own, rest) = rest.split_at(item.values.len());
        within += item.weight * disagreement(own, &vec![1.0; own.len()], distance)
            / (own.len() - 1) as f64;
    }
    let observed = (weights.iter().sum::<f64>() - 1.0) * within;
    Ok(1.0
        - ratio(
            observed,
            disagreement(&values, &weights, distance),
            ONE_LABEL,
        )?)
}

/// The weighted distances between all ordered pairs of these values, summed without visiting each pair.
fn disagreement(values: &[f64], weights: &[f64], distance: Distance) -> f64 {
    let mut pairs = Vec::from_iter(values.iter().copied().zip(weights.iter().copied()));
    let n: f64 = weights.iter().sum();
    if distance != Distance::Nominal {
        let centre = pairs
            .iter()
            .map(|(value, weight)| value * weight)
            .sum::<f64>()
            / n;
        let squares = pairs
            .iter()
            .map(|(value, weight)| weight * (value - centre).powi(2));
        return 2.0 * n * squares.sum::<f64>();
    }
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let alike = pairs
        .chunk_by(|a, b| a.0 == b.0)
        .map(|same| same.iter().map(|pair| pair.1).sum::<f64>());
    alike.map(|same| same * (n - same)).sum()
}

/// Nominal or ordinal alpha from the coincidence table, which adds up across clusters.
pub fn alpha_from_coincidences(table: &[f64], levels: usize, distance: Distance) -> Figure {
    let totals: Vec<f64> = table.chunks(levels).map(|row| row.iter().sum()).collect();
    let rank: Vec<f64> = (0..levels)
        .map(|level| totals[..level].iter().sum::<f64>() + totals[level] / 2.0)
        .collect();
    let apart = |c: usize, k: usize| {
        if distance == Distance::Nominal {
            f64::from(c != k)
        } else {
            (rank[c] - rank[k]).powi(2)
        }
    };
    let mut observed = 0.0;
    let mut expected = 0.0;
    for (c, row) in table.chunks(levels).enumerate() {
        for (k, coincidences) in row.iter().enumerate() {
            observed += coincidences * apart(c, k);
            expected += totals[c] * totals[k] * apart(c, k);
        }
    }
    let n: f64 = totals.iter().sum();
    Ok(1.0 - ratio((n - 1.0) * observed, expected, ONE_LABEL)?)
}
