//! What a run left changed: the difference between its recorded states, and its net edits to files.

use indexmap::IndexMap;
use runjury_model::json::Value;
use runjury_model::{Call, Run, text};
use similar::TextDiff;

use crate::compare::{Change, value_changes};
use crate::transcript::Section;

const MAX_CHANGES: usize = 200;
const VALUE_COLUMNS: usize = 400;
const DIFF_TIME_LIMIT: std::time::Duration = std::time::Duration::from_millis(50);

/// The names that editing tools give to the text before and after.
pub const EDIT_KEYS: [[&str; 2]; 4] = [
    ["old_string", "new_string"],
    ["old_str", "new_str"],
    ["oldText", "newText"],
    ["old_text", "new_text"],
];
pub const FILE_TEXT_KEYS: [&str; 3] = ["content", "file_text", "contents"];

/// The value at a path such as `orders.O-1.items[0]`.
pub fn value_at<'a>(state: &'a Value, path: &str) -> Option<&'a Value> {
    let hop = |value: &'a Value, key: &str| {
        value
            .get(key)
            .or_else(|| value.items().get(key.parse::<usize>().ok()?))
    };
    state.get(path).or_else(|| {
        path.split(['.', '[', ']'])
            .filter(|key| !key.is_empty())
            .try_fold(state, hop)
    })
}

/// A line for each value that differs between the states before and after. `None` unless both were recorded.
pub fn changes(run: &Run) -> Option<Vec<String>> {
    let all = value_changes(run.state_before.as_ref()?, run.state_after.as_ref()?);
    let short = |value: &Value| text::clean_line(&value.to_string(), VALUE_COLUMNS);
    let line = |Change {
                    path,
                    expected,
                    actual,
                    ..
                }: &Change| match (expected, actual) {
        (Some(before), Some(after)) => format!("{path}: {} → {}", short(before), short(after)),
        (None, Some(after)) => format!("{path}: added, {}", short(after)),
        (_, None) => format!("{path}: removed"),
    };
    let mut lines = Vec::from_iter(all.iter().take(MAX_CHANGES).map(line));
    lines
        .extend((all.len() > MAX_CHANGES).then(|| format!("and {} more", all.len() - MAX_CHANGES)));
    lines.extend(all.is_empty().then(|| "Nothing changed.".into()));
    Some(lines)
}

pub fn section(run: &Run) -> Option<Section> {
    Some(Section::of_lines(
        "what changed in the state",
        changes(run)?.into_iter(),
    ))
}

/// Each edited file with its net diff. An edit of earlier edits is folded into them, and one that was undone is gone.
pub fn net_diffs(run: &Run) -> Vec<(&str, String)> {
    let mut files: IndexMap<&str, Vec<(String, String)>> = IndexMap::new();
    for (_, call) in run.calls().filter(|(_, call)| !call.failed) {
        let Some(path) = call.path() else { continue };
        if let Some(whole) = FILE_TEXT_KEYS
            .iter()
            .find_map(|key| call.arguments.get(key)?.as_str())
        {
            files.insert(path, vec![(String::new(), whole.into())]);
        }
        for (old, new) in edits(call) {
            let hunks = files.entry(path).or_default();
            match hunks
                .iter_mut()
                .find(|(_, written)| !old.is_empty() && written.contains(old))
            {
                Some((_, written)) => *written = written.replacen(old, new, 1),
                None => hunks.push((old.into(), new.into())),
            }
        }
    }
    let diff = |(old, new): &(String, String)| {
        let diff = TextDiff::configure()
            .timeout(DIFF_TIME_LIMIT)
            .diff_lines(old, new);
        diff.unified_diff()
            .context_radius(2)
            .missing_newline_hint(false)
            .to_string()
    };
    let diffs = files
        .into_iter()
        .map(|(path, hunks)| (path, String::from_iter(hunks.iter().map(diff))));
    diffs.filter(|(_, diff)| !diff.is_empty()).collect()
}

/// The text before and after, for each edit that a call makes.
pub fn edits(call: &Call) -> impl Iterator<Item = (&str, &str)> {
    let listed = call.arguments.get("edits").map_or(&[][..], Value::items);
    std::iter::once(&call.arguments)
        .chain(listed)
        .filter_map(|edit| {
            EDIT_KEYS
                .iter()
                .find_map(|[old, new]| Some((edit.get(old)?.as_str()?, edit.get(new)?.as_str()?)))
        })
}

#[cfg(test)]
mod tests {
    use runjury_model::Body;

    use super::*;

    #[test]
    fn a_net_diff_folds_edits_together_and_drops_what_was_undone() {
        let edit = |path: &str, old: &str, new: &str| {
            let arguments = Value::object([
                ("path", path.into()),
                ("old_str", old.into()),
                ("new_str", new.into()),
            ]);
            Body::Call(Call {
                tool: "edit".into(),
                arguments,
                ..Call::default()
            })
            .into()
        };
        let steps = vec![
            edit("a", "x = 1", "x = 2"),
            edit("b", "y", "z"),
            edit("a", "2", "3"),
            edit("b", "z", "y"),
        ];
        let run = Run {
            steps,
            ..Run::default()
        };
        assert_eq!(
            net_diffs(&run),
            [("a", "@@ -1 +1 @@\n-x = 1\n+x = 3\n".into())]
        );
    }
}
