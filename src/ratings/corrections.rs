//! Verdicts on tasks, and corrections to them. A reviewer's own are in force for them; a colleague's are proposals until accepted.

use std::collections::HashMap;

use super::{Edit, Item, Label, Ratings};
use crate::import::native;
use crate::model::{Name, Task, TaskKey, question, verdict};
use crate::store::{Answer, Slot};

#[derive(Clone, Debug)]
pub struct Proposal {
    pub author: Name,
    /// Only the parts that it changes.
    pub changes: Task,
    pub is_in_force: bool,
}

fn changes(label: &Label) -> Option<Task> {
    native::parse_task(label.answer().correction.as_deref().filter(|_| !label.stale)?).ok()
}

impl Edit {
    /// Stores only the parts in which `corrected` differs, so that a later change to the others shows through.
    pub fn correction(original: &Task, corrected: &Task, author: Option<Name>) -> Self {
        fn changed<T: Clone + PartialEq>(before: &Option<T>, after: &Option<T>) -> Option<T> {
            after.clone().filter(|_| before != after)
        }
        let changes = Task {
            instruction: changed(&original.instruction, &corrected.instruction),
            precise_instruction: changed(&original.precise_instruction, &corrected.precise_instruction),
            plan: changed(&original.plan, &corrected.plan),
            checkpoints: changed(&original.checkpoints, &corrected.checkpoints),
            ..Task::default()
        };
        let correction = (changes != Task::default()).then(|| native::task_fields(&changes).to_string());
        Self {
            slot: Slot::whole(Slot::CORRECTION),
            answer: Answer { correction, author, ..Answer::default() },
        }
    }
}

impl Ratings {
    /// The latest ruling on a task, else its reviewers' most frequent verdict. A tie gives none.
    pub fn task_verdict(&self, key: TaskKey) -> Option<Name> {
        let labels = self
            .labels(Item::Task(key))
            .iter()
            .filter(|label| label.slot().question == question::TASK && !label.stale);
        let (rulings, votes): (Vec<_>, Vec<_>) = labels
            .filter(|l| l.value().is_some_and(|v| !verdict::is_abstention(&v)))
            .partition(|l| l.slot().ruling);
        let ruling = rulings.iter().max_by_key(|label| &label.event.time).and_then(|label| label.value());
        ruling.or_else(|| super::sheet::majority(votes.iter().filter_map(|label| label.value())))
    }

    pub(super) fn my_corrections(&self) -> HashMap<TaskKey, Task> {
        let correction = |item| match item {
            Item::Task(key) => Some((key, self.mine(item).find_map(changes)?)),
            Item::Run(_) => None,
        };
        self.labelled_items().filter_map(correction).collect()
    }

    /// The distinct corrections of a task. More than one is a conflict.
    pub fn proposals(&self, key: TaskKey) -> Vec<Proposal> {
        let mut found: Vec<Proposal> = Vec::new();
        for (label, changes) in
            self.labels(Item::Task(key)).iter().filter_map(|label| Some((label, changes(label)?)))
        {
            if found.iter().all(|known| known.changes != changes) {
                let is_in_force = self.catalog.corrections().get(&key) == Some(&changes);
                found.push(Proposal {
                    author: label.answer().author.unwrap_or(label.event.reviewer),
                    changes,
                    is_in_force,
                });
            }
        }
        found
    }
}
