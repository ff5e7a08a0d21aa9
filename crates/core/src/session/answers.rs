//! The answers on one item that I may see.

use runjury_model::{Name, QuestionId, Rater, RaterKind, Rating, short_hash};

use super::Session;
use crate::labels::{Intent, Item, ItemKind, Label, Place, ReviewerRole, Version};
use crate::store::{Answer, Part, Slot};

/// Another rater's rating as it may be shown. In a dispute the rater's name is replaced by an alias.
pub struct OtherRating {
    pub rating: Rating,
    /// The question that tags this rater's mistake, if the rater is a judge.
    pub error_tag: Option<QuestionId>,
}

/// What is still missing from a queued run that I have begun to label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unfinished {
    Checkpoint,
    Answer(QuestionId),
    Verdict,
}

#[derive(Clone, Copy)]
pub struct ItemAnswers<'a> {
    pub(super) session: &'a Session,
    pub(super) item: Item,
}

impl<'a> ItemAnswers<'a> {
    /// My role on this item: adjudicator if it is the dispute's current case, and otherwise rater.
    pub fn role(self) -> ReviewerRole {
        match self.session.navigation.case_of(self.item) {
            Some(_) => ReviewerRole::Adjudicator,
            None => ReviewerRole::Rater,
        }
    }

    /// My answer as it stands, or my ruling while the item is in dispute.
    pub fn mine(self, question: QuestionId, part: Part) -> Answer {
        self.session
            .data
            .own()
            .current(self.item, self.role().slot(question, part))
    }

    /// Where I have ticked a question: on the whole, or at steps.
    pub fn ticks(self, question: QuestionId) -> Vec<Place> {
        let is_tick = |label: &&Label| {
            let slot = Slot {
                question: self.session.data.codebook().counted_as(label.question()),
                ..label.slot()
            };
            label.is_ticked() && slot == self.role().slot(question, slot.part)
        };
        let own = self.session.data.own().labels(self.item);
        own.filter(is_tick).map(Place::of).collect()
    }

    pub fn primary_mode(self) -> Option<Name> {
        let pin = self.session.data.own().primary(self.item)?;
        self.session
            .data
            .codebook()
            .counted_as(pin.question())
            .mode()
    }

    pub fn unfinished(self) -> Option<Unfinished> {
        let (me, item) = (self.session.data.own(), self.item);
        let is_begun = me
            .labels(item)
            .any(|label| label.slot().is_rating() && label.value().is_some());
        let is_queued =
            self.role() == ReviewerRole::Rater && self.session.navigation.queue_of(item).is_some();
        if item.kind() != ItemKind::Run || !is_queued || !is_begun || me.is_deferred(item) {
            return None;
        }
        if me.lacks_checkpoints(item) {
            return Some(Unfinished::Checkpoint);
        }
        match me.first_unanswered_question(item) {
            Some(question) => Some(Unfinished::Answer(question)),
            None if me.has_verdict(item) => None,
            None => Some(Unfinished::Verdict),
        }
    }

    /// The intent that repeats my answers on the previous item of this kind.
    pub fn repeat_intent(self) -> Option<Intent> {
        let last = self.session.navigation.last_answers.get(&self.item.kind());
        last.cloned().map(Intent::Repeat)
    }

    /// My answers that are not specific to this item, and so can be repeated on another.
    pub(super) fn repeatable(self) -> Vec<(QuestionId, Name)> {
        let mut answers = Vec::new();
        for label in self.session.data.own().labels(self.item) {
            let question = label.question();
            let is_own_to_item = matches!(
                question,
                QuestionId::Checkpoint | QuestionId::Wrong | QuestionId::JudgeError(_)
            ) || (question == QuestionId::Step
                && label.answer().step.is_some());
            let is_in_capacity = label.slot() == self.role().slot(question, label.slot().part);
            if let Some(value) = label.value()
                && question.is_rating()
                && is_in_capacity
                && !is_own_to_item
            {
                answers.push((question, value));
            }
        }
        answers
    }

    /// My labels, and everyone's unless the item is masked.
    pub fn labels(self) -> impl Iterator<Item = &'a Label> {
        let is_masked = self.session.mask.hides(self.item);
        let labels = self.session.data.labels(self.item).iter();
        labels.filter(move |label| {
            label.slot().is_rating() && (label.reviewer() == self.session.me() || !is_masked)
        })
    }

    /// Other raters' ratings of a run. In a dispute, only the parties' ratings, including mine if I am a party.
    pub fn others(self) -> Vec<OtherRating> {
        let party = |rating: Rating| {
            let is_judge = rating.rater.kind == RaterKind::Judge;
            OtherRating {
                error_tag: is_judge.then_some(QuestionId::JudgeError(rating.rater.name)),
                rating,
            }
        };
        let Some((dispute, _)) = self.session.navigation.case_of(self.item) else {
            let others = self.item.run().map(|run| self.session.view(run).others());
            return others.into_iter().flatten().map(party).collect();
        };
        let is_party = |rater: Rater| {
            let mut parties = dispute.parties.iter();
            parties.any(|party| {
                *party == rater.id() || (party.is_consensus() && rater.kind == RaterKind::Human)
            })
        };
        let mut given = self.session.data.ratings(self.item).counted(Version::Blind);
        given.retain(|rating| {
            is_party(rating.rater) && !matches!(rating.question, QuestionId::JudgeError(_))
        });
        // Shuffled for each run, so that no alias stands for one rater throughout.
        let id = self.session.data.name(self.item);
        given.sort_by_key(|rating| {
            short_hash(|hasher| _ = hasher.update(format!("{id}{}", rating.rater.name).as_bytes()))
        });
        let mut parties = Vec::new();
        for (of_rater, number) in given.chunk_by(|a, b| a.rater == b.rater).zip(1..) {
            for rating in of_rater {
                let mut party = party(rating.clone());
                party.rating.rater = Rater::human(&format!("rater {number}"));
                parties.push(party);
            }
        }
        parties
    }
}
