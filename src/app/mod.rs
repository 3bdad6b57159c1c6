//! The threads of a running game, and the wiring between them.
//!
//! `cli` calls `launch_game`, which runs `frame_loop` or `headless` on the calling thread. Either owns a `Backend`: the
//! simulation thread, the storage worker and the pack worker. `messages` has the enums that the threads exchange, and
//! `worker` spawns every thread, and stops the game if one panics.

#[macro_use]
mod output;

mod asset_download;
mod backend;
mod console;
mod error_context;
mod failure;
mod frame_loop;
mod frontend;
mod game_loader;
mod guest_loop;
mod headless;
mod headset_connector;
mod host_loop;
mod host_migration;
mod host_probe;
mod input_recorder;
mod lifecycle;
mod messages;
mod mirror;
mod options;
mod pack_watcher;
mod pack_worker;
mod platform_context;
mod script_bridge;
mod self_test;
mod simulation_context;
mod simulation_thread;
mod startup;
mod stop_signals;
mod storage_worker;
mod texture_worker;
mod trace;
mod ui_bridge;
mod worker;

pub use game_loader::{LoadedGame, create_seed};
pub use input_recorder::InputRecorder;
pub use lifecycle::{Lifecycle, LifecycleActions};
pub use messages::{LifecycleEvent, PlatformRequest};
pub use pack_watcher::{PackWatcher, ReloadError};
pub use platform_context::PlatformContext;
pub use script_bridge::ScriptBridge;
pub use texture_worker::render_screenshot;

pub(crate) use error_context::DescribeError;
pub(crate) use failure::{FailureOutputs, report_failure};
pub(crate) use game_loader::{collect_script_problems, open_pack};
pub(crate) use options::{DeviceOptions, LaunchMode, LaunchOptions, MultiplayerOptions};
pub(crate) use output::print_text_line;
pub(crate) use print_line;
pub(crate) use startup::launch_game;
