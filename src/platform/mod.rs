//! The few services whose implementation differs between operating systems. They are:
//!
//! - `initialize_process()`, which is called once at the start of `main`;
//! - `show_error_dialog(message)`, which shows `message` unless somebody is reading standard error;
//! - `write_system_log(level, line)`, which copies a log line to the system's own log.

cfg_select! {
    target_os = "android" => {
        mod logcat;
        pub(crate) use logcat::write_system_log;
    }
    _ => {
        pub(crate) fn write_system_log(_level: tracing::Level, _line: &str) {}
    }
}

cfg_select! {
    windows => {
        mod windows;
        pub(crate) use windows::{initialize_process, show_error_dialog};
    }
    _ => {
        mod unix;
        pub(crate) use unix::show_error_dialog;
        pub(crate) fn initialize_process() {}
    }
}
