//! The `[[rules]]` of a study's file.

use std::path::Path;

use anyhow::{Context, Result};
use runjury_import::source::read_text;
use runjury_model::filter::{StepFilter, TaskFilter};
use runjury_model::json::{self, Value};
use runjury_model::{Checkpoint, Rule, RuleKeys, StudyRule, text};
use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::file::take_id;
use super::{FILE_NAME, Study, TomlError, lock, replace_file};

const ID_WORDS: usize = 5;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RuleEntry {
    id: Spanned<String>,
    text: String,
    #[serde(default)]
    kind: String,
    weight: Option<f64>,
    #[serde(default)]
    gate: bool,
    #[serde(default)]
    tasks: TaskFilter,
    some: Option<StepFilter>,
    none: Option<StepFilter>,
    each: Option<StepFilter>,
    after: Option<StepFilter>,
    then: Option<StepFilter>,
    state: Option<toml::Table>,
}

pub(super) fn read(entries: Vec<RuleEntry>) -> Result<Vec<StudyRule>, TomlError> {
    let (mut rules, mut taken) = (Vec::new(), Vec::new());
    for entry in entries {
        let (id, start) = (take_id(&entry.id, &mut taken)?, entry.id.span().start);
        rules.push(
            entry
                .rule(&id)
                .map_err(|why| TomlError::new(start, format!("rule {id}: {why:#}")))?,
        );
    }
    Ok(rules)
}

impl RuleEntry {
    fn rule(self, id: &str) -> Result<StudyRule> {
        let state = self.state.map(|table| json::to_value(&table)).transpose()?;
        let Self {
            some,
            none,
            each,
            after,
            then,
            ..
        } = self;
        let keys = RuleKeys {
            some,
            none,
            each,
            after,
            then,
            state: state.filter(Value::is_container),
        };
        let checkpoint = Checkpoint::new(id, &self.text, self.kind.trim()).scored(
            self.weight,
            self.gate,
            keys,
        )?;
        checkpoint
            .rule
            .as_ref()
            .context("it needs some, none, each or state")?;
        Ok(StudyRule {
            checkpoint,
            tasks: self.tasks,
        })
    }
}

/// A rule to add to a study.
pub struct NewRule {
    /// What the rule asks, in words.
    pub text: String,
    pub rule: Rule,
}

/// Appends a rule to the study in `folder`, and returns its id.
pub fn add_rule(folder: &Path, new: &NewRule) -> Result<String> {
    #[derive(Serialize)]
    struct Written<'a> {
        id: &'a str,
        text: &'a str,
        #[serde(flatten)]
        keys: RuleKeys,
    }
    let id = Vec::from_iter(text::words(&new.text).into_iter().take(ID_WORDS)).join("_");
    let entry = toml::to_string(&Written {
        id: &id,
        text: &new.text,
        keys: RuleKeys::of(&new.rule),
    })?;
    let path = folder.join(FILE_NAME);
    let _lock = lock(&path).with_context(|| format!("cannot open {}", path.display()))?;
    let text = format!("{}\n\n[[rules]]\n{entry}", read_text(&path)?.trim_end());
    Study::parse(&text, Some(folder.into()))?;
    replace_file(&path, &text).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(id)
}
