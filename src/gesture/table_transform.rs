//! [`TableDrag`] moves the table while one hand grips empty space, and also rotates and scales it while two do.
//! The viewpoint never moves.

use crate::input::TableTransform;
use glam::{Vec3, Vec3Swizzles};

/// A grip that moves less than this many metres is treated as a missed grab.
const DRAG_THRESHOLD: f32 = 0.025;
/// Two hands that are horizontally closer than this, in metres, define no direction.
const MIN_SEPARATION: f32 = 0.05;

/// The transform is a function of the anchors and the current positions, not a sum of steps, so a wrong sample has no
/// effect after its frame.
#[derive(Default)]
pub(super) struct TableDrag {
    /// Where the gripping hands began, in stage space.
    anchors: [Option<Vec3>; 2],
    /// The transform when the hands were at `anchors`.
    initial_transform: TableTransform,
    /// The transform after the last update, to detect a change by other code.
    last_transform: TableTransform,
    is_moving: bool,
}

fn are_separated(left: Vec3, right: Vec3) -> bool {
    left.xz().distance(right.xz()) > MIN_SEPARATION
}

impl TableDrag {
    /// `positions` has the stage position of each hand that is dragging the table.
    pub(super) fn update(&mut self, positions: [Option<Vec3>; 2], transform: &mut TableTransform) {
        let grips_changed =
            positions.map(|position| position.is_some()) != self.anchors.map(|position| position.is_some());
        let is_degenerate = matches!(self.anchors, [Some(left), Some(right)] if !are_separated(left, right));
        if grips_changed || is_degenerate || *transform != self.last_transform {
            self.anchors = positions;
            self.initial_transform = *transform;
            self.is_moving &= positions.iter().any(Option::is_some);
        } else if let Some(dragged) = self.compute_transform(positions) {
            *transform = dragged;
        }
        self.last_transform = *transform;
    }

    fn compute_transform(&mut self, positions: [Option<Vec3>; 2]) -> Option<TableTransform> {
        let mut drags = self.anchors.into_iter().zip(positions).filter_map(|(from, to)| from.zip(to));
        self.is_moving |= drags.clone().any(|(from, to)| from.distance(to) > DRAG_THRESHOLD);
        let (first_from, first_to) = drags.next().filter(|_| self.is_moving)?;
        let mut transform = self.initial_transform;
        let Some((second_from, second_to)) = drags.next() else {
            transform.pose.position += first_to - first_from;
            return Some(transform);
        };
        if !are_separated(first_to, second_to) {
            return None;
        }
        let old_separation = second_from - first_from;
        let new_separation = second_to - first_to;
        let table_point = transform.pose.inverse_transform_point(first_from.midpoint(second_from)) / transform.scale;
        let yaw = transform.pose.yaw() - old_separation.xz().angle_to(new_separation.xz());
        Some(TableTransform::from_anchor(
            table_point,
            first_to.midpoint(second_to),
            yaw,
            transform.scale * new_separation.length() / old_separation.length(),
        ))
    }
}
