//! Where each rater says that a run first went wrong.

use std::collections::HashMap;

use runjury_model::{Name, Rater, StepIndex, verdict};

use super::Row;

/// What one rater's step ratings say of one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum FirstError {
    /// The earliest step rated wrong. It takes precedence over the other variants.
    Wrong(StepIndex),
    /// The step of the primary failure mode.
    Pinned(StepIndex),
    /// No step is known to be wrong, but the verdict on some could not be read.
    Unreadable,
    None,
}

impl FirstError {
    pub fn value(self) -> Name {
        match self {
            Self::Wrong(step) | Self::Pinned(step) => step.to_string().into(),
            Self::Unreadable => verdict::UNREADABLE.into(),
            Self::None => verdict::NO_ERROR.into(),
        }
    }
}

/// Each rater's first error on each run, with a row about that run, in the order of first mention.
#[derive(Default)]
pub(super) struct FirstErrors {
    pub found: Vec<(Row, Vec<(Rater, FirstError)>)>,
    places: HashMap<Name, usize>,
}

impl FirstErrors {
    pub fn add_step_ratings(&mut self, rows: &[Row]) {
        for row in rows {
            let Some(step) = row.step else { continue };
            for (rater, value) in row.answers.given() {
                match value.as_str() {
                    verdict::WRONG => self.add(row, rater, FirstError::Wrong(step)),
                    verdict::UNREADABLE => self.add(row, rater, FirstError::Unreadable),
                    verdict::UNSURE | verdict::NOT_APPLICABLE => {}
                    _ => self.add(row, rater, FirstError::None),
                }
            }
        }
    }

    pub fn add(&mut self, row: &Row, rater: Rater, error: FirstError) {
        let at = *self.places.entry(row.name).or_insert_with(|| {
            let whole = Row::blank(row.name, row.item, row.cluster);
            self.found.push((
                Row {
                    checkpoint: row.checkpoint,
                    weight: row.weight,
                    ..whole
                },
                Vec::new(),
            ));
            self.found.len() - 1
        });
        let errors = &mut self.found[at].1;
        match errors.iter_mut().find(|(own, _)| *own == rater) {
            Some((_, known)) => *known = error.min(*known),
            None => errors.push((rater, error)),
        }
    }
}
