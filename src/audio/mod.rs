//! Spatial audio for table sounds and voice chat.
//!
//! The frame thread drives an [`AudioSystem`], which selects clips from a [`SoundCatalog`] and queues [`MixerCommand`]s
//! for the [`Mixer`] in the output callback. A worker thread, controlled by [`VoiceCommand`]s, runs the
//! [`VoiceEncoder`] for the microphone and a [`VoiceDecoder`] for each remote player.

mod catalog;
mod device;
mod hrtf;
mod input;
mod mixer;
mod output;
mod system;
mod voice_codec;
mod voice_worker;

pub use catalog::SoundCatalog;
pub use device::{DeviceError, PreferredDevices};
pub use input::MicrophoneStatus;
pub use mixer::{MAX_VOICES, Mixer, MixerCommand};
pub use output::probe_output_device;
pub use system::AudioSystem;
pub use voice_codec::{VOICE_FRAME_SAMPLES, VoiceDecoder, VoiceEncoder};
pub use voice_worker::VoiceCommand;
