//! [`SceneEnvironment`], the visual part of a scene: a pack's materials, its table and room models, and the
//! [`Lighting`].

use super::{AssetId, Color, Die, DieModel, Footprint, METERS_PER_FOOT, Pose, RenderMaterial, Seat, is_valid_vector};
use glam::{Vec3, vec3};
use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

/// Assigns one of [`SceneEnvironment::materials`] to the parts of a model named `part`, or to all parts if it is
/// `None`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MaterialSlot {
    pub part: Option<AssetId>,
    #[serde(rename = "coat")]
    pub material: AssetId,
}

/// A decorative model that is scaled to `size` and has no collider.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prop {
    pub model: AssetId,
    pub pose: Pose,
    pub size: Vec3,
    #[serde(rename = "slots")]
    pub material_slots: Vec<MaterialSlot>,
}

impl Prop {
    pub fn compute_top_height(&self) -> f32 {
        self.pose.position.y + self.pose.aabb_half_extents(self.size).y
    }
}

/// A point or spot light, which casts no shadow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LocalLight {
    pub position: Vec3,
    pub range: f32,
    #[serde(rename = "light")]
    pub color: Vec3,
    #[serde(rename = "aim")]
    pub direction: Vec3,
    /// The cosines of the outer and inner cone angles, measured from `direction`.
    #[serde(rename = "cone")]
    pub cone_cosines: [f32; 2],
}

/// The fog of a scene, and the lights of its table and pieces.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lighting {
    /// The direction towards the only light that casts shadows.
    #[serde(rename = "toward_lamp")]
    pub sun_direction: Vec3,
    #[serde(rename = "lamp")]
    pub sun_color: Vec3,
    /// The ambient light from above.
    #[serde(rename = "ambient")]
    pub ambient_color: Vec3,
    #[serde(rename = "bulbs")]
    pub local_lights: [LocalLight; 4],
    #[serde(rename = "fog")]
    pub fog_color: Vec3,
    /// Per metre.
    pub fog_density: f32,
}

impl Lighting {
    fn is_valid(&self) -> bool {
        let light_vectors = self.local_lights.iter().flat_map(|light| {
            [
                light.position,
                light.color,
                light.direction,
                vec3(light.range, light.cone_cosines[0], light.cone_cosines[1]),
            ]
        });
        let global_vectors =
            [self.sun_direction, self.sun_color, self.ambient_color, self.fog_color, Vec3::X * self.fog_density];
        light_vectors.chain(global_vectors).all(is_valid_vector)
    }
}

impl Default for Lighting {
    fn default() -> Self {
        Self {
            sun_direction: vec3(-0.42, 0.9, 0.02).normalize(),
            sun_color: vec3(0.86, 0.77, 0.64),
            ambient_color: vec3(0.36, 0.31, 0.27),
            local_lights: Default::default(),
            fog_color: Vec3::ZERO,
            fog_density: 0.0,
        }
    }
}

/// A light of [`RoomLighting`]. One whose range is zero is unused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RoomLight {
    pub light: LocalLight,
    /// If false, the light fades linearly over its range.
    pub has_inverse_square_falloff: bool,
}

impl RoomLight {
    /// Returns the fraction of the light's colour that arrives at `distance` metres. The shader has the same formula.
    pub fn compute_falloff(&self, distance: f32) -> f32 {
        let fraction = (distance / self.light.range.max(1e-3)).min(1.0);
        if !self.has_inverse_square_falloff {
            return 1.0 - fraction;
        }
        16.0 / ((distance / METERS_PER_FOOT).powi(2) + 1.0) * (1.0 - fraction.powi(4)).powi(2)
    }
}

/// The lights of a pack's room. They differ from the table's, which are exposed so that the game is legible.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RoomLighting {
    /// The direction towards the brightest directional light.
    pub sun_direction: Vec3,
    pub sun_color: Vec3,
    pub ambient_color: Vec3,
    /// The lights that are in use come first.
    pub local_lights: [RoomLight; Self::MAX_LOCAL_LIGHTS],
}

impl RoomLighting {
    pub const MAX_LOCAL_LIGHTS: usize = 8;

    fn is_finite(&self) -> bool {
        let light_vectors = self.local_lights.iter().flat_map(|RoomLight { light, .. }| {
            let [outer, inner] = light.cone_cosines;
            [light.position, light.color, light.direction, vec3(light.range, outer, inner)]
        });
        light_vectors.chain([self.sun_direction, self.sun_color, self.ambient_color]).all(Vec3::is_finite)
    }
}

/// How a seat is marked on the table, and how its player sees the table.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeatStyle {
    /// Replaces the seat's colour on its name plate.
    pub color: Option<Color>,
    /// Replaces the small name plate at the seat's edge.
    pub name_plate: Option<Footprint>,
    /// The scale, up to 1, at which the game is within reach of the seat.
    pub view_scale: f32,
}

impl Default for SeatStyle {
    fn default() -> Self {
        Self { color: None, name_plate: None, view_scale: 1.0 }
    }
}

impl SeatStyle {
    /// At a smaller scale, cards would be illegible.
    pub const MIN_VIEW_SCALE: f32 = 0.5;

    fn is_valid(&self) -> bool {
        let vectors = self.name_plate.iter().flat_map(|plate| [plate.center, plate.half_extents, plate.x_axis]);
        (Self::MIN_VIEW_SCALE..=1.0).contains(&self.view_scale)
            && vectors.map(|vector| vector.extend(0.0)).all(is_valid_vector)
    }
}

/// A pack's own die, which rolls from the menu and from scripts use in place of the built-in `die`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PackDie {
    pub die: Die,
    /// In metres.
    pub width: f32,
    pub model: DieModel,
    pub material_slots: Vec<MaterialSlot>,
}

impl PackDie {
    /// In metres.
    pub const WIDTH_RANGE: RangeInclusive<f32> = 0.005..=0.03;
}

/// The materials, props, lighting and dice of a scene.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct SceneEnvironment {
    #[serde(rename = "coats")]
    pub materials: Vec<(AssetId, RenderMaterial)>,
    /// Replaces the built-in table.
    #[serde(rename = "table")]
    pub table_prop: Option<Prop>,
    /// Replace the built-in room.
    #[serde(rename = "room")]
    pub room_props: Vec<Prop>,
    pub lighting: Lighting,
    /// An image that replaces the felt of the built-in table.
    #[serde(rename = "cloth")]
    pub surface_texture: Option<AssetId>,
    /// What the game calls its seats, such as White and Black.
    #[serde(rename = "titles")]
    pub seat_titles: BTreeMap<Seat, String>,
    /// If `None`, the room has the table's lights.
    #[serde(default)]
    pub room_lighting: Option<RoomLighting>,
    /// Only the styles that differ from the default.
    #[serde(default)]
    pub seat_styles: BTreeMap<Seat, SeatStyle>,
    #[serde(default)]
    pub pack_dice: Vec<PackDie>,
}

/// A save omits the optional fields that are unset. The network encoding is positional, so it has every field.
impl Serialize for SceneEnvironment {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self {
            materials,
            table_prop,
            room_props,
            lighting,
            surface_texture,
            seat_titles,
            room_lighting,
            seat_styles,
            pack_dice,
        } = self;
        let is_positional = !serializer.is_human_readable();
        let mut fields = serializer.serialize_struct("SceneEnvironment", 9)?;
        fields.serialize_field("coats", materials)?;
        fields.serialize_field("table", table_prop)?;
        fields.serialize_field("room", room_props)?;
        fields.serialize_field("lighting", lighting)?;
        fields.serialize_field("cloth", surface_texture)?;
        fields.serialize_field("titles", seat_titles)?;
        if is_positional || room_lighting.is_some() {
            fields.serialize_field("room_lighting", room_lighting)?;
        }
        if is_positional || !seat_styles.is_empty() {
            fields.serialize_field("seat_styles", seat_styles)?;
        }
        if is_positional || !pack_dice.is_empty() {
            fields.serialize_field("pack_dice", pack_dice)?;
        }
        fields.end()
    }
}

impl SceneEnvironment {
    /// The height of the floor that a pack's table and room stand on.
    pub const FLOOR_HEIGHT_METERS: f32 = -0.95 * METERS_PER_FOOT;
    /// 5,000 items of decor, and the room's sides, ground and sky.
    pub const MAX_PROPS: usize = 5010;
    pub const MAX_SEAT_TITLE_CHARS: usize = 24;

    pub fn get_seat_style(&self, seat: Seat) -> SeatStyle {
        self.seat_styles.get(&seat).copied().unwrap_or_default()
    }

    /// Returns whether every number is finite and in range, and the props and titles are within their limits.
    pub fn is_valid(&self) -> bool {
        self.room_props.len() <= Self::MAX_PROPS
            && self.table_prop.iter().chain(&self.room_props).all(|prop| prop.pose.is_valid() && prop.size.is_finite())
            && self.lighting.is_valid()
            && self.room_lighting.as_ref().is_none_or(RoomLighting::is_finite)
            && self.pack_dice.iter().all(|die| PackDie::WIDTH_RANGE.contains(&die.width))
            && self.seat_styles.values().all(SeatStyle::is_valid)
            && self.seat_titles.values().all(|title| title.chars().count() <= Self::MAX_SEAT_TITLE_CHARS)
            && self.materials.iter().all(|(_, material)| material.is_finite())
    }
}
