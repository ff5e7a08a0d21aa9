//! Every rater's ratings, joined to their items, and the tables computed from them.

mod agreement;
mod corrections;
mod figures;
mod labels;
mod metrics;
mod sheet;
mod tally;

use ustr::UstrSet;

pub use self::agreement::{Agreement, Request};
pub use self::figures::Lead;
use self::labels::Labels;
pub use self::labels::{Edit, Item, Label};
pub use self::metrics::{Duel, Leaderboard, Metric, Standing};
pub use self::sheet::{Selection, Sheet};
use crate::catalog::{Catalog, RunIndex};
use crate::model::{Name, Rater, RaterKind, Rating, given, question, verdict};
use crate::store::{Event, Part};

/// Which of a reviewer's successive labels counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Version {
    /// The last blind label where there is one, else the latest
    #[default]
    Blind,
    /// The latest label
    Latest,
    /// Blind labels only
    BlindOnly,
}

/// A catalog with the reviewers' labels.
#[derive(Clone)]
pub struct Ratings {
    pub catalog: Catalog,
    /// The reviewer at the keyboard.
    pub me: Name,
    labels: Labels,
}

impl Ratings {
    pub fn new(catalog: Catalog, me: Name, events: Vec<Event>) -> Self {
        let mut ratings = Self { catalog, me, labels: Labels::default() };
        ratings.add(events);
        ratings
    }

    /// The reviewers' current answers on an item, stale ones included.
    pub fn labels(&self, item: Item) -> &[Label] {
        self.labels.of(item)
    }

    /// My current answers on an item.
    pub fn mine(&self, item: Item) -> impl Iterator<Item = &Label> {
        self.labels(item).iter().filter(|label| label.event.reviewer == self.me && !label.stale)
    }

    pub fn answer_of(&self, reviewer: Name, item: Item, question: &str) -> Option<Name> {
        let fits =
            |label: &&Label| label.event.reviewer == reviewer && !label.stale && label.is_whole(question);
        self.labels(item).iter().find(fits)?.value()
    }

    pub fn my_answer(&self, item: Item, question: &str) -> Option<Name> {
        self.answer_of(self.me, item, question)
    }

    /// Whether a reviewer has given a verdict, or else answered every checkpoint or every question of the study.
    pub fn is_labelled_by(&self, reviewer: Name, item: Item) -> bool {
        let own = || {
            self.labels(item)
                .iter()
                .filter(|label| label.event.reviewer == reviewer && !label.stale && !label.slot().ruling)
        };
        let main = if matches!(item, Item::Run(_)) { question::OUTCOME } else { question::TASK };
        let (Item::Run(run), None) = (item, self.answer_of(reviewer, item, main)) else {
            return self.answer_of(reviewer, item, main).is_some_and(|value| value != verdict::UNSURE);
        };
        let checkpoints = &self.catalog.runs[run].analysis.checkpoints;
        let mut asked = self
            .catalog
            .settings
            .codebook
            .questions
            .iter()
            .filter(|asked| asked.about == crate::model::About::Run)
            .peekable();
        let rated =
            own().filter(|label| label.slot().part.checkpoint().is_some() && label.value().is_some()).count();
        (rated > 0 && rated >= checkpoints.len())
            || (asked.peek().is_some()
                && asked.all(|asked| self.answer_of(reviewer, item, &asked.id).is_some()))
    }

    /// Everything that may be counted for an item: what its files say, the reviewers' labels, and the
    /// failure modes that count as `no`. Rulings and stale labels are not among them.
    pub fn of(&self, item: Item, version: Version) -> Vec<Rating> {
        let labels = || {
            self.labels(item)
                .iter()
                .filter(|label| !label.stale && !label.slot().ruling && label.slot().is_rating())
        };
        let settles_modes =
            |question: Name| question == question::OUTCOME || question.starts_with(question::FAILURE);
        // A mode that was ticked only after a reveal must not overturn the blind "no".
        let judged_blind: UstrSet = labels()
            .filter(|label| settles_modes(label.slot().question))
            .filter_map(|label| label.blind_answer())
            .map(|e| e.reviewer)
            .collect();
        let mut ratings = Vec::new();
        let mut modes_offered: Vec<(Rater, Name)> = Vec::new();
        for label in labels() {
            let keeps_to_blind = label.slot().question.starts_with(question::FAILURE)
                && judged_blind.contains(&label.event.reviewer);
            let event = match version {
                Version::Latest => Some(&*label.event),
                Version::Blind if !keeps_to_blind => label.blind_answer().or(Some(&label.event)),
                Version::Blind | Version::BlindOnly => label.blind_answer(),
            };
            let Some((event, rating)) = event.and_then(|event| Some((event, as_rating(event)?))) else {
                continue;
            };
            if closes_modes(&rating) {
                modes_offered
                    .extend(event.payload.circumstances.modes.iter().map(|&mode| (rating.rater, mode)));
            }
            ratings.push(rating);
        }
        if let Item::Run(run) = item {
            let counts = |rating: &&Rating| {
                version != Version::BlindOnly
                    || rating.rater.kind != RaterKind::Human
                    || rating.blind == Some(true)
            };
            // An export of a label may lie among the inputs; the store has the last word.
            let is_superseded = |rating: &Rating| {
                labels().any(|label| {
                    label.event.reviewer == rating.rater.name
                        && label.slot().question == rating.question
                        && label.slot().part.checkpoint() == rating.checkpoint
                })
            };
            let imported: Vec<_> = self.catalog.runs[run]
                .head
                .ratings
                .iter()
                .filter(counts)
                .filter(|rating| !is_superseded(rating))
                .collect();
            for rating in imported
                .iter()
                .filter(|rating| closes_modes(rating) && self.labels.rates_modes(&self.catalog, rating.rater))
            {
                modes_offered.extend(
                    self.catalog.settings.codebook.failure_modes.iter().map(|mode| (rating.rater, mode.id)),
                );
            }
            ratings.extend(imported.into_iter().cloned());
        }
        for (rater, mode) in modes_offered {
            let question = Name::from(&format!("{}{mode}", question::FAILURE));
            if !ratings.iter().any(|rating| rating.rater == rater && rating.question == question) {
                let blind = ratings
                    .iter()
                    .find(|rating| rating.rater == rater && closes_modes(rating))
                    .and_then(|rating| rating.blind);
                ratings.push(Rating { blind, ..Rating::new(rater, &question, verdict::NO) });
            }
        }
        ratings
    }

    /// The failure modes that anyone has ticked on a run.
    pub fn modes(&self, run: RunIndex, of_rater: impl Fn(Name) -> bool) -> Vec<Name> {
        let ticked = self
            .of(Item::Run(run), Version::Latest)
            .into_iter()
            .filter(|rating| rating.value == verdict::YES && of_rater(rating.rater.name));
        let mut modes: Vec<Name> = ticked
            .filter_map(|rating| Some(rating.question.strip_prefix(question::FAILURE)?.into()))
            .collect();
        modes.sort_unstable();
        modes.dedup();
        modes
    }

    /// A reviewer's main failure mode for a run: the one they chose, else the first that they ticked.
    pub fn primary(&self, reviewer: Name, item: Item) -> Option<&Label> {
        let is_pin = |label: &&Label| {
            label.slot().question.starts_with(question::FAILURE)
                && label.slot().question != question::NO_FAILURE_APPLIES
        };
        let pins = self.labels(item).iter().filter(is_pin).filter(|l| {
            l.event.reviewer == reviewer && !l.stale && l.value().is_some_and(|v| v == verdict::YES)
        });
        let chosen = self.answer_of(reviewer, item, question::PRIMARY_FAILURE);
        pins.min_by_key(|pin| {
            (
                pin.slot().question.strip_prefix(question::FAILURE) != chosen.map(|mode| mode.as_str()),
                &pin.event.time,
            )
        })
    }

    /// Whether this rater has rated anything that is loaded.
    pub fn knows_rater(&self, name: &str) -> bool {
        let imported = self
            .catalog
            .runs
            .iter()
            .flat_map(|run| &run.head.ratings)
            .chain(self.catalog.unmatched.iter().map(|row| &row.rating));
        let reviewers =
            self.labelled_items().flat_map(|item| self.labels(item)).map(|label| label.event.reviewer);
        imported.map(|rating| rating.rater.name).chain(reviewers).any(|own| own == name)
    }

    /// The names that runs can be grouped by, besides their free fields.
    pub const GROUPINGS: [&'static str; 9] =
        ["outcome", "suite", "task", "model", "variant", "system", "trial", "format", "failure"];

    /// The groups that a run belongs to. Only failure modes can give more than one.
    pub fn groups(&self, run: RunIndex, field: &str) -> Vec<Name> {
        let summary = &self.catalog.runs[run];
        let value = match field {
            "failure" => return self.modes(run, |_| true),
            "suite" => summary.task().suite,
            "task" => summary.task().id,
            "model" => summary.head.model,
            "variant" => summary.head.variant,
            "system" => summary.head.system().into(),
            "trial" => summary.head.trial.map(|trial| trial.to_string()).unwrap_or_default().into(),
            "format" => summary.format,
            "outcome" => summary.outcome().unwrap_or_default(),
            _ => summary.field(field).unwrap_or_default(),
        };
        given(value).into_iter().collect()
    }

    /// The names of the free fields that any run or task has.
    pub fn free_fields(&self) -> Vec<Name> {
        let of_runs =
            self.catalog.runs.iter().flat_map(|run| run.head.fields.iter().chain(run.analysis.fields.iter()));
        let names: UstrSet = of_runs
            .chain(self.catalog.tasks.iter().flat_map(|task| task.fields.iter()))
            .map(|(name, _)| name)
            .collect();
        let mut names = Vec::from_iter(names);
        names.sort_unstable();
        names
    }
}

/// Whether a rating makes its rater's unticked failure modes count as `no`.
fn closes_modes(rating: &Rating) -> bool {
    (rating.question == question::OUTCOME && rating.value == verdict::PASS)
        || (rating.question.starts_with(question::FAILURE) && rating.value == verdict::YES)
}

fn as_rating(event: &Event) -> Option<Rating> {
    let (slot, answer) = (event.payload.slot, &event.payload.answer);
    Some(Rating {
        checkpoint: slot.part.checkpoint(),
        step: answer.step.filter(|_| matches!(slot.part, Part::Step { .. })),
        blind: Some(event.payload.circumstances.blind),
        ..Rating::new(Rater::human(&event.reviewer), &slot.question, &answer.value?)
            .noted(Some(answer.note.clone()))
    })
}

#[cfg(test)]
mod tests;
