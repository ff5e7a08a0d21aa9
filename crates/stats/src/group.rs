//! Agreement among any number of raters. An item is the list of levels, or values, that it was given.

use super::{Figure, NO_ITEMS, mean, ranks, ratio, squared_deviations};

const ONE_LABEL: &str = "only one label was used";

fn agreeing_pairs(item: &[usize]) -> f64 {
    let mut sorted = item.to_vec();
    sorted.sort_unstable();
    sorted
        .chunk_by(PartialEq::eq)
        .map(|same| same.len() * (same.len() - 1))
        .sum::<usize>() as f64
}

/// The mean share of agreeing pairs, over items with two ratings or more.
pub fn pairwise_agreement(items: &[Vec<usize>]) -> Figure {
    let shares = items
        .iter()
        .filter(|item| item.len() > 1)
        .map(|item| agreeing_pairs(item) / (item.len() * (item.len() - 1)) as f64);
    mean(shares).ok_or(NO_ITEMS)
}

fn level_shares(items: &[Vec<usize>], levels: usize) -> Vec<f64> {
    let mut shares = vec![0.0; levels];
    for item in items {
        for &level in item {
            shares[level] += 1.0 / (item.len() * items.len()) as f64;
        }
    }
    shares
}

/// Fleiss's kappa. Every item must have been rated by every rater.
pub fn fleiss_kappa(items: &[Vec<usize>], levels: usize) -> Figure {
    let chance: f64 = level_shares(items, levels)
        .iter()
        .map(|share| share * share)
        .sum();
    let observed = pairwise_agreement(items).map_err(|_| "no item was rated by all")?;
    if 1.0 - chance < 1e-9 {
        Err(ONE_LABEL)
    } else {
        Ok((observed - chance) / (1.0 - chance))
    }
}

/// Gwet's AC1, which unlike kappa stays high when one label prevails.
pub fn gwet_ac1(items: &[Vec<usize>], levels: usize) -> Figure {
    let observed = pairwise_agreement(items)?;
    let spread: f64 = level_shares(items, levels)
        .iter()
        .map(|share| share * (1.0 - share))
        .sum();
    let chance = ratio(spread, levels as f64 - 1.0, "only one label is known")?;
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
pub fn alpha(items: &[Vec<f64>], distance: Distance) -> Figure {
    let items: Vec<_> = items.iter().filter(|item| item.len() > 1).collect();
    let mut values: Vec<f64> = items.iter().flat_map(|item| item.iter().copied()).collect();
    if values.is_empty() {
        return Err(NO_ITEMS);
    }
    if distance == Distance::Ordinal {
        values = ranks(&values);
    }
    let mut within = 0.0;
    let mut start = 0;
    for item in items {
        let own = &values[start..start + item.len()];
        within += disagreement(own, distance) / (own.len() - 1) as f64;
        start += own.len();
    }
    let observed = (values.len() - 1) as f64 * within;
    Ok(1.0 - ratio(observed, disagreement(&values, distance), ONE_LABEL)?)
}

/// The distances between all ordered pairs of these values, summed without visiting each pair.
fn disagreement(values: &[f64], distance: Distance) -> f64 {
    let n = values.len() as f64;
    if distance != Distance::Nominal {
        return 2.0 * n * squared_deviations(values);
    }
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let equal_pairs: f64 = sorted
        .chunk_by(PartialEq::eq)
        .map(|same| (same.len() as f64).powi(2))
        .sum();
    n * n - equal_pairs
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
