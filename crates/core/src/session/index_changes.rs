//! Where each run is after the files have been loaded again.

use std::sync::Arc;

use crate::catalog::{Catalog, RunIndex, Summary};
use crate::labels::{Dataset, Item};

/// Translates the indexes of one load into those of the next.
pub struct IndexChanges {
    before: Arc<Dataset>,
    now: Catalog,
}

impl IndexChanges {
    pub(super) fn between(before: Arc<Dataset>, now: &Catalog) -> Self {
        Self {
            before,
            now: now.clone(),
        }
    }

    /// Whether the files have only grown, so that every index is as it was.
    pub fn keeps_all_indexes(&self) -> bool {
        self.now.has_grown_from(&self.before.catalog)
    }

    /// `None` for a run that is gone.
    pub fn run(&self, old: RunIndex) -> Option<RunIndex> {
        let run = &self.before.catalog.runs[old];
        if let Some(new) = self.now.with_id(&run.id) {
            return Some(new);
        }
        // An id gains a suffix when another run with the same id arrives, so match by content.
        let of_task = self.now.task(run.task())?.runs.iter().copied();
        let mut namesakes = of_task
            .filter(|&new| Summary::plain_id(&self.now.runs[new].id) == Summary::plain_id(&run.id));
        namesakes.find(|&new| self.is_unchanged(old, new))
    }

    pub fn item(&self, old: Item) -> Option<Item> {
        match old {
            Item::Run(run) => self.run(run).map(Item::Run),
            Item::Task(key) => self.now.task(key).map(|_| old),
        }
    }

    /// Whether two runs have the same content. An old run that can no longer be read counts as changed.
    pub fn is_unchanged(&self, old: RunIndex, new: RunIndex) -> bool {
        let fingerprints = (
            self.before.catalog.fingerprint(old),
            self.now.fingerprint(new),
        );
        matches!(fingerprints, (Ok(was), Ok(is)) if was == is)
    }
}
