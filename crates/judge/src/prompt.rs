//! A case as prompts, with its text fenced off as data.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use minijinja::{Environment, UndefinedBehavior, context};
use runjury_model::{Scale, json, short_hash};
use serde_json::{Map, Value, json};

use super::case::Case;
use super::rubric::{JudgeQuestion, Rubric, RubricKind};

const REPLY: &str = "Reply with one JSON object and nothing else. Give each question's id as a key, with your reason, \
    the numbers of the steps that you relied on, and then your value:";
const TAKE_NOTES: &str = "Do not answer yet. In plain text, note what this part shows about these questions, \
    with the numbers of the steps. You will read the later parts with only your notes.";
const EARLIER_NOTES: &str = "Your notes on the earlier parts:";
/// The wording that is added to any template.
pub(super) const FIXED_WORDING: [&str; 3] = [REPLY, TAKE_NOTES, EARLIER_NOTES];

const MAX_PARTS: usize = 200;
const MIN_NOTE_LENGTH: usize = 300;

/// As much of a case as one prompt holds.
pub(super) struct Part {
    /// The part's number, counted from 1.
    pub number: usize,
    pub of: usize,
    text: String,
    /// The questions that are answered in this part. If there are none, the judge only takes notes.
    pub questions: Vec<JudgeQuestion>,
}

impl Rubric {
    /// Splits a case into parts, between steps unless one step alone is too long. A step is rated in
    /// the part where it ends, and everything else in the last.
    pub(super) fn parts(&self, case: &Case) -> Result<Vec<Part>> {
        let mut texts = vec![String::new()];
        let mut filled = 0;
        let mut part_of_step = Vec::new();
        for section in &case.sections {
            let body = Vec::from_iter(section.body.chars());
            let room = self
                .max_chars
                .saturating_sub(section.heading.len())
                .max(self.max_chars / 2);
            let mut pieces = body.chunks(room);
            for at in 0..pieces.len().max(1) {
                let continued = if at > 0 { ", continued" } else { "" };
                let piece = format!(
                    "[{}{continued}]\n{}\n",
                    section.heading,
                    String::from_iter(pieces.next().unwrap_or_default())
                );
                let length = piece.chars().count();
                if filled > 0 && filled + length > self.max_chars {
                    texts.push(String::new());
                    filled = 0;
                }
                let last = texts.len() - 1;
                texts[last] += &piece;
                filled += length;
            }
            part_of_step.push(texts.len());
        }
        let of = texts.len();
        ensure!(
            of <= MAX_PARTS,
            "it would be read in {of} parts, and the limit is {MAX_PARTS}; raise --max-chars"
        );
        let part_of = |ask: &JudgeQuestion| ask.step.map_or(of, |step| part_of_step[step]);
        let part = |(text, number): (String, usize)| {
            let questions = case
                .questions
                .iter()
                .filter(|ask| part_of(ask) == number)
                .cloned()
                .collect();
            Part {
                number,
                of,
                text,
                questions,
            }
        };
        let mut parts = Vec::from_iter(texts.into_iter().zip(1..).map(part));
        while parts.last().is_some_and(|part| part.questions.is_empty()) {
            parts.pop();
        }
        Ok(parts)
    }

    /// Refuses a template that does not parse, or that shows the judge nothing to rate.
    pub fn check_template(&self) -> Result<()> {
        let templates = Environment::new();
        let used = templates
            .template_from_str(self.template())
            .context("the prompt template is faulty")?
            .undeclared_variables(false);
        let needed = if self.kind == RubricKind::Task {
            "reference"
        } else {
            "answer"
        };
        ensure!(
            used.contains("transcript") || used.contains(needed),
            "the template shows the judge nothing; put {{{{ transcript }}}} in it"
        );
        Ok(())
    }

    /// The most characters that are kept of the reply to one part.
    fn note_length(&self, part: &Part) -> usize {
        (self.max_chars / 2 / part.of).max(MIN_NOTE_LENGTH)
    }

    pub(super) fn note(&self, part: &Part, reply: &str) -> String {
        let kept = shortened(reply.trim(), self.note_length(part));
        format!("[part {}]\n{kept}\n", part.number)
    }

    pub(super) fn prompt(
        &self,
        case: &Case,
        part: &Part,
        notes: &str,
        pass: usize,
    ) -> Result<String> {
        let fence = Fence::around(&[
            &case.instruction,
            case.reference.as_deref().unwrap_or_default(),
            &part.text,
            &case.answer,
            notes,
        ]);
        let mut prompt = self.body(case, part, &fence)? + &self.guidelines_text();
        if part.of > 1 {
            prompt += &format!(
                "\n\nThat is part {} of {} of the record.",
                part.number, part.of
            );
        }
        if !notes.is_empty() {
            prompt += &format!(" {EARLIER_NOTES}\n{}", fence.enclose(notes));
        }
        let mut order = Vec::from_iter(if part.questions.is_empty() {
            &case.questions
        } else {
            &part.questions
        });
        if self.kind == RubricKind::Dimensions {
            order.sort_by_key(|ask| {
                short_hash(|hasher| json::hash_text(hasher, &format!("{pass}{}", ask.id)))
            });
        }
        prompt += "\n\nQuestions:\n";
        for ask in &order {
            prompt += &format!("- {}: {}\n", ask.id, ask.text);
        }
        if part.questions.is_empty() {
            return Ok(format!(
                "{prompt}\n{TAKE_NOTES} Keep within {} characters.",
                self.note_length(part)
            ));
        }
        let fields = r#"{"reason": "...", "steps": [...], "value": ...}"#;
        let mut shape = order.iter().map(|ask| format!("{:?}: {fields}", ask.id));
        Ok(format!("{prompt}\n{REPLY}\n{{{}}}", shape.join(", ")))
    }

    fn body(&self, case: &Case, part: &Part, fence: &Fence) -> Result<String> {
        let brief = |text: &str| fence.enclose(&shortened(text, self.max_chars));
        let values = context! {
            fence => fence.0.as_str(),
            instruction => brief(&case.instruction),
            reference => case.reference.as_deref().map(brief).unwrap_or_default(),
            transcript => fence.enclose(&part.text),
            answer => brief(&case.answer),
        };
        let mut templates = Environment::new();
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        let body = templates.render_str(self.template(), values);
        body.context("the prompt template is faulty; it may use instruction, reference, transcript, answer and fence")
    }
}

impl Part {
    /// The JSON Schema of the reply, for servers that can enforce one.
    pub fn schema(&self) -> Option<Value> {
        let mut answers = Map::new();
        for ask in &self.questions {
            let value = match &ask.scale {
                Scale::Number { .. } => json!({ "type": "number" }),
                scale => json!({ "type": "string", "enum": scale.labels() }),
            };
            let steps = json!({ "type": "array", "items": { "type": "integer" } });
            let fields = [
                ("reason".into(), json!({ "type": "string" })),
                ("steps".into(), steps),
                ("value".into(), value),
            ];
            answers.insert(ask.id.clone(), closed_object(Map::from_iter(fields)));
        }
        (!answers.is_empty()).then(|| closed_object(answers))
    }
}

/// The schema of an object with exactly these properties.
fn closed_object(properties: Map<String, Value>) -> Value {
    let required = Vec::from_iter(properties.keys());
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

/// A tag around untrusted text. It is named after the text's hash, so that the text cannot close it.
pub(super) struct Fence(String);

impl Fence {
    pub fn around(texts: &[&str]) -> Self {
        let hash = short_hash(|hasher| {
            for text in texts {
                json::hash_text(hasher, text);
            }
        });
        Self(format!("data-{:08x}", hash >> 32))
    }

    pub fn enclose(&self, text: &str) -> String {
        format!("<{0}>\n{1}\n</{0}>", self.0, text.trim_end())
    }
}

pub(super) fn shortened(text: &str, most: usize) -> String {
    let length = text.chars().count();
    if length <= most {
        return text.into();
    }
    let half = most / 2;
    let head: String = text.chars().take(half).collect();
    let tail: String = text.chars().skip(length - half).collect();
    format!(
        "{head}\n[... {} characters left out ...]\n{tail}",
        length - 2 * half
    )
}

#[cfg(test)]
mod tests {
    use runjury_model::{Body, Call, Codebook, Run};

    use super::*;

    fn long_case(kind: RubricKind) -> (Rubric, Case) {
        let rubric = Rubric {
            kind,
            question: None,
            template: None,
            guidelines: None,
            request_fields: String::new(),
            passes: 2,
            max_chars: 1000,
        };
        let call = |tool: &str, result: Option<String>| {
            Body::Call(Call {
                tool: tool.into(),
                result: result.map(Into::into),
                ..Call::default()
            })
            .into()
        };
        let steps = vec![
            call("first", None),
            call("read", Some("é".repeat(2500))),
            call("last_call", None),
        ];
        let run = Run {
            steps,
            ..Run::default()
        };
        let questions = rubric.questions(&run, &Codebook::default());
        (rubric, Case::of_run("r".into(), &run, questions))
    }

    #[test]
    fn a_long_run_is_read_in_parts_and_nothing_is_left_out() {
        let (rubric, case) = long_case(RubricKind::Outcome);
        let parts = rubric.parts(&case).unwrap();
        let asked = parts.iter().map(|part| part.questions.len());
        assert_eq!(asked.collect_vec(), [0, 0, 0, 1]);
        let accents = parts.iter().map(|part| part.text.matches('é').count());
        assert_eq!(accents.sum::<usize>(), 2500);
        let last = rubric
            .prompt(&case, &parts[3], "step 2 found nothing", 0)
            .unwrap();
        assert!(
            last.contains("part 4 of 4")
                && last.contains("step 2 found nothing")
                && last.contains("last_call")
        );
    }

    #[test]
    fn a_step_is_rated_in_the_part_where_it_ends() {
        let (rubric, case) = long_case(RubricKind::Steps);
        let rated = rubric.parts(&case).unwrap().into_iter().map(|part| {
            let steps = part.questions.iter().filter_map(|ask| ask.step);
            steps.map(usize::from).collect_vec()
        });
        assert_eq!(Vec::from_iter(rated), [vec![1], vec![], vec![], vec![2, 3]]);
    }

    #[test]
    fn dimensions_are_shuffled_in_each_pass() {
        let (rubric, case) = long_case(RubricKind::Dimensions);
        let parts = rubric.parts(&case).unwrap();
        let [first, second] = [0, 1].map(|pass| rubric.prompt(&case, &parts[3], "", pass).unwrap());
        assert!(first != second && first.len() == second.len());
    }
}
