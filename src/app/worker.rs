//! Spawns the named threads of one game, and turns a panic in any of them, or the failure of another thread, into a fatal event.
//!
//! The main loop polls [`WorkerGroup::fatal_event`] and stops when there is one. The game is then left resumable, and
//! the event is reported as the command's error. The panic hook has already logged the message and the backtrace.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};

/// The fatal event: a worker thread has panicked.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("Baize met an internal error in its {thread_name} thread, and stopped.")]
pub(crate) struct WorkerPanic {
    thread_name: &'static str,
}

/// Returns the notification for the failure of a thread that the game can go on without.
pub(crate) fn describe_thread_failure(thread_name: &str) -> String {
    format!("The {thread_name} thread has failed. Play goes on without it until you restart Baize.")
}

/// The threads of one game. Clones share the fatal event. It is not global, as Android runs one game after another in
/// the same process.
#[derive(Clone, Default)]
pub(crate) struct WorkerGroup {
    first_panic: Arc<OnceLock<WorkerPanic>>,
}

impl WorkerGroup {
    /// Runs `body` on a new thread. A panic is recorded as the fatal event, and `join` still returns it as an error.
    /// Linux shows the first 15 bytes of `thread_name`.
    pub(crate) fn spawn<T: Send + 'static>(
        &self,
        thread_name: &'static str,
        body: impl FnOnce() -> T + Send + 'static,
    ) -> JoinHandle<T> {
        let workers = self.clone();
        let run = move || {
            catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| {
                workers.record_failure(thread_name);
                resume_unwind(payload)
            })
        };
        thread::Builder::new().name(thread_name.into()).spawn(run).expect("the system should start a thread")
    }

    /// Runs `body` on this thread, which is called `thread_name`. A panic is recorded as the fatal event and gives
    /// `None`, so that the thread can still save the game.
    pub(crate) fn catch_panic<T>(&self, thread_name: &'static str, body: impl FnOnce() -> T) -> Option<T> {
        catch_unwind(AssertUnwindSafe(body)).inspect_err(|_| self.record_failure(thread_name)).ok()
    }

    /// Records that the thread called `thread_name` has failed.
    pub(crate) fn record_failure(&self, thread_name: &'static str) {
        self.first_panic.get_or_init(|| WorkerPanic { thread_name });
    }

    /// Returns the first panic among the group's threads. It neither blocks nor allocates.
    pub(crate) fn fatal_event(&self) -> Option<WorkerPanic> {
        self.first_panic.get().copied()
    }

    /// Returns the fatal event as an error, if there is one.
    pub(crate) fn check_health(&self) -> Result<(), WorkerPanic> {
        self.fatal_event().map_or(Ok(()), Err)
    }
}

#[cfg(test)]
mod tests {
    use super::{WorkerGroup, WorkerPanic};

    #[test]
    fn thread_has_its_name_and_returns_its_value() {
        let workers = WorkerGroup::default();
        let thread = workers.spawn("example", || std::thread::current().name().map(String::from));
        assert_eq!(thread.join().unwrap().as_deref(), Some("example"));
        assert_eq!(workers.fatal_event(), None);
    }

    #[test]
    fn first_panic_becomes_the_fatal_event() {
        let workers = WorkerGroup::default();
        for thread_name in ["first", "second"] {
            assert!(workers.clone().spawn::<()>(thread_name, || panic!("expected by the test")).join().is_err());
        }
        assert_eq!(workers.fatal_event(), Some(WorkerPanic { thread_name: "first" }));
    }
}
