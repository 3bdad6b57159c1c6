//! Decodes data URIs, and resolves relative URIs to paths that stay inside the model's pack.

use crate::pack::paths::{is_image_path, lowercase_extension, resolve_relative_path};

#[derive(Debug, thiserror::Error)]
pub(super) enum UriError {
    #[error("the data URI is not valid base64")]
    InvalidBase64,
    #[error("it is not a file inside the pack")]
    OutsidePack,
    #[error("a side file must be a .bin file, or a PNG, JPEG, WebP or KTX2 image")]
    ForbiddenType,
}

pub(super) fn is_data_uri(uri: &str) -> bool {
    uri.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("data:"))
}

pub(super) fn decode_data_uri(uri: &str) -> Result<Vec<u8>, UriError> {
    let (_, text) = uri.split_once(";base64,").ok_or(UriError::InvalidBase64)?;
    let mut bytes = Vec::with_capacity(text.len() / 4 * 3);
    let mut bits = 0_u32;
    let mut bit_count = 0;
    for character in text.bytes() {
        let digit = match character {
            b'A'..=b'Z' => character - b'A',
            b'a'..=b'z' => character - b'a' + 26,
            b'0'..=b'9' => character - b'0' + 52,
            b'+' | b'-' => 62,
            b'/' | b'_' => 63,
            b'=' | b' ' | b'\r' | b'\n' => continue,
            _ => return Err(UriError::InvalidBase64),
        };
        bits = bits << 6 | u32::from(digit);
        bit_count += 6;
        if bit_count >= 8 {
            bit_count -= 8;
            bytes.push((bits >> bit_count) as u8);
        }
    }
    Ok(bytes)
}

/// A percent sign that two hexadecimal digits do not follow is kept, as not every exporter escapes file names.
fn decode_percent_escapes(uri: &str) -> String {
    let mut bytes = Vec::new();
    let mut remaining = uri.as_bytes();
    while let [first, rest @ ..] = remaining {
        let digits = rest.get(..2).filter(|digits| *first == b'%' && digits.iter().all(u8::is_ascii_hexdigit));
        let escaped = digits.and_then(|digits| u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok());
        bytes.push(escaped.unwrap_or(*first));
        remaining = if escaped.is_some() { &rest[2..] } else { rest };
    }
    String::from_utf8_lossy(&bytes).into()
}

/// Returns the path of the file that `uri` names, relative to the model at `model_path`. Side files are sent to guests,
/// so the type of a scene or a script is refused.
pub(super) fn resolve_side_file_path(model_path: &str, uri: &str) -> Result<String, UriError> {
    let relative_path = decode_percent_escapes(uri);
    if relative_path.starts_with(['/', '\\']) {
        return Err(UriError::OutsidePack);
    }
    // The first component of a mounted pack's paths starts with `@`, and is that pack's root.
    let root_length = model_path.find('/').filter(|_| model_path.starts_with('@')).map_or(0, |index| index + 1);
    let (root, model_path) = model_path.split_at(root_length);
    let path = resolve_relative_path(&format!("{model_path}/../{relative_path}")).ok_or(UriError::OutsidePack)?;
    if is_image_path(&path) || ["bin", "glbin", "glbuf", "ktx2"].contains(&&*lowercase_extension(&path)) {
        Ok(format!("{root}{path}"))
    } else {
        Err(UriError::ForbiddenType)
    }
}

#[cfg(test)]
mod tests {
    use super::resolve_side_file_path;

    #[test]
    fn side_files_of_a_mounted_pack_stay_in_that_pack() {
        let resolve = |uri| resolve_side_file_path("@room/models/a.gltf", uri).ok();
        assert_eq!(resolve("../art/100%25 a%20b%.png").as_deref(), Some("@room/art/100% a b%.png"));
        assert_eq!(resolve("../../a.bin"), None);
    }
}
