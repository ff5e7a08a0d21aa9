//! Two raters' labels as a table, and Cohen's kappa from it.

use super::{Figure, NO_ITEMS, ratio};

/// How much credit a near miss between ordered levels gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weights {
    Plain,
    Linear,
    Quadratic,
}

/// Counts by the reference's level (rows) and the other rater's (columns).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Confusion {
    pub levels: usize,
    pub counts: Vec<f64>,
}

/// Each level's share for the two raters, and the agreement that chance alone would give.
struct Chance {
    rows: Vec<f64>,
    columns: Vec<f64>,
    expected: f64,
}

impl Confusion {
    /// Each pair of levels comes with its weight.
    pub fn of(levels: usize, pairs: impl IntoIterator<Item = ((usize, usize), f64)>) -> Self {
        let mut counts = vec![0.0; levels * levels];
        for ((row, column), weight) in pairs {
            counts[row * levels + column] += weight;
        }
        Self { levels, counts }
    }

    pub fn at(&self, row: usize, column: usize) -> f64 {
        self.counts[row * self.levels + column]
    }

    pub fn total(&self) -> f64 {
        self.counts.iter().sum()
    }

    pub fn row(&self, row: usize) -> f64 {
        (0..self.levels).map(|column| self.at(row, column)).sum()
    }

    pub fn column(&self, column: usize) -> f64 {
        (0..self.levels).map(|row| self.at(row, column)).sum()
    }

    pub fn matches(&self) -> f64 {
        (0..self.levels).map(|level| self.at(level, level)).sum()
    }

    pub fn agreement(&self) -> Figure {
        ratio(self.matches(), self.total(), NO_ITEMS)
    }

    fn weight(&self, weights: Weights, row: usize, column: usize) -> f64 {
        let distance = row.abs_diff(column) as f64 / (self.levels.max(2) - 1) as f64;
        match weights {
            Weights::Plain => f64::from(row == column),
            Weights::Linear => 1.0 - distance,
            Weights::Quadratic => 1.0 - distance * distance,
        }
    }

    fn sum_over_cells(&self, term: impl Fn(usize, usize) -> f64) -> f64 {
        (0..self.counts.len())
            .map(|cell| term(cell / self.levels, cell % self.levels))
            .sum()
    }

    fn chance(&self, weights: Weights) -> Chance {
        let n = self.total();
        let (rows, columns): (Vec<_>, Vec<_>) = (0..self.levels)
            .map(|at| (self.row(at) / n, self.column(at) / n))
            .unzip();
        let expected =
            self.sum_over_cells(|i, j| self.weight(weights, i, j) * rows[i] * columns[j]);
        Chance {
            rows,
            columns,
            expected,
        }
    }

    pub fn kappa(&self, weights: Weights) -> Figure {
        let observed = ratio(
            self.sum_over_cells(|i, j| self.weight(weights, i, j) * self.at(i, j)),
            self.total(),
            NO_ITEMS,
        )?;
        let expected = self.chance(weights).expected;
        ratio(
            observed - expected,
            1.0 - expected,
            "both raters gave one and the same label throughout",
        )
    }

    /// The large-sample standard error of Fleiss, Cohen and Everitt (1969).
    pub fn kappa_error(&self, weights: Weights, effective_size: f64) -> Figure {
        let kappa = self.kappa(weights)?;
        let n = self.total();
        if n < 1.5 {
            return Err("there is only one item");
        }
        let Chance {
            rows,
            columns,
            expected,
        } = self.chance(weights);
        let weighted = |shares: &[f64], level| {
            shares
                .iter()
                .enumerate()
                .map(|(at, share)| share * self.weight(weights, level, at))
                .sum::<f64>()
        };
        let margins = |i, j| weighted(&columns, i) + weighted(&rows, j);
        let spread = self.sum_over_cells(|i, j| {
            self.at(i, j) / n * (self.weight(weights, i, j) - margins(i, j) * (1.0 - kappa)).powi(2)
        });
        let excess = spread - (kappa - expected * (1.0 - kappa)).powi(2);
        // Treat floating-point residue as zero.
        if excess < 1e-14 {
            return Ok(0.0);
        }
        Ok((excess / (effective_size * (1.0 - expected).powi(2))).sqrt())
    }
}
