//! What is hidden from a reviewer.

use std::collections::HashSet;

use runjury_model::{Name, QuestionId, TaskKey};

use crate::Error;
use crate::catalog::{ReadError, RunIndex};
use crate::labels::{Dataset, Item};

/// How much a review hides until an item is disclosed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Blinding {
    #[default]
    None,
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
    pub disclosed: HashSet<Item>,
    /// The run being adjudicated, which is hidden whatever the blinding.
    pub disputed: Option<RunIndex>,
}

impl Mask {
    pub fn hides(&self, item: Item) -> bool {
        let is_covered = match item {
            Item::Run(run) if self.disputed == Some(run) => return true,
            Item::Run(_) => self.blinding == Blinding::Runs,
            Item::Task(_) => self.blinding != Blinding::None,
        };
        is_covered && !self.disclosed.contains(&item)
    }

    /// Whether any run may be masked, in which case paths and run ids could reveal its system.
    pub fn hides_any_run(&self) -> bool {
        self.blinding == Blinding::Runs || self.disputed.is_some()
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
