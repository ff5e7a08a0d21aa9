//! What runjury's commands print. Saved beside the runs, it must not be read as more runs or tasks.

use super::Format;

pub(super) static FORMAT: Format = Format {
    name: "runjury-output",
    claims: |record, _| {
        SIGNATURES
            .iter()
            .any(|keys| keys.iter().all(|key| record.has(key)))
    },
    ..Format::BASE
};

/// Keys that are never null in the records of `list`, `tasks`, `diff`, `explain` and `metrics --compare`.
const SIGNATURES: [&[&str]; 7] = [
    &["failed_calls", "id", "task", "format"],
    &["corrected", "task", "runs", "passed", "score"],
    &["simplified", "id", "task", "rows"],
    &["consequential", "id", "task", "status", "moved"],
    &["suspects", "id", "task", "changed"],
    &["rank", "id", "task", "step", "reason"],
    &["first_system", "task", "second_system"],
];
