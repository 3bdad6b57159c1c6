//! The identifiers of assets, entities and script sandboxes.

use super::PieceKind;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

const FNV_OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
const FNV_PRIME: u64 = 0x100_0000_01b3;

/// Identifies a model, texture, material or sound set by the FNV-1a hash of its name. Saves store it, so the hash
/// function must not change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct AssetId(pub u64);

impl AssetId {
    pub const fn from_name(name: &str) -> Self {
        Self(FNV_OFFSET_BASIS).with_suffix(name.as_bytes())
    }

    /// Returns the id of this id's name followed by `bytes`.
    pub const fn with_suffix(mut self, mut bytes: &[u8]) -> Self {
        while let [byte, rest @ ..] = bytes {
            self.0 = (self.0 ^ *byte as u64).wrapping_mul(FNV_PRIME);
            bytes = rest;
        }
        self
    }
}

/// Identifies an entity. Ids are never reused, and reveal nothing about the piece.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct EntityId(pub u32);

impl EntityId {
    /// Returns the name for a piece that has none, or whose own name could reveal its identity.
    pub fn to_default_name(self, kind: PieceKind) -> Arc<str> {
        format!("{kind}-{}", self.0).into()
    }
}

/// Identifies a script sandbox: 0 for the table scripts, and one more for each mod.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SandboxId(pub usize);

impl SandboxId {
    pub const TABLE_SCRIPTS: Self = Self(0);
}
