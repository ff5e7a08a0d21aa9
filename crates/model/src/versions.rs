//! The parts of a task, and how two versions of it differ.

use itertools::Itertools;
use strum::VariantArray;

use super::Task;

/// A part of a task's definition that can differ between versions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum TaskPart {
    Instruction,
    PreciseInstruction,
    Plan,
    Checkpoints,
    PlanText,
    ExpectedAnswer,
    Context,
}

impl TaskPart {
    /// The part's key in the native format.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The part in words, if the task has it.
    pub fn text(self, task: &Task) -> Option<String> {
        match self {
            Self::Instruction => task.instruction.clone(),
            Self::PreciseInstruction => task.precise_instruction.clone(),
            Self::Plan => Some(task.plan.as_ref()?.iter().join("\n")),
            Self::Checkpoints => {
                let checkpoints = task.checkpoints.as_ref()?.iter();
                Some(checkpoints.map(|checkpoint| checkpoint.text).join("\n"))
            }
            Self::PlanText => task.plan_text.clone(),
            Self::ExpectedAnswer => task.expected_answer.clone(),
            Self::Context => task.context.as_ref().map(|context| format!("{context:#}")),
        }
    }
}

/// The old and new text of a changed part.
#[derive(Clone, Debug, PartialEq)]
pub struct PartChange {
    pub part: TaskPart,
    pub old: String,
    pub new: String,
}

impl Task {
    /// The parts that differ in `newer`. Reordered JSON keys do not count as a change.
    pub fn changes_to(&self, newer: &Self) -> Vec<PartChange> {
        let mut changes = Vec::new();
        for &part in TaskPart::VARIANTS {
            let [old, new] = [self, newer].map(|task| part.text(task).unwrap_or_default());
            let is_same = match part {
                TaskPart::Plan => self.plan == newer.plan,
                TaskPart::Context => self.context == newer.context,
                _ => false,
            };
            if old != new && !is_same {
                changes.push(PartChange { part, old, new });
            }
        }
        changes
    }
}
