//! A seat is within reach of the game, and no script's panel covers its hand of cards.

use crate::support::client_harness::ClientHarness;
use crate::support::host_harness::HostExt;
use crate::support::{write_pack, xyz};
use baize::desktop::OrbitCamera;
use baize::draw::Quad;
use baize::input::SEATED_HEAD_POSE;
use baize::pack::Pack;
use baize::table::{Game, METERS_PER_FOOT, PieceKind, Seat};
use glam::{Vec3, Vec3Swizzles, vec3};
use serde_json::{Value, json};

/// Returns a game on a square table of `half_size` feet, with a deck at its center and the red seat `seat`.
fn create_game(half_size: f64, height: f64, seat: Value) -> Game {
    let directory = tempfile::tempdir().unwrap();
    let scene = json!({
        "tablePack": { "surface": { "surfaceY": height, "halfX": half_size, "halfZ": half_size } },
        "objects": [{ "id": "deck", "kind": "deck", "faceDown": true, "position": xyz(0.0, height + 0.03, 0.0) }],
        "seatZones": [seat],
    });
    write_pack(directory.path(), &scene);
    Pack::open(directory.path()).unwrap().game
}

fn create_seat_with_hand(z: f64) -> Value {
    json!({ "seat": "red", "zones": [{ "id": "hand", "type": "hand", "position": xyz(0.0, 0.0, z), "size": { "x": 1.6, "z": 0.5 } }] })
}

fn start_client(game: Game) -> ClientHarness {
    ClientHarness::new("empty", 72.0, |host_harness| host_harness.host.load_game(game))
}

#[test]
fn the_game_and_the_hand_are_within_reach_on_any_table() {
    let labeled_seat = json!({ "seat": "red", "label": { "position": xyz(0.0, 0.0, 5.5) } });
    let area_seat = json!({ "seat": "red", "zones": [{ "id": "a", "type": "area", "position": xyz(-1.0, 0.0, 0.0), "size": { "x": 0.5, "z": 0.5 } }] });
    for (half_size, height, seat) in [
        (1.4, 0.0, create_seat_with_hand(1.1)),
        (2.8, 1.8, create_seat_with_hand(2.5)),
        (2.3, 2.1, create_seat_with_hand(2.6)),
        (8.0, 3.5, create_seat_with_hand(1.5)),
        (6.0, 0.8, labeled_seat),
        (6.0, 0.8, area_seat),
    ] {
        let harness = start_client(create_game(half_size, height, seat.clone()));
        let scene = harness.client.replica.scene().unwrap();
        let transform = harness.client.placement.table_transform;
        let deck = transform.point_to_stage(harness.piece_position("deck"));
        assert!(
            deck.xz().length() < 0.86 && deck.z < -0.4 && (deck.y - 1.05).abs() < 0.03,
            "{seat}: the deck is at {deck}"
        );
        let center = scene.find_hand_zone(Seat::Red).unwrap().1.footprint.center;
        let hand = transform.point_to_stage(vec3(center.x, scene.surface.height, center.y));
        assert!((-0.4..-0.28).contains(&hand.z) && hand.x.abs() < 0.01, "{seat}: the hand is at {hand}");
    }
}

#[test]
fn a_table_that_is_within_reach_stays_at_life_size() {
    let game = create_game(1.4, 0.0, create_seat_with_hand(1.1));
    assert!((game.scene().seats[0].edge_position.y - 1.4 * METERS_PER_FOOT).abs() < 1e-3);
    assert_eq!(start_client(game).client.placement.table_transform.scale, 1.0);
}

#[test]
fn a_name_plate_has_its_authored_color_and_its_area_if_that_is_on_the_table() {
    for (z, is_on_table) in [(1.0, true), (1.7, false)] {
        let label = json!({ "position": xyz(0.0, 0.0, z), "size": { "width": 1.2, "height": 0.35 } });
        let game = create_game(1.4, 0.0, json!({ "seat": "red", "color": "#010203", "label": label }));
        let style = game.scene().environment.get_seat_style(Seat::Red);
        assert_eq!(style.color, Some([1, 2, 3]));
        assert_eq!(style.name_plate.is_some(), is_on_table);
    }
}

/// Returns whether the ray from `eye` through `point` hits `quad`.
fn is_covered_by_quad(point: Vec3, eye: Vec3, quad: &Quad) -> bool {
    let normal = quad.half_x_axis.cross(quad.half_y_axis);
    let fraction = (quad.center - eye).dot(normal) / (point - eye).dot(normal);
    let offset = eye.lerp(point, fraction) - quad.center;
    fraction > 0.0
        && [quad.half_x_axis, quad.half_y_axis].iter().all(|axis| offset.dot(*axis).abs() < axis.length_squared())
}

/// `deal_statement` puts the card `index` of `deck` in red's hand zone. `fan_card_count` of the 14 must join the fan.
fn assert_no_panel_covers_the_cards(deal_statement: &str, fan_card_count: usize) {
    let panels_source = "for (const region of ['lower', 'lower-end', 'sheet', 'end']) {
            for (const id of ['a', 'b']) ui.show({ id: region + id, kind: 'status', text: 'word '.repeat(region == 'end' ? 90 : 20), placement: { region } });
        }";
    let source = format!(
        "{panels_source}
        world.getObjectById('deck').then(async (deck) => {{ for (let index = 0; index < 14; index++) {{ {deal_statement} }} }});"
    );
    for is_flat_screen in [true, false] {
        let mut harness = start_client(create_game(2.8, 1.8, create_seat_with_hand(2.2)));
        harness.input.head = if is_flat_screen { OrbitCamera::default().to_eye(1.78).pose } else { SEATED_HEAD_POSE };
        harness.client.fixed_head = is_flat_screen.then_some(SEATED_HEAD_POSE);
        harness.client.recenter();
        harness.host_harness.host.add_script(&source, None);
        harness.advance_time(1.5);
        let client = &harness.client;
        assert_eq!(
            (client.replica.local_hand_cards().count(), client.replica.script_ui.panels.len()),
            (fan_card_count, 8)
        );
        let cards = client.replica.pieces().filter(|piece| piece.kind() == PieceKind::Card);
        assert_eq!(cards.clone().count(), 14);
        let eye = client.placement.table_transform.pose_to_table(harness.input.head).position;
        for card in cards {
            for corner in [vec3(-0.5, 0.0, -0.5), vec3(0.5, 0.0, -0.5), vec3(-0.5, 0.0, 0.5), vec3(0.5, 0.0, 0.5)] {
                let point = card.render_pose.transform_point(corner * card.size());
                let is_covered = client.draw_list.panels.iter().any(|quad| is_covered_by_quad(point, eye, quad));
                assert!(!is_covered, "a panel covers {point}; flat screen: {is_flat_screen}");
            }
        }
    }
}

#[test]
fn no_script_panel_covers_the_hand() {
    assert_no_panel_covers_the_cards("await deck.dealTo({ seat: 'red' });", 14);
}

#[test]
fn no_script_panel_covers_a_row_of_cards_in_the_hand_zone() {
    let statement =
        "const card = await deck.drawCard(); card.setPosition([index * 0.1 - 0.65, 1.81, 2.2]); card.lock();";
    assert_no_panel_covers_the_cards(statement, 0);
}
