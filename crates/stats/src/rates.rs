//! A judge's TPR and TNR from labels stratified by its verdict, and how many more labels they need.

use super::{Labelled, Z, effective_size};

/// The items to which a judge gave one verdict.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stratum {
    pub judged: f64,
    /// How many have a human label. Under unequal weights, the effective number.
    pub labelled: f64,
    /// The share of the labelled items that the humans call positive.
    pub positive: f64,
}

impl Stratum {
    pub fn of(judged: usize, labelled: &[Labelled]) -> Self {
        let sum = |term: fn(&Labelled) -> f64| labelled.iter().map(term).sum::<f64>();
        let total = sum(|item| item.weight);
        if labelled.is_empty() {
            return Self {
                judged: judged as f64,
                ..Self::default()
            };
        }
        let size = effective_size(labelled.iter().map(|item| item.weight)).round();
        Self {
            judged: judged as f64,
            labelled: size,
            positive: sum(|item| item.weight * item.human) / total,
        }
    }
}

/// An estimate with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Rate {
    /// Half the width of the interval.
    pub fn margin(self) -> f64 {
        (self.high - self.low) / 2.0
    }
}

/// How many more labels to collect, and the precision that they would give.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Budget {
    /// The further labels needed among the judged positives, and among the judged negatives.
    pub more: [usize; 2],
    /// Half the width of the wider interval, once they are labelled.
    pub margin: f64,
}

/// The judged positives, and the judged negatives.
#[derive(Clone, Copy, Debug, Default)]
pub struct Strata(pub [Stratum; 2]);

impl Strata {
    /// The true positive and true negative rates, or `None` if either stratum has no labels.
    pub fn rates(self) -> Option<[Rate; 2]> {
        let [positives, negatives] = self.0;
        if positives.labelled == 0.0 || negatives.labelled == 0.0 {
            return None;
        }
        let flipped = |stratum: Stratum| Stratum {
            positive: 1.0 - stratum.positive,
            ..stratum
        };
        Some([
            recall(positives, negatives)?,
            recall(flipped(negatives), flipped(positives))?,
        ])
    }

    /// Allocates labels where they narrow the intervals most, until both are within `precision` on
    /// either side or everything is labelled. The intervals narrow from those `known` now.
    pub fn budget(self, known: [Rate; 2], precision: f64) -> Option<Budget> {
        let now = self.rates()?;
        let margins = |more: [usize; 2]| {
            let grown = [0, 1].map(|at| Stratum {
                labelled: self.0[at].labelled + more[at] as f64,
                ..self.0[at]
            });
            let rates = Self(grown).rates()?;
            Some([0, 1].map(|at| known[at].margin() * rates[at].margin() / now[at].margin()))
        };
        let excess = |more| {
            margins(more)
                .into_iter()
                .flatten()
                .map(|margin| (margin - precision).max(0.0))
                .sum::<f64>()
        };
        let mut more = [0, 0];
        while excess(more) > 0.0 {
            let open = (0..2)
                .filter(|&at| self.0[at].labelled + (more[at] + 1) as f64 <= self.0[at].judged);
            let choices = open.map(|at| [0, 1].map(|own| more[own] + usize::from(own == at)));
            let Some(best) = choices.min_by(|&a, &b| excess(a).total_cmp(&excess(b))) else {
                break;
            };
            more = best;
        }
        let [first, second] = margins(more)?;
        Some(Budget {
            more,
            margin: first.max(second),
        })
    }
}

/// The share of all positives that lie in `found`. Its interval is normal on the log odds.
fn recall(found: Stratum, missed: Stratum) -> Option<Rate> {
    let [hits, misses] = [found, missed].map(|stratum| stratum.judged * stratum.positive);
    // Half a label of each kind keeps an empty cell from giving an interval of no width.
    let log_count = |stratum: Stratum| {
        let share = (stratum.positive * stratum.labelled + 0.5) / (stratum.labelled + 1.0);
        (
            (stratum.judged * share).ln(),
            (1.0 - share) / ((stratum.labelled + 1.0) * share) + 1.0 / stratum.judged,
        )
    };
    let [(log_hits, hits_variance), (log_misses, misses_variance)] = [found, missed].map(log_count);
    let end = |sign: f64| {
        1.0 / (1.0
            + (log_misses - log_hits - sign * Z * (hits_variance + misses_variance).sqrt()).exp())
    };
    let value = super::ratio(hits, hits + misses, "").ok()?;
    Some(Rate {
        value,
        low: end(-1.0).min(value),
        high: end(1.0).max(value),
    })
}
