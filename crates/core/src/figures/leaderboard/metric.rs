//! The benchmark metrics by name, and how their values are shown.

use std::fmt;

use runjury_model::RaterId;
use runjury_model::text::{percent, short_number};
use runjury_stats::Interval;

/// Whether a metric uses a judge's own verdict, or that verdict as its benchmark's script parsed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VerdictSource {
    Direct,
    Stored,
}

/// What a metric measures. `docs/statistics.md` defines each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde_with::SerializeDisplay)]
pub enum Measure {
    /// pass@k: at least one of k trials passes.
    PassAny(usize),
    /// pass^k: all of k trials pass.
    PassAll(usize),
    /// The standard deviation of pass@1 across trials.
    PassDeviation,
    StoredPass,
    Accuracy(VerdictSource),
    SuccessRate(VerdictSource),
    ExecutionAccuracy(VerdictSource),
    TaskSuccessRate,
    MeanResult,
    MeanTrajectory,
    /// One of MCP-Bench's dimensions, or of their groups.
    Rubric(&'static str),
    ValidToolNames,
    SchemaCompliance,
    ExecutionSuccess,
    MeanCalls,
    MeanTurns,
    MeanTokens,
    MeanCost,
}

impl Measure {
    pub const PASS: Self = Self::PassAny(1);

    pub fn is_share(self) -> bool {
        !matches!(
            self,
            Self::Rubric(_) | Self::MeanCalls | Self::MeanTurns | Self::MeanTokens | Self::MeanCost
        )
    }

    /// Whether it is about the tool calls, whatever became of the task.
    pub fn is_tool_rate(self) -> bool {
        matches!(
            self,
            Self::ValidToolNames | Self::SchemaCompliance | Self::ExecutionSuccess
        )
    }

    /// The heading in a narrow table.
    pub fn short_name(self) -> String {
        match self {
            Self::ValidToolNames => "valid tools".into(),
            Self::SchemaCompliance => "schema".into(),
            Self::ExecutionSuccess => "calls ok".into(),
            _ => self.to_string().trim_start_matches("mean_").into(),
        }
    }

    fn show(self, value: f64) -> String {
        match self {
            Self::Rubric(_) => format!("{value:.2}"),
            Self::MeanCost => format!("{value:.3}"),
            Self::MeanCalls | Self::MeanTurns | Self::MeanTokens => short_number(value),
            _ => percent(value),
        }
    }
}

/// The name in JSON output.
impl fmt::Display for Measure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, reading) = match *self {
            Self::PassAny(k) => return write!(out, "pass@{k}"),
            Self::PassAll(k) => return write!(out, "pass^{k}"),
            Self::PassDeviation => ("pass@1_std", VerdictSource::Direct),
            Self::StoredPass => ("pass@1", VerdictSource::Stored),
            Self::Accuracy(reading) => ("acc", reading),
            Self::SuccessRate(reading) => ("sr_0.8", reading),
            Self::ExecutionAccuracy(reading) => ("exec_acc", reading),
            Self::TaskSuccessRate => ("tsr", VerdictSource::Direct),
            Self::MeanResult => ("ars", VerdictSource::Direct),
            Self::MeanTrajectory => ("ats", VerdictSource::Direct),
            Self::Rubric(name) => (name, VerdictSource::Direct),
            Self::ValidToolNames => ("valid_tool_name_rate", VerdictSource::Direct),
            Self::SchemaCompliance => ("schema_compliance", VerdictSource::Direct),
            Self::ExecutionSuccess => ("execution_success_rate", VerdictSource::Direct),
            Self::MeanCalls => ("mean_calls", VerdictSource::Direct),
            Self::MeanTurns => ("mean_turns", VerdictSource::Direct),
            Self::MeanTokens => ("mean_tokens", VerdictSource::Direct),
            Self::MeanCost => ("mean_cost", VerdictSource::Direct),
        };
        match reading {
            VerdictSource::Direct => out.write_str(name),
            VerdictSource::Stored => write!(out, "{name}_stored"),
        }
    }
}

/// One system's value of a measure.
#[derive(Clone, Debug)]
pub struct Metric {
    pub measure: Measure,
    pub value: f64,
    pub interval: Option<Interval>,
    /// The rater whose verdicts the metric uses, if it uses any.
    pub rater: Option<RaterId>,
    /// The number of runs that count towards the metric.
    pub runs: usize,
}

impl Metric {
    pub fn value_text(&self) -> String {
        self.measure.show(self.value)
    }

    /// The interval with a leading space, or nothing if it has no width.
    pub fn interval_text(&self) -> String {
        match self.interval {
            Some(Interval { low, high, .. }) if low < high => {
                format!(" [{}, {}]", self.measure.show(low), self.measure.show(high))
                    .replace('%', "")
            }
            _ => String::new(),
        }
    }

    pub fn text(&self) -> String {
        self.value_text() + &self.interval_text()
    }
}
