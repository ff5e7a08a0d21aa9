//! `@jury`: all judges as one rater, fitted to the human labels.

use std::collections::HashMap;

use indexmap::IndexSet;
use runjury_model::{Name, QuestionId, Rater, RaterId, Rating, StepIndex, short_hash, verdict};
use runjury_stats as stats;
use runjury_stats::{Example, Logistic, Prediction, Rate};
use ustr::{UstrMap, UstrSet};

use super::sheet::{Row, Selection, Sheet};
use super::{Dataset, Item};

const FOLDS: usize = 5;
const MIN_LABELS: usize = 50;
const MAX_CLASSES: usize = 12;

/// Why a jury cannot be fitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JuryUnavailable {
    #[error("it takes at least two judges")]
    Judges,
    #[error(
        "it takes {MIN_LABELS} human labels on judged items, from {FOLDS} tasks; there are {labels}, from {tasks}"
    )]
    Labels { labels: usize, tasks: usize },
    #[error("it takes from 2 to {MAX_CLASSES} different human labels, and there are {0}")]
    Classes(usize),
}

/// How many of the jury's verdicts can be accepted without review, as estimated from the labelled items.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Confidence {
    pub judges: usize,
    /// The share of verdicts that are confident enough to reach the study's target accuracy.
    pub sure_share: f64,
    /// How often the confident verdicts were right.
    pub accuracy: Option<Rate>,
    /// The number of unconfident verdicts on items that no human has answered.
    pub unsure: usize,
}

/// The jury's verdict on an item, or on a part of one.
#[derive(Clone, Copy, Debug)]
pub struct Verdict {
    pub checkpoint: Option<Name>,
    pub step: Option<StepIndex>,
    pub value: Name,
    is_sure: bool,
}

/// The jury on one question.
#[derive(Debug)]
pub struct Jury {
    verdicts: UstrMap<Vec<Verdict>>,
    pub confidence: Confidence,
}

/// The jury on each question, or why it has none.
pub struct Juries(HashMap<QuestionId, Result<Jury, JuryUnavailable>>);

/// A row that some judge has rated.
struct JudgedRow<'a> {
    row: &'a Row,
    /// Each judge's vote, as a feature.
    votes: Vec<usize>,
    truth: Option<usize>,
}

impl Jury {
    pub fn on(&self, item: Name) -> &[Verdict] {
        self.verdicts.get(&item).map_or(&[], Vec::as_slice)
    }

    fn fit(sheet: &Sheet, accuracy: f64) -> Result<Self, JuryUnavailable> {
        let judges = Vec::from_iter(sheet.judges());
        if judges.len() < 2 {
            return Err(JuryUnavailable::Judges);
        }
        let mut features = IndexSet::new();
        let mut classes = IndexSet::new();
        let mut judged_rows = Vec::new();
        for row in &sheet.rows {
            let cast = row.answers.given().filter(|(rater, value)| {
                judges.contains(&rater.id()) && !verdict::is_abstention(value)
            });
            let votes = Vec::from_iter(cast.map(|vote| features.insert_full(vote).0));
            if !votes.is_empty() {
                let truth = row
                    .answers
                    .value(RaterId::Final, &[])
                    .map(|label| classes.insert_full(label).0);
                judged_rows.push(JudgedRow { row, votes, truth });
            }
        }
        let folds = folds(&judged_rows)?;
        if !(2..=MAX_CLASSES).contains(&classes.len()) {
            return Err(JuryUnavailable::Classes(classes.len()));
        }
        // Each fold has a model trained without it. The last model is trained on all, for unlabelled tasks.
        let fold_of =
            |judged: &JudgedRow<'_>| folds.get(&judged.row.cluster).copied().unwrap_or(FOLDS);
        let labelled = judged_rows.iter().filter(|judged| judged.truth.is_some());
        let mean_weight = stats::mean(labelled.map(|judged| judged.row.weight)).unwrap_or(1.0);
        let without = |fold: usize| {
            let others = judged_rows.iter().filter(|judged| fold_of(judged) != fold);
            let examples = Vec::from_iter(others.filter_map(|judged| {
                Some(Example {
                    features: &judged.votes,
                    class: judged.truth?,
                    weight: judged.row.weight / mean_weight,
                })
            }));
            // Judges are strongly correlated, so the regularisation grows with their number.
            Logistic::fit(
                &examples,
                features.len(),
                classes.len(),
                judges.len() as f64,
            )
        };
        let models = Vec::from_iter((0..=FOLDS).map(without));
        let predictions = Vec::from_iter(
            judged_rows
                .iter()
                .map(|judged| models[fold_of(judged)].predict(&judged.votes)),
        );
        let scored =
            judged_rows
                .iter()
                .zip(&predictions)
                .filter_map(|(judged, &(class, confidence))| {
                    Some(Prediction {
                        confidence,
                        is_right: judged.truth? == class,
                        weight: judged.row.weight,
                    })
                });
        let threshold = stats::confidence_threshold(scored.collect(), accuracy);
        let mut verdicts: UstrMap<Vec<Verdict>> = UstrMap::default();
        let mut confidence = Confidence {
            judges: judges.len(),
            sure_share: 0.0,
            accuracy: threshold.map(|(_, rate)| rate),
            unsure: 0,
        };
        for (JudgedRow { row, truth, .. }, &(class, chance)) in judged_rows.iter().zip(&predictions)
        {
            let is_sure = threshold.is_some_and(|(threshold, _)| chance >= threshold);
            confidence.sure_share += f64::from(is_sure) / judged_rows.len() as f64;
            confidence.unsure += usize::from(!is_sure && truth.is_none());
            verdicts.entry(row.name).or_default().push(Verdict {
                checkpoint: row.checkpoint,
                step: row.step,
                value: classes[class],
                is_sure,
            });
        }
        Ok(Self {
            verdicts,
            confidence,
        })
    }
}

/// Assigns each labelled task to a fold, independently of the order of the files.
fn folds(judged_rows: &[JudgedRow<'_>]) -> Result<UstrMap<usize>, JuryUnavailable> {
    let labelled = judged_rows.iter().filter(|judged| judged.truth.is_some());
    let labels = labelled.clone().count();
    let mut tasks = Vec::from_iter(UstrSet::from_iter(
        labelled.map(|judged| judged.row.cluster),
    ));
    if labels < MIN_LABELS || tasks.len() < FOLDS {
        return Err(JuryUnavailable::Labels {
            labels,
            tasks: tasks.len(),
        });
    }
    tasks.sort_by_cached_key(|task| short_hash(|hasher| _ = hasher.update(task.as_bytes())));
    Ok(tasks.into_iter().zip((0..FOLDS).cycle()).collect())
}

impl Juries {
    /// This must not use the thread pool, whose other threads may be waiting for it.
    pub(super) fn fit(data: &Dataset) -> Self {
        let catalog = &data.catalog;
        let tasks = catalog.tasks.iter().map(|task| Item::Task(task.key));
        let items = Vec::from_iter(catalog.indexes().map(Item::Run).chain(tasks));
        let selection = Selection {
            all_runs: true,
            ..Selection::default()
        };
        let mut juries = HashMap::new();
        for sheet in Sheet::all(data, &items, selection) {
            if sheet.question != QuestionId::FirstError {
                let jury = Jury::fit(&sheet, catalog.settings.judges.accuracy);
                juries.insert(sheet.question, jury);
            }
        }
        Self(juries)
    }

    pub fn on(&self, question: QuestionId) -> Result<&Jury, JuryUnavailable> {
        let fitted = self.0.get(&question).ok_or(JuryUnavailable::Judges)?;
        fitted.as_ref().map_err(|&shortfall| shortfall)
    }

    /// The jury on the outcome or, where judges rate no outcome, on checkpoints or on steps.
    pub fn leading(&self) -> Result<&Jury, JuryUnavailable> {
        let juries = [
            QuestionId::Outcome,
            QuestionId::Checkpoint,
            QuestionId::Step,
        ]
        .map(|question| self.on(question));
        juries
            .into_iter()
            .find(|jury| !matches!(jury, Err(JuryUnavailable::Judges)))
            .unwrap_or(Err(JuryUnavailable::Judges))
    }

    /// Succeeds if there is a jury on any question.
    pub fn ensure_any(&self) -> anyhow::Result<()> {
        match self.leading() {
            Err(shortfall) if self.0.values().all(Result::is_err) => {
                anyhow::bail!("there is no jury: {shortfall}")
            }
            _ => Ok(()),
        }
    }

    /// Whether all of the [leading](Self::leading) jury's verdicts on an item are confident. `None` if it has none.
    pub fn is_sure(&self, item: Name) -> Option<bool> {
        let verdicts = self.leading().ok()?.on(item);
        (!verdicts.is_empty()).then(|| verdicts.iter().all(|verdict| verdict.is_sure))
    }

    pub(super) fn ratings_of(&self, item: Name) -> Vec<Rating> {
        let mut ratings = Vec::new();
        for (&question, jury) in &self.0 {
            for verdict in jury.iter().flat_map(|jury| jury.on(item)) {
                let rating = Rating::new(Rater::jury(), question, &verdict.value);
                ratings.push(Rating {
                    checkpoint: verdict.checkpoint,
                    step: verdict.step,
                    ..rating
                });
            }
        }
        ratings.sort_by_key(|rating| rating.question);
        ratings
    }
}
