//! The core of runjury: everything that the explorer and the commands share.
//!
//! A front end opens a [`Session`], asks it a [`Request`], and draws the result with [`report`]. The catalog, the
//! label store and the filter language are private, so neither front end can load, filter or pick raters by itself.

mod audit;
mod cancellation;
mod catalog;
mod error;
mod figures;
mod labels;
mod query;
mod queue;
pub mod report;
mod requests;
mod session;
mod store;
mod study;
#[cfg(test)]
mod testing;

pub use audit::{Audit, Dossier, Evidence, FoundIn, Source, StepEvidence, Trial};
pub use cancellation::Cancellation;
pub use catalog::{Change as TaskChange, FileStatus, RunIndex, Strictness, TaskVersion};
pub use error::{Error, Result};
pub use figures::{
    Agreement, Contrast, Group, JudgeComparison, Lead, Leaderboard, Measure, Metric, ModeRow,
    ModeTable, Pairs, Rated, Shift, Standing,
};
pub use labels::{
    Capacity, Correction, Intent, Item, ItemKind, Label, Note, Place, Proposal, Refusal, Selection,
    Version,
};
pub use query::{Blinding, Filter, Hits, RunView, Sort, TaskView};
pub use requests::*;
pub use session::*;
pub use store::Part;
pub use study::{CODEBOOKS, Mistake, ModeChange, init_study};
