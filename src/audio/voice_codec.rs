//! [`VoiceEncoder`] turns microphone samples into Opus packets, and [`VoiceDecoder`] turns packets into 20 ms frames.
//! Neither has a device or a clock: the voice worker drives both.

use crate::protocol::{MAX_VOICE_PACKET_BYTES, VoicePacket};
use opus_rs::{Application, OpusDecoder, OpusEncoder};
use sonora::config::{EchoCanceller, HighPassFilter, NoiseSuppression};
use sonora::{AudioProcessing, Config, StreamConfig};
use std::collections::BTreeMap;

pub(crate) const VOICE_SAMPLE_RATE: u32 = 48_000;
/// Samples in a packet: 20 ms.
pub const VOICE_FRAME_SAMPLES: usize = 960;
pub(crate) type VoiceFrame = [f32; VOICE_FRAME_SAMPLES];

/// The RMS level at which the noise gate opens: -42 dBFS.
const GATE_THRESHOLD: f32 = 0.008;
/// The gate closes this many frames after the level falls below the threshold.
const GATE_HOLD_FRAMES: u32 = 20;

/// Processes the microphone with echo cancellation, noise suppression, a gate and the encoder.
pub struct VoiceEncoder {
    processing: AudioProcessing,
    encoder: Box<OpusEncoder>,
    processed_samples: Vec<f32>,
    /// The frame before the gate opened, which holds the start of the first word.
    pre_roll_frame: Option<VoiceFrame>,
    gate_hold_frames: u32,
    sequence_number: u32,
}

impl VoiceEncoder {
    /// The first packet is numbered `sequence_number + 1`. Returns `None` and logs the cause if Opus can't start.
    pub fn new(sequence_number: u32) -> Option<Self> {
        let config = Config {
            echo_canceller: Some(EchoCanceller::default()),
            noise_suppression: Some(NoiseSuppression::default()),
            high_pass_filter: Some(HighPassFilter::default()),
            ..Config::default()
        };
        let mut encoder = Box::new(
            OpusEncoder::new(VOICE_SAMPLE_RATE as i32, 1, Application::Voip)
                .inspect_err(|error| tracing::info!(?error, "the Opus encoder could not be created"))
                .ok()?,
        );
        encoder.bitrate_bps = 24_000;
        encoder.complexity = 3;
        let processing = AudioProcessing::builder().config(config).build();
        Some(Self {
            processing,
            encoder,
            processed_samples: Vec::new(),
            pre_roll_frame: None,
            gate_hold_frames: 0,
            sequence_number,
        })
    }

    /// Gives the echo canceller 10 ms of mono output. The length of `samples` implies their rate.
    pub fn process_playback(&mut self, samples: &[f32]) {
        let stream = StreamConfig::new(samples.len() as u32 * 100, 1);
        if let Err(error) =
            self.processing.process_render_f32_with_config(&[samples], &stream, &stream, &mut [&mut samples.to_vec()])
        {
            tracing::debug!(?error, sample_count = samples.len(), "processing the echo reference failed");
        }
    }

    /// Processes 10 ms of mono input, whose length implies its rate, and calls `send` with each finished packet.
    pub fn process_capture(&mut self, samples: &[f32], mut send: impl FnMut(VoicePacket)) {
        let input_config = StreamConfig::new(samples.len() as u32 * 100, 1);
        let output_config = StreamConfig::new(VOICE_SAMPLE_RATE, 1);
        let mut processed = [0.0; VOICE_FRAME_SAMPLES / 2];
        if let Err(error) = self.processing.process_capture_f32_with_config(
            &[samples],
            &input_config,
            &output_config,
            &mut [&mut processed],
        ) {
            tracing::debug!(?error, sample_count = samples.len(), "processing the microphone's samples failed");
        }
        self.processed_samples.extend(processed);
        let Ok(frame) = VoiceFrame::try_from(&self.processed_samples[..]) else { return };
        self.processed_samples.clear();
        let level = (frame.iter().map(|sample| sample * sample).sum::<f32>() / VOICE_FRAME_SAMPLES as f32).sqrt();
        self.gate_hold_frames =
            if level > GATE_THRESHOLD { GATE_HOLD_FRAMES } else { self.gate_hold_frames.saturating_sub(1) };
        if self.gate_hold_frames == 0 {
            self.pre_roll_frame = Some(frame);
            return;
        }
        for frame in self.pre_roll_frame.take().into_iter().chain([frame]) {
            let mut packet = [0; MAX_VOICE_PACKET_BYTES];
            match self.encoder.encode(&frame, VOICE_FRAME_SAMPLES, &mut packet) {
                Ok(length) => {
                    self.sequence_number = self.sequence_number.wrapping_add(1);
                    send(VoicePacket(self.sequence_number, packet[..length].into()));
                }
                Err(error) => tracing::debug!(?error, "a voice frame could not be encoded"),
            }
        }
    }
}

/// The jitter buffer and Opus decoder for one remote player.
pub struct VoiceDecoder {
    decoder: Option<Box<OpusDecoder>>,
    packets: BTreeMap<u32, Vec<u8>>,
    /// The packet to play next, or `None` during silence.
    next_sequence_number: Option<u32>,
    /// How long the first packet after silence is buffered. It grows with each late packet, and decays slowly.
    target_delay_frames: f32,
    waited_frames: u32,
    missed_frames: u32,
}

impl Default for VoiceDecoder {
    fn default() -> Self {
        Self {
            decoder: None,
            packets: BTreeMap::new(),
            next_sequence_number: None,
            target_delay_frames: 2.0,
            waited_frames: 0,
            missed_frames: 0,
        }
    }
}

impl VoiceDecoder {
    /// Buffers a packet. One that is too late to play increases the target delay instead.
    pub fn push_packet(&mut self, VoicePacket(number, packet): VoicePacket) {
        if self.next_sequence_number.is_some_and(|next| number < next) {
            self.target_delay_frames = (self.target_delay_frames + 1.0).min(10.0);
        } else if self.packets.len() < 50 {
            self.packets.insert(number, packet);
        }
    }

    /// Returns the next 20 ms, or `None` for silence. Opus conceals a lost packet from those before it.
    pub fn decode_next_frame(&mut self) -> Option<VoiceFrame> {
        let oldest_number = self.packets.keys().next().copied();
        if self.next_sequence_number.is_none() {
            self.waited_frames = oldest_number.map_or(0, |_| self.waited_frames + 1);
            self.next_sequence_number = oldest_number.filter(|_| self.waited_frames as f32 > self.target_delay_frames);
        }
        // Drop the backlog of a stall, to bound the latency.
        while self.packets.len() as f32 > self.target_delay_frames + 4.0 {
            self.next_sequence_number = self.packets.pop_first().map(|(number, _)| number.saturating_add(1));
        }
        let number = self.next_sequence_number?;
        let packet = self.packets.remove(&number);
        self.missed_frames = if packet.is_some() { 0 } else { self.missed_frames + 1 };
        // If the buffer was empty, the packet may only be late, so the sequence number does not advance.
        self.next_sequence_number =
            (self.missed_frames < 4).then_some(number.saturating_add(oldest_number.is_some().into()));
        self.waited_frames = 0;
        self.target_delay_frames = (self.target_delay_frames - 0.002).max(2.0);
        self.decode_packet(&packet.unwrap_or_default())
    }

    /// Decodes `packet`, or conceals a loss if it is empty. After a failure, the next call creates a new decoder.
    fn decode_packet(&mut self, packet: &[u8]) -> Option<VoiceFrame> {
        let mut decoder = match self.decoder.take() {
            Some(decoder) => decoder,
            None => Box::new(
                OpusDecoder::new(VOICE_SAMPLE_RATE as i32, 1)
                    .inspect_err(|error| tracing::debug!(?error, "the Opus decoder could not be created"))
                    .ok()?,
            ),
        };
        let mut frame = [0.0; VOICE_FRAME_SAMPLES];
        // The bytes are untrusted, so a panic in the decoder must not end the thread. The panic hook reports it.
        let decode = std::panic::AssertUnwindSafe(|| decoder.decode(packet, VOICE_FRAME_SAMPLES, &mut frame));
        if let Err(error) = std::panic::catch_unwind(decode).ok()? {
            tracing::debug!(?error, byte_count = packet.len(), "a voice packet could not be decoded");
            return None;
        }
        self.decoder = Some(decoder);
        Some(frame.map(|sample| if sample.is_nan() { 0.0 } else { sample.clamp(-1.0, 1.0) }))
    }
}
