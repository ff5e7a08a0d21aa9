//! Steps counted by fields of their own or of their runs.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use anyhow::Result;
use indexmap::IndexMap;
use rayon::prelude::*;
use runjury_analysis::steps::Steps;
use runjury_model::filter::StepField;
use runjury_model::{Run, StepIndex, text, verdict};
use runjury_stats::{Rate, Unit, share};
use serde::{Serialize, Serializer};

use super::{Request, Scope};
use crate::Error;
use crate::catalog::RunIndex;
use crate::labels::ItemKind;
use crate::query::{Field, RunView, Vocabulary};
use crate::report::Table;

/// The pass rate of the runs without such a step takes a pass over all runs, so only this many rows get it.
const MAX_COMPARED_ROWS: usize = 500;
const VALUE_COLUMNS: usize = 200;

/// A row for each combination of values, the most frequent first.
#[derive(Clone)]
pub struct CountSteps {
    pub filter: String,
    pub by: Vec<String>,
}

#[derive(Debug)]
pub struct StepCount {
    /// Each field with its value, which is empty where the step has none.
    pub values: Vec<(String, String)>,
    pub steps: usize,
    pub runs: usize,
    pub error_rate: Option<Rate>,
    pub mean_seconds: Option<f64>,
    /// The harness's pass rate among the runs that have such a step, and among the others.
    pub passed_with: Option<Rate>,
    pub passed_without: Option<Rate>,
}

enum Grouping {
    OfStep(StepField),
    OfRun(Field),
}

/// One run's steps in one row.
struct RunTally {
    run: RunIndex,
    steps: usize,
    calls: usize,
    errors: usize,
}

#[derive(Default)]
struct Tally {
    by_run: Vec<RunTally>,
    seconds: f64,
    timed: usize,
}

fn of_run(field: Field, view: RunView<'_>) -> String {
    field.of_run(view).into_iter().next().unwrap_or_default()
}

impl Request for CountSteps {
    type Answer = Vec<StepCount>;

    fn answer(self, scope: &Scope) -> Result<Self::Answer> {
        let (query, runs) = scope.step_query(&self.filter)?;
        let vocabulary = Vocabulary::of(&scope.data, ItemKind::Run);
        let grouping = |name: &String| {
            StepField::named(name).map_or_else(
                || vocabulary.find(name).map(Grouping::OfRun),
                |field| Ok(Grouping::OfStep(field)),
            )
        };
        let groupings: Vec<Grouping> = self
            .by
            .iter()
            .map(grouping)
            .collect::<Result<_>>()
            .map_err(Error::Invalid)?;
        let describe = |view: RunView<'_>, run: &Run, steps: &Steps<'_>, at: StepIndex| {
            let values = Vec::from_iter(groupings.iter().map(|grouping| match grouping {
                Grouping::OfStep(field) => {
                    text::clean_line(&steps.value(field, at).unwrap_or_default(), VALUE_COLUMNS)
                }
                Grouping::OfRun(field) => of_run(*field, view),
            }));
            (
                values,
                view.index,
                run.steps[at].call().map(|call| call.failed),
                run.steps[at].seconds,
            )
        };
        let mut tallies: HashMap<Vec<String>, Tally> = HashMap::new();
        scope.read_steps(&query, &runs, describe, |steps| {
            for (values, run, failed, seconds) in steps {
                tallies.entry(values).or_default().add(run, failed, seconds);
            }
            ControlFlow::Continue(())
        })?;
        let mut tallies = Vec::from_iter(tallies);
        tallies.sort_by_cached_key(|(values, tally)| {
            (std::cmp::Reverse(tally.steps()), values.clone())
        });
        let counter = Counter::new(scope, &groupings, runs);
        let count = |(row, (values, tally)): (usize, &(Vec<String>, Tally))| StepCount {
            values: self.by.iter().cloned().zip(values.clone()).collect(),
            steps: tally.steps(),
            runs: tally.by_run.len(),
            error_rate: counter.error_rate(tally),
            mean_seconds: (tally.timed > 0).then(|| tally.seconds / tally.timed as f64),
            passed_with: counter.pass_rate(tally.by_run.iter().map(|own| own.run)),
            passed_without: if row < MAX_COMPARED_ROWS {
                counter.pass_rate_without(values, tally)
            } else {
                None
            },
        };
        Ok(tallies.par_iter().enumerate().map(count).collect())
    }
}

impl Tally {
    fn add(&mut self, run: RunIndex, failed: Option<bool>, seconds: Option<f64>) {
        if self.by_run.last().is_none_or(|last| last.run != run) {
            self.by_run.push(RunTally {
                run,
                steps: 0,
                calls: 0,
                errors: 0,
            });
        }
        if let Some(own) = self.by_run.last_mut() {
            own.steps += 1;
            own.calls += usize::from(failed.is_some());
            own.errors += usize::from(failed == Some(true));
        }
        self.seconds += seconds.unwrap_or(0.0);
        self.timed += usize::from(seconds.is_some());
    }

    fn steps(&self) -> usize {
        self.by_run.iter().map(|own| own.steps).sum()
    }
}

/// Works out rates, with intervals that allow for runs of one task being alike.
struct Counter<'a> {
    scope: &'a Scope,
    groupings: &'a [Grouping],
    /// The runs with a transcript, by their values of the fields that are not a step's.
    peers: HashMap<Vec<String>, Vec<RunIndex>>,
    clusters: HashMap<runjury_model::TaskKey, usize>,
}

impl<'a> Counter<'a> {
    fn new(scope: &'a Scope, groupings: &'a [Grouping], runs: Vec<RunIndex>) -> Self {
        let mut peers: HashMap<_, Vec<_>> = HashMap::new();
        for view in runs
            .into_iter()
            .map(|run| scope.view(run))
            .filter(|view| view.calls().is_some())
        {
            let values = groupings.iter().filter_map(|grouping| {
                if let Grouping::OfRun(field) = grouping {
                    Some(of_run(*field, view))
                } else {
                    None
                }
            });
            peers.entry(values.collect()).or_default().push(view.index);
        }
        let clusters = scope
            .data
            .catalog
            .tasks
            .iter()
            .map(|task| task.key)
            .zip(0..)
            .collect();
        Self {
            scope,
            groupings,
            peers,
            clusters,
        }
    }

    fn unit(&self, run: RunIndex, is_hit: bool) -> Unit {
        let cluster = self
            .clusters
            .get(&self.scope.view(run).task_key())
            .copied()
            .unwrap_or(0);
        Unit {
            cluster,
            weight: 1.0,
            value: f64::from(is_hit),
        }
    }

    fn error_rate(&self, tally: &Tally) -> Option<Rate> {
        let calls = tally
            .by_run
            .iter()
            .flat_map(|own| (0..own.calls).map(|call| self.unit(own.run, call < own.errors)));
        share(&Vec::from_iter(calls))
    }

    fn pass_rate(&self, runs: impl Iterator<Item = RunIndex>) -> Option<Rate> {
        let scored = runs.filter_map(|run| {
            Some(self.unit(
                run,
                verdict::score(&self.scope.view(run).outcome()?)? >= 1.0,
            ))
        });
        share(&Vec::from_iter(scored))
    }

    fn pass_rate_without(&self, values: &[String], tally: &Tally) -> Option<Rate> {
        let of_runs = values
            .iter()
            .zip(self.groupings)
            .filter(|(_, grouping)| matches!(grouping, Grouping::OfRun(_)));
        let peers = self
            .peers
            .get(&Vec::from_iter(of_runs.map(|(value, _)| value.clone())))?;
        let with: HashSet<RunIndex> = tally.by_run.iter().map(|own| own.run).collect();
        self.pass_rate(peers.iter().copied().filter(|run| !with.contains(run)))
    }
}

impl Serialize for StepCount {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut record: IndexMap<String, serde_json::Value> = IndexMap::new();
        for (field, value) in &self.values {
            record.insert(
                field.clone(),
                (!value.is_empty()).then_some(value.as_str()).into(),
            );
        }
        record.extend([
            ("steps".into(), self.steps.into()),
            ("runs".into(), self.runs.into()),
            ("mean_duration".into(), self.mean_seconds.into()),
        ]);
        for (name, rate) in [
            ("error_rate", self.error_rate),
            ("pass_with", self.passed_with),
            ("pass_without", self.passed_without),
        ] {
            for (suffix, figure) in [
                ("", rate.map(|rate| rate.value)),
                ("_lo", rate.map(|rate| rate.low)),
                ("_hi", rate.map(|rate| rate.high)),
            ] {
                record.insert(format!("{name}{suffix}"), figure.into());
            }
        }
        record.serialize(serializer)
    }
}

impl StepCount {
    pub fn table(counts: &[Self]) -> Table {
        let fields = counts
            .first()
            .into_iter()
            .flat_map(|first| &first.values)
            .map(|(field, _)| field.as_str());
        let mut table = Table::new(
            "",
            fields.chain([
                "steps",
                "runs",
                "errors",
                "passed with",
                "passed without",
                "mean time",
            ]),
        );
        let rate = |rate: Option<Rate>| {
            rate.map_or(String::new(), |Rate { value, low, high }| {
                format!(
                    "{:.0}% [{:.0}, {:.0}]",
                    value * 100.0,
                    low * 100.0,
                    high * 100.0
                )
            })
        };
        for count in counts {
            let values = count.values.iter().map(|(_, value)| {
                if value.is_empty() {
                    "(none)".into()
                } else {
                    value.clone()
                }
            });
            let figures = [
                count.steps.to_string(),
                count.runs.to_string(),
                rate(count.error_rate),
                rate(count.passed_with),
                rate(count.passed_without),
                count.mean_seconds.map_or(String::new(), text::duration),
            ];
            table.push(values.chain(figures));
        }
        table.notes.push("Passed: the harness's pass rate in runs with such a step, and in those without. Brackets are 95% intervals, by task.".into());
        table.without_empty_columns()
    }
}
