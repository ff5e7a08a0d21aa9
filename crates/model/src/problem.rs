//! Warnings and errors about the input.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Severity {
    /// Everything was read.
    Warning,
    /// Some input was left out.
    Skipped,
    /// Something that the user named could not be used at all.
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub severity: Severity,
    /// A path, with its line where that is known, or else a run or task.
    pub place: String,
    pub message: String,
}

impl Problem {
    pub fn new(severity: Severity, place: impl fmt::Display, message: impl fmt::Display) -> Self {
        Self {
            severity,
            place: place.to_string(),
            message: format!("{message:#}"),
        }
    }

    pub fn at(severity: Severity, path: &Path, line: u64, message: impl fmt::Display) -> Self {
        match line {
            0 => Self::new(severity, path.display(), message),
            _ => Self::new(severity, format_args!("{}:{line}", path.display()), message),
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = match self.severity {
            Severity::Warning => "warning",
            Severity::Skipped => "skipped",
            Severity::Error => "error",
        };
        write!(out, "{}: {severity}: {}", self.place, self.message)
    }
}

/// Why something could not be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    /// The fault is in the file's content, and lasts until the file changes.
    Content,
    /// The file is valid, but holds something that no importer recognises.
    Unfamiliar,
    /// An I/O failure, such as a full disk, which may not recur.
    Access,
}

/// A problem within one file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    /// The line number, or zero for the whole file.
    pub line: u64,
    pub severity: Severity,
    pub message: String,
    pub cause: Cause,
}

impl Note {
    pub fn new(severity: Severity, message: impl fmt::Display) -> Self {
        Self {
            line: 0,
            severity,
            message: format!("{message:#}"),
            cause: Cause::Content,
        }
    }

    pub fn warning(message: impl fmt::Display) -> Self {
        Self::new(Severity::Warning, message)
    }

    pub fn skipped(message: impl fmt::Display) -> Self {
        Self::new(Severity::Skipped, message)
    }

    pub fn unfamiliar(message: impl fmt::Display) -> Self {
        Self {
            cause: Cause::Unfamiliar,
            ..Self::warning(message)
        }
    }

    /// A note that input was skipped because of this error.
    pub fn of_error(error: impl Into<anyhow::Error>) -> Self {
        let error = error.into();
        let is_access = error.chain().any(|cause| cause.is::<std::io::Error>());
        Self {
            cause: if is_access {
                Cause::Access
            } else {
                Cause::Content
            },
            ..Self::skipped(error)
        }
    }

    pub fn at(self, line: u64) -> Self {
        Self { line, ..self }
    }

    pub fn in_file(self, path: &Path) -> Problem {
        Problem::at(self.severity, path, self.line, self.message)
    }
}
