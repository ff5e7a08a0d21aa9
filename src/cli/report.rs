//! `report`: the HTML page.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use runjury_core::report::is_own_page;
use runjury_core::{ItemKind, ReportPage, replace_file};
use runjury_model::RaterId;

use super::source::Source;
use super::{Status, print_stderr};

#[derive(Args)]
pub struct Report {
    #[command(flatten)]
    source: Source,
    /// The page to write
    #[arg(long, short, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,
    /// The page's heading
    #[arg(long, default_value = "Agent evaluation report")]
    title: String,
    /// A run to show in full; may be repeated [default: three that went wrong, from different tasks]
    #[arg(long, value_name = "ID")]
    example: Vec<String>,
    /// Whose verdicts the leaderboard uses
    #[arg(long, value_name = "NAME")]
    rater: Option<RaterId>,
}

impl Report {
    pub fn run(self) -> Result<Status> {
        let path = self.output.display();
        if self.output.is_file() {
            let earlier = fs::read(&self.output).with_context(|| format!("cannot read {path}"))?;
            ensure!(
                earlier.is_empty() || is_own_page(&earlier),
                "{path} exists, and is no report of runjury's; choose another name"
            );
        }

        let (session, status) = self.source.load(ItemKind::Run)?;
        let page = session.ask(ReportPage {
            title: self.title,
            rater: self.rater,
            examples: self.example,
        })?;
        let write = if self.output.is_file() {
            replace_file(&self.output, &page)
        } else {
            fs::write(&self.output, page)
        };
        write.with_context(|| format!("cannot write {path}"))?;
        print_stderr(format_args!("Wrote {path}."));
        Ok(status)
    }
}
