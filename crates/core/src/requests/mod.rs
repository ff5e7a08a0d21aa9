//! The questions that a front end can ask. A request goes in, and one result comes out.

mod agreement;
mod causes;
mod exports;
mod leaderboard;
mod listings;
mod page;
mod scope;
mod step_counts;
mod steps;
mod tasks;
mod values;
mod verification;

use runjury_model::{Settings, TaskKey};

pub use self::agreement::AgreementRequest;
pub use self::causes::{Causes, CausesRequest, FailureGroups, FailureModes, LearnSuspects};
pub use self::exports::{ContestedTasks, CorrectedSource, ExportNotes, ExportRatings};
pub use self::leaderboard::{CompareLoads, CompareStandings, LeaderboardRequest};
pub use self::listings::{ListRuns, ListTasks, MyQueue, SearchRuns, TeamProgress};
pub use self::page::ReportPage;
pub(crate) use self::scope::{Cache, Scope};
pub use self::step_counts::{CountSteps, StepCount};
pub use self::steps::{RuleTrial, SearchSteps, StepRow, TryAsRule};
pub use self::tasks::{AuditTasks, DescribeTask, TaskBackground};
pub use self::values::{Among, CountValues, ValueCount};
pub use self::verification::SummariseVerification;
use crate::catalog::RunIndex;
use crate::query::{RunView, TaskView};
use crate::{Cancellation, Result};

pub trait Request {
    type Answer;

    /// Only [`Snapshot::ask`] can call this, since nothing outside this crate has a scope.
    fn answer(self, scope: &Scope) -> anyhow::Result<Self::Answer>;
}

/// The session at one moment, which can be sent to another thread. Every answer honours its filter and its mask.
pub struct Snapshot(pub(crate) Scope);

impl Snapshot {
    pub fn ask<R: Request>(&self, request: R) -> Result<R::Answer> {
        self.0.cancellation.check()?;
        self.0.mask.redact(request.answer(&self.0))
    }

    /// A handle that cancels this snapshot's requests.
    pub fn cancellation(&self) -> Cancellation {
        self.0.cancellation.clone()
    }

    pub fn settings(&self) -> &Settings {
        &self.0.data.catalog.settings
    }

    pub fn view(&self, run: RunIndex) -> RunView<'_> {
        self.0.view(run)
    }

    pub fn task(&self, key: TaskKey) -> TaskView<'_> {
        self.0.task(key)
    }
}
