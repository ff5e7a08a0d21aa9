//! Telling whether something that was computed from the session is still true.

/// What a computed result depends on. Each variant includes all those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dependency {
    /// The files, and so every run's index.
    Load,
    /// The filter, the mask and my corrections.
    View,
    /// The labels on runs.
    RunLabels,
    /// The labels on tasks.
    AllLabels,
}

/// A version stamp for one [`Dependency`]. It stays equal for as long as that dependency is unchanged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Generation {
    changes: u64,
    arrivals: u64,
}

impl Generation {
    /// Ignores newly added runs, for a result that is about a single run.
    pub fn without_arrivals(self) -> Self {
        Self {
            arrivals: 0,
            ..self
        }
    }

    /// Whether only runs or ratings were added since `earlier`, so that its results are at worst incomplete.
    pub fn only_adds_to(self, earlier: Self) -> bool {
        self.changes == earlier.changes
    }
}

/// The generation of each [`Dependency`].
#[derive(Default)]
pub(super) struct Generations([Generation; 4]);

impl Generations {
    pub fn of(&self, basis: Dependency) -> Generation {
        self.0[basis as usize]
    }

    pub fn invalidate(&mut self, basis: Dependency) {
        for generation in &mut self.0[basis as usize..] {
            generation.changes += 1;
        }
    }

    /// Runs or ratings were added, and every run has kept its index.
    pub fn note_arrival(&mut self) {
        for generation in &mut self.0 {
            generation.arrivals += 1;
        }
    }
}
