//! Work off the drawing thread. It reports by message, and never touches the state.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use anyhow::Result;
use runjury_core::{Cancellation, Generation, Request, Snapshot};
use runjury_model::catch_panic::catch_panic;

use super::Message;
use super::screen::Readiness;

/// Tells the main loop that there is something to collect.
#[derive(Clone)]
pub struct Waker(Arc<Sender<Message>>);

impl Waker {
    pub(super) fn new(messages: Sender<Message>) -> Self {
        Self(Arc::new(messages))
    }

    /// The number of clones of this waker. Each running job holds one.
    #[cfg(test)]
    pub(super) fn holders(&self) -> usize {
        Arc::strong_count(&self.0)
    }

    pub fn wake(&self) {
        // Sending fails only once the explorer has ended.
        _ = self.0.send(Message::Wake);
    }
}

enum Report<T> {
    Part(T),
    Finished,
    Failed(String),
}

/// The worker's end of a job.
pub struct Reporter<T> {
    reports: Sender<Report<T>>,
    waker: Waker,
}

impl<T> Reporter<T> {
    /// Sends a partial result. Returns `Break` once the job has been replaced or stopped.
    pub fn report(&self, part: T) -> ControlFlow<()> {
        self.send(Report::Part(part))
    }

    fn send(&self, report: Report<T>) -> ControlFlow<()> {
        if self.reports.send(report).is_err() {
            return ControlFlow::Break(());
        }
        self.waker.wake();
        ControlFlow::Continue(())
    }
}

/// Work under way. Dropping it cancels the work.
struct Running<T> {
    reports: Receiver<Report<T>>,
    cancellation: Cancellation,
}

impl<T> Drop for Running<T> {
    fn drop(&mut self) {
        self.cancellation.cancel();
    }
}

#[derive(Default)]
enum State<T> {
    #[default]
    NotStarted,
    Running(Running<T>),
    Finished,
    Failed(String),
}

/// A slot for one kind of background work. A new request cancels the previous one, a change of generation
/// makes the result stale, and a panic becomes an error message.
pub struct Job<T> {
    state: State<T>,
    /// The generation of the last request. `None` when the job must be run again.
    generation: Option<Generation>,
    /// Whether the last result is still valid, and the running work only adds newly loaded data.
    is_refreshing: bool,
}

impl<T> Default for Job<T> {
    fn default() -> Self {
        Self {
            state: State::NotStarted,
            generation: None,
            is_refreshing: false,
        }
    }
}

impl<T: Send + 'static> Job<T> {
    /// Whether the job must be started. New runs alone do not restart it, or a steady stream would starve it.
    pub fn needs_run(&self, now: Generation) -> bool {
        self.generation
            .is_none_or(|then| then != now && !(self.is_running() && now.only_adds_to(then)))
    }

    /// Whether the last result is still valid, and so can stay in view while it is recomputed.
    pub fn is_result_valid(&self, now: Generation) -> bool {
        matches!(self.state, State::Finished)
            && self.generation.is_some_and(|then| now.only_adds_to(then))
    }

    /// Cancels any running work, and marks the job as needing to run again.
    pub fn invalidate(&mut self) {
        *self = Self::default();
    }

    /// Cancels any running work, and marks the job as finished.
    pub fn stop(&mut self) {
        self.state = State::Finished;
    }

    /// Starts computing the answer to one request.
    pub fn ask(
        &mut self,
        now: Generation,
        snapshot: Snapshot,
        waker: &Waker,
        request: impl Request<Answer = T> + Send + 'static,
    ) {
        self.stream(now, snapshot.cancellation(), waker, move |reporter| {
            _ = reporter.report(snapshot.ask(request)?);
            Ok(())
        });
    }

    /// Starts work that reports as it goes.
    pub fn stream(
        &mut self,
        now: Generation,
        cancellation: Cancellation,
        waker: &Waker,
        work: impl FnOnce(&Reporter<T>) -> Result<()> + Send + 'static,
    ) {
        let (reports, received) = mpsc::channel();
        self.is_refreshing = self.is_result_valid(now);
        self.state = State::Running(Running {
            reports: received,
            cancellation,
        });
        self.generation = Some(now);
        let reporter = Reporter {
            reports,
            waker: waker.clone(),
        };
        thread::spawn(move || {
            let ending = match catch_panic(|| work(&reporter)) {
                Ok(Ok(())) => Report::Finished,
                Ok(Err(error)) => Report::Failed(format!("{error:#}")),
                Err(panic) => {
                    Report::Failed(format!("This stopped on a bug; please report it: {panic}"))
                }
            };
            _ = reporter.send(ending);
        });
    }

    /// The next part that has arrived.
    pub fn take(&mut self) -> Option<T> {
        let State::Running(running) = &self.state else {
            return None;
        };
        match running.reports.try_recv().ok()? {
            Report::Part(part) => return Some(part),
            Report::Finished => self.state = State::Finished,
            Report::Failed(why) => self.state = State::Failed(why),
        }
        None
    }

    pub fn readiness(&self) -> Readiness {
        match &self.state {
            State::NotStarted => Readiness::Loading,
            State::Running(_) if self.is_refreshing => Readiness::Ready,
            State::Running(_) => Readiness::Working,
            State::Finished => Readiness::Ready,
            State::Failed(why) => Readiness::Failed(why.clone()),
        }
    }

    pub fn is_running(&self) -> bool {
        matches!(self.state, State::Running(_))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn start(job: &mut Job<u8>, cancellation: Cancellation, waker: &Waker, work: fn() -> u8) {
        let now = Generation::default();
        job.stream(now, cancellation, waker, move |reporter| {
            _ = reporter.report(work());
            Ok(())
        });
    }

    fn finish(job: &mut Job<u8>, wakes: &Receiver<Message>) -> Vec<u8> {
        let mut parts = Vec::new();
        while job.is_running() {
            wakes.recv().unwrap();
            parts.extend(std::iter::from_fn(|| job.take()));
        }
        parts
    }

    #[test]
    fn the_newest_request_wins_and_cancels_the_last() {
        let (sender, wakes) = mpsc::channel();
        let (waker, mut job) = (Waker::new(sender), Job::default());
        let first = Cancellation::default();
        start(&mut job, first.clone(), &waker, || 1);
        assert!(!first.is_cancelled());
        start(&mut job, Cancellation::default(), &waker, || 2);
        assert!(first.is_cancelled());
        assert_eq!(finish(&mut job, &wakes), [2]);
        assert!(!job.needs_run(Generation::default()));
    }

    #[test]
    fn a_panic_becomes_a_message() {
        let (sender, wakes) = mpsc::channel();
        let mut job = Job::default();
        let (waker, work) = (Waker::new(sender), || -> u8 { panic!("out of range") });
        start(&mut job, Cancellation::default(), &waker, work);
        assert_eq!(finish(&mut job, &wakes), [0; 0]);
        assert!(matches!(job.readiness(), Readiness::Failed(why) if why.ends_with("out of range")));
    }
}
