//! Data in which a value's record can be looked up: a benchmark's database, or a tool's result.

use std::collections::HashSet;

use runjury_model::json::Value;

pub struct Database {
    root: Value,
    /// Every key and scalar.
    known: HashSet<Box<str>>,
}

/// An object that holds a value. The lower its `distance`, the more it is about that value.
pub struct ContainingRecord<'a> {
    pub record: &'a Value,
    pub distance: usize,
}

impl Database {
    pub fn of(root: Value) -> Self {
        let mut known = HashSet::new();
        visit(&root, None, &mut |text, _| {
            _ = known.insert(plain(text).into())
        });
        Self { root, known }
    }

    pub fn has(&self, text: &str) -> bool {
        self.known.contains(plain(text))
    }

    pub fn holder(&self, text: &str) -> Option<ContainingRecord<'_>> {
        self.has(text).then(|| holder(&self.root, text))?
    }
}

/// The record stored under this text as a key, else the object in which it is the earliest member's value.
pub fn holder<'a>(root: &'a Value, text: &str) -> Option<ContainingRecord<'a>> {
    let mut best: Option<ContainingRecord<'a>> = None;
    visit(root, None, &mut |own, holder| {
        if plain(own) == plain(text)
            && let Some(holder) = holder
            && best
                .as_ref()
                .is_none_or(|best| holder.distance < best.distance)
        {
            best = Some(holder);
        }
    });
    best
}

/// Strips a leading `#`, since ids such as order numbers are written with and without it.
fn plain(text: &str) -> &str {
    text.trim_start_matches('#')
}

fn visit<'a>(
    value: &'a Value,
    around: Option<(&'a Value, usize)>,
    found: &mut impl FnMut(&str, Option<ContainingRecord<'a>>),
) {
    match value {
        Value::Object(members) => {
            for ((key, member), place) in members.iter().zip(1..) {
                let keyed = ContainingRecord {
                    record: member,
                    distance: 0,
                };
                found(key, member.is_container().then_some(keyed));
                visit(member, Some((value, place)), found);
            }
        }
        Value::Array(items) => {
            for item in items {
                visit(item, around.map(|(record, _)| (record, usize::MAX)), found);
            }
        }
        scalar => found(
            &scalar.text(),
            around.map(|(record, distance)| ContainingRecord { record, distance }),
        ),
    }
}
