//! `judge --learn`: rates with the judge as it is, teaches it, and compares the two.

use std::io::Write;

use anyhow::{Result, ensure};
use runjury_core::{Item, Session};
use runjury_judge::{CaseBuilder, Client, RubricKind, comparison, errors_id};
use runjury_model::text;

use super::{Judge, read_guidelines, write_version_file};
use crate::cli::output::stdout;
use crate::cli::{Status, print_stderr, usage};

impl Judge {
    pub(super) fn learn(
        &self,
        mut cases: CaseBuilder<'_>,
        client: &Client,
        session: &Session,
    ) -> Result<Status> {
        ensure!(
            matches!(
                cases.rubric.kind,
                RubricKind::Outcome | RubricKind::Question
            ),
            usage("--learn teaches the outcome, or one question of your own")
        );
        let labelled = cases.labelled_items()?;
        let split = session.settings().split;
        let is_tune = |item: &&Item| {
            item.run()
                .is_some_and(|run| split.is_tune(session.view(run).task_key()))
        };
        let tuning = labelled.iter().filter(is_tune).count();
        ensure!(
            tuning > 0 && tuning < labelled.len(),
            "--learn needs the team's labels in both splits; split:tune has {tuning}, and split:test has {}",
            labelled.len() - tuning
        );
        let (status, verdicts) = self.rate(&cases, &labelled, client, session)?;
        let before = cases.mark(&labelled, &verdicts)?;
        // The file is locked for as long as its verdicts are open.
        drop(verdicts);

        // A draft from the same errors is kept, so that the command resumes, and tests any edits.
        let ending = format!("guidelines-{}.md", errors_id(&before, split));
        let path = self.version_file(self.rater(&cases, session), &ending, session);
        if !path.exists() {
            write_version_file(&path, &cases.draft(&before, client)?.to_file())?;
        }
        cases.rubric.guidelines = Some(read_guidelines(&path)?);
        print_stderr(format_args!(
            "To rate other runs with the taught judge, pass --guidelines {}",
            path.display()
        ));

        let held_out = cases.labelled_items()?;
        let (taught_status, verdicts) = self.rate(&cases, &held_out, client, session)?;
        let after = cases.mark(&held_out, &verdicts)?;
        let mut out = stdout();
        writeln!(
            out,
            "{}",
            text::clean(&comparison(&before, &after, |item| cases.name(item)))
        )?;
        out.flush()?;
        Ok(status.max(taught_status))
    }
}
