//! Giving labels: what each key records, undo, and whether it has been saved.

use std::sync::Arc;
use std::sync::mpsc::Sender;

use anyhow::{Context, Result, bail, ensure};

use super::Message;
use super::action::{Action, Screen};
use super::app::App;
use super::overlay::Choice;
use super::playlist::Purpose;
use super::workers::Saver;
use crate::model::{About, Name, Question, Scale, question, verdict};
use crate::queue::Progress;
use crate::ratings::{Edit, Item};
use crate::store::{Answer, Event, Part, Slot, Store, Subject};

/// The edits that would reverse a change.
type Reversal = (Subject, Vec<Edit>);

pub struct Ledger {
    saver: Option<Saver>,
    pub unsaved: usize,
    pub has_labelled: bool,
    pub error: Option<String>,
    undo: Vec<Reversal>,
    redo: Vec<Reversal>,
    /// The labels of the item that was last left with any, for repeating.
    last: Vec<Edit>,
}

impl Ledger {
    pub(super) fn new(store: &Store, messages: &Sender<Message>) -> Self {
        let saver = Some(Saver::start(store.clone(), messages.clone()));
        Self {
            saver,
            unsaved: 0,
            has_labelled: false,
            error: None,
            undo: Vec::new(),
            redo: Vec::new(),
            last: Vec::new(),
        }
    }
}

impl App {
    pub fn store_edits(&mut self, item: Item, edits: Vec<Edit>) -> Result<()> {
        let masked = match item {
            Item::Run(run) => self.view(run).hidden,
            Item::Task(key) => self.hides_colleagues(key),
        };
        let events = Arc::make_mut(&mut self.ratings).record(item, edits, self.playlist.picked(), masked)?;
        self.ledger.unsaved += events.len();
        self.ledger.saver.iter().for_each(|saver| saver.save(events.clone()));
        Ok(())
    }

    pub fn take_receipt(&mut self, receipt: Result<usize, String>) {
        self.ledger.unsaved -= receipt.as_ref().map_or(0, |&saved| saved.min(self.ledger.unsaved));
        self.ledger.error = receipt.err();
    }

    /// Saves a note that is being typed, and returns the events that could not be saved.
    pub fn close(&mut self) -> Vec<Event> {
        self.close_overlay();
        self.ledger.saver.take().map(Saver::finish).unwrap_or_default()
    }

    fn apply(&mut self, item: Item, edits: Vec<Edit>) -> Result<Reversal> {
        let subject = Arc::make_mut(&mut self.ratings).recognise(item)?;
        let before = edits
            .iter()
            .rev()
            .map(|edit| Edit { slot: edit.slot, answer: self.ratings.current(item, edit.slot) })
            .collect();
        let corrects = edits.iter().any(|edit| edit.slot.question == Slot::CORRECTION);
        self.store_edits(item, edits)?;
        self.ledger.has_labelled = true;
        if corrects {
            self.corrections_changed()?;
        }
        self.labels_changed();
        Ok((subject, before))
    }

    /// Makes a change that one undo reverses.
    pub fn change(&mut self, item: Item, mut edits: Vec<Edit>) -> Result<()> {
        let is_disputed = |slot: Slot| {
            self.ratings.mine(item).any(|label| label.slot() == slot && !label.concurrent.is_empty())
        };
        edits.retain(|edit| edit.answer != self.ratings.current(item, edit.slot) || is_disputed(edit.slot));
        if !edits.is_empty() {
            let reversal = self.apply(item, edits)?;
            self.ledger.undo.push(reversal);
            self.ledger.redo.clear();
        }
        Ok(())
    }

    pub fn labels_changed(&mut self) {
        self.agreement.is_outdated = true;
        self.metrics.is_outdated = true;
        if matches!(self.playlist.purpose, Purpose::Queue { .. }) {
            self.playlist.progress = Progress::of(&self.ratings, self.ratings.me, &self.playlist.items);
        }
        self.review.iter_mut().for_each(super::review::Review::invalidate);
        self.rebuild_task_page();
        self.refresh_screen();
    }

    pub fn undo(&mut self, forward: bool) -> Result<()> {
        let from = if forward { &mut self.ledger.redo } else { &mut self.ledger.undo };
        let (subject, edits) = from
            .pop()
            .with_context(|| format!("There is nothing to {}.", if forward { "redo" } else { "undo" }))?;
        let item = self
            .ratings
            .locate(vec![subject])
            .pop()
            .flatten()
            .context("That run has changed on disk since it was labelled.")?;
        let what: Vec<_> =
            edits.iter().rev().map(|edit| edit.slot.question.as_str().trim_start_matches('@')).collect();
        let reversal = self.apply(item, edits)?;
        if forward { &mut self.ledger.undo } else { &mut self.ledger.redo }.push(reversal);
        if let Item::Run(run) = item {
            // Going back to mend a slip must not unmask the run.
            if !self.ratings.revealed(item).iter().any(|shown| shown == Slot::VERDICTS) {
                self.mask.lifted.remove(&self.ratings.catalog.runs[run].id);
            }
        }
        let stays =
            self.item() == Some(item) || (self.screen == Screen::Review && matches!(item, Item::Task(_)));
        if !stays {
            self.open_item(item)?;
            self.playlist.at =
                self.playlist.items.iter().position(|&listed| listed == item).unwrap_or(self.playlist.at);
        }
        self.say(format!("{}: {}", if forward { "Redone" } else { "Undone" }, what.join(", ")));
        Ok(())
    }

    pub fn slot(&self, question: &str, part: Part) -> Slot {
        Slot { question: question.into(), part, ruling: self.playlist.is_ruling() }
    }

    /// A new value that keeps the slot's note.
    pub fn edit(&self, item: Item, slot: Slot, value: Option<&str>) -> Edit {
        Edit { slot, answer: Answer { value: value.map(Into::into), ..self.ratings.current(item, slot) } }
    }

    pub fn set(&mut self, item: Item, slot: Slot, value: Option<&str>) -> Result<()> {
        self.change(item, vec![self.edit(item, slot, value)])
    }

    /// Gives a verdict, and in a queue moves on where nothing else is to follow it.
    pub fn rule(&mut self, item: Item, slot: Slot, value: &str) -> Result<()> {
        self.set(item, slot, Some(value))?;
        let is_whole_verdict =
            slot.part == Part::Whole && [verdict::PASS, verdict::UNSURE, "accept"].contains(&value);
        match self.playlist.purpose {
            Purpose::Adjudicate(question) if question == slot.question => self.finish(),
            Purpose::Queue { .. }
                if is_whole_verdict
                    && self.playlist.items.get(self.playlist.at) == Some(&item)
                    && self.unanswered(item).is_none_or(|_| value != verdict::PASS) =>
            {
                self.finish()
            }
            _ => Ok(()),
        }
    }

    pub fn questions(&self, item: Item) -> Vec<Question> {
        let about = if matches!(item, Item::Run(_)) { About::Run } else { About::Task };
        let own = self.ratings.catalog.settings.codebook.questions.iter().cloned();
        let built_in = ["solvability", "usefulness"].into_iter().filter_map(Question::built_in);
        let mut all: Vec<_> = built_in.chain(own).filter(|question| question.about == about).collect();
        all.dedup_by_key(|question| question.id);
        all
    }

    fn unanswered(&self, item: Item) -> Option<Question> {
        self.questions(item).into_iter().find(|question| self.ratings.my_answer(item, &question.id).is_none())
    }

    /// Asks one question, and with `and_rest` goes on to those still open.
    pub fn ask(&mut self, item: Item, question: Question, and_rest: bool) {
        let slot = self.slot(&question.id, Part::Whole);
        let give = move |app: &mut Self, value: Name| {
            app.rule(item, slot, &value)?;
            app.unanswered(item)
                .filter(|_| and_rest && !slot.ruling)
                .into_iter()
                .for_each(|next| app.ask(item, next, true));
            Ok(())
        };
        let title = format!("{}: {}", question.id, question.prompt);
        match question.scale {
            Scale::Number { min, max } => {
                self.prompt(&format!("{} ({min} to {max})", question.id), "", move |app, text| {
                    give(app, question.scale.read(text).map_err(anyhow::Error::msg)?)
                })
            }
            scale => self.pick(
                &title,
                scale
                    .labels()
                    .iter()
                    .map(|&label| Choice::new(label, "", move |app| give(app, label)))
                    .collect(),
            ),
        }
    }

    /// The labelling actions that runs and tasks share. Returns false for any other.
    pub fn label(&mut self, item: Item, slot: Slot, action: Action) -> Result<bool> {
        match action {
            Action::Unsure => self.rule(item, slot, verdict::UNSURE)?,
            Action::Clear => self.set(item, slot, None)?,
            Action::Note => self.write_note(item, slot),
            Action::Answer => {
                let question = self.unanswered(item).or(self.questions(item).into_iter().next());
                self.ask(
                    item,
                    question.context("This study asks no further questions; runjury.toml can add some.")?,
                    true,
                );
            }
            Action::Repeat => {
                let is_for_task = |edit: &Edit| {
                    Question::built_in(&edit.slot.question).is_some_and(|known| known.about == About::Task)
                };
                ensure!(
                    self.ledger.last.iter().any(is_for_task) == matches!(item, Item::Task(_))
                        && !self.ledger.last.is_empty(),
                    "There are no labels to repeat yet."
                );
                let edits = self
                    .ledger
                    .last
                    .iter()
                    .map(|last| {
                        self.edit(
                            item,
                            self.slot(&last.slot.question, Part::Whole),
                            last.answer.value.as_deref(),
                        )
                    })
                    .collect();
                self.change(item, edits)?;
            }
            Action::NextItem | Action::PreviousItem | Action::Finish
                if !self.playlist.items.contains(&item) =>
            {
                bail!("Go back to the list to move on.")
            }
            Action::NextItem | Action::PreviousItem => self.step(action == Action::NextItem)?,
            Action::Finish => self.finish()?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub fn remember_labels(&mut self, item: Item) {
        let travels = |slot: Slot| {
            slot.is_rating()
                && slot.part.checkpoint().is_none()
                && slot.question != question::WRONG
                && !slot.question.starts_with(question::JUDGE_ERROR)
        };
        let own = self.ratings.mine(item).filter(|label| travels(label.slot()) && label.value().is_some());
        let mut edits: Vec<_> = own
            .map(|label| Edit { slot: Slot::whole(&label.slot().question), answer: label.answer().clone() })
            .collect();
        edits.sort_by_key(|edit| edit.slot.question);
        edits.dedup_by_key(|edit| edit.slot.question);
        if !edits.is_empty() {
            self.ledger.last = edits;
        }
    }
}
