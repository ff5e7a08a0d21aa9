//! The humans' consensus. `@majority` and `@final` are computed only here.

use std::collections::BTreeMap;

use runjury_model::{Name, QuestionId, Rater, RaterId, RaterKind, Rating, StepIndex, verdict};
use runjury_stats as stats;

use super::{ItemRatings, Label, Version};

/// Everyone's answers to one question about one item.
#[derive(Clone, Debug, Default)]
pub struct Answers {
    given: Vec<(Rater, Name)>,
    ruling: Option<Name>,
    /// The raters who had been shown runjury's own opinion.
    aided: Vec<RaterId>,
}

impl Answers {
    /// Sets a rater's answer, and returns the one that it replaces.
    pub fn give(&mut self, rater: Rater, value: Name) -> Option<Name> {
        if let Some((_, own)) = self.given.iter_mut().find(|(own, _)| *own == rater) {
            return Some(std::mem::replace(own, value));
        }
        self.given.push((rater, value));
        None
    }

    /// As [`Self::give`], except that a failure mode which is ticked anywhere on a run stays ticked.
    pub fn give_for(&mut self, question: QuestionId, rater: Rater, value: Name) {
        let is_ticked = |&(own, value): &(Rater, Name)| own == rater && value == verdict::YES;
        if !(question.is_about_failure() && self.given.iter().any(is_ticked)) {
            self.give(rater, value);
        }
    }

    /// Replaces any earlier ruling. An abstention is ignored.
    pub fn rule(&mut self, value: Name) {
        if !verdict::is_abstention(&value) {
            self.ruling = Some(value);
        }
    }

    pub fn given(&self) -> impl Iterator<Item = (Rater, Name)> {
        self.given.iter().copied()
    }

    pub fn mark_aided(&mut self, rater: Rater) {
        if !self.aided.contains(&rater.id()) {
            self.aided.push(rater.id());
        }
    }

    /// How many aided answers these raters rest on. A consensus rests on every human's.
    pub fn aided_among(&self, raters: &[RaterId]) -> usize {
        let has_consensus = raters.iter().any(|rater| rater.is_consensus());
        self.aided
            .iter()
            .filter(|rater| has_consensus || raters.contains(rater))
            .count()
    }

    pub fn has_votes(&self) -> bool {
        self.votes(&[]).next().is_some()
    }

    pub fn has_ruling(&self) -> bool {
        self.ruling.is_some()
    }

    /// A rater's answer, abstentions included. A consensus leaves out the humans in `compared`,
    /// since nobody may be compared with their own vote.
    pub fn value(&self, rater: RaterId, compared: &[RaterId]) -> Option<Name> {
        match rater {
            RaterId::Named(name) => Some(self.given.iter().find(|(own, _)| own.name == name)?.1),
            RaterId::Majority => self.majority(compared),
            RaterId::Final => self.ruling.or_else(|| self.majority(compared)),
        }
    }

    /// Whether one of these raters is a consensus that has no answer because the humans' votes are tied.
    pub fn is_tied(&self, compared: &[RaterId]) -> bool {
        let is_silent =
            |&rater: &RaterId| rater.is_consensus() && self.value(rater, compared).is_none();
        compared.iter().any(is_silent) && self.votes(compared).next().is_some()
    }

    fn votes(&self, compared: &[RaterId]) -> impl Iterator<Item = Name> {
        let counted = self.given.iter().filter(|(rater, value)| {
            rater.kind == RaterKind::Human
                && !compared.contains(&rater.id())
                && !verdict::is_abstention(value)
        });
        counted.map(|&(_, value)| value)
    }

    /// The single most frequent vote.
    fn majority(&self, compared: &[RaterId]) -> Option<Name> {
        stats::mode(self.votes(compared))
    }
}

impl<'a> ItemRatings<'a> {
    /// The rulings on an item that are in force, the earliest first.
    pub fn rulings(self) -> Vec<&'a Label> {
        let labels = self.data.labels(self.item).iter();
        let mut rulings: Vec<&Label> = labels
            .filter(|label| label.slot().ruling && !label.stale)
            .collect();
        rulings.sort_by_key(|label| &label.event.time);
        rulings
    }

    /// One rater's latest ratings of an item. A consensus's ratings have `@majority` or `@final` as their rater.
    pub fn given_by(self, rater: RaterId) -> Vec<Rating> {
        if rater.is_jury() {
            return self.data.juries().ratings_of(self.data.row_name(self.item));
        }
        let mut ratings = self.counted(Version::Latest);
        if !rater.is_consensus() {
            ratings.retain(|rating| rating.rater.id() == rater);
            return ratings;
        }

        let mut all: BTreeMap<(QuestionId, Option<Name>, Option<StepIndex>), Answers> =
            BTreeMap::new();
        for rating in ratings {
            let answers = all
                .entry((rating.question, rating.checkpoint, rating.rated_step()))
                .or_default();
            answers.give_for(rating.question, rating.rater, rating.value);
        }
        for ruling in self.rulings() {
            if let Some(value) = ruling.value() {
                let question = self.data.codebook().counted_as(ruling.question());
                let checkpoint = ruling.slot().part.checkpoint();
                let about = (question, checkpoint, ruling.rated_step());
                all.entry(about).or_default().rule(value);
            }
        }

        let mut settled = Vec::new();
        for ((question, checkpoint, step), answers) in all {
            if let Some(value) = answers.value(rater, &[]) {
                let rating = Rating::new(Rater::human(rater.name()), question, &value);
                settled.push(Rating {
                    checkpoint,
                    step,
                    ..rating
                });
            }
        }
        settled
    }

    /// One rater's latest answer about the whole of an item.
    pub fn answer_by(self, rater: RaterId, question: QuestionId) -> Option<Name> {
        let given = self.given_by(rater);
        let answer = given.iter().find(|rating| rating.question == question)?;
        Some(answer.value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_humans_settle_by_majority_and_a_ruling_overrides_it() {
        for (votes, ruling, compared, majority, settled) in [
            ("pass pass fail", None, "", Some("pass"), Some("pass")),
            ("pass fail", None, "", None, None),
            ("pass fail", Some("fail"), "", None, Some("fail")),
            (
                "pass unsure unsure",
                Some("unsure"),
                "",
                Some("pass"),
                Some("pass"),
            ),
            ("pass pass fail", None, "r0", None, None),
        ] {
            let mut answers = Answers::default();
            answers.give(Rater::judge("j"), "fail".into());
            for (at, vote) in votes.split(' ').enumerate() {
                answers.give(Rater::human(&format!("r{at}")), vote.into());
            }
            if let Some(ruling) = ruling {
                answers.rule(ruling.into());
            }
            let value = |rater| {
                answers
                    .value(rater, &[compared.into()])
                    .map(|value| value.as_str())
            };
            assert_eq!(
                (value(RaterId::Majority), value(RaterId::Final)),
                (majority, settled),
                "{votes}"
            );
        }
    }
}
