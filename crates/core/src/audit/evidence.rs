//! What the runs of one task did at each step of its plan.

use std::collections::BTreeSet;
use std::fmt;

use anyhow::Result;
use runjury_analysis::compare::{self, Change, ChangeKind, Comparison, Row, Status, Toolbox};
use runjury_analysis::findings;
use runjury_model::json::Value;
use runjury_model::text::fit;
use runjury_model::{
    Call, Checkpoint, Matcher, Name, PlanStep, QuestionId, RaterId, Rating, Run, StepIndex, Task,
    verdict,
};

use super::score::RunEvidence;
use super::{Auditor, Trial};
use crate::catalog::{Catalog, Materials, TaskEntry};
use crate::labels::{Item, Version};

const MAX_VALUES: usize = 200;
const MAX_CHANGES: usize = 20;
const VALUE_COLUMNS: usize = 60;
const MIN_TRACED_LENGTH: usize = 3;

/// A task, and what its visible runs did.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub task: Task,
    pub runs: Vec<Trial>,
    /// How many runs were compared with this definition of the task.
    pub compared: usize,
    pub steps: Vec<StepEvidence>,
    pub checkpoints: Vec<CheckpointEvidence>,
    pub(super) run_evidence: Vec<RunEvidence>,
    pub(super) has_database: bool,
    pub(super) passed_without_calls: usize,
    pub(super) passed_diverging: usize,
    pub(super) failed_matching: usize,
    /// Calls outside the plan that took effect, the commonest first.
    pub(super) unplanned: Vec<DeviationCount>,
    /// The user's first message is a simulated user's rendering of the instruction.
    pub(super) instruction_is_relayed: bool,
}

/// What the runs did at one step of the plan.
#[derive(Clone, Debug, Default)]
pub struct StepEvidence {
    pub matched: usize,
    /// What runs did instead of matching the step, the commonest first.
    pub instead: Vec<DeviationCount>,
    pub values: Vec<PlannedValue>,
}

/// A deviation from the plan, and how many runs made it.
#[derive(Clone, Debug)]
pub struct DeviationCount {
    pub deviation: Deviation,
    pub runs: usize,
}

/// One way in which a run deviated from the plan. Runs that did the same have equal values.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Deviation {
    Skipped,
    Failed,
    Substituted(Name),
    /// One difference in the arguments, in words.
    Changed(String),
    /// A call with its arguments, in words.
    Added(String),
}

impl fmt::Display for Deviation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Skipped => out.write_str("left it out"),
            Self::Failed => out.write_str("made the call, and it failed"),
            Self::Substituted(tool) => write!(out, "called {tool} instead"),
            Self::Changed(how) => out.write_str(how),
            Self::Added(call) => write!(out, "also called {call}"),
        }
    }
}

/// A value among a step's arguments.
#[derive(Clone, Debug)]
pub struct PlannedValue {
    pub path: String,
    pub value: Value,
    pub source: Source,
}

/// Where an agent can get a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The task gives it, in the named part.
    Given(&'static str),
    /// Some run found it in a tool's result, or was told it.
    Discovered,
    Database,
    /// It is so short that it could stand anywhere by chance.
    Untraceable,
    /// It describes what a matcher accepts, and is no value that the agent must find.
    Placeholder,
    Unknown,
}

/// The verdicts on one checkpoint.
#[derive(Clone, Copy, Debug)]
pub struct CheckpointEvidence {
    /// How many verdicts say that it was met, in full or in part.
    pub met: usize,
    pub verdicts: usize,
}

/// A task with the reviewer's correction. A missing instruction is taken from its first transcript.
pub(super) fn task_with_instruction(catalog: &Catalog, entry: &TaskEntry) -> Result<Task> {
    let mut task = catalog.definition(entry)?;
    if task.instruction.is_none()
        && let Some(&run) = entry.runs.iter().find(|&&run| catalog.runs[run].has_steps)
    {
        task.instruction = Some(catalog.open(run)?.instruction().into());
    }
    Ok(task)
}

impl Evidence {
    pub(super) fn gather(
        auditor: &Auditor<'_>,
        entry: &TaskEntry,
        materials: &Materials,
    ) -> Result<Self> {
        let catalog = &auditor.data.catalog;
        let task = task_with_instruction(catalog, entry)?;
        let plan = task.plan.iter().flatten();
        let steps = Vec::from_iter(plan.map(|step| StepEvidence::of(step, &task, materials)));
        let mut evidence = Self {
            task,
            steps,
            runs: auditor.trials(entry),
            has_database: !materials.databases.is_empty(),
            ..Self::default()
        };

        let mut ratings = Vec::new();
        for trial in evidence.runs.clone() {
            let given = auditor.data.ratings(Item::Run(trial.run));
            ratings.extend(given.counted(Version::Latest));
            let deviations = evidence.add_run(trial, entry, catalog)?;
            let of_run = RunEvidence::of(&catalog.runs[trial.run], trial.passed, deviations);
            evidence.run_evidence.extend(of_run);
        }

        let at_steps = evidence.steps.iter_mut().map(|step| &mut step.instead);
        for choices in at_steps.chain([&mut evidence.unplanned]) {
            merge_equal(choices);
            choices.sort_by_cached_key(|choice| {
                (std::cmp::Reverse(choice.runs), choice.deviation.to_string())
            });
        }
        let rater = auditor.rater(entry.key.suite, QuestionId::Checkpoint);
        let checkpoints = evidence.task.checkpoints().iter();
        evidence.checkpoints = checkpoints
            .map(|checkpoint| CheckpointEvidence::of(checkpoint, &ratings, rater))
            .collect();
        Ok(evidence)
    }

    /// Adds one run's evidence. Returns its deviations from the plan, if it could be compared.
    fn add_run(
        &mut self,
        trial: Trial,
        entry: &TaskEntry,
        catalog: &Catalog,
    ) -> Result<Option<Vec<String>>> {
        let summary = &catalog.runs[trial.run];
        if !summary.has_steps && self.task.plan.is_none() {
            return Ok(None);
        }
        let run = catalog.open(trial.run)?;
        self.observe(&run);
        if summary.analysis.revision != entry.revision {
            return Ok(None);
        }
        let Some(plan) = &self.task.plan else {
            return Ok(None);
        };
        let comparison = compare::compare(plan, &run, &Toolbox::new(&catalog.settings, &run.task));
        self.count_rows(&comparison, &run);
        self.count_outcome(&comparison, &run, trial);
        Ok(Some(deviations(&comparison, &run)))
    }

    /// Records the evidence that holds whichever revision of the task the run was given.
    fn observe(&mut self, run: &Run) {
        self.instruction_is_relayed |= run.has_user_script();
        for planned in self.steps.iter_mut().flat_map(|step| &mut step.values) {
            if planned.source == Source::Unknown
                && findings::origin_of(run, StepIndex::new(run.steps.len()), &planned.value.text())
                    .is_some()
            {
                planned.source = Source::Discovered;
            }
        }
    }

    fn count_rows(&mut self, comparison: &Comparison, run: &Run) {
        let mut added = BTreeSet::new();
        for row in &comparison.rows {
            let call = row.at.and_then(|at| run.steps[at].call());
            match (row.step, call) {
                (Some(step), _) => self.steps[step].count(row, call),
                (None, Some(call)) if row.consequential => {
                    added.insert(format!("{} {}", call.tool, shown(Some(&call.arguments))));
                }
                (None, _) => {}
            }
        }
        for call in added {
            count_deviation(&mut self.unplanned, Deviation::Added(call));
        }
    }

    fn count_outcome(&mut self, comparison: &Comparison, run: &Run, trial: Trial) {
        self.compared += 1;
        let diverges = comparison.consequential() > 0;
        match trial.passed {
            Some(true) if diverges => {
                self.passed_diverging += 1;
                self.passed_without_calls +=
                    usize::from(run.steps.iter().all(|step| step.call().is_none()));
            }
            Some(false) if !diverges => {
                // A missed checkpoint, such as a wrong answer, explains a failure that the calls do not.
                let is_missed =
                    |rating: &Rating| rating.checkpoint.is_some() && rating.value == verdict::FAIL;
                let is_explained =
                    run.head.ratings.iter().any(is_missed) || !run.head.notices.is_empty();
                self.failed_matching += usize::from(!is_explained);
            }
            _ => {}
        }
    }
}

impl StepEvidence {
    fn of(step: &PlanStep, task: &Task, materials: &Materials) -> Self {
        let choice = step.choices.first();
        let Some(arguments) = choice.and_then(|choice| choice.arguments.as_ref()) else {
            return Self::default();
        };
        let planned = |(path, value): (String, &Value)| {
            let is_matcher = Matcher::KEYS
                .iter()
                .any(|&key| key != "$unordered" && path.contains(key));
            let source = if is_matcher {
                Source::Placeholder
            } else {
                Source::of(value, task, materials)
            };
            PlannedValue {
                path,
                value: value.clone(),
                source,
            }
        };
        let literals = arguments
            .leaves()
            .into_iter()
            .filter(|(_, value)| **value != Value::Null);
        Self {
            values: literals.take(MAX_VALUES).map(planned).collect(),
            ..Self::default()
        }
    }

    fn count(&mut self, row: &Row, call: Option<&Call>) {
        let deviations = Deviation::at_step(row, call);
        self.matched += usize::from(row.status == Status::Match && deviations.is_empty());
        for deviation in deviations {
            count_deviation(&mut self.instead, deviation);
        }
    }
}

impl Source {
    fn of(value: &Value, task: &Task, materials: &Materials) -> Self {
        let text = value.text();
        if matches!(value, Value::Bool(_)) || text.len() < MIN_TRACED_LENGTH {
            return Self::Untraceable;
        }
        let mut databases = materials.databases.iter();
        match findings::given_by_task(task, &text) {
            Some(part) => Self::Given(part),
            None if databases.any(|database| database.content.has(&text)) => Self::Database,
            None if findings::is_in_state(task, &text) => Self::Database,
            None => Self::Unknown,
        }
    }
}

impl Deviation {
    fn at_step(row: &Row, call: Option<&Call>) -> Vec<Self> {
        let Some(call) = call else {
            return vec![Self::Skipped];
        };
        match row.status {
            Status::Match if call.failed => vec![Self::Failed],
            Status::Match => Vec::new(),
            Status::Substituted => vec![Self::Substituted(call.tool)],
            _ => row
                .changes
                .iter()
                .take(MAX_CHANGES)
                .map(|change| Self::Changed(describe(change)))
                .collect(),
        }
    }
}

/// A run's distinct consequential deviations from the plan, in words.
fn deviations(comparison: &Comparison, run: &Run) -> Vec<String> {
    let mut deviations = BTreeSet::new();
    for row in comparison.rows.iter().filter(|row| row.consequential) {
        let call = row.at.and_then(|at| run.steps[at].call());
        match row.step {
            Some(step) => {
                deviations.extend(Deviation::at_step(row, call).iter().map(|deviation| {
                    match deviation {
                        Deviation::Skipped => format!("they left out step {}", step),
                        _ => format!("at step {} they {deviation}", step),
                    }
                }))
            }
            None => deviations.extend(call.map(|call| format!("they also called {}", call.tool))),
        }
    }
    deviations.into_iter().collect()
}

impl CheckpointEvidence {
    /// Counts the chosen rater's verdicts or, if it gave none (as tau2's harness on assertions), everyone else's.
    fn of(checkpoint: &Checkpoint, ratings: &[Rating], rater: Option<RaterId>) -> Self {
        let is_verdict = |rating: &&Rating| {
            rating.checkpoint == Some(checkpoint.id) && !rating.rater.is_stored()
        };
        let mut verdicts: Vec<&Rating> = ratings.iter().filter(is_verdict).collect();
        let is_chosen = |rating: &&Rating| Some(rating.rater.id()) == rater;
        if verdicts.iter().any(is_chosen) {
            verdicts.retain(is_chosen);
        }
        let scores: Vec<f64> = verdicts
            .iter()
            .filter_map(|rating| verdict::score(&rating.value))
            .collect();
        Self {
            met: scores.iter().filter(|&&score| score > 0.0).count(),
            verdicts: scores.len(),
        }
    }
}

fn count_deviation(counts: &mut Vec<DeviationCount>, deviation: Deviation) {
    counts.push(DeviationCount { deviation, runs: 1 });
}

fn merge_equal(counts: &mut Vec<DeviationCount>) {
    counts.sort_by(|a, b| a.deviation.cmp(&b.deviation));
    counts.dedup_by(|later, kept| {
        let is_same = later.deviation == kept.deviation;
        if is_same {
            kept.runs += later.runs;
        }
        is_same
    });
}

fn describe(change: &Change) -> String {
    let path = &change.path;
    let actual = shown(change.actual.as_ref());
    match change.kind {
        ChangeKind::Missing => format!("left out `{path}`"),
        ChangeKind::Extra => format!("added `{path}` {actual}"),
        ChangeKind::Order => format!("sent `{path}` in another order"),
        ChangeKind::Value | ChangeKind::Type => format!(
            "sent `{path}` {actual}, the plan says {}",
            shown(change.expected.as_ref())
        ),
    }
}

fn shown(value: Option<&Value>) -> String {
    value.map_or(String::new(), |value| {
        fit(&value.to_string(), VALUE_COLUMNS)
    })
}
