//! Generates levels of detail: coarser index lists over a part's own vertices, for distant instances and shadows.
//!
//! The model streamer calls [`MeshPart::generate_lods`] for each part, and caches the result.

use super::{LodChain, LodLevel, Mesh, MeshPart, ShadingModel, Vertex};
use crate::table::AssetId;
use meshopt_rs::simplify::{SimplificationOptions, simplify_sloppy, simplify_with_attributes};
use meshopt_rs::vertex::cache::optimize_vertex_cache;
use rustc_hash::FxHashMap;

/// The index count at which simplification stops.
const MIN_LOD_INDICES: usize = 3 * 12;
/// The largest target index count. Above twice this, the attribute-preserving simplifier is too slow.
const MAX_LOD_INDICES: usize = 3 * 30_000;
/// The largest error, in the mesh's units, that is not visible in a shadow map.
const MAX_INVISIBLE_SHADOW_ERROR: f32 = 0.004;
/// Components are rounded to a multiple of the reciprocal of this before vertices are compared.
const WELD_PRECISION: f32 = 65_536.0;
const ATTRIBUTE_COUNT: usize = 8;

/// A position, followed by the weighted attributes that simplification is to preserve.
#[derive(Clone, Copy)]
struct SimplifierVertex([f32; 3 + ATTRIBUTE_COUNT]);

impl SimplifierVertex {
    fn new(vertex: &Vertex, uv_weight: f32) -> Self {
        let [x, y, z] = vertex.position.to_array();
        let [normal_x, normal_y, normal_z] = (vertex.normal * 0.04).to_array();
        let [u, v] = ((vertex.uv + vertex.second_uv * 0.7) * uv_weight).to_array();
        let [r, g, b, tint] = vertex.color.map(|channel| f32::from(channel) / 1024.0);
        Self([x, y, z, normal_x, normal_y, normal_z, u, v, r + tint, g, b])
    }

    /// Rounds the position and the first `attribute_count` attributes. Other and non-finite components become zero.
    fn quantize(self, attribute_count: usize) -> Self {
        // Adding zero turns -0.0 into 0.0, so that equal values have equal bits.
        let rounded = self.0.map(|value| (value * WELD_PRECISION).round() / WELD_PRECISION + 0.0);
        Self(std::array::from_fn(|index| {
            if index < 3 + attribute_count && rounded[index].is_finite() { rounded[index] } else { 0.0 }
        }))
    }
}

impl<const N: usize> meshopt_rs::vertex::Vertex<N> for SimplifierVertex {
    fn pos(&self) -> [f32; 3] {
        [self.0[0], self.0[1], self.0[2]]
    }

    fn attrs(&self) -> [f32; N] {
        std::array::from_fn(|index| self.0[3 + index])
    }
}

/// A mesh whose equal vertices are merged, because the simplifier does not move vertices on a seam.
#[derive(Default)]
struct WeldedMesh {
    vertices: Vec<SimplifierVertex>,
    indices: Vec<u32>,
    /// For each welded vertex, its index in the original mesh.
    source_indices: Vec<u32>,
}

fn weld_vertices(mesh: &Mesh, indices: &[u32], uv_weight: f32, attribute_count: usize) -> WeldedMesh {
    let mut welded = WeldedMesh { indices: Vec::with_capacity(indices.len()), ..WeldedMesh::default() };
    let mut index_by_bits = FxHashMap::default();
    for &source_index in indices {
        let vertex = SimplifierVertex::new(&mesh.vertices[source_index as usize], uv_weight).quantize(attribute_count);
        let index = *index_by_bits.entry(vertex.0.map(f32::to_bits)).or_insert_with(|| {
            welded.vertices.push(vertex);
            welded.source_indices.push(source_index);
            welded.source_indices.len() as u32 - 1
        });
        welded.indices.push(index);
    }
    welded
}

/// Halves `start_indices` repeatedly, preserving the first `N` attributes. `error` is that of `start_indices`.
fn generate_levels<const N: usize>(
    mesh: &Mesh,
    start_indices: &[u32],
    mut error: f32,
    uv_weight: f32,
) -> Vec<LodLevel> {
    let WeldedMesh { vertices, mut indices, source_indices } = weld_vertices(mesh, start_indices, uv_weight, N);
    let (min, max) = mesh.compute_bounds();
    let mut levels = Vec::new();
    while indices.len() > MIN_LOD_INDICES {
        let mut simplified = vec![0; indices.len()];
        let mut index_count = indices.len();
        let mut relative_error = 0.0;
        let target_count = (index_count / 2).clamp(MIN_LOD_INDICES, MAX_LOD_INDICES);
        if index_count <= MAX_LOD_INDICES * 2 {
            index_count = simplify_with_attributes(
                &mut simplified,
                &indices,
                &vertices,
                &[1.0; N],
                None,
                target_count,
                0.3,
                SimplificationOptions::empty(),
                Some(&mut relative_error),
            );
        }
        // Seams have blocked simplification. Grid clustering ignores them, but blends the attributes across them.
        if index_count > indices.len() * 3 / 4 {
            let positions: Vec<[f32; 3]> = vertices.iter().map(meshopt_rs::vertex::Vertex::<0>::pos).collect();
            index_count =
                simplify_sloppy(&mut simplified, &indices, &positions, target_count, 1.0, Some(&mut relative_error));
            relative_error *= if N == 0 { 1.0 } else { 2.0 };
        }
        if index_count < MIN_LOD_INDICES / 2 || index_count >= indices.len() {
            break;
        }
        indices.truncate(index_count);
        optimize_vertex_cache(&mut indices, &simplified[..index_count], vertices.len());
        error = error.hypot(relative_error * (max - min).max_element());
        levels.push(LodLevel { indices: indices.iter().map(|index| source_indices[*index as usize]).collect(), error });
    }
    levels
}

impl MeshPart {
    /// Appends a hand-made render level, whose deviation from the full mesh is `error`.
    pub fn with_lod(mut self, coarse_mesh: Mesh, error: f32) -> Self {
        let base_vertex = self.mesh.vertices.len() as u32;
        let indices = coarse_mesh.indices.iter().map(|index| base_vertex + index).collect();
        self.lods.render_levels.push(LodLevel { indices, error });
        self.mesh.vertices.extend(coarse_mesh.vertices);
        self
    }

    /// Returns whether the part is textured, or has a name by which a material slot may give it textures.
    pub fn preserves_uvs(&self) -> bool {
        self.material.has_textures() || self.material_name != AssetId::default()
    }

    /// Computes the value for `self.lods`. Hand-made levels are kept. Baked lighting and the corners of sprites would
    /// not survive simplification, so those parts get no generated render levels.
    pub fn generate_lods(&self) -> LodChain {
        let mesh = &self.mesh;
        let uv_weight = if self.preserves_uvs() { 0.3 } else { 0.0 };
        let render_levels = match self.shading_model {
            ShadingModel::BakedLighting => return LodChain::default(),
            ShadingModel::Sprite => self.lods.render_levels.clone(),
            _ if !self.lods.render_levels.is_empty() => self.lods.render_levels.clone(),
            _ => generate_levels::<ATTRIBUTE_COUNT>(mesh, &mesh.indices, 0.0, uv_weight),
        };
        let first_shadow_level = match render_levels.iter().rfind(|level| level.error < MAX_INVISIBLE_SHADOW_ERROR) {
            Some(level) => level.clone(),
            None => LodLevel { indices: mesh.indices.clone(), error: 0.0 },
        };
        let mut shadow_levels =
            generate_levels::<0>(mesh, &first_shadow_level.indices, first_shadow_level.error, uv_weight);
        shadow_levels.insert(0, first_shadow_level);
        LodChain { render_levels, shadow_levels }
    }
}
