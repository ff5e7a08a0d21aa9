//! What can be labelled.

use runjury_model::{About, QuestionId, TaskKey};

use crate::catalog::RunIndex;

/// Something that can be labelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Item {
    Run(RunIndex),
    Task(TaskKey),
}

impl Item {
    pub fn run(self) -> Option<RunIndex> {
        match self {
            Self::Run(run) => Some(run),
            Self::Task(_) => None,
        }
    }

    pub fn task(self) -> Option<TaskKey> {
        match self {
            Self::Run(_) => None,
            Self::Task(key) => Some(key),
        }
    }

    pub fn kind(self) -> ItemKind {
        match self {
            Self::Run(_) => ItemKind::Run,
            Self::Task(_) => ItemKind::Task,
        }
    }
}

/// Runs or tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ItemKind {
    Run,
    Task,
}

impl ItemKind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Task => "task",
        }
    }

    /// The question whose answer is the verdict on such an item.
    pub fn verdict(self) -> QuestionId {
        match self {
            Self::Run => QuestionId::Outcome,
            Self::Task => QuestionId::Task,
        }
    }
}

impl From<ItemKind> for About {
    fn from(kind: ItemKind) -> Self {
        match kind {
            ItemKind::Run => Self::Run,
            ItemKind::Task => Self::Task,
        }
    }
}
