//! Dice with models of their own: the value that is read is the one on the model's upper face.

use crate::support::files::{create_glb, encode_glb};
use crate::support::host_harness::HostHarness;
use crate::support::sim::SimHarness;
use crate::support::{create_baize_command, write_file, write_pack, xyz};
use baize::import::MANIFEST_FILE_NAME;
use baize::pack::Pack;
use baize::protocol::Intent;
use baize::table::{Appearance, Die, METERS_PER_FOOT, Player, Seat, Visual};
use glam::{Quat, Vec3};
use serde_json::{Value, json};
use tempfile::TempDir;

const WIDTH_FEET: f32 = 0.06;

/// Writes a pack with a die whose model is `model`. `metadata` is added to the die's.
fn write_die_pack(model: Vec<u8>, mut metadata: Value, rotation: Value) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    metadata["customModelAssetId"] = json!("die.glb");
    let die = json!({ "id": "die", "kind": "die", "position": xyz(0.0, 0.04, 0.0), "rotation": rotation, "metadata": metadata });
    write_pack(directory.path(), &json!({ "objects": [die] }));
    write_file(directory.path(), "die.glb", model);
    write_file(directory.path(), "die.meta.json", r#"{"originAuthored":true}"#);
    directory
}

fn load_appearance(directory: &TempDir) -> Appearance {
    Pack::open(directory.path()).unwrap().game.entities().next().unwrap().appearance().clone()
}

fn create_cube() -> Vec<u8> {
    create_glb(&[([0.0; 3], [WIDTH_FEET; 3])])
}

#[test]
fn every_shape_of_baked_die_is_read_by_its_atlas_and_recipe() {
    let model_rotation = Quat::from_scaled_axis(Vec3::new(0.4, -1.1, 0.7));
    for die in [Die::D4, Die::D6, Die::D8, Die::D10, Die::D12, Die::D20] {
        // The atlas has the faces in another order than the built-in die.
        let mut faces: Vec<_> = die.polyhedron().faces.iter().collect();
        faces.swap(0, 1);
        faces.rotate_left(1);
        let column_count = (faces.len() as f32).sqrt().ceil() as usize;
        let mut positions = Vec::new();
        let mut uvs = Vec::new();
        for (index, face) in faces.iter().enumerate() {
            let uv = [index % column_count, index / column_count].map(|cell| (cell as f32 + 0.5) / column_count as f32);
            for edge in face.vertices[1..].windows(2) {
                positions
                    .extend([face.vertices[0], edge[0], edge[1]].map(|corner| model_rotation * corner * WIDTH_FEET));
                uvs.extend([uv; 3]);
            }
        }
        let directory = write_die_pack(encode_glb(&positions, &uvs), json!({}), Value::Null);
        let recipe_faces: Vec<_> =
            (0..faces.len()).map(|index| json!({ "value": 100 + index, "content": "image" })).collect();
        write_file(directory.path(), "die.die.json", json!({ "faces": recipe_faces }).to_string());

        let appearance = load_appearance(&directory);
        let Visual::DieModel(model) = &appearance.visual else { panic!("{die}: {:?}", appearance.visual) };
        assert_eq!(appearance.die(), Some(die));
        assert!((appearance.size.x / METERS_PER_FOOT - WIDTH_FEET).abs() < 1e-4, "{die}: {}", appearance.size);
        let min = positions.iter().copied().reduce(Vec3::min).unwrap();
        let center = min.midpoint(positions.iter().copied().reduce(Vec3::max).unwrap());
        for position in &positions {
            let drawn = model.pose.transform_point((position - center) / WIDTH_FEET);
            assert!(die.polyhedron().vertices.iter().any(|vertex| vertex.distance(drawn) < 0.01), "{die}: {drawn}");
        }
        let result_direction = if die == Die::D4 { Vec3::NEG_Y } else { Vec3::Y };
        for (expected, face) in (100..).zip(faces) {
            let drawn_normal = (model.pose.rotation * model_rotation * face.normal).normalize();
            let rotation = Quat::from_rotation_arc(drawn_normal, result_direction);
            assert_eq!(appearance.read_die_value(rotation), Some(expected), "{die}");
        }
    }
}

#[test]
fn a_cube_with_a_face_layout_or_a_face_table_is_read_in_play() {
    let normals = Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]);
    let table: Vec<_> = normals
        .zip([0, 0, 7, 1, 2, 2])
        .map(|(normal, value)| json!({ "value": value, "normal": { "x": normal.x, "y": normal.y, "z": normal.z } }))
        .collect();
    for (metadata, rotation, expected) in [
        (json!({ "dieFaceLayout": "die-d6", "dieFaces": [] }), xyz(0.0, 0.0, 0.0), 6),
        (json!({ "dieFaceLayout": "die-d6" }), xyz(-90.0, 0.0, 0.0), 2),
        (json!({ "dieFaceLayout": "die-d6" }), xyz(0.0, 0.0, 90.0), 4),
        (json!({ "dieFaces": table }), xyz(0.0, 0.0, 0.0), 7),
    ] {
        let directory = write_die_pack(create_cube(), metadata.clone(), rotation.clone());
        let mut sim = SimHarness::open(directory.path().to_str().unwrap(), 1);
        sim.advance_time(1.5);
        assert_eq!(sim.query_object("host", "die")["value"], expected, "{metadata} at {rotation}");
    }
}

#[test]
fn a_model_whose_faces_are_unknown_has_no_value_and_is_reported() {
    for (metadata, expected) in [
        (json!({}), "it has neither dieFaces"),
        (json!({ "dieFaces": [{ "value": 1, "normal": xyz(0.0, 1.0, 0.0) }] }), "its 1 faces are not those of"),
        (json!({ "dieFaces": [{ "value": -1, "normal": xyz(0.0, 1.0, 0.0) }] }), "face 0 needs a whole `value`"),
    ] {
        let directory = write_die_pack(create_cube(), metadata, Value::Null);
        assert_eq!(load_appearance(&directory).read_die_value(Quat::IDENTITY), None);
        let output = create_baize_command(&["check"]).arg(directory.path()).output().unwrap();
        let report = String::from_utf8(output.stdout).unwrap();
        assert!(report.contains(&format!("the die has no value, as {expected}")), "{report}");
    }
}

#[test]
fn a_roll_from_the_menu_uses_the_dice_of_the_manifest() {
    let directory = write_die_pack(create_cube(), json!({}), Value::Null);
    write_pack(directory.path(), &json!({}));
    let manifest = json!({ "dice": [{ "id": "d6", "preset": "die-d6", "model": "die.glb" }] });
    write_file(directory.path(), MANIFEST_FILE_NAME, manifest.to_string());
    let mut harness = HostHarness::without_viewers(Pack::open(directory.path()).unwrap().game, 1);
    let viewer = harness.join_viewer(Player::new("roller", Some(Seat::Red)));
    harness.send_intent(viewer, Intent::RollDice { dice: vec![Die::D6, Die::D8] }).unwrap();
    harness.run_until_asleep();
    let find_die = |die| harness.host.table().entities().find(|entity| entity.appearance().die() == Some(die)).unwrap();
    std::assert_matches!(find_die(Die::D8).appearance().visual, Visual::Die { .. });
    let d6 = find_die(Die::D6);
    let Visual::DieModel(model) = &d6.appearance().visual else { panic!("{:?}", d6.appearance().visual) };
    let up = (d6.pose.rotation * model.pose.rotation).inverse() * Vec3::Y;
    let normals = [Vec3::NEG_Y, Vec3::Z, Vec3::NEG_X, Vec3::X, Vec3::NEG_Z, Vec3::Y];
    let expected = (1..).zip(normals).find(|(_, normal)| normal.dot(up) > 0.9).unwrap().0;
    assert_eq!(d6.die_result.value(), Some(expected));
}
