//! What a run did and where it may have gone wrong. All of it is worked out on request, offline.

mod changes;
mod effort;

mod suspects;

pub use self::changes::{Changed, Kind as ChangeKind, changed};
pub use self::effort::{Effort, TokenUse};
pub use self::suspects::{Evidence, Suspect, suspects};
