//! What a study decides about tools and arguments.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Codebook;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Settings {
    pub codebook: Codebook,
    pub tools: ToolRules,
    pub arguments: ArgumentRules,
    pub split: Split,
}

/// Parts the tasks into those for tuning a judge's prompt and those for measuring it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Split {
    pub seed: u64,
    /// The share of tasks for tuning.
    pub tune: f64,
}

impl Default for Split {
    fn default() -> Self {
        Self { seed: 0, tune: 0.4 }
    }
}

/// Each list holds tool names, with `*` as a wildcard.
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
    /// Another name for a tool, and the name that plans use.
    pub aliases: BTreeMap<String, String>,
}

/// Each list holds `path` or `tool:path`, with `*` as a wildcard.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ArgumentRules {
    pub ignore: Vec<String>,
    pub unordered: Vec<String>,
}
