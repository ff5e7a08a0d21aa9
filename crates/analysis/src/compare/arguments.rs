//! Compares arguments as trees, and reports them leaf by leaf.

use std::mem::discriminant;

use pathfinding::prelude::{Matrix, kuhn_munkres};
use runjury_model::json::{Lookup, Value};
use runjury_model::text::{compiled, glob};
use runjury_model::{Call, Expected, Matcher, Name, split_tool};
use serde::Serialize;

use super::Toolbox;
use super::order::best_alignment;

/// Whether a path is inside over three lists. Each level multiplies the work, so deeper ones are paired by position.
fn is_deep(path: &str) -> bool {
    path.bytes().filter(|&byte| byte == b'[').count() > 3
}

/// Whether the best pairing of a list's items is worth searching for.
fn is_searchable(pairs: usize, path: &str) -> bool {
    pairs <= 40_000 && !is_deep(path)
}

/// The way in which an argument differs from the plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, Serialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ChangeKind {
    Value,
    Type,
    Missing,
    Extra,
    Order,
}

impl ChangeKind {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// One difference between planned and actual arguments, at a path such as `items[0].qty`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    pub path: String,
    pub kind: ChangeKind,
    pub expected: Option<Value>,
    pub actual: Option<Value>,
}

/// A [`Change`] that borrows its values, since most are only counted.
struct Difference<'a> {
    path: String,
    kind: ChangeKind,
    expected: Option<&'a Value>,
    actual: Option<&'a Value>,
}

impl Difference<'_> {
    fn into_change(self) -> Change {
        Change {
            path: self.path,
            kind: self.kind,
            expected: self.expected.cloned(),
            actual: self.actual.cloned(),
        }
    }

    /// Whether one side omits a value, and the other gives the schema's default for it.
    fn is_only_a_default(&self, schema: &Value) -> bool {
        let ((Some(given), None) | (None, Some(given))) = (self.expected, self.actual) else {
            return false;
        };
        let property = self.path.split('.').try_fold(schema, |outer, segment| {
            let mut inner = outer.get("properties")?.get(segment.split('[').next()?)?;
            for _ in segment.matches('[') {
                inner = inner.get("items")?;
            }
            Some(inner)
        });
        property.and_then(|property| property.get("default")) == Some(given)
    }

    fn is_under(&self, key: &str) -> bool {
        self.path.is_empty() || self.path.split(['.', '[']).next() == Some(key)
    }
}

type Found<'a> = Vec<Difference<'a>>;

pub fn diff(expected: &Expected, call: &Call, toolbox: &Toolbox<'_>) -> Vec<Change> {
    differences(expected, call, toolbox)
        .into_iter()
        .map(Difference::into_change)
        .collect()
}

/// The differences between any two values, under no study's rules.
pub fn value_changes(expected: &Value, actual: &Value) -> Vec<Change> {
    let (settings, task) = Default::default();
    let differ = Differ {
        toolbox: &Toolbox::new(&settings, &task),
        tool: Name::default(),
    };
    differ
        .between(expected, actual, "")
        .into_iter()
        .map(Difference::into_change)
        .collect()
}

pub fn count(expected: &Expected, call: &Call, toolbox: &Toolbox<'_>) -> usize {
    differences(expected, call, toolbox).len()
}

fn differences<'a>(expected: &'a Expected, call: &'a Call, toolbox: &Toolbox<'_>) -> Found<'a> {
    let Some(arguments) = &expected.arguments else {
        return Vec::new();
    };
    let differ = Differ {
        toolbox,
        tool: call.tool,
    };
    let mut found = differ.between(arguments, &call.arguments, "");
    if !found.is_empty()
        && let Some(schema) = toolbox
            .definition(call.tool)
            .and_then(|tool| tool.schema.as_ref())
    {
        found.retain(|difference| !difference.is_only_a_default(schema));
    }
    if let Some(keys) = &expected.compare {
        found.retain(|difference| keys.iter().any(|key| difference.is_under(key)));
    }
    found
}

/// Compares values under the study's rules for one tool.
struct Differ<'a> {
    toolbox: &'a Toolbox<'a>,
    tool: Name,
}

impl Differ<'_> {
    /// Whether one of the rules, each a path or `tool:path`, covers this path.
    fn applies(&self, rules: &[String], path: &str) -> bool {
        rules.iter().any(|rule| {
            let (tool, pattern) = rule.rsplit_once(':').unwrap_or(("*", rule));
            (glob(tool, &self.tool) || glob(tool, split_tool(&self.tool).1)) && glob(pattern, path)
        })
    }

    fn between<'a>(&self, expected: &'a Value, actual: &'a Value, path: &str) -> Found<'a> {
        let mut found = Vec::new();
        if expected != actual {
            self.walk(Some(expected), Some(actual), path.into(), &mut found);
        }
        found
    }

    /// Adds the differences between two values that are not equal.
    fn walk<'a>(
        &self,
        expected: Option<&'a Value>,
        actual: Option<&'a Value>,
        path: String,
        found: &mut Found<'a>,
    ) {
        if self.applies(&self.toolbox.settings.arguments.ignore, &path) {
            return;
        }
        let kind = match (expected, actual) {
            (None, _) => Some(ChangeKind::Extra),
            (Some(expected), None) if matches!(Matcher::of(expected), Some(Matcher::OneOf(choices)) if choices.contains(&Value::Null)) => {
                None
            }
            (_, None) => Some(ChangeKind::Missing),
            (Some(expected), Some(actual)) => self.compare(expected, actual, &path, found),
        };
        if let Some(kind) = kind {
            found.push(Difference {
                path,
                kind,
                expected,
                actual,
            });
        }
    }

    /// Returns how two unequal values differ as wholes, or else adds the differences inside them to `found`.
    fn compare<'a>(
        &self,
        expected: &'a Value,
        actual: &'a Value,
        path: &str,
        found: &mut Found<'a>,
    ) -> Option<ChangeKind> {
        if let Some(matcher) = Matcher::of(expected) {
            return self.compare_with_matcher(matcher, actual, path, found);
        }
        match (expected, actual) {
            (Value::Object(_), Value::Object(_)) => {
                self.compare_objects(expected, actual, path, found);
                None
            }
            (Value::Array(items), Value::Array(given)) => {
                self.compare_lists(items, given, path, found)
            }
            _ if discriminant(expected) == discriminant(actual) => Some(ChangeKind::Value),
            _ => Some(ChangeKind::Type),
        }
    }

    fn compare_with_matcher<'a>(
        &self,
        matcher: Matcher<'a>,
        actual: &'a Value,
        path: &str,
        found: &mut Found<'a>,
    ) -> Option<ChangeKind> {
        let is_match = match matcher {
            Matcher::Any => true,
            Matcher::OneOf(choices) => choices
                .iter()
                .any(|choice| self.between(choice, actual, path).is_empty()),
            Matcher::Regex(pattern) => {
                !actual.is_container()
                    && compiled(pattern).is_some_and(|regex| regex.is_match(&actual.text()))
            }
            Matcher::Unordered(items) => {
                let Value::Array(given) = actual else {
                    return Some(ChangeKind::Type);
                };
                found.extend(self.unordered_differences(items, given, path));
                return None;
            }
        };
        (!is_match).then_some(ChangeKind::Value)
    }

    fn compare_objects<'a>(
        &self,
        expected: &'a Value,
        actual: &'a Value,
        path: &str,
        found: &mut Found<'a>,
    ) {
        let child = |key: &str| match path {
            "" => key.to_owned(),
            _ => [path, ".", key].concat(),
        };
        let [planned, made] = [expected, actual].map(|object| Lookup::of(object.members()));
        for (key, value) in expected.members() {
            let given = made.get(key);
            if given != Some(value) {
                self.walk(Some(value), given, child(key), found);
            }
        }
        for (key, value) in actual.members() {
            if planned.get(key).is_none() {
                self.walk(None, Some(value), child(key), found);
            }
        }
    }

    fn compare_lists<'a>(
        &self,
        items: &'a [Value],
        given: &'a [Value],
        path: &str,
        found: &mut Found<'a>,
    ) -> Option<ChangeKind> {
        let pairs = self.in_order(items, given, path);
        let in_order = self.list_differences(items, given, &pairs, path);
        if in_order.is_empty() || is_deep(path) {
            found.extend(in_order);
        } else if self.applies(&self.toolbox.settings.arguments.unordered, path) {
            found.extend(self.unordered_differences(items, given, path));
        } else if self.is_reordering(items, given, path) {
            return Some(ChangeKind::Order);
        } else {
            found.extend(in_order);
        }
        None
    }

    /// Whether two lists hold the same items.
    fn is_reordering(&self, items: &[Value], given: &[Value], path: &str) -> bool {
        if items.len() != given.len() {
            return false;
        }
        // In a short list, a missing item gives the answer without the search for a pairing.
        let is_present = |item| given.iter().any(|other| self.is_alike(item, other, path));
        if items.len() <= 8 && !items.iter().all(is_present) {
            return false;
        }
        self.unordered_differences(items, given, path).is_empty()
    }

    fn unordered_differences<'a>(
        &self,
        items: &'a [Value],
        given: &'a [Value],
        path: &str,
    ) -> Found<'a> {
        self.list_differences(items, given, &self.any_order(items, given, path), path)
    }

    /// Whether two items of the list at `path` have no differences.
    fn is_alike(&self, expected: &Value, actual: &Value, path: &str) -> bool {
        let rules = &self.toolbox.settings.arguments;
        let may_match = || {
            Matcher::occurs_in(expected) || !rules.ignore.is_empty() || !rules.unordered.is_empty()
        };
        expected == actual
            || (may_match()
                && self
                    .between(expected, actual, &format!("{path}[0]"))
                    .is_empty())
    }

    /// The weight of pairing two items: highest if they are equal, else 1 plus the number of members they share.
    fn likeness(&self, expected: &Value, actual: &Value, path: &str) -> i64 {
        const EQUAL: i64 = 1 << 20;
        if self.is_alike(expected, actual, path) {
            return EQUAL;
        }
        let made = Lookup::of(actual.members());
        let is_shared = |(key, value): &&(String, Value)| made.get(key) == Some(value);
        1 + expected.members().iter().filter(is_shared).count() as i64
    }

    /// Pairs the items of two lists, keeping the order of both.
    fn in_order(&self, items: &[Value], given: &[Value], path: &str) -> Vec<(usize, usize)> {
        if is_searchable(items.len() * given.len(), path) {
            return best_alignment(items.len(), given.len(), |i, j| {
                self.likeness(&items[i], &given[j], path)
            });
        }
        // Equal suffixes are paired with each other, and the rest by position.
        let tail = items
            .iter()
            .rev()
            .zip(given.iter().rev())
            .take_while(|(a, b)| a == b)
            .count();
        let head = (0..items.len().min(given.len()) - tail).map(|at| (at, at));
        let from_end = |back| (items.len() - back, given.len() - back);
        head.chain((1..=tail).rev().map(from_end)).collect()
    }

    /// Pairs the items of two lists, ignoring their order.
    fn any_order(&self, items: &[Value], given: &[Value], path: &str) -> Vec<(usize, usize)> {
        let size = items.len().max(given.len());
        if size == 0 {
            return Vec::new();
        }
        if !is_searchable(size * size, path) {
            let sorted = |values: &[Value]| {
                let mut order: Vec<_> = (0..values.len()).collect();
                order.sort_by_cached_key(|&at| values[at].to_string());
                order
            };
            return sorted(items).into_iter().zip(sorted(given)).collect();
        }
        let weight = |(i, j)| match (items.get(i), given.get(j)) {
            (Some(item), Some(other)) => self.likeness(item, other, path),
            _ => 0,
        };
        let (_, columns) = kuhn_munkres(&Matrix::from_fn(size, size, weight));
        columns
            .into_iter()
            .enumerate()
            .filter(|&(i, j)| i < items.len() && j < given.len())
            .collect()
    }

    /// The differences between paired items, and the items that have no partner.
    fn list_differences<'a>(
        &self,
        items: &'a [Value],
        given: &'a [Value],
        pairs: &[(usize, usize)],
        path: &str,
    ) -> Found<'a> {
        let mut partner = vec![None; items.len()];
        let mut taken = vec![false; given.len()];
        for &(i, j) in pairs {
            partner[i] = Some(&given[j]);
            taken[j] = true;
        }
        let mut found = Vec::new();
        for (at, item) in items.iter().enumerate() {
            if partner[at] != Some(item) {
                self.walk(Some(item), partner[at], format!("{path}[{at}]"), &mut found);
            }
        }
        for (at, item) in given.iter().enumerate() {
            if !taken[at] {
                self.walk(None, Some(item), format!("{path}[{at}]"), &mut found);
            }
        }
        found
    }
}
