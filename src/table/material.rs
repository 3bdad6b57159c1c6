//! [`RenderMaterial`], the appearance of a surface, whichever format it was imported from.

use super::{AssetId, Color};
use glam::Vec3;
use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

/// The purpose of one of a material's textures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextureSlot {
    BaseColor,
    Normal,
    Roughness,
    /// In the specular workflow, it scales the reflectance by its color instead.
    Metallic,
    Occlusion,
    Emissive,
    /// Replaces the base color's alpha. In a material with transmission, it scales the transmission instead.
    Opacity,
}

impl TextureSlot {
    pub const COUNT: usize = 7;
    pub const ALL: [Self; Self::COUNT] = [
        Self::BaseColor,
        Self::Normal,
        Self::Roughness,
        Self::Metallic,
        Self::Occlusion,
        Self::Emissive,
        Self::Opacity,
    ];
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ColorChannel {
    Red,
    #[default]
    Green,
    Blue,
    Alpha,
}

/// How texture coordinates outside 0 to 1 are treated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum WrapMode {
    #[default]
    Repeat,
    Clamp,
    Mirror,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TextureSampler {
    /// For U and for V.
    pub wrap_modes: [WrapMode; 2],
    /// Magnified texels are not interpolated.
    pub is_nearest: bool,
}

/// How a texture is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TextureMapping {
    /// For a slot that reads one number.
    pub channel: ColorChannel,
    /// The columns of a 2 by 3 matrix, which is applied before [`RenderMaterial::uv_transform`].
    pub transform: Option<[f32; 6]>,
    pub uses_second_uv: bool,
    pub sampler: TextureSampler,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum BlendMode {
    /// Blended only if [`RenderMaterial::opacity`] is below 1.
    #[default]
    None,
    Alpha,
    Additive,
}

/// What a material takes from the colors of a mesh's vertices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum VertexColorMode {
    #[default]
    Color,
    ColorAndAlpha,
    Ignored,
}

/// The parameters that few materials change.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MaterialDetails {
    /// The textures of the slots after those of [`RenderMaterial::textures`].
    pub extra_textures: [Option<AssetId>; 4],
    /// Indexed by [`TextureSlot`].
    pub mappings: [TextureMapping; TextureSlot::COUNT],
    /// The blue channel of the roughness texture is the metallic texture.
    pub has_packed_metallic: bool,
    /// The roughness texture scales glossiness, which is one minus the roughness.
    pub has_gloss_map: bool,
    /// `reflectance` takes its share of the light from the base color.
    pub is_specular_workflow: bool,
    /// The linear reflectance at normal incidence, where the surface is not metallic.
    pub reflectance: Vec3,
    pub emissive_strength: f32,
    pub normal_scale: f32,
    pub occlusion_strength: f32,
    /// The fraction of light that passes through, as through glass.
    pub transmission: f32,
    pub clear_coat: f32,
    pub sheen: Color,
    /// The strength of a thin film's interference colours.
    pub iridescence: f32,
    pub film_thickness_nanometers: f32,
    pub blend_mode: BlendMode,
    /// Where a blended material is fully opaque, it hides what is behind it whatever the draw order.
    pub writes_depth: bool,
    /// Only back faces are drawn.
    pub culls_front_faces: bool,
    /// Back faces are lit with a reversed normal.
    pub has_two_sided_lighting: bool,
    pub vertex_color_mode: VertexColorMode,
}

impl MaterialDetails {
    pub const DIELECTRIC_REFLECTANCE: Vec3 = Vec3::splat(0.04);
}

impl Default for MaterialDetails {
    fn default() -> Self {
        Self {
            extra_textures: [None; 4],
            mappings: Default::default(),
            has_packed_metallic: true,
            has_gloss_map: false,
            is_specular_workflow: false,
            reflectance: Self::DIELECTRIC_REFLECTANCE,
            emissive_strength: 1.0,
            normal_scale: 1.0,
            occlusion_strength: 1.0,
            transmission: 0.0,
            clear_coat: 0.0,
            sheen: [0; 3],
            iridescence: 0.0,
            film_thickness_nanometers: 400.0,
            blend_mode: BlendMode::None,
            writes_depth: true,
            culls_front_faces: false,
            has_two_sided_lighting: true,
            vertex_color_mode: VertexColorMode::Color,
        }
    }
}

/// The parameters of a metallic-roughness material.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct RenderMaterial {
    /// If `None`, the piece's own colour is used.
    pub color: Option<Color>,
    #[serde(rename = "glow")]
    pub emissive: Color,
    pub roughness: f32,
    #[serde(rename = "metal")]
    pub metallic: f32,
    /// The base colour, normal and roughness textures, in that order.
    #[serde(rename = "images")]
    pub textures: [Option<AssetId>; 3],
    /// The offset and the scale of the texture coordinates.
    #[serde(rename = "tiling")]
    pub uv_transform: [f32; 4],
    /// Fragments whose alpha is below this value are discarded.
    #[serde(rename = "cutoff")]
    pub alpha_cutoff: f32,
    /// Below 1, the material is alpha blended.
    pub opacity: f32,
    #[serde(rename = "two_sided")]
    pub double_sided: bool,
    /// The surface is drawn at twice its linear colour, whatever the lights.
    pub unlit: bool,
    #[serde(default)]
    pub details: MaterialDetails,
}

/// Not derived, because default `details` are omitted from a save but not from the positional network encoding.
impl Serialize for RenderMaterial {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let has_details = !serializer.is_human_readable() || self.details != MaterialDetails::default();
        let mut fields = serializer.serialize_struct("RenderMaterial", 10 + usize::from(has_details))?;
        fields.serialize_field("color", &self.color)?;
        fields.serialize_field("glow", &self.emissive)?;
        fields.serialize_field("roughness", &self.roughness)?;
        fields.serialize_field("metal", &self.metallic)?;
        fields.serialize_field("images", &self.textures)?;
        fields.serialize_field("tiling", &self.uv_transform)?;
        fields.serialize_field("cutoff", &self.alpha_cutoff)?;
        fields.serialize_field("opacity", &self.opacity)?;
        fields.serialize_field("two_sided", &self.double_sided)?;
        fields.serialize_field("unlit", &self.unlit)?;
        if has_details {
            fields.serialize_field("details", &self.details)?;
        }
        fields.end()
    }
}

impl RenderMaterial {
    /// Makes the material translucent by `opacity` times its texture's alpha.
    pub fn with_alpha_blend(mut self, opacity: f32) -> Self {
        self.opacity = opacity.clamp(0.0, 1.0);
        self.details.blend_mode = BlendMode::Alpha;
        self
    }

    /// Discards the fragments where `opacity` times the texture's alpha is below `cutoff`.
    pub fn with_alpha_test(self, cutoff: f32, opacity: f32) -> Self {
        Self { alpha_cutoff: (cutoff / opacity.max(1e-6)).clamp(0.0, 2.0), ..self }
    }

    /// Makes the surface show exactly its colour, whatever the lights.
    pub fn into_unlit(self) -> Self {
        let halve_intensity = |channel: u8| (f32::from(channel) * 0.5_f32.powf(1.0 / 2.2)).round() as u8;
        Self { color: self.color.map(|color| color.map(halve_intensity)), unlit: true, ..self }
    }

    pub fn get_texture(&self, slot: TextureSlot) -> Option<(AssetId, TextureMapping)> {
        if slot == TextureSlot::Metallic && self.details.has_packed_metallic {
            let (image, mapping) = self.get_texture(TextureSlot::Roughness)?;
            return Some((image, TextureMapping { channel: ColorChannel::Blue, ..mapping }));
        }
        let image = self.textures.iter().chain(&self.details.extra_textures).nth(slot as usize)?;
        Some(((*image)?, self.details.mappings[slot as usize]))
    }

    pub fn set_texture(&mut self, slot: TextureSlot, image: AssetId, mapping: TextureMapping) {
        if let Some(texture) = self.textures.iter_mut().chain(&mut self.details.extra_textures).nth(slot as usize) {
            *texture = Some(image);
        }
        self.details.mappings[slot as usize] = mapping;
        self.details.has_packed_metallic &= !matches!(slot, TextureSlot::Roughness | TextureSlot::Metallic);
    }

    pub fn has_textures(&self) -> bool {
        self.textures.iter().chain(&self.details.extra_textures).any(Option::is_some)
    }

    /// Returns whether the alpha can differ between points of the surface.
    pub fn has_varying_alpha(&self) -> bool {
        self.textures[0].is_some()
            || self.get_texture(TextureSlot::Opacity).is_some()
            || self.details.vertex_color_mode == VertexColorMode::ColorAndAlpha
    }

    /// Returns whether the surface is blended with what is behind it.
    pub fn is_translucent(&self) -> bool {
        self.opacity < 1.0
            || self.details.transmission > 0.0
            || self.details.blend_mode == BlendMode::Additive
            || (self.details.blend_mode == BlendMode::Alpha && self.has_varying_alpha())
    }

    /// Returns whether a piece's own colour can stand in for the material.
    pub fn is_plain_color(&self) -> bool {
        !self.has_textures() && !self.is_translucent() && self.emissive == [0; 3]
    }

    pub(super) fn is_finite(&self) -> bool {
        let MaterialDetails { emissive_strength, normal_scale, occlusion_strength, transmission, clear_coat, .. } =
            self.details;
        let scalars = [self.roughness, self.metallic, self.alpha_cutoff, self.opacity];
        let detail_scalars = [emissive_strength, normal_scale, occlusion_strength, transmission, clear_coat];
        let film_scalars = [self.details.iridescence, self.details.film_thickness_nanometers];
        let transforms = self.details.mappings.iter().filter_map(|mapping| mapping.transform).flatten();
        let values = scalars.into_iter().chain(self.uv_transform).chain(detail_scalars).chain(film_scalars);
        self.details.reflectance.is_finite() && values.chain(transforms).all(f32::is_finite)
    }
}

impl Default for RenderMaterial {
    fn default() -> Self {
        Self {
            color: None,
            emissive: [0; 3],
            roughness: 0.8,
            metallic: 0.0,
            textures: [None; 3],
            uv_transform: [0.0, 0.0, 1.0, 1.0],
            alpha_cutoff: 0.0,
            opacity: 1.0,
            double_sided: false,
            unlit: false,
            details: MaterialDetails::default(),
        }
    }
}
