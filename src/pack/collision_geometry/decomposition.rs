//! Approximates a triangle mesh with convex hulls that leave its hollows empty. See [`decompose_mesh`].
//!
//! The surface is cut by planes into [`Cell`]s, always cutting the cell whose hull covers its surface most deeply. The
//! hulls' vertices lie on the real surface. V-HACD's lie on voxels, which are several millimetres wide on a board.

use super::convex_hull::ConvexHull;
use super::surface::{PLANE_EPSILON_METERS, Plane, Polygon, Surface};
use super::triangle_mesh::compute_area_vector;
use glam::{Mat3, Vec3};

/// A cell is final once its hull is at most this far above its surface.
const MAX_CONCAVITY_METERS: f32 = 0.0005;
const HULL_TOLERANCE_METERS: f32 = 0.0002;
const MAX_HULL_VERTICES: usize = 512;
/// In a cell with few polygons their centers can miss the deepest point, so points near their corners are sampled too.
const MAX_CORNER_SAMPLED_POLYGONS: usize = 48;
const CORNER_INSET: f32 = 0.2;
/// A hull with a smaller mean thickness is a sheet, whose holes are found by area.
const MAX_SHEET_THICKNESS_METERS: f32 = 0.00075;
const MIN_SHEET_HOLE_WIDTH_METERS: f32 = 0.005;
/// A hull that holds only one side of a solid extends this far into it, so that pieces do not tunnel through it.
const BACKING_DEPTH_METERS: f32 = 0.005;
/// The cosines of the angles within which two normals are parallel, and belong to one curved surface.
const PARALLEL_COSINE: f32 = 0.9999;
const SMOOTH_COSINE: f32 = 0.9;
/// An oblique cut must score this many times more than one along a coordinate axis, which suits regular models.
const COORDINATE_AXIS_PREFERENCE: f32 = 1.3;

pub(super) struct Decomposition {
    pub hulls: Vec<ConvexHull>,
    /// False if `max_hull_count` hulls were too few to reach [`MAX_CONCAVITY_METERS`].
    pub is_accurate: bool,
}

/// An exposed side of a polygon that lies inside its cell's hull.
struct CoveredFace {
    polygon_index: usize,
    normal: Vec3,
    depth: f32,
}

/// The part of the surface within a convex region.
struct Cell {
    polygons: Vec<Polygon>,
    hull: ConvexHull,
    covered_faces: Vec<CoveredFace>,
    concavity: f32,
}

fn collect_vertices(polygons: &[Polygon]) -> Vec<Vec3> {
    polygons.iter().flat_map(|polygon| &polygon.vertices).copied().collect()
}

/// Returns the thickness of the part of the hull of `planes` that covers `point` on the side of `normal`.
fn compute_cover_depth(planes: &[Plane], point: Vec3, normal: Vec3) -> f32 {
    let mut exit_distance = f32::MAX;
    for plane in planes {
        let slope = plane.normal.dot(normal);
        let clearance = -plane.compute_distance(point);
        if slope > 0.0 && clearance < exit_distance * slope {
            exit_distance = clearance / slope;
            if exit_distance < PLANE_EPSILON_METERS {
                return 0.0;
            }
        }
    }
    // A ray from the wall of a shallow groove is long, but stays near the hull's boundary.
    let midpoint = point + normal * exit_distance / 2.0;
    planes.iter().map(|plane| -2.0 * plane.compute_distance(midpoint)).fold(exit_distance, f32::min)
}

/// Returns the side of a square with the area that `hull` covers and `polygons` do not, or 0 if `hull` is not a sheet.
fn compute_sheet_hole_width(hull: &ConvexHull, polygons: &[Polygon]) -> f32 {
    let area_vectors = hull.triangles.iter().map(|triangle| compute_area_vector(*triangle));
    let largest = area_vectors.clone().max_by(|a, b| a.length_squared().total_cmp(&b.length_squared()));
    let normal = largest.unwrap_or_default().normalize_or_zero();
    let hull_area: f32 = area_vectors.map(|area_vector| area_vector.dot(normal).max(0.0)).sum();
    let hole_area = hull_area - polygons.iter().map(|polygon| polygon.area).sum::<f32>();
    let is_sheet = hull.compute_volume() < hull_area * MAX_SHEET_THICKNESS_METERS;
    if is_sheet && hole_area > MIN_SHEET_HOLE_WIDTH_METERS.powi(2) { hole_area.sqrt() } else { 0.0 }
}

/// Returns the outer product of `vector` with itself.
fn compute_outer_square(vector: Vec3) -> Mat3 {
    Mat3::from_cols(vector * vector.x, vector * vector.y, vector * vector.z)
}

/// Returns the direction of greatest variance, by power iteration.
fn find_principal_axis(covariance: Mat3) -> Vec3 {
    let start = Vec3::AXES[Vec3::from(Vec3::AXES.map(|axis| axis.dot(covariance * axis))).max_position()];
    (0..12).fold(start, |direction, _| (covariance * direction).normalize_or(start))
}

impl Cell {
    /// Returns `None` if `polygons` is empty.
    fn new(polygons: Vec<Polygon>, size: Vec3) -> Option<Self> {
        let hull = ConvexHull::compute(&collect_vertices(&polygons), size, HULL_TOLERANCE_METERS, MAX_HULL_VERTICES)?;
        let to_plane = |triangle: &[Vec3; 3]| {
            compute_area_vector(*triangle).try_normalize().map(|normal| Plane::new(triangle[0], normal))
        };
        let planes: Vec<Plane> = hull.triangles.iter().filter_map(to_plane).collect();
        let mut covered_faces = Vec::new();
        for (polygon_index, polygon) in polygons.iter().enumerate() {
            // Nothing rests on the underside of a sheet, such as a board's top surface with no walls around it.
            let is_sheet = polygon.iter_exposed_normals().count() == 2;
            for normal in polygon.iter_exposed_normals().filter(|normal| !is_sheet || normal.y > -0.2) {
                let near_corners = polygon.vertices.iter().map(|vertex| vertex.lerp(polygon.center, CORNER_INSET));
                let samples =
                    near_corners.filter(|_| polygons.len() <= MAX_CORNER_SAMPLED_POLYGONS).chain([polygon.center]);
                let depth = samples.map(|sample| compute_cover_depth(&planes, sample, normal)).fold(0.0, f32::max);
                if depth > PLANE_EPSILON_METERS {
                    covered_faces.push(CoveredFace { polygon_index, normal, depth });
                }
            }
        }
        let hole_width = compute_sheet_hole_width(&hull, &polygons);
        let concavity = covered_faces.iter().map(|face| face.depth).fold(hole_width, f32::max);
        Some(Self { polygons, hull, covered_faces, concavity })
    }

    fn iter_covered_faces(&self) -> impl Iterator<Item = (&CoveredFace, &Polygon)> + Clone {
        self.covered_faces.iter().map(|face| (face, &self.polygons[face.polygon_index]))
    }

    /// Returns the horizontal plane under the lowest floor of any hollow. Cutting there first lets the model stand on
    /// one hull, instead of on hundreds that each need contacts with the table.
    fn find_base_plane(&self) -> Option<Plane> {
        let floors = self.iter_covered_faces().filter(|(face, _)| face.normal.y > 0.5);
        let height = floors.flat_map(|(_, polygon)| &polygon.vertices).map(|vertex| vertex.y).reduce(f32::min)?;
        Some(Plane { normal: Vec3::Y, offset: height })
    }

    /// Returns the plane of the largest covered face, if that is a flat wall rather than a facet of a curve. Cutting
    /// along walls decomposes a tray or a box exactly.
    fn find_wall_plane(&self) -> Option<Plane> {
        let (wall, wall_polygon) = self.iter_covered_faces().max_by(|a, b| a.1.area.total_cmp(&b.1.area))?;
        let plane = Plane::new(wall_polygon.center, wall.normal);
        let mut wall_area = 0.0;
        let mut curve_area = 0.0;
        let mut total_area = 0.0;
        for (face, polygon) in self.iter_covered_faces() {
            let cosine = face.normal.dot(wall.normal);
            total_area += polygon.area;
            if (SMOOTH_COSINE..PARALLEL_COSINE).contains(&cosine) {
                curve_area += polygon.area;
            } else if cosine > 0.0 && plane.compute_distance(polygon.center).abs() < PLANE_EPSILON_METERS {
                wall_area += polygon.area;
            }
        }
        (wall_area > curve_area * 4.0 && wall_area > total_area * 0.05).then_some(plane)
    }

    /// Returns a plane across the direction in which both the positions and the normals of the covered faces vary most.
    /// That cuts a tube lengthwise, a bowl into quarters, and a board into single holes.
    fn find_bisecting_plane(&self) -> Option<Plane> {
        let total_area = self.iter_covered_faces().map(|(_, polygon)| polygon.area).reduce(|a, b| a + b)?;
        let faces = self.iter_covered_faces();
        let center = faces.clone().map(|(_, polygon)| polygon.center * polygon.area).sum::<Vec3>() / total_area;
        let mean_normal = faces.clone().map(|(face, polygon)| face.normal * polygon.area).sum::<Vec3>() / total_area;
        let mut position_covariance = Mat3::ZERO;
        let mut normal_covariance = Mat3::ZERO;
        for (face, polygon) in faces.clone() {
            let weight = polygon.area / total_area;
            position_covariance += compute_outer_square(polygon.center - center) * weight;
            normal_covariance += compute_outer_square(face.normal - mean_normal) * weight;
        }
        let score_axis = |axis: Vec3| axis.dot(position_covariance * axis) * axis.dot(normal_covariance * axis);
        let coordinate_axis = Vec3::AXES[Vec3::from(Vec3::AXES.map(score_axis)).max_position()];
        let principal_axis = find_principal_axis(normal_covariance);
        let is_oblique = score_axis(principal_axis) > score_axis(coordinate_axis) * COORDINATE_AXIS_PREFERENCE;
        let normal = if is_oblique { principal_axis } else { coordinate_axis };

        // The central plane is best if it passes between hollows. Otherwise the plane passes through a deep face.
        let central_plane = Plane::new(center, normal);
        if faces.clone().all(|(_, polygon)| polygon.find_sides(central_plane) != [true; 2]) {
            return Some(central_plane);
        }
        let get_offset = |point: Vec3| central_plane.compute_distance(point).abs();
        let vertices = faces.clone().flat_map(|(_, polygon)| &polygon.vertices);
        let extent = vertices.map(|vertex| get_offset(*vertex)).fold(PLANE_EPSILON_METERS, f32::max);
        let score = |(face, polygon): &(&CoveredFace, &Polygon)| face.depth * (extent - get_offset(polygon.center));
        let (_, deepest) = faces.max_by(|a, b| score(a).total_cmp(&score(b)))?;
        // A cut through a vertex follows a crease, where a cut through a face's center would leave it in one half.
        let vertex = deepest.vertices.iter().copied().min_by(|a, b| get_offset(*a).total_cmp(&get_offset(*b)))?;
        Some(Plane::new(if get_offset(vertex) < extent / 2.0 { vertex } else { deepest.center }, normal))
    }

    /// Returns the plane that halves the longest side of the bounding box.
    fn find_median_plane(&self) -> Option<Plane> {
        let vertices = self.hull.triangles.as_flattened().iter().copied();
        let min = vertices.clone().reduce(Vec3::min)?;
        let max = vertices.reduce(Vec3::max)?;
        Some(Plane::new(min.midpoint(max), Vec3::AXES[(max - min).max_position()]))
    }

    /// Cuts the cell by the first candidate plane that has polygons on both sides.
    fn split_in_two(&self, surface: &Surface, size: Vec3, is_root: bool) -> Option<[Self; 2]> {
        let finders =
            [Self::find_base_plane, Self::find_wall_plane, Self::find_bisecting_plane, Self::find_median_plane];
        let planes = finders.into_iter().skip(usize::from(!is_root)).filter_map(|find_plane| find_plane(self));
        let mut splits = planes.map(|plane| surface.split_polygons(&self.polygons, plane));
        let [behind, in_front] = splits.find(|sides| sides.iter().all(|side| !side.is_empty()))?;
        Some([Self::new(behind, size)?, Self::new(in_front, size)?])
    }

    /// Returns a point inside the solid behind the cell, or `None` if the cell's polygons face several ways.
    fn find_backing_point(&self, surface: &Surface) -> Option<Vec3> {
        let mut area_vector = Vec3::ZERO;
        let mut area = 0.0;
        let mut moment = Vec3::ZERO;
        for polygon in &self.polygons {
            area_vector += polygon.iter_exposed_normals().sum::<Vec3>() * polygon.area;
            area += polygon.area;
            moment += polygon.center * polygon.area;
        }
        let inward = -area_vector.try_normalize().filter(|_| area_vector.length() > area * 0.7)?;
        let centers = self.polygons.iter().map(|polygon| polygon.center);
        let start = centers.min_by(|a, b| a.distance(moment / area).total_cmp(&b.distance(moment / area)))?;
        let thickness = surface.cast_ray(start, inward).map_or(f32::MAX, |hit| hit.distance);
        Some(start + inward * (thickness * 0.8).min(BACKING_DEPTH_METERS))
    }

    fn into_hull(self, surface: &Surface, size: Vec3) -> ConvexHull {
        let Some(backing_point) = self.find_backing_point(surface) else { return self.hull };
        let mut points = collect_vertices(&self.polygons);
        points.push(backing_point);
        ConvexHull::compute(&points, size, HULL_TOLERANCE_METERS, MAX_HULL_VERTICES).unwrap_or(self.hull)
    }
}

/// `triangles` are in metres, within a box of `size` that is centered on the origin. Returns `None` if none of them
/// has an area.
pub(super) fn decompose_mesh(triangles: &[[Vec3; 3]], size: Vec3, max_hull_count: usize) -> Option<Decomposition> {
    let surface = Surface::new(triangles)?;
    let mut cells = vec![Cell::new(surface.list_polygons(), size)?];
    while cells.len() < max_hull_count
        && let Some(index) = (0..cells.len()).max_by(|a, b| cells[*a].concavity.total_cmp(&cells[*b].concavity))
        && cells[index].concavity > MAX_CONCAVITY_METERS
    {
        match cells[index].split_in_two(&surface, size, cells.len() == 1) {
            Some([behind, in_front]) => {
                cells[index] = behind;
                cells.push(in_front);
            }
            None => cells[index].concavity = 0.0,
        }
    }
    let is_accurate = cells.iter().all(|cell| cell.concavity <= MAX_CONCAVITY_METERS);
    Some(Decomposition { hulls: cells.into_iter().map(|cell| cell.into_hull(&surface, size)).collect(), is_accurate })
}
