//! The output stream, whose data callback runs the [`Mixer`]. [`start_output`] keeps it open on a supervisor thread.

use super::device::{
    DeviceError, StreamDirection, StreamEvent, StreamHealth, StreamSupervisor, find_device, get_device_name,
};
use super::mixer::{Mixer, MixerCommand};
use super::voice_codec::VoiceFrame;
use super::voice_worker::{PlaybackQueues, VoiceCommand};
use crate::table::ActorId;
use cpal::traits::{DeviceTrait, StreamTrait};
use cpal::{FromSample, SampleFormat, SizedSample};
use std::sync::Arc;
use std::sync::mpsc::Sender;

pub(crate) type MixerCommandProducer = rtrb::Producer<MixerCommand>;

/// A device has been opened, or has failed.
pub(crate) struct OutputChange {
    pub description: String,
    /// `None` while no device is open.
    pub mixer_commands: Option<MixerCommandProducer>,
}

/// Opens the default output device briefly, and returns its name and format.
pub fn probe_output_device() -> Result<String, DeviceError> {
    // ALSA would print a dozen lines about a missing device.
    #[cfg(target_os = "linux")]
    let _quiet = alsa::Output::local_error_handler();
    let (_stream, output) = open_stream(&find_device(StreamDirection::Output, None)?, Arc::default())?;
    Ok(output.description)
}

/// Returns the configuration with the buffer size nearest to 512 frames, if the device lets it be chosen.
pub(crate) fn create_low_latency_config(supported: &cpal::SupportedStreamConfig) -> cpal::StreamConfig {
    let mut config = supported.config();
    // AAudio's own choice is the shortest that the device keeps up with.
    if let cpal::SupportedBufferSize::Range { min, max } = *supported.buffer_size()
        && !cfg!(target_os = "android")
    {
        config.buffer_size = cpal::BufferSize::Fixed(512.max(min).min(max));
    }
    config
}

/// The callback's ends of its queues.
struct CallbackQueues {
    commands: rtrb::Consumer<MixerCommand>,
    frames: rtrb::Consumer<(ActorId, VoiceFrame)>,
    played: rtrb::Producer<f32>,
}

/// The other ends of those queues.
struct OutputQueues {
    description: String,
    mixer_commands: MixerCommandProducer,
    voice_queues: PlaybackQueues,
}

fn open_stream(device: &cpal::Device, health: Arc<StreamHealth>) -> Result<(cpal::Stream, OutputQueues), cpal::Error> {
    let supported = device.default_output_config()?;
    let config = create_low_latency_config(&supported);
    let (mixer_commands, commands) = rtrb::RingBuffer::new(1024);
    let (voice_frames, frames) = rtrb::RingBuffer::new(64);
    let (played, played_samples) = rtrb::RingBuffer::new(1 << 14);
    let build = match supported.sample_format() {
        SampleFormat::I16 => build_stream::<i16>,
        SampleFormat::I32 => build_stream::<i32>,
        _ => build_stream::<f32>,
    };
    let stream = build(device, config, CallbackQueues { commands, frames, played }, health)?;
    stream.play()?;
    let buffer = stream.buffer_size().map_or(String::new(), |frames| format!(", {frames} frames a buffer"));
    let description = format!("{}, {} Hz{buffer}", get_device_name(device), config.sample_rate);
    let voice_queues = PlaybackQueues { sample_rate: config.sample_rate, played_samples, voice_frames };
    Ok((stream, OutputQueues { description, mixer_commands, voice_queues }))
}

fn build_stream<T: SizedSample + FromSample<f32>>(
    device: &cpal::Device,
    config: cpal::StreamConfig,
    CallbackQueues { mut commands, mut frames, mut played }: CallbackQueues,
    health: Arc<StreamHealth>,
) -> Result<cpal::Stream, cpal::Error> {
    let mut mixer = Mixer::new(config.sample_rate);
    let channel_count = usize::from(config.channels);
    let error_health = health.clone();
    let handle_data = move |buffer: &mut [T], _: &cpal::OutputCallbackInfo| {
        health.record_activity();
        while let Ok(command) = commands.pop() {
            mixer.apply_command(command);
        }
        while let Ok((actor, frame)) = frames.pop() {
            mixer.queue_voice_frame(actor, &frame);
        }
        for frame in buffer.chunks_mut(channel_count) {
            let [left, right] = mixer.next_stereo_sample();
            // The queue fills while the voice worker is idle, and the sample is then not needed.
            played.push((left + right) / 2.0).ok();
            let samples = if channel_count == 1 { [(left + right) / 2.0, 0.0] } else { [left, right] };
            for (output, sample) in frame.iter_mut().zip(samples.into_iter().chain(std::iter::repeat(0.0))) {
                *output = T::from_sample(sample);
            }
        }
    };
    device.build_output_stream(config, handle_data, move |error| error_health.record_error(error), None)
}

/// Starts the output stream. Each opened device and each new cause of failure is sent to `changes`.
pub(crate) fn start_output(voice: Sender<VoiceCommand>, changes: Sender<OutputChange>) -> StreamSupervisor {
    let mut is_first_attempt = true;
    let mut last_cause = None;
    let supervisor = StreamSupervisor::spawn(StreamDirection::Output, open_stream, move |event| match event {
        StreamEvent::Opened(OutputQueues { description, mixer_commands, voice_queues }) => {
            is_first_attempt = false;
            last_cause = None;
            voice.send(VoiceCommand::SetPlaybackQueues(voice_queues)).ok();
            changes.send(OutputChange { description, mixer_commands: Some(mixer_commands) }).ok();
        }
        StreamEvent::Failed(error) => {
            let cause = error.to_string();
            if std::mem::take(&mut is_first_attempt) {
                tracing::warn!("playing without sound: {cause}");
            }
            if last_cause.as_ref() != Some(&cause) {
                changes.send(OutputChange { description: format!("none ({cause})"), mixer_commands: None }).ok();
                last_cause = Some(cause);
            }
        }
        StreamEvent::Running | StreamEvent::Closed => {}
    });
    supervisor.set_enabled(true);
    supervisor
}
