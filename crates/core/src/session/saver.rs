//! Saving labels on a thread of their own, which is waited for at exit.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::bail;
use runjury_model::QuestionId;

use super::Session;
use crate::store::{Event, Rescue, StoreWriter, Written};

/// How often a failed write is tried again, and the file is checked for labels that have vanished.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

/// Whether all that was handed over is on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Saving<'a> {
    Done,
    UnderWay,
    Failing(&'a str),
}

/// Writes events in order, and keeps those that it cannot write to try again.
pub struct Saver {
    queue: Sender<Vec<Event>>,
    receipts: Receiver<Result<Written, String>>,
    thread: JoinHandle<Vec<Event>>,
    /// Events sent to the thread and not yet known to be on disk. They are rescued if the thread panics.
    unsaved: Vec<Event>,
    failure: Option<String>,
    rescue: Rescue,
}

impl Saver {
    /// `wake` is called when there is something to [collect](Self::collect).
    pub fn start(session: &Session, wake: impl Fn() + Send + 'static) -> Self {
        let store = session.setup.store.clone();
        let (queue, waiting) = mpsc::channel();
        let (receipt_sender, receipts) = mpsc::channel();
        let thread = thread::spawn(move || {
            keep_saving(StoreWriter::new(store), &waiting, |receipt| {
                if receipt_sender.send(receipt).is_ok() {
                    wake();
                }
            })
        });
        Self {
            queue,
            receipts,
            thread,
            unsaved: Vec::new(),
            failure: None,
            rescue: session.setup.rescue(),
        }
    }

    /// Takes over the session's new labels.
    pub fn save(&mut self, session: &mut Session) {
        let events = std::mem::take(&mut session.unsaved);
        if events.is_empty() {
            return;
        }
        self.unsaved.extend(events.iter().cloned());
        if self.queue.send(events).is_err() {
            self.failure =
                Some("saving stopped on a bug; quit, and the labels will be rescued".into());
        }
    }

    /// Processes the thread's reports. Returns how many events had vanished from the file and were written again.
    pub fn collect(&mut self) -> usize {
        let mut restored = 0;
        for receipt in self.receipts.try_iter() {
            match receipt {
                Ok(kept) => {
                    self.unsaved.drain(..kept.saved.min(self.unsaved.len()));
                    self.failure = None;
                    restored += kept.restored;
                }
                Err(why) => self.failure = Some(why),
            }
        }
        restored
    }

    /// `None` until something is labelled.
    pub fn state(&self, session: &Session) -> Option<Saving<'_>> {
        let state = match &self.failure {
            Some(why) => Saving::Failing(why),
            None if self.unsaved.is_empty() => Saving::Done,
            None => Saving::UnderWay,
        };
        (!session.undo.is_empty()).then_some(state)
    }

    pub fn is_idle(&self) -> bool {
        self.unsaved.is_empty() || self.failure.is_some()
    }

    /// Makes a last attempt to save. If labels had to go to a rescue file, the error says where.
    pub fn finish(self) -> crate::Result<()> {
        drop(self.queue);
        let unsaved = self.thread.join().unwrap_or(self.unsaved);
        Ok(rescue(&unsaved, &self.rescue)?)
    }
}

fn keep_saving(
    mut writer: StoreWriter,
    waiting: &Receiver<Vec<Event>>,
    report: impl Fn(Result<Written, String>),
) -> Vec<Event> {
    let mut events = Vec::new();
    let mut was_failing = false;
    loop {
        let receipt = writer
            .keep(std::mem::take(&mut events))
            .map_err(|error| error.to_string());
        let is_news = was_failing || receipt != Ok(Written::default());
        was_failing = receipt.is_err();
        if is_news {
            report(receipt);
        }
        match waiting.recv_timeout(RETRY_INTERVAL) {
            Ok(first) => events.extend(std::iter::once(first).chain(waiting.try_iter()).flatten()),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return writer.finish(),
        }
    }
}

fn rescue(unsaved: &[Event], rescue: &Rescue) -> anyhow::Result<()> {
    // Records of reveals are not worth rescuing, as when someone only browses a read-only folder.
    if unsaved
        .iter()
        .all(|event| matches!(event.payload.slot.question, QuestionId::Reveal(_)))
    {
        return Ok(());
    }
    match rescue.save(unsaved) {
        Ok(file) => bail!(
            "some labels could not be saved, and are in {} instead; the next start will bring them back",
            file.display()
        ),
        Err(error) => {
            let payloads = unsaved
                .iter()
                .map(|event| serde_json::to_string(&event.payload));
            let lines: Vec<String> = payloads.collect::<Result<_, _>>()?;
            bail!(
                "these labels could not be saved anywhere ({error}):\n{}",
                lines.join("\n")
            )
        }
    }
}
