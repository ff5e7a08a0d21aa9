//! The filter language: `model:gpt* outcome:fail calls>10 -labelled "store credit"`.

use anyhow::{Context, Result, ensure};
use regex::Regex;
use runjury_model::filter::{Test, Word};
use runjury_model::text;

use super::RunView;
use super::fields::{Field, Kind};
use super::vocabulary::{NO_MODE, Vocabulary};
use crate::labels::{Dataset, ItemKind};

/// A parsed filter. Text, and a field that both runs and tasks have, is looked for in whichever is listed.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    source: String,
    pub(crate) for_runs: Criteria,
    pub(crate) for_tasks: Criteria,
}

/// A condition on runs also selects their tasks, and one on tasks selects their runs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Criteria {
    pub runs: Conditions,
    pub tasks: Conditions,
}

/// Terms on fields and texts to search for, all of which must hold.
#[derive(Clone, Debug, Default)]
pub(crate) struct Conditions {
    terms: Vec<Term>,
    searches: Vec<Search>,
}

#[derive(Clone, Debug)]
struct Term {
    field: Field,
    test: Test,
    is_negated: bool,
}

#[derive(Clone, Debug)]
struct Search {
    pattern: Regex,
    is_negated: bool,
}

/// The field that a word names, or `None` if it is text to search for.
pub(super) fn field_of(word: &Word, vocabulary: &Vocabulary<'_>) -> Option<Field> {
    if let Some((name, _)) = word.term() {
        return vocabulary.get(name);
    }
    let field = vocabulary.get(&word.text)?;
    (!word.is_quoted() && matches!(field.kind(), Kind::Boolean)).then_some(field)
}

impl Term {
    fn parse(name: &str, word: &Word, vocabulary: &Vocabulary<'_>) -> Result<Self> {
        let field = || {
            vocabulary
                .find(name)
                .context("text to search for goes in quotes")
        };
        let (test, is_negated) = Test::of(word, |choice| vocabulary.spelling(field()?, choice))?;
        let field = field()?;
        let is_number = !matches!(
            field.kind(),
            Kind::Boolean | Kind::OneOf(_) | Kind::Mode | Kind::Confidence
        );
        ensure!(
            is_number || !matches!(test, Test::Compare { .. }),
            "{name} is not a number, so it takes : or != and not < or >"
        );
        Ok(Self {
            field,
            test,
            is_negated,
        })
    }

    fn holds_for(&self, values: &[String]) -> bool {
        values.iter().any(|value| self.passes(value)) != self.is_negated
    }

    fn passes(&self, value: &str) -> bool {
        match &self.test {
            // `none` is not a failure mode, so wildcards do not match it.
            Test::AnyOf(patterns)
                if matches!(self.field.kind(), Kind::Mode) && value == NO_MODE =>
            {
                patterns
                    .iter()
                    .any(|pattern| pattern.eq_ignore_ascii_case(value))
            }
            test => test.passes(value),
        }
    }
}

impl Filter {
    /// The filter must make sense for the `listed` kind. If it makes none for the other, as `label:accept` makes
    /// none for runs, that kind follows the listed one.
    pub(crate) fn parse(source: &str, listed: ItemKind, data: &Dataset) -> Result<Self> {
        let own = Criteria::parse(source, listed, data)?;
        let criteria = |kind| Criteria::parse(source, kind, data).unwrap_or_else(|_| own.clone());
        Ok(Self {
            source: source.trim().into(),
            for_runs: criteria(ItemKind::Run),
            for_tasks: criteria(ItemKind::Task),
        })
    }

    /// The filter as it was typed.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// Whether the filter searches the runs' texts, which requires reading the runs.
    pub fn has_text(&self) -> bool {
        self.for_runs.runs.has_text()
    }

    /// Whether a run's summary alone shows that it matches. Used while runs are still loading.
    pub fn matches_summary(&self, run: RunView<'_>) -> bool {
        let Criteria { runs, tasks } = &self.for_runs;
        !runs.has_text() && tasks.is_empty() && runs.accepts(|field| field.of_run(run))
    }

    /// The first text that the filter looks for.
    pub fn sought(&self) -> Option<&Regex> {
        let mut searches = self.for_runs.runs.searches.iter();
        Some(&searches.find(|search| !search.is_negated)?.pattern)
    }
}

impl Criteria {
    fn parse(source: &str, listed: ItemKind, data: &Dataset) -> Result<Self> {
        let mut criteria = Self::default();
        let words = Word::split(source)?;
        if words.is_empty() {
            return Ok(criteria);
        }
        let mut sides = [
            (&mut criteria.runs, Vocabulary::of(data, ItemKind::Run)),
            (&mut criteria.tasks, Vocabulary::of(data, ItemKind::Task)),
        ];
        if listed == ItemKind::Task {
            sides.reverse();
        }
        for word in words {
            let side = sides
                .iter()
                .position(|(_, vocabulary)| field_of(&word, vocabulary).is_some());
            let (conditions, vocabulary) = &mut sides[side.unwrap_or(0)];
            conditions.add(&word, vocabulary)?;
        }
        Ok(criteria)
    }
}

impl Conditions {
    fn add(&mut self, word: &Word, vocabulary: &Vocabulary<'_>) -> Result<()> {
        word.ensure_no_connective()?;
        let is_negated = word.is_negated;
        if let Some((name, _)) = word.term() {
            self.terms.push(
                Term::parse(name, word, vocabulary)
                    .with_context(|| format!("in {:?}", word.text))?,
            );
        } else if let Some(field) = field_of(word, vocabulary) {
            self.terms.push(Term {
                field,
                test: Test::AnyOf(vec![true.to_string()]),
                is_negated,
            });
        } else {
            let pattern = match word.regex().map(Test::regex).transpose()? {
                Some(Test::Regex(pattern)) => Regex::new(&pattern)?,
                _ => text::search_pattern(&word.text)
                    .context("the text to search for is too long")?,
            };
            self.searches.push(Search {
                pattern,
                is_negated,
            });
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.terms.is_empty() && self.searches.is_empty()
    }

    pub fn has_text(&self) -> bool {
        !self.searches.is_empty()
    }

    /// Whether the terms on fields hold for something that has these values.
    pub fn accepts(&self, values: impl Fn(Field) -> Vec<String>) -> bool {
        self.terms
            .iter()
            .all(|term| term.holds_for(&values(term.field)))
    }

    /// Whether the searches hold. Text that cannot be read is an error, never a miss.
    pub(super) fn accepts_text(
        &self,
        mut holds: impl FnMut(&Regex) -> Result<bool>,
    ) -> Result<bool> {
        for search in &self.searches {
            if holds(&search.pattern)? == search.is_negated {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether a term asks for something that only an audit of the tasks can tell.
    pub fn needs_audit(&self) -> bool {
        self.terms.iter().any(|term| term.field.needs_audit())
    }
}
