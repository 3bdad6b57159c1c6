//! Generates the built-in models and images, whose ids come from [`builtin_asset_id`].
//!
//! [`generate_builtin_assets`] runs once at start-up, and [`build_table_assets`] runs for each scene. The names passed to
//! [`builtin_asset_id`] are hashed into ids that saves contain, so they must not change.

mod boards;
mod card_style;
mod cards;
mod decal_atlas;
mod dice;
mod face_cards;
mod hand;
mod head;
mod mesh_builder;
mod pieces;
mod rasterizer;
mod room;
mod table;
mod textures;

pub use decal_atlas::get_chip_sprite;
pub use hand::compute_skinning_matrices;
pub use table::build_table_assets;

use crate::pack::Assets;
use crate::pack::presets::builtin_asset_id;
use crate::table::Sprite;

/// Generates every asset that is independent of the game. Images are painted on two additional threads.
pub fn generate_builtin_assets() -> Assets {
    std::thread::scope(|scope| {
        let images = scope.spawn(|| {
            let named = textures::generate_images()
                .into_iter()
                .chain([("marks", decal_atlas::generate_atlas())])
                .chain(boards::generate_images());
            named.map(|(name, image)| (builtin_asset_id(name), image)).collect::<Vec<_>>()
        });
        let sheet = scope.spawn(cards::generate_sheet);
        let mut assets = Assets::default();
        let models = pieces::build_models()
            .into_iter()
            .chain(dice::build_models())
            .chain([room::build_model()])
            .chain(head::build_models());
        assets.models.extend(models.map(|(name, parts)| (builtin_asset_id(&name), parts)));
        for part in assets.models.values_mut().flatten() {
            part.lods = part.generate_lods();
        }
        assets.models.extend(hand::build_models().map(|(name, parts)| (builtin_asset_id(&name), parts)));
        match images.join() {
            Ok(images) => assets.images.extend(images),
            Err(_) => tracing::info!("the thread that generates the built-in textures panicked"),
        }
        match sheet.join() {
            Ok(sheet) => assets.images.extend([(Sprite::STANDARD_SHEET, sheet)]),
            Err(_) => tracing::info!("the thread that generates the card sheet panicked"),
        }
        assets
    })
}
