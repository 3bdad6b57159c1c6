//! [`AssetDescriptor`], which announces one of a pack's media files to guests by its content hash, with no name or
//! path.

use super::{AssetId, PhysicalMaterial, SoundAction};
use serde::{Deserialize, Serialize};

/// The BLAKE3 hash of a file.
pub type ContentHash = [u8; 32];

/// What an asset is used for, which determines how it is decoded.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum AssetUsage {
    /// The image of a card or a board.
    Image,
    /// A material's colour texture.
    ColorTexture,
    /// A material's non-colour texture, such as a normal map.
    DataTexture,
    Model,
    /// One clip of a sound set, with the built-in sound that it replaces, if any.
    Sound(Option<(PhysicalMaterial, SoundAction)>),
    /// A material's opacity map that is not its colour texture.
    OpacityTexture,
}

/// What a guest needs to request, verify and decode one asset.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct AssetDescriptor {
    pub id: AssetId,
    pub usage: AssetUsage,
    pub content_hash: ContentHash,
    pub size_bytes: u64,
}
