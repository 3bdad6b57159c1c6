//! Decodes sound files to [`AudioClip`]s, and groups a pack's clips into [`SoundSet`]s.

use crate::table::{AssetId, PhysicalMaterial, SoundAction};
use std::io::Cursor;
use std::sync::Arc;
use symphonia::core::errors::Error;
use symphonia::core::formats::TrackType;
use symphonia::core::io::MediaSourceStream;

/// The limit on the clips of one pack, over all its sets.
pub(super) const MAX_SOUND_CLIPS: usize = 256;
/// 30 seconds at 48 kHz.
const MAX_CLIP_SAMPLES: usize = 30 * 48_000;

/// Interchangeable recordings of one sound.
#[derive(Clone, Debug)]
pub struct SoundSet {
    pub id: AssetId,
    /// The key of the built-in set that this one replaces.
    pub replaced_builtin: Option<(PhysicalMaterial, SoundAction)>,
    pub clips: Vec<AudioClip>,
}

impl SoundSet {
    pub fn id_from_name(name: &str) -> AssetId {
        AssetId::from_name("sounds:").with_suffix(name.as_bytes())
    }
}

/// A [`SoundSet`] that an importer has declared, before its files are decoded.
pub(crate) struct SoundSetFiles {
    pub name: String,
    pub replaced_builtin: Option<(PhysicalMaterial, SoundAction)>,
    pub paths: Vec<String>,
}

impl SoundSetFiles {
    pub(crate) fn compute_id(&self) -> AssetId {
        SoundSet::id_from_name(&self.name)
    }
}

/// A decoded sound.
#[derive(Clone, Debug)]
pub struct AudioClip {
    /// Mono samples from -1 to 1.
    pub samples: Arc<[f32]>,
    /// In hertz.
    pub sample_rate: u32,
}

impl AudioClip {
    /// Decodes a WAV, Ogg Vorbis, FLAC or MP3 file, and averages its channels.
    pub fn decode(bytes: Vec<u8>) -> Result<Self, Error> {
        let stream = MediaSourceStream::new(Box::new(Cursor::new(bytes)), Default::default());
        let probe = symphonia::default::get_probe();
        let mut reader = probe.probe(&Default::default(), stream, Default::default(), Default::default())?;
        let parameters = reader
            .default_track(TrackType::Audio)
            .and_then(|track| track.codec_params.as_ref()?.audio())
            .ok_or(Error::Unsupported("no audio track"))?;
        let mut decoder = symphonia::default::get_codecs().make_audio_decoder(parameters, &Default::default())?;
        let mut samples = Vec::new();
        let mut interleaved = Vec::<f32>::new();
        let mut sample_rate = 48_000;
        while let Some(packet) = reader.next_packet()? {
            let decoded = decoder.decode(&packet)?;
            let channel_count = decoded.spec().channels().count().max(1);
            sample_rate = decoded.spec().rate();
            decoded.copy_to_vec_interleaved(&mut interleaved);
            let frames = interleaved.chunks(channel_count);
            samples.extend(frames.map(|frame| frame.iter().sum::<f32>() / channel_count as f32));
            if samples.len() > MAX_CLIP_SAMPLES {
                return Err(Error::LimitError("a sound may last 30 s at 48 kHz"));
            }
        }
        // A floating-point file can contain any value, and one NaN would silence the mixer permanently.
        let samples = samples.iter().map(|sample| if sample.is_nan() { 0.0 } else { sample.clamp(-1.0, 1.0) });
        Ok(Self { samples: samples.collect(), sample_rate })
    }
}
