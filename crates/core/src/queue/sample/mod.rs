//! A seeded, stratified sample with its assignments.

mod draw;
mod file;

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use runjury_model::{Name, short_hash};
use serde::{Deserialize, Serialize};

pub use self::draw::Size;
pub use self::file::{FILE_NAME, SampleFile};
use crate::labels::{Chances, Dataset, Item, ItemKind};
use crate::store::Subject;

const VERSION: u32 = 1;
const MARK_DIGITS: usize = 8;

/// How items are drawn. Later draws keep it, so that each item's chance stays known.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Design {
    pub seed: u64,
    pub strata: Vec<String>,
    pub filter: String,
    /// Each stratum gets the same number, and not its share.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub equal: bool,
}

impl Design {
    /// An item's sort key in a draw: a hash of the seed and its id, so that no random generator affects it.
    fn draw_key(&self, data: &Dataset, item: Item) -> u64 {
        let name = match item {
            Item::Run(run) => data.catalog.runs[run].id.to_string(),
            Item::Task(key) => key.to_string(),
        };
        short_hash(|hasher| _ = hasher.update(format!("{}:{name}", self.seed).as_bytes()))
    }

    /// The short hash that identifies an item in a cohort.
    fn short_id(&self, data: &Dataset, item: Item) -> String {
        format!("{:0MARK_DIGITS$x}", self.draw_key(data, item) as u32)
    }
}

/// Who the drawn items go to: the share `overlap` of them to `per_item` reviewers each, and the rest to one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Team {
    pub reviewers: Vec<Name>,
    pub overlap: f64,
    pub per_item: usize,
}

impl Team {
    /// The default team of a first draw: one reviewer.
    pub fn alone(reviewer: Name) -> Self {
        Self {
            reviewers: vec![reviewer],
            overlap: 0.25,
            per_item: 2,
        }
    }
}

/// All that has been drawn of the runs, or of the tasks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Draw {
    pub design: Design,
    pub team: Team,
    /// The judges by whose verdicts the cohorts have been split.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub judges: BTreeSet<Name>,
    /// Each cohort as the concatenated short hashes of its items. Items that arrive later have
    /// missed the earlier draws, so each cohort is a stratum of its own.
    cohorts: Vec<String>,
    #[serde(default)]
    items: Vec<Drawn>,
}

impl Draw {
    /// The index of each item's cohort, by the item's short hash.
    fn cohorts(&self) -> HashMap<String, usize> {
        let mut cohorts = HashMap::new();
        for (cohort, marks) in self.cohorts.iter().enumerate() {
            for short_id in marks.as_bytes().chunks(MARK_DIGITS) {
                cohorts.insert(String::from_utf8_lossy(short_id).into(), cohort);
            }
        }
        cohorts
    }

    /// The loaded item for each drawn one, or `None` if it is not loaded.
    fn locate(&self, data: &Dataset) -> Result<Vec<Option<Item>>> {
        let subjects = Vec::from_iter(self.items.iter().map(|drawn| drawn.subject));
        crate::labels::subjects::items(&data.catalog, &subjects)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Drawn {
    probability: f64,
    assignees: Vec<Name>,
    #[serde(flatten)]
    subject: Subject,
}

/// A drawn item that is loaded.
pub struct Assignment {
    pub item: Item,
    /// The probability that the item had of being drawn.
    pub chance: f64,
    pub assignees: Vec<Name>,
}

/// A study's draws.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sample {
    version: u32,
    runs: Option<Draw>,
    tasks: Option<Draw>,
}

impl Sample {
    pub fn of(&self, kind: ItemKind) -> Option<&Draw> {
        match kind {
            ItemKind::Run => self.runs.as_ref(),
            ItemKind::Task => self.tasks.as_ref(),
        }
    }

    pub fn assigned(&self, data: &Dataset, kind: ItemKind) -> Result<Vec<Assignment>> {
        let Some(draw) = self.of(kind) else {
            return Ok(Vec::new());
        };
        let mut assigned = Vec::new();
        for (drawn, item) in draw.items.iter().zip(draw.locate(data)?) {
            if let Some(item) = item {
                assigned.push(Assignment {
                    item,
                    chance: drawn.probability,
                    assignees: drawn.assignees.clone(),
                });
            }
        }
        Ok(assigned)
    }

    /// The runs that could have been drawn, each with its chance if it was, and otherwise with zero.
    pub fn chances(&self, data: &Dataset) -> Result<Option<Chances>> {
        let Some(draw) = &self.runs else {
            return Ok(None);
        };
        let cohorts = draw.cohorts();
        let runs = data.catalog.indexes().map(Item::Run);
        let eligible = runs.filter(|&item| cohorts.contains_key(&draw.design.short_id(data, item)));
        let mut chances: Chances = eligible.map(|item| (item, 0.0)).collect();
        for Assignment { item, chance, .. } in self.assigned(data, ItemKind::Run)? {
            chances.insert(item, chance);
        }
        Ok(Some(chances))
    }
}
