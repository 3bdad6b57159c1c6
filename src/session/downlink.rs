//! [`Downlink`] splits one guest's updates into reliable frames and unreliable datagrams. Each tick, the session
//! calls [`Downlink::push_update`] if there is an update, and then [`Downlink::poll_transmit`].
//!
//! Motion is sent in self-contained datagrams, as often as the guest's bandwidth budget allows. When a piece stops,
//! its exact pose is sent reliably, so the replica converges whatever was lost.

use super::token_bucket::TokenBucket;
use crate::protocol::{
    HostDatagram, HostMessage, ImpactSound, MotionSnapshot, Packet, Quantization, QuantizedAvatar, QuantizedPose,
    Update, encode_message,
};
use crate::table::{ActorId, EntityId, HandId, PlaybackMode, Pose, SoundEvent};
use glam::Vec3;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// Keeps the downlink under 128 kbit/s, including QUIC's acknowledgements.
const MAX_BYTES_PER_SECOND: f32 = 13_500.0;
const MAX_BURST_BYTES: f32 = 1200.0;
/// The link counts as congested unless more than this many bytes of the budget remain.
const CONGESTION_THRESHOLD_BYTES: f32 = 600.0;
/// The bytes that QUIC adds to a packet.
const PACKET_OVERHEAD_BYTES: usize = 48;
/// The largest payload that fits any path's MTU.
const MAX_DATAGRAM_BYTES: usize = 1080;
/// The space for poses in a datagram, however large its other fields are.
const MIN_POSE_BYTES: usize = 100;
const MIN_SEND_INTERVAL_TICKS: u64 = 3;
const MAX_SEND_INTERVAL_TICKS: u64 = 12;
/// A piece has stopped when its pose has not changed for this many ticks.
const REST_THRESHOLD_TICKS: u64 = 12;
/// With more moving pieces than this, fast pieces are quantized coarsely and fewer impact sounds are sent.
const COARSE_MOTION_THRESHOLD: usize = 16;
/// A piece is fast if it has moved more than this many metres since it was last sent.
const FAST_PIECE_DISTANCE: f32 = 0.008;
/// Impact sounds per datagram, up to and above [`COARSE_MOTION_THRESHOLD`].
const MAX_IMPACT_SOUNDS: usize = 12;
const MAX_COARSE_IMPACT_SOUNDS: usize = 3;

struct MovingPiece {
    pose: Pose,
    last_moved_tick: u64,
    last_sent_tick: u64,
    last_sent_position: Vec3,
    /// Whether `pose` has been queued in a reliable frame.
    sent_reliably: bool,
}

/// A piece that has moved since it was last sent. The derived order puts the stalest first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct StalePiece {
    last_sent_tick: u64,
    id: EntityId,
}

struct SelectedPose {
    id: EntityId,
    is_coarse: bool,
    pose: QuantizedPose,
}

struct PendingSound {
    tick: u64,
    sound: SoundEvent,
}

impl PendingSound {
    fn into_impact_sound(self, current_tick: u64) -> ImpactSound {
        let SoundEvent { entity_id, action, material, sound_set, strength, .. } = self.sound;
        ImpactSound {
            age_ticks: u64::min(current_tick - self.tick, 255) as u8,
            strength: (strength * 255.0) as u8,
            entity_id,
            action,
            material,
            sound_set,
        }
    }
}

pub(super) struct Downlink {
    pending_updates: Vec<Update>,
    moving_pieces: FxHashMap<EntityId, MovingPiece>,
    /// The hand that holds each held piece.
    holding_hands: FxHashMap<EntityId, HandId>,
    /// The pieces that a replica poses from the piece that they are attached to or travel on.
    attached_pieces: FxHashSet<EntityId>,
    avatars: BTreeMap<ActorId, QuantizedAvatar>,
    sounds: Vec<PendingSound>,
    bandwidth_bucket: TokenBucket,
    last_send_tick: u64,
}

impl Default for Downlink {
    fn default() -> Self {
        Self {
            pending_updates: Vec::new(),
            moving_pieces: FxHashMap::default(),
            holding_hands: FxHashMap::default(),
            attached_pieces: FxHashSet::default(),
            avatars: BTreeMap::new(),
            sounds: Vec::new(),
            bandwidth_bucket: TokenBucket::new(MAX_BYTES_PER_SECOND, MAX_BURST_BYTES),
            last_send_tick: 0,
        }
    }
}

impl Downlink {
    /// Keeps the poses, avatars and impact sounds of `update` for datagrams, and queues the rest for a frame.
    pub(super) fn push_update(&mut self, mut update: Update) {
        let tick = update.tick;
        self.track_piece_updates(&mut update);
        for (id, pose) in std::mem::take(&mut update.poses) {
            let previous = self.moving_pieces.get(&id);
            let piece = MovingPiece {
                pose,
                last_moved_tick: tick,
                last_sent_tick: previous.map_or(0, |piece| piece.last_sent_tick),
                last_sent_position: previous.map_or(pose.position, |piece| piece.last_sent_position),
                sent_reliably: false,
            };
            self.moving_pieces.insert(id, piece);
        }
        for id in &update.removed {
            self.moving_pieces.remove(id);
            self.holding_hands.remove(id);
            self.attached_pieces.remove(id);
        }
        self.avatars.extend(update.avatars.drain(..).map(|(actor, avatar)| (actor, avatar.into())));
        let is_impact = |sound: &mut SoundEvent| {
            sound.playback == PlaybackMode::Once
                && self.moving_pieces.get(&sound.entity_id).is_some_and(|piece| !piece.sent_reliably)
        };
        self.sounds.extend(update.sounds.extract_if(.., is_impact).map(|sound| PendingSound { tick, sound }));
        update.send_interval = update.is_snapshot.then_some(MIN_SEND_INTERVAL_TICKS as u8);
        if !update.is_empty() {
            self.pending_updates.push(update);
        }
    }

    /// Records the holder and the pose of each updated piece. An update that only moves a piece that is already
    /// moving, as a script's animation does, is transferred to `update.poses` and sent like any other motion.
    fn track_piece_updates(&mut self, update: &mut Update) {
        update.piece_updates.retain(|change| {
            if let Some(view) = &change.view {
                if view.joint.is_some() {
                    self.attached_pieces.insert(change.id);
                } else {
                    self.attached_pieces.remove(&change.id);
                }
                self.holding_hands.remove(&change.id);
                if let Some(held) = view.held {
                    self.holding_hands.insert(change.id, held.hand_id);
                }
            }
            if change.appearance.is_none() && change.view.is_none() && self.moving_pieces.contains_key(&change.id) {
                update.poses.push((change.id, change.pose));
                return false;
            }
            let piece = MovingPiece {
                pose: change.pose,
                last_moved_tick: update.tick,
                last_sent_tick: update.tick,
                last_sent_position: change.pose.position,
                sent_reliably: true,
            };
            self.moving_pieces.insert(change.id, piece);
            true
        });
    }

    /// Calls `send` with at most one frame and one datagram. Call it once per tick.
    pub(super) fn poll_transmit(&mut self, tick: u64, mut send: impl FnMut(Packet)) {
        self.bandwidth_bucket.refill();
        let elapsed_ticks = tick - self.last_send_tick;
        let interval =
            if self.bandwidth_bucket.tokens() >= 0.0 { MIN_SEND_INTERVAL_TICKS } else { MAX_SEND_INTERVAL_TICKS };
        let is_motion_due = elapsed_ticks >= interval;
        let mut datagram = None;
        if is_motion_due {
            let motion = self.build_motion(tick, elapsed_ticks);
            datagram = motion.map(|motion| encode_message(&HostDatagram::Motion(motion)));
            self.queue_rest_poses(tick);
        }
        // On a congested link, updates wait to share a packet with motion, unless they acknowledge a request.
        let is_frame_due = is_motion_due
            || self.has_spare_bandwidth()
            || self.pending_updates.iter().any(|update| update.acked_sequence.is_some());
        let mut frame = None;
        if is_frame_due && !self.pending_updates.is_empty() {
            frame = Some(encode_message(&HostMessage::Updates(std::mem::take(&mut self.pending_updates))));
        }
        if datagram.is_none() && frame.is_none() {
            return;
        }
        let byte_count: usize = datagram.iter().chain(&frame).map(Vec::len).sum();
        let overhead = PACKET_OVERHEAD_BYTES * byte_count.div_ceil(MAX_DATAGRAM_BYTES);
        self.bandwidth_bucket.consume((byte_count + overhead) as f32);
        self.bandwidth_bucket.limit_debt(MAX_BYTES_PER_SECOND / 4.0);
        if is_motion_due {
            self.last_send_tick = tick;
        }
        if let Some(frame) = frame {
            send(Packet::Frame(frame));
        }
        if let Some(datagram) = datagram {
            send(Packet::Datagram(datagram));
        }
    }

    fn has_spare_bandwidth(&self) -> bool {
        self.bandwidth_bucket.tokens() > CONGESTION_THRESHOLD_BYTES
    }

    /// Stops tracking the pieces that have stopped, and queues their exact poses for reliable delivery.
    fn queue_rest_poses(&mut self, tick: u64) {
        let stopped = self.moving_pieces.extract_if(|_, piece| tick >= piece.last_moved_tick + REST_THRESHOLD_TICKS);
        let poses: Vec<_> =
            stopped.filter(|(_, piece)| !piece.sent_reliably).map(|(id, piece)| (id, piece.pose)).collect();
        if !poses.is_empty() {
            self.pending_updates.push(Update { tick, poses, ..Update::default() });
        }
    }

    /// Returns `None` if there is nothing to send. `elapsed_ticks` is the time since motion was last sent.
    fn build_motion(&mut self, tick: u64, elapsed_ticks: u64) -> Option<MotionSnapshot> {
        let stale_pieces = self.collect_stale_pieces(tick);
        let allow_coarse = stale_pieces.len() > COARSE_MOTION_THRESHOLD;
        let max_sound_count = if allow_coarse { MAX_COARSE_IMPACT_SOUNDS } else { MAX_IMPACT_SOUNDS };
        self.sounds.sort_by(|left, right| right.sound.strength.total_cmp(&left.sound.strength));
        let loudest_sounds = self.sounds.drain(..).take(max_sound_count);
        let mut motion = MotionSnapshot {
            tick,
            send_interval: u8::MAX,
            poses: Vec::new(),
            avatars: std::mem::take(&mut self.avatars).into_iter().collect(),
            impact_sounds: loudest_sounds.map(|sound| sound.into_impact_sound(tick)).collect(),
        };
        if stale_pieces.is_empty() && motion.avatars.is_empty() && motion.impact_sounds.is_empty() {
            return None;
        }
        let capacity = MAX_DATAGRAM_BYTES.saturating_sub(compute_serialized_size(&motion) + 8).max(MIN_POSE_BYTES);
        motion.poses = delta_encode_ids(self.select_poses(&stale_pieces, capacity, allow_coarse, tick));
        let datagram_interval = if elapsed_ticks > MAX_SEND_INTERVAL_TICKS || self.has_spare_bandwidth() {
            MIN_SEND_INTERVAL_TICKS
        } else {
            elapsed_ticks
        };
        let datagrams_per_cycle = stale_pieces.len().div_ceil(motion.poses.len().max(1)).max(1) as u64;
        motion.send_interval = (datagram_interval * datagrams_per_cycle).min(2 * MAX_SEND_INTERVAL_TICKS) as u8;
        Some(motion)
    }

    /// Returns the pieces to send, stalest first. One piece determines the poses of everything in the same hand, so
    /// the other pieces of that hand are marked as sent at `tick` and omitted.
    fn collect_stale_pieces(&mut self, tick: u64) -> Vec<StalePiece> {
        let mut stale_pieces: Vec<StalePiece> = self
            .moving_pieces
            .iter()
            .filter(|(_, piece)| !piece.sent_reliably && piece.last_moved_tick > piece.last_sent_tick)
            .filter(|(id, _)| !self.attached_pieces.contains(id))
            .map(|(id, piece)| StalePiece { last_sent_tick: piece.last_sent_tick, id: *id })
            .collect();
        stale_pieces.sort_unstable();
        let mut included_hands = Vec::new();
        stale_pieces.retain(|stale| {
            let Some(&hand) = self.holding_hands.get(&stale.id) else { return true };
            if !included_hands.contains(&hand) {
                included_hands.push(hand);
                return true;
            }
            if let Some(piece) = self.moving_pieces.get_mut(&stale.id) {
                piece.last_sent_tick = tick;
            }
            false
        });
        stale_pieces
    }

    /// Quantizes the longest prefix of `stale_pieces` that fits in `capacity` bytes, and marks it as sent at `tick`.
    fn select_poses(
        &mut self,
        stale_pieces: &[StalePiece],
        mut capacity: usize,
        allow_coarse: bool,
        tick: u64,
    ) -> Vec<SelectedPose> {
        let id_bytes = estimate_id_delta_bytes(stale_pieces);
        let mut selected = Vec::new();
        for &StalePiece { id, .. } in stale_pieces {
            let Some(piece) = self.moving_pieces.get_mut(&id) else { continue };
            let is_coarse =
                allow_coarse && piece.last_sent_position.distance(piece.pose.position) > FAST_PIECE_DISTANCE;
            let quantization = if is_coarse { Quantization::COARSE } else { Quantization::FINE };
            let pose = quantization.quantize_pose(piece.pose);
            let Some(remaining) = capacity.checked_sub(compute_serialized_size(&pose) + id_bytes) else { break };
            capacity = remaining;
            piece.last_sent_tick = tick;
            piece.last_sent_position = piece.pose.position;
            selected.push(SelectedPose { id, is_coarse, pose });
        }
        selected
    }
}

/// Estimates the encoded size of one key of [`MotionSnapshot::poses`], from the mean gap between the sorted ids.
fn estimate_id_delta_bytes(pieces: &[StalePiece]) -> usize {
    let min_id = pieces.iter().map(|piece| piece.id.0).min().unwrap_or(0);
    let max_id = pieces.iter().map(|piece| piece.id.0).max().unwrap_or(0);
    compute_serialized_size(&((max_id - min_id) / pieces.len().clamp(1, 20) as u32 * 2))
}

/// Converts `poses` to the format of [`MotionSnapshot::poses`].
fn delta_encode_ids(mut poses: Vec<SelectedPose>) -> Vec<(u32, QuantizedPose)> {
    poses.sort_unstable_by_key(|selected| selected.id);
    let mut entries = Vec::with_capacity(poses.len());
    let mut previous_id = 0;
    for SelectedPose { id: EntityId(id), is_coarse, pose } in poses {
        entries.push(((id - previous_id) * 2 + u32::from(is_coarse), pose));
        previous_id = id;
    }
    entries
}

fn compute_serialized_size(value: &impl serde::Serialize) -> usize {
    postcard::serialized_size(value).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::{SelectedPose, delta_encode_ids};
    use crate::protocol::Quantization;
    use crate::table::{EntityId, Pose};

    #[test]
    fn pose_keys_hold_the_id_delta_and_the_coarse_flag() {
        let pose = Quantization::FINE.quantize_pose(Pose::default());
        let select = |id, is_coarse| SelectedPose { id: EntityId(id), is_coarse, pose };
        assert_eq!(delta_encode_ids(vec![select(10, true), select(7, false)]), [(14, pose), (7, pose)]);
    }
}
