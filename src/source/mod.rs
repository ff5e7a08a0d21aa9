//! From paths to records: walking folders, undoing compression and encoding, cutting bytes.

mod archive;
mod content;
mod cutter;
mod encoding;
mod envelope;
mod grid;
mod walk;

pub use archive::Archive;
pub use content::{Content, Limits};
pub use cutter::{Batch, Cutter, Layout, Span};
pub use encoding::{decode, decode_file};
pub use envelope::Envelope;
pub use grid::{Grid, guard_cell};
pub use walk::{InputFile, Inputs, Stamp};
