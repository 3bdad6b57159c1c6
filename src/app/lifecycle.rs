//! Tracks the operating system's state for a running game: pauses, memory pressure, battery and permissions.
//!
//! The frame thread polls [`Lifecycle`]. On Android the activity's thread holds the other ends of its channels. The
//! default, for a desktop, receives no events and has every permission.

use super::messages::{LifecycleEvent, PlatformRequest};
use crate::ui::{AppState, ConnectionState};
use std::mem::replace;
use std::sync::mpsc::{Receiver, Sender, channel};

/// At or below this charge, a host is asked to hand the table over.
const LOW_BATTERY_PERCENT: i32 = 15;

/// What the caller of [`Lifecycle::poll_events`] must do now.
#[derive(Debug, Default, PartialEq)]
pub struct LifecycleActions {
    pub autosave: bool,
    pub free_memory: bool,
    /// The device has woken, possibly on another network.
    pub network_changed: bool,
    pub notification: Option<&'static str>,
}

/// The game's end of the channels to the operating system, and the state that the events have reported.
pub struct Lifecycle {
    events: Receiver<LifecycleEvent>,
    requests: Option<Sender<PlatformRequest>>,
    is_paused: bool,
    pub is_destroyed: bool,
    holds_multicast_lock: bool,
    microphone_requested: bool,
    microphone_granted: bool,
    /// `None` while the battery is charging or its level is unknown.
    battery_percent: Option<i32>,
    low_battery_warned: bool,
}

impl Default for Lifecycle {
    fn default() -> Self {
        Self { requests: None, microphone_granted: true, ..Self::with_channels().0 }
    }
}

impl Lifecycle {
    /// Returns a lifecycle, with the operating system's ends of its channels.
    pub fn with_channels() -> (Self, Sender<LifecycleEvent>, Receiver<PlatformRequest>) {
        let (event_sender, events) = channel();
        let (request_sender, requests) = channel();
        let lifecycle = Self {
            events,
            requests: Some(request_sender),
            is_paused: false,
            is_destroyed: false,
            holds_multicast_lock: false,
            microphone_requested: false,
            microphone_granted: false,
            battery_percent: None,
            low_battery_warned: false,
        };
        (lifecycle, event_sender, requests)
    }

    fn send_request(&self, request: PlatformRequest) {
        if let Some(requests) = &self.requests {
            requests.send(request).ok();
        }
    }

    /// Whether the microphone is to be open now.
    pub fn should_open_microphone(&self, app_state: &AppState) -> bool {
        app_state.network.is_microphone_enabled && self.microphone_granted && !self.is_paused
    }

    /// Applies the pending events, and sends the requests that `app_state` calls for. Call it once a frame, and also
    /// while no frames are drawn.
    pub fn poll_events(&mut self, app_state: &mut AppState) -> LifecycleActions {
        let mut actions = LifecycleActions::default();
        while let Ok(event) = self.events.try_recv() {
            match event {
                LifecycleEvent::Paused => {
                    self.is_paused = true;
                    actions.autosave = true;
                }
                LifecycleEvent::Resumed => actions.network_changed |= replace(&mut self.is_paused, false),
                LifecycleEvent::LowMemory => {
                    actions.free_memory = true;
                    actions.autosave = true;
                }
                LifecycleEvent::Destroyed => self.is_destroyed = true,
                LifecycleEvent::Battery { percent, charging } => self.battery_percent = (!charging).then_some(percent),
                LifecycleEvent::MicrophonePermission(granted) => {
                    self.microphone_requested = false;
                    self.microphone_granted = granted;
                    app_state.network.is_microphone_enabled &= granted;
                    actions.notification =
                        (!granted).then_some("Allow the microphone in the headset's settings, under Privacy");
                }
            }
        }
        if app_state.network.is_microphone_enabled
            && !self.microphone_granted
            && !replace(&mut self.microphone_requested, true)
        {
            self.send_request(PlatformRequest::MicrophonePermission);
        }
        let is_hosting = matches!(app_state.network.connection, ConnectionState::Hosting(_));
        let needs_multicast = is_hosting
            || app_state.network.is_discovery_requested
            || matches!(app_state.network.connection, ConnectionState::Connecting(_));
        if replace(&mut self.holds_multicast_lock, needs_multicast) != needs_multicast {
            self.send_request(PlatformRequest::MulticastLock(needs_multicast));
        }
        let low_percent = self.battery_percent.filter(|percent| is_hosting && *percent <= LOW_BATTERY_PERCENT);
        app_state.notifications.low_battery_percent = if replace(&mut self.low_battery_warned, low_percent.is_some()) {
            app_state.notifications.low_battery_percent.and(low_percent)
        } else {
            low_percent
        };
        actions
    }
}
