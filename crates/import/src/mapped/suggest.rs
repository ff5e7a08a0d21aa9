//! Works out a mapping for a record that no format claims, for the user to paste.

use itertools::Itertools;
use runjury_model::json::Node;
use runjury_model::text::shell_word;

use crate::messages::Dialect;
use crate::usual;

/// How many levels deep to search for messages, and for the task, model and verdict.
const MESSAGES_DEPTH: usize = 6;
const FIELD_DEPTH: usize = 3;

/// A conversation inside a record.
struct Place<'a> {
    /// The path to each run, or empty if the record itself is the run.
    runs: String,
    run: Node<'a>,
    messages: String,
}

impl<'a> Place<'a> {
    fn of_run(runs: String, run: Node<'a>) -> Self {
        Self {
            runs,
            run,
            messages: String::new(),
        }
    }
}

/// Says where a record seems to keep its messages and verdict, and which flags would read them.
pub fn suggest(record: Node<'_>) -> Option<String> {
    let place = conversation(record, Place::of_run(String::new(), record), MESSAGES_DEPTH)?;
    let (runs, run, messages) = (place.runs, place.run, place.messages);
    let outcome = find(run, &usual::OUTCOME, FIELD_DEPTH)
        .or_else(|| find(run, &["reward", "score"], FIELD_DEPTH));
    let of_file = || Some(format!("$.{}", find(record, &usual::MODEL, FIELD_DEPTH)?));
    let mut found = format!("it has messages at {}", joined(&runs, &messages));
    if let Some(outcome) = &outcome {
        found += &format!(" and a likely verdict at {}", joined(&runs, outcome));
    }
    let fields = [
        ("runs", Some(runs).filter(|runs| !runs.is_empty())),
        (
            "messages",
            Some(if messages.is_empty() {
                "[]".into()
            } else {
                messages
            }),
        ),
        ("task", find(run, &usual::TASK, FIELD_DEPTH)),
        (
            "model",
            find(run, &usual::MODEL, FIELD_DEPTH).or_else(of_file),
        ),
        ("outcome", outcome),
    ];
    let flags = fields
        .into_iter()
        .filter_map(|(field, path)| Some(format!("{field}={}", path?)))
        .map(|flag| format!("--map {}", shell_word(&flag)))
        .join(" ");
    Some(format!("{found}; to read it, add: {flags}"))
}

fn conversation<'a>(node: Node<'a>, place: Place<'a>, depth: usize) -> Option<Place<'a>> {
    let is_conversation = |list: Node<'_>| {
        list.items()
            .take(20)
            .any(|entry| Dialect::of(entry).is_some())
    };
    if is_conversation(node)
        || node
            .unpacked()
            .is_some_and(|list| is_conversation(list.root()))
    {
        return Some(place);
    }
    let deeper = depth.checked_sub(1)?;
    if let Some(run) = first_of_many(node) {
        let runs = format!("{}[]", joined(&place.runs, &place.messages));
        return conversation(run, Place::of_run(runs, run), deeper);
    }
    node.members().find_map(|(key, value)| {
        let inner = Place {
            runs: place.runs.clone(),
            run: place.run,
            messages: joined(&place.messages, &key),
        };
        conversation(value, inner, deeper)
    })
}

/// The first element of a list, or of an object whose values are all shaped alike.
fn first_of_many(node: Node<'_>) -> Option<Node<'_>> {
    if node.is_array() {
        return node.first().some();
    }
    let shape = |value: Node<'_>| Vec::from_iter(value.members().map(|(key, _)| key.into_owned()));
    let (_, first) = node.members().next()?;
    let is_uniform = node
        .members()
        .take(20)
        .all(|(_, value)| !value.is_scalar() && shape(value) == shape(first));
    (is_uniform && node.members().count() > 1 && first.is_object()).then_some(first)
}

/// The path to the nearest scalar under one of these names.
fn find(node: Node<'_>, names: &[&str], depth: usize) -> Option<String> {
    if let Some(name) = names.iter().find(|name| node.get(name).is_scalar()) {
        return Some((*name).into());
    }
    let deeper = depth.checked_sub(1)?;
    node.members()
        .find_map(|(key, value)| Some(joined(&key, &find(value, names, deeper)?)))
}

fn joined(outer: &str, inner: &str) -> String {
    if outer.is_empty() || inner.is_empty() {
        return [outer, inner].concat();
    }
    format!("{outer}.{inner}")
}
