//! The files, tables and records that a run's calls changed.

use indexmap::IndexMap;
use runjury_model::{Call, Language, Run, StepIndex, split_tool, text};
use serde::Serialize;

use crate::compare::Toolbox;
use crate::findings;
use crate::programs::{MAX_BYTES, shell, sql};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr, Serialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    File,
    Table,
    Record,
}

impl Kind {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Changed {
    pub kind: Kind,
    pub name: String,
    /// The indexes of the steps that changed it.
    pub steps: Vec<StepIndex>,
}

/// The files, tables and records that successful calls changed, in order of first change.
pub fn changed(run: &Run, toolbox: &Toolbox<'_>) -> Vec<Changed> {
    let mut found: IndexMap<(Kind, String), Vec<StepIndex>> = IndexMap::new();
    for (at, call) in run.calls().filter(|(_, call)| !call.failed) {
        for target in targets(call, toolbox) {
            let steps = found.entry(target).or_default();
            if steps.last() != Some(&at) {
                steps.push(at);
            }
        }
    }
    let entries = found.into_iter();
    entries
        .map(|((kind, name), steps)| Changed { kind, name, steps })
        .collect()
}

fn targets(call: &Call, toolbox: &Toolbox<'_>) -> Vec<(Kind, String)> {
    let of_kind =
        |kind: Kind, names: Vec<String>| names.into_iter().map(|name| (kind, name)).collect();
    if let Some(program) = call.program() {
        let source = &program.text[..program.text.floor_char_boundary(MAX_BYTES)];
        return match program.language {
            Language::Sql => of_kind(Kind::Table, sql::tables_written(source)),
            Language::Patch => of_kind(Kind::File, patched_files(source)),
            Language::Shell => of_kind(Kind::File, files_of_command(source, call)),
            Language::Python | Language::Braces => Vec::new(),
        };
    }
    if !toolbox.writes(call) {
        return Vec::new();
    }
    let moved =
        ["source", "destination"].map(|key| call.arguments.get(key).and_then(|path| path.as_str()));
    match (call.path(), moved) {
        (Some(path), _) => vec![(Kind::File, path.to_owned())],
        (None, [Some(from), Some(to)]) if to.contains('/') => {
            of_kind(Kind::File, vec![from.into(), to.into()])
        }
        _ => of_kind(Kind::Record, Vec::from_iter(record(call))),
    }
}

fn files_of_command(command: &str, call: &Call) -> Vec<String> {
    let mut files = shell::files_written(command);
    if command.contains("apply_patch") || command.contains("git apply") {
        files.extend(patched_files(command));
    }
    // SWE-agent's editor works on the open file, which only its reply names.
    if command.starts_with("edit ") {
        let reply = call.result_text();
        let named = reply
            .split_once("[File: ")
            .and_then(|(_, rest)| rest.split_once(" ("));
        files.extend(named.map(|(path, _)| path.to_owned()));
    }
    files
}

fn patched_files(patch: &str) -> Vec<String> {
    let headers = [
        "*** Update File: ",
        "*** Add File: ",
        "*** Delete File: ",
        "+++ b/",
        "--- a/",
    ];
    let named = |line: &str| {
        let path = headers
            .iter()
            .find_map(|header| line.strip_prefix(header))?;
        Some(path.split('\t').next()?.trim().to_owned())
    };
    patch.lines().filter_map(named).collect()
}

/// The id of the record that a call acts on. Prefers a key that shares a noun with the tool's name.
fn record(call: &Call) -> Option<String> {
    let nouns = text::words(split_tool(&call.tool).1);
    let reply = call.result.clone().unwrap_or_default().unpacked(1);

    let mut ids = Vec::new();
    for (key, value) in call.arguments.members().iter().chain(reply.members()) {
        let words = text::words(key);
        let names_id = matches!(words.last().map(String::as_str), Some("id" | "number"));
        if names_id && !value.is_container() {
            let is_own = words.len() == 1
                || nouns
                    .iter()
                    .any(|noun| noun.trim_end_matches('s') == words[0]);
            let id = value.text();
            // A bare number says little, so it is prefixed with the key's first word: `order 12`.
            let is_bare = words.len() > 1 && id.parse::<u32>().is_ok();
            let id = if is_bare {
                format!("{} {id}", words[0])
            } else {
                id.into_owned()
            };
            ids.push((is_own, id));
        }
    }
    let own = ids.iter().find(|(is_own, _)| *is_own).or(ids.first());
    match own {
        Some((_, id)) => Some(id.clone()),
        None => findings::ids_in(&call.arguments)
            .first()
            .map(|&id| id.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use runjury_model::Settings;

    use super::*;
    use crate::testing;

    #[test]
    fn only_writes_that_succeeded_count() {
        let run = testing::run(
            r#""steps":[{"tool":"Read","arguments":{"file_path":"notes.md"}},
            {"tool":"Edit","arguments":{"file_path":"app.py"}},
            {"tool":"Write","arguments":{"file_path":"locked"},"error":true},
            {"tool":"str_replace_editor","arguments":{"command":"view","path":"seen.py"}},
            {"tool":"execute_sql","arguments":{"sql":"SELECT 1 FROM people"}},
            {"tool":"execute_sql","arguments":{"sql":"UPDATE orders SET paid = true"}},
            {"tool":"bash","arguments":{"command":"echo hi >> app.py"}},
            {"tool":"apply_patch","arguments":{"input":"*** Begin Patch\n*** Add File: new.rs\n+x"}},
            {"tool":"book_trip","arguments":{"user_id":"ann_1"},"result":{"trip_id":"T9"}},
            {"tool":"bash","arguments":{"command":"edit 1:2\nx"},"result":"[File: /r/a.py (9 lines total)]"}]"#,
        );
        let settings = Settings::default();
        let toolbox = Toolbox::new(&settings, &run.task);
        let found = changed(&run, &toolbox);
        let found = Vec::from_iter(found.iter().map(|it| {
            let steps = Vec::from_iter(it.steps.iter().map(|at| at.position()));
            (it.kind.name(), &*it.name, steps)
        }));
        let expected: [(_, _, &[usize]); 5] = [
            ("file", "app.py", &[1, 6]),
            ("table", "orders", &[5]),
            ("file", "new.rs", &[7]),
            ("record", "T9", &[8]),
            ("file", "/r/a.py", &[9]),
        ];
        let expected = expected.map(|(kind, name, steps)| (kind, name, steps.to_vec()));
        assert_eq!(found, expected);
        let writes = run.calls().filter(|(_, call)| toolbox.writes(call));
        let positions = Vec::from_iter(writes.map(|(at, _)| at.position()));
        assert_eq!(positions, [1, 2, 5, 6, 7, 8, 9]);
    }
}
