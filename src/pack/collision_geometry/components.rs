//! [`MeshComponents`] treats each connected component of a welded mesh as a solid, to find the center of mass.
//!
//! A component may be open, flat or wound inside out. An open one is closed by a cone to the center of its boundary.

use super::triangle_mesh::{TriangleMesh, compute_area_vector};
use glam::{DVec3, Vec3};

/// Every surface also has the mass of a sheet of this thickness, which is all the mass of a flat component.
const SHEET_THICKNESS_METERS: f64 = 0.00005;

/// A sum of weights, and of positions multiplied by them.
#[derive(Clone, Copy, Default)]
struct WeightedSum {
    weight: f64,
    moment: DVec3,
}

impl WeightedSum {
    fn add_point(&mut self, position: DVec3, weight: f64) {
        self.weight += weight;
        self.moment += position * weight;
    }

    fn compute_mean(self) -> Option<DVec3> {
        Some(self.moment / self.weight).filter(|mean| mean.is_finite())
    }
}

#[derive(Clone, Default)]
struct Component {
    /// The vertices on edges that have no opposite edge. Empty if the component is closed.
    boundary: WeightedSum,
    surface: WeightedSum,
    /// The weight is negative if the component is wound inside out.
    volume: WeightedSum,
}

pub(super) struct MeshComponents {
    components: Vec<Component>,
    /// For each vertex, its index in `components`.
    component_indices: Vec<usize>,
    /// The height of the lowest boundary vertex, or infinity if every component is closed.
    pub min_boundary_height: f32,
}

fn find_root(parents: &mut [usize], mut index: usize) -> usize {
    while parents[index] != index {
        parents[index] = parents[parents[index]];
        index = parents[index];
    }
    index
}

/// Returns the component index of each vertex, and the number of components.
fn label_components(mesh: &TriangleMesh) -> (Vec<usize>, usize) {
    let mut labels: Vec<usize> = (0..mesh.positions.len()).collect();
    for triangle in &mesh.triangles {
        let roots = triangle.map(|index| find_root(&mut labels, index as usize));
        for root in roots {
            labels[root] = roots[0].min(roots[1]).min(roots[2]);
        }
    }
    // A parent's index is less than its child's, so its label is final when the child reads it.
    let mut component_count = 0;
    for index in 0..labels.len() {
        if labels[index] == index {
            labels[index] = component_count;
            component_count += 1;
        } else {
            labels[index] = labels[labels[index]];
        }
    }
    (labels, component_count)
}

impl MeshComponents {
    pub(super) fn new(mesh: &TriangleMesh) -> Self {
        let (component_indices, component_count) = label_components(mesh);
        let mut components = vec![Component::default(); component_count];

        // Around an interior vertex, each neighbour ends one outgoing edge and starts one incoming edge.
        let mut neighbour_sums = vec![0_i64; mesh.positions.len()];
        for &[a, b, c] in &mesh.triangles {
            for [previous, vertex, next] in [[c, a, b], [a, b, c], [b, c, a]] {
                neighbour_sums[vertex as usize] += i64::from(next) - i64::from(previous);
            }
        }
        let mut min_boundary_height = f32::INFINITY;
        for (index, position) in mesh.positions.iter().enumerate().filter(|(index, _)| neighbour_sums[*index] != 0) {
            components[component_indices[index]].boundary.add_point(position.as_dvec3(), 1.0);
            min_boundary_height = min_boundary_height.min(position.y);
        }

        for &triangle in &mesh.triangles {
            let component = &mut components[component_indices[triangle[0] as usize]];
            let corners = mesh.get_corners(triangle);
            let area_vector = compute_area_vector(corners).as_dvec3();
            let centroid = corners.iter().sum::<Vec3>().as_dvec3() / 3.0;
            let apex = component.boundary.compute_mean().unwrap_or_default();
            component.surface.add_point(centroid, area_vector.length());
            component.volume.add_point(apex.lerp(centroid, 0.75), area_vector.dot(centroid - apex) / 3.0);
        }
        Self { components, component_indices, min_boundary_height }
    }

    /// Returns the center of mass at uniform density. `size` is that of the mesh's box, which is centered on the origin.
    pub(super) fn compute_center_of_mass(&self, size: Vec3) -> Vec3 {
        let mut total = WeightedSum::default();
        for Component { surface, volume, .. } in &self.components {
            total.add_point(surface.compute_mean().unwrap_or_default(), surface.weight * SHEET_THICKNESS_METERS);
            // Inconsistent winding can put a centroid anywhere.
            if let Some(centroid) = volume.compute_mean()
                && centroid.as_vec3().abs().cmple(size / 2.0).all()
            {
                total.add_point(centroid, volume.weight.abs());
            }
        }
        total.compute_mean().unwrap_or_default().as_vec3()
    }

    /// Reverses the triangles of each closed component of `mesh` that is wound inside out.
    pub(super) fn orient_outward(&self, mesh: &mut TriangleMesh) {
        for triangle in &mut mesh.triangles {
            let component = &self.components[self.component_indices[triangle[0] as usize]];
            if component.boundary.weight == 0.0 && component.volume.weight < 0.0 {
                triangle.swap(1, 2);
            }
        }
    }
}
