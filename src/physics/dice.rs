//! Detects that a die has tumbled, which makes its motion a roll, and nudges a die that stops cocked.

use super::placement::Resolution;
use super::world::World;
use crate::table::{MAX_COORDINATE, Pose, Table};
use glam::{Vec3, Vec3A};

/// A die has tumbled once another face is lowest, and it has turned by an angle with a smaller cosine than this.
const MAX_TUMBLE_COSINE: f32 = 0.62;
/// A released die that lands faster than this, in m/s, tumbles even if it lands flat. That is a fall of 5 cm.
const MIN_TUMBLE_LANDING_SPEED: f32 = 1.0;
/// In rad/s.
const LANDING_ANGULAR_SPEED: f32 = 18.0;
const NUDGE_ANGULAR_SPEED: f32 = 12.0;
/// The speeds of the first nudge, in m/s. Each further one is faster by `NUDGE_GROWTH` of them.
const NUDGE_UPWARD_SPEED: f32 = 0.3;
const NUDGE_LATERAL_SPEED: f32 = 0.16;
const NUDGE_GROWTH: f32 = 0.3;
/// After this many nudges, a rolled die is set level, and any other stays cocked.
const MAX_NUDGES: u8 = 3;

impl World {
    /// If the die `index` has begun to tumble in this tick, reports that, and turns its piece by the symmetry that
    /// the table draws. The body is unchanged, so the turn affects only which number is on which face.
    pub(super) fn detect_tumble(&mut self, table: &mut Table, index: usize) {
        let body = &mut self.bodies[index];
        let down = body.rotation.inverse() * Vec3::NEG_Y;
        let initial_down = body.activity.initial_down;
        let has_turned = down.dot(initial_down) < MAX_TUMBLE_COSINE
            && table[body.id()]
                .appearance()
                .die()
                .is_none_or(|die| die.find_nearest_face(down) != die.find_nearest_face(initial_down));
        let has_landed_hard = body.initial_velocity.y < -MIN_TUMBLE_LANDING_SPEED
            && body.velocity.y > body.initial_velocity.y / 2.0
            && table.is_dropped_die(body.id());
        if !has_turned && !has_landed_hard {
            return;
        }
        body.activity.is_tumble_decided = true;
        if table[body.id()].rolled_by.is_none() {
            let symmetry = table.report_tumble(body.id(), body.cause);
            let offset = &mut body.members[0].offset;
            offset.rotation = (offset.rotation * symmetry).normalize();
            if !has_turned {
                body.angular_velocity += Vec3A::from(table.sample_horizontal_direction()) * LANDING_ANGULAR_SPEED;
            }
        }
    }

    /// Nudges the die `index`, which has stopped, if it is cocked.
    pub(super) fn nudge_if_cocked(&mut self, table: &mut Table, index: usize) {
        let body = &mut self.bodies[index];
        let entity = &table[body.id()];
        let Some(die) =
            entity.appearance().die().filter(|die| !entity.asleep && die.read_value(body.rotation).is_none())
        else {
            return;
        };
        let is_roll = table.is_rolling(entity.id);
        let nudge_count = body.activity.nudge_count;
        if !is_roll && (body.contacts.is_face_supported || body.contacts.is_touching_held || nudge_count >= MAX_NUDGES)
        {
            return;
        }
        if nudge_count >= MAX_NUDGES {
            let pose = Pose::new(body.position().into(), die.level_rotation(body.rotation));
            let cause = body.cause;
            self.release_neighbors(table, index, cause);
            self.teleport_body(index, pose);
            self.raise_above_table(index);
            self.resolve_overlaps(table, index, Resolution::Strict);
            self.lower_body(index, MAX_COORDINATE);
            self.write_pose(table, index);
            return self.put_to_sleep(table, index);
        }
        let away = body.contacts.normal_sum.with_y(0.0).normalize_or_zero();
        let direction = (away + Vec3A::from(table.sample_horizontal_direction()) * 0.7).normalize_or_zero();
        let strength = 1.0 + NUDGE_GROWTH * f32::from(nudge_count);
        body.velocity = (Vec3A::Y * NUDGE_UPWARD_SPEED + direction * NUDGE_LATERAL_SPEED) * strength;
        body.angular_velocity = Vec3A::Y.cross(direction) * NUDGE_ANGULAR_SPEED * f32::from(nudge_count.min(1));
        body.activity.nudge_count += 1;
        body.activity.is_tumble_decided = true;
        body.activity.landed_seconds = 0.0;
        body.restart_still_period();
    }
}
