//! Detects what an empty hand does to pieces: poking a button, flicking a piece, or sweeping a board with the palm.
//! Positions are in table space, and `scale` is the table's scale, which converts the stage-space limits.

use crate::replica::{Piece, Ray, Replica};
use crate::table::{Action, EntityId, Footprint, PieceKind};
use glam::{Vec3, Vec3Swizzles};

const FINGERTIP_RADIUS: f32 = 0.008;
/// The largest vertical component of a flick, as a fraction of its length.
const MAX_FLICK_SLOPE: f32 = 0.6;
/// A segment of at least this many stage metres must pass a piece's center by more than `MIN_FLICK_OVERSHOOT`.
const LONG_SEGMENT_LENGTH: f32 = 0.05;
const MIN_FLICK_OVERSHOOT: f32 = 0.025;
/// A sweeping palm is less than this many stage metres above the board's center.
const MAX_SWEEP_HEIGHT: f32 = 0.1;
/// A sweep crosses this fraction of the board's shorter side, or `MAX_SWEEP_DISTANCE` stage metres if that is less.
const SWEEP_FRACTION: f32 = 0.6;
const MAX_SWEEP_DISTANCE: f32 = 0.4;

/// Returns the distance from `start` at which a fingertip of `radius` that moves to `end` first touches `piece`. It is
/// zero if they touch at `start`.
fn cast_fingertip(piece: &Piece, start: Vec3, end: Vec3, radius: f32) -> Option<f32> {
    let ray = Ray { origin: start, direction: (end - start).try_normalize()? };
    ray.intersect_box(piece.render_pose, piece.size() + radius * 2.0)
        .filter(|distance| *distance <= start.distance(end))
}

/// Finds the button that a fingertip enters from above as it moves from `start` to `end`.
pub(super) fn find_poked_button(replica: &Replica, start: Vec3, end: Vec3, scale: f32) -> Option<EntityId> {
    if end.y >= start.y {
        return None;
    }
    let is_poked = |piece: &&Piece| {
        piece.kind() == PieceKind::Button
            && start.y > piece.top_center().y
            && cast_fingertip(piece, start, end, FINGERTIP_RADIUS / scale).is_some_and(|distance| distance > 0.0)
    };
    replica.pieces().find(is_poked).map(|piece| piece.id)
}

/// Finds the first piece whose center a roughly horizontal swipe from `start` to `end` passes. A hand that reaches for
/// a piece also enters it fast, but has almost stopped by its center, so a flick counts only there.
pub(super) fn find_flicked_piece(replica: &Replica, start: Vec3, end: Vec3, scale: f32) -> Option<EntityId> {
    let segment = end - start;
    if segment.y.abs() > segment.length() * MAX_FLICK_SLOPE {
        return None;
    }
    let radius = FINGERTIP_RADIUS / scale;
    let search_radius = segment.length() + radius * 2.0;
    let hits = replica.pieces().filter(|piece| piece.is_near(end, search_radius)).filter_map(|piece| {
        let center_fraction =
            (piece.render_pose.position - start).xz().dot(segment.xz()) / segment.xz().length_squared();
        if !(-0.2..1.0).contains(&center_fraction) {
            return None;
        }
        let distance = cast_fingertip(piece, start, end, radius)?;
        // At a low sample rate, a long segment that ends near the center is a reach for the piece.
        let passes_through = segment.length() * scale < LONG_SEGMENT_LENGTH
            || segment.length() * (1.0 - center_fraction) * scale > MIN_FLICK_OVERSHOOT;
        let is_loose = piece.view.held.is_none() && piece.view.hand_zone.is_none() && piece.view.joint.is_none();
        (passes_through && is_loose && Action::Flick.check_applicable(piece.kind(), piece.view.locked, 1).is_ok())
            .then_some((distance, piece.id))
    });
    hits.min_by(|(a, _), (b, _)| a.total_cmp(b)).map(|(_, id)| id)
}

/// Where a palm came over a board.
struct SweepStart {
    board_id: EntityId,
    position: Vec3,
}

/// Detects an open hand that is pushed palm first, low across most of a board.
#[derive(Default)]
pub(super) struct SweepDetector {
    start: Option<SweepStart>,
}

impl SweepDetector {
    /// `palm` is the position of an open hand that moves palm first, or `None` for any other hand. Returns the board
    /// in the frame that completes the sweep.
    pub(super) fn update(&mut self, replica: &Replica, palm: Option<Vec3>, scale: f32) -> Option<EntityId> {
        let start = self.start.take();
        let palm = palm?;
        let board = replica.pieces().find(|piece| {
            piece.kind() == PieceKind::Board
                && (0.0..MAX_SWEEP_HEIGHT / scale).contains(&(palm.y - piece.render_pose.position.y))
                && Footprint::from_pose(piece.render_pose, piece.size()).contains(palm.xz())
        })?;
        let start = start
            .filter(|start| start.board_id == board.id)
            .unwrap_or(SweepStart { board_id: board.id, position: palm });
        let required_distance = (board.size().xz().min_element() * SWEEP_FRACTION).min(MAX_SWEEP_DISTANCE / scale);
        if start.position.distance(palm) > required_distance {
            return Some(board.id);
        }
        self.start = Some(start);
        None
    }
}
