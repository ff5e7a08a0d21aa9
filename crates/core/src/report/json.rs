//! Helpers for JSON and CSV output. Field names are a public interface, and figures are not rounded.

use indexmap::IndexSet;
use runjury_model::json::{self, Value};
use runjury_model::{Name, TaskKey};
use serde::{Serialize, Serializer};

use super::Table;

/// The fields of two records as one.
#[derive(Serialize)]
pub struct Joined<A, B> {
    #[serde(flatten)]
    pub first: A,
    #[serde(flatten)]
    pub second: B,
}

/// Serialises an empty name as null.
pub fn given<S: Serializer>(name: &Name, serializer: S) -> Result<S::Ok, S::Error> {
    runjury_model::given(*name).serialize(serializer)
}

/// Serialises a task's key as the fields `suite` and `task`.
pub fn task<S: Serializer>(key: &TaskKey, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map([
        ("suite", runjury_model::given(key.suite)),
        ("task", Some(key.id)),
    ])
}

/// Serialises an interval as the fields `lo` and `hi`.
pub fn interval<S: Serializer>(
    ends: &Option<(f64, f64)>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let (low, high) = ends.unzip();
    serializer.collect_map([("lo", low), ("hi", high)])
}

/// Records as a table. A nested object becomes columns of its own, and a list of names one cell.
pub fn flatten(records: impl IntoIterator<Item = impl Serialize>) -> serde_json::Result<Table> {
    let mut columns = IndexSet::new();
    let mut rows = Vec::new();
    for record in records {
        let mut row = vec![String::new(); columns.len()];
        for (field, value) in json::to_value(&record)?.members() {
            let cells = match value {
                // Mode names get a prefix, since a user's mode could clash with a column such as `model`.
                Value::Object(modes) if field == "failure_modes" => Vec::from_iter(
                    modes
                        .iter()
                        .map(|(mode, runs)| (format!("failure:{mode}"), runs)),
                ),
                Value::Object(members) => members
                    .iter()
                    .map(|(key, value)| (key.clone(), value))
                    .collect(),
                _ => vec![(field.clone(), value)],
            };
            for (column, value) in cells {
                let (at, _) = columns.insert_full(column);
                row.resize(columns.len(), String::new());
                row[at] = cell(value);
            }
        }
        rows.push(row);
    }
    for row in &mut rows {
        row.resize(columns.len(), String::new());
    }
    Ok(Table {
        rows,
        ..Table::new("", columns)
    })
}

fn cell(value: &Value) -> String {
    if let Value::Array(items) = value
        && let Some(names) = items.iter().map(Value::as_str).collect::<Option<Vec<_>>>()
    {
        return names.join(",");
    }
    value.text().into_owned()
}
