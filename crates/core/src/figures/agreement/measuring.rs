//! Computing the statistics that suit a question's scale, and choosing the headline ones.

use std::convert::identity;
use std::iter::repeat;

use runjury_stats as stats;
use runjury_stats::{Confusion, Distance, Figure, Given, Moments, Weights};

use super::levels::{Levels, MAX_TABLE_LEVELS};
use super::statistics::Statistic::*;
use super::statistics::{Aspect, Observation, Statistic, Statistics};

const NO_PAIR: &str = "no item was rated by both";
const NEVER_FLAGGED: &str = "the second rater never gave the positive label";
const NEVER_GIVEN: &str = "neither rater gave the positive label";
const NO_POSITIVE: &str = "the reference never gave the positive label";
const NO_NEGATIVE: &str = "the reference gave only the positive label";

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

    /// The items that at least this many raters rated, with each level as a value.
    fn given<T>(&self, min_raters: usize, value: impl Fn(usize) -> T) -> Vec<Given<T>> {
        let items = self
            .items
            .iter()
            .filter(|item| item.levels.len() >= min_raters);
        items
            .map(|item| Given {
                values: item.levels.iter().map(|&level| value(level)).collect(),
                weight: item.weight,
            })
            .collect()
    }

    fn weights(&self) -> impl Iterator<Item = f64> + Clone {
        self.items.iter().map(|item| item.weight)
    }

    pub fn is_weighted(&self) -> bool {
        self.weights().any(|weight| weight != 1.0)
    }

    /// For a statistic that has no weighted form.
    fn unless_weighted(&self, figure: impl FnOnce() -> Figure) -> Figure {
        if self.is_weighted() {
            Err("the runs had unequal chances of being drawn, which it cannot allow for")
        } else {
            figure()
        }
    }

    fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.items
            .iter()
            .map(|item| (item.levels[0], item.levels[1]))
    }

    /// Computes the statistics for three or more raters.
    pub fn measure_group(&self, out: &mut Statistics) {
        out.put(
            Agreement,
            stats::pairwise_agreement(&self.given(1, identity)),
        );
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
            out.put_share(
                statistic,
                self.items.iter(),
                |given| is_within(given, reach),
                NO_PAIR,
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
            self.items.iter(),
            |given| given[0] == given[1],
            NO_PAIR,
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
        let size = self.levels.labels.len();
        let counts = Confusion::of(size, self.pairs().zip(repeat(1.0)));
        let weighted = Confusion::of(size, self.pairs().zip(self.weights()));
        self.measure_kappas(&weighted, out);
        if let Some(positive) = self.positive {
            self.measure_classifier(positive, &counts, &weighted, out);
        }
        self.resample_table(size, out);
        Some(counts)
    }

    /// Computes the statistics that apply to any number of raters.
    fn measure_shared(&self, out: &mut Statistics) {
        let size = self.levels.labels.len();
        let positions = self.given(1, |level| level as f64);
        let complete = self.given(self.raters, identity);
        out.put(AlphaNominal, stats::alpha(&positions, Distance::Nominal));
        out.put(FleissKappa, stats::fleiss_kappa(&complete, size));
        out.put(GwetAc1, stats::gwet_ac1(&self.given(1, identity), size));
        if let Some(level_values) = &self.levels.level_values {
            let values = |min_raters| self.given(min_raters, |level| level_values[level]);
            out.put(AlphaOrdinal, stats::alpha(&positions, Distance::Ordinal));
            out.put(AlphaInterval, stats::alpha(&values(1), Distance::Interval));
            let complete = Vec::from_iter(values(self.raters).into_iter().map(|item| item.values));
            out.put(Icc, self.unless_weighted(|| stats::icc2(&complete)));
        }
    }

    fn measure_correlation(&self, level_values: &[f64], out: &mut Statistics) {
        let values: Vec<_> = self
            .pairs()
            .map(|(a, b)| (level_values[a], level_values[b]))
            .collect();
        let (first, second): (Vec<_>, Vec<_>) = values.iter().copied().unzip();
        let weights = Vec::from_iter(self.weights());
        let ranks = stats::ranks(&first, &weights)
            .into_iter()
            .zip(stats::ranks(&second, &weights));
        let moments = Moments::of(values.iter().copied().zip(self.weights()));
        out.put(Pearson, moments.pearson());
        out.put(Spearman, Moments::of(ranks.zip(self.weights())).pearson());
        out.put(
            KendallTau,
            self.unless_weighted(|| stats::kendall_tau_b(&values)),
        );
        out.put(MeanError, moments.mean_absolute_error());

        if self.levels.is_continuous {
            let terms = |given: &[usize]| {
                let Moments(sums) =
                    Moments::of([((level_values[given[0]], level_values[given[1]]), 1.0)]);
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
            out.put_aspect(
                kappa,
                Aspect::StandardError,
                table.kappa_error(weights, stats::effective_size(self.weights())),
            );
        }
    }

    /// The second rater as a classifier. The cells are counts, and the rates are weighted.
    fn measure_classifier(
        &self,
        positive: usize,
        counts: &Confusion,
        weighted: &Confusion,
        out: &mut Statistics,
    ) {
        let cells = Binary::of(counts, positive);
        out.put(TruePositives, Ok(cells.true_positives));
        out.put(FalseNegatives, Ok(cells.false_negatives));
        out.put(FalsePositives, Ok(cells.false_positives));
        out.put(TrueNegatives, Ok(cells.true_negatives));

        let hits = weighted.at(positive, positive);
        let (positives, flagged) = (weighted.row(positive), weighted.column(positive));
        let share = |part| stats::ratio(part, weighted.total(), stats::NO_ITEMS);
        out.put(ReferencePositiveRate, share(positives));
        out.put(JudgePositiveRate, share(flagged));
        out.put(Precision, stats::ratio(hits, flagged, NEVER_FLAGGED));
        out.put(
            F1,
            stats::ratio(2.0 * hits, positives + flagged, NEVER_GIVEN),
        );

        let positives = self.items.iter().filter(|item| item.levels[0] == positive);
        let negatives = self.items.iter().filter(|item| item.levels[0] != positive);
        out.put_share(
            TruePositiveRate,
            positives,
            |given| given[1] == positive,
            NO_POSITIVE,
        );
        out.put_share(
            TrueNegativeRate,
            negatives,
            |given| given[1] != positive,
            NO_NEGATIVE,
        );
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

/// A confusion table collapsed to the positive label against all others.
struct Binary {
    true_positives: f64,
    false_negatives: f64,
    false_positives: f64,
    true_negatives: f64,
}

impl Binary {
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
            stats::ratio(self.true_positives, positives, NO_POSITIVE),
            stats::ratio(self.true_negatives, negatives, NO_NEGATIVE),
        ]
    }
}
