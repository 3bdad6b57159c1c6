//! Runs table scripts and mods on a thread of their own.
//!
//! The host queues [`ScriptInput`]s and applies [`ScriptOutput`]s; it uses only [`messages`], whose types are in metres
//! and belong to no script language. [`ScriptThread`] feeds the inputs to a `ScriptRunner`, which owns one
//! `ScriptRuntime` per sandbox: one that all table scripts share, and one for each mod. `js` implements that trait, and
//! another language is another module beside it.
//!
//! A bot's search runs in short slices between the host's batches, and `models` passes its evaluations to a worker
//! thread. `modules` prepares a script's source and its imports, and is the only part that an importer uses.
//!
//! The API that scripts call is TypeScript, in `assets/scripts`. It is not trusted: `budget` enforces the resource
//! limits, and the host checks each command.

mod budget;
mod js;
pub mod messages;
mod models;
mod modules;
mod runner;
mod runtime;
mod thread;

pub use js::check_script;
pub use messages::{ScriptInput, ScriptOutput};
pub(crate) use modules::read_script_code;
pub use modules::{SourceError, TranspileError, TranspiledScript, embed_imports, transpile_typescript};
pub use thread::{ScriptJob, ScriptThread};
