//! Getting text out of the explorer.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use runjury_model::text;

use super::action::Action;
use super::screen::Context;

/// Terminals drop longer clipboard requests, or choke on them.
pub const MAX_BYTES: usize = 70_000;

/// The message shown after a copy. It says "sent", since the terminal never confirms a copy.
pub fn sent_message(sent: &str, cx: &Context) -> String {
    format!(
        "Sent {} to the clipboard. If it did not arrive, {} writes a file.",
        text::count(sent.chars().count(), "character"),
        cx.key(Action::SaveText)
    )
}

/// Writes a temporary file that outlasts the program.
pub fn write_file(contents: &str, ending: &str) -> Result<PathBuf> {
    let write = || -> Result<PathBuf> {
        let mut file = tempfile::Builder::new()
            .prefix("runjury-")
            .suffix(ending)
            .tempfile()?;
        file.write_all(text::clean(contents).as_bytes())?;
        Ok(file.keep()?.1)
    };
    write().context("cannot write a temporary file; set TMPDIR to a folder with room")
}
