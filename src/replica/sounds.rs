//! Times the sounds of a [`Replica`]. An impact is delayed until its motion is drawn, and a guest's own pickup is
//! played before the host confirms it.

use super::frame_events::FrameEvents;
use super::state::{LOCAL_INTERPOLATION_DELAY_SECONDS, PendingSound, PredictedSound, Replica};
use crate::protocol::{ImpactSound, TICK_SECONDS};
use crate::table::{EntityId, PlaybackMode, SoundAction, SoundEvent};
use glam::Vec3;

/// Impacts that arrive while this many sounds are pending are dropped.
pub(super) const MAX_PENDING_SOUNDS: usize = 1000;
const PREDICTED_SOUND_STRENGTH: f32 = 0.45;

impl Replica {
    /// Moves the sounds that are due to `frame_events`, each at its piece's render position. Call it after
    /// [`Self::update_render_poses`].
    pub fn collect_due_sounds(&mut self, frame_events: &mut FrameEvents) {
        // Sounds start slightly early, to compensate for the audio device's buffer.
        let due_time = self.render_time + LOCAL_INTERPOLATION_DELAY_SECONDS;
        for PendingSound { sound, .. } in self.pending_sounds.extract_if(.., |pending| pending.host_time <= due_time) {
            if let Some(piece) = self.pieces.get(&sound.entity_id) {
                frame_events.sounds.push(SoundEvent { position: piece.render_pose.position, ..sound });
            }
        }
    }

    /// Queues `impact`, which arrived in the update for the host time `update_time`.
    pub(super) fn queue_impact_sound(&mut self, impact: ImpactSound, update_time: f64) {
        if self.pending_sounds.len() >= MAX_PENDING_SOUNDS {
            return;
        }
        let ImpactSound { age_ticks, entity_id, action, material, sound_set, strength } = impact;
        let sound = SoundEvent {
            entity_id,
            action,
            material,
            sound_set,
            position: Vec3::ZERO,
            strength: f32::from(strength) / 255.0,
            playback: PlaybackMode::Once,
        };
        let host_time = update_time - f64::from(age_ticks) * f64::from(TICK_SECONDS);
        self.pending_sounds.push(PendingSound { host_time, sound });
    }

    /// On a guest, plays the sound of `action` on the piece `id` in this frame, without waiting for the host.
    pub(super) fn predict_sound(&mut self, id: EntityId, action: SoundAction) {
        let Some(piece) = self.piece(id).filter(|_| self.send_interval.is_some()) else { return };
        let material = piece.appearance.material;
        let Some(action) = action.resolve_for_piece(piece.kind(), material) else { return };
        let sound = SoundEvent {
            entity_id: id,
            action,
            material,
            sound_set: None,
            position: piece.render_pose.position,
            strength: PREDICTED_SOUND_STRENGTH,
            playback: PlaybackMode::Once,
        };
        self.pending_sounds.push(PendingSound { host_time: f64::MIN, sound });
        self.predicted_sounds.push(PredictedSound { request_serial: self.last_sent_serial, entity_id: id, action });
    }

    pub(super) fn was_sound_predicted(&self, sound: &SoundEvent) -> bool {
        self.predicted_sounds
            .iter()
            .any(|predicted| predicted.entity_id == sound.entity_id && predicted.action == sound.action)
    }
}
