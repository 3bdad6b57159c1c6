//! Output that may quote a pack or a path, and so is printed as one bounded line without control characters.

use crate::app::print_line;
use crate::pack::abbreviate_line;
use crate::table::MAX_TEXT_CHARS;
use std::fmt::Display;

pub(super) fn print_sanitized(line: impl Display) {
    print_line!("{}", abbreviate_line(&line.to_string(), MAX_TEXT_CHARS));
}

/// Wraps `error` in a sanitized copy of its outermost message, which is the one that is printed.
pub(super) fn sanitize_error(error: anyhow::Error) -> anyhow::Error {
    let message = abbreviate_line(&error.to_string(), MAX_TEXT_CHARS);
    error.context(message)
}
