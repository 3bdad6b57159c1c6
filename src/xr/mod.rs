//! The OpenXR device layer.
//!
//! A [`Runtime`] is an OpenXR instance. A [`Headset`] is one session on it, with the Vulkan device that the runtime
//! created for that session. The application calls [`Headset::poll_events`] and then [`Headset::run_frame`] in a
//! loop. When either fails, it drops the `Headset` and everything that was created on its GPU, and opens another.
#![allow(unsafe_code)]

mod bindings;
mod controls;
mod dynamic_resolution;
mod error;
mod hand_tracker;
mod headset;
mod locate;
mod passthrough;
mod performance_settings;
mod runtime;
mod runtime_manifest;
mod swapchain;
mod view_tracker;
mod vulkan;

pub use dynamic_resolution::DynamicResolution;
pub use error::Error;
pub use headset::{FrameOutput, FrameTarget, Headset, HeadsetFrame, SessionPhase};
pub use runtime::{Exclusions, Runtime, disable_loader_logging};
pub use runtime_manifest::describe_active_runtime;
pub use vulkan::create_transient_texture;

const STEREO_VIEW_CONFIGURATION: openxr::ViewConfigurationType = openxr::ViewConfigurationType::PRIMARY_STEREO;
