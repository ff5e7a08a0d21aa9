//! What a reviewer means to do to an item, and why that can be refused.

use runjury_model::{Checkpoint, Name, QuestionId, StepIndex};

use super::{Correction, ItemKind, Label};
use crate::store::{Part, Slot};

/// What a reviewer means to do to an item, whether by a key or by a command.
#[derive(Clone, Debug)]
pub enum Intent {
    /// Gives an answer, in any usual spelling. Ticking a failure mode also fails a run that has no verdict.
    Answer {
        question: QuestionId,
        place: Place,
        value: String,
    },
    /// Withdraws an answer. On the whole of an item, it also withdraws the same answer at each step.
    Withdraw {
        question: QuestionId,
        place: Place,
    },
    /// Ticks or unticks a failure mode, a reason or a part of a task.
    Toggle {
        question: QuestionId,
        place: Place,
    },

    /// Sets the passage that the note at a step is about.
    Quote {
        place: Place,
        passage: String,
    },
    /// Sets the note on an answer. `original_text` is the note that the writer started from, if they saw one.
    Note {
        question: QuestionId,
        place: Place,
        text: String,
        original_text: Option<String>,
    },
    /// Gives another item's answers again, as far as the codebook still offers them.
    Repeat(Vec<(QuestionId, Name)>),
    Correct(Correction),
}

impl Intent {
    /// An answer about the whole of an item.
    #[cfg(test)]
    pub fn answer(question: QuestionId, value: &str) -> Self {
        Self::Answer {
            question,
            place: Place::WHOLE,
            value: value.into(),
        }
    }
}

/// The part of an item that an answer is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub part: Part,
    /// Where the step was when it was labelled, for display.
    index: Option<StepIndex>,
}

impl Place {
    pub const WHOLE: Self = Self {
        part: Part::Whole,
        index: None,
    };

    pub fn checkpoint(checkpoint: &Checkpoint) -> Self {
        let part = Part::Checkpoint {
            id: checkpoint.id,
            text: checkpoint.recorded_text(),
        };
        Self { part, index: None }
    }

    /// The step with this index, given the content hashes of the run's steps or of the plan's.
    pub fn step(hashes: impl IntoIterator<Item = u64>, index: StepIndex) -> Self {
        Self {
            part: Part::step(hashes.into_iter().take(index.position() + 1)),
            index: Some(index),
        }
    }

    /// The part of its item that a label is about.
    pub fn of(label: &Label) -> Self {
        Self {
            part: label.slot().part,
            index: label.answer().step,
        }
    }

    pub fn step_index(self) -> Option<StepIndex> {
        self.index
    }

    /// Whether a question can be answered about this part.
    pub fn suits(self, question: QuestionId) -> bool {
        use QuestionId::{Checkpoint, Failure, JudgeError, Note, Step, Wrong};
        match self.part {
            Part::Whole => question != Checkpoint,
            Part::Checkpoint { .. } => matches!(question, Checkpoint | Wrong | JudgeError(_)),
            Part::Step { .. } => matches!(question, Failure(_) | Note | Step | Wrong),
        }
    }
}

/// Whether a reviewer gives an opinion of their own, or settles the others' dispute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReviewerRole {
    Rater,
    Adjudicator,
}

impl ReviewerRole {
    /// The slot that holds an answer given in this role.
    pub fn slot(self, question: QuestionId, part: Part) -> Slot {
        use QuestionId::{JudgeError, Note, PrimaryFailure, Wrong};
        let is_remark = matches!(question, JudgeError(_) | Note | PrimaryFailure | Wrong);
        Slot {
            question,
            part,
            ruling: self == Self::Adjudicator && !is_remark,
        }
    }
}

/// Why an intent is not carried out. A label that no figure would ever read is never stored.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("there is no question \"{0}\"; declare your own in runjury.toml")]
    UnknownQuestion(QuestionId),
    #[error("{0} is not in the codebook, whose failure modes are {1}")]
    UnknownMode(QuestionId, String),
    #[error("{0} is not in the codebook, whose reasons are {1}")]
    UnknownReason(QuestionId, String),
    #[error("{0}: {1}")]
    OffScale(QuestionId, String),
    #[error("{} is about a {}", .0, .1.noun())]
    WrongItemKind(QuestionId, ItemKind),
    #[error("a verdict on a checkpoint must say which")]
    NeedsCheckpoint,
    #[error("a rating of a step must say which")]
    NeedsStep,
    #[error("{0} is not about one checkpoint")]
    NotOfCheckpoint(QuestionId),
    #[error("{0} is not about one step; only `step`, a failure mode and a task's `wrong` are")]
    NotOfStep(QuestionId),
    #[error("the primary failure mode must be one that is ticked, and {0} is not")]
    NotTicked(String),
    #[error(
        "this step belongs to another revision of the task than most of its runs have; correct it on the task's page"
    )]
    OtherRevision,
    #[error("{0} contradicts the failure mode beside it; give one of them")]
    Contradiction(&'static str),
    #[error("the correction cannot be stored: {0}")]
    Unstorable(String),
}
