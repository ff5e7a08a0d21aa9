//! Labels, notes and corrected task files, for other programs.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;
use runjury_model::Problem;

use super::{Request, Scope};
use crate::report::source::{self, Corrected};
use crate::report::{NoteRow, RatingRow, RatingSet};

/// The number of items whose ratings are in memory at once.
const ITEMS_AT_ONCE: usize = 256;

/// Passes the rows to `take` in batches, until it returns `Break`. The answer is how many labels were left out
/// for being about runs or tasks that are not loaded.
pub struct ExportRatings<F> {
    pub set: RatingSet,
    pub take: F,
}

impl<F: FnMut(Vec<RatingRow>) -> ControlFlow<()>> Request for ExportRatings<F> {
    type Answer = usize;

    fn answer(mut self, scope: &Scope) -> Result<usize> {
        let (data, set) = (&*scope.data, self.set);
        for items in scope.unmasked_items()?.chunks(ITEMS_AT_ONCE) {
            let rows: Vec<_> = items
                .par_iter()
                .map(|&item| RatingRow::all_on(data, item, set))
                .collect::<Result<_>>()?;
            if (self.take)(rows.into_iter().flatten().collect()).is_break() {
                return Ok(0);
            }
        }
        if set == RatingSet::All && data.catalog.runs.is_empty() {
            let rows = data.catalog.unmatched.iter().map(RatingRow::loose);
            _ = (self.take)(rows.collect());
        }
        Ok(data.unloaded_label_count())
    }
}

/// The reviewers' notes on the kept runs.
pub struct ExportNotes;

impl Request for ExportNotes {
    type Answer = Vec<NoteRow>;

    fn answer(self, scope: &Scope) -> Result<Self::Answer> {
        let mut rows = Vec::new();
        for run in scope.kept_runs()? {
            let view = scope.view(run);
            rows.extend(
                view.notes()
                    .into_iter()
                    .map(|note| NoteRow::of(view.id(), note)),
            );
        }
        Ok(rows)
    }
}

/// A benchmark's own task file with the corrections in it, and without the loaded tasks that the filter drops.
pub struct CorrectedSource<'a> {
    pub text: &'a str,
    pub path: &'a Path,
}

impl Request for CorrectedSource<'_> {
    type Answer = Corrected;

    fn answer(self, scope: &Scope) -> Result<Corrected> {
        let kept: HashSet<_> = scope.kept_tasks()?.into_iter().collect();
        source::corrected(self.text, self.path, &scope.data.catalog, &kept)
    }
}

/// A problem for each kept task that reviewers have corrected in different ways.
pub struct ContestedTasks;

impl Request for ContestedTasks {
    type Answer = Vec<Problem>;

    fn answer(self, scope: &Scope) -> Result<Self::Answer> {
        let tasks = scope.kept_tasks()?.into_iter();
        Ok(tasks
            .filter_map(|key| scope.data.task_review(key).contest())
            .collect())
    }
}
