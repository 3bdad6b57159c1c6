//! [`Notifications`]: the persistent error, the progress message and the toast, drawn as labels that follow the head.

use super::app_state::AppState;
use super::labels::draw_label;
use super::panel::{ACCENT_COLOR, Anchor, DANGER_COLOR, TEXT_COLOR, TEXT_HEIGHT, get_curvature};
use super::placement::Viewer;
use crate::client::Settings;
use crate::draw::{DrawList, InlineString, wrap_text};
use crate::replica::Replica;
use crate::table::{ChatLine, EventName, EventPayload, TableEvent};
use glam::Vec2;
use std::fmt::Display;

const MIN_TOAST_SECONDS: f64 = 2.0;
const TOAST_SECONDS_PER_BYTE: f64 = 0.05;
/// The fraction of the remaining distance to the gaze direction that the labels move in each frame.
const FOLLOW_FRACTION: f32 = 0.06;
const MAX_LINES_PER_MESSAGE: usize = 4;
const LINE_HEIGHT: f32 = 22.0;

struct Toast {
    text: InlineString,
    /// In seconds of frame time.
    expires_at: f64,
}

#[derive(Default)]
pub(crate) struct Notifications {
    toast: Option<Toast>,
    /// The stored anchor of the first line, while any message is visible.
    anchor: Option<Anchor>,
}

impl Notifications {
    pub(crate) fn show_toast(&mut self, text: impl Display, now: f64) {
        let text = InlineString::default().append(text);
        let expires_at = now + MIN_TOAST_SECONDS + text.len() as f64 * TOAST_SECONDS_PER_BYTE;
        self.toast = Some(Toast { text, expires_at });
    }

    pub(crate) fn set_toast_expiry(&mut self, expires_at: f64) {
        if let Some(toast) = &mut self.toast {
            toast.expires_at = expires_at;
        }
    }

    /// Shows a toast when another player chats, joins or leaves. A blocked player's chat is removed from the log.
    pub(crate) fn handle_event(&mut self, event: &TableEvent, replica: &mut Replica, settings: &Settings, now: f64) {
        let TableEvent { name, actor_name, payload, .. } = event;
        if replica.local_player().is_some_and(|player| player.name == *actor_name) {
            return;
        }
        let sender = replica.public_state.players.values().find(|player| player.name == *actor_name);
        let is_blocked = sender.is_some_and(|sender| settings.peer_settings(sender).blocked);
        match (name, payload) {
            (EventName::Chat, EventPayload::Text(text)) if is_blocked => {
                replica.log.retain(|line| !ChatLine { name: actor_name, text }.is_log_line(line));
            }
            (EventName::Chat, EventPayload::Text(text)) => self.show_toast(ChatLine { name: actor_name, text }, now),
            (EventName::PlayerJoined, _) => self.show_toast(format_args!("{actor_name} joined"), now),
            (EventName::PlayerLeft, _) => self.show_toast(format_args!("{actor_name} left"), now),
            _ => {}
        }
    }

    /// Expires the toast, moves the anchor towards the gaze direction, and draws the messages.
    pub(crate) fn show(&mut self, app_state: &AppState, viewer: &Viewer, list: &mut DrawList) {
        self.toast.take_if(|toast| viewer.now > toast.expires_at);
        let target = viewer.place_in_front(Vec2::Y * if viewer.is_flat_screen { 290.0 } else { 190.0 });
        let anchor = match self.anchor {
            Some(previous) => Anchor { pose: previous.pose.lerp(target.pose, FOLLOW_FRACTION), ..target },
            None => target,
        };
        let status = app_state.format_status();
        let messages = [
            app_state.notifications.persistent_error.as_deref().map(|error| (error, DANGER_COLOR)),
            status.as_deref().map(|status| (status, ACCENT_COLOR)),
            self.toast.as_ref().map(|toast| (&*toast.text, TEXT_COLOR)),
        ];
        self.anchor = messages.iter().any(Option::is_some).then_some(anchor);
        let max_width = if viewer.is_flat_screen { 500.0 } else { 380.0 };
        let lines = messages.into_iter().flatten().flat_map(|(text, color)| {
            wrap_text(text, TEXT_HEIGHT, max_width).take(MAX_LINES_PER_MESSAGE).map(move |line| (line, color))
        });
        for (row, (line, color)) in lines.enumerate() {
            let line_anchor = viewer.anchor_to_table(viewer.raise_anchor(anchor, -LINE_HEIGHT * row as f32));
            let canvas = line_anchor.panel_canvas(list).with_curvature(get_curvature(viewer.is_flat_screen));
            draw_label(canvas, line, TEXT_HEIGHT, color);
        }
    }
}
