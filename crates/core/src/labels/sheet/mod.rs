//! One question's ratings as a table of items by raters.

mod first_error;
mod gather;

use anyhow::{Result, bail};
use runjury_model::{Name, QuestionId, Rater, RaterId, RaterKind, StepIndex};

use super::jury::{Confidence, JuryUnavailable};
use super::{Answers, Dataset, Item, Version};

/// Which labels go into a sheet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    pub version: Version,
    /// Compare failure modes on every run, and not only on those that both raters failed.
    pub all_runs: bool,
    /// Count the labels that were given to many runs at once.
    pub with_bulk: bool,
}

/// Everyone's answers to one question.
#[derive(Clone, Debug, Default)]
pub struct Sheet {
    pub question: QuestionId,
    /// Humans first, then scripts, then judges.
    pub raters: Vec<Rater>,
    pub rows: Vec<Row>,
    pub stale: usize,
    /// Labels that were left out for being given in bulk.
    pub bulk: usize,
    /// Rows of a ratings file that a later row by the same rater replaced with another value.
    pub overwritten: usize,
    /// The jury's confidence, or why it could not be fitted. `None` if no jury was tried.
    pub jury: Option<Result<Confidence, JuryUnavailable>>,
}

/// Everyone's answers about one item, checkpoint or step.
#[derive(Clone, Debug)]
pub struct Row {
    pub name: Name,
    /// `None` when ratings were loaded without runs.
    pub item: Option<Item>,
    pub checkpoint: Option<Name>,
    pub step: Option<StepIndex>,
    /// The task that the row belongs to. The bootstrap resamples whole tasks.
    pub cluster: Name,
    /// How many runs a human label on this row stands for.
    pub weight: f64,
    pub answers: Answers,
}

impl Sheet {
    /// Adds the jury as a rater, if there are two or more judges. The first call fits every jury.
    pub fn add_jury(&mut self, data: &Dataset) {
        if self.judges().nth(1).is_none() {
            return;
        }
        let jury = data.juries().on(self.question);
        self.jury = Some(jury.map(|jury| jury.confidence));
        let Ok(jury) = jury else { return };
        let first_judge = self
            .raters
            .partition_point(|rater| rater.kind != RaterKind::Judge);
        self.raters.insert(first_judge, Rater::jury());
        for row in &mut self.rows {
            let mut verdicts = jury.on(row.name).iter();
            if let Some(verdict) = verdicts
                .find(|verdict| (verdict.checkpoint, verdict.step) == (row.checkpoint, row.step))
            {
                row.answers.give(Rater::jury(), verdict.value);
            }
        }
    }

    /// Finds the rater with the name that a user typed, ignoring case.
    pub fn rater(&self, name: &str) -> Result<RaterId> {
        let ids = self.raters.iter().map(|rater| rater.id());
        let known = || ids.clone().chain(RaterId::CONSENSUS);
        if let Some(rater) = known().find(|own| own.name().eq_ignore_ascii_case(name.trim())) {
            return Ok(rater);
        }
        if RaterId::from(name).is_jury() {
            let why = self.jury.and_then(Result::err);
            let why = why.unwrap_or(JuryUnavailable::Judges);
            bail!("there is no jury on {}: {why}", self.question);
        }
        let choices = Vec::from_iter(known().map(RaterId::name));
        bail!(
            "{name:?} has not rated {}; the choices are {}",
            self.question,
            choices.join(", ")
        )
    }

    /// A rater's kind. A consensus counts as human.
    pub fn kind(&self, id: RaterId) -> RaterKind {
        let known = self.raters.iter().find(|rater| rater.id() == id);
        known.map_or(RaterKind::Human, |rater| rater.kind)
    }

    pub fn humans(&self) -> impl Iterator<Item = RaterId> {
        self.raters
            .iter()
            .filter(|rater| rater.kind == RaterKind::Human)
            .map(|rater| rater.id())
    }

    /// The individual judges, without the jury and the `:stored` raters.
    pub fn judges(&self) -> impl Iterator<Item = RaterId> {
        let is_own = |rater: &&Rater| {
            rater.kind == RaterKind::Judge && !rater.is_stored() && !rater.id().is_jury()
        };
        self.raters.iter().filter(is_own).map(|rater| rater.id())
    }

    /// The rater that represents the humans, if any human has answered.
    pub fn reference(&self) -> Option<RaterId> {
        match Vec::from_iter(self.humans())[..] {
            [] => None,
            _ if self.rows.iter().any(|row| row.answers.has_ruling()) => Some(RaterId::Final),
            [only] => Some(only),
            _ => Some(RaterId::Majority),
        }
    }
}
