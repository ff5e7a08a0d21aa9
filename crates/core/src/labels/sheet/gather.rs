//! Gathers everyone's ratings into one sheet for each question.

use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::Itertools;
use runjury_model::{
    LabelMethod, Name, QuestionId, Rater, Rating, StepIndex, UnjoinedRating, given, text, verdict,
};

use super::first_error::{FirstError, FirstErrors};
use super::{Row, Selection, Sheet};
use crate::labels::{Answers, Dataset, Item};

impl Sheet {
    /// A sheet for every question that anyone answered about these items.
    pub fn all(data: &Dataset, items: &[Item], selection: Selection) -> Vec<Self> {
        let mut builder = Builder {
            selection,
            ..Builder::default()
        };
        for &item in items {
            builder.add_item(data, item);
        }
        if data.catalog.runs.is_empty() {
            builder.add_unmatched(&data.catalog.unmatched);
        }
        // A study's own question of this name takes precedence over the built-in one.
        if data.codebook().question(QuestionId::FirstError).is_none() {
            builder.derive_first_errors();
        }
        let mut sheets: Vec<Self> = builder.drafts.into_values().map(Draft::finish).collect();
        sheets.sort_by_key(|sheet| match sheet.question {
            QuestionId::Outcome => 0,
            QuestionId::Checkpoint => 1,
            QuestionId::Step => 2,
            question if !question.is_about_failure() => 3,
            _ => 4,
        });
        sheets
    }
}

impl Row {
    /// A row about the whole of an item, with no answers yet.
    pub(super) fn blank(name: Name, item: Option<Item>, cluster: Name) -> Self {
        Self {
            name,
            item,
            checkpoint: None,
            step: None,
            cluster,
            weight: 1.0,
            answers: Answers::default(),
        }
    }
}

/// A sheet that is being filled.
#[derive(Default)]
struct Draft {
    sheet: Sheet,
    /// Each row's index, by item name, checkpoint and step.
    rows: HashMap<(Name, Option<Name>, Option<StepIndex>), usize>,
}

impl Draft {
    fn answers(
        &mut self,
        whole: &Row,
        checkpoint: Option<Name>,
        step: Option<StepIndex>,
    ) -> &mut Answers {
        let rows = &mut self.sheet.rows;
        let at = *self
            .rows
            .entry((whole.name, checkpoint, step))
            .or_insert_with(|| {
                rows.push(Row {
                    checkpoint,
                    step,
                    answers: Answers::default(),
                    ..*whole
                });
                rows.len() - 1
            });
        &mut rows[at].answers
    }

    /// Adds a rater to the sheet, or returns the known one whose name matches ignoring case.
    fn register_rater(&mut self, rater: Rater) -> Rater {
        let raters = &mut self.sheet.raters;
        let same = raters.iter().find(|known| known.name == rater.name);
        if let Some(&known) = same.or_else(|| {
            raters
                .iter()
                .find(|known| known.name.eq_ignore_ascii_case(&rater.name))
        }) {
            return known;
        }
        raters.push(rater);
        rater
    }

    fn add(&mut self, whole: &Row, rating: &Rating) {
        let rater = self.register_rater(rating.rater);
        let answers = self.answers(whole, rating.checkpoint, rating.rated_step());
        if rating.aided == Some(true) {
            answers.mark_aided(rater);
        }
        if whole.item.is_some() {
            answers.give_for(rating.question, rater, rating.value);
        } else if answers
            .give(rater, rating.value)
            .is_some_and(|earlier| earlier != rating.value)
        {
            self.sheet.overwritten += 1;
        }
    }

    fn finish(mut self) -> Sheet {
        self.sheet.raters.sort_by(|a, b| {
            a.kind
                .cmp(&b.kind)
                .then_with(|| text::natural_order(&a.name, &b.name))
        });
        self.sheet
    }
}

#[derive(Default)]
struct Builder {
    selection: Selection,
    /// Keyed by the question in lower case, so that `Q1` and `q1` share a sheet.
    drafts: BTreeMap<Name, Draft>,
    lowered: HashMap<QuestionId, Name>,
    first_errors: FirstErrors,
}

impl Builder {
    fn draft(&mut self, question: QuestionId) -> &mut Draft {
        let key = *self
            .lowered
            .entry(question)
            .or_insert_with(|| question.text().to_lowercase().into());
        self.drafts.entry(key).or_insert_with(|| Draft {
            sheet: Sheet {
                question,
                ..Sheet::default()
            },
            ..Draft::default()
        })
    }

    /// Whether a rating counts only if its rater failed the run.
    fn needs_failure(&self, rating: &Rating) -> bool {
        rating.question.is_about_failure() && !self.selection.all_runs
    }

    fn is_left_out(&self, rating: &Rating) -> bool {
        rating.method == LabelMethod::InBulk && !self.selection.with_bulk
    }

    fn add_item(&mut self, data: &Dataset, item: Item) {
        for rating in data.ratings(item).outdated() {
            self.draft(rating.question).sheet.stale += 1;
        }
        let given = data.ratings(item).counted(self.selection.version);
        if given.is_empty() && data.labels(item).is_empty() {
            return;
        }
        let task = match item {
            Item::Run(run) => data.catalog.runs[run].task(),
            Item::Task(key) => key,
        };
        let whole = Row {
            weight: data.weights().of_item(item),
            ..Row::blank(data.row_name(item), Some(item), task.to_string().into())
        };
        for rating in given
            .iter()
            .filter(|rating| rating.question != QuestionId::Wrong)
        {
            if self.is_left_out(rating) {
                self.draft(rating.question).sheet.bulk += 1;
            } else if !self.needs_failure(rating) || has_failed(&given, rating.rater) {
                self.draft(rating.question).add(&whole, rating);
                self.add_pin(&whole, rating, || {
                    let primary = data.reviewer(rating.rater.name).primary(item)?;
                    Some(data.codebook().counted_as(primary.question()))
                });
            }
        }
        for label in data.labels(item) {
            if label.is_stale_rating() {
                self.draft(label.question()).sheet.stale += 1;
            }
        }
        for ruling in data.ratings(item).rulings() {
            if let Some(value) = ruling.value() {
                let question = data.codebook().counted_as(ruling.question());
                self.draft(question)
                    .answers(&whole, ruling.slot().part.checkpoint(), ruling.rated_step())
                    .rule(value);
            }
        }
    }

    /// Records a pinned mode's step as a first error: the rater's primary mode's, or else the earliest.
    fn add_pin(&mut self, whole: &Row, rating: &Rating, primary: impl Fn() -> Option<QuestionId>) {
        if let Some(step) = rating.step
            && rating.question.mode().is_some()
            && rating.value == verdict::YES
            && primary().is_none_or(|primary| primary == rating.question)
        {
            self.first_errors
                .add(whole, rating.rater, FirstError::Pinned(step));
        }
    }

    /// Adds ratings that were loaded without their runs.
    fn add_unmatched(&mut self, rows: &[UnjoinedRating]) {
        let version = self.selection.version;
        let counted = || {
            rows.iter()
                .filter_map(|row| Some((&row.address, version.of(&row.rating)?)))
        };
        let passes = counted().filter(|(_, rating)| {
            rating.question == QuestionId::Outcome && rating.value != verdict::FAIL
        });
        let not_failed: HashSet<_> = passes
            .map(|(address, rating)| (address.name(), rating.rater))
            .collect();
        for (address, rating) in counted().sorted_by_key(|(_, rating)| !rating.is_exported) {
            let name = address.name();
            if self.is_left_out(&rating) {
                self.draft(rating.question).sheet.bulk += 1;
                continue;
            }
            if self.needs_failure(&rating) && not_failed.contains(&(name, rating.rater)) {
                continue;
            }
            let run = name.split_once('#').map_or(name, |(run, _)| run.into());
            let whole = Row::blank(name, None, given(address.task).unwrap_or(run));
            self.draft(rating.question).add(&whole, &rating);
            self.add_pin(&whole, &rating, || None);
        }
    }

    /// Derives first errors from step ratings and pins, unless a ratings file states them.
    fn derive_first_errors(&mut self) {
        let mut errors = std::mem::take(&mut self.first_errors);
        let mut drafts = self.drafts.values();
        if let Some(steps) = drafts.find(|draft| draft.sheet.question == QuestionId::Step) {
            errors.add_step_ratings(&steps.sheet.rows);
        }
        for (whole, of_raters) in errors.found {
            let draft = self.draft(QuestionId::FirstError);
            for (rater, error) in of_raters {
                let rater = draft.register_rater(rater);
                let answers = draft.answers(&whole, None, None);
                if answers.value(rater.id(), &[]).is_none() {
                    answers.give(rater, error.value());
                }
            }
        }
    }
}

/// Whether a rater failed a run or, with no verdict, ticked a failure mode on it.
fn has_failed(given: &[Rating], rater: Rater) -> bool {
    let own = || given.iter().filter(|rating| rating.rater == rater);
    match own().find(|rating| rating.question == QuestionId::Outcome) {
        Some(outcome) => outcome.value == verdict::FAIL,
        None => {
            own().any(|rating| rating.question.is_about_failure() && rating.value == verdict::YES)
        }
    }
}
