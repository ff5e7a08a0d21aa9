//! A task as a reviewer may see it.

use anyhow::Context;
use runjury_import::editing::Draft;
use runjury_model::{Name, RaterKind, Rating, Task, TaskKey};

use super::{Mask, RunView};
use crate::Result;
use crate::catalog::{RunIndex, TaskEntry};
use crate::labels::{Dataset, Item, Proposal, Version};

/// One task, seen through the mask.
#[derive(Clone, Copy)]
pub struct TaskView<'a> {
    pub(crate) data: &'a Dataset,
    pub(crate) mask: &'a Mask,
    pub key: TaskKey,
}

impl<'a> TaskView<'a> {
    pub(crate) fn entry(self) -> anyhow::Result<&'a TaskEntry> {
        self.data
            .catalog
            .task(self.key)
            .context("This task is not in the files.")
    }

    pub fn runs(self) -> &'a [RunIndex] {
        self.data
            .catalog
            .task(self.key)
            .map_or(&[], |entry| &entry.runs)
    }

    /// The task's name for display, without the name of a masked model.
    pub fn name(self) -> TaskKey {
        let mut names = self
            .runs()
            .iter()
            .map(|&run| RunView::new(self.data, self.mask, run).task());
        names.find(|&name| name != self.key).unwrap_or(self.key)
    }

    pub fn headline(self) -> Option<Name> {
        Some(self.data.catalog.task(self.key)?.headline)
    }

    /// The team's verdict, or only my own while the others' are hidden.
    pub fn verdict(self) -> Option<Name> {
        self.mask.task_verdict(self.data, self.key)
    }

    /// The task with my correction applied, if there is one.
    pub fn definition(self) -> Result<Task> {
        self.mask
            .redact(self.data.catalog.definition(self.entry()?))
    }

    /// The task's definition in editable form.
    pub fn draft(self) -> Result<Draft> {
        self.mask.redact(self.data.catalog.draft(self.entry()?))
    }

    /// The task as its benchmark's file has it, if that is not the version in force.
    pub fn unused_version(self) -> Option<&'a Task> {
        self.data
            .catalog
            .unused_version(self.data.catalog.task(self.key)?)
    }

    pub fn proposals(self) -> Vec<Proposal> {
        self.data.task_review(self.key).proposals()
    }

    /// Judges' verdicts on the task, unless it is masked, each with a suffix that marks it if it is stale.
    pub fn judged(self) -> Vec<(Rating, &'static str)> {
        let item = Item::Task(self.key);
        if self.mask.hides(item) {
            return Vec::new();
        }
        let ratings = self.data.ratings(item);
        let current = ratings
            .counted(Version::Latest)
            .into_iter()
            .filter(|rating| rating.rater.kind != RaterKind::Human);
        let outdated = ratings
            .outdated()
            .into_iter()
            .map(|rating| (rating.clone(), " (stale)"));
        current.map(|rating| (rating, "")).chain(outdated).collect()
    }
}
