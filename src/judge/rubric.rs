//! What a judge is asked, and how its reply is read.

use anyhow::{Context, Result};
use minijinja::{Environment, UndefinedBehavior, context};

use crate::json::{self, Document};
use crate::model::{Codebook, Name, Question, Run, Scale, question, short_hash, verdict};
use crate::report::runs;

const TEMPLATE: &str = include_str!("prompt.txt");
const REPLY: &str = r#"Reply with one JSON object and nothing else. Give each question's id as a key, with your reason and then your value:"#;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    /// Pass or fail
    Outcome,
    /// Each checkpoint at 0, 0.5 or 1, as in MCP-Persona
    Checkpoints,
    /// Result and trajectory on five levels against the reference, as in LiveMCP-101
    Levels,
    /// MCP-Bench's six dimensions, shuffled and averaged over several passes
    Dimensions,
    /// The failure modes of the study's codebook
    FailureModes,
}

pub struct Rubric {
    pub kind: Kind,
    pub template: Option<String>,
    pub passes: usize,
    /// The most characters of a transcript that a prompt holds.
    pub max_chars: usize,
}

pub struct Ask {
    /// The key in the reply.
    id: String,
    pub question: Name,
    pub checkpoint: Option<Name>,
    text: String,
    scale: Scale,
}

impl Ask {
    fn new(id: &str, question: &str, text: String) -> Self {
        let scale = Question::built_in(question).map_or(Scale::Categories(Vec::new()), |known| known.scale);
        Self { id: id.into(), question: question.into(), checkpoint: None, text, scale }
    }

    /// The mean of several passes on a number scale, and otherwise their commonest value.
    pub fn combine(&self, values: impl Iterator<Item = Name> + Clone) -> Name {
        let mean = crate::stats::mean(values.clone().filter_map(|value| verdict::score(&value)));
        let commonest = || {
            values
                .clone()
                .min_by_key(|value| std::cmp::Reverse(values.clone().filter(|other| other == value).count()))
        };
        match (&self.scale, mean) {
            (Scale::Number { .. }, Some(mean)) => ((mean * 1e4).round() / 1e4).to_string().into(),
            _ => commonest().unwrap_or_default(),
        }
    }
}

impl Rubric {
    /// Changes with anything that changes the prompts, so that two versions of a judge never mix.
    pub fn version(&self, codebook: &Codebook) -> String {
        let mut example = Run::default();
        example.task.checkpoints = Some(vec![crate::model::Checkpoint::new("", "", "")]);
        let asked: Vec<_> = self.asks(&example, codebook).into_iter().map(|ask| ask.text).collect();
        let all = format!(
            "{}{REPLY}{asked:?}{}/{}",
            self.template.as_deref().unwrap_or(TEMPLATE),
            self.passes,
            self.max_chars
        );
        let name = clap::ValueEnum::to_possible_value(&self.kind)
            .map(|value| value.get_name().to_owned())
            .unwrap_or_default();
        format!("{name}-{:06x}", short_hash(|hasher| json::hash_text(hasher, &all)) >> 40)
    }

    pub fn asks(&self, run: &Run, codebook: &Codebook) -> Vec<Ask> {
        let whole = |id: &str, text: String| Ask::new(id, id, text);
        match self.kind {
            Kind::Outcome => vec![whole(question::OUTCOME, r#"Did the agent do all that the task asks? Value: "pass" or "fail"."#.into())],
            Kind::Checkpoints => {
                let ask = |c: &crate::model::Checkpoint| {
                    let text = format!("Is this checkpoint met: {:?}? Value: 1 if fully, 0.5 if partly, 0 if not.", c.text.as_str());
                    Ask { checkpoint: Some(c.id), ..Ask::new(&c.id, question::CHECKPOINT, text) }
                };
                run.task.checkpoints().iter().map(ask).collect()
            }
            Kind::Levels => [
                (question::RESULT, "How does the final answer compare with the reference? Value: 1 if it has the same substance, 0.75 for small slips, 0.5 if about half is right, 0.25 if little is, 0 if nothing is."),
                (question::TRAJECTORY, "How good are the steps taken? Value: 1 if sound and complete, 0.75 for minor gaps or waste, 0.5 if partly right, 0.25 if few steps are right, 0 if none is useful."),
            ].map(|(id, text)| whole(id, text.into())).into(),
            Kind::Dimensions => question::DIMENSIONS.map(|(id, text)| whole(id, format!("{text} Value: 1 to 10, about one point for each tenth done without a flaw."))).into(),
            Kind::FailureModes => {
                let ask = |mode: &crate::model::FailureMode| Ask::new(&mode.id, &mode.question(), format!(r#"Does the run show this failure? {}: {} Value: "yes" or "no"."#, mode.name, mode.definition));
                codebook.failure_modes.iter().map(ask).collect()
            }
        }
    }

    pub fn prompt(&self, run: &Run, asks: &[Ask], pass: usize) -> Result<String> {
        let task = &run.task;
        let plan = task.plan.iter().flatten().zip(1..).map(|(step, number)| {
            let arguments = step
                .choices
                .first()
                .and_then(|choice| choice.arguments.as_ref())
                .map(ToString::to_string)
                .unwrap_or_default();
            format!(
                "{number}. {} {arguments}{}",
                step.title(),
                if step.optional { " (optional)" } else { "" }
            )
        });
        let reference: Vec<_> = plan
            .chain(task.plan_text.clone())
            .chain(task.expected_answer.iter().map(|answer| format!("Expected answer: {answer}")))
            .collect();
        let instruction = [
            Some(run.instruction()),
            task.precise_instruction.as_deref().filter(|precise| *precise != run.instruction()),
        ];
        let parts = [
            instruction.into_iter().flatten().collect::<Vec<_>>().join("\n\nIn full: "),
            reference.join("\n"),
            self.transcript(run),
            run.final_answer().unwrap_or_default().into(),
        ];
        // The fence is named after a hash of what it holds, so that text cannot know how to close it.
        let fence = format!(
            "data-{:08x}",
            short_hash(|hasher| parts.iter().for_each(|part| json::hash_text(hasher, part))) >> 32
        );
        let [instruction, reference, transcript, answer] =
            parts.map(|part| format!("<{fence}>\n{}\n</{fence}>", shortened(&part, self.max_chars)));
        let reference = if task.plan.is_some() || task.plan_text.is_some() || task.expected_answer.is_some() {
            reference
        } else {
            String::new()
        };
        let mut templates = Environment::new();
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        let body = templates
            .render_str(self.template.as_deref().unwrap_or(TEMPLATE), context! { fence, instruction, reference, transcript, answer })
            .context("the prompt template is faulty; it may use instruction, reference, transcript, answer and fence")?;

        let mut order: Vec<&Ask> = asks.iter().collect();
        if self.kind == Kind::Dimensions {
            order.sort_by_key(|ask| {
                short_hash(|hasher| json::hash_text(hasher, &format!("{pass}{}", ask.id)))
            });
        }
        let questions: String = order.iter().map(|ask| format!("- {}: {}\n", ask.id, ask.text)).collect();
        let shape: Vec<_> =
            order.iter().map(|ask| format!(r#"{:?}: {{"reason": "...", "value": ...}}"#, ask.id)).collect();
        Ok(format!("{body}\n\nQuestions:\n{questions}\n{REPLY}\n{{{}}}", shape.join(", ")))
    }

    /// Long steps give way first, so that every call stays in view for as long as possible.
    fn transcript(&self, run: &Run) -> String {
        let steps = runs::transcript(run);
        let lengths: Vec<_> =
            steps.iter().map(|(heading, body)| (heading.len() + 60, body.chars().count())).collect();
        let fits = |each: &usize| {
            lengths.iter().map(|(heading, body)| heading + body.min(each)).sum::<usize>() <= self.max_chars
        };
        let each = std::iter::successors(Some(self.max_chars), |each| (*each > 200).then_some(each * 3 / 4))
            .find(fits)
            .unwrap_or(200);
        steps
            .iter()
            .map(|(heading, body)| format!("[{heading}]\n{}", shortened(body, each)))
            .collect::<Vec<_>>()
            .join("\n")
    }
}

fn shortened(text: &str, most: usize) -> String {
    let length = text.chars().count();
    if length <= most {
        return text.into();
    }
    let (head, tail): (String, String) =
        (text.chars().take(most / 2).collect(), text.chars().skip(length - most / 2).collect());
    format!("{head}\n[... {} characters left out ...]\n{tail}", length - most / 2 * 2)
}

/// A value and a reason for every question, or nothing. The last such object counts, since models think aloud first.
pub fn read_reply(reply: &str, asks: &[Ask]) -> Option<Vec<(Name, String)>> {
    reply.rmatch_indices('{').take(500).find_map(|(at, _)| {
        let document = Document::parse_prefix(&reply[at..]).ok()?;
        let answer = |ask: &Ask| {
            let entry = document.root().get(&ask.id);
            let value = ask
                .scale
                .read(&entry.get("value").or(entry).filled()?)
                .ok()
                .filter(|value| !verdict::is_abstention(value))?;
            Some((value, entry.get("reason").text()))
        };
        asks.iter().map(answer).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::run;

    fn rubric(kind: Kind) -> Rubric {
        Rubric { kind, template: None, passes: 2, max_chars: 1000 }
    }

    #[test]
    fn replies_are_read_strictly() {
        let asks = rubric(Kind::Outcome).asks(&Run::default(), &Codebook::default());
        for (reply, value) in [
            (
                "Hmm {not json}. ```json\n{\"outcome\": {\"reason\": \"ok\", \"value\": \"PASS\"}}\n```",
                Some("pass"),
            ),
            (r#"{"outcome": "pass"} on reflection {"outcome": false}"#, Some("fail")),
            ("It was a success.", None),
            (r#"{"outcome": {"value": "mostly"}}"#, None),
            (r#"{"outcome": {"reason": "cut"#, None),
        ] {
            assert_eq!(read_reply(reply, &asks).map(|answers| answers[0].0.as_str()), value, "{reply}");
        }
    }

    #[test]
    fn long_runs_are_shortened_visibly_and_dimensions_shuffled() {
        let run = run(&format!(
            r#""steps": [{{"tool": "read", "result": "{}"}}, {{"tool": "last_call"}}]"#,
            "word ".repeat(2000)
        ));
        let rubric = rubric(Kind::Dimensions);
        let asks = rubric.asks(&run, &Codebook::default());
        let [first, second] = [0, 1].map(|pass| rubric.prompt(&run, &asks, pass).unwrap());
        assert!(first.contains("characters left out") && first.contains("last_call") && first.len() < 4000);
        assert!(first != second && first.len() == second.len());
    }
}
