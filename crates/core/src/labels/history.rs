//! Every stored event, and the current labels that follow from them.

use std::collections::HashSet;
use std::sync::Arc;

use imbl::HashMap;
use runjury_model::{LabelMethod, Name, Problem, QuestionId, StepIndex, verdict};
use ustr::UstrSet;

use super::Item;
use super::subjects::{self, Placement, revision_name};
use crate::catalog::Catalog;
use crate::store::{Answer, Event, Part, Payload, Slot, Subject};

/// One reviewer's current answer in one slot.
#[derive(Clone, Debug)]
pub struct Label {
    pub event: Arc<Event>,
    /// What was labelled has changed since. The label is still shown, but is used in no figure.
    pub stale: bool,
    /// Differing answers that were given without knowledge of this one, as from another machine.
    pub concurrent: Vec<Arc<Event>>,
    last_blind: Option<Arc<Event>>,
    /// The ids of the events that the next answer replaces.
    pub(super) heads: Vec<Name>,
}

impl Label {
    /// Builds a label from one slot's events in order of time. `None` if all of them were replaced.
    fn of(events: &[&Arc<Event>], replaced: &UstrSet, stale: bool) -> Option<Self> {
        let heads: Vec<_> = events
            .iter()
            .filter(|event| !replaced.contains(&event.id))
            .collect();
        let event = Arc::clone(heads.last()?);
        let rivals = heads
            .iter()
            .filter(|other| other.payload.answer != event.payload.answer);

        // Clocks differ between machines, so what replaces an event is later whatever its time.
        let blind = || {
            events
                .iter()
                .rev()
                .filter(|event| event.payload.circumstances.blind)
        };
        let last_blind =
            blind().find(|event| !blind().any(|later| later.supersedes.contains(&event.id)));

        Some(Self {
            concurrent: rivals.map(|other| Arc::clone(other)).collect(),
            last_blind: last_blind.map(|event| Arc::clone(event)),
            heads: heads.iter().map(|event| event.id).collect(),
            event,
            stale,
        })
    }

    pub fn reviewer(&self) -> Name {
        self.event.reviewer
    }

    pub fn slot(&self) -> Slot {
        self.event.payload.slot
    }

    pub fn question(&self) -> QuestionId {
        self.slot().question
    }

    pub fn answer(&self) -> &Answer {
        &self.event.payload.answer
    }

    /// The step that this label rates. `None` for other questions, even if the answer is pinned to a step.
    pub fn rated_step(&self) -> Option<StepIndex> {
        if self.question() == QuestionId::Step {
            self.answer().step
        } else {
            None
        }
    }

    pub fn value(&self) -> Option<Name> {
        self.answer().value
    }

    pub fn method(&self) -> LabelMethod {
        LabelMethod::from_picked_column(&self.event.payload.circumstances.picked)
    }

    pub fn is_stale_rating(&self) -> bool {
        self.stale && self.value().is_some() && self.slot().is_rating()
    }

    /// Whether it says yes, as a ticked failure mode or reason does.
    pub fn is_ticked(&self) -> bool {
        self.value().is_some_and(|value| value == verdict::YES)
    }

    /// The last answer given blind, unless it was taken back while still blind.
    pub fn blind_answer(&self) -> Option<&Event> {
        let event = self.last_blind.as_deref()?;
        event.payload.answer.value.is_some().then_some(event)
    }
}

/// The stored events by subject, and the catalog item that each subject refers to. Clones share their
/// structure, so that labelling never waits for a copy.
#[derive(Clone, Default)]
pub(super) struct History {
    seen: imbl::HashSet<Name>,
    events: HashMap<Subject, Vec<Arc<Event>>>,
    placements: HashMap<Subject, Placement>,
    subjects: HashMap<Item, Vec<Subject>>,
    current: HashMap<Item, Arc<[Label]>>,
}

impl History {
    pub fn labels(&self, item: Item) -> &[Label] {
        self.current.get(&item).map_or(&[], |labels| labels)
    }

    pub fn items(&self) -> impl Iterator<Item = Item> {
        self.current.keys().copied()
    }

    /// Returns the items whose labels changed.
    pub fn add(&mut self, events: Vec<Event>, catalog: &Catalog) -> Vec<Item> {
        let mut touched = HashSet::new();
        for event in events {
            if self.seen.insert(event.id).is_none() {
                let subject = event.payload.subject;
                touched.insert(subject);
                self.events
                    .entry(subject)
                    .or_default()
                    .push(Arc::new(event));
            }
        }

        let is_new = |subject: &Subject| !self.placements.contains_key(subject);
        let unplaced: Vec<Subject> = touched.iter().copied().filter(is_new).collect();
        for (&subject, placement) in unplaced.iter().zip(subjects::locate(&unplaced, catalog)) {
            self.place(subject, placement);
        }

        let placements = touched
            .iter()
            .filter_map(|subject| self.placements.get(subject));
        let items: HashSet<Item> = placements.filter_map(Placement::item).collect();
        for &item in &items {
            self.refresh(item, catalog);
        }
        Vec::from_iter(items)
    }

    pub fn place(&mut self, subject: Subject, placement: Placement) {
        if let Some(item) = placement.item() {
            let subjects = self.subjects.entry(item).or_default();
            if !subjects.contains(&subject) {
                subjects.push(subject);
            }
        }
        self.placements.insert(subject, placement);
    }

    /// Works out an item's current labels again.
    pub fn refresh(&mut self, item: Item, catalog: &Catalog) {
        let subjects = self.subjects.get(&item).into_iter().flatten();
        let mut events: Vec<&Arc<Event>> = subjects
            .filter_map(|subject| self.events.get(subject))
            .flatten()
            .collect();
        events.sort_by(|a, b| (&a.time, a.id).cmp(&(&b.time, b.id)));
        let replaced = replaced_among(events.iter().copied());

        // A list and not a map, so that labels keep the order in which they were first given.
        let mut by_slot: Vec<(_, Vec<&Arc<Event>>)> = Vec::new();
        for event in events {
            let stale = self.is_stale(&event.payload, item, catalog);
            let key = (event.reviewer, event.payload.slot, stale);
            match by_slot.iter_mut().find(|(known, _)| *known == key) {
                Some((_, of_slot)) => of_slot.push(event),
                None => by_slot.push((key, vec![event])),
            }
        }
        let labels = by_slot
            .iter()
            .filter_map(|((.., stale), events)| Label::of(events, &replaced, *stale));
        self.current.insert(item, labels.collect());
    }

    fn is_stale(&self, payload: &Payload, item: Item, catalog: &Catalog) -> bool {
        let has_changed = matches!(
            self.placements.get(&payload.subject),
            Some(Placement::Changed(_))
        );
        match (item, payload.slot.part) {
            (Item::Run(run), Part::Checkpoint { id, text }) => {
                let checkpoints = &catalog.runs[run].analysis.checkpoints;
                let listed = checkpoints.iter().find(|checkpoint| checkpoint.id == id);
                // A checkpoint that the task does not list (only a judge names it) uses its id as its text.
                has_changed || listed.map_or(id, |checkpoint| checkpoint.recorded_text()) != text
            }
            // A verdict on a corrected task holds for the export of that correction too.
            (Item::Task(key), _) if payload.slot.is_rating() => {
                let revision = catalog.task(key).map(|task| revision_name(task.revision));
                has_changed && payload.circumstances.corrected != revision
            }
            _ => has_changed,
        }
    }

    pub fn events_unknown_to(&self, other: &Self) -> Vec<Event> {
        let all = self.events.values().flatten();
        all.filter(|event| !other.seen.contains(&event.id))
            .map(|event| Event::clone(event))
            .collect()
    }

    /// The events on the runs and tasks that are loaded.
    pub fn loaded_events(&self) -> impl Iterator<Item = &Event> {
        let subjects = self.subjects.values().flatten();
        subjects
            .filter_map(|subject| self.events.get(subject))
            .flatten()
            .map(Arc::as_ref)
    }

    pub fn unloaded_label_count(&self) -> usize {
        let is_absent = |subject| matches!(self.placements.get(subject), Some(Placement::Absent));
        let absent = self
            .events
            .iter()
            .filter(|(subject, _)| is_absent(*subject));
        let events: Vec<&Arc<Event>> = absent.flat_map(|(_, events)| events).collect();
        let replaced = replaced_among(events.iter().copied());
        let current = events.iter().filter(|event| !replaced.contains(&event.id));
        current
            .filter(|event| event.payload.slot.is_rating() && !event.payload.answer.is_empty())
            .count()
    }

    pub fn problems(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        for placement in self.placements.values() {
            if let Placement::Unreadable(problem) = placement {
                problems.push(problem.clone());
            }
        }
        problems
    }
}

fn replaced_among<'a>(events: impl Iterator<Item = &'a Arc<Event>>) -> UstrSet {
    events
        .flat_map(|event| event.supersedes.iter().copied())
        .collect()
}
