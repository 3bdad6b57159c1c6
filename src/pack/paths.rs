//! Normalization and classification of the relative paths inside a pack.

use std::path::Path;

/// Returns the canonical form of a path or name, for comparison: lower case, forward slashes and Unicode NFC.
/// A path that leaves the pack normalizes to the empty string.
pub fn normalize_path(path: &str) -> String {
    let lowercase = resolve_relative_path(path).unwrap_or_default().to_lowercase();
    icu_normalizer::ComposingNormalizerBorrowed::new_nfc().normalize(&lowercase).into()
}

/// Returns `path` with forward slashes and without `.` or `..` components, or `None` if it leaves the pack.
pub(crate) fn resolve_relative_path(path: &str) -> Option<String> {
    let mut components = Vec::new();
    for component in path.split(['/', '\\']) {
        match component {
            "" | "." => {}
            ".." => {
                components.pop()?;
            }
            _ => components.push(component),
        }
    }
    Some(components.join("/")).filter(|path| !path.contains([':', '\0']))
}

/// Returns true for the files that operating systems and tools create beside an author's own.
pub(super) fn is_ignored_file(name: &str) -> bool {
    name.starts_with('.')
        || name.ends_with(":Zone.Identifier")
        || ["__MACOSX", "node_modules", "Thumbs.db", "desktop.ini"].contains(&name)
}

pub(crate) fn lowercase_extension(path: &str) -> String {
    Path::new(path).extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The extensions of the images that can be cards or boards.
pub(crate) const IMAGE_EXTENSIONS: [&str; 4] = ["png", "jpg", "jpeg", "webp"];

pub(crate) fn is_image_path(path: &str) -> bool {
    IMAGE_EXTENSIONS.contains(&&*lowercase_extension(path))
}

pub(crate) fn file_stem(path: &str) -> &str {
    Path::new(path).file_stem().and_then(|stem| stem.to_str()).unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::{normalize_path, resolve_relative_path};

    #[test]
    fn paths_outside_the_pack_do_not_resolve() {
        assert_eq!(resolve_relative_path("a\\.\\b/../c.png").as_deref(), Some("a/c.png"));
        for path in ["../a.png", "a/../../b.png", "C:\\a.png"] {
            assert_eq!(resolve_relative_path(path), None, "{path}");
        }
    }

    #[test]
    fn normalization_ignores_case_slashes_and_unicode_form() {
        assert_eq!(normalize_path(".\\Art\\Cafe\u{301}.PNG"), "art/caf\u{e9}.png");
    }
}
