//! Moves a body that the rules have placed out of what it overlaps, and lowers a body onto what is beneath it.

use super::body::MIN_SUPPORT_NORMAL_Y;
use super::collision::{Bounds, Separation};
use super::world::{TABLE_INDEX, World};
use crate::table::{MAX_COORDINATE, Table};
use glam::Vec3A;

/// After this many obstacles a body goes to the top of the pile, so the cost does not depend on the pile's height.
const MAX_ITERATIONS: usize = 7;
const MAX_LATERAL_ITERATIONS: usize = 3;
/// Vertical overlaps up to this depth are not resolved.
const VERTICAL_TOLERANCE_METERS: f32 = 0.0001;
/// A body that cannot move sideways is lifted onto an obstacle only if it overlaps it by more than this.
const LATERAL_TOLERANCE_METERS: f32 = 0.002;
/// A piece that a pack or a script has placed is moved only if it overlaps by more than this.
pub(super) const EXACT_TOLERANCE_METERS: f32 = 0.001;
/// Near an obstacle, a body is lowered in steps of this length.
const LOWERING_STEP_METERS: f32 = 0.004;
const MAX_LOWERING_STEPS: usize = 128;

/// Which overlaps to resolve, and how.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Resolution {
    /// All of them. The body may move sideways.
    Free,
    /// Like `Free`, but it leaves no shallow overlap for the solver to remove.
    Strict,
    /// All of them. The body moves only upwards.
    Vertical,
    /// Only deep ones, and not those with smaller loose bodies, which the caller moves instead.
    Exact,
    /// Like `Exact`, but only those between level cards.
    Layers,
}

impl World {
    /// Raises a body until it is above the table's plane.
    pub(super) fn raise_above_table(&mut self, index: usize) {
        let distance = self.collide_bodies(index, TABLE_INDEX, 0.0).distance;
        if distance < -VERTICAL_TOLERANCE_METERS {
            self.translate_body(index, Vec3A::Y * -distance);
        }
    }

    /// Returns the area of the body's largest side, by which the bodies that yield to others are chosen.
    pub(super) fn measure_area(&self, index: usize) -> f32 {
        let size = self.bodies[index].shape.bounds.half_extents();
        size.element_product() / size.min_element()
    }

    /// Returns the obstacle that the body overlaps most, and their separation, whose normal points at the body.
    fn find_deepest_overlap(
        &mut self,
        table: &Table,
        index: usize,
        resolution: Resolution,
        can_move_sideways: bool,
    ) -> Option<(usize, Separation)> {
        let mut deepest: Option<(usize, Separation)> = None;
        for other in self.list_neighbors(index, 0.0) {
            let separation = self.collide_bodies(other, index, 0.0);
            let [body, obstacle] = [&self.bodies[index], &self.bodies[other]];
            let is_beneath = separation.normal.y > 0.5;
            let tolerance = if body.is_layer() && obstacle.is_layer() {
                // A deck that has grown lifts the cards on it, and does not move onto them.
                let is_covered =
                    obstacle.compute_bounds().min.y > body.compute_bounds().min.y + VERTICAL_TOLERANCE_METERS;
                if matches!(resolution, Resolution::Exact | Resolution::Layers) && is_covered && obstacle.is_loose() {
                    continue;
                }
                VERTICAL_TOLERANCE_METERS / 2.0
            } else if resolution == Resolution::Layers {
                continue;
            } else if resolution == Resolution::Exact {
                if !is_beneath
                    && obstacle.is_loose()
                    && self.measure_area(other) < self.measure_area(index) * 0.99
                    && self.may_displace(table, body.cause, other)
                {
                    continue;
                }
                EXACT_TOLERANCE_METERS
            } else if separation.normal.y.abs() < 0.5 && !can_move_sideways && resolution != Resolution::Strict {
                LATERAL_TOLERANCE_METERS
            } else {
                VERTICAL_TOLERANCE_METERS
            };
            if separation.distance < -tolerance
                && (is_beneath || !obstacle.is_held())
                && deepest.is_none_or(|(_, deepest)| separation.distance < deepest.distance)
            {
                deepest = Some((other, separation));
            }
        }
        deepest
    }

    /// Moves a body out of the first few obstacles. Returns false if it still overlaps one.
    pub(super) fn try_resolve_overlaps(&mut self, table: &Table, index: usize, resolution: Resolution) -> bool {
        let mut excess_height = 0.0;
        for iteration in 0..MAX_ITERATIONS {
            let can_move_sideways = resolution != Resolution::Vertical && iteration < MAX_LATERAL_ITERATIONS;
            let Some((other, Separation { normal, distance })) =
                self.find_deepest_overlap(table, index, resolution, can_move_sideways)
            else {
                self.lower_body(index, excess_height);
                return true;
            };
            let [body, obstacle] = [&self.bodies[index], &self.bodies[other]];
            let are_stacked = (body.kind.is_card_or_deck() && obstacle.kind.is_card_or_deck())
                || (body.is_disc && obstacle.is_disc && -distance > body.shape.radius);
            let offset = if normal.y > 0.5 {
                Vec3A::Y * (-distance / normal.y)
            } else if normal.y > -0.5 && can_move_sideways && !are_stacked {
                normal.with_y(0.0) * (-distance / normal.with_y(0.0).length_squared())
            } else {
                excess_height = obstacle.compute_bounds().max.y - body.compute_bounds().min.y;
                Vec3A::Y * excess_height
            };
            self.translate_body(index, offset);
        }
        false
    }

    /// Moves a body until it overlaps nothing.
    pub(super) fn resolve_overlaps(&mut self, table: &Table, index: usize, resolution: Resolution) {
        if !self.try_resolve_overlaps(table, index, resolution) {
            let height = self.raise_to_pile_top(index, false);
            self.lower_body(index, height);
        }
    }

    /// Raises a body above the pile that it is in, or above only the cards of that pile. Returns the distance.
    pub(super) fn raise_to_pile_top(&mut self, index: usize, only_cards: bool) -> f32 {
        let bounds = self.bodies[index].compute_bounds();
        let top = self.grid.find_pile_top(bounds, |other| {
            let body = &self.bodies[other];
            other != index && !body.is_held() && (!only_cards || body.kind.is_card_or_deck())
        });
        let height = top.map_or(0.0, |top| (top - bounds.min.y).max(0.0));
        self.translate_body(index, Vec3A::Y * height);
        height
    }

    /// Lowers a body until it touches something that is not held, by no more than `max_distance`.
    pub(super) fn lower_body(&mut self, index: usize, max_distance: f32) {
        self.lower_body_onto(index, max_distance, |world, other| !world.bodies[other].is_held());
    }

    /// Lowers a body until it touches the table or one for which `is_obstacle` is true, by no more than `max_distance`.
    pub(super) fn lower_body_onto(
        &mut self,
        index: usize,
        max_distance: f32,
        is_obstacle: impl Fn(&Self, usize) -> bool,
    ) {
        if max_distance <= 0.0 {
            return;
        }
        let table_distance = self.collide_bodies(index, TABLE_INDEX, MAX_COORDINATE).distance;
        let mut remaining = max_distance.min(table_distance);
        let mut search_distance = 4.0 * LOWERING_STEP_METERS;
        for _ in 0..MAX_LOWERING_STEPS {
            let bounds = self.bodies[index].compute_bounds();
            let mut distance = remaining.min(search_distance);
            for other in self.list_bodies_in(index, bounds.sweep(Vec3A::NEG_Y * distance)) {
                if is_obstacle(self, other) {
                    distance = self.measure_free_fall(index, bounds, other, distance);
                }
            }
            if distance.abs() < 1e-6 {
                return;
            }
            self.translate_body(index, Vec3A::NEG_Y * distance);
            remaining -= distance;
            if distance == search_distance {
                search_distance *= 2.0;
            }
        }
    }

    /// Returns a distance, up to `max_distance`, by which a body with `bounds` can descend without passing through
    /// `other`. It is negative if the previous step went too far.
    fn measure_free_fall(&mut self, index: usize, bounds: Bounds, other: usize, max_distance: f32) -> f32 {
        let gap = bounds.min.y - self.bodies[other].compute_bounds().max.y;
        if gap > LOWERING_STEP_METERS || gap >= max_distance.max(0.0) {
            return gap.min(max_distance);
        }
        self.collide_bodies(other, index, LOWERING_STEP_METERS);
        let supports =
            self.narrow_phase.contacts.iter().filter(|contact| contact.normal.y > MIN_SUPPORT_NORMAL_Y / 3.0);
        let distances = supports.map(|contact| contact.distance / contact.normal.y);
        distances.fold(max_distance.min(LOWERING_STEP_METERS), f32::min).max(-LOWERING_STEP_METERS)
    }

    /// Lowers each of `unsupported_bodies` that has nothing beneath it. It keeps its rotation, and stays asleep.
    pub(super) fn lower_unsupported_bodies(&mut self, table: &mut Table) {
        while !self.unsupported_bodies.is_empty() {
            let mut bodies = std::mem::take(&mut self.unsupported_bodies);
            bodies.sort_by(|a, b| self.bodies[a.0].position().y.total_cmp(&self.bodies[b.0].position().y));
            for (index, cause) in bodies {
                let body = &self.bodies[index];
                if body.serial == 0 || body.is_awake() || !body.is_loose() {
                    continue;
                }
                let start = body.position();
                self.lower_body(index, MAX_COORDINATE);
                let offset = self.bodies[index].position() - start;
                self.translate_body(index, -offset);
                if offset.y < -2.0 * VERTICAL_TOLERANCE_METERS {
                    self.release_neighbors(table, index, cause);
                    self.translate_body(index, offset);
                    self.write_pose(table, index);
                    self.put_to_sleep(table, index);
                }
            }
        }
    }
}
