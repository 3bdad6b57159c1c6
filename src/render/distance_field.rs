//! Converts a glyph's outline to the signed distance field that fills one cell of the glyph atlas.

use crate::draw::Glyph;
use glam::{Vec2, vec2};
use kurbo::PathEl;

/// The side of a cell, in texels.
pub(super) const CELL_SIZE: usize = 48;
/// The side of the coverage raster, which has 4 x 4 samples for each texel.
const RASTER_SIZE: usize = CELL_SIZE * 4;
/// The distance from the outline at which the field saturates, in texels.
const MAX_DISTANCE: f32 = CELL_SIZE as f32 / 8.0;

/// Returns the outline as line segments, in texels.
fn flatten_outline(glyph: Glyph) -> Vec<[Vec2; 2]> {
    let to_texels =
        |point: kurbo::Point| (vec2(point.x as f32, point.y as f32) / Glyph::CELL_SIZE_EMS + 0.5) * CELL_SIZE as f32;
    let mut edges = Vec::new();
    let mut subpath_start = Vec2::ZERO;
    let mut previous = Vec2::ZERO;
    kurbo::flatten(glyph.build_outline(), 0.003, |element| {
        let end = element.end_point().map_or(subpath_start, to_texels);
        match element {
            PathEl::MoveTo(_) => subpath_start = end,
            _ => edges.push([previous, end]),
        }
        previous = end;
    });
    edges
}

/// Returns which samples `edges` enclose, by the non-zero winding rule.
fn rasterize_edges(edges: &[[Vec2; 2]]) -> Vec<[bool; RASTER_SIZE]> {
    let mut coverage = vec![[false; RASTER_SIZE]; RASTER_SIZE];
    for (row, scanline) in coverage.iter_mut().enumerate() {
        let y = (row as f32 + 0.5) / 4.0;
        let mut winding_deltas = [0; RASTER_SIZE + 1];
        for [a, b] in edges.iter().filter(|[a, b]| (a.y <= y) != (b.y <= y)) {
            let x = (a.x + (y - a.y) / (b.y - a.y) * (b.x - a.x)) * 4.0 + 0.5;
            winding_deltas[(x as usize).min(RASTER_SIZE)] += if a.y < b.y { 1 } else { -1 };
        }
        let mut winding = 0;
        for (is_covered, delta) in scanline.iter_mut().zip(winding_deltas) {
            winding += delta;
            *is_covered = winding != 0;
        }
    }
    coverage
}

/// Returns rows of texels that are 128 on the outline and higher inside. 0 to 255 spans a quarter of the cell.
pub(super) fn compute_distance_field(glyph: Glyph) -> [[u8; CELL_SIZE]; CELL_SIZE] {
    // Strokes overlap, so the boundary is taken from the raster and not from the path.
    let coverage = rasterize_edges(&flatten_outline(glyph));
    let get_nearby_texels = |sample: usize| {
        (sample / 4).saturating_sub(MAX_DISTANCE as usize)..(sample / 4 + MAX_DISTANCE as usize + 1).min(CELL_SIZE)
    };
    let mut squared_distances = [[MAX_DISTANCE * MAX_DISTANCE; CELL_SIZE]; CELL_SIZE];
    for (x, y) in (1..RASTER_SIZE).flat_map(|y| (1..RASTER_SIZE).map(move |x| (x, y))) {
        if coverage[y][x] == coverage[y - 1][x] && coverage[y][x] == coverage[y][x - 1] {
            continue;
        }
        for row in get_nearby_texels(y) {
            let dy_squared = (row as f32 + 0.5 - y as f32 / 4.0).powi(2);
            for column in get_nearby_texels(x) {
                let nearest = &mut squared_distances[row][column];
                *nearest = nearest.min(dy_squared + (column as f32 + 0.5 - x as f32 / 4.0).powi(2));
            }
        }
    }
    std::array::from_fn(|y| {
        std::array::from_fn(|x| {
            let sign = if coverage[y * 4 + 2][x * 4 + 2] { 1.0 } else { -1.0 };
            (127.5 + sign * squared_distances[y][x].sqrt() / MAX_DISTANCE * 127.5) as u8
        })
    })
}

#[cfg(test)]
mod tests {
    use super::rasterize_edges;
    use glam::vec2;

    #[test]
    fn overlapping_contours_are_filled_as_a_union() {
        let sides = |left, right| [[vec2(left, 0.0), vec2(left, 8.0)], [vec2(right, 8.0), vec2(right, 0.0)]];
        let coverage = rasterize_edges(&[sides(1.0, 4.0), sides(3.0, 6.0)].concat());
        for (x, is_covered) in coverage[0].iter().enumerate() {
            assert_eq!(*is_covered, (4..24).contains(&x), "sample {x}");
        }
    }
}
