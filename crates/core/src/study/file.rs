//! The shape of `runjury.toml`, and its translation into settings.

use std::path::Path;

use runjury_import::mapping::Mapping;
use runjury_model::{
    About, ArgumentRules, Codebook, FailureMode, JudgeCriteria, MaterialPaths, Name, Question,
    QuestionId, ReviewRules, Scale, Settings, Split, ToolRules,
};
use serde::Deserialize;
use toml::Spanned;

use super::rules::{self, RuleEntry};
use super::{CODEBOOKS, TomlError};

const VERSION: i64 = 1;
const TASK_REASONS: [&str; 7] = [
    "unsolvable",
    "ambiguous",
    "unrealistic",
    "wrong_plan",
    "wrong_checkpoint",
    "leaks_answer",
    "duplicate",
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct StudyFile {
    #[serde(rename = "version")]
    _version: Option<i64>,
    codebook: Option<Spanned<String>>,
    failure_modes: Vec<ModeEntry>,
    questions: Vec<QuestionEntry>,
    task_reasons: Option<Vec<String>>,
    tools: ToolRules,
    arguments: ArgumentRules,
    split: Split,
    review: ReviewRules,
    judges: JudgeCriteria,
    materials: Vec<MaterialPaths>,
    rules: Vec<RuleEntry>,
    #[serde(alias = "mappings")]
    mapping: Vec<Spanned<toml::Table>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ModeEntry {
    id: Spanned<String>,
    name: Option<String>,
    #[serde(default)]
    definition: String,
    #[serde(default)]
    includes: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct QuestionEntry {
    id: Spanned<String>,
    prompt: Option<String>,
    kind: Option<String>,
    about: Option<String>,
    #[serde(default)]
    labels: Vec<toml::Value>,
    min: Option<f64>,
    max: Option<f64>,
}

/// Parses a study file. Mapping globs and material paths are relative to `folder`.
pub(super) fn read(text: &str, folder: &Path) -> Result<(Settings, Vec<Mapping>), TomlError> {
    let mut own = StudyFile::read(text)?;
    let mut mappings = Vec::new();
    for table in std::mem::take(&mut own.mapping) {
        let start = table.span().start;
        let mapping = Mapping::from_table(table.into_inner(), folder);
        mappings.push(mapping.map_err(|why| TomlError::new(start, why))?);
    }
    for named in &mut own.materials {
        let paths = [&mut named.policy, &mut named.database, &mut named.script];
        for path in paths.into_iter().flatten() {
            *path = folder.join(&path);
        }
    }
    Ok((settings(own, text)?, mappings))
}

fn settings(own: StudyFile, text: &str) -> Result<Settings, TomlError> {
    let base = own.base()?;
    for (name, share) in [
        ("tune", own.split.tune),
        ("bar", own.judges.bar),
        ("precision", own.judges.precision),
        ("epsilon", own.judges.epsilon),
        ("accuracy", own.judges.accuracy),
    ] {
        if !(0.0..=1.0).contains(&share) {
            return Err(TomlError::new(
                text.find(&format!("\n{name}")).map_or(0, |at| at + 1),
                format!("{name} is a share, from 0 to 1"),
            ));
        }
    }
    let task_reasons = match &own.task_reasons {
        Some(reasons) => reasons.iter().map(|reason| reason.trim().into()).collect(),
        None => TASK_REASONS.map(Name::from).into(),
    };
    let codebook = Codebook {
        failure_modes: merged(failure_modes(base.failure_modes, own.failure_modes)?, text)?,
        questions: questions(base.questions.into_iter().chain(own.questions))?,
        task_reasons,
    };
    Ok(Settings {
        codebook,
        tools: own.tools,
        arguments: own.arguments,
        split: own.split,
        review: own.review,
        judges: own.judges,
        materials: own.materials,
        rules: rules::read(own.rules)?,
    })
}

impl StudyFile {
    fn read(text: &str) -> Result<Self, TomlError> {
        // Checked first, since a newer file may have fields that would be refused with a less useful message.
        let table: toml::Table = text.parse()?;
        let version = table.get("version").and_then(toml::Value::as_integer);
        if version > Some(VERSION) {
            let offset = text.find("version").unwrap_or(0);
            return Err(TomlError::new(offset, "this study needs a newer runjury"));
        }
        Ok(toml::from_str(text)?)
    }

    /// The built-in codebook that this file adds to. With no modes at all, it gets the default ones.
    fn base(&self) -> Result<Self, TomlError> {
        let Some(name) = &self.codebook else {
            let mut base = Self::default();
            if self.failure_modes.is_empty() {
                base.failure_modes = Self::read(CODEBOOKS[0].1)?.failure_modes;
            }
            return Ok(base);
        };
        let typed = name.get_ref();
        for (known, text) in CODEBOOKS {
            if known.eq_ignore_ascii_case(typed.trim()) {
                return Self::read(text);
            }
        }
        let known = CODEBOOKS.map(|(name, _)| name).join(", ");
        let message = format!("there is no codebook {typed:?}; choose from {known}");
        Err(TomlError::new(name.span().start, message))
    }
}

/// Combines the built-in modes with the study's own, which override any with the same id.
fn failure_modes(base: Vec<ModeEntry>, own: Vec<ModeEntry>) -> Result<Vec<FailureMode>, TomlError> {
    let mut modes: Vec<FailureMode> = Vec::new();
    for entries in [base, own] {
        let mut taken = vec!["none".into()];
        for entry in entries {
            let id = take_id(&entry.id, &mut taken)?.to_lowercase();
            let name = entry.name.filter(|name| !name.trim().is_empty());
            let includes = entry.includes.iter();
            let mode = FailureMode {
                name: name.unwrap_or_else(|| id.replace('_', " ")),
                id: id.into(),
                definition: entry.definition,
                includes: includes.map(|id| id.trim().to_lowercase().into()).collect(),
            };
            match modes.iter_mut().find(|known| known.id == mode.id) {
                Some(known) => *known = mode,
                None => modes.push(mode),
            }
        }
    }
    Ok(modes)
}

/// Keeps only the modes that no other includes, each listing all that it includes, directly or not.
fn merged(mut modes: Vec<FailureMode>, text: &str) -> Result<Vec<FailureMode>, TomlError> {
    let mistake = |message: String| TomlError::new(text.find("includes").unwrap_or(0), message);
    let mut included = Vec::new();
    for &id in modes.iter().flat_map(|mode| &mode.includes) {
        if included.contains(&id) {
            return Err(mistake(format!(
                "{id} is in two lists of includes; its labels can count for only one mode"
            )));
        }
        included.push(id);
    }
    for id in included {
        let Some(at) = modes.iter().position(|mode| mode.id == id) else {
            continue;
        };
        let absorbed = modes.remove(at);
        match modes.iter_mut().find(|mode| mode.includes.contains(&id)) {
            Some(owner) => owner.includes.extend(absorbed.includes),
            None => {
                return Err(mistake(format!(
                    "{id} includes itself, directly or through another mode"
                )));
            }
        }
    }
    Ok(modes)
}

fn questions(entries: impl Iterator<Item = QuestionEntry>) -> Result<Vec<Question>, TomlError> {
    let mut taken = Vec::new();
    let mut questions = Vec::new();
    for entry in entries {
        let id = take_id(&entry.id, &mut taken)?;
        let question = entry.question(id.as_str().into());
        questions.push(question.map_err(|why| {
            TomlError::new(entry.id.span().start, format!("question {id} {why}"))
        })?);
    }
    Ok(questions)
}

pub(super) fn take_id(typed: &Spanned<String>, taken: &mut Vec<Name>) -> Result<Name, TomlError> {
    let mistake = |message| Err(TomlError::new(typed.span().start, message));
    let id = typed.get_ref().trim();
    if id.is_empty() || id.contains(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)) {
        return mistake(format!(
            "the id {id:?} may hold only letters, digits, _, - and ."
        ));
    }
    if let Some(other) = taken.iter().find(|other| other.eq_ignore_ascii_case(id)) {
        return mistake(format!("the id {other} is used twice, or is reserved"));
    }
    taken.push(id.into());
    Ok(id.into())
}

/// An error completes the sentence "question ID …".
impl QuestionEntry {
    fn question(&self, id: QuestionId) -> Result<Question, &'static str> {
        // A study may define its own question with this id, in place of the built-in one.
        let built_in = if id == QuestionId::Step {
            None
        } else {
            Question::built_in(id)
        };
        let mut question = match built_in {
            Some(_) if self.kind.is_some() => {
                return Err("is built in; remove its kind, or choose another id");
            }
            Some(known) => known,
            None => Question {
                id,
                prompt: id.to_string(),
                scale: self.scale()?,
                about: self.about()?,
            },
        };
        if let Some(prompt) = &self.prompt {
            question.prompt.clone_from(prompt);
        }
        Ok(question)
    }

    fn scale(&self) -> Result<Scale, &'static str> {
        let kind = self.kind.as_deref().unwrap_or_default();
        let kind = kind.trim().to_lowercase().replace(['/', '-', ' '], "_");
        match (kind.as_str(), self.min, self.max) {
            ("yes_no", ..) => Ok(Scale::categories(&["no", "yes"])),
            ("choice", ..) => Ok(Scale::Categories(self.labels()?)),
            ("scale", ..) => Ok(Scale::Ordered(self.labels()?)),
            ("number", Some(min), Some(max)) if min < max => Ok(Scale::Number { min, max }),
            ("number", ..) => Err("needs a min and a larger max"),
            _ => Err("needs a kind: yes_no, choice, scale or number"),
        }
    }

    fn labels(&self) -> Result<Vec<Name>, &'static str> {
        let mut labels = Vec::new();
        for typed in &self.labels {
            let label = match typed.as_str() {
                Some(text) => Scale::spelling(text),
                None => Scale::spelling(&typed.to_string()),
            };
            if labels.contains(&label) {
                return Err("lists a label twice");
            }
            labels.push(label);
        }
        if labels.len() < 2 {
            return Err("needs two or more labels");
        }
        Ok(labels)
    }

    fn about(&self) -> Result<About, &'static str> {
        let about = self.about.as_deref().unwrap_or("run");
        match about.trim().to_lowercase().as_str() {
            "run" => Ok(About::Run),
            "task" => Ok(About::Task),
            _ => Err("must be about \"run\" or \"task\""),
        }
    }
}
