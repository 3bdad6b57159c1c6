//! [`InlineString`] and `format_inline!`: text formatting without heap allocation, for code that runs every frame.

use arrayvec::ArrayString;
use std::fmt::{self, Write};
use std::ops::Deref;

/// In bytes. It exceeds the four lines of a notification.
const CAPACITY: usize = 600;

/// A string of fixed capacity. Text that does not fit is truncated at a character boundary.
#[derive(Clone, Copy, Default)]
pub struct InlineString(ArrayString<CAPACITY>);

/// Like `format!`, but returns an [`InlineString`].
macro_rules! format_inline {
    ($($format:tt)*) => { $crate::draw::InlineString::default().append(format_args!($($format)*)) };
}
pub(crate) use format_inline;

impl InlineString {
    /// Returns the string with as much of `text` appended as fits.
    pub fn append(mut self, text: impl fmt::Display) -> Self {
        // An error only means that the text was truncated.
        let _ = write!(self, "{text}");
        self
    }

    /// Joins the non-empty `parts` with `separator`.
    pub fn join<T: Deref<Target = str>>(parts: impl IntoIterator<Item = T>, separator: &str) -> Self {
        let parts = parts.into_iter().filter(|part| !part.is_empty());
        parts.fold(Self::default(), |joined, part| {
            joined.append(if joined.is_empty() { "" } else { separator }).append(&*part)
        })
    }
}

impl Write for InlineString {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let end = text.floor_char_boundary(self.0.remaining_capacity());
        self.0.push_str(&text[..end]);
        if end == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}

impl fmt::Display for InlineString {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self)
    }
}

impl Deref for InlineString {
    type Target = str;
    fn deref(&self) -> &str {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::{CAPACITY, InlineString};

    #[test]
    fn overflow_is_truncated_at_a_character_boundary() {
        let text = InlineString::default().append("a".repeat(CAPACITY - 1)).append('é');
        assert_eq!(text.len(), CAPACITY - 1);
    }

    #[test]
    fn join_skips_empty_parts() {
        assert_eq!(&*InlineString::join(["", "a", "", "b"], ", "), "a, b");
    }
}
