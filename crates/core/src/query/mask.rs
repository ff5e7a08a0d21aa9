//! What is hidden from a reviewer.

use std::collections::HashSet;
use std::sync::Arc;

use runjury_model::{Name, QuestionId, TaskKey};
use ustr::UstrSet;

use crate::Error;
use crate::catalog::{ReadError, RunIndex};
use crate::labels::{Dataset, Item};

/// How much a review hides until an item is disclosed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Blinding {
    #[default]
    None,
    /// Hides only the runs of my unfinished sample, as every variant below does too.
    Sample,
    /// Hides colleagues' verdicts on tasks. The runs stay in view, since they are a task's evidence.
    Tasks,
    /// Also hides each run's system, its check's output and everyone else's verdicts on it.
    Runs,
}

/// The items that are hidden now. The default hides nothing.
#[derive(Clone, Debug, Default)]
pub struct Mask {
    pub blinding: Blinding,
    /// A masked run's comparison with its plan is hidden too.
    pub hides_comparison: bool,
    /// The runs that a sample assigns to me, while any of them is unfinished.
    pub sampled: Arc<HashSet<Item>>,
    pub disclosed: HashSet<Item>,
    /// The ids of the masked runs whose suspects I have asked for.
    pub aided: UstrSet,
    /// The run being adjudicated, which is hidden whatever the blinding.
    pub disputed: Option<RunIndex>,
}

impl Mask {
    pub fn hides(&self, item: Item) -> bool {
        let is_covered = match item {
            Item::Run(run) if self.disputed == Some(run) => return true,
            Item::Run(_) => self.blinding == Blinding::Runs || self.sampled.contains(&item),
            Item::Task(_) => matches!(self.blinding, Blinding::Tasks | Blinding::Runs),
        };
        is_covered && !self.disclosed.contains(&item)
    }

    /// Whether any run may be masked, in which case paths and run ids could reveal its system.
    pub fn hides_any_run(&self) -> bool {
        self.blinding == Blinding::Runs || self.disputed.is_some() || !self.sampled.is_empty()
    }

    /// Replaces a read error with a generic one while runs are masked, since file names often name the model.
    pub(crate) fn redact<T>(
        &self,
        result: Result<T, impl Into<anyhow::Error>>,
    ) -> crate::Result<T> {
        let error = match result {
            Ok(value) => return Ok(value),
            Err(error) => error.into(),
        };
        if self.hides_any_run() && error.chain().any(|cause| cause.is::<ReadError>()) {
            return Err(Error::failed(
                "A run cannot be read; its file may have changed. The name is hidden here, and `runjury list` gives it.",
            ));
        }
        Err(error.into())
    }

    /// The verdict on a task, or only my own while the others' are hidden.
    pub fn task_verdict(&self, data: &Dataset, task: TaskKey) -> Option<Name> {
        if self.hides(Item::Task(task)) {
            data.own().answer(Item::Task(task), QuestionId::Task)
        } else {
            data.task_review(task).verdict()
        }
    }
}
