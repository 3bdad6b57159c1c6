//! [`LoadScenario`] is a reproducible workload under virtual time, for benchmarks and frame budget tests.
//!
//! It has mixed pieces, some of them always moving, seven guests with moving avatars, and a local player with a
//! complete client and scripted hand input. Callers alternate `tick` and `run_frame`.

use super::host_harness::{HostExt, HostHarness};
use super::simulated_network::{SimulatedNetwork, create_moving_avatar};
use baize::client::Client;
use baize::import::build_spawn_presets;
use baize::input::{ControllerInput, HandInput, Input, skeleton};
use baize::pack::{Pack, presets};
use baize::protocol::{Intent, TICK_SECONDS, Update};
use baize::render::Eye;
use baize::table::{ActorId, Entity, EntityId, Game, PieceKind, Pose, ReleaseParameters};
use glam::{Quat, Vec3, vec3};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

const MAX_THROWS_PER_TICK: usize = 4;

/// A piece that is thrown repeatedly from above its initial position.
#[derive(Clone, Copy)]
struct ThrownPiece {
    id: EntityId,
    initial_position: Vec3,
}

/// A stack of `piece_count` copies of `preset`, each of size `piece_size`.
struct Stack<'a> {
    preset: &'a str,
    piece_size: Vec3,
    piece_count: usize,
}

/// A simulated network with the local player's client.
pub(crate) struct LoadScenario {
    pub network: SimulatedNetwork,
    pub client: Client,
    pub input: Input,
    /// The updates that the local client receives in its next frame.
    pub updates: Vec<Update>,
    pub rng: ChaCha8Rng,
    thrown_pieces: Vec<ThrownPiece>,
    /// The number of pieces to keep moving, including those woken by collisions.
    pub target_moving_count: usize,
    /// The number of pieces that moved in the last tick.
    pub moving_count: usize,
}

/// Creates a game of `count` random built-in pieces, at rest in rows in front of the red seat.
pub(crate) fn create_mixed_game(count: usize, seed: u64) -> Game {
    let mut harness = HostHarness::without_viewers(Pack::open_bundled("empty").unwrap().game, 1);
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let names: Vec<_> = presets::list_preset_names().collect();
    let spawn_presets = build_spawn_presets();
    let mut stacks = Vec::new();
    let mut remaining_count = count;
    while remaining_count > 0 {
        let prefix = ["card-standard", "die-", "chip-", "chess-", ""][rng.random_range(0..5)];
        let candidates: Vec<_> = names.iter().filter(|name| name.starts_with(prefix)).collect();
        let preset = candidates[rng.random_range(0..candidates.len())];
        let piece_size = spawn_presets[preset][0].definition.appearance.size;
        if piece_size.x < 0.1 || (piece_size.x < 0.3 && rng.random_bool(0.1)) {
            let piece_count = if prefix == "chip-" { rng.random_range(1..=6).min(remaining_count) } else { 1 };
            stacks.push(Stack { preset, piece_size, piece_count });
            remaining_count -= piece_count;
        }
    }
    // Sorting in chunks gives each row pieces of similar depth, and alternates deep and shallow rows.
    for chunk in stacks.chunks_mut(count.isqrt() * 8) {
        chunk.sort_by(|left, right| left.piece_size.z.total_cmp(&right.piece_size.z));
    }
    let row_width = ((count as f32).sqrt() * 0.059).min(5.9);
    let mut corner = vec3(-row_width / 2.0, 0.0, 2.85);
    let mut row_depth = 0f32;
    for Stack { preset, piece_size, piece_count } in stacks {
        if corner.x + piece_size.x > row_width / 2.0 {
            corner = vec3(-row_width / 2.0, 0.0, corner.z - row_depth);
            row_depth = 0.0;
        }
        for level in 0..piece_count {
            let position = corner + piece_size * vec3(0.5, 0.5 + level as f32, -0.5) + vec3(0.005, 0.0, -0.005);
            harness.spawn_preset(preset, Pose::from_position(position));
        }
        corner.x = corner.x + piece_size.x + 0.01;
        row_depth = row_depth.max(piece_size.z + 0.01);
    }
    assert!(corner.z > -2.7, "{count} pieces do not fit on the table");
    harness.run_until_asleep();
    harness.host.table().to_game()
}

impl LoadScenario {
    pub(crate) fn new(game: Game, target_moving_count: usize, seed: u8) -> Self {
        let mut network = SimulatedNetwork::new(game, None, seed);
        network.host_session.seat_local_player("You", None);
        let mut scenario = Self {
            network,
            client: Client::default(),
            input: Input { focused: true, head: Pose::from_position(Vec3::Y * 1.2), ..Input::default() },
            updates: Vec::new(),
            rng: ChaCha8Rng::seed_from_u64(seed.into()),
            thrown_pieces: Vec::new(),
            target_moving_count,
            moving_count: 0,
        };
        scenario.tick();
        for device in 0..7 {
            scenario.network.join_guest(device, "Player");
        }
        // The local player's updates were discarded while the guests joined. Rejoining resends the whole table.
        scenario.network.host_session.seat_local_player("You", None);
        scenario.updates.clear();
        scenario.tick();
        scenario.run_frame();
        scenario.select_thrown_pieces();
        scenario
    }

    /// Selects the pieces to throw: 1.5 times `target_moving_count`, spread evenly over the small pieces.
    pub(crate) fn select_thrown_pieces(&mut self) {
        let count = self.target_moving_count * 3 / 2;
        let is_throwable = |entity: &&Entity| {
            entity.size().x < 0.07 && entity.kind() != PieceKind::Button && entity.hand_zone.is_none()
        };
        let candidates: Vec<_> = self.network.table().entities().filter(is_throwable).collect();
        self.thrown_pieces = (0..count)
            .map(|index| candidates[index * candidates.len() / count])
            .map(|entity| ThrownPiece { id: entity.id, initial_position: entity.pose.position })
            .collect();
    }

    /// Runs one tick of the host thread's work. Thrown pieces that are asleep are thrown again from 12 cm, until
    /// `target_moving_count` move.
    pub(crate) fn tick_host(&mut self) {
        self.network.deliver_to_host();
        let host = &mut self.network.host_session.host;
        let is_asleep = |piece: &ThrownPiece| {
            host.table().get(piece.id).is_some_and(|entity| entity.asleep && entity.is_simulated())
        };
        let throw_count = self.target_moving_count.saturating_sub(self.moving_count).min(MAX_THROWS_PER_TICK);
        let sleeping_pieces: Vec<_> = self.thrown_pieces.iter().copied().filter(is_asleep).take(throw_count).collect();
        for ThrownPiece { id, initial_position } in sleeping_pieces {
            let mut draw_vector = || vec3(self.rng.random(), self.rng.random(), self.rng.random()) - 0.5;
            let release = ReleaseParameters {
                velocity: draw_vector() * 0.1 + Vec3::Y * 0.9,
                angular_velocity: draw_vector() * 12.0,
                ..ReleaseParameters::default()
            };
            let pose = Pose::from_position(initial_position.with_y(0.12));
            let intents = [
                Intent::Grab { hand: 0, ids: [id].into() },
                Intent::MoveHand { hand: 0, pose },
                Intent::Release { hand: 0, parameters: release },
            ];
            for intent in intents {
                _ = host.apply_intent(ActorId::HOST, intent);
            }
        }
        self.moving_count = self.network.host_session.tick(|update| self.updates.push(update)).moved.len();
    }

    /// Runs one tick of the guests' work.
    pub(crate) fn tick_guests(&mut self) {
        self.network.deliver_to_guests();
        let rotation_count = self.thrown_pieces.len().min(1);
        self.thrown_pieces.rotate_left(rotation_count);
        self.network.host_session.events.clear();
        for (index, guest) in self.network.guests.iter_mut().enumerate() {
            let mut avatar = create_moving_avatar(index + 1, self.network.now);
            // Move the avatars toward the local player, so that all of them are in view.
            let offset = vec3(0.0, 0.0, 1.5);
            avatar.head.position += offset;
            for hand in avatar.hands.iter_mut().flatten() {
                hand.wrist.position += offset;
            }
            guest.replica.send_intent(Intent::UpdateAvatar(avatar)).ok();
            guest.frame_events.clear();
            guest.received_bytes.clear();
        }
    }

    pub(crate) fn tick(&mut self) {
        let Self { network: SimulatedNetwork { host_session, .. }, client, .. } = self;
        for request in client.replica.take_requests() {
            host_session.host.handle_request(host_session.local_actor.unwrap(), request);
        }
        self.tick_host();
        self.tick_guests();
    }

    /// Runs one client frame. The head turns, a tracked hand moves over the pieces, and a controller grabs and
    /// releases a piece each second.
    pub(crate) fn run_frame(&mut self) {
        self.input.time += f64::from(TICK_SECONDS);
        let time = self.input.time as f32;
        self.input.head.rotation = Quat::from_rotation_y(time.sin() * 0.4) * Quat::from_rotation_x(-0.5);
        let compute_hand_pose = |side: f32| {
            let position = vec3(side * 0.15 + (time * 0.7).sin() * 0.1, 0.87, -0.55 + (time * 0.9 + side).sin() * 0.08);
            Pose::new(position, Quat::from_rotation_x(-0.5))
        };
        let right = ControllerInput {
            aim: compute_hand_pose(1.0),
            trigger: (time.fract() < 0.5).into(),
            ..ControllerInput::default()
        };
        self.input.hands = [
            HandInput::Skeleton(skeleton::build_right_hand([0.1; 5]).map(|joint| compute_hand_pose(-1.0) * joint)),
            HandInput::Controller(right),
        ];
        self.client.run_frame(&self.input, self.updates.drain(..));
    }

    /// Returns the left and right eyes in table space, with a Quest 2's field of view.
    pub(crate) fn compute_eyes(&self) -> [Eye; 2] {
        [(-0.032, [-1.28, 1.0, 1.11, -1.19]), (0.032, [-1.0, 1.28, 1.11, -1.19])].map(|(x, fov_tangents)| {
            self.client.eye_to_table(Eye { pose: self.input.head * Pose::from_position(Vec3::X * x), fov_tangents })
        })
    }
}
