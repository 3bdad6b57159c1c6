//! [`Mixer`] spatialises clips and remote players' voices, adds reverb and applies a limiter.
//!
//! It runs in the audio callback, so it never locks or allocates. The callback applies the queued [`MixerCommand`]s and
//! voice frames, then pulls samples, which are mixed a block at a time.

use super::hrtf::{BLOCK_SAMPLES, HeadModel, HrtfFilter};
use super::voice_codec::{VOICE_FRAME_SAMPLES, VOICE_SAMPLE_RATE, VoiceFrame};
use crate::pack::AudioClip;
use crate::table::{ActorId, EntityId, MAX_PLAYERS, Pose};
use glam::Vec3;
use std::collections::VecDeque;

/// The maximum number of simultaneous clips. Beyond it, a new clip replaces the one of lowest priority or is dropped.
pub const MAX_VOICES: usize = 64;
/// Within this many metres a sound gets no louder.
const MIN_ATTENUATION_DISTANCE: f32 = 0.35;
const LIMITER_CEILING: f32 = 0.95;
/// A speaker is muted this many blocks after its last [`MixerCommand::SetSpeaker`].
const SPEAKER_TIMEOUT_BLOCKS: u32 = 2000;

/// Positions are in stage space, in metres. The catalog keeps every clip alive, so dropping one frees nothing.
pub enum MixerCommand {
    Play {
        clip: AudioClip,
        position: Vec3,
        gain: f32,
        pitch: f32,
        loop_id: Option<EntityId>,
    },
    MoveLoop(EntityId, Vec3),
    StopLoop(EntityId),
    SetListener {
        head: Pose,
        volume: f32,
    },
    /// Positions a remote player's voice. It must be repeated, as the speaker is muted after a timeout.
    SetSpeaker {
        actor: ActorId,
        position: Vec3,
        gain: f32,
    },
}

struct Voice {
    clip: AudioClip,
    position: Vec3,
    gain: f32,
    step: f32,
    playback_position: f32,
    loop_id: Option<EntityId>,
    is_stopping: bool,
    hrtf: HrtfFilter,
}

/// Reads from `offset` in steps of `step`, both kept in 16.16 fixed point.
fn resample(offset: f32, step: f32, get_sample: impl Fn(usize) -> f32) -> [f32; BLOCK_SAMPLES] {
    let [offset, step] = [offset, step].map(|samples| (samples * 65536.0) as usize);
    std::array::from_fn(|index| {
        let position = offset + step * index;
        let current = get_sample(position >> 16);
        current + (get_sample((position >> 16) + 1) - current) * (f32::from(position as u16) / 65536.0)
    })
}

impl Voice {
    fn read_block(&mut self) -> [f32; BLOCK_SAMPLES] {
        let samples = &self.clip.samples;
        let is_looping = self.loop_id.is_some();
        let get_sample = |index: usize| {
            samples
                .get(index)
                .or(samples.get(index - samples.len().min(index)).filter(|_| is_looping))
                .copied()
                .unwrap_or(0.0)
        };
        let start = self.playback_position as usize;
        let offset = self.playback_position.fract();
        let block = match samples.get(start..=start + (self.step * BLOCK_SAMPLES as f32) as usize + 2) {
            Some(window) => resample(offset, self.step, |index| window[index]),
            None => resample(offset, self.step, |index| get_sample(start + index)),
        };
        self.playback_position += self.step * BLOCK_SAMPLES as f32;
        if is_looping {
            self.playback_position %= samples.len().max(1) as f32;
        }
        block
    }

    /// Estimates the remaining loudness. The voice with the lowest value is replaced first.
    fn priority(&self) -> f32 {
        if self.loop_id.is_some() { self.gain * 4.0 } else { self.gain * (-self.playback_position / 2400.0).exp() }
    }
}

/// A remote player's voice stream.
struct Speaker {
    actor: Option<ActorId>,
    position: Vec3,
    gain: f32,
    /// Blocks since the last [`MixerCommand::SetSpeaker`].
    age_blocks: u32,
    samples: VecDeque<f32>,
    offset: f32,
    hrtf: HrtfFilter,
}

impl Speaker {
    fn read_block(&mut self, step: f32) -> [f32; BLOCK_SAMPLES] {
        let block = resample(self.offset, step, |index| self.samples.get(index).copied().unwrap_or(0.0));
        let end = self.offset + step * BLOCK_SAMPLES as f32;
        self.samples.drain(..(end as usize).min(self.samples.len()));
        self.offset = end.fract();
        block
    }
}

/// A feedback delay network of four damped lines, tuned as a small room.
struct Reverb {
    delay_lines: [Vec<f32>; 4],
    cursors: [usize; 4],
    low_pass_states: [f32; 4],
}

impl Reverb {
    fn process_block(&mut self, reverb_input: &[f32; BLOCK_SAMPLES], output: &mut [[f32; BLOCK_SAMPLES]; 2]) {
        for (index, reverb_input) in reverb_input.iter().enumerate() {
            for line in 0..4 {
                let delayed = self.delay_lines[line][self.cursors[line]];
                self.low_pass_states[line] += (delayed - self.low_pass_states[line]) * 0.45;
            }
            let [a, b, c, d] = self.low_pass_states;
            for (line, feedback) in [a + b + c + d, a - b + c - d, a + b - c - d, a - b - c + d].into_iter().enumerate()
            {
                // The offset keeps a dying tail out of the slow denormal range.
                self.delay_lines[line][self.cursors[line]] = feedback * 0.31 + reverb_input + 1e-18;
                self.cursors[line] =
                    if self.cursors[line] + 1 == self.delay_lines[line].len() { 0 } else { self.cursors[line] + 1 };
            }
            output[0][index] += (a - c) * 0.04;
            output[1][index] += (b - d) * 0.04;
        }
    }
}

/// Produces stereo samples at one sample rate.
pub struct Mixer {
    head_model: HeadModel,
    voices: Vec<Voice>,
    speakers: [Speaker; MAX_PLAYERS],
    reverb: Reverb,
    listener_pose: Pose,
    volume: f32,
    limiter_gain: f32,
    block: [[f32; BLOCK_SAMPLES]; 2],
    block_cursor: usize,
}

impl Mixer {
    pub fn new(sample_rate: u32) -> Self {
        let delay_lines =
            [0.0131, 0.0173, 0.0223, 0.0293].map(|seconds| vec![0.0; (seconds * sample_rate as f32) as usize + 1]);
        Self {
            head_model: HeadModel::new(sample_rate as f32),
            voices: Vec::with_capacity(MAX_VOICES),
            speakers: std::array::from_fn(|_| Speaker {
                actor: None,
                position: Vec3::ZERO,
                gain: 0.0,
                age_blocks: u32::MAX,
                samples: VecDeque::with_capacity(5 * VOICE_FRAME_SAMPLES),
                offset: 0.0,
                hrtf: HrtfFilter::default(),
            }),
            reverb: Reverb { delay_lines, cursors: [0; 4], low_pass_states: [0.0; 4] },
            listener_pose: Pose::IDENTITY,
            volume: 1.0,
            limiter_gain: 1.0,
            block: [[0.0; BLOCK_SAMPLES]; 2],
            block_cursor: BLOCK_SAMPLES,
        }
    }

    pub fn apply_command(&mut self, command: MixerCommand) {
        match command {
            MixerCommand::SetListener { head, volume } => {
                self.listener_pose = head;
                self.volume = volume;
            }
            MixerCommand::SetSpeaker { actor, position, gain } => {
                // The actor's own slot, or else the least recently updated one.
                let slot =
                    self.speakers.iter_mut().max_by_key(|speaker| (speaker.actor == Some(actor), speaker.age_blocks));
                if let Some(speaker) = slot {
                    speaker.actor = Some(actor);
                    speaker.position = position;
                    speaker.gain = gain;
                    speaker.age_blocks = 0;
                }
            }
            MixerCommand::MoveLoop(id, position) => {
                for voice in self.voices.iter_mut().filter(|voice| voice.loop_id == Some(id)) {
                    voice.position = position;
                }
            }
            MixerCommand::StopLoop(id) => {
                for voice in self.voices.iter_mut().filter(|voice| voice.loop_id == Some(id)) {
                    voice.is_stopping = true;
                }
            }
            MixerCommand::Play { clip, position, gain, pitch, loop_id } => {
                let step = pitch * clip.sample_rate as f32 / self.head_model.sample_rate;
                let voice = Voice {
                    clip,
                    position,
                    gain,
                    step,
                    playback_position: 0.0,
                    loop_id,
                    is_stopping: false,
                    hrtf: HrtfFilter::default(),
                };
                if self.voices.len() < MAX_VOICES {
                    self.voices.push(voice);
                    return;
                }
                let lowest = self.voices.iter_mut().min_by(|a, b| a.priority().total_cmp(&b.priority()));
                if let Some(lowest) = lowest.filter(|lowest| lowest.priority() < voice.priority()) {
                    *lowest = voice;
                }
            }
        }
    }

    /// Queues 20 ms of `actor`'s voice, unless over 80 ms is queued or `actor` has no speaker. An empty queue first gets
    /// 20 ms of silence, so that the next frame arrives before it is needed.
    pub fn queue_voice_frame(&mut self, actor: ActorId, frame: &VoiceFrame) {
        if let Some(speaker) = self
            .speakers
            .iter_mut()
            .find(|speaker| speaker.actor == Some(actor) && speaker.samples.len() <= 4 * VOICE_FRAME_SAMPLES)
        {
            if speaker.samples.is_empty() {
                speaker.samples.extend(std::iter::repeat_n(0.0, VOICE_FRAME_SAMPLES));
            }
            speaker.samples.extend(frame);
        }
    }

    /// Returns the next left and right sample.
    pub fn next_stereo_sample(&mut self) -> [f32; 2] {
        if self.block_cursor == BLOCK_SAMPLES {
            self.mix_block();
            self.block_cursor = 0;
        }
        self.block_cursor += 1;
        self.block.each_ref().map(|channel| channel[self.block_cursor - 1])
    }

    fn mix_block(&mut self) {
        let mut output = [[0.0; BLOCK_SAMPLES]; 2];
        let mut reverb_input = [0.0; BLOCK_SAMPLES];
        for voice in &mut self.voices {
            voice.gain *= if voice.is_stopping { 0.9 } else { 1.0 };
            let block = voice.read_block();
            let source = self.listener_pose.inverse_transform_point(voice.position);
            voice.hrtf.render_block(
                &block,
                source,
                voice.gain * MIN_ATTENUATION_DISTANCE / source.length().max(MIN_ATTENUATION_DISTANCE),
                &self.head_model,
                &mut output,
            );
            for (sum, sample) in reverb_input.iter_mut().zip(block) {
                *sum += sample * voice.gain;
            }
        }
        for speaker in &mut self.speakers {
            speaker.age_blocks = speaker.age_blocks.saturating_add(1);
            if !speaker.samples.is_empty() {
                let block = speaker.read_block(VOICE_SAMPLE_RATE as f32 / self.head_model.sample_rate);
                let source = self.listener_pose.inverse_transform_point(speaker.position);
                // Speech is attenuated less than clips are, so that it is intelligible across a table.
                let gain = if speaker.age_blocks < SPEAKER_TIMEOUT_BLOCKS {
                    speaker.gain * 1.5 / source.length().clamp(1.0, 4.0).sqrt()
                } else {
                    0.0
                };
                speaker.hrtf.render_block(&block, source, gain, &self.head_model, &mut output);
            }
        }
        self.voices.retain(|voice| {
            voice.playback_position < (voice.clip.samples.len() + 2 * BLOCK_SAMPLES) as f32 && voice.gain > 1e-4
        });
        self.reverb.process_block(&reverb_input, &mut output);
        // The limiter looks ahead over the whole block, so no sample exceeds the ceiling.
        let peak = output.as_flattened().iter().fold(1e-9f32, |peak, sample| peak.max(sample.abs()));
        let end_gain = (self.limiter_gain + (self.volume - self.limiter_gain) * 0.02).min(LIMITER_CEILING / peak);
        let start_gain = std::mem::replace(&mut self.limiter_gain, end_gain).min(LIMITER_CEILING / peak);
        self.block = output.map(|channel| {
            std::array::from_fn(|index| {
                channel[index] * (start_gain + (end_gain - start_gain) * index as f32 / BLOCK_SAMPLES as f32)
            })
        });
    }
}
