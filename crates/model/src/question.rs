//! Which question an answer belongs to.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Name;

/// A question's identity. Files hold it as text, and only this module knows the spellings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum QuestionId {
    /// Did the run solve its task?
    #[default]
    Outcome,
    /// Was a checkpoint met?
    Checkpoint,
    /// How much of the reference's answer does the run give?
    Result,
    /// How sound are the run's steps?
    Trajectory,
    /// Is this step wrong, neutral or right?
    Step,
    /// At which step did the run first go wrong? It follows from a rater's other answers.
    FirstError,
    /// Does the run show the failure mode with this id?
    Failure(Name),
    /// Does no failure mode of the codebook apply?
    NoFailure,
    /// Which of the ticked failure modes is the main one?
    PrimaryFailure,
    /// Why was the judge with this name wrong?
    JudgeError(Name),
    /// Should the task stay in the benchmark?
    Task,
    /// Does the task have the flaw with this id?
    Reason(Name),
    /// Is this plan step or checkpoint of the task wrong?
    Wrong,
    /// A rubric's dimension, or a question of a study or a ratings file.
    Named(Name),
    /// Records that the reviewer was shown something that a blind review hides.
    Reveal(Revealed),
    /// Holds a note at a step, which answers nothing.
    Note,
    /// Holds the reviewer's correction of a task.
    Correction,
}

/// What a blind review hides about an item.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    strum::IntoStaticStr,
    strum::EnumString,
)]
#[strum(serialize_all = "snake_case")]
pub enum Revealed {
    /// The system, the check's output and everyone else's verdicts.
    Verdicts,
    /// The comparison with the plan.
    Comparison,
    /// The anonymous verdicts of the raters in a dispute.
    Dispute,
}

impl Revealed {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl QuestionId {
    /// The failure mode that this asks about. `NoFailure` has none.
    pub fn mode(self) -> Option<Name> {
        match self {
            Self::Failure(mode) => Some(mode),
            _ => None,
        }
    }

    /// Whether this asks about a failure mode, or whether none applies.
    pub fn is_about_failure(self) -> bool {
        matches!(self, Self::Failure(_) | Self::NoFailure)
    }

    /// Whether an answer is someone's opinion, and not the program's own record.
    pub fn is_rating(self) -> bool {
        match self {
            Self::Reveal(_) | Self::Note | Self::Correction => false,
            // Names that start with `@` are reserved for the program's own records.
            Self::Named(name) => !name.starts_with('@'),
            _ => true,
        }
    }

    /// The id as it is spelled in files and commands.
    pub fn text(self) -> Cow<'static, str> {
        match self {
            Self::Outcome => "outcome".into(),
            Self::Checkpoint => "checkpoint".into(),
            Self::Result => "result".into(),
            Self::Trajectory => "trajectory".into(),
            Self::Step => "step".into(),
            Self::FirstError => "first_error".into(),
            Self::Failure(mode) => format!("failure:{mode}").into(),
            Self::NoFailure => "failure:none".into(),
            Self::PrimaryFailure => "primary_failure".into(),
            Self::JudgeError(judge) => format!("judge_error:{judge}").into(),
            Self::Task => "task".into(),
            Self::Reason(reason) => format!("reason:{reason}").into(),
            Self::Wrong => "wrong".into(),
            Self::Named(name) => name.as_str().into(),
            Self::Reveal(secret) => format!("@reveal:{}", secret.name()).into(),
            Self::Note => "@note".into(),
            Self::Correction => "@correction".into(),
        }
    }
}

impl From<&str> for QuestionId {
    fn from(text: &str) -> Self {
        match text.split_once(':') {
            None => match text {
                "outcome" => Self::Outcome,
                "checkpoint" => Self::Checkpoint,
                "result" => Self::Result,
                "trajectory" => Self::Trajectory,
                "step" => Self::Step,
                "first_error" => Self::FirstError,
                "primary_failure" => Self::PrimaryFailure,
                "task" => Self::Task,
                "wrong" => Self::Wrong,
                "@note" => Self::Note,
                "@correction" => Self::Correction,
                _ => Self::Named(text.into()),
            },
            Some(("failure", "none")) => Self::NoFailure,
            Some(("failure", mode)) => Self::Failure(mode.into()),
            Some(("judge_error", judge)) => Self::JudgeError(judge.into()),
            Some(("reason", reason)) => Self::Reason(reason.into()),
            Some(("@reveal", what)) => match what.parse() {
                Ok(secret) => Self::Reveal(secret),
                Err(_) => Self::Named(text.into()),
            },
            Some(_) => Self::Named(text.into()),
        }
    }
}

impl fmt::Display for QuestionId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.text())
    }
}

impl Serialize for QuestionId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text())
    }
}

impl<'de> Deserialize<'de> for QuestionId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Name::deserialize(deserializer)?.as_str().into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_spellings_keep_their_meaning() {
        for (text, question) in [
            ("outcome", QuestionId::Outcome),
            ("failure:none", QuestionId::NoFailure),
            ("failure:loop", QuestionId::Failure("loop".into())),
            (
                "judge_error:a:stored",
                QuestionId::JudgeError("a:stored".into()),
            ),
            ("reason:ambiguous", QuestionId::Reason("ambiguous".into())),
            ("@reveal:verdicts", QuestionId::Reveal(Revealed::Verdicts)),
            ("@correction", QuestionId::Correction),
            ("@reveal:later", QuestionId::Named("@reveal:later".into())),
            ("Tone", QuestionId::Named("Tone".into())),
        ] {
            assert_eq!(QuestionId::from(text), question);
            assert_eq!(question.text(), text);
            assert_eq!(question.is_rating(), !text.starts_with('@'));
        }
    }
}
