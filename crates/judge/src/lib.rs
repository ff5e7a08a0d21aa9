//! Asks a language model to rate runs or tasks, and appends its verdicts to a ratings file.

mod case;
mod client;

mod job;
mod prompt;
mod reply;
mod request;
mod rubric;
mod verdicts;

pub use self::case::CaseBuilder;
pub use self::client::{Client, Endpoint};
pub use self::job::{Job, Totals};
pub use self::rubric::{Rubric, RubricKind};
pub use self::verdicts::{Unreadable, Verdicts};
