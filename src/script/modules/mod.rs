//! Turns a script's source, and the files that it imports, into JavaScript that a runtime can compile as functions.
//!
//! An importer calls [`embed_imports`], so that a game and its saves hold every file of a script. When the script
//! starts, [`link_script`] removes the types (`transpile`), rewrites `import` and `export` (`syntax`), and resolves
//! each path (`resolve`). `assets/scripts/modules.ts` then runs the modules in the order that ECMAScript specifies.
//!
//! QuickJS's own modules are not used, because an object script needs one instance for each piece.

mod link;
mod resolve;
mod syntax;
mod transpile;

pub(super) use link::{LinkedModule, Program, link_script};
pub use link::{SourceError, embed_imports};
pub(crate) use resolve::read_script_code;
pub use transpile::{TranspileError, TranspiledScript, transpile_typescript};
