//! The questions that can be asked about a run or a task, and the answers that each takes.

use anyhow::{Context, ensure};
use itertools::Itertools;
use serde::Serialize;

use super::{Name, QuestionId, short_hash, verdict};
use crate::{json, text};

/// The wording of the built-in questions that come from benchmarks' rubrics.
pub mod rubric {
    use super::QuestionId;

    /// The reasons that a reviewer can give for a judge's wrong verdict.
    pub const JUDGE_ERRORS: [&str; 5] = [
        "too_strict",
        "too_lenient",
        "missed_evidence",
        "unreadable_reply",
        "flawed_task",
    ];
    /// The ratings of a task that every study offers.
    pub const TASK_RATINGS: [(&str, &str); 2] = [
        ("solvability", "Can the task be solved with these tools?"),
        ("usefulness", "Would a real user ask for this?"),
    ];
    /// The meaning of each of the five levels of the result and trajectory questions, lowest first.
    pub const LEVELS: [(QuestionId, [&str; 5]); 2] = [
        (
            QuestionId::Result,
            [
                "nothing is right",
                "little is right",
                "about half is right",
                "only small slips",
                "the same substance",
            ],
        ),
        (
            QuestionId::Trajectory,
            [
                "no step is useful",
                "few steps are right",
                "partly right",
                "minor gaps or waste",
                "sound and complete",
            ],
        ),
    ];
    /// MCP-Bench's dimensions, in pairs that make up its three groups.
    pub const DIMENSIONS: [(&str, &str); 6] = [
        (
            "task_fulfillment",
            "How many of the task's requirements were met?",
        ),
        ("grounding", "How many of the claims rest on tool output?"),
        ("tool_appropriateness", "Were the right tools picked?"),
        (
            "parameter_accuracy",
            "Were the arguments right and complete?",
        ),
        (
            "dependency_awareness",
            "Were dependencies between steps respected?",
        ),
        (
            "parallelism_and_efficiency",
            "Was waste avoided, and independent work run in parallel?",
        ),
    ];
}

/// The kind of item that a question is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum About {
    Run,
    Checkpoint,
    Step,
    Task,
}

/// The answers that a question takes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Scale {
    Categories(Vec<Name>),
    Ordered(Vec<Name>),
    Number { min: f64, max: f64 },
}

/// A question as it is put to a rater.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Question {
    pub id: QuestionId,
    pub prompt: String,
    pub about: About,
    pub scale: Scale,
}

/// A way in which runs fail.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FailureMode {
    pub id: Name,
    pub name: String,
    pub definition: String,
    /// The ids of the modes that were merged into this one, whose labels count as its own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub includes: Vec<Name>,
}

impl FailureMode {
    pub fn question(&self) -> QuestionId {
        QuestionId::Failure(self.id)
    }
}

/// The failure modes, questions and reasons that a study's reviewers choose from.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Codebook {
    pub failure_modes: Vec<FailureMode>,
    /// The questions that this study asks on top of outcome, checkpoints and failure modes.
    pub questions: Vec<Question>,
    pub task_reasons: Vec<Name>,
}

impl Scale {
    pub fn categories(labels: &[&str]) -> Self {
        Self::Categories(labels.iter().map(|&label| label.into()).collect())
    }

    pub fn ordered(labels: &[&str]) -> Self {
        Self::Ordered(labels.iter().map(|&label| label.into()).collect())
    }

    pub fn labels(&self) -> &[Name] {
        match self {
            Self::Categories(labels) | Self::Ordered(labels) => labels,
            Self::Number { .. } => &[],
        }
    }

    /// Normalises an answer to its stored spelling, without checking it against a scale.
    pub fn spelling(text: &str) -> Name {
        let text = text::keyword(text);
        match (text.as_str(), text.parse::<f64>()) {
            ("n/a" | "not applicable", _) => verdict::NOT_APPLICABLE.into(),
            ("?" | "not sure", _) => verdict::UNSURE.into(),
            (_, Ok(number)) if number.is_finite() => (number + 0.0).to_string().into(),
            _ => text.into(),
        }
    }

    /// The value on this scale that a text stands for.
    pub fn read(&self, text: &str) -> Result<Name, String> {
        let value = Self::spelling(text);
        if verdict::is_abstention(&value) {
            return Ok(value);
        }
        let labels = self.labels();
        if labels.contains(&value) {
            return Ok(value);
        }
        let meanings = verdicts_for_spelling(&value);
        let is_meant = |label: &&Name| meanings.contains(&label.as_str());
        if let Some(&label) = labels.iter().find(is_meant) {
            return Ok(label);
        }
        if let Self::Number { min, max } = *self {
            return match value.parse::<f64>() {
                Ok(number) if (min..=max).contains(&number) => Ok(value),
                _ => Err(format!("{text:?} is not a number from {min} to {max}")),
            };
        }

        let choices = labels.iter().join(", ");
        Err(format!("{text:?} is not one of {choices}"))
    }
}

/// The verdicts that a common spelling, such as `y` or `1`, may stand for.
fn verdicts_for_spelling(spelling: &str) -> &'static [&'static str] {
    match spelling {
        "1" | "true" | "t" | "y" | "yes" | "pass" | "passed" | "met" | "success" | "correct"
        | "ok" | "✓" | "是" | "通过" => &[verdict::PASS, verdict::YES],
        "0" | "false" | "f" | "n" | "no" | "fail" | "failed" | "unmet" | "not met" | "failure"
        | "incorrect" | "✗" | "否" | "失败" => &[verdict::FAIL, verdict::NO],
        "0.5" | "partly" | "partially" | "half" => &[verdict::PARTIAL],
        _ => &[],
    }
}

impl Question {
    /// Each label with what it stands for, where that is known.
    pub fn explained_labels(&self) -> Vec<(Name, &'static str)> {
        let labels = self.scale.labels();
        if let Some((_, meanings)) = rubric::LEVELS.iter().find(|(id, _)| *id == self.id) {
            return labels.iter().copied().zip(*meanings).collect();
        }
        let meaning = |at: usize| match self.scale {
            Scale::Ordered(_) if at == 0 => "the lowest",
            Scale::Ordered(_) if at + 1 == labels.len() => "the highest",
            _ => "",
        };
        labels
            .iter()
            .enumerate()
            .map(|(at, &label)| (label, meaning(at)))
            .collect()
    }

    pub fn built_in(id: QuestionId) -> Option<Self> {
        use verdict::{FAIL, NO, PARTIAL, PASS, YES};
        let yes_no = || Scale::categories(&[NO, YES]);
        let five_levels = || Scale::ordered(&["0", "0.25", "0.5", "0.75", "1"]);
        let (about, prompt, scale) = match id {
            QuestionId::Outcome => (
                About::Run,
                "Did the run solve its task?",
                Scale::categories(&[FAIL, PASS]),
            ),
            QuestionId::Checkpoint => (
                About::Checkpoint,
                "Was the checkpoint met?",
                Scale::ordered(&[FAIL, PARTIAL, PASS]),
            ),
            QuestionId::Result => (
                About::Run,
                "How much of the reference's answer does this answer give?",
                five_levels(),
            ),
            QuestionId::Trajectory => (
                About::Run,
                "How sound and complete are the steps taken?",
                five_levels(),
            ),
            QuestionId::Step => (
                About::Step,
                "Is this step right?",
                Scale::ordered(&[verdict::WRONG, verdict::NEUTRAL, verdict::RIGHT]),
            ),
            QuestionId::Failure(_) | QuestionId::NoFailure => {
                (About::Run, "Does the run show this failure mode?", yes_no())
            }
            QuestionId::JudgeError(_) => (
                About::Run,
                "Why was the judge wrong?",
                Scale::categories(&rubric::JUDGE_ERRORS),
            ),
            QuestionId::Task => (
                About::Task,
                "Should the task stay in the benchmark?",
                Scale::categories(&verdict::TASK_VERDICTS),
            ),
            QuestionId::Reason(_) => (About::Task, "Does the task have this flaw?", yes_no()),
            QuestionId::Wrong => (About::Task, "Is this part of the task wrong?", yes_no()),
            QuestionId::Named(name) => return Self::of_rubric(name),
            QuestionId::FirstError
            | QuestionId::PrimaryFailure
            | QuestionId::Reveal(_)
            | QuestionId::Note
            | QuestionId::Correction => {
                return None;
            }
        };
        Some(Self {
            id,
            prompt: prompt.into(),
            about,
            scale,
        })
    }

    /// The user's question about runs: one of the study's, found by name, or a new yes/no one with this wording.
    pub fn from_user_input(
        name: Option<&str>,
        wording: Option<&str>,
        codebook: &Codebook,
    ) -> anyhow::Result<Option<Self>> {
        const NAMING_WORDS: usize = 5;
        let from_wording = || Some(text::words(wording?).iter().take(NAMING_WORDS).join("_"));
        let Some(name) = name.map(text::keyword).or_else(from_wording) else {
            return Ok(None);
        };
        let id = QuestionId::from(name.as_str());
        let is_allowed = |c: char| c.is_alphanumeric() || "_-".contains(c);
        let is_plain = !name.is_empty() && name.chars().all(is_allowed);
        let is_own = is_plain && matches!(id, QuestionId::Named(_)) && Self::built_in(id).is_none();
        ensure!(
            is_own,
            "{name:?} cannot name a question; choose a new name of letters, digits and _"
        );
        let new = || {
            Some(Self {
                id,
                prompt: wording?.into(),
                about: About::Run,
                scale: Scale::categories(&[verdict::NO, verdict::YES]),
            })
        };
        let mut question = codebook
            .question(id)
            .or_else(new)
            .with_context(|| format!("the study has no question {name:?}; word it with --ask"))?;
        ensure!(question.about == About::Run, "{name} is not about runs");
        question.prompt = wording.map_or(question.prompt, String::from);
        Ok(Some(question))
    }

    fn of_rubric(name: Name) -> Option<Self> {
        let prompt_in =
            |list: &[(&str, &'static str)]| Some(list.iter().find(|(id, _)| name == *id)?.1);
        let (about, prompt, scale) = match prompt_in(&rubric::TASK_RATINGS) {
            Some(prompt) => (
                About::Task,
                prompt,
                Scale::ordered(&["1", "2", "3", "4", "5"]),
            ),
            None => (
                About::Run,
                prompt_in(&rubric::DIMENSIONS)?,
                Scale::Number {
                    min: 0.0,
                    max: 10.0,
                },
            ),
        };
        Some(Self {
            id: QuestionId::Named(name),
            prompt: prompt.into(),
            about,
            scale,
        })
    }
}

impl Codebook {
    /// A question of the study or a built-in one, however it is capitalised.
    pub fn question(&self, id: QuestionId) -> Option<Question> {
        let spelling = id.text();
        let is_meant = |question: &&Question| question.id.text().eq_ignore_ascii_case(&spelling);
        if let Some(own) = self.questions.iter().find(is_meant) {
            return Some(own.clone());
        }
        Question::built_in(id)
            .or_else(|| Question::built_in(text::keyword(&spelling).as_str().into()))
    }

    /// Normalises a question and its answer to their stored spellings. An undeclared question takes any answer.
    pub fn read(&self, id: QuestionId, answer: &str) -> Result<(QuestionId, Name), String> {
        let Some(known) = self.question(id) else {
            return Ok((id, Scale::spelling(answer)));
        };
        match known.scale.read(answer) {
            Ok(value) => Ok((known.id, value)),
            Err(why) => Err(format!("{id}: {why}")),
        }
    }

    /// The questions that a reviewer is asked in turn, after the verdict.
    pub fn further_questions(&self, about: About) -> Vec<Question> {
        let mut all = Vec::new();
        for (id, _) in rubric::TASK_RATINGS {
            if self.questions.iter().all(|own| own.id != id.into()) {
                all.extend(Question::built_in(id.into()));
            }
        }
        all.extend(self.questions.iter().cloned());
        all.retain(|question| question.about == about);
        all
    }

    pub fn mode(&self, id: Name) -> Option<&FailureMode> {
        self.failure_modes.iter().find(|mode| mode.id == id)
    }

    /// A failure mode's display name, or its id if the codebook no longer has it.
    pub fn name_of(&self, mode: Name) -> &str {
        self.mode(mode).map_or(mode.as_str(), |mode| &mode.name)
    }

    /// The mode that this one was merged into, or the mode itself if it was not merged.
    pub fn current_mode(&self, id: Name) -> Name {
        let mut modes = self.failure_modes.iter();
        let merged = modes.find(|mode| mode.includes.contains(&id));
        merged.map_or(id, |mode| mode.id)
    }

    /// The question that an answer counts towards, once merged failure modes are resolved.
    pub fn counted_as(&self, question: QuestionId) -> QuestionId {
        question.mode().map_or(question, |mode| {
            QuestionId::Failure(self.current_mode(mode))
        })
    }

    /// A mode of this name, with an id that no other has.
    pub fn new_mode(&self, name: &str) -> FailureMode {
        let mut stem = text::words(name).join("_");
        stem.retain(|c| c.is_alphanumeric() || c == '_');
        if stem.is_empty() || stem == "none" {
            stem.insert_str(0, "mode_");
        }
        let mut id = Name::from(&stem);
        let mut number = 1;
        while self.mode(self.current_mode(id)).is_some() {
            number += 1;
            id = format!("{stem}_{number}").into();
        }
        FailureMode {
            id,
            name: name.into(),
            definition: String::new(),
            includes: Vec::new(),
        }
    }

    /// A short hash that changes whenever a mode, question or definition does.
    pub fn version(&self) -> String {
        // Serialising plain data to a string cannot fail.
        let text = serde_json::to_string(self).unwrap_or_default();
        let hash = short_hash(|hasher| json::hash_text(hasher, &text));
        format!("{:08x}", hash >> 32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_spellings_are_understood() {
        let codebook = Codebook::default();
        for (question, answer, stored) in [
            ("outcome", " PASS ", Some("pass")),
            ("Outcome", "1.0", Some("pass")),
            ("checkpoint", "0.5", Some("partial")),
            ("checkpoint", "met", Some("pass")),
            ("failure:loop", "TRUE", Some("yes")),
            ("result", ".75", Some("0.75")),
            ("ｒｅｓｕｌｔ", "０．５", Some("0.5")),
            ("outcome", "N/A", Some("na")),
            ("outcome", "0.5", None),
            ("grounding", "11", None),
            ("undeclared", "Two ", Some("two")),
        ] {
            let read = codebook.read(question.into(), answer).ok();
            assert_eq!(read.map(|(_, value)| value.as_str()), stored, "{answer}");
        }
    }
}
