//! Ranking systems on the tasks that they share, since one that skipped the hard tasks would otherwise lead.

use super::{Metric, Standing};

/// What a row's place among its rivals rests on.
#[derive(Clone, Debug)]
pub enum Ranking {
    /// The systems were scored on the same tasks.
    OnAllTasks,
    /// The leading metric on this many tasks, which every system was scored on.
    OnShared {
        tasks: usize,
        metric: Option<Metric>,
    },
    /// No task was scored for every system.
    Unranked,
}

/// Sorts the standings of one suite and group, the best first.
pub(super) fn rank(rivals: &mut [Standing]) {
    let scored = Vec::from_iter(rivals.iter().filter(|standing| standing.lead().is_some()));
    let Some(first) = scored.first() else { return };
    let mut shared = first.covered.clone();
    shared.retain(|task| {
        scored
            .iter()
            .all(|standing| standing.covered.contains(task))
    });
    if scored
        .iter()
        .any(|standing| standing.covered.len() > shared.len())
    {
        for standing in rivals.iter_mut() {
            let values = shared
                .iter()
                .filter_map(|task| standing.by_task.get(task).copied());
            let metric = standing
                .lead()
                .and_then(|lead| Metric::over(lead.measure, lead.rater, values.collect()));
            standing.ranking = match shared.len() {
                0 => Ranking::Unranked,
                tasks => Ranking::OnShared { tasks, metric },
            };
        }
    }
    let score = |standing: &Standing| standing.ranked().map_or(f64::MIN, |metric| metric.value);
    rivals.sort_by(|a, b| score(b).total_cmp(&score(a)));
}
