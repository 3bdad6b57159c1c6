//! Checks the extensions that a glTF file requires. Optional ones that are not implemented are ignored.

use super::error::GltfError;
use super::json::list_elements;
use crate::pack::Problem;
use serde_json::Value;
use std::collections::BTreeSet;

const SUPPORTED_EXTENSIONS: [&str; 20] = [
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_materials_clearcoat",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_iridescence",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_sheen",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_materials_variants",
    "KHR_materials_volume",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_node_visibility",
    "KHR_texture_basisu",
    "KHR_texture_transform",
];
/// A model that requires an extension with one of these prefixes is still loaded, as its geometry is not affected.
const NON_GEOMETRIC_PREFIXES: [&str; 6] =
    ["KHR_materials_", "KHR_lights_", "EXT_lights_", "EXT_texture_", "KHR_animation_", "KHR_xmp"];

/// Returns a problem for each required extension that the model at `path` is drawn without, or an error for the first
/// without which it cannot be read.
pub(super) fn check_required_extensions(root: &Value, path: &str) -> Result<Vec<Problem>, GltfError> {
    let required: BTreeSet<&str> =
        list_elements(&root["extensionsRequired"]).iter().filter_map(Value::as_str).collect();
    let mut problems = Vec::new();
    for name in required.into_iter().filter(|name| !SUPPORTED_EXTENSIONS.contains(name)) {
        if !NON_GEOMETRIC_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
            return Err(GltfError::UnsupportedExtension(name.into()));
        }
        let message = format!("{name} is not supported, so the model is drawn without it");
        problems.push(Problem::new(path, "extensionsRequired", message));
    }
    Ok(problems)
}
