//! Merges a room's props into one model with a part for each material, if they would take too many draw calls.
//!
//! The merged model is in the space of one prop, the anchor, and replaces that prop's model. Every other merged model
//! is replaced by an empty one. The renderer looks for a replacement under [`compute_merged_decor_id`].

use super::{Mesh, MeshPart, ShadingModel, find_slot_material};
use crate::table::{AssetId, Prop, RenderMaterial};
use glam::Mat4;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A room with no more parts than this is drawn as it is.
const MAX_UNMERGED_PARTS: usize = 40;
/// The models that would exceed this stay instanced.
const MAX_MERGED_TRIANGLES: usize = 500_000;
/// Matches no material slot of the anchor.
const MERGED_MATERIAL_NAME: AssetId = AssetId::from_name("\0merged");

/// Returns the id of the model that is drawn instead of `model` in a room, if there is one.
pub fn compute_merged_decor_id(model: AssetId) -> AssetId {
    model.with_suffix(b":merged")
}

/// A model, and all the props that use it.
struct PlacedModel<'a> {
    id: AssetId,
    parts: &'a [MeshPart],
    props: Vec<&'a Prop>,
}

impl PlacedModel<'_> {
    fn count_triangles(&self) -> usize {
        self.parts.iter().map(|part| part.mesh.indices.len() / 3).sum::<usize>() * self.props.len()
    }
}

fn compute_prop_transform(prop: &Prop) -> Mat4 {
    Mat4::from_scale_rotation_translation(prop.size, prop.pose.rotation, prop.pose.position)
}

/// Returns the models that are worth merging, which are the smallest.
fn select_models<'a>(props: &'a [Prop], models: &'a BTreeMap<AssetId, Arc<[MeshPart]>>) -> Vec<PlacedModel<'a>> {
    let mut placed_models = BTreeMap::new();
    for prop in props {
        if let Some(parts) = models.get(&prop.model) {
            let create_entry = || PlacedModel { id: prop.model, parts, props: Vec::new() };
            placed_models.entry(prop.model).or_insert_with(create_entry).props.push(prop);
        }
    }
    let mut placed_models: Vec<_> = placed_models.into_values().collect();
    if placed_models.iter().map(|model| model.parts.len()).sum::<usize>() <= MAX_UNMERGED_PARTS {
        return Vec::new();
    }
    placed_models.sort_by_cached_key(PlacedModel::count_triangles);
    let mut triangle_count = 0;
    placed_models.retain(|model| {
        triangle_count += model.count_triangles();
        triangle_count <= MAX_MERGED_TRIANGLES
    });
    placed_models
}

/// Returns the replacements for the `models` that `props` use, or nothing if they need no merging. The parts have no
/// levels of detail.
pub fn merge_decor(
    props: &[Prop],
    models: &BTreeMap<AssetId, Arc<[MeshPart]>>,
    materials: &BTreeMap<AssetId, RenderMaterial>,
) -> BTreeMap<AssetId, Vec<MeshPart>> {
    let placed_models = select_models(props, models);
    // The anchor is drawn once, and gives every part its own material. The least flattened space simplifies best.
    let get_aspect = |prop: &Prop| prop.size.min_element() / prop.size.abs().max_element();
    let candidates = placed_models.iter().filter(|model| model.props.len() == 1).map(|model| model.props[0]);
    let Some(anchor) = candidates
        .filter(|prop| get_aspect(prop) > 0.0 && prop.material_slots.iter().all(|slot| slot.part.is_some()))
        .max_by(|a, b| get_aspect(a).total_cmp(&get_aspect(b)))
    else {
        return BTreeMap::new();
    };
    let to_anchor = compute_prop_transform(anchor).inverse();
    let mut merged_parts = Vec::<MeshPart>::new();
    let mut part_indices = BTreeMap::new();
    for model in &placed_models {
        for prop in &model.props {
            for part in model.parts {
                let material = find_slot_material(&prop.material_slots, part.material_name, |id| materials.get(id))
                    .unwrap_or(&part.material);
                let index = *part_indices.entry(postcard::to_vec(material).unwrap_or_default()).or_insert_with(|| {
                    let empty_part = MeshPart::new(Mesh::default(), ShadingModel::Lit, 0.0, None);
                    merged_parts.push(MeshPart {
                        material_name: MERGED_MATERIAL_NAME,
                        material: *material,
                        ..empty_part
                    });
                    merged_parts.len() - 1
                });
                merged_parts[index].mesh.append_transformed(&part.mesh, to_anchor * compute_prop_transform(prop));
            }
        }
    }
    if merged_parts.len() >= placed_models.iter().map(|model| model.parts.len()).sum::<usize>() {
        return BTreeMap::new();
    }
    let mut replacements: BTreeMap<_, _> =
        placed_models.iter().map(|model| (compute_merged_decor_id(model.id), Vec::new())).collect();
    replacements.insert(compute_merged_decor_id(anchor.model), merged_parts);
    replacements
}
