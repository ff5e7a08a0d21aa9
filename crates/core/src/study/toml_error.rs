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
        let lines_before = text
            .bytes()
            .take(self.offset)
            .filter(|&byte| byte == b'\n')
            .count();
        let has_curly_quote = text
            .lines()
            .nth(lines_before)
            .is_some_and(|line| line.contains(['“', '”']));
        let hint = if has_curly_quote {
            " (use straight quotes, not curly ones)"
        } else {
            ""
        };
        anyhow!(
            "{}:{}: {}{hint}",
            path.display(),
            lines_before + 1,
            self.message.trim_end()
        )
    }
}

impl From<toml::de::Error> for TomlError {
    fn from(error: toml::de::Error) -> Self {
        Self::new(error.span().map_or(0, |span| span.start), error.message())
    }
}
