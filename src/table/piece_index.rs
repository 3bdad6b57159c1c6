//! [`PieceIndex`] finds the pieces near a point, and those that may be secret, without visiting the others.
//!
//! The table only reports which pieces it edits. They are indexed again by the next query, so a piece that moves in
//! every tick costs almost nothing until a rule needs the index.

use super::entity_store::EntityStore;
use super::{Entity, EntityId};
use glam::{IVec2, Vec2, Vec3Swizzles};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};

/// The side of a cell of level 0. It doubles with each level.
const MIN_CELL_METERS: f32 = 0.125;

/// The cell that contains a piece's centre, at the lowest level whose cells are as wide as the piece's diagonal.
#[derive(Clone, Copy, PartialEq)]
struct Cell {
    level: u8,
    coordinates: IVec2,
}

fn compute_cell_width(level: u8) -> f32 {
    MIN_CELL_METERS * 2f32.powi(level.into())
}

fn find_cell_coordinates(point: Vec2, level: u8) -> IVec2 {
    (point / compute_cell_width(level)).floor().as_ivec2()
}

impl Cell {
    fn from_entity(entity: &Entity) -> Self {
        let diagonal = entity.size().length();
        let level = (0..u8::MAX).find(|level| compute_cell_width(*level) >= diagonal).unwrap_or(u8::MAX);
        Self { level, coordinates: find_cell_coordinates(entity.pose.position.xz(), level) }
    }
}

#[derive(Default)]
pub(super) struct PieceIndex {
    edited_ids: FxHashSet<EntityId>,
    cells_by_id: FxHashMap<EntityId, Cell>,
    /// For each level, the coordinates of each piece's cell, and its id.
    levels: BTreeMap<u8, BTreeSet<([i32; 2], EntityId)>>,
    private_ids: BTreeSet<EntityId>,
}

impl PieceIndex {
    /// Records that the piece `id` is about to be inserted or edited.
    #[inline]
    pub(super) fn record_edit(&mut self, id: EntityId) {
        self.edited_ids.insert(id);
    }

    pub(super) fn remove_piece(&mut self, id: EntityId) {
        self.edited_ids.remove(&id);
        self.private_ids.remove(&id);
        if let Some(cell) = self.cells_by_id.remove(&id) {
            self.remove_from_cell(cell, id);
        }
    }

    fn remove_from_cell(&mut self, cell: Cell, id: EntityId) {
        self.levels.entry(cell.level).or_default().remove(&(cell.coordinates.into(), id));
    }

    fn apply_edits(&mut self, entities: &EntityStore) {
        for entity in std::mem::take(&mut self.edited_ids).into_iter().filter_map(|id| entities.get(id)) {
            let cell = Cell::from_entity(entity);
            let old_cell = self.cells_by_id.insert(entity.id, cell);
            if old_cell != Some(cell) {
                if let Some(old_cell) = old_cell {
                    self.remove_from_cell(old_cell, entity.id);
                }
                self.levels.entry(cell.level).or_default().insert((cell.coordinates.into(), entity.id));
            }
            if entity.held.is_some() || entity.is_in_private_area() {
                self.private_ids.insert(entity.id);
            } else {
                self.private_ids.remove(&entity.id);
            }
        }
    }

    /// Lists in order each piece of `entities` that comes within `radius` of the vertical line through `center`, and
    /// some that do not.
    pub(super) fn list_nearby_ids(&mut self, entities: &EntityStore, center: Vec2, radius: f32) -> Vec<EntityId> {
        self.apply_edits(entities);
        let mut ids = Vec::new();
        for (&level, entries) in &self.levels {
            let reach = radius + compute_cell_width(level) / 2.0;
            let [min, max] = [center - reach, center + reach].map(|corner| find_cell_coordinates(corner, level));
            for x in min.x..=max.x {
                let column = entries.range(([x, min.y], EntityId(0))..=([x, max.y], EntityId(u32::MAX)));
                ids.extend(column.map(|(_, id)| *id));
            }
        }
        ids.sort_unstable();
        ids
    }

    /// Lists in order the pieces of `entities` that are held, in a hand zone or behind a raised screen.
    pub(super) fn list_private_ids(&mut self, entities: &EntityStore) -> Vec<EntityId> {
        self.apply_edits(entities);
        self.private_ids.iter().copied().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::{Entity, EntityId, EntityStore, PieceIndex, Vec2, Vec3Swizzles};
    use crate::table::{Appearance, PieceData, PieceDefinition, PieceKind, Pose};
    use glam::Vec3;
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    #[test]
    fn queries_follow_insertions_moves_and_removals() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut entities = EntityStore::default();
        let mut index = PieceIndex::default();
        let mut listed_count = 0;
        for step in 0..2000 {
            let id = EntityId(rng.random_range(0..200));
            if step % 5 == 0 {
                index.remove_piece(id);
                entities.remove(id);
            } else {
                let size = Vec3::from_array(rng.random()) * if step % 7 == 0 { 0.9 } else { 0.06 };
                let data = PieceData::new(PieceDefinition::new(Appearance::new_blank(PieceKind::Token, size), ""));
                let pose = Pose::from_position(Vec3::from_array(rng.random()) * 4.0 - 2.0);
                index.record_edit(id);
                entities
                    .insert(Entity { id, hand_zone: (step % 3 == 0).then_some(0), ..Entity::new(data, pose) }.into());
            }
            let center = Vec2::from_array(rng.random()) * 4.0 - 2.0;
            let radius = rng.random_range(0.0..0.3);
            let ids = index.list_nearby_ids(&entities, center, radius);
            assert!(ids.is_sorted_by(|a, b| a < b) && ids.iter().all(|id| entities.get(*id).is_some()));
            for entity in entities.iter() {
                let distance = entity.pose.position.xz().distance(center) - entity.size().length() / 2.0;
                assert!(distance > radius || ids.contains(&entity.id), "step {step}");
            }
            let in_hand = entities.iter().filter(|entity| entity.hand_zone.is_some()).map(|entity| entity.id);
            assert_eq!(index.list_private_ids(&entities), in_hand.collect::<Vec<_>>());
            listed_count += ids.len();
        }
        assert!(listed_count < 2000 * 10, "{listed_count}");
    }
}
