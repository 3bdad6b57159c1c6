//! Converts a scene file's snap points, snap grids and zone centers to [`SnapPoint`]s.

use super::cards::truncate_text;
use super::error::SceneError;
use super::schema::{SceneFile, SnapGrid};
use crate::table::{Footprint, METERS_PER_FOOT, Seat, SnapPoint};
use glam::{IVec2, Vec2, Vec3, Vec3Swizzles, vec2, vec3};
use std::collections::HashSet;

const DEFAULT_SNAP_RADIUS_FEET: f32 = 0.12;
const MAX_SNAP_POINTS: usize = 100_000;

/// `position` is in meters.
fn create_snap_point(
    label: &str,
    position: Vec3,
    yaw_degrees: f32,
    radius_feet: Option<f32>,
    owner: Option<Seat>,
) -> SnapPoint {
    SnapPoint {
        label: truncate_text(label).into(),
        position: position.xz(),
        height: position.y,
        yaw: yaw_degrees.to_radians(),
        radius: radius_feet.unwrap_or(DEFAULT_SNAP_RADIUS_FEET) * METERS_PER_FOOT,
        owner,
    }
}

fn round_to_millimeters(position: Vec2) -> IVec2 {
    (position * 1000.0).round().as_ivec2()
}

/// Returns the XZ position of each cell, in meters, row by row.
fn compute_grid_positions(grid: &SnapGrid) -> Vec<Vec2> {
    let frame = Footprint::new(grid.center.to_meters().xz(), Vec2::ZERO, grid.rotation_y.to_radians());
    let center_cell = vec2(grid.cols.into(), grid.rows.into()) / 2.0 - 0.5;
    let spacing = vec2(grid.spacing_x, grid.spacing_z);
    let cells = (0..grid.rows).flat_map(|row| (0..grid.cols).map(move |column| vec2(column.into(), row.into())));
    cells.map(|cell| frame.transform_point((cell - center_cell) * spacing * METERS_PER_FOOT)).collect()
}

/// Returns the positions of the entries of `snapPoints`, for [`count_listed_cells`].
pub(super) fn collect_listed_positions(scene_file: &SceneFile) -> HashSet<IVec2> {
    scene_file.snap_points.iter().map(|entry| round_to_millimeters(entry.position.to_meters().xz())).collect()
}

/// Dicey Table's editor also lists each grid's points in `snapPoints`, but a hand-written file need not. A grid adds
/// its points only if this count is zero.
pub(super) fn count_listed_cells(grid: &SnapGrid, listed_positions: &HashSet<IVec2>) -> usize {
    let positions = compute_grid_positions(grid).into_iter();
    positions.filter(|position| listed_positions.contains(&round_to_millimeters(*position))).count()
}

fn check_point_count(count: usize) -> Result<(), SceneError> {
    (count <= MAX_SNAP_POINTS).ok_or(SceneError::TooManySnapPoints { max: MAX_SNAP_POINTS })
}

pub(super) fn build_snap_points(scene_file: &SceneFile) -> Result<Vec<SnapPoint>, SceneError> {
    let grids = scene_file.snap_point_grids.iter();
    check_point_count(grids.map(|grid| usize::from(grid.rows) * usize::from(grid.cols)).sum())?;
    let mut points = Vec::new();
    for entry in &scene_file.snap_points {
        let position = entry.position.to_meters();
        points.push(create_snap_point(&entry.label, position, entry.rotation_y, entry.snap_radius, entry.owner_seat));
    }
    let listed_positions = collect_listed_positions(scene_file);
    for grid in &scene_file.snap_point_grids {
        if count_listed_cells(grid, &listed_positions) == 0 {
            for position in compute_grid_positions(grid) {
                let position = vec3(position.x, grid.center.to_meters().y, position.y);
                points.push(create_snap_point(
                    &grid.label,
                    position,
                    grid.rotation_y,
                    grid.snap_radius,
                    grid.owner_seat,
                ));
            }
        }
    }
    let zones = scene_file.seat_zones.iter().flat_map(|seat| &seat.zones).chain(&scene_file.table_zones);
    for zone in zones.filter(|zone| zone.center_snap_point) {
        let radius_feet = zone.size.x.min(zone.size.z) / 2.0;
        points.push(create_snap_point(&zone.id, zone.position.to_meters(), zone.rotation_y, Some(radius_feet), None));
    }
    check_point_count(points.len())?;
    Ok(points)
}
