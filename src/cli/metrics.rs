//! `metrics`: the leaderboard.

use anyhow::Result;
use clap::Args;
use runjury_core::report::Table;
use runjury_core::report::tables::{self, Detail};
use runjury_core::{ItemKind, Leaderboard, LeaderboardRequest};
use runjury_model::RaterId;

use super::output::Output;
use super::source::Source;
use super::{Status, print_stderr, usage};

#[derive(Args)]
pub struct Metrics {
    #[command(flatten)]
    source: Source,
    /// Whose verdicts to use [default: the harness, else the only judge, else the only human]
    #[arg(long, value_name = "NAME")]
    rater: Option<RaterId>,
    /// Break the figures down by difficulty, server, category or any other field
    #[arg(long, value_name = "FIELD")]
    by: Option<String>,
    /// Leave out rejected tasks, and show how the leaderboard moves
    #[arg(long)]
    without_rejected: bool,
    /// Compare two systems task by task
    #[arg(long, value_name = "A,B", value_delimiter = ',', conflicts_with = "by")]
    compare: Vec<String>,
    /// Print every metric with its interval
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    output: Output,
}

impl Metrics {
    pub fn run(self) -> Result<Status> {
        let (session, status) = self.source.load(ItemKind::Run)?;
        let board = session.ask(LeaderboardRequest {
            rater: self.rater,
            by: self.by.clone(),
            without_rejected: self.without_rejected,
        })?;
        for note in &board.notes {
            print_stderr(format_args!("{note} Choose one with --rater."));
        }

        match &self.compare[..] {
            [] => self
                .output
                .write(&board.standings, || self.tables(&board))?,
            [first, second] => {
                let comparisons = board.compare(first, second)?;
                self.output.write(
                    comparisons.iter().flat_map(|comparison| &comparison.tasks),
                    || comparisons.iter().map(tables::systems).collect(),
                )?;
            }
            _ => {
                return Err(usage("--compare needs two systems, as in --compare a,b"));
            }
        }
        Ok(status)
    }

    fn tables(&self, board: &Leaderboard) -> Vec<Table> {
        let detail = if self.all {
            Detail::All
        } else {
            Detail::Leading
        };
        let mut all = Vec::new();
        for suite in board.standings.chunk_by(|a, b| a.suite == b.suite) {
            all.push(tables::leaderboard(suite, detail));
            all.extend(tables::rank_changes(suite, &board.with_rejected));
            all.extend(tables::failure_modes(suite));
        }
        all
    }
}
