//! Reads a record through a mapping, by rewriting each of its runs as a native record.

mod suggest;

use std::sync::LazyLock;

use anyhow::{Context, Result};
use runjury_model::Note;
use runjury_model::json::{self, Document, Node, Value, python};

pub use self::suggest::suggest;
use crate::mapping::{Found, Mapping, RUNS};
use crate::messages::listed_call;
use crate::usual::OtherFields;
use crate::{Format, Imported, Input, Origin, chat_log, exchange, native};

const BUILT_IN_NAMES: [&str; 3] = ["agentdojo", "mcp-atlas", "mcpeval"];

static BUILT_IN_MAPPINGS: LazyLock<Vec<(&str, Mapping)>> = LazyLock::new(|| {
    let texts = [
        include_str!("built_in/agentdojo.toml"),
        include_str!("built_in/mcp-atlas.toml"),
        include_str!("built_in/mcpeval.toml"),
    ];
    // A test checks that each of these parses.
    let read = |(name, text): (_, &str)| {
        let mapping = Mapping::from_table(text.parse().ok()?, "".as_ref()).ok()?;
        Some((name, mapping))
    };
    BUILT_IN_NAMES
        .into_iter()
        .zip(texts)
        .filter_map(read)
        .collect()
});

/// The user's own mappings, which come before any format.
pub static OWN: Format = Format {
    name: "mapping",
    claims: |record, origin| own(record, origin).is_some(),
    read: |input, out| {
        own(input.record, input.origin)
            .context("no mapping fits the record")?
            .read(input, Missing::Report, out)
    },
    ..Format::BASE
};

pub static BUILT_IN: Format = Format {
    name: BUILT_IN_NAMES[0],
    variants: &BUILT_IN_NAMES,
    claims: |record, _| built_in(record).is_some(),
    read: |input, out| {
        let (name, mapping) =
            built_in(input.record).context("the record lacks the keys of this format")?;
        mapping.read(input, Missing::Expect, out)?;
        out.format = Some(name);
        Ok(())
    },
    ..Format::BASE
};

/// What to do about a path that finds nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Missing {
    /// Warn, since the path may have a typo.
    Report,
    Expect,
}

/// Fields that are lists, and may be written as JSON text or as a Python literal.
const LISTS: [&str; 6] = [
    "messages",
    "steps",
    "plan",
    "checkpoints",
    "tools",
    "ratings",
];

fn own<'a>(record: Node<'_>, origin: &Origin<'a>) -> Option<&'a Mapping> {
    let mut mappings = origin.options.mappings.iter();
    mappings.find(|mapping| mapping.covers(&origin.file.absolute) && mapping.fits(record))
}

fn built_in(record: Node<'_>) -> Option<&'static (&'static str, Mapping)> {
    BUILT_IN_MAPPINGS
        .iter()
        .find(|(_, mapping)| mapping.fits(record))
}

impl Mapping {
    fn runs<'a>(&self, record: Node<'a>) -> Vec<Found<'a>> {
        let Some(path) = self.path(RUNS) else {
            return vec![(None, record)];
        };
        // The elements of a file's outermost list arrive one by one.
        if path.is_each() && record.members().any(|(_, value)| value.is_scalar())
            || path.is_each() && self.has_transcript(record, record)
        {
            return vec![(None, record)];
        }
        match &path.find(record, record)[..] {
            [(_, list)] if list.is_array() && !self.has_transcript(*list, record) => {
                list.items().map(|run| (None, run)).collect()
            }
            found => found.to_vec(),
        }
    }

    fn has_transcript(&self, run: Node<'_>, root: Node<'_>) -> bool {
        match self.path("messages").or(self.path("steps")) {
            Some(path) if path.is_each() => run.is_array(),
            Some(path) => !path.find(run, root).is_empty(),
            None => {
                run.get("steps").is_array()
                    || (run.is_object() && exchange::holds_conversation(run))
            }
        }
    }

    /// Whether the mapping applies: its `when` paths exist, or else it finds a transcript, outcome or task part.
    fn fits(&self, record: Node<'_>) -> bool {
        if !self.when.is_empty() {
            return self
                .when
                .iter()
                .all(|path| !path.find(record, record).is_empty());
        }
        let finds = |field: &str, run| {
            self.path(field)
                .is_some_and(|path| !path.find(run, record).is_empty())
        };
        let is_meant = |run| {
            let has_result = finds("outcome", run) && (finds("task", run) || run.has("task"));
            self.has_transcript(run, record)
                || has_result
                || ["plan", "instruction", "checkpoints"]
                    .iter()
                    .any(|field| finds(field, run))
        };
        self.runs(record).iter().any(|&(_, run)| is_meant(run))
    }

    fn read(&self, input: &Input<'_>, missing: Missing, out: &mut Imported) -> Result<()> {
        let runs = self.runs(input.record);
        let origin = Origin {
            alone: input.origin.alone && runs.len() == 1,
            ..*input.origin
        };
        let mut unfound = Vec::from_iter(self.fields.iter().filter(|(field, _)| field != RUNS));
        for (number, (key, run)) in runs.iter().enumerate() {
            unfound.retain(|(_, path)| path.json(*run, input.record).is_none());
            let result = self.read_run(*run, key.as_deref(), input.record, &origin, out);
            match result {
                Err(error) if runs.len() > 1 => out
                    .notes
                    .push(Note::of_error(error.context(format!("run {}", number + 1)))),
                _ => result?,
            }
        }
        if missing == Missing::Report {
            for (field, path) in unfound {
                out.warn(format!("the mapping {field}={path} finds nothing"));
            }
        }
        out.format = None;
        Ok(())
    }

    /// Reads one run. `key` is the run's key, if the runs are the values of an object.
    fn read_run(
        &self,
        run: Node<'_>,
        key: Option<&str>,
        root: Node<'_>,
        origin: &Origin<'_>,
        out: &mut Imported,
    ) -> Result<()> {
        let mut members = Vec::new();
        for (field, path) in self.fields.iter().filter(|(field, _)| field != RUNS) {
            let Some(json) = path.json(run, root) else {
                // Hide any member with the field's own name, since the mapping points elsewhere.
                members.push((field.as_str(), "null".into()));
                continue;
            };
            let is_list = LISTS.contains(&field.as_str());
            let json = if is_list { as_list(field, json)? } else { json };
            members.push((field.as_str(), json));
        }
        // A key that a mapped field was read from must not also become a free field.
        for (_, path) in &self.fields {
            let taken = path
                .keys()
                .filter(|key| run.get(key).is_scalar() && self.path(key).is_none());
            members.extend(taken.map(|key| (key, "null".into())));
        }
        let has = |members: &[(&str, String)], field| {
            members
                .iter()
                .any(|(name, json)| *name == field && json != "null")
        };
        if has(&members, "messages") {
            members.push(("steps", "null".into()));
        } else if !self.has_transcript(run, root) && has(&members, "outcome") {
            // A run that crashed has a verdict and no transcript, and must still count.
            members.push(("steps", "[]".into()));
        }
        if !has(&members, "task") && !run.get("task").is_scalar() {
            let named = OtherFields::of(run, |_| false)
                .take_task()
                .or(key.map(String::from));
            members.extend(named.map(|task| ("task", Value::from(task).to_string())));
        }
        let mapped = json::with_members(run, &members)?;
        let mapped = mapped.root();
        let first = out.runs.len();
        if mapped.get("task").is_scalar() || mapped.get("steps").is_array() {
            native::read_mapped(mapped, origin, out)?;
        } else {
            let run = chat_log::read_run(mapped, origin, out)?;
            out.runs.push(run);
        }
        if let Some(read) = out.runs.get_mut(first)
            && self.path(RUNS).is_none()
        {
            chat_log::keep_unmapped_identity(read, run, origin);
        }
        Ok(())
    }
}

/// A list as the native format wants it: unpacked if it was text, and with calls under native names.
fn as_list(field: &str, json: String) -> Result<String> {
    let mut list = Document::parse(json)?;
    if let Some(text) = list.root().str() {
        let Some(inner) = Value::unpack(&text).or_else(|| python::literal(&text)) else {
            return Ok(list.root().raw().into());
        };
        list = Document::parse(inner.to_string())?;
    }
    if !matches!(field, "plan" | "steps") || !list.root().is_array() {
        return Ok(list.root().raw().into());
    }
    let native = |step: Node<'_>| {
        let (_, call) = listed_call(step);
        if call.tool.is_empty() || step.has("tool") || step.has("role") {
            return step.to_value();
        }
        Value::object([
            ("tool", call.tool.into()),
            ("arguments", call.arguments),
            ("result", call.result.into()),
            ("error", call.failed.then_some(true).into()),
        ])
        .without_nulls()
    };
    Ok(Value::list(list.root().items().map(native)).to_string())
}
