//! `explain`: where runs may have gone wrong, and what they changed.

use anyhow::Result;
use clap::Args;
use runjury_core::report::Explanation;
use runjury_core::{ItemKind, LearnSuspects, Seen};

use super::output::Output;
use super::source::Source;
use super::{Status, each_run, print_stderr};

#[derive(Args)]
pub struct Explain {
    #[command(flatten)]
    source: Source,
    /// Only this run
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    #[command(flatten)]
    output: Output,
}

impl Explain {
    pub fn run(self) -> Result<Status> {
        let (mut session, status) = self.source.load(ItemKind::Run)?;
        let runs = each_run::chosen(&session, self.run.as_deref())?;
        self.output.note_seen(
            &mut session,
            runs.iter().copied(),
            &[Seen::Verdicts, Seen::Suspects],
        );
        if let Some(accuracy) = session.snapshot().ask(LearnSuspects)? {
            print_stderr(accuracy.sentence());
        }
        let explain = |run| {
            let view = session.view(run);
            let explanation = Explanation::of(view, &view.read()?);
            if let Some(caveat) = &explanation.caveat {
                print_stderr(format_args!("{}: {caveat}", view.id()));
            }
            Ok(explanation)
        };
        Ok(each_run::write(
            &self.output,
            &runs,
            explain,
            Explanation::by_suspect,
            Explanation::table,
        )?
        .max(status))
    }
}
