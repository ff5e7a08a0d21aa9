//! Paths into a record, such as `results[].output.conversation`.

use std::fmt;
use std::str::FromStr;

use runjury_model::json::{Node, Value};
use runjury_model::{json, short_hash};

use crate::Origin;

/// Where a field's value comes from: a path or a text, several joined by `+`, or alternatives between `|`.
#[derive(Clone, Debug)]
pub struct Path {
    typed: String,
    /// The first of these that finds something counts.
    alternatives: Vec<Vec<Term>>,
}

#[derive(Clone, Debug)]
enum Term {
    Text(String),
    FromRun(Vec<Hop>),
    FromRoot(Vec<Hop>),
    /// A path into the record that is joined from a second file.
    FromJoined(Vec<Hop>),
    /// A short hash of the value at a path, to name a task after its prompt.
    Hash(Vec<Hop>),
    /// The run's key in the object that holds it.
    Key,
    File,
    Folder,
}

/// Everything that a path can read.
#[derive(Clone, Copy)]
pub(crate) struct Sources<'a> {
    pub run: Node<'a>,
    pub root: Node<'a>,
    pub joined: Node<'a>,
    pub key: Option<&'a str>,
    pub origin: &'a Origin<'a>,
}

impl<'a> Sources<'a> {
    /// The sources of a record that is one run.
    pub fn of(record: Node<'a>, origin: &'a Origin<'a>) -> Self {
        Self {
            run: record,
            root: record,
            joined: Node::default(),
            key: None,
            origin,
        }
    }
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
        let (mut alternatives, mut terms) = (Vec::new(), Vec::new());
        let mut rest = typed.trim();
        loop {
            let (term, after) = Term::first_of(rest).ok_or_else(|| {
                format!("{typed:?} is not a path; write keys with dots between them, and [] for each element")
            })?;
            terms.push(term);
            if !after.trim_start().starts_with('+') {
                alternatives.push(std::mem::take(&mut terms));
            }
            match after.trim_start().strip_prefix(['+', '|']) {
                Some(next) => rest = next.trim_start(),
                None if after.trim().is_empty() => {
                    return Ok(Self {
                        typed: typed.trim().into(),
                        alternatives,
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
        let end = [" +", " |"].iter().filter_map(|sign| text.find(sign)).min();
        let (path, after) = text.split_at(end.unwrap_or(text.len()));
        let path = path.trim();
        let (start, rest) = path.split_at(path.find(['.', '[']).unwrap_or(path.len()));
        let below = || {
            if rest.is_empty() {
                Some(Vec::new())
            } else {
                hops(rest.trim_start_matches('.'))
            }
        };
        let term = match (start, rest) {
            ("$", _) => Self::FromRoot(below()?),
            ("$joined", _) => Self::FromJoined(below()?),
            ("$hash", _) => Self::Hash(below()?),
            ("$key", "") => Self::Key,
            ("$file", "") => Self::File,
            ("$folder", "") => Self::Folder,
            _ => Self::FromRun(hops(path)?),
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
    /// The values that the path leads to.
    pub(crate) fn find<'a>(&self, sources: Sources<'a>) -> Vec<Found<'a>> {
        // In a flattened table, the whole path is a column's name.
        if let Some(column) = sources.run.get(&self.typed).some() {
            return vec![(None, column)];
        }
        let mut found = self
            .alternatives
            .iter()
            .map(|terms| Vec::from_iter(terms.iter().flat_map(|term| term.find(sources))));
        found.find(|found| !found.is_empty()).unwrap_or_default()
    }

    /// The run's top-level keys that the path reads directly.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.alternatives
            .iter()
            .flatten()
            .filter_map(|term| match term {
                Term::FromRun(hops) => match &hops[..] {
                    [Hop::Key(key)] => Some(key.as_str()),
                    _ => None,
                },
                _ => None,
            })
    }

    /// Whether it is `[]` alone.
    pub(crate) fn is_each(&self) -> bool {
        matches!(self.typed.as_str(), "[]" | "[*]" | "$[]" | "$[*]" | "$.[]")
    }

    pub(crate) fn is_sum(&self) -> bool {
        self.alternatives.iter().any(|terms| terms.len() > 1)
    }

    /// The field's value as JSON text, or `None` when the record has nothing there.
    pub(crate) fn json(&self, sources: Sources<'_>) -> Option<String> {
        if let Some(column) = sources.run.get(&self.typed).some() {
            return Some(column.raw().into());
        }
        self.alternatives.iter().find_map(|terms| {
            let [term @ (Term::FromRun(hops) | Term::FromRoot(hops) | Term::FromJoined(hops))] =
                &terms[..]
            else {
                return concatenated(terms, sources).map(|text| Value::from(text).to_string());
            };
            let found = term.find(sources);
            let first = found.first()?;
            if !hops.contains(&Hop::Each) {
                return Some(first.1.raw().into());
            }
            let items: Vec<_> = found.iter().map(|(_, node)| node.raw()).collect();
            Some(format!("[{}]", items.join(",")))
        })
    }
}

/// Joins the terms as text. A literal before a path that finds nothing is dropped.
fn concatenated(terms: &[Term], sources: Sources<'_>) -> Option<String> {
    let mut joined = String::new();
    let mut pending = String::new();
    for term in terms {
        if let Term::Text(text) = term {
            pending += text;
            continue;
        }
        let separator = std::mem::take(&mut pending);
        if let Some(text) = term.text(sources) {
            joined += &separator;
            joined += &text;
        }
    }
    joined += &pending;
    (!joined.is_empty()).then_some(joined)
}

impl Term {
    fn find<'a>(&self, sources: Sources<'a>) -> Vec<Found<'a>> {
        match self {
            Self::FromRun(hops) | Self::Hash(hops) => follow(hops, sources.run),
            Self::FromRoot(hops) => follow(hops, sources.root),
            Self::FromJoined(hops) => follow(hops, sources.joined),
            Self::Text(_) | Self::Key | Self::File | Self::Folder => Vec::new(),
        }
    }

    fn text(&self, sources: Sources<'_>) -> Option<String> {
        let first = || Some(self.find(sources).first()?.1);
        match self {
            Self::Key => sources.key.map(String::from),
            Self::File => Some(sources.origin.stem()),
            Self::Folder => Some(sources.origin.name(1)),
            Self::Hash(_) => first().map(|value| {
                format!(
                    "{:08x}",
                    short_hash(|hasher| json::hash_node(hasher, value)) >> 32
                )
            }),
            _ => first().map(Node::text),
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
        let (options, codebook, siblings) = Default::default();
        let file = crate::source::InputFile {
            shown: "m1/log.json".into(),
            absolute: "/m1/log.json".into(),
            root: std::path::Path::new("/").into(),
            named: true,
            stamp: Default::default(),
            piped: None,
        };
        let origin = Origin {
            file: &file,
            options: &options,
            codebook: &codebook,
            alone: true,
            wants_fingerprints: false,
            siblings: &siblings,
        };
        let sources = Sources {
            run: root.root().get("run"),
            key: Some("k"),
            ..Sources::of(root.root(), &origin)
        };
        for (path, expected) in [
            ("absent | id", Some("7")),
            ("$folder + '/' + $file + '/' + $key", Some(r#""m1/log/k""#)),
            ("id", Some("7")),
            ("$.model", Some(r#""m""#)),
            ("a.b", Some("1")),
            ("turns[].calls[]", Some("[1,2,3]")),
            ("turns[-1].calls[0]", Some("3")),
            ("turns[9]", None),
            ("'x-' + id + '+' + absent", Some(r#""x-7""#)),
            ("absent", None),
        ] {
            let found = path.parse::<Path>().unwrap().json(sources);
            assert_eq!(found.as_deref(), expected, "{path}");
        }
        for wrong in ["", "a..b", "a[x]", "a[", "'open", "'a' b"] {
            assert!(wrong.parse::<Path>().is_err(), "{wrong}");
        }
    }
}
