//! Everyone's notes, clustered by similarity, from which failure modes are named.

use anyhow::{Context as _, Result};
use itertools::Itertools;
use runjury_core::{IndexChanges, Item, Note, RunIndex};
use runjury_model::LabelMethod;
use runjury_model::text::{self, count};

use super::Section;
use crate::tui::action::Action;
use crate::tui::coding;
use crate::tui::screen::{Context, Hint, Reply, Setting};
use crate::tui::theme::Tone;
use crate::tui::widgets::Row;

const TASK_COLUMNS: usize = 10;
const PASSAGE_COLUMNS: usize = 1200;

#[derive(Default)]
pub struct Notes {
    /// The notes, each with the number of its cluster.
    rows: Vec<(usize, Note)>,
    selected: Vec<Note>,
}

impl Notes {
    pub fn replace(&mut self, clusters: Vec<Vec<Note>>) {
        self.rows.clear();
        for (cluster, notes) in clusters.into_iter().enumerate() {
            self.rows
                .extend(notes.into_iter().map(|note| (cluster, note)));
        }
        self.selected
            .retain(|note| self.rows.iter().any(|(_, listed)| listed == note));
    }

    pub fn follow(&mut self, moves: &IndexChanges) {
        self.rows.clear();
        for note in std::mem::take(&mut self.selected) {
            if let Some(run) = moves.run(note.run) {
                self.selected.push(Note { run, ..note });
            }
        }
    }

    /// Selects these notes, or deselects them if all are already selected.
    fn toggle(&mut self, notes: Vec<Note>) {
        let before = self.selected.len();
        self.selected.retain(|note| !notes.contains(note));
        if before - self.selected.len() < notes.len() {
            self.selected.extend(notes);
        }
    }

    fn bracket(&self, at: usize) -> &'static str {
        let is_alike = |other: usize| {
            self.rows
                .get(other)
                .is_some_and(|row| row.0 == self.rows[at].0)
        };
        match (at > 0 && is_alike(at - 1), is_alike(at + 1)) {
            (false, true) => "┌",
            (true, true) => "├",
            (true, false) => "└",
            (false, false) => " ",
        }
    }

    /// Asks for a mode for these notes. Each run was read to write its note, so the labels do not count as bulk.
    fn ask_mode(notes: &[Note], cx: &Context) -> Result<Reply> {
        let mut places = Vec::new();
        for note in notes {
            places.push((note.run, cx.session.modes().place_of(note)?));
        }
        let runs = Vec::from_iter(notes.iter().map(|note| note.run));
        let title = format!("The mode of {}", count(notes.len(), "note"));
        Ok(coding::ask_mode(&title, &runs, notes, cx, move |choice| {
            Reply::AssignMode {
                choice,
                places: places.clone(),
                method: LabelMethod::Singly,
            }
        }))
    }

    fn open(&self, note: &Note) -> Reply {
        let runs = self.rows.iter().map(|(_, listed)| listed.run);
        let items = runs.unique().map(Item::Run).collect();
        let mut replies = vec![Reply::Browse {
            items,
            from: Item::Run(note.run),
        }];
        replies.extend(
            note.step
                .map(|number| Reply::Set(Setting::Step(number.to_string()))),
        );
        Reply::Several(replies)
    }
}

impl Section for Notes {
    fn title(&self) -> &'static str {
        "Notes"
    }

    fn len(&self) -> usize {
        self.rows.len()
    }

    fn heading(&self, _: &Context) -> String {
        match (self.rows.len(), self.selected.len()) {
            (0, _) => "There are no notes yet. Open a failure, and write one at the step where it went wrong.".into(),
            (_, 0) => "Alike notes stand together. Select some, and name their mode.".into(),
            (_, selected) => format!("{selected} selected."),
        }
    }

    fn row(&self, at: usize, width: usize, cx: &Context) -> Row {
        let note = &self.rows[at].1;
        let view = cx.session.view(note.run);
        let codebook = &cx.session.settings().codebook;
        let modes = view.modes_at(note.step);
        let mut names = modes.iter().map(|&mode| codebook.name_of(mode));
        let named = if modes.is_empty() {
            String::new()
        } else {
            text::fit(&format!(" ✗ {}", names.join(", ")), width / 4)
        };
        let is_selected = self.selected.contains(note);
        let step = note.step.map_or(String::new(), |step| format!("@{step}"));
        Row::of(if is_selected { "•" } else { " " }, Tone::Accent)
            .put(format!("{} ", self.bracket(at)), Tone::Dim)
            .name(view.task().id, TASK_COLUMNS, Tone::Dim)
            .cell(step, 4, Tone::Dim)
            .put(text::clean_line(&note.line(), width), Tone::Plain)
            .with_right_aligned(Row::of(named, Tone::Bad), width)
    }

    fn detail(&self, at: usize, cx: &Context) -> String {
        let note = &self.rows[at].1;
        let step = cx.session.modes().noted_text(note);
        let step = step.unwrap_or_else(|error| format!("{error:#}"));
        let passage = text::clean_line(&step, PASSAGE_COLUMNS);
        format!("{}: {}\n{passage}", note.rater, note.line())
    }

    fn act(&mut self, action: Action, at: usize, cx: &Context) -> Result<Reply> {
        let focused = self
            .rows
            .get(at)
            .cloned()
            .context("There are no notes yet.");
        match action {
            Action::Open => return Ok(self.open(&focused?.1)),
            Action::Choices if self.selected.is_empty() => {
                return Self::ask_mode(&[focused?.1], cx);
            }
            Action::Choices => return Self::ask_mode(&std::mem::take(&mut self.selected), cx),
            Action::Select => {
                self.toggle(vec![focused?.1]);
                return Ok(Reply::Perform(Action::Down));
            }
            Action::SelectAll => {
                let (cluster, _) = focused?;
                let alike = self.rows.iter().filter(|row| row.0 == cluster);
                self.toggle(alike.map(|row| row.1.clone()).collect());
            }
            Action::Back if !self.selected.is_empty() => self.selected.clear(),
            _ => return Ok(Reply::Unhandled),
        }
        Ok(Reply::Done)
    }

    fn runs_named(&self, at: usize) -> Vec<RunIndex> {
        vec![self.rows[at].1.run]
    }

    fn hints(&self) -> Vec<Hint> {
        vec![
            (Action::Select, "select"),
            (Action::SelectAll, "the alike"),
            (Action::Choices, "name their mode"),
            (Action::Open, "open"),
        ]
    }
}
