//! Levels of detail are generated in the background and cached, and a room of many models is merged.

use super::builder::create_ring;
use baize::pack::{Assets, MeshPart, compute_merged_decor_id};
use baize::storage::DiskCache;
use baize::table::{AssetId, Pose, Prop};
use baize::texture::TextureEncoding;
use baize::texture::streamer::TextureStreamer;
use glam::Vec3;

const RING: AssetId = AssetId(1);

fn create_game_assets() -> Assets {
    Assets { models: [(RING, create_ring().parts)].into(), is_new_game: true, ..Assets::default() }
}

fn count_levels(assets: &Assets) -> usize {
    assets.models[&RING][0].lods.render_levels.len()
}

#[test]
fn a_model_is_drawn_before_its_levels_exist_and_with_them_once_they_are_cached() {
    let directory = tempfile::tempdir().unwrap();
    let cache = DiskCache { directory: directory.path().into(), max_bytes: 1 << 20 };
    let mut streamer = TextureStreamer::new(TextureEncoding::Rgba, Some(cache));
    assert_eq!(count_levels(&streamer.add_assets(create_game_assets())), 0);
    let level_count = count_levels(&streamer.process_batch().unwrap());
    assert!(level_count > 0 && streamer.process_batch().is_none());
    assert_eq!(streamer.clone_models()[&RING][0].lods.render_levels.len(), level_count);

    assert_eq!(count_levels(&streamer.add_assets(create_game_assets())), level_count);
    assert!(!streamer.has_pending_models());
}

#[test]
fn the_levels_of_a_previous_game_are_discarded() {
    let mut streamer = TextureStreamer::new(TextureEncoding::Rgba, None);
    streamer.add_assets(create_game_assets());
    assert_eq!(streamer.add_assets(Assets { is_new_game: true, ..Assets::default() }).evicted_ids, [RING]);
    assert!(streamer.process_batch().is_none());
}

/// Returns a room of `count` distinct models with `parts`, which stand in a row one metre apart.
pub(super) fn create_room_assets(parts: &[MeshPart], count: u64) -> Assets {
    let create_prop = |index| Prop {
        model: AssetId(index),
        pose: Pose::from_position(Vec3::X * index as f32),
        size: Vec3::splat(0.5),
        material_slots: Vec::new(),
    };
    Assets {
        models: (0..count).map(|index| (AssetId(index), parts.to_vec())).collect(),
        decor: Some((0..count).map(create_prop).collect()),
        ..Assets::default()
    }
}

#[test]
fn a_room_with_few_parts_is_not_merged() {
    let mut streamer = TextureStreamer::new(TextureEncoding::Rgba, None);
    streamer.add_assets(create_room_assets(&create_ring().parts, 2));
    assert!(!streamer.process_batch().unwrap().models.contains_key(&compute_merged_decor_id(RING)));
}
