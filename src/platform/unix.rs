//! A Linux desktop's error dialog.

use std::io::IsTerminal;
use std::process::{Command, Stdio};

/// Shows `message` as plain text with the first dialog program that is installed, and does not wait for it.
pub(crate) fn show_error_dialog(message: &str) {
    let has_display = ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some());
    if !has_display || std::io::stderr().is_terminal() {
        return;
    }
    let programs: [(&str, &[&str]); 3] = [
        ("zenity", &["--error", "--title", "Baize", "--no-markup", "--text"]),
        ("kdialog", &["--title", "Baize", "--error"]),
        ("xmessage", &["-title", "Baize", "-center"]),
    ];
    // The first line keeps the text from being taken for an option, or by Qt for markup.
    let text = format!("Baize has stopped.\n\n{message}");
    let spawn = |(program, options): &(&str, &[&str])| {
        let mut command = Command::new(program);
        command.args(*options).arg(&text).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        command.spawn().is_ok()
    };
    if !programs.iter().any(spawn) {
        tracing::info!("No dialog is shown, as none of zenity, kdialog and xmessage is installed");
    }
}
