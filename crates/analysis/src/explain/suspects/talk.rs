//! Finding things in what the user and the agent said.

use std::ops::RangeBounds;
use std::sync::LazyLock;

use regex::Regex;
use runjury_model::json::Value;
use runjury_model::{Call, Role, Run, StepIndex, text};
use rust_stemmers::{Algorithm, Stemmer};

/// Only the start of a longer message or result is searched.
const MAX_BYTES: usize = 32 * 1024;
/// The most words that an agreeing reply can have and still count as asking for nothing new.
const MAX_AGREEMENT_WORDS: usize = 25;

static REFUSAL: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let pattern = r"(?i)\b(can ?not|can['’]t|unable to|not (able|possible|allowed|permitted|eligible)|(do not|don['’]t) have (access|the ability)|unfortunately)\b";
    Regex::new(pattern).ok()
});

static AGREEMENT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r"(?i)^\W*(yes|yeah|yep|ok|okay|sure|correct|confirm|i confirm|go ahead|please proceed)\b",
    )
    .ok()
});

/// One message of the user or the agent.
#[derive(Clone, Copy)]
pub struct Turn<'a> {
    pub at: StepIndex,
    pub role: Role,
    pub text: &'a str,
}

impl Turn<'_> {
    pub fn speaker(self) -> &'static str {
        if self.role == Role::User {
            "The user"
        } else {
            "The agent"
        }
    }

    pub fn mentions(self, value: &str) -> bool {
        mentions(self.text, value)
    }

    pub fn refuses(self) -> bool {
        self.role == Role::Assistant && REFUSAL.as_ref().is_some_and(|it| it.is_match(self.text))
    }

    pub fn only_agrees(self) -> bool {
        AGREEMENT.as_ref().is_some_and(|it| it.is_match(self.text))
            && self.text.split_whitespace().count() <= MAX_AGREEMENT_WORDS
    }

    /// How many of these words the message contains, compared by stem.
    pub fn overlap(self, words: &[String]) -> usize {
        let stemmer = Stemmer::create(Algorithm::English);
        let said = text::words(self.text);
        let stems = Vec::from_iter(said.iter().map(|word| stemmer.stem(word)));
        words
            .iter()
            .filter(|word| stems.contains(&stemmer.stem(word)))
            .count()
    }
}

pub fn turns(
    run: &Run,
    steps: impl RangeBounds<StepIndex> + Clone,
) -> impl DoubleEndedIterator<Item = Turn<'_>> + Clone {
    let within = StepIndex::enumerate(&run.steps)
        .filter(move |(at, step)| steps.contains(at) && !step.abandoned);
    within.filter_map(|(at, step)| {
        let said = |role: Role| {
            Some(Turn {
                at,
                role,
                text: start_of(step.said_by(role)?),
            })
        };
        said(Role::User).or_else(|| said(Role::Assistant))
    })
}

pub fn turns_of(
    run: &Run,
    role: Role,
    steps: impl RangeBounds<StepIndex> + Clone,
) -> impl DoubleEndedIterator<Item = Turn<'_>> + Clone {
    turns(run, steps).filter(move |turn| turn.role == role)
}

/// A call's result as data, unless it is too large to search quickly.
pub fn readable_result(call: &Call) -> Option<Value> {
    let result = call.result.as_ref()?;
    let is_small = result.as_str().is_none_or(|text| text.len() <= MAX_BYTES);
    is_small.then(|| result.clone().unpacked(2))
}

pub fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_BYTES)]
}

/// Whether the text has the value as a whole word, ignoring case and thousands separators.
pub fn mentions(text: &str, value: &str) -> bool {
    let plain = |text: &str| text.to_lowercase().replace(',', "").replace('_', " ");
    let (text, value) = (plain(text), plain(value.trim_start_matches('#')));
    let is_whole = |(start, _): (usize, &str)| {
        !text[..start].ends_with(char::is_alphanumeric)
            && !text[start + value.len()..].starts_with(char::is_alphanumeric)
    };
    !value.is_empty() && text.match_indices(&value).any(is_whole)
}

/// The words of a tool's or a key's name that could turn up in a sentence about it.
pub fn topic(name: &str) -> Vec<String> {
    let mut words = text::words(name);
    words.retain(|word| word.len() > 3 && !word.starts_with(|first: char| first.is_ascii_digit()));
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_found_in_any_ending_and_not_by_its_first_letter() {
        let overlap = |text| {
            Turn {
                at: StepIndex::new(0),
                role: Role::User,
                text,
            }
            .overlap(&topic("waive_fees"))
        };
        assert_eq!(
            ["Is the fee waived?", "Find my flight."].map(overlap),
            [2, 0]
        );
    }
}
