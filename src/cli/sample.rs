//! `sample`: drawing items for a team, and the team's progress.

use anyhow::{Result, ensure};
use clap::Args;
use runjury_core::report::progress_table;
use runjury_core::{Amount, DrawRequest, TeamProgress};
use runjury_model::text::count;

use super::output::Output;
use super::source::Source;
use super::{Status, item_kind, print_stderr, share, usage};

#[derive(Args)]
pub struct Draw {
    #[command(flatten)]
    source: Source,
    /// How many to draw, on top of any earlier draw. Without it, only progress is shown
    #[arg(long, short = 'n', value_name = "N", group = "amount")]
    size: Option<usize>,
    /// Draw the runs that it takes to know this judge's TPR and TNR on the outcome, by its verdict
    #[arg(long, value_name = "JUDGE", group = "amount", conflicts_with = "tasks")]
    for_judge: Option<String>,
    /// How closely those are to be known, on either side [default: the study's, else 0.05]
    #[arg(long, value_name = "SHARE", value_parser = share, requires = "for_judge")]
    precision: Option<f64>,
    /// Who to assign them to [default: as in the last draw, else you]
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "amount")]
    reviewers: Vec<String>,
    /// The share of the draw, from 0 to 1, that goes to several reviewers [default: as before, else 0.25]
    #[arg(long, value_name = "SHARE")]
    overlap: Option<f64>,
    /// How many reviewers each shared item goes to [default: as before, else 2]
    #[arg(long, value_name = "N")]
    per_item: Option<usize>,
    /// Fields to keep in proportion, such as model or difficulty
    #[arg(
        long,
        value_name = "FIELDS",
        value_delimiter = ',',
        requires = "amount"
    )]
    strata: Vec<String>,
    /// Draw as many from each stratum; figures are weighted back to the whole
    #[arg(long, requires = "strata", conflicts_with = "for_judge")]
    equal: bool,
    /// The same seed draws the same sample [default: 0]
    #[arg(long, requires = "amount")]
    seed: Option<u32>,
    /// Draw tasks, for `review --tasks`
    #[arg(long)]
    tasks: bool,
    #[command(flatten)]
    output: Output,
}

impl Draw {
    pub fn run(self) -> Result<Status> {
        let is_share = self
            .overlap
            .is_none_or(|share| (0.0..=1.0).contains(&share));
        ensure!(
            is_share && self.per_item != Some(0),
            usage("--overlap is a share from 0 to 1, and --per-item at least 1")
        );
        let kind = item_kind(self.tasks);
        let (mut session, status) = self.source.load(kind)?;
        let amount = match self.for_judge {
            Some(judge) => Some(Amount::ForJudge {
                judge,
                precision: self.precision,
            }),
            None => self.size.map(Amount::Items),
        };
        if let Some(amount) = amount {
            let (drawn, population) = session.draw_sample(DrawRequest {
                kind,
                amount,
                seed: self.seed.map(u64::from),
                strata: self.strata,
                equal: self.equal,
                reviewers: self.reviewers,
                overlap: self.overlap,
                per_item: self.per_item,
            })?;
            print_stderr(format_args!(
                "Drew {drawn} of {} into sample.toml.",
                count(population, kind.noun())
            ));
        }
        let team = session.ask(TeamProgress(kind))?;
        self.output.write(&team, || vec![progress_table(&team)])?;
        Ok(status)
    }
}
