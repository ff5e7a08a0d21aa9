//! Computing the statistics that suit a question's scale, and choosing the headline ones.

use runjury_stats as stats;
use runjury_stats::{Confusion, Distance, Figure, Moments, Weights};

use super::levels::{Levels, MAX_TABLE_LEVELS};
use super::statistics::Statistic::*;
use super::statistics::{Aspect, Observation, Statistic, Statistics};

/// The items that count, with the scale that they are on.
pub(super) struct Observations<'a> {
    pub items: &'a [Observation],
    pub levels: &'a Levels,
    pub raters: usize,
    pub positive: Option<usize>,
}

impl Observations<'_> {
    /// The headline statistics, apart from a judge's error rates.
    pub fn leading(&self) -> Vec<Statistic> {
        match (self.raters, self.levels.is_continuous) {
            (2, true) => vec![Pearson, MeanError, Icc],
            (2, false) if self.levels.labels.len() > MAX_TABLE_LEVELS => vec![Agreement],
            (2, false) if self.is_graded() => vec![Agreement, QuadraticKappa],
            (2, false) => vec![Agreement, Kappa],
            (_, true) => vec![Agreement, AlphaInterval],
            (_, false) => vec![Agreement, self.alpha().0],
        }
    }

    fn is_graded(&self) -> bool {
        self.positive.is_none() && self.levels.level_values.is_some()
    }

    fn alpha(&self) -> (Statistic, Distance) {
        match self.levels.level_values {
            Some(_) => (AlphaOrdinal, Distance::Ordinal),
            None => (AlphaNominal, Distance::Nominal),
        }
    }

    fn given(&self) -> Vec<Vec<usize>> {
        self.items.iter().map(|item| item.levels.clone()).collect()
    }

    fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.items
            .iter()
            .map(|item| (item.levels[0], item.levels[1]))
    }

    /// Computes the statistics for three or more raters.
    pub fn measure_group(&self, out: &mut Statistics) {
        out.put(Agreement, stats::pairwise_agreement(&self.given()));
        self.measure_shared(out);

        let size = self.levels.labels.len();
        if !(1..=MAX_TABLE_LEVELS).contains(&size) {
            return;
        }
        let coincidences = |given: &[usize]| {
            let weight = 1.0 / (given.len() - 1) as f64;
            let mut counts = vec![0.0; size];
            for &level in given {
                counts[level] += 1.0;
            }
            let mut cells = Vec::new();
            for a in (0..size).filter(|&a| counts[a] > 0.0) {
                for b in (0..size).filter(|&b| counts[b] > 0.0) {
                    cells.push((
                        a * size + b,
                        counts[a] * (counts[b] - f64::from(a == b)) * weight,
                    ));
                }
            }
            cells
        };
        let (alpha, distance) = self.alpha();
        let compute = |sums: &[f64]| vec![stats::alpha_from_coincidences(sums, size, distance)];
        out.put_resampled(&[alpha], self.items, size * size, coincidences, compute);
    }

    /// Computes the statistics for two raters who each name a step. "No error" is never near a step.
    pub fn measure_step_numbers(&self, out: &mut Statistics) {
        const REACHES: [(Statistic, usize); 3] = [(Agreement, 0), (WithinOne, 1), (WithinThree, 3)];
        let is_within = |given: &[usize], reach: usize| {
            let [first, second] =
                [0, 1].map(|at| self.levels.labels[given[at]].parse::<usize>().ok());
            given[0] == given[1]
                || first
                    .zip(second)
                    .is_some_and(|(first, second)| first.abs_diff(second) <= reach)
        };
        out.put_count(Agreeing, self.pairs().filter(|(a, b)| a == b).count());
        for (statistic, reach) in REACHES {
            let near = self
                .items
                .iter()
                .filter(|item| is_within(&item.levels, reach))
                .count();
            out.put_share(
                statistic,
                near as f64,
                self.items.len() as f64,
                "no item was rated by both",
            );
        }
        self.measure_shared(out);
        let terms = |given: &[usize]| {
            REACHES
                .iter()
                .map(|&(_, reach)| f64::from(is_within(given, reach)))
                .chain([1.0])
                .enumerate()
                .collect()
        };
        let compute = |sums: &[f64]| {
            sums[..REACHES.len()]
                .iter()
                .map(|&near| stats::ratio(near, sums[REACHES.len()], stats::NO_ITEMS))
                .collect()
        };
        out.put_resampled(
            &REACHES.map(|(statistic, _)| statistic),
            self.items,
            REACHES.len() + 1,
            terms,
            compute,
        );
    }

    /// Computes the statistics for two raters. Returns their confusion table, if the scale allows one.
    pub fn measure_pair(&self, out: &mut Statistics) -> Option<Confusion> {
        let matches = self.pairs().filter(|(a, b)| a == b).count();
        out.put_count(Agreeing, matches);
        out.put_share(
            Agreement,
            matches as f64,
            self.items.len() as f64,
            "no item was rated by both",
        );
        self.measure_shared(out);
        if let Some(level_values) = &self.levels.level_values {
            self.measure_correlation(level_values, out);
        }
        if self.levels.is_continuous {
            return None;
        }
        if self.levels.labels.len() > MAX_TABLE_LEVELS {
            out.put(Kappa, Err("there are too many distinct labels for a table"));
            return None;
        }
        let table = Confusion::of(self.levels.labels.len(), self.pairs());
        self.measure_kappas(&table, out);
        if let Some(positive) = self.positive {
            Binary::of(&table, positive).measure(out);
        }
        self.resample_table(table.levels, out);
        Some(table)
    }

    /// Computes the statistics that apply to any number of raters.
    fn measure_shared(&self, out: &mut Statistics) {
        let size = self.levels.labels.len();
        let given = self.given();
        let mut complete = given.clone();
        complete.retain(|levels| levels.len() == self.raters);

        let positions = valued(&given, |level| level as f64);
        out.put(AlphaNominal, stats::alpha(&positions, Distance::Nominal));
        out.put(FleissKappa, stats::fleiss_kappa(&complete, size));
        out.put(GwetAc1, stats::gwet_ac1(&given, size));
        if let Some(level_values) = &self.levels.level_values {
            out.put(AlphaOrdinal, stats::alpha(&positions, Distance::Ordinal));
            out.put(
                AlphaInterval,
                stats::alpha(
                    &valued(&given, |level| level_values[level]),
                    Distance::Interval,
                ),
            );
            out.put(
                Icc,
                stats::icc2(&valued(&complete, |level| level_values[level])),
            );
        }
    }

    fn measure_correlation(&self, level_values: &[f64], out: &mut Statistics) {
        let values: Vec<_> = self
            .pairs()
            .map(|(a, b)| (level_values[a], level_values[b]))
            .collect();
        let (first, second): (Vec<_>, Vec<_>) = values.iter().copied().unzip();
        let ranks = stats::ranks(&first).into_iter().zip(stats::ranks(&second));
        let moments = Moments::of(values.iter().copied());
        out.put(Pearson, moments.pearson());
        out.put(Spearman, Moments::of(ranks).pearson());
        out.put(KendallTau, stats::kendall_tau_b(&values));
        out.put(MeanError, moments.mean_absolute_error());

        if self.levels.is_continuous {
            let terms = |given: &[usize]| {
                let Moments(sums) = Moments::of([(level_values[given[0]], level_values[given[1]])]);
                sums.into_iter().enumerate().collect()
            };
            let compute = |sums: &[f64]| {
                let moments = Moments(std::array::from_fn(|slot| sums[slot]));
                vec![moments.pearson(), moments.mean_absolute_error()]
            };
            let resampled = [Pearson, MeanError];
            out.put_resampled(&resampled, self.items, moments.0.len(), terms, compute);
        }
    }

    fn measure_kappas(&self, table: &Confusion, out: &mut Statistics) {
        let mut kappas = vec![(Kappa, Weights::Plain)];
        if self.levels.level_values.is_some() {
            kappas.push((LinearKappa, Weights::Linear));
            kappas.push((QuadraticKappa, Weights::Quadratic));
        }
        for (kappa, weights) in kappas {
            out.put(kappa, table.kappa(weights));
            out.put_aspect(kappa, Aspect::StandardError, table.kappa_error(weights));
        }
    }

    fn resample_table(&self, size: usize, out: &mut Statistics) {
        let mut resampled = vec![Agreement, Kappa];
        if self.positive.is_some() {
            resampled.extend([TruePositiveRate, TrueNegativeRate]);
        } else if self.is_graded() {
            resampled.push(QuadraticKappa);
        }
        let cell = |given: &[usize]| vec![(given[0] * size + given[1], 1.0)];
        let compute = |sums: &[f64]| {
            let table = Confusion {
                levels: size,
                counts: sums.to_vec(),
            };
            let mut figures = vec![table.agreement(), table.kappa(Weights::Plain)];
            match self.positive {
                Some(positive) => figures.extend(Binary::of(&table, positive).rates()),
                None => figures.push(table.kappa(Weights::Quadratic)),
            }
            figures
        };
        out.put_resampled(&resampled, self.items, size * size, cell, compute);
    }
}

fn valued(items: &[Vec<usize>], level_values: impl Fn(usize) -> f64) -> Vec<Vec<f64>> {
    items
        .iter()
        .map(|levels| levels.iter().map(|&level| level_values(level)).collect())
        .collect()
}

/// A confusion table collapsed to the positive label against all others.
struct Binary {
    true_positives: f64,
    false_negatives: f64,
    false_positives: f64,
    true_negatives: f64,
}

impl Binary {
    const NEVER_FLAGGED: &str = "the second rater never gave the positive label";
    const NEVER_GIVEN: &str = "neither rater gave the positive label";
    const NO_POSITIVE: &str = "the reference never gave the positive label";
    const NO_NEGATIVE: &str = "the reference gave only the positive label";

    fn of(table: &Confusion, positive: usize) -> Self {
        let true_positives = table.at(positive, positive);
        let false_positives = table.column(positive) - true_positives;
        Self {
            true_positives,
            false_negatives: table.row(positive) - true_positives,
            false_positives,
            true_negatives: table.total() - table.row(positive) - false_positives,
        }
    }

    /// The true positive and true negative rates.
    fn rates(&self) -> [Figure; 2] {
        let positives = self.true_positives + self.false_negatives;
        let negatives = self.true_negatives + self.false_positives;
        [
            stats::ratio(self.true_positives, positives, Self::NO_POSITIVE),
            stats::ratio(self.true_negatives, negatives, Self::NO_NEGATIVE),
        ]
    }

    fn measure(&self, out: &mut Statistics) {
        let hits = self.true_positives;
        let positives = hits + self.false_negatives;
        let negatives = self.true_negatives + self.false_positives;
        let flagged = hits + self.false_positives;
        out.put(TruePositives, Ok(hits));
        out.put(FalseNegatives, Ok(self.false_negatives));
        out.put(FalsePositives, Ok(self.false_positives));
        out.put(TrueNegatives, Ok(self.true_negatives));
        let share = |part| stats::ratio(part, positives + negatives, stats::NO_ITEMS);
        out.put(ReferencePositiveRate, share(positives));
        out.put(JudgePositiveRate, share(flagged));
        let precision = stats::ratio(hits, flagged, Self::NEVER_FLAGGED);
        out.put(Precision, precision);
        let f1 = stats::ratio(2.0 * hits, positives + flagged, Self::NEVER_GIVEN);
        out.put(F1, f1);
        out.put_share(TruePositiveRate, hits, positives, Self::NO_POSITIVE);
        out.put_share(
            TrueNegativeRate,
            self.true_negatives,
            negatives,
            Self::NO_NEGATIVE,
        );
    }
}
