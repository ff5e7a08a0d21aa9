//! The groups of runs that fail alike, ordered so that the first ones cover the most failures.

use std::collections::HashSet;

use anyhow::{Context as _, Result};
use runjury_core::{Group, Item, ModeTable, RunIndex};
use runjury_model::text::count;

use super::Section;
use crate::tui::action::Action;
use crate::tui::coding;
use crate::tui::screen::{Context, Hint, Reply};
use crate::tui::theme::Tone;
use crate::tui::widgets::Row;

#[derive(Default)]
pub struct Groups {
    groups: Vec<Group>,
    /// For each group, the failures in it and in those above it.
    covered: Vec<usize>,
    /// For each group, how many of its runs have a mode.
    coded: Vec<usize>,
}

impl Groups {
    pub fn of(groups: Vec<Group>, modes: &ModeTable) -> Self {
        let has_mode: HashSet<&RunIndex> = modes.rows.iter().flat_map(|row| &row.runs).collect();
        let mut list = Self::default();
        for group in &groups {
            list.covered
                .push(list.covered.last().unwrap_or(&0) + group.runs.len());
            let coded = group
                .runs
                .iter()
                .filter(|run| has_mode.contains(&run.index));
            list.coded.push(coded.count());
        }
        Self { groups, ..list }
    }
}

impl Section for Groups {
    fn title(&self) -> &'static str {
        "Groups"
    }

    fn len(&self) -> usize {
        self.groups.len()
    }

    fn heading(&self, _: &Context) -> String {
        if self.groups.is_empty() {
            return "No run in view has failed. Runs that the harness, a judge or you fail are grouped here by cause.".into();
        }
        Group::coverage(&self.groups)
    }

    fn row(&self, at: usize, width: usize, _: &Context) -> Row {
        let group = &self.groups[at];
        let share = self.covered[at] as f64 / self.covered[self.len() - 1] as f64;
        let coded = match self.coded[at] {
            0 => String::new(),
            coded => format!(" {coded} coded "),
        };
        Row::of(format!("{:>5} ", group.runs.len()), Tone::Strong)
            .put(format!("{:>4.0}%  ", share * 100.0), Tone::Dim)
            .put(group.description, Tone::Plain)
            .with_right_aligned(Row::of(coded, Tone::Good), width)
    }

    fn detail(&self, at: usize, _: &Context) -> String {
        let group = &self.groups[at];
        format!(
            "{}, in {} of {}.\nBy system: {}\nRead first: {}\nFilter: group:{}",
            group.description,
            count(group.runs.len(), "run"),
            count(group.tasks, "task"),
            group.systems_line(),
            group.representative.id,
            group.id
        )
    }

    fn act(&mut self, action: Action, at: usize, cx: &Context) -> Result<Reply> {
        let focused = self.groups.get(at).context("No run here has failed.");
        Ok(match action {
            Action::Open => Reply::Browse {
                from: Item::Run(focused?.representative.index),
                items: self
                    .groups
                    .iter()
                    .map(|group| Item::Run(group.representative.index))
                    .collect(),
            },
            Action::Right => {
                let group = focused?;
                Reply::ShowRuns {
                    title: group.description.to_string(),
                    runs: group.indexes(),
                }
            }
            Action::Choices => coding::ask_mode_in_bulk(&focused?.indexes(), cx),
            _ => Reply::Unhandled,
        })
    }

    fn runs_named(&self, at: usize) -> Vec<RunIndex> {
        vec![self.groups[at].representative.index]
    }

    fn hints(&self) -> Vec<Hint> {
        vec![
            (Action::Open, "read one of each"),
            (Action::Right, "its runs"),
            (Action::Choices, "give all a mode"),
            (Action::Search, "filter"),
        ]
    }
}
