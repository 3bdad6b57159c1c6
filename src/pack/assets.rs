//! The batch in which models, images and sounds pass from loaders to the renderer and the mixer.

use super::{Image, ImageSource, MeshPart, SoundSet};
use crate::table::{AssetId, Prop, RenderMaterial};
use std::collections::BTreeMap;

/// An incremental update to the set of loaded assets.
#[derive(Clone, Debug, Default)]
pub struct Assets {
    pub models: BTreeMap<AssetId, Vec<MeshPart>>,
    pub images: BTreeMap<AssetId, Image>,
    pub sound_sets: Vec<SoundSet>,
    pub materials: Vec<(AssetId, RenderMaterial)>,
    /// The room's props, which replace the previous ones as the input of [`super::merge_decor`].
    pub decor: Option<Vec<Prop>>,
    /// Images that the texture streamer has yet to decode.
    pub image_sources: BTreeMap<AssetId, ImageSource>,
    /// Pairs of an image source's id and the id of the texture that was built from it.
    pub image_aliases: Vec<(AssetId, AssetId)>,
    /// The models and images that are no longer needed.
    pub evicted_ids: Vec<AssetId>,
    /// True if these assets belong to a new game, and replace those of the previous one.
    pub is_new_game: bool,
}

impl Assets {
    /// Adds the assets of `other`, but not its aliases, evictions or `is_new_game`.
    pub fn extend(&mut self, other: Self) {
        self.models.extend(other.models);
        self.images.extend(other.images);
        self.sound_sets.extend(other.sound_sets);
        self.materials.extend(other.materials);
        self.decor = other.decor.or(self.decor.take());
        self.image_sources.extend(other.image_sources);
    }
}
