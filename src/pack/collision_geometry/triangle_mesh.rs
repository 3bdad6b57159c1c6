//! [`TriangleMesh`] is a model's surface without materials or attributes: its welding and its simplification.

use crate::pack::MeshPart;
use glam::{IVec3, Vec3};
use meshopt_rs::simplify::{SimplificationOptions, simplify, simplify_sloppy};
use rustc_hash::FxHashMap;

/// Vertices in one cell of a grid with this many cells along each side of the unit box are merged.
const WELD_CELL_COUNT: f32 = 65_536.0;
/// A mesh with at most this many triangles is not simplified.
const MIN_SIMPLIFIED_TRIANGLES: usize = 64;
/// Edge collapse is too slow for more triangles than this, so a larger mesh is first clustered on a grid.
const MAX_EDGE_COLLAPSE_TRIANGLES: usize = 150_000;

#[derive(Default)]
pub(crate) struct TriangleMesh {
    pub(super) positions: Vec<Vec3>,
    pub(super) triangles: Vec<[u32; 3]>,
}

/// Returns the normal of the front face, scaled by the triangle's area.
pub(super) fn compute_area_vector([a, b, c]: [Vec3; 3]) -> Vec3 {
    (b - a).cross(c - a) / 2.0
}

impl TriangleMesh {
    pub(crate) fn from_parts(parts: &[MeshPart]) -> Self {
        let mut merged = Self::default();
        for MeshPart { mesh, .. } in parts {
            let base_vertex = merged.positions.len() as u32;
            merged.positions.extend(mesh.vertices.iter().map(|vertex| vertex.position));
            let triangles = mesh.indices.as_chunks::<3>().0.iter();
            merged.triangles.extend(triangles.map(|triangle| triangle.map(|index| base_vertex + index)));
        }
        merged
    }

    pub(super) fn get_corners(&self, triangle: [u32; 3]) -> [Vec3; 3] {
        triangle.map(|index| self.positions[index as usize])
    }

    pub(super) fn iter_triangles(&self) -> impl Iterator<Item = [Vec3; 3]> + Clone {
        self.triangles.iter().map(|triangle| self.get_corners(*triangle))
    }

    /// Returns a copy of a mesh in the unit box, without duplicate or unused vertices, and without the triangles that
    /// have a repeated or non-finite corner.
    pub(super) fn weld_vertices(&self) -> Self {
        let mut welded = Self::default();
        let mut index_by_cell = FxHashMap::<IVec3, u32>::default();
        let mut welded_indices = vec![None; self.positions.len()];
        for &triangle in &self.triangles {
            if !self.get_corners(triangle).iter().all(|corner| corner.is_finite()) {
                continue;
            }
            let [a, b, c] = triangle.map(|index| {
                *welded_indices[index as usize].get_or_insert_with(|| {
                    let position = self.positions[index as usize];
                    *index_by_cell.entry((position * WELD_CELL_COUNT).round().as_ivec3()).or_insert_with(|| {
                        welded.positions.push(position);
                        welded.positions.len() as u32 - 1
                    })
                })
            });
            if a != b && b != c && c != a {
                welded.triangles.push([a, b, c]);
            }
        }
        welded
    }

    /// Removes the detail that is smaller than `tolerance`, and then more until at most `max_triangle_count` remain.
    pub(super) fn simplify_triangles(&self, tolerance: f32, max_triangle_count: usize) -> Vec<[Vec3; 3]> {
        let positions: &[[f32; 3]] = bytemuck::cast_slice(&self.positions);
        let collapse_edges = |indices: &[u32], triangle_count: usize, max_error: f32| {
            let mut result = vec![0; indices.len()];
            let options = SimplificationOptions::SimplifyErrorAbsolute;
            let index_count = simplify(&mut result, indices, positions, triangle_count * 3, max_error, options, None);
            result.truncate(index_count);
            result
        };
        let cluster_vertices = |indices: &[u32], triangle_count: usize| {
            let mut result = vec![0; indices.len()];
            let index_count = simplify_sloppy(&mut result, indices, positions, triangle_count * 3, 1.0, None);
            result.truncate(index_count);
            result
        };
        let mut indices = self.triangles.as_flattened().to_vec();
        if indices.len() / 3 > MAX_EDGE_COLLAPSE_TRIANGLES {
            indices = cluster_vertices(&indices, MAX_EDGE_COLLAPSE_TRIANGLES);
        }
        if indices.len() / 3 > MIN_SIMPLIFIED_TRIANGLES {
            indices = collapse_edges(&indices, MIN_SIMPLIFIED_TRIANGLES, tolerance);
        }
        if indices.len() / 3 > max_triangle_count {
            indices = collapse_edges(&indices, max_triangle_count, tolerance * 100.0);
        }
        // Non-manifold edges can block edge collapse.
        if indices.len() / 3 > max_triangle_count {
            indices = cluster_vertices(&indices, max_triangle_count);
        }
        indices.as_chunks::<3>().0.iter().map(|triangle| self.get_corners(*triangle)).collect()
    }
}
