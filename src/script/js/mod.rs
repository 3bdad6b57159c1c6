//! The JavaScript implementation of `ScriptRuntime`, on QuickJS.
//!
//! Scripts use Dicey Table's API, which measures in feet and degrees, and which exchanges JSON with Rust. Those
//! conventions exist only in this module: `serialize` converts the host's messages to them, and `parse` converts
//! commands back. `runtime` calls the API's entry points, `bindings` has the functions that the API calls, and
//! `execution` keeps both within each script's budget. `tasks` runs the steps of `ai`.

mod ai_bindings;
mod bindings;
mod compile;
mod execution;
#[allow(unsafe_code)]
mod ffi;
mod pack_queries;
mod parse;
mod runtime;
mod serialize;
mod strings;
mod tasks;

pub use compile::check_script;
pub(super) use runtime::create_runtime;
