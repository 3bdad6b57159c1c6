//! [`InputPlayback`], the host's jitter buffer for one guest's avatar and held poses. Samples arrive at irregular
//! intervals, so the host records them and plays them back once per tick after a short delay.

use crate::protocol::{
    Avatar, Intent, Interpolate, InterpolationBuffer, InterpolationClock, Quantization, QuantizedAvatar, QuantizedHold,
};
use crate::table::Pose;

/// Slightly longer than the interval between a guest's samples.
const PLAYBACK_DELAY_SECONDS: f64 = 0.04;

#[derive(Clone, Copy, PartialEq)]
struct HeldPose {
    /// The sequence number of the request that started the hold.
    grab_sequence: u32,
    pose: Pose,
}

impl Interpolate for HeldPose {
    fn interpolate(self, to: Self, fraction: f32) -> Self {
        if self.grab_sequence == to.grab_sequence { Self { pose: self.pose.lerp(to.pose, fraction), ..to } } else { to }
    }
}

#[derive(Clone, Copy, Default)]
struct InputSample {
    avatar: Option<Avatar>,
    holds: [Option<HeldPose>; 2],
}

impl Interpolate for InputSample {
    fn interpolate(self, to: Self, fraction: f32) -> Self {
        Self {
            avatar: self.avatar.interpolate(to.avatar, fraction),
            holds: [0, 1].map(|hand| self.holds[hand].interpolate(to.holds[hand], fraction)),
        }
    }
}

#[derive(Default)]
pub(super) struct InputPlayback {
    clock: InterpolationClock,
    samples: InterpolationBuffer<InputSample>,
    last_played: InputSample,
    /// For each hand, the sequence number of the last request that started or ended a hold.
    pub grab_sequences: [u32; 2],
}

impl InputPlayback {
    /// Records a sample that the guest took at `time_milliseconds` and that arrived at `now`, in host seconds.
    pub(super) fn record_sample(
        &mut self,
        now: f64,
        time_milliseconds: u32,
        avatar: Option<QuantizedAvatar>,
        holds: [Option<QuantizedHold>; 2],
    ) {
        let time = f64::from(time_milliseconds) / 1000.0;
        let dequantize = |hold: QuantizedHold| HeldPose {
            grab_sequence: hold.grab_sequence,
            pose: Quantization::FINE.dequantize_pose(hold.pose),
        };
        let sample = InputSample { avatar: avatar.map(Avatar::from), holds: holds.map(|hold| hold.map(dequantize)) };
        self.clock.record_timestamp(time, now);
        self.samples.insert_sample(time, sample);
    }

    /// Returns an intent for each hold and for the avatar, if it has changed since the last call.
    pub(super) fn poll_intents(&mut self, now: f64) -> impl Iterator<Item = Intent> {
        let playback_time = self.clock.advance_playback_time(now, PLAYBACK_DELAY_SECONDS);
        let InputSample { avatar, holds } = self.samples.sample_at(playback_time).unwrap_or_default();
        // A sample from an earlier hold must not move the pieces that the hand has grabbed since.
        let holds = [0, 1].map(|hand| holds[hand].filter(|hold| hold.grab_sequence == self.grab_sequences[hand]));
        let previous = std::mem::replace(&mut self.last_played, InputSample { avatar, holds });
        let hand_intents = (0..2).filter_map(move |hand: usize| {
            let hold = holds[hand].filter(|_| holds[hand] != previous.holds[hand])?;
            Some(Intent::MoveHand { hand: hand as u8, pose: hold.pose })
        });
        hand_intents.chain(avatar.filter(|_| avatar != previous.avatar).map(Intent::UpdateAvatar))
    }
}
