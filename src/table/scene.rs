//! [`Scene`], the fixed and public part of a game: the table surface, its seats, [`Zone`]s and [`SnapPoint`]s. Lengths
//! are in metres.

use super::{AccessPolicy, Color, Footprint, Pose, SceneEnvironment, Seat, is_valid_vector};
use glam::{Quat, Vec2, Vec3, Vec3Swizzles, vec2, vec3};
use serde::{Deserialize, Serialize};

/// The layout of a game, which play does not change and every viewer receives.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scene {
    pub name: String,
    #[serde(rename = "top")]
    pub surface: TableSurface,
    pub seats: Vec<SeatPosition>,
    pub zones: Vec<Zone>,
    #[serde(rename = "snaps")]
    pub snap_points: Vec<SnapPoint>,
    #[serde(default)]
    #[serde(rename = "decor")]
    pub environment: SceneEnvironment,
    /// How to play: a line for each paragraph, with `# ` before a heading.
    #[serde(default)]
    #[serde(rename = "rules")]
    pub rules_text: String,
}

/// The playing surface, centred on the origin, with a raised rail around it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableSurface {
    pub height: f32,
    #[serde(rename = "half")]
    pub half_extents: Vec2,
    /// If this equals both half extents, the table is round.
    #[serde(rename = "corner")]
    pub corner_radius: f32,
    pub color: Color,
}

impl TableSurface {
    pub const RAIL_WIDTH: f32 = 0.06;
    pub const RAIL_HEIGHT: f32 = 0.022;

    /// Returns the distance from `point` to the edge of the surface, which is negative inside it.
    pub fn signed_distance(&self, point: Vec2) -> f32 {
        let overshoot = point.abs() - self.half_extents + self.corner_radius;
        overshoot.max(Vec2::ZERO).length() + overshoot.max_element().min(0.0) - self.corner_radius
    }

    /// Returns `point`, moved inwards if necessary to lie at least `margin` inside the edge.
    pub fn clamp_point(&self, point: Vec2, margin: f32) -> Vec2 {
        let margin = margin.min(self.half_extents.min_element());
        let inner_extents = (self.half_extents - self.corner_radius.max(margin)).max(Vec2::ZERO);
        let nearest = point.clamp(-inner_extents, inner_extents);
        nearest + (point - nearest).clamp_length_max((self.corner_radius - margin).max(0.0))
    }

    /// Returns points along the edge, each with its outward normal, with `steps` segments in each corner.
    pub fn outline_points(&self, steps: usize) -> impl Iterator<Item = (Vec2, Vec2)> + Clone + use<> {
        let Self { half_extents, corner_radius, .. } = *self;
        [vec2(1.0, 1.0), vec2(-1.0, 1.0), vec2(-1.0, -1.0), vec2(1.0, -1.0)].into_iter().enumerate().flat_map(
            move |(quadrant, sign)| {
                (0..=steps).map(move |step| {
                    let quarter_turns = quadrant as f32 + step as f32 / steps as f32;
                    let normal = Vec2::from_angle(quarter_turns * std::f32::consts::FRAC_PI_2);
                    (sign * (half_extents - corner_radius) + normal * corner_radius, normal)
                })
            },
        )
    }
}

/// The position of a seat on the table's edge.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeatPosition {
    pub seat: Seat,
    #[serde(rename = "edge")]
    pub edge_position: Vec2,
    /// The unit direction in which its player faces.
    pub forward: Vec2,
}

impl SeatPosition {
    /// Returns the seat's frame on a surface at `height`: -Z is forward, and +X is to the player's right.
    pub fn pose(&self, height: f32) -> Pose {
        let yaw = (-self.forward.x).atan2(-self.forward.y);
        Pose::new(vec3(self.edge_position.x, height, self.edge_position.y), Quat::from_rotation_y(yaw))
    }

    /// Returns a rectangle of `size` whose centre is `distance` in front of the edge.
    pub fn footprint_ahead(&self, distance: f32, size: Vec2) -> Footprint {
        Footprint::new(self.edge_position + self.forward * distance, size, self.pose(0.0).yaw())
    }

    /// Returns the area that this seat's screen hides when it is raised.
    pub fn screen_footprint(&self) -> Footprint {
        self.footprint_ahead(0.13, vec2(0.56, 0.3))
    }
}

/// A rectangle of the table with rules of its own: a player's hand, or an area.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Zone {
    pub name: String,
    pub owner: Option<Seat>,
    #[serde(rename = "area")]
    pub footprint: Footprint,
    #[serde(rename = "purpose")]
    pub kind: ZoneKind,
    /// A piece needs one of these tags to belong to the zone. If empty, any piece can.
    pub tags: Vec<String>,
    /// A card that enters is turned face down (`true`) or up (`false`).
    pub enter_face_down: Option<bool>,
    #[serde(rename = "touch")]
    pub interaction_policy: AccessPolicy,
    #[serde(rename = "search")]
    pub search_policy: AccessPolicy,
    #[serde(rename = "outline")]
    pub outline_visibility: AccessPolicy,
}

/// Whether a zone is a hand or an area.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ZoneKind {
    Hand {
        #[serde(rename = "hides")]
        is_private: bool,
        #[serde(rename = "limit")]
        max_pieces: Option<u32>,
        cards_only: bool,
    },
    Area(ZoneLayout),
}

/// How an area arranges the pieces that are dropped in it. `gutter` is the gap between them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ZoneLayout {
    Free,
    Stack,
    Row {
        gutter: f32,
    },
    Grid {
        columns: u32,
        gutter: f32,
    },
    /// One stack for each distinct appearance, side by side.
    Tray {
        gutter: f32,
    },
}

impl Zone {
    pub fn new(name: &str, owner: Option<Seat>, footprint: Footprint, kind: ZoneKind) -> Self {
        Self {
            name: name.into(),
            owner,
            footprint,
            kind,
            tags: Vec::new(),
            enter_face_down: None,
            interaction_policy: AccessPolicy::Anyone,
            search_policy: AccessPolicy::Anyone,
            outline_visibility: AccessPolicy::Owner,
        }
    }

    pub fn is_hand(&self) -> bool {
        matches!(self.kind, ZoneKind::Hand { .. })
    }
}

/// A point to which a piece snaps if it is dropped within `radius`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SnapPoint {
    pub label: String,
    pub position: Vec2,
    /// As authored. Only scripts read it.
    pub height: f32,
    pub yaw: f32,
    pub radius: f32,
    pub owner: Option<Seat>,
}

impl Scene {
    /// The maximum length of `rules_text`.
    pub const MAX_RULES_TEXT_BYTES: usize = 64 << 10;

    pub fn find_seat(&self, seat: Seat) -> Option<&SeatPosition> {
        self.seats.iter().find(|seat_position| seat_position.seat == seat)
    }

    /// The seat's primary hand zone, with its index.
    pub fn find_hand_zone(&self, seat: Seat) -> Option<(usize, &Zone)> {
        self.zones.iter().enumerate().find(|(_, zone)| zone.is_hand() && zone.owner == Some(seat))
    }

    /// Returns the nearest snap point in range of `position` that a player in `seat` may use.
    pub fn find_snap_point(&self, position: Vec3, seat: Option<Seat>) -> Option<&SnapPoint> {
        let distance = |snap_point: &SnapPoint| snap_point.position.distance(position.xz());
        self.snap_points
            .iter()
            .filter(|snap_point| {
                distance(snap_point) <= snap_point.radius && (snap_point.owner.is_none() || snap_point.owner == seat)
            })
            .min_by(|a, b| distance(a).total_cmp(&distance(b)))
    }

    /// Returns how far a box of `size` at `pose` must rise to clear the table surface.
    pub fn penetration_depth(&self, pose: Pose, size: Vec3) -> f32 {
        let over_table = self.surface.signed_distance(pose.position.xz()) < TableSurface::RAIL_WIDTH;
        if over_table { (self.surface.height + pose.aabb_half_extents(size).y - pose.position.y).max(0.0) } else { 0.0 }
    }

    /// Returns whether every number is finite and in range, and the texts are within their limits.
    pub fn is_valid(&self) -> bool {
        let is_valid_point = |point: Vec2| is_valid_vector(point.extend(0.0));
        let TableSurface { height, half_extents, corner_radius, .. } = self.surface;
        is_valid_vector(half_extents.extend(height))
            && self.environment.is_valid()
            && self.rules_text.len() <= Self::MAX_RULES_TEXT_BYTES
            && (0.001..=half_extents.min_element()).contains(&corner_radius)
            && self.seats.iter().all(|seat_position| {
                is_valid_point(seat_position.edge_position) && is_valid_point(seat_position.forward)
            })
            && self.zones.iter().all(|zone| {
                [zone.footprint.center, zone.footprint.half_extents, zone.footprint.x_axis]
                    .into_iter()
                    .all(is_valid_point)
            })
            && self.snap_points.iter().all(|snap_point| {
                is_valid_point(snap_point.position)
                    && is_valid_vector(vec3(snap_point.yaw, snap_point.radius, snap_point.height))
            })
    }
}
