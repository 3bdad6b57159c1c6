//! Desktop mode: a window with a mouse and a keyboard, in place of a headset or as its mirror.
//!
//! The frame loop calls [`Window::run_frame`], which provides the same `Input` that a headset does and a render target.

mod controls;
mod window;

pub use controls::OrbitCamera;
pub use window::{Window, WindowError};
