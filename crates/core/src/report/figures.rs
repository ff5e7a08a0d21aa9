//! How the figures are laid out in JSON and CSV. Each record is drawn from its figure alone, as the tables are.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use runjury_model::{Name, QuestionId, RaterId};
use serde::{Serialize, Serializer};

use super::{decision, json};
use crate::figures::{
    Agreement, Contrast, Example, Measure, ModeTable, Rank, ScoreChange, Standing,
};

#[derive(Serialize)]
struct AgreementRecord<'a> {
    question: QuestionId,
    raters: &'a [RaterId],
    group: Option<Name>,
    stats: IndexMap<String, Option<f64>>,
    labels: Option<&'a [Name]>,
    positive: Option<Name>,
    confusion: Option<Vec<&'a [f64]>>,
    undefined: Vec<String>,
    warnings: &'a [String],
    decision: Option<DecisionRecord>,
}

#[derive(Serialize)]
struct DecisionRecord {
    bar: f64,
    clearance: &'static str,
    leaning: Option<&'static str>,
    rank: Option<&'static str>,
    more_positives: Option<usize>,
    more_negatives: Option<usize>,
    sure_share: Option<f64>,
    sentences: Vec<String>,
}

impl Serialize for Agreement {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let confusion = self.confusion.as_ref();
        let undefined = self
            .stats
            .iter()
            .filter_map(|(key, figure)| Some(format!("{key}: {}", figure.err()?)));
        AgreementRecord {
            question: self.question,
            raters: &self.raters,
            group: self.group,
            stats: self
                .stats
                .iter()
                .map(|(key, figure)| (key.to_string(), figure.ok()))
                .collect(),
            labels: confusion.and(Some(&self.labels)),
            positive: self.positive,
            confusion: confusion.map(|table| table.counts.chunks(table.levels.max(1)).collect()),
            undefined: undefined.collect(),
            warnings: &self.warnings,
            decision: self.decision.as_ref().map(|decision| DecisionRecord {
                bar: decision.criteria.bar,
                clearance: decision.bar_verdict().name(),
                leaning: decision.leniency.map(|leniency| leniency.bias.name()),
                rank: decision.rank.as_ref().map(<&str as From<&Rank>>::from),
                more_positives: decision.budget.map(|budget| budget.more[0]),
                more_negatives: decision.budget.map(|budget| budget.more[1]),
                sure_share: decision.jury.map(|jury| jury.sure_share),
                sentences: decision::sentences(self),
            }),
        }
        .serialize(serializer)
    }
}

#[derive(Serialize)]
struct StandingRecord {
    #[serde(serialize_with = "json::given")]
    suite: Name,
    #[serde(serialize_with = "json::given")]
    model: Name,
    #[serde(serialize_with = "json::given")]
    variant: Name,
    group: Option<Name>,
    runs: usize,
    tasks: usize,
    corrected_tasks: usize,
    metrics: IndexMap<String, f64>,
    failure_modes: BTreeMap<Name, usize>,
    failure_modes_rater: Option<RaterId>,
    basis: Vec<MetricBasis>,
    with_rejected: Vec<MetricValue>,
    ranked_tasks: Option<usize>,
    ranked_value: Option<f64>,
}

#[derive(Serialize)]
struct MetricBasis {
    metric: Measure,
    rater: Option<RaterId>,
    runs: usize,
    left_out: usize,
    #[serde(flatten, serialize_with = "json::interval")]
    interval: Option<(f64, f64)>,
}

#[derive(Serialize)]
struct MetricValue {
    metric: Measure,
    value: f64,
}

impl Serialize for Standing {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let basis = self.metrics.iter().map(|metric| MetricBasis {
            metric: metric.measure,
            rater: metric.rater,
            runs: metric.runs,
            left_out: self.runs.len() - metric.runs,
            interval: metric.interval.map(|ends| (ends.low, ends.high)),
        });
        let with_rejected = self.with_rejected.iter().map(|metric| MetricValue {
            metric: metric.measure,
            value: metric.value,
        });
        StandingRecord {
            suite: self.suite,
            model: self.model,
            variant: self.variant,
            group: self.group,
            runs: self.runs.len(),
            tasks: self.tasks,
            corrected_tasks: self.corrected_tasks,
            metrics: self
                .metrics
                .iter()
                .map(|metric| (metric.measure.to_string(), metric.value))
                .collect(),
            failure_modes: self
                .modes
                .iter()
                .map(|(&mode, runs)| (mode, runs.len()))
                .collect(),
            failure_modes_rater: self.modes_rater,
            basis: basis.collect(),
            with_rejected: with_rejected.collect(),
            ranked_tasks: self.ranked().map(|metric| metric.tasks),
            ranked_value: self.ranked().map(|metric| metric.value),
        }
        .serialize(serializer)
    }
}

#[derive(Serialize)]
struct ContrastRecord {
    #[serde(serialize_with = "json::given")]
    suite: Name,
    metric: Option<Measure>,
    tasks: usize,
    only_base: usize,
    only_new: usize,
    difference: Option<f64>,
    #[serde(flatten, serialize_with = "json::interval")]
    interval: Option<(f64, f64)>,
    p: Option<f64>,
    regressed: Vec<Name>,
    fixed: Vec<Name>,
    changes: Vec<ScoreChangeRecord>,
}

#[derive(Serialize)]
struct ScoreChangeRecord {
    task: Name,
    base: f64,
    new: f64,
    group: Name,
}

impl Serialize for Contrast {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let ids = |score_changes: &[ScoreChange]| {
            score_changes.iter().map(|shift| shift.task.id).collect()
        };
        let changes = self.score_changes().map(|shift| ScoreChangeRecord {
            task: shift.task.id,
            base: shift.base,
            new: shift.new,
            group: shift.symptom.group(),
        });
        ContrastRecord {
            suite: self.suite,
            metric: self.measure,
            tasks: self.tasks,
            only_base: self.only_base,
            only_new: self.only_new,
            difference: self.difference,
            interval: self.interval.map(|ends| (ends.low, ends.high)),
            p: self.difference.and(Some(self.p)),
            regressed: ids(&self.regressed),
            fixed: ids(&self.fixed),
            changes: changes.collect(),
        }
        .serialize(serializer)
    }
}

#[derive(Serialize)]
struct ModeRecord<'a> {
    mode: Name,
    name: &'a str,
    definition: &'a str,
    runs: usize,
    of: usize,
    share: Option<f64>,
    #[serde(flatten, serialize_with = "json::interval")]
    interval: Option<(f64, f64)>,
    split: usize,
    by_system: Vec<SystemCount<'a>>,
    examples: &'a [Example],
    rater: RaterId,
    failures: usize,
    picked: Vec<PickedCount>,
    since_new_mode: Option<usize>,
    coverage: Option<f64>,
}

#[derive(Serialize)]
struct SystemCount<'a> {
    system: &'a str,
    runs: usize,
    of: usize,
}

#[derive(Serialize)]
struct PickedCount {
    picked: Name,
    runs: usize,
}

impl ModeTable {
    /// A record for each mode.
    pub fn records(&self) -> impl Iterator<Item = impl Serialize> {
        self.rows.iter().map(|row| {
            let systems = self.systems.iter().zip(&row.by_system);
            ModeRecord {
                mode: row.mode.id,
                name: &row.mode.name,
                definition: &row.mode.definition,
                runs: row.runs.len(),
                of: self.coded,
                share: row.share,
                interval: row.interval,
                split: row.split,
                by_system: systems
                    .map(|((system, of), &runs)| SystemCount {
                        system,
                        runs,
                        of: *of,
                    })
                    .collect(),
                examples: &row.examples,
                rater: self.rater,
                failures: self.failures,
                picked: self
                    .picked
                    .iter()
                    .map(|(&picked, &runs)| PickedCount { picked, runs })
                    .collect(),
                since_new_mode: self.saturation.map(|saturation| saturation.since_new_mode),
                coverage: self
                    .saturation
                    .and_then(|saturation| Some(saturation.coverage?.value)),
            }
        })
    }
}
