//! Creates the OpenXR instance, with the extensions that Baize uses, and queries its system.

use super::error::{Error, ResultCode, check_result, log_failure};
use openxr::{self as xr, sys};
use std::error::Error as _;

/// An OpenXR instance. Clones share it, and it is destroyed with the last of them and of its sessions.
#[derive(Clone)]
pub struct Runtime {
    pub(super) instance: xr::Instance,
    pub(super) extensions: xr::ExtensionSet,
    pub(super) exclusions: Exclusions,
    pub(super) name: String,
}

/// The extensions and interaction profiles that the user has turned off.
#[derive(Clone, Debug, Default)]
pub struct Exclusions(Vec<String>);

impl Exclusions {
    /// Combines `names` with the comma-separated list in `BAIZE_XR_WITHOUT`.
    pub fn new(names: &[String]) -> Self {
        let variable = std::env::var("BAIZE_XR_WITHOUT").unwrap_or_default();
        let names = variable.split(',').chain(names.iter().map(String::as_str));
        // An extension may be spelled as in the specification, or as in the `openxr` crate.
        let normalize = |name: &str| name.trim().to_lowercase().trim_start_matches("xr_").to_owned();
        Self(names.map(normalize).filter(|name| !name.is_empty()).collect())
    }

    pub(super) fn is_allowed(&self, name: &str) -> bool {
        !self.0.iter().any(|excluded| excluded == name)
    }
}

/// Stops the loader from printing its own account of what our errors say. Call before any thread starts.
pub fn disable_loader_logging() {
    if std::env::var_os("XR_LOADER_DEBUG").is_none() && std::thread::current().name() == Some("main") {
        // SAFETY: the program has only its main thread so far, so nothing else reads the environment.
        unsafe { std::env::set_var("XR_LOADER_DEBUG", "none") };
    }
}

/// Returns those of the `offered` extensions that Baize uses, and warns of each exclusion that names nothing.
fn select_extensions(offered: &xr::ExtensionSet, exclusions: &Exclusions) -> xr::ExtensionSet {
    let mut selected = xr::ExtensionSet::default();
    let mut known_names = Vec::from(super::bindings::INTERACTION_PROFILES.map(|profile| profile.path));
    macro_rules! optional {
        ($($name:ident)*) => { $(
            selected.$name = offered.$name && exclusions.is_allowed(stringify!($name));
            known_names.push(stringify!($name));
        )* };
    }
    optional!(ext_hand_tracking ext_hand_tracking_data_source fb_hand_tracking_aim ext_palm_pose);
    optional!(fb_touch_controller_pro meta_touch_controller_plus ext_user_presence ext_local_floor);
    optional!(fb_display_refresh_rate ext_performance_settings oculus_audio_device_guid);
    optional!(fb_passthrough fb_color_space khr_composition_layer_depth khr_visibility_mask);
    #[cfg(target_os = "android")]
    optional!(khr_android_create_instance khr_android_thread_settings);
    selected.ext_hand_tracking_data_source &= selected.ext_hand_tracking;
    selected.fb_hand_tracking_aim &= selected.ext_hand_tracking;
    selected.khr_vulkan_enable2 = true;
    for name in exclusions.0.iter().filter(|name| !known_names.contains(&name.as_str())) {
        tracing::warn!("{name} is not an OpenXR extension or interaction profile that Baize uses");
    }
    selected
}

impl Runtime {
    /// Connects to a PC's active runtime.
    pub fn connect_default() -> Result<Self, Error> {
        Self::connect(&(), &Exclusions::new(&[]))
    }

    /// Loads the OpenXR loader and creates an instance. The runtime need not have a headset yet.
    pub fn connect(platform: &impl xr::PlatformInfo, exclusions: &Exclusions) -> Result<Self, Error> {
        let entry = cfg_select! {
            feature = "linked-loader" => xr::Entry::linked(platform),
            // SAFETY: whatever is installed under the loader's name is trusted to be a conforming one.
            _ => unsafe { xr::Entry::load(platform) },
        };
        let entry = entry.map_err(|error| Error::NoLoader(error.source().unwrap_or(&error).to_string()))?;
        let no_runtime = |code| Error::NoRuntime(ResultCode(code));
        let offered = entry.enumerate_extensions().map_err(no_runtime)?;
        if !offered.khr_vulkan_enable2 {
            return Err(Error::NoVulkan);
        }
        let extensions = select_extensions(&offered, exclusions);
        let application = xr::ApplicationInfo {
            application_name: "Baize",
            api_version: xr::Version::new(1, 0, 0),
            ..Default::default()
        };
        let instance = entry.create_instance(&application, &extensions, &[], platform).map_err(no_runtime)?;
        let properties = instance.properties()?;
        let name = format!("{} {}", properties.runtime_name, properties.runtime_version);
        let enabled_names = extensions.names().join(&b' ');
        tracing::info!("Connected to {name}, with {}", String::from_utf8_lossy(&enabled_names).replace('\0', ""));
        Ok(Self { instance, extensions, exclusions: exclusions.clone(), name })
    }

    /// Returns the headset's system id. [`Error::NoHeadset`] is temporary: the call may be repeated.
    pub fn find_system(&self) -> Result<xr::SystemId, Error> {
        match self.instance.system(xr::FormFactor::HEAD_MOUNTED_DISPLAY) {
            Err(code @ sys::Result::ERROR_FORM_FACTOR_UNAVAILABLE) => Err(Error::NoHeadset(ResultCode(code))),
            system => Ok(system?),
        }
    }

    /// Whether this is Meta's runtime, on a Quest or on a PC.
    pub(super) fn is_meta(&self) -> bool {
        self.name.starts_with("Oculus") || self.name.starts_with("Meta")
    }

    pub(super) fn supports_hand_tracking(&self, system: xr::SystemId) -> xr::Result<bool> {
        Ok(self.extensions.ext_hand_tracking && self.instance.supports_hand_tracking(system)?)
    }

    /// The runtime, the headset and what it can do, in one line.
    pub fn describe(&self) -> Result<String, Error> {
        let system = self.find_system()?;
        let headset_name = self.instance.system_properties(system)?.system_name;
        let hands = if self.supports_hand_tracking(system)? { "with" } else { "without" };
        Ok(format!("{}; {headset_name}, {hands} hand tracking", self.name))
    }

    /// Returns the ids of the headset's audio output and input, as `IMMDevice::GetId` names them. `None` stands for the
    /// system's default.
    pub fn query_audio_devices(&self) -> [Option<String>; 2] {
        let Some(functions) = self.instance.exts().oculus_audio_device_guid else { return [None, None] };
        let query = |name: &str, function: sys::pfn::GetAudioOutputDeviceGuidOculus| {
            let mut buffer = [0; sys::MAX_AUDIO_DEVICE_STR_SIZE_OCULUS];
            // SAFETY: the function belongs to this instance, and `buffer` has the length that the extension requires.
            log_failure(name, check_result(unsafe { function(self.instance.as_raw(), buffer.as_mut_ptr()) }))?;
            // The id is ASCII, in a `wchar_t` whose width depends on the platform.
            let id: String = buffer.iter().map(|unit| char::from(*unit as u8)).take_while(|c| *c != '\0').collect();
            (!id.is_empty()).then_some(id)
        };
        [
            query("xrGetAudioOutputDeviceGuidOculus", functions.get_audio_output_device_guid),
            query("xrGetAudioInputDeviceGuidOculus", functions.get_audio_input_device_guid),
        ]
    }
}
