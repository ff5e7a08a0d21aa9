//! Percentile intervals from resampling whole clusters, which here are tasks.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Binomial, Distribution};
use rayon::prelude::*;

pub const REPEATS: usize = 2000;
const SEED: u64 = 0x72_756e_6a75_7279;

/// One cluster's contribution to the sums, as pairs of a sum's index and an amount.
pub type Cluster = Vec<(usize, f64)>;

/// The middle 95% of a statistic's resampled values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
    /// The number of resamples in which the statistic was undefined.
    pub undefined: usize,
}

/// An interval for each statistic that `compute` derives from the sums. The clusters' order has no effect.
pub fn resample(
    mut clusters: Vec<Cluster>,
    slots: usize,
    compute: impl Fn(&[f64]) -> Vec<Option<f64>> + Sync,
) -> Vec<Option<Interval>> {
    let wanted = compute(&vec![0.0; slots]).len();
    if clusters.len() < 2 {
        return vec![None; wanted];
    }
    for cluster in &mut clusters {
        merge_slots(cluster);
    }
    clusters.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
    let population = Population::of(&clusters);
    let repeats: Vec<_> = (0..REPEATS as u64)
        .into_par_iter()
        .map(|repeat| compute(&population.resampled_sums(slots, SEED + repeat)))
        .collect();
    let values_of = |statistic: usize| {
        repeats
            .iter()
            .filter_map(|values| values[statistic])
            .collect()
    };
    (0..wanted).map(values_of).map(interval).collect()
}

/// Leaves one amount for each slot, in order, so that equal clusters compare equal.
fn merge_slots(cluster: &mut Cluster) {
    cluster.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    cluster.dedup_by(|(slot, amount), (kept_slot, total)| {
        let is_same = slot == kept_slot;
        if is_same {
            *total += *amount;
        }
        is_same
    });
}

/// The clusters to draw from, with equal ones grouped as one kind.
struct Population<'a> {
    kinds: Vec<&'a [Cluster]>,
    /// For each cluster, its index in `kinds`.
    kind_of: Vec<usize>,
}

impl<'a> Population<'a> {
    fn of(sorted: &'a [Cluster]) -> Self {
        let kinds: Vec<_> = sorted.chunk_by(PartialEq::eq).collect();
        let mut kind_of = Vec::with_capacity(sorted.len());
        for (kind, clusters) in kinds.iter().enumerate() {
            kind_of.extend(std::iter::repeat_n(kind, clusters.len()));
        }
        Self { kinds, kind_of }
    }

    fn resampled_sums(&self, slots: usize, seed: u64) -> Vec<f64> {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        // Where few kinds cover many clusters, drawing each kind's count at once is far quicker.
        let counts = if self.kinds.len() * 16 > self.kind_of.len() {
            self.draw_by_cluster(&mut random)
        } else {
            self.draw_by_kind(&mut random)
        };
        let mut sums = vec![0.0; slots];
        for (clusters, count) in self.kinds.iter().zip(counts) {
            for &(slot, amount) in &clusters[0] {
                sums[slot] += amount * count as f64;
            }
        }
        sums
    }

    /// How often each kind comes up in one resample.
    fn draw_by_cluster(&self, random: &mut Xoshiro256PlusPlus) -> Vec<u64> {
        let size = self.kind_of.len() as u32;
        let mut counts = vec![0; self.kinds.len()];
        for _ in 0..size {
            let cluster = random.random_range(0..size) as usize;
            counts[self.kind_of[cluster]] += 1;
        }
        counts
    }

    /// The same multinomial draw, as one binomial draw for each kind.
    fn draw_by_kind(&self, random: &mut Xoshiro256PlusPlus) -> Vec<u64> {
        let mut draws_left = self.kind_of.len() as u64;
        let mut clusters_left = self.kind_of.len();
        let mut counts = Vec::with_capacity(self.kinds.len());
        for clusters in &self.kinds {
            let chance = clusters.len() as f64 / clusters_left as f64;
            let count =
                Binomial::new(draws_left, chance).map_or(0, |binomial| binomial.sample(random));
            counts.push(count);
            draws_left -= count;
            clusters_left -= clusters.len();
        }
        counts
    }
}

fn interval(mut values: Vec<f64>) -> Option<Interval> {
    values.sort_by(f64::total_cmp);
    let last = values.len().checked_sub(1)?;
    let percentile = |share: f64| {
        let position = share * last as f64;
        let below = values[position.floor() as usize];
        let above = values[position.ceil() as usize];
        below + (above - below) * position.fract()
    };
    Some(Interval {
        low: percentile(0.025),
        high: percentile(0.975),
        undefined: REPEATS - values.len(),
    })
}
