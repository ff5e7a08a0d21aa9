//! A study's settings.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Codebook, StudyRule, TaskKey, short_hash};

/// Everything that `runjury.toml` sets.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Settings {
    pub codebook: Codebook,
    pub tools: ToolRules,
    pub arguments: ArgumentRules,
    pub split: Split,
    pub review: ReviewRules,
    pub judges: JudgeCriteria,
    pub materials: Vec<MaterialPaths>,
    pub rules: Vec<StudyRule>,
}

/// Where a suite's policy, database and check script are. A path may hold `{task}`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MaterialPaths {
    /// The suite's name, with `*` as a wildcard.
    pub suite: String,
    pub policy: Option<PathBuf>,
    pub database: Option<PathBuf>,
    pub script: Option<PathBuf>,
}

/// The thresholds for validating a judge, each from 0 to 1.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct JudgeCriteria {
    /// The TPR and TNR that a judge must be shown to reach.
    pub bar: f64,
    /// The wanted half-width of the TPR and TNR intervals.
    pub precision: f64,
    /// The margin granted to the judge in the alternative annotator test.
    pub epsilon: f64,
    /// The accuracy that the jury must reach on items accepted without review.
    pub accuracy: f64,
}

impl Default for JudgeCriteria {
    fn default() -> Self {
        Self {
            bar: 0.8,
            precision: 0.05,
            epsilon: 0.15,
            accuracy: 0.95,
        }
    }
}

/// What a review demands of a reviewer.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReviewRules {
    /// A text file for reviewers, relative to the study.
    pub guidelines: Option<PathBuf>,
    /// Until the reviewer's queue is done, nothing is revealed even on request.
    pub sealed: bool,
    /// A run is done only once each of its checkpoints has a verdict.
    pub require_checkpoints: bool,
}

/// Splits the tasks into a set for tuning a judge's prompt and a set for testing it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Split {
    pub seed: u64,
    /// The share of tasks for tuning.
    pub tune: f64,
}

impl Split {
    pub const PARTS: [&'static str; 2] = ["tune", "test"];

    pub fn is_tune(self, task: TaskKey) -> bool {
        self.of(task) == Self::PARTS[0]
    }

    /// The part that a task falls in. It depends on that task and the seed alone.
    pub fn of(self, task: TaskKey) -> &'static str {
        let [tune, test] = Self::PARTS;
        let hash =
            short_hash(|hasher| _ = hasher.update(format!("{}:{task}", self.seed).as_bytes()));
        if ((hash % 10_000) as f64) < self.tune * 10_000.0 {
            tune
        } else {
            test
        }
    }
}

impl Default for Split {
    fn default() -> Self {
        Self { seed: 0, tune: 0.4 }
    }
}

/// Rules about tools. Each list holds tool names, with `*` as a wildcard.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ToolRules {
    pub read: Vec<String>,
    pub write: Vec<String>,
    pub high_risk: Vec<String>,
    /// Tools that may be called only after the user has agreed.
    pub confirm: Vec<String>,
    /// What the user says to agree, where the built-in words do not fit.
    pub confirm_words: Vec<String>,
    /// Maps a tool's alias to the name that plans use.
    pub aliases: BTreeMap<String, String>,
}

/// Rules for comparing arguments. Each list holds `path` or `tool:path`, with `*` as a wildcard.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ArgumentRules {
    pub ignore: Vec<String>,
    pub unordered: Vec<String>,
}
