//! The table of failure modes, and the keys that change the codebook.

use anyhow::{Context as _, Result, ensure};
use runjury_core::report::causes;
use runjury_core::{Change, ModeChange, ModeRow, ModeTable, RunIndex};
use runjury_model::{FailureMode, Name, text};

use super::Section;
use super::split::SplitScreen;
use crate::tui::action::{Action, Tab};
use crate::tui::overlay::{Choice, Overlay};
use crate::tui::routes::Route;
use crate::tui::screen::{Context, Hint, Reply};
use crate::tui::screens::{ask_export, routed};
use crate::tui::theme::Tone;
use crate::tui::widgets::{Column, Row, bar};

const SHARE_COLUMNS: usize = 21;

#[derive(Default)]
pub struct Modes(pub Option<ModeTable>);

impl Modes {
    fn rows(&self) -> &[ModeRow] {
        self.0.as_ref().map_or(&[], |table| &table.rows)
    }

    pub fn id_at(&self, at: usize) -> Option<Name> {
        Some(self.rows().get(at)?.mode.id)
    }

    pub fn position(&self, id: Option<Name>) -> Option<usize> {
        self.rows().iter().position(|row| Some(row.mode.id) == id)
    }

    fn export(&self) -> Result<Reply> {
        let table = self.0.as_ref().context("There are no modes yet.")?;
        ask_export(&causes::modes_table(table), table.records())
    }
}

fn changing(change: ModeChange, done: String) -> Reply {
    Reply::Change {
        change: Change {
            modes: vec![change],
            ..Change::default()
        },
        done,
    }
}

fn ask_merge(mode: &FailureMode, cx: &Context) -> Result<Reply> {
    let modes = &cx.session.settings().codebook.failure_modes;
    let others = modes.iter().filter(|other| other.id != mode.id);
    let choices = Vec::from_iter(
        others.map(|other| Choice::new(&other.name, &other.definition, other.clone())),
    );
    ensure!(
        !choices.is_empty(),
        "There is no other mode to merge it into."
    );
    let (title, mode) = (format!("Merge \"{}\" into", mode.name), mode.clone());
    Ok(Reply::Ask(Overlay::picker(&title, choices, move |into| {
        let done = format!("\"{}\" now counts as \"{}\".", mode.name, into.name);
        let (mode, into) = (mode.id, into.id);
        changing(ModeChange::Merge { mode, into }, done)
    })))
}

impl Section for Modes {
    fn title(&self) -> &'static str {
        "Modes"
    }

    fn len(&self) -> usize {
        self.rows().len()
    }

    fn heading(&self, cx: &Context) -> String {
        if self.rows().is_empty() {
            return format!(
                "The codebook is empty. Name some notes, or add a mode with {}.",
                cx.key(Action::AddMode)
            );
        }
        "Runs, and their share of the coded failures with a 95% interval.".into()
    }

    fn row(&self, at: usize, width: usize, _: &Context) -> Row {
        let row = &self.rows()[at];
        let names = Column::widest(self.rows().iter().map(|row| &row.mode.name)).min(width * 2 / 5);
        Row::of(format!("{:>5}  ", row.runs.len()), Tone::Strong)
            .cell(&row.mode.name, names + 1, Tone::Plain)
            .cell(causes::share_text(row), SHARE_COLUMNS, Tone::Accent)
            .join(bar(
                row.share.unwrap_or(0.0),
                row.interval,
                width / 6,
                Tone::Bad,
            ))
            .put("  ", Tone::Plain)
            .put(text::clean_line(&row.mode.definition, width), Tone::Dim)
    }

    fn detail(&self, at: usize, cx: &Context) -> String {
        let Some(table) = &self.0 else {
            return String::new();
        };
        let row = &table.rows[at];
        let mut lines = vec![match row.mode.definition.as_str() {
            "" => format!(
                "{} has no definition yet; {} writes one.",
                row.mode.name,
                cx.key(Action::RedefineMode)
            ),
            definition => format!("{}: {definition}", row.mode.name),
        }];
        if table.systems.len() > 1 {
            let counts = table
                .systems
                .iter()
                .zip(&row.by_system)
                .map(|((system, coded), runs)| format!("{system} {runs} of {coded}"));
            lines.push(format!("By system: {}", Vec::from_iter(counts).join(", ")));
        }
        lines.extend(row.examples.iter().map(causes::example_text));
        lines.extend(causes::mode_notes(table));
        lines.join("\n")
    }

    fn act(&mut self, action: Action, at: usize, cx: &Context) -> Result<Reply> {
        let focused = self.rows().get(at).context("There are no modes yet.");
        Ok(match action {
            Action::Export => self.export()?,
            Action::Open | Action::Right => {
                let row = focused?;
                Reply::ShowRuns {
                    title: row.mode.name.clone(),
                    runs: row.runs.clone(),
                }
            }
            Action::AddMode => {
                let codebook = cx.session.settings().codebook.clone();
                Reply::Ask(Overlay::prompt("new mode", "", move |name| match name {
                    "" => Reply::Done,
                    name => changing(
                        ModeChange::Add(codebook.new_mode(name)),
                        format!("Added \"{name}\"."),
                    ),
                }))
            }
            Action::RenameMode => {
                let FailureMode { id: mode, name, .. } = focused?.mode.clone();
                Reply::Ask(Overlay::prompt("name", &name, move |typed| {
                    let name = typed.into();
                    changing(ModeChange::Rename { mode, name }, "Renamed.".into())
                }))
            }
            Action::RedefineMode => {
                let current = &focused?.mode;
                let mode = current.id;
                let redefine = move |typed: &str| {
                    let definition = typed.into();
                    changing(ModeChange::Redefine { mode, definition }, "Defined.".into())
                };
                Reply::Ask(Overlay::prompt("definition", &current.definition, redefine))
            }
            Action::MergeMode => ask_merge(&focused?.mode, cx)?,
            Action::SplitMode => Reply::Go(routed(
                Route::Within(Tab::Causes),
                SplitScreen::open(focused?, cx)?,
            )),
            _ => Reply::Unhandled,
        })
    }

    fn runs_named(&self, at: usize) -> Vec<RunIndex> {
        self.rows()[at]
            .examples
            .iter()
            .map(|example| example.run.index)
            .collect()
    }

    fn hints(&self) -> Vec<Hint> {
        use Action::*;
        vec![
            (AddMode, "add"),
            (RenameMode, "rename"),
            (RedefineMode, "define"),
            (MergeMode, "merge"),
            (SplitMode, "split"),
            (Export, "export"),
            (Open, "runs"),
        ]
    }
}
