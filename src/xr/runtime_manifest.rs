//! Which runtime the loader will start, found as the loader finds it, for when that runtime does not answer.

use std::path::PathBuf;

const SELECT_RUNTIME_HINT: &str = "in SteamVR, open Settings, then OpenXR, and press Set SteamVR as OpenXR Runtime";

/// The manifest that the system names.
fn find_active_manifest() -> Option<PathBuf> {
    if cfg!(windows) {
        let query = ["query", r"HKLM\SOFTWARE\Khronos\OpenXR\1", "/v", "ActiveRuntime"];
        let answer = String::from_utf8_lossy_owned(std::process::Command::new("reg").args(query).output().ok()?.stdout);
        return Some(answer.split_once("_SZ")?.1.trim().into());
    }
    let system_directories = std::env::var_os("XDG_CONFIG_DIRS").unwrap_or("/etc/xdg".into());
    let user_directory = directories::BaseDirs::new().map(|directories| directories.config_dir().into());
    let config_directories =
        user_directory.into_iter().chain(std::env::split_paths(&system_directories)).chain(["/etc".into()]);
    let names = [format!("active_runtime.{}.json", std::env::consts::ARCH), "active_runtime.json".into()];
    let mut paths =
        config_directories.flat_map(|directory| names.clone().map(|name| directory.join("openxr/1").join(name)));
    paths.find(|path| path.symlink_metadata().is_ok())
}

/// One sentence on the active runtime, and how to choose another.
pub fn describe_active_runtime() -> String {
    let forced = std::env::var_os("XR_RUNTIME_JSON").map(PathBuf::from);
    let remedy = if forced.is_some() { "unset XR_RUNTIME_JSON, which forces it" } else { SELECT_RUNTIME_HINT };
    let Some(path) = forced.or_else(find_active_manifest) else {
        return format!("No runtime is set as the active one: {SELECT_RUNTIME_HINT}.");
    };
    let manifest = std::fs::read(&path).ok().and_then(|bytes| serde_json::from_slice::<serde_json::Value>(&bytes).ok());
    let name = manifest
        .as_ref()
        .and_then(|json| json["runtime"]["name"].as_str().or(json["runtime"]["library_path"].as_str()));
    match name {
        Some(name) => {
            format!("The active runtime is {name} ({}). If your headset uses another, {remedy}.", path.display())
        }
        None => format!("The active runtime's manifest, {}, is missing or damaged: {remedy}.", path.display()),
    }
}
