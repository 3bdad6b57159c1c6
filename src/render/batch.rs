//! [`Batcher`] culls a draw list, selects levels of detail, and sorts the draw calls of the shadow and main passes into
//! batches that share a shading model, textures and buffers. [`Batcher::build`] runs each frame and reuses its storage.

use super::dynamic_buffer::DynamicBuffer;
use super::gpu::Gpu;
use super::instance_group::{BatchState, GpuInstance, InstanceGroup, ResolvedSprite};
use super::lod::{DrawBudget, DrawCommand, LodEntry, LodSelector};
use super::model_groups::{GROUP_CAPACITY, GroupBuilder, ModelGroups, ModelKey};
use super::resources::GpuResources;
use super::staging::LodRanges;
use super::textures::SHADOW_MAP_SIZE;
use super::uniforms::get_sun_direction;
use crate::draw::{DrawList, Eye, Instance, Layer, PIXELS_PER_RADIAN, is_sphere_in_frustum};
use crate::pack::ShadingModel;
use crate::pack::presets::builtin_asset_id;
use crate::table::{AssetId, Sprite, clear_and_reserve};
use bytemuck::Pod;
use glam::{Mat4, Vec3, Vec3A};
use std::cmp::Reverse;
use std::ops::Range;
use wgpu::BufferUsages;

/// The triangle budget of the shadow pass.
const MAX_SHADOW_TRIANGLES: u32 = 80_000;
/// How far furniture is moved from the sun in the shadow pass, in metres, so that a table's top does not shadow itself.
const FURNITURE_SHADOW_BIAS: f32 = 0.012;
/// It has a blurred decal for a shadow.
const BUILTIN_TABLE: AssetId = builtin_asset_id("table");
/// The maximum number of sprite cells for which a frame requests a higher resolution.
pub const MAX_DETAIL_REQUESTS: usize = 48;

/// Consecutive commands with no state change between them.
pub(crate) struct DrawBatch {
    pub state: BatchState,
    /// One of its models, all of which are in the same pool.
    pub model: AssetId,
    pub commands: Range<u32>,
}

/// A sprite cell whose texture has fewer texels than it covers pixels.
pub(crate) struct DetailRequest {
    /// Its projected width in pixels, or a quarter of that if it is out of view.
    priority: u32,
    pub sprite: Sprite,
}

/// The commands of one pass, and what they draw.
pub(crate) struct PassBatches<T> {
    lod_selector: LodSelector,
    pub batches: Vec<DrawBatch>,
    pub commands: Vec<DrawCommand>,
    pub instances: DynamicBuffer<T>,
}

pub(crate) struct Batcher {
    pub group_builder: GroupBuilder,
    draw_order: Vec<usize>,
    /// The top and bottom sprites, indexed as the draw list's instances are.
    instance_sprites: Vec<Option<[ResolvedSprite; 2]>>,
    pub main_pass: PassBatches<GpuInstance>,
    pub shadow_pass: PassBatches<[f32; 12]>,
    pub detail_requests: Vec<DetailRequest>,
}

/// The views and limits of one frame.
pub(crate) struct BatchOptions {
    pub eyes: [Eye; 2],
    pub draw_environment: bool,
    /// From table space to the shadow map's clip space. `None` disables shadows.
    pub shadow_matrix: Option<Mat4>,
    /// For both passes together.
    pub budget: DrawBudget,
}

impl<T: Pod> PassBatches<T> {
    fn new(gpu: &Gpu) -> Self {
        Self {
            lod_selector: LodSelector::default(),
            batches: Vec::with_capacity(256),
            commands: Vec::with_capacity(256),
            instances: DynamicBuffer::new(gpu, BufferUsages::VERTEX),
        }
    }

    fn triangle_count(&self) -> u32 {
        self.lod_selector.triangle_count
    }

    /// Call after selecting levels. `groups` yields each group's index, state and levels in draw order.
    fn build_batches<'a>(
        &mut self,
        groups: impl Iterator<Item = (usize, &'a InstanceGroup, BatchState, &'a LodRanges)>,
        encode_instance: impl Fn(&LodEntry) -> T,
    ) {
        let commands = &mut self.commands;
        let mut instance_count = 0;
        self.batches.clear();
        commands.clear();
        for (index, group, state, levels) in groups {
            let start = commands.len() as u32;
            self.lod_selector.append_commands(index, levels, &mut instance_count, commands);
            let end = commands.len() as u32;
            match self.batches.last_mut() {
                Some(batch) if batch.state == state => batch.commands.end = end,
                _ if start < end => self.batches.push(DrawBatch { state, model: group.model, commands: start..end }),
                _ => {}
            }
        }
        self.instances.items.resize(instance_count as usize, T::zeroed());
        for (index, entry) in self.lod_selector.assign_instance_indices() {
            self.instances.items[index] = encode_instance(entry);
        }
    }
}

impl Batcher {
    pub(crate) fn new(gpu: &Gpu) -> Self {
        Self {
            group_builder: GroupBuilder::new(gpu),
            draw_order: Vec::new(),
            instance_sprites: Vec::new(),
            detail_requests: Vec::new(),
            main_pass: PassBatches::new(gpu),
            shadow_pass: PassBatches::new(gpu),
        }
    }

    /// Resolves the top and bottom sprites. If the side facing `eye` is magnified, this requests its full-resolution
    /// cell, and uses that cell if it is loaded.
    fn resolve_sprites(
        &mut self,
        instance: &Instance,
        resources: &GpuResources,
        eye: Vec3,
        in_view: bool,
    ) -> Option<[ResolvedSprite; 2]> {
        let sprites = instance.sprites?;
        let axes = instance.transform.matrix3;
        let to_eye = eye - Vec3::from(instance.transform.translation);
        let visible_side = usize::from(to_eye.dot(axes.y_axis.into()) < 0.0);
        Some([0, 1].map(|side| {
            let mut sprite = Sprite { sheet: resources.resolve_alias(sprites[side].sheet), ..sprites[side] };
            let mut image = resources.image(sprite.sheet);
            if let Some(width) = image.map_or(Some(0), |image| image.downscaled_width).filter(|_| side == visible_side)
            {
                let projected_width = (axes.x_axis.length() / to_eye.length().max(0.05) * PIXELS_PER_RADIAN) as u32;
                if width / u32::from(sprite.columns.max(1)) < projected_width {
                    let priority = if in_view { projected_width } else { projected_width / 4 };
                    self.detail_requests.push(DetailRequest { priority, sprite });
                    if let Some(cell_image) = resources.image(sprite.cell_asset_id()) {
                        sprite = Sprite::from_image(sprite.cell_asset_id());
                        image = Some(cell_image);
                    }
                }
            }
            ResolvedSprite {
                texture_array: image.map_or(0, |image| image.texture_array),
                array_layer: image.map_or(0, |image| image.array_layer),
                sprite,
            }
        }))
    }

    /// Adds an entry to each pass's LOD selector for every part that the pass must draw.
    fn cull_instances(&mut self, list: &DrawList, resources: &GpuResources, options: &BatchOptions) {
        let eye = options.eyes[0].pose.position;
        let planes = options.eyes.map(Eye::frustum_planes);
        let in_view = |center, radius| planes.iter().any(|planes| is_sphere_in_frustum(planes, center, radius));
        let shadow_half_width = list.shadow_region.1;
        for (instance_index, instance) in (0..).zip(&list.instances) {
            let center = Vec3::from(instance.transform.translation);
            let axes = instance.transform.matrix3;
            let size =
                Vec3::from([axes.x_axis, axes.y_axis, axes.z_axis].map(|axis| axis.length_squared())).map(f32::sqrt);
            let sprites = instance
                .sprites
                .and_then(|_| self.resolve_sprites(instance, resources, eye, in_view(center, size.max_element())));
            self.instance_sprites.push(sprites);
            let key = ModelKey {
                layer: instance.layer,
                model: instance.model,
                material_set: instance.material_set,
                sprite_arrays: sprites.map(|sides| sides.map(|side| side.texture_array)),
            };
            let ModelGroups { group_range, half_extents } =
                self.group_builder.get_or_create_groups(key, list, resources);
            let radius = (half_extents * size).length();
            let scale = size.max_element();
            let is_environment = instance.layer == Layer::Environment;
            if in_view(center, radius) && (options.draw_environment || !is_environment) {
                for group_index in group_range.clone() {
                    let group = &mut self.group_builder.groups[group_index as usize];
                    let is_blended = group.state.shading_model == ShadingModel::AlphaBlend;
                    // A room surrounds the viewer, so its parts have bounds of their own, as parts that are sorted do.
                    let (center, radius) = if is_environment || is_blended {
                        (instance.transform.transform_point3(group.center), (group.half_extents * size).length())
                    } else {
                        (center, radius)
                    };
                    if is_environment && !in_view(center, radius) {
                        continue;
                    }
                    let distance = eye.distance(center) - radius;
                    if is_blended {
                        group.sort_distance = group.sort_distance.min(distance);
                    }
                    let error_tolerance = distance.max(radius / 4.0) / PIXELS_PER_RADIAN / scale;
                    let entry = LodEntry { group_index, instance_index, error_tolerance, level: 0 };
                    self.main_pass.lod_selector.entries.push(entry);
                }
            }
            let is_in_shadow_map = |matrix: &Mat4| {
                matrix.transform_point3(center).truncate().abs().max_element() < 1.0 + radius / shadow_half_width
            };
            let casts_shadow =
                matches!(instance.layer, Layer::Pieces | Layer::Furniture) && instance.model != BUILTIN_TABLE;
            if casts_shadow && options.shadow_matrix.as_ref().is_some_and(is_in_shadow_map) {
                let error_tolerance = shadow_half_width * 2.0 / SHADOW_MAP_SIZE as f32 / scale;
                let groups = &self.group_builder.groups[group_range.start as usize..group_range.end as usize];
                let group_indices = groups.iter().filter_map(|group| group.shadow_group_index);
                let entries = group_indices.map(|group_index| LodEntry {
                    group_index,
                    instance_index,
                    error_tolerance,
                    level: 0,
                });
                self.shadow_pass.lod_selector.entries.extend(entries);
            }
        }
    }

    /// Orders the instances of each blended group from far to near, which their error tolerances follow.
    fn sort_blended_entries(&mut self) {
        let groups = &self.group_builder.groups;
        let is_blended = |group: &InstanceGroup| group.state.shading_model == ShadingModel::AlphaBlend;
        if groups.iter().any(is_blended) {
            self.main_pass.lod_selector.entries.sort_unstable_by_key(|entry| {
                let tolerance =
                    if is_blended(&groups[entry.group_index as usize]) { entry.error_tolerance } else { 0.0 };
                (Reverse(tolerance.to_bits()), entry.instance_index)
            });
        }
    }

    /// Rebuilds both passes and `detail_requests` from `list`.
    pub(crate) fn build(&mut self, list: &DrawList, resources: &GpuResources, options: &BatchOptions) {
        self.group_builder.clear();
        clear_and_reserve(&mut self.draw_order, GROUP_CAPACITY);
        clear_and_reserve(&mut self.instance_sprites, 4096);
        clear_and_reserve(&mut self.detail_requests, 1024);
        clear_and_reserve(&mut self.main_pass.lod_selector.entries, 4096);
        clear_and_reserve(&mut self.shadow_pass.lod_selector.entries, 4096);
        self.cull_instances(list, resources, options);
        self.sort_blended_entries();
        // Priorities are compared by power of two, so that small head movements do not change the order.
        self.detail_requests.sort_unstable_by_key(|request| {
            (request.priority.leading_zeros(), request.sprite.sheet, request.sprite.cell_index)
        });
        self.detail_requests.dedup_by_key(|request| request.sprite);
        self.detail_requests.truncate(MAX_DETAIL_REQUESTS);
        self.build_shadow_pass(list);
        self.build_main_pass(list, options);
    }

    fn build_shadow_pass(&mut self, list: &DrawList) {
        let groups = &self.group_builder.groups;
        let order = &mut self.draw_order;
        order.extend(0..groups.len());
        order.sort_unstable_by_key(|index| (groups[*index].get_shadow_state(), *index));
        // One level for each part: shadow levels depend on scale, not distance, so a part seldom has several.
        let shadow_budget = DrawBudget { max_triangles: MAX_SHADOW_TRIANGLES, max_draws: 0 };
        self.shadow_pass
            .lod_selector
            .select_levels(groups.len(), shadow_budget, |index| (&groups[index].shadow_lods, false));
        let furniture_offset = Vec3A::from(get_sun_direction(list)) * -FURNITURE_SHADOW_BIAS;
        self.shadow_pass.build_batches(
            order
                .iter()
                .map(|&index| (index, &groups[index], groups[index].get_shadow_state(), &groups[index].shadow_lods)),
            |entry| {
                let Instance { mut transform, layer, .. } = list.instances[entry.instance_index as usize];
                if layer == Layer::Furniture {
                    transform.translation += furniture_offset;
                }
                transform.to_cols_array()
            },
        );
    }

    /// Call after [`Self::build_shadow_pass`], whose cost is subtracted from the budget.
    fn build_main_pass(&mut self, list: &DrawList, options: &BatchOptions) {
        let groups = &self.group_builder.groups;
        let sprites = &self.instance_sprites;
        let order = &mut self.draw_order;
        // Blended groups, which are the last of their layer, go from far to near.
        order.sort_unstable_by(|&first, &second| {
            let (a, b) = (&groups[first], &groups[second]);
            (a.state.layer, a.state.shading_model)
                .cmp(&(b.state.layer, b.state.shading_model))
                .then(b.sort_distance.total_cmp(&a.sort_distance))
                .then_with(|| (a.state, first).cmp(&(b.state, second)))
        });
        let budget = DrawBudget {
            max_triangles: options
                .budget
                .max_triangles
                .saturating_sub(self.shadow_pass.triangle_count())
                .max(options.budget.max_triangles / 2),
            max_draws: options.budget.max_draws.saturating_sub(self.shadow_pass.commands.len() as u32),
        };
        // The environment keeps full detail while the budget allows, as a part's nearest point may be anywhere in its bounds.
        self.main_pass.lod_selector.select_levels(groups.len(), budget, |index| {
            (&groups[index].lods, groups[index].state.layer == Layer::Environment)
        });
        self.main_pass.build_batches(
            order.iter().map(|&index| (index, &groups[index], groups[index].state, &groups[index].lods)),
            |entry| {
                groups[entry.group_index as usize].encode_instance(
                    &list.instances[entry.instance_index as usize],
                    sprites[entry.instance_index as usize],
                )
            },
        );
    }
}
