//! Makes untrusted text safe to show: bounded, and unable to end, reorder or restyle the line that quotes it.
//!
//! Joiners, variation selectors, emoji tags and the directional marks are kept, because emoji sequences and
//! right-to-left text need them, and none affects text beyond its neighbours.

/// The maximum number of characters in a text that a player is shown or types.
pub const MAX_TEXT_CHARS: usize = 500;

/// Returns `text` as one line of at most [`MAX_TEXT_CHARS`]. See [`sanitize_line_with_limit`].
pub fn sanitize_line(text: &str) -> String {
    sanitize_line_with_limit(text, MAX_TEXT_CHARS)
}

/// Returns `text` as one line of at most `max_chars`. Control characters and line and paragraph separators become
/// spaces, and bidirectional embeddings, overrides and isolates are removed.
pub fn sanitize_line_with_limit(text: &str, max_chars: usize) -> String {
    text.chars().filter_map(sanitize_character).take(max_chars).collect()
}

/// Like [`sanitize_line_with_limit`], but keeps line feeds.
pub(super) fn sanitize_paragraphs(text: &str, max_chars: usize) -> String {
    let sanitize = |character| if character == '\n' { Some(character) } else { sanitize_character(character) };
    text.chars().filter_map(sanitize).take(max_chars).collect()
}

fn sanitize_character(character: char) -> Option<char> {
    match character {
        '\u{2028}' | '\u{2029}' => Some(' '),
        // After the bidirectional controls come the deprecated format characters and the annotation delimiters.
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{206f}' | '\u{fff9}'..='\u{fffb}' => None,
        _ if character.is_control() => Some(' '),
        _ => Some(character),
    }
}
