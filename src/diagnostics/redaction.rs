//! Removes invite codes and keys from log lines, whichever library or error message put them there.

use crate::protocol::Passcode;

const REDACTED: &str = "[redacted]";
/// A 32-byte key is at least this long in base 32 or in hexadecimal.
const MIN_KEY_LENGTH: usize = 52;

/// Returns the length of the invite code at the start of `text`: whole or in groups of four, in either case.
fn match_code(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let is_grouped = matches!(bytes.get(4), Some(b' ' | b'-'));
    let length = Passcode::LENGTH + if is_grouped { 2 } else { 0 };
    let candidate = bytes.get(..length)?;
    let is_valid = |(index, byte): (usize, &u8)| match is_grouped && index % 5 == 4 {
        true => *byte == bytes[4],
        false => Passcode::ALPHABET.as_bytes().contains(&byte.to_ascii_uppercase()),
    };
    // Three short words of a sentence can be spelled with a code's letters.
    let is_prose = bytes[4] == b' ' && candidate.iter().all(|byte| byte.is_ascii_lowercase() || *byte == b' ');
    let ends_word = !bytes.get(length).is_some_and(u8::is_ascii_alphanumeric);
    (ends_word && !is_prose && candidate.iter().enumerate().all(is_valid)).then_some(length)
}

/// Returns `text` with each invite code and each key replaced by `[redacted]`.
pub fn redact(mut text: &str) -> String {
    let mut output = String::with_capacity(text.len());
    while let Some(start) = text.find(|character: char| character.is_ascii_alphanumeric()) {
        output.push_str(&text[..start]);
        text = &text[start..];
        let word_length = text.bytes().take_while(u8::is_ascii_alphanumeric).count();
        let secret_length = match_code(text).or((word_length >= MIN_KEY_LENGTH).then_some(word_length));
        output.push_str(if secret_length.is_some() { REDACTED } else { &text[..word_length] });
        text = &text[secret_length.unwrap_or(word_length)..];
    }
    output + text
}
