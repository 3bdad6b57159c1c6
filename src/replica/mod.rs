//! One viewer's copy of the table, with interpolation and prediction.
//!
//! The client owns a [`Replica`], which holds a [`Piece`] for each visible entity, and drives it every frame:
//!
//! 1. [`Replica::apply_update`] applies each update from the host, and collects its [`FrameEvents`].
//! 2. [`Replica::send_intent`] queues an intent and predicts its effect. [`Replica::take_requests`] drains the queue.
//! 3. [`Replica::update_render_poses`] computes where each piece is drawn.
//!
//! The replica has no clock: `now` is always an argument, in seconds. *Host time* is the host's tick in seconds.

mod frame_events;
mod hand_layout;
mod hold_prediction;
mod interpolation;
mod local_hand;
mod picking;
mod piece;
mod piece_map;
mod prediction;
mod ray;
mod remote_players;
mod sounds;
mod state;
mod updates;

pub use frame_events::FrameEvents;
pub use piece::Piece;
pub use ray::Ray;
pub use state::Replica;
