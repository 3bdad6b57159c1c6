//! Mesh primitives and operations: sweeps, surfaces of revolution, planes, boxes and isosurfaces of distance fields.

use crate::pack::{Mesh, Vertex};
use crate::table::{Color, TableSurface};
use glam::{Affine3A, IVec3, Vec2, Vec3, Vec3Swizzles, vec2, vec3};
use rustc_hash::FxHashMap;

/// The points of a closed curve in the XZ plane, each followed by its outward normal.
pub(crate) type Contour = Vec<(Vec2, Vec2)>;

pub(crate) fn build_rounded_contour(half_extents: Vec2, corner_radius: f32, steps: usize) -> Contour {
    TableSurface { height: 0.0, half_extents, corner_radius, color: [0; 3] }.outline_points(steps).collect()
}

impl Mesh {
    pub(super) fn push_vertex(&mut self, position: Vec3, normal: Vec3, uv: Vec2) -> u32 {
        self.vertices.push(Vertex { position, normal, uv, color: [255; 4], second_uv: Vec2::ZERO });
        self.vertices.len() as u32 - 1
    }

    /// Triangulates a convex polygon, with the winding that agrees with its normals. Skips degenerate triangles.
    pub(super) fn push_polygon(&mut self, corners: &[u32]) {
        for pair in corners[1..].windows(2) {
            let [a, b, c] = [corners[0], pair[0], pair[1]].map(|index| self.vertices[index as usize]);
            let facing = (b.position - a.position).cross(c.position - a.position).dot(a.normal + b.normal + c.normal);
            if facing != 0.0 {
                self.indices.extend(if facing > 0.0 {
                    [corners[0], pair[0], pair[1]]
                } else {
                    [corners[0], pair[1], pair[0]]
                });
            }
        }
    }

    /// Joins rows of `columns` vertices, from `first` on, into quads.
    pub(super) fn triangulate_grid(&mut self, first: u32, columns: usize) {
        let width = columns as u32;
        for index in (first..self.vertices.len() as u32 - width).filter(|index| (index - first) % width != width - 1) {
            self.push_polygon(&[index, index + 1, index + width + 1, index + width]);
        }
    }

    pub(super) fn append(&mut self, other: Self) {
        let first = self.vertices.len() as u32;
        self.indices.extend(other.indices.iter().map(|index| first + index));
        self.vertices.extend(other.vertices);
    }

    pub(super) fn merge(mut self, other: Self) -> Self {
        self.append(other);
        self
    }

    pub(super) fn map_vertices(mut self, mut update: impl FnMut(&mut Vertex)) -> Self {
        for vertex in &mut self.vertices {
            update(vertex);
        }
        self
    }

    /// Sets a fixed vertex colour. Its alpha of zero stops the instance's colour from tinting it.
    pub(super) fn with_color(self, [r, g, b]: Color) -> Self {
        self.map_vertices(|vertex| vertex.color = [r, g, b, 0])
    }

    pub(super) fn transform(self, transform: Affine3A) -> Self {
        let normal_matrix = transform.matrix3.inverse().transpose();
        self.map_vertices(|vertex| {
            vertex.position = transform.transform_point3(vertex.position);
            vertex.normal = (normal_matrix * vertex.normal).normalize_or(Vec3::Y);
        })
    }

    pub(super) fn scale_and_translate(self, center: Vec3, size: Vec3) -> Self {
        self.transform(Affine3A::from_translation(center) * Affine3A::from_scale(size))
    }

    pub(super) fn fit_to_unit_box(mut self) -> Self {
        self.normalize_to_unit_box(self.compute_bounds());
        self
    }
}

/// Sweeps a `profile` of (outward, up) offsets along `contour`. Bends of over about 52 degrees get a hard edge.
pub(crate) fn sweep_profile(contour: &Contour, profile: &[(f32, f32)]) -> Mesh {
    let points: Vec<Vec2> = profile.iter().map(|point| Vec2::from(*point)).collect();
    let normals: Vec<Vec2> = points.windows(2).map(|pair| -(pair[1] - pair[0]).perp().normalize_or(Vec2::X)).collect();
    let mut mesh = Mesh::default();
    let mut v = 0.0;
    for (index, point) in points.iter().enumerate() {
        let before = normals[index.saturating_sub(1)];
        let after = normals[index.min(normals.len() - 1)];
        let smooth = [(before + after).normalize_or(after)];
        let creased = [before, after];
        v += point.distance(points[index.saturating_sub(1)]);
        for normal in if before.dot(after) > 0.62 { &smooth[..] } else { &creased } {
            let mut u = 0.0;
            let mut previous = contour[0].0 + contour[0].1 * 0.05;
            for (position, outward_normal) in contour.iter().chain(&contour[..1]) {
                u += previous.distance(position + outward_normal * 0.05);
                previous = position + outward_normal * 0.05;
                let position_xz = position + outward_normal * point.x;
                let normal_xz = outward_normal * normal.x;
                mesh.push_vertex(
                    vec3(position_xz.x, point.y, position_xz.y),
                    vec3(normal_xz.x, normal.y, normal_xz.y),
                    vec2(u, v),
                );
            }
        }
    }
    mesh.triangulate_grid(0, contour.len() + 1);
    mesh
}

/// Revolves a `profile` of (radius, height) points, bottom first, about the Y axis.
pub(crate) fn revolve_profile(profile: &[(f32, f32)], sides: usize) -> Mesh {
    let spoke = |side: usize| (Vec2::ZERO, Vec2::from_angle(std::f32::consts::TAU * side as f32 / sides as f32));
    sweep_profile(&(0..sides).map(spoke).collect(), profile)
}

/// Profile points on an ellipse, between the angles `from` and `to`, in degrees from the horizontal.
pub(crate) fn sample_arc(center: (f32, f32), radii: (f32, f32), from: f32, to: f32, steps: usize) -> Vec<(f32, f32)> {
    let point = |step: usize| {
        let direction = Vec2::from_angle((from + (to - from) * step as f32 / steps as f32).to_radians());
        (Vec2::from(center) + direction * Vec2::from(radii)).into()
    };
    (0..=steps).map(point).collect()
}

pub(crate) fn build_sphere(center: Vec3, radius: f32, sides: usize) -> Mesh {
    revolve_profile(&sample_arc((0.0, 0.0), (radius, radius), -90.0, 90.0, sides / 2), sides)
        .scale_and_translate(center, Vec3::ONE)
}

/// Fills `contour`, offset by `outward`, at `height`. UVs span the unit square about the origin.
pub(crate) fn build_cap(contour: &Contour, outward: f32, height: f32, normal: Vec3) -> Mesh {
    let mut mesh = Mesh::default();
    let positions = contour.iter().map(|(position, outward_normal)| position + outward_normal * outward);
    let corners: Vec<u32> = positions
        .map(|position| mesh.push_vertex(vec3(position.x, height, position.y), normal, position + 0.5))
        .collect();
    mesh.push_polygon(&corners);
    mesh
}

/// Builds a rectangle with sides `x_axis` and `y_axis`, facing along their cross product, in cells of at most
/// `cell_size`. UVs are in metres.
pub(crate) fn build_plane(center: Vec3, x_axis: Vec3, y_axis: Vec3, cell_size: f32) -> Mesh {
    let mut mesh = Mesh::default();
    let size = vec2(x_axis.length(), y_axis.length());
    let cells = (size / cell_size).ceil().max(Vec2::ONE);
    for row in 0..=cells.y as usize {
        for column in 0..=cells.x as usize {
            let fraction = vec2(column as f32, row as f32) / cells;
            let position = center + x_axis * (fraction.x - 0.5) + y_axis * (fraction.y - 0.5);
            mesh.push_vertex(position, x_axis.cross(y_axis).normalize(), fraction * size);
        }
    }
    mesh.triangulate_grid(0, cells.x as usize + 1);
    mesh
}

pub(crate) fn build_box(center: Vec3, size: Vec3, cell_size: f32) -> Mesh {
    let mut mesh = Mesh::default();
    for axis in Vec3::AXES {
        for sign in [1.0, -1.0] {
            let mut x_axis = axis.zxy() * size * sign;
            let mut y_axis = axis.yzx() * size;
            // U follows the longer side, so that wood grain does too.
            if y_axis.length() > x_axis.length() {
                std::mem::swap(&mut x_axis, &mut y_axis);
                y_axis = -y_axis;
            }
            mesh.append(build_plane(center + axis * size * sign / 2.0, x_axis, y_axis, cell_size));
        }
    }
    mesh
}

/// Returns the signed distance to a cone with spherical ends, each given as a centre and a radius.
pub(crate) fn compute_round_cone_distance(
    point: Vec3,
    (from, from_radius): (Vec3, f32),
    (to, to_radius): (Vec3, f32),
) -> f32 {
    let fraction = ((point - from).dot(to - from) / (to - from).length_squared()).clamp(0.0, 1.0);
    point.distance(from.lerp(to, fraction)) - (from_radius + (to_radius - from_radius) * fraction)
}

/// Returns the union of two signed distances, blended where they differ by less than `blend_radius`.
pub(crate) fn smooth_min(a: f32, b: f32, blend_radius: f32) -> f32 {
    a.min(b) - (blend_radius - (a - b).abs()).max(0.0).powi(2) / (4.0 * blend_radius)
}

/// Meshes the zero set of `distance` between `min` and `max` by surface nets, on a grid of spacing `step`.
pub(crate) fn extract_isosurface(min: Vec3, max: Vec3, step: f32, distance: impl Fn(Vec3) -> f32) -> Mesh {
    let size = ((max - min) / step).ceil().as_ivec3() + 1;
    let cells = || {
        (0..size.element_product())
            .map(|index| IVec3::new(index % size.x, index / size.x % size.y, index / size.x / size.y))
    };
    let cell_position = |cell: IVec3| min + cell.as_vec3() * step;
    let field: Vec<f32> = cells().map(|cell| distance(cell_position(cell))).collect();
    let is_inside = |cell: IVec3| field[(cell.x + size.x * (cell.y + size.y * cell.z)) as usize] < 0.0;
    let gradient = |point: Vec3| {
        let differences =
            Vec3::AXES.map(|axis| distance(point + axis * step * 0.4) - distance(point - axis * step * 0.4));
        Vec3::from(differences).normalize_or(Vec3::Y)
    };
    let mut mesh = Mesh::default();
    let mut vertex_indices = FxHashMap::default();
    for cell in cells().filter(|cell| cell.cmplt(size - 1).all()) {
        for axis in IVec3::AXES.into_iter().filter(|axis| is_inside(cell) != is_inside(cell + axis)) {
            let u = axis.yzx();
            let v = axis.zxy();
            let corners = [cell, cell - u, cell - u - v, cell - v].map(|cube| {
                *vertex_indices.entry(cube).or_insert_with(|| {
                    let project_to_surface = |point: Vec3, _| point - gradient(point) * distance(point);
                    let position = (0..2).fold(cell_position(cube) + step / 2.0, project_to_surface);
                    mesh.push_vertex(position, gradient(position), vec2(position.y, position.x + position.z))
                })
            });
            mesh.push_polygon(&corners);
        }
    }
    mesh
}

#[cfg(test)]
mod tests {
    use super::{build_box, smooth_min};
    use glam::{Vec3, vec3};

    #[test]
    fn box_normals_point_outwards_whichever_side_is_longest() {
        let mesh = build_box(Vec3::ZERO, vec3(1.0, 2.0, 3.0), 10.0);
        assert_eq!(mesh.indices.len(), 36);
        assert!(mesh.vertices.iter().all(|vertex| vertex.normal.dot(vertex.position) > 0.0));
    }

    #[test]
    fn smooth_min_blends_only_within_its_radius() {
        assert_eq!(smooth_min(1.0, 3.0, 1.0), 1.0);
        assert_eq!(smooth_min(1.0, 1.0, 1.0), 0.75);
    }
}
