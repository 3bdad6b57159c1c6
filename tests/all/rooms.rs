//! A pack's decor, table model, sky and lights, and the containers that display their contents.

use crate::support::files::create_glb;
use crate::support::{create_baize_command, write_file, write_pack, xyz};
use baize::pack::Pack;
use baize::pack::presets::find_preset;
use baize::protocol::{decode_message, encode_message};
use baize::table::{METERS_PER_FOOT, Prop, SceneEnvironment, Visual};
use glam::{Vec3, vec3};
use serde_json::{Value, json};
use tempfile::TempDir;

/// Writes a pack with `scene`, a cube that is centered at (0, 3, -2), and a floor whose top is at its origin.
fn write_room(scene: &Value) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    write_pack(directory.path(), scene);
    write_file(directory.path(), "cube.glb", create_glb(&[([0.0, 3.0, -2.0], [1.0; 3])]));
    write_file(directory.path(), "floor.glb", create_glb(&[([0.0, -4.0, 0.0], [60.0, 8.0, 60.0])]));
    let parts = json!({ "parts": [{ "model": "cube.glb", "position": xyz(1.0, 0.0, 0.0) }] });
    write_file(directory.path(), "set.assembly.json", parts.to_string());
    directory
}

fn load_environment(scene: &Value) -> SceneEnvironment {
    Pack::open(write_room(scene).path()).unwrap().game.scene().environment.clone()
}

#[track_caller]
fn assert_center_feet(prop: &Prop, expected: Vec3) {
    let center = prop.pose.position / METERS_PER_FOOT;
    assert!(center.abs_diff_eq(expected, 1e-3), "the center is {center}, and {expected} is expected");
}

#[test]
fn decor_and_assemblies_stand_at_their_own_origin() {
    let place = |path| json!({ "modelPath": path, "position": xyz(10.0, -1.0, 0.0), "rotation": xyz(0.0, 90.0, 0.0), "scale": xyz(2.0, 2.0, 2.0) });
    let environment =
        load_environment(&json!({ "roomPack": { "decor": [place("cube.glb"), place("set.assembly.json")] } }));
    assert_center_feet(&environment.room_props[0], vec3(6.0, 5.0, 0.0));
    assert_center_feet(&environment.room_props[1], vec3(6.0, 5.0, -2.0));
}

#[test]
fn a_table_model_stands_at_its_own_origin_unless_that_is_beside_the_surface() {
    for (offset, expected) in [(xyz(0.0, -2.0, 2.0), vec3(0.0, 1.0, 0.0)), (xyz(0.0, 0.5, 0.0), vec3(0.0, 1.0, 0.0))] {
        let surface = json!({ "surfaceY": 1.5, "halfX": 0.5, "halfZ": 0.5 });
        let table = json!({ "surface": surface, "model": { "modelPath": "cube.glb", "offset": offset } });
        assert_center_feet(&load_environment(&json!({ "tablePack": table })).table_prop.unwrap(), expected);
    }
}

#[test]
fn the_sky_encloses_distant_decor() {
    let decor = json!([{ "modelPath": "cube.glb", "position": xyz(1500.0, 0.0, 0.0) }]);
    let environment = load_environment(&json!({ "roomPack": { "decor": decor } }));
    assert!(environment.room_props.last().unwrap().size.x / 2.0 > 1501.0 * METERS_PER_FOOT);
}

#[test]
fn a_light_shines_only_on_its_layers_and_reaches_guests() {
    let create_light =
        |color, layer| json!({ "type": "directional", "color": color, "intensity": 1, "layers": [layer] });
    let environment = load_environment(&json!({
        "roomPack": { "decor": [{ "modelPath": "cube.glb" }] },
        "room": { "lights": [create_light("#ff0000", "scene"), create_light("#0000ff", "game")] },
    }));
    assert_eq!(environment.lighting.sun_color.normalize(), Vec3::Z);
    assert_eq!(environment.room_lighting.unwrap().sun_color.normalize(), Vec3::X);
    for environment in [environment, SceneEnvironment::default()] {
        assert_eq!(decode_message::<SceneEnvironment>(&encode_message(&environment)).unwrap(), environment);
        assert_eq!(serde_json::from_value::<SceneEnvironment>(json!(environment)).unwrap(), environment);
    }
}

#[test]
fn a_point_light_illuminates_the_middle_of_a_floor_and_not_the_table() {
    let light = json!({ "type": "point", "color": "#ff0000", "intensity": 2, "position": xyz(0.0, 2.0, -13.0), "range": 9,
        "falloffMode": "inverse-squared", "layers": ["scene"] });
    let directory = write_room(&json!({
        "environment": { "ambientColor": "#202020" },
        "roomPack": { "decor": [{ "modelPath": "floor.glb", "position": xyz(0.0, -0.95, 0.0) }] },
        "room": { "floor": { "hidden": true }, "lights": [light] },
    }));
    let output_path = directory.path().join("out.png");
    let mut command = create_baize_command(&["screenshot", "--width", "160", "--height", "90"]);
    assert!(command.arg(directory.path()).arg("--out").arg(&output_path).status().unwrap().success());
    let screenshot = image::open(&output_path).unwrap().into_rgb8();
    let is_red = |x, y| matches!(screenshot.get_pixel(x, y).0, [150..=255, 0..100, 0..100]);
    assert!(is_red(80, 18), "the floor behind the table is {:?}", screenshot.get_pixel(80, 18));
    assert!(!is_red(80, 55) && !is_red(2, 18), "the table and the distant floor are not lit");
}

#[test]
fn an_infinite_holder_displays_its_item_in_the_colors_of_the_presets() {
    let create_bag = |form| {
        let source = json!({ "ref": { "id": "go-piece-white" }, "definition": { "color": "#f0e0d0" } });
        json!({ "id": form, "kind": "bag", "position": xyz(0.0, 0.1, 0.0), "color": "#7257a6",
            "metadata": { "standardPresetId": "tray-square-deep" },
            "container": { "form": form, "infinite": true, "source": source } })
    };
    let directory = write_room(&json!({ "objects": [create_bag("holder"), create_bag("bag")] }));
    let game = Pack::open(directory.path()).unwrap().game;
    let find_appearance =
        |name: &str| game.entities().find(|entity| *entity.name == *name).unwrap().appearance().clone();
    std::assert_matches!(find_appearance("holder").visual, Visual::Holder { item, .. } if item.color == [0xf0, 0xe0, 0xd0]);
    std::assert_matches!(find_appearance("bag").visual, Visual::Model(_));
    assert_eq!(find_appearance("holder").color, find_preset("tray-square-deep").unwrap().appearance.color);
}
