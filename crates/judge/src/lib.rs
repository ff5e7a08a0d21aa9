//! Asks a language model to rate runs or tasks, and appends its verdicts to a ratings file.

mod case;
mod client;

mod guidelines;
mod job;
mod prompt;
mod reply;
mod request;
mod rubric;
mod teaching;
mod verdicts;

pub use self::case::CaseBuilder;
pub use self::client::{Budget, Client, Endpoint};
pub use self::guidelines::Guidelines;
pub use self::job::{Job, Totals};
pub use self::rubric::{Rubric, RubricKind};
pub use self::teaching::{comparison, errors_id};
pub use self::verdicts::{Unreadable, Verdicts};
