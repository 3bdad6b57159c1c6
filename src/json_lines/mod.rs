//! The JSON forms that `baize sim` shares with `--trace` and `--record-input`. They are in feet.

pub mod events;
pub(crate) mod input;
