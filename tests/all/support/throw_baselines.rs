//! Compares Baize's release velocity with published estimators, on the same synthetic traces.

use super::client_harness::{ClientHarness, OPEN_CURLS};
use super::hand_traces::{HandMotion, SimulatedTracker, TraceRng, TrackingSample};
use glam::Vec3;
use std::ops::Range;

pub(crate) const ESTIMATOR_NAMES: [&str; 5] = ["Baize", "Valve, default", "Valve, advanced", "Unity", "Meta"];

#[derive(Clone, Copy)]
struct VelocitySample {
    time: f32,
    position: Vec3,
    /// The runtime's measurement if there is one, and otherwise the difference from the previous sample.
    velocity: Vec3,
}

fn compute_mean(velocities: impl ExactSizeIterator<Item = Vec3>) -> Vec3 {
    let count = velocities.len() as f32;
    velocities.sum::<Vec3>() / count
}

/// The velocity 11 ms before the release.
fn estimate_valve_default(samples: &[VelocitySample]) -> Vec3 {
    let time = samples[samples.len() - 1].time - 0.011;
    let pair = samples.windows(2).rfind(|pair| pair[0].time <= time).unwrap();
    pair[0].velocity.lerp(pair[1].velocity, (time - pair[0].time) / (pair[1].time - pair[0].time))
}

/// The fastest of the last ten frames, averaged over two.
fn estimate_valve_advanced(samples: &[VelocitySample]) -> Vec3 {
    let pair = samples[samples.len() - 11..]
        .windows(2)
        .max_by(|a, b| a[1].velocity.length().total_cmp(&b[1].velocity.length()))
        .unwrap();
    compute_mean(pair.iter().map(|sample| sample.velocity))
}

/// The mean of up to twenty frames within a quarter of a second.
fn estimate_unity(samples: &[VelocitySample]) -> Vec3 {
    let first =
        samples.partition_point(|sample| sample.time < samples[samples.len() - 1].time - 0.25).max(samples.len() - 20);
    compute_mean(samples[first..].iter().map(|sample| sample.velocity))
}

/// Of the lines through two of the last ten poses, the one that the others lie nearest to.
fn estimate_meta(samples: &[VelocitySample]) -> Vec3 {
    let poses = &samples[samples.len() - 10..];
    let lines = (0..10).flat_map(|to| (0..to).map(move |from| (poses[from], poses[to])));
    let scored = lines.map(|(from, to)| {
        let velocity = (to.position - from.position) / (to.time - from.time);
        (
            poses
                .iter()
                .map(|sample| sample.position.distance(from.position + velocity * (sample.time - from.time)).min(0.01))
                .sum::<f32>(),
            velocity,
        )
    });
    scored.min_by(|(a, _), (b, _)| a.total_cmp(b)).map(|(_, velocity)| velocity).unwrap()
}

/// Returns the tracked samples, without repeated poses, up to the first one after the fingers opened.
fn collect_samples_until_release(frames: &[TrackingSample]) -> Vec<VelocitySample> {
    let release_index = frames.iter().rposition(|frame| frame.is_closed).unwrap() + 1;
    let last = release_index + frames[release_index..].iter().position(|frame| frame.pose.is_some()).unwrap();
    let mut tracked: Vec<&TrackingSample> = frames[..=last].iter().filter(|frame| frame.pose.is_some()).collect();
    tracked.dedup_by_key(|frame| frame.pose);
    let create_sample = |pair: &[&TrackingSample]| {
        let [from, to] = [0, 1].map(|index| pair[index].pose.unwrap().position);
        let velocity = pair[1].velocity.map_or((to - from) / (pair[1].time - pair[0].time), |(linear, _)| linear);
        VelocitySample { time: pair[1].time, position: to, velocity }
    };
    tracked.windows(2).map(create_sample).collect()
}

/// Returns the median error in m/s of each of `ESTIMATOR_NAMES`. With `is_bare_hand` as `None`, the device is random.
/// The die is held at the tracked point, so no estimator needs a lever.
pub(crate) fn compute_median_errors(seeds: Range<u64>, is_bare_hand: Option<bool>) -> [f32; 5] {
    let errors: Vec<[f32; 5]> = seeds
        .map(|seed| {
            let rng = &mut TraceRng::new(seed);
            let random_tracker = SimulatedTracker::random(rng);
            let tracker = SimulatedTracker {
                is_bare_hand: is_bare_hand.unwrap_or(random_tracker.is_bare_hand),
                ..random_tracker
            };
            let (mut harness, die) = ClientHarness::with_piece("die-d6", tracker.sample_rate);
            let (motion, peak_time) = HandMotion::generate_throw(rng, die);
            let frames = tracker.record_motion(rng, &motion);
            harness.replay_samples(tracker, &frames, OPEN_CURLS);
            let baize_velocity = harness.find_release().unwrap_or_default().velocity;
            let samples = collect_samples_until_release(&frames);
            [
                baize_velocity,
                estimate_valve_default(&samples),
                estimate_valve_advanced(&samples),
                estimate_unity(&samples),
                estimate_meta(&samples),
            ]
            .map(|velocity| velocity.distance(motion.velocity_at(peak_time).0))
        })
        .collect();
    std::array::from_fn(|estimator_index| {
        let mut errors: Vec<f32> = errors.iter().map(|trial_errors| trial_errors[estimator_index]).collect();
        errors.sort_by(f32::total_cmp);
        errors[errors.len() / 2]
    })
}
