//! The options that every command takes, and the session that they open.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result, bail};
use clap::builder::PossibleValuesParser;
use clap::{Args, FromArgMatches};
use runjury_core::{Blinding, ItemKind, Session, SessionOptions, Strictness, TaskVersion};
use runjury_import::source::{Encoding, Limits};
use runjury_import::{Format, Options};
use runjury_model::{Problem, Severity, text};

use super::folders::Folder;
use super::output::progress_bar;
use super::{Status, choice, print_stderr};

/// The cap on the default thread count, since machines with many cores are often shared.
const MAX_THREADS: usize = 8;
/// Progress is shown only once loading has taken this long.
const PROGRESS_DELAY: Duration = Duration::from_millis(200);
const BAR_STEPS: u64 = 1000;

#[derive(Args, Clone)]
pub struct Source {
    /// Files or folders of runs, tasks and ratings, or - for standard input [default: the current study]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Keep only what matches, as in 'model:gpt* outcome:fail calls>10 -labelled refund'
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    pub filter: Option<String>,
    /// Whose labels to write [default: the login name]
    #[arg(
        long,
        value_name = "NAME",
        env = "RUNJURY_REVIEWER",
        help_heading = "Labels"
    )]
    pub reviewer: Option<String>,
    /// The labels folder [default: labels/ in the study, else in your data folder]
    #[arg(
        long,
        value_name = "DIR",
        env = "RUNJURY_LABELS",
        help_heading = "Labels"
    )]
    labels: Option<PathBuf>,
    /// Read every file as this format
    #[arg(long = "as", value_name = "FORMAT", value_parser = PossibleValuesParser::new(BTreeSet::from_iter(Format::names())), help_heading = "Reading")]
    read_as: Option<String>,
    /// Where your own records keep a field, as in runs=results[] or outcome=grade.passed; repeat it for each
    #[arg(long = "map", value_name = "FIELD=PATH", help_heading = "Reading")]
    mapping: Vec<String>,
    /// Exit with 3 if a folder holds a JSON, CSV or Parquet file in no known format
    #[arg(long, help_heading = "Reading")]
    strict: bool,
    /// The model, for files that do not name one
    #[arg(long, value_name = "NAME", help_heading = "Reading")]
    model: Option<String>,
    /// The suite, for files that do not name one
    #[arg(long, value_name = "NAME", help_heading = "Reading")]
    suite: Option<String>,
    /// Which version counts where a task file differs from the tasks inside the results [default: runs, or file with --since]
    #[arg(long, value_name = "WHICH", value_parser = choice::<TaskVersion>(), help_heading = "Reading")]
    task_version: Option<TaskVersion>,
    /// An earlier version of the tasks, to show what has changed since
    #[arg(long, value_name = "OLD", help_heading = "Reading")]
    pub since: Option<PathBuf>,
    /// The encoding of files that have no byte-order mark, such as gbk or utf-16le [default: UTF-8]
    #[arg(long, value_name = "NAME", help_heading = "Reading")]
    encoding: Option<Encoding>,
    /// Neither use nor fill the cache
    #[arg(long, help_heading = "Reading")]
    no_cache: bool,
    /// Refuse a record larger than this
    #[arg(long, value_name = "MB", default_value_t = 256, value_parser = clap::value_parser!(u16).range(1..4000), help_heading = "Reading")]
    max_record_mb: u16,
    /// Refuse a compressed file that grows past both 256 MB and this many times its size
    #[arg(long, value_name = "TIMES", default_value_t = Limits::default().expansion, help_heading = "Reading")]
    max_expansion: u64,
    /// Threads to use [default: all cores, up to 8]
    #[arg(long, value_name = "N", env = "RUNJURY_THREADS", value_parser = clap::value_parser!(u16).range(1..=256), help_heading = "Reading")]
    threads: Option<u16>,
}

impl Source {
    /// The options for one folder, parsed as if typed so that the environment and the defaults apply.
    pub fn of_folder(folder: &Path) -> Result<Self> {
        let command = Self::augment_args(clap::Command::new("runjury"));
        let typed =
            command.try_get_matches_from([Path::new("runjury"), Path::new("--"), folder])?;
        Ok(Self::from_arg_matches(&typed)?)
    }

    /// Opens a session with the study's settings, without loading any runs.
    pub fn open(&self, blinding: Blinding) -> Result<Session> {
        self.start_threads();
        let logins = ["USER", "LOGNAME"]
            .into_iter()
            .filter_map(|name| env::var(name).ok());
        let mut names = self.reviewer.clone().into_iter().chain(logins);
        Ok(Session::open(SessionOptions {
            paths: self.paths.clone(),
            reviewer: names
                .find(|name| !name.trim().is_empty())
                .unwrap_or("reviewer".into()),
            labels: self.labels.clone(),
            data_folder: Folder::Data.path(),
            cache_folder: if self.no_cache {
                None
            } else {
                Folder::Cache.path()
            },
            rescue_folders: Folder::Data
                .path()
                .into_iter()
                .chain([env::temp_dir()])
                .collect(),
            import: Options {
                format: self.read_as.clone(),
                model: self.model.clone(),
                suite: self.suite.clone(),
                mappings: Vec::new(),
                encoding: self.encoding,
                limits: Limits {
                    record_mb: self.max_record_mb.into(),
                    expansion: self.max_expansion,
                },
            },
            mapping: self.mapping.clone(),
            strictness: if self.strict {
                Strictness::Strict
            } else {
                Strictness::Lenient
            },
            task_version: self.task_version,
            since: self.since.clone(),
            blinding,
        })?)
    }

    /// Reads the files, with progress on standard error.
    pub fn read(&self) -> Result<Session> {
        let mut session = self.open(Blinding::None)?;
        let bar = progress_bar(BAR_STEPS, "loading [{bar:30}] {percent}%");
        session.load(&|share| {
            if bar.elapsed() > PROGRESS_DELAY {
                bar.set_position((share * BAR_STEPS as f64) as u64);
            }
        })?;
        bar.finish_and_clear();
        Ok(session)
    }

    /// Reads the files, reports their problems, and sets the filter for a command about items of this kind.
    pub fn load(&self, kind: ItemKind) -> Result<(Session, Status)> {
        let mut session = self.read()?;
        let status = report(&session.input().problems())?;
        session
            .set_filter(self.filter.as_deref().unwrap_or_default(), kind)
            .context("--filter")?;
        Ok((session, status))
    }

    fn start_threads(&self) {
        let cores = thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_THREADS));
        // This fails only if the pool has been started already.
        _ = rayon::ThreadPoolBuilder::new()
            .num_threads(self.threads.map_or(cores, usize::from))
            .build_global();
    }

    /// A command that reads the session's runs under the same ids, from any folder.
    pub fn invocation(&self, session: &Session) -> Result<String> {
        let mut words = vec!["runjury".to_owned()];
        for path in &session.setup().paths {
            let path = if path == Path::new("-") {
                path.clone()
            } else {
                std::path::absolute(path)?
            };
            words.push(path.display().to_string());
        }
        for (flag, value) in [
            ("--as", &self.read_as),
            ("--model", &self.model),
            ("--suite", &self.suite),
        ] {
            words.extend(value.iter().map(|value| format!("{flag}={value}")));
        }
        for mapping in &self.mapping {
            words.push(format!("--map={mapping}"));
        }
        Ok(Vec::from_iter(words.iter().map(|word| text::shell_word(word))).join(" "))
    }
}

/// Prints each problem, and fails if any is an error.
pub fn report(problems: &[Problem]) -> Result<Status> {
    let mut worst = Severity::Warning;
    for problem in problems {
        print_stderr(problem);
        worst = worst.max(problem.severity);
    }
    match worst {
        Severity::Warning => Ok(Status::Complete),
        Severity::Skipped => Ok(Status::SomeSkipped),
        Severity::Error => bail!("stopped, because some of what you named could not be used"),
    }
}
