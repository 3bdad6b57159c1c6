//! The dice cup: a bag that pours its contents onto the table when it is tipped, or released after a shake.

use crate::table::{
    ActorId, Entity, EntityId, MAX_HELD_PIECES, PhysicalMaterial, PieceKind, Placement, SoundAction, Table,
};
use glam::{Quat, Vec2, Vec3, Vec3Swizzles, vec3};

/// The angle between consecutive items of the spiral, and its scale in item radii, at which they do not touch.
const GOLDEN_ANGLE: f32 = 2.399_963;
const SPIRAL_PITCH: f32 = 1.3;
/// The outward speed at the edge of the spiral, in metres per second.
const SPREAD_SPEED: f32 = 0.15;

impl Entity {
    /// Returns whether this is a dice cup that is not empty.
    pub(super) fn can_pour(&self) -> bool {
        self.data.definition.is_dice_cup && !self.data.contents.is_empty()
    }
}

impl Table {
    /// Emits the sound of items of `material` rattling in `cup`.
    pub(super) fn emit_rattle_sound(&mut self, cup: EntityId, material: PhysicalMaterial) {
        self.emit_sound(SoundAction::Collect, cup, 0.5);
        if let Some((sound, _)) = self.journal.sounds.last_mut() {
            sound.material = material;
        }
    }

    /// Throws the contents of `cup` away from the actor's seat, or towards the table's centre if they have none. Its
    /// dice form one pending roll.
    pub(super) fn pour_cup(&mut self, actor: ActorId, cup: EntityId) {
        let Entity { pose, data, .. } = self[cup].clone();
        let count = data.contents.len().min(MAX_HELD_PIECES);
        if let Err(error) = self.check_capacity(count) {
            tracing::debug!(%error, count, "the dice cup was not poured");
            return;
        }
        let seat_position = self.seat_of(actor).and_then(|seat| self.scene.find_seat(seat));
        let forward =
            seat_position.map_or(-pose.position.xz().normalize_or(Vec2::Y), |seat_position| seat_position.forward);
        let forward = vec3(forward.x, 0.0, forward.y);
        let size = data.definition.appearance.size;
        let mut opening = pose.position + pose.up() * size.y * 0.6;
        let mut dice = Vec::new();
        let poured = self.edit_pile(cup, |items| items.split_off(items.len() - count));
        // The items start on a spiral, in one layer, so that they neither overlap nor land in a heap.
        let item_radius = poured.iter().map(|item| item.definition.appearance.size.length() / 2.0).fold(0.0, f32::max);
        let compute_radius = |index: usize| SPIRAL_PITCH * item_radius * (index as f32 + 0.5).sqrt();
        let spiral_radius = compute_radius(count) + item_radius;
        // They must be clear of the cup: ahead of it if it is upright, and else beneath it.
        if pose.up().y > 0.0 {
            opening += forward * (size.x / 2.0 + spiral_radius);
        } else {
            opening.y = pose.position.y - pose.aabb_half_extents(size).y - item_radius;
        }
        let center = self.scene.surface.clamp_point(opening.xz(), spiral_radius);
        let center = vec3(center.x, opening.y.max(self.scene.surface.height + 0.03), center.y);
        for (index, item) in poured.into_iter().enumerate() {
            let offset = Quat::from_rotation_y(index as f32 * GOLDEN_ANGLE) * Vec3::X * compute_radius(index);
            let id = self.create_entity(actor, self.build_drawn_entity(cup, item, center + offset), Placement::Exact);
            self.launch_with_random_rotation(
                actor,
                id,
                forward * 0.4 + offset / spiral_radius * SPREAD_SPEED,
                Vec3::ZERO,
            );
            if self[id].kind() == PieceKind::Die {
                dice.push(id);
            }
        }
        self.emit_sound(SoundAction::Collect, cup, 0.6);
        self.begin_pending_roll(actor, dice);
    }
}
