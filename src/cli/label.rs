//! `label`: answers from a script.

use anyhow::{Result, ensure};
use clap::Args;
use runjury_core::{
    Error, ItemKind, JUDGE_PREFIX, LabelRequest, LabelTarget, Refusal, ReviewerRole,
};
use runjury_model::{StepIndex, text};

use super::source::Source;
use super::{Status, print_stderr, usage};

#[derive(Args)]
#[command(
    override_usage = "runjury label [PATH]... <--run <ID>|--task <ID>|--filter <EXPR>> [OPTIONS] <QUESTION=VALUE>..."
)]
pub struct Label {
    #[command(flatten)]
    source: Source,
    /// The run to label; with --filter instead, every run that matches is labelled in bulk
    #[arg(
        long,
        value_name = "ID",
        required_unless_present_any = ["task", "filter"],
        conflicts_with = "task"
    )]
    run: Option<String>,
    /// The task to label
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// The checkpoint that the answers are about
    #[arg(long, value_name = "ID", group = "part")]
    checkpoint: Option<String>,
    /// Pin to this step of the run, as `show` numbers them; or of the task's plan
    #[arg(long, value_name = "N", group = "part")]
    step: Option<StepIndex>,

    /// A passage of the step or of the policy that the note at --step is about
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, requires_all = ["run", "part"], conflicts_with = "checkpoint")]
    quote: Option<String>,
    /// A note to keep with the answers; with none, a note at the step or on the whole
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,
    /// Record an adjudicator's ruling, which @final reads
    #[arg(long)]
    ruling: bool,
    /// Store the answers as this judge's, as a script or an agent should
    #[arg(long, value_name = "NAME", conflicts_with = "ruling", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    judge: Option<String>,
}

impl Label {
    pub fn run(mut self) -> Result<Status> {
        // Answers and paths are both positional.
        let mut answers = Vec::new();
        for path in std::mem::take(&mut self.source.paths) {
            match path.to_string_lossy().split_once('=') {
                Some((question, value)) if !path.exists() => {
                    answers.push((question.into(), value.into()))
                }
                _ => self.source.paths.push(path),
            }
        }
        ensure!(
            !answers.is_empty() || self.note.is_some() || self.quote.is_some(),
            usage("give an answer such as outcome=fail; outcome= takes one back")
        );
        if let Some(judge) = &self.judge {
            self.source.reviewer = Some(format!("{JUDGE_PREFIX}{}", judge.trim()));
        }
        let (mut session, status) = self.source.load(ItemKind::Run)?;
        let request = LabelRequest {
            target: match (self.run, self.task) {
                (Some(id), _) => LabelTarget::Run(id),
                (None, Some(id)) => LabelTarget::Task(id),
                (None, None) => LabelTarget::Filtered,
            },
            checkpoint: self.checkpoint,
            step: self.step,
            answers,
            note: self.note,
            quote: self.quote,
            role: if self.ruling {
                ReviewerRole::Adjudicator
            } else {
                ReviewerRole::Rater
            },
        };
        // Nothing is saved unless every answer is valid.
        let (items, spared) = session
            .labeller()
            .apply_request(&request)
            .map_err(with_advice)?;
        session.save()?;
        if matches!(request.target, LabelTarget::Filtered) {
            print_stderr(format_args!(
                "Labelled {} in bulk. Agreement leaves such labels out.",
                text::count(items, "run")
            ));
        }
        if spared > 0 {
            print_stderr(format_args!(
                "Kept your own labels on {}; --run changes one.",
                text::count(spared, "run")
            ));
        }
        Ok(status)
    }
}

/// Adds to a refusal the flag that would fix it.
fn with_advice(error: Error) -> anyhow::Error {
    let advice = match error {
        Error::Refused(Refusal::WrongItemKind(_, ItemKind::Run)) => "pass --run",
        Error::Refused(Refusal::WrongItemKind(_, ItemKind::Task)) => "pass --task",
        Error::Refused(Refusal::NeedsCheckpoint) => "pass --checkpoint",
        Error::Refused(Refusal::NotOfStep(_)) => "leave out --step",
        _ => return error.into(),
    };
    usage(format!("{error}; {advice}"))
}
