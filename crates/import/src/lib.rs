//! One file per format: each recognises its records by content and turns them into values and notes.

mod adk;
mod atif;
mod bfcl;
mod chat_log;
mod checks;
mod claude_code;
mod codex;
mod deepeval;
pub mod editing;
mod editor;
mod exchange;
mod generations;
mod harbor_task;
mod langsmith;
mod mcp_universe;
mod openhands;
mod promptfoo;
mod swe_bench;
mod terminal_bench;

mod inspect;
mod langfuse;
mod livemcpbench;
mod mapped;
pub mod mapping;
mod mcp_bench;
mod mcp_log;
mod mcp_persona;
mod mcpmark;
mod messages;
pub mod native;
mod native_keys;
mod origin;
mod otel;
mod own_output;
mod pseudo_code;
pub mod ratings_file;
pub mod source;
mod swe_agent;
mod tau2;
mod tau_bench;
mod usual;

use anyhow::Result;
pub use harbor_task::record as harbor_task_record;
pub use inspect::{ARCHIVE_HEADERS, is_archived_sample};
pub use mapped::suggest as suggest_mapping;
pub use origin::{Options, Origin, Sibling};
use runjury_model::json::{self, Node};
use runjury_model::{
    Name, Note, Run, RunHead, Task, TaskKey, UnjoinedRating, short_hash, without_zero_fraction,
};
use serde::{Deserialize, Serialize};

/// All formats in detection order. A later format's signs may also occur in an earlier one's records.
pub static FORMATS: [&Format; 34] = [
    &mapped::OWN,
    &native::MARKED,
    &own_output::FORMAT,
    &atif::FORMAT,
    &tau2::FORMAT,
    &tau_bench::FORMAT,
    &inspect::FORMAT,
    &mcpmark::FORMAT,
    &mcp_bench::FORMAT,
    &mcp_persona::FORMAT,
    &livemcpbench::FORMAT,
    &openhands::FORMAT,
    &swe_agent::MINI,
    &swe_agent::FORMAT,
    &otel::FORMAT,
    &langfuse::FORMAT,
    &adk::FORMAT,
    &codex::FORMAT,
    &codex::EXEC,
    &claude_code::FORMAT,
    &claude_code::STREAM,
    &mcp_log::FORMAT,
    &swe_bench::FORMAT,
    &bfcl::FORMAT,
    &terminal_bench::FORMAT,
    &harbor_task::FORMAT,
    &langsmith::FORMAT,
    &promptfoo::FORMAT,
    &deepeval::FORMAT,
    &mcp_universe::FORMAT,
    &ratings_file::FORMAT,
    &mapped::BUILT_IN,
    &native::FORMAT,
    &chat_log::FORMAT,
];

/// How many lines are checked first to detect a log. All lines are tried only if no format matches.
const FIRST_LINES: usize = 200;

/// An importer, with the tests that detect its records.
pub struct Format {
    pub name: &'static str,
    /// The names of its variants, if it reads a family of formats.
    variants: &'static [&'static str],
    /// Whether a record is a complete document in this format.
    claims: fn(Node<'_>, &Origin<'_>) -> bool,
    /// Whether a record is one line of a log. Such a file is read whole, as a list of its records.
    claims_line: fn(Node<'_>) -> bool,
    /// The member that lists the runs, where one object holds many.
    pub list: Option<&'static str>,
    read: fn(&Input<'_>, &mut Imported) -> Result<()>,
}

impl Format {
    const BASE: Self = Self {
        name: "",
        variants: &[],
        claims: |_, _| false,
        claims_line: |_| false,
        list: None,
        read: |_, _| Ok(()),
    };

    /// Every name that `--as` takes.
    pub fn names() -> impl Iterator<Item = &'static str> {
        let own = FORMATS
            .iter()
            .filter(|format| !format.is_own_mapping() && format.name != own_output::FORMAT.name);
        own.flat_map(|format| format.variants.iter().copied().chain([format.name]))
    }

    pub fn is_own_mapping(&self) -> bool {
        std::ptr::eq(self, &mapped::OWN)
    }

    fn is_named(&self, name: &str) -> bool {
        self.name == name || self.variants.contains(&name)
    }

    /// The formats that the user's options allow, each with its index in [`FORMATS`].
    fn allowed(origin: &Origin<'_>) -> impl Iterator<Item = (u8, &'static Self)> {
        let forced = origin.options.format.as_deref();
        let is_allowed = move |format: &Self| {
            forced.is_none_or(|name| format.is_named(name) || format.is_own_mapping())
        };
        (0..)
            .zip(FORMATS)
            .filter(move |(_, format)| is_allowed(format))
    }

    /// The format of a record, with its place in [`FORMATS`].
    pub fn detect(record: Node<'_>, origin: &Origin<'_>) -> Option<(u8, &'static Self)> {
        let claims_lines = |format: &Self, most| record.items().take(most).any(format.claims_line);
        let is_forced = |format: &Self| origin.options.format.is_some() && !format.is_own_mapping();
        let claims = |format: &Self| {
            is_forced(format)
                || (format.claims)(record, origin)
                || claims_lines(format, FIRST_LINES)
        };
        let early = Self::allowed(origin).find(|(_, format)| claims(format));
        early.or_else(|| Self::allowed(origin).find(|(_, format)| claims_lines(format, usize::MAX)))
    }

    /// Whether the format would claim a record if the user had not forced it.
    pub fn detects_unforced(&self, record: Node<'_>, origin: &Origin<'_>) -> bool {
        (self.claims)(record, origin) || record.items().any(self.claims_line)
    }

    /// Whether a record is only one line of a log in this format.
    pub fn is_line(&self, record: Node<'_>) -> bool {
        (self.claims_line)(record)
    }

    /// Whether a file with these records is a log, to be read whole.
    pub fn is_log(records: &[Node<'_>], origin: &Origin<'_>) -> bool {
        for (_, format) in Self::allowed(origin) {
            if records.iter().any(|&record| (format.claims_line)(record)) {
                return true;
            }
            if records
                .iter()
                .any(|&record| format.detects_strictly(record, origin))
            {
                return false;
            }
        }
        false
    }

    /// Whether a table with this row holds runs or tasks. Rows of ratings name tasks too.
    pub fn is_row_of_runs(row: Node<'_>, origin: &Origin<'_>) -> bool {
        Self::detect(row, origin).is_some_and(|(_, format)| {
            format.name != ratings_file::FORMAT.name && format.detects_strictly(row, origin)
        })
    }

    fn detects_strictly(&self, record: Node<'_>, origin: &Origin<'_>) -> bool {
        (self.claims)(record, origin)
            && (self.name != native::FORMAT.name || native::has_body(record))
    }

    /// Reads one record, or every run that it lists. `header` is the object that lists the record, if any.
    pub fn import(&self, record: Node<'_>, header: Node<'_>, origin: &Origin<'_>) -> Imported {
        let mut imported = Imported::default();
        let mut read = |record, header| {
            let input = Input {
                record,
                header,
                origin,
            };
            if let Err(error) = (self.read)(&input, &mut imported) {
                imported.notes.push(Note::of_error(error));
            }
        };
        let list = self.list.map(|key| record.get(key)).unwrap_or_default();
        if list.first().is_some() && !header.is_some() {
            for item in list.items() {
                read(item, record);
            }
        } else {
            read(record, header);
        }
        let format = *imported.format.get_or_insert(self.name);
        for run in &mut imported.runs {
            origin.options.supply(&mut run.head, format);
            // Labels may be stored under the id that lacks a partition's model.
            if origin
                .file
                .partitions()
                .iter()
                .any(|(_, value)| run.head.model == value.as_str())
            {
                let unnamed = RunHead {
                    model: Name::default(),
                    ..run.head.clone()
                };
                run.head.former.push(unnamed.as_alias());
            }
            run.head
                .rename(|head| head.key.id = without_zero_fraction(head.key.id));
        }
        for task in &mut imported.tasks {
            task.key.id = without_zero_fraction(task.key.id);
        }
        imported
    }
}

/// One record for an importer to read.
struct Input<'a> {
    record: Node<'a>,
    header: Node<'a>,
    origin: &'a Origin<'a>,
}

/// Everything imported from one record.
#[derive(Default)]
pub struct Imported {
    /// The name of the record's format, or of its variant.
    pub format: Option<&'static str>,
    pub runs: Vec<Run>,
    pub tasks: Vec<TaskRecord>,
    pub ratings: Vec<UnjoinedRating>,
    pub notes: Vec<Note>,
}

impl Imported {
    /// Adds a run, identified by the `parts` of its source that its fingerprint covers.
    fn add_run(&mut self, mut run: Run, origin: &Origin<'_>, parts: &[Node<'_>]) {
        origin.identify(&mut run, parts);
        self.runs.push(run);
    }

    fn warn(&mut self, message: impl Into<String>) {
        self.notes.push(Note::warning(message.into()));
    }
}

/// A task described apart from any run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskRecord {
    pub key: TaskKey,
    pub task: Task,
    pub source: TaskSource,
    pub instruction_hash: Option<u64>,
}

/// Where a task's record comes from, which decides its precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TaskSource {
    /// Written by `export tasks` and not edited since. It gives only what no other source does.
    Export,
    /// A benchmark's task file, which fills the gaps in what a run embeds.
    Benchmark,
    /// A native record, which overrides what a run embeds.
    Native,
}

impl TaskRecord {
    fn of_benchmark(key: TaskKey, task: Task) -> Self {
        Self {
            key,
            task,
            source: TaskSource::Benchmark,
            instruction_hash: None,
        }
    }
}

/// Unifies the suites guessed for one file's records, since a file holds one suite.
/// Returns the default suites to replace, and the suite that replaces them.
pub fn suite_of_file(suites: &[Name]) -> Option<(Vec<Name>, Name)> {
    let is_present = |name: &&str| suites.iter().any(|suite| suite == name);
    // A conversation with no calls in it shows no sign of its dialect.
    if let Some(dialect) = messages::Dialect::NAMES.into_iter().find(is_present) {
        let dialects = messages::Dialect::NAMES.map(Name::from).into();
        return Some((dialects, dialect.into()));
    }
    // A run that crashed has no policy to name its domain.
    let mut domains = suites
        .iter()
        .filter(|&&suite| suite != tau_bench::UNKNOWN_DOMAIN);
    let domain = *domains.next().filter(|suite| suite.starts_with("tau-"))?;
    domains
        .next()
        .is_none()
        .then(|| (vec![tau_bench::UNKNOWN_DOMAIN.into()], domain))
}

/// A hash that joins runs to tasks by their instruction, within one family of formats.
fn instruction_hash(family: &str, instruction: &str) -> u64 {
    short_hash(|hasher| {
        json::hash_text(hasher, family);
        json::hash_text(hasher, instruction.trim());
    })
}

/// The records in a text that is not JSON, as a JSON list.
pub fn records_in_text(text: &str) -> Option<String> {
    mcp_log::prefixed_lines(text).or_else(|| mcp_universe::records(text))
}

/// Says what an unrecognised record looks like.
pub fn describe(record: Node<'_>) -> String {
    let keys: Vec<_> = record
        .members()
        .map(|(key, _)| runjury_model::text::fit(&key, 24))
        .take(8)
        .collect();
    match keys.as_slice() {
        [] if record.is_array() => "a JSON list of something other than messages".into(),
        [] => "a JSON value with no keys".into(),
        keys => format!("a JSON object with the keys {}", keys.join(", ")),
    }
}

#[cfg(test)]
mod tests;
