//! Builds a [`PackSummary`] from a pack's manifest.

use super::schema::{Credit, Manifest, VariantInfo};
use crate::pack::{AssetSource, ImageSource, PackError, PackSummary, TextureRole, markdown_to_text};
use crate::table::{AssetId, sanitize_line};
use std::path::Path;

pub(super) const MAX_CREDITS: usize = 500;

fn format_credit(credit: &Credit) -> Option<String> {
    let fields = [&credit.title, &credit.creator, &credit.license_name, &credit.source_url].into_iter().flatten();
    fields.map(|field| sanitize_line(field)).reduce(|line, field| format!("{line} · {field}"))
}

fn format_credits(manifest: &Manifest) -> String {
    let license = manifest.license.as_ref().map(|name| format!("Licence: {}", sanitize_line(name)));
    let credits = manifest.credits.iter().take(MAX_CREDITS).filter_map(format_credit);
    license.into_iter().chain(credits).collect::<Vec<_>>().join("\n")
}

/// Describes the pack whose `files` were opened from `path`.
pub(crate) fn read_summary(files: &AssetSource, path: &Path) -> Result<PackSummary, PackError> {
    let manifest = Manifest::load(files)?;
    let cover_image = manifest.cover_image.as_ref().filter(|cover| files.has_file(cover)).map(|cover| {
        let id = AssetId::from_name("cover:").with_suffix(path.as_os_str().as_encoded_bytes());
        (id, ImageSource::from_pack_file(files.clone(), cover, TextureRole::Cover))
    });
    let describe_variant =
        |variant: &VariantInfo| (variant.id.clone(), sanitize_line(variant.name.as_ref().unwrap_or(&variant.id)));
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    Ok(PackSummary {
        path: path.into(),
        name: sanitize_line(manifest.name.as_deref().unwrap_or(&stem)),
        description: sanitize_line(&markdown_to_text(manifest.summary.as_deref().unwrap_or_default())),
        is_game: manifest.r#type.as_deref().is_none_or(|pack_type| pack_type == "game-pack"),
        player_range: manifest.players.and_then(|range| Some((range.min.unwrap_or(1), range.max?))),
        variants: manifest.variants.iter().map(describe_variant).collect(),
        rules: manifest.read_rules_text(files),
        credits: format_credits(&manifest),
        id: manifest.id,
        cover_image,
        missing_packs: Vec::new(),
        is_offer_pending: false,
    })
}
