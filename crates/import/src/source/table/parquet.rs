//! The rows of a Parquet file, one row group at a time.

use std::fs::File;
use std::io::{self, BufReader, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, FileReader, Length};
use parquet::file::serialized_reader::{ReadOptionsBuilder, SerializedFileReader};
use parquet::record::reader::RowIter;
use parquet::record::{Field, Row};
use parquet::schema::types::SchemaDescriptor;
use runjury_model::catch_panic::catch_panic;
use runjury_model::json::Value;

use super::columns::{Columns, path_of, without_intervals};
use super::{Lines, cell};
use crate::source::archive::SharedFile;
use crate::source::{InputFile, Limits};

pub const PARQUET_MARK: &[u8] = b"PAR1";

/// How many values of each column are decoded at once. It is small, as one value can be a whole transcript.
const BATCH: usize = 64;

/// About what a decoded value takes up, apart from its text.
const VALUE_BYTES: f64 = 16.0;
const MIN_GROUP_BYTES: f64 = 65_536.0;

/// A file that several threads read, each at its own offsets.
struct Chunks {
    file: Arc<File>,
    size: u64,
}

impl Chunks {
    fn of(file: &InputFile) -> io::Result<Self> {
        Ok(Self {
            file: file.open()?,
            size: file.stamp.size,
        })
    }
}

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.size
    }
}

impl ChunkReader for Chunks {
    type T = BufReader<SharedFile>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        let mut file = SharedFile::new(self.file.clone());
        file.seek(SeekFrom::Start(start))?;
        Ok(BufReader::new(file))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        if start.saturating_add(length as u64) > self.size {
            return Err(ParquetError::EOF("it points past its own end".into()));
        }
        let mut bytes = vec![0; length];
        self.file.read_exact_at(&mut bytes, start)?;
        Ok(bytes.into())
    }
}

/// Runs a Parquet operation and catches panics, which the library raises on damaged files and unknown types.
fn decoded<T>(work: impl FnOnce() -> Result<T, ParquetError>) -> io::Result<T> {
    let result = catch_panic(work).and_then(|result| result.map_err(|error| error.to_string()));
    result.map_err(|why| {
        io::Error::new(
            io::ErrorKind::InvalidData,
            format!("not readable as Parquet: {why}"),
        )
    })
}

/// How many rows each group has.
pub fn row_groups(file: &InputFile) -> io::Result<Vec<u64>> {
    let chunks = Chunks::of(file)?;
    let reader = decoded(|| SerializedFileReader::new(chunks))?;
    let groups = reader.metadata().row_groups().iter();
    Ok(groups
        .map(|group| group.num_rows().unsigned_abs())
        .collect())
}

/// A group's rows, and its part of the `most` bytes that the whole file may expand to.
pub(super) fn lines(file: &InputFile, group: usize, most: u64) -> io::Result<(Lines, u64)> {
    let open = |options: ReadOptionsBuilder| {
        let (chunks, options) = (
            Chunks::of(file)?,
            options
                .with_predicate(Box::new(move |_, index| index == group))
                .build(),
        );
        decoded(|| SerializedFileReader::new_with_options(chunks, options))
    };
    let mut reader = open(ReadOptionsBuilder::new())?;
    let meanings = Columns::of(reader.metadata().file_metadata());
    if meanings.has_interval() {
        let schema = decoded(|| {
            without_intervals(
                &reader
                    .metadata()
                    .file_metadata()
                    .schema_descr()
                    .root_schema_ptr(),
            )
        })?;
        reader = open(
            ReadOptionsBuilder::new().with_parquet_schema(Arc::new(SchemaDescriptor::new(schema))),
        )?;
    }
    let partitions = file.partitions();
    let columns = || {
        reader
            .metadata()
            .row_groups()
            .iter()
            .flat_map(|group| group.columns())
    };
    let stored: f64 = columns()
        .map(|column| column.compressed_size() as f64)
        .sum();
    let own =
        (most as f64 * (stored / file.stamp.size as f64).clamp(0.0, 1.0)).max(MIN_GROUP_BYTES);
    // A row is decoded whole, so one that is too large must be refused by what the file says of it.
    let decoded_size = |column: &ColumnChunkMetaData| {
        column.num_values() as f64 * VALUE_BYTES
            + column
                .uncompressed_size()
                .max(column.unencoded_byte_array_data_bytes().unwrap_or(0)) as f64
    };
    if columns().map(decoded_size).sum::<f64>() > own {
        return Err(io::Error::other(Limits::expansion_limit_message(most)));
    }
    let mut rows = RowIter::from_file_into(Box::new(reader)).with_batch_size(BATCH);
    let next = move || decoded(|| rows.next().transpose()).transpose();
    let lines = std::iter::from_fn(next)
        .map(move |row| Ok(record(&row?, &meanings, &partitions).to_string()));
    Ok((Box::new(lines), own as u64))
}

fn record(row: &Row, columns: &Columns, partitions: &[(String, String)]) -> Value {
    let column = |(name, field): (&String, &Field)| match field {
        Field::Str(text) => (name.clone(), cell(text)),
        other => (name.clone(), value(other, &path_of("", name), columns)),
    };
    let mut members = Vec::from_iter(row.get_column_iter().map(column));
    for (key, text) in partitions {
        if members.iter().all(|(name, _)| name != key) {
            members.push((key.clone(), text.into()));
        }
    }
    Value::from_members(members).without_nulls()
}

/// Converts a field to JSON. Null members are dropped, since Parquet gives every struct in a column all keys.
fn value(field: &Field, path: &str, columns: &Columns) -> Value {
    if let Some(converted) = columns.convert(path, field) {
        return converted;
    }
    match field {
        Field::Null => Value::Null,
        Field::Bool(truth) => (*truth).into(),
        Field::Str(text) => text.into(),
        Field::Bytes(bytes) => match bytes.as_utf8() {
            Ok(text) => text.into(),
            Err(_) => format!("[binary, {} bytes]", bytes.len()).into(),
        },
        Field::Float(number) => f64::from(*number).into(),
        Field::Double(number) => (*number).into(),
        Field::Group(row) => Value::from_members(
            row.get_column_iter()
                .map(|(name, field)| (name.clone(), value(field, &path_of(path, name), columns))),
        )
        .without_nulls(),
        Field::ListInternal(list) => Value::list(
            list.elements()
                .iter()
                .map(|item| value(item, path, columns)),
        ),
        Field::MapInternal(map) => Value::from_members(map.entries().iter().map(|(key, item)| {
            (
                value(key, "", columns).text().into_owned(),
                value(item, path, columns),
            )
        })),
        other => {
            let text = other.to_string();
            Value::parse(&text).unwrap_or_else(|| text.into())
        }
    }
}
