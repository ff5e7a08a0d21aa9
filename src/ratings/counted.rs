//! Which ratings of an item count, and the failure modes that follow from them.

use ustr::UstrSet;

use super::{Item, Label, Ratings, Version};
use crate::catalog::RunIndex;
use crate::model::{Name, Rater, RaterKind, Rating, question, verdict};
use crate::store::{Event, Part};

impl Ratings {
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
