//! [`PoseHistory`] is a hand's recent path, without the stale poses, jumps and wrong velocities that tracking adds to
//! it.
//!
//! Each sample is compared with a prediction from the samples before it. The prediction can be the wrong one of the
//! two, so it overrules samples for a bounded time only: then the history is discarded.

use super::pose_sample::{PoseSample, Velocity, compute_rotation_vector};
use super::throw;
use crate::table::Pose;
use glam::{Quat, Vec3};
use std::collections::VecDeque;

/// A speed from positions spans at least this many seconds, to average out tracking noise.
const VELOCITY_WINDOW_SECONDS: f64 = 0.02;
/// Older samples are dropped, as long as `MIN_SAMPLE_COUNT` remain.
const HISTORY_SECONDS: f64 = 0.3;
const MIN_SAMPLE_COUNT: usize = 6;
/// An upper bound for the acceleration of a hand at rest, in m/s².
const MAX_REST_ACCELERATION: f32 = 60.0;
/// The bound increases by this much for each m/s of speed.
const MAX_ACCELERATION_PER_SPEED: f32 = 25.0;
/// An upper bound for the noise in a tracked position, in metres.
const POSITION_NOISE: f32 = 0.014;
/// The same bound for a measured velocity in m/s, and for an orientation in radians.
const VELOCITY_NOISE: f32 = 0.25;
const ROTATION_NOISE: f32 = 0.2;
/// Upper bounds for a hand, in m/s, rad/s and rad/s².
const MAX_SPEED: f32 = 20.0;
const MAX_ANGULAR_SPEED: f32 = 100.0;
const MAX_ANGULAR_ACCELERATION: f32 = 1200.0;
/// Seconds for which an exactly repeated pose is a tracking dropout. After that the hand has stopped.
const MAX_REPEAT_DURATION: f32 = 0.07;
/// Seconds for which consecutive samples may be treated as jumps.
const MAX_JUMP_DURATION: f64 = 0.035;
/// Samples more than this many seconds apart do not belong to one throw.
const MAX_THROW_INTERVAL: f64 = 0.2;
/// Samples more than this many seconds apart do not belong to one path.
const MAX_INTERVAL: f32 = 0.6;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum SampleOutcome {
    Moved,
    /// The timestamp repeats, or the pose of a moving hand does. The sample was ignored.
    Stale,
    /// This much of the step was a tracking jump, not motion.
    Jumped(Vec3),
    /// The sample is the first of a new path.
    Started,
}

#[derive(Default)]
pub(super) struct PoseHistory {
    samples: VecDeque<PoseSample>,
    /// The time of the first of the consecutive jumps that end at the last sample.
    jumping_since: Option<f64>,
    /// The only step in `samples` may be a jump. The next sample decides.
    is_unconfirmed: bool,
}

/// The largest acceleration of a hand that moves at `velocity`, in m/s².
fn compute_max_acceleration(velocity: Vec3) -> f32 {
    MAX_REST_ACCELERATION + MAX_ACCELERATION_PER_SPEED * velocity.length().min(MAX_SPEED)
}

impl PoseHistory {
    pub(super) fn clear(&mut self) {
        self.samples.clear();
        self.jumping_since = None;
        self.is_unconfirmed = false;
    }

    /// Appends `sample`. Its pose must be finite and its time must not decrease, but its measured velocity may hold any
    /// value.
    pub(super) fn push(&mut self, mut sample: PoseSample) -> SampleOutcome {
        // A runtime with no measurement may give zero. NaN fails both bounds.
        sample.measured_velocity = sample.measured_velocity.filter(|Velocity { linear, angular }| {
            *linear != Vec3::ZERO && linear.length() <= MAX_SPEED && angular.length() <= MAX_ANGULAR_SPEED
        });
        let Some(&last) = self.samples.back() else { return self.restart(sample) };
        let dt = (sample.time - last.time) as f32;
        let is_moving = sample.measured_velocity.is_some() || self.velocity_at(0) != Vec3::ZERO;
        let is_repeat = is_moving && last.pose == sample.pose;
        if dt <= 0.0 || (is_repeat && dt < MAX_REPEAT_DURATION) {
            return SampleOutcome::Stale;
        }
        if is_repeat || dt > MAX_INTERVAL {
            return self.restart(sample);
        }
        if !self.is_measurement_consistent(&sample, dt) {
            sample.measured_velocity = None;
        }
        let outcome = match self.detect_jump(&last, &sample) {
            Some(jump) => self.remove_jump(jump, &mut sample),
            None => {
                self.jumping_since = None;
                self.is_unconfirmed = false;
                SampleOutcome::Moved
            }
        };
        self.samples.push_back(sample);
        while self.samples.len() > MIN_SAMPLE_COUNT && sample.time - self.samples[0].time > HISTORY_SECONDS {
            self.samples.pop_front();
        }
        outcome
    }

    fn restart(&mut self, sample: PoseSample) -> SampleOutcome {
        self.clear();
        self.samples.push_back(sample);
        SampleOutcome::Started
    }

    /// Whether the measured velocity of a new sample agrees with the previous velocity or with the positions.
    fn is_measurement_consistent(&self, sample: &PoseSample, dt: f32) -> bool {
        let Some(Velocity { linear, .. }) = sample.measured_velocity else { return true };
        [self.velocity_at(0), self.derive_velocity(sample)]
            .into_iter()
            .any(|expected| linear.distance(expected) <= VELOCITY_NOISE + compute_max_acceleration(expected) * dt)
    }

    /// The translation and rotation by which `sample` misses the prediction, if no hand could move like that.
    fn detect_jump(&self, last: &PoseSample, sample: &PoseSample) -> Option<Pose> {
        let dt = (sample.time - last.time) as f32;
        let velocity = sample.measured_velocity.map_or_else(|| self.velocity_at(0), |velocity| velocity.linear);
        let velocity = velocity.clamp_length_max(MAX_SPEED);
        let translation = sample.pose.position - last.pose.position - velocity * dt;
        // Where frame times are irregular, a pose can be up to a frame older or newer than its timestamp.
        let interval_count = self.samples.len().saturating_sub(1).max(1);
        let mean_interval = (last.time - self.samples[0].time) as f32 / interval_count as f32;
        let timing_error = (dt - mean_interval).abs().min(mean_interval);
        let max_distance = POSITION_NOISE
            + compute_max_acceleration(velocity) * dt * (dt + VELOCITY_WINDOW_SECONDS as f32) / 2.0
            + velocity.length() * timing_error;

        let angular_velocity = self.find_window_start(last).map_or(Vec3::ZERO, |from| {
            compute_rotation_vector(from.pose.rotation, last.pose.rotation) / (last.time - from.time) as f32
        });
        let predicted_rotation = Quat::from_scaled_axis(angular_velocity * dt) * last.pose.rotation;
        let rotation = compute_rotation_vector(predicted_rotation, sample.pose.rotation);
        let max_angle = ROTATION_NOISE
            + MAX_ANGULAR_ACCELERATION * dt * (dt + VELOCITY_WINDOW_SECONDS as f32) / 2.0
            + angular_velocity.length() * timing_error;

        (translation.length() > max_distance || rotation.length() > max_angle)
            .then(|| Pose::new(translation, Quat::from_scaled_axis(rotation)))
    }

    /// Moves the history by `jump` to meet `sample`. If the history is too short to trust, or has been contradicted
    /// for `MAX_JUMP_DURATION`, keeps only its last pose.
    fn remove_jump(&mut self, jump: Pose, sample: &mut PoseSample) -> SampleOutcome {
        let start_time = *self.jumping_since.get_or_insert(sample.time);
        if self.samples.len() > 2 && sample.time - start_time <= MAX_JUMP_DURATION {
            for earlier in &mut self.samples {
                earlier.pose.position += jump.position;
                earlier.pose.rotation = (jump.rotation * earlier.pose.rotation).normalize();
            }
            return SampleOutcome::Jumped(jump.position);
        }
        self.samples.drain(..self.samples.len() - 1);
        self.samples[0].measured_velocity = None;
        sample.measured_velocity = None;
        self.is_unconfirmed = true;
        SampleOutcome::Jumped(sample.pose.position - self.samples[0].pose.position)
    }

    /// The positions of the last two samples, oldest first.
    pub(super) fn last_segment(&self) -> Option<[Vec3; 2]> {
        Some([self.samples.iter().nth_back(1)?.pose.position, self.samples.back()?.pose.position])
    }

    /// Estimates the velocity of a swipe. It is zero unless the previous sample moved the same way, because at a low
    /// sample rate one long step may be a tracking jump.
    pub(super) fn estimate_swipe_velocity(&self) -> Vec3 {
        let Some(last) = self.samples.back() else { return Vec3::ZERO };
        let velocity = self.velocity_at(0);
        if last.measured_velocity.is_some() {
            // One measurement can be an outlier, so closely spaced positions must support most of its speed.
            let is_dense = self
                .samples
                .iter()
                .nth_back(1)
                .is_some_and(|previous| last.time - previous.time < VELOCITY_WINDOW_SECONDS);
            return if is_dense {
                velocity.clamp_length_max(self.derive_velocity(last).length() * 1.4)
            } else {
                velocity
            };
        }
        if self.velocity_at(1).dot(velocity) <= 0.25 * velocity.length_squared() {
            return Vec3::ZERO;
        }
        // A speed from positions is half a window old, and a hand that is braking for a piece has slowed since.
        let window_age =
            self.samples.iter().rev().position(|sample| last.time - sample.time >= VELOCITY_WINDOW_SECONDS);
        let speed_loss = window_age.map_or(0.0, |age| self.velocity_at(age).length() - velocity.length());
        velocity.clamp_length_max((velocity.length() - speed_loss / 2.0).max(0.0))
    }

    /// The linear velocity `age` samples before the last one, or zero if there is no such sample.
    fn velocity_at(&self, age: usize) -> Vec3 {
        let Some(to) = self.samples.iter().nth_back(age) else { return Vec3::ZERO };
        to.measured_velocity.map_or_else(|| self.derive_velocity(to), |velocity| velocity.linear)
    }

    /// The mean velocity over the `VELOCITY_WINDOW_SECONDS` before `to`, from positions.
    fn derive_velocity(&self, to: &PoseSample) -> Vec3 {
        self.find_window_start(to)
            .map_or(Vec3::ZERO, |from| (to.pose.position - from.pose.position) / (to.time - from.time) as f32)
    }

    /// The latest sample that is at least `VELOCITY_WINDOW_SECONDS` older than `to`, or else the oldest one before it.
    fn find_window_start(&self, to: &PoseSample) -> Option<&PoseSample> {
        let oldest = self.samples.front().filter(|oldest| oldest.time < to.time);
        self.samples.iter().rfind(|from| to.time - from.time >= VELOCITY_WINDOW_SECONDS).or(oldest)
    }

    /// Estimates the velocity of a piece that is released now from `lever`, an offset in the hand's own frame.
    pub(super) fn estimate_release_velocity(&self, lever: Vec3) -> Velocity {
        if self.is_unconfirmed {
            return Velocity::default();
        }
        let follows_gap = |index: &usize| self.samples[*index].time - self.samples[index - 1].time > MAX_THROW_INTERVAL;
        let start = (1..self.samples.len()).rfind(follows_gap).unwrap_or(0);
        throw::estimate_release_velocity(self.samples.range(start..), lever)
    }
}
