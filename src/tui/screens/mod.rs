//! The screens, each in a folder of its own.

mod agreement;
mod causes;
mod metrics;
mod review;
mod runs;
mod steps;
mod task;
mod tasks;

use anyhow::{Result, ensure};
use runjury_core::report::{Table, flatten};
use runjury_core::{Blinding, Item, ItemKind, RunIndex};
use serde::Serialize;

pub use self::review::{Pin, Preferences};
pub use self::runs::RunColumn;
use super::action::Tab;
use super::overlay::{Choice, Completion, Overlay};
use super::routes::{Route, RoutedScreen, Routes};
use super::screen::{Context, Reply, Screen, Setting};

fn routed(route: Route, screen: impl Screen + 'static) -> RoutedScreen {
    RoutedScreen {
        route,
        screen: Box::new(screen),
    }
}

/// The initial screens, with Runs in view.
pub fn tabs() -> Routes {
    let others = vec![
        routed(Route::Tab(Tab::Steps), steps::StepsScreen::default()),
        routed(Route::Tab(Tab::Causes), causes::CausesScreen::default()),
        routed(Route::Tab(Tab::Tasks), tasks::TasksScreen::default()),
        routed(
            Route::Tab(Tab::Agreement),
            agreement::AgreementScreen::default(),
        ),
        routed(Route::Tab(Tab::Metrics), metrics::MetricsScreen::default()),
    ];
    Routes::new(
        routed(Route::Tab(Tab::Runs), runs::RunsScreen::default()),
        others,
    )
}

pub fn of_item(item: Item, cx: &mut Context) -> Result<RoutedScreen> {
    Ok(match item {
        Item::Run(run) => routed(
            Route::Tab(Tab::Review),
            review::ReviewScreen::open(run, cx)?,
        ),
        Item::Task(key) => routed(Route::Within(Tab::Tasks), task::TaskScreen::open(key, cx)?),
    })
}

pub fn side_by_side(runs: [RunIndex; 2], cx: &mut Context) -> Result<RoutedScreen> {
    let screen = review::PairScreen::open(runs, cx)?;
    Ok(routed(Route::Within(Tab::Review), screen))
}

pub fn run_subset(title: String, runs: Vec<RunIndex>, cx: &Context) -> Result<RoutedScreen> {
    ensure!(!runs.is_empty(), "There are no runs behind this figure.");
    let screen = runs::RunsScreen::for_subset(title, runs, cx);
    Ok(routed(Route::Within(Tab::Runs), screen))
}

// Prompts and pickers that several screens share

fn ask_filter(of: ItemKind, cx: &Context) -> Reply {
    let submit = move |source: &str| Reply::Filter {
        source: source.into(),
        of,
    };
    let current = cx.session.filter().source();
    Reply::Ask(Overlay::filter(
        "filter",
        current,
        Completion::new(of, cx),
        submit,
    ))
}

fn ask_search() -> Reply {
    Reply::Ask(Overlay::prompt("search", "", |typed| {
        Reply::Set(Setting::Search(typed.into()))
    }))
}

fn ask_sort(of: ItemKind, cx: &Context) -> Reply {
    let fields = cx.session.input().fields(of).into_iter();
    let choices = fields.map(|field| Choice::new(field.clone(), "", Setting::Sort(field)));
    ask_setting("Sort by", choices.collect())
}

fn ask_breakdown(fields: Vec<String>) -> Reply {
    let choice = |field: String| Choice::new(field.clone(), "", Setting::BreakDown(Some(field)));
    let mut choices = Vec::from_iter(fields.into_iter().map(choice));
    choices.push(Choice::new("nothing", "", Setting::BreakDown(None)));
    ask_setting("Break down by", choices)
}

fn ask_setting(title: &str, choices: Vec<Choice<Setting>>) -> Reply {
    Reply::Ask(Overlay::picker(title, choices, |setting| {
        Reply::Set(setting.clone())
    }))
}

/// Opens a picker whose choices each lead to a titled list of runs.
fn ask_runs(title: &str, choices: Vec<Choice<(String, Vec<RunIndex>)>>) -> Reply {
    Reply::Ask(Overlay::picker(title, choices, |(title, runs)| {
        Reply::ShowRuns {
            title: title.clone(),
            runs: runs.clone(),
        }
    }))
}

/// Asks for an export format. CSV is made from the records, which hold the exact figures.
fn ask_export(table: &Table, records: impl IntoIterator<Item = impl Serialize>) -> Result<Reply> {
    let choice = |name, ending, text| {
        let about = "to the clipboard and a temporary file";
        Choice::new(name, about, (text, ending))
    };
    let choices = vec![
        choice("Markdown", ".md", table.markdown()),
        choice("LaTeX", ".tex", table.latex()),
        choice("CSV", ".csv", flatten(records)?.csv()?),
    ];
    let export = |(text, ending): &(String, &'static str)| Reply::Export {
        text: text.clone(),
        ending,
    };
    Ok(Reply::Ask(Overlay::picker("Export as", choices, export)))
}

/// A title suffix that says why runs are masked, and so left out of the figures.
fn blind_caption(cx: &Context) -> &'static str {
    match (cx.session.blinding(), cx.session.is_sealed(ItemKind::Run)) {
        (Blinding::Runs, true) => " · runs are hidden until your queue is done",
        (Blinding::Runs, false) => " · finished runs only",
        (_, true) => " · your sample is hidden until you finish it",
        (_, false) => "",
    }
}
