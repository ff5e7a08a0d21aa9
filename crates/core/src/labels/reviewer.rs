//! One reviewer's current answers, and how far they have got with an item.

use runjury_model::{About, Name, QuestionId, Revealed, verdict};

use super::{Dataset, Item, Label};
use crate::catalog::RunIndex;
use crate::store::{Answer, Slot};

#[derive(Clone, Copy)]
pub struct Reviewer<'a> {
    pub(super) data: &'a Dataset,
    pub(super) name: Name,
}

impl<'a> Reviewer<'a> {
    /// The reviewer's labels on an item, except stale ones.
    pub fn labels(self, item: Item) -> impl Iterator<Item = &'a Label> {
        let labels = self.data.labels(item).iter();
        labels.filter(move |label| label.reviewer() == self.name && !label.stale)
    }

    pub fn label(self, item: Item, slot: Slot) -> Option<&'a Label> {
        self.labels(item).find(|label| label.slot() == slot)
    }

    /// The answer in a slot, or an empty one.
    pub fn current(self, item: Item, slot: Slot) -> Answer {
        self.label(item, slot)
            .map(Label::answer)
            .cloned()
            .unwrap_or_default()
    }

    /// The reviewer's own answer about the whole of an item, never their ruling.
    pub fn answer(self, item: Item, question: QuestionId) -> Option<Name> {
        self.label(item, Slot::whole(question))?.value()
    }

    pub fn was_shown(self, item: Item, secret: Revealed) -> bool {
        self.label(item, Slot::whole(QuestionId::Reveal(secret)))
            .is_some()
    }

    /// The main failure mode of a run: the chosen one, else the first that was ticked.
    pub fn primary(self, item: Item) -> Option<&'a Label> {
        let current = |mode: Option<Name>| mode.map(|mode| self.data.codebook().current_mode(mode));
        let chosen = current(self.answer(item, QuestionId::PrimaryFailure));
        let pins = self
            .labels(item)
            .filter(|label| label.question().mode().is_some() && label.is_ticked());
        pins.min_by_key(|pin| (current(pin.question().mode()) != chosen, &pin.event.time))
    }

    pub fn rated_checkpoints(self, run: RunIndex) -> Vec<Name> {
        let verdicts = self.labels(Item::Run(run)).filter(|label| {
            label.question() == QuestionId::Checkpoint
                && !label.slot().ruling
                && label.value().is_some()
        });
        verdicts
            .filter_map(|label| label.slot().part.checkpoint())
            .collect()
    }

    /// Whether the reviewer gave a verdict other than `unsure` on the item, or else rated every checkpoint.
    pub fn has_verdict(self, item: Item) -> bool {
        if let Some(value) = self.answer(item, item.kind().verdict()) {
            return value != verdict::UNSURE;
        }
        let Item::Run(run) = item else { return false };
        let rated = self.rated_checkpoints(run);
        let mut listed = self.data.catalog.runs[run].analysis.checkpoints.iter();
        !rated.is_empty() && listed.all(|checkpoint| rated.contains(&checkpoint.id))
    }

    /// The study's questions that an item must have answered before it is done. A task needs none.
    fn required_questions(self, item: Item) -> impl Iterator<Item = QuestionId> {
        let all = self.data.codebook().questions.iter();
        all.filter(move |asked| asked.about == About::Run && item.run().is_some())
            .map(|asked| asked.id)
    }

    /// The first required question that has no answer yet.
    pub fn first_unanswered_question(self, item: Item) -> Option<QuestionId> {
        self.required_questions(item)
            .find(|&asked| self.answer(item, asked).is_none())
    }

    /// Whether the reviewer gave the item a verdict, or else answered every question of the study.
    pub fn has_labelled(self, item: Item) -> bool {
        let is_asked = self.required_questions(item).next().is_some();
        self.has_verdict(item) || (is_asked && self.first_unanswered_question(item).is_none())
    }

    pub fn is_done(self, item: Item) -> bool {
        self.has_verdict(item)
            && self.first_unanswered_question(item).is_none()
            && !self.lacks_checkpoints(item)
    }

    /// Whether the study requires a verdict on every checkpoint, and one of this item's has none.
    pub fn lacks_checkpoints(self, item: Item) -> bool {
        let catalog = &self.data.catalog;
        let Some(run) = item
            .run()
            .filter(|_| catalog.settings.review.require_checkpoints)
        else {
            return false;
        };
        let rated = self.rated_checkpoints(run);
        catalog.runs[run]
            .analysis
            .checkpoints
            .iter()
            .any(|checkpoint| !rated.contains(&checkpoint.id))
    }

    /// Whether the reviewer's verdict on the item is `unsure`.
    pub fn is_deferred(self, item: Item) -> bool {
        self.answer(item, item.kind().verdict())
            .is_some_and(|value| value == verdict::UNSURE)
    }
}
