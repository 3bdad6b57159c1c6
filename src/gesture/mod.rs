//! Converts timed hand states to intents: grabs, throws, shakes, flicks, pokes, pings and moving the table.
//!
//! The client owns a [`GestureRecognizer`] and calls its `update` once a frame, at any rate from 15 to 120 Hz. It sends
//! intents through the `Replica`, and leaves everything else in [`GestureEffects`]. It has no clock and no device.
//! Velocities and thresholds are in stage space, so that they do not depend on the table's scale.

mod context;
mod effects;
mod grab;
mod hand;
mod pointing;
mod pose_history;
mod pose_sample;
mod recognizer;
mod shake;
mod table_transform;
mod throw;
mod touch;

pub use effects::{GestureEffects, HoverTarget};
pub use pointing::find_pointer_target;
pub use recognizer::GestureRecognizer;
