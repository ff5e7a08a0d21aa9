//! A mistake in a TOML file that a person typed.

use std::path::Path;

use anyhow::anyhow;

/// What is wrong, and at which byte.
pub struct TomlError {
    offset: usize,
    pub message: String,
}

impl TomlError {
    pub fn new(offset: usize, message: impl Into<String>) -> Self {
        Self {
            offset,
            message: message.into(),
        }
    }

    /// As an error that names the file and the line.
    pub fn located(self, path: &Path, text: &str) -> anyhow::Error {
        let before = text.bytes().take(self.offset);
        let lines_before = before.filter(|&byte| byte == b'\n').count();
        let line = text.lines().nth(lines_before).unwrap_or_default();
        let hint = if line.contains(['“', '”']) {
            " (use straight quotes, not curly ones)"
        } else {
            ""
        };
        let message = self.message.trim_end();
        anyhow!("{}:{}: {message}{hint}", path.display(), lines_before + 1)
    }
}

impl From<toml::de::Error> for TomlError {
    fn from(error: toml::de::Error) -> Self {
        Self::new(error.span().map_or(0, |span| span.start), error.message())
    }
}
