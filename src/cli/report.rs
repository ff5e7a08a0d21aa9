//! `report`: the HTML page.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use runjury_core::{ItemKind, ReportPage};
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
    /// A run to show with its diff; may be repeated [default: three that diverge, from different tasks]
    #[arg(long, value_name = "ID")]
    example: Vec<String>,
    /// Whose verdicts the leaderboard uses
    #[arg(long, value_name = "NAME")]
    rater: Option<RaterId>,
}

impl Report {
    pub fn run(self) -> Result<Status> {
        let path = self.output.display();
        let is_page = self
            .output
            .extension()
            .is_some_and(|extension| extension == "html" || extension == "htm");
        ensure!(
            is_page || !self.output.is_file(),
            "{path} exists and is not an HTML page; choose another name"
        );

        let (session, status) = self.source.load(ItemKind::Run)?;
        let page = session.ask(ReportPage {
            title: self.title,
            rater: self.rater,
            examples: self.example,
        })?;
        fs::write(&self.output, page).with_context(|| format!("cannot write {path}"))?;
        print_stderr(format_args!("Wrote {path}."));
        Ok(status)
    }
}
