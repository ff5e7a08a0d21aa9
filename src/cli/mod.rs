//! The command line: a thin front end over the same calls as the explorer.

mod agree;
mod compare;
mod demo;
mod diff;
mod each_run;
mod explain;
mod explore;
mod export;
mod files;
mod folders;
mod groups;
mod init;
mod judge;
mod label;
mod list;
mod metrics;
mod modes;
mod output;
#[cfg(test)]
mod reference;
mod report;
mod sample;
mod show;
mod source;
mod steps;
mod tasks;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{CommandFactory, Parser, Subcommand};
use runjury_core::{Error, ItemKind};
use runjury_model::text;
use strum::{EnumMessage, VariantArray};

/// Review recorded runs of tool-using agents: compare them with their plans, label them, measure agreement.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    explore: explore::Explore,
}

const EXAMPLES: &str = "Examples:
  runjury demo                          Explore the sample study
  runjury results/                      Explore a folder of runs
  runjury results/ --filter 'outcome:fail calls>10'

Exit status: 0 all was read; 1 failure; 2 usage; 3 finished, but some input was skipped;
4 compare found a regression.";

#[derive(Subcommand)]
enum Command {
    /// Work through your queue, blind, from where you left off
    #[command(
        after_help = "Examples:\n  runjury review results/\n  runjury review --tasks tasks.jsonl"
    )]
    Review(explore::Review),
    /// List runs
    #[command(after_help = "Examples:
  runjury list results/ --filter 'model:gpt* -labelled' --sort=-calls
  zcat runs.gz | runjury list - --json")]
    List(list::List),
    /// List or count the steps that match a filter, across all runs
    #[command(after_help = "Examples:
  runjury steps results/ --filter 'tool:refund_* arg.amount>100 outcome:fail'
  runjury steps results/ --filter role:call --by tool,model")]
    Steps(steps::Steps),
    /// Show what became of each file
    #[command(after_help = "Example:\n  runjury files results/")]
    Files(files::Files),
    /// Print one run in full
    #[command(after_help = "Example:\n  runjury show results/ --run shop/refund/model-a/1 | less")]
    Show(show::Show),
    /// Compare runs with their references, or with another run
    #[command(after_help = "Examples:
  runjury diff results/ --filter diverges
  runjury diff results/ --run t/a/1 --against t/b/1")]
    Diff(diff::Diff),
    /// Show where runs may have gone wrong, and what they changed
    #[command(after_help = "Example:\n  runjury explain results/ --filter outcome=fail")]
    Explain(explain::Explain),
    /// List the groups of failed runs that fail alike, the largest first
    #[command(
        after_help = "Examples:\n  runjury groups results/\n  runjury results/ --filter group:never-calls-send_receipt"
    )]
    Groups(groups::Groups),
    /// Print the table of failure modes, with shares and examples
    #[command(after_help = "Example:\n  runjury modes results/ --format latex")]
    Modes(modes::Modes),
    /// Show what regressed between two sets of runs, and why
    #[command(after_help = "Example:\n  runjury compare last-week/ today/ --max-drop 0.05")]
    Compare(compare::Compare),
    /// Label a run or a task from a script
    #[command(after_help = "Examples:
  runjury label results/ --run t/a/1 outcome=fail --note 'Wrong card'
  runjury label results/ --run t/a/1 --step 3 failure:semantic_error=yes
  runjury label results/ --task t task=revise reason:wrong_plan=yes")]
    Label(label::Label),
    /// Measure agreement between raters
    #[command(after_help = "Examples:
  runjury agree results/
  runjury agree results/ --question outcome --raters @majority,judge-a --versus judge-b
  runjury agree ratings.csv --question tone --scale 1,2,3 --format latex")]
    Agree(agree::Agree),
    /// Compute benchmark metrics for each suite and system
    #[command(after_help = "Examples:
  runjury metrics results/ --by difficulty
  runjury metrics results/ --compare model-a,model-b")]
    Metrics(metrics::Metrics),
    /// List tasks with their audit flags and verdicts, the most suspect first
    #[command(after_help = "Examples:
  runjury tasks results/ --filter flagged
  runjury tasks results/ --filter flag:never_solved --json")]
    Tasks(tasks::Tasks),
    /// Write labels, notes, ratings, runs or tasks to standard output
    #[command(after_help = "Examples:
  runjury export labels results/ --format csv > labels.csv
  runjury export tasks results/ --filter verdict:accept > clean.jsonl")]
    Export(export::Export),
    /// Start a study by writing a commented runjury.toml
    #[command(after_help = "Example:\n  runjury init results/ --codebook mast")]
    Init(init::Init),
    /// Draw a sample and assign it to reviewers, or show the team's progress
    #[command(after_help = "Examples:
  runjury sample --size 120 --strata model --reviewers r1,r2,r3 --overlap 0.5
  runjury sample")]
    Sample(sample::Draw),
    /// Rate runs with a language model, through an OpenAI-compatible endpoint
    #[command(after_help = "Examples:
  runjury judge results/ --judge-model my-model --dry-run
  runjury judge results/ --endpoint http://localhost:8080/v1 --judge-model my-model --rubric checkpoints")]
    Judge(judge::Judge),
    /// Write a self-contained HTML report
    #[command(after_help = "Example:\n  runjury report results/ -o report.html --example t/a/1")]
    Report(report::Report),
    /// Explore the built-in sample study
    #[command(after_help = "Examples:\n  runjury demo\n  runjury demo --unpack my-copy")]
    Demo(demo::Demo),
    /// Print the keys in force, as Markdown
    #[command(after_help = "Example:\n  runjury keys --keymap emacs")]
    Keys(explore::Appearance),
    /// Print shell completions
    #[command(
        after_help = "Example:\n  runjury completions bash > ~/.local/share/bash-completion/completions/runjury"
    )]
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    #[command(after_help = "Example:\n  runjury man | man -l -")]
    Man,
}

/// A mistake in how the command was typed, which has an exit status of its own.
fn usage(message: impl std::fmt::Display) -> anyhow::Error {
    Error::Invalid(anyhow!("{message}")).into()
}

/// Parses an option into one of the libraries' enums, whose doc comments become the help.
fn choice<T>() -> impl TypedValueParser<Value = T>
where
    T: Copy + Send + Sync + VariantArray + EnumMessage + Into<&'static str>,
{
    let values = T::VARIANTS.iter().map(|&variant| {
        let help = variant
            .get_documentation()
            .unwrap_or_default()
            .trim_end_matches('.');
        PossibleValue::new(Into::<&str>::into(variant)).help(help)
    });
    PossibleValuesParser::new(values).try_map(|name| {
        T::VARIANTS
            .iter()
            .copied()
            .find(|&variant| variant.into() == name)
            .ok_or("there is no such value")
    })
}

/// Whether the reader of standard output has closed the pipe, as `head` does. Never true of an explorer error.
fn is_output_closed(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// A share, typed as `0.05` or as `5%`.
fn share(typed: &str) -> Result<f64, &'static str> {
    let number = match typed.strip_suffix('%') {
        Some(percent) => percent.trim().parse::<f64>().map(|percent| percent / 100.0),
        None => typed.parse(),
    };
    number
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or("give a share from 0 to 1, such as 0.05 or 5%")
}

/// The kind of item that a command is about: runs, unless it asks for tasks.
fn item_kind(wants_tasks: bool) -> ItemKind {
    if wants_tasks {
        ItemKind::Task
    } else {
        ItemKind::Run
    }
}

/// The exit status of a command that ran to its end.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Complete,
    SomeSkipped,
    Regressed,
}

/// Writes a line to standard error, ignoring write errors.
fn print_stderr(message: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{}", text::clean(&message.to_string()));
}

fn dispatch(cli: Cli) -> Result<Status> {
    let print = |bytes: &[u8]| io::stdout().write_all(bytes).map(|()| Status::Complete);
    let mut buffer = Vec::new();
    match cli.command {
        None => cli.explore.run(),
        Some(Command::Review(command)) => command.run(),
        Some(Command::List(command)) => command.run(),
        Some(Command::Steps(command)) => command.run(),
        Some(Command::Files(command)) => command.run(),
        Some(Command::Show(command)) => command.run(),
        Some(Command::Diff(command)) => command.run(),
        Some(Command::Explain(command)) => command.run(),
        Some(Command::Groups(command)) => command.run(),
        Some(Command::Modes(command)) => command.run(),
        Some(Command::Compare(command)) => command.run(),
        Some(Command::Label(command)) => command.run(),
        Some(Command::Agree(command)) => command.run(),
        Some(Command::Metrics(command)) => command.run(),
        Some(Command::Tasks(command)) => command.run(),
        Some(Command::Export(command)) => command.run(),
        Some(Command::Init(command)) => command.run(),
        Some(Command::Sample(command)) => command.run(),
        Some(Command::Judge(command)) => command.run(),
        Some(Command::Report(command)) => command.run(),
        Some(Command::Demo(command)) => command.run(),
        Some(Command::Keys(appearance)) => Ok(print(appearance.keymap()?.markdown().as_bytes())?),
        Some(Command::Completions { shell }) => {
            clap_complete::generate(shell, &mut Cli::command(), "runjury", &mut buffer);
            Ok(print(&buffer)?)
        }
        Some(Command::Man) => {
            clap_mangen::Man::new(Cli::command()).render(&mut buffer)?;
            Ok(print(&buffer)?)
        }
    }
}

pub fn main() -> ExitCode {
    // With a handler, a write past `ulimit -f` fails like any other, where the signal would end the process.
    _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default());
    match dispatch(Cli::parse()) {
        Ok(Status::Complete) => ExitCode::SUCCESS,
        Ok(Status::SomeSkipped) => ExitCode::from(3),
        Ok(Status::Regressed) => ExitCode::from(4),
        Err(error) if is_output_closed(&error) => ExitCode::SUCCESS,
        Err(error) => {
            print_stderr(format_args!("runjury: {error:#}"));
            match error.downcast_ref() {
                Some(Error::Invalid(_) | Error::Refused(_)) => ExitCode::from(2),
                _ => ExitCode::FAILURE,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_examples() {
        Cli::command().debug_assert();
        for command in Cli::command().get_subcommands() {
            let help = command.get_after_help().unwrap().to_string();
            assert!(help.contains(&format!("runjury {}", command.get_name())));
        }
    }
}
