//! An ordered list of items, with constant-time lookup of an item's position.

use std::collections::HashMap;
use std::ops::Deref;

use runjury_model::TaskKey;

use crate::labels::Item;

#[derive(Clone, Debug, Default)]
pub struct Listing {
    items: Vec<Item>,
    /// Each run's position, by run index. Hashing a million runs would delay a key press.
    run_places: Vec<Option<u32>>,
    task_places: HashMap<TaskKey, usize>,
}

impl Listing {
    pub fn place(&self, item: Item) -> Option<usize> {
        match item {
            Item::Run(run) => self
                .run_places
                .get(run.position())?
                .map(|place| place as usize),
            Item::Task(key) => self.task_places.get(&key).copied(),
        }
    }

    pub fn holds(&self, item: Item) -> bool {
        self.place(item).is_some()
    }

    fn note(&mut self, item: Item, place: usize) {
        match item {
            Item::Run(run) => {
                self.run_places
                    .resize(self.run_places.len().max(run.position() + 1), None);
                self.run_places[run.position()] = Some(place as u32);
            }
            Item::Task(key) => _ = self.task_places.insert(key, place),
        }
    }

    /// Appends the items that are not listed yet.
    pub fn extend(&mut self, items: &[Item]) {
        for &item in items {
            if !self.holds(item) {
                self.note(item, self.items.len());
                self.items.push(item);
            }
        }
    }
}

impl From<Vec<Item>> for Listing {
    fn from(items: Vec<Item>) -> Self {
        let mut listing = Self::default();
        for (place, &item) in items.iter().enumerate() {
            listing.note(item, place);
        }
        Self { items, ..listing }
    }
}

impl Deref for Listing {
    type Target = [Item];

    fn deref(&self) -> &[Item] {
        &self.items
    }
}
