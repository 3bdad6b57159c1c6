//! Finds the file of a pack that an import's path names.

use crate::pack::{AssetSource, lowercase_extension, resolve_relative_path};
use crate::table::ScriptCode;

const EXTENSIONS: [&str; 5] = ["ts", "js", "mts", "mjs", "json"];

/// Why an import names no file.
#[derive(Debug, thiserror::Error)]
pub(super) enum ResolveError {
    #[error("only a file of the pack can be imported, by a path that starts with ./ or ../")]
    NotRelative,
    #[error("the path leads outside the pack")]
    OutsidePack,
    #[error("the pack has no TypeScript, JavaScript or JSON file {0}")]
    NotFound(String),
}

/// Reads the script file at `path`. Its extension tells whether it may have types.
pub(crate) fn read_script_code(files: &AssetSource, path: &str) -> ScriptCode {
    match files.read_text(path) {
        Ok(text) if ["js", "mjs"].contains(&&*lowercase_extension(path)) => ScriptCode::Compiled(text.into()),
        Ok(text) => ScriptCode::Source(text.into()),
        Err(error) => ScriptCode::Missing(error.to_string()),
    }
}

/// Returns the path within the pack of the file that `importer_path` imports as `specifier`.
///
/// As in TypeScript, the extension may be omitted, `.js` may stand for `.ts`, and a directory for its `index`.
pub(super) fn resolve_import(
    importer_path: &str,
    specifier: &str,
    has_file: impl Fn(&str) -> bool,
) -> Result<String, ResolveError> {
    if !matches!(specifier.split('/').next(), Some("." | "..")) {
        return Err(ResolveError::NotRelative);
    }
    let directory = importer_path.rsplit_once(['/', '\\']).map_or("", |(directory, _)| directory);
    let path = resolve_relative_path(&format!("{directory}/{specifier}")).ok_or(ResolveError::OutsidePack)?;
    let mut candidates = Vec::new();
    if EXTENSIONS.contains(&&*lowercase_extension(&path)) {
        candidates.push(path.clone());
        candidates.extend(path.strip_suffix("js").map(|start| format!("{start}ts")));
    }
    let index_path = if path.is_empty() { "index".into() } else { format!("{path}/index") };
    for stem in [&path, &index_path] {
        candidates.extend(EXTENSIONS.map(|extension| format!("{stem}.{extension}")));
    }
    candidates.into_iter().find(|candidate| has_file(candidate)).ok_or(ResolveError::NotFound(path))
}
