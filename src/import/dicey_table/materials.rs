//! Converts a scene's materials, whose properties are those of PlayCanvas, to [`RenderMaterial`]s.
//!
//! A `mount_prefix` parameter identifies the pack that defines a material or a path. It is empty for the game's own.

use super::schema::{MaterialSlotMap, SceneFile};
use super::values::parse_color_value;
use crate::pack::{AssetLoader, is_external_asset, normalize_path};
use crate::table::{
    AssetId, AssetUsage, BlendMode, Color, ColorChannel, MaterialDetails, MaterialSlot, RenderMaterial, TextureMapping,
    TextureSampler, TextureSlot, VertexColorMode, WrapMode,
};
use serde_json::Value;
use std::collections::HashMap;

const WHITE: Color = [255; 3];

pub(super) fn compute_material_id(mount_prefix: &str, name: &str) -> AssetId {
    AssetId::from_name("material:").with_suffix(mount_prefix.as_bytes()).with_suffix(name.as_bytes())
}

/// Converts a path within a mounted pack to a path within the game's pack.
pub(super) fn prefix_mount_path(mount_prefix: &str, path: &str) -> String {
    if is_external_asset(path) || path.is_empty() { path.into() } else { format!("{mount_prefix}{path}") }
}

/// Adds the materials of `scene_file` to `loader`, and registers their textures.
pub(super) fn load_materials(scene_file: &SceneFile, mount_prefix: &str, loader: &mut AssetLoader) {
    let samplers: HashMap<String, TextureSampler> = scene_file
        .textures
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|texture| Some((normalize_path(texture["assetId"].as_str()?), convert_sampler(texture))))
        .collect();
    for entry in &scene_file.materials {
        let mut material = convert_factors(&entry.props);
        for (slot, key, usage, channel) in list_maps(&entry.props) {
            if let Some(path) = entry.props[key].as_str()
                && let Some(image) = loader.register_image(&prefix_mount_path(mount_prefix, path), usage)
            {
                let sampler = samplers.get(&normalize_path(path)).copied().unwrap_or_default();
                material.set_texture(slot, image, TextureMapping { channel, sampler, ..TextureMapping::default() });
            }
        }
        apply_missing_maps(&entry.props, &mut material);
        loader.materials.insert(compute_material_id(mount_prefix, &entry.id), material);
    }
}

/// Converts an element of a scene's `textures`.
fn convert_sampler(texture: &Value) -> TextureSampler {
    let wrap_modes = ["addressU", "addressV"].map(|key| match texture[key].as_str() {
        Some(mode) if mode.starts_with("clamp") => WrapMode::Clamp,
        Some(mode) if mode.starts_with("mirror") => WrapMode::Mirror,
        _ => WrapMode::Repeat,
    });
    TextureSampler { wrap_modes, is_nearest: matches!(texture["filtering"].as_str(), Some("nearest" | "point")) }
}

fn read_channel(props: &Value, key: &str, default: ColorChannel) -> ColorChannel {
    match props[key].as_str() {
        Some("r") => ColorChannel::Red,
        Some("g" | "rgb") => ColorChannel::Green,
        Some("b") => ColorChannel::Blue,
        Some("a") => ColorChannel::Alpha,
        _ => default,
    }
}

/// Returns each slot that `props` may fill, with the key of its map, how the image is decoded, and the channel to read.
fn list_maps(props: &Value) -> Vec<(TextureSlot, &'static str, AssetUsage, ColorChannel)> {
    use AssetUsage::{ColorTexture, DataTexture, OpacityTexture};
    use ColorChannel::{Alpha, Blue, Green, Red};
    let mut maps = vec![
        (TextureSlot::BaseColor, "diffuseMap", ColorTexture, Green),
        (TextureSlot::Normal, "normalMap", DataTexture, Green),
        (TextureSlot::Roughness, "glossMap", DataTexture, read_channel(props, "glossMapChannel", Green)),
        (TextureSlot::Occlusion, "aoMap", DataTexture, read_channel(props, "aoMapChannel", Red)),
        (TextureSlot::Emissive, "emissiveMap", ColorTexture, Green),
    ];
    if props["useMetalness"] == true {
        maps.push((
            TextureSlot::Metallic,
            "metalnessMap",
            DataTexture,
            read_channel(props, "metalnessMapChannel", Blue),
        ));
    }
    match read_channel(props, "opacityMapChannel", Alpha) {
        // Without an opacity map, the alpha of the base color is used.
        Alpha if props["opacityMap"] == props["diffuseMap"] => {}
        Alpha => maps.push((TextureSlot::Opacity, "opacityMap", OpacityTexture, Green)),
        channel => maps.push((TextureSlot::Opacity, "opacityMap", DataTexture, channel)),
    }
    maps
}

/// A factor that scales a map is usually 1, which without the map would give a mirror or a uniform glow.
fn apply_missing_maps(props: &Value, material: &mut RenderMaterial) {
    let [lacks_gloss, lacks_metalness, lacks_emissive] = [
        ("glossMap", TextureSlot::Roughness),
        ("metalnessMap", TextureSlot::Metallic),
        ("emissiveMap", TextureSlot::Emissive),
    ]
    .map(|(key, slot)| {
        props[key].as_str().is_some_and(|path| !path.is_empty()) && material.get_texture(slot).is_none()
    });
    if lacks_gloss {
        material.roughness = material.roughness.max(0.45);
    }
    if lacks_metalness {
        material.metallic = 0.0;
    }
    if lacks_emissive {
        material.emissive = [0; 3];
    }
}

/// Converts everything but the maps.
fn convert_factors(props: &Value) -> RenderMaterial {
    let get_number =
        |key: &str, default: f32| props[key].as_f64().map_or(default, |value| value.clamp(-1e4, 1e4) as f32);
    let get_fraction = |key: &str, default: f32| get_number(key, default).clamp(0.0, 1.0);
    let is_gloss_inverted = props["glossInvert"] == true;
    let gloss = get_fraction("gloss", 0.25);
    let diffuse_color =
        parse_color_value(&props["diffuse"]).filter(|_| props["diffuseMap"].is_null() || props["diffuseTint"] != false);
    let default_emissive = if props["emissiveMap"].is_string() { WHITE } else { [0; 3] };
    let emissive_color = parse_color_value(&props["emissive"]).unwrap_or(default_emissive);
    let emissive_scale = get_fraction("emissiveIntensity", 1.0).powf(1.0 / 2.2);
    let tiling_u = get_number("tilingX", 1.0);
    let tiling_v = get_number("tilingY", 1.0);
    let ignores_vertex_colors = props["diffuseVertexColor"] == false;
    let material = RenderMaterial {
        color: Some(diffuse_color.unwrap_or(WHITE)),
        emissive: emissive_color.map(|channel| (f32::from(channel) * emissive_scale) as u8),
        roughness: if is_gloss_inverted { gloss } else { 1.0 - gloss },
        metallic: if props["useMetalness"] == true { get_fraction("metalness", 0.0) } else { 0.0 },
        // PlayCanvas measures the V offset from the bottom of the texture.
        uv_transform: [get_number("offsetX", 0.0), 1.0 - tiling_v - get_number("offsetY", 0.0), tiling_u, tiling_v],
        double_sided: props["cull"] == "none",
        details: MaterialDetails {
            has_gloss_map: props["glossMap"].is_string() && !is_gloss_inverted,
            reflectance: MaterialDetails::DIELECTRIC_REFLECTANCE * get_fraction("specularityFactor", 1.0),
            emissive_strength: get_number("emissiveIntensity", 1.0).max(1.0),
            normal_scale: get_number("bumpiness", 1.0),
            clear_coat: get_fraction("clearCoat", 0.0) * get_fraction("clearCoatGloss", 1.0),
            sheen: parse_color_value(&props["sheen"]).filter(|_| props["useSheen"] == true).unwrap_or_default(),
            iridescence: if props["useIridescence"] == true { get_fraction("iridescence", 0.0) } else { 0.0 },
            film_thickness_nanometers: get_number("iridescenceThicknessMax", 400.0),
            writes_depth: props["depthWrite"] != false,
            culls_front_faces: props["cull"] == "front",
            has_two_sided_lighting: props["twoSidedLighting"] != false,
            vertex_color_mode: if ignores_vertex_colors { VertexColorMode::Ignored } else { VertexColorMode::Color },
            ..MaterialDetails::default()
        },
        ..RenderMaterial::default()
    };
    let opacity = get_fraction("opacity", 1.0);
    let mut material = material.with_alpha_test(get_fraction("alphaTest", 0.0), opacity);
    match props["blendType"].as_str() {
        Some("normal" | "premultiplied") => material.with_alpha_blend(opacity),
        Some("additive" | "additivealpha") => {
            material.opacity = opacity;
            material.details.blend_mode = BlendMode::Additive;
            material
        }
        _ => material,
    }
}

/// Converts `slots`, followed by a slot that gives `default_material` to every part. Slots whose material has not
/// been loaded are omitted, so that the part keeps its model's material.
pub(super) fn resolve_material_slots(
    slots: &MaterialSlotMap,
    default_material: Option<&str>,
    mount_prefix: &str,
    loader: &AssetLoader,
) -> Vec<MaterialSlot> {
    slots
        .iter()
        .filter_map(|(part, name)| Some((Some(AssetId::from_name(part)), name.as_deref()?)))
        .chain(default_material.map(|name| (None, name)))
        .map(|(part, name)| MaterialSlot { part, material: compute_material_id(mount_prefix, name) })
        .filter(|slot| loader.materials.contains_key(&slot.material))
        .collect()
}

/// Returns the color that the material `name` gives a built-in piece, or `None` if it is unknown or white.
pub(super) fn find_material_tint(name: &str, loader: &AssetLoader) -> Option<Color> {
    match name.strip_prefix("builtin:kaykit/palette/") {
        Some("red") => Some([206, 56, 52]),
        Some("blue") => Some([48, 112, 204]),
        _ => loader.materials.get(&compute_material_id("", name))?.color.filter(|color| *color != WHITE),
    }
}
