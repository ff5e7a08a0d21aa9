//! The rules of labelling: the edits that carry out an intent.

use anyhow::{Context, Result};
use itertools::Itertools;
use runjury_model::{About, Codebook, Name, QuestionId, Task, verdict};

use super::{
    Correction, Dataset, Edit, Intent, Item, ItemKind, LabelMethod, Place, Refusal, ReviewerRole,
};
use crate::store::{Answer, Part, Slot};

/// One of my current answers.
#[derive(Clone, Debug)]
pub(super) struct CurrentAnswer {
    pub slot: Slot,
    pub answer: Answer,
    /// The answer has a concurrent one or was given in bulk, so giving it again must still store an edit.
    pub needs_confirming: bool,
}

/// A task as its files give it, and with my correction applied.
pub(super) struct TaskVersions {
    pub original: Task,
    pub current: Task,
}

/// My answers on one item, and the edits that intents make to them. It does no I/O.
pub(super) struct Form<'a> {
    pub kind: ItemKind,
    pub role: ReviewerRole,
    pub codebook: &'a Codebook,
    pub held: Vec<CurrentAnswer>,
    /// Needed only for a correction.
    pub task: Option<TaskVersions>,
    pub edits: Vec<Edit>,
}

impl Form<'_> {
    pub fn apply(&mut self, intent: Intent) -> Result<(), Refusal> {
        match intent {
            Intent::Answer {
                question,
                place,
                value,
            } => self.answer(question, place, &value),
            Intent::Withdraw { question, place } => self.withdraw(question, place),
            Intent::Toggle { question, place } => self.toggle(question, place),
            Intent::Note {
                question,
                place,
                text,
                original_text,
            } => self.note(question, place, text, original_text),

            Intent::Quote { place, passage } => self.quote(place, passage),
            Intent::Repeat(answers) => self.repeat(answers),
            Intent::Correct(correction) => self.correct(correction),
        }
    }

    fn answer(&mut self, question: QuestionId, place: Place, typed: &str) -> Result<(), Refusal> {
        let question = self.check(question, place)?;
        let value = self.read(question, typed)?;
        let slot = self.role.slot(question, place.part);
        self.withdraw_merged_parts(slot);
        let answer = Answer {
            value: Some(value),
            step: place.step_index(),
            ..self.current(slot)
        };
        self.set(slot, answer);

        match (question, value.as_str()) {
            (QuestionId::Failure(_), verdict::YES) => {
                self.withdraw_where(|slot| slot.question == QuestionId::NoFailure);
                let lacks_verdict = self
                    .current(Slot::whole(QuestionId::Outcome))
                    .value
                    .is_none();
                if self.role == ReviewerRole::Rater && lacks_verdict {
                    self.answer(QuestionId::Outcome, Place::WHOLE, verdict::FAIL)?;
                }
            }
            (QuestionId::NoFailure, verdict::YES) => self.untick_modes(),
            (_, verdict::NO) if place == Place::WHOLE => {
                let codebook = self.codebook;
                self.withdraw_where(|pin| {
                    codebook.counted_as(pin.question) == question && is_pin(pin)
                });
            }
            _ => {}
        }
        Ok(())
    }

    fn withdraw(&mut self, question: QuestionId, place: Place) -> Result<(), Refusal> {
        let question = self.check_unless_answered(question, place)?;
        let codebook = self.codebook;
        self.withdraw_where(|slot| {
            let is_covered = slot.part == place.part || (place == Place::WHOLE && is_pin(slot));
            (slot.question == question || codebook.counted_as(slot.question) == question)
                && is_covered
        });
        Ok(())
    }

    fn toggle(&mut self, question: QuestionId, place: Place) -> Result<(), Refusal> {
        let slot = self.role.slot(question, place.part);
        let codebook = self.codebook;
        let is_here = |other: Slot| {
            Slot {
                question: codebook.counted_as(other.question),
                ..other
            } == slot
        };
        if !self
            .held
            .iter()
            .any(|held| is_here(held.slot) && is_ticked(&held.answer))
        {
            return self.answer(question, place, verdict::YES);
        }
        self.withdraw_where(is_here);
        Ok(())
    }

    /// An answer on a merged mode replaces those on its parts at the same place.
    fn withdraw_merged_parts(&mut self, slot: Slot) {
        let codebook = self.codebook;
        self.withdraw_where(|other| {
            other != slot
                && other.part == slot.part
                && codebook.counted_as(other.question) == slot.question
        });
    }

    fn quote(&mut self, place: Place, passage: String) -> Result<(), Refusal> {
        check_place(QuestionId::Note, place)?;
        let slot = self.role.slot(QuestionId::Note, place.part);
        let answer = Answer {
            quote: passage,
            step: place.step_index(),
            ..self.current(slot)
        };
        self.set(slot, answer);
        Ok(())
    }

    fn note(
        &mut self,
        question: QuestionId,
        place: Place,
        text: String,
        original_text: Option<String>,
    ) -> Result<(), Refusal> {
        if original_text.as_ref() == Some(&text) {
            return Ok(());
        }
        // A note is accepted even on a question that the codebook lacks, since a judge may have asked it.
        let known = self.codebook.question(question);
        let question = known.map_or(question, |known| known.id);
        check_place(question, place)?;
        let slot = self.role.slot(question, place.part);
        let current = self.current(slot);
        let was_overtaken = original_text
            .is_some_and(|original_text| original_text != current.note)
            && text != current.note;
        // Clearing a note clears its quote too.
        let quote = if text.is_empty() {
            String::new()
        } else {
            current.quote.clone()
        };
        let answer = Answer {
            note: text,
            quote,
            step: place.step_index(),
            ..current
        };
        if was_overtaken {
            self.edits.push(Edit {
                is_concurrent: true,
                ..Edit::new(slot, answer)
            });
        } else {
            self.set(slot, answer);
        }
        Ok(())
    }

    fn repeat(&mut self, mut answers: Vec<(QuestionId, Name)>) -> Result<(), Refusal> {
        // The primary mode can be chosen only once it is ticked.
        answers.sort_by_key(|&(question, _)| question == QuestionId::PrimaryFailure);
        for (question, value) in answers {
            if self.check(question, Place::WHOLE).is_ok() && self.read(question, &value).is_ok() {
                self.answer(question, Place::WHOLE, &value)?;
            }
        }
        Ok(())
    }

    fn correct(&mut self, correction: Correction) -> Result<(), Refusal> {
        let Some(TaskVersions { original, current }) = &self.task else {
            return Err(Refusal::WrongItemKind(
                QuestionId::Correction,
                ItemKind::Task,
            ));
        };
        if let Some(edit) = correction.edit(original, current)? {
            self.set(edit.slot, edit.answer);
        }
        Ok(())
    }

    /// The question as the codebook spells it, if it can be asked here.
    fn check(&self, asked: QuestionId, place: Place) -> Result<QuestionId, Refusal> {
        let (question, about) = match self.codebook.question(self.codebook.counted_as(asked)) {
            Some(known) => (known.id, known.about),
            None if asked == QuestionId::PrimaryFailure => (asked, About::Run),
            None => return Err(Refusal::UnknownQuestion(asked)),
        };
        let kind = if about == About::Task {
            ItemKind::Task
        } else {
            ItemKind::Run
        };
        if kind != self.kind {
            return Err(Refusal::WrongItemKind(question, kind));
        }
        match (about, place.part) {
            (About::Step, Part::Whole) => return Err(Refusal::NeedsStep),
            (About::Run, Part::Step { .. }) if question == QuestionId::Step => {
                return Err(Refusal::NotOfStep(question));
            }
            _ => check_place(question, place)?,
        }
        let Codebook {
            failure_modes,
            task_reasons,
            ..
        } = self.codebook;
        match question {
            QuestionId::Failure(mode) if self.codebook.mode(mode).is_none() => {
                let listed = failure_modes.iter().map(|mode| mode.id).join(", ");
                Err(Refusal::UnknownMode(question, listed))
            }
            QuestionId::Reason(reason) => match task_reasons
                .iter()
                .find(|known| known.eq_ignore_ascii_case(&reason))
            {
                Some(&known) => Ok(QuestionId::Reason(known)),
                None => Err(Refusal::UnknownReason(
                    question,
                    task_reasons.iter().join(", "),
                )),
            },
            _ => Ok(question),
        }
    }

    /// As [`Self::check`], but accepts a question that I have answered, even if the codebook has dropped it.
    fn check_unless_answered(
        &self,
        question: QuestionId,
        place: Place,
    ) -> Result<QuestionId, Refusal> {
        let is_held = self.held.iter().any(|held| held.slot.question == question);
        if is_held && question.is_rating() {
            check_place(question, place)?;
            return Ok(question);
        }
        self.check(question, place)
    }

    fn read(&self, question: QuestionId, typed: &str) -> Result<Name, Refusal> {
        if let Some(known) = self.codebook.question(question) {
            return known
                .scale
                .read(typed)
                .map_err(|why| Refusal::OffScale(question, why));
        }
        let mode = Name::from(typed.trim());
        let ticks_it = |held: &CurrentAnswer| {
            self.codebook.counted_as(held.slot.question).mode() == Some(mode)
                && is_ticked(&held.answer)
        };
        if self.held.iter().any(ticks_it) {
            Ok(mode)
        } else {
            Err(Refusal::NotTicked(typed.into()))
        }
    }

    fn current(&self, slot: Slot) -> Answer {
        match self.held.iter().find(|held| held.slot == slot) {
            Some(held) => held.answer.clone(),
            None => Answer::default(),
        }
    }

    fn set(&mut self, slot: Slot, answer: Answer) {
        let needs_confirming = self
            .held
            .iter()
            .any(|held| held.slot == slot && held.needs_confirming);
        if answer == self.current(slot) && !needs_confirming {
            return;
        }
        self.held.retain(|held| held.slot != slot);
        self.held.push(CurrentAnswer {
            slot,
            answer: answer.clone(),
            needs_confirming: false,
        });
        self.edits.push(Edit::new(slot, answer));
    }

    /// Withdraws the answers in the chosen slots that were given in the current role. Their notes stay.
    fn withdraw_where(&mut self, is_chosen: impl Fn(Slot) -> bool) {
        for CurrentAnswer { slot, answer, .. } in self.held.clone() {
            if is_chosen(slot) && slot == self.role.slot(slot.question, slot.part) {
                let answer = Answer {
                    value: None,
                    ..answer
                };
                self.set(slot, answer);
            }
        }
    }

    /// Unticks every failure mode, including those that the codebook has dropped.
    fn untick_modes(&mut self) {
        let ticked = self.held.iter().filter(|held| is_ticked(&held.answer));
        let slots: Vec<Slot> = ticked.map(|held| held.slot).collect();
        self.withdraw_where(|slot| slot.question.mode().is_some() && slots.contains(&slot));
    }
}

fn check_place(question: QuestionId, place: Place) -> Result<(), Refusal> {
    match place.part {
        _ if place.suits(question) => Ok(()),
        Part::Whole => Err(Refusal::NeedsCheckpoint),
        Part::Checkpoint { .. } => Err(Refusal::NotOfCheckpoint(question)),
        Part::Step { .. } => Err(Refusal::NotOfStep(question)),
    }
}

fn is_pin(slot: Slot) -> bool {
    matches!(slot.part, Part::Step { .. })
}

fn is_ticked(answer: &Answer) -> bool {
    answer.value.is_some_and(|value| value == verdict::YES)
}

/// Whether a bulk label would change or contradict an answer that I gave after reading the run.
pub fn is_considered(data: &Dataset, item: Item, intent: &Intent) -> bool {
    let (Intent::Answer { question, .. }
    | Intent::Withdraw { question, .. }
    | Intent::Note { question, .. }) = *intent
    else {
        return false;
    };
    let question = data
        .codebook()
        .question(question)
        .map_or(question, |known| known.id);
    let mut singly = data
        .own()
        .labels(item)
        .filter(|label| label.method() == LabelMethod::Singly && !label.slot().ruling);
    singly.any(|label| match (label.question(), label.value().as_deref()) {
        (_, None) => false,
        (QuestionId::Outcome, Some(verdict::PASS))
        | (QuestionId::NoFailure, Some(verdict::YES))
            if question.is_about_failure() =>
        {
            true
        }
        (QuestionId::Failure(_), Some(verdict::YES)) if question == QuestionId::NoFailure => true,
        (answered, _) => answered == question,
    })
}

/// The edits that carry out my intent. There are none if it changes nothing.
pub fn edits(
    data: &Dataset,
    item: Item,
    intent: Intent,
    role: ReviewerRole,
    method: LabelMethod,
) -> Result<Vec<Edit>> {
    let held = data.own().labels(item).map(|label| CurrentAnswer {
        slot: label.slot(),
        answer: label.answer().clone(),
        needs_confirming: !label.concurrent.is_empty()
            || (label.method(), method) == (LabelMethod::InBulk, LabelMethod::Singly),
    });
    let mut form = Form {
        kind: item.kind(),
        role,
        codebook: data.codebook(),
        held: held.collect(),
        task: None,
        edits: Vec::new(),
    };
    if let (Item::Task(key), Intent::Correct(_)) = (item, &intent) {
        let entry = data
            .catalog
            .task(key)
            .context("tasks can be corrected once loading has finished")?;
        form.task = Some(TaskVersions {
            original: data.catalog.original(entry)?,
            current: data.catalog.definition(entry)?,
        });
    }
    form.apply(intent)?;
    for edit in &mut form.edits {
        edit.method = method;
    }
    Ok(form.edits)
}
