//! Locates spaces and views. The `openxr` crate leaves these outputs uninitialised, which the
//! validation layer rejects, so they are called with zeroed ones.

use super::error::check_result;
use crate::table::Pose;
use glam::{Quat, Vec3};
use openxr::{self as xr, sys};
use std::mem::zeroed;
use xr::SpaceLocationFlags as Flags;

fn convert_vector(xr::Vector3f { x, y, z }: xr::Vector3f) -> Vec3 {
    Vec3::new(x, y, z)
}

/// Returns `None` for a pose that is not finite.
pub(crate) fn convert_pose(
    xr::Posef { orientation: xr::Quaternionf { x, y, z, w }, position }: xr::Posef,
) -> Option<Pose> {
    Some(Pose::new(convert_vector(position), Quat::from_xyzw(x, y, z, w).normalize())).filter(|pose| pose.is_valid())
}

/// Returns `located` if `flags` mark its position and orientation as valid.
pub(crate) fn convert_valid_pose(flags: Flags, located: xr::Posef) -> Option<Pose> {
    convert_pose(located).filter(|_| flags.contains(Flags::POSITION_VALID | Flags::ORIENTATION_VALID))
}

pub(crate) struct LocatedSpace {
    pub pose: Pose,
    pub velocity: Option<(Vec3, Vec3)>,
}

pub(crate) fn locate_space(space: &xr::Space, base: &xr::Space, time: xr::Time) -> xr::Result<Option<LocatedSpace>> {
    // SAFETY: all zeroes is a value of these plain structs, and both outlive the call.
    let (location, speed) = unsafe {
        let mut speed = sys::SpaceVelocity { ty: sys::SpaceVelocity::TYPE, ..zeroed() };
        let mut location =
            sys::SpaceLocation { ty: sys::SpaceLocation::TYPE, next: (&raw mut speed).cast(), ..zeroed() };
        check_result((space.instance().fp().locate_space)(space.as_raw(), base.as_raw(), time, &mut location))?;
        (location, speed)
    };
    let measured =
        speed.velocity_flags.contains(sys::SpaceVelocityFlags::LINEAR_VALID | sys::SpaceVelocityFlags::ANGULAR_VALID);
    let velocity = (convert_vector(speed.linear_velocity), convert_vector(speed.angular_velocity));
    let velocity = (measured && velocity.0.is_finite() && velocity.1.is_finite()).then_some(velocity);
    Ok(convert_valid_pose(location.location_flags, location.pose).map(|pose| LocatedSpace { pose, velocity }))
}

/// Both eyes' views, and which parts of their poses are valid.
pub(crate) struct LocatedViews {
    pub views: [xr::View; 2],
    pub flags: xr::ViewStateFlags,
}

pub(crate) fn locate_views(
    session: &xr::Session<xr::Vulkan>,
    base: &xr::Space,
    time: xr::Time,
) -> xr::Result<LocatedViews> {
    let info = sys::ViewLocateInfo {
        ty: sys::ViewLocateInfo::TYPE,
        next: std::ptr::null(),
        view_configuration_type: super::STEREO_VIEW_CONFIGURATION,
        display_time: time,
        space: base.as_raw(),
    };
    // SAFETY: as in `locate_space`; and the array has the two views that the call is told of.
    unsafe {
        let mut state = sys::ViewState { ty: sys::ViewState::TYPE, ..zeroed() };
        let mut views = [sys::View { ty: sys::View::TYPE, ..zeroed() }; 2];
        let locate = session.instance().fp().locate_views;
        check_result(locate(session.as_raw(), &info, &mut state, 2, &mut 0, views.as_mut_ptr()))?;
        let views = views.map(|view| xr::View { pose: view.pose, fov: view.fov });
        Ok(LocatedViews { views, flags: state.view_state_flags })
    }
}
