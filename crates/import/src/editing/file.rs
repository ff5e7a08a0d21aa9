//! A benchmark's own file of tasks.

use std::cell::Cell;
use std::path::Path;

use anyhow::{Result, anyhow};
use runjury_model::json::{Document, Node, Rewriter, Value};
use runjury_model::{Task, TaskKey};

use super::{EDITORS, Editor, Unwritten};

/// The members under which formats list their tasks.
const LISTS: [&str; 5] = [
    "tasks",
    "generated_tasks",
    "task",
    "server_tasks",
    "combinations",
];

/// The members that count the tasks listed beside them.
const COUNTS: [&str; 3] = ["total_tasks", "num_tasks", "task_count"];

/// A task file: one JSON value, or several in a row.
pub struct TaskFile<'a> {
    path: &'a Path,
    /// Each value, with the white space before it and the text from there on.
    values: Vec<(&'a str, &'a str, Document<'a>)>,
    ending: &'a str,
    /// How many tasks have been dropped so far.
    dropped: Cell<u64>,
}

/// One task of a file, while the file is being rewritten.
pub struct Record {
    pub key: TaskKey,
    editor: &'static Editor,
    value: Value,
}

impl Record {
    pub fn format(&self) -> &'static str {
        self.editor.name
    }

    pub fn task(&self) -> Result<Task> {
        self.editor.read_value(&self.value)
    }

    pub fn amend(&mut self, changes: &Task) -> Result<Vec<Unwritten>> {
        self.editor.amend(&mut self.value, changes)
    }

    pub(super) fn into_parts(self) -> (&'static Editor, Value) {
        (self.editor, self.value)
    }
}

/// A callback that returns a record, changed or not, or `None` to drop it.
type Visit<'v> = &'v mut dyn FnMut(Record) -> Result<Option<Record>>;

impl<'a> TaskFile<'a> {
    pub fn parse(text: &'a str, path: &'a Path) -> Result<Self> {
        let mut values = Vec::new();
        let mut rest = text;
        loop {
            let start = rest.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
            if start.is_empty() {
                return Ok(Self {
                    path,
                    values,
                    ending: rest,
                    dropped: Cell::new(0),
                });
            }
            let document = Document::parse_prefix(start).map_err(|fault| {
                let above = text[..text.len() - start.len()].matches('\n').count() as u64;
                anyhow!(
                    "line {} is not valid JSON: {fault}",
                    above + fault.position(start).0 + 1
                )
            })?;
            let end = document.root().span().end;
            values.push((&rest[..rest.len() - start.len()], start, document));
            rest = &start[end..];
        }
    }

    /// The file's text after `visit` has been applied to each task.
    pub fn rewritten(&self, visit: Visit<'_>) -> Result<String> {
        let mut out = String::new();
        let mut is_first = true;
        for (space, text, document) in &self.values {
            if let Some(wanted) = self.visited(document.root(), visit)? {
                out += if std::mem::take(&mut is_first) {
                    self.values[0].0
                } else {
                    space
                };
                out += &Rewriter::rewrite(document.root(), text, &wanted);
            }
        }
        Ok(out + self.ending)
    }

    /// The record with this task's id, preferring one whose suite matches too.
    pub fn record(&self, key: TaskKey) -> Result<Option<Record>> {
        let mut found = Vec::new();
        for (_, _, document) in &self.values {
            self.visited(document.root(), &mut |record| {
                found.extend((record.key.id == key.id).then_some(record));
                Ok(None)
            })?;
        }
        Ok(found.into_iter().min_by_key(|record| record.key != key))
    }

    fn visited(&self, node: Node<'_>, visit: Visit<'_>) -> Result<Option<Value>> {
        for editor in EDITORS {
            if let Some(key) = (editor.identify)(node, self.path) {
                let kept = visit(Record {
                    key,
                    editor,
                    value: node.to_value(),
                })?;
                self.dropped
                    .update(|dropped| dropped + u64::from(kept.is_none()));
                return Ok(kept.map(|record| record.value));
            }
        }
        if node.is_array() {
            let items = node
                .items()
                .filter_map(|item| self.visited(item, visit).transpose());
            return Ok(Some(Value::Array(items.collect::<Result<_>>()?)));
        }
        if !node.is_object() {
            return Ok(Some(node.to_value()));
        }
        let mut members = Vec::new();
        let dropped_before = self.dropped.get();
        for (key, member) in node.members() {
            let value = if LISTS.contains(&&*key) {
                self.visited(member, visit)?
            } else {
                Some(member.to_value())
            };
            members.extend(value.map(|value| (key.into_owned(), value)));
        }
        lower_counts(&mut members, self.dropped.get() - dropped_before);
        Ok(Some(Value::from_members(members)))
    }
}

/// Keeps the counts true in an object from which tasks were dropped, and in the metadata that it holds.
fn lower_counts(members: &mut [(String, Value)], dropped: u64) {
    for (key, value) in members {
        if let Value::Object(metadata) = value
            && !LISTS.contains(&key.as_str())
        {
            lower_counts(metadata, dropped);
        } else if COUNTS.contains(&key.as_str())
            && dropped > 0
            && let Ok(count) = value.to_string().parse::<u64>()
        {
            *value = count.saturating_sub(dropped).into();
        }
    }
}
