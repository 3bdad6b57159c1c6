//! The command line: its arguments, the entry points, and the commands that print a report and exit.
//!
//! [`main`] on a desktop, or [`run_on_platform`] on Android, parses the arguments and runs one command. The commands
//! that play hand over to `app`, which knows nothing of this module.

mod args;
mod check;
mod doctor;
mod entry;
mod options_file;
mod output;
mod pack_commands;
mod problem_report;
mod screenshot;

pub use entry::{main, run_on_platform};
