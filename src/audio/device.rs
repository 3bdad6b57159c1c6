//! Keeps one audio stream open, on a thread of its own because opening can block.
//!
//! cpal never moves a stream to another device. It reports an unplugged device, and on Windows a new default device,
//! only to the error callback. [`StreamSupervisor`] then opens the stream again, and retries for as long as that fails.

use cpal::traits::{DeviceTrait, HostTrait};
use cpal::{Device, ErrorKind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

const POLL_INTERVAL: Duration = Duration::from_millis(100);
const RETRY_INTERVAL: Duration = Duration::from_millis(500);
/// While the default device replaces the preferred one, the latter is tried at this interval.
const PREFERRED_RETRY_INTERVAL: Duration = Duration::from_secs(3);
/// A stream whose data callback is not called for this many polls is dead. Polls are counted, rather than seconds, so
/// that a suspended process does not time out.
const MAX_IDLE_POLLS: u32 = 30;

/// Backend device ids; `None` selects the system's default. On Windows they are WASAPI endpoint ids, such as
/// `{0.0.0.00000000}.{GUID}`, which is what `XR_OCULUS_audio_device_guid` returns. Letter case is ignored.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PreferredDevices {
    pub output: Option<String>,
    pub input: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum StreamDirection {
    Output,
    Input,
}

/// The reason that an audio stream could not be opened or has stopped.
#[derive(Debug, thiserror::Error)]
pub enum DeviceError {
    #[error("there is no output device")]
    NoOutputDevice,
    #[error("there is no microphone")]
    NoInputDevice,
    #[error("no device has that id")]
    UnknownId,
    #[error("the device has stopped responding")]
    Unresponsive,
    #[error(transparent)]
    Backend(#[from] cpal::Error),
}

/// What a stream's callbacks report to its supervisor.
#[derive(Default)]
pub(crate) struct StreamHealth {
    active: AtomicBool,
    error: OnceLock<cpal::Error>,
}

impl StreamHealth {
    /// For the data callback.
    pub(crate) fn record_activity(&self) {
        self.active.store(true, Ordering::Relaxed);
    }

    /// For the error callback. It keeps the first error that the stream does not recover from by itself.
    pub(crate) fn record_error(&self, error: cpal::Error) {
        if !matches!(error.kind(), ErrorKind::Xrun | ErrorKind::RealtimeDenied | ErrorKind::DeviceChanged) {
            self.error.get_or_init(|| error);
        }
    }
}

/// Starts a stream on a device. Returns it with the queues that lead to its data callback.
pub(crate) type StreamBuilder<Queues> = fn(&Device, Arc<StreamHealth>) -> Result<(cpal::Stream, Queues), cpal::Error>;

pub(crate) enum StreamEvent<Queues> {
    /// A new stream replaces the previous one.
    Opened(Queues),
    /// The data callback has been called for the first time.
    Running,
    /// The stream was closed on request.
    Closed,
    /// The stream has died or could not be opened. It will be tried again.
    Failed(DeviceError),
}

enum Control {
    Enable(bool),
    Prefer(Option<String>),
}

/// The handle of a stream's thread. No method blocks, and dropping it closes the stream.
pub(crate) struct StreamSupervisor {
    controls: Sender<Control>,
}

impl StreamSupervisor {
    /// The stream stays closed until it is enabled. `notify` is called on the new thread.
    pub(crate) fn spawn<Queues: 'static>(
        direction: StreamDirection,
        build: StreamBuilder<Queues>,
        notify: impl FnMut(StreamEvent<Queues>) + Send + 'static,
    ) -> Self {
        let (controls, receiver) = channel();
        let thread = std::thread::Builder::new().name("audio-device".into()).spawn(move || {
            let worker = Worker {
                direction,
                build,
                notify: Box::new(notify),
                enabled: false,
                preferred_id: None,
                stream: None,
                next_attempt: Instant::now(),
                logged_messages: Vec::new(),
            };
            worker.run(&receiver);
        });
        thread.expect("the system should start a thread");
        Self { controls }
    }

    pub(crate) fn set_enabled(&self, enabled: bool) {
        self.controls.send(Control::Enable(enabled)).ok();
    }

    pub(crate) fn set_preferred_device(&self, id: Option<String>) {
        self.controls.send(Control::Prefer(id.filter(|id| !id.is_empty()))).ok();
    }
}

/// Returns the device with this `id`, or the default device for `None`.
pub(crate) fn find_device(direction: StreamDirection, id: Option<&str>) -> Result<Device, DeviceError> {
    let host = cpal::default_host();
    let Some(id) = id else {
        return match direction {
            StreamDirection::Output => host.default_output_device().ok_or(DeviceError::NoOutputDevice),
            StreamDirection::Input => host.default_input_device().ok_or(DeviceError::NoInputDevice),
        };
    };
    let has_id = |device: &Device| device.id().is_ok_and(|device_id| device_id.id().eq_ignore_ascii_case(id));
    host.devices()?.find(has_id).ok_or(DeviceError::UnknownId)
}

pub(crate) fn get_device_name(device: &Device) -> String {
    device.description().map_or("the default device".into(), |description| description.name().into())
}

struct OpenStream {
    _stream: cpal::Stream,
    health: Arc<StreamHealth>,
    /// It is on the default device because the preferred one could not be opened.
    is_fallback: bool,
    is_running: bool,
    idle_poll_count: u32,
}

struct Worker<Queues> {
    direction: StreamDirection,
    build: StreamBuilder<Queues>,
    notify: Box<dyn FnMut(StreamEvent<Queues>)>,
    enabled: bool,
    preferred_id: Option<String>,
    stream: Option<OpenStream>,
    next_attempt: Instant,
    /// Since a stream last started running, so that a failure is logged once and not at every retry.
    logged_messages: Vec<String>,
}

impl<Queues> Worker<Queues> {
    fn run(mut self, controls: &Receiver<Control>) {
        // ALSA would print a dozen lines about a missing device.
        #[cfg(target_os = "linux")]
        let _quiet = alsa::Output::local_error_handler();
        loop {
            match controls.recv_timeout(if self.enabled { POLL_INTERVAL } else { Duration::MAX }) {
                Ok(control) => self.handle_control(control),
                Err(RecvTimeoutError::Timeout) => self.check_health(),
                Err(RecvTimeoutError::Disconnected) => return,
            }
            if self.enabled && Instant::now() >= self.next_attempt {
                self.open_best_device();
            }
        }
    }

    fn handle_control(&mut self, control: Control) {
        match control {
            Control::Enable(enabled) if enabled != self.enabled => self.enabled = enabled,
            Control::Prefer(id) if id != self.preferred_id => self.preferred_id = id,
            Control::Enable(_) | Control::Prefer(_) => return,
        }
        (self.notify)(StreamEvent::Closed);
        self.stream = None;
        self.next_attempt = Instant::now();
    }

    fn check_health(&mut self) {
        let Some(stream) = &mut self.stream else { return };
        if let Some(error) = stream.health.error.get().cloned() {
            self.handle_failure("an audio stream failed", error.into());
        } else if stream.health.active.swap(false, Ordering::Relaxed) {
            stream.idle_poll_count = 0;
            if !stream.is_running {
                stream.is_running = true;
                // The preferred device's failure is still current while the default one replaces it.
                if !stream.is_fallback {
                    self.logged_messages.clear();
                }
                (self.notify)(StreamEvent::Running);
            }
        } else {
            stream.idle_poll_count += 1;
            if stream.idle_poll_count >= MAX_IDLE_POLLS {
                self.handle_failure("an audio stream failed", DeviceError::Unresponsive);
            }
        }
    }

    /// Opens the preferred device, or else the default one, unless that device is already open.
    fn open_best_device(&mut self) {
        if self.stream.as_ref().is_some_and(|stream| !stream.is_fallback) {
            return;
        }
        if let Some(id) = self.preferred_id.clone() {
            let Err(error) = self.open_device(Some(&id)) else { return };
            self.log_once(format!("using the default audio device, as {id} can't be opened: {error}"));
            self.next_attempt = Instant::now() + PREFERRED_RETRY_INTERVAL;
        }
        if self.stream.is_none()
            && let Err(error) = self.open_device(None)
        {
            self.handle_failure("could not open the default audio device", error);
        }
    }

    fn open_device(&mut self, id: Option<&str>) -> Result<(), DeviceError> {
        let device = find_device(self.direction, id)?;
        let health = Arc::new(StreamHealth::default());
        let (stream, queues) = (self.build)(&device, health.clone())?;
        self.log_once(format!("opened the audio device {}", get_device_name(&device)));
        let is_fallback = id.is_none() && self.preferred_id.is_some();
        self.stream = Some(OpenStream { _stream: stream, health, is_fallback, is_running: false, idle_poll_count: 0 });
        (self.notify)(StreamEvent::Opened(queues));
        Ok(())
    }

    fn handle_failure(&mut self, context: &str, error: DeviceError) {
        self.log_once(format!("{context}: {error}"));
        // Before the stream is dropped, which can block on a dead device.
        (self.notify)(StreamEvent::Failed(error));
        self.stream = None;
        self.next_attempt = Instant::now() + RETRY_INTERVAL;
    }

    fn log_once(&mut self, message: String) {
        if !self.logged_messages.contains(&message) {
            tracing::info!(direction = ?self.direction, "{message}");
            self.logged_messages.push(message);
        }
    }
}
