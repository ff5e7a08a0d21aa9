//! `judge`: ratings from a language model.

mod learning;
mod server;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, value_parser};
use runjury_core::{Item, Session, replace_file};
use runjury_import::source::read_text;
use runjury_judge::{
    CaseBuilder, Client, Guidelines, Job, Rubric, RubricKind, Totals, Unreadable, Verdicts,
};
use runjury_model::text::{self, count};
use runjury_model::{Codebook, Name, Question};

use self::server::Server;
use crate::cli::output::{progress_bar, stdout};
use crate::cli::source::Source;
use crate::cli::{Status, choice, item_kind, print_stderr, usage};

const BYTES_PER_TOKEN: usize = 4;

#[derive(Args)]
pub struct Judge {
    #[command(flatten)]
    source: Source,
    /// What to ask [default: outcome, or question with --ask or --question]
    #[arg(long, value_parser = choice::<RubricKind>())]
    rubric: Option<RubricKind>,
    /// A yes-or-no question of your own, to ask of every run
    #[arg(long, value_name = "TEXT")]
    ask: Option<String>,
    /// The name to filter the answers by, or a question of the study [default: the first words of --ask]
    #[arg(long, value_name = "ID")]
    question: Option<String>,
    /// Ask again where an earlier job could not read the reply
    #[arg(long)]
    retry_unreadable: bool,
    /// Your own prompt template, in place of the built-in one
    #[arg(long, value_name = "FILE")]
    prompt: Option<PathBuf>,
    /// The ratings file to append to [default: judgements.jsonl in the study, else here]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Times to ask about each run [default: 5 for dimensions, else 1]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=25))]
    passes: Option<u8>,
    /// Read a transcript in parts of at most this many characters
    #[arg(long, value_name = "N", default_value_t = 60_000, value_parser = value_parser!(u32).range(200..))]
    max_chars: u32,
    /// Requests at a time
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u8).range(1..=64))]
    concurrency: u8,
    /// Print the prompts and an estimate of their size, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Draft guidelines from the judge's errors in split:tune, and test them on split:test
    #[arg(long, conflicts_with_all = ["dry_run", "guidelines"])]
    learn: bool,
    /// Guidelines to add to each prompt, as --learn writes them; split:tune is then left out
    #[arg(long, value_name = "FILE")]
    guidelines: Option<PathBuf>,
    #[command(flatten)]
    server: Server,
}

impl Judge {
    pub fn run(self) -> Result<Status> {
        let client = if self.dry_run {
            None
        } else {
            Some(self.server.client()?)
        };
        let kind = item_kind(self.rubric == Some(RubricKind::Task));
        let (session, status) = self.source.load(kind)?;
        let codebook = &session.settings().codebook;
        let rubric = self.rubric(codebook)?;
        rubric.check_template()?;
        let snapshot = session.snapshot();
        let cases = CaseBuilder::new(&snapshot, rubric);
        let items = cases.items()?;
        let Some(client) = &client else {
            dry_run(&cases, &items, &self.rater(&cases, &session))?;
            return Ok(status);
        };
        if self.learn {
            return Ok(self.learn(cases, client, &session)?.max(status));
        }
        let (rated, _) = self.rate(&cases, &items, client, &session)?;
        if let Some(asked) = &cases.rubric.question {
            print_stderr(format_args!(
                "Filter by the answers as in --filter {}:{}",
                asked.id,
                asked.scale.labels().last().map_or("1", Name::as_str)
            ));
        }
        Ok(rated.max(status))
    }

    fn rater(&self, cases: &CaseBuilder<'_>, session: &Session) -> Name {
        cases.rubric.rater(
            &self.server.judge_model,
            self.server.temperature,
            &session.settings().codebook,
        )
    }

    fn output(&self, session: &Session) -> PathBuf {
        let study = session.setup().study_folder.clone().unwrap_or_default();
        self.output
            .clone()
            .unwrap_or(study.join("judgements.jsonl"))
    }

    /// The path of a file about one version of a judge: in `judges/`, in the study or else beside the verdicts.
    fn version_file(&self, rater: Name, ending: &str, session: &Session) -> PathBuf {
        let study = session.setup().study_folder.clone();
        let folder = study
            .unwrap_or_else(|| self.output(session).with_file_name(""))
            .join("judges");
        let name = rater.replace(|c: char| !c.is_alphanumeric() && !"@-_.".contains(c), "_");
        folder.join(format!("{name}.{ending}"))
    }

    fn rate(
        &self,
        cases: &CaseBuilder<'_>,
        items: &[Item],
        client: &Client,
        session: &Session,
    ) -> Result<(Status, Verdicts)> {
        let (rater, path) = (self.rater(cases, session), &self.output(session));
        let job = Job {
            cases,
            client,
            concurrency: self.concurrency.into(),
        };
        let unreadable = if self.retry_unreadable {
            Unreadable::AskAgain
        } else {
            Unreadable::Keep
        };
        let mut verdicts = Verdicts::open(path, rater, unreadable)
            .with_context(|| format!("cannot append to {}", path.display()))?;
        let bar = progress_bar(
            items.len() as u64,
            "judging [{bar:30}] {pos}/{len}, {eta} left",
        );
        let totals = job.run(items, &mut verdicts, || bar.inc(1));
        bar.finish_and_clear();
        let noun = items.first().map_or("run", |item| item.kind().noun());
        for (item, why) in &totals.failed {
            print_stderr(format_args!("{noun} {item}: skipped: {why}"));
        }
        print_stderr(format_args!(
            "{rater}: {} Verdicts are in {}.",
            summary(&totals),
            path.display()
        ));
        if totals.rated > 0 && session.setup().study_folder.is_some() {
            let prompt = cases.rubric.description(&session.settings().codebook);
            write_version_file(&self.version_file(rater, "prompt.md", session), &prompt)?;
        }
        if let Some(why) = &totals.stopped {
            bail!("{why}; the verdicts so far are saved, and the same command resumes");
        }
        ensure!(
            !totals.has_no_verdict(),
            "there is no verdict, since no reply could be read"
        );
        Ok((
            if totals.failed.is_empty() {
                Status::Complete
            } else {
                Status::SomeSkipped
            },
            verdicts,
        ))
    }

    fn rubric(&self, codebook: &Codebook) -> Result<Rubric> {
        let read = |path: &PathBuf| {
            read_text(path).with_context(|| format!("cannot read {}", path.display()))
        };
        let template = self.prompt.as_ref().map(read).transpose()?;
        let guidelines = self
            .guidelines
            .as_deref()
            .map(read_guidelines)
            .transpose()?;
        let question =
            Question::from_user_input(self.question.as_deref(), self.ask.as_deref(), codebook)
                .map_err(usage)?;
        let kind = self.rubric.unwrap_or(if question.is_some() {
            RubricKind::Question
        } else {
            RubricKind::Outcome
        });
        ensure!(
            question.is_some() == (kind == RubricKind::Question),
            usage("--rubric question needs --ask or --question, and no other rubric takes them")
        );
        Ok(Rubric {
            kind,
            question,
            template,
            guidelines,
            request_fields: self.server.request_fields(),
            passes: self.passes.map_or(kind.usual_passes(), usize::from),
            max_chars: self.max_chars as usize,
        })
    }
}

fn summary(totals: &Totals) -> String {
    let Totals {
        rated,
        already_done,
        unreadable,
        not_applicable,
        tokens,
        ..
    } = totals;
    let mut summary = format!(
        "{rated} rated, {already_done} already done, {unreadable} unreadable, {not_applicable} with nothing to ask, {} failed; \
         {} prompt and {} completion tokens.",
        totals.failed.len(),
        tokens.prompt,
        tokens.completion
    );
    if totals.unreadable_passes > 0 {
        summary += &format!(
            " Unreadable passes that were left out: {}.",
            totals.unreadable_passes
        );
    }
    if totals.secrets > 0 {
        summary += &format!(" Masked {}.", count(totals.secrets, "secret"));
    }
    if *unreadable > 0 {
        summary += " --retry-unreadable asks about the unreadable ones again.";
    }
    summary
}

fn dry_run(cases: &CaseBuilder<'_>, items: &[Item], rater: &str) -> Result<()> {
    let mut out = stdout();
    let mut requests = 0;
    let mut bytes = 0;
    let mut secrets = 0;
    for &item in items {
        let (prompts, masked) = cases.prompts(item).with_context(|| cases.name(item))?;
        secrets += masked;
        for prompt in prompts {
            let shown = format!("===== {} =====\n{prompt}", cases.name(item));
            writeln!(out, "{}\n", text::clean(&shown))?;
            requests += 1;
            bytes += prompt.len();
        }
    }
    out.flush()?;
    print_stderr(format_args!(
        "{} would make {} of about {} prompt tokens in all, at four bytes a token.",
        rater,
        count(requests, "request"),
        bytes / BYTES_PER_TOKEN
    ));
    if secrets > 0 {
        print_stderr(format_args!(
            "{} would be masked.",
            count(secrets, "secret")
        ));
    }
    Ok(())
}

fn read_guidelines(path: &Path) -> Result<Guidelines> {
    let read = || Guidelines::parse(&read_text(path)?);
    read().with_context(|| format!("cannot use {}", path.display()))
}

fn write_version_file(path: &Path, text: &str) -> Result<()> {
    let write = || -> Result<()> {
        path.parent().map(std::fs::create_dir_all).transpose()?;
        Ok(replace_file(path, text)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
