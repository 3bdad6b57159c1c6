//! Device-independent input, as plain data.
//!
//! The headset, the desktop window and `baize sim` each produce an [`Input`] for every frame: the head, and a
//! [`HandInput`] for each hand, in *stage space* (the player's real room). A [`HandStateTracker`] for each hand
//! converts that to a [`HandState`] in *table space*, through the player's [`TableTransform`].

mod controller;
mod frame;
mod hand_state;
mod hand_state_tracker;
pub mod skeleton;
mod table_transform;

pub use controller::{ControllerInput, LEFT, RIGHT};
pub use frame::{HandInput, HapticPulse, Input, MouseInput, SEATED_HEAD_POSE, Shortcut, SystemGesture};
pub use hand_state::{ButtonState, HandState, InputSource};
pub use hand_state_tracker::HandStateTracker;
pub use table_transform::TableTransform;
