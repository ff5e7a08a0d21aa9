//! The formulas of the benchmark metrics, over one system's runs.

use std::collections::{BTreeMap, BTreeSet};

use runjury_model::{
    Checkpoint, Name, QuestionId, Rater, RaterId, Rating, TaskKey, rubric, verdict,
};
use runjury_stats as stats;

use super::metric::{Measure, Metric, VerdictSource};
use crate::catalog::{RunIndex, Summary};

/// MCP-Bench's groups, each the mean of two dimensions.
const GROUPS: [&str; 3] = ["task_completion", "tool_selection", "planning"];
/// A run succeeds if its checkpoint accuracy is strictly above 0.8, so four of five is not enough.
const SUCCESS_ACCURACY: f64 = 0.8 + 1e-9;

/// The two kinds of checkpoint that MCP-Persona scores separately.
#[derive(Clone, Copy, PartialEq, Eq)]
enum CheckpointClass {
    Content,
    Execution,
}

/// A run with all its ratings.
pub(super) struct RatedRun<'a> {
    pub index: RunIndex,
    pub summary: &'a Summary,
    pub ratings: Vec<Rating>,
}

impl RatedRun<'_> {
    pub fn by(&self, rater: RaterId) -> impl Iterator<Item = &Rating> {
        self.ratings
            .iter()
            .filter(move |rating| rating.rater.name == rater.name())
    }

    fn score(&self, rater: RaterId, question: QuestionId) -> Option<f64> {
        let rating = self.by(rater).find(|rating| rating.question == question)?;
        verdict::score(&rating.value)
    }

    /// `None` for a checkpoint that the task does not list.
    fn class_of_checkpoint(&self, id: Name) -> Option<CheckpointClass> {
        let is_execution = match &*self.summary.analysis.checkpoints {
            [] => id.starts_with(Checkpoint::EXECUTION_PREFIX),
            listed => listed
                .iter()
                .find(|checkpoint| checkpoint.id == id)?
                .is_execution(),
        };
        Some(if is_execution {
            CheckpointClass::Execution
        } else {
            CheckpointClass::Content
        })
    }

    /// A rater's mean score on one kind of checkpoint. As in MCP-Persona, an execution checkpoint that could not
    /// be judged is skipped; any other unrated checkpoint gives `None`, which leaves the whole run out.
    fn checkpoint_mean(&self, rater: RaterId, sort: CheckpointClass) -> Option<f64> {
        let is_of_sort = |rating: &&Rating| {
            rating.question == QuestionId::Checkpoint
                && rating
                    .checkpoint
                    .and_then(|id| self.class_of_checkpoint(id))
                    == Some(sort)
        };
        let verdicts: Vec<&Rating> = self.by(rater).filter(is_of_sort).collect();

        let is_rated = |checkpoint: &Checkpoint| {
            verdicts
                .iter()
                .any(|rating| rating.checkpoint == Some(checkpoint.id))
        };
        let listed = self.summary.analysis.checkpoints.iter();
        let mut required = listed.filter(|checkpoint| !checkpoint.is_execution());
        if sort == CheckpointClass::Content && !required.all(is_rated) {
            return None;
        }
        if verdicts.iter().any(|rating| {
            verdict::is_abstention(&rating.value) && rating.value != verdict::NOT_APPLICABLE
        }) {
            return None;
        }
        let values = verdicts.iter().map(|rating| rating.value);
        stats::mean(values.filter_map(|value| verdict::score(&value)))
    }
}

/// A metric with the value of each task that has one.
pub(super) struct MetricByTask {
    pub metric: Metric,
    pub by_task: Vec<(TaskKey, f64)>,
}

/// One system's runs by task, and the metrics found so far.
pub(super) struct Tally<'a> {
    tasks: Vec<&'a [&'a RatedRun<'a>]>,
    metrics: Vec<MetricByTask>,
}

impl<'a> Tally<'a> {
    /// The runs must be in the order of their tasks and trials. The first metric is the one to rank by.
    pub fn metrics(
        runs: &'a [&'a RatedRun<'a>],
        rater_of: impl Fn(QuestionId) -> Option<RaterId>,
    ) -> Vec<MetricByTask> {
        let tasks = runs
            .chunk_by(|a, b| a.summary.task() == b.summary.task())
            .collect();
        let mut tally = Self {
            tasks,
            metrics: Vec::new(),
        };
        let stored = |rater: RaterId| Rater::judge(rater.name()).stored().id();

        if let Some(rater) = rater_of(QuestionId::Outcome) {
            tally.add_outcomes(rater);
            let stored = stored(rater);
            tally.mean(Measure::StoredPass, Some(stored), |run| {
                run.score(stored, QuestionId::Outcome)
            });
        }
        if let Some(rater) = rater_of(QuestionId::Checkpoint) {
            tally.add_checkpoints(rater, VerdictSource::Direct);
            tally.add_checkpoints(stored(rater), VerdictSource::Stored);
        }
        tally.add_results(&rater_of);
        tally.add_dimensions(&rater_of);
        tally.add_tool_rates();
        tally.add_intervals();
        tally.add_costs();
        tally.metrics
    }

    /// A metric whose value for a task is `combine` of its runs' values.
    fn add(
        &mut self,
        measure: Measure,
        rater: Option<RaterId>,
        of_run: impl Fn(&RatedRun<'_>) -> Option<f64>,
        combine: impl Fn(&[f64]) -> f64,
    ) {
        let mut by_task = Vec::new();
        let mut runs = 0;
        for of_task in &self.tasks {
            // A reviewer may still rate a run that the harness left out.
            let counted = of_task
                .iter()
                .filter(|run| rater.is_some() || !run.summary.head.is_left_out());
            let values: Vec<f64> = counted.filter_map(|run| of_run(run)).collect();
            if !values.is_empty() {
                by_task.push((of_task[0].summary.task(), combine(&values)));
                runs += values.len();
            }
        }
        self.push(measure, rater, runs, by_task);
    }

    fn push(
        &mut self,
        measure: Measure,
        rater: Option<RaterId>,
        runs: usize,
        by_task: Vec<(TaskKey, f64)>,
    ) {
        if let Some(value) = stats::mean(by_task.iter().map(|&(_, value)| value)) {
            let metric = Metric {
                measure,
                value,
                interval: None,
                rater,
                runs,
            };
            self.metrics.push(MetricByTask { metric, by_task });
        }
    }

    fn mean(
        &mut self,
        measure: Measure,
        rater: Option<RaterId>,
        of_run: impl Fn(&RatedRun<'_>) -> Option<f64>,
    ) {
        self.add(measure, rater, of_run, |values| {
            values.iter().sum::<f64>() / values.len() as f64
        });
    }

    fn add_outcomes(&mut self, rater: RaterId) {
        let passed = |run: &RatedRun<'_>| run.score(rater, QuestionId::Outcome);
        self.mean(Measure::PASS, Some(rater), passed);

        let trial = |run: &&RatedRun<'_>| Some((run.summary.head.trial, passed(run)?));
        let trials: Vec<Vec<_>> = self
            .tasks
            .iter()
            .map(|runs| runs.iter().filter_map(trial).collect())
            .collect();
        if let Some(value) = deviation_across(&trials) {
            let runs = trials.iter().map(Vec::len).sum();
            let metric = Metric {
                measure: Measure::PassDeviation,
                value,
                interval: None,
                rater: Some(rater),
                runs,
            };
            self.metrics.push(MetricByTask {
                metric,
                by_task: Vec::new(),
            });
        }

        let fewest = trials
            .iter()
            .map(Vec::len)
            .filter(|&count| count > 0)
            .min()
            .unwrap_or(0);
        let series =
            |of: fn(usize, usize, usize) -> Vec<f64>| {
                let rated = self
                    .tasks
                    .iter()
                    .zip(&trials)
                    .filter(|(_, own)| !own.is_empty());
                let passes = |own: &[(Option<i64>, f64)]| {
                    own.iter().map(|&(_, passed)| passed).sum::<f64>() as usize
                };
                Vec::from_iter(rated.map(|(runs, own)| {
                    (runs[0].summary.task(), of(own.len(), passes(own), fewest))
                }))
            };
        let (any, all) = (series(stats::pass_any), series(stats::pass_all));
        let runs = trials.iter().map(Vec::len).sum();
        let at = |series: &[(TaskKey, Vec<f64>)], k: usize| {
            series
                .iter()
                .map(|(task, chances)| (*task, chances[k - 1]))
                .collect()
        };
        for k in 2..=fewest {
            self.push(Measure::PassAny(k), Some(rater), runs, at(&any, k));
        }
        for k in 1..=fewest {
            self.push(Measure::PassAll(k), Some(rater), runs, at(&all, k));
        }
    }

    fn add_checkpoints(&mut self, rater: RaterId, reading: VerdictSource) {
        let accuracy = |run: &RatedRun<'_>| run.checkpoint_mean(rater, CheckpointClass::Content);
        self.mean(Measure::Accuracy(reading), Some(rater), accuracy);
        self.mean(Measure::SuccessRate(reading), Some(rater), |run| {
            Some(f64::from(accuracy(run)? > SUCCESS_ACCURACY))
        });
        self.mean(Measure::ExecutionAccuracy(reading), Some(rater), |run| {
            run.checkpoint_mean(rater, CheckpointClass::Execution)
        });
    }

    fn add_results(&mut self, rater_of: impl Fn(QuestionId) -> Option<RaterId>) {
        if let Some(rater) = rater_of(QuestionId::Result) {
            let result = |run: &RatedRun<'_>| run.score(rater, QuestionId::Result);
            self.mean(Measure::TaskSuccessRate, Some(rater), |run| {
                Some(f64::from(result(run)? >= 1.0))
            });
            self.mean(Measure::MeanResult, Some(rater), result);
        }
        if let Some(rater) = rater_of(QuestionId::Trajectory) {
            self.mean(Measure::MeanTrajectory, Some(rater), |run| {
                run.score(rater, QuestionId::Trajectory)
            });
        }
    }

    fn add_dimensions(&mut self, rater_of: impl Fn(QuestionId) -> Option<RaterId>) {
        for (group, pair) in GROUPS.into_iter().zip(rubric::DIMENSIONS.chunks(2)) {
            let [first, second] = [pair[0].0, pair[1].0].map(QuestionId::from);
            if let Some(rater) = rater_of(first) {
                self.mean(Measure::Rubric(group), Some(rater), |run| {
                    Some((run.score(rater, first)? + run.score(rater, second)?) / 2.0)
                });
            }
        }
        for (dimension, _) in rubric::DIMENSIONS {
            let question = dimension.into();
            if let Some(rater) = rater_of(question) {
                self.mean(Measure::Rubric(dimension), Some(rater), |run| {
                    run.score(rater, question)
                });
            }
        }
    }

    fn add_tool_rates(&mut self) {
        self.mean(Measure::ValidToolNames, None, |run| {
            run.summary.analysis.rates.valid_name
        });
        self.mean(Measure::SchemaCompliance, None, |run| {
            run.summary.analysis.rates.schema_compliance
        });
        self.mean(Measure::ExecutionSuccess, None, |run| {
            run.summary.analysis.rates.success
        });
    }

    fn add_costs(&mut self) {
        // A run that kept only its outcome made an unknown number of calls, not none.
        self.mean(Measure::MeanCalls, None, |run| {
            run.summary.has_steps.then_some(run.summary.calls as f64)
        });
        self.mean(Measure::MeanTurns, None, |run| {
            Some(run.summary.head.usage.turns? as f64)
        });
        self.mean(Measure::MeanTokens, None, |run| {
            Some(run.summary.head.usage.tokens? as f64)
        });
        self.mean(Measure::MeanCost, None, |run| run.summary.head.usage.cost);
    }

    fn add_intervals(&mut self) {
        for MetricByTask { metric, by_task } in &mut self.metrics {
            let clusters = by_task
                .iter()
                .map(|&(_, value)| vec![(0, value), (1, 1.0)])
                .collect();
            metric.interval = stats::resample(clusters, 2, |sums| vec![Some(sums[0] / sums[1])])[0];
        }
    }
}

/// The standard deviation of the pass rate across trials, given each task's numbered outcomes.
fn deviation_across(tasks: &[Vec<(Option<i64>, f64)>]) -> Option<f64> {
    // Some harnesses number trials differently for each task. A run's position in its task is then used instead.
    let numbers: BTreeSet<_> = tasks.iter().flatten().map(|&(trial, _)| trial).collect();
    let is_numbered = Some(numbers.len()) == tasks.iter().map(Vec::len).max();
    let mut rounds: BTreeMap<_, Vec<f64>> = BTreeMap::new();
    for trials in tasks {
        for (&(number, passed), place) in trials.iter().zip(0..) {
            let round = if is_numbered { number } else { Some(place) };
            rounds.entry(round).or_default().push(passed);
        }
    }
    stats::population_deviation(&Vec::from_iter(
        rounds.into_values().filter_map(stats::mean),
    ))
}
