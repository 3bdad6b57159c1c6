//! [`HolderItem`], the contents that an open container displays.

use super::{AssetId, Color, MaterialSlot};
use glam::Vec3;
use serde::{Deserialize, Serialize};

/// The piece that an open container displays copies of. They are decoration, and have no bodies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HolderItem {
    pub model: AssetId,
    /// In metres.
    pub size: Vec3,
    pub color: Color,
    pub material_slots: Vec<MaterialSlot>,
}
