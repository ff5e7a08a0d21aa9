//! Changes that one undo reverses: to labels, to the failure modes, or to both.

use anyhow::Context;
use itertools::Itertools;
use runjury_model::text::count;

use super::Labeller;
use crate::Result;
use crate::labels::{Edit, Item, subjects};
use crate::store::Subject;
use crate::study::ModeChange;

/// Which way to go through my changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Undo,
    Redo,
}

/// What an undo or a redo touched.
#[derive(Debug, PartialEq)]
pub struct Undone {
    /// The item, if the change was made with that item open.
    pub item: Option<Item>,
    pub what: String,
}

/// The edits that reverse a change, in the order in which the change was made. Items are named by subject,
/// so that the entry survives a reload.
#[derive(Clone, Default)]
pub(super) struct UndoEntry {
    pub modes: Vec<ModeChange>,
    pub labels: Vec<(Subject, Vec<Edit>)>,
    is_of_open_item: bool,
}

impl UndoEntry {
    pub fn of_open_item() -> Self {
        Self {
            is_of_open_item: true,
            ..Self::default()
        }
    }

    fn describe(&self) -> String {
        let edits = self.labels.iter().flat_map(|(_, edits)| edits.iter().rev());
        let names = edits.map(|edit| edit.slot.question.text().trim_start_matches('@').to_owned());
        let mut what = names.unique().join(", ");
        if self.labels.len() > 1 {
            what += &format!(" ({})", count(self.labels.len(), "label"));
        }
        if !self.modes.is_empty() {
            what += if what.is_empty() {
                "a change to the modes"
            } else {
                ", and a change to the modes"
            };
        }
        what
    }
}

/// My changes in this session.
#[derive(Default)]
pub(super) struct UndoHistory {
    done: Vec<UndoEntry>,
    undone: Vec<UndoEntry>,
}

impl UndoHistory {
    pub fn push(&mut self, reversal: UndoEntry) {
        self.done.push(reversal);
        self.undone.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.done.is_empty() && self.undone.is_empty()
    }

    /// The stack that an undo or a redo takes from, and the one that it adds to.
    fn stacks(&mut self, direction: Direction) -> [&mut Vec<UndoEntry>; 2] {
        match direction {
            Direction::Undo => [&mut self.done, &mut self.undone],
            Direction::Redo => [&mut self.undone, &mut self.done],
        }
    }
}

impl Labeller<'_> {
    /// Reverses my last change, or the last reversal. If that fails, it can be tried again.
    pub fn undo_or_redo(&mut self, direction: Direction) -> Result<Undone> {
        let [from, _] = self.session.undo.stacks(direction);
        let last = from.last().cloned().context(match direction {
            Direction::Undo => "There is nothing to undo.",
            Direction::Redo => "There is nothing to redo.",
        })?;
        let labelled = Vec::from_iter(last.labels.iter().map(|&(subject, _)| subject));
        let found = self
            .session
            .mask
            .redact(subjects::items(&self.session.data.catalog, &labelled))?;
        let items: Option<Vec<Item>> = found.into_iter().collect();
        let items = items.context("That run has changed on disk since it was labelled.")?;
        let what = last.describe();
        let mut reversal = UndoEntry {
            is_of_open_item: last.is_of_open_item,
            ..UndoEntry::default()
        };
        for mode in last.modes.iter().rev() {
            reversal.modes.extend(self.change_modes(mode)?);
        }
        for (&item, (subject, edits)) in items.iter().zip(last.labels).rev() {
            reversal.labels.push((subject, self.edit(item, edits)?));
        }
        self.session.labels_changed(&items);
        let [from, to] = self.session.undo.stacks(direction);
        from.pop();
        to.push(reversal);
        let item = if last.is_of_open_item {
            items.first().copied()
        } else {
            None
        };
        Ok(Undone { item, what })
    }
}
