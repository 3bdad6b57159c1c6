//! Requests for the display and the processors, where the runtime takes them. A refusal is only logged.

use super::error::{check_result, log_failure};
use openxr::{self as xr, sys};

/// In hertz. The host's ticks come at this rate too.
const TARGET_REFRESH_RATE: f32 = 90.0;
/// In hertz: the lowest rate of a Quest, which gives each frame a quarter more time.
const FALLBACK_REFRESH_RATE: f32 = 72.0;

/// The display's refresh rates, in hertz.
pub(crate) struct RefreshRates {
    pub current: f32,
    /// The rate that has been requested, or the current one.
    pub preferred: f32,
    /// A lower rate that the runtime offers.
    pub fallback: Option<f32>,
}

/// Requests 90 Hz if the display is slower and offers it. Returns `None` if the runtime does not tell its rates.
pub(crate) fn configure_refresh_rate(session: &xr::Session<xr::Vulkan>) -> Option<RefreshRates> {
    session.instance().exts().fb_display_refresh_rate?;
    let current = log_failure("xrGetDisplayRefreshRateFB", session.get_display_refresh_rate())?;
    let offered = log_failure("xrEnumerateDisplayRefreshRatesFB", session.enumerate_display_refresh_rates())?;
    let find_offered = |rate: f32| offered.iter().copied().find(|offered| (offered - rate).abs() < 0.5);
    // On a PC the rate is the player's own choice, and is often higher.
    let preferred = find_offered(TARGET_REFRESH_RATE).unwrap_or(current).max(current);
    if preferred > current {
        request_refresh_rate(session, preferred);
    }
    let fallback = find_offered(FALLBACK_REFRESH_RATE).filter(|fallback| *fallback < preferred);
    (current > 0.0).then_some(RefreshRates { current, preferred, fallback })
}

pub(crate) fn request_refresh_rate(session: &xr::Session<xr::Vulkan>, rate: f32) {
    tracing::info!("Requesting {rate} Hz");
    log_failure("xrRequestDisplayRefreshRateFB", session.request_display_refresh_rate(rate));
}

/// Declares the images to be sRGB. Meta's runtimes otherwise show them in a wider gamut, oversaturated.
pub(crate) fn set_color_space(session: &xr::Session<xr::Vulkan>) {
    if session.instance().exts().fb_color_space.is_some() {
        log_failure("xrSetColorSpaceFB", session.set_color_space(sys::ColorSpaceFB::REC709));
    }
}

/// Requests clock rates that can be sustained. Call on the frame thread, once the session runs.
pub(crate) fn set_performance_levels(session: &xr::Session<xr::Vulkan>) {
    let extensions = session.instance().exts();
    if let Some(functions) = extensions.ext_performance_settings {
        for domain in [sys::PerfSettingsDomainEXT::CPU, sys::PerfSettingsDomainEXT::GPU] {
            let level = sys::PerfSettingsLevelEXT::SUSTAINED_HIGH;
            // SAFETY: the function is of this session's instance, and the arguments are plain values.
            let result = unsafe { (functions.perf_settings_set_performance_level)(session.as_raw(), domain, level) };
            log_failure("xrPerfSettingsSetPerformanceLevelEXT", check_result(result));
        }
    }
    #[cfg(target_os = "android")]
    if let Some(functions) = extensions.khr_android_thread_settings {
        let role = sys::AndroidThreadTypeKHR::RENDERER_MAIN;
        // SAFETY: as above, and `gettid` can't fail.
        let result =
            unsafe { (functions.set_android_application_thread)(session.as_raw(), role, libc::gettid() as u32) };
        log_failure("xrSetAndroidApplicationThreadKHR", check_result(result));
    }
}
