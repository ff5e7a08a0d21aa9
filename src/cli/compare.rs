//! `compare`: what regressed between two sets of runs.

use std::path::Path;

use anyhow::{Result, bail};
use clap::Args;
use runjury_core::report::causes;
use runjury_core::{CompareLoads, Contrast, ItemKind, Seen, Session};
use runjury_model::RaterId;

use super::output::Output;
use super::source::Source;
use super::{Status, print_stderr, usage};

#[derive(Args)]
#[command(override_usage = "runjury compare <BASE> <NEW> [OPTIONS]")]
pub struct Compare {
    #[command(flatten)]
    source: Source,
    /// Exit with 4 if a suite's pass@1 falls by more than this, such as 0.05 or 5%
    #[arg(long, value_name = "RATE", value_parser = super::share)]
    max_drop: Option<f64>,
    /// With --max-drop, accept a new side that lacks verdicts which the base has
    #[arg(long, requires = "max_drop")]
    allow_missing: bool,
    /// Whose verdicts to use [default: the harness, else the only judge, else the only human]
    #[arg(long, value_name = "NAME")]
    rater: Option<RaterId>,
    #[command(flatten)]
    output: Output,
}

impl Compare {
    pub fn run(self) -> Result<Status> {
        let [base, new] = &self.source.paths[..] else {
            return Err(usage(
                "give two files or folders: the base, and then the new runs",
            ));
        };
        let (mut base, base_status) = self.load(base)?;
        let (mut new, new_status) = self.load(new)?;
        let regression = new.ask(CompareLoads {
            base: base.snapshot(),
            rater: self.rater,
        })?;
        for (path, systems) in self.source.paths.iter().zip(regression.systems) {
            if systems > 1 {
                print_stderr(format_args!(
                    "{}: its {systems} systems count as one; --filter can choose among them.",
                    path.display()
                ));
            }
        }
        let contrasts = &regression.contrasts;
        for change in contrasts.iter().flat_map(Contrast::score_changes) {
            let (worse, better) = if change.new < change.base {
                (&mut new, &mut base)
            } else {
                (&mut base, &mut new)
            };
            self.output
                .note_seen(worse, [change.worse_run], &[Seen::Verdicts]);
            self.output
                .note_seen(better, [change.better_run], &[Seen::Verdicts]);
        }
        self.output.write(contrasts, || {
            contrasts.iter().map(causes::contrast_table).collect()
        })?;
        if let Some(allowed) = self.max_drop
            && regression.falls_by_more_than(allowed)
        {
            print_stderr(format_args!(
                "The score fell by more than --max-drop {allowed}."
            ));
            return Ok(Status::Regressed);
        }
        if let Some(missing) = regression.missing_verdicts()
            && self.max_drop.is_some()
            && !self.allow_missing
        {
            bail!("{missing}; run or score them, or pass --allow-missing");
        }
        Ok(base_status.max(new_status))
    }

    /// Each path is loaded on its own, so that runs with the same id stay apart.
    fn load(&self, path: &Path) -> Result<(Session, Status)> {
        let mut source = self.source.clone();
        source.paths = vec![path.into()];
        source.load(ItemKind::Run)
    }
}
