//! Moves a game's entities into a new version of its scene, without revealing or reassigning a hand. See
//! [`fit_to_scene`].

use crate::table::{Entity, Footprint, Pose, Region, Scene, Seat, ZoneKind};
use glam::{Quat, Vec3Swizzles, vec3};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// Returns the index of the hand zone that `entity` is in, or that it returns to when its hold is cancelled.
fn find_hand_zone(entity: &Entity) -> Option<usize> {
    entity.hand_zone.or(entity.held.and_then(|(_, origin)| origin.hand_zone))
}

fn find_screen(entity: &Entity) -> Option<Seat> {
    entity.regions.iter().find_map(|region| if let Region::Screen(seat) = region { Some(*seat) } else { None })
}

/// Adds `seat` of `old_scene` to `scene`, if it is missing there.
fn retain_seat(scene: &mut Arc<Scene>, old_scene: &Scene, seat: Seat) {
    if let (None, Some(position)) = (scene.find_seat(seat), old_scene.find_seat(seat)) {
        let seats = &mut Arc::make_mut(scene).seats;
        seats.insert(seats.partition_point(|other| other.seat < seat), *position);
    }
}

/// Returns the index in `scene` for the occupied hand zone at `old_index`: the seat's zone of the same name, or else
/// its primary one. The old zone and its seat are added if there is neither, and a private hand stays private.
fn retain_hand_zone(scene: &mut Arc<Scene>, old_scene: &Scene, old_index: usize) -> usize {
    let old_zone = &old_scene.zones[old_index];
    let list_namesakes = |scene: &Scene| -> Vec<usize> {
        let zones = scene.zones.iter().enumerate().filter(|(_, zone)| zone.is_hand() && zone.owner == old_zone.owner);
        zones.filter(|(_, zone)| zone.name == old_zone.name).map(|(index, _)| index).collect()
    };
    let ordinal = list_namesakes(old_scene).partition_point(|index| *index < old_index);
    let found = list_namesakes(scene).get(ordinal).copied().or_else(|| Some(scene.find_hand_zone(old_zone.owner?)?.0));
    let index = found.unwrap_or_else(|| {
        Arc::make_mut(scene).zones.push(old_zone.clone());
        scene.zones.len() - 1
    });
    if let Some(seat) = old_zone.owner {
        retain_seat(scene, old_scene, seat);
    }
    if let ZoneKind::Hand { is_private: true, .. } = old_zone.kind
        && let ZoneKind::Hand { is_private: false, max_pieces, cards_only } = scene.zones[index].kind
    {
        Arc::make_mut(scene).zones[index].kind = ZoneKind::Hand { is_private: true, max_pieces, cards_only };
    }
    index
}

/// Returns `pose` at the same relative position in `new` as it has in `old`.
fn transfer_pose(pose: Pose, old: Footprint, new: Footprint) -> Pose {
    if old == new {
        return pose;
    }
    let scale = (new.half_extents / old.half_extents).min(glam::Vec2::ONE);
    let point = new.transform_point(old.inverse_transform_point(pose.position.xz()) * scale);
    Pose::new(vec3(point.x, pose.position.y, point.y), Quat::from_rotation_y(new.yaw() - old.yaw()) * pose.rotation)
}

/// Updates `entities`, which are in `old_scene`, for `new_scene`, and returns the scene to play in. That is
/// `new_scene`, with the seats and hand zones of `old_scene` that still hide pieces. Hidden pieces move with their zone
/// or screen.
pub(super) fn fit_to_scene(entities: &mut [Entity], old_scene: &Scene, new_scene: &Arc<Scene>) -> Arc<Scene> {
    let mut scene = new_scene.clone();
    let hand_zones: BTreeSet<usize> = entities.iter().filter_map(find_hand_zone).collect();
    let new_indices: BTreeMap<usize, usize> =
        hand_zones.into_iter().map(|index| (index, retain_hand_zone(&mut scene, old_scene, index))).collect();
    for seat in entities.iter().filter_map(find_screen) {
        retain_seat(&mut scene, old_scene, seat);
    }
    for entity in entities {
        let footprints = match find_hand_zone(entity) {
            Some(index) => Some([old_scene.zones[index].footprint, scene.zones[new_indices[&index]].footprint]),
            None => find_screen(entity).and_then(|seat| {
                Some([old_scene.find_seat(seat)?.screen_footprint(), scene.find_seat(seat)?.screen_footprint()])
            }),
        };
        if let Some([old, new]) = footprints {
            let height_change = scene.surface.height - old_scene.surface.height;
            for pose in [&mut entity.pose].into_iter().chain(entity.held.as_mut().map(|(_, origin)| &mut origin.pose)) {
                *pose = transfer_pose(*pose, old, new);
                pose.position.y += height_change;
            }
            entity.asleep &= old == new;
        }
        entity.hand_zone = entity.hand_zone.map(|index| new_indices[&index]);
        if let Some((_, origin)) = &mut entity.held {
            origin.hand_zone = origin.hand_zone.and_then(|index| new_indices.get(&index).copied());
        }
        entity.asleep &= scene.surface == old_scene.surface;

        // A zone's policies apply through `regions`, which physics does not update for a sleeping piece.
        let zones = scene.zones.iter().enumerate();
        let zones =
            zones.filter(|(_, zone)| zone.footprint.contains(entity.pose.position.xz()) && zone.can_contain(entity));
        let other_regions = entity.regions.iter().copied().filter(|region| !matches!(region, Region::Zone(_)));
        entity.regions = zones.map(|(index, _)| Region::Zone(index)).chain(other_regions).collect();
    }
    scene
}
