//! The rows of a Parquet file, one row group at a time.

use std::fs::File;
use std::io::{self, BufReader, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, FileReader, Length};
use parquet::file::serialized_reader::{ReadOptionsBuilder, SerializedFileReader};
use parquet::record::reader::RowIter;
use parquet::record::{Field, Row};
use runjury_model::catch_panic::catch_panic;
use runjury_model::json::Value;

use super::{Lines, cell};
use crate::source::InputFile;
use crate::source::archive::SharedFile;

pub const PARQUET_MARK: &[u8] = b"PAR1";

/// How many values of each column are decoded at once. It is small, as one value can be a whole transcript.
const BATCH: usize = 64;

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

pub(super) fn lines(file: &InputFile, group: usize) -> io::Result<Lines> {
    let chunks = Chunks::of(file)?;
    let options = ReadOptionsBuilder::new()
        .with_predicate(Box::new(move |_, index| index == group))
        .build();
    let reader = decoded(|| SerializedFileReader::new_with_options(chunks, options))?;
    let mut rows = RowIter::from_file_into(Box::new(reader)).with_batch_size(BATCH);
    let next = move || decoded(|| rows.next().transpose()).transpose();
    Ok(Box::new(
        std::iter::from_fn(next).map(|row| Ok(record(&row?).to_string())),
    ))
}

fn record(row: &Row) -> Value {
    let column = |(name, field): (&String, &Field)| match field {
        Field::Str(text) => (name.clone(), cell(text)),
        other => (name.clone(), value(other)),
    };
    Value::from_members(row.get_column_iter().map(column)).without_nulls()
}

/// Converts a field to JSON. Null members are dropped, since Parquet gives every struct in a column all keys.
fn value(field: &Field) -> Value {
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
                .map(|(name, field)| (name.clone(), value(field))),
        )
        .without_nulls(),
        Field::ListInternal(list) => Value::list(list.elements().iter().map(value)),
        Field::MapInternal(map) => Value::from_members(
            map.entries()
                .iter()
                .map(|(key, item)| (value(key).text().into_owned(), value(item))),
        ),
        other => {
            let text = other.to_string();
            Value::parse(&text).unwrap_or_else(|| text.into())
        }
    }
}
