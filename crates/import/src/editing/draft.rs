//! A task as a reviewer edits it.

use anyhow::{Result, anyhow};
use runjury_model::Task;
use runjury_model::json::{self, Value};

use super::file::Record;
use super::{Editor, Unwritten};
use crate::native;

/// A task's editable fields: in its benchmark's format if that can hold the task, and else in the native one.
pub struct Draft {
    editor: &'static Editor,
    fields: Value,
}

impl Draft {
    /// `task` is the definition in force, which may differ from the record's.
    pub fn of(task: &Task, record: Option<Record>) -> Result<Self> {
        let mut editable = Task {
            context: None,
            ..task.clone()
        };
        if let Some((editor, mut value)) = record
            .map(Record::into_parts)
            .filter(|(editor, _)| !is_native(editor))
            && editor
                .amend(&mut value, &editable)?
                .iter()
                .all(|&lost| lost == Unwritten::Requirement)
        {
            return Ok(Self {
                editor,
                fields: split(&value, editor).0,
            });
        }
        editable.checkpoints.get_or_insert_default();
        let editor = &native::EDITOR;
        let value = json::to_value(&native::TaskFields::of(&editable))?;
        let (fields, _) = split(&value, editor);
        Ok(Self { editor, fields })
    }

    pub fn text(&self) -> String {
        json::with_blocks(&self.fields)
    }

    /// The parts that an edited text changes. It may add native fields for parts that the benchmark's format lacks.
    pub fn changes(&self, edited: &str) -> Result<Task> {
        let text = json::without_blocks(edited);
        let document = native::parse_object(&text)?;
        let (own, added) = split(&document.root().to_value(), self.editor);
        let unknown = added
            .members()
            .iter()
            .find(|(key, _)| !native::EDITOR.fields.contains(&key.as_str()));
        if let Some((key, _)) = unknown {
            return Err(anyhow!(
                "{key:?} cannot be corrected; the fields are {}",
                self.editor.fields.join(", ")
            ));
        }

        let validate = |fields: &Value| (self.editor.validate)(&fields.to_string());
        if let (Ok(()), Err(error)) = (validate(&self.fields), validate(&own)) {
            // The position would be one in the fields as they are written here, not as they were typed.
            let error = error.to_string();
            let why = error
                .rsplit_once(" at line ")
                .map_or(&*error, |(why, _)| why);
            return Err(anyhow!(
                "{} would refuse this task: {why}",
                self.editor.name
            ));
        }
        let before = self.editor.read_value(&self.fields)?;
        let after = if is_native(self.editor) {
            native::parse_task(&own.to_string())?
        } else {
            self.editor.read_value(&own)?
        };
        let mut changes = before.corrections_in(&after);
        if own != self.fields && !is_native(self.editor) {
            changes.source_fields = Some(own);
        }
        changes.overlay(&native::parse_task(&added.to_string())?);
        Ok(changes)
    }
}

fn is_native(editor: &Editor) -> bool {
    std::ptr::eq(editor, &native::EDITOR)
}

/// The members that are the format's editable fields, and the rest.
fn split(record: &Value, editor: &Editor) -> (Value, Value) {
    let (own, others) = record
        .members()
        .iter()
        .cloned()
        .partition(|(key, _)| editor.fields.contains(&key.as_str()));
    (Value::Object(own), Value::Object(others))
}
