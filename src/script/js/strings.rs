//! Converts JavaScript's strings to Rust's. A script that slices a string in the middle of a character leaves a lone
//! surrogate, which no Rust string can hold, so each becomes U+FFFD.

use std::borrow::Cow;

pub(super) fn convert_string(string: &rquickjs::String) -> rquickjs::Result<String> {
    // The engine encodes a lone surrogate as three bytes, each of which is invalid UTF-8. Only the first is 0xED.
    let bytes = string.clone().to_cstring()?;
    let mut output = String::with_capacity(bytes.len());
    for chunk in bytes.as_bytes().utf8_chunks() {
        output.push_str(chunk.valid());
        if chunk.invalid().starts_with(&[0xed]) {
            output.push(char::REPLACEMENT_CHARACTER);
        }
    }
    Ok(output)
}

/// Replaces each escaped surrogate in `json` with U+FFFD. `JSON.stringify` escapes only those that have no partner.
pub(super) fn replace_lone_surrogates(json: &str) -> Cow<'_, str> {
    let mut output = Cow::Borrowed(json);
    let mut escape_end = 0;
    for (index, _) in json.match_indices('\\') {
        if index < escape_end {
            continue;
        }
        escape_end = index + 2;
        if let [b'u', b'd', b'8'..=b'9' | b'a'..=b'f', b'0'..=b'f', b'0'..=b'f', ..] = json.as_bytes()[index + 1..] {
            output.to_mut().replace_range(index + 2..index + 6, "fffd");
        }
    }
    output
}
