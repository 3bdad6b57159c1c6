//! The operations on a [`Table`](super::Table), with one file for each family of rules.
//!
//! A rule that touches pieces has two parts. Its `authorize_*` method lists and checks those pieces, and the rule takes
//! the resulting [`Authorization`]. The `check_*` methods only validate. Helpers that take an `EntityId` and return no
//! result expect an id that has been checked, and panic otherwise.

mod actions;
mod annotations;
mod authorization;
mod boards;
mod chat;
mod dice_cup;
mod dice_rolls;
mod events;
mod game_setup;
mod grab;
pub(super) mod hold_height;
mod lifecycle;
mod matches;
mod passengers;
mod permissions;
mod pile_inspection;
mod piles;
mod players;
mod release;
mod script_commands;
mod seats;
mod total_capacity;
mod zones;

pub use authorization::{Access, AffectedPiece, Authorization};
pub use chat::ChatLine;
pub use grab::compute_hold_offset;
pub use lifecycle::PieceSpawn;
pub use players::TurnChange;
pub use release::{DropMode, DropShape, MAX_THROW_SPEED, MIN_THROW_SPEED, ReleaseParameters};
pub use script_commands::DealDestination;
