//! The second file of a mapping, which is read once for all the runs that draw on it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use runjury_model::json::{Document, Node, Value};
use runjury_model::without_zero_fraction;

use crate::Origin;
use crate::mapping::{JOIN, JOIN_ON, Mapping, Sources};
use crate::source::Stamp;

const KEPT_FILES: usize = 4;

/// A file at one moment, and the path that its records are indexed by.
type Version = (PathBuf, Option<Stamp>, Option<String>);

static RECENT: Mutex<Vec<(Version, Arc<JoinedFile>)>> = Mutex::new(Vec::new());

pub struct JoinedFile {
    whole: Document<'static>,
    /// `None` if the file is one record for all runs.
    by_task: Option<HashMap<String, Document<'static>>>,
}

impl JoinedFile {
    /// `None` if the mapping joins no file, or that file does not exist.
    pub fn of(mapping: &Mapping, sources: Sources<'_>) -> Result<Option<Arc<Self>>> {
        let origin = sources.origin;
        let Some(name) = mapping
            .path(JOIN)
            .and_then(|path| Value::parse(&path.json(sources)?))
        else {
            return Ok(None);
        };
        let path = origin.referenced(&name.text()).with_context(|| {
            format!("join={name} must name another file in this file's folder, or below it")
        })?;
        let Some(path) = origin.find(&path) else {
            return Ok(None);
        };
        origin.absorb(&path);
        let version = (
            path.clone(),
            Stamp::of(&path),
            mapping.path(JOIN_ON).map(ToString::to_string),
        );
        let mut recent = RECENT.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, known)) = recent.iter().find(|(known, _)| *known == version) {
            return Ok(Some(known.clone()));
        }
        let text = origin.text(&path)?.unwrap_or_default();
        let file = Arc::new(
            Self::read(&text, mapping, origin)
                .with_context(|| format!("cannot join {}", path.display()))?,
        );
        recent.truncate(KEPT_FILES - 1);
        recent.insert(0, (version, file.clone()));
        Ok(Some(file))
    }

    fn read(text: &str, mapping: &Mapping, origin: &Origin<'_>) -> Result<Self> {
        let lines =
            || Vec::from_iter(text.lines().filter(|line| !line.trim().is_empty())).join(",");
        let whole = Document::parse(text.to_owned())
            .or_else(|_| Document::parse(format!("[{}]", lines())))?;
        let Some(on) = mapping.path(JOIN_ON) else {
            return Ok(Self {
                whole,
                by_task: None,
            });
        };
        let root = whole.root();
        let records = match on.to_string().as_str() {
            "$key" => Vec::from_iter(root.members().map(|(key, record)| (Some(key), record))),
            _ => Vec::from_iter(root.one_or_many().map(|record| (None, record))),
        };
        let mut by_task = HashMap::new();
        for (key, record) in records {
            let sources = Sources {
                key: key.as_deref(),
                ..Sources::of(record, origin)
            };
            if let Some(task) = on.json(sources) {
                let earlier =
                    by_task.insert(task_name(&task), Document::parse(record.raw().to_owned())?);
                anyhow::ensure!(earlier.is_none(), "it has the task {task} twice");
            }
        }
        Ok(Self {
            whole,
            by_task: Some(by_task),
        })
    }

    /// The record for a task, which is given as JSON.
    pub fn record(&self, task: &str) -> Node<'_> {
        match &self.by_task {
            None => self.whole.root(),
            Some(by_task) => by_task
                .get(&task_name(task))
                .map(Document::root)
                .unwrap_or_default(),
        }
    }
}

fn task_name(json: &str) -> String {
    without_zero_fraction(Value::parse(json).unwrap_or_default().text().trim().into()).to_string()
}
