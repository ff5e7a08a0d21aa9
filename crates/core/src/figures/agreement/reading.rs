//! The answers in a sheet of the raters that one request compares.

use std::cmp::Ordering;

use runjury_model::{Name, QuestionId, RaterId, RaterKind, Scale, verdict};
use runjury_stats as stats;
use runjury_stats::{AltTest, Distance, Given};
use ustr::{UstrMap, UstrSet};

use super::Request;
use super::correction::Correction;
use super::decision::{Annotators, Leniency};
use super::levels::Levels;
use super::statistics::{Statistic, Statistics};
use crate::labels::{Dataset, Row, Sheet};

pub(super) struct RaterAnswers<'a> {
    pub sheet: &'a Sheet,
    pub raters: &'a [RaterId],
    /// The raters and the rival judge, none of whom votes in a consensus.
    involved: Vec<RaterId>,
    /// For each rater in `involved`, their answer in each row.
    answers: Vec<Vec<Option<Name>>>,
    pub levels: Levels,
    declared: Option<&'a Scale>,
    /// Only humans' labels follow the sample; a judge rates every run.
    has_human: bool,
}

impl<'a> RaterAnswers<'a> {
    pub fn new(sheet: &'a Sheet, request: &'a Request, declared: Option<&'a Scale>) -> Self {
        let involved: Vec<RaterId> = request
            .raters
            .iter()
            .copied()
            .chain(request.versus)
            .collect();
        let column = |&rater: &RaterId| {
            let rows = sheet.rows.iter();
            Vec::from_iter(rows.map(|row| row.answers.value(rater, &involved)))
        };
        let answers = Vec::from_iter(involved.iter().map(column));
        let levels = Levels::new(
            declared,
            &distinct(answers.iter().flatten().flatten().copied()),
        );
        Self {
            sheet,
            raters: &request.raters,
            has_human: involved
                .iter()
                .any(|&rater| sheet.kind(rater) == RaterKind::Human),
            involved,
            answers,
            levels,
            declared,
        }
    }

    /// The level that a rater gave a row. `rater` is an index into `involved`.
    fn level(&self, row: usize, rater: usize) -> Option<usize> {
        self.levels.of(self.answers[rater][row]?)
    }

    /// Each row with the levels of those raters who gave one.
    pub fn rows(&self) -> impl Iterator<Item = (&'a Row, Vec<usize>)> {
        let levels = |row| {
            (0..self.raters.len())
                .filter_map(|rater| self.level(row, rater))
                .collect()
        };
        self.sheet
            .rows
            .iter()
            .enumerate()
            .map(move |(at, row)| (row, levels(at)))
    }

    pub fn weight(&self, row: &Row) -> f64 {
        if self.has_human { row.weight } else { 1.0 }
    }

    pub fn used_by(&self, rater: usize) -> Vec<Name> {
        distinct(self.answers[rater].iter().flatten().copied())
    }

    pub fn count_omissions(&self, counted: usize, out: &mut Statistics) {
        let columns = &self.answers[..self.raters.len()];
        let given = || columns.iter().flatten().flatten();
        let abstained = given()
            .filter(|value| verdict::is_abstention(value))
            .count();
        let unscored = given()
            .filter(|&&value| self.levels.of(value).is_none())
            .count();
        let touched = (0..self.sheet.rows.len())
            .filter(|&row| columns.iter().any(|column| column[row].is_some()));
        out.put_count(Statistic::LeftOut, touched.count() - counted);
        let rows = self.sheet.rows.iter();
        let tied = rows.filter(|row| row.answers.is_tied(&self.involved));
        out.put_count(Statistic::Tied, tied.count());
        out.put_count(Statistic::Abstained, abstained);
        out.put_count(Statistic::OffScale, unscored - abstained);
        let compared = self.rows().filter(|(_, given)| given.len() > 1);
        out.put_count(
            Statistic::Aided,
            compared
                .map(|(row, _)| row.answers.aided_among(self.raters))
                .sum(),
        );
        out.put_count(Statistic::Stale, self.sheet.stale);
    }

    pub fn test_against_rival(&self, out: &mut Statistics) {
        if (self.raters.len(), self.involved.len()) != (2, 3) {
            return;
        }
        let (mut only_own, mut only_other) = (0, 0);
        let mut by_task: UstrMap<f64> = UstrMap::default();
        for (at, row) in self.sheet.rows.iter().enumerate() {
            if let [Some(truth), Some(own), Some(other)] =
                [0, 1, 2].map(|rater| self.level(at, rater))
            {
                only_own += usize::from(own == truth && other != truth);
                only_other += usize::from(other == truth && own != truth);
                let lead = f64::from(own == truth) - f64::from(other == truth);
                *by_task.entry(row.cluster).or_default() += lead * self.weight(row);
            }
        }
        out.put_count(Statistic::OnlyOwnRight, only_own);
        out.put_count(Statistic::OnlyOtherRight, only_other);
        let exact = stats::mcnemar_exact(only_own as u64, only_other as u64);
        out.put(Statistic::McNemarExactP, Ok(exact));
        out.put(
            Statistic::McNemarP,
            Ok(stats::mcnemar_clustered(by_task.into_values())),
        );
    }

    /// The humans that the reference stands for, and how well they agree with each other.
    pub fn annotators(&self) -> Annotators {
        let mut humans = UstrSet::default();
        let mut shared = Vec::new();
        let reference = self.raters[0];
        for (row, judged) in self.sheet.rows.iter().zip(&self.answers[1]) {
            let mut values = Vec::new();
            for (rater, value) in row.answers.given() {
                let is_behind_reference = rater.id() == reference
                    || (reference.is_consensus() && rater.kind == RaterKind::Human);
                if let Some(level) = self.levels.of(value)
                    && is_behind_reference
                    && judged.is_some()
                {
                    humans.insert(rater.name);
                    values.push(level);
                }
            }
            if values.len() > 1 {
                shared.push(Given {
                    values,
                    weight: row.weight,
                });
            }
        }
        let mean_weight = stats::mean(shared.iter().map(|item| item.weight)).unwrap_or(1.0);
        let positions = Vec::from_iter(shared.iter().map(|item| Given {
            values: item.values.iter().map(|&level| level as f64).collect(),
            weight: item.weight / mean_weight,
        }));
        let distance = if self.levels.level_values.is_some() {
            Distance::Ordinal
        } else {
            Distance::Nominal
        };
        Annotators {
            count: humans.len(),
            shared_items: shared.len(),
            agreement: stats::pairwise_agreement(&shared).ok(),
            alpha: stats::alpha(&positions, distance).ok(),
        }
    }

    pub fn correction<'r>(&self, positive: usize, data: &'r Dataset) -> Correction<'r> {
        let mut correction = Correction::new(data);
        for (at, row) in self.sheet.rows.iter().enumerate() {
            let score = |rater| Some(f64::from(self.level(at, rater)? == positive));
            if let Some(judged) = score(1) {
                correction.add(row, score(0), judged);
            }
        }
        correction
    }

    /// Whether the judge rates higher or lower than the reference. `None` if no label is better than another.
    pub fn leniency(&self, positive: Option<usize>) -> Option<Leniency> {
        let is_graded =
            self.levels.level_values.is_some() && self.sheet.question != QuestionId::FirstError;
        let is_pass_or_fail =
            positive.is_some_and(|level| self.levels.labels[level] == verdict::PASS);
        if !is_graded && !is_pass_or_fail {
            return None;
        }
        let height = |level: usize| {
            if is_pass_or_fail {
                usize::from(Some(level) == positive)
            } else {
                level
            }
        };
        let item = |(at, row): (usize, &Row)| {
            Some((
                height(self.level(at, 1)?).cmp(&height(self.level(at, 0)?)),
                row.cluster,
                row.weight,
            ))
        };
        Some(Leniency::of(
            self.sheet.rows.iter().enumerate().filter_map(item),
        ))
    }

    /// Runs the alternative annotator test, which compares the second rater with each human in turn.
    pub fn alt_test(&self, epsilon: f64) -> Result<AltTest, usize> {
        let judge = self.raters[1];
        let humans = Vec::from_iter(self.sheet.humans().filter(|&human| human != judge));
        let mut leads = vec![Vec::new(); humans.len()];
        if humans.len() < 2 {
            return Err(humans.len());
        }
        // A human may have used a label that neither the majority nor the judge did.
        let given = self.sheet.rows.iter().flat_map(|row| row.answers.given());
        let used = given
            .filter(|(rater, _)| rater.kind == RaterKind::Human || rater.id() == judge)
            .map(|(_, value)| value);
        let levels = Levels::new(self.declared, &distinct(used));
        for (row, judged) in self.sheet.rows.iter().zip(&self.answers[1]) {
            let given = row
                .answers
                .given()
                .filter(|(rater, _)| rater.kind == RaterKind::Human);
            let votes = Vec::from_iter(given.filter_map(|(rater, value)| {
                Some((
                    humans.iter().position(|&human| human == rater.id())?,
                    levels.of(value)?,
                ))
            }));
            let (Some(judged), 2..) = (judged.and_then(|value| levels.of(value)), votes.len())
            else {
                continue;
            };
            for &(human, own) in &votes {
                let others = votes
                    .iter()
                    .filter(|&&(other, _)| other != human)
                    .map(|&(_, level)| level);
                let lead = if own == judged {
                    Ordering::Equal
                } else {
                    levels.closer(own, judged, others)
                };
                leads[human].push(f64::from(lead as i8));
            }
        }
        AltTest::of(leads, epsilon)
    }
}

fn distinct(values: impl Iterator<Item = Name>) -> Vec<Name> {
    let mut values = Vec::from_iter(values.collect::<UstrSet>());
    values.sort_unstable();
    values
}
