//! Seeded random play with every intent, seat changes, departures, undo, load and host migration, in which no person may
//! learn a card that they have no right to.
//!
//! [`RandomGame`] keeps its own model of those rights, and checks every replica against it after each step. Each game is
//! then replayed with other values for the cards that one person never had a right to, and that person's bytes must not
//! change.

use crate::properties::{RandomStep, create_intent};
use crate::support::host_harness::HostExt;
use baize::app::ScriptBridge;
use baize::host::{AdminChange, Host, HostInput};
use baize::import::build_spawn_presets;
use baize::pack::Pack;
use baize::protocol::{
    AdminCommand, Avatar, EditCommand, HistoryDirection, Intent, Request, decode_message, encode_message,
};
use baize::replica::{FrameEvents, Replica};
use baize::table::{
    AccessPolicy, Action, ActionArguments, ActorId, Die, Entity, EntityId, Game, PanelInput, PieceData, PieceKind,
    Player, Pose, Region, ReleaseParameters, RuleError, Seat, TurnChange, UiControl,
};
use glam::{Quat, Vec3, vec3};
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

const PERSON_COUNT: usize = 4;
const STEP_COUNT: usize = 150;
const SEATS: [Seat; 4] = [Seat::Red, Seat::Blue, Seat::Green, Seat::Yellow];

#[derive(Default)]
struct Person {
    /// `None` while they are away.
    actor: Option<ActorId>,
    replica: Replica,
    received_bytes: Vec<u8>,
    /// The ids of the cards that they have had a right to see at any time.
    entitled_cards: BTreeSet<Arc<str>>,
}

struct RandomGame {
    host: Host,
    script_bridge: ScriptBridge,
    rng: ChaCha8Rng,
    people: [Person; PERSON_COUNT],
    host_index: usize,
    saved_game: Option<Game>,
    /// The person who last sat at each seat.
    last_occupants: BTreeMap<Seat, usize>,
    /// The person whom each piece was given to, by its id and its arrival in a hand. `None` once the host gave it away.
    hand_owners: BTreeMap<(EntityId, Seat), Option<usize>>,
    /// The pieces that were in each hand after the previous step.
    previous_hands: BTreeSet<(EntityId, Seat)>,
    /// The names of the intents that were sent, and of the other events that occurred.
    coverage: BTreeSet<String>,
}

fn reload_game(game: &Game) -> Game {
    serde_json::from_str(&serde_json::to_string(game).unwrap()).unwrap()
}

fn collect_card_ids(data: &PieceData, ids: &mut Vec<Arc<str>>) {
    ids.extend(data.card.iter().map(|card| card.id.clone()));
    for item in data.contents.iter() {
        collect_card_ids(item, ids);
    }
}

impl RandomGame {
    fn play(game: Game, seed: u64) -> Self {
        let mut random_game = Self {
            host: Host::new(game, build_spawn_presets(), [seed as u8; 32]),
            script_bridge: ScriptBridge::new(None, false),
            rng: ChaCha8Rng::seed_from_u64(seed),
            people: Default::default(),
            host_index: 0,
            saved_game: None,
            last_occupants: BTreeMap::new(),
            hand_owners: BTreeMap::new(),
            previous_hands: BTreeSet::new(),
            coverage: BTreeSet::new(),
        };
        for index in 0..PERSON_COUNT - 1 {
            random_game.join(index, None);
        }
        for _ in 0..STEP_COUNT {
            random_game.run_step();
        }
        random_game
    }

    fn join(&mut self, index: usize, preferred_seat: Option<Seat>) {
        let mut player = Player {
            is_host: index == self.host_index,
            device_tag: index as u64 + 1,
            ..Player::new(&format!("p{index}"), None)
        };
        player.seat = self.host.table().choose_seat(&player, preferred_seat);
        self.people[index].actor = Some(self.host.join(player).unwrap());
        self.people[index].replica = Replica::default();
        self.flush_and_check(false);
    }

    /// Runs the scripts, updates the replicas and checks them. `is_restored` is set after an undo or a load.
    fn flush_and_check(&mut self, is_restored: bool) {
        self.script_bridge.run_until_idle(&mut self.host, None);
        let journal = self.host.flush_updates(|actor, update| {
            let person = self.people.iter_mut().find(|person| person.actor == Some(actor)).unwrap();
            if update.errors.iter().any(|error| matches!(error, RuleError::SeatReserved(_))) {
                self.coverage.insert("reserved seat".into());
            }
            let bytes = encode_message(&update);
            person.replica.apply_update(decode_message(&bytes).unwrap(), 0.0, &mut FrameEvents::default());
            person.received_bytes.extend(bytes);
        });
        self.update_hand_owners(is_restored || journal.log.iter().any(|line| line.ends_with("did a move")));
        for index in 0..PERSON_COUNT {
            self.check_replica(index);
        }
    }

    fn find_hand_seat(&self, entity: &Entity) -> Option<Seat> {
        self.host.table().scene().zones[entity.hand_zone?].owner
    }

    fn update_hand_owners(&mut self, is_restored: bool) {
        let table = self.host.table();
        for (index, person) in self.people.iter().enumerate() {
            if let Some(seat) = person.actor.and_then(|actor| table.seat_of(actor)) {
                self.last_occupants.insert(seat, index);
            }
        }
        let hands: BTreeSet<_> =
            table.entities().filter_map(|entity| Some((entity.id, self.find_hand_seat(entity)?))).collect();
        for key @ (_, seat) in hands.difference(&self.previous_hands) {
            if !is_restored || !self.hand_owners.contains_key(key) {
                let is_bot = table.state().bots.contains_key(seat);
                self.hand_owners.insert(*key, self.last_occupants.get(seat).copied().filter(|_| !is_bot));
                self.coverage.insert("hand".into());
            }
        }
        self.previous_hands = hands;
    }

    /// The test's own statement of who may see the face of a card, or the top card of a deck.
    fn may_see_face(&self, index: usize, actor: ActorId, entity: &Entity) -> bool {
        let player = &self.host.table().players()[&actor];
        let is_revealed = entity.shown_to_all || (entity.revealed_to.is_some() && entity.revealed_to == player.team);
        let is_visible_side = !entity.data.face_down || entity.kind() == PieceKind::Card;
        match (entity.held, self.find_hand_seat(entity)) {
            _ if is_revealed => true,
            (Some((held, _)), _) if held.hand_id.actor == actor => is_visible_side,
            (Some((_, origin)), _) => !origin.is_private && !entity.data.face_down,
            (None, Some(seat)) => is_visible_side && self.is_hand_owner(index, actor, entity.id, seat),
            (None, None) => {
                let is_screened =
                    |region: &Region| matches!(region, Region::Screen(seat) if player.seat != Some(*seat));
                !entity.data.face_down && !entity.regions.iter().any(is_screened)
            }
        }
    }

    fn is_hand_owner(&self, index: usize, actor: ActorId, id: EntityId, seat: Seat) -> bool {
        self.host.table().seat_of(actor) == Some(seat)
            && self.hand_owners[&(id, seat)].is_none_or(|owner| owner == index)
    }

    /// The test's own statement of who may have a peek or a search open on `pile`.
    fn may_inspect(&self, index: usize, actor: ActorId, pile: &Entity) -> bool {
        let table = self.host.table();
        let is_others_seat = |seat| table.seat_of(actor) != Some(seat) && table.occupant_name(seat).is_some();
        pile.data.definition.access_policy != AccessPolicy::Nobody
            && pile.holder().is_none_or(|holder| holder == actor)
            && self.find_hand_seat(pile).is_none_or(|seat| self.is_hand_owner(index, actor, pile.id, seat))
            && (table.is_host(actor) || pile.holder().is_some() || !pile.owner.is_some_and(is_others_seat))
    }

    fn check_replica(&mut self, index: usize) {
        let Some(actor) = self.people[index].actor else { return };
        let mut entitled = Vec::new();
        for piece in self.people[index].replica.pieces() {
            let entity = &self.host.table()[piece.id];
            let known = piece.view.card.iter().chain(piece.view.items.iter().map(|item| &item.card));
            let known: Vec<Arc<str>> = known.map(|card| card.id.clone()).collect();
            let is_allowed = match piece.view.inspection {
                Some(_) => self.may_inspect(index, actor, entity),
                None => known.is_empty() || (known.len() == 1 && self.may_see_face(index, actor, entity)),
            };
            assert!(is_allowed, "p{index} knows {known:?} of {entity:#?}\n{:#?}", self.people[index].replica.log);
            entitled.extend(known);
        }
        self.people[index].entitled_cards.extend(entitled);
    }

    /// Sends `intent` as the person `index`, and checks that it took nothing from another person's hand.
    fn send_intent(&mut self, index: usize, intent: Intent) {
        let Some(actor) = self.people[index].actor else { return };
        let name = format!("{intent:?}");
        self.coverage.insert(name.chars().take_while(char::is_ascii_alphabetic).collect());
        let is_piece_intent =
            matches!(intent, Intent::Action { .. } | Intent::Grab { .. } | Intent::PullFromPile { .. });
        let table = self.host.table();
        let is_in_other_hand = |entity: &&Entity| {
            is_piece_intent && self.find_hand_seat(entity).is_some_and(|seat| table.seat_of(actor) != Some(seat))
        };
        let other_hands: Vec<Entity> = table.entities().filter(is_in_other_hand).cloned().collect();
        self.host.handle_request(actor, Request { sequence: 1, intent });
        self.flush_and_check(false);
        for before in other_hands.iter().filter(|_| self.host.table().script_set().is_empty()) {
            let after = &self.host.table()[before.id];
            let describe =
                |entity: &Entity| (entity.data.clone(), entity.hand_zone, entity.revealed_to, entity.shown_to_all);
            assert_eq!(describe(after), describe(before), "p{index} sent {name}");
        }
    }

    /// Returns the index of a random piece, which is usually one with a secret.
    fn choose_piece_index(&mut self) -> usize {
        let prefers_cards = self.rng.random_bool(0.85);
        let has_secret = |entity: &Entity| entity.kind().is_card_or_deck() || entity.kind() == PieceKind::Bag;
        let entities = self.host.table().entities().enumerate();
        let indices: Vec<usize> =
            entities.filter(|(_, entity)| !prefers_cards || has_secret(entity)).map(|(index, _)| index).collect();
        indices.choose(&mut self.rng).copied().unwrap_or(0)
    }

    fn choose_piece(&mut self) -> Entity {
        let index = self.choose_piece_index();
        self.host.table().entities().nth(index).unwrap().clone()
    }

    fn choose_seat(&mut self) -> Seat {
        SEATS[self.rng.random_range(0..SEATS.len())]
    }

    fn run_step(&mut self) {
        let index = self.rng.random_range(0..PERSON_COUNT);
        if self.people[index].actor.is_none() {
            let seat = self.choose_seat();
            return self.join(index, Some(seat));
        }
        match self.rng.random_range(0..100) {
            0..25 => self.send_piece_intent(index),
            25..37 => self.carry_piece(index),
            37..45 => self.search_pile(index),
            45..55 => self.deal_or_press(index),
            55..65 => {
                let seat = self.choose_seat();
                let seat = self.rng.random_bool(0.9).then_some(seat);
                self.send_intent(index, Intent::SetSeat { seat });
            }
            65..80 => self.send_other_intent(index),
            80..86 if index != self.host_index => {
                self.host.leave(self.people[index].actor.take().unwrap()).unwrap();
                self.flush_and_check(false);
            }
            86..96 => self.apply_host_operation(index),
            _ => {
                for _ in 0..self.rng.random_range(1..100) {
                    self.host.tick();
                }
                self.flush_and_check(false);
            }
        }
    }

    fn send_piece_intent(&mut self, index: usize) {
        let step = RandomStep {
            player_index: 0,
            operation: self.rng.random_range(0..45),
            piece_index: self.choose_piece_index(),
            option_selector: self.rng.random(),
            target_selector: self.rng.random(),
        };
        self.send_intent(index, create_intent(self.host.table(), step).unwrap());
    }

    /// Takes a piece or an item of it, moves it over another piece or into a hand zone, and usually releases it.
    fn carry_piece(&mut self, index: usize) {
        let piece = self.choose_piece();
        let seat = self.choose_seat();
        let hand_center = self.host.table().scene().find_hand_zone(seat).map(|(_, zone)| zone.footprint.center);
        let hand_position = hand_center.filter(|_| self.rng.random()).map(|center| vec3(center.x, 0.0, center.y));
        let position = hand_position.unwrap_or(self.choose_piece().pose.position) + Vec3::Y * 0.05;
        let grab = match piece.kind().is_container() && self.rng.random() {
            true => Intent::PullFromPile { hand: 0, pile: piece.id, count: 1, card_id: None },
            false => Intent::Grab { hand: 0, ids: [piece.id].into() },
        };
        self.send_intent(index, grab);
        self.send_intent(index, Intent::MoveHand { hand: 0, pose: Pose::new(position, piece.pose.rotation) });
        if self.rng.random_bool(0.8) {
            self.send_intent(index, Intent::Release { hand: 0, parameters: ReleaseParameters::default() });
        }
    }

    /// Opens a search, and sometimes pulls a card from it. The search stays open.
    fn search_pile(&mut self, index: usize) {
        let pile = self.choose_piece();
        self.send_intent(index, Intent::from_action(pile.id, Action::Search));
        let card = pile.data.contents.to_vec().choose(&mut self.rng).and_then(|item| item.card.clone());
        if let Some(card) = card.filter(|_| self.rng.random()) {
            let arguments = ActionArguments { card_id: Some(card.id.to_string()), ..ActionArguments::default() };
            self.send_intent(index, Intent::Action { id: pile.id, action: Action::SearchPull, arguments });
        }
    }

    /// Presses a button that the game's script shows to the person, or else deals from a pile.
    fn deal_or_press(&mut self, index: usize) {
        let mut inputs = Vec::new();
        for panel in &self.people[index].replica.script_ui.panels {
            for cell in panel.rows.iter().flat_map(|row| &row.cells) {
                // A bot's play depends on its cards, as it should.
                if let UiControl::Button { id, .. } = &cell.control
                    && !["add-bot", "sit-out"].contains(&id.as_str())
                {
                    let control_id = Some(id.clone());
                    let sandbox_id = panel.sandbox_id;
                    inputs.push(PanelInput { panel_id: panel.id.clone(), sandbox_id, control_id, values: Vec::new() });
                }
            }
        }
        let intent = match inputs.choose(&mut self.rng) {
            Some(input) => Intent::PanelInput(input.clone()),
            None => Intent::from_action(self.choose_piece().id, Action::Deal),
        };
        self.send_intent(index, intent);
    }

    fn send_other_intent(&mut self, index: usize) {
        let id = self.choose_piece().id;
        let seat = self.choose_seat();
        let direction = if self.rng.random_bool(0.8) { HistoryDirection::Undo } else { HistoryDirection::Redo };
        let head = Pose::new(Vec3::Y, Quat::IDENTITY);
        let intents = [
            Intent::AdjustCounter { id, delta: 1 },
            Intent::ClearBoard { board: id },
            Intent::UntapAll,
            Intent::Spawn { preset: "card-holder".into(), position: vec3(0.1, 0.1, 0.1) },
            Intent::RollDice { dice: vec![Die::D6, Die::D20] },
            Intent::ChangeTurn { change: TurnChange::Next },
            Intent::StepHistory { direction },
            Intent::VoteOnUndo { approved: true },
            Intent::Chat { text: "hello".into() },
            Intent::Click { id, item: None },
            Intent::SetSeatBot { seat, bot: None },
            Intent::SetModsAllowed { allowed: true },
            Intent::RestartScripts,
            Intent::UpdateAvatar(Avatar { head, hands: [None, None], scale: 1.0 }),
            Intent::Ping(Vec3::ZERO),
            Intent::ReportPlayer("p0".into()),
            Intent::Admin(AdminCommand::VacateSeat(seat)),
            Intent::Edit(EditCommand::Stop),
        ];
        let intent = intents.choose(&mut self.rng).unwrap().clone();
        self.send_intent(index, intent);
    }

    fn apply_host_operation(&mut self, index: usize) {
        let name = match self.rng.random_range(0..10) {
            0..4 => {
                for _ in 0..self.rng.random_range(1..6) {
                    // The history may be empty.
                    _ = self.host.step_history(HistoryDirection::Undo);
                    self.flush_and_check(true);
                }
                "undo"
            }
            4..8 => match self.saved_game.take() {
                Some(game) => {
                    self.host.load_game(game);
                    self.script_bridge = ScriptBridge::new(None, false);
                    "load"
                }
                None => {
                    self.saved_game = Some(reload_game(&self.host.table().to_game()));
                    "save"
                }
            },
            8 => {
                self.migrate_host(index);
                "migration"
            }
            _ => {
                let seat = self.choose_seat();
                if self.host.handle(HostInput::Admin(AdminChange::VacateSeat(seat))).into_result().is_ok() {
                    for (_, owner) in self.hand_owners.iter_mut().filter(|((_, other), _)| *other == seat) {
                        *owner = None;
                    }
                }
                "vacated seat"
            }
        };
        self.coverage.insert(name.into());
        self.flush_and_check(true);
    }

    /// Moves the game to a new host, which the people then join in turn, each asking for a random seat.
    fn migrate_host(&mut self, new_host_index: usize) {
        self.host = Host::new(reload_game(&self.host.table().to_game()), build_spawn_presets(), self.rng.random());
        self.script_bridge = ScriptBridge::new(None, false);
        self.host_index = new_host_index;
        // The new host issues the ids of later pieces again.
        self.saved_game = None;
        for person in &mut self.people {
            person.actor = None;
        }
        self.flush_and_check(true);
        for offset in 0..PERSON_COUNT {
            let seat = self.choose_seat();
            self.join((new_host_index + offset) % PERSON_COUNT, Some(seat));
        }
    }
}

/// Gives each card whose id is a key of `new_ids` that id, and another label, text and face.
fn replace_cards(value: &mut Value, new_ids: &BTreeMap<Arc<str>, Arc<str>>) {
    match value {
        Value::Object(fields) if fields.contains_key("face") && fields.contains_key("label") => {
            if let Some(id) = fields["id"].as_str().and_then(|id| new_ids.get(id)) {
                *value = json!({ "id": id, "label": format!("Another {id}"), "face": null, "text": "Another text" });
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                replace_cards(field, new_ids);
            }
        }
        Value::Array(items) => {
            for item in items {
                replace_cards(item, new_ids);
            }
        }
        _ => {}
    }
}

/// Plays each seed twice, and returns the coverage. With `permutes_ids`, the hidden cards also exchange their ids.
fn check_game(name: &str, seeds: std::ops::Range<u64>, permutes_ids: bool) -> BTreeSet<String> {
    let game = Pack::open_bundled(name).unwrap().game;
    let mut coverage = BTreeSet::new();
    for seed in seeds {
        println!("{name}, seed {seed}");
        let first = RandomGame::play(game.clone(), seed);
        let index = (0..PERSON_COUNT).min_by_key(|index| first.people[*index].entitled_cards.len()).unwrap();
        let mut hidden_ids = Vec::new();
        for entity in game.entities() {
            collect_card_ids(&entity.data, &mut hidden_ids);
        }
        hidden_ids.retain(|id| !first.people[index].entitled_cards.contains(id));
        let new_ids = hidden_ids.iter().cloned().cycle().skip(usize::from(permutes_ids));
        let mut value = serde_json::to_value(&game).unwrap();
        replace_cards(&mut value, &hidden_ids.iter().cloned().zip(new_ids).collect());
        let other_game: Game = serde_json::from_value(value).unwrap();
        if other_game != game {
            coverage.insert("hidden card".into());
        }
        let second = RandomGame::play(other_game, seed);
        assert!(
            first.people[index].received_bytes == second.people[index].received_bytes,
            "the bytes of p{index} depend on {hidden_ids:?}: {:#?}",
            first.people[index].replica.log
        );
        coverage.extend(first.coverage);
    }
    coverage
}

#[track_caller]
fn assert_covers(coverage: &BTreeSet<String>, expected: &str) {
    let missing: Vec<&str> = expected.split(", ").filter(|name| !coverage.contains(*name)).collect();
    assert_eq!(missing, [""; 0]);
}

#[test]
fn random_play_in_the_sandbox_leaks_no_card() {
    let coverage = check_game("sandbox", 0..24, true);
    assert_covers(&coverage, "hand, hidden card, reserved seat, undo, load, migration, vacated seat");
    assert_covers(
        &coverage,
        "Action, Grab, AddToHold, PullFromPile, MoveHand, Shake, Release, CancelHold, AdjustCounter, SetShownToAll, \
         ClearBoard, UntapAll, SetScreenRaised, Spawn, RollDice, SetSeat, SetTeam, ChangeTurn, StepHistory, VoteOnUndo, \
         Chat, Click, SetSeatBot, SetModsAllowed, RestartScripts, UpdateAvatar, Ping, ReportPlayer, Admin, Edit",
    );
}

#[test]
fn random_play_in_holdem_leaks_no_card() {
    let coverage = check_game("holdem", 0..4, true);
    assert_covers(&coverage, "PanelInput, hand, hidden card, reserved seat, undo, load, migration");
}

/// The rules of Crazy Eights make a hidden hand's score public, so only the cards' labels and faces are replaced.
#[test]
fn random_play_in_eights_leaks_no_card() {
    let coverage = check_game("eights", 0..4, false);
    assert_covers(&coverage, "PanelInput, hand, hidden card, reserved seat, undo, load, migration");
}

#[test]
#[ignore = "long"]
fn long_random_play_leaks_no_card() {
    assert_covers(&check_game("sandbox", 100..500, true), "hidden card");
    assert_covers(&check_game("holdem", 100..140, true), "hidden card");
    assert_covers(&check_game("eights", 100..140, false), "hidden card");
}
