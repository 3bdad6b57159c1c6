//! The authoritative simulation of one table. It has no clock and no socket.
//!
//! Every change enters through [`Host::handle`] as a [`HostInput`], including the passage of time
//! ([`HostInput::Tick`]). The caller then drains the outputs:
//!
//! - [`Host::flush_updates`]: one filtered update for each viewer.
//! - [`Host::take_script_inputs`]: work for the scripts, whose results return as [`HostInput::ScriptOutput`].
//! - [`Host::take_console_lines`]: the scripts' console output.
//! - [`Host::take_admin_commands`] and [`Host::take_player_reports`]: work for the session's admission control.

mod authorization;
mod dispatch;
mod edit_history;
mod edit_mode;
mod edit_reload;
mod edit_session;
mod input;
mod intents;
mod matches;
mod replication;
mod script_commands;
mod script_events;
mod state;
mod takeback_history;
mod undo;
mod vetoes;

pub use input::{AdminChange, HostInput, HostResponse};
pub use state::{Host, PlayerReport, Presets};
