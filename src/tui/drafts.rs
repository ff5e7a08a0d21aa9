//! Tasks that are being edited in the user's editor.

use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use runjury_core::{Correction, Intent, Session};
use runjury_import::editing::Draft;
use runjury_import::source::read_text;
use runjury_model::TaskKey;

/// The open drafts. Each stays in its file until it is accepted, so a mistake or a hang-up loses nothing.
#[derive(Default)]
pub struct Drafts(HashMap<TaskKey, (PathBuf, Draft)>);

impl Drafts {
    /// The file to edit: an earlier draft if there is one, else the task as it stands.
    pub fn begin(&mut self, key: TaskKey, session: &Session) -> Result<PathBuf> {
        if let Some((path, _)) = self.0.get(&key)
            && path.exists()
        {
            return Ok(path.clone());
        }
        let draft = session.task(key).draft()?;
        let write = || -> Result<PathBuf> {
            let mut file = tempfile::Builder::new()
                .prefix("runjury-task-")
                .suffix(".json")
                .tempfile()?;
            file.write_all(draft.text().as_bytes())?;
            Ok(file.keep()?.1)
        };
        let path = write().context("cannot write a draft; set TMPDIR to a folder with room")?;
        self.0.insert(key, (path.clone(), draft));
        Ok(path)
    }

    pub fn read(&self, key: TaskKey) -> Result<Intent> {
        let (path, draft) = self.0.get(&key).context("there is no draft of this task")?;
        let text = read_text(path).context("cannot read the draft")?;
        Ok(Intent::Correct(Correction::Rewrite(Box::new(
            draft.changes(&text)?,
        ))))
    }

    pub fn discard(&mut self, key: TaskKey) {
        if let Some((path, _)) = self.0.remove(&key) {
            // A leftover temporary file harms nothing.
            _ = fs::remove_file(path);
        }
    }
}
