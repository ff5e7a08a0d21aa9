//! The index of a step in a run or a plan.

use std::fmt;
use std::ops::{Index, IndexMut};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A step's place in a run or a plan. It indexes from 0, and is shown, typed and stored as a number from 1.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[serde(try_from = "usize", into = "usize")]
pub struct StepIndex(usize);

#[derive(Debug, thiserror::Error)]
#[error("a step's number is a whole number from 1")]
pub struct NotAStep;

impl StepIndex {
    pub const fn new(position: usize) -> Self {
        Self(position)
    }

    /// The zero-based index.
    pub const fn position(self) -> usize {
        self.0
    }

    pub const fn next(self) -> Self {
        Self(self.0 + 1)
    }

    /// Each of a list of steps with its index.
    pub fn enumerate<T>(steps: &[T]) -> impl DoubleEndedIterator<Item = (Self, &T)> + Clone {
        steps
            .iter()
            .enumerate()
            .map(|(position, step)| (Self(position), step))
    }

    pub fn last_of<T>(steps: &[T]) -> Option<Self> {
        steps.len().checked_sub(1).map(Self)
    }

    /// The step at this index, if the list is long enough.
    pub fn get<T>(self, steps: &[T]) -> Option<&T> {
        steps.get(self.0)
    }
}

/// Converts from a one-based step number.
impl TryFrom<usize> for StepIndex {
    type Error = NotAStep;

    fn try_from(number: usize) -> Result<Self, NotAStep> {
        number.checked_sub(1).map(Self).ok_or(NotAStep)
    }
}

/// Converts to a one-based step number.
impl From<StepIndex> for usize {
    fn from(step: StepIndex) -> Self {
        step.0 + 1
    }
}

impl FromStr for StepIndex {
    type Err = NotAStep;

    fn from_str(number: &str) -> Result<Self, NotAStep> {
        number
            .trim()
            .parse::<usize>()
            .map_err(|_| NotAStep)?
            .try_into()
    }
}

impl fmt::Display for StepIndex {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        usize::from(*self).fmt(out)
    }
}

impl<T> Index<StepIndex> for [T] {
    type Output = T;

    fn index(&self, step: StepIndex) -> &T {
        &self[step.0]
    }
}

impl<T> Index<StepIndex> for Vec<T> {
    type Output = T;

    fn index(&self, step: StepIndex) -> &T {
        &self[step.0]
    }
}

impl<T> IndexMut<StepIndex> for Vec<T> {
    fn index_mut(&mut self, step: StepIndex) -> &mut T {
        &mut self[step.0]
    }
}
