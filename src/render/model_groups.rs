//! [`GroupBuilder`] creates a frame's instance groups and materials, once for each model and set of materials in it.

use super::dynamic_buffer::DynamicBuffer;
use super::gpu::Gpu;
use super::instance_group::{BatchState, InstanceGroup};
use super::material::{GpuMaterial, select_shading_model};
use super::resources::{GpuResources, TextureSet};
use crate::draw::{DrawList, Layer};
use crate::pack::presets::builtin_asset_id;
use crate::pack::{ShadingModel, compute_merged_decor_id, find_slot_material};
use crate::table::{AssetId, clear_and_reserve};
use glam::Vec3;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The number of groups that a frame can have without allocating.
pub(super) const GROUP_CAPACITY: usize = 256;

/// Instances with equal keys share their instance groups.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ModelKey {
    pub layer: Layer,
    pub model: AssetId,
    pub material_set: Option<AssetId>,
    /// The texture arrays of the top and bottom sprites.
    pub sprite_arrays: Option<[u32; 2]>,
}

/// The instance groups of one [`ModelKey`]: one or two for each part of the model.
#[derive(Clone, Default)]
pub(super) struct ModelGroups {
    pub group_range: Range<u32>,
    pub half_extents: Vec3,
}

pub(crate) struct GroupBuilder {
    model_groups: FxHashMap<ModelKey, ModelGroups>,
    /// The first opaque group of each model and part index. Its shadow is the same for every material.
    shadow_groups: FxHashMap<(AssetId, usize), u32>,
    pub groups: Vec<InstanceGroup>,
    pub materials: DynamicBuffer<GpuMaterial>,
}

/// Returns the id of the uploaded model that is drawn for `key`.
fn resolve_model_id(key: ModelKey, resources: &GpuResources) -> AssetId {
    // A box stands in while a model is loading, or if a save's pack no longer has it.
    let (preferred_id, fallback_id) = match key.layer {
        Layer::Environment => (compute_merged_decor_id(key.model), key.model),
        _ => (key.model, builtin_asset_id("box")),
    };
    if resources.models.contains_key(&preferred_id) { preferred_id } else { fallback_id }
}

impl GroupBuilder {
    pub(super) fn new(gpu: &Gpu) -> Self {
        Self {
            model_groups: FxHashMap::default(),
            shadow_groups: FxHashMap::default(),
            groups: Vec::new(),
            materials: DynamicBuffer::with_capacity(gpu, wgpu::BufferUsages::UNIFORM, GROUP_CAPACITY),
        }
    }

    pub(super) fn clear(&mut self) {
        self.model_groups.clear();
        self.model_groups.reserve(GROUP_CAPACITY);
        self.shadow_groups.clear();
        self.shadow_groups.reserve(GROUP_CAPACITY);
        clear_and_reserve(&mut self.groups, GROUP_CAPACITY);
        self.materials.items.clear();
    }

    pub(super) fn get_or_create_groups(
        &mut self,
        key: ModelKey,
        list: &DrawList,
        resources: &GpuResources,
    ) -> ModelGroups {
        if let Some(groups) = self.model_groups.get(&key) {
            return groups.clone();
        }
        let groups = self.create_groups(key, list, resources);
        self.model_groups.insert(key, groups.clone());
        groups
    }

    fn push_material(&mut self, material: GpuMaterial) -> u32 {
        self.materials.items.push(material);
        self.materials.items.len() as u32 - 1
    }

    fn create_groups(&mut self, key: ModelKey, list: &DrawList, resources: &GpuResources) -> ModelGroups {
        let model_id = resolve_model_id(key, resources);
        let Some(model) = resources.models.get(&model_id) else { return ModelGroups::default() };
        let slots = key.material_set.and_then(|id| list.material_sets.get(&id)).map_or(&[][..], Vec::as_slice);
        let first_group = self.groups.len() as u32;
        for (part_index, part) in model.parts.iter().enumerate() {
            let material =
                find_slot_material(slots, part.name, |id| resources.materials.get(id)).unwrap_or(&part.material);
            let mut state = BatchState {
                layer: key.layer,
                shading_model: select_shading_model(part, material, key.layer),
                textures: TextureSet::default(),
                mesh_pool: model.pool.id,
                material_index: 0,
            };
            let create_group =
                |state| InstanceGroup::new(model_id, part, material, state, key.sprite_arrays, resources);
            let mut casts_shadow = true;
            if state.shading_model.is_pbr() {
                let (mut uniforms, textures) = GpuMaterial::new(material, resources);
                state.textures = textures;
                if state.shading_model == ShadingModel::AlphaBlend
                    && let Some(opaque_pass) = uniforms.split_opaque_pass(material)
                {
                    let material_index = self.push_material(opaque_pass);
                    let shading_model = ShadingModel::AlphaMask;
                    self.groups.push(create_group(BatchState { shading_model, material_index, ..state }));
                }
                casts_shadow = !uniforms.is_additive();
                state.material_index = self.push_material(uniforms);
            }
            let mut group = create_group(state);
            let index = self.groups.len() as u32;
            group.shadow_group_index = if state.shading_model.uses_alpha() {
                casts_shadow.then_some(index)
            } else {
                Some(*self.shadow_groups.entry((model_id, part_index)).or_insert(index))
            };
            self.groups.push(group);
        }
        ModelGroups { group_range: first_group..self.groups.len() as u32, half_extents: model.half_extents }
    }
}
