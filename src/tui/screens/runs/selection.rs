//! The runs selected for bulk labelling.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use runjury_core::{Change, IndexChanges, Intent, Item, Place, RunIndex};
use runjury_model::text::count;
use runjury_model::{LabelMethod, QuestionId, verdict};

use crate::tui::action::Action;
use crate::tui::coding;
use crate::tui::screen::{Context, Reply};

#[derive(Default)]
pub struct Selection(HashSet<RunIndex>);

impl Selection {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn contains(&self, run: RunIndex) -> bool {
        self.0.contains(&run)
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Selects these runs, or deselects them if all are already selected.
    pub fn toggle(&mut self, runs: &[RunIndex]) {
        if runs.iter().all(|&run| self.contains(run)) {
            for run in runs {
                self.0.remove(run);
            }
        } else {
            self.0.extend(runs);
        }
    }

    pub fn follow(&mut self, moves: &IndexChanges) {
        self.0 = self.0.iter().filter_map(|&run| moves.run(run)).collect();
    }

    /// Labels the selected runs in bulk, skipping any that the filter now hides.
    pub fn label(&self, action: Action, listed: &[RunIndex], cx: &Context) -> Result<Reply> {
        let runs = Vec::from_iter(listed.iter().copied().filter(|&run| self.contains(run)));
        ensure!(
            !runs.is_empty(),
            "Select runs first: {} takes one, and {} all.",
            cx.key(Action::Select),
            cx.key(Action::SelectAll)
        );
        let value = match action {
            Action::Pass => verdict::PASS,
            Action::Fail => verdict::FAIL,
            _ => return Ok(coding::ask_mode_in_bulk(&runs, cx)),
        };
        let intent = Intent::Answer {
            question: QuestionId::Outcome,
            place: Place::WHOLE,
            value: value.into(),
        };
        let intents = runs
            .iter()
            .map(|&run| (Item::Run(run), intent.clone()))
            .collect();
        Ok(Reply::Change {
            change: Change {
                modes: Vec::new(),
                intents,
                method: LabelMethod::InBulk,
            },
            done: format!("Labelled {} {value}, in bulk.", count(runs.len(), "run")),
        })
    }
}
