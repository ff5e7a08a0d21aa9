//! The errors that a session returns.

use crate::labels::Refusal;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request itself is mistaken, as when it names a field that does not exist.
    #[error("{0:#}")]
    Invalid(anyhow::Error),
    /// The rules of labelling forbid it.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The caller cancelled the request.
    #[error("cancelled")]
    Cancelled,
    /// A valid request failed, as when a file cannot be read or the labels that it needs are missing.
    #[error("{0:#}")]
    Failed(anyhow::Error),
}

impl Error {
    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::Invalid(anyhow::Error::msg(message.into()))
    }

    pub(crate) fn failed(message: impl Into<String>) -> Self {
        Self::Failed(anyhow::Error::msg(message.into()))
    }
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        error
            .downcast()
            .or_else(|error| error.downcast().map(Self::Refused))
            .unwrap_or_else(Self::Failed)
    }
}
