//! Results as tables, the same on screen, on the command line and in the page.

mod agreement;
mod leaderboard;

pub use self::agreement::{agreement, confusion, judges, overview, raters, statistics};
pub use self::leaderboard::{
    Detail, failure_modes, leaderboard, rank_changes, row_name, system_name, systems,
};
