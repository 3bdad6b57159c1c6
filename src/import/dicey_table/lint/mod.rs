//! Lists what an import ignored, replaced or could not resolve, for `baize check`. See [`list_problems`].
//!
//! It reads the pack's JSON again, untyped, so that each problem has its field. `keys` describes every key of the
//! format as a `Rule`: a key that the importer starts to read must be added there. The other modules hold the checks
//! that compare fields with each other, with the pack's files, or with the imported game.

mod ai_models;
mod files;
mod keys;
mod linter;
mod manifest;
mod objects;
mod references;
mod rule;
mod scene;

use super::importer::apply_variant;
use super::manifest::MANIFEST_FILE_NAME;
use super::schema::Manifest;
use crate::pack::{Pack, PackError, Problem};
use crate::table::Card;
use glam::Vec3;
use linter::Linter;

/// Lists the problems of the variant that `pack` was imported in. See [`Pack::list_problems`].
pub(crate) fn list_problems(
    pack: &mut Pack,
    check_card: fn(&Card, Vec3) -> Vec<String>,
) -> Result<Vec<Problem>, PackError> {
    let Some(files) = pack.files().cloned() else { return Ok(Vec::new()) };
    let dependencies = pack.collect_dependencies();
    let manifest = Manifest::load(&files)?;
    let mut scene_file = manifest.load_scene_file(&files, "")?;
    apply_variant(&manifest, &mut scene_file, pack.game.script_set.variant.as_deref())
        .map_err(|cause| PackError::new(&pack.scene_path, cause))?;

    let mut linter = Linter::new(files, std::mem::take(&mut pack.asset_loader), pack.game.clone(), check_card);
    linter.check_file(MANIFEST_FILE_NAME, |linter, json| {
        linter.check_manifest(json, &manifest);
        linter.check_ai_models(json);
    });
    linter.check_file(&pack.scene_path, |linter, json| linter.check_scene(json, &manifest, &scene_file));
    linter.check_placed_sources();
    linter.check_skipped_files(&manifest, &scene_file, &dependencies);
    pack.asset_loader = linter.loader;
    linter.problems.append(&mut pack.asset_loader.problems);
    Ok(linter.problems)
}
