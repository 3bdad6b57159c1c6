//! [`SoundCatalog`] maps a sound event's material and action to a clip, from the built-in sets or the current pack's.
//! `scripts/make_sounds.py` generates the built-in files.

use super::mixer::MixerCommand;
use crate::pack::{AudioClip, SoundSet};
use crate::table::{AssetId, PhysicalMaterial, PlaybackMode, SoundAction, SoundEvent};
use glam::Vec3;
use include_dir::{Dir, include_dir};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use std::collections::BTreeMap;

static BUILTIN_SOUND_FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/sounds");
/// Each built-in file is this many clips of equal length, concatenated.
const VARIANTS_PER_FILE: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ClipSetKey {
    /// `None` is the fallback for every material.
    Builtin(Option<PhysicalMaterial>, SoundAction),
    Replaced(PhysicalMaterial, SoundAction),
    Named(AssetId),
}

struct ClipSet {
    clips: Vec<AudioClip>,
    last_index: usize,
}

/// Sets of interchangeable clips, with the state that varies the choice within each set.
pub struct SoundCatalog {
    sets: BTreeMap<ClipSetKey, ClipSet>,
    /// The previous pack's sets, which may still be playing. They are kept so that the mixer never frees a clip.
    retired_sets: Vec<ClipSet>,
    rng: ChaCha8Rng,
}

impl SoundCatalog {
    pub fn with_builtin_sounds() -> Self {
        let load_set = |file: &include_dir::File| {
            let (material, action) = file.path().file_stem()?.to_str()?.split_once('.')?;
            let AudioClip { samples, sample_rate } = AudioClip::decode(file.contents().into())
                .inspect_err(
                    |error| tracing::info!(path = ?file.path(), %error, "a built-in sound could not be decoded"),
                )
                .ok()?;
            let clips = samples
                .chunks_exact(samples.len() / VARIANTS_PER_FILE)
                .map(|variant| AudioClip { samples: variant.into(), sample_rate });
            let key = ClipSetKey::Builtin(PhysicalMaterial::from_name(material), SoundAction::from_name(action)?);
            Some((key, ClipSet { clips: clips.collect(), last_index: 0 }))
        };
        Self {
            sets: BUILTIN_SOUND_FILES.files().filter_map(load_set).collect(),
            retired_sets: Vec::new(),
            rng: ChaCha8Rng::seed_from_u64(0),
        }
    }

    /// Replaces the previous pack's sound sets with `sets`.
    pub fn set_pack_sounds(&mut self, sets: &[SoundSet]) {
        self.retired_sets =
            self.sets.extract_if(.., |key, _| !matches!(key, ClipSetKey::Builtin(..))).map(|(_, set)| set).collect();
        for set in sets.iter().filter(|set| !set.clips.is_empty()) {
            let keys = set.replaced_builtin.map(|(material, action)| ClipSetKey::Replaced(material, action));
            for key in keys.into_iter().chain([ClipSetKey::Named(set.id)]) {
                self.sets.insert(key, ClipSet { clips: set.clips.clone(), last_index: 0 });
            }
        }
    }

    /// Returns a random clip from `set`, or else from the set for `material` and `action`, or else from that for
    /// [`SoundAction::Place`]. A set of several clips never returns the same one twice in a row.
    pub fn select_clip(
        &mut self,
        set: Option<AssetId>,
        material: PhysicalMaterial,
        action: SoundAction,
    ) -> Option<AudioClip> {
        let keys = |action| {
            [
                ClipSetKey::Replaced(material, action),
                ClipSetKey::Builtin(Some(material), action),
                ClipSetKey::Builtin(None, action),
            ]
        };
        let mut keys =
            set.map(ClipSetKey::Named).into_iter().chain([action, SoundAction::Place].into_iter().flat_map(keys));
        let key = keys.find(|key| self.sets.contains_key(key))?;
        let ClipSet { clips, last_index } = self.sets.get_mut(&key)?;
        *last_index = (*last_index + self.rng.random_range(1..clips.len().max(2))) % clips.len();
        Some(clips[*last_index].clone())
    }

    /// Returns the command that plays or stops `sound` at `position`. Gain and pitch increase with its strength.
    pub fn create_command(&mut self, sound: &SoundEvent, position: Vec3) -> Option<MixerCommand> {
        if sound.playback == PlaybackMode::StopLoop {
            return Some(MixerCommand::StopLoop(sound.entity_id));
        }
        // A hash of the id gives each piece a constant pitch offset.
        let pitch_variation = (sound.entity_id.0.wrapping_mul(2_654_435_761) >> 24) as f32 / 255.0;
        Some(MixerCommand::Play {
            clip: self.select_clip(sound.sound_set, sound.material, sound.action)?,
            position,
            gain: 0.08 + 1.3 * sound.strength.clamp(0.0, 1.0).powf(1.5),
            pitch: 0.92 + 0.1 * sound.strength.clamp(0.0, 1.0) + 0.07 * pitch_variation,
            loop_id: (sound.playback == PlaybackMode::StartLoop).then_some(sound.entity_id),
        })
    }
}
