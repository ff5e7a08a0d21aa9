//! The failure modes, step ratings and notes on a run, by step.

use std::collections::{BTreeMap, BTreeSet};

use runjury_core::{Item, RunIndex, Session};
use runjury_model::{Name, QuestionId, StepIndex, verdict};

use super::reading::AnalysedRun;
use crate::tui::theme::Tone;

const MAX_NAMED: usize = 2;

/// A line shown under a step.
pub struct Remark {
    pub glyph: &'static str,
    pub text: String,
    pub tone: Tone,
}

impl Remark {
    fn new(glyph: &'static str, text: String, tone: Tone) -> Self {
        Self { glyph, text, tone }
    }
}

/// A run's remarks, each with its step, or `None` if it is about the whole run.
#[derive(Default)]
pub struct Remarks(Vec<(Option<StepIndex>, Remark)>);

impl Remarks {
    pub fn of(index: RunIndex, reading: &AnalysedRun, session: &Session) -> Self {
        let item = Item::Run(index);
        let mut remarks = Vec::new();
        for mode in &session.settings().codebook.failure_modes {
            for pin in session.answers(item).ticks(mode.question()) {
                let remark = Remark::new("✗", mode.name.to_string(), Tone::Bad);
                remarks.push((reading.pinned_step(pin.part), remark));
            }
        }
        remarks.extend(step_ratings(index, reading, session));
        // Notes on checkpoints and on other questions are shown with their answers instead.
        for note in session.view(index).notes() {
            if matches!(
                note.question,
                QuestionId::Outcome | QuestionId::Note | QuestionId::Failure(_)
            ) {
                let text = if note.rater == session.me() {
                    note.line()
                } else {
                    format!("{}: {}", note.rater, note.line())
                };
                let remark = Remark::new("✎", text, Tone::Accent);
                remarks.push((note.step_in(&reading.run), remark));
            }
        }
        Self(remarks)
    }

    pub fn at(&self, step: Option<StepIndex>) -> impl Iterator<Item = &Remark> {
        self.0
            .iter()
            .filter(move |(at, _)| *at == step)
            .map(|(_, remark)| remark)
    }

    pub fn steps(&self) -> BTreeSet<StepIndex> {
        self.0.iter().filter_map(|(at, _)| *at).collect()
    }

    /// The first step that has a failure mode, a note or a rating of wrong.
    pub fn first_step(&self) -> Option<StepIndex> {
        self.0
            .iter()
            .filter(|(_, remark)| !matches!(remark.tone, Tone::Good | Tone::Dim))
            .filter_map(|(at, _)| *at)
            .min()
    }
}

/// A line for each rating of each step, with who gave it.
fn step_ratings(
    index: RunIndex,
    reading: &AnalysedRun,
    session: &Session,
) -> Vec<(Option<StepIndex>, Remark)> {
    let mut raters: BTreeMap<(StepIndex, Name), Vec<&str>> = BTreeMap::new();
    let answers = session.answers(Item::Run(index));
    for label in answers
        .labels()
        .filter(|label| label.question() == QuestionId::Step && !label.stale)
    {
        let is_in_view = label.slot() == answers.role().slot(QuestionId::Step, label.slot().part);
        if let Some((at, value)) = reading.pinned_step(label.slot().part).zip(label.value())
            && label.reviewer() == session.me()
            && is_in_view
        {
            raters.entry((at, value)).or_default().push("you");
        }
    }
    for rating in answers.others().into_iter().map(|party| party.rating) {
        if let Some(at) = rating.rated_step() {
            let names = raters.entry((at, rating.value)).or_default();
            names.push(rating.rater.name.as_str());
        }
    }
    let remark = |((at, value), mut names): ((StepIndex, Name), Vec<&str>)| {
        let (glyph, tone) = match value.as_str() {
            verdict::WRONG => ("✗", Tone::Bad),
            verdict::RIGHT => ("✓", Tone::Good),
            _ => ("·", Tone::Dim),
        };
        let more = names.split_off(names.len().min(MAX_NAMED)).len();
        let more = if more > 0 {
            format!(" and {more} more")
        } else {
            String::new()
        };
        let text = format!("{value}: {}{more}", names.join(", "));
        (Some(at), Remark::new(glyph, text, tone))
    };
    raters.into_iter().map(remark).collect()
}
