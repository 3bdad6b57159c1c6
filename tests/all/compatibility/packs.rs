//! Every key of the pack format keeps its effect on the loaded game.

use super::golden::{assert_matches_golden, get_fixture_path, read_json_fixture, read_save_json, run_sim};
use baize::pack::{Pack, PackSummary};
use serde_json::json;
use std::path::Path;

/// Loads `packs/{pack}` with `options`, and compares the saved game with `games/{golden_name}.json`.
fn assert_loaded_game(pack: &str, options: &[&str], golden_name: &str) {
    let directory = tempfile::tempdir().unwrap();
    let save_path = directory.path().join("game.baize");
    let pack_path = get_fixture_path(&format!("packs/{pack}"));
    run_sim(&[&[pack_path.as_str()], options].concat(), &[json!({ "op": "save", "path": save_path })]);
    let [_, body] = read_save_json(&save_path);
    assert_matches_golden(&body["game"], &read_json_fixture(&format!("games/{golden_name}.json")), golden_name);
}

#[test]
fn scene_keys_keep_their_effect() {
    assert_loaded_game("scene", &[], "scene");
}

#[test]
fn table_and_room_pack_keys_keep_their_effect() {
    assert_loaded_game("environment", &[], "environment");
}

#[test]
fn variant_keys_keep_their_effect() {
    assert_loaded_game("variants", &[], "variants-base");
    assert_loaded_game("variants", &["--variant", "changed"], "variants-changed");
}

#[test]
fn manifest_keys_reach_the_library() {
    let listing = PackSummary::read(Path::new(&get_fixture_path("packs/variants"))).unwrap();
    assert_eq!(listing.id.as_deref(), Some("compatibility.variants"));
    assert_eq!(listing.name, "Variants");
    assert_eq!(listing.description, "A summary.");
    assert_eq!(listing.rules, "A description.");
    assert_eq!(listing.player_range, Some((2, 5)));
    assert_eq!(json!(listing.variants), json!([["plain", "Plain"], ["changed", "Changed"]]));
    assert!(listing.cover_image.is_some());
    assert!(listing.is_game);
    for expected in ["CC0-1.0", "Artwork", "Ada", "CC-BY-4.0", "https://example.org/art"] {
        assert!(listing.credits.contains(expected), "{expected:?} is not in {:?}", listing.credits);
    }
    assert!(!PackSummary::read(Path::new(&get_fixture_path("packs/room"))).unwrap().is_game);
}

#[test]
fn sound_set_keys_keep_their_effect() {
    let (assets, problems) = Pack::open(Path::new(&get_fixture_path("packs/scene"))).unwrap().into_assets();
    assert!(problems.is_empty(), "{problems:?}");
    let actual: Vec<_> =
        assets.sound_sets.iter().map(|set| json!([set.id, set.replaced_builtin, set.clips.len()])).collect();
    assert_eq!(actual, [json!([14_115_922_110_518_441_967_u64, ["metal", "drop"], 1])]);
}
