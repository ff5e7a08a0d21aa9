//! `judge`: ratings from a language model.

use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, value_parser};
use runjury_core::Item;
use runjury_import::source::read_text;
use runjury_judge::{
    CaseBuilder, Client, Endpoint, Job, Rubric, RubricKind, Totals, Unreadable, Verdicts,
};
use runjury_model::text::{self, count};
use runjury_model::{Codebook, Name, Question};

use super::folders::Folder;
use super::output::{progress_bar, stdout};
use super::source::Source;
use super::{Status, choice, item_kind, print_stderr, usage};

const BYTES_PER_TOKEN: usize = 4;

#[derive(Args)]
pub struct Judge {
    #[command(flatten)]
    source: Source,
    /// The API's base URL [default: endpoint under [judge] in your config.toml]
    #[arg(
        long,
        value_name = "URL",
        env = "RUNJURY_JUDGE_ENDPOINT",
        hide_env_values = true
    )]
    endpoint: Option<String>,
    /// The model to ask
    #[arg(long, value_name = "NAME", env = "RUNJURY_JUDGE_MODEL")]
    judge_model: String,
    /// The environment variable that holds the API key
    #[arg(long, value_name = "NAME", default_value = "RUNJURY_JUDGE_KEY")]
    key_env: String,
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
    /// The sampling temperature [default: the server's]
    #[arg(long)]
    temperature: Option<f64>,
    /// Requests at a time
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u8).range(1..=64))]
    concurrency: u8,
    /// Seconds to wait for a reply
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = value_parser!(u16).range(1..))]
    timeout: u16,
    /// Further tries after a time-out, a 429 or a server error
    #[arg(long, value_name = "N", default_value_t = 5)]
    retries: u8,
    /// Print the prompts and an estimate of their size, and send nothing
    #[arg(long)]
    dry_run: bool,
}

impl Judge {
    pub fn run(self) -> Result<Status> {
        let client = if self.dry_run {
            None
        } else {
            Some(self.client()?)
        };
        let kind = item_kind(self.rubric == Some(RubricKind::Task));
        let (session, status) = self.source.load(kind)?;
        let codebook = &session.settings().codebook;
        let rubric = self.rubric(codebook)?;
        rubric.check_template()?;
        let rater = rubric.rater(&self.judge_model, self.temperature, codebook);
        let snapshot = session.snapshot();
        let cases = CaseBuilder::new(&snapshot, rubric);
        let items = cases.items()?;
        let Some(client) = &client else {
            dry_run(&cases, &items, &rater)?;
            return Ok(status);
        };
        let study = session.setup().study_folder.clone().unwrap_or_default();
        let path = self
            .output
            .clone()
            .unwrap_or(study.join("judgements.jsonl"));
        let job = Job {
            cases: &cases,
            client,
            concurrency: self.concurrency.into(),
        };
        let rated = self.rate(&job, &items, rater, &path)?;
        if let Some(asked) = &cases.rubric.question {
            print_stderr(format_args!(
                "Filter by the answers as in --filter {}:{}",
                asked.id,
                asked.scale.labels().last().map_or("1", Name::as_str)
            ));
        }
        Ok(rated.max(status))
    }

    fn rate(&self, job: &Job<'_>, items: &[Item], rater: Name, path: &Path) -> Result<Status> {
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
        if let Some(why) = &totals.stopped {
            bail!("{why}; the verdicts so far are saved, and the same command resumes");
        }
        ensure!(
            !totals.has_no_verdict(),
            "there is no verdict, since no reply could be read"
        );
        Ok(if totals.failed.is_empty() {
            Status::Complete
        } else {
            Status::SomeSkipped
        })
    }

    fn rubric(&self, codebook: &Codebook) -> Result<Rubric> {
        let read = |path: &PathBuf| {
            read_text(path).with_context(|| format!("cannot read {}", path.display()))
        };
        let template = self.prompt.as_ref().map(read).transpose()?;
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
            passes: self.passes.map_or(kind.usual_passes(), usize::from),
            max_chars: self.max_chars as usize,
        })
    }

    /// Builds the API client. The endpoint never comes from a study or a run file, since those are untrusted.
    fn client(&self) -> Result<Client> {
        let url = match &self.endpoint {
            Some(url) => Some(url.clone()),
            None => configured_endpoint()?,
        };
        let Some(url) = url.filter(|url| url.starts_with("http://") || url.starts_with("https://"))
        else {
            return Err(usage(
                "there is no default endpoint; pass one, as in --endpoint http://localhost:8080/v1",
            ));
        };
        let key = env::var(&self.key_env)
            .ok()
            .map(|key| key.trim().to_owned());
        Client::new(Endpoint {
            url,
            model: self.judge_model.clone(),
            key: key.filter(|key| !key.is_empty()),
            timeout: Duration::from_secs(self.timeout.into()),
            retries: self.retries.into(),
            temperature: self.temperature,
        })
    }
}

fn configured_endpoint() -> Result<Option<String>> {
    let Some(folder) = Folder::Config.path() else {
        return Ok(None);
    };
    let path = folder.join("config.toml");
    let unreadable = || format!("cannot read {}", path.display());
    let text = match read_text(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read.with_context(unreadable)?,
    };
    let config: toml::Table = text.parse().with_context(unreadable)?;
    Ok(config
        .get("judge")
        .and_then(|judge| judge.get("endpoint")?.as_str())
        .map(String::from))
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
