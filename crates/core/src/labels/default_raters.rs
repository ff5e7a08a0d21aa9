//! Which rater's answers count when the user names none.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use runjury_model::{Name, QuestionId, Rater, RaterId, RaterKind, Rating};

/// Who has answered each question in each suite. All failure modes count as one question.
#[derive(Default)]
pub struct DefaultRaters(BTreeMap<(Name, QuestionId), BTreeSet<Rater>>);

impl DefaultRaters {
    /// The question that stands for every failure mode.
    pub const MODES: QuestionId = QuestionId::NoFailure;

    pub fn add(&mut self, suite: Name, ratings: &[Rating]) {
        for rating in ratings {
            let question = if rating.question.is_about_failure() {
                Self::MODES
            } else {
                rating.question
            };
            self.0
                .entry((suite, question))
                .or_default()
                .insert(rating.rater);
        }
    }

    /// The harness, else the only judge, else the rules, else the only human.
    pub fn default_rater(&self, suite: Name, question: QuestionId) -> Option<RaterId> {
        let raters = self.0.get(&(suite, question))?;
        let only = |kind| {
            raters
                .iter()
                .filter(|rater| rater.kind == kind && !rater.is_stored())
                .exactly_one()
                .ok()
        };
        let harness = raters.iter().find(|rater| rater.name == Rater::HARNESS);
        let chosen = harness
            .or_else(|| only(RaterKind::Judge))
            .or_else(|| raters.iter().find(|rater| rater.name == Rater::RULES))
            .or_else(|| only(RaterKind::Human))?;
        Some(chosen.id())
    }

    pub fn has_answered(&self, rater: RaterId, suite: Name, question: QuestionId) -> bool {
        let mut raters = self.0.get(&(suite, question)).into_iter().flatten();
        raters.any(|own| own.name == rater.name())
    }

    /// Each suite and question that has no default rater, with the raters that could be chosen.
    pub fn undecided(&self) -> Vec<(Name, QuestionId, Vec<RaterId>)> {
        let mut undecided = Vec::new();
        for (&(suite, question), raters) in &self.0 {
            if self.default_rater(suite, question).is_some() {
                continue;
            }
            let mut choices = Vec::from_iter(raters.iter().map(|rater| rater.id()));
            let humans = raters.iter().filter(|rater| rater.kind == RaterKind::Human);
            if humans.count() > 1 {
                choices.insert(0, RaterId::Final);
            }
            undecided.push((suite, question, choices));
        }
        undecided
    }

    /// Every rater that could be chosen, sorted by name.
    pub fn raters(&self) -> Vec<RaterId> {
        let all = || self.0.values().flatten();
        let mut raters = Vec::from_iter(all().map(|rater| RaterId::from(rater.name.as_str())));
        if all().any(|rater| rater.kind == RaterKind::Human) {
            raters.extend(RaterId::CONSENSUS);
            let judges = |raters: &BTreeSet<Rater>| {
                raters
                    .iter()
                    .filter(|rater| rater.kind == RaterKind::Judge && !rater.is_stored())
                    .count()
            };
            if self.0.values().any(|raters| judges(raters) > 1) {
                raters.push(Rater::jury().id());
            }
        }
        raters.sort_by_key(|rater| rater.name());
        raters.dedup();
        raters
    }
}
