//! The audit of tasks, and all that is known about one.

use anyhow::Result;
use runjury_model::{QuestionId, RaterId, TaskKey};

use super::{Request, Scope};
use crate::audit::{Audit, Auditor, Duplicates, TaskDetail};
use crate::labels::Item;
use crate::query::{self, Sort};

/// Audits of the kept tasks, the most suspect first unless sorted, then of the tasks removed after `--since`.
#[derive(Default)]
pub struct AuditTasks {
    /// Whose verdicts on the runs count, in place of each suite's default rater.
    pub rater: Option<RaterId>,
    pub sort: Option<Sort>,
}

impl Request for AuditTasks {
    type Answer = Vec<Audit>;

    fn answer(self, scope: &Scope) -> Result<Self::Answer> {
        scope.ensure_known(self.rater)?;
        let Scope {
            data, mask, filter, ..
        } = scope;
        let catalog = &data.catalog;
        let mut audits = scope.kept_audits(self.rater, self.sort.as_ref())?;
        if filter.for_tasks.runs.is_empty() {
            audits.extend(query::select_tasks(
                data,
                mask,
                Audit::of_removed(catalog).collect(),
                &filter.for_tasks.tasks,
                None,
            )?);
        }
        for audit in &mut audits {
            let item = Item::Task(audit.key);
            audit.verdict = scope.task(audit.key).verdict();
            audit.is_corrected = catalog.corrections().contains_key(&audit.key);
            if audit.change.is_none() {
                continue;
            }
            let stale = data
                .labels(item)
                .iter()
                .filter(|label| label.stale && label.question() == QuestionId::Task);
            audit.stale_verdicts = stale.map(|label| label.reviewer()).collect();
            let runs = catalog
                .task(audit.key)
                .into_iter()
                .flat_map(|entry| catalog.runs_on_other_version(entry));
            audit.runs_on_old_version = runs.map(|run| scope.view(run).id()).collect();
        }
        Ok(audits)
    }
}

/// A task with its audit and its evidence.
pub struct DescribeTask(pub TaskKey);

impl Request for DescribeTask {
    type Answer = TaskDetail;

    fn answer(self, scope: &Scope) -> Result<TaskDetail> {
        let is_unmasked = |run| scope.is_unmasked(run);
        let auditor = Auditor::of_suite(&scope.data, self.0.suite, &is_unmasked);
        scope.cancellation.check()?;
        auditor.detail(scope.task(self.0).entry()?, scope.duplicates()?)
    }
}

/// A quicker [`DescribeTask`], for a task's policy and records. Its audit ignores the other tasks.
pub struct TaskBackground(pub TaskKey);

impl Request for TaskBackground {
    type Answer = TaskDetail;

    fn answer(self, scope: &Scope) -> Result<TaskDetail> {
        let entry = scope.task(self.0).entry()?;
        Auditor::of_task(&scope.data, entry).detail(entry, &Duplicates::default())
    }
}
