//! Chooses the device and runs frames on it: a window, or one headset session after another.
//!
//! The table does not depend on the device. When a session is lost, frames go on without focus or rendering, which
//! puts back what the player held, until the headset can be opened again.

use super::frontend::{Frontend, StartupState};
use super::headset_connector::HeadsetConnector;
use super::lifecycle::Lifecycle;
use super::messages::BackendCommand;
use super::mirror::Mirror;
use super::options::{DeviceOptions, MultiplayerOptions};
use super::platform_context::PlatformContext;
use crate::audio::PreferredDevices;
use crate::desktop::Window;
use crate::input::{Input, SEATED_HEAD_POSE};
use crate::render::{NEAR_PLANE, Renderer};
use crate::ui::{AppState, ConnectionState};
use crate::xr::{self, Exclusions, FrameOutput, Headset, SessionPhase};
use anyhow::Result;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use tracing::warn;

/// How long the start waits for a runtime's headset, if there is no window to play in meanwhile.
const HEADSET_TIMEOUT: Duration = Duration::from_secs(60);
/// The time between frames while the runtime does not pace them.
const IDLE_FRAME_INTERVAL: Duration = Duration::from_millis(20);
/// If this many sessions fail before any has completed a frame with focus, the start has failed.
const MAX_FAILED_START_COUNT: u32 = 3;

enum Device {
    Headset(Box<Headset>),
    /// With the reason why it is not a headset, unless a window was asked for.
    Window(Box<Window>, Option<xr::Error>),
}

struct FrameLoop<'a> {
    frontend: Frontend<'a>,
    connector: HeadsetConnector<'a>,
    options: &'a DeviceOptions,
    should_stop: &'a dyn Fn() -> bool,
    last_input: Input,
    last_frame_instant: Instant,
    /// Added to a session's frame times, so that time never jumps or runs back. It is set by the next such frame.
    time_offset: Option<f64>,
    /// Any session has completed a frame with focus.
    has_started: bool,
}

/// Opens a device and runs frames until the player, the system or `should_stop` ends the game.
pub(crate) fn run_frame_loop(
    platform: &mut PlatformContext,
    state: StartupState,
    options: &DeviceOptions,
    multiplayer: &MultiplayerOptions,
    should_stop: &dyn Fn() -> bool,
) -> Result<()> {
    let create_frontend = Frontend::prepare(state, options, multiplayer);
    let mut connector = HeadsetConnector::new(platform.connect_runtime, Exclusions::new(&options.xr_exclusions));
    let Some(device) = open_device(&mut connector, options, &mut platform.lifecycle, should_stop)? else {
        return Ok(());
    };
    let mut frame_loop = FrameLoop {
        frontend: create_frontend(&mut platform.lifecycle),
        last_input: Input { head: SEATED_HEAD_POSE, ..Input::default() },
        last_frame_instant: Instant::now(),
        time_offset: None,
        has_started: false,
        connector,
        options,
        should_stop,
    };
    let result = match device {
        Device::Headset(headset) => frame_loop.run_headset(*headset, None),
        Device::Window(mut window, reason) => match frame_loop.run_window(&mut window, reason) {
            Some(headset) => frame_loop.run_headset(headset, options.mirror.then_some(*window)),
            None => Ok(()),
        },
    };
    frame_loop.frontend.backend.stop()?;
    Ok(result?)
}

/// Returns `None` if Baize is stopped while it waits for the headset.
fn open_device(
    connector: &mut HeadsetConnector,
    options: &DeviceOptions,
    lifecycle: &mut Lifecycle,
    should_stop: &dyn Fn() -> bool,
) -> Result<Option<Device>> {
    if options.desktop {
        return Ok(Some(Device::Window(Window::open(None)?.into(), None)));
    }
    let mut error = match connector.open_headset() {
        Ok(headset) => return Ok(Some(Device::Headset(headset.into()))),
        Err(error) => error,
    };
    let is_temporary = |error: &xr::Error| matches!(error, xr::Error::NoHeadset(_)) || error.is_loss();
    if !options.xr && !matches!(error, xr::Error::Gpu(_)) {
        match Window::open(None) {
            Ok(window) => return Ok(Some(Device::Window(window.into(), Some(error)))),
            Err(window_error) if !is_temporary(&error) => return Err(window_error.into()),
            Err(window_error) => tracing::info!("{window_error}"),
        }
    }
    if is_temporary(&error) {
        warn!("waiting up to {} seconds for the headset: connect and wake it", HEADSET_TIMEOUT.as_secs());
    }
    let deadline = Instant::now() + HEADSET_TIMEOUT;
    while is_temporary(&error) && Instant::now() < deadline {
        lifecycle.poll_events(&mut AppState::default());
        if should_stop() || lifecycle.is_destroyed {
            return Ok(None);
        }
        std::thread::sleep(IDLE_FRAME_INTERVAL);
        match connector.retry_if_due() {
            Some(Ok(headset)) => return Ok(Some(Device::Headset(headset.into()))),
            Some(Err(next_error)) => error = next_error,
            None => {}
        }
    }
    Err(error.into())
}

impl FrameLoop<'_> {
    /// Plays until the window is closed, or returns the headset that the runtime has found meanwhile.
    fn run_window(&mut self, window: &mut Window, reason: Option<xr::Error>) -> Option<Headset> {
        let mut renderer = window.create_renderer(self.options.quality);
        self.frontend.texture_worker.attach_gpu(renderer.gpu.clone());
        self.frontend.client.fixed_head = Some(SEATED_HEAD_POSE);
        let mut notice = reason.map(|reason| match reason {
            xr::Error::NoHeadset(_) => "No headset is connected. The game moves into it as soon as it is.",
            _ => "No VR runtime answered, so this is a window. For the reason, run: baize doctor",
        });
        let description = format!("Runtime: none, in a window\nGPU: {}", renderer.gpu.describe_adapter());
        loop {
            let is_open = window.run_frame(|input, target| {
                self.frontend.run_frame(&input, Some(&mut renderer), target.map(|(eye, view)| ([eye; 2], view)));
                self.record_frame(input);
            });
            if !is_open || self.should_stop(|| description.clone()) {
                return None;
            }
            if let Some(text) = notice.take_if(|_| self.frontend.client.replica.scene().is_some()) {
                self.frontend.client.ui.show_toast(text, self.last_input.time);
            }
            window.set_typing(self.frontend.client.ui.is_typing());
            if std::mem::take(&mut self.frontend.recenter_requested) {
                window.recenter();
            }
            // Only an existing instance is polled, as creating one may take seconds or launch the runtime.
            if self.connector.runtime().is_some()
                && let Some(Ok(headset)) = self.connector.retry_if_due()
            {
                self.run_idle_frame(None);
                self.frontend.texture_worker.detach_gpu();
                self.frontend.client.fixed_head = None;
                return Some(headset);
            }
        }
    }

    /// Runs one session after another, until the game is to stop. `window` becomes the mirror.
    fn run_headset(&mut self, mut headset: Headset, mut window: Option<Window>) -> Result<(), xr::Error> {
        let mut uses_mirror = self.options.mirror;
        let mut failed_start_count = 0;
        loop {
            let mut renderer = headset.create_renderer(self.options.quality);
            self.frontend.texture_worker.attach_gpu(renderer.gpu.clone());
            if uses_mirror {
                self.frontend.mirror = Mirror::open(window, &renderer.gpu, self.options.quality);
            }
            let [output, input] = self.connector.runtime().map(xr::Runtime::query_audio_devices).unwrap_or_default();
            self.frontend.audio.set_preferred_devices(PreferredDevices { output, input });
            let result = self.run_session(&mut headset, &mut renderer);

            self.run_idle_frame(None);
            self.frontend.texture_worker.detach_gpu();
            if let Some(mirror) = &mut self.frontend.mirror {
                mirror.renderer = None;
            }
            drop(renderer);
            drop(headset);
            let Err(error) = result else { return Ok(()) };
            failed_start_count += u32::from(!self.has_started && !error.is_loss());
            if failed_start_count == MAX_FAILED_START_COUNT {
                self.frontend.backend.was_interrupted = true;
                return Err(error);
            }
            warn!("{error} The table runs on, and Baize reconnects when the headset is back.");
            self.connector.handle_error(&error);
            self.frontend.backend.send_command(BackendCommand::Autosave);
            let Some(next_headset) = self.wait_for_headset() else { return Ok(()) };
            headset = next_headset;
            window = self.frontend.mirror.take().map(Mirror::into_window);
            uses_mirror = window.is_some();
        }
    }

    /// Returns `None` if the game is to stop first.
    fn wait_for_headset(&mut self) -> Option<Headset> {
        while !self.should_stop(|| "Runtime: lost".into()) {
            if let Some(Ok(headset)) = self.connector.retry_if_due() {
                return Some(headset);
            }
            self.run_idle_frame(None);
            std::thread::sleep(IDLE_FRAME_INTERVAL);
        }
        None
    }

    /// Returns `Ok` when the game is to stop, and an error when the session is lost.
    fn run_session(&mut self, headset: &mut Headset, renderer: &mut Renderer) -> Result<(), xr::Error> {
        let device_lost = Arc::new(AtomicBool::new(false));
        let flag = device_lost.clone();
        renderer.gpu.device.set_device_lost_callback(move |_, _| flag.store(true, Ordering::Relaxed));
        let mut exit_requested = false;
        let mut has_had_focus = false;
        self.time_offset = None;
        loop {
            let describe_device = || format!("{}\nGPU: {}", headset.describe(), renderer.gpu.describe_adapter());
            if self.should_stop(describe_device)
                && !std::mem::replace(&mut exit_requested, true)
                && !headset.request_exit()
            {
                return Ok(());
            }
            if device_lost.load(Ordering::Relaxed) {
                return Err(xr::Error::Gpu("VK_ERROR_DEVICE_LOST".into()));
            }
            let result = headset.poll_events().and_then(|phase| match phase {
                SessionPhase::Running => self.run_headset_frame(headset, renderer, &mut has_had_focus).map(|()| phase),
                _ => Ok(phase),
            });
            match result {
                Ok(SessionPhase::Running) => {}
                Ok(SessionPhase::Idle) => {
                    self.run_idle_frame(Some(renderer));
                    std::thread::sleep(IDLE_FRAME_INTERVAL);
                }
                Ok(SessionPhase::Exiting) => {
                    // A runtime that shuts down ends its applications in the same way as its Quit button does.
                    let is_hosting =
                        matches!(self.frontend.client.ui.app_state.network.connection, ConnectionState::Hosting(_));
                    self.frontend.backend.was_interrupted |= is_hosting && !exit_requested;
                    return Ok(());
                }
                Err(_) if exit_requested => return Ok(()),
                Err(error) => return Err(error),
            }
        }
    }

    fn run_headset_frame(
        &mut self,
        headset: &mut Headset,
        renderer: &mut Renderer,
        has_had_focus: &mut bool,
    ) -> Result<(), xr::Error> {
        let app_state = &mut self.frontend.client.ui.app_state;
        app_state.supports_passthrough = headset.set_passthrough(app_state.settings.passthrough);
        headset.update_visibility_mask(renderer);
        let is_located = headset.run_frame(|mut frame| {
            // Until the headset is first worn, the table follows it, so that it is not placed for a headset that lies on a desk.
            if frame.recentered || !*has_had_focus {
                self.frontend.client.recenter();
                self.frontend.client.ui.reset_placement();
            }
            *has_had_focus |= frame.input.focused;
            let now = self.estimate_time();
            frame.input.time += *self.time_offset.get_or_insert(now - frame.input.time);
            if let Some(target) = &frame.target {
                target.configure_renderer(renderer);
            }
            self.frontend.run_frame(
                &frame.input,
                Some(renderer),
                frame.target.map(|target| (target.eyes, target.color)),
            );
            self.record_frame(frame.input);
            let near_distance = NEAR_PLANE * self.frontend.client.placement.table_transform.scale;
            FrameOutput { near_distance, gpu_time: renderer.take_gpu_time() }
        })?;
        if !is_located {
            self.run_idle_frame(Some(renderer));
            return Ok(());
        }
        self.has_started |= self.last_input.focused;
        for pulse in self.frontend.client.haptic_pulses() {
            headset.vibrate(pulse);
        }
        self.show_mirror();
        Ok(())
    }

    /// Runs a frame without focus or rendering, which cancels the player's gestures.
    fn run_idle_frame(&mut self, renderer: Option<&mut Renderer>) {
        let input = Input { time: self.estimate_time(), head: self.last_input.head, ..Input::default() };
        self.frontend.run_frame(&input, renderer, None);
        self.record_frame(input);
        self.time_offset = None;
        self.show_mirror();
    }

    fn show_mirror(&mut self) {
        self.frontend.mirror.take_if(|mirror| !mirror.draw_frame(&self.frontend.client, &self.last_input));
    }

    fn estimate_time(&self) -> f64 {
        self.last_input.time + self.last_frame_instant.elapsed().as_secs_f64()
    }

    fn record_frame(&mut self, input: Input) {
        self.last_frame_instant = Instant::now();
        self.last_input = input;
    }

    fn should_stop(&mut self, describe_device: impl FnOnce() -> String) -> bool {
        self.frontend.handle_system_signals(describe_device, self.last_input.time) || (self.should_stop)()
    }
}
