//! Finds the height at which held bodies rest on top of the obstacles that they cannot push aside.

use super::body::Body;
use super::collision::Separation;
use super::world::World;
use glam::Vec3A;

/// A held body may overlap another by this much.
pub(super) const PUSH_TOLERANCE_METERS: f32 = 0.0001;
/// In m/s.
const RESTING_SPEED: f32 = 0.05;
/// Held bodies stay within this height of the hand, and pass through an obstacle that would need more.
const MAX_LIFT_METERS: f32 = 0.2;
const MAX_ITERATIONS: usize = 32;

pub(super) fn is_resting(body: &Body) -> bool {
    body.velocity.length() < RESTING_SPEED
}

impl World {
    /// Moves `held_indices`, which are `lift` metres above where their hand would have them, up by `min_rise` and out
    /// of every obstacle, and then down until they touch one. `is_obstacle` is called with a held body and another.
    /// Returns the new lift, or `None` if it would exceed the limit, in which case they end with no lift.
    pub(super) fn rest_on_obstacles(
        &mut self,
        held_indices: &[usize],
        mut lift: f32,
        min_rise: f32,
        is_obstacle: impl Fn(&Self, usize, usize) -> bool,
    ) -> Option<f32> {
        let mut rise = min_rise;
        for _ in 0..MAX_ITERATIONS {
            self.raise_bodies(held_indices, rise);
            lift += rise;
            rise = held_indices.iter().map(|index| self.measure_rise(*index, &is_obstacle)).fold(0.0, f32::max);
            if rise == 0.0 {
                break;
            }
        }
        let mut fall = lift;
        for &index in held_indices {
            let pose = self.bodies[index].pose();
            self.lower_body_onto(index, fall, |world, other| is_obstacle(world, index, other));
            fall = (pose.position.y - self.bodies[index].position().y).clamp(0.0, fall);
            self.teleport_body(index, pose);
        }
        let is_supported = rise == 0.0 && lift - fall <= MAX_LIFT_METERS;
        if !is_supported || lift - fall < PUSH_TOLERANCE_METERS / 10.0 {
            fall = lift;
        }
        self.raise_bodies(held_indices, -fall);
        is_supported.then_some(lift - fall)
    }

    fn raise_bodies(&mut self, indices: &[usize], height: f32) {
        for &index in indices.iter().filter(|_| height != 0.0) {
            self.translate_body(index, Vec3A::Y * height);
        }
    }

    /// Returns how far the held body `index` must rise to leave the resting obstacles that it overlaps.
    fn measure_rise(&mut self, index: usize, is_obstacle: &impl Fn(&Self, usize, usize) -> bool) -> f32 {
        let mut max_rise = 0f32;
        for other in self.list_neighbors(index, 0.0) {
            if is_obstacle(self, index, other) && is_resting(&self.bodies[other]) {
                let Separation { normal, distance } = self.collide_bodies(other, index, 0.0);
                if distance < -PUSH_TOLERANCE_METERS {
                    let to_top = self.bodies[other].compute_bounds().max.y - self.bodies[index].compute_bounds().min.y;
                    max_rise = max_rise.max(if normal.y > 0.5 { -distance / normal.y } else { to_top });
                }
            }
        }
        max_rise
    }
}
