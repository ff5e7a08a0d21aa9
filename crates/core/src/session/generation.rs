//! Telling whether something that was computed from the session is still true.

/// What a result depends on. Each takes in all those before it.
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

/// Equal to an earlier one of the same basis as long as nothing in that basis has changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Generation {
    changes: u64,
    arrivals: u64,
}

impl Generation {
    /// For what is about one run, which other runs' arrival leaves as it is.
    pub fn without_arrivals(self) -> Self {
        Self {
            arrivals: 0,
            ..self
        }
    }

    /// Whether what was computed then is still true, if perhaps incomplete.
    pub fn only_adds_to(self, earlier: Self) -> bool {
        self.changes == earlier.changes
    }
}

/// The generation of each basis.
#[derive(Default)]
pub(super) struct Generations([Generation; 4]);

impl Generations {
    pub fn of(&self, basis: Dependency) -> Generation {
        self.0[basis as usize]
    }

    pub fn outdate(&mut self, basis: Dependency) {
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
