//! Prints lines on standard output and standard error. Names, paths and messages may come from a pack or from another
//! machine, so every line is bounded and has no control character. A closed stream does not end the game.

use crate::table::{sanitize_line, sanitize_line_with_limit};
use std::fmt::Display;
use std::io::{self, Write};

/// The limit of an error message, which may quote several paths.
const MAX_ERROR_CHARS: usize = 4096;

/// As `println!`, through `sanitize_line`.
macro_rules! print_line {
    ($($arguments:tt)*) => {
        $crate::app::print_text_line(&format!($($arguments)*))
    };
}

pub(crate) fn print_text_line(text: &str) {
    write_line(io::stdout(), sanitize_line(text));
}

/// Prints data that a program reads, such as JSON or an invite, without truncating it.
pub(crate) fn print_data_line(data: impl Display) {
    write_line(io::stdout(), sanitize_line_with_limit(&data.to_string(), usize::MAX));
}

/// Prints `message` on standard error. It does not reach the log, so it may quote a card.
pub(crate) fn print_error_line(message: impl Display) {
    write_line(io::stderr(), sanitize_line_with_limit(&message.to_string(), MAX_ERROR_CHARS));
}

fn write_line(mut stream: impl Write, text: String) {
    let line = text + "\n";
    if let Err(error) = stream.write_all(line.as_bytes()) {
        tracing::debug!(%error, "could not print a line");
    }
}
