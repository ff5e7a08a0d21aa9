//! The data that a request is answered from. The filter limits which items are reported, not what audits see.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, ensure};
use runjury_model::{RaterId, TaskKey};

use crate::audit::{Audit, Auditor, Duplicates};
use crate::catalog::RunIndex;
use crate::labels::{Dataset, Item, ItemKind};
use crate::query::{
    self, Conditions, Criteria, Field, Filter, Hits, Mask, RunView, Sort, TaskView, Vocabulary,
};
use crate::queue::{self, Sample};
use crate::{Cancellation, Error};

/// Results that require reading every task. Snapshots share them until the session invalidates them.
#[derive(Clone, Default)]
pub(crate) struct Cache {
    pub audits: Arc<OnceLock<Vec<Audit>>>,
    duplicates: Arc<OnceLock<Duplicates>>,
}

pub struct Scope {
    pub(crate) data: Arc<Dataset>,
    pub(crate) mask: Mask,
    pub(crate) filter: Filter,
    pub(crate) sample: Arc<Sample>,
    pub(crate) cache: Cache,
    pub(crate) cancellation: Cancellation,
}

impl Scope {
    pub(super) fn view(&self, run: RunIndex) -> RunView<'_> {
        RunView::new(&self.data, &self.mask, run)
    }

    pub(super) fn task(&self, key: TaskKey) -> TaskView<'_> {
        TaskView {
            data: &self.data,
            mask: &self.mask,
            key,
        }
    }

    pub(super) fn is_unmasked(&self, run: RunIndex) -> bool {
        !self.mask.hides(Item::Run(run))
    }

    /// Passes the `runs` that match the filter to `found`, in batches.
    pub(super) fn search(
        &self,
        criteria: &Criteria,
        mut runs: Vec<RunIndex>,
        sort: Option<&Sort>,
        mut found: impl FnMut(Hits) -> ControlFlow<()>,
    ) -> Result<()> {
        if !criteria.tasks.is_empty() {
            let tasks: HashSet<TaskKey> =
                self.tasks_matching(&criteria.tasks)?.into_iter().collect();
            runs.retain(|&run| tasks.contains(&self.view(run).task_key()));
        }
        query::search(
            &self.data,
            &self.mask,
            runs,
            &criteria.runs,
            sort,
            |hits| match self.cancellation.check() {
                Ok(()) => found(hits),
                Err(_) => ControlFlow::Break(()),
            },
        )?;
        Ok(self.cancellation.check()?)
    }

    pub(super) fn kept_among(
        &self,
        criteria: &Criteria,
        runs: Vec<RunIndex>,
        sort: Option<&Sort>,
    ) -> Result<Vec<RunIndex>> {
        let mut kept = Vec::new();
        self.search(criteria, runs, sort, |hits| {
            kept.extend(hits.runs);
            ControlFlow::Continue(())
        })?;
        Ok(kept)
    }

    pub(super) fn kept_runs(&self) -> Result<Vec<RunIndex>> {
        let runs = query::all_runs(&self.data, &self.mask);
        self.kept_among(&self.filter.for_runs, runs, None)
    }

    /// The runs that figures may rest on: those that the filter keeps and the mask does not hide.
    pub(super) fn unmasked_runs(&self) -> Result<Vec<RunIndex>> {
        let mut runs = self.kept_runs()?;
        runs.retain(|&run| self.is_unmasked(run));
        Ok(runs)
    }

    /// The runs and tasks that the filter keeps and the mask does not hide.
    pub(super) fn unmasked_items(&self) -> Result<Vec<Item>> {
        let runs = self.kept_runs()?;
        let Criteria {
            runs: on_runs,
            tasks: on_tasks,
        } = &self.filter.for_runs;
        let mut tasks = self.tasks_matching(on_tasks)?;
        if !on_runs.is_empty() {
            let kept = self.tasks_of(&runs);
            tasks.retain(|task| kept.contains(task));
        }
        let items = runs
            .into_iter()
            .map(Item::Run)
            .chain(tasks.into_iter().map(Item::Task));
        Ok(items.filter(|&item| !self.mask.hides(item)).collect())
    }

    /// The tasks that the filter keeps, sorted by name.
    pub(super) fn kept_tasks(&self) -> Result<Vec<TaskKey>> {
        let mut tasks = self.tasks_matching(&self.filter.for_tasks.tasks)?;
        self.keep_tasks_with_runs(&mut tasks, |&key| key)?;
        Ok(tasks)
    }

    /// The audits of the kept tasks, the most suspect first unless there is a sort.
    pub(super) fn kept_audits(
        &self,
        rater: Option<RaterId>,
        sort: Option<&Sort>,
    ) -> Result<Vec<Audit>> {
        let audits = self.audits(rater)?.into_owned();
        let conditions = &self.filter.for_tasks.tasks;
        let mut audits = query::select_tasks(&self.data, &self.mask, audits, conditions, sort)?;
        self.keep_tasks_with_runs(&mut audits, |audit| audit.key)?;
        Ok(audits)
    }

    /// The items that a sample is drawn from.
    pub(crate) fn reviewable(&self, kind: ItemKind) -> Result<Vec<Item>> {
        Ok(match kind {
            ItemKind::Run => queue::reviewable(&self.data, self.kept_runs()?)
                .into_iter()
                .map(Item::Run)
                .collect(),
            ItemKind::Task => self.kept_tasks()?.into_iter().map(Item::Task).collect(),
        })
    }

    /// The tasks that meet the filter's conditions on tasks. They are audited only if a condition needs it.
    fn tasks_matching(&self, conditions: &Conditions) -> Result<Vec<TaskKey>> {
        let mut tasks = Vec::from_iter(self.data.catalog.tasks.iter().map(|task| task.key));
        if conditions.is_empty() {
            return Ok(tasks);
        }
        let audits = if conditions.needs_audit() {
            self.audits(None)?.into_owned()
        } else {
            tasks
                .iter()
                .map(|&key| Audit {
                    key,
                    ..Audit::default()
                })
                .collect()
        };
        let matching = query::select_tasks(&self.data, &self.mask, audits, conditions, None)?;
        let matching: HashSet<TaskKey> = matching.iter().map(|audit| audit.key).collect();
        tasks.retain(|key| matching.contains(key));
        Ok(tasks)
    }

    /// Where the filter has conditions on runs, keeps the tasks that have such a run.
    fn keep_tasks_with_runs<T>(&self, tasks: &mut Vec<T>, key: fn(&T) -> TaskKey) -> Result<()> {
        let criteria = &self.filter.for_tasks;
        if !criteria.runs.is_empty() {
            let runs = self.data.catalog.indexes().collect();
            let kept = self.tasks_of(&self.kept_among(criteria, runs, None)?);
            tasks.retain(|task| kept.contains(&key(task)));
        }
        Ok(())
    }

    fn tasks_of(&self, runs: &[RunIndex]) -> HashSet<TaskKey> {
        runs.iter().map(|&run| self.view(run).task_key()).collect()
    }

    /// Audits of every task, using every run that is not masked.
    fn audits(&self, rater: Option<RaterId>) -> Result<Cow<'_, [Audit]>> {
        if let (None, Some(known)) = (rater, self.cache.audits.get()) {
            return Ok(known.into());
        }
        let audits = Auditor::new(&self.data, rater, &|run| self.is_unmasked(run))
            .all(&self.cancellation)?;
        Ok(match rater {
            Some(_) => audits.into(),
            None => self.cache.audits.get_or_init(|| audits).into(),
        })
    }

    pub(super) fn duplicates(&self) -> Result<&Duplicates> {
        if let Some(known) = self.cache.duplicates.get() {
            return Ok(known);
        }
        let found = Duplicates::find(&self.data.catalog)?;
        Ok(self.cache.duplicates.get_or_init(|| found))
    }

    /// The field of this name that figures can be broken down by.
    pub(crate) fn grouping(&self, name: &str) -> Result<Field> {
        Ok(Vocabulary::of_groupings(&self.data)
            .find(name)
            .map_err(Error::Invalid)?)
    }

    pub(super) fn ensure_known(&self, rater: Option<RaterId>) -> Result<()> {
        match rater {
            Some(rater) if rater.is_jury() => self.data.juries().ensure_any()?,
            Some(rater) => ensure!(
                self.data.knows_rater(rater),
                "that rater has rated nothing here"
            ),
            None => {}
        }
        Ok(())
    }
}
