//! From stored events to everyone's current answers, and from a reviewer's intents to new events.

mod consensus;
mod corrections;
mod counted;
mod default_raters;
mod failures;
mod form;
mod history;
mod intent;
mod item;
mod jury;
mod notes;

mod record;
mod reviewer;
mod sheet;
pub mod similarity;
pub mod subjects;
mod suspects;
mod weights;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

pub use runjury_model::LabelMethod;
use runjury_model::{Codebook, Name, Problem, QuestionId, RaterId, TaskHashes, TaskKey};

pub use self::consensus::Answers;
use self::corrections::CorrectionsBy;
pub use self::corrections::{Correction, Proposal, TaskReview};
pub use self::counted::{ItemRatings, Version};
pub use self::default_raters::DefaultRaters;
pub use self::failures::{has_failed, symptom};
pub use self::form::{edits, is_considered};
use self::history::History;
pub use self::history::Label;
pub use self::intent::{Intent, Place, Refusal, ReviewerRole};
pub use self::item::{Item, ItemKind};
pub use self::jury::Confidence;
use self::jury::Juries;
pub use self::notes::Note;
pub use self::record::{Edit, Exposure, Picked};
pub use self::reviewer::Reviewer;
pub use self::sheet::{Row, Selection, Sheet};
pub use self::suspects::{SuspectAccuracy, SuspectModel};
pub use self::weights::{Chances, Weights};
use crate::catalog::Catalog;
use crate::store::Event;

/// Everything that is loaded: the catalog with the reviewers' labels. Nothing here is masked.
#[derive(Clone)]
pub struct Dataset {
    pub catalog: Catalog,
    /// The current reviewer.
    pub me: Name,
    /// Set if a sample of runs was drawn.
    pub chances: Option<Arc<Chances>>,
    history: History,
    /// The labels that programs gave. They count as judges' ratings, and as nobody's review.
    judges_history: History,
    corrections_by: CorrectionsBy,
    /// The hashes of each task that I have corrected, or why it could not be read.
    corrected: HashMap<TaskKey, Result<TaskHashes, Problem>>,
    /// Fitted when first needed, and again after a label.
    juries: Arc<OnceLock<Juries>>,
    weights: Arc<OnceLock<Weights>>,
    suspects: Arc<OnceLock<SuspectModel>>,
}

impl Dataset {
    pub fn new(catalog: Catalog, me: Name, events: Vec<Event>) -> Self {
        let mut data = Self {
            catalog,
            me,
            history: History::default(),
            judges_history: History::default(),
            corrected: HashMap::new(),
            juries: Arc::default(),
            weights: Arc::default(),
            suspects: Arc::default(),
            chances: None,
            corrections_by: CorrectionsBy::Me,
        };
        data.add(events);
        data
    }

    /// Takes in events, ignoring those already known. Returns the items whose labels changed.
    pub fn add(&mut self, events: Vec<Event>) -> Vec<Item> {
        let mut questions = events.iter().map(|event| event.payload.slot.question);
        if questions.any(|question| !matches!(question, QuestionId::Reveal(_) | QuestionId::Note)) {
            self.juries = Arc::default();
            self.weights = Arc::default();
        }
        let marks_step = |event: &Event| {
            matches!(
                event.payload.slot.question,
                QuestionId::Step | QuestionId::FirstError | QuestionId::Failure(_)
            )
        };
        if events.iter().any(marks_step) {
            self.suspects = Arc::default();
        }
        let (by_judges, events) = events.into_iter().partition(|event: &Event| {
            event.reviewer != self.me && event.reviewer.starts_with(JUDGE_PREFIX)
        });
        let mut items = self.history.add(events, &self.catalog);
        items.extend(self.judges_history.add(by_judges, &self.catalog));
        let tasks: Vec<TaskKey> = items.iter().filter_map(|item| item.task()).collect();
        if !tasks.is_empty() {
            self.enforce_corrections(&tasks);
        }
        items
    }

    /// The events that are here and missing from another load of the same folder.
    pub fn events_unknown_to(&self, other: &Self) -> Vec<Event> {
        self.history.events_unknown_to(&other.history)
    }

    pub fn loaded_events(&self) -> impl Iterator<Item = &Event> {
        self.history.loaded_events()
    }

    /// A run's id, or a task's suite and id.
    pub fn name(&self, item: Item) -> Name {
        match item {
            Item::Run(run) => self.catalog.runs[run].id,
            Item::Task(key) => key.to_string().into(),
        }
    }

    /// As [`Self::name`], but never the same for a run and a task.
    fn row_name(&self, item: Item) -> Name {
        match item {
            Item::Run(_) => self.name(item),
            Item::Task(key) => format!("task {key}").into(),
        }
    }

    /// The reviewers' current answers on an item, stale ones included.
    pub fn labels(&self, item: Item) -> &[Label] {
        self.history.labels(item)
    }

    pub fn reviewer(&self, name: Name) -> Reviewer<'_> {
        Reviewer { data: self, name }
    }

    pub(crate) fn codebook(&self) -> &Codebook {
        &self.catalog.settings.codebook
    }

    /// The current reviewer.
    pub fn own(&self) -> Reviewer<'_> {
        self.reviewer(self.me)
    }

    pub fn ratings(&self, item: Item) -> ItemRatings<'_> {
        ItemRatings { data: self, item }
    }

    pub fn task_review(&self, key: TaskKey) -> TaskReview<'_> {
        TaskReview { data: self, key }
    }

    /// The juries, fitted to everything that is loaded so that no filter changes a verdict.
    pub fn juries(&self) -> &Juries {
        self.juries.get_or_init(|| Juries::fit(self))
    }

    pub fn suspect_model(&self) -> &SuspectModel {
        self.suspects.get_or_init(|| SuspectModel::fit(self))
    }

    pub fn weights(&self) -> &Weights {
        self.weights.get_or_init(|| Weights::of(self))
    }

    /// Takes the chances of a sample that has been read or drawn.
    pub fn set_chances(&mut self, chances: Option<Chances>) {
        self.chances = chances.map(Arc::new);
        self.juries = Arc::default();
        self.weights = Arc::default();
    }

    /// The items that anyone has labelled, in no order.
    pub fn labelled_items(&self) -> impl Iterator<Item = Item> {
        self.history.items()
    }

    /// Whether this rater has rated anything that is loaded.
    pub fn knows_rater(&self, rater: RaterId) -> bool {
        if self
            .judges_history
            .loaded_events()
            .any(|event| event.reviewer.strip_prefix(JUDGE_PREFIX) == Some(rater.name()))
        {
            return true;
        }
        let RaterId::Named(name) = rater else {
            return true;
        };
        let of_tasks = self.catalog.tasks.iter().flat_map(|task| &task.ratings);
        let loose = self.catalog.unmatched.iter().map(|row| &row.rating);
        let mut labels = self.labelled_items().flat_map(|item| self.labels(item));
        self.catalog.names_in_use().raters.contains(&name)
            || of_tasks
                .chain(loose)
                .any(|rating| rating.rater.name == name)
            || labels.any(|label| label.reviewer() == name)
    }

    /// How many stored labels are about runs or tasks that are not loaded.
    pub fn unloaded_label_count(&self) -> usize {
        self.history.unloaded_label_count()
    }

    /// The labels and corrections that could not be joined to their items, and why.
    pub fn problems(&self) -> Vec<Problem> {
        let mut problems = self.history.problems();
        problems.extend(self.correction_problems());
        problems.sort_by(|a, b| a.place.cmp(&b.place));
        problems
    }
}

/// A reviewer whose name starts with this is a program, and the rest is its name as a judge.
pub const JUDGE_PREFIX: &str = "judge:";

#[cfg(test)]
mod tests;
