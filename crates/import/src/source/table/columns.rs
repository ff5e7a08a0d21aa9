//! What a Parquet file's columns mean, beyond the plain types that its rows are read in.

use std::collections::HashMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use parquet::basic::{ConvertedType, LogicalType};
use parquet::errors::ParquetError;
use parquet::file::metadata::FileMetaData;
use parquet::record::Field;
use parquet::schema::types::{Type, TypePtr};
use polars_arrow_format::ipc::planus::ReadAsRoot;
use polars_arrow_format::ipc::{MessageHeaderRef, MessageRef, TimeUnit, TypeRef};
use runjury_model::json::Value;

/// The names that writers give to the levels of a list or a map, which rows do not show.
const LIST_LEVELS: [&str; 8] = [
    "list",
    "element",
    "item",
    "array",
    "bag",
    "array_element",
    "key_value",
    "value",
];

enum Meaning {
    Json,
    Uuid,
    Interval,
    Duration {
        per_second: f64,
    },
    /// A Hugging Face `ClassLabel`, with its names.
    Class(Vec<Value>),
}

/// The columns that need converting, by their paths.
pub struct Columns(HashMap<String, Meaning>);

/// The path of a member of the column or struct at `outer`.
pub fn path_of(outer: &str, name: &str) -> String {
    if LIST_LEVELS.contains(&name) && !outer.is_empty() {
        outer.into()
    } else {
        format!("{outer}.{name}")
    }
}

impl Columns {
    pub fn of(file: &FileMetaData) -> Self {
        let mut meanings = HashMap::new();
        for column in file.schema_descr().columns() {
            let meaning = match column.converted_type() {
                ConvertedType::JSON => Meaning::Json,
                ConvertedType::INTERVAL => Meaning::Interval,
                _ if column.logical_type_ref() == Some(&LogicalType::Uuid) => Meaning::Uuid,
                _ => continue,
            };
            meanings.insert(
                column
                    .path()
                    .parts()
                    .iter()
                    .fold(String::new(), |outer, name| path_of(&outer, name)),
                meaning,
            );
        }
        for entry in file.key_value_metadata().into_iter().flatten() {
            let text = entry.value.as_deref().unwrap_or_default();
            match entry.key.as_str() {
                "ARROW:schema" => meanings.extend(durations(text).into_iter().flatten()),
                "huggingface" => meanings.extend(classes(text).into_iter().flatten()),
                _ => {}
            }
        }
        Self(meanings)
    }

    pub fn has_interval(&self) -> bool {
        self.0
            .values()
            .any(|meaning| matches!(meaning, Meaning::Interval))
    }

    /// A field as its column means it, or `None` if its plain value is right. Times become seconds.
    pub fn convert(&self, path: &str, field: &Field) -> Option<Value> {
        match (self.0.get(path)?, field) {
            (Meaning::Json, Field::Str(text)) => Value::parse(text),
            (Meaning::Uuid, Field::Bytes(bytes)) => {
                let hex = format!(
                    "{:032x}",
                    u128::from_be_bytes(bytes.data().try_into().ok()?)
                );
                Some(
                    [0..8, 8..12, 12..16, 16..20, 20..32]
                        .map(|part| &hex[part])
                        .join("-")
                        .into(),
                )
            }
            (Meaning::Interval, Field::Bytes(bytes)) => {
                let [months, days, milliseconds] =
                    <[[u8; 4]; 3]>::try_from(bytes.data().as_chunks().0)
                        .ok()?
                        .map(|part| f64::from(u32::from_le_bytes(part)));
                Some(((months * 30.0 + days) * 86_400.0 + milliseconds / 1e3).into())
            }
            (Meaning::Duration { per_second }, Field::Long(count)) => {
                Some((*count as f64 / per_second).into())
            }
            // The number -1 stands for no label.
            (Meaning::Class(names), Field::Long(number)) => Some(
                usize::try_from(*number)
                    .ok()
                    .and_then(|number| names.get(number))
                    .cloned()
                    .unwrap_or_default(),
            ),
            _ => None,
        }
    }
}

/// Parquet has no type for a duration, so Arrow writes a number and keeps the unit in its own schema.
fn durations(encoded: &str) -> Option<Vec<(String, Meaning)>> {
    let bytes = BASE64_STANDARD.decode(encoded).ok()?;
    let message = MessageRef::read_as_root(bytes.get(8..)?).ok()?;
    let MessageHeaderRef::Schema(schema) = message.header().ok()?? else {
        return None;
    };
    let mut found = Vec::new();
    for field in schema.fields().ok()??.into_iter().flatten() {
        if let Ok(Some(TypeRef::Duration(duration))) = field.type_() {
            let per_second = match duration.unit().ok()? {
                TimeUnit::Second => 1.0,
                TimeUnit::Millisecond => 1e3,
                TimeUnit::Microsecond => 1e6,
                TimeUnit::Nanosecond => 1e9,
            };
            found.push((
                path_of("", field.name().ok()??),
                Meaning::Duration { per_second },
            ));
        }
    }
    Some(found)
}

fn classes(metadata: &str) -> Option<Vec<(String, Meaning)>> {
    let metadata = Value::parse(metadata)?;
    let features = metadata.get("info")?.get("features")?.members().iter();
    let class = |(name, feature): &(String, Value)| {
        Some((
            path_of("", name),
            Meaning::Class(feature.get("names")?.items().to_vec()),
        ))
    };
    Some(features.filter_map(class).collect())
}

/// The schema with its intervals as plain bytes, since the library cannot read them.
pub fn without_intervals(node: &TypePtr) -> Result<TypePtr, ParquetError> {
    let info = node.get_basic_info();
    Ok(Arc::new(match &**node {
        Type::GroupType { basic_info, fields } => Type::GroupType {
            basic_info: basic_info.clone(),
            fields: fields
                .iter()
                .map(without_intervals)
                .collect::<Result<_, _>>()?,
        },
        Type::PrimitiveType {
            physical_type,
            type_length,
            ..
        } if info.converted_type() == ConvertedType::INTERVAL => {
            Type::primitive_type_builder(info.name(), *physical_type)
                .with_repetition(info.repetition())
                .with_length(*type_length)
                .build()?
        }
        Type::PrimitiveType { .. } => return Ok(node.clone()),
    }))
}
