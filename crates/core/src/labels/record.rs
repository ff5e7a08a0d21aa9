//! From my edits to events, each with the circumstances in which it was made.

use anyhow::Result;
use runjury_model::{LabelMethod, Name, QuestionId, Revealed};

use super::{Dataset, Item};
use crate::store::{Answer, Circumstances, Event, Payload, Slot};

/// A change to my answer in one slot.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub slot: Slot,
    pub answer: Answer,
    /// The edit was made without knowledge of the current answer, so it does not supersede that answer.
    pub is_concurrent: bool,
    pub method: LabelMethod,
}

impl Edit {
    pub fn new(slot: Slot, answer: Answer) -> Self {
        Self {
            slot,
            answer,
            is_concurrent: false,
            method: LabelMethod::Singly,
        }
    }
}

/// How an item was chosen for labelling. Each label stores it, since only a random draw supports an estimate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Picked {
    Explorer,
    Queue,
    Sample,
    Disagreement,
    Script,
}

/// What the reviewer knew of an item while they answered, beyond what its own events record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Exposure {
    /// The system and the others' verdicts are hidden, and no table has shown them.
    pub is_blind: bool,
    pub is_aided: bool,
}

impl Dataset {
    /// Applies my edits, and returns the events that must now be stored.
    pub fn record(
        &mut self,
        item: Item,
        edits: Vec<Edit>,
        picked: Picked,
        exposure: Exposure,
    ) -> Result<Vec<Event>> {
        let subject = self.attach_labels(item)?;
        let circumstances = self.circumstances(item, picked);
        let is_unseen = exposure.is_blind && !self.own().was_shown(item, Revealed::Verdicts);
        let saw_dispute = self.own().was_shown(item, Revealed::Dispute);

        let mut events = Vec::new();
        for Edit {
            slot,
            answer,
            is_concurrent,
            method,
        } in edits
        {
            let supersedes = if is_concurrent {
                Vec::new()
            } else {
                self.my_heads(item, slot)
            };
            let circumstances = Circumstances {
                // An adjudicator is meant to see the verdicts in dispute, and a rater is not.
                blind: is_unseen && (slot.ruling || !saw_dispute),
                aided: Some(exposure.is_aided),
                picked: match method {
                    LabelMethod::Singly => circumstances.picked,
                    LabelMethod::InBulk => LabelMethod::BULK.into(),
                },
                ..circumstances.clone()
            };
            let payload = Payload {
                subject,
                slot,
                answer,
                circumstances,
            };
            let event = Event::new(self.me, supersedes, payload);
            self.add(vec![event.clone()]);
            events.push(event);
        }
        Ok(events)
    }

    fn my_heads(&self, item: Item, slot: Slot) -> Vec<Name> {
        let own = self.own().labels(item).filter(|label| label.slot() == slot);
        own.flat_map(|label| label.heads.iter().copied()).collect()
    }

    fn circumstances(&self, item: Item, picked: Picked) -> Circumstances {
        let codebook = &self.catalog.settings.codebook;
        let mut revealed = Vec::new();
        for label in self.own().labels(item) {
            if let QuestionId::Reveal(secret) = label.question() {
                revealed.push(secret.name().into());
            }
        }
        Circumstances {
            blind: false,
            aided: None,
            revealed,
            picked: <&str>::from(picked).into(),
            codebook: codebook.version().into(),
            modes: codebook.failure_modes.iter().map(|mode| mode.id).collect(),
            corrected: item
                .task()
                .and_then(|key| self.task_review(key).corrected_revision()),
        }
    }
}
