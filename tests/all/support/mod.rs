//! Harnesses, generators and process drivers that the tests and benchmarks share.

pub(crate) mod client_harness;
pub(crate) mod device_layer;
pub(crate) mod files;
pub(crate) mod hand_traces;
pub(crate) mod host_harness;
pub(crate) mod load_scenario;
pub(crate) mod peers;
pub(crate) mod rig;
pub(crate) mod sim;
pub(crate) mod simulated_network;
pub(crate) mod throw_baselines;

pub(crate) use files::write_file;

use serde_json::{Value, json};
use std::path::Path;

pub(crate) const BAIZE_EXECUTABLE: &str = env!("CARGO_BIN_EXE_baize");

pub(crate) fn xyz(x: f64, y: f64, z: f64) -> Value {
    json!({ "x": x, "y": y, "z": z })
}

/// Counts the green pixels of `picture`.
pub(crate) fn count_felt_pixels(picture: &image::RgbImage) -> usize {
    picture.pixels().filter(|pixel| pixel[1] > pixel[0].saturating_add(20)).count()
}

pub(crate) fn write_pack(directory: &Path, setup: &Value) {
    std::fs::create_dir_all(directory).unwrap();
    std::fs::write(directory.join("diceytable.mod.json"), r#"{"name":"Test","entry":{"setup":"setup.json"}}"#).unwrap();
    std::fs::write(directory.join("setup.json"), setup.to_string()).unwrap();
}

/// Creates a command for the program with no display, no runtime to find, and no library or cache of the user's.
pub(crate) fn create_baize_command(arguments: &[&str]) -> std::process::Command {
    let mut command = std::process::Command::new(BAIZE_EXECUTABLE);
    command.args(arguments).env_remove("DISPLAY").env("XR_RUNTIME_JSON", "/nonexistent");
    command.envs(["XDG_DATA_HOME", "XDG_CACHE_HOME"].map(|name| (name, env!("CARGO_TARGET_TMPDIR"))));
    command.env("XDG_RUNTIME_DIR", std::env::temp_dir());
    command
}
