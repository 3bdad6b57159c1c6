//! [`AudioSystem`]: the frame thread's handle to the output stream, the microphone and the voice worker.

use super::catalog::SoundCatalog;
use super::device::{PreferredDevices, StreamSupervisor};
use super::input::{MicrophoneStatus, start_input};
use super::mixer::MixerCommand;
use super::output::{MixerCommandProducer, OutputChange, start_output};
use super::voice_worker::{VoiceCommand, VoicePacketSink, run_voice_worker};
use crate::table::{EntityId, PlaybackMode, Pose, SoundEvent};
use glam::Vec3;
use std::sync::mpsc::{Receiver, Sender, channel};

/// Owns the audio threads. No method blocks. Positions are in stage space, in metres.
pub struct AudioSystem {
    /// `None` once its end has been reported.
    voice_thread: Option<std::thread::JoinHandle<()>>,
    pub catalog: SoundCatalog,
    pub voice_commands: Sender<VoiceCommand>,
    /// The output device's name and format, or the reason that none is open.
    pub device_description: String,
    output_changes: Receiver<OutputChange>,
    output: StreamSupervisor,
    input: StreamSupervisor,
    microphone_statuses: Receiver<MicrophoneStatus>,
    mixer_commands: Option<MixerCommandProducer>,
    active_loops: Vec<EntityId>,
}

impl AudioSystem {
    /// Returns true once, after the thread that decodes other players' voices has panicked.
    pub fn take_voice_thread_failure(&mut self) -> bool {
        self.voice_thread.take_if(|thread| thread.is_finished()).is_some()
    }

    /// Without an output device it warns once, and stays silent until there is one.
    pub fn start() -> Self {
        let (voice_commands, voice_receiver) = channel();
        let (change_sender, output_changes) = channel();
        let (status_sender, microphone_statuses) = channel();
        let voice_thread =
            std::thread::Builder::new().name("voice".into()).spawn(move || run_voice_worker(&voice_receiver));
        Self {
            voice_thread: Some(voice_thread.expect("the system should start a thread")),
            catalog: SoundCatalog::with_builtin_sounds(),
            device_description: "not open yet".into(),
            output: start_output(voice_commands.clone(), change_sender),
            input: start_input(voice_commands.clone(), status_sender),
            voice_commands,
            output_changes,
            microphone_statuses,
            mixer_commands: None,
            active_loops: Vec::new(),
        }
    }

    /// Reopens each stream whose device has changed, without blocking. While a preferred device is missing or can't be
    /// opened, the default one is used.
    pub fn set_preferred_devices(&self, devices: PreferredDevices) {
        self.output.set_preferred_device(devices.output);
        self.input.set_preferred_device(devices.input);
    }

    /// Opens the microphone and passes its packets to `packet_sink`, or closes it for `None`.
    pub fn set_microphone(&self, packet_sink: Option<VoicePacketSink>) {
        let enabled = packet_sink.is_some();
        self.voice_commands.send(VoiceCommand::SetPacketSink(packet_sink)).ok();
        self.input.set_enabled(enabled);
    }

    /// Returns the next change of the microphone's status.
    pub fn poll_microphone_status(&self) -> Option<MicrophoneStatus> {
        self.microphone_statuses.try_recv().ok()
    }

    /// Queues `command` for the mixer. It is dropped if no device is open or the queue is full.
    pub fn send_command(&mut self, command: MixerCommand) {
        if let Some(commands) = &mut self.mixer_commands {
            // Not logged: a stalled device would add a line every frame, and its supervisor reports the stall.
            commands.push(command).ok();
        }
    }

    pub fn play_sound(&mut self, sound: &SoundEvent, position: Vec3) {
        match sound.playback {
            PlaybackMode::StartLoop => self.active_loops.push(sound.entity_id),
            PlaybackMode::StopLoop => self.active_loops.retain(|id| *id != sound.entity_id),
            PlaybackMode::Once => {}
        }
        if let Some(command) = self.catalog.create_command(sound, position) {
            self.send_command(command);
        }
    }

    /// Call once a frame. Each loop follows the position that `get_position` returns for its piece, or stops on `None`.
    pub fn update_listener(&mut self, head: Pose, volume: f32, get_position: impl Fn(EntityId) -> Option<Vec3>) {
        for change in self.output_changes.try_iter() {
            self.device_description = change.description;
            self.mixer_commands = change.mixer_commands;
        }
        self.send_command(MixerCommand::SetListener { head, volume });
        for index in 0..self.active_loops.len() {
            let id = self.active_loops[index];
            self.send_command(
                get_position(id).map_or(MixerCommand::StopLoop(id), |position| MixerCommand::MoveLoop(id, position)),
            );
        }
        self.active_loops.retain(|id| get_position(*id).is_some());
    }
}
