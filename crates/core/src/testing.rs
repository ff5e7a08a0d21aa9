//! What the unit tests share: small runs written inline, and folders loaded as a user's would be.

use std::path::Path;
use std::sync::Arc;

use runjury_import::source::Inputs;
pub use runjury_testing::{in_project, seeded, seeded_few};

use crate::catalog::{Catalog, Loader, RunIndex};
use crate::labels::{Dataset, Edit, Exposure, Intent, Item, Picked, Place, ReviewerRole};
use crate::store::Store;
use crate::study::Study;

/// The run at this position in a catalog's order.
pub const fn run_at(position: usize) -> Item {
    Item::Run(RunIndex::new(position))
}

pub fn loader(path: &Path) -> Loader {
    let study = Study::nearest([path]).unwrap();
    Loader {
        inputs: Inputs::new(&[path.into()], &mut std::io::empty()).unwrap(),
        options: runjury_import::Options {
            mappings: study.mappings,
            ..Default::default()
        },
        settings: Arc::new(study.settings),
        cache: None,
        version: Default::default(),
        since: None,
        strictness: crate::catalog::Strictness::Lenient,
    }
}

pub fn load(path: &Path) -> Catalog {
    loader(path).load(&|_| {})
}

pub fn problems(catalog: &Catalog) -> String {
    catalog
        .problems
        .iter()
        .map(|problem| format!("{problem}\n"))
        .collect()
}

/// A temporary folder that can be loaded and labelled.
pub struct Folder(runjury_testing::Folder);

impl std::ops::Deref for Folder {
    type Target = runjury_testing::Folder;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        Self(runjury_testing::Folder::with(files))
    }

    pub fn of_runs(count: usize) -> Self {
        Self(runjury_testing::Folder::of_runs(count))
    }

    pub fn load(&self) -> Catalog {
        load(self.path())
    }

    pub fn store(&self, reviewer: &str) -> Store {
        Store {
            folder: self.path().join("labels"),
            reviewer: reviewer.into(),
        }
    }

    /// Stores answers that are written `question=value`, with spaces between.
    pub fn label(&self, reviewer: &str, item: Item, answers: &str) {
        for (question, value) in answers
            .split(' ')
            .filter_map(|answer| answer.split_once('='))
        {
            self.intend(reviewer, item, Intent::answer(question.into(), value));
        }
    }

    /// Stores a note on the item's verdict.
    pub fn note(&self, reviewer: &str, item: Item, text: &str) {
        let note = Intent::Note {
            question: item.kind().verdict(),
            place: Place::WHOLE,
            text: text.into(),
            original_text: None,
        };
        self.intend(reviewer, item, note);
    }

    pub fn intend(&self, reviewer: &str, item: Item, intent: Intent) {
        let edits = crate::labels::edits(
            &self.ratings(reviewer),
            item,
            intent,
            ReviewerRole::Rater,
            runjury_model::LabelMethod::Singly,
        )
        .unwrap();
        self.save(reviewer, item, edits, Exposure::default());
    }

    /// Stores edits as they are, bypassing the rules of labelling.
    pub fn save(&self, reviewer: &str, item: Item, edits: Vec<Edit>, blindness: Exposure) {
        let events = self
            .ratings(reviewer)
            .record(item, edits, Picked::Script, blindness)
            .unwrap();
        self.store(reviewer).append(&events).unwrap();
    }

    /// The runs with everything that is in the labels folder, as this reviewer sees them.
    pub fn ratings(&self, reviewer: &str) -> Dataset {
        Dataset::new(
            self.load(),
            reviewer.into(),
            self.store(reviewer).watcher().poll(),
        )
    }
}
