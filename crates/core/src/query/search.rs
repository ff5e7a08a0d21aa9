//! Finding the runs that a filter keeps.

use std::ops::ControlFlow;

use anyhow::Result;
use rayon::prelude::*;
use regex::Regex;
use runjury_model::{Run, short_hash};

use super::filter::Conditions;
use super::{Blinding, Mask, RunView, Sort, Vocabulary, fields};
use crate::catalog::RunIndex;
use crate::labels::{Dataset, ItemKind};

/// Runs searched between two reports of hits.
const RUNS_PER_BATCH: usize = 128;

/// The next matching runs, and how far the search has got.
pub struct Hits {
    pub runs: Vec<RunIndex>,
    pub share_searched: f64,
}

/// Every run in its natural order, which in a blind review says nothing about the model.
pub fn all_runs(data: &Dataset, mask: &Mask) -> Vec<RunIndex> {
    shuffled_if_blind(data, mask, data.catalog.indexes().collect())
}

/// Shuffles the runs of each task, which must lie together.
pub fn shuffled_if_blind(data: &Dataset, mask: &Mask, mut order: Vec<RunIndex>) -> Vec<RunIndex> {
    let runs = &data.catalog.runs;
    if mask.blinding == Blinding::Runs {
        for of_task in order.chunk_by_mut(|&a, &b| runs[a].task() == runs[b].task()) {
            of_task.sort_by_cached_key(|&run| {
                short_hash(|hasher| _ = hasher.update(runs[run].id.as_bytes()))
            });
        }
    }
    order
}

/// Passes the matching `runs` to `found`, in order and in batches, until it returns `Break`.
pub fn search(
    data: &Dataset,
    mask: &Mask,
    runs: Vec<RunIndex>,
    filter: &Conditions,
    sort: Option<&Sort>,
    mut found: impl FnMut(Hits) -> ControlFlow<()>,
) -> Result<()> {
    let view = |run| RunView::new(data, mask, run);
    let mut runs: Vec<RunIndex> = runs
        .into_par_iter()
        .filter(|&run| filter.accepts(|field| field.of_run(view(run))))
        .collect();
    if let Some(sort) = sort {
        runs = sort.apply(runs, &Vocabulary::of(data, ItemKind::Run), |&run, field| {
            field.of_run(view(run))
        })?;
    }
    if !filter.has_text() || runs.is_empty() {
        _ = found(Hits {
            runs,
            share_searched: 1.0,
        });
        return Ok(());
    }

    let mut searched = 0;
    for stretch in runs.chunks(RUNS_PER_BATCH) {
        let hits = stretch
            .par_iter()
            .map(|&run| Ok(holds_text(view(run), filter)?.then_some(run)));
        let hits: Vec<Option<RunIndex>> = hits.collect::<Result<_>>()?;
        searched += stretch.len();
        let share_searched = searched as f64 / runs.len() as f64;
        let hits = Hits {
            runs: hits.into_iter().flatten().collect(),
            share_searched,
        };
        if found(hits).is_break() {
            break;
        }
    }
    Ok(())
}

fn holds_text(view: RunView<'_>, filter: &Conditions) -> Result<bool> {
    let notes = fields::notes(view.data, view.item());
    // The run is read at most once, and only if its id and notes do not match.
    let mut body = None;
    filter.accepts_text(|pattern| {
        if pattern.is_match(&view.id()) || notes.iter().any(|note| pattern.is_match(note)) {
            return Ok(true);
        }
        let run = match &body {
            Some(run) => run,
            None => body.insert(view.read()?),
        };
        Ok(is_in(run, pattern))
    })
}

fn is_in(run: &Run, pattern: &Regex) -> bool {
    let stated = [&run.task.instruction, &run.answer, &run.verifier_output];
    let notices = run.head.notices.iter().map(|notice| &notice.text);
    stated
        .into_iter()
        .flatten()
        .chain(notices)
        .any(|text| pattern.is_match(text))
        || run
            .steps
            .iter()
            .any(|step| step.texts().iter().any(|text| pattern.is_match(text)))
}
