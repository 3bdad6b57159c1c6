//! One hand's joints from `XR_EXT_hand_tracking`, with their data source and the system gesture where reported.

use super::error::check_result;
use super::locate::convert_valid_pose;
use crate::input::SystemGesture;
use crate::input::skeleton::Joints;
use openxr::sys::{self, HandTrackingAimFlagsFB as AimFlags, HandTrackingDataSourceEXT as DataSource};
use openxr::{self as xr};
use std::mem::zeroed;

/// Where a hand's joints come from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum JointSource {
    /// Cameras or gloves.
    Tracked,
    /// Inferred from a controller's sensors.
    Controller,
    /// The runtime does not say.
    Unknown,
}

pub(crate) struct HandSample {
    pub joints: Joints,
    pub source: JointSource,
    pub system_gesture: Option<SystemGesture>,
}

pub(crate) struct HandTracker {
    tracker: xr::HandTracker,
    functions: xr::raw::HandTrackingEXT,
    /// The tracker was created with a list of data sources. Only then may its data source be queried.
    reports_source: bool,
}

impl HandTracker {
    /// Creates a tracker that accepts both data sources, or a plain one if the runtime refuses that.
    pub(crate) fn create(session: &xr::Session<xr::Vulkan>, hand: xr::Hand) -> xr::Result<Self> {
        let extensions = session.instance().exts();
        let functions = extensions.ext_hand_tracking.ok_or(sys::Result::ERROR_EXTENSION_NOT_PRESENT)?;
        let mut sources = [DataSource::UNOBSTRUCTED, DataSource::CONTROLLER];
        let source_info = sys::HandTrackingDataSourceInfoEXT {
            ty: sys::HandTrackingDataSourceInfoEXT::TYPE,
            next: std::ptr::null(),
            requested_data_source_count: sources.len() as u32,
            requested_data_sources: sources.as_mut_ptr(),
        };
        let create = |reports_source: bool| {
            let info = sys::HandTrackerCreateInfoEXT {
                ty: sys::HandTrackerCreateInfoEXT::TYPE,
                next: if reports_source { (&raw const source_info).cast() } else { std::ptr::null() },
                hand,
                hand_joint_set: sys::HandJointSetEXT::DEFAULT,
            };
            let mut handle = sys::Handle::from_raw(0);
            // SAFETY: `info` and its chain outlive the call, and a handle that it returns belongs to `session`.
            unsafe {
                check_result((functions.create_hand_tracker)(session.as_raw(), &info, &mut handle))?;
                Ok(Self { tracker: xr::HandTracker::from_raw(session, handle), functions, reports_source })
            }
        };
        match extensions.ext_hand_tracking_data_source {
            Some(_) => create(true).or_else(|_: sys::Result| create(false)),
            None => create(false),
        }
    }

    /// Returns `None` unless every joint is located in `base` at `time`.
    pub(crate) fn locate(&self, base: &xr::Space, time: xr::Time) -> xr::Result<Option<HandSample>> {
        let reports_aim = base.instance().exts().fb_hand_tracking_aim.is_some();
        let info = sys::HandJointsLocateInfoEXT {
            ty: sys::HandJointsLocateInfoEXT::TYPE,
            next: std::ptr::null(),
            base_space: base.as_raw(),
            time,
        };
        // SAFETY: all zeroes is a value of these plain structs, which outlive the call; the array has the 26 joints
        // that the call is told of; and each struct is chained only where its extension allows that.
        let (is_active, locations, source_state, aim_state) = unsafe {
            let mut locations: [sys::HandJointLocationEXT; 26] = zeroed();
            // The validation layer requires valid enums and flags even in these outputs.
            let mut source_state = sys::HandTrackingDataSourceStateEXT {
                ty: sys::HandTrackingDataSourceStateEXT::TYPE,
                data_source: DataSource::UNOBSTRUCTED,
                ..zeroed()
            };
            let mut aim_state = sys::HandTrackingAimStateFB {
                ty: sys::HandTrackingAimStateFB::TYPE,
                status: AimFlags::COMPUTED,
                ..zeroed()
            };
            let mut output = sys::HandJointLocationsEXT {
                ty: sys::HandJointLocationsEXT::TYPE,
                joint_count: 26,
                joint_locations: locations.as_mut_ptr(),
                ..zeroed()
            };
            if self.reports_source {
                output.next = (&raw mut source_state).cast();
            }
            if reports_aim {
                aim_state.next = output.next;
                output.next = (&raw mut aim_state).cast();
            }
            check_result((self.functions.locate_hand_joints)(self.tracker.as_raw(), &info, &mut output))?;
            (bool::from(output.is_active), locations, source_state, aim_state)
        };
        let poses = locations.map(|joint| convert_valid_pose(joint.location_flags, joint.pose));
        if !is_active || poses.iter().any(Option::is_none) {
            return Ok(None);
        }
        let source = match source_state.data_source {
            _ if !bool::from(source_state.is_active) => JointSource::Unknown,
            DataSource::CONTROLLER => JointSource::Controller,
            _ => JointSource::Tracked,
        };
        let is_evaluated =
            aim_state.status.intersects(AimFlags::VALID | AimFlags::SYSTEM_GESTURE | AimFlags::MENU_PRESSED);
        let system_gesture = is_evaluated.then_some(SystemGesture {
            active: aim_state.status.contains(AimFlags::SYSTEM_GESTURE),
            menu_pressed: aim_state.status.contains(AimFlags::MENU_PRESSED),
        });
        Ok(Some(HandSample { joints: poses.map(Option::unwrap_or_default), source, system_gesture }))
    }
}
