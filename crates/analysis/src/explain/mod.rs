//! What a run did and where it may have gone wrong. All of it is worked out on request, offline.

mod changes;
mod effort;

mod suspects;

pub use self::changes::{Changed, Kind as ChangeKind, changed};
pub use self::effort::{Effort, TokenUse};
pub(crate) use self::suspects::missed_answer;
pub use self::suspects::{
    Candidate, Evidence, Sign, SignWeights, SignedTurn, Strength, Suspect, signed_turns, suspects,
};
