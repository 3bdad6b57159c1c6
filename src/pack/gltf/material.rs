//! [`MaterialReader`] converts a glTF material and its extensions to a [`RenderMaterial`], and collects its images.

use super::document::Document;
use super::error::GltfError;
use super::json::{get_element, list_elements, read_integer, read_number, read_numbers};
use crate::pack::{ImageLocation, ImageSource, Mesh, MeshPart, Problem, ShadingModel, TextureRole};
use crate::table::{
    AssetId, Color, ColorChannel, RenderMaterial, TextureMapping, TextureSampler, TextureSlot, WrapMode,
};
use glam::{Affine2, Vec3};
use serde_json::Value;
use std::collections::BTreeMap;

const CLAMP_TO_EDGE: usize = 33_071;
const MIRRORED_REPEAT: usize = 33_648;
const NEAREST_FILTER: usize = 9728;

/// What a material needs from the vertices of its primitives.
#[derive(Clone, Copy, Default)]
pub(super) struct VertexUsage {
    /// The set of texture coordinates that is used besides the first.
    pub second_uv_set: Option<usize>,
    pub uses_alpha: bool,
}

pub(super) struct MaterialReader<'a> {
    document: &'a Document<'a>,
    /// Identifies the model in problems and in its images' errors.
    path: &'a str,
    /// By the image's index and whether it holds colors. `None` if it cannot be read.
    image_ids: BTreeMap<(usize, bool), Option<AssetId>>,
    pub images: BTreeMap<AssetId, ImageSource>,
    pub problems: Vec<Problem>,
}

pub(super) fn linear_to_srgb(linear: f32) -> u8 {
    (linear.powf(1.0 / 2.2) * 255.0).round() as u8
}

fn convert_color(linear: Vec3) -> Color {
    linear.to_array().map(linear_to_srgb)
}

fn read_color(value: &Value, default: f32) -> Vec3 {
    Vec3::from(read_numbers(value, [default; 3])).max(Vec3::ZERO)
}

fn read_fraction(value: &Value, default: f32) -> f32 {
    read_number(value, default).clamp(0.0, 1.0)
}

fn convert_sampler(sampler: &Value) -> TextureSampler {
    let wrap_modes = ["wrapS", "wrapT"].map(|key| match read_integer(&sampler[key]) {
        Some(CLAMP_TO_EDGE) => WrapMode::Clamp,
        Some(MIRRORED_REPEAT) => WrapMode::Mirror,
        _ => WrapMode::Repeat,
    });
    TextureSampler { wrap_modes, is_nearest: read_integer(&sampler["magFilter"]) == Some(NEAREST_FILTER) }
}

/// Converts the value of `KHR_texture_transform`.
fn convert_texture_transform(transform: &Value) -> [f32; 6] {
    let scale = read_numbers(&transform["scale"], [1.0; 2]);
    let offset = read_numbers(&transform["offset"], [0.0; 2]);
    // The angle is counter-clockwise in an image whose V axis points down.
    let angle = -read_number(&transform["rotation"], 0.0);
    Affine2::from_scale_angle_translation(scale.into(), angle, offset.into()).to_cols_array()
}

/// Returns the fraction of each color that passes through the thickness of a `KHR_materials_volume`.
fn compute_volume_tint(volume: &Value) -> Vec3 {
    let distance = read_number(&volume["attenuationDistance"], f32::INFINITY).max(1e-6);
    // Without refraction a thick volume would be opaque, so the exponent is limited.
    let exponent = (read_number(&volume["thicknessFactor"], 0.0) / distance).clamp(0.0, 2.0);
    read_color(&volume["attenuationColor"], 1.0).powf(exponent)
}

/// Returns `surface_color` mixed with the colors that light takes on inside the material. Scattered light shows no
/// image of the background, so it is removed from `transmission`.
fn compute_transmitted_color(surface_color: Vec3, extensions: &Value, transmission: &mut f32) -> Vec3 {
    let scatter = &extensions["KHR_materials_scatter"];
    let scatter_strength = read_fraction(&scatter["scatterStrengthFactor"], 0.0);
    let tint = compute_volume_tint(&extensions["KHR_materials_volume"])
        .lerp(read_color(&scatter["multiscatterColorFactor"], 1.0), scatter_strength);
    let color = surface_color * Vec3::ONE.lerp(tint, *transmission);
    *transmission *= 1.0 - scatter_strength;
    color
}

/// Converts everything but the textures.
fn convert_factors(source: &Value) -> RenderMaterial {
    let extensions = &source["extensions"];
    let pbr = &source["pbrMetallicRoughness"];
    let mut material = RenderMaterial {
        emissive: convert_color(read_color(&source["emissiveFactor"], 0.0)),
        roughness: read_fraction(&pbr["roughnessFactor"], 1.0),
        metallic: if source.is_null() { 0.0 } else { read_fraction(&pbr["metallicFactor"], 1.0) },
        double_sided: source["doubleSided"] == true,
        ..RenderMaterial::default()
    };
    let details = &mut material.details;
    details.emissive_strength =
        read_number(&extensions["KHR_materials_emissive_strength"]["emissiveStrength"], 1.0).max(0.0);
    details.normal_scale = read_number(&source["normalTexture"]["scale"], 1.0);
    details.occlusion_strength = read_fraction(&source["occlusionTexture"]["strength"], 1.0);
    details.transmission = read_fraction(&extensions["KHR_materials_transmission"]["transmissionFactor"], 0.0);
    details.clear_coat = read_fraction(&extensions["KHR_materials_clearcoat"]["clearcoatFactor"], 0.0)
        * (1.0 - read_fraction(&extensions["KHR_materials_clearcoat"]["clearcoatRoughnessFactor"], 0.0));
    details.sheen = convert_color(read_color(&extensions["KHR_materials_sheen"]["sheenColorFactor"], 0.0));
    let film = &extensions["KHR_materials_iridescence"];
    details.iridescence = read_fraction(&film["iridescenceFactor"], 0.0);
    details.film_thickness_nanometers = read_number(&film["iridescenceThicknessMaximum"], 400.0);
    if let Some(ior) = extensions["KHR_materials_ior"].get("ior") {
        let ior = read_number(ior, 1.5).max(0.0);
        details.reflectance = Vec3::splat(((ior - 1.0) / (ior + 1.0)).powi(2));
    }
    let specular = &extensions["KHR_materials_specular"];
    // The texture is not drawn, and a factor above 1 is meant only for its bright parts.
    let max_factor = if specular["specularColorTexture"].is_null() { Vec3::MAX } else { Vec3::ONE };
    details.reflectance = (details.reflectance * read_color(&specular["specularColorFactor"], 1.0).min(max_factor))
        .min(Vec3::ONE)
        * read_fraction(&specular["specularFactor"], 1.0);

    let mut color_factor = &pbr["baseColorFactor"];
    if let Some(specular_glossiness) = extensions.get("KHR_materials_pbrSpecularGlossiness") {
        color_factor = &specular_glossiness["diffuseFactor"];
        material.roughness = 1.0 - read_fraction(&specular_glossiness["glossinessFactor"], 1.0);
        material.metallic = 0.0;
        details.reflectance = read_color(&specular_glossiness["specularFactor"], 1.0).min(Vec3::ONE);
        details.has_gloss_map = true;
        details.is_specular_workflow = true;
    }
    let color = compute_transmitted_color(read_color(color_factor, 1.0), extensions, &mut details.transmission);
    material.color = Some(convert_color(color));
    let opacity = read_fraction(&color_factor[3], 1.0);
    let material = match source["alphaMode"].as_str() {
        Some("MASK") => material.with_alpha_test(read_number(&source["alphaCutoff"], 0.5), opacity),
        Some("BLEND") => material.with_alpha_blend(opacity),
        _ => material,
    };
    if extensions.get("KHR_materials_unlit").is_some() { material.into_unlit() } else { material }
}

/// Returns each slot with the texture reference that fills it, which may be null, and the channel that it reads.
fn list_texture_references(source: &Value) -> [(TextureSlot, &Value, ColorChannel); TextureSlot::COUNT] {
    let pbr = &source["pbrMetallicRoughness"];
    let extensions = &source["extensions"];
    let (color, parameters, roughness_channel) = match extensions.get("KHR_materials_pbrSpecularGlossiness") {
        Some(extension) => (&extension["diffuseTexture"], &extension["specularGlossinessTexture"], ColorChannel::Alpha),
        None => (&pbr["baseColorTexture"], &pbr["metallicRoughnessTexture"], ColorChannel::Green),
    };
    [
        (TextureSlot::BaseColor, color, ColorChannel::Alpha),
        (TextureSlot::Normal, &source["normalTexture"], ColorChannel::Red),
        (TextureSlot::Roughness, parameters, roughness_channel),
        (TextureSlot::Metallic, parameters, ColorChannel::Blue),
        (TextureSlot::Occlusion, &source["occlusionTexture"], ColorChannel::Red),
        (TextureSlot::Emissive, &source["emissiveTexture"], ColorChannel::Red),
        (TextureSlot::Opacity, &extensions["KHR_materials_transmission"]["transmissionTexture"], ColorChannel::Red),
    ]
}

impl<'a> MaterialReader<'a> {
    pub(super) fn new(document: &'a Document<'a>, path: &'a str) -> Self {
        Self { document, path, image_ids: BTreeMap::new(), images: BTreeMap::new(), problems: Vec::new() }
    }

    /// Returns a part with no triangles for the material at `index`, or for the default material.
    pub(super) fn create_part(&mut self, index: Option<usize>) -> (MeshPart, VertexUsage) {
        let root = self.document.root();
        let source = index.and_then(|index| list_elements(&root["materials"]).get(index)).unwrap_or(&Value::Null);
        let mut material = convert_factors(source);
        let uses_alpha = matches!(source["alphaMode"].as_str(), Some("MASK" | "BLEND"));
        let mut usage = VertexUsage { uses_alpha, ..VertexUsage::default() };
        for (slot, reference, channel) in list_texture_references(source) {
            let is_color = match slot {
                _ if reference.is_null() => continue,
                TextureSlot::Opacity if material.details.transmission == 0.0 => continue,
                TextureSlot::BaseColor | TextureSlot::Emissive => true,
                TextureSlot::Roughness | TextureSlot::Metallic => material.details.is_specular_workflow,
                _ => false,
            };
            match self.read_texture(reference, is_color, channel, &mut usage) {
                Ok(Some((image, mapping))) => material.set_texture(slot, image, mapping),
                Ok(None) => {}
                Err(error) => self.report_problem(&format!("materials[{}]", index.unwrap_or(0)), &error),
            }
        }
        let material_name = AssetId::from_name(source["name"].as_str().unwrap_or_default());
        (MeshPart { material_name, material, ..MeshPart::new(Mesh::default(), ShadingModel::Lit, 0.0, None) }, usage)
    }

    fn report_problem(&mut self, field: &str, error: &GltfError) {
        let problem = Problem::new(self.path, field, format!("{error}, so the texture is not drawn"));
        if self.problems.last() != Some(&problem) {
            self.problems.push(problem);
        }
    }

    /// Returns `None` if the texture has no image, or one that has been reported as unreadable.
    fn read_texture(
        &mut self,
        reference: &Value,
        is_color: bool,
        channel: ColorChannel,
        usage: &mut VertexUsage,
    ) -> Result<Option<(AssetId, TextureMapping)>, GltfError> {
        let root = self.document.root();
        let (_, texture) = get_element(root, "textures", &reference["index"])?;
        let transform = reference["extensions"].get("KHR_texture_transform");
        let overriding_set = transform.and_then(|transform| read_integer(&transform["texCoord"]));
        let uv_set = overriding_set.or(read_integer(&reference["texCoord"])).unwrap_or(0);
        if uv_set != 0 && *usage.second_uv_set.get_or_insert(uv_set) != uv_set {
            let reason = format!("a material may use set 0 and one other, and {uv_set} is a third");
            return Err(GltfError::invalid_field("texCoord", reason));
        }
        let mapping = TextureMapping {
            channel,
            transform: transform.map(convert_texture_transform),
            uses_second_uv: uv_set != 0,
            sampler: convert_sampler(&root["samplers"][read_integer(&texture["sampler"]).unwrap_or(usize::MAX)]),
        };
        // KTX2 is lossy, and is compressed again for the GPU, so it is the last choice.
        let extensions = &texture["extensions"];
        let sources = [&extensions["EXT_texture_webp"], texture, &extensions["KHR_texture_basisu"]];
        let mut first_error = None;
        for reference in sources.into_iter().filter_map(|source| source.get("source")) {
            match self.register_image(reference, is_color) {
                Ok(Some(image)) => return Ok(Some((image, mapping))),
                Ok(None) => {}
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        first_error.map_or(Ok(None), Err)
    }

    /// Returns an error for the first reference to an unreadable image, and `None` for later ones.
    fn register_image(&mut self, reference: &Value, is_color: bool) -> Result<Option<AssetId>, GltfError> {
        let document = self.document;
        let (index, image) = get_element(document.root(), "images", reference)?;
        if let Some(id) = self.image_ids.get(&(index, is_color)) {
            return Ok(*id);
        }
        self.image_ids.insert((index, is_color), None);
        let bytes = match image["uri"].as_str() {
            Some(uri) => {
                let bytes = document.container.read_uri(uri, &format!("images[{index}].uri"))?;
                document.reserve_bytes(bytes.len(), 1)?;
                bytes
            }
            None => {
                let (bytes, _) = document.get_view(&image["bufferView"])?;
                document.reserve_bytes(bytes.len(), 1)?;
                bytes.into()
            }
        };
        let role = if is_color { TextureRole::BaseColor } else { TextureRole::LinearData };
        let id = AssetId::from_name("embedded").with_suffix(blake3::hash(&bytes).as_bytes()).with_suffix(&[role as u8]);
        self.images.insert(id, ImageSource { name: self.path.into(), location: ImageLocation::Bytes(bytes), role });
        self.image_ids.insert((index, is_color), Some(id));
        Ok(Some(id))
    }
}
