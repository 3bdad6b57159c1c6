//! Playback of samples that were timestamped by another machine's clock.
//!
//! On receiving a sample, call [`InterpolationClock::record_timestamp`] and [`InterpolationBuffer::insert_sample`].
//! Each frame, pass [`InterpolationClock::advance_playback_time`] to [`InterpolationBuffer::sample_at`].
//! All times are in seconds.

use glam::Vec3;
use std::collections::VecDeque;

const MAX_SAMPLE_COUNT: usize = 16;
/// The weight of a new measurement in the moving averages of the offset and the jitter.
const SMOOTHING_FACTOR: f64 = 0.05;
/// A measurement that exceeds the offset by this much replaces it.
const OFFSET_RESET_SECONDS: f64 = 1.0;
const MAX_JITTER_SECONDS: f64 = 0.1;
/// If the playback delay is this far from its target, it jumps to the target.
const DELAY_RESET_SECONDS: f64 = 0.3;
/// The fraction by which playback may run fast or slow to reach its target delay.
const MAX_RATE_ADJUSTMENT: f64 = 0.1;

/// A value that can be blended between two samples.
pub trait Interpolate: Copy {
    /// Blends from `self`, where `fraction` is 0, to `to`, where it is 1.
    fn interpolate(self, to: Self, fraction: f32) -> Self;
}

impl<T: Interpolate> Interpolate for Option<T> {
    fn interpolate(self, to: Self, fraction: f32) -> Self {
        to.map(|to| self.map_or(to, |from| from.interpolate(to, fraction)))
    }
}

impl Interpolate for Vec3 {
    fn interpolate(self, to: Self, fraction: f32) -> Self {
        self.lerp(to, fraction)
    }
}

/// The latest samples of one value, sorted by time whatever the order of their arrival.
pub struct InterpolationBuffer<T> {
    samples: VecDeque<(f64, T)>,
}

impl<T> Default for InterpolationBuffer<T> {
    fn default() -> Self {
        Self { samples: VecDeque::with_capacity(MAX_SAMPLE_COUNT + 1) }
    }
}

impl<T: Interpolate> InterpolationBuffer<T> {
    /// Adds `sample`, and discards the oldest one if the buffer is full.
    pub fn insert_sample(&mut self, time: f64, sample: T) {
        self.samples.insert(self.find_index_after(time), (time, sample));
        if self.samples.len() > MAX_SAMPLE_COUNT {
            self.samples.pop_front();
        }
    }

    /// Interpolates the value at `time`, without extrapolating. Returns `None` if the buffer is empty.
    pub fn sample_at(&self, time: f64) -> Option<T> {
        let next_index = self.find_index_after(time);
        match (self.samples.get(next_index.wrapping_sub(1)), self.samples.get(next_index)) {
            (Some((start, from)), Some((end, to))) => {
                Some(from.interpolate(*to, ((time - start) / (end - start)) as f32))
            }
            (before, after) => before.or(after).map(|(_, sample)| *sample),
        }
    }

    fn find_index_after(&self, time: f64) -> usize {
        self.samples.partition_point(|(sample_time, _)| *sample_time <= time)
    }
}

#[derive(Clone, Copy)]
struct PlaybackDelay {
    /// Local time minus playback time.
    seconds: f64,
    /// The local time at which `seconds` was computed.
    updated_at: f64,
}

/// Chooses the remote time to play back, late enough that the next sample has usually arrived.
#[derive(Default)]
pub struct InterpolationClock {
    /// Local time minus remote time, estimated from the recent message with the lowest latency.
    offset: Option<f64>,
    jitter: f64,
    delay: Option<PlaybackDelay>,
}

impl InterpolationClock {
    /// Records that a message with the timestamp `remote_time` arrived at `local_time`.
    pub fn record_timestamp(&mut self, remote_time: f64, local_time: f64) {
        let measured = local_time - remote_time;
        let offset = match self.offset {
            Some(previous) if measured - previous < OFFSET_RESET_SECONDS => {
                measured.min(previous + (measured - previous) * SMOOTHING_FACTOR)
            }
            _ => measured,
        };
        self.jitter += ((measured - offset).min(MAX_JITTER_SECONDS) - self.jitter) * SMOOTHING_FACTOR;
        self.offset = Some(offset);
    }

    /// The latest remote timestamp that could have arrived by `local_time`.
    pub fn latest_remote_time(&self, local_time: f64) -> f64 {
        local_time - self.offset.unwrap_or(0.0)
    }

    /// Returns the remote time to play back at `local_time`. It converges on [`Self::latest_remote_time`] minus `margin`
    /// and twice the jitter.
    pub fn advance_playback_time(&mut self, local_time: f64, margin: f64) -> f64 {
        let target = self.offset.unwrap_or(0.0) + margin + 2.0 * self.jitter;
        let seconds = match self.delay {
            Some(delay) if (target - delay.seconds).abs() < DELAY_RESET_SECONDS => {
                let max_step = (local_time - delay.updated_at).abs() * MAX_RATE_ADJUSTMENT;
                delay.seconds + (target - delay.seconds).clamp(-max_step, max_step)
            }
            _ => target,
        };
        self.delay = Some(PlaybackDelay { seconds, updated_at: local_time });
        local_time - seconds
    }
}

#[cfg(test)]
mod tests {
    use super::{InterpolationBuffer, InterpolationClock};
    use glam::Vec3;

    #[test]
    fn buffer_sorts_samples_and_does_not_extrapolate() {
        let mut buffer = InterpolationBuffer::default();
        assert_eq!(buffer.sample_at(0.0), None);
        buffer.insert_sample(2.0, Vec3::X);
        buffer.insert_sample(1.0, Vec3::ZERO);
        assert_eq!(buffer.sample_at(0.0), Some(Vec3::ZERO));
        assert_eq!(buffer.sample_at(1.5), Some(Vec3::X * 0.5));
        assert_eq!(buffer.sample_at(3.0), Some(Vec3::X));
    }

    #[test]
    fn clock_adopts_a_lower_latency_immediately() {
        let mut clock = InterpolationClock::default();
        clock.record_timestamp(0.0, 10.5);
        clock.record_timestamp(1.0, 11.25);
        assert_eq!(clock.latest_remote_time(12.25), 2.0);
    }
}
