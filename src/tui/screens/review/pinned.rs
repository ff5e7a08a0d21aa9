//! What can be kept in view below the run.

use runjury_core::report::runs::citations;
use runjury_core::{RunIndex, Session};
use runjury_model::{Body, RaterKind, Run, StepIndex};

use super::content;
use super::reading::AnalysedRun;
use super::verdicts::other_ratings;
use crate::tui::overlay::Choice;
use crate::tui::screen::Setting;
use crate::tui::theme::{Mark, Tone};
use crate::tui::widgets::{Fold, Outline};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pin {
    Policy,
    Instruction,
    /// A step's text or, for a call, its result.
    Step(StepIndex),
    Reasons,
}

impl Pin {
    pub fn title(self) -> String {
        match self {
            Self::Policy => "Policy".into(),
            Self::Instruction => "Instruction".into(),
            Self::Step(at) => format!("Step {}", at),
            Self::Reasons => "Reasons".into(),
        }
    }

    /// The choices of what to pin, given the focused step and the current pin.
    pub fn choices(
        run: &Run,
        step: Option<StepIndex>,
        current: Option<Self>,
    ) -> Vec<Choice<Setting>> {
        let choice = |pin: Self, about: &str| {
            Choice::new(pin.title().to_lowercase(), about, Setting::Pin(Some(pin)))
        };
        let mut choices = Vec::from_iter(
            current.map(|_| Choice::new("nothing", "closes the pane", Setting::Pin(None))),
        );
        if run.policy().next().is_some() || run.task.context.is_some() {
            choices.push(choice(
                Self::Policy,
                "the system prompt and the task's context",
            ));
        }
        choices.extend(step.map(|at| choice(Self::Step(at), "its text or result")));
        choices.push(choice(Self::Instruction, "what the task asks"));
        choices.push(choice(Self::Reasons, "what judges and colleagues said"));
        choices
    }

    pub fn describe(
        self,
        outline: &mut Outline,
        index: RunIndex,
        reading: &AnalysedRun,
        session: &Session,
    ) {
        let run = &reading.run;
        match self {
            Self::Policy => describe_policy(outline, run),
            Self::Instruction => {
                outline.prose(run.instruction());
                let precise = run.task.precise_instruction.as_deref();
                outline.passage("Precise instruction", precise);
            }
            Self::Step(at) => match at.get(&run.steps).map(|step| &step.body) {
                Some(Body::Call(call)) => content::describe_result(outline, call),
                Some(Body::Message { text, .. }) => outline.prose(text),
                None => outline.line("The run no longer has this step.", Tone::Dim),
            },
            Self::Reasons => describe_reasons(outline, index, run, session),
        }
    }
}

fn describe_policy(outline: &mut Outline, run: &Run) {
    for rules in run.policy() {
        outline.prose(rules);
    }
    match &run.task.context {
        Some(context) => outline.section("Context", Fold::Open, |outline| outline.value(context)),
        None if run.policy().next().is_none() => {
            outline.line("This run has no system prompt.", Tone::Dim)
        }
        None => {}
    }
}

/// Describes the other raters' verdicts and reasons: the judge under study first, then other judges, then the rest.
fn describe_reasons(outline: &mut Outline, index: RunIndex, run: &Run, session: &Session) {
    let mut ratings = other_ratings(index, session);
    ratings.retain(|rating| rating.note.is_some() || !rating.question.is_about_failure());
    if ratings.is_empty() {
        return outline.line("No one else's verdict on this run is in view.", Tone::Dim);
    }
    let studied = session.navigation().last_viewed_judge;
    ratings.sort_by_key(|rating| {
        (
            Some(rating.rater.name) != studied,
            rating.rater.kind != RaterKind::Judge,
            rating.rater.name.as_str(),
        )
    });
    for theirs in ratings.chunk_by(|a, b| a.rater.name == b.rater.name) {
        outline.section(&theirs[0].rater.name, Fold::Open, |outline| {
            for rating in theirs {
                let about = match (rating.checkpoint, rating.rated_step()) {
                    (Some(id), _) => id.to_string(),
                    (None, Some(step)) => format!("step {step}"),
                    (None, None) => rating.question.to_string(),
                };
                let cited = citations(rating, run.steps.len()).unwrap_or_default();
                let label = format!("{about}: {}  ", rating.value);
                let tone = Mark::of(Some(&rating.value)).tone;
                outline.field(&label, tone, &cited, Tone::Accent);
                if let Some(reason) = &rating.note {
                    outline.prose(reason);
                }
            }
        });
    }
}
