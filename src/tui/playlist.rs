//! The runs or tasks being gone through: a list, a queue or a set of disagreements.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};

use super::action::Screen;
use super::app::App;
use crate::audit::{Auditor, TaskView};
use crate::catalog::RunIndex;
use crate::model::Name;
use crate::query;
use crate::queue::{self, Progress};
use crate::ratings::Item;
use crate::store::Slot;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    #[default]
    Browse,
    Queue {
        is_sample: bool,
    },
    /// Answers are rulings on this question.
    Adjudicate(Name),
}

#[derive(Default)]
pub struct Playlist {
    pub purpose: Purpose,
    pub items: Vec<Item>,
    /// For each item of an adjudication, the checkpoint in dispute.
    pub checkpoints: Vec<Option<Name>>,
    pub at: usize,
    pub progress: Progress,
}

impl Playlist {
    pub fn new(purpose: Purpose, items: impl IntoIterator<Item = Item>) -> Self {
        Self { purpose, items: items.into_iter().collect(), ..Self::default() }
    }

    pub fn is_ruling(&self) -> bool {
        matches!(self.purpose, Purpose::Adjudicate(_))
    }

    /// Stored with each label, since only a random draw supports an estimate.
    pub fn picked(&self) -> &'static str {
        match self.purpose {
            Purpose::Browse => "explorer",
            Purpose::Queue { is_sample: true } => "sample",
            Purpose::Queue { is_sample: false } => "queue",
            Purpose::Adjudicate(_) => "disagreement",
        }
    }

    /// Keeps up with runs that have new indexes after a reload.
    pub fn follow(&mut self, moved: &impl Fn(RunIndex) -> Option<RunIndex>) {
        let follow =
            |&item: &Item| if let Item::Run(run) = item { moved(run).map(Item::Run) } else { Some(item) };
        let now: Vec<_> = self.items.iter().map(follow).collect();
        self.at -= now[..self.at.min(now.len())].iter().filter(|item| item.is_none()).count();
        self.checkpoints = self
            .checkpoints
            .iter()
            .zip(&now)
            .filter(|(_, item)| item.is_some())
            .map(|(&checkpoint, _)| checkpoint)
            .collect();
        self.items = now.into_iter().flatten().collect();
    }
}

impl App {
    pub fn play(&mut self, playlist: Playlist, at: usize) -> Result<()> {
        ensure!(!playlist.items.is_empty(), "There is nothing here to open.");
        let before = std::mem::replace(&mut self.playlist, playlist);
        self.go_to(at).inspect_err(|_| self.playlist = before)
    }

    pub fn go_to(&mut self, at: usize) -> Result<()> {
        let item = *self.playlist.items.get(at).context("This is the end of the list.")?;
        self.open_item(item)?;
        self.playlist.at = at;
        if let (Purpose::Adjudicate(question), Some(review)) = (self.playlist.purpose, &mut self.review) {
            review.focus_question(question, self.playlist.checkpoints.get(at).copied().flatten());
        }
        Ok(())
    }

    pub fn open_item(&mut self, item: Item) -> Result<()> {
        self.leave_item();
        let screen = match item {
            Item::Run(run) => self.open_run(run).map(|()| Screen::Review)?,
            Item::Task(key) => self.open_task(key).map(|()| Screen::Tasks)?,
        };
        if self.screen != screen {
            self.trail.push(std::mem::replace(&mut self.screen, screen));
        }
        Ok(())
    }

    /// A run is unmasked only once it is left, so that failure modes are ticked as blind as the verdict.
    pub fn leave_item(&mut self) {
        let Some(item) = self.item() else { return };
        self.remember_labels(item);
        if let Item::Run(run) = item
            && queue::is_done(&self.ratings, self.ratings.me, item)
        {
            self.mask.lifted.insert(self.ratings.catalog.runs[run].id);
        }
    }

    /// What a label would be about.
    pub fn item(&self) -> Option<Item> {
        match self.screen {
            Screen::Review => Some(Item::Run(self.review.as_ref()?.index)),
            Screen::Tasks => self.tasks.focused().map(Item::Task),
            _ => None,
        }
    }

    pub fn step(&mut self, forward: bool) -> Result<()> {
        let at = if forward {
            self.playlist.at + 1
        } else {
            self.playlist.at.checked_sub(1).context("This is the start of the list.")?
        };
        // A run that cannot be opened must not block the way.
        self.go_to(at).inspect_err(|_| self.playlist.at = at.min(self.playlist.items.len().saturating_sub(1)))
    }

    pub fn finish(&mut self) -> Result<()> {
        let playlist = &self.playlist;
        let next = if playlist.is_ruling() {
            Some(playlist.at + 1).filter(|&next| next < playlist.items.len())
        } else {
            queue::next_open(&self.ratings, &playlist.items, Some(playlist.at))
        };
        match next {
            Some(next) => self.go_to(next).inspect_err(|_| self.playlist.at = next),
            None => {
                self.say(format!(
                    "That was the last one. {} shows agreement.",
                    self.key_for(super::action::Action::ShowAgreement)
                ));
                Ok(())
            }
        }
    }

    /// My assignments where there is a sample, and otherwise everything, with the runs of a task together.
    pub fn start_queue(&mut self, of_tasks: bool) -> Result<()> {
        let ratings = self.ratings.clone();
        let mut items = Vec::new();
        if of_tasks {
            let audits = Auditor::new(&ratings, None, &|_| true).all();
            items.extend(
                audits
                    .iter()
                    .filter(|audit| TaskView(&ratings, audit).matches(&self.tasks.filter))
                    .map(|audit| Item::Task(audit.key)),
            );
            self.tasks.set_rows(audits);
        } else {
            let done = (0..ratings.catalog.runs.len())
                .filter(|&run| queue::is_done(&ratings, ratings.me, Item::Run(run)));
            self.mask.lifted = done.map(|run| ratings.catalog.runs[run].id).collect();
            query::search(
                &ratings,
                &self.mask,
                query::all_runs(&ratings, &self.mask),
                &self.runs.filter,
                None,
                |found, _| {
                    items.extend(
                        found
                            .into_iter()
                            .filter(|&run| !ratings.catalog.runs[run].head.is_reference)
                            .map(Item::Run),
                    );
                    true
                },
            );
        }
        let is_sample = self.options.sample.design(of_tasks).is_some();
        if is_sample {
            let assigned = self.options.sample.assigned(&ratings, of_tasks);
            let mine: HashSet<_> = assigned
                .iter()
                .filter(|(.., assignees)| assignees.contains(&ratings.me))
                .map(|(item, ..)| *item)
                .collect();
            ensure!(
                !mine.is_empty(),
                "sample.toml assigns nothing here to {}; `runjury sample` lists the reviewers, and --reviewer names you",
                ratings.me
            );
            items.retain(|item| mine.contains(item));
        }
        ensure!(
            !items.is_empty(),
            "there is nothing to review; a blind review cannot filter on the model or on verdicts"
        );
        let resume = queue::next_open(&ratings, &items, None);
        self.playlist = Playlist::new(Purpose::Queue { is_sample }, items);
        if resume.is_none() {
            self.screen = if of_tasks { Screen::Tasks } else { Screen::Runs };
            self.say("Your queue is finished.");
        }
        resume.map_or(Ok(()), |at| self.go_to(at))
    }

    /// Records that these runs' verdicts are now in view, so that later labels on them are not called blind.
    pub fn note_revealed(&mut self, runs: impl IntoIterator<Item = RunIndex>, what: &str) {
        for item in runs.into_iter().map(Item::Run) {
            if !self.ratings.revealed(item).iter().any(|shown| shown == what) {
                let edit = crate::ratings::Edit {
                    slot: Slot::whole(&format!("{}{what}", Slot::REVEAL)),
                    answer: crate::store::Answer::of("yes"),
                };
                let _ = self.store_edits(item, vec![edit]);
            }
        }
    }
}
