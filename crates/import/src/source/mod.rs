//! From paths to records: walking folders, undoing compression and encoding, cutting bytes.

mod archive;
mod bookmark;
mod content;
mod csv_rows;
mod encoding;
mod envelope;
mod grid;
mod limits;
mod splitter;
pub mod table;
mod walk;

pub use archive::Archive;
pub use bookmark::Bookmark;
pub use content::Content;
pub use encoding::{Encoding, NotUtf8, decode, read_text};
pub use envelope::Envelope;
pub use grid::{Grid, guard_cell, with_decimal_point};
pub use limits::Limits;
pub use splitter::{Batch, Layout, RecordSplitter, Span};
pub use walk::{InputFile, Inputs, Stamp};
