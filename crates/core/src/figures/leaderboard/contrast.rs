//! What got worse and what got better between two sets of runs.

use std::collections::HashMap;

use itertools::Itertools;
use runjury_analysis::findings::Symptom;
use runjury_model::text::count;
use runjury_model::{Name, TaskKey};
use runjury_stats as stats;
use runjury_stats::Interval;

use super::{Measure, Standing, SystemComparison};
use crate::catalog::RunIndex;
use crate::labels::Dataset;

/// One of the two sets of runs being compared. Each may come from its own load.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub standing: &'a Standing,
    pub data: &'a Dataset,
}

/// A task whose score differs.
#[derive(Clone, Debug)]
pub struct ScoreChange {
    pub task: TaskKey,
    pub base: f64,
    pub new: f64,
    /// A run that failed on the worse side, and one from the better side that did not, if there is one.
    pub worse_run: RunIndex,
    pub better_run: RunIndex,
    /// How `worse_run` failed.
    pub symptom: Symptom,
}

/// Two sets of runs of one suite, on the tasks that both were scored on.
#[derive(Clone, Debug)]
pub struct Contrast {
    pub suite: Name,
    pub measure: Option<Measure>,
    pub tasks: usize,
    pub only_base: usize,
    pub only_new: usize,
    /// How many more runs without a verdict the new side has than the base.
    pub newly_unscored: usize,
    /// The new score minus the base score, averaged over the shared tasks.
    pub difference: Option<f64>,
    pub interval: Option<Interval>,
    /// The p-value of the exact sign test over tasks.
    pub p: f64,
    /// The tasks whose score fell, the largest fall first.
    pub regressed: Vec<ScoreChange>,
    pub fixed: Vec<ScoreChange>,
}

impl Contrast {
    /// Compares two sides. If one lacks the suite, there is no difference and all tasks count as the other's only.
    pub fn of(suite: Name, base: Option<Side<'_>>, new: Option<Side<'_>>) -> Self {
        let scored = |side: Option<Side<'_>>| side.map_or(0, |side| side.standing.by_task.len());
        let measure = |side: Option<Side<'_>>| Some(side?.standing.lead()?.measure);
        let unscored = |side: Option<Side<'_>>| {
            side.map_or(0, |Side { standing, .. }| {
                standing.runs.len() - standing.lead().map_or(0, |lead| lead.runs)
            })
        };
        let mut contrast = Self {
            suite,
            measure: measure(base).or(measure(new)),
            tasks: 0,
            only_base: scored(base),
            only_new: scored(new),
            newly_unscored: unscored(new).saturating_sub(unscored(base)),
            difference: None,
            interval: None,
            p: 1.0,
            regressed: Vec::new(),
            fixed: Vec::new(),
        };
        if let Some(sides) = base.zip(new)
            && measure(base) == measure(new)
        {
            contrast.measure_shared(sides);
        }
        contrast
    }

    fn measure_shared(&mut self, (base, new): (Side<'_>, Side<'_>)) {
        let SystemComparison { tasks, p, .. } = SystemComparison::of(base.standing, new.standing);
        let changes = Vec::from_iter(tasks.iter().map(|scores| scores.second - scores.first));
        let clusters = changes
            .iter()
            .map(|&change| vec![(0, change), (1, 1.0)])
            .collect();
        self.interval = stats::resample(clusters, 2, |sums| vec![Some(sums[0] / sums[1])])[0];
        self.difference = stats::mean(changes);
        self.p = p;
        self.tasks = tasks.len();
        self.only_base -= tasks.len();
        self.only_new -= tasks.len();

        let (base, new) = (Trials::of(base), Trials::of(new));
        for scores in tasks.iter().filter(|scores| scores.first != scores.second) {
            let (worse, better, score_changes) = if scores.second < scores.first {
                (&new, &base, &mut self.regressed)
            } else {
                (&base, &new, &mut self.fixed)
            };
            let has_failed = |trials: &Trials<'_>, run| crate::labels::has_failed(trials.data, run);
            let worse_run = worse
                .of_task(scores.task)
                .min_by_key(|&run| !has_failed(worse, run));
            let better_run = better
                .of_task(scores.task)
                .min_by_key(|&run| has_failed(better, run));
            if let Some((worse_run, better_run)) = worse_run.zip(better_run) {
                let symptom = crate::labels::symptom(worse.data, worse_run);
                score_changes.push(ScoreChange {
                    task: scores.task,
                    base: scores.first,
                    new: scores.second,
                    worse_run,
                    better_run,
                    symptom,
                });
            }
        }
    }

    /// The tasks whose score changed, regressions first.
    pub fn score_changes(&self) -> impl Iterator<Item = &ScoreChange> {
        self.regressed.iter().chain(&self.fixed)
    }
}

/// One side's runs by task.
struct Trials<'a> {
    data: &'a Dataset,
    runs: HashMap<TaskKey, Vec<RunIndex>>,
}

impl<'a> Trials<'a> {
    fn of(side: Side<'a>) -> Self {
        let runs = side.standing.runs.iter().copied();
        let runs = runs.into_group_map_by(|&run| side.data.catalog.runs[run].task());
        Self {
            data: side.data,
            runs,
        }
    }

    fn of_task(&self, task: TaskKey) -> impl Iterator<Item = RunIndex> {
        self.runs.get(&task).into_iter().flatten().copied()
    }
}

/// Two loads compared, suite by suite.
pub struct Regression {
    pub contrasts: Vec<Contrast>,
    /// The number of systems pooled on the base side and on the new side.
    pub systems: [usize; 2],
}

impl Regression {
    /// Whether any suite's score fell by more than `allowed`.
    pub fn falls_by_more_than(&self, allowed: f64) -> bool {
        // Rounding must not make a fall of exactly the allowed size fail.
        let mut differences = self
            .contrasts
            .iter()
            .filter_map(|contrast| contrast.difference);
        differences.any(|difference| -difference > allowed + 1e-9)
    }

    /// What the new side lacks, if anything. A crash must not be mistaken for a score that held.
    pub fn missing_verdicts(&self) -> Option<String> {
        let tasks: usize = self
            .contrasts
            .iter()
            .map(|contrast| contrast.only_base)
            .sum();
        let runs: usize = self
            .contrasts
            .iter()
            .map(|contrast| contrast.newly_unscored)
            .sum();
        match (tasks, runs) {
            (0, 0) => None,
            (0, runs) => Some(format!(
                "the new side has {} more than the base without a verdict",
                count(runs, "run")
            )),
            (tasks, _) => Some(format!(
                "the new side has no verdict on {} that the base has",
                count(tasks, "task")
            )),
        }
    }
}
