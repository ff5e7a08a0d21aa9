//! The text of a task's page, with what its runs did at each step.

use std::ops::Range;

use itertools::Itertools;
use runjury_core::report::runs::citations;
use runjury_core::{Item, Label, Place, Proposal, ReviewerRole, Source, StepEvidence, TaskDetail};
use runjury_model::{PlanStep, QuestionId, StepIndex, Task, TaskKey, text};

use super::background::describe_changes;
use crate::tui::action::Action;
use crate::tui::screen::Context;
use crate::tui::theme::Tone;
use crate::tui::widgets::{Fold, Outline};

/// From this width on, the fuzzy and the precise instruction stand side by side.
const SIDE_BY_SIDE: usize = 120;
/// The most deviations listed under one plan step.
const MAX_CHOICES: usize = 4;

/// Describes a task's references, context and tools. The Review screen shares this.
pub fn describe_materials(outline: &mut Outline, task: &Task) {
    outline.passage("Reference in prose", task.plan_text.as_deref());
    outline.passage("Reference answer", task.expected_answer.as_deref());
    if let Some(context) = &task.context {
        outline.section("Context", Fold::Open, |outline| outline.value(context));
    }
    if task.tools().is_empty() {
        return;
    }
    let title = format!("Tools ({})", task.tools().len());
    outline.section(&title, Fold::Closed, |outline| {
        for tool in task.tools() {
            let description = tool.description.as_deref().unwrap_or_default();
            let label = format!("{} ", tool.name);
            outline.field(&label, Tone::Accent, description, Tone::Plain);
            outline.nest(Fold::Closed, |outline| {
                for value in tool.schema.iter().chain(&tool.annotations) {
                    outline.value(value);
                }
            });
        }
    });
}

/// The plan step or checkpoint that a line's tag stands for. Tags number the steps first, then the checkpoints.
pub fn tagged_place(task: &Task, tag: usize) -> Option<Place> {
    let plan = task.plan.as_deref().unwrap_or_default();
    match tag.checked_sub(plan.len()) {
        None => Some(Place::step(
            plan.iter().map(PlanStep::content_hash),
            StepIndex::new(tag),
        )),
        Some(at) => task.checkpoints().get(at).map(Place::checkpoint),
    }
}

/// The tag of the first run, which follows the tags of the plan steps and checkpoints.
pub fn first_run_tag(task: &Task) -> usize {
    task.plan.as_ref().map_or(0, Vec::len) + task.checkpoints().len()
}

/// Writes a task's page into an outline.
pub struct Page<'a> {
    pub key: TaskKey,
    pub detail: &'a TaskDetail,
    pub labels: &'a [Label],
    pub width: usize,
    pub cx: &'a Context,
}

impl Page<'_> {
    pub fn outline(&self) -> Outline {
        let mut outline = Outline::default();
        outline.width = self.width;
        let TaskDetail {
            audit, evidence, ..
        } = self.detail;
        if !audit.score.reasons.is_empty() {
            let label = format!("score {:.2} ", audit.score.value);
            let reasons = audit.score.reasons.join(" ");
            outline.field(&label, Tone::Accent, &reasons, Tone::Plain);
        }
        for flag in &audit.flags {
            let label = format!("⚑ {} ", flag.kind);
            outline.field(&label, Tone::Warn, &flag.text(), Tone::Plain);
        }
        self.describe_labels(&mut outline);
        self.describe_judges(&mut outline);
        self.describe_proposals(&mut outline);
        self.describe_versions(&mut outline);
        self.describe_instructions(&mut outline);
        self.describe_named_records(&mut outline);
        self.describe_plan(&mut outline);
        self.describe_checkpoints(&mut outline);
        self.describe_rules(&mut outline);
        self.describe_runs(&mut outline, first_run_tag(&evidence.task));
        describe_materials(&mut outline, &evidence.task);
        outline
    }

    fn describe_labels(&self, outline: &mut Outline) {
        let session = &self.cx.session;
        let is_ruling = session.answers(Item::Task(self.key)).role() == ReviewerRole::Adjudicator;
        for label in self
            .labels
            .iter()
            .filter(|label| !label.answer().is_empty())
        {
            let answer = label.answer();
            let is_in_heading =
                matches!(label.question(), QuestionId::Task | QuestionId::Reason(_))
                    && label.reviewer() == session.me()
                    && !label.stale
                    && answer.note.is_empty();
            if is_in_heading && !is_ruling {
                continue;
            }
            let who = if is_ruling {
                "a reviewer"
            } else {
                label.reviewer().as_str()
            };
            let part = match (label.slot().part.checkpoint(), answer.step) {
                (Some(id), _) => format!(" {id}"),
                (None, Some(step)) => format!(" step {step}"),
                (None, None) => String::new(),
            };
            let state = match (label.stale, label.concurrent.is_empty()) {
                (true, _) => " (stale)",
                (false, false) => " (concurrent)",
                (false, true) => "",
            };
            let said = format!(
                "{}{part}: {}{state}  {}",
                label.question(),
                answer.value.unwrap_or_default(),
                answer.note
            );
            outline.field(&format!("{who}  "), Tone::Dim, &said, Tone::Plain);
        }
    }

    fn describe_judges(&self, outline: &mut Outline) {
        for (rating, state) in self.cx.session.task(self.key).judged() {
            let heading = format!("judge {}: {}{state}  ", rating.rater.name, rating.value);
            let mut reason = rating.note.as_deref().unwrap_or_default().to_owned();
            reason.extend(
                citations(&rating, self.detail.evidence.steps.len())
                    .map(|cited| format!(" ({cited})")),
            );
            outline.field(&heading, Tone::Accent, &reason, Tone::Plain);
        }
    }

    fn describe_proposals(&self, outline: &mut Outline) {
        let proposals = self.cx.session.task(self.key).proposals();
        let rivals = proposals
            .iter()
            .filter(|proposal| !proposal.is_stale)
            .count();
        if rivals > 1 {
            let choose = self.cx.key(Action::AcceptProposal);
            outline.line(
                &format!("{rivals} corrections conflict. {choose} chooses one."),
                Tone::Warn,
            );
        }
        for Proposal {
            author,
            changes,
            is_in_force,
            is_stale,
        } in proposals
        {
            let state = if is_in_force {
                "in force for you"
            } else if is_stale {
                "stale since the task changed"
            } else {
                "proposed"
            };
            let title = format!("Correction by {author}, {state}");
            let mut corrected = self.detail.original.clone();
            corrected.overlay(&changes);
            outline.section(&title, Fold::Open, |outline| {
                describe_changes(outline, &self.detail.original.changes_to(&corrected))
            });
        }
    }

    fn describe_instructions(&self, outline: &mut Outline) {
        let task = &self.detail.evidence.task;
        if let (Some(fuzzy), Some(precise)) = (&task.instruction, &task.precise_instruction)
            && self.width >= SIDE_BY_SIDE
        {
            let both = side_by_side(fuzzy, precise, self.width);
            return outline.passage("Instruction: as the agent sees it │ precise", Some(&both));
        }
        outline.passage("Instruction", task.instruction.as_deref());
        outline.passage("Precise instruction", task.precise_instruction.as_deref());
    }

    fn wrong_mark(&self, tag: usize) -> &'static str {
        let Some(place) = tagged_place(&self.detail.evidence.task, tag) else {
            return "";
        };
        let answers = self.cx.session.answers(Item::Task(self.key));
        match answers.mine(QuestionId::Wrong, place.part).value {
            Some(_) => "  ✗ marked wrong",
            None => "",
        }
    }

    fn describe_plan(&self, outline: &mut Outline) {
        let Some(plan) = &self.detail.evidence.task.plan else {
            return;
        };
        let title = if plan.is_empty() {
            "Plan: change nothing"
        } else {
            "Plan"
        };
        outline.section(title, Fold::Open, |outline| {
            for (at, step) in plan.iter().enumerate() {
                outline.tag = Some(at);
                let seen = self.detail.evidence.steps.get(at);
                self.describe_step(outline, at, step, seen.unwrap_or(&StepEvidence::default()));
            }
        });
        outline.tag = None;
    }

    fn describe_step(
        &self,
        outline: &mut Outline,
        at: usize,
        step: &PlanStep,
        seen: &StepEvidence,
    ) {
        let compared = self.detail.evidence.compared;
        let is_call = !step.choices.is_empty();
        let mut remarks = Vec::new();
        if is_call && compared > 0 {
            remarks.push(format!("matched by {} of {compared} runs", seen.matched));
        }
        if step.optional {
            remarks.push("optional".into());
        }
        if !step.after.is_empty() {
            remarks.push(format!("after {}", step.after.iter().join(", ")));
        }
        if is_call {
            remarks.extend(step.note.clone());
        }

        let is_never_matched = compared > 0 && seen.matched == 0 && step.is_required();
        let title = format!("{} {}  ", at + 1, text::fit(&step.title(), 200));
        let remarks = remarks.join(" · ") + self.wrong_mark(at);
        let tone = if is_never_matched {
            Tone::Bad
        } else {
            Tone::Dim
        };
        outline.field(&title, Tone::Accent, &remarks, tone);
        outline.nest(Fold::Open, |outline| {
            for choice in seen.instead.iter().take(MAX_CHOICES) {
                outline.line(
                    &format!("{} of {compared} runs {}", choice.runs, choice.deviation),
                    Tone::Warn,
                );
            }
            for planned in &seen.values {
                let record = self.record_place(&planned.value.text());
                let source = match planned.source {
                    Source::Given(place) => Some(format!("given in the {place}")),
                    Source::Discovered => Some("to be discovered".into()),
                    Source::Database if record.is_some() => None,
                    Source::Database => Some("in the database".into()),
                    Source::Untraceable => None,
                    Source::Placeholder => Some("a placeholder, not a fixed value".into()),
                    Source::Unknown => Some("not given; to be worked out or discovered".into()),
                };
                let remarks = source.into_iter().chain(record).join(" · ");
                let value = format!(
                    "{} = {}  ",
                    planned.path,
                    text::fit(&planned.value.to_string(), 60)
                );
                outline.field(&value, Tone::Plain, &remarks, Tone::Dim);
                self.nest_record(outline, &planned.value.text());
            }
        });
    }

    fn describe_checkpoints(&self, outline: &mut Outline) {
        let evidence = &self.detail.evidence;
        if evidence.checkpoints.is_empty() {
            return;
        }
        outline.section("Checkpoints", Fold::Open, |outline| {
            let checkpoints = evidence
                .task
                .checkpoints()
                .iter()
                .zip(&evidence.checkpoints);
            for ((checkpoint, seen), tag) in checkpoints.zip(evidence.steps.len()..) {
                outline.tag = Some(tag);
                let mut label = format!("{} ", checkpoint.id);
                if seen.verdicts > 0 {
                    label += &format!("met in {} of {} verdicts  ", seen.met, seen.verdicts);
                }
                let tone = if seen.verdicts > 0 && seen.met == 0 {
                    Tone::Bad
                } else {
                    Tone::Accent
                };
                let text = format!("{}{}", checkpoint.text, self.wrong_mark(tag));
                outline.field(&label, tone, &text, Tone::Plain);
            }
        });
        outline.tag = None;
    }
}

fn side_by_side(left: &str, right: &str, width: usize) -> String {
    let column = width / 2 - 6;
    let [left, right] = [left, right].map(|text| {
        let text = text::clean(text);
        let line = |range: Range<usize>| text[range].to_owned();
        Vec::from_iter(text::wrap(&text, column).into_iter().map(line))
    });
    let line = |at: usize| {
        let [left, right] = [&left, &right].map(|lines| lines.get(at).map_or("", String::as_str));
        format!("{} │ {right}", text::pad(left, column))
    };
    (0..left.len().max(right.len())).map(line).join("\n")
}
