//! The filter language: `model:gpt* outcome:fail calls>10 -labelled "store credit"`.

use std::cmp::Ordering;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use runjury_model::text;

use super::RunView;
use super::fields::{Field, Kind};
use super::vocabulary::{NO_MODE, Vocabulary, number};
use crate::labels::{Dataset, ItemKind};

/// The characters of the operator between a field and its value.
const OPERATOR_CHARS: [char; 5] = [':', '=', '<', '>', '!'];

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
enum Test {
    /// Patterns, with `*` as a wildcard.
    AnyOf(Vec<String>),
    Compare {
        allowed: &'static [Ordering],
        bound: f64,
    },
}

#[derive(Clone, Debug)]
struct Search {
    pattern: Regex,
    is_negated: bool,
}

/// One space-separated token of the filter, without its quotes.
#[derive(Default)]
struct Word {
    text: String,
    /// Where the first quote opened. No character from there on is an operator.
    quoted_from: Option<usize>,
}

impl Word {
    fn split(source: &str) -> Result<Vec<Self>> {
        let mut words = Vec::new();
        let mut word = Self::default();
        let mut is_quoted = false;
        for c in source.chars() {
            if matches!(c, '"' | '“' | '”') {
                word.quoted_from.get_or_insert(word.text.len());
                is_quoted = !is_quoted;
            } else if is_quoted || !c.is_whitespace() {
                word.text.push(c);
            } else {
                words.push(std::mem::take(&mut word));
            }
        }
        ensure!(!is_quoted, "a quote is never closed");
        words.push(word);
        words.retain(|word| !word.text.is_empty());
        Ok(words)
    }

    /// Takes off a leading `-` or `!`, and says whether there was one.
    fn take_negation(&mut self) -> bool {
        let is_negated = self.text.len() > 1 && self.unquoted().starts_with(['-', '!']);
        if is_negated {
            self.text.remove(0);
            self.quoted_from = self.quoted_from.map(|at| at - 1);
        }
        is_negated
    }

    fn unquoted(&self) -> &str {
        &self.text[..self.quoted_from.unwrap_or(self.text.len())]
    }

    /// The field that this word names, or `None` if it is text to search for.
    fn field(&self, vocabulary: &Vocabulary<'_>) -> Option<Field> {
        if let Some(at) = self.operator_at() {
            return vocabulary.get(&self.text[..at]);
        }
        let field = vocabulary.get(&self.text)?;
        (self.quoted_from.is_none() && matches!(field.kind(), Kind::Boolean)).then_some(field)
    }

    /// Where the operator starts, if this is a term on a field.
    fn operator_at(&self) -> Option<usize> {
        let bare = self.unquoted();
        if bare.contains("://") {
            return None;
        }
        if bare.starts_with('@') {
            // A rater's name may hold a colon, as in @judge:stored:pass.
            let last = bare.rfind(OPERATOR_CHARS)?;
            return Some(bare[..last].trim_end_matches(OPERATOR_CHARS).len());
        }
        bare.find(OPERATOR_CHARS)
    }
}

impl Term {
    /// `rest` is the operator and the value.
    fn parse(name: &str, rest: &str, vocabulary: &Vocabulary<'_>) -> Result<Self> {
        ensure!(
            !name.is_empty(),
            "write the field, the sign and the value with no spaces between them, as in calls>10"
        );
        let field = vocabulary
            .find(name)
            .context("text to search for goes in quotes")?;
        let value = rest.trim_start_matches(OPERATOR_CHARS);
        ensure!(
            !value.is_empty(),
            "a value must follow with no space; {name}:* means any value"
        );

        let sign = &rest[..rest.len() - value.len()];
        let allowed: &[Ordering] = match sign {
            ":" | "=" | "==" | "!=" => {
                let patterns = value
                    .split(',')
                    .map(|choice| vocabulary.spelling(field, choice));
                let test = Test::AnyOf(patterns.collect::<Result<_>>()?);
                return Ok(Self {
                    field,
                    test,
                    is_negated: sign == "!=",
                });
            }
            ">" | ":>" => &[Ordering::Greater],
            "<" | ":<" => &[Ordering::Less],
            ">=" | ":>=" => &[Ordering::Greater, Ordering::Equal],
            "<=" | ":<=" => &[Ordering::Less, Ordering::Equal],
            _ => bail!("{sign} is not a sign; use :, !=, <, <=, > or >="),
        };
        ensure!(
            !matches!(
                field.kind(),
                Kind::Boolean | Kind::OneOf(_) | Kind::Mode | Kind::Confidence
            ),
            "{name} is not a number, so it takes : or != and not {sign}"
        );
        let test = Test::Compare {
            allowed,
            bound: number(value)?,
        };
        Ok(Self {
            field,
            test,
            is_negated: false,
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
            Test::AnyOf(patterns) => patterns.iter().any(|pattern| text::glob(pattern, value)),
            Test::Compare { allowed, bound } => value
                .parse::<f64>()
                .is_ok_and(|number| allowed.contains(&number.total_cmp(bound))),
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
        for mut word in words {
            let is_negated = word.take_negation();
            let side = sides
                .iter()
                .position(|(_, vocabulary)| word.field(vocabulary).is_some());
            let (conditions, vocabulary) = &mut sides[side.unwrap_or(0)];
            conditions.add(&word, is_negated, vocabulary)?;
        }
        Ok(criteria)
    }
}

impl Conditions {
    fn add(&mut self, word: &Word, is_negated: bool, vocabulary: &Vocabulary<'_>) -> Result<()> {
        if let Some(at) = word.operator_at() {
            let (name, rest) = word.text.split_at(at);
            let mut term = Term::parse(name, rest, vocabulary)
                .with_context(|| format!("in {:?}", word.text))?;
            term.is_negated ^= is_negated;
            self.terms.push(term);
            return Ok(());
        }
        if word.quoted_from.is_none() {
            ensure!(
                !["OR", "AND", "NOT"].contains(&word.text.as_str()),
                "{} is not needed: every term must hold, -term negates, and field:a,b means either",
                word.text
            );
            if let Some(field) = word.field(vocabulary) {
                let test = Test::AnyOf(vec![true.to_string()]);
                self.terms.push(Term {
                    field,
                    test,
                    is_negated,
                });
                return Ok(());
            }
        }
        let pattern =
            text::search_pattern(&word.text).context("the text to search for is too long")?;
        self.searches.push(Search {
            pattern,
            is_negated,
        });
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
