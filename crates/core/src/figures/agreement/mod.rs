//! Agreement among some raters on one question, and which items count for it.

mod cautions;
mod correction;
mod decision;
mod errors;
mod levels;
mod measuring;
mod reading;
mod statistics;
mod table;

use runjury_model::{JudgeCriteria, Name, QuestionId, Rater, RaterId, RaterKind, Scale, StepIndex};
use runjury_stats::{Confusion, effective_size, mean};

pub use self::decision::{Annotators, BarVerdict, Bias, Decision, Rank};
pub use self::errors::ErrorSlice;
use self::measuring::Observations;
use self::reading::RaterAnswers;
pub use self::statistics::{HeadlineFigure, Statistic};
use self::statistics::{Observation, Statistics};
pub use self::table::{JudgeComparison, Pairs};
use crate::catalog::RunRef;
use crate::labels::{Dataset, Item, Sheet};

/// What to compare, and on which scale.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The raters to compare, the reference first. If empty, [`Agreement::table`] makes the usual comparisons.
    pub raters: Vec<RaterId>,
    /// Another judge to test the second rater against.
    pub versus: Option<RaterId>,
    /// The scale of a question that the codebook does not declare.
    pub scale: Option<Scale>,
    pub positive: Option<Name>,

    pub pairs: Pairs,
    pub criteria: JudgeCriteria,
    /// Whether to report the alternative annotator test even if it is undefined or the second rater is no judge.
    pub wants_alt_test: bool,
}

/// What was rated: an item, or one of its checkpoints or steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rated {
    pub item: Item,
    pub checkpoint: Option<Name>,
    pub step: Option<StepIndex>,
}

/// A row of the sheet that two raters have both rated.
#[derive(Clone, Copy, Debug)]
struct PairedRow {
    row: usize,
    cluster: Name,
    weight: f64,
    is_match: bool,
}

/// One comparison of two or more raters.
#[derive(Clone, Debug)]
pub struct Agreement {
    pub question: QuestionId,
    pub raters: Vec<RaterId>,
    /// The value of the field that the table is broken down by.
    pub group: Option<Name>,
    /// The number of items that at least two of the raters rated.
    pub n: usize,
    pub stats: Statistics,
    pub headlines: Vec<HeadlineFigure>,
    pub labels: Vec<Name>,
    pub positive: Option<Name>,
    pub confusion: Option<Confusion>,
    pub warnings: Vec<String>,
    /// Set only if a judge is compared with humans.
    pub decision: Option<Decision>,
    /// Where a rival judge was named, the runs on which only one of the two is right.
    pub right_only_in: Vec<(RaterId, RunRef, Rated)>,
    /// Whether the second rater is an individual judge, not a script, the jury or a `:stored` rater.
    pub is_individual_judge: bool,
    /// The rows that both raters rated, in the sheet's order. Empty unless there are exactly two raters.
    scored: Vec<PairedRow>,
    /// Whether this compares a judge or a script with a reference.
    tests_judge: bool,
    /// The counted items that are loaded, each with the level that each rater gave it.
    items: Vec<(Rated, Vec<usize>)>,
}

impl Agreement {
    /// The request must name two or more raters.
    pub fn of(sheet: &Sheet, request: &Request, data: &Dataset) -> Self {
        let declared = request
            .scale
            .clone()
            .or_else(|| Some(data.codebook().question(sheet.question)?.scale));
        let declared = declared.or_else(|| {
            (sheet.question == QuestionId::FirstError).then(|| Scale::Categories(Vec::new()))
        });
        let reading = RaterAnswers::new(sheet, request, declared.as_ref());
        let positive = reading.levels.positive(request.positive);
        let (mut agreement, leading) = Self::measure(&reading, positive);

        reading.count_omissions(agreement.n, &mut agreement.stats);
        reading.test_against_rival(&mut agreement.stats);
        if (agreement.tests_judge && sheet.kind(request.raters[0]) == RaterKind::Human)
            || request.wants_alt_test
        {
            agreement.decide(&reading, positive, request, data);
        }
        agreement.stats.put_shown_intervals();
        agreement.headlines = leading
            .into_iter()
            .filter_map(|statistic| agreement.stats.lead(statistic))
            .collect();
        agreement.warnings.extend(cautions::of_size(&agreement));
        agreement
            .warnings
            .extend(cautions::of_dominant_label(&agreement));
        if declared.is_none() && agreement.confusion.is_some() {
            let [first, second] = [0, 1].map(|at| reading.used_by(at));
            agreement
                .warnings
                .extend(cautions::of_different_labels(&first, &second));
        }
        agreement
            .warnings
            .extend(cautions::of_omissions(&agreement, sheet));
        agreement
    }

    /// Adds the results that need a human reference: the corrected rate, the alt-test and the [`Decision`].
    fn decide(
        &mut self,
        reading: &RaterAnswers<'_>,
        positive: Option<usize>,
        request: &Request,
        data: &Dataset,
    ) {
        let criteria = request.criteria;
        let mut budget = None;
        let mut is_one_sided = false;
        if let Some(positive) = positive {
            let correction = reading.correction(positive, data);
            self.warnings = correction.measure(&mut self.stats);
            if self.is_weighted() {
                correction.stratify_intervals(&mut self.stats);
            }
            is_one_sided = correction.is_selected_by_verdict();
            let [tpr, tnr] = [Statistic::TruePositiveRate, Statistic::TrueNegativeRate]
                .map(|rate| self.stats.rate(rate));
            budget = tpr
                .zip(tnr)
                .and_then(|known| correction.strata().budget(known.into(), criteria.precision));
        }
        if request.raters[1] != Rater::harness().id() {
            self.warnings
                .extend(cautions::of_missing_jury(reading.sheet));
        }
        let alt_test = reading.alt_test(criteria.epsilon);
        if alt_test.is_ok() || request.wants_alt_test {
            let test = alt_test
                .map_err(|_| "it needs three humans who each share 30 judged items with another");
            self.stats.put(
                Statistic::AltWinningRate,
                test.map(|test| test.winning_rate),
            );
            self.stats.put(
                Statistic::AltAdvantageProbability,
                test.map(|test| test.advantage_probability),
            );
        }
        // Continuous scores seldom match exactly, so the bar on agreement does not apply.
        if self.n == 0 || reading.levels.is_continuous {
            return;
        }
        // If only items with one of the judge's verdicts were labelled, its rates are unknown.
        let rates = Decision::rates_in(&self.stats)
            .into_iter()
            .map(|(statistic, rate)| (statistic, if is_one_sided { None } else { rate }));
        self.decision = Some(Decision {
            criteria,
            rates: rates.collect(),
            leniency: if is_one_sided {
                None
            } else {
                reading.leniency(positive)
            },
            budget,
            alt_test,
            annotators: reading.annotators(),
            rank: None,
            errors: Default::default(),
            jury: if self.raters[1].is_jury() {
                reading.sheet.jury.and_then(Result::ok)
            } else {
                None
            },
        });
    }

    /// Also returns the statistics that lead the comparison.
    fn measure(reading: &RaterAnswers<'_>, positive: Option<usize>) -> (Self, Vec<Statistic>) {
        let RaterAnswers {
            sheet,
            raters,
            levels,
            ..
        } = reading;
        let is_pair = raters.len() == 2;
        let mut n = 0;
        let mut items = Vec::new();
        let mut observed = Vec::new();
        let mut scored = Vec::new();
        for (at, (row, given)) in reading.rows().enumerate() {
            let counts = given.len() >= 2;
            if counts {
                n += 1;
                scored.extend(is_pair.then(|| PairedRow {
                    row: at,
                    cluster: row.cluster,
                    weight: reading.weight(row),
                    is_match: given[0] == given[1],
                }));
                if let Some(item) = row.item {
                    let rated = Rated {
                        item,
                        checkpoint: row.checkpoint,
                        step: row.step,
                    };
                    items.push((rated, given.clone()));
                }
            }
            // Among several raters, a lone rating still tells how common its label is.
            if counts || (!is_pair && !given.is_empty()) {
                observed.push(Observation {
                    cluster: row.cluster,
                    levels: given,
                    weight: reading.weight(row),
                });
            }
        }

        normalise_weights(&mut observed);
        let observations = Observations {
            items: &observed,
            levels,
            raters: raters.len(),
            positive,
        };
        let mut stats = Statistics::default();
        stats.put_count(Statistic::Items, n);
        if observations.is_weighted() {
            stats.put(
                Statistic::EffectiveSize,
                Ok(effective_size(observed.iter().map(|item| item.weight))),
            );
        }
        let mut confusion = None;
        let mut leading = observations.leading();
        if is_pair && levels.are_step_numbers {
            observations.measure_step_numbers(&mut stats);
            leading = vec![
                Statistic::Agreement,
                Statistic::WithinOne,
                Statistic::WithinThree,
            ];
        } else if is_pair {
            confusion = observations.measure_pair(&mut stats);
        } else {
            observations.measure_group(&mut stats);
        }

        let tests_judge = is_pair && sheet.kind(raters[1]) != RaterKind::Human;
        if tests_judge {
            leading.extend([Statistic::TruePositiveRate, Statistic::TrueNegativeRate]);
        }
        let agreement = Self {
            question: sheet.question,
            raters: raters.to_vec(),
            group: None,
            n,
            headlines: Vec::new(),
            stats,
            labels: levels.labels.clone(),
            positive: positive.map(|level| levels.labels[level]),
            confusion,
            warnings: Vec::new(),
            decision: None,
            right_only_in: Vec::new(),
            is_individual_judge: is_pair && sheet.judges().any(|judge| judge == raters[1]),
            scored,
            tests_judge,
            items,
        };
        (agreement, leading)
    }

    /// Whether the items count unequally, since they had unequal chances of being drawn.
    pub fn is_weighted(&self) -> bool {
        self.stats.has(Statistic::EffectiveSize)
    }

    pub fn is_of_loaded_items(&self) -> bool {
        !self.items.is_empty()
    }

    /// Whether one of the two raters is `:stored`: a judge's verdict as a benchmark's script parsed it.
    pub fn has_stored_rater(&self) -> bool {
        self.raters.len() == 2
            && self
                .raters
                .iter()
                .any(|rater| Rater::judge(rater.name()).is_stored())
    }

    /// Whether both are the same comparison, perhaps on other labels.
    pub fn is_same_row(&self, other: &Self) -> bool {
        (self.question, self.group, &self.raters) == (other.question, other.group, &other.raters)
    }

    /// Whether both compare different raters with one reference.
    pub fn is_rival_of(&self, other: &Self) -> bool {
        let is_same_table = (self.question, self.group) == (other.question, other.group);
        is_same_table
            && matches!((&self.raters[..], &other.raters[..]), ([a, own], [b, rival]) if a == b && own != rival)
    }

    fn items_where(&self, test: impl Fn(&[usize]) -> bool) -> Vec<Rated> {
        self.items
            .iter()
            .filter(|(_, given)| test(given))
            .map(|&(rated, _)| rated)
            .collect()
    }

    /// The items on which the raters differ.
    pub fn mismatches(&self) -> Vec<Rated> {
        self.items_where(|given| given.iter().any(|&level| level != given[0]))
    }

    /// The items in one cell of the confusion table.
    pub fn in_cell(&self, row: usize, column: usize) -> Vec<Rated> {
        self.items_where(|given| given == [row, column])
    }
}

/// Scales the weights to a mean of 1, and to exactly 1 if they are equal.
fn normalise_weights(items: &mut [Observation]) {
    let mean = mean(items.iter().map(|item| item.weight)).unwrap_or(1.0);
    let are_equal = items
        .iter()
        .all(|item| (item.weight / mean - 1.0).abs() < 1e-9);
    for item in items {
        item.weight = if are_equal { 1.0 } else { item.weight / mean };
    }
}
