//! Saves to the reviewer's own file, and restores events that disappear from it.

use std::time::Duration;

use runjury_import::source::Stamp;
use runjury_model::QuestionId;
use ustr::UstrSet;

use super::error::Cause;
use super::{Event, Store, StoreError, file};

/// The wait before a last repair. A command may still be moving the file, and a new one would be in its way.
const FINAL_REPAIR_DELAY: Duration = Duration::from_millis(200);

/// Saves new events, and writes again any that vanish because the file is deleted or replaced.
pub struct StoreWriter {
    store: Store,
    /// Every event that was handed in or found in the file.
    events: Vec<Event>,
    /// The ids of `events`.
    known: UstrSet,
    /// The ids of the events that were handed in and have yet to be reported as saved.
    unsaved: UstrSet,
    /// The ids that the file held when it was last read or written.
    on_disk: UstrSet,
    /// The file's stamp when it was last found to hold every event.
    verified: Option<Stamp>,
}

/// What one call of [`StoreWriter::keep`] achieved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Written {
    /// Events handed in, now or earlier, that have now reached the disk.
    pub saved: usize,
    /// Events that had vanished from the file and were written again.
    pub restored: usize,
}

impl StoreWriter {
    pub fn new(store: Store) -> Self {
        Self {
            store,
            events: Vec::new(),
            known: UstrSet::default(),
            unsaved: UstrSet::default(),
            on_disk: UstrSet::default(),
            verified: None,
        }
    }

    /// Writes these events and any that the file lacks. What cannot be written waits for the next call.
    /// With no events, and a file that has not changed, it costs one `stat`.
    pub fn keep(&mut self, events: Vec<Event>) -> Result<Written, StoreError> {
        for event in events {
            self.unsaved.insert(event.id);
            self.remember(event);
        }
        let stamp = Stamp::of(&self.store.own_file());
        if self.unsaved.is_empty() && stamp.is_some() && stamp == self.verified {
            return Ok(Written::default());
        }
        self.verified = None;
        self.on_disk.clear();
        // Checked before reading, since any change during or after the read must give a new stamp.
        let settled = stamp.filter(Stamp::is_settled);
        if stamp.is_some() {
            self.read().map_err(|cause| self.store.cannot_save(cause))?;
        }

        let missing = self.missing();
        if missing.is_empty() {
            self.verified = settled;
        } else {
            self.store.append(&missing)?;
            self.on_disk.extend(missing.iter().map(|event| event.id));
        }
        let unsaved = std::mem::take(&mut self.unsaved);
        let restored = missing.iter().filter(|event| !unsaved.contains(&event.id));
        Ok(Written {
            saved: unsaved.len(),
            restored: restored.count(),
        })
    }

    /// Checks the file in full and mends it a last time. Returns the events that are not in it.
    pub fn finish(mut self) -> Vec<Event> {
        // Reveal events alone are not worth recreating a deleted folder for.
        let is_reveal =
            |event: &Event| matches!(event.payload.slot.question, QuestionId::Reveal(_));
        if self.unsaved.is_empty() {
            if self.events.iter().all(is_reveal) || self.has_all_events() {
                return Vec::new();
            }
            std::thread::sleep(FINAL_REPAIR_DELAY);
        }
        self.verified = None;
        match self.keep(Vec::new()) {
            Ok(_) => Vec::new(),
            Err(_) => self.missing(),
        }
    }

    fn has_all_events(&mut self) -> bool {
        self.read().is_ok() && self.missing().is_empty()
    }

    fn remember(&mut self, event: Event) {
        if self.known.insert(event.id) {
            self.events.push(event);
        }
    }

    /// Learns what the file holds now.
    fn read(&mut self) -> Result<(), Cause> {
        let contents = file::read_own(&self.store.own_file(), &self.known)?;
        if let Some(owner) = contents.reviewer
            && owner != self.store.reviewer
        {
            return Err(Cause::OtherReviewer { owner });
        }
        for event in contents.events {
            self.remember(event);
        }
        match contents.read_error {
            // An event that this version cannot decode harms no other, and the watcher reports it.
            None | Some(Cause::UnreadableEvents { .. }) => self.on_disk = contents.ids,
            Some(cause) => return Err(cause),
        }
        Ok(())
    }

    /// The events that are not on disk, oldest first.
    fn missing(&self) -> Vec<Event> {
        let is_missing = |event: &&Event| !self.on_disk.contains(&event.id);
        let mut missing = Vec::from_iter(self.events.iter().filter(is_missing).cloned());
        missing.sort_by(|a, b| a.time.cmp(&b.time));
        missing
    }
}
