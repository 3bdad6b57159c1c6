//! [`Sim`]: the virtual clock, and the exchange of messages between the host and its peers.

use super::bounded_list::BoundedList;
use super::peer::Peer;
use crate::app::{PackWatcher, ScriptBridge};
use crate::host::{Host, HostInput};
use crate::import::build_spawn_presets;
use crate::json_lines::events::{serialize_event, serialize_sound};
use crate::pack::AssetLoader;
use crate::protocol::{Intent, TICK_SECONDS, Update, decode_message, encode_message};
use crate::replica::FrameEvents;
use crate::storage::Save;
use crate::table::{ActorId, RandomSeed, RuleError, sanitize_line};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// During a long `step`, the log lines, toasts and sounds of scripts are collected at least once in this many ticks.
const MAX_FLUSH_INTERVAL_TICKS: u64 = 90;
/// The longest time by which one request may advance the table.
pub(super) const MAX_STEP_SECONDS: f64 = 86_400.0;

/// What has happened since the last reply. The fields are keys of the reply.
#[derive(Default)]
pub(super) struct RequestEffects {
    pub events: BoundedList,
    pub sounds: BoundedList,
    pub log: BoundedList,
    pub console: BoundedList,
    /// The parts of the request that had no effect.
    pub warnings: Vec<String>,
}

/// A host and its peers' clients in one thread, under virtual time.
pub struct Sim {
    pub(super) host: Host,
    pub(super) pack_path: Option<PathBuf>,
    pub(super) asset_loader: AssetLoader,
    pub(super) script_bridge: ScriptBridge,
    pub(super) peers: BTreeMap<ActorId, Peer>,
    /// Seconds from the start, as requested. `tick_count` is this time rounded to whole ticks.
    pub(super) time: f64,
    tick_count: u64,
    pub(super) request_count: u64,
    pub(super) effects: RequestEffects,
    /// The error message of the first `expect` request that failed.
    pub failed_expectation: Option<String>,
    pub(super) watcher: Option<PackWatcher>,
}

/// Returns `None` unless the save's pack is a directory.
pub(super) fn create_watcher(save: &Save) -> Option<PackWatcher> {
    save.pack.as_ref().filter(|path| path.is_dir()).and_then(|_| PackWatcher::from_save(save))
}

impl Sim {
    /// Loads `save` with no peers, and starts its scripts and mods.
    pub fn new(save: Save, seed: RandomSeed) -> Self {
        let watcher = create_watcher(&save);
        let mut sim = Self {
            host: Host::new(save.game, build_spawn_presets(), seed),
            asset_loader: AssetLoader::from_pack_path(save.pack.as_deref()),
            script_bridge: ScriptBridge::new(save.pack.clone(), false),
            pack_path: save.pack,
            peers: BTreeMap::new(),
            time: 0.0,
            tick_count: 0,
            request_count: 0,
            effects: RequestEffects::default(),
            failed_expectation: None,
            watcher,
        };
        sim.host.flush_updates(|_, _| {});
        sim.allow_mods();
        sim.flush_updates();
        sim
    }

    /// Running a game in the simulator implies consent to its mods, so their capabilities are only reported.
    pub(super) fn allow_mods(&mut self) {
        for game_mod in &self.host.table().script_set().mods {
            let capabilities = game_mod.format_capabilities();
            self.effects
                .log
                .extend([sanitize_line(&format!("The mod {} may use: {capabilities}", game_mod.script.name))]);
        }
        self.host.handle(HostInput::Intent { actor: ActorId::HOST, intent: Intent::SetModsAllowed { allowed: true } });
    }

    /// Runs the ticks that are due by `time`, in seconds from the start.
    pub(super) fn advance_to(&mut self, time: f64) {
        self.time = time;
        let target_tick_count = (self.time / f64::from(TICK_SECONDS)).round() as u64;
        while self.tick_count < target_tick_count {
            let was_at_rest = self.host.is_at_rest();
            self.tick_count += 1;
            self.host.handle(HostInput::Tick);
            self.script_bridge.run_until_idle(&mut self.host, None);
            self.effects.console.extend(self.host.take_console_lines());
            let journal = self.host.table().journal();
            let has_output = !(journal.log.is_empty()
                && journal.toasts.is_empty()
                && journal.sounds.is_empty()
                && journal.moved.is_empty());
            let is_flush_due = has_output && self.tick_count.is_multiple_of(MAX_FLUSH_INTERVAL_TICKS);
            if !was_at_rest || !self.host.is_at_rest() || !journal.events.is_empty() || is_flush_due {
                self.flush_updates();
            }
        }
    }

    /// Sends a peer's intent through its replica's validation and the wire encoding. The host's is applied directly.
    pub(super) fn send_intent(&mut self, actor: ActorId, intent: Intent) -> anyhow::Result<()> {
        let Some(peer) = self.peers.get_mut(&actor) else {
            return Ok(self.host.handle(HostInput::Intent { actor, intent }).into_result()?);
        };
        peer.client.replica.send_intent(intent)?;
        for request in peer.client.replica.take_requests() {
            let request = decode_message(&encode_message(&request))?;
            self.host.handle(HostInput::Request { actor, request });
        }
        self.flush_updates().map_or(Ok(()), |error| Err(error.into()))
    }

    /// Runs the scripts until they are idle, and updates every replica. Returns the last error that a peer received.
    pub(super) fn flush_updates(&mut self) -> Option<RuleError> {
        self.script_bridge.run_until_idle(&mut self.host, None);
        self.effects.console.extend(self.host.take_console_lines());
        let mut frame_events = FrameEvents::default();
        let now = self.tick_count as f64 * f64::from(TICK_SECONDS);
        let journal = self.host.flush_updates(|actor, update| {
            let bytes = encode_message(&update);
            let Some(peer) = self.peers.get_mut(&actor) else { return };
            match decode_message::<Update>(&bytes) {
                Ok(update) => {
                    peer.received_bytes += bytes.len();
                    peer.rule_errors.extend(update.errors.iter().cloned());
                    peer.client.replica.apply_update(update, now, &mut frame_events);
                    peer.toasts.extend(frame_events.toasts.drain(..).map(|(text, _)| text));
                }
                Err(error) => tracing::debug!(%error, "a peer's update can't be decoded"),
            }
        });
        let table = self.host.table();
        let find_name = |id| {
            table.get_shared(id).or(journal.destroyed.get(&id)).map(|entity| entity.name.clone()).unwrap_or_default()
        };
        self.effects.events.extend(journal.events.iter().map(|(event, _)| serialize_event(event, find_name)));
        self.effects.sounds.extend(journal.sounds.iter().map(|(sound, _)| serialize_sound(sound, find_name)));
        self.effects.log.extend(journal.log.iter().cloned());
        frame_events.rule_errors.pop()
    }
}
