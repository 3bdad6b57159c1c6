//! [`Problem`], something in a pack that its importer ignores, replaces or cannot resolve, and the formatting of a
//! pack's text for a terminal.

use crate::table::sanitize_line;

/// The limit on a path or a field in a message, which leaves room for the rest of the line.
pub(super) const MAX_PATH_CHARS: usize = 160;

/// A problem that does not stop the pack from being played.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    /// The path within the pack.
    pub file: String,
    /// Such as `objects[2].metadata.dieSides`. Empty if the problem concerns the whole file.
    pub field: String,
    pub message: String,
}

impl Problem {
    pub fn new(file: &str, field: &str, message: impl Into<String>) -> Self {
        Self {
            file: abbreviate_line(file, MAX_PATH_CHARS),
            field: abbreviate_line(field, MAX_PATH_CHARS),
            message: message.into(),
        }
    }
}

/// Returns `text` without control characters. If it has more than `max_chars` characters, an ellipsis replaces its
/// middle, because a message ends with its cause and a path with its file name.
pub fn abbreviate_line(text: &str, max_chars: usize) -> String {
    let char_count = text.chars().count();
    if char_count <= max_chars {
        return sanitize_line(text);
    }
    let end_count = max_chars.saturating_sub(1) / 2;
    let start = text.chars().take(end_count);
    sanitize_line(&start.chain(['…']).chain(text.chars().skip(char_count - end_count)).collect::<String>())
}
