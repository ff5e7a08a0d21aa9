//! What was loaded, and what went wrong with it.

use runjury_model::{Problem, Severity, UnjoinedRating};

use super::Session;
use crate::Result;
use crate::catalog::{FileReport, RunIndex};
use crate::figures::Breakdown;
use crate::labels::ItemKind;
use crate::query::{Field, Vocabulary};

/// A session's input. Paths, ids and messages can all name a model, so a blind review hides them.
#[derive(Clone, Copy)]
pub struct InputReport<'a>(pub(super) &'a Session);

impl<'a> InputReport<'a> {
    /// Whether the first load is complete.
    pub fn is_linked(self) -> bool {
        self.0.is_linked
    }

    /// Every loaded run, ignoring the filter.
    pub fn runs(self) -> impl ExactSizeIterator<Item = RunIndex> + use<> {
        self.0.data.catalog.indexes()
    }

    /// Finds a run by its id, or by a unique prefix of it.
    pub fn find_run(self, id: &str) -> Result<RunIndex> {
        Ok(self.0.data.catalog.find(id)?)
    }

    /// Whether there are tasks and no runs.
    pub fn has_only_tasks(self) -> bool {
        self.runs().len() == 0 && !self.0.data.catalog.tasks.is_empty()
    }

    /// Whether there are ratings and no runs.
    pub fn has_only_ratings(self) -> bool {
        self.runs().len() == 0 && !self.0.data.catalog.unmatched.is_empty()
    }

    /// The fields that runs or tasks can be sorted by.
    pub fn fields(self, kind: ItemKind) -> Vec<String> {
        Vocabulary::of(&self.0.data, kind).names()
    }

    pub fn run_fields(self) -> Vec<Field> {
        Vocabulary::of(&self.0.data, ItemKind::Run)
            .fields()
            .to_vec()
    }

    /// Fails if a filter on steps cannot be read.
    pub fn check_step_filter(self, filter: &str) -> Result<()> {
        crate::query::StepQuery::parse(filter, &self.0.data)
            .map(drop)
            .map_err(crate::Error::Invalid)
    }

    /// The fields that a leaderboard can be broken down by.
    pub fn groupings(self) -> Vec<String> {
        Vocabulary::of_groupings(&self.0.data).names()
    }

    /// The fields that agreement can be broken down by.
    pub fn breakdowns(self) -> Vec<String> {
        Breakdown::choices(&self.0.data)
            .into_iter()
            .map(Breakdown::name)
            .collect()
    }

    pub fn problems(self) -> Vec<Problem> {
        let session = self.0;
        let mut problems = [&session.data.catalog.problems[..], &session.data.problems()].concat();
        if session.mask.hides_any_run() {
            for problem in &mut problems {
                *problem = Problem::new(
                    problem.severity,
                    "a file",
                    "hidden in a blind review; `runjury list` prints it",
                );
            }
        }
        problems.extend_from_slice(&session.store_problems);
        problems.extend_from_slice(&session.setup.notices);
        problems
    }

    /// Why nothing at all was loaded. It is never masked, since there is no run to hide.
    pub fn fatal_problem(self) -> Option<&'a Problem> {
        let catalog = &self.0.data.catalog;
        let mut problems = catalog.problems.iter();
        problems.rfind(|problem| problem.severity == Severity::Error && catalog.tasks.is_empty())
    }

    /// What became of each file.
    pub fn files(self) -> &'a [FileReport] {
        if self.0.mask.hides_any_run() {
            &[]
        } else {
            &self.0.data.catalog.files
        }
    }

    /// The rows of ratings files that fit none of the loaded runs.
    pub fn unmatched_ratings(self) -> &'a [UnjoinedRating] {
        if self.0.mask.hides_any_run() || self.runs().len() == 0 {
            &[]
        } else {
            &self.0.data.catalog.unmatched
        }
    }
}
