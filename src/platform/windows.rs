//! Windows' timer resolution and error dialog.
#![allow(unsafe_code)]

use std::io::IsTerminal;
use std::os::windows::io::AsRawHandle;
use windows_sys::Win32::Media::timeBeginPeriod;
use windows_sys::Win32::System::Console::GetConsoleProcessList;
use windows_sys::Win32::UI::WindowsAndMessaging::{MB_ICONERROR, MB_SETFOREGROUND, MessageBoxW};

/// Makes timeouts accurate to a millisecond. They otherwise round up to 15.6 ms, which is longer than a tick.
pub(crate) fn initialize_process() {
    // SAFETY: the call takes a plain value, and its effect ends with the process.
    unsafe { timeBeginPeriod(1) };
}

/// Shows `message` and waits, if standard error goes nowhere or to a console that will close with this process.
pub(crate) fn show_error_dialog(message: &str) {
    // SAFETY: the buffer has the one element that the call is told of.
    let console_process_count = unsafe { GetConsoleProcessList(&mut 0, 1) };
    let stderr = std::io::stderr();
    if stderr.as_raw_handle().is_null() || (stderr.is_terminal() && console_process_count == 1) {
        let text: Vec<u16> = message.encode_utf16().chain([0]).collect();
        let style = MB_ICONERROR | MB_SETFOREGROUND;
        // SAFETY: both strings end with a nul and outlive the call, and the dialog needs no owner.
        unsafe { MessageBoxW(std::ptr::null_mut(), text.as_ptr(), windows_sys::w!("Baize"), style) };
    }
}
