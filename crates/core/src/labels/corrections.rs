//! Corrections to tasks. A reviewer's own are in force for them; a colleague's are proposals until accepted.

use std::collections::HashMap;

use anyhow::Result;
use itertools::Itertools;
use runjury_import::native;
use runjury_model::{
    Expected, Name, Plan, PlanStep, Problem, QuestionId, Rater, RaterId, Severity, StepIndex, Task,
    TaskKey, json, verdict,
};

use super::subjects::revision_name;
use super::{Answers, Dataset, Edit, Item, Label, Refusal};
use crate::store::{Answer, Part, Slot};

/// A change that a reviewer makes to a task.
///
/// A step is named by its content and never by its number, since the plan in view may belong to
/// another revision of the task than the one being corrected.
#[derive(Clone, Debug)]
pub enum Correction {
    ToggleOptional {
        step: Part,
    },
    /// Puts a call in place of one of a step's choices.
    ReplaceCall {
        step: Part,
        choice: usize,
        call: Expected,
    },
    /// Adds a step after another, or else at the start.
    InsertCall {
        after: Option<Part>,
        call: Expected,
    },
    ReplacePlan(Plan),
    /// Replaces the parts that are set in this task, and keeps the others.
    Rewrite(Box<Task>),
    /// Adopts someone's correction as my own.
    Accept(Box<Proposal>),
    /// Goes back to the task as its files give it.
    Revert,
}

/// Whose corrections are in force.
#[derive(Clone, Copy)]
pub(super) enum CorrectionsBy {
    Me,
    Team,
}

/// A correction as it was stored.
#[derive(Clone, Debug)]
pub struct Proposal {
    pub author: Name,
    /// The changed parts of the task. The others are unset.
    pub changes: Task,
    pub is_in_force: bool,
    /// The task has changed in its files since, so the correction waits to be accepted again.
    pub is_stale: bool,
}

impl Correction {
    /// The edit that stores this, or none if it changes nothing. `current` may be corrected already.
    pub(super) fn edit(self, original: &Task, current: &Task) -> Result<Option<Edit>, Refusal> {
        let author = match &self {
            Self::Accept(proposal) => Some(proposal.author),
            _ => None,
        };
        let corrected = self.apply(original, current.clone())?;
        if corrected == *current {
            return Ok(None);
        }
        // Only the parts that differ are stored, so that later changes to the others in the files still apply.
        let changes = original.corrections_in(&corrected);
        let written = json::to_string(&native::TaskFields::of(&changes))
            .map_err(|error| Refusal::Unstorable(error.to_string()))?;
        let correction = (changes != Task::default()).then_some(written);
        let answer = Answer {
            correction,
            author,
            ..Answer::default()
        };
        Ok(Some(Edit::new(Slot::whole(QuestionId::Correction), answer)))
    }

    fn apply(self, original: &Task, mut task: Task) -> Result<Task, Refusal> {
        match self {
            Self::ToggleOptional { step } => {
                let plan = task.plan.get_or_insert_default();
                let at = find_step(plan, step)?;
                plan[at].optional = !plan[at].optional;
            }
            Self::ReplaceCall { step, choice, call } => {
                let plan = task.plan.get_or_insert_default();
                let at = find_step(plan, step)?;
                let call = comparing_as_before(call, &plan[at..=at]);
                *plan[at]
                    .choices
                    .get_mut(choice)
                    .ok_or(Refusal::OtherRevision)? = call;
            }
            Self::InsertCall { after, call } => {
                let plan = task.plan.get_or_insert_default();
                let at = match after {
                    Some(step) => find_step(plan, step)? + 1,
                    None => 0,
                };
                insert_step(plan, at, PlanStep::call(call.tool, call.arguments));
            }
            Self::ReplacePlan(mut plan) => {
                for call in plan.iter_mut().flat_map(|step| &mut step.choices) {
                    *call =
                        comparing_as_before(call.clone(), task.plan.as_deref().unwrap_or_default());
                }
                task.plan = Some(plan);
            }
            Self::Rewrite(changes) => task.overlay(&changes),
            Self::Accept(proposal) => {
                task.clone_from(original);
                task.overlay(&proposal.changes);
            }
            Self::Revert => task.clone_from(original),
        }
        Ok(task)
    }
}

/// A call that is taken from a run keeps the old steps' choice of which of its tool's arguments count.
fn comparing_as_before(call: Expected, old: &[PlanStep]) -> Expected {
    let mut earlier = old.iter().flat_map(|step| &step.choices);
    let compare = earlier
        .find(|earlier| earlier.tool == call.tool)
        .and_then(|earlier| earlier.compare.clone());
    Expected { compare, ..call }
}

fn find_step(plan: &[PlanStep], step: Part) -> Result<usize, Refusal> {
    step.find(plan.iter().map(PlanStep::content_hash))
        .map(StepIndex::position)
        .ok_or(Refusal::OtherRevision)
}

fn insert_step(plan: &mut Plan, at: usize, step: PlanStep) {
    for dependency in plan.iter_mut().flat_map(|step| &mut step.after) {
        if dependency.position() >= at {
            *dependency = dependency.next();
        }
    }
    plan.insert(at, step);
}

/// The changes that a label holds, if it is a correction.
fn stored_changes(label: &Label) -> Option<Result<Task>> {
    label.answer().correction.as_deref().map(native::parse_task)
}

/// As [`stored_changes`], but skips an unreadable correction, which [`Dataset::correction_problems`] reports.
fn readable_changes(label: &Label) -> Option<Task> {
    stored_changes(label)?.ok()
}

impl Dataset {
    /// Puts my corrections in force, after the labels of these tasks have changed.
    pub(super) fn enforce_corrections(&mut self, changed: &[TaskKey]) {
        let mut corrections = HashMap::new();
        for key in self.labelled_items().filter_map(Item::task) {
            let own = self
                .own()
                .labels(Item::Task(key))
                .find_map(readable_changes);
            let uncontested = || match self.corrections_by {
                CorrectionsBy::Me => None,
                CorrectionsBy::Team => self.task_review(key).current_proposals().exactly_one().ok(),
            };
            if let Some(changes) = own.or_else(|| Some(uncontested()?.changes)) {
                corrections.insert(key, changes);
            }
        }
        self.catalog.correct(corrections);

        for task in changed.iter().filter_map(|&key| self.catalog.task(key)) {
            self.corrected.remove(&task.key);
            if self.catalog.corrections().contains_key(&task.key) {
                let revision = match self.catalog.definition(task) {
                    Ok(definition) => Ok(definition.hashes()),
                    Err(error) => Err(unreadable(task.key, &error)),
                };
                self.corrected.insert(task.key, revision);
            }
            // A correction may reword a checkpoint, which makes its labels stale.
            for &run in &task.runs {
                self.history.refresh(Item::Run(run), &self.catalog);
                self.judges_history.refresh(Item::Run(run), &self.catalog);
            }
        }
    }

    /// Puts each colleague's correction in force too, unless another differs from it.
    pub fn use_team_corrections(&mut self) {
        self.corrections_by = CorrectionsBy::Team;
        self.enforce_corrections(&self.labelled_items().filter_map(Item::task).collect_vec());
    }

    pub(super) fn correction_problems(&self) -> Vec<Problem> {
        let revisions = self.corrected.values();
        let mut problems: Vec<Problem> = revisions
            .filter_map(|revision| revision.clone().err())
            .collect();
        for key in self.labelled_items().filter_map(Item::task) {
            let labels = self.labels(Item::Task(key));
            for changes in labels.iter().filter_map(stored_changes) {
                if let Err(error) = changes {
                    problems.push(unreadable(key, &error));
                }
            }
        }
        problems
    }
}

fn unreadable(key: TaskKey, error: &impl std::fmt::Display) -> Problem {
    let message = format!("a correction could not be applied: {error:#}");
    Problem::new(Severity::Skipped, format_args!("task {key}"), message)
}

/// The reviewers' verdicts on one task, and their corrections to it.
#[derive(Clone, Copy)]
pub struct TaskReview<'a> {
    pub(super) data: &'a Dataset,
    pub(super) key: TaskKey,
}

impl TaskReview<'_> {
    /// The final verdict or, where nobody has ever voted, the one that the task was exported with.
    pub fn verdict(self) -> Option<Name> {
        let mut labels = Vec::from_iter(self.data.labels(Item::Task(self.key)));
        labels.retain(|label| label.question() == QuestionId::Task);
        let is_reviewed_here = !labels.is_empty();
        labels.retain(|label| !label.stale);
        labels.sort_by_key(|label| &label.event.time);
        let mut answers = Answers::default();
        for label in labels {
            match self.verdict_on_my_revision(label) {
                Some(value) if label.slot().ruling => answers.rule(value),
                Some(value) => _ = answers.give(Rater::human(&label.reviewer()), value),
                None => {}
            }
        }
        if is_reviewed_here {
            return answers.value(RaterId::Final, &[]);
        }
        let task = self.data.catalog.task(self.key)?;
        task.fields.get(native::VERDICT)
    }

    /// The revision that my correction gives a task, if I have made one.
    pub(super) fn corrected_revision(self) -> Option<Name> {
        Some(revision_name(
            self.data.corrected.get(&self.key)?.as_ref().ok()?.revision,
        ))
    }

    /// A label's verdict. `accept` becomes `revise` if its reviewer's correction gave another revision than mine.
    fn verdict_on_my_revision(self, label: &Label) -> Option<Name> {
        let value = label.value()?;
        let Some(theirs) = label.event.payload.circumstances.corrected else {
            return Some(value);
        };
        let uncorrected = revision_name(self.data.catalog.task(self.key)?.revision);
        if value == verdict::ACCEPT && theirs != self.corrected_revision().unwrap_or(uncorrected) {
            return Some(verdict::REVISE.into());
        }
        Some(value)
    }

    fn current_proposals(self) -> impl Iterator<Item = Proposal> {
        self.proposals()
            .into_iter()
            .filter(|proposal| !proposal.is_stale)
    }

    /// Names the authors, if reviewers have corrected the task in different ways.
    pub fn contest(self) -> Option<Problem> {
        let proposals = self.current_proposals().collect_vec();
        if proposals.len() < 2 {
            return None;
        }
        let authors = proposals
            .iter()
            .map(|proposal| proposal.author)
            .join(" and ");
        let written = if proposals.iter().any(|proposal| proposal.is_in_force) {
            "yours"
        } else {
            "none"
        };
        let message = format!(
            "{authors} corrected it differently, and {written} is written; settle it in `runjury review --tasks`"
        );
        Some(Problem::new(
            Severity::Skipped,
            format_args!("task {}", self.key),
            message,
        ))
    }

    /// The distinct corrections of a task. More than one is a conflict.
    pub fn proposals(self) -> Vec<Proposal> {
        let mut labels = Vec::from_iter(self.data.labels(Item::Task(self.key)));
        labels.sort_by_key(|label| label.stale);
        let mut proposals: Vec<Proposal> = Vec::new();
        for label in labels {
            let Some(changes) = readable_changes(label) else {
                continue;
            };
            if proposals.iter().any(|known| known.changes == changes) {
                continue;
            }
            proposals.push(Proposal {
                author: label.answer().author.unwrap_or(label.reviewer()),
                is_in_force: self.data.catalog.corrections().get(&self.key) == Some(&changes),
                is_stale: label.stale,
                changes,
            });
        }
        proposals
    }
}
