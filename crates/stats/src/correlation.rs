//! Agreement on numbers: correlations, mean error and the intraclass correlation.

use super::{Figure, NO_ITEMS, ratio, squared_deviations};

const CONSTANT: &str = "a rater gave the same value throughout";

/// Sums over pairs of values. They add up across clusters, so they can be resampled.
/// In order they are the sums of 1, x, y, x², y², xy and |x − y|.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moments(pub [f64; 7]);

impl Moments {
    /// Each pair of values comes with its weight.
    pub fn of(pairs: impl IntoIterator<Item = ((f64, f64), f64)>) -> Self {
        let mut sums = [0.0; 7];
        for ((x, y), weight) in pairs {
            let terms = [1.0, x, y, x * x, y * y, x * y, (x - y).abs()];
            for (sum, term) in sums.iter_mut().zip(terms) {
                *sum += weight * term;
            }
        }
        Self(sums)
    }

    pub fn pearson(self) -> Figure {
        let [n, x, y, xx, yy, xy, _] = self.0;
        if n < 1.5 {
            return Err("there are fewer than two items");
        }
        let spread_x = n * xx - x * x;
        let spread_y = n * yy - y * y;
        if spread_x <= 1e-12 * n * xx || spread_y <= 1e-12 * n * yy {
            return Err(CONSTANT);
        }
        Ok(((n * xy - x * y) / (spread_x * spread_y).sqrt()).clamp(-1.0, 1.0))
    }

    pub fn mean_absolute_error(self) -> Figure {
        let [n, .., distances] = self.0;
        ratio(distances, n, NO_ITEMS)
    }
}

/// Ranks from 1, with tied values sharing their mean rank. A value takes up as many places as it weighs.
pub fn ranks(values: &[f64], weights: &[f64]) -> Vec<f64> {
    let mut order = Vec::from_iter(0..values.len());
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    let mut ranks = vec![0.0; values.len()];
    let mut below = 0.0;
    for tied in order.chunk_by(|&a, &b| values[a] == values[b]) {
        let places: f64 = tied.iter().map(|&at| weights[at]).sum();
        for &at in tied {
            ranks[at] = below + (places + 1.0) / 2.0;
        }
        below += places;
    }
    ranks
}

/// Knight's method: once the pairs are sorted, the discordant ones are the inversions of the second values.
pub fn kendall_tau_b(pairs: &[(f64, f64)]) -> Figure {
    fn tied<T: PartialEq>(sorted: &[T]) -> f64 {
        sorted
            .chunk_by(PartialEq::eq)
            .map(|same| (same.len() * (same.len() - 1) / 2) as f64)
            .sum()
    }
    fn sort_counting_inversions(values: &mut [f64]) -> f64 {
        let (left, right) = values.split_at_mut(values.len() / 2);
        if left.is_empty() {
            return 0.0;
        }
        let within = sort_counting_inversions(left) + sort_counting_inversions(right);
        let across: usize = left
            .iter()
            .map(|value| right.partition_point(|other| other < value))
            .sum();
        values.sort_by(f64::total_cmp);
        within + across as f64
    }
    let mut pairs = pairs.to_vec();
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let (first, mut second): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
    let discordant = sort_counting_inversions(&mut second);
    let all = (pairs.len() * pairs.len().saturating_sub(1) / 2) as f64;
    let untied = all - tied(&first) - tied(&second) + tied(&pairs);
    ratio(
        untied - 2.0 * discordant,
        ((all - tied(&first)) * (all - tied(&second))).sqrt(),
        CONSTANT,
    )
}

fn sample_variance(values: &[f64]) -> f64 {
    squared_deviations(values) / (values.len() as f64 - 1.0)
}

/// ICC(2,1) of Shrout and Fleiss: absolute agreement of single raters. Every item has every rater's value.
pub fn icc2(items: &[Vec<f64>]) -> Figure {
    let [first, _, ..] = items else {
        return Err("fewer than two items were rated by all");
    };
    let n = items.len() as f64;
    let k = first.len() as f64;
    let item_means: Vec<_> = items
        .iter()
        .map(|item| item.iter().sum::<f64>() / k)
        .collect();
    let rater_means: Vec<_> = (0..first.len())
        .map(|rater| items.iter().map(|item| item[rater]).sum::<f64>() / n)
        .collect();
    // The mean squares of a two-way analysis of variance.
    let between_items = k * sample_variance(&item_means);
    let between_raters = n * sample_variance(&rater_means);
    let within = items.iter().map(|item| sample_variance(item)).sum::<f64>() / n;
    let error = (n * within - between_raters) / (n - 1.0);
    if between_items < 1e-12 {
        return Err("all items have the same mean");
    }
    ratio(
        between_items - error,
        between_items + (k - 1.0) * error + k * (between_raters - error) / n,
        CONSTANT,
    )
}
