//! A structural head-related transfer function, after Brown and Duda (1998): interaural delay and head shadow for a
//! spherical head, and pinna echoes for elevation and front-back cues.
//!
//! Each source has an [`HrtfFilter`], which the mixer calls once a block with the shared [`HeadModel`].

use glam::{Mat4, Vec3, Vec4};
use std::f32::consts::{FRAC_PI_2, PI};

pub(crate) const BLOCK_SAMPLES: usize = 64;
/// The length of a delay line, which covers the longest delay at up to 192 kHz.
const HISTORY_SAMPLES: usize = 192;
/// The head's radius over the speed of sound, in seconds.
const HEAD_RADIUS_SECONDS: f32 = 0.0875 / 343.0;

/// The parameters that depend on the source's direction. They are smoothed across blocks to avoid clicks.
#[derive(Clone, Copy, Default)]
struct HrtfParameters {
    /// The delay to each ear, in samples.
    delays: [f32; 2],
    /// The high-frequency gain at each ear.
    shadow_gains: [f32; 2],
    /// The delays of the two pinna echoes, in samples.
    echo_delays: [f32; 2],
    /// From 0 in front to 1 behind.
    rear_fraction: f32,
    gain: f32,
}

impl HrtfParameters {
    /// `source` is in the head's frame: +X right, +Y up, -Z ahead.
    fn from_source(source: Vec3, gain: f32, sample_rate: f32) -> Self {
        let direction = source.normalize_or(Vec3::NEG_Z);
        let angles = [-direction.x, direction.x].map(|cosine| cosine.clamp(-1.0, 1.0).acos());
        let elevation_factor = (0.5 * (FRAC_PI_2 - direction.y.clamp(-1.0, 1.0).asin())).sin();
        Self {
            delays: angles.map(|angle| {
                HEAD_RADIUS_SECONDS
                    * sample_rate
                    * if angle < FRAC_PI_2 { 1.0 - angle.cos() } else { 1.0 + angle - FRAC_PI_2 }
            }),
            shadow_gains: angles.map(|angle| 1.05 + 0.95 * (angle / (150f32.to_radians()) * PI).cos()),
            // The first notch climbs from about 6 kHz below to 11 kHz overhead.
            echo_delays: [45e-6 + 40e-6 * elevation_factor, 90e-6 + 110e-6 * elevation_factor]
                .map(|seconds| seconds * sample_rate),
            rear_fraction: direction.z.max(0.0),
            gain,
        }
    }
}

/// A one-pole low-pass filter vectorised over four samples, which removes the dependency of each on the previous one.
struct LowPass {
    inputs: Mat4,
    decay: Vec4,
}

impl LowPass {
    fn new(radians_per_sample: f32) -> Self {
        let powers = Vec4::from_array([0.0, 1.0, 2.0, 3.0].map(|age| (-radians_per_sample * age).exp()));
        let column = |from| {
            Vec4::from_array(std::array::from_fn(|index| index.checked_sub(from).map_or(0.0, |age| powers[age])))
        };
        Self {
            inputs: Mat4::from_cols(column(0), column(1), column(2), column(3)) * (1.0 - powers.y),
            decay: powers * powers.y,
        }
    }

    fn process_block(&self, block: &[f32; BLOCK_SAMPLES], state: &mut f32) -> [f32; BLOCK_SAMPLES] {
        let mut output = [0.0; BLOCK_SAMPLES];
        for (output, input) in output.as_chunks_mut().0.iter_mut().zip(block.as_chunks().0) {
            *output = (self.inputs * Vec4::from_array(*input) + self.decay * *state).to_array();
            *state = output[3];
        }
        output
    }
}

/// The filter coefficients that all sources share at one sample rate.
pub(crate) struct HeadModel {
    pub sample_rate: f32,
    rear_filter: LowPass,
    shadow_filter: LowPass,
}

impl HeadModel {
    pub(crate) fn new(sample_rate: f32) -> Self {
        Self {
            sample_rate,
            rear_filter: LowPass::new(2.0 * PI * 2500.0 / sample_rate),
            shadow_filter: LowPass::new(2.0 / HEAD_RADIUS_SECONDS / sample_rate),
        }
    }
}

/// The delay lines and filter state of one source.
pub(crate) struct HrtfFilter {
    input_history: [f32; HISTORY_SAMPLES + BLOCK_SAMPLES],
    filtered_history: [f32; HISTORY_SAMPLES + BLOCK_SAMPLES],
    parameters: Option<HrtfParameters>,
    /// The last outputs of the left and right shadow filters and of the rear filter.
    low_pass_states: [f32; 3],
}

impl Default for HrtfFilter {
    fn default() -> Self {
        Self {
            input_history: [0.0; HISTORY_SAMPLES + BLOCK_SAMPLES],
            filtered_history: [0.0; HISTORY_SAMPLES + BLOCK_SAMPLES],
            parameters: None,
            low_pass_states: [0.0; 3],
        }
    }
}

/// Returns the newest block of `line`, crossfading from a delay of `from` samples to one of `to` samples.
fn read_delayed_block(line: &[f32; HISTORY_SAMPLES + BLOCK_SAMPLES], from: f32, to: f32) -> [f32; BLOCK_SAMPLES] {
    let tap = |delay: f32| -> [f32; BLOCK_SAMPLES] {
        let whole_delay = (delay as usize).min(HISTORY_SAMPLES - 1);
        let earlier = &line[HISTORY_SAMPLES - whole_delay - 1..][..BLOCK_SAMPLES];
        let later = &line[HISTORY_SAMPLES - whole_delay..][..BLOCK_SAMPLES];
        let fraction = delay - whole_delay as f32;
        std::array::from_fn(|index| later[index] + (earlier[index] - later[index]) * fraction)
    };
    let old = tap(from);
    let new = tap(to);
    std::array::from_fn(|index| old[index] + (new[index] - old[index]) * RAMP[index])
}

/// The interpolation weight of each sample of a block, rising to 1.
const RAMP: [f32; BLOCK_SAMPLES] = {
    let mut ramp = [0.0; BLOCK_SAMPLES];
    let mut index = 0;
    while index < BLOCK_SAMPLES {
        ramp[index] = (index + 1) as f32 / BLOCK_SAMPLES as f32;
        index += 1;
    }
    ramp
};

impl HrtfFilter {
    /// Filters `block` for the position `source`, in the head's frame, and adds it to the left and right `output`.
    pub(crate) fn render_block(
        &mut self,
        block: &[f32; BLOCK_SAMPLES],
        source: Vec3,
        gain: f32,
        head: &HeadModel,
        output: &mut [[f32; BLOCK_SAMPLES]; 2],
    ) {
        let target = HrtfParameters::from_source(source, gain, head.sample_rate);
        let from = self.parameters.unwrap_or(target);
        let smooth = |from: f32, to: f32| from + (to - from) * 0.15;
        let smooth_pair = |from: [f32; 2], to: [f32; 2]| [smooth(from[0], to[0]), smooth(from[1], to[1])];
        let to = HrtfParameters {
            delays: smooth_pair(from.delays, target.delays),
            shadow_gains: smooth_pair(from.shadow_gains, target.shadow_gains),
            echo_delays: smooth_pair(from.echo_delays, target.echo_delays),
            rear_fraction: smooth(from.rear_fraction, target.rear_fraction),
            gain: smooth(from.gain, target.gain),
        };
        self.parameters = Some(to);
        let interpolate = |from: f32, to: f32, index: usize| from + (to - from) * RAMP[index];
        self.input_history.copy_within(BLOCK_SAMPLES.., 0);
        self.input_history[HISTORY_SAMPLES..].copy_from_slice(block);
        self.filtered_history.copy_within(BLOCK_SAMPLES.., 0);
        let [first_echo, second_echo] =
            [0, 1].map(|echo| read_delayed_block(&self.input_history, from.echo_delays[echo], to.echo_delays[echo]));
        let with_echoes: [f32; BLOCK_SAMPLES] = std::array::from_fn(|index| {
            (block[index] + 0.5 * first_echo[index] - 0.25 * second_echo[index])
                * 0.8
                * interpolate(from.gain, to.gain, index)
        });
        let rear_filtered = head.rear_filter.process_block(&with_echoes, &mut self.low_pass_states[2]);
        for (index, filtered) in self.filtered_history[HISTORY_SAMPLES..].iter_mut().enumerate() {
            *filtered = with_echoes[index]
                + (rear_filtered[index] - with_echoes[index])
                    * 0.65
                    * interpolate(from.rear_fraction, to.rear_fraction, index);
        }
        for (ear, output) in output.iter_mut().enumerate() {
            let delayed = read_delayed_block(&self.filtered_history, from.delays[ear], to.delays[ear]);
            let low_passed = head.shadow_filter.process_block(&delayed, &mut self.low_pass_states[ear]);
            for (index, output) in output.iter_mut().enumerate() {
                *output += low_passed[index]
                    + (delayed[index] - low_passed[index])
                        * interpolate(from.shadow_gains[ear], to.shadow_gains[ear], index);
            }
        }
    }
}
