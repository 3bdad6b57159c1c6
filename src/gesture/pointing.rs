//! [`PointingGesture`] indicates a point to the other players. An empty hand points while its trigger or pinch is held,
//! or its index finger is extended, and a double press sends a ping.

use super::context::{HandContext, HapticEffect};
use crate::input::InputSource;
use crate::protocol::Intent;
use crate::replica::{Ray, Replica};
use crate::table::TableSurface;
use glam::{Vec3, Vec3Swizzles};

const DOUBLE_PRESS_SECONDS: f64 = 0.45;

/// Finds where `ray` hits a piece that is not in a hand zone, or else the table within its rail.
pub fn find_pointer_target(replica: &Replica, ray: Ray) -> Option<Vec3> {
    let surface = replica.scene()?.surface;
    if let Some((_, distance)) = replica.cast_ray(ray, 0.0, |piece| piece.view.hand_zone.is_none()) {
        return Some(ray.point_at(distance));
    }
    let point = ray.point_at(ray.intersect_horizontal_plane(surface.height)?);
    (surface.signed_distance(point.xz()) < TableSurface::RAIL_WIDTH).then_some(point)
}

#[derive(Default)]
pub(super) struct PointingGesture {
    last_press_time: Option<f64>,
}

impl PointingGesture {
    /// Processes one frame of an empty hand. Returns the point that it indicates, if any.
    pub(super) fn update(&mut self, context: &mut HandContext) -> Option<Vec3> {
        let state = context.hand_state;
        let is_pointing = state.grab_single.is_down || (state.is_pointing && state.source == InputSource::HandTracking);
        if !is_pointing {
            return None;
        }
        let target = find_pointer_target(context.replica, Ray::from_pose(state.aim))?;
        if state.grab_single.just_pressed {
            let previous_press_time = self.last_press_time.replace(context.time);
            if previous_press_time.is_some_and(|time| context.time - time < DOUBLE_PRESS_SECONDS) {
                self.last_press_time = None;
                context.send_intent(Intent::Ping(target));
                context.emit_haptic_pulse(HapticEffect::PING);
            }
        }
        Some(target)
    }
}
