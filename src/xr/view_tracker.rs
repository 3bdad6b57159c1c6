//! Chooses the reference space, and locates the eyes in it whatever the state of tracking.

use super::locate::{convert_pose, locate_views};
use super::runtime::Runtime;
use crate::render::Eye;
use crate::table::Pose;
use glam::Vec3;
use openxr::{self as xr, ReferenceSpaceType, ViewStateFlags};

/// The height in metres of the head's starting position, where the runtime knows no floor.
const ASSUMED_HEAD_HEIGHT: f32 = 1.4;
/// The distance in metres between the eyes, until the runtime has reported their positions.
const ASSUMED_EYE_DISTANCE: f32 = 0.063;
/// How long the head may be unlocatable in the current space before the others are tried.
const FALLBACK_DELAY_NANOSECONDS: i64 = 500_000_000;

struct ReferenceSpace {
    kind: ReferenceSpaceType,
    space: xr::Space,
}

/// Both eyes in the current reference space: as the compositor takes them, and as the renderer does.
pub(crate) struct StereoViews {
    pub raw: [xr::View; 2],
    pub eyes: [Eye; 2],
}

pub(crate) struct ViewTracker {
    /// In order of preference. The origin of each is on the floor.
    spaces: Vec<ReferenceSpace>,
    current_index: usize,
    unlocatable_since: Option<xr::Time>,
    /// The last tracked positions of the eyes, which stand in while only the orientation is tracked.
    eye_positions: Option<[Vec3; 2]>,
    origin_changed: bool,
}

/// Returns `None` unless the poses of the views in `space` are valid in the ways that `required` lists.
fn locate_valid_views(
    session: &xr::Session<xr::Vulkan>,
    space: &xr::Space,
    time: xr::Time,
    required: ViewStateFlags,
) -> xr::Result<Option<[xr::View; 2]>> {
    let located = locate_views(session, space, time)?;
    Ok(located.flags.contains(required).then_some(located.views))
}

fn convert_views(raw: [xr::View; 2]) -> Option<StereoViews> {
    let [left, right] = raw.map(|xr::View { pose, fov }| {
        let edges = [fov.angle_left, fov.angle_right, fov.angle_up, fov.angle_down].map(f32::tan);
        Some(Eye { pose: convert_pose(pose)?, fov_tangents: edges })
    });
    Some(StereoViews { raw, eyes: [left?, right?] })
}

impl ViewTracker {
    pub(crate) fn new(runtime: &Runtime, session: &xr::Session<xr::Vulkan>) -> xr::Result<Self> {
        let mut offered = session.enumerate_reference_spaces()?;
        offered.retain(|kind| *kind != ReferenceSpaceType::LOCAL_FLOOR || runtime.extensions.ext_local_floor);
        let candidates = [
            (ReferenceSpaceType::STAGE, 0.0),
            (ReferenceSpaceType::LOCAL_FLOOR, 0.0),
            (ReferenceSpaceType::LOCAL, -ASSUMED_HEAD_HEIGHT),
        ];
        let mut spaces = Vec::new();
        for (kind, floor_height) in candidates {
            if kind == ReferenceSpaceType::LOCAL || offered.contains(&kind) {
                let position = xr::Vector3f { x: 0.0, y: floor_height, z: 0.0 };
                let space = session.create_reference_space(kind, xr::Posef { position, ..xr::Posef::IDENTITY })?;
                spaces.push(ReferenceSpace { kind, space });
            }
        }
        Ok(Self { spaces, current_index: 0, unlocatable_since: None, eye_positions: None, origin_changed: false })
    }

    pub(crate) fn space(&self) -> &xr::Space {
        &self.spaces[self.current_index].space
    }

    pub(crate) fn space_kind(&self) -> ReferenceSpaceType {
        self.spaces[self.current_index].kind
    }

    /// Whether the poses have moved to another origin since the last call.
    pub(crate) fn take_origin_change(&mut self) -> bool {
        std::mem::take(&mut self.origin_changed)
    }

    /// Locates the eyes at `time`. Returns `None` while there is nothing to draw from.
    pub(crate) fn locate(
        &mut self,
        session: &xr::Session<xr::Vulkan>,
        time: xr::Time,
    ) -> xr::Result<Option<StereoViews>> {
        let unlocatable_for = self.unlocatable_since.map_or(0, |since| time.as_nanos() - since.as_nanos());
        let delay_expired = unlocatable_for > FALLBACK_DELAY_NANOSECONDS;
        let fallback_indices = 0..if delay_expired { self.spaces.len() } else { 0 };
        let candidates = || std::iter::once(self.current_index).chain(fallback_indices.clone());
        let fully_valid = ViewStateFlags::ORIENTATION_VALID | ViewStateFlags::POSITION_VALID;
        for required in [fully_valid, ViewStateFlags::ORIENTATION_VALID] {
            for index in candidates() {
                let Some(raw) = locate_valid_views(session, &self.spaces[index].space, time, required)? else {
                    continue;
                };
                self.select_space(index);
                if required == fully_valid {
                    // The table was set before an assumed head, if the position was unknown for so long.
                    self.origin_changed |= self.eye_positions.is_none() && delay_expired;
                    self.unlocatable_since = None;
                    let views = convert_views(raw);
                    self.eye_positions = views.as_ref().map(|views| views.eyes.map(|eye| eye.pose.position));
                    return Ok(views);
                }
                self.unlocatable_since.get_or_insert(time);
                let may_draw = delay_expired || self.eye_positions.is_some();
                return Ok(self.substitute_positions(raw).filter(|_| may_draw));
            }
        }
        self.unlocatable_since.get_or_insert(time);
        Ok(None)
    }

    fn select_space(&mut self, index: usize) {
        if index != self.current_index {
            let previous_kind = self.space_kind();
            self.current_index = index;
            self.eye_positions = None;
            self.origin_changed = true;
            tracing::info!("The head can't be located in {previous_kind:?}, so {:?} is used", self.space_kind());
        }
    }

    /// Keeps the head where it was last tracked, and turns the eyes about its centre.
    fn substitute_positions(&self, mut raw: [xr::View; 2]) -> Option<StereoViews> {
        let centre = self.eye_positions.map_or(Vec3::Y * ASSUMED_HEAD_HEIGHT, |[left, right]| left.midpoint(right));
        let eye_distance = self.eye_positions.map_or(ASSUMED_EYE_DISTANCE, |[left, right]| left.distance(right));
        for (view, side) in raw.iter_mut().zip([-0.5, 0.5]) {
            let rotation = convert_pose(xr::Posef { position: Default::default(), ..view.pose })?.rotation;
            let [x, y, z] = Pose::new(centre, rotation).transform_point(Vec3::X * side * eye_distance).into();
            view.pose.position = xr::Vector3f { x, y, z };
        }
        convert_views(raw)
    }
}
