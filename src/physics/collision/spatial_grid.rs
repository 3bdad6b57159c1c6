//! [`SpatialGrid`], the broad phase: a hashed uniform grid of [`Bounds`], keyed by small integers.
//!
//! An update or a query costs time only for the cells that it touches, so bodies at rest elsewhere cost nothing.

use super::bounds::Bounds;
use glam::{IVec3, Vec3A};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

const CELL_SIZE_METERS: Vec3A = Vec3A::new(0.048, 0.064, 0.048);
/// Bounds that cover more cells than this are kept in a list that every query scans.
const MAX_CELL_COUNT: i64 = 4096;
/// Cell coordinates are clamped to this magnitude, so that three of them fit in a key.
const MAX_CELL_COORDINATE: f32 = 500_000.0;
const AXIS_COUNT: u32 = 3;
const ALL_AXES: u32 = (1 << AXIS_COUNT) - 1;

/// Both corners are inclusive.
#[derive(Clone, Copy, Default, PartialEq)]
struct CellRange {
    min: IVec3,
    max: IVec3,
}

impl CellRange {
    fn is_oversized(self) -> bool {
        let counts = self.max - self.min + 1;
        i64::from(counts.x) * i64::from(counts.y) * i64::from(counts.z) > MAX_CELL_COUNT
    }

    /// Calls `visit` with the key of each cell, and with a bit for each axis along which the cell is the range's first.
    #[inline]
    fn visit_cells(self, mut visit: impl FnMut(u64, u32)) {
        for y in self.min.y..self.max.y + 1 {
            for z in self.min.z..self.max.z + 1 {
                for x in self.min.x..self.max.x + 1 {
                    let first_axes =
                        u32::from(x == self.min.x) | u32::from(y == self.min.y) << 1 | u32::from(z == self.min.z) << 2;
                    visit(x as u64 | (z as u64) << 21 | (y as u64) << 42, first_axes);
                }
            }
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Entry {
    bounds: Bounds,
    /// `None` while the index is not in the grid.
    cells: Option<CellRange>,
}

pub(crate) struct SpatialGrid {
    /// Everything below this height is in the lowest layer of cells.
    floor_height: f32,
    entries: Vec<Entry>,
    /// Each item is an index, followed by the `AXIS_COUNT` bits of [`CellRange::visit_cells`].
    cells: FxHashMap<u64, SmallVec<u32, 12>>,
    oversized_indices: Vec<usize>,
}

impl SpatialGrid {
    pub(crate) fn new(floor_height: f32) -> Self {
        Self { floor_height, entries: Vec::new(), cells: FxHashMap::default(), oversized_indices: Vec::new() }
    }

    fn find_cells(&self, bounds: Bounds) -> CellRange {
        // The offset makes every coordinate positive, so that truncation rounds down.
        let offset = Vec3A::new(MAX_CELL_COORDINATE, -self.floor_height / CELL_SIZE_METERS.y, MAX_CELL_COORDINATE);
        let find_cell = |point: Vec3A| {
            let scaled = point * CELL_SIZE_METERS.recip() + offset;
            scaled.max(Vec3A::ZERO).min(Vec3A::splat(2.0 * MAX_CELL_COORDINATE)).as_ivec3()
        };
        CellRange { min: find_cell(bounds.min), max: find_cell(bounds.max) }
    }

    /// Returns the bounds that were last set for `index`.
    pub(crate) fn get_bounds(&self, index: usize) -> Bounds {
        self.entries[index].bounds
    }

    /// Inserts `index`, or moves it.
    pub(crate) fn set_bounds(&mut self, index: usize, bounds: Bounds) {
        if index >= self.entries.len() {
            self.entries.resize(index + 1, Entry::default());
        }
        let range = self.find_cells(bounds);
        if self.entries[index].cells != Some(range) {
            self.remove(index);
            if range.is_oversized() {
                self.oversized_indices.push(index);
            } else {
                range.visit_cells(|key, first_axes| {
                    self.cells.entry(key).or_default().push((index as u32) << AXIS_COUNT | first_axes);
                });
            }
        }
        self.entries[index] = Entry { bounds, cells: Some(range) };
    }

    /// Does nothing if `index` is not in the grid.
    pub(crate) fn remove(&mut self, index: usize) {
        let Some(range) = self.entries.get_mut(index).and_then(|entry| entry.cells.take()) else { return };
        if range.is_oversized() {
            return self.oversized_indices.retain(|other| *other != index);
        }
        range.visit_cells(|key, _| {
            if let Some(indices) = self.cells.get_mut(&key)
                && let Some(position) = indices.iter().rposition(|item| (item >> AXIS_COUNT) as usize == index)
            {
                indices.swap_remove(position);
                if indices.is_empty() {
                    self.cells.remove(&key);
                }
            }
        });
    }

    /// Calls `visit` once with each index whose bounds overlap `bounds`.
    pub(crate) fn visit_overlaps(&self, bounds: Bounds, mut visit: impl FnMut(usize)) {
        let range = self.find_cells(bounds);
        if range.is_oversized() {
            for (index, entry) in self.entries.iter().enumerate() {
                if entry.cells.is_some() && entry.bounds.overlaps(bounds) {
                    visit(index);
                }
            }
            return;
        }
        range.visit_cells(|key, first_axes| {
            let Some(items) = self.cells.get(&key) else { return };
            for items in items.chunks(u64::BITS as usize) {
                // The tests are collected without branches, which would be unpredictable.
                let mut hits = 0u64;
                for item in items.iter().rev() {
                    // An entry is reported at the first cell that it shares with the query.
                    let is_first_cell = (item | first_axes) & ALL_AXES == ALL_AXES;
                    let overlaps = self.entries[(item >> AXIS_COUNT) as usize].bounds.overlaps(bounds);
                    hits = hits << 1 | u64::from(is_first_cell & overlaps);
                }
                while hits != 0 {
                    visit((items[hits.trailing_zeros() as usize] >> AXIS_COUNT) as usize);
                    hits &= hits - 1;
                }
            }
        });
        for &index in &self.oversized_indices {
            if self.entries[index].bounds.overlaps(bounds) {
                visit(index);
            }
        }
    }

    /// Returns the height of the top of the pile that extends upwards from `bounds`, counting only the indices for
    /// which `is_included` is true. Only the pile's highest cells are scanned.
    pub(crate) fn find_pile_top(&self, bounds: Bounds, is_included: impl Fn(usize) -> bool) -> Option<f32> {
        let get_layer_bounds = |layer: u32| {
            let bottom = bounds.min.y + layer as f32 * CELL_SIZE_METERS.y;
            Bounds { min: bounds.min.with_y(bottom), max: bounds.max.with_y(bottom + CELL_SIZE_METERS.y) }
        };
        let is_occupied = |layer: &u32| {
            let range = self.find_cells(get_layer_bounds(*layer));
            let mut has_entries = false;
            if !range.is_oversized() {
                range.visit_cells(|key, _| has_entries = has_entries || self.cells.contains_key(&key));
            }
            has_entries
        };
        let top_layer = (1..).take_while(is_occupied).last().unwrap_or(0);
        (0..=top_layer).rev().find_map(|layer| {
            let mut top: Option<f32> = None;
            self.visit_overlaps(get_layer_bounds(layer), |index| {
                let height = self.entries[index].bounds.max.y;
                if top.is_none_or(|top| height > top) && is_included(index) {
                    top = Some(height);
                }
            });
            top
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Bounds, SpatialGrid, Vec3A};

    fn create_cube(min: f32, max: f32) -> Bounds {
        Bounds { min: Vec3A::splat(min), max: Vec3A::splat(max) }
    }

    fn list_overlaps(grid: &SpatialGrid, bounds: Bounds) -> Vec<usize> {
        let mut indices = Vec::new();
        grid.visit_overlaps(bounds, |index| indices.push(index));
        indices
    }

    #[test]
    fn query_visits_each_overlapping_entry_once() {
        let mut grid = SpatialGrid::new(0.0);
        grid.set_bounds(1, create_cube(-0.1, 0.2));
        grid.set_bounds(2, create_cube(0.5, 0.6));
        grid.set_bounds(3, create_cube(-900.0, 900.0));
        assert_eq!(list_overlaps(&grid, create_cube(0.05, 0.4)), [1, 3]);
        assert_eq!(list_overlaps(&grid, create_cube(0.3, 50.0)), [2, 3]);
    }

    #[test]
    fn query_omits_entries_that_were_moved_or_removed() {
        let mut grid = SpatialGrid::new(0.0);
        grid.set_bounds(1, create_cube(0.0, 0.2));
        grid.set_bounds(2, create_cube(0.0, 0.2));
        grid.remove(1);
        grid.set_bounds(2, create_cube(0.3, 0.4));
        assert!(list_overlaps(&grid, create_cube(0.0, 0.2)).is_empty());
    }
}
