//! [`InstanceGroup`]: one model part with its material resolved. It encodes each of its instances as a [`GpuInstance`].

use super::resources::{GpuResources, TextureBinding, TextureSet};
use super::staging::{GpuPart, LodRanges};
use crate::draw::{Instance, Layer, with_alpha};
use crate::pack::ShadingModel;
use crate::table::{AssetId, Color, RenderMaterial, Sprite, TextureSampler, TextureSlot};
use bytemuck::{Pod, Zeroable};
use glam::Vec3;

/// The instance data of `InstanceTransform` and `Instance` in `shaders/surface.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct GpuInstance {
    transform: [f32; 12],
    color: [u8; 4],
    decal_color: [u8; 4],
    material_params: [u8; 4],
    /// The layers of the colour texture and of the bottom sprite in their arrays.
    array_layers: [u8; 4],
    uv_rects: [[f32; 4]; 2],
}

/// The state that is constant within a batch. The field order is the order in which batches are sorted.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct BatchState {
    pub layer: Layer,
    pub shading_model: ShadingModel,
    pub textures: TextureSet,
    pub mesh_pool: u32,
    /// An index into the frame's materials. Zero for the shading models that have none.
    pub material_index: u32,
}

#[derive(Clone)]
pub(crate) struct InstanceGroup {
    pub state: BatchState,
    pub model: AssetId,
    color: Option<Color>,
    roughness: f32,
    metallic: f32,
    uv_transform: [f32; 4],
    color_array_layer: u8,
    /// The textures come from each instance's sprites and not from the material.
    uses_sprites: bool,
    pub lods: LodRanges,
    pub shadow_lods: LodRanges,
    /// The part's bounding box, in the model's space.
    pub center: Vec3,
    pub half_extents: Vec3,
    /// The index of the group that draws this one's shadows, if it casts any.
    pub shadow_group_index: Option<u32>,
    /// For a blended group, the distance from the eye to the bounds of its nearest instance. Otherwise zero.
    pub sort_distance: f32,
}

/// A sprite with the location of its sheet. Both indices are zero if the sheet is not loaded.
#[derive(Clone, Copy)]
pub(crate) struct ResolvedSprite {
    pub texture_array: u32,
    pub array_layer: u8,
    pub sprite: Sprite,
}

impl InstanceGroup {
    /// Unless `state` has a PBR shading model, its textures are replaced by the colour texture of `material`, or by
    /// `sprite_arrays`, which are those of the top and bottom.
    pub(crate) fn new(
        model: AssetId,
        part: &GpuPart,
        material: &RenderMaterial,
        mut state: BatchState,
        sprite_arrays: Option<[u32; 2]>,
        resources: &GpuResources,
    ) -> Self {
        let sprite_arrays =
            sprite_arrays.filter(|_| matches!(part.shading_model, ShadingModel::Sprite | ShadingModel::BakedLighting));
        let mut color_array_layer = 0;
        if let Some(arrays) = sprite_arrays {
            state.textures[..2].copy_from_slice(&arrays.map(|id| TextureBinding::new(id, TextureSampler::default())));
        } else if !state.shading_model.is_pbr()
            && let Some((id, mapping)) = material.get_texture(TextureSlot::BaseColor)
            && let Some(image) = resources.image(resources.resolve_alias(id))
        {
            state.textures[0] = TextureBinding::new(image.texture_array, mapping.sampler);
            color_array_layer = image.array_layer;
        }
        if state.layer >= Layer::Pieces && part.name != AssetId::default() {
            // A pack's model may be a board.
            state.textures[0].use_detail_filter();
        }
        Self {
            state,
            model,
            color: material.color,
            roughness: material.roughness,
            metallic: material.metallic,
            uv_transform: material.uv_transform,
            color_array_layer,
            uses_sprites: sprite_arrays.is_some(),
            lods: part.lods.clone(),
            // Shadow levels do not preserve the texture coordinates that the alpha is read at.
            shadow_lods: if state.shading_model.uses_alpha() { &part.lods } else { &part.shadow_lods }.clone(),
            center: part.center,
            half_extents: part.half_extents,
            shadow_group_index: None,
            sort_distance: if state.shading_model == ShadingModel::AlphaBlend { f32::MAX } else { 0.0 },
        }
    }

    /// The state of its draw call in the shadow pass, where an opaque material makes no difference.
    pub(crate) fn get_shadow_state(&self) -> BatchState {
        let state = BatchState { layer: Layer::Pieces, ..self.state };
        if state.shading_model.uses_alpha() {
            BatchState { shading_model: ShadingModel::AlphaMask, ..state }
        } else {
            BatchState { shading_model: ShadingModel::Lit, textures: TextureSet::default(), material_index: 0, ..state }
        }
    }

    pub(crate) fn encode_instance(&self, instance: &Instance, sprites: Option<[ResolvedSprite; 2]>) -> GpuInstance {
        GpuInstance {
            transform: instance.transform.to_cols_array(),
            color: with_alpha(self.color.unwrap_or(instance.color), 255),
            decal_color: with_alpha(instance.decal_color, 255),
            material_params: [self.roughness, self.metallic, instance.highlight, 0.0]
                .map(|fraction| (fraction * 255.0) as u8),
            array_layers: sprites
                .filter(|_| self.uses_sprites)
                .map_or([self.color_array_layer, 0, 0, 0], |[top, bottom]| [top.array_layer, bottom.array_layer, 0, 0]),
            uv_rects: sprites.map_or([self.uv_transform; 2], |sprites| sprites.map(|face| face.sprite.uv_rect())),
        }
    }
}
