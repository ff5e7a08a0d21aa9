//! Moving from item to item.

use anyhow::Context;
use runjury_model::Name;

use super::{Dependency, Destination, Dispute, Move, Queue, Session};
use crate::Result;
use crate::labels::{Item, ItemKind};

/// The most destinations offered for one move, which limits how many unreadable runs it can skip.
const MAX_DESTINATIONS: usize = 50;

/// Why an item is opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpenReason {
    /// To view the item, which is unmasked if I have finished it.
    ToView,
    /// To correct my answer, so the item stays masked.
    ToCorrect,
}

/// Moves through my queue, a list or a dispute.
pub struct Navigator<'a>(pub(super) &'a mut Session);

impl Navigator<'_> {
    pub fn set_viewed_judge(&mut self, judge: Name) {
        self.0.navigation.last_viewed_judge = Some(judge);
    }

    /// Takes my queue or, after a reload, adds what has arrived to its end.
    pub fn extend_queue(&mut self, queue: Queue) {
        self.0.navigation.extend_queue(queue);
        self.0.measure_progress();
    }

    /// Where to resume my queue, the first choice first. It is empty once the queue is done.
    pub fn resume_destinations(&self) -> Vec<Destination> {
        let queue = &self.0.navigation.queue;
        let items = queue.iter().flat_map(|queue| queue.items.iter());
        self.open_among(items.copied())
    }

    /// Makes these the items to move among, apart from those in my queue.
    pub fn browse(&mut self, items: Vec<Item>) {
        self.0.navigation.browse(items);
    }

    /// Starts a dispute, and returns its first case.
    pub fn adjudicate(&mut self, dispute: Dispute) -> Result<Destination> {
        let first = self.0.navigation.begin_dispute(dispute);
        Ok(first.context("There is nothing here to rule on.")?)
    }

    /// The destinations that a move may lead to, the first choice first. It is empty at the end of a list.
    pub fn onward(&self, from: Item, way: Move) -> Result<Vec<Destination>> {
        if self.0.navigation.case_of(from).is_some() {
            let cases = self.0.navigation.cases_onward(way);
            return Ok(cases.into_iter().take(MAX_DESTINATIONS).collect());
        }
        let list = self.0.navigation.list_of(from);
        let (items, at) = list.context("Go back to the list to move on.")?;
        let before = items[..at].iter().copied();
        let after = items[at + 1..].iter().copied();
        Ok(match way {
            Move::Next => stops(after),
            Move::Previous => stops(before.rev()),
            Move::NextOpen => self.open_among(after.chain(before)),
        })
    }

    /// The untouched items, and after them the deferred ones.
    fn open_among(&self, items: impl Iterator<Item = Item> + Clone) -> Vec<Destination> {
        let open = items.filter(|&item| !self.0.data.own().is_done(item));
        let is_deferred = |item: &Item| self.0.data.own().is_deferred(*item);
        stops(
            open.clone()
                .filter(|item| !is_deferred(item))
                .chain(open.filter(is_deferred)),
        )
    }

    /// Opens an item, in place of the open one of its kind.
    pub fn go_to(&mut self, stop: Destination, arrival: OpenReason) -> Result<()> {
        let item = stop.item;
        if arrival == OpenReason::ToView && stop.case.is_none() {
            self.0.revealer().disclose([item])?;
        }
        self.release(|held| held.kind() == item.kind());
        self.0.navigation.arrive(stop);
        self.0.navigation.open_items.push(item);
        self.0.navigation.last_opened.insert(item.kind(), item);
        if item.kind() == ItemKind::Run {
            self.mask_dispute();
        }
        Ok(())
    }

    /// Sets which items are open. A dispute ends when its case is no longer among them.
    pub fn set_open_items(&mut self, items: Vec<Item>) {
        self.release(|held| !items.contains(&held));
        let current = self.0.navigation.case();
        if current.is_some_and(|(_, case)| !items.contains(&case.item)) {
            self.0.navigation.end_dispute();
        }
        if self.0.navigation.case().is_none() {
            self.mask_dispute();
        }
        self.0.navigation.open_items = items;
    }

    fn release(&mut self, is_left: impl Fn(Item) -> bool) {
        let open = &mut self.0.navigation.open_items;
        let left: Vec<Item> = open.extract_if(.., |&mut item| is_left(item)).collect();
        for item in left {
            let answers = self.0.answers(item).repeatable();
            if !answers.is_empty() {
                self.0.navigation.last_answers.insert(item.kind(), answers);
            }
        }
    }

    /// Masks the run of the current case, since adjudication is blind too.
    fn mask_dispute(&mut self) {
        let current = self.0.navigation.case();
        let disputed = current.and_then(|(_, case)| case.item.run());
        if self.0.mask.disputed != disputed {
            self.0.mask.disputed = disputed;
            self.0.invalidate(Dependency::View);
        }
    }
}

fn stops(items: impl Iterator<Item = Item>) -> Vec<Destination> {
    items
        .take(MAX_DESTINATIONS)
        .map(|item| Destination { item, case: None })
        .collect()
}
