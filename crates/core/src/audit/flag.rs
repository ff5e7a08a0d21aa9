//! The reasons for which a task can be suspect.

use runjury_model::StepIndex;
use serde::Serialize;

/// A way in which a task can be suspect. The most serious come first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
    Serialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FlagKind {
    PlanBreaksSchema,
    PlanBreaksRule,
    UnknownTool,
    SolvedByDoingNothing,
    RunsAgreeAgainstPlan,
    UngroundedValue,
    DuplicateStep,
    FailsDespiteMatch,
    PassesDespiteDivergence,
    DuplicateTask,
    LeaksToolName,
    CheckpointNeverMet,
    StepNeverMatched,
    NeverSolved,
}

impl FlagKind {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The share of the distance to 1 that this flag adds to a score. Zero if the runs' score already reflects it.
    pub(super) fn score_weight(self) -> f64 {
        match self {
            Self::PlanBreaksSchema | Self::UnknownTool | Self::SolvedByDoingNothing => 0.5,
            Self::PlanBreaksRule | Self::UngroundedValue | Self::FailsDespiteMatch => 0.2,
            Self::DuplicateStep
            | Self::DuplicateTask
            | Self::LeaksToolName
            | Self::CheckpointNeverMet => 0.05,
            Self::RunsAgreeAgainstPlan
            | Self::PassesDespiteDivergence
            | Self::StepNeverMatched
            | Self::NeverSolved => 0.0,
        }
    }
}

/// One reason to suspect a task.
#[derive(Clone, Debug, Serialize)]
pub struct Flag {
    pub kind: FlagKind,
    /// The index of the plan step that it is about.
    pub step: Option<StepIndex>,
    pub evidence: String,
}

impl Flag {
    pub fn text(&self) -> String {
        match self.step {
            Some(step) => format!("Step {}: {}", step, self.evidence),
            None => self.evidence.clone(),
        }
    }
}
