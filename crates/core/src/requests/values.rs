//! How often each value of a field occurs.

use std::collections::HashMap;

use anyhow::Result;
use itertools::Itertools;
use runjury_model::{text, verdict};

use super::{ListRuns, Request, Scope};
use crate::catalog::RunIndex;
use crate::labels::ItemKind;
use crate::query::Vocabulary;

/// Which runs are counted.
#[derive(Clone, Copy)]
pub enum Among {
    AllRuns,
    FilteredRuns,
}

/// The values of a field of runs, the most frequent first.
pub struct CountValues {
    pub field: String,
    pub among: Among,
}

/// The runs that have one value.
#[derive(Debug, Default)]
pub struct ValueCount {
    pub value: String,
    pub runs: Vec<RunIndex>,
    /// How many of them have a pass or a fail from the harness in view, and how many a pass.
    pub scored: usize,
    pub passed: usize,
}

impl ValueCount {
    /// The term of a filter that keeps these runs.
    pub fn term(&self, field: &str) -> String {
        runjury_model::filter::term(field, &self.value)
    }
}

impl Request for CountValues {
    type Answer = Vec<ValueCount>;

    fn answer(self, scope: &Scope) -> Result<Self::Answer> {
        let field = Vocabulary::of(&scope.data, ItemKind::Run).find(&self.field)?;
        let runs = match self.among {
            Among::AllRuns => scope.data.catalog.indexes().collect(),
            Among::FilteredRuns => ListRuns::default().answer(scope)?,
        };
        let mut counts: HashMap<String, ValueCount> = HashMap::new();
        for run in runs {
            let view = scope.view(run);
            let outcome = view.outcome().unwrap_or_default();
            for value in field.of_run(view).into_iter().sorted().dedup() {
                let count = counts.entry(value).or_default();
                count.runs.push(run);
                count.passed += usize::from(outcome == verdict::PASS);
                count.scored += usize::from(outcome == verdict::PASS || outcome == verdict::FAIL);
            }
        }
        let mut counts = Vec::from_iter(
            counts
                .into_iter()
                .map(|(value, count)| ValueCount { value, ..count }),
        );
        counts.sort_by(|a, b| {
            b.runs
                .len()
                .cmp(&a.runs.len())
                .then_with(|| text::natural_order(&a.value, &b.value))
        });
        Ok(counts)
    }
}
