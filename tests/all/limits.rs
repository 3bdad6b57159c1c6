//! Each limit of `docs/limits.md` is enforced just past its value, under a cap on memory and CPU time. The scripts'
//! limits are in `script_limits`.

use crate::check_reports::create_modified_glb;
use crate::support::files::{create_glb, create_png, create_zip};
use crate::support::host_harness::{HostExt, HostHarness};
use crate::support::sim::{SimHarness, create_action_request, list_created_ids};
use crate::support::simulated_network::SimulatedNetwork;
use crate::support::{create_baize_command, write_file, write_pack, xyz};
use baize::import::MANIFEST_FILE_NAME;
use baize::protocol::{HistoryDirection, Intent, VoicePacket};
use baize::storage::{DiskCache, Storage};
use baize::table::{Action, ActorId, Die, Game, MAX_TOTAL_PIECES, Pose, RuleError};
use glam::{Vec3, vec3};
use serde_json::{Value, json};
use std::fs::File;
use std::path::Path;
use std::process::Command;

const MAX_MEMORY_KIB: usize = 768 << 10;
const MAX_CPU_SECONDS: usize = 60;
const CAPPED_VARIABLE: &str = "BAIZE_TEST_IS_CAPPED";

/// Runs the current test again in a capped process, whose children inherit the caps. Returns true in that process.
fn enter_capped_process() -> bool {
    if std::env::var_os(CAPPED_VARIABLE).is_some() {
        return true;
    }
    let output = Command::new("sh")
        .args(["-ec", &format!("ulimit -d {MAX_MEMORY_KIB}; ulimit -t {MAX_CPU_SECONDS}; exec \"$@\""), "sh"])
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap(), "--include-ignored"])
        .env(CAPPED_VARIABLE, "1")
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && text.contains("1 passed"), "{}: {text}", output.status);
    false
}

/// Asserts that `baize check` exits with `expected_code` for `pack`, and prints each of `expected_texts`.
#[track_caller]
fn assert_check(pack: &Path, expected_code: i32, expected_texts: &[&str]) {
    let output = create_baize_command(&["check", pack.to_str().unwrap()]).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(expected_code), "{text}");
    assert!(expected_texts.iter().all(|expected| text.contains(expected)), "{expected_texts:?}: {text}");
}

fn create_sparse_file(path: &Path, byte_count: u64) {
    File::create(path).unwrap().set_len(byte_count).unwrap();
}

fn place_object(id: &str, mut object: Value) -> Value {
    object["id"] = json!(id);
    object["position"] = xyz(0.0, 0.2, 0.0);
    object
}

/// Returns a bag of `count` pieces of `kind`.
fn create_bag(count: usize, kind: &str) -> Value {
    json!({ "kind": "bag", "stackCount": count, "container": { "source": { "definition": { "kind": kind } } } })
}

/// Returns a die inside `depth` bags.
fn create_nested_bags(depth: usize) -> Value {
    (0..depth).fold(json!({ "kind": "die" }), |item, _| json!({ "kind": "bag", "container": { "items": [item] } }))
}

#[test]
fn a_scene_past_a_limit_is_refused() {
    if !enter_capped_process() {
        return;
    }
    let directory = tempfile::tempdir().unwrap();
    let create_objects = |object: Value, count| json!({ "objects": vec![place_object("", object); count] });
    let repeat_empty = |count| vec![json!({}); count];
    let total_message = format!("the limit is {MAX_TOTAL_PIECES}");
    let bags_in_a_bag = json!({ "kind": "bag", "container": { "items": vec![create_bag(20_000, "die"); 2000] } });
    for (scene, expected_code, expected_text) in [
        (json!({ "objects": repeat_empty(20_001) }), 1, "at most 20000 pieces"),
        (create_objects(create_bag(20_000, "die"), 1), 0, " 0 problems"),
        (create_objects(create_bag(20_001, "die"), 1), 1, "at most 20000 items"),
        (create_objects(create_nested_bags(16), 1), 0, " 0 problems"),
        (create_objects(create_nested_bags(17), 1), 1, "at most 16 deep"),
        (create_objects(create_bag(20_000, "deck"), 1), 1, &total_message),
        (create_objects(create_bag(20_000, "die"), 2000), 1, &total_message),
        (create_objects(bags_in_a_bag, 1), 1, &total_message),
        (json!({ "tableZones": repeat_empty(1001) }), 1, "at most 1000 zones"),
        (json!({ "snapPoints": repeat_empty(100_001) }), 1, "at most 100000 snap points"),
        (json!({ "snapPointGrids": vec![json!({ "rows": 255, "cols": 255 }); 5000] }), 1, "at most 100000 snap points"),
        (json!({ "roomPack": { "decor": repeat_empty(5001) } }), 1, "at most 5000 props"),
        (json!({ "sceneScriptVars": (0..128).fold(json!(1), |inner, _| json!([inner])) }), 1, "recursion limit"),
    ] {
        write_pack(directory.path(), &scene);
        assert_check(directory.path(), expected_code, &[expected_text]);
    }
}

#[test]
fn a_pack_past_a_size_limit_is_refused() {
    if !enter_capped_process() {
        return;
    }
    let directory = tempfile::tempdir().unwrap();
    let pack = directory.path().join("pack");
    write_pack(&pack, &json!({}));
    create_sparse_file(&pack.join("setup.json"), (32 << 20) + 1);
    assert_check(&pack, 1, &["at most 32 MiB"]);
    create_sparse_file(&pack.join("setup.json"), (256 << 20) + 1);
    assert_check(&pack, 1, &["at most 256 MiB"]);
    create_sparse_file(&pack.join("setup.json"), 2 << 30);
    assert_check(&pack, 1, &["20000 files and 2 GiB"]);

    write_pack(&pack, &json!({}));
    for index in 0..19_999 {
        std::fs::hard_link(pack.join("setup.json"), pack.join(index.to_string())).unwrap();
    }
    assert_check(&pack, 1, &["20000 files and 2 GiB"]);
}

#[test]
#[ignore = "compresses 20,001 entries"]
fn a_zip_past_the_file_limit_is_refused() {
    if !enter_capped_process() {
        return;
    }
    let directory = tempfile::tempdir().unwrap();
    let names: Vec<String> = (0..20_000).map(|index| index.to_string()).chain([MANIFEST_FILE_NAME.into()]).collect();
    let entries: Vec<(&str, &[u8])> = names.iter().map(|name| (name.as_str(), &b"{}"[..])).collect();
    write_file(directory.path(), "pack.zip", create_zip(&entries));
    assert_check(&directory.path().join("pack.zip"), 1, &["20000 files and 2 GiB"]);
}

/// Returns the start of a Radiance image, which has its size in plain text.
fn create_image_header(width: u32, height: u32) -> Vec<u8> {
    format!("#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y {height} +X {width}\n").into_bytes()
}

/// Returns a silent WAV file of 8-bit mono samples at 48 kHz.
fn create_wav(sample_count: u32) -> Vec<u8> {
    let format = [16, 0x0001_0001, 48_000, 48_000, 0x0008_0001].map(u32::to_le_bytes);
    let samples = vec![128; sample_count as usize];
    let riff_length = (36 + sample_count).to_le_bytes();
    [&b"RIFF"[..], &riff_length, b"WAVEfmt ", format.as_flattened(), b"data", &sample_count.to_le_bytes(), &samples]
        .concat()
}

#[test]
fn media_past_a_limit_gets_a_placeholder() {
    if !enter_capped_process() {
        return;
    }
    let directory = tempfile::tempdir().unwrap();
    let create_nodes = |count: usize| {
        let nodes: Vec<Value> =
            (0..count).map(|index| if index == 0 { json!({ "mesh": 0 }) } else { json!({}) }).collect();
        create_modified_glb(&json!({ "nodes": nodes, "scenes": [{ "nodes": (0..count).collect::<Vec<_>>() }] }))
    };
    let accessor = json!({ "bufferView": 0, "componentType": 5126, "count": 6_000_003, "type": "VEC3", "min": [0, 0, 0], "max": [1, 1, 1] });
    let sets =
        json!([{ "name": "long", "variants": ["long.wav"] }, { "name": "many", "variants": vec!["long.wav"; 256] }]);
    for (path, bytes) in [
        (MANIFEST_FILE_NAME, json!({ "autoPlace": true, "soundSets": sets }).to_string().into_bytes()),
        ("boards/wide.png", create_png(16_385, 1, |_, _| [0; 4])),
        ("boards/large.png", create_image_header(10_000, 8001)),
        ("pieces/allowed.glb", create_nodes(10_000)),
        ("pieces/nodes.glb", create_nodes(10_001)),
        ("pieces/triangles.glb", create_modified_glb(&json!({ "accessors": [accessor, accessor] }))),
        ("long.wav", create_wav(30 * 48_000 + 2)),
    ] {
        write_file(directory.path(), path, bytes);
    }
    let expected_texts = [
        "wide.png: an image may have at most 16384 pixels a side",
        "large.png: an image may have at most 16384 pixels a side and 80000000",
        "nodes.glb: a model may have at most 10000 nodes",
        "triangles.glb: a model may have at most 2000000 triangles",
        "a sound may last 30 s",
        "at most 256 sounds",
        " 6 problems",
    ];
    assert_check(directory.path(), 0, &expected_texts);
}

#[test]
#[ignore = "parses 5 million triangles, for about a minute"]
fn models_past_the_total_triangle_limit_get_a_placeholder() {
    let directory = tempfile::tempdir().unwrap();
    let glb = create_glb(&vec![([0.0; 3], [0.03; 3]); 138_889]);
    for name in ["a", "b", "c"] {
        write_file(directory.path(), &format!("pieces/{name}.glb"), &glb);
    }
    assert_check(directory.path(), 0, &["c.glb: a pack's models may have at most 5000000 triangles", " 1 problems"]);
}

#[test]
fn spawns_and_infinite_bags_stop_at_the_total_and_an_older_save_past_it_plays() {
    if !enter_capped_process() {
        return;
    }
    let mut table = SimHarness::open("empty", 1);
    let create_spawn = |id: &str, object: Value| json!({ "op": "spawn", "object": place_object(id, object) });
    let expected_text = format!("the limit is {MAX_TOTAL_PIECES}");
    // The infinite bag, its item, three copies of that and the filler leave room for one piece.
    let deck_count = (MAX_TOTAL_PIECES / 4 - 1) / 53;
    let supply = json!({ "kind": "bag", "container": { "infinite": true, "items": [create_bag(deck_count, "deck")] } });
    let filler_count = MAX_TOTAL_PIECES - 4 * (deck_count * 53 + 1) - 3;
    table.expect_ok(create_spawn("supply", supply));
    table.expect_ok(create_spawn("filler", create_bag(filler_count, "die")));
    let copies: Vec<String> =
        (0..3).flat_map(|_| list_created_ids(&table.apply_action("host", "supply", "draw"))).collect();
    table.expect_ok(create_spawn("last", json!({ "kind": "die" })));
    for request in [create_spawn("extra", json!({ "kind": "die" })), create_action_request("host", "supply", "draw")] {
        assert!(table.send_request(request)["error"].as_str().unwrap().contains(&expected_text));
    }
    let lines = table.add_table_script("world.log(await world.spawnObject({ kind: 'die', position: [0, 1, 0] }))");
    assert!(lines[0].contains(&expected_text) && lines[1] == "null", "{lines:?}");
    table.apply_action("host", "filler", "draw");
    table.apply_action("host", &copies[0], "delete");
    table.apply_action("host", "supply", "draw");

    let mut harness = HostHarness::from_bundled_game("empty");
    let bag = harness.spawn_object(place_object("bag", create_bag(13, "bag")));
    let mut text = serde_json::to_string(&harness.host.table().to_game()).unwrap();
    let item = r#"{"design":1,"face_down":false"#;
    text = text.replace(
        &format!("{item}}}"),
        &format!("{item},\"contents\":[{}]}}", vec![format!("{item}}}"); 20_000].join(",")),
    );
    let game: Game = serde_json::from_str(&text).unwrap();
    assert!(game.count_pieces() > MAX_TOTAL_PIECES);
    let mut harness = HostHarness::without_viewers(game, 1);
    assert_eq!(harness.host.apply_intent(ActorId::HOST, Intent::from_action(bag, Action::Draw)), Ok(()));
}

#[test]
fn handfuls_rolls_throws_people_and_undo_stop_at_their_limits() {
    if !enter_capped_process() {
        return;
    }
    let mut harness = HostHarness::from_bundled_game("empty");
    let position = |index: usize| vec3((index % 25) as f32 * 0.05, 0.01, (index / 25) as f32 * 0.05);
    let ids: Vec<_> =
        (0..501).map(|index| harness.spawn_preset("cube", Pose::from_position(position(index)))).collect();
    for intent in [Intent::Grab { hand: 0, ids: ids[..].into() }, Intent::RollDice { dice: vec![Die::D6; 501] }] {
        assert_eq!(harness.host.apply_intent(ActorId::HOST, intent), Err(RuleError::InvalidPieceCount));
    }
    let undo_count = (0..).take_while(|_| harness.host.step_history(HistoryDirection::Undo).is_ok()).count();
    assert_eq!((undo_count, harness.host.table().entities().count()), (200, 301));
    harness.throw_pieces(0, &ids[..1], Pose::from_position(Vec3::Y * 0.3), Vec3::X * 15.5);
    assert!((harness.piece(ids[0]).velocity.length() - 15.0).abs() < 0.01);

    let mut table = SimHarness::open("empty", 1);
    for index in 0..16 {
        table.expect_ok(json!({ "op": "join", "peer": index.to_string() }));
    }
    assert!(table.expect_error(json!({ "op": "join", "peer": "extra" })).contains("at most 16 people"));
}

#[test]
fn names_requests_and_datagrams_of_a_guest_stop_at_their_limits() {
    if !enter_capped_process() {
        return;
    }
    let mut network = SimulatedNetwork::from_bundled_game("empty");
    network.conditions.loss_probability = 0.0;
    network.conditions.round_trip_seconds = 0.0;
    network.join_guest(1, &"n".repeat(21));
    network.join_guest(2, "Listener");
    assert!(network.table().players().values().any(|player| *player.name == "n".repeat(20)));

    for (request_count, is_refusal_expected) in [(110, false), (121, true)] {
        network.advance_time(3.1);
        network.guests[0].frame_events.rule_errors.clear();
        for _ in 0..request_count {
            network.send_intent(0, Intent::UntapAll);
        }
        network.advance_time(0.2);
        assert_eq!(network.guests[0].frame_events.rule_errors.contains(&RuleError::RateLimited), is_refusal_expected);
    }

    for sequence in 0..900 {
        network.guests[0].session.send_voice(VoicePacket(sequence, vec![0]));
        if sequence % 5 == 4 {
            network.tick();
        }
    }
    let packet_count = network.guests[1].received_voice_packets.len();
    assert!((240..=300).contains(&packet_count), "2 s at 120 a second and a burst of 60, but {packet_count} arrived");
}

#[test]
fn the_media_cache_is_evicted_past_its_limit() {
    let directory = tempfile::tempdir().unwrap();
    let cache = DiskCache { directory: directory.path().into(), ..Storage::from_default_directories().asset_cache };
    let count_entries = || directory.path().read_dir().unwrap().count();
    for (name, byte_count, expected_count) in [("a", 1 << 30, 1), ("b", 1 << 30, 2), ("c", 1, 2)] {
        create_sparse_file(&directory.path().join(name), byte_count);
        cache.evict_to_limit();
        assert_eq!(count_entries(), expected_count);
    }
}
