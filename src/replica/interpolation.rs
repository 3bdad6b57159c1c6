//! [`PoseInterpolator`] turns the host's pose samples of one piece into smooth motion. A discontinuity, or a change of
//! [`PoseSource`], becomes an error that decays over a fraction of a second.

use crate::table::Pose;
use glam::{Quat, Vec3};

const SAMPLE_COUNT: usize = 8;
/// A gap between samples means that the piece was at rest if it exceeds both of these limits.
const MAX_GAP_INTERVALS: f64 = 3.5;
const MAX_GAP_SECONDS: f64 = 0.09;

/// What determines a piece's target pose.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum PoseSource {
    Host,
    Attached,
    /// Held by the viewer's hand with this index.
    Held(u8),
    Thrown,
    /// A card in a fan. A change to any field starts a correction, which animates the card to its new pose.
    Fan {
        /// The card's index, plus `card_count` while it is shown to all.
        slot: usize,
        card_count: usize,
        /// Whether the viewer's fan override, or the lack of one, matches this fan. It changes when the fan moves
        /// between the seat and the off hand.
        matches_override: bool,
    },
}

#[derive(Clone, Copy)]
struct TimedPose {
    host_time: f64,
    pose: Pose,
}

pub(crate) struct PoseInterpolator {
    source: Option<PoseSource>,
    has_discontinuity: bool,
    render_pose: Pose,
    correction: Option<ErrorCorrection>,
    /// Oldest first.
    samples: [TimedPose; SAMPLE_COUNT],
}

/// The offset of the render pose from its target at `start_time`, which decays to zero.
struct ErrorCorrection {
    position_error: Vec3,
    rotation_error: Quat,
    start_time: f64,
    duration_seconds: f32,
}

impl PoseInterpolator {
    pub(crate) fn new(pose: Pose) -> Self {
        Self {
            samples: [TimedPose { host_time: 0.0, pose }; SAMPLE_COUNT],
            source: None,
            has_discontinuity: false,
            render_pose: pose,
            correction: None,
        }
    }

    /// Applies a pose that the rules set. It is a discontinuity unless it continues the piece's current motion.
    /// `sample_interval` is the usual time between samples, in seconds.
    pub(crate) fn apply_pose_change(&mut self, host_time: f64, pose: Pose, sample_interval: f64) {
        let [.., previous, last] = self.samples;
        let speed = previous.pose.position.distance(last.pose.position) / (last.host_time - previous.host_time) as f32;
        let elapsed = host_time - last.host_time;
        let max_distance = (speed * 2.0 + 0.05) * elapsed as f32;
        let is_moving =
            previous.pose != last.pose && previous.host_time < last.host_time && elapsed < 3.0 * sample_interval;
        let is_same_side_up = last.pose.up().dot(pose.up()) > -0.9;
        if is_moving && is_same_side_up && last.pose.position.distance(pose.position) <= max_distance {
            self.push_sample(host_time, pose, sample_interval);
        } else {
            self.has_discontinuity |= pose != last.pose;
            self.samples = [TimedPose { host_time, pose }; SAMPLE_COUNT];
        }
    }

    /// Appends a sample of continuous motion. A sample that is older than the last one is ignored.
    pub(crate) fn push_sample(&mut self, host_time: f64, pose: Pose, sample_interval: f64) {
        let last = self.samples[SAMPLE_COUNT - 1];
        if host_time < last.host_time {
            return;
        }
        if host_time - last.host_time > (MAX_GAP_INTERVALS * sample_interval).max(MAX_GAP_SECONDS) {
            // The piece was at rest until one interval before this sample.
            self.append_sample(TimedPose { host_time: host_time - sample_interval, pose: last.pose });
        }
        self.append_sample(TimedPose { host_time, pose });
    }

    fn append_sample(&mut self, sample: TimedPose) {
        self.samples.rotate_left(1);
        self.samples[SAMPLE_COUNT - 1] = sample;
    }

    /// Returns true if the render pose will not change after `host_time` without a new sample.
    pub(crate) fn is_settled(&self, host_time: f64) -> bool {
        self.source == Some(PoseSource::Host)
            && self.correction.is_none()
            && self.samples[SAMPLE_COUNT - 1].host_time <= host_time
    }

    /// Interpolates the samples at `host_time`. It never extrapolates.
    pub(crate) fn sample_at(&self, host_time: f64) -> Pose {
        let Some(index) = self.samples.iter().rposition(|sample| sample.host_time <= host_time) else {
            return self.samples[0].pose;
        };
        let start = self.samples[index];
        let Some(end) = self.samples.get(index + 1) else { return start.pose };
        start.pose.lerp(end.pose, ((host_time - start.host_time) / (end.host_time - start.host_time)) as f32)
    }

    /// Returns the pose to draw at the local time `now`: `target` plus the remaining error. `size` is the piece's.
    pub(crate) fn smooth_pose(&mut self, source: PoseSource, target: Pose, size: Vec3, now: f64) -> Pose {
        let previous_source = self.source.replace(source);
        let had_discontinuity = std::mem::take(&mut self.has_discontinuity);
        let is_discontinuous = (had_discontinuity && source == PoseSource::Host) || previous_source != Some(source);
        // A piece that arrives already held replaces its provisional card, which was drawn at the same pose.
        let replaces_provisional = matches!(source, PoseSource::Held(_)) && previous_source.is_none();
        if is_discontinuous && self.render_pose != target && !replaces_provisional {
            let position_error = self.render_pose.position - target.position;
            self.correction = Some(ErrorCorrection {
                position_error,
                rotation_error: self.render_pose.rotation * target.rotation.inverse(),
                start_time: now,
                duration_seconds: compute_correction_seconds(previous_source, source, position_error.length()),
            });
        }
        self.render_pose = target;
        if let Some(correction) = &self.correction {
            let progress = ((now - correction.start_time) as f32 / correction.duration_seconds).min(1.0);
            let remaining = (1.0 - progress).powi(2);
            let rotation_error = Quat::IDENTITY.slerp(correction.rotation_error, remaining);
            self.render_pose =
                Pose::new(target.position + correction.position_error * remaining, rotation_error * target.rotation);
            if source == PoseSource::Host {
                // Lift a card that is flipping, so that it does not intersect the table.
                let extra_height = self.render_pose.aabb_half_extents(size).y - target.aabb_half_extents(size).y;
                self.render_pose.position.y += extra_height.max(0.0) * remaining.sqrt();
            }
            if progress >= 1.0 {
                self.correction = None;
            }
        }
        self.render_pose
    }
}

/// Returns the duration of a correction over `distance` metres.
fn compute_correction_seconds(previous_source: Option<PoseSource>, source: PoseSource, distance: f32) -> f32 {
    match (previous_source, source) {
        (_, PoseSource::Held(_)) => 0.06,
        (Some(PoseSource::Thrown), _) => (0.16 + distance).min(0.35),
        _ => (0.16 + distance * 0.25).min(0.4),
    }
}

#[cfg(test)]
mod tests {
    use super::{Pose, PoseInterpolator, Vec3};

    #[test]
    fn motion_after_a_rest_starts_one_interval_before_its_first_sample() {
        let mut interpolator = PoseInterpolator::new(Pose::IDENTITY);
        interpolator.push_sample(10.0, Pose::from_position(Vec3::X), 0.5);
        for (host_time, expected_x) in [(9.0, 0.0), (9.75, 0.5), (11.0, 1.0)] {
            assert!((interpolator.sample_at(host_time).position.x - expected_x).abs() < 1e-6, "at {host_time} s");
        }
    }
}
