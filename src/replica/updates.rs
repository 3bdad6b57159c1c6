//! Applies the host's updates to a [`Replica`].

use super::frame_events::{FrameEvents, RemovedPiece};
use super::piece::Piece;
use super::sounds::MAX_PENDING_SOUNDS;
use super::state::{Ping, Replica};
use crate::protocol::{PieceUpdate, TICK_SECONDS, Update};
use crate::table::{EventName, EventPayload, HandId, MAX_PLAYERS, PieceView, Pose, clear_and_reserve};
use arrayvec::ArrayVec;

const MAX_LOG_LINES: usize = 200;

impl Replica {
    /// Applies `update`, received at `now`, and appends its transient output to `frame_events`. Updates may arrive in
    /// any order: a piece keeps the pose with the latest host time.
    pub fn apply_update(&mut self, mut update: Update, now: f64, frame_events: &mut FrameEvents) {
        if update.is_snapshot {
            self.reset();
        }
        if let Some(actor_and_scene) = update.scene.take() {
            self.reserve(update.piece_updates.len());
            self.actor_and_scene = Some(actor_and_scene);
        }
        let host_time = update.tick as f64 * f64::from(TICK_SECONDS);
        self.clock.record_timestamp(host_time, now);
        if let Some(ticks) = update.send_interval {
            self.send_interval = Some(f64::from(ticks) * f64::from(TICK_SECONDS));
        }
        if let Some(serial) = update.acked_sequence {
            self.last_acked_serial = serial;
        }
        if let Some(public_state) = update.public_state.take() {
            self.avatars.retain(|actor, _| public_state.players.contains_key(actor));
            self.pings.retain(|actor, _| public_state.players.contains_key(actor));
            self.public_state = public_state;
        }
        if let Some(script_ui) = update.script_ui.take() {
            self.script_ui = script_ui;
        }

        let sample_interval = self.send_interval.unwrap_or(TICK_SECONDS.into());
        self.apply_piece_updates(&mut update, host_time, sample_interval);
        self.apply_pose_samples(&mut update, host_time, sample_interval);
        for id in &update.removed {
            if let Some(piece) = self.pieces.swap_remove(id) {
                frame_events.removed_pieces.insert(piece.id, RemovedPiece { name: piece.view.name, kind: piece.kind });
            }
        }
        for event in &update.events {
            if matches!(event.name, EventName::Pressed | EventName::Shuffled)
                && let Some(piece) = event.entity_id.and_then(|id| self.pieces.get_mut(&id))
            {
                piece.animation_start_time = now;
            }
        }

        for (actor, avatar) in update.avatars {
            if self.public_state.players.contains_key(&actor) {
                self.avatars.entry(actor).or_default().insert_sample(host_time, avatar);
            }
        }
        for (actor, position) in update.pings {
            self.pings.insert(actor, Ping { position, start_time: now });
        }
        for impact in update.impact_sounds {
            self.queue_impact_sound(impact, host_time);
        }
        frame_events.sounds.extend(update.sounds.into_iter().filter(|sound| !self.was_sound_predicted(sound)));
        self.predicted_sounds.retain(|predicted| predicted.request_serial > self.last_acked_serial);
        self.log.extend(update.log);
        self.log.drain(..self.log.len().saturating_sub(MAX_LOG_LINES));
        frame_events.events.extend(update.events);
        self.reconcile_predictions(host_time, !update.errors.is_empty());
        frame_events.rule_errors.extend(update.errors);
        frame_events.toasts.extend(update.toasts);
    }

    /// Discards all state that a snapshot replaces, and treats every sent request as acknowledged.
    fn reset(&mut self) {
        *self = Self {
            log: std::mem::take(&mut self.log),
            last_sent_serial: self.last_sent_serial,
            last_acked_serial: self.last_sent_serial,
            now: self.now,
            ..Self::default()
        };
    }

    /// Reserves enough capacity that normal play with `piece_count` pieces does not allocate.
    fn reserve(&mut self, piece_count: usize) {
        self.pieces.reserve((piece_count * 5 / 4 + 256).saturating_sub(self.pieces.len()));
        self.log.reserve((2 * MAX_LOG_LINES).saturating_sub(self.log.len()));
        self.pending_sounds.reserve(MAX_PENDING_SOUNDS);
        self.pending_requests.reserve(16);
        self.predicted_sounds.reserve(16);
        clear_and_reserve(&mut self.attached_pieces, 256);
        self.hand_layout.reserve(256);
    }

    /// Drains `update.piece_updates`: the pieces that the rules added or changed.
    fn apply_piece_updates(&mut self, update: &mut Update, host_time: f64, sample_interval: f64) {
        for PieceUpdate { id, appearance, view, pose } in update.piece_updates.drain(..) {
            if let Some(appearance) = appearance {
                // A piece that was taken from a container, but not into a hand, animates from the container's top.
                let is_loose = view.as_ref().is_some_and(|view| view.held.is_none());
                let container = update.events.iter().find_map(|event| match event.payload {
                    EventPayload::Container(container_id) if event.entity_id == Some(id) && is_loose => {
                        self.piece(container_id)
                    }
                    _ => None,
                });
                let initial_pose = container.map_or(pose, |container| Pose::new(container.top_center(), pose.rotation));
                match self.pieces.get_mut(&id) {
                    Some(piece) => piece.appearance = appearance,
                    None => self.pieces.insert(Piece::new(id, appearance, PieceView::default(), initial_pose)),
                }
            }
            let Some(piece) = self.pieces.get_mut(&id) else { continue };
            if let Some(view) = view {
                piece.view = *view;
            }
            piece.update_bounds();
            if host_time >= piece.host_pose_time {
                piece.interpolator.apply_pose_change(host_time, pose, sample_interval);
                piece.host_pose = pose;
                piece.host_pose_time = host_time;
            }
        }
    }

    /// Drains `update.poses`: the pieces that physics or a hand moved.
    fn apply_pose_samples(&mut self, update: &mut Update, host_time: f64, sample_interval: f64) {
        let mut hand_poses = ArrayVec::<(HandId, Pose), { 2 * MAX_PLAYERS }>::new();
        for (id, pose) in update.poses.drain(..) {
            let Some(piece) = self.pieces.get_mut(&id).filter(|piece| host_time >= piece.host_pose_time) else {
                continue;
            };
            piece.interpolator.push_sample(host_time, pose, sample_interval);
            piece.host_pose = pose;
            piece.host_pose_time = host_time;
            if let Some(held) = piece.view.held
                && update.send_interval.is_some()
                && !hand_poses.is_full()
            {
                hand_poses.push((held.hand_id, pose * held.offset.inverse()));
            }
        }
        if hand_poses.is_empty() {
            return;
        }
        // A datagram has the pose of only one piece in each hand. The other pieces keep their offsets from that hand.
        self.pieces.update_all(|piece| {
            let Some(held) = piece.view.held.filter(|_| host_time > piece.host_pose_time) else { return false };
            if let Some((_, hand_pose)) = hand_poses.iter().find(|(hand_id, _)| *hand_id == held.hand_id) {
                piece.interpolator.push_sample(host_time, *hand_pose * held.offset, sample_interval);
            }
            true
        });
    }
}
