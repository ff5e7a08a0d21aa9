//! The labelling keys that runs and tasks share.

use anyhow::{Context as _, Result};
use runjury_core::{Intent, Item, Move, Place, ReviewerRole};
use runjury_model::{Question, QuestionId, Scale, verdict};

use super::action::Action;
use super::overlay::{Choice, Overlay};
use super::screen::{Context, Reply};

/// The question that a labelling key is about.
#[derive(Clone, Copy)]
pub struct Target {
    pub item: Item,
    pub question: QuestionId,
    pub place: Place,
}

impl Target {
    pub fn whole(item: Item, question: QuestionId) -> Self {
        Self {
            item,
            question,
            place: Place::WHOLE,
        }
    }

    pub fn answer(self, value: &str) -> Reply {
        let intent = Intent::Answer {
            question: self.question,
            place: self.place,
            value: value.into(),
        };
        Reply::Label(self.item, intent)
    }

    pub fn withdraw(self) -> Reply {
        let (question, place) = (self.question, self.place);
        Reply::Label(self.item, Intent::Withdraw { question, place })
    }

    pub fn toggle(self) -> Reply {
        let (question, place) = (self.question, self.place);
        Reply::Label(self.item, Intent::Toggle { question, place })
    }

    pub fn act(self, action: Action, cx: &Context) -> Result<Reply> {
        Ok(match action {
            Action::Unsure => self.answer(verdict::UNSURE),
            Action::Clear => self.withdraw(),
            Action::Note => Reply::Ask(self.note(cx)),
            Action::Answer => ask_open_questions(self.item, cx)?,
            Action::Repeat => {
                let again = cx.session.answers(self.item).repeat_intent();
                let again = again.context("There are no labels to repeat yet.")?;
                Reply::Label(self.item, again)
            }
            _ => moving(action),
        })
    }

    fn note(self, cx: &Context) -> Overlay {
        let (item, question, place) = (self.item, self.question, self.place);
        let about = match (place.part.checkpoint(), place.step_index()) {
            (Some(id), _) => id.to_string(),
            (None, Some(number)) => format!("step {number}"),
            (None, None) => question.to_string(),
        };
        let note = cx.session.answers(item).mine(question, place.part).note;
        let original_text = Some(note.clone());
        Overlay::note(&about, &note, move |text| {
            Reply::Label(
                item,
                Intent::Note {
                    question,
                    place,
                    text,
                    original_text,
                },
            )
        })
    }
}

/// Handles the actions that move along a list. They work even when the item cannot be shown.
pub fn moving(action: Action) -> Reply {
    match action {
        Action::NextItem => Reply::Move(Move::Next),
        Action::PreviousItem => Reply::Move(Move::Previous),
        Action::Finish => Reply::Move(Move::NextOpen),
        _ => Reply::Unhandled,
    }
}

/// Asks the study's unanswered questions about an item, or all of them again if none is unanswered.
fn ask_open_questions(item: Item, cx: &Context) -> Result<Reply> {
    let session = &cx.session;
    let mut questions = session
        .settings()
        .codebook
        .further_questions(item.kind().into());
    anyhow::ensure!(
        !questions.is_empty(),
        "This study asks no further questions; runjury.toml can add some."
    );
    let is_open = |asked: &Question| {
        let mine = session.answers(item).mine(asked.id, Place::WHOLE.part);
        mine.value.is_none()
    };
    if questions.iter().any(is_open) {
        questions.retain(is_open);
    }
    // A ruling may advance to another item, so an adjudicator is asked only one question.
    if session.answers(item).role() == ReviewerRole::Adjudicator {
        let disputed = session
            .navigation()
            .case_of(item)
            .map(|(dispute, _)| dispute.question);
        questions.sort_by_key(|asked| Some(asked.id) != disputed);
        questions.truncate(1);
    }
    Ok(ask_in_turn(item, &questions))
}

pub fn ask_in_turn(item: Item, questions: &[Question]) -> Reply {
    let Some((question, rest)) = questions.split_first() else {
        return Reply::Done;
    };
    let target = Target::whole(item, question.id);
    let to_come = if rest.is_empty() {
        String::new()
    } else {
        format!(" (then {} more)", rest.len())
    };
    let rest = rest.to_vec();
    let give =
        move |value: &str| Reply::Several(vec![target.answer(value), ask_in_turn(item, &rest)]);

    if let Scale::Number { min, max } = question.scale {
        let title = format!("{} ({min} to {max})", question.id);
        return Reply::Ask(Overlay::prompt(&title, "", give));
    }
    let labels = question.explained_labels().into_iter();
    let choices = labels
        .map(|(label, meaning)| Choice::new(format!("→ {label}"), meaning, label))
        .collect();
    let title = format!("{}{to_come}: {}", question.id, question.prompt);
    Reply::Ask(Overlay::picker(&title, choices, move |label| give(label)))
}
