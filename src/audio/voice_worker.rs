//! The voice chat thread, which [`run_voice_worker`] runs and [`VoiceCommand`]s control.
//!
//! It encodes the microphone and decodes remote players' packets. The samples that the output device has played are both
//! its clock and the reference for echo cancellation.

use super::voice_codec::{VoiceDecoder, VoiceEncoder, VoiceFrame};
use crate::protocol::VoicePacket;
use crate::table::{ActorId, MAX_PLAYERS};
use rtrb::{Consumer, Producer};
use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

const POLL_INTERVAL: Duration = Duration::from_millis(4);
/// A decoder is dropped after this many silent frames: one minute.
const MAX_SILENT_FRAMES: u32 = 3000;

/// The voice thread's ends of the output device.
pub struct PlaybackQueues {
    pub sample_rate: u32,
    pub played_samples: Consumer<f32>,
    pub voice_frames: Producer<(ActorId, VoiceFrame)>,
}

/// The voice thread's end of the microphone's stream.
pub struct CaptureQueue {
    pub sample_rate: u32,
    pub samples: Consumer<f32>,
}

pub(crate) type VoicePacketSink = Box<dyn Fn(VoicePacket) + Send>;

/// A message to the voice thread.
pub enum VoiceCommand {
    SetPlaybackQueues(PlaybackQueues),
    /// The microphone has been opened, or reopened.
    SetCaptureQueue(CaptureQueue),
    PlayPacket(ActorId, VoicePacket),
    /// Sets the receiver of the microphone's packets. `None` discards its samples.
    SetPacketSink(Option<VoicePacketSink>),
}

struct Microphone {
    capture: CaptureQueue,
    encoder: VoiceEncoder,
}

/// Returns the next 10 ms of `samples`, or `None` if fewer are queued.
fn read_chunk(samples: &mut Consumer<f32>, sample_rate: u32) -> Option<Vec<f32>> {
    samples.read_chunk(sample_rate as usize / 100).ok().map(|chunk| chunk.into_iter().collect())
}

#[derive(Default)]
struct RemoteVoice {
    decoder: VoiceDecoder,
    silent_frames: u32,
}

#[derive(Default)]
struct VoiceWorker {
    playback: Option<PlaybackQueues>,
    microphone: Option<Microphone>,
    packet_sink: Option<VoicePacketSink>,
    remote_voices: BTreeMap<ActorId, RemoteVoice>,
    /// The number of the last packet sent, from which a new encoder continues.
    sequence_number: u32,
    /// Counts 10 ms chunks of output. A frame is decoded for every second one.
    played_chunk_count: u32,
}

impl VoiceWorker {
    fn handle_command(&mut self, command: VoiceCommand) {
        match command {
            VoiceCommand::SetPlaybackQueues(queues) => self.playback = Some(queues),
            VoiceCommand::PlayPacket(actor, packet) => {
                let has_capacity = self.remote_voices.len() < MAX_PLAYERS || self.remote_voices.contains_key(&actor);
                if self.playback.is_some() && has_capacity {
                    self.remote_voices.entry(actor).or_default().decoder.push_packet(packet);
                }
            }
            VoiceCommand::SetPacketSink(sink) => self.packet_sink = sink,
            // A new device has another echo path, so it gets a new echo canceller.
            VoiceCommand::SetCaptureQueue(capture) => {
                self.microphone =
                    VoiceEncoder::new(self.sequence_number).map(|encoder| Microphone { capture, encoder });
            }
        }
    }

    /// Passes the played samples to the echo canceller, and decodes as much speech as they last.
    fn process_playback(&mut self) {
        let Some(playback) = &mut self.playback else { return };
        while let Some(played) = read_chunk(&mut playback.played_samples, playback.sample_rate) {
            if let Some(microphone) = &mut self.microphone {
                microphone.encoder.process_playback(&played);
            }
            self.played_chunk_count += 1;
            if !self.played_chunk_count.is_multiple_of(2) {
                continue;
            }
            for (actor, voice) in &mut self.remote_voices {
                if let Some(frame) = voice.decoder.decode_next_frame() {
                    if playback.voice_frames.push((*actor, frame)).is_err() {
                        tracing::debug!("dropped a voice frame: the mixer's queue is full");
                    }
                    voice.silent_frames = 0;
                } else {
                    voice.silent_frames += 1;
                }
            }
        }
    }

    /// Encodes the captured samples, or drops the microphone if it has no sink or its stream has closed.
    fn process_capture(&mut self) {
        if let Some(sink) = &self.packet_sink
            && let Some(Microphone { capture, encoder }) = &mut self.microphone
            && !capture.samples.is_abandoned()
        {
            while let Some(samples) = read_chunk(&mut capture.samples, capture.sample_rate) {
                encoder.process_capture(&samples, |packet| {
                    self.sequence_number = packet.0;
                    sink(packet);
                });
            }
        } else {
            self.microphone = None;
        }
    }
}

/// Runs until every sender of `commands` is dropped.
pub(crate) fn run_voice_worker(commands: &Receiver<VoiceCommand>) {
    let mut worker = VoiceWorker::default();
    loop {
        let is_idle = worker.microphone.is_none() && worker.remote_voices.is_empty();
        let received = commands.recv_timeout(if is_idle { Duration::MAX } else { POLL_INTERVAL });
        // Samples that were played during the wait must not advance the clock.
        if is_idle && let Some(playback) = &mut worker.playback {
            while playback.played_samples.pop().is_ok() {}
        }
        match received {
            Ok(command) => worker.handle_command(command),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        worker.process_playback();
        worker.remote_voices.retain(|_, voice| voice.silent_frames < MAX_SILENT_FRAMES);
        worker.process_capture();
    }
}
