//! Reads a pack's scene scripts and its mod into a [`ScriptSet`]. A script that cannot be read is not an error here:
//! it becomes [`ScriptCode::Missing`], which the script runner reports.

use super::ai_catalog::read_ai_catalog;
use super::schema::{Manifest, SceneFile, ScriptEntry};
use crate::pack::AssetSource;
use crate::script::{embed_imports, read_script_code};
use crate::table::{Capability, Mod, Script, ScriptAttachment, ScriptCode, ScriptSet};

fn read_script(files: &AssetSource, entry: &ScriptEntry) -> Script {
    let code = match (entry.compiled.as_deref().filter(|code| !code.is_empty()), &entry.path) {
        (Some(code), _) => ScriptCode::Compiled(code.into()),
        (None, Some(path)) => read_script_code(files, path),
        (None, None) => ScriptCode::Missing("has no compiled output and will not run".into()),
    };
    let name = entry.name.as_ref().or(entry.path.as_ref()).unwrap_or(&entry.id);
    embed_imports(Script { id: entry.id.clone(), name: name.clone(), code }, entry.path.as_deref().unwrap_or(""), files)
}

/// Reads the manifest's entry script. If the manifest declares no capabilities, the mod may only log.
fn read_mod(files: &AssetSource, manifest: &Manifest) -> Option<Mod> {
    let path = manifest.entry.script.as_ref()?;
    let capabilities = match &manifest.capabilities {
        Some(declared) => declared.allowed.iter().filter_map(|name| Capability::from_name(name)).collect(),
        None => vec![Capability::Log],
    };
    let script = Script { id: path.clone(), name: path.clone(), code: read_script_code(files, path) };
    Some(Mod { script: embed_imports(script, path, files), capabilities })
}

/// `variant` is the id of the variant that has been applied to `scene_file`.
pub(super) fn read_script_set(
    files: &AssetSource,
    manifest: &Manifest,
    scene_file: &SceneFile,
    variant: Option<String>,
) -> ScriptSet {
    // Models are read only when they are needed. Looking for one makes a change to its file reload the pack.
    for model in read_ai_catalog(files).models {
        files.has_file(&model.path);
    }
    let create_attachment = |script_id: &String| ScriptAttachment {
        script_id: script_id.clone(),
        object_name: None,
        variables: scene_file.scene_script_vars[script_id].clone(),
    };
    let variant_info = manifest.variants.iter().find(|info| Some(&info.id) == variant.as_ref());
    ScriptSet {
        scripts: scene_file.scripts.iter().map(|entry| read_script(files, entry)).collect(),
        attachments: scene_file.scene_script_ids.iter().map(create_attachment).collect(),
        mods: read_mod(files, manifest).into_iter().collect(),
        rules_enforced: variant_info.is_some_and(|info| info.rules_enforced),
        variant,
        config: Default::default(),
    }
}
