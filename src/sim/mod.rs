//! `baize sim`: the real host and real clients, driven by JSON lines under virtual time.
//!
//! [`Sim`] reads one request per line and writes one reply. `app::InputRecorder` writes a player's input as such
//! requests.

mod bounded_list;
mod expect;
mod input_replay;
mod ops;
mod peer;
mod requests;
mod simulator;
mod view;

pub use simulator::Sim;
