//! Writes corrected tasks back into their benchmarks' own files.

mod draft;
mod file;

pub use self::draft::Draft;
pub use self::file::{Record, TaskFile};
use super::{mcp_bench, mcp_persona, native, tau2};
use crate::editor::Editor;
pub use crate::editor::Unwritten;

static EDITORS: [&Editor; 4] = [
    &tau2::EDITOR,
    &mcp_persona::EDITOR,
    &mcp_bench::EDITOR,
    &native::EDITOR,
];

#[cfg(test)]
mod tests;
