//! Runs the program behind the API layer in `tests/device_layer`. Use it inside the rig.

#[path = "../../device_layer/config.rs"]
mod config;

pub(crate) use config::{DeviceProfile, LayerConfig};

use super::BAIZE_EXECUTABLE;
use super::rig::{AppProcess, HeadsetDriver};
use baize::input::{ControllerInput, RIGHT, skeleton};
use baize::table::Pose;
use serde_json::json;
use std::path::Path;

const LAYER_NAME: &str = "XR_APILAYER_BAIZE_device";

pub(crate) struct DeviceLayer {
    directory: tempfile::TempDir,
    config: LayerConfig,
    environment: [(&'static str, String); 3],
}

impl DeviceLayer {
    pub(crate) fn new(profile: DeviceProfile) -> Self {
        let library = Path::new(BAIZE_EXECUTABLE).with_file_name("examples/libdevice_layer.so");
        assert!(library.exists(), "{} is missing: run cargo build --examples", library.display());
        let directory = tempfile::tempdir().unwrap();
        let manifest_directory = directory.path().join("manifests");
        let extensions: Vec<_> =
            profile.added_extensions().iter().map(|name| json!({ "name": name, "extension_version": "1" })).collect();
        let layer = json!({
            "name": LAYER_NAME, "library_path": library, "api_version": "1.0", "implementation_version": "1",
            "description": "Device profiles for tests", "instance_extensions": extensions,
        });
        let manifest = json!({ "file_format_version": "1.0.0", "api_layer": layer });
        super::write_file(&manifest_directory, "device.json", manifest.to_string());
        let environment = [
            (
                "XR_API_LAYER_PATH",
                format!("{}:/usr/share/openxr/1/api_layers/explicit.d", manifest_directory.display()),
            ),
            ("XR_ENABLE_API_LAYERS", format!("XR_APILAYER_LUNARG_core_validation:{LAYER_NAME}")),
            (config::CONFIG_VARIABLE, directory.path().join("config.json").display().to_string()),
        ];
        let mut layer = Self { directory, environment, config: LayerConfig::default() };
        layer.configure(|config| config.profile = profile);
        layer
    }

    /// Changes the device's behaviour, from the program's next frame on.
    pub(crate) fn configure(&mut self, change: impl FnOnce(&mut LayerConfig)) {
        change(&mut self.config);
        let path = self.directory.path().join("config.json");
        baize::storage::write_atomically(&path, &serde_json::to_vec(&self.config).unwrap()).unwrap();
    }

    /// Core validation 1.1.47 rejects the null space that the specification requires of a passthrough layer. This
    /// puts it below the device layer, which checks that layer itself and does not forward it.
    pub(crate) fn move_core_validation_below(&mut self) {
        self.environment[1].1 = format!("{LAYER_NAME}:XR_APILAYER_LUNARG_core_validation");
    }

    /// Makes each of `functions` return `code`, and every other function work.
    pub(crate) fn fail_functions(&mut self, functions: &[&str], code: openxr::sys::Result) {
        let failures = functions.iter().map(|name| (name.to_string(), code.into_raw()));
        self.configure(|config| config.failing_functions = failures.collect());
    }

    fn environment(&self) -> [(&str, &str); 3] {
        self.environment.each_ref().map(|(name, value)| (*name, value.as_str()))
    }

    /// `arguments` begin with the command. Waits until the program draws frames with focus.
    pub(crate) fn start_headset_driver(&self, arguments: &[&str]) -> HeadsetDriver {
        let mut player = HeadsetDriver::start_with_environment(arguments, &self.environment());
        if !self.config.bare_hands && !self.config.palm_bindings_refused {
            let (position, rotation) = self.config.profile.palm_offset();
            let controller =
                ControllerInput { palm: Some(Pose::new(position, rotation)), ..ControllerInput::default() };
            player.fingertip_offset = skeleton::locate_fingertip(&controller, RIGHT);
        }
        player
    }

    pub(crate) fn start_process(&self, arguments: &[&str]) -> AppProcess {
        AppProcess::start_with_environment(arguments, &self.environment())
    }
}
