//! Decides whether a model has a hollow that another piece could enter, which its convex hull would fill.
//!
//! [`has_hollow`] renders height maps of the model and of its hull from six sides, and lowers square probes onto them.
//! The neck of a chess piece, engraved text and the noise of a scan are too narrow or too shallow to count.

use super::convex_hull::ConvexHull;
use super::triangle_mesh::{TriangleMesh, compute_area_vector};
use glam::{IVec3, Vec3, Vec3Swizzles};

const MIN_CELL_METERS: f32 = 0.0015;
const MAX_CELLS_PER_SIDE: f32 = 256.0;
/// Cells are enlarged until the model's surface gives about this many samples at most.
const MAX_SAMPLE_COUNT: f32 = 4e6;
/// In cells. Samples at this spacing leave no cell inside a triangle empty.
const SAMPLE_SPACING: f32 = 0.7;
/// The views are ordered +X, -X, +Y, -Y, +Z, -Z.
const TOP_VIEW: usize = 2;
const BOTTOM_VIEW: usize = 3;

/// The smallest hollow that counts, in metres.
#[derive(Clone, Copy)]
struct Probe {
    width: f32,
    depth: f32,
}

/// A basin is enclosed on all four sides, as a hole for a marble or the inside of a ring is.
const TOP_BASIN: Probe = Probe { width: 0.0045, depth: 0.001 };
const SIDE_BASIN: Probe = Probe { width: 0.008, depth: 0.004 };
/// A recess is any space within the hull, such as a step, an arch or the gap between two parts.
const TOP_RECESS: Probe = Probe { width: 0.012, depth: 0.002 };
const SIDE_RECESS: Probe = Probe { width: 0.012, depth: 0.012 };
/// A hollow is also at least this fraction of the longest side deep, which excludes the moulding of a board's frame.
const MIN_DEPTH_FRACTION: f32 = 0.004;
/// For a model that is taller than it is wide, the fraction is this, up to a limit. That excludes the top of a rook.
const MIN_FIGURE_DEPTH_FRACTION: f32 = 0.1;
const MAX_IGNORED_FIGURE_DEPTH_METERS: f32 = 0.008;

/// The greatest coordinate along a view's axis in each cell, or negative infinity where there is no surface.
struct HeightMap {
    column_count: usize,
    heights: Vec<f32>,
}

impl HeightMap {
    /// Combines each horizontal run of `length` cells, and transposes the result.
    fn filter_rows(&self, length: usize, combine: fn(f32, f32) -> f32) -> Self {
        let rows = self.heights.chunks(self.column_count.max(1));
        let mut heights = Vec::with_capacity(self.heights.len());
        for column in 0..(self.column_count + 1).saturating_sub(length) {
            heights.extend(rows.clone().filter_map(|row| row[column..][..length].iter().copied().reduce(combine)));
        }
        Self { column_count: rows.len(), heights }
    }

    /// Combines each square of `side` cells that lies wholly within the map.
    fn filter_squares(&self, side: usize, combine: fn(f32, f32) -> f32) -> Self {
        self.filter_rows(side, combine).filter_rows(side, combine)
    }

    /// Returns true if some cell has a cell that is higher by more than `depth` in each of the four directions.
    fn has_basin(&self, depth: f32) -> bool {
        let Self { column_count, heights } = self;
        let mut is_enclosed = vec![true; heights.len()];
        let mut scan_line = |indices: &mut dyn Iterator<Item = usize>| {
            let mut rim_height = f32::NEG_INFINITY;
            for index in indices {
                is_enclosed[index] &= rim_height > heights[index] + depth;
                rim_height = rim_height.max(heights[index]);
            }
        };
        let rows = (0..heights.len()).step_by((*column_count).max(1)).map(|start| (start..start + column_count, 1));
        let columns = (0..*column_count).map(|start| (start..heights.len(), *column_count));
        for (range, stride) in rows.chain(columns) {
            scan_line(&mut range.clone().step_by(stride));
            scan_line(&mut range.step_by(stride).rev());
        }
        is_enclosed.contains(&true)
    }
}

/// Calls `visit` with points of `triangle` that are at most `spacing` apart, in rows parallel to its longest edge.
fn sample_triangle(triangle: [Vec3; 3], spacing: f32, mut visit: impl FnMut(Vec3)) {
    let [mut a, mut b, mut c] = triangle;
    for _ in 0..2 {
        if a.distance_squared(b) < b.distance_squared(c).max(c.distance_squared(a)) {
            [a, b, c] = [b, c, a];
        }
    }
    let height = 2.0 * compute_area_vector(triangle).length() / a.distance(b);
    let row_count = ((height / spacing).ceil() as usize).max(1);
    for row in 0..row_count {
        let [start, end] = [a, b].map(|corner| corner.lerp(c, row as f32 / row_count as f32));
        let step_count = (start.distance(end) / spacing) as usize + 1;
        for step in 0..=step_count {
            visit(start.lerp(end, step as f32 / step_count as f32));
        }
    }
    visit(c);
}

fn render_height_maps(triangles: impl Iterator<Item = [Vec3; 3]>, size: Vec3, cell_size: f32) -> [HeightMap; 6] {
    let last_cell = (size / cell_size).as_ivec3();
    // The cell coordinates of the column and the row in the views along each axis.
    let project = |cell: IVec3| [cell.yz(), cell.xz(), cell.xy()];
    let mut maps: [HeightMap; 6] = std::array::from_fn(|view| {
        let counts = project(last_cell + 1)[view / 2];
        HeightMap { column_count: counts.x as usize, heights: vec![f32::NEG_INFINITY; (counts.x * counts.y) as usize] }
    });
    for triangle in triangles {
        sample_triangle(triangle, cell_size * SAMPLE_SPACING, |point| {
            let cells = project(((point + size / 2.0) / cell_size).as_ivec3().clamp(IVec3::ZERO, last_cell));
            for (axis, [front, back]) in maps.as_chunks_mut::<2>().0.iter_mut().enumerate() {
                let index = cells[axis].y as usize * front.column_count + cells[axis].x as usize;
                front.heights[index] = front.heights[index].max(point[axis]);
                back.heights[index] = back.heights[index].max(-point[axis]);
            }
        });
    }
    maps
}

/// `mesh` and `hull` are in metres, within a box of `size` that is centered on the origin. If `is_open_below`, the
/// mesh lacks a bottom face, as scans often do, and its inside is not a hollow.
pub(super) fn has_hollow(mesh: &TriangleMesh, hull: &ConvexHull, size: Vec3, is_open_below: bool) -> bool {
    let area: f32 = mesh.iter_triangles().map(|triangle| compute_area_vector(triangle).length()).sum();
    let edge_length: f32 = mesh.iter_triangles().map(|[a, b, c]| a.distance(b) + b.distance(c)).sum();
    let min_spacing = (area / MAX_SAMPLE_COUNT).sqrt().max(edge_length / MAX_SAMPLE_COUNT);
    let cell_size = (size.max_element() / MAX_CELLS_PER_SIDE).max(MIN_CELL_METERS).max(min_spacing / SAMPLE_SPACING);
    let count_cells = |probe: Probe| ((probe.width / cell_size).round() as usize).max(1);
    let min_depth = if size.y > size.xz().max_element() {
        (size.y * MIN_FIGURE_DEPTH_FRACTION).min(MAX_IGNORED_FIGURE_DEPTH_METERS)
    } else {
        size.max_element() * MIN_DEPTH_FRACTION
    };
    let mut views = (0..6).filter(|view| *view != BOTTOM_VIEW || !is_open_below);

    let model_maps = render_height_maps(mesh.iter_triangles(), size, cell_size);
    let lower_probe = |view: usize, probe: Probe| model_maps[view].filter_squares(count_cells(probe), f32::max);
    let has_basin = views.clone().any(|view| {
        let probe = if view == TOP_VIEW { TOP_BASIN } else { SIDE_BASIN };
        lower_probe(view, probe).has_basin(probe.depth.max(min_depth))
    });
    if has_basin {
        return true;
    }
    let hull_maps = render_height_maps(hull.triangles.iter().copied(), size, cell_size);
    views.any(|view| {
        let probe = if view == TOP_VIEW { TOP_RECESS } else { SIDE_RECESS };
        let hull_heights = hull_maps[view].filter_squares(count_cells(probe), f32::min).heights;
        let depth = probe.depth.max(min_depth);
        lower_probe(view, probe).heights.iter().zip(hull_heights).any(|(model, hull)| hull > model + depth)
    })
}
