//! Errors of the OpenXR layer. Each message carries the runtime's result code and a remedy.

use openxr::sys;
use std::fmt;
use std::panic::Location;

/// An `XrResult`, displayed with its name and number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ResultCode(pub sys::Result);

impl fmt::Display for ResultCode {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "XR_{:?}, {}", self.0, self.0.into_raw())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("The OpenXR loader is not installed ({0}): install libopenxr-loader1, or play in a window with --desktop.")]
    NoLoader(String),
    #[error("No OpenXR runtime answered ({0}): {START_RUNTIME}.")]
    NoRuntime(ResultCode),
    #[error("The OpenXR runtime has no headset ({0}): connect and wake it, or play in a window with --desktop.")]
    NoHeadset(ResultCode),
    #[error("The OpenXR runtime lacks XR_KHR_vulkan_enable2: {START_RUNTIME}.")]
    NoVulkan,
    #[error("The headset's GPU can't be used ({0}): update its Vulkan driver.")]
    Gpu(String),
    #[error("The OpenXR runtime stopped working ({code}, at {location}): restart it.")]
    Runtime { code: ResultCode, location: &'static Location<'static> },
}

const START_RUNTIME: &str = cfg_select! {
    target_os = "android" => "update the headset's system software and restart it",
    _ => "start SteamVR or Monado and make it the active runtime, or play in a window with --desktop",
};

/// Records the line of the `?`, which identifies the OpenXR call that failed.
impl From<sys::Result> for Error {
    #[track_caller]
    fn from(code: sys::Result) -> Self {
        Self::Runtime { code: ResultCode(code), location: Location::caller() }
    }
}

impl Error {
    /// Whether the runtime reports that the session is lost, which leaves the instance usable.
    pub fn is_session_loss(&self) -> bool {
        matches!(self, Self::Runtime { code: ResultCode(sys::Result::ERROR_SESSION_LOST), .. })
    }

    /// Whether the runtime reports that the session or the instance is lost.
    pub fn is_loss(&self) -> bool {
        self.is_session_loss()
            || matches!(self, Self::Runtime { code: ResultCode(sys::Result::ERROR_INSTANCE_LOST), .. })
    }
}

/// Converts the result of a raw OpenXR call.
pub(super) fn check_result(result: sys::Result) -> openxr::Result<()> {
    (result.into_raw() >= 0).ok_or(result)
}

/// Logs the failure of a call that the session can do without, and returns the value of one that succeeded.
pub(super) fn log_failure<T>(function: &str, result: openxr::Result<T>) -> Option<T> {
    result.inspect_err(|code| tracing::info!("{function} failed ({})", ResultCode(*code))).ok()
}
