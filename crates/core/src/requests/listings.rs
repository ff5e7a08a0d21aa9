//! Lists of runs and tasks: those that the filter keeps, my queue, and the team's progress.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::sync::Arc;

use anyhow::{Result, ensure};
use runjury_model::TaskKey;

use super::{Request, Scope};
use crate::catalog::RunIndex;
use crate::labels::{Item, ItemKind, Picked};
use crate::query::{self, Hits, Sort};
use crate::queue::{self, Progress};
use crate::session::{Listing, Queue};

/// The runs that the filter keeps.
#[derive(Default)]
pub struct ListRuns {
    pub sort: Option<Sort>,
}

impl Request for ListRuns {
    type Answer = Vec<RunIndex>;

    fn answer(self, scope: &Scope) -> Result<Self::Answer> {
        let runs = query::all_runs(&scope.data, &scope.mask);
        scope.kept_among(&scope.filter.for_runs, runs, self.sort.as_ref())
    }
}

/// As [`ListRuns`], but only in `among` if set. Matches go to `found` in batches, until it returns `Break`.
pub struct SearchRuns<F> {
    pub among: Option<Vec<RunIndex>>,
    pub sort: Option<Sort>,
    pub found: F,
}

impl<F: FnMut(Hits) -> ControlFlow<()>> Request for SearchRuns<F> {
    type Answer = ();

    fn answer(self, scope: &Scope) -> Result<()> {
        let runs = self
            .among
            .unwrap_or_else(|| query::all_runs(&scope.data, &scope.mask));
        scope.search(&scope.filter.for_runs, runs, self.sort.as_ref(), self.found)
    }
}

/// The tasks that the filter keeps, sorted by name.
pub struct ListTasks;

impl Request for ListTasks {
    type Answer = Vec<TaskKey>;

    fn answer(self, scope: &Scope) -> Result<Self::Answer> {
        scope.kept_tasks()
    }
}

/// My queue: a task's runs together, or the tasks with the most suspect first.
pub struct MyQueue {
    pub(crate) kind: ItemKind,
    /// The items that are queued already.
    pub(crate) queued: Option<Arc<Listing>>,
}

impl Request for MyQueue {
    type Answer = Queue;

    fn answer(self, scope: &Scope) -> Result<Queue> {
        let Self { kind, queued } = self;
        let data = &*scope.data;
        let mut items: Vec<Item> = match kind {
            ItemKind::Run => {
                let mut runs = queue::reviewable(data, data.catalog.indexes().collect());
                runs.retain(|&run| {
                    queued
                        .as_ref()
                        .is_none_or(|queued| !queued.holds(Item::Run(run)))
                });
                let runs = query::shuffled_if_blind(data, &scope.mask, runs);
                let kept = scope.kept_among(&scope.filter.for_runs, runs, None)?;
                kept.into_iter().map(Item::Run).collect()
            }
            ItemKind::Task => scope
                .kept_audits(None, None)?
                .iter()
                .map(|audit| Item::Task(audit.key))
                .collect(),
        };
        let mut picked = Picked::Queue;
        if scope.sample.of(kind).is_some() {
            let mut assigned = scope.sample.assigned(data, kind)?;
            assigned.retain(|assignment| assignment.assignees.contains(&data.me));
            let mine: HashSet<Item> = assigned.iter().map(|assignment| assignment.item).collect();
            ensure!(
                !mine.is_empty(),
                "sample.toml assigns nothing here to {}; `runjury sample` lists the reviewers, and --reviewer names you",
                data.me
            );
            items.retain(|item| mine.contains(item));
            picked = Picked::Sample;
        }
        ensure!(
            !items.is_empty() || queued.is_some(),
            "there is nothing to review; a blind review cannot filter on the model or on verdicts"
        );
        Ok(Queue {
            kind,
            picked,
            items: Arc::new(items.into()),
        })
    }
}

/// Everyone's progress: through their assignments or, with no sample, through all that the filter keeps.
pub struct TeamProgress(pub ItemKind);

impl Request for TeamProgress {
    type Answer = Vec<Progress>;

    fn answer(self, scope: &Scope) -> Result<Self::Answer> {
        let assigned = scope.sample.assigned(&scope.data, self.0)?;
        let all = if assigned.is_empty() {
            scope.reviewable(self.0)?
        } else {
            Vec::new()
        };
        let mut team = Progress::of_team(&scope.data, &assigned, &all);
        let labelled = scope.data.labelled_items();
        let shown = Vec::from_iter(
            labelled.filter(|&item| item.kind() == self.0 && !scope.mask.hides(item)),
        );
        for progress in &mut team {
            progress.agreement_over_time =
                queue::agreement_over_time(&scope.data, progress.reviewer, &shown);
        }
        Ok(team)
    }
}
