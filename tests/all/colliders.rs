//! The colliders of imported models: their hollows, their accuracy, their centers of mass, and authored settings.
//!
//! Lengths are in millimetres, except in JSON.

mod geometry;
mod models;

use crate::support::host_harness::{HostExt, HostHarness};
use crate::support::{write_file, write_pack, xyz};
use baize::pack::Pack;
use baize::protocol::Intent;
use baize::table::{Action, CustomCollider, Game, PieceDefinition, PieceShape};
use glam::{Quat, Vec2, Vec3, Vec3Swizzles, vec2, vec3};
use models::{
    HOLE_SPACING, Triangles, create_arc, create_bowl, create_box, create_cup, create_dimpled_board, create_lathe,
    create_ring, create_sphere, create_tray, encode_model, reverse_winding, transform_model,
};
use serde_json::{Value, json};
use std::sync::Arc;

const MAX_PENETRATION: f32 = 0.5;

fn to_feet(millimeters: Vec3) -> Value {
    let feet = millimeters.as_dvec3() / 304.8;
    xyz(feet.x, feet.y, feet.z)
}

fn merge_fields(mut object: Value, fields: Value) -> Value {
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    object
}

/// Returns the object `model`, which uses `model.glb` and stands at the origin unless `fields` say otherwise.
fn create_model_object(fields: Value) -> Value {
    let metadata = json!({ "customModelAssetId": "model.glb" });
    merge_fields(
        json!({ "id": "model", "kind": "custom", "position": xyz(0.0, 0.0, 0.0), "metadata": metadata }),
        fields,
    )
}

/// Returns a built-in box or sphere that is `width` wide.
fn create_probe(id: &str, shape: &str, width: f32, position: Vec3) -> Value {
    let scale = to_feet(Vec3::splat(width));
    json!({ "id": id, "kind": "custom", "position": to_feet(position), "scale": scale, "physics": { "collisionShape": shape } })
}

/// Opens a pack of `objects` and `files`, and returns its game and its warnings.
fn open_pack(objects: &[Value], files: &[(&str, Vec<u8>)]) -> (Game, Vec<String>) {
    let directory = tempfile::tempdir().unwrap();
    write_pack(directory.path(), &json!({ "table": { "halfX": 2, "halfZ": 2, "surfaceY": 0 }, "objects": objects }));
    for (path, bytes) in files {
        write_file(directory.path(), path, bytes);
    }
    let pack = Pack::open(directory.path()).unwrap();
    (pack.game.clone(), pack.into_assets().1)
}

fn open_model(model: &Triangles, meta: Value, objects: &[Value]) -> Game {
    let files = [("model.glb", encode_model(model)), ("model.meta.json", meta.to_string().into_bytes())];
    let (game, warnings) = open_pack(objects, &files);
    assert_eq!(warnings, [""; 0]);
    game
}

fn settle_game(game: Game) -> HostHarness {
    let mut harness = HostHarness::new(game, 1);
    harness.run_until_asleep();
    harness
}

fn settle_model(model: &Triangles, objects: &[Value]) -> HostHarness {
    settle_game(open_model(model, json!({}), objects))
}

fn get_center(harness: &HostHarness, name: &str) -> Vec3 {
    harness.piece(harness.find_piece(name)).pose.position * 1e3
}

fn get_definition(game: &Game, name: &str) -> Arc<PieceDefinition> {
    game.entities().find(|entity| &*entity.name == name).unwrap().data.definition.clone()
}

fn load_definition(model: &Triangles, meta: Value, fields: Value) -> Arc<PieceDefinition> {
    get_definition(&open_model(model, meta, &[create_model_object(fields)]), "model")
}

fn count_hulls(definition: &PieceDefinition) -> usize {
    match &definition.physics.collider {
        Some(CustomCollider::Hulls(hulls)) => hulls.len(),
        _ => 0,
    }
}

/// Returns the height of the lowest vertex of `model`, which the piece `model` shows.
fn compute_lowest_height(harness: &HostHarness, model: &Triangles) -> f32 {
    let corners = model.as_flattened().iter().copied();
    let center = corners.clone().reduce(Vec3::min).unwrap().midpoint(corners.clone().reduce(Vec3::max).unwrap());
    let pose = harness.piece(harness.find_piece("model")).pose;
    corners.map(|corner| (pose.position * 1e3 + pose.rotation * (corner - center)).y).fold(f32::MAX, f32::min)
}

#[track_caller]
fn assert_near(actual: f32, expected: f32, tolerance: f32, context: &str) {
    assert!((actual - expected).abs() <= tolerance, "{context}: {actual} is not within {tolerance} of {expected}");
}

#[track_caller]
fn assert_upright(harness: &HostHarness, context: &str) {
    let tilt = harness.piece(harness.find_piece("model")).pose.up().angle_between(Vec3::Y).to_degrees();
    assert!(tilt < 1.0, "{context}: the model is tilted by {tilt} degrees");
}

#[test]
fn a_cube_rests_on_the_floor_of_a_hollow_whether_the_model_is_locked_or_loose() {
    let sheet = create_lathe(&[[0.0, 0.0], [25.0, 0.0], [35.0, 50.0]].map(Vec2::from), 24);
    let pillars =
        [create_box([-40.0, 0.0, -20.0], [-20.0, 40.0, 20.0]), create_box([20.0, 0.0, -20.0], [40.0, 40.0, 20.0])];
    let steps =
        [create_box([-20.0, 0.0, -20.0], [40.0, 10.0, 20.0]), create_box([20.0, 0.0, -20.0], [40.0, 40.0, 20.0])];
    let cases = [
        ("cup", create_cup(), 4.0),
        ("inside-out cup", reverse_winding(create_cup()), 4.0),
        ("single-sheet cup", sheet.clone(), 0.0),
        ("inside-out single-sheet cup", reverse_winding(sheet), 0.0),
        ("ring", create_ring(), 0.0),
        ("tray", create_tray(), 4.0),
        ("pillars", pillars.concat(), 0.0),
        ("steps", steps.concat(), 10.0),
    ];
    for (name, model, floor_height) in cases {
        for locked in [false, true] {
            let cube = create_probe("cube", "box", 16.0, vec3(2.0, floor_height + 30.0, 1.0));
            let harness = settle_model(&model, &[create_model_object(json!({ "locked": locked })), cube]);
            let context = format!("{name}, locked: {locked}");
            assert_near(get_center(&harness, "cube").y, floor_height + 8.0, MAX_PENETRATION, &context);
            assert_near(compute_lowest_height(&harness, &model), 0.0, MAX_PENETRATION, &context);
            assert_upright(&harness, &context);
        }
    }
}

#[test]
fn a_marble_rolls_to_the_bottom_of_a_loose_bowl() {
    let marble = create_probe("marble", "sphere", 16.0, vec3(20.0, 40.0, 5.0));
    let harness = settle_model(&create_bowl(12), &[create_model_object(json!({})), marble]);
    let distance = get_center(&harness, "marble").distance(get_center(&harness, "model").with_y(50.0));
    assert_near(distance, 45.0 - 8.0, 1.0, "the distance from the bowl's center of curvature");
    assert!(get_center(&harness, "marble").y < 15.0, "{}", get_center(&harness, "marble"));
    assert_upright(&harness, "bowl");
}

#[test]
fn marbles_sit_in_a_board_before_and_after_it_is_unlocked() {
    let holes: Vec<Vec2> =
        (0..9).map(|index| (vec2((index % 3) as f32, (index / 3) as f32) - 1.0) * HOLE_SPACING).collect();
    let board = json!({ "kind": "custom", "locked": true, "physics": { "collisionShape": "mesh" } });
    let mut objects = vec![create_model_object(board)];
    let create_marble = |hole: &Vec2| create_probe(&hole.to_string(), "sphere", 22.0, hole.extend(22.0).xzy());
    objects.extend(holes.iter().map(create_marble));
    let mut harness = settle_model(&create_dimpled_board(3), &objects);
    for (state, tolerance) in [("locked", MAX_PENETRATION), ("unlocked", 0.75)] {
        for hole in &holes {
            let center = get_center(&harness, &hole.to_string());
            assert_near(center.y, 21.0, tolerance, &format!("{state}, the height at {hole}"));
            assert_near(center.xz().distance(*hole), 0.0, 1.0, &format!("{state}, the offset from {hole}"));
        }
        if state == "locked" {
            harness.send_intent(0, Intent::from_action(harness.find_piece("model"), Action::Unlock)).unwrap();
            harness.run_until_asleep();
        }
    }
}

#[test]
fn flat_models_fall_to_the_table() {
    let quad = create_box([-20.0, 0.0, -20.0], [20.0, 0.0, 20.0]);
    let triangle = vec![[vec3(-20.0, 0.0, 0.0), vec3(0.0, 0.0, 30.0), vec3(25.0, 0.0, 0.0)]];
    let sloped = transform_model(triangle.clone(), |corner| Quat::from_rotation_x(0.5) * corner);
    let washer = create_lathe(&[vec2(30.0, 0.0), vec2(15.0, 0.0)], 16);
    for (name, model) in [("quad", quad), ("triangle", triangle), ("sloped", sloped), ("washer", washer)] {
        let harness = settle_model(&model, &[create_model_object(json!({ "position": xyz(0.0, 0.3, 0.0) }))]);
        assert_near(compute_lowest_height(&harness, &model), 0.0, MAX_PENETRATION, name);
    }
}

#[test]
fn a_model_with_an_overhang_stands_on_its_base() {
    let post = [create_box([-7.0, 0.0, -7.0], [7.0, 12.0, 7.0]), create_box([-2.0, 0.0, -2.0], [2.0, 60.0, 2.0])];
    let arm = create_box([0.0, 55.0, -1.0], [40.0, 57.0, 1.0]);
    let lamp_post = [post.concat(), arm.clone()].concat();
    let without_bottom = lamp_post.iter().copied().filter(|triangle| triangle.iter().any(|corner| corner.y > 0.0));
    let cases = [
        ("closed", lamp_post.clone(), json!({})),
        ("convex hull", lamp_post.clone(), json!({ "physics": { "collisionShape": "convexHull" } })),
        ("open below", without_bottom.collect(), json!({})),
        ("inside-out post", [reverse_winding(post.concat()), arm].concat(), json!({})),
    ];
    for (name, model, fields) in cases {
        let harness = settle_model(&model, &[create_model_object(fields)]);
        assert_upright(&harness, name);
        let piece = harness.piece(harness.find_piece("model"));
        let center_of_mass = (piece.data.definition.physics.center_of_mass.unwrap() + 0.5) * piece.size() * 1e3;
        // The volumes are 2,352, 960 and 160 cubic millimetres.
        assert!(center_of_mass.distance(vec3(7.9, 14.9, 7.0)) < 0.5, "{name}: {center_of_mass}");
    }
}

#[test]
fn a_sphere_rests_at_its_radius() {
    for radius in [6.0, 50.0] {
        let fields = json!({ "position": xyz(0.0, 0.3, 0.0), "rotation": xyz(100.0, 0.0, 20.0) });
        let harness = settle_model(&create_sphere(radius), &[create_model_object(fields)]);
        assert_near(get_center(&harness, "model").y, radius, MAX_PENETRATION, "the center's height");
    }
}

#[test]
fn no_model_rests_inside_the_table() {
    let egg = transform_model(create_lathe(&create_arc(vec2(0.0, 30.0), 30.0, [0.0, 1.0], 24), 32), |corner| {
        corner * vec3(1.0, 1.4, 0.7)
    });
    let cone = create_lathe(&[[0.0, 0.0], [40.0, 0.0], [0.0, 70.0]].map(Vec2::from), 64);
    for (name, model) in [("egg", egg), ("cone", cone), ("ring", create_ring()), ("tray", create_tray())] {
        for rotation in [xyz(100.0, 0.0, 20.0), xyz(170.0, 40.0, 0.0)] {
            let fields = json!({ "position": xyz(0.0, 0.35, 0.0), "rotation": rotation });
            let harness = settle_model(&model, &[create_model_object(fields)]);
            assert_near(compute_lowest_height(&harness, &model), 0.0, MAX_PENETRATION, name);
        }
    }
}

#[test]
fn only_a_hollow_that_a_piece_could_enter_is_decomposed() {
    let pawn =
        [[0.0, 0.0], [14.0, 0.0], [14.0, 6.0], [5.0, 14.0], [4.0, 32.0], [8.0, 40.0], [0.0, 48.0]].map(Vec2::from);
    for (name, profile) in [("pawn", &pawn[..]), ("pawn without a bottom", &pawn[1..])] {
        let definition = load_definition(&create_lathe(profile, 24), json!({}), json!({}));
        assert_eq!(definition.physics.collider, None, "{name}");
        assert!(matches!(&definition.appearance.shape, PieceShape::Hull(points) if points.len() < 100), "{name}");
    }
    let disc = create_lathe(&[[0.0, 0.0], [15.0, 0.0], [15.0, 5.0], [0.0, 5.0]].map(Vec2::from), 32);
    assert_eq!(load_definition(&disc, json!({}), json!({})).appearance.shape, PieceShape::Cylinder);
    let slab = create_box([0.0; 3], [90.0, 9.0, 90.0]);
    assert_eq!(load_definition(&slab, json!({}), json!({ "kind": "board" })).appearance.shape, PieceShape::Box);
    assert!((5..=20).contains(&count_hulls(&load_definition(&create_tray(), json!({}), json!({})))));
}

#[test]
fn copies_of_a_model_share_one_deterministic_collider() {
    let create_copy = |index: u32| create_model_object(json!({ "id": index.to_string(), "locked": index == 0 }));
    let objects: Vec<Value> = (0..50).map(create_copy).collect();
    let game = open_model(&create_cup(), json!({}), &objects);
    assert!(Arc::ptr_eq(&get_definition(&game, "0"), &get_definition(&game, "49")));
    assert_eq!(get_definition(&game, "0"), load_definition(&create_cup(), json!({}), json!({})));
    let save = serde_json::to_string(&game).unwrap();
    assert!(save.len() < 60_000, "{} bytes", save.len());
    assert_eq!(get_definition(&serde_json::from_str(&save).unwrap(), "0"), get_definition(&game, "0"));
}

#[test]
fn authored_settings_replace_the_automatic_collider() {
    let feet = |millimeters: f32| millimeters / 304.8;
    let with_entry = |entry: Value| json!({ "collider": { "mode": "custom", "entries": [entry] } });
    let with_physics = |physics: Value| json!({ "physics": physics });
    let lower_half = json!({ "size": to_feet(vec3(100.0, 15.0, 100.0)), "offset": to_feet(Vec3::Y * 7.5) });
    let sized_box = json!({ "collisionSize": lower_half["size"], "collisionOffset": lower_half["offset"] });
    let bounds = json!({ "collisionSize": to_feet(vec3(100.0, 30.0, 100.0)), "collisionOffset": xyz(0.0, feet(15.0).into(), 0.0) });
    let cylinder =
        json!({ "shape": "cylinder", "radius": feet(40.0), "height": feet(20.0), "offset": to_feet(Vec3::Y * 10.0) });
    let cases = [
        (json!({}), with_physics(json!({ "collisionShape": "box" })), 30.0),
        (json!({}), with_physics(json!({ "collisionShape": "convexHull" })), 30.0),
        (json!({}), with_physics(json!({ "collisionShape": "mesh" })), 4.0),
        (json!({}), with_physics(sized_box), 15.0),
        (json!({}), with_physics(bounds), 4.0),
        (json!({ "collisionShape": "box" }), json!({}), 30.0),
        (with_entry(json!({ "shape": "convexHull", "source": "render" })), json!({}), 30.0),
        (with_entry(merge_fields(lower_half, json!({ "shape": "box" }))), json!({}), 15.0),
        (with_entry(json!({ "shape": "mesh", "bakedPath": "baked.glb" })), json!({}), 9.0),
        (with_entry(json!({ "shape": "mesh", "bakedPath": "baked.glb" })), json!({ "locked": true }), 9.0),
        (with_entry(json!({ "shape": "convexHull", "bakedPath": "baked.glb" })), json!({}), 30.0),
    ];
    let baked = [create_tray(), create_box([-50.0, 0.0, -50.0], [50.0, 9.0, 50.0])].concat();
    for (meta, fields, expected_height) in cases {
        let context = format!("{meta} {fields}");
        let objects = [create_model_object(fields), create_probe("cube", "box", 16.0, vec3(1.0, 42.0, 2.0))];
        let meta = meta.to_string().into_bytes();
        let files = [
            ("model.glb", encode_model(&create_tray())),
            ("baked.glb", encode_model(&baked)),
            ("model.meta.json", meta),
        ];
        let (game, warnings) = open_pack(&objects, &files);
        assert_eq!(warnings, [""; 0], "{context}");
        assert_near(get_center(&settle_game(game), "cube").y, expected_height + 8.0, MAX_PENETRATION, &context);
    }
    let definition = load_definition(&create_tray(), with_entry(cylinder), json!({}));
    let Some(CustomCollider::Hulls(hulls)) = &definition.physics.collider else { panic!("expected the cylinder") };
    for point in hulls.concat().iter().map(|point| point * definition.appearance.size * 1e3) {
        assert_near(point.xz().length(), 40.0, 0.01, "the cylinder's radius");
        assert_near((point.y + 5.0).abs(), 10.0, 0.01, "the cylinder's half height");
    }
    let sphere = with_entry(json!({ "shape": "sphere", "radius": feet(5.0), "offset": to_feet(Vec3::Y * 5.0) }));
    let definition = load_definition(&create_box([-5.0, 0.0, -5.0], [5.0, 10.0, 5.0]), sphere, json!({}));
    assert_eq!((&definition.appearance.shape, &definition.physics.collider), (&PieceShape::Sphere, &None));
}

#[test]
fn an_invalid_authored_collider_is_reported_once_and_replaced() {
    let cases = [
        (json!([{ "shape": "cone" }]), r#"shape "cone" is not"#),
        (json!([{ "shape": "box" }]), "has no `size`"),
        (json!([{ "shape": "sphere", "radius": 1e30 }]), "extends beyond"),
        (json!(vec![json!({ "shape": "hull" }); 257]), "it has 257 colliders, and the limit is 256"),
    ];
    for (entries, expected) in cases {
        let meta = json!({ "collider": { "entries": entries } }).to_string().into_bytes();
        let objects = ["a", "b"].map(|id| create_model_object(json!({ "id": id })));
        let (game, warnings) =
            open_pack(&objects, &[("model.glb", encode_model(&create_tray())), ("model.meta.json", meta)]);
        assert!(matches!(&warnings[..], [warning] if warning.contains(expected)), "{warnings:?}");
        assert!(count_hulls(&get_definition(&game, "a")) > 1);
    }
}

#[test]
fn degenerate_models_open_and_stay_on_the_table() {
    let line = vec![[Vec3::ZERO, vec3(10.0, 10.0, 10.0), vec3(20.0, 20.0, 20.0)]];
    for model in [vec![[Vec3::ONE; 3]], line, create_box([0.0; 3], [0.01; 3])] {
        for physics in [json!({}), json!({ "collisionShape": "mesh" })] {
            let game = open_model(&model, json!({}), &[create_model_object(json!({ "physics": physics }))]);
            let mut harness = HostHarness::new(game, 1);
            let size = harness.piece(harness.find_piece("model")).size();
            for _ in 0..3 * 90 {
                harness.host.tick();
            }
            assert!(
                harness.host.is_at_rest(),
                "{model:?} of {size} with {physics}: {:?}",
                harness.piece(harness.find_piece("model"))
            );
            assert!(get_center(&harness, "model").length() < 50.0);
        }
    }
}
