//! [`DieModel`], the visual of a die that has a model of its own.

use super::{AssetId, Pose};
use glam::Vec3;
use serde::{Deserialize, Serialize};

/// A model that is drawn in place of a built-in die, with its faces on those of the die's polyhedron.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DieModel {
    pub model: AssetId,
    /// The model's pose in the die's space, for a die of size 1.
    pub pose: Pose,
    /// The model's size, for a die of size 1.
    pub size: Vec3,
    /// The value that the model shows on each face, in the order of the polyhedron's faces.
    pub face_values: Vec<u32>,
}
