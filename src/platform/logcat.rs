//! Android's log.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int};
use tracing::Level;

#[link(name = "log")]
unsafe extern "C" {
    fn __android_log_write(priority: c_int, tag: *const c_char, text: *const c_char) -> c_int;
}

/// Writes `text` under the tag `Baize`, a line at a time, as logcat truncates long entries.
pub(crate) fn write_system_log(level: Level, text: &str) {
    // The values of `android_LogPriority`.
    let priority = match level {
        Level::ERROR => 6,
        Level::WARN => 5,
        Level::INFO => 4,
        _ => 3,
    };
    for line in text.split(['\n', '\0']).filter(|line| !line.is_empty()).flat_map(CString::new) {
        // SAFETY: both strings end with a nul and outlive the call.
        unsafe { __android_log_write(priority, c"Baize".as_ptr(), line.as_ptr()) };
    }
}
