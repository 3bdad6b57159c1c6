//! Selects the shading model for a material, and encodes the material as the uniforms of `shaders/pbr.wgsl`.

use super::resources::{GpuResources, TextureBinding, TextureSet};
use super::staging::GpuPart;
use crate::draw::{Layer, with_alpha};
use crate::pack::ShadingModel;
use crate::table::{BlendMode, Color, MaterialDetails, RenderMaterial, TextureMapping, TextureSlot, VertexColorMode};
use bytemuck::{Pod, Zeroable};
use glam::{Affine2, Vec2, Vec3, Vec4};

// The values of `GpuTextureMap::source`, besides zero for a texture that is absent or not yet loaded.
const SOURCE_OWN: u32 = 1;
const SOURCE_ROUGHNESS_TEXEL: u32 = 2;

// The bits of `GpuMaterial::flags`.
const UNLIT: u32 = 1;
const GLOSS_MAP: u32 = 1 << 1;
const SPECULAR_WORKFLOW: u32 = 1 << 2;
const VERTEX_COLOR: u32 = 1 << 3;
const VERTEX_ALPHA: u32 = 1 << 4;
const TWO_SIDED_LIGHTING: u32 = 1 << 5;
const DRAWS_FRONT: u32 = 1 << 6;
const DRAWS_BACK: u32 = 1 << 7;
const BLENDS_ALPHA: u32 = 1 << 8;
const ADDITIVE: u32 = 1 << 9;
const IS_OPAQUE_PASS: u32 = 1 << 10;
const HAS_OPAQUE_PASS: u32 = 1 << 11;

/// `TextureMap` in the shader.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct GpuTextureMap {
    u_weights: Vec4,
    v_weights: Vec4,
    offset: Vec2,
    array_layer: u32,
    source: u32,
    channel: Vec4,
}

/// `Material` in the shader.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct GpuMaterial {
    maps: [GpuTextureMap; TextureSlot::COUNT],
    emissive: Vec3,
    normal_scale: f32,
    reflectance: Vec3,
    clear_coat: f32,
    sheen: [u8; 4],
    iridescence: f32,
    film_thickness_nanometers: f32,
    flags: u32,
    opacity: f32,
    alpha_cutoff: f32,
    transmission: f32,
    occlusion_strength: f32,
}

// A draw call selects its material by a dynamic offset, which may have to be aligned to 256 bytes.
const _: () = assert!(size_of::<GpuMaterial>().is_multiple_of(256));

/// Returns whether `material` needs nothing but a colour, roughness, metallic and one texture with its `uv_transform`.
fn is_basic_material(material: &RenderMaterial, part: &GpuPart) -> bool {
    let details = &material.details;
    let mapping = details.mappings[TextureSlot::BaseColor as usize];
    material.textures[1..].iter().chain(&details.extra_textures).all(Option::is_none)
        && mapping.transform.is_none()
        && !mapping.uses_second_uv
        && material.emissive == [0; 3]
        && details.reflectance == MaterialDetails::DIELECTRIC_REFLECTANCE
        && details.clear_coat == 0.0
        && details.iridescence == 0.0
        && details.sheen == [0; 3]
        && !(part.has_vertex_colors && details.vertex_color_mode == VertexColorMode::Ignored)
}

/// Returns the cheapest shading model that draws `part` with `material`.
pub(super) fn select_shading_model(part: &GpuPart, material: &RenderMaterial, layer: Layer) -> ShadingModel {
    let has_holes = material.alpha_cutoff > 1.0 || (material.alpha_cutoff > 0.0 && material.has_varying_alpha());
    match part.shading_model {
        ShadingModel::Lit if material.is_translucent() => ShadingModel::AlphaBlend,
        ShadingModel::Lit if has_holes || material.details.culls_front_faces => ShadingModel::AlphaMask,
        ShadingModel::Lit if material.double_sided => ShadingModel::PbrDoubleSided,
        ShadingModel::Lit if !is_basic_material(material, part) => ShadingModel::Pbr,
        // `BakedLighting` shows no highlight.
        ShadingModel::Lit if material.unlit && layer >= Layer::Pieces => ShadingModel::Pbr,
        ShadingModel::Lit if material.unlit => ShadingModel::BakedLighting,
        ShadingModel::Lit if material.roughness >= 0.9 && material.metallic == 0.0 => ShadingModel::Matte,
        other => other,
    }
}

fn convert_to_linear(color: Color) -> Vec3 {
    (Vec3::from(color.map(f32::from)) / 255.0).powf(2.2)
}

impl GpuTextureMap {
    /// Samples to white, in any channel.
    const ABSENT: Self = Self {
        u_weights: Vec4::ZERO,
        v_weights: Vec4::ZERO,
        offset: Vec2::ZERO,
        array_layer: 0,
        source: 0,
        channel: Vec4::X,
    };

    fn new(mapping: TextureMapping, [x, y, width, height]: [f32; 4], array_layer: u8) -> Self {
        let transform = Affine2::from_cols_array(&[width, 0.0, 0.0, height, x, y])
            * mapping.transform.as_ref().map_or(Affine2::IDENTITY, Affine2::from_cols_array);
        let [u_weights, v_weights] = [0, 1].map(|row| {
            let [u, v] = transform.matrix2.row(row).to_array();
            Vec4::from(if mapping.uses_second_uv { [0.0, 0.0, u, v] } else { [u, v, 0.0, 0.0] })
        });
        Self {
            u_weights,
            v_weights,
            offset: transform.translation,
            array_layer: array_layer.into(),
            source: SOURCE_OWN,
            channel: Vec4::AXES[mapping.channel as usize],
        }
    }
}

impl GpuMaterial {
    /// Returns the uniforms of `material`, and the textures to bind with them.
    pub(super) fn new(material: &RenderMaterial, resources: &GpuResources) -> (Self, TextureSet) {
        let mut maps = [GpuTextureMap::ABSENT; TextureSlot::COUNT];
        let mut textures = TextureSet::default();
        let mut emissive = convert_to_linear(material.emissive) * material.details.emissive_strength;
        let roughness_texture = material.get_texture(TextureSlot::Roughness);
        for slot in TextureSlot::ALL {
            let Some((id, mapping)) = material.get_texture(slot) else { continue };
            let Some(image) = resources.image(resources.resolve_alias(id)) else {
                if slot == TextureSlot::Emissive {
                    emissive = Vec3::ZERO;
                }
                continue;
            };
            let map = &mut maps[slot as usize];
            *map = GpuTextureMap::new(mapping, material.uv_transform, image.array_layer);
            let is_packed = roughness_texture.is_some_and(|(roughness_id, roughness_mapping)| {
                roughness_id == id && TextureMapping { channel: mapping.channel, ..roughness_mapping } == mapping
            });
            if is_packed && matches!(slot, TextureSlot::Metallic | TextureSlot::Occlusion) {
                map.source = SOURCE_ROUGHNESS_TEXEL;
            } else {
                textures[slot as usize] = TextureBinding::new(image.texture_array, mapping.sampler);
            }
        }
        let details = &material.details;
        let flags = [
            (UNLIT, material.unlit),
            (GLOSS_MAP, details.has_gloss_map),
            (SPECULAR_WORKFLOW, details.is_specular_workflow),
            (VERTEX_COLOR, details.vertex_color_mode == VertexColorMode::Color),
            (VERTEX_ALPHA, details.vertex_color_mode == VertexColorMode::ColorAndAlpha),
            (TWO_SIDED_LIGHTING, details.has_two_sided_lighting),
            (DRAWS_FRONT, !details.culls_front_faces),
            (DRAWS_BACK, material.double_sided || details.culls_front_faces),
            (BLENDS_ALPHA, material.opacity < 1.0 || details.blend_mode != BlendMode::None),
            (ADDITIVE, details.blend_mode == BlendMode::Additive),
        ];
        let uniforms = Self {
            maps,
            emissive,
            normal_scale: details.normal_scale,
            reflectance: details.reflectance,
            clear_coat: details.clear_coat,
            sheen: with_alpha(details.sheen, 255),
            iridescence: details.iridescence,
            film_thickness_nanometers: details.film_thickness_nanometers,
            flags: flags.into_iter().map(|(bit, is_set)| bit * u32::from(is_set)).sum(),
            opacity: material.opacity,
            alpha_cutoff: material.alpha_cutoff,
            transmission: details.transmission,
            occlusion_strength: details.occlusion_strength,
        };
        (uniforms, textures)
    }

    /// If only its texture makes the blended `material` translucent, returns the uniforms of a further draw call for its
    /// opaque fragments, and excludes those from `self`. They write depth, so that the model hides its own far side.
    pub(super) fn split_opaque_pass(&mut self, material: &RenderMaterial) -> Option<Self> {
        let details = &material.details;
        if details.blend_mode != BlendMode::Alpha
            || material.opacity < 0.99
            || details.transmission > 0.0
            || !details.writes_depth
        {
            return None;
        }
        let opaque_pass = Self { flags: self.flags | IS_OPAQUE_PASS, ..*self };
        self.flags |= HAS_OPAQUE_PASS;
        Some(opaque_pass)
    }

    pub(super) fn is_additive(&self) -> bool {
        self.flags & ADDITIVE != 0
    }
}
