//! [`HostHarness`] runs a [`Host`] and the replicas of its viewers in process, under virtual time.
//!
//! A test sends intents and ticks the host. [`HostHarness::flush`] then passes each update through the wire encoding
//! to its [`TestViewer`], with no latency or loss.

use baize::host::{Host, HostInput, HostResponse, Presets};
use baize::import::{SceneObject, build_spawn_presets};
use baize::pack::{AssetLoader, Pack};
use baize::protocol::{HistoryDirection, Intent, Request, decode_message, encode_message};
use baize::replica::{FrameEvents, Replica};
use baize::table::{
    ActorId, Capability, Entity, EntityId, Game, Journal, PieceSpawn, Player, Pose, ReleaseParameters, RuleResult, Seat,
};
use glam::Vec3;
use serde_json::Value;
use std::sync::LazyLock;

const SLEEP_TIMEOUT_TICKS: u32 = 1800;

static PRESETS: LazyLock<Presets> = LazyLock::new(build_spawn_presets);

/// Shorthand for the calls of [`Host::handle`] that tests make often.
pub(crate) trait HostExt {
    fn leave(&mut self, actor: ActorId) -> RuleResult;
    fn handle_request(&mut self, actor: ActorId, request: Request);
    fn add_script(&mut self, source: &str, object: Option<EntityId>);
    fn add_mod(&mut self, source: &str, capabilities: Vec<Capability>) -> RuleResult;
    fn tick(&mut self);
    fn join(&mut self, player: Player) -> RuleResult<ActorId>;
    fn apply_intent(&mut self, actor: ActorId, intent: Intent) -> RuleResult;
    fn spawn_piece(&mut self, spawn: PieceSpawn) -> RuleResult<EntityId>;
    fn step_history(&mut self, direction: HistoryDirection) -> RuleResult;
    fn load_game(&mut self, game: Game);
}

impl HostExt for Host {
    fn leave(&mut self, actor: ActorId) -> RuleResult {
        self.handle(HostInput::Leave(actor)).into_result()
    }

    fn handle_request(&mut self, actor: ActorId, request: Request) {
        self.handle(HostInput::Request { actor, request });
    }

    fn add_script(&mut self, source: &str, object: Option<EntityId>) {
        self.handle(HostInput::AddScript { source, object });
    }

    fn add_mod(&mut self, source: &str, capabilities: Vec<Capability>) -> RuleResult {
        self.handle(HostInput::AddMod { source, capabilities }).into_result()
    }

    fn tick(&mut self) {
        self.handle(HostInput::Tick);
    }

    fn join(&mut self, player: Player) -> RuleResult<ActorId> {
        self.handle(HostInput::Join(player)).into_actor()
    }

    fn apply_intent(&mut self, actor: ActorId, intent: Intent) -> RuleResult {
        self.handle(HostInput::Intent { actor, intent }).into_result()
    }

    fn spawn_piece(&mut self, spawn: PieceSpawn) -> RuleResult<EntityId> {
        match self.handle(HostInput::SpawnPiece(Box::new(spawn))) {
            HostResponse::Spawned(id) => Ok(id),
            HostResponse::Rejected(error) => Err(error),
            other => panic!("expected the response to a spawn, but found {other:?}"),
        }
    }

    fn step_history(&mut self, direction: HistoryDirection) -> RuleResult {
        self.handle(HostInput::StepHistory(direction)).into_result()
    }

    fn load_game(&mut self, game: Game) {
        self.handle(HostInput::LoadGame(Box::new(game)));
    }
}

/// A joined player's replica, and everything that the host has sent to it.
pub(crate) struct TestViewer {
    pub actor: ActorId,
    pub replica: Replica,
    pub received_bytes: Vec<u8>,
    pub frame_events: FrameEvents,
}

/// A host and its viewers. Methods identify a viewer by its index in `viewers`.
pub(crate) struct HostHarness {
    pub host: Host,
    pub viewers: Vec<TestViewer>,
}

impl HostHarness {
    pub(crate) fn without_viewers(game: Game, seed: u8) -> Self {
        Self { host: Host::new(game, PRESETS.clone(), [seed; 32]), viewers: Vec::new() }
    }

    /// Creates a host with viewer 0 in the red seat and viewer 1 in the blue seat.
    pub(crate) fn new(game: Game, seed: u8) -> Self {
        let mut harness = Self::without_viewers(game, seed);
        harness.join_viewer(Player::new("red", Some(Seat::Red)));
        harness.join_viewer(Player::new("blue", Some(Seat::Blue)));
        harness
    }

    pub(crate) fn from_bundled_game(name: &str) -> Self {
        Self::new(Pack::open_bundled(name).unwrap().game, 1)
    }

    /// Joins `player`, flushes, and returns the index of the new viewer.
    pub(crate) fn join_viewer(&mut self, player: Player) -> usize {
        let actor = self.host.join(player).unwrap();
        self.viewers.push(TestViewer {
            actor,
            replica: Replica::default(),
            received_bytes: Vec::new(),
            frame_events: FrameEvents::default(),
        });
        self.flush();
        self.viewers.len() - 1
    }

    /// Applies the pending updates to the replicas, and returns the journal since the previous flush.
    pub(crate) fn flush(&mut self) -> Journal {
        self.host.flush_updates(|actor, update| {
            let viewer = self.viewers.iter_mut().find(|viewer| viewer.actor == actor).unwrap();
            let bytes = encode_message(&update);
            viewer.replica.apply_update(decode_message(&bytes).unwrap(), 0.0, &mut viewer.frame_events);
            viewer.received_bytes.extend(bytes);
        })
    }

    /// Spawns `object`, the JSON of a [`SceneObject`] with lengths in feet, and flushes.
    pub(crate) fn spawn_object(&mut self, object: Value) -> EntityId {
        let object: SceneObject = serde_json::from_value(object).unwrap();
        let id = self.host.spawn_piece(object.to_spawn(&mut AssetLoader::default()).unwrap()).unwrap();
        self.flush();
        id
    }

    /// Spawns the built-in piece `preset` with its center at `pose`. Does not flush.
    pub(crate) fn spawn_preset(&mut self, preset: &str, pose: Pose) -> EntityId {
        self.host.spawn_piece(Entity::new(PRESETS[preset][0].clone(), pose).into()).unwrap()
    }

    /// Applies `intent` as `viewer`, and flushes if the host accepts it.
    pub(crate) fn send_intent(&mut self, viewer: usize, intent: Intent) -> RuleResult<Journal> {
        self.host.apply_intent(self.viewers[viewer].actor, intent).map(|()| self.flush())
    }

    /// Grabs `ids`, moves the first to `target`, and releases them at `velocity`, in m/s.
    pub(crate) fn throw_pieces(&mut self, viewer: usize, ids: &[EntityId], target: Pose, velocity: Vec3) -> Journal {
        self.send_intent(viewer, Intent::Grab { hand: 0, ids: ids.into() }).unwrap();
        self.send_intent(viewer, Intent::MoveHand { hand: 0, pose: target }).unwrap();
        self.send_intent(
            viewer,
            Intent::Release { hand: 0, parameters: ReleaseParameters { velocity, ..ReleaseParameters::default() } },
        )
        .unwrap()
    }

    /// Ticks until every piece is asleep, and returns the elapsed seconds and the journal. Panics after 20 seconds.
    pub(crate) fn run_until_asleep(&mut self) -> (f32, Journal) {
        for tick_count in 1..=SLEEP_TIMEOUT_TICKS {
            self.host.tick();
            if self.host.is_at_rest() {
                return (tick_count as f32 / 90.0, self.flush());
            }
        }
        panic!("the table is not at rest after {SLEEP_TIMEOUT_TICKS} ticks");
    }

    pub(crate) fn piece(&self, id: EntityId) -> &Entity {
        &self.host.table()[id]
    }

    pub(crate) fn find_piece(&self, name: &str) -> EntityId {
        self.host.table().find_by_name(name).unwrap()
    }
}
