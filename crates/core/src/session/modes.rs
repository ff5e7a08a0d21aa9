//! Choosing a failure mode for runs and notes.

use std::collections::HashMap;

use itertools::Itertools;
use runjury_model::text::{self, count};
use runjury_model::{FailureMode, Name, Step, verdict};

use super::{Change, Session};
use crate::Result;
use crate::catalog::RunIndex;
use crate::labels::similarity::{MIN_SIMILARITY, Terms};
use crate::labels::{Intent, Item, LabelMethod, Note, Place};
use crate::study::ModeChange;

/// The fewest and the most coded runs that suggestions are measured on.
const MIN_MEASURED: usize = 10;
const MAX_MEASURED: usize = 40;
/// The most coded runs that a measured suggestion draws on, so that the picker opens at once.
const MAX_CONSULTED: usize = 300;

/// A failure mode as a reviewer chose it.
#[derive(Clone, Debug)]
pub enum ModeChoice {
    Known(Name),
    /// A typed name, which creates a mode unless one has that name.
    New(String),
}

/// Finds the mode that a reviewer means, and those that are likely.
pub struct ModeChooser<'a>(pub(super) &'a Session);

impl<'a> ModeChooser<'a> {
    /// The mode that a choice means, and the change that adds it if it is new.
    pub fn resolve(&self, choice: &ModeChoice) -> (FailureMode, Option<ModeChange>) {
        let codebook = &self.0.settings().codebook;
        let name = match choice {
            ModeChoice::Known(id) => id.as_str(),
            ModeChoice::New(name) => name.trim(),
        };
        let by_name = || {
            codebook
                .failure_modes
                .iter()
                .find(|mode| mode.name.to_lowercase() == name.to_lowercase())
        };
        if let Some(known) = codebook
            .mode(codebook.current_mode(name.into()))
            .or_else(by_name)
        {
            return (known.clone(), None);
        }
        let mode = codebook.new_mode(name);
        (mode.clone(), Some(ModeChange::Add(mode)))
    }

    /// The change that ticks a mode at these places.
    pub fn tick_change(
        &self,
        choice: &ModeChoice,
        places: Vec<(RunIndex, Place)>,
        method: LabelMethod,
    ) -> Change {
        let (mode, addition) = self.resolve(choice);
        let tick = |(run, place)| {
            let intent = Intent::Answer {
                question: mode.question(),
                place,
                value: verdict::YES.into(),
            };
            (Item::Run(run), intent)
        };
        Change {
            modes: Vec::from_iter(addition),
            intents: places.into_iter().map(tick).collect(),
            method,
        }
    }

    /// Where a mode that comes from this note is pinned.
    pub fn place_of(&self, note: &Note) -> Result<Place> {
        let run = self.0.view(note.run).read()?;
        Ok(note.step_in(&run).map_or(Place::WHOLE, |at| {
            Place::step(run.steps.iter().map(Step::content_hash), at)
        }))
    }

    /// The text of the step that a note is on, or the instruction if the note is on the whole run.
    pub fn noted_text(&self, note: &Note) -> Result<String> {
        let run = self.0.view(note.run).read()?;
        Ok(match note.step_in(&run) {
            Some(at) => format!("Step {}: {}", at, run.steps[at].texts().join(" ")),
            None => format!("Task: {}", run.instruction()),
        })
    }

    /// The codebook's modes, the likeliest first by similar notes, failure group and findings, each with the reason.
    pub fn likely(
        &self,
        runs: &[RunIndex],
        notes: &[Note],
    ) -> Vec<(&'a FailureMode, Option<String>)> {
        let labelled = self.0.data.labelled_items().filter_map(Item::run);
        let mut others = labelled.filter(|run| !runs.contains(run)).collect_vec();
        if runs.iter().any(|&run| !self.0.view(run).shows_suspects()) {
            others.clear();
        }
        others.sort_unstable();
        self.ranked(runs, notes, &others)
    }

    /// In how many coded runs the first suggestion, made from the other tasks' runs, is among their modes, and of how many.
    pub fn accuracy(&self) -> Option<(usize, usize)> {
        let labelled = self.0.data.labelled_items().filter_map(Item::run).sorted();
        let coded = labelled
            .filter(|&run| {
                self.0.view(run).shows_suspects() && !self.0.view(run).modes().is_empty()
            })
            .collect_vec();
        let coded = coded
            .iter()
            .copied()
            .step_by(coded.len().div_ceil(MAX_CONSULTED).max(1))
            .collect_vec();
        let (mut right, mut tried) = (0, 0);
        for &run in coded
            .iter()
            .step_by(coded.len().div_ceil(MAX_MEASURED).max(1))
        {
            let view = self.0.view(run);
            let others = coded
                .iter()
                .copied()
                .filter(|&other| self.0.view(other).task_key() != view.task_key())
                .collect_vec();
            let ranked = self.ranked(&[run], &view.notes(), &others);
            right += usize::from(
                ranked
                    .first()
                    .is_some_and(|(mode, why)| why.is_some() && view.modes().contains(&mode.id)),
            );
            tried += 1;
        }
        (tried >= MIN_MEASURED).then_some((right, tried))
    }

    fn ranked(
        &self,
        runs: &[RunIndex],
        notes: &[Note],
        others: &[RunIndex],
    ) -> Vec<(&'a FailureMode, Option<String>)> {
        let by_finding = runs
            .first()
            .map_or_else(HashMap::new, |&run| self.modes_with_findings(run, others));
        let by_note = self.modes_of_alike_notes(notes, others);
        let by_group = runs
            .first()
            .map_or_else(HashMap::new, |&run| self.modes_in_group(run, others));

        let mut ranked = Vec::new();
        for mode in &self.0.settings().codebook.failure_modes {
            let (weight, why) = match (by_note.get(&mode.id), by_group.get(&mode.id)) {
                (Some((likeness, text)), _) => (
                    1.0 + likeness,
                    Some(format!("like \"{}\"", text::clean_line(text, 40))),
                ),
                (None, Some(&runs)) => (
                    1.0 - 0.5 / runs as f64,
                    Some(format!("on {} of this group", count(runs, "run"))),
                ),
                (None, None) => match by_finding.get(&mode.id) {
                    Some(&runs) => (
                        0.5 - 0.25 / runs as f64,
                        Some(format!("on {} with the same finding", count(runs, "run"))),
                    ),
                    None => (0.0, None),
                },
            };
            ranked.push((weight, mode, why));
        }
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranked
            .into_iter()
            .map(|(_, mode, why)| (mode, why))
            .collect()
    }

    /// For each mode, the most similar note at a place where the mode is ticked, with its similarity.
    fn modes_of_alike_notes(
        &self,
        own: &[Note],
        others: &[RunIndex],
    ) -> HashMap<Name, (f64, String)> {
        let mut best: HashMap<Name, (f64, String)> = HashMap::new();
        if own.is_empty() {
            return best;
        }
        let written = Vec::from_iter(own.iter().map(|note| note.text.as_str())).join(" ");
        let notes = Vec::from_iter(others.iter().flat_map(|&run| self.0.view(run).notes()));
        let texts = notes.iter().map(|note| note.text.as_str());
        let terms = Terms::of_all(texts.chain([written.as_str()]));
        for (note, theirs) in notes.iter().zip(&terms) {
            let likeness = terms[notes.len()].likeness(theirs);
            if likeness < MIN_SIMILARITY {
                continue;
            }
            for mode in self.0.view(note.run).modes_at(note.step) {
                if best.get(&mode).is_none_or(|(known, _)| likeness > *known) {
                    best.insert(mode, (likeness, note.text.clone()));
                }
            }
        }
        best
    }

    /// For each mode, how many runs have it that share a kind of finding with this one.
    fn modes_with_findings(&self, run: RunIndex, others: &[RunIndex]) -> HashMap<Name, usize> {
        let own = self.0.view(run).findings();
        let views = others.iter().map(|&other| self.0.view(other));
        let alike = views.filter(|view| view.findings().iter().any(|kind| own.contains(kind)));
        alike.flat_map(|view| view.modes()).counts()
    }

    /// For each mode, how many other runs of this run's group have it.
    fn modes_in_group(&self, run: RunIndex, others: &[RunIndex]) -> HashMap<Name, usize> {
        let Some(symptom) = self.0.view(run).symptom() else {
            return HashMap::new();
        };
        let views = others.iter().map(|&other| self.0.view(other));
        let alike = views.filter(|view| view.symptom() == Some(symptom));
        alike.flat_map(|view| view.modes()).counts()
    }
}
