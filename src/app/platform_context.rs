//! [`PlatformContext`], which each platform's entry point builds.

use super::headset_connector::ConnectRuntime;
use super::lifecycle::Lifecycle;
use std::path::PathBuf;

/// What differs between a desktop and Android.
pub struct PlatformContext<'a> {
    pub connect_runtime: ConnectRuntime<'a>,
    pub lifecycle: Lifecycle,
    /// A file whose arguments go before those of the command line, if it exists.
    pub options_file: Option<PathBuf>,
}
