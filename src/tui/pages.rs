//! The pages that open over any screen: help, the palette, problems and the team.

use std::path::Path;

use anyhow::Result;
use runjury_core::report::{files_table, progress_table};
use runjury_core::{FileStatus, ItemKind, TeamProgress};
use runjury_model::{Problem, Severity, text};
use strum::VariantArray;

use super::action::{Action, Purpose, Tab};
use super::overlay::{Choice, Overlay};
use super::screen::{Context, Hint, Reply};
use super::theme::Tone;
use super::widgets::{Fold, Outline};

const SYMBOLS: &str = "\
= as planned  ≠ other arguments  ~ other tool  − missing  + unplanned
! matters   ◆1 first suspect   ⚑ finding   ✎ note   ▸ folded
● call   ✓ pass   ½ partial   ✗ fail   ┌├└ made in parallel";

const FILTERS: &str = "\
model:gpt* outcome:fail tool:book_* calls>10 -labelled \"store credit\"
Every term must hold. -term negates, field:a,b means either, and other words are searched for.";

const HELP_KEYS: usize = 12;

/// The most files or ratings listed in one section of the Problems page.
const MAX_LISTED: usize = 1000;

/// The actions that work on the current tab and have a description.
fn described_actions(cx: &Context) -> impl Iterator<Item = Action> {
    let all = Action::ALL.iter().copied();
    all.filter(|action| action.works_on(cx.tab) && !action.description().is_empty())
}

/// The keys that the current screen hints at, by purpose. The palette lists the rest.
pub fn help(hints: &[Hint], cx: &Context) -> Overlay {
    let actions = hints.iter().take(HELP_KEYS).map(|&(action, _)| action);
    let mut outline = Outline::default();
    for &purpose in Purpose::VARIANTS {
        let mut heading: &str = purpose.into();
        for action in actions.clone().filter(|action| action.purpose() == purpose) {
            let label = text::pad(std::mem::take(&mut heading), 7) + &text::pad(&cx.key(action), 7);
            outline.field(&label, Tone::Accent, action.description(), Tone::Plain);
        }
    }
    let palette = text::pad("More", 7) + &text::pad(&cx.key(Action::Palette), 7);
    outline.field(
        &palette,
        Tone::Accent,
        "Every other command, with its key",
        Tone::Strong,
    );
    if cx.tab == Tab::Review {
        outline.passage("Marks", Some(SYMBOLS));
    } else {
        outline.passage("Filters", Some(FILTERS));
    }

    Overlay::page("Keys", outline)
}

pub fn palette(cx: &Context) -> Overlay {
    let mut choices = Vec::new();
    for action in described_actions(cx).filter(|&action| action != Action::Palette) {
        let keys = cx.keymap.keys(cx.tab, action);
        let key = text::pad(keys.first().map_or("", String::as_str), 8);
        let detail = format!("{key} {}", action.description());
        choices.push(Choice::new(action.name(), detail, action));
    }
    Overlay::picker("Command", choices, |&action| Reply::Perform(action))
}

pub fn problems(problems: &[Problem], cx: &Context) -> Overlay {
    let mut outline = Outline::default();
    if problems.is_empty() {
        outline.line("All input was read.", Tone::Good);
    }
    for problem in problems {
        let tone = if problem.severity == Severity::Warning {
            Tone::Warn
        } else {
            Tone::Bad
        };
        outline.line(&problem.to_string(), tone);
    }

    let files = cx.session.input().files();
    for status in [
        FileStatus::Damaged,
        FileStatus::Unrecognised,
        FileStatus::Unrelated,
        FileStatus::Read,
    ] {
        let alike = Vec::from_iter(files.iter().filter(|file| file.status == status));
        let fold = if matches!(status, FileStatus::Damaged | FileStatus::Unrecognised) {
            Fold::Open
        } else {
            Fold::Closed
        };
        if !alike.is_empty() {
            let title = format!("{} {}", text::count(alike.len(), "file"), status.name());
            outline.section(&title, fold, |outline| {
                let table = files_table(alike.iter().copied().take(MAX_LISTED));
                for line in table.lines(usize::MAX) {
                    outline.line(&line, Tone::Plain);
                }
            });
        }
    }
    let unmatched = cx.session.input().unmatched_ratings();
    if !unmatched.is_empty() {
        let title = format!("{} that fit no run", text::count(unmatched.len(), "rating"));
        outline.section(&title, Fold::Open, |outline| {
            for row in unmatched.iter().take(MAX_LISTED) {
                let said = format!(
                    "line {}: {} by {}",
                    row.line,
                    row.address.name(),
                    row.rating.rater.name
                );
                outline.line(&said, Tone::Plain);
            }
        });
    }
    Overlay::page("Problems", outline)
}

pub fn team(cx: &Context) -> Result<Overlay> {
    let kind = match cx.tab {
        Tab::Tasks => ItemKind::Task,
        _ => cx
            .session
            .navigation()
            .queue_kind()
            .unwrap_or(ItemKind::Run),
    };
    let table = progress_table(&cx.session.ask(TeamProgress(kind))?);
    let title = format!("Team: {}s", kind.noun());
    let labels = cx.session.setup().labels_file();
    let text = format!(
        "{}\nYou are {}. Your labels are saved to {}.",
        table.plain(usize::MAX),
        cx.session.me(),
        labels.display()
    );
    Ok(Overlay::text(&title, &text))
}

pub fn refused_draft(error: &anyhow::Error, draft: &Path, cx: &Context) -> Overlay {
    let explanation = format!(
        "{error:#}\n\nYour text is kept in {}. Close this and press {} to go on editing it.",
        draft.display(),
        cx.key(Action::Edit)
    );
    Overlay::text("The task was not changed", &explanation)
}

pub fn guidelines(cx: &Context) -> Result<Overlay> {
    let mut outline = Outline::default();
    match cx.session.guidelines()? {
        Some(text) => outline.line(&text, Tone::Plain),
        None => outline.line(
            "This study names no guidelines. Set guidelines under [review] in runjury.toml.",
            Tone::Dim,
        ),
    };
    for mode in &cx.session.settings().codebook.failure_modes {
        outline.field(
            &format!("{}: ", mode.name),
            Tone::Accent,
            &mode.definition,
            Tone::Plain,
        );
    }
    Ok(Overlay::page("Guidelines", outline))
}
