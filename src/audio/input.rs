//! The microphone's stream, which feeds the voice thread.

use super::device::{StreamDirection, StreamEvent, StreamHealth, StreamSupervisor};
use super::voice_worker::{CaptureQueue, VoiceCommand};
use cpal::traits::{DeviceTrait, StreamTrait};
use cpal::{FromSample, SampleFormat, SizedSample};
use rtrb::{Producer, RingBuffer};
use std::sync::Arc;
use std::sync::mpsc::Sender;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum MicrophoneStatus {
    /// It is turned off, or has not delivered samples yet.
    #[default]
    Closed,
    /// It is delivering samples.
    Running,
    /// With the cause. It is being retried.
    Failed(String),
}

/// Sends each stream's samples to `voice`, and each change of status to `statuses`.
pub(crate) fn start_input(voice: Sender<VoiceCommand>, statuses: Sender<MicrophoneStatus>) -> StreamSupervisor {
    let mut last_status = MicrophoneStatus::Closed;
    StreamSupervisor::spawn(StreamDirection::Input, open_stream, move |event| {
        let status = match event {
            StreamEvent::Opened(capture) => {
                voice.send(VoiceCommand::SetCaptureQueue(capture)).ok();
                return;
            }
            StreamEvent::Running => MicrophoneStatus::Running,
            StreamEvent::Closed => MicrophoneStatus::Closed,
            StreamEvent::Failed(error) => MicrophoneStatus::Failed(error.to_string()),
        };
        if status != last_status {
            last_status = status.clone();
            statuses.send(status).ok();
        }
    })
}

fn open_stream(device: &cpal::Device, health: Arc<StreamHealth>) -> Result<(cpal::Stream, CaptureQueue), cpal::Error> {
    let supported = device.default_input_config()?;
    let config = super::output::create_low_latency_config(&supported);
    let (producer, samples) = RingBuffer::new(1 << 14);
    let build = match supported.sample_format() {
        SampleFormat::I16 => build_stream::<i16>,
        SampleFormat::I32 => build_stream::<i32>,
        _ => build_stream::<f32>,
    };
    let stream = build(device, config, producer, health)?;
    stream.play()?;
    Ok((stream, CaptureQueue { sample_rate: config.sample_rate, samples }))
}

fn build_stream<T: SizedSample>(
    device: &cpal::Device,
    config: cpal::StreamConfig,
    mut samples: Producer<f32>,
    health: Arc<StreamHealth>,
) -> Result<cpal::Stream, cpal::Error>
where
    f32: FromSample<T>,
{
    let channel_count = usize::from(config.channels);
    let error_health = health.clone();
    let handle_data = move |buffer: &[T], _: &cpal::InputCallbackInfo| {
        health.record_activity();
        for sample in buffer.iter().step_by(channel_count) {
            // The queue is full only if the voice thread has stalled, and the sample is then dropped.
            samples.push(sample.to_sample()).ok();
        }
    };
    device.build_input_stream(config, handle_data, move |error| error_health.record_error(error), None)
}
