//! Opening packs from zips and directories, rejecting invalid ones, and importing rooms, tables and materials.

use crate::support::files::{create_glb, create_png, create_zip};
use crate::support::sim::SimHarness;
use crate::support::{create_baize_command, write_file, write_pack, xyz};
use baize::import::MANIFEST_FILE_NAME;
use baize::pack::{Pack, SharedFiles};
use baize::table::Seat;
use serde_json::{Value, json};
use std::path::Path;

fn create_board_scene(image: &str) -> Value {
    json!({ "objects": [{ "id": "board", "kind": "board", "position": xyz(0.0, 0.01, 0.0), "metadata": { "boardImageUrl": image } }] })
}

/// Opens the pack at `path`. Returns the number of images that decode, and the warnings and errors, one per line.
fn decode_images(path: &Path) -> (usize, String) {
    let (assets, mut warnings) = Pack::open(path).unwrap().into_assets();
    let mut decoded_count = 0;
    for source in assets.image_sources.values() {
        match source.decode() {
            Ok(_) => decoded_count += 1,
            Err(error) => warnings.push(error.to_string()),
        }
    }
    (decoded_count, warnings.join("\n"))
}

fn get_open_error(path: &Path) -> String {
    Pack::open(path).err().expect("the pack opened without an error").to_string()
}

#[test]
fn zips_from_github_windows_and_macos_open() {
    let directory = tempfile::tempdir().unwrap();
    let scene = format!("\u{feff}{:#}", create_board_scene("Art/Café.PNG")).replace('\n', "\r\n");
    let image = create_png(4, 4, |_, _| [9; 4]);
    let utf16_manifest: Vec<u8> = "\u{feff}{\"name\":\"Wide\"}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (root, image_path, manifest) in [
        ("", "Art/Café.PNG", &utf16_manifest[..]),
        ("game-main/", "art/café.png", b"{}"),
        ("Game\\", "art\\CAFÉ.png", b"{}"),
        ("Game/", "Art/Cafe\u{301}.PNG", b"{}"),
    ] {
        let names = [MANIFEST_FILE_NAME, "Setup.json", image_path].map(|name| format!("{root}{name}"));
        let ignored_path = format!("__MACOSX/{MANIFEST_FILE_NAME}");
        write_file(
            directory.path(),
            "game.zip",
            create_zip(&[
                (&ignored_path, b"\0"),
                (&names[0], manifest),
                (&names[1], scene.as_bytes()),
                (&names[2], &image),
            ]),
        );
        assert_eq!(decode_images(&directory.path().join("game.zip")), (1, String::new()), "{root}{image_path}");
    }
    write_pack(&directory.path().join("outer/inner"), &create_board_scene(".\\ART\\cafe\u{301}.png"));
    write_file(directory.path(), "outer/inner/art/Café.png", image);
    assert_eq!(decode_images(&directory.path().join("outer")), (1, String::new()));
}

#[test]
fn paths_symlinks_and_zip_entries_cannot_leave_the_pack() {
    let directory = tempfile::tempdir().unwrap();
    let pack = directory.path().join("pack");
    let secret = directory.path().join("secret.png");
    write_file(directory.path(), "secret.png", create_png(4, 4, |_, _| [9; 4]));
    write_pack(&pack, &json!({}));
    std::os::unix::fs::symlink(&secret, pack.join("link.png")).unwrap();
    std::os::unix::fs::symlink(directory.path(), pack.join("up")).unwrap();
    for path in [
        "../secret.png",
        "..\\secret.png",
        "link.png",
        "LINK.png",
        "up/secret.png",
        secret.to_str().unwrap(),
        "http://127.0.0.1:9/a.png",
    ] {
        write_pack(&pack, &create_board_scene(path));
        assert_eq!(decode_images(&pack).0, 0, "{path}");
        assert!(SharedFiles::from_pack(Pack::open(&pack).unwrap(), |_, _| None).unwrap().assets.is_empty());
    }
    for entry in ["../evil.png", "a/../../evil.png", "C:\\evil.png"] {
        write_file(directory.path(), "evil.zip", create_zip(&[(MANIFEST_FILE_NAME, b"{}"), (entry, b"")]));
        assert!(get_open_error(&directory.path().join("evil.zip")).contains("leads outside the pack"));
    }
}

#[test]
fn exceeding_a_limit_reports_that_limit() {
    let directory = tempfile::tempdir().unwrap();
    let pack = directory.path().join("pack");
    let zip_path = directory.path().join("bomb.zip");
    let mut bomb = create_zip(&[(MANIFEST_FILE_NAME, b"{}"), ("big.png", &[0; 64])]);
    let entry = bomb.windows(4).rposition(|signature| signature == b"PK\x01\x02").unwrap();
    // Overwrite the uncompressed size in the last central directory header.
    bomb[entry + 24..][..4].copy_from_slice(&0xf000_0000_u32.to_le_bytes());
    write_file(directory.path(), "bomb.zip", &bomb);
    assert!(get_open_error(&zip_path).contains("2 GiB"));
    write_file(directory.path(), "bomb.zip", &bomb[..bomb.len() / 2]);
    assert!(get_open_error(&zip_path).contains("not a whole zip"));

    write_pack(&pack, &create_board_scene("big.png"));
    write_file(&pack, "big.png", create_png(16_385, 1, |_, _| [0; 4]));
    assert!(decode_images(&pack).1.starts_with("big.png: an image may have at most 16384"));
    std::fs::File::create(pack.join("big.png")).unwrap().set_len(257 << 20).unwrap();
    assert!(decode_images(&pack).1.contains("256 MiB"));
    write_file(&pack, "setup.json", format!("{{\"objects\":[{{\"container\":{}", "[".repeat(100_000)));
    assert!(get_open_error(&pack).contains("recursion limit"));
}

#[test]
fn scene_errors_report_the_file_line_and_field() {
    let directory = tempfile::tempdir().unwrap();
    write_pack(directory.path(), &json!({}));
    let valid_object = r#"{ "id": "a", "kind": "die", "position": {}, "tags": null, "physics": null }"#;
    for (invalid_object, field) in [
        (r#"{ "id": "b", "kind": 7, "position": {} }"#, "objects[1].kind"),
        (r#"{ "id": "b", "kind": "die" }"#, "position"),
        (r#"{ "id": "a", "kind": "die", "position": {} }"#, "\"a\""),
        (r#"{ "id": "b", "kind": "die", "position": {}, "parentId": "c" }"#, "parentId"),
        (r#"{ "id": "b", "kind": "deck", "position": {}, "metadata": { "cards": [7] } }"#, "metadata.cards"),
    ] {
        write_file(
            directory.path(),
            "setup.json",
            format!("{{\r\n\"objects\": [\r\n{valid_object},\r\n{invalid_object}\r\n]}}"),
        );
        let message = get_open_error(directory.path());
        assert!(
            message.starts_with("setup.json: ") && message.contains("line 4") && message.contains(field),
            "{message}"
        );
    }
}

/// Runs `baize screenshot` on `game`. If `RIG_PICTURES` names a directory, also saves the image there as `name`.
fn take_screenshot(game: &Path, name: &str) -> image::RgbImage {
    let output_path = game.join("out.png");
    let arguments = [
        "screenshot",
        game.to_str().unwrap(),
        "--width",
        "320",
        "--height",
        "180",
        "--out",
        output_path.to_str().unwrap(),
    ];
    assert!(create_baize_command(&arguments).status().unwrap().success());
    let screenshot = image::open(&output_path).unwrap().into_rgb8();
    if let Ok(output_directory) = std::env::var("RIG_PICTURES") {
        screenshot.save(format!("{output_directory}/{name}.png")).unwrap();
    }
    screenshot
}

/// Counts the pixels whose red, green and blue are bright exactly where `bright_channels` is true.
fn count_pixels(screenshot: &image::RgbImage, bright_channels: [bool; 3]) -> usize {
    screenshot.pixels().filter(|pixel| pixel.0.map(|channel| channel > 110) == bright_channels).count()
}

/// Writes three packs: a game with a red piece, its yellow table, and its room with a green chest and a blue sky.
fn write_game_table_and_room_packs(directory: &Path) {
    let create_materials = |id: &str, props: Value| json!([{ "id": id, "props": props }]);
    let meta = r#"{"materialSlots":{"Paint":"paint"}}"#;
    let piece = json!({ "id": "piece", "kind": "token", "position": xyz(0.0, 2.0, 0.6), "scale": xyz(0.4, 0.4, 0.4),
        "color": "#ffffff", "materialSlots": { "Paint": "paint" }, "metadata": { "customModelAssetId": "box.glb" } });
    let pack_refs = json!([{ "packId": "oak", "role": "table" }, { "packId": "yard", "role": "room" }]);
    let hidden = json!({ "hidden": true });
    let walls = ["north", "east", "west"].map(|id| json!({ "id": id, "material": hidden }));
    let scenes = [
        (
            "game",
            "game",
            json!({ "packRefs": pack_refs, "objects": [piece], "materials": create_materials("paint", json!({ "diffuseMap": "paint.png" })) }),
            [255, 0, 0],
        ),
        (
            "oak",
            "table",
            json!({
                "materials": create_materials("paint", json!({ "diffuseMap": "paint.png" })),
                "tablePack": { "surface": { "surfaceY": 2.0, "halfX": 1.5, "halfZ": 1.5 },
                    "model": { "modelPath": "box.glb", "scale": xyz(3.0, 2.95, 3.0), "offset": xyz(0.0, -0.95, 0.0) } },
            }),
            [255, 255, 0],
        ),
        (
            "yard",
            "room",
            json!({
                "materials": create_materials("paint", json!({ "diffuse": "#00ff00" })),
                "environment": { "skyboxAssetId": "paint.png" },
                "room": { "floor": hidden, "walls": walls },
                "roomPack": { "decor": [{ "modelPath": "chest.assembly.json", "position": xyz(-11.0, -14.45, -21.0), "scale": xyz(3.0, 3.0, 3.0) }] },
            }),
            [0, 0, 255],
        ),
    ];
    for (id, role, scene, [r, g, b]) in scenes {
        let pack = directory.join(format!("{id}-main"));
        write_pack(&pack, &scene);
        write_file(&pack, MANIFEST_FILE_NAME, json!({ "id": id, "type": format!("{role}-pack") }).to_string());
        write_file(&pack, "box.glb", create_glb(&[([5.0; 3], [1.0; 3])]));
        write_file(&pack, "box.meta.json", meta);
        write_file(&pack, "chest.assembly.json", r#"{"parts":[{"model":"box.glb"}]}"#);
        write_file(&pack, "paint.png", create_png(8, 8, |_, _| [r, g, b, 255]));
    }
}

#[test]
fn referenced_table_and_room_packs_are_rendered() {
    let directory = tempfile::tempdir().unwrap();
    write_game_table_and_room_packs(directory.path());
    let game = directory.path().join("game-main");
    let screenshot = take_screenshot(&game, "furnished");
    for (subject, bright_channels) in [
        ("piece", [true, false, false]),
        ("table", [true, true, false]),
        ("decor", [false, true, false]),
        ("sky", [false, false, true]),
    ] {
        assert!(count_pixels(&screenshot, bright_channels) > 200, "the {subject} is not visible");
    }
    assert_eq!(
        SharedFiles::from_pack(Pack::open(&game).unwrap(), |_, _| None).unwrap().assets.len(),
        6,
        "the assets of all three packs are shared"
    );

    std::fs::remove_file(directory.path().join("oak-main/box.glb")).unwrap();
    std::fs::remove_dir_all(directory.path().join("yard-main")).unwrap();
    let output = create_baize_command(&["check", game.to_str().unwrap()]).output().unwrap();
    let is_usable = output.status.success();
    let message = String::from_utf8(output.stdout).unwrap();
    assert!(
        is_usable && message.contains("room pack yard") && message.contains("box.glb: the file is missing"),
        "{message}"
    );
    let mut sim = SimHarness::open(game.to_str().unwrap(), 1);
    sim.advance_time(1.0);
    assert!((sim.query_position("piece").y - 2.0).abs() < 0.005);
}

#[test]
fn surface_texture_is_visible_through_a_blended_material() {
    let directory = tempfile::tempdir().unwrap();
    let pane = json!({ "id": "pane", "kind": "custom", "locked": true, "position": xyz(0.0, 0.0, 0.6), "scale": xyz(0.8, 0.02, 0.8),
        "materialSlots": { "Paint": "glass" }, "metadata": { "customModelAssetId": "box.glb" } });
    let scene = json!({
        "objects": [pane],
        "environment": { "tableSurfaceTextureAssetId": "cloth.png" },
        "materials": [{ "id": "glass", "props": { "diffuse": "#ff0000", "blendType": "normal", "opacity": 0.5 } }],
        "seatZones": [{ "seat": "red", "label": { "position": xyz(0.0, 0.0, 1.4), "text": "White" } }],
    });
    write_pack(directory.path(), &scene);
    write_file(directory.path(), "box.glb", create_glb(&[([0.0, 0.5, 0.0], [1.0; 3])]));
    write_file(directory.path(), "cloth.png", create_png(8, 8, |_, _| [0, 0, 255, 255]));
    let screenshot = take_screenshot(directory.path(), "glass");
    assert!(
        count_pixels(&screenshot, [false, false, true]) > 5000 && count_pixels(&screenshot, [true, false, true]) > 500
    );
    assert_eq!(Pack::open(directory.path()).unwrap().game.scene().environment.seat_titles[&Seat::Red], "White");
}

#[test]
fn die_rests_inside_a_mesh_collider_and_pieces_under_the_table_are_lifted() {
    let directory = tempfile::tempdir().unwrap();
    let walls = [-0.5, 0.5].map(|x| ([x, 0.2, 0.0], [0.05, 0.4, 1.0]));
    write_file(directory.path(), "tray.glb", create_glb(&[([0.0, 0.02, 0.0], [1.0, 0.04, 1.0]), walls[0], walls[1]]));
    let tray = json!({ "id": "tray", "kind": "board", "position": xyz(0.0, 1.554, 0.0), "physics": { "bodyType": "static", "collisionShape": "mesh" },
        "metadata": { "customModelAssetId": "tray.glb" } });
    let die = json!({ "id": "die", "kind": "die", "position": xyz(0.1, 1.8, 0.1) });
    let button = json!({ "id": "button", "kind": "button", "locked": true, "position": xyz(1.0, 0.033, 0.0) });
    write_pack(
        directory.path(),
        &json!({ "packRefs": [{ "packId": "poker-table", "role": "table" }], "objects": [tray, die, button] }),
    );
    let mut sim = SimHarness::open(directory.path().to_str().unwrap(), 1);
    sim.advance_time(2.0);
    assert!(
        (sim.query_position("die").y - 1.62).abs() < 0.01 && (sim.query_position("button").y - 1.587).abs() < 0.001
    );
}
