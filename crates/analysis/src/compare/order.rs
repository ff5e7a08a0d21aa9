//! Call order: which calls share a turn, and the fewest moved calls that explain a reordering.

use std::collections::HashMap;

use runjury_model::{Run, StepIndex};

use super::pairing::Pair;

/// For each step, the first step of its parallel batch, or else itself.
pub fn turns(run: &Run) -> Vec<StepIndex> {
    let mut batch_starts = HashMap::new();
    let mut turns = Vec::with_capacity(run.steps.len());
    for (at, step) in StepIndex::enumerate(&run.steps) {
        let turn = match step.call().and_then(|call| call.batch) {
            Some(batch) => *batch_starts.entry(batch).or_insert(at),
            None => at,
        };
        turns.push(turn);
    }
    turns
}

/// Marks the paired plan steps outside the longest subsequence that the run made in the plan's order.
pub fn moved(pairs: &[Option<Pair>], turns: &[StepIndex]) -> Vec<bool> {
    let mut made: Vec<_> = pairs
        .iter()
        .enumerate()
        .filter_map(|(step, pair)| Some((turns[pair.as_ref()?.at], step)))
        .collect();
    made.sort_unstable();
    // `ends[n]` is the smallest step that ends an increasing subsequence of length n + 1.
    let mut ends: Vec<usize> = Vec::new();
    let mut before = vec![None; pairs.len()];
    for &(_, step) in &made {
        let length = ends.partition_point(|&end| end < step);
        before[step] = length.checked_sub(1).map(|shorter| ends[shorter]);
        match ends.get_mut(length) {
            Some(end) => *end = step,
            None => ends.push(step),
        }
    }
    let mut moved: Vec<_> = pairs.iter().map(Option::is_some).collect();
    for step in std::iter::successors(ends.last().copied(), |&step| before[step]) {
        moved[step] = false;
    }
    moved
}

/// The order-keeping pairs with the greatest total weight. A weight of zero forbids a pair.
pub fn best_alignment(
    rows: usize,
    columns: usize,
    weight: impl Fn(usize, usize) -> i64,
) -> Vec<(usize, usize)> {
    let cell = |i: usize, j: usize| i * (columns + 1) + j;
    let mut best = vec![0; (rows + 1) * (columns + 1)];
    let mut takes = vec![false; best.len()];
    for i in (0..rows).rev() {
        for j in (0..columns).rev() {
            let own = weight(i, j);
            let paired = own + best[cell(i + 1, j + 1)];
            let skipped = best[cell(i + 1, j)].max(best[cell(i, j + 1)]);
            let is_taken = own > 0 && paired >= skipped;
            takes[cell(i, j)] = is_taken;
            best[cell(i, j)] = if is_taken { paired } else { skipped };
        }
    }
    let mut pairs = Vec::new();
    let mut i = 0;
    let mut j = 0;
    while i < rows && j < columns {
        if takes[cell(i, j)] {
            pairs.push((i, j));
            i += 1;
            j += 1;
        } else if best[cell(i + 1, j)] >= best[cell(i, j + 1)] {
            i += 1;
        } else {
            j += 1;
        }
    }
    pairs
}
