//! The vector type and the deserializers that the rest of the schema shares.

use crate::table::METERS_PER_FOOT;
use glam::{EulerRot, Quat, Vec3};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// A position or a size in feet, or Euler angles in degrees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Xyz {
    pub x: f32,
    pub y: f32,
    pub z: f32,
}

impl Xyz {
    pub fn to_vec3(self) -> Vec3 {
        Vec3::new(self.x, self.y, self.z)
    }

    pub fn to_meters(self) -> Vec3 {
        self.to_vec3() * METERS_PER_FOOT
    }

    /// Rounds to six decimal places, which hides the error of converting to meters and back.
    pub fn to_rounded_array(self) -> [f64; 3] {
        [self.x, self.y, self.z].map(|value| (f64::from(value) * 1e6).round() / 1e6 + 0.0)
    }

    pub fn to_json(self) -> Value {
        let [x, y, z] = self.to_rounded_array();
        serde_json::json!({ "x": x, "y": y, "z": z })
    }

    /// Interprets the components as Euler angles in degrees, applied in the order X, Y, Z.
    pub fn to_rotation(self) -> Quat {
        Quat::from_euler(EulerRot::ZYX, self.z.to_radians(), self.y.to_radians(), self.x.to_radians())
    }

    pub fn from_meters(meters: Vec3) -> Self {
        let Vec3 { x, y, z } = meters / METERS_PER_FOOT;
        Self { x, y, z }
    }

    /// The inverse of [`Self::to_rotation`], rounded to a thousandth of a degree.
    pub fn from_rotation(rotation: Quat) -> Self {
        let (z, y, x) = rotation.as_dquat().normalize().to_euler(EulerRot::ZYX);
        let [x, y, z] = [x, y, z].map(|angle| ((angle.to_degrees() * 1e3).round() / 1e3) as f32 + 0.0);
        Self { x, y, z }
    }
}

/// Reads `null` as if the field were absent.
pub(super) fn deserialize_or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}
