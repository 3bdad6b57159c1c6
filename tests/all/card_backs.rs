//! A back for each card, and what a viewer learns from it.

use crate::support::files::create_png;
use crate::support::host_harness::{HostExt, HostHarness};
use crate::support::{write_file, write_pack, xyz};
use baize::pack::Pack;
use baize::protocol::{Intent, decode_message, encode_message};
use baize::table::{
    Action, ActionArguments, ActorId, Card, EntityId, Game, Player, Seat, Sprite, VisiblePiece, Visual,
};
use serde_json::{Value, json};

/// Returns a game with a face-down deck of the cards `0` to `3`, from the top. `fields` are added to its `customDeck`.
fn create_game(fields: Value, top_to_bottom: [&str; 4]) -> Game {
    let directory = tempfile::tempdir().unwrap();
    let cards: Vec<_> = (0..4).map(|index| json!({ "cardId": index.to_string(), "faceIndex": index })).collect();
    let mut deck = json!({ "face": { "texturePath": "face.png", "columns": 2, "rows": 2 }, "cards": cards });
    deck.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    let metadata = json!({ "customDeck": deck, "cards": top_to_bottom.map(|id| json!({ "cardId": id })) });
    let object = json!({ "id": "deck", "kind": "deck", "faceDown": true, "position": xyz(0.0, 0.01, 0.0), "metadata": metadata });
    write_pack(directory.path(), &json!({ "objects": [object] }));
    for name in ["face.png", "back.png", "extra.png"] {
        write_file(directory.path(), name, create_png(4, 4, |_, _| [9; 4]));
    }
    Pack::open(directory.path()).unwrap().game
}

fn create_unique_backs() -> Value {
    json!({ "uniqueBacks": true, "back": { "kind": "sheet", "texturePath": "back.png", "columns": 4, "rows": 1 } })
}

struct Fixture {
    harness: HostHarness,
    viewer: ActorId,
    deck: EntityId,
}

impl Fixture {
    fn new(game: Game) -> Self {
        let mut harness = HostHarness::without_viewers(game, 1);
        let viewer = harness.host.join(Player::new("viewer", Some(Seat::Red))).unwrap();
        Self { deck: harness.find_piece("deck"), harness, viewer }
    }

    fn apply_action(&mut self, action: Action) {
        let intent = Intent::Action { id: self.deck, action, arguments: ActionArguments::default() };
        self.harness.host.apply_intent(self.viewer, intent).unwrap();
    }

    fn view_piece(&self, id: EntityId) -> VisiblePiece {
        self.harness.host.table().view_piece(self.viewer, self.harness.piece(id)).unwrap()
    }

    fn get_visible_back(&self, id: EntityId) -> Sprite {
        let Visual::Card { back } = self.view_piece(id).appearance.visual else { panic!("{id:?} is not a card") };
        back
    }
}

#[test]
fn a_deck_shows_the_back_of_its_top_card_which_keeps_it_when_drawn() {
    let mut fixture = Fixture::new(create_game(create_unique_backs(), ["2", "0", "3", "1"]));
    let top_back = fixture.get_visible_back(fixture.deck);
    assert_eq!((top_back.cell_index, top_back.columns), (2, 4));
    fixture.apply_action(Action::Draw);
    assert_eq!(fixture.get_visible_back(fixture.deck).cell_index, 0);
    let card = fixture.harness.host.table().entities().find(|entity| entity.id != fixture.deck).unwrap().id;
    assert_eq!(fixture.get_visible_back(card), top_back);
    assert_eq!(fixture.view_piece(card).view.card, None);
    for _ in 0..4 {
        fixture.apply_action(Action::Shuffle);
        let top_card = fixture.harness.piece(fixture.deck).data.contents.last().unwrap().card.clone().unwrap();
        assert_eq!(fixture.get_visible_back(fixture.deck).cell_index.to_string(), *top_card.id);
    }
}

#[test]
fn the_order_of_the_covered_cards_changes_nothing_that_a_viewer_receives() {
    for (is_flipped, orders) in
        [(false, [["2", "0", "3", "1"], ["2", "1", "0", "3"]]), (true, [["2", "0", "3", "1"], ["0", "3", "2", "1"]])]
    {
        let [first, second] = orders.map(|order| {
            let mut fixture = Fixture::new(create_game(create_unique_backs(), order));
            if is_flipped {
                fixture.apply_action(Action::Flip);
            }
            let VisiblePiece { appearance, view } = fixture.view_piece(fixture.deck);
            encode_message(&(appearance, view))
        });
        assert_eq!(first, second, "flipped: {is_flipped}");
    }
}

#[test]
fn each_form_of_back_selects_its_cell() {
    let sheet = |path| json!({ "texturePath": path, "columns": 2, "rows": 1 });
    let cards = |card: Value| json!([card, { "cardId": "0" }, { "cardId": "1" }, { "cardId": "2" }]);
    for (fields, expected_columns, expected_cell) in [
        (json!({ "uniqueBacks": true, "back": { "texturePath": "back.png" } }), 2, 3),
        (json!({ "uniqueBacks": true, "back": sheet("back.png"), "extraBackSheets": [sheet("extra.png")] }), 2, 1),
        (json!({ "uniqueBacks": true, "back": { "kind": "single", "texturePath": "back.png" } }), 1, 0),
        (json!({ "uniqueBacks": false, "back": sheet("back.png") }), 2, 0),
        (
            json!({ "uniqueBacks": true, "back": sheet("back.png"), "cards": cards(json!({ "cardId": "3", "backIndex": 1 })) }),
            2,
            1,
        ),
        (json!({ "cards": cards(json!({ "cardId": "3", "backAssetPath": "extra.png" })) }), 1, 0),
    ] {
        let fixture = Fixture::new(create_game(fields.clone(), ["3", "0", "1", "2"]));
        let back = fixture.get_visible_back(fixture.deck);
        assert_eq!((back.columns, back.cell_index), (expected_columns, expected_cell), "{fields}");
    }
}

#[test]
fn a_card_keeps_its_back_in_a_save_and_on_the_network() {
    for back in [None, Some(Sprite::BLANK)] {
        let card = Card { id: "a".into(), label: "A".into(), face: None, text: None, back };
        assert_eq!(decode_message::<[Card; 2]>(&encode_message(&[&card, &card])).unwrap()[1], card);
        assert_eq!(serde_json::from_value::<Card>(json!(card)).unwrap(), card);
    }
}

#[test]
fn a_card_of_the_catalogue_has_the_back_image_of_its_pack() {
    let directory = tempfile::tempdir().unwrap();
    let metadata =
        json!({ "cards": [{ "cardId": "a" }, { "cardId": "b" }], "cardSource": { "source": { "kind": "mod" } } });
    let object = json!({ "id": "deck", "kind": "deck", "faceDown": true, "position": xyz(0.0, 0.01, 0.0), "metadata": metadata });
    write_pack(directory.path(), &json!({ "objects": [object] }));
    write_file(directory.path(), "art/card-back.png", create_png(4, 4, |_, _| [9; 4]));
    let pack = Pack::open(directory.path()).unwrap();
    let fixture = Fixture::new(pack.game.clone());
    let (assets, _) = pack.into_assets();
    assert_eq!(assets.image_sources[&fixture.get_visible_back(fixture.deck).sheet].name, "art/card-back.png");
}
