//! Pins the names and formats that version 0.1.0 gave its users, against data that version wrote.
//!
//! A failure here means that an existing save, pack, script or tool would break. Fix the code, for example with
//! `#[serde(rename)]`, and do not regenerate the data. `tests/fixtures/compatibility/README.md` describes the files.

mod cli;
mod console;
mod golden;
mod hashes;
mod network;
mod packs;
mod saves;
mod script_arguments;
mod spellings;
mod transcripts;
