//! Generates synthetic hand motion. A [`HandMotion`] is the true trajectory, and a [`SimulatedTracker`] samples it with
//! noise and faults. Units are metres and seconds, and the table's surface is at y = 0. Seeded tests depend on the
//! order in which values are drawn from the [`TraceRng`].

use baize::table::Pose;
use glam::{Quat, Vec3, vec3};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use std::f32::consts::{PI, TAU};
use std::ops::Range;

pub(crate) struct TraceRng(pub ChaCha8Rng);

impl TraceRng {
    pub(crate) fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    pub(crate) fn sample_range(&mut self, range: Range<f32>) -> f32 {
        self.0.random_range(range)
    }

    pub(crate) fn choose_item<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.random_range(0..choices.len())]
    }

    /// Samples each axis from a normal distribution with the standard deviation `deviation`.
    pub(crate) fn sample_gaussian(&mut self, deviation: f32) -> Vec3 {
        Vec3::from(
            [0; 3].map(|_| (-2.0 * self.sample_range(1e-9..1.0).ln()).sqrt() * self.sample_range(0.0..TAU).cos()),
        ) * deviation
    }

    pub(crate) fn sample_horizontal_direction(&mut self) -> Vec3 {
        Quat::from_rotation_y(self.sample_range(0.0..TAU)) * Vec3::X
    }

    /// Returns a random mapping from the fraction of a stroke's time to the fraction of its distance. Its derivative is
    /// a skewed bell curve.
    fn sample_easing_curve(&mut self) -> impl Fn(f32) -> f32 + use<> {
        let skew = self.sample_range(0.8..1.25);
        let roundness = self.sample_range(0.0..1.0);
        move |time: f32| {
            let t = time.clamp(0.0, 1.0).powf(skew);
            let minimum_jerk = t.powi(3) * (10.0 - 15.0 * t + 6.0 * t * t);
            minimum_jerk + (t - (TAU * t).sin() / TAU - minimum_jerk) * roundness
        }
    }
}

/// The true motion of a hand, before tracking.
pub(crate) struct HandMotion {
    pub trajectory: Box<dyn Fn(f32) -> Pose>,
    pub duration_seconds: f32,
    /// When the fingers are closed.
    pub closed_interval: Range<f32>,
}

/// Every motion waits this long before it starts, and a hand that holds something closes in that time.
const START_DELAY_SECONDS: f32 = 0.25;
const GRIP_START_SECONDS: f32 = 0.12;

/// One stroke of a path through waypoints.
struct PathSegment<Easing> {
    start_time: f32,
    duration: f32,
    displacement: Vec3,
    arc_height: f32,
    easing: Easing,
}

impl HandMotion {
    /// The linear and angular velocity at `time`.
    pub(crate) fn velocity_at(&self, time: f32) -> (Vec3, Vec3) {
        let before = (self.trajectory)(time - 0.002);
        let after = (self.trajectory)(time + 0.002);
        let rotation = after.rotation * before.rotation.inverse();
        ((after.position - before.position) / 0.004, rotation.xyz() * 2.0 * rotation.w.signum() / 0.004)
    }

    /// Lifts from `from`, then swings along an arc. Also returns the time of peak speed, which is the intended release.
    pub(crate) fn generate_throw(rng: &mut TraceRng, from: Vec3) -> (Self, f32) {
        let lift = rng.sample_easing_curve();
        let swing = rng.sample_easing_curve();
        let seconds = rng.sample_range(0.25..0.5);
        let length = rng.sample_range(0.3..0.75);
        let radius = rng.sample_range(0.3..0.7);
        let swing_plane =
            Quat::from_rotation_y(rng.sample_range(-0.6..0.6)) * Quat::from_rotation_z(rng.sample_range(-1.2..1.2));
        let start = START_DELAY_SECONDS + 0.6;
        let wrist_gain = rng.sample_range(1.0..1.8);
        let path = move |time: f32| {
            let angle = (swing((time - start) / seconds) - 0.5) * length / radius;
            let on_arc = |angle: f32| swing_plane * Quat::from_rotation_x(angle) * Vec3::NEG_Y * radius;
            let raised = Vec3::Y * 0.3 * lift((time - START_DELAY_SECONDS) / 0.5) + on_arc(angle)
                - on_arc(-0.5 * length / radius);
            Pose::new(
                from + raised,
                Quat::from_axis_angle(swing_plane * Vec3::X, (angle + 0.5 * length / radius) * wrist_gain),
            )
        };
        let mut motion =
            Self { trajectory: Box::new(path), duration_seconds: start + seconds + 0.2, closed_interval: 0.0..0.0 };
        let speed = |time: &f32| motion.velocity_at(*time).0.length();
        let peak =
            (0..500).map(|step| start + seconds * step as f32 / 500.0).max_by(|a, b| speed(a).total_cmp(&speed(b)));
        motion.closed_interval = GRIP_START_SECONDS..peak.unwrap() + rng.sample_range(0.0..0.06);
        (motion, peak.unwrap())
    }

    /// Lifts from `from`, then oscillates for 2.5 to 4.5 cycles.
    pub(crate) fn generate_shake(rng: &mut TraceRng, from: Vec3) -> Self {
        let lift = rng.sample_easing_curve();
        let direction = rng.sample_gaussian(1.0).normalize();
        let lateral = rng.sample_gaussian(0.15);
        let frequency = rng.sample_range(2.5..6.0);
        let amplitude = rng.sample_range(0.03..0.08);
        let cycles = rng.sample_range(2.5..4.5);
        let start = START_DELAY_SECONDS + 0.55;
        let amplitude = amplitude.min(1.5 / frequency / frequency);
        let path = move |time: f32| {
            let phase = ((time - start) * frequency).clamp(0.0, cycles);
            let envelope = (phase.min(cycles - phase) * 2.0).min(1.0);
            let swing = (direction * (phase * TAU).sin() + lateral * (phase * TAU).cos())
                * amplitude
                * (envelope * PI / 2.0).sin();
            Pose::from_position(from + Vec3::Y * 0.2 * lift((time - START_DELAY_SECONDS) / 0.5) + swing)
        };
        let seconds = start + cycles / frequency + 0.2;
        Self {
            trajectory: Box::new(path),
            duration_seconds: seconds,
            closed_interval: GRIP_START_SECONDS..seconds + 1.0,
        }
    }

    /// Swipes an open hand through `piece`. Also returns the velocity at the contact.
    pub(crate) fn generate_flick(rng: &mut TraceRng, piece: Vec3) -> (Self, Vec3) {
        let stroke = rng.sample_easing_curve();
        let direction = (rng.sample_horizontal_direction() + Vec3::Y * rng.sample_range(-0.1..0.02)).normalize();
        let length = rng.sample_range(0.14..0.35);
        let speed = rng.sample_range(1.3..3.0);
        let seconds = (length * 1.9 / speed).max(speed * 0.055);
        let contact_fraction = rng.sample_range(0.35..0.6);
        let contact_point = piece + rng.sample_gaussian(0.002);
        let contact_time =
            (0..200).map(|step| step as f32 / 200.0).find(|time| stroke(*time) >= contact_fraction).unwrap();
        let path = move |time: f32| {
            Pose::from_position(
                contact_point
                    + direction * length * (stroke((time - START_DELAY_SECONDS) / seconds) - contact_fraction),
            )
        };
        let motion = Self {
            trajectory: Box::new(path),
            duration_seconds: START_DELAY_SECONDS + seconds + 0.2,
            closed_interval: 0.0..0.0,
        };
        let velocity = motion.velocity_at(START_DELAY_SECONDS + contact_time * seconds).0;
        (motion, velocity)
    }

    /// Moves through `points` in low arcs. It misses each point slightly, corrects, and may pause.
    fn generate_waypoint_path(rng: &mut TraceRng, points: &[Vec3]) -> Self {
        let mut segments = Vec::new();
        let mut start = START_DELAY_SECONDS;
        let first = points[0];
        for pair in points.windows(2) {
            let displacement = pair[1] - pair[0];
            let seconds = rng.sample_range(0.3..0.6) + displacement.length() * rng.sample_range(0.2..0.7);
            let overshoot = displacement * rng.sample_range(-0.04..0.04);
            segments.push(PathSegment {
                start_time: start,
                duration: seconds,
                displacement: displacement + overshoot,
                arc_height: rng.sample_range(0.01..0.1).min(displacement.length() / 2.0),
                easing: rng.sample_easing_curve(),
            });
            segments.push(PathSegment {
                start_time: start + seconds * 0.85,
                duration: 0.2,
                displacement: -overshoot,
                arc_height: 0.0,
                easing: rng.sample_easing_curve(),
            });
            start += seconds + rng.sample_range(0.0..0.3);
        }
        let path = move |time: f32| {
            let moved = segments.iter().map(|segment| {
                let progress = (segment.easing)((time - segment.start_time) / segment.duration);
                segment.displacement * progress + Vec3::Y * segment.arc_height * (progress * PI).sin()
            });
            Pose::from_position(first + moved.sum::<Vec3>())
        };
        Self { trajectory: Box::new(path), duration_seconds: start + 0.5, closed_interval: 0.0..0.0 }
    }

    /// Reaches for `piece` and takes it.
    pub(crate) fn generate_reach(rng: &mut TraceRng, piece: Vec3) -> Self {
        let from = piece
            + rng.sample_horizontal_direction() * rng.sample_range(0.15..0.55)
            + Vec3::Y * rng.sample_range(0.02..0.25);
        let motion = Self::generate_waypoint_path(rng, &[from, piece]);
        Self { closed_interval: motion.duration_seconds - 0.4..motion.duration_seconds + 1.0, ..motion }
    }

    /// Carries `piece` through up to four random waypoints, releases it at `height` and retreats.
    pub(crate) fn generate_drag(rng: &mut TraceRng, piece: Vec3, height: f32) -> Self {
        let mut points = vec![piece];
        points.extend((0..rng.choose_item(&[0, 1, 2, 4])).map(|_| piece + rng.sample_gaussian(0.15).with_y(0.06)));
        points.push(piece + rng.sample_gaussian(0.15).with_y(height));
        let motion = Self::generate_waypoint_path(rng, &points);
        let retreat_easing = rng.sample_easing_curve();
        let release_time = motion.duration_seconds - 0.35;
        let retreat_offset = vec3(0.0, rng.sample_range(0.05..0.2), 0.3);
        let path = move |time: f32| {
            Pose::from_position(
                (motion.trajectory)(time).position
                    + retreat_offset * retreat_easing((time - release_time - 0.05) / 0.45),
            )
        };
        Self {
            trajectory: Box::new(path),
            duration_seconds: release_time + 0.7,
            closed_interval: GRIP_START_SECONDS..release_time,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct TrackingSample {
    pub time: f32,
    /// `None` while tracking is lost.
    pub pose: Option<Pose>,
    /// A controller measures it; a camera that tracks a bare hand does not.
    pub velocity: Option<(Vec3, Vec3)>,
    pub is_closed: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct SimulatedTracker {
    pub sample_rate: f32,
    pub is_bare_hand: bool,
    /// The rate of dropouts. Jumps are half as frequent.
    pub faults_per_second: f32,
}

impl SimulatedTracker {
    pub(crate) fn random(rng: &mut TraceRng) -> Self {
        Self {
            sample_rate: rng.choose_item(&[72.0, 80.0, 90.0, 120.0]),
            is_bare_hand: rng.choose_item(&[false, true]),
            faults_per_second: 0.3,
        }
    }

    /// Samples `motion` with 8 to 12 Hz tremor, noise, dropouts of up to 50 ms that lose or repeat the pose, and, above
    /// the table, jumps of about 6 cm that last up to 100 ms.
    pub(crate) fn record_motion(self, rng: &mut TraceRng, motion: &HandMotion) -> Vec<TrackingSample> {
        let tremor = rng.sample_gaussian(0.0003);
        let tremor_frequency = rng.sample_range(8.0..12.0) * TAU;
        let noise = if self.is_bare_hand { 0.0012 } else { 0.0003 };
        let start = rng.sample_range(0.0..1.0);
        let mut samples = Vec::<TrackingSample>::new();
        let mut dropout_end = 0.0;
        let mut dropout_repeats_pose = false;
        let mut jump_end = 0.0;
        let mut jump_offset = Vec3::ZERO;
        for index in 0..(motion.duration_seconds * self.sample_rate) as usize {
            let time = (index as f32 + start) / self.sample_rate;
            let mut pose = (motion.trajectory)(time);
            let (linear, angular) = motion.velocity_at(time);
            match rng.sample_range(0.0..self.sample_rate) / self.faults_per_second {
                _ if time < START_DELAY_SECONDS => {}
                ..1.0 => {
                    dropout_end = time + rng.sample_range(0.0..0.05);
                    dropout_repeats_pose = rng.choose_item(&[false, true]);
                }
                ..1.5 if pose.position.y > 0.15 => {
                    jump_end = time + rng.sample_range(0.0..0.1);
                    jump_offset = rng.sample_gaussian(0.04);
                }
                _ => {}
            }
            pose.position += tremor * (time * tremor_frequency).sin() + rng.sample_gaussian(noise);
            pose.position += if time <= jump_end { jump_offset } else { Vec3::ZERO };
            pose.rotation = Quat::from_scaled_axis(rng.sample_gaussian(noise * 8.0)) * pose.rotation;
            let linear =
                linear + tremor * tremor_frequency * (time * tremor_frequency).cos() + rng.sample_gaussian(0.04);
            let velocity = (!self.is_bare_hand).then(|| (linear, angular + rng.sample_gaussian(0.1)));
            let sample =
                TrackingSample { time, pose: Some(pose), velocity, is_closed: motion.closed_interval.contains(&time) };
            samples.push(match samples.last() {
                Some(last) if time <= dropout_end => {
                    TrackingSample { time, pose: last.pose.filter(|_| dropout_repeats_pose), ..*last }
                }
                _ => sample,
            });
        }
        samples
    }
}
