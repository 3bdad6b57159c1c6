//! Opens a headset, and opens it again after its session or its runtime is lost.

use crate::xr::{Error, Exclusions, Headset, Runtime};
use std::time::{Duration, Instant};

/// Creates an OpenXR instance in the way of this platform.
pub(crate) type ConnectRuntime<'a> = &'a dyn Fn(&Exclusions) -> Result<Runtime, Error>;

/// The time between attempts to open a headset.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

pub(crate) struct HeadsetConnector<'a> {
    connect_runtime: ConnectRuntime<'a>,
    exclusions: Exclusions,
    /// The instance, which outlives a lost session and is polled while it has no headset.
    runtime: Option<Runtime>,
    last_attempt: Instant,
    /// The message of the last attempt's error, so that each cause is logged once.
    last_error: String,
}

impl<'a> HeadsetConnector<'a> {
    pub(crate) fn new(connect_runtime: ConnectRuntime<'a>, exclusions: Exclusions) -> Self {
        Self { connect_runtime, exclusions, runtime: None, last_attempt: Instant::now(), last_error: String::new() }
    }

    pub(crate) fn runtime(&self) -> Option<&Runtime> {
        self.runtime.as_ref()
    }

    /// Makes one attempt if [`RETRY_INTERVAL`] has passed since the last failure, and otherwise returns `None`.
    pub(crate) fn retry_if_due(&mut self) -> Option<Result<Headset, Error>> {
        (self.last_attempt.elapsed() >= RETRY_INTERVAL).then(|| self.open_headset())
    }

    /// Makes one attempt, creating an instance first if there is none.
    pub(crate) fn open_headset(&mut self) -> Result<Headset, Error> {
        let runtime = self.runtime.take().map_or_else(|| (self.connect_runtime)(&self.exclusions), Ok);
        let headset = runtime.and_then(|runtime| Headset::open(self.runtime.insert(runtime)));
        match &headset {
            Ok(_) => self.last_error.clear(),
            Err(error) => {
                self.handle_error(error);
                let message = error.to_string();
                if message != self.last_error {
                    tracing::info!("{message}");
                    self.last_error = message;
                }
            }
        }
        headset
    }

    /// Delays the next attempt, and destroys the instance unless `error` leaves it usable.
    pub(crate) fn handle_error(&mut self, error: &Error) {
        if !error.is_session_loss() && !matches!(error, Error::NoHeadset(_)) {
            self.runtime = None;
        }
        self.last_attempt = Instant::now();
    }
}
