//! The threads that watch the disk for runs, colleagues' labels and changes to the study.

use anyhow::{Result, anyhow};
use runjury_core::{Cancellation, Generation, Setup, Update};

use super::job::{Job, Waker};
use super::screen::Readiness;

/// The file watchers, which run until the explorer exits.
#[derive(Default)]
pub struct Watchers(Vec<Job<Update>>);

impl Watchers {
    pub fn start(setup: &Setup, waker: &Waker) -> Self {
        let mut jobs = Vec::new();
        for watch in [Setup::watch_runs, Setup::watch_labels, Setup::watch_study] {
            let setup = setup.clone();
            let mut job = Job::default();
            job.stream(
                Generation::default(),
                Cancellation::default(),
                waker,
                move |reporter| {
                    _ = watch(&setup, &|update| reporter.report(update));
                    Ok(())
                },
            );
            jobs.push(job);
        }
        Self(jobs)
    }

    /// The next update. It is an error if a watcher has stopped on a bug.
    pub fn take(&mut self) -> Option<Result<Update>> {
        for job in &mut self.0 {
            if let Some(update) = job.take() {
                return Some(Ok(update));
            }
            if let Readiness::Failed(why) = job.readiness() {
                job.stop();
                return Some(Err(anyhow!(why)));
            }
        }
        None
    }
}
