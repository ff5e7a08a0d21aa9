//! The items being gone through: my queue, a list that I browse, or a dispute.

use std::collections::HashMap;
use std::sync::Arc;

use runjury_model::{Name, QuestionId, RaterId};

use super::IndexChanges;
use super::listing::Listing;
use crate::figures::Rated;
use crate::labels::{Item, ItemKind, Picked};
use crate::query::Filter;
use crate::queue::Progress;
use crate::requests::MyQueue;

/// Disagreements among some raters on one question, for an adjudicator to rule on.
#[derive(Clone, Debug)]
pub struct Dispute {
    pub question: QuestionId,
    pub parties: Vec<RaterId>,
    /// The disputed ratings. A run appears once for each of its checkpoints that is in dispute.
    pub cases: Vec<Rated>,
}

/// My assignments where there is a sample, and otherwise all that the filter keeps.
#[derive(Debug)]
pub struct Queue {
    pub(crate) kind: ItemKind,
    pub(crate) picked: Picked,
    pub(crate) items: Arc<Listing>,
}

/// An item to move to, and its case if it is in a dispute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Destination {
    pub item: Item,
    /// Which case of the dispute it is, if it is one.
    pub(super) case: Option<usize>,
}

/// Which way to move along a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Next,
    Previous,
    /// To the next untouched item and, once there is none, to the next deferred one.
    NextOpen,
}

/// Where an item stands in its list. Places count from 0.
#[derive(Clone, Debug, PartialEq)]
pub enum Position {
    Browsing { at: usize, of: usize },
    Ruling { at: usize, of: usize },
    Queued(Progress),
}

/// An item belongs to the dispute if it is the current case, else to my queue, else to the list
/// that it was opened from. So opening something else never loses the queue.
#[derive(Default)]
pub struct Navigation {
    pub(super) queue: Option<Queue>,
    /// The filter that the review began with, which goes on choosing what joins the queue.
    pub(super) queue_filter: Filter,
    pub(super) progress: Progress,
    /// The open run or task, and a run whose task is being viewed. These are never unmasked automatically,
    /// so that an item's failure modes or reasons are given as blind as its verdict.
    pub(super) open_items: Vec<Item>,
    pub(super) last_opened: HashMap<ItemKind, Item>,
    /// My answers on the last run and the last task that I left with answers, for repeating.
    pub(super) last_answers: HashMap<ItemKind, Vec<(QuestionId, Name)>>,
    /// The judge whose figures were last looked at.
    pub last_viewed_judge: Option<Name>,
    browsed: HashMap<ItemKind, Arc<Listing>>,
    /// The dispute, and the index of its current case.
    dispute: Option<(Dispute, usize)>,
}

impl Navigation {
    /// Whether my queue holds runs or tasks, if I have one.
    pub fn queue_kind(&self) -> Option<ItemKind> {
        Some(self.queue.as_ref()?.kind)
    }

    /// The request for my queue or, once I have one, for what has arrived since.
    pub fn queue_request(&self, kind: ItemKind) -> MyQueue {
        MyQueue {
            kind: self.queue_kind().unwrap_or(kind),
            queued: self.queue.as_ref().map(|queue| queue.items.clone()),
        }
    }

    pub fn last_opened(&self, kind: ItemKind) -> Option<Item> {
        self.last_opened.get(&kind).copied()
    }

    pub(super) fn browse(&mut self, items: Vec<Item>) {
        if let Some(first) = items.first() {
            self.browsed.insert(first.kind(), Arc::new(items.into()));
        }
    }

    /// Starts the queue, or appends the items that were not queued before.
    pub(super) fn extend_queue(&mut self, newer: Queue) {
        let Some(queue) = &mut self.queue else {
            self.queue = Some(newer);
            return;
        };
        if !newer.items.is_empty() {
            Arc::make_mut(&mut queue.items).extend(&newer.items);
        }
    }

    pub(super) fn queue_of(&self, item: Item) -> Option<&Queue> {
        self.queue
            .as_ref()
            .filter(|queue| queue.kind == item.kind() && queue.items.holds(item))
    }

    /// Starts a dispute, and returns its first case.
    pub(super) fn begin_dispute(&mut self, dispute: Dispute) -> Option<Destination> {
        let first = Destination {
            item: dispute.cases.first()?.item,
            case: Some(0),
        };
        self.dispute = Some((dispute, 0));
        Some(first)
    }

    pub(super) fn end_dispute(&mut self) {
        self.dispute = None;
    }

    /// The dispute and its current case.
    pub(super) fn case(&self) -> Option<(&Dispute, Rated)> {
        let (dispute, at) = self.dispute.as_ref()?;
        Some((dispute, *dispute.cases.get(*at)?))
    }

    /// As [`Self::case`], if that case is about this item.
    pub fn case_of(&self, item: Item) -> Option<(&Dispute, Rated)> {
        self.case().filter(|(_, case)| case.item == item)
    }

    /// Updates the current case. Opening another item of the disputed kind ends the dispute; a run's task does not.
    pub(super) fn arrive(&mut self, stop: Destination) {
        if let (Some(case), Some((_, at))) = (stop.case, &mut self.dispute) {
            *at = case;
        } else if self
            .case()
            .is_some_and(|(_, case)| case.item.kind() == stop.item.kind())
        {
            self.end_dispute();
        }
    }

    /// The destination for an item. In a dispute, it is the item's case nearest to the current one.
    pub fn stop(&self, item: Item) -> Destination {
        let case = self.dispute.as_ref().and_then(|(dispute, at)| {
            let own = (0..dispute.cases.len()).filter(|&case| dispute.cases[case].item == item);
            own.min_by_key(|case| case.abs_diff(*at))
        });
        Destination { item, case }
    }

    pub fn position(&self, item: Item) -> Option<Position> {
        if let Some((dispute, at)) = &self.dispute
            && self.case_of(item).is_some()
        {
            return Some(Position::Ruling {
                at: *at,
                of: dispute.cases.len(),
            });
        }
        if self.queue_of(item).is_some() {
            return Some(Position::Queued(self.progress.clone()));
        }
        let (items, at) = self.list_of(item)?;
        Some(Position::Browsing {
            at,
            of: items.len(),
        })
    }

    /// The queue or else the browsed list that holds an item, and its place there.
    pub(super) fn list_of(&self, item: Item) -> Option<(&[Item], usize)> {
        let items = match self.queue_of(item) {
            Some(queue) => &queue.items,
            None => self.browsed.get(&item.kind())?,
        };
        Some((items, items.place(item)?))
    }

    /// The other cases of the dispute in one direction, the nearest first.
    pub(super) fn cases_onward(&self, way: Move) -> Vec<Destination> {
        let Some((dispute, at)) = &self.dispute else {
            return Vec::new();
        };
        let stop = |case: usize| Destination {
            item: dispute.cases[case].item,
            case: Some(case),
        };
        match way {
            Move::Previous => (0..*at).rev().map(stop).collect(),
            Move::Next | Move::NextOpen => (at + 1..dispute.cases.len()).map(stop).collect(),
        }
    }

    pub(super) fn remap_indexes(&mut self, moves: &IndexChanges) {
        let open = self.open_items.iter();
        self.open_items = open.filter_map(|&item| moves.item(item)).collect();
        self.last_opened = self
            .last_opened
            .iter()
            .filter_map(|(&kind, &item)| Some((kind, moves.item(item)?)))
            .collect();
        let queued = self.queue.iter_mut().map(|queue| &mut queue.items);
        for items in queued.chain(self.browsed.values_mut()) {
            *items =
                Arc::new(Vec::from_iter(items.iter().filter_map(|&item| moves.item(item))).into());
        }
        if self
            .case()
            .is_some_and(|(_, case)| moves.item(case.item).is_none())
        {
            self.end_dispute();
        }
        if let Some((dispute, at)) = &mut self.dispute {
            let moved = |case: &Rated| {
                Some(Rated {
                    item: moves.item(case.item)?,
                    ..*case
                })
            };
            *at = dispute.cases[..*at].iter().filter_map(moved).count();
            dispute.cases = dispute.cases.iter().filter_map(moved).collect();
        }
    }
}
