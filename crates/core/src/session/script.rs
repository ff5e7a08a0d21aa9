//! Labels given by a script, which names items and questions as text.

use anyhow::{Context, ensure};
use itertools::Itertools;
use runjury_analysis::rules;
use runjury_model::{Checkpoint, Codebook, PlanStep, QuestionId, Step, StepIndex, verdict};

use super::{Change, Labeller};
use crate::labels::{Intent, Item, LabelMethod, Place, Refusal, ReviewerRole};
use crate::requests::ListRuns;
use crate::store::Part;
use crate::{Error, Result};

pub enum LabelTarget {
    Run(String),
    Task(String),
    /// Every run that the filter keeps, in bulk.
    Filtered,
}

pub struct LabelRequest {
    pub target: LabelTarget,
    /// The id of the checkpoint that the answers are about.
    pub checkpoint: Option<String>,
    /// The step of the run, or of the task's plan, that the answers are pinned to.
    pub step: Option<StepIndex>,
    /// Questions with their values. An empty value takes an answer back.
    pub answers: Vec<(String, String)>,
    pub note: Option<String>,
    pub quote: Option<String>,
    pub role: ReviewerRole,
}

impl Labeller<'_> {
    /// Applies a script's labels. Returns how many items were labelled, and how many a bulk label spared.
    pub fn apply_request(&mut self, request: &LabelRequest) -> Result<(usize, usize)> {
        let (items, place) = self.resolve(request)?;
        let method = match request.target {
            LabelTarget::Filtered => LabelMethod::InBulk,
            LabelTarget::Run(_) | LabelTarget::Task(_) => LabelMethod::Singly,
        };
        let mut change = Change {
            method,
            ..Change::default()
        };
        for &item in &items {
            let intents = request.intents(item, place, &self.session.settings().codebook)?;
            change
                .intents
                .extend(intents.into_iter().map(|intent| (item, intent)));
        }
        self.script_role = Some(request.role);
        let spared = self.apply_all(change)?;
        Ok((items.len() - spared, spared))
    }

    /// The items that a request names, and the place within them.
    fn resolve(&self, request: &LabelRequest) -> anyhow::Result<(Vec<Item>, Place)> {
        let catalog = &self.session.data.catalog;
        match &request.target {
            LabelTarget::Task(id) => {
                let entry = catalog.find_task(id)?;
                let task = catalog.definition(entry)?;
                let hashes = task.plan.iter().flatten().map(PlanStep::content_hash);
                let place = request.place(
                    &rules::checkpoints(entry.key, &task, &catalog.settings),
                    hashes.collect(),
                )?;
                Ok((vec![Item::Task(entry.key)], place))
            }
            LabelTarget::Run(id) => {
                let index = catalog.find(id)?;
                let run = catalog.open(index)?;
                let hashes = run.steps.iter().map(Step::content_hash);
                let place =
                    request.place(&catalog.runs[index].analysis.checkpoints, hashes.collect())?;
                if let Some((passage, step)) = request.quote.as_ref().zip(request.step) {
                    ensure!(
                        run.has_passage(step, passage),
                        "--quote is in neither step {step} nor the policy"
                    );
                }
                Ok((vec![Item::Run(index)], place))
            }
            LabelTarget::Filtered => {
                let is_whole = request.checkpoint.is_none() && request.step.is_none();
                ensure!(
                    is_whole,
                    Error::invalid("a step or a checkpoint belongs to one run; pass --run")
                );
                ensure!(
                    !self.session.filter.source().is_empty(),
                    Error::invalid("the filter is empty; write id:* to label every run")
                );
                let runs = self.session.ask(ListRuns::default())?;
                ensure!(
                    !runs.is_empty(),
                    "no run matches the filter, so nothing was labelled"
                );
                Ok((runs.into_iter().map(Item::Run).collect(), Place::WHOLE))
            }
        }
    }
}

impl LabelRequest {
    fn place(&self, listed: &[Checkpoint], step_hashes: Vec<u64>) -> anyhow::Result<Place> {
        if let Some(id) = &self.checkpoint {
            let found = listed.iter().find(|checkpoint| checkpoint.id == *id);
            return found.map(Place::checkpoint).with_context(|| {
                let ids = listed.iter().map(|checkpoint| checkpoint.id).join(", ");
                format!("there is no checkpoint {id:?}; the task has [{ids}]")
            });
        }
        let Some(step) = self.step else {
            return Ok(Place::WHOLE);
        };
        let last = step_hashes.len();
        ensure!(
            step.position() < last,
            "there is no step {step}; the steps go from 1 to {last}"
        );
        Ok(Place::step(step_hashes, step))
    }

    fn intents(&self, item: Item, place: Place, codebook: &Codebook) -> Result<Vec<Intent>> {
        let note = |question, place| {
            Some(Intent::Note {
                question,
                place,
                text: self.note.clone()?,
                original_text: None,
            })
        };
        let answers = self.read_answers(place, codebook);
        ensure_consistent(&answers, codebook)?;
        // With a step, the answers that suit a step are pinned to it. If none does, labelling refuses them.
        let is_pin = matches!(place.part, Part::Step { .. })
            && answers.iter().any(|&(question, _)| place.suits(question));
        let mut intents = Vec::new();
        for &(question, value) in &answers {
            let place = if is_pin && !place.suits(question) {
                Place::WHOLE
            } else {
                place
            };
            intents.push(match value {
                "" => Intent::Withdraw { question, place },
                _ => Intent::Answer {
                    question,
                    place,
                    value: value.into(),
                },
            });
            intents.extend(note(question, place));
        }
        if answers.is_empty() {
            let question = match (item, place.part) {
                (_, Part::Whole) => item.kind().verdict(),
                (Item::Task(_), _) => QuestionId::Wrong,
                (Item::Run(_), Part::Checkpoint { .. }) => QuestionId::Checkpoint,
                (Item::Run(_), Part::Step { .. }) => QuestionId::Note,
            };
            intents.extend(note(question, place));
        }
        if let Some(passage) = self.quote.clone() {
            intents.push(Intent::Quote { place, passage });
        }
        Ok(intents)
    }

    fn read_answers(&self, place: Place, codebook: &Codebook) -> Vec<(QuestionId, &str)> {
        let mut answers = Vec::new();
        for (asked, value) in &self.answers {
            let asked = QuestionId::from(asked.trim());
            let question = match codebook.question(asked).map_or(asked, |known| known.id) {
                // With a checkpoint, "outcome" means the verdict on that checkpoint.
                QuestionId::Outcome if place.part.checkpoint().is_some() => QuestionId::Checkpoint,
                question => question,
            };
            answers.push((question, value.as_str()));
        }
        answers
    }
}

/// Refuses a ticked failure mode together with `outcome=pass` or `failure:none=yes`.
fn ensure_consistent(
    answers: &[(QuestionId, &str)],
    codebook: &Codebook,
) -> std::result::Result<(), Refusal> {
    let says = |is_asked: fn(QuestionId) -> bool, wanted: &str| {
        let mut read = answers
            .iter()
            .filter_map(|&(question, value)| codebook.read(question, value).ok());
        read.any(|(question, value)| is_asked(question) && value == wanted)
    };
    if !says(|question| question.mode().is_some(), verdict::YES) {
        Ok(())
    } else if says(|question| question == QuestionId::NoFailure, verdict::YES) {
        Err(Refusal::Contradiction("failure:none=yes"))
    } else if says(|question| question == QuestionId::Outcome, verdict::PASS) {
        Err(Refusal::Contradiction("outcome=pass"))
    } else {
        Ok(())
    }
}
