//! A run's comparison with its plan, as records and as a table.

use runjury_analysis::compare::{self, Change, Toolbox};
use runjury_model::text::count;
use runjury_model::{Name, Plan, StepIndex};
use serde::Serialize;

use super::json::Joined;
use super::{Table, runs};
use crate::Result;
use crate::query::RunView;

#[derive(Serialize)]
pub struct Diff {
    #[serde(flatten)]
    head: Head,
    simplified: bool,
    rows: Vec<Row>,
    #[serde(skip)]
    pub table: Table,
}

#[derive(Clone, Serialize)]
struct Head {
    id: String,
    task: Name,
    trial: Option<i64>,
    /// `None` without a plan.
    diverges: Option<bool>,
}

#[derive(Serialize)]
struct Row {
    status: &'static str,
    moved: bool,
    consequential: bool,
    /// The step of the plan.
    step: Option<StepIndex>,
    /// The call's number among the agent's calls, from 1.
    call: Option<usize>,
    tool: Option<Name>,
    failed: Option<bool>,
    retry_of: Option<StepIndex>,
    changes: Vec<Change>,
    run_step: Option<StepIndex>,
}

impl Diff {
    /// Compares a run with `plan`, or else with its task's plan.
    pub fn of(view: RunView<'_>, plan: Option<&Plan>) -> Result<Self> {
        let mut run = view.read()?;
        if let Some(plan) = plan {
            run.task.plan = Some(plan.clone());
        }
        let id = view.id();
        let mut diff = Self {
            table: Table::new(&id, ["It has no reference. Add a plan, or pass --against."]),
            head: Head {
                id,
                task: view.task().id,
                trial: run.head.trial,
                diverges: None,
            },
            simplified: false,
            rows: Vec::new(),
        };
        let Some(plan) = &run.task.plan else {
            return Ok(diff);
        };
        let comparison = compare::compare(
            plan,
            &run,
            &Toolbox::new(&view.data.catalog.settings, &run.task),
        );
        let title = format!(
            "{}: {}",
            diff.head.id,
            count(comparison.consequential(), "consequential row")
        );
        diff.table = Table {
            title,
            ..runs::comparison_table(&comparison, &run)
        };
        diff.head.diverges = Some(comparison.consequential() > 0);
        diff.simplified = comparison.simplified;
        let call_numbers = run.call_numbers();
        for row in comparison.rows {
            let call = row.at.and_then(|at| run.steps[at].call());
            let planned = row.step.and_then(|step| plan[step].choices.get(row.choice));
            diff.rows.push(Row {
                status: row.status.name(),
                moved: row.moved,
                consequential: row.consequential,
                step: row.step,
                call: row.at.and_then(|at| call_numbers[at]),
                tool: call
                    .map(|call| call.tool)
                    .or(planned.map(|choice| choice.tool)),
                failed: call.map(|call| call.failed),
                retry_of: row.retry_of,
                changes: row.changes,
                run_step: row.at,
            });
        }
        Ok(diff)
    }

    /// A flat record for each row.
    pub fn by_row(self) -> impl Iterator<Item = impl Serialize> {
        self.rows.into_iter().map(move |second| Joined {
            first: self.head.clone(),
            second,
        })
    }
}
