//! The HTML report.

use anyhow::Result;
use runjury_model::RaterId;

use super::{AgreementRequest, AuditTasks, FailureModes, LeaderboardRequest, Request, Scope};
use crate::catalog::RunIndex;
use crate::figures::Systems;
use crate::report::{self, Contents};

const DEFAULT_EXAMPLES: usize = 3;

pub struct ReportPage {
    pub title: String,
    /// Whose verdicts the leaderboard and the audit use.
    pub rater: Option<RaterId>,
    /// The ids of the runs to show. If empty, a few diverging runs from different tasks are shown.
    pub examples: Vec<String>,
}

impl Request for ReportPage {
    type Answer = String;

    fn answer(self, scope: &Scope) -> Result<String> {
        let Self {
            title,
            rater,
            examples,
        } = self;
        let catalog = &scope.data.catalog;
        let runs = scope.unmasked_runs()?;
        let mut examples: Vec<RunIndex> = examples
            .iter()
            .map(|id| catalog.find(id))
            .collect::<Result<_>>()?;
        if examples.is_empty() {
            examples.extend(
                runs.iter()
                    .filter(|&&run| catalog.runs[run].diverges() == Some(true)),
            );
            examples.extend(runs.iter().filter(|&&run| {
                catalog.runs[run].diverges().is_none()
                    && catalog.runs[run].has_steps
                    && crate::labels::has_failed(&scope.data, run)
            }));
            examples.dedup_by_key(|run| catalog.runs[*run].task());
            examples.truncate(DEFAULT_EXAMPLES);
        }
        let mut audits = AuditTasks { rater, sort: None }.answer(scope)?;
        audits.retain(|audit| catalog.task(audit.key).is_some());
        report::page(&Contents {
            title: &title,
            data: &scope.data,
            runs: &runs,
            sample: &scope.sample,
            leaderboard: LeaderboardRequest {
                rater,
                ..Default::default()
            }
            .board(Systems::Apart, scope)?,
            agreements: AgreementRequest::default().answer(scope)?,
            modes: FailureModes(None).answer(scope)?,
            audits,
            verification: super::SummariseVerification { rater }.answer(scope)?,
            examples,
        })
    }
}
