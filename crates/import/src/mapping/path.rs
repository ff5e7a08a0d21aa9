//! Paths into a record, such as `results[].output.conversation`.

use std::fmt;
use std::str::FromStr;

use runjury_model::json::{Node, Value};

/// Where a field's value comes from: one path or text, or several joined by `+`.
#[derive(Clone, Debug)]
pub struct Path {
    typed: String,
    terms: Vec<Term>,
}

#[derive(Clone, Debug)]
enum Term {
    Text(String),
    FromRun(Vec<Hop>),
    FromRoot(Vec<Hop>),
}

#[derive(Clone, Debug, PartialEq)]
enum Hop {
    Key(String),
    /// A list index, counted from the end if it is negative.
    Index(isize),
    /// Each element of a list, or each value of an object.
    Each,
}

impl FromStr for Path {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let mut terms = Vec::new();
        let mut rest = typed.trim();
        loop {
            let (term, after) = Term::first_of(rest).ok_or_else(|| {
                format!("{typed:?} is not a path; write keys with dots between them, and [] for each element")
            })?;
            terms.push(term);
            match after.trim_start().strip_prefix('+') {
                Some(next) => rest = next.trim_start(),
                None if after.trim().is_empty() => {
                    return Ok(Self {
                        typed: typed.trim().into(),
                        terms,
                    });
                }
                None => return Err(format!("{typed:?} needs a + before {:?}", after.trim())),
            }
        }
    }
}

impl Term {
    /// The term that a text starts with, and what follows it.
    fn first_of(text: &str) -> Option<(Self, &str)> {
        if let Some(quote) = text.chars().next().filter(|c| matches!(c, '\'' | '"')) {
            let (quoted, after) = text[1..].split_once(quote)?;
            return Some((Self::Text(quoted.into()), after));
        }
        let (path, after) = text.split_at(text.find(" +").unwrap_or(text.len()));
        let term = match path
            .trim()
            .strip_prefix('$')
            .filter(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        {
            Some("") => Self::FromRoot(Vec::new()),
            Some(rest) => Self::FromRoot(hops(rest.trim_start_matches('.'))?),
            None => Self::FromRun(hops(path.trim())?),
        };
        Some((term, after))
    }
}

fn hops(path: &str) -> Option<Vec<Hop>> {
    let mut hops = Vec::new();
    for segment in path.split('.') {
        if segment.is_empty() {
            return None;
        }
        let mut pieces = segment.split('[');
        hops.extend(
            pieces
                .next()
                .filter(|key| !key.is_empty())
                .map(|key| Hop::Key(key.into())),
        );
        for piece in pieces {
            hops.push(match piece.strip_suffix(']')? {
                "" | "*" => Hop::Each,
                index => Hop::Index(index.parse().ok()?),
            });
        }
    }
    Some(hops)
}

/// A value that a path found, with its key if the last hop iterated over an object.
pub(crate) type Found<'a> = (Option<String>, Node<'a>);

fn follow<'a>(hops: &[Hop], start: Node<'a>) -> Vec<Found<'a>> {
    let mut found = vec![(None, start)];
    for hop in hops {
        let mut next = Vec::new();
        for (_, node) in found {
            match hop {
                Hop::Key(key) => next.push((None, node.get(key))),
                Hop::Index(index) => {
                    let count = node.items().count();
                    let at = if *index < 0 {
                        count.checked_add_signed(*index)
                    } else {
                        Some(index.unsigned_abs())
                    };
                    next.extend(
                        at.and_then(|at| node.items().nth(at))
                            .map(|item| (None, item)),
                    );
                }
                Hop::Each => {
                    next.extend(node.items().map(|item| (None, item)));
                    next.extend(
                        node.members()
                            .map(|(key, value)| (Some(key.into_owned()), value)),
                    );
                }
            }
        }
        next.retain(|(_, node)| node.is_some());
        found = next;
    }
    found
}

impl Path {
    /// The values that a single path leads to.
    pub(crate) fn find<'a>(&self, run: Node<'a>, root: Node<'a>) -> Vec<Found<'a>> {
        // In a flattened table, the whole path is a column's name.
        if let Some(column) = run.get(&self.typed).some() {
            return vec![(None, column)];
        }
        self.terms
            .iter()
            .flat_map(|term| term.find(run, root))
            .collect()
    }

    /// The run's top-level keys that the path reads directly.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.terms.iter().filter_map(|term| match term {
            Term::FromRun(hops) => match &hops[..] {
                [Hop::Key(key)] => Some(key.as_str()),
                _ => None,
            },
            _ => None,
        })
    }

    /// Whether it is `[]` alone.
    pub(crate) fn is_each(&self) -> bool {
        matches!(&self.terms[..], [Term::FromRun(hops) | Term::FromRoot(hops)] if hops[..] == [Hop::Each])
    }

    /// The field's value as JSON text, or `None` when the record has nothing there.
    pub(crate) fn json(&self, run: Node<'_>, root: Node<'_>) -> Option<String> {
        let [Term::FromRun(hops) | Term::FromRoot(hops)] = &self.terms[..] else {
            return self
                .joined(run, root)
                .map(|text| Value::from(text).to_string());
        };
        let found = self.find(run, root);
        let first = found.first()?;
        if !hops.contains(&Hop::Each) {
            return Some(first.1.raw().into());
        }
        let items: Vec<_> = found.iter().map(|(_, node)| node.raw()).collect();
        Some(format!("[{}]", items.join(",")))
    }

    /// Concatenates the terms. A literal before a path that finds nothing is dropped.
    fn joined(&self, run: Node<'_>, root: Node<'_>) -> Option<String> {
        let mut joined = String::new();
        let mut pending = String::new();
        for term in &self.terms {
            if let Term::Text(text) = term {
                pending += text;
                continue;
            }
            let separator = std::mem::take(&mut pending);
            if let Some((_, value)) = term.find(run, root).first() {
                joined += &separator;
                joined += &value.text();
            }
        }
        joined += &pending;
        (!joined.is_empty()).then_some(joined)
    }
}

impl Term {
    fn find<'a>(&self, run: Node<'a>, root: Node<'a>) -> Vec<Found<'a>> {
        match self {
            Self::Text(_) => Vec::new(),
            Self::FromRun(hops) => follow(hops, run),
            Self::FromRoot(hops) => follow(hops, root),
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.typed)
    }
}

#[cfg(test)]
mod tests {
    use runjury_model::json::Document;

    use super::*;

    #[test]
    fn paths_find_their_values() {
        let root = Document::parse(r#"{"model": "m", "run": {"id": 7, "a.b": 1, "turns": [{"calls": [1, 2]}, {}, {"calls": [3]}]}}"#).unwrap();
        for (path, expected) in [
            ("id", Some("7")),
            ("$.model", Some(r#""m""#)),
            ("a.b", Some("1")),
            ("turns[].calls[]", Some("[1,2,3]")),
            ("turns[-1].calls[0]", Some("3")),
            ("turns[9]", None),
            ("'x-' + id + '+' + absent", Some(r#""x-7""#)),
            ("absent", None),
        ] {
            let found = path
                .parse::<Path>()
                .unwrap()
                .json(root.root().get("run"), root.root());
            assert_eq!(found.as_deref(), expected, "{path}");
        }
        for wrong in ["", "a..b", "a[x]", "a[", "'open", "'a' b"] {
            assert!(wrong.parse::<Path>().is_err(), "{wrong}");
        }
    }
}
