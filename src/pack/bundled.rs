//! The names and paths of the games that are embedded in the executable.

use std::path::PathBuf;

/// The prefix of a pack path that names a bundled game.
pub const BUNDLED_PREFIX: &str = "bundled:";

/// The bundled games, in the library's order. Their files are in `assets/games`; the scenes of `sandbox` and `empty`
/// are built by code.
pub const BUNDLED_GAME_NAMES: [&str; 12] = [
    "holdem",
    "eights",
    "five-dice",
    "chess",
    "checkers",
    "backgammon",
    "go",
    "dominoes",
    "dice-tray",
    "sandbox",
    "lesson",
    "empty",
];

/// Returns the pack path of the bundled game `name`.
pub fn make_bundled_path(name: &str) -> PathBuf {
    format!("{BUNDLED_PREFIX}{name}").into()
}
