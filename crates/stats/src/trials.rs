//! Estimates of pass^k and pass@k from repeated trials of one task.

/// For each k from 1 to `most`, the chance that k trials drawn from these all pass: C(passes, k) / C(trials, k).
pub fn pass_all(trials: usize, passes: usize, most: usize) -> Vec<f64> {
    let mut chances = Vec::new();
    let mut chance = 1.0;
    for drawn in 0..most {
        chance *= passes.saturating_sub(drawn) as f64 / trials.saturating_sub(drawn).max(1) as f64;
        chances.push(chance);
    }
    chances
}

/// For each k from 1 to `most`, the chance that at least one of k trials drawn from these passes.
pub fn pass_any(trials: usize, passes: usize, most: usize) -> Vec<f64> {
    pass_all(trials, trials - passes, most)
        .into_iter()
        .map(|all_fail| 1.0 - all_fail)
        .collect()
}
