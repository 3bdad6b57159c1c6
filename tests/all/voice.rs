//! Voice chat from microphone samples to stereo output, with synthetic speech.

use baize::audio::{Mixer, MixerCommand, VOICE_FRAME_SAMPLES, VoiceDecoder, VoiceEncoder};
use baize::protocol::VoicePacket;
use baize::table::ActorId;
use glam::Vec3;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

/// Returns syllables of a vowel whose pitch varies about `pitch` hertz.
fn synthesize_speech(sample_rate: usize, seconds: usize, pitch: f32) -> Vec<f32> {
    let mut phase = 0.0;
    let sample = |index: usize| {
        let time = index as f32 / sample_rate as f32;
        phase = (phase + (pitch + 30.0 * (time * 5.3).sin()) / sample_rate as f32).fract();
        let harmonic =
            |n: f32| (phase * n * std::f32::consts::TAU).sin() / (1.0 + (n - 4.0 - 2.0 * (time * 3.1).sin()).abs());
        (1..24).map(|n| harmonic(n as f32)).sum::<f32>() * 0.12 * (time * 13.0).sin().max(0.0)
    };
    (0..sample_rate * seconds).map(sample).collect()
}

fn compute_rms(samples: &[f32]) -> f32 {
    (samples.iter().map(|sample| sample * sample).sum::<f32>() / samples.len() as f32).sqrt()
}

/// Returns the encoded packets, each with the index of the 20 ms frame in which it was sent.
fn encode_packets(sample_rate: usize, microphone: &[f32], speakers: &[f32]) -> Vec<(usize, VoicePacket)> {
    let mut encoder = VoiceEncoder::new(0).unwrap();
    let mut packets = Vec::new();
    for (index, samples) in microphone.chunks_exact(sample_rate / 100).enumerate() {
        if let Some(played) = speakers.chunks_exact(sample_rate / 100).nth(index) {
            encoder.process_playback(played);
        }
        encoder.process_capture(samples, |packet| packets.push((index / 2, packet)));
    }
    packets
}

fn decode_frames(packets: &[(usize, VoicePacket)], frames: usize) -> Vec<Option<[f32; VOICE_FRAME_SAMPLES]>> {
    let mut decoder = VoiceDecoder::default();
    let frame = |now| {
        for (_, packet) in packets.iter().filter(|(index, _)| *index == now) {
            decoder.push_packet(packet.clone());
        }
        decoder.decode_next_frame()
    };
    (0..frames).map(frame).collect()
}

#[test]
fn speech_survives_jitter_and_loss_without_gaps() {
    for sample_rate in [48_000, 44_100, 16_000] {
        let speech = synthesize_speech(sample_rate, 6, 140.0);
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let packets = encode_packets(sample_rate, &speech, &[]);
        assert!(packets.iter().map(|(_, packet)| packet.1.len()).sum::<usize>() * 8 / 6 < 30_000);
        let transmit = |(index, packet): &(usize, VoicePacket)| {
            rng.random_bool(0.95).then(|| (index + rng.random_range(0..4), packet.clone()))
        };
        let frames = decode_frames(&packets.iter().filter_map(transmit).collect::<Vec<_>>(), 330);
        assert!(frames[15..300].iter().all(Option::is_some) && frames[325].is_none());
        let samples: Vec<f32> = frames.into_iter().flatten().flatten().collect();
        assert!(
            (0.5..1.3).contains(&(compute_rms(&samples) / compute_rms(&speech))),
            "at {sample_rate}: {} of {}",
            compute_rms(&samples),
            compute_rms(&speech)
        );
    }
}

#[test]
fn the_noise_gate_suppresses_background_noise() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    let mut microphone: Vec<f32> = (0..48_000 * 5).map(|_| rng.random_range(-0.01..0.01)).collect();
    for (sample, speech) in microphone[48_000 * 2..].iter_mut().zip(synthesize_speech(48_000, 1, 120.0)) {
        *sample += speech;
    }
    let packets = encode_packets(48_000, &microphone, &[]);
    assert!(packets.len() > 45 && packets.iter().all(|(index, _)| (100..175).contains(index)), "{}", packets.len());
}

#[test]
fn echo_cancellation_removes_speaker_output() {
    let played = synthesize_speech(48_000, 8, 190.0);
    let echo = |index: usize| {
        [(2400, 0.5), (2900, -0.2), (4100, 0.1)]
            .iter()
            .map(|(delay, gain)| gain * played[index.saturating_sub(*delay)])
            .sum()
    };
    let microphone: Vec<f32> = (0..played.len()).map(echo).collect();
    let count_late_packets =
        |speakers| encode_packets(48_000, &microphone, speakers).iter().filter(|(index, _)| *index > 150).count();
    assert!(
        count_late_packets(&[]) > 200 && count_late_packets(&played) < 10,
        "{} packets of echo",
        count_late_packets(&played)
    );
}

#[test]
fn any_bytes_decode_to_samples_in_range() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    let packet = |index: u32| {
        (index as usize, VoicePacket(index, (0..rng.random_range(0..120)).map(|_| rng.random()).collect()))
    };
    let frames = decode_frames(&(0..3000).map(packet).collect::<Vec<_>>(), 3000);
    assert!(
        frames.iter().flatten().count() > 100 && frames.iter().flatten().flatten().all(|sample| sample.abs() <= 1.0)
    );
}

#[test]
fn a_voice_is_mixed_with_its_speaker_position_and_gain() {
    let measure_levels = |gain: f32| {
        let mut mixer = Mixer::new(44_100);
        let mut channels = [Vec::new(), Vec::new()];
        for frame in synthesize_speech(48_000, 1, 300.0).as_chunks::<VOICE_FRAME_SAMPLES>().0 {
            mixer.apply_command(MixerCommand::SetSpeaker { actor: ActorId(3), position: Vec3::NEG_X, gain });
            mixer.queue_voice_frame(ActorId(3), frame);
            for _ in 0..882 {
                for (channel, sample) in channels.iter_mut().zip(mixer.next_stereo_sample()) {
                    channel.push(sample);
                }
            }
        }
        channels.map(|channel| compute_rms(&channel))
    };
    let [left, right] = measure_levels(0.6);
    let [quiet, _] = measure_levels(0.3);
    let [muted, _] = measure_levels(0.0);
    assert!(left > right * 1.5 && (left / quiet - 2.0).abs() < 0.1 && muted < 1e-6, "{left} {right} {quiet} {muted}");
}
