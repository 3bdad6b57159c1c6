//! [`DrawList`] and its elements: mesh [`Instance`]s, flat [`Quad`]s and skinned [`HandInstance`]s.

use super::font::Glyph;
use crate::table::{AssetId, Color, Lighting, MAX_PLAYERS, MaterialSlot, Pose, Sprite, clear_and_reserve};
use glam::{Affine3A, Mat4, Vec2, Vec3};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// The angular resolution of the sharpest headsets.
pub const PIXELS_PER_RADIAN: f32 = 1400.0;

/// sRGB with straight alpha.
pub type Rgba = [u8; 4];

pub const fn with_alpha([r, g, b]: Color, alpha: u8) -> Rgba {
    [r, g, b, alpha]
}

/// Selects the pass and the shadow behaviour of an [`Instance`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Layer {
    /// Skipped at low quality.
    Environment,
    /// The table. A pack's own casts a shadow on the floor.
    Furniture,
    Pieces,
    /// Drawn over the panels.
    Overlay,
}

/// One placement of a model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instance {
    pub model: AssetId,
    pub layer: Layer,
    pub transform: Affine3A,
    pub color: Color,
    /// The colour of the decals that are printed on the model.
    pub decal_color: Color,
    /// The strength of the highlight, from 0 to 1.
    pub highlight: f32,
    /// The top and bottom images of a card or a slab, or the decals of a chip.
    pub sprites: Option<[Sprite; 2]>,
    /// From [`DrawList::intern_material_set`].
    pub material_set: Option<AssetId>,
}

impl Instance {
    /// A white instance of `model`, scaled by `size`, with no sprites or materials.
    pub fn new(model: AssetId, layer: Layer, pose: Pose, size: Vec3) -> Self {
        let transform = Affine3A::from_scale_rotation_translation(size, pose.rotation, pose.position);
        Self {
            model,
            layer,
            transform,
            color: [255; 3],
            decal_color: [0; 3],
            highlight: 0.0,
            sprites: None,
            material_set: None,
        }
    }
}

/// The shape that a [`Quad`] shows. Lengths are in metres.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fill {
    /// A rounded rectangle: filled, or outlined if `stroke_width` is above zero.
    Rounded {
        radius: f32,
        stroke_width: f32,
    },
    /// A rounded rectangle that fades out over the last `blur` metres before its edge.
    Blurred {
        radius: f32,
        blur: f32,
    },
    Glyph(Glyph),
}

/// A rectangle that shows all or part of a flat shape.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quad {
    pub center: Vec3,
    /// From the centre to the right and top edges.
    pub half_x_axis: Vec3,
    pub half_y_axis: Vec3,
    /// The position of `center` relative to the centre of the shape, in metres.
    pub shape_offset: Vec2,
    pub shape_half_extents: Vec2,
    pub color: Rgba,
    pub fill: Fill,
}

/// A skinned hand.
#[derive(Clone, Copy)]
pub struct HandInstance {
    /// The skinning matrix of each joint.
    pub joint_matrices: [Mat4; 26],
    pub color: Color,
    /// The hand is another player's. Remote hands precede local ones in [`DrawList::hands`].
    pub is_remote: bool,
}

/// Everything that the renderer draws in one frame.
#[derive(Default)]
pub struct DrawList {
    pub instances: Vec<Instance>,
    /// Quads that are depth-tested against the world.
    pub decals: Vec<Quad>,
    /// Quads that are drawn over the world, in order.
    pub panels: Vec<Quad>,
    pub hands: Vec<HandInstance>,
    /// Images whose textures are not ready. The set persists between frames.
    pub pending_textures: BTreeSet<AssetId>,
    /// The centre and the half width of the square in which shadows are drawn.
    pub shadow_region: (Vec3, f32),
    pub lighting: Lighting,
    /// Replaces the lights of `lighting` for [`Layer::Environment`].
    pub room_lighting: Option<crate::table::RoomLighting>,
    /// The viewpoint, for skipping details that would be too small to see.
    pub eye_position: Vec3,
    /// The sets from [`Self::intern_material_set`]. They persist between frames.
    pub material_sets: FxHashMap<AssetId, Vec<MaterialSlot>>,
}

impl DrawList {
    /// Returns an ID that is equal for equal `slots`, so that their instances are batched. `None` if `slots` is empty.
    pub fn intern_material_set(&mut self, slots: &[MaterialSlot]) -> Option<AssetId> {
        let ids = slots.iter().flat_map(|slot| [slot.part.unwrap_or_default(), slot.material]);
        let id = ids.reduce(|combined, id| combined.with_suffix(&id.0.to_le_bytes()))?;
        self.material_sets.entry(id).or_insert_with(|| slots.to_vec());
        Some(id)
    }

    /// Returns the width in pixels of an object of `size` metres at `point`.
    pub fn estimate_pixel_size(&self, size: f32, point: Vec3) -> f32 {
        size * PIXELS_PER_RADIAN / self.eye_position.distance(point)
    }

    /// Empties the per-frame lists, and reserves enough capacity that a typical frame does not allocate.
    pub fn clear(&mut self) {
        clear_and_reserve(&mut self.instances, 4096);
        clear_and_reserve(&mut self.decals, 8192);
        clear_and_reserve(&mut self.panels, 4096);
        clear_and_reserve(&mut self.hands, 2 * MAX_PLAYERS);
    }
}
