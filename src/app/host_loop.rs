//! Runs this device's own game on the simulation thread: its ticks, scripts and autosaves, and its guests while it is
//! hosted. [`HostLoop::run`] connects the `HostSession`, which has no clock or socket, to the channels and the network.

use super::game_loader::create_seed;
use super::host_probe::is_table_hosted;
use super::messages::{BackendCommand, BackendEvent, PackCommand, StorageCommand};
use super::options::NetworkOptions;
use super::output::{print_data_line, print_error_line};
use super::script_bridge::ScriptBridge;
use super::simulation_context::{LoopTransition, OnlineState, SimulationContext};
use crate::host::{Host, HostInput};
use crate::import::build_spawn_presets;
use crate::net::{Invite, NetworkEvent};
use crate::pack::SharedFiles;
use crate::protocol::{CloseReason, Intent, Passcode, Request, TICK_SECONDS};
use crate::session::{HostEvent, HostSession};
use crate::storage::Save;
use crate::table::{ActorId, Player, RandomSeed, sanitize_line};
use crate::ui::ConnectionState;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// The minimum time between routine autosaves.
const AUTOSAVE_INTERVAL: Duration = Duration::from_secs(1);
/// Late ticks are caught up by at most this much, so that a long stall is skipped.
const MAX_TICK_LAG: Duration = Duration::from_millis(250);
/// Scripts get at least this long in each tick, even in a late one.
const MIN_SCRIPT_TIME: Duration = Duration::from_millis(1);
const MAX_NETWORK_EVENTS_PER_TICK: usize = 2048;
/// A `saved_revision` that matches no revision, and so forces the next autosave.
const UNSAVED_REVISION: u64 = u64::MAX;

pub(crate) struct HostLoop {
    pub(super) session: HostSession,
    pack_path: Option<PathBuf>,
    pub(super) shared_files: SharedFiles,
    script_bridge: ScriptBridge,
    loads_assets: bool,
    /// The revision that needs no autosave. It is `None` until the first request, so that pieces settling at the start
    /// do not cause one.
    saved_revision: Option<u64>,
    saved_at: Option<Instant>,
    /// A player has acted since the game was loaded.
    pub(super) has_moves: bool,
    /// The table's `player_change_count` when `has_moves` was last updated.
    seen_change_count: u64,
    /// The game is that of a crashed run which this process has claimed, so its code is this device's.
    pub(super) is_resumed: bool,
    /// See [`Save::previous_host`].
    previous_host: Option<String>,
}

impl HostLoop {
    pub(crate) fn new(save: Save, seed: RandomSeed, loads_assets: bool) -> Self {
        let Save { pack, game, admission, previous_host } = save;
        Self {
            session: HostSession::new(Host::new(game, build_spawn_presets(), seed), admission),
            script_bridge: ScriptBridge::new(pack.clone(), loads_assets),
            pack_path: pack,
            shared_files: SharedFiles::default(),
            loads_assets,
            saved_revision: None,
            saved_at: None,
            has_moves: false,
            seen_change_count: 0,
            is_resumed: false,
            previous_host,
        }
    }

    pub(super) fn create_save(&self) -> Save {
        Save {
            pack: self.pack_path.clone(),
            game: self.session.host.snapshot_game(),
            admission: self.session.snapshot_admission(),
            previous_host: None,
        }
    }

    /// Autosaves if the game has changed. Unless `immediately`, it does so at most once in [`AUTOSAVE_INTERVAL`].
    pub(super) fn autosave(&mut self, context: &SimulationContext, immediately: bool) {
        if self.saved_revision.is_some_and(|saved| saved != self.session.host.revision())
            && (immediately || self.saved_at.is_none_or(|time| time.elapsed() >= AUTOSAVE_INTERVAL))
            && !self.session.is_relinquishing()
            && (immediately || !self.session.host.has_unsaved_script_move())
        {
            self.finish_script_move();
            self.submit_autosave(context, self.create_save());
        }
    }

    /// Lets a script store the move that it has begun, so that a save agrees with its saved data.
    fn finish_script_move(&mut self) {
        self.script_bridge.finish_script_move(&mut self.session.host, Some(Instant::now() + MAX_TICK_LAG));
    }

    /// Autosaves even if the revision has not changed.
    pub(super) fn force_autosave(&mut self, context: &SimulationContext) {
        self.submit_autosave(context, self.create_save());
    }

    pub(super) fn submit_autosave(&mut self, context: &SimulationContext, save: Save) {
        self.detect_moves();
        context.send_storage_command(StorageCommand::Autosave { save: save.into(), has_moves: self.has_moves });
        self.saved_revision = Some(self.session.host.revision());
        self.saved_at = Some(Instant::now());
    }

    /// Updates `has_moves` from the changes since the last call.
    fn detect_moves(&mut self) {
        let change_count = self.session.host.table().player_change_count();
        self.has_moves |= std::mem::replace(&mut self.seen_change_count, change_count) != change_count;
    }

    /// Stops autosaves until the next request, which starts another run.
    pub(super) fn mark_run_ended(&mut self) {
        self.saved_revision = None;
        self.has_moves = false;
    }

    /// Opens an endpoint and starts hosting, unless the device that was handing this game over still hosts it.
    fn open_table(&mut self, context: &mut SimulationContext, network: NetworkOptions) {
        context.open_endpoint(network, self.session.snapshot_admission().as_ref(), None);
        let Some(online) = &mut context.online else { return };
        if let Some(invite) = self.previous_host.as_ref().and_then(|text| text.parse::<Invite>().ok())
            && is_table_hosted(online, &invite)
        {
            context.online = None;
            context.send_storage_command(StorageCommand::DismissClaim);
            let message = "The hand-over of this game did not finish, and its host still has the table: join it again.";
            context.send_event(BackendEvent::SessionFailed(message.into()));
            return;
        }
        self.previous_host = None;
        if std::mem::take(&mut self.is_resumed) {
            self.session.replace_host_key(online.public_key);
        }
        self.start_hosting(context);
    }

    /// Starts accepting guests. Does nothing unless `context` is online.
    pub(crate) fn start_hosting(&mut self, context: &mut SimulationContext) {
        let Some(OnlineState { endpoint, public_key, player_name, .. }) = &mut context.online else {
            return;
        };
        let random_bytes = match create_seed(None) {
            Ok(bytes) => bytes,
            Err(error) => {
                tracing::info!(%error, "could not generate a passcode");
                return;
            }
        };
        self.session.start_hosting(
            *public_key,
            Passcode::new(u128::from_le_bytes(random_bytes.as_chunks().0[0])),
            endpoint.port(),
            player_name.as_deref(),
        );
        if player_name.is_none() {
            self.session.local_actor = self.session.host.handle(HostInput::AddPublicViewer).into_actor().ok();
        }
        let table = self.session.host.table();
        let title =
            player_name.as_ref().map_or(table.scene().name.clone(), |name| format!("{name}: {}", table.scene().name));
        if let Some(lobby) = self.session.build_lobby() {
            endpoint.listen(lobby.passcode, &title);
        }
        self.force_autosave(context);
        self.request_shared_files(context);
    }

    fn stop_hosting(&mut self, context: &mut SimulationContext, reason: &CloseReason) {
        if self.session.is_open() {
            self.session.stop_hosting(reason);
            self.flush_outbox(context);
        }
        self.autosave(context, true);
        context.online = None;
    }

    /// Shows this game again after the player has been a guest.
    pub(crate) fn resume_local_game(&mut self, context: &mut SimulationContext) {
        context.online = None;
        self.session.seat_local_player(Player::SOLO_NAME, None);
        // These requests were meant for the other table.
        for _stale_request in context.channels.client.receive() {}
        context.send_pack_command(PackCommand::LoadAssets(self.create_save().into()));
    }

    pub(super) fn flush_outbox(&mut self, context: &SimulationContext) {
        for (connection_id, packet) in self.session.outgoing_packets.drain(..) {
            if let Some(online) = &context.online {
                online.endpoint.send_packet(connection_id, packet);
            }
        }
    }

    /// Replaces the game with `save`. The old one is autosaved first, so that it can be resumed.
    fn load_game(&mut self, context: &SimulationContext, save: Save) {
        self.cancel_migration(context, "another game was loaded");
        self.autosave(context, true);
        context.send_storage_command(StorageCommand::BeginRun { start: save.clone().into(), claim: None });
        self.has_moves = false;
        self.is_resumed = false;
        self.previous_host = save.previous_host.clone().filter(|_| !self.session.is_open());
        context.send_pack_command(PackCommand::WatchPack(save.clone().into()));
        self.script_bridge = ScriptBridge::new(save.pack.clone(), self.loads_assets);
        self.pack_path = save.pack;
        self.session.load_game(save.game, save.admission);
        self.saved_revision = self.session.is_open().then_some(UNSAVED_REVISION);
        self.autosave(context, true);
        self.request_shared_files(context);
    }

    fn request_shared_files(&self, context: &SimulationContext) {
        if self.session.is_open() {
            context.send_pack_command(PackCommand::CollectSharedFiles(self.create_save().into()));
        }
    }

    /// Reloads all that was read from the pack's files.
    fn handle_pack_change(&mut self, context: &SimulationContext) {
        self.cancel_migration(context, "the pack was reloaded");
        self.script_bridge.reset_thread(&mut self.session.host);
        self.request_assets(context);
    }

    fn request_assets(&self, context: &SimulationContext) {
        context.send_pack_command(PackCommand::LoadAssets(self.create_save().into()));
        self.request_shared_files(context);
    }

    /// Returns the transition to make, if `command` ends this loop.
    pub(crate) fn handle_command(
        &mut self,
        context: &mut SimulationContext,
        command: BackendCommand,
    ) -> Option<LoopTransition> {
        let session = &mut self.session;
        match command {
            BackendCommand::Save => {
                self.finish_script_move();
                context.send_storage_command(StorageCommand::Save(self.create_save().into()));
            }
            BackendCommand::Autosave => self.autosave(context, true),
            BackendCommand::LoadGame(save) => self.load_game(context, *save),
            BackendCommand::SetAuthoredGame { pack_path, game } if self.pack_path.as_ref() == Some(&pack_path) => {
                session.host.handle(HostInput::SetInitialGame(game));
            }
            BackendCommand::HotReload { pack_path, previous, current }
                if self.pack_path.as_ref() == Some(&pack_path) =>
            {
                match session.host.handle(HostInput::HotReload { before: &previous, after: &current }).into_result() {
                    Ok(()) => {
                        self.handle_pack_change(context);
                        context.send_event(BackendEvent::Notification("The pack has been reloaded".into()));
                    }
                    Err(error) => {
                        context.send_event(BackendEvent::PackError(format!("The last good version stays, as {error}")));
                    }
                }
            }
            BackendCommand::SaveScene => {
                if let Some(game) = session.host.snapshot_edited_game() {
                    let initial_game = session.host.initial_game().cloned().map(Box::new);
                    context.send_pack_command(PackCommand::SaveScene { game, initial_game });
                }
            }
            BackendCommand::SceneSaved { pack_path, game } => {
                session.host.handle(HostInput::RebaseInitialGame(game));
                self.pack_path = Some(pack_path);
            }
            BackendCommand::StartHosting(network) if !session.is_open() => self.open_table(context, network),
            BackendCommand::RunRelinquished => return self.commit_migration(context),
            BackendCommand::PrintInvite(invite) => {
                print_data_line(format_args!("invite: {invite}"));
                print_line!("code: {}", invite.code.map(String::from).unwrap_or_default());
            }
            BackendCommand::Join(invite, network) if !session.is_open() => {
                self.autosave(context, true);
                if context.open_endpoint(network, None, Some(&invite)) {
                    return Some(LoopTransition::RunGuest { invite, is_migrating: false });
                }
            }
            BackendCommand::Leave => {
                self.cancel_migration(context, "the table was closed");
                self.stop_hosting(context, &CloseReason::new_permanent("The host has closed the table."))
            }
            BackendCommand::Stop { is_interrupted } => {
                self.cancel_migration(context, "the host has stopped");
                if is_interrupted && self.saved_revision.is_some() {
                    self.force_autosave(context);
                    self.saved_revision = None;
                }
                self.stop_hosting(context, &CloseReason::new_transient("The host has stopped."));
                return Some(LoopTransition::Stop);
            }
            BackendCommand::SetDiscoveryEnabled(enabled) => context.set_discovery_enabled(enabled),
            BackendCommand::SendVoice(packet) => {
                if let Some(actor) = session.local_actor {
                    session.relay_voice(actor, packet);
                    context.send_event(BackendEvent::VoiceActivity(actor));
                }
            }
            BackendCommand::NetworkChanged => context.notify_network_change(),
            BackendCommand::SetSharedFiles(files) => {
                if let Some(online) = &context.online {
                    let paths =
                        files.assets.iter().map(|asset| (asset.descriptor.content_hash, asset.disk_path.clone()));
                    online.endpoint.set_shared_files(paths.collect());
                    session.set_shared_assets(files.assets.iter().map(|asset| asset.descriptor).collect());
                    self.shared_files = files;
                }
            }
            BackendCommand::StartHosting(_)
            | BackendCommand::Join(..)
            | BackendCommand::AcceptHostMigration
            | BackendCommand::TransferStored { .. }
            | BackendCommand::SetAuthoredGame { .. }
            | BackendCommand::HotReload { .. } => {}
        }
        None
    }

    fn handle_request(&mut self, request: Request) {
        self.saved_revision.get_or_insert(self.session.host.revision());
        match (self.session.local_actor, request) {
            // A dedicated host's console has the public view, and the host's authority.
            (Some(ActorId::PUBLIC), Request { sequence, intent }) => {
                let result = self.session.check_moves_allowed().and_then(|()| match intent {
                    Intent::Admin(command) => self.session.handle_admin_command(command),
                    intent => {
                        self.has_moves |= !matches!(intent, Intent::UpdateAvatar(_));
                        self.session.host.handle(HostInput::Intent { actor: ActorId::HOST, intent }).into_result()
                    }
                });
                if let Err(error) = result {
                    self.session.host.handle(HostInput::RejectRequest { actor: ActorId::PUBLIC, sequence, error });
                }
            }
            (Some(actor), request) => self.session.submit_request(actor, request),
            (None, _) => {}
        }
    }

    fn poll_network(&mut self, context: &mut SimulationContext) {
        for _ in 0..MAX_NETWORK_EVENTS_PER_TICK {
            match context.online.as_mut().and_then(|online| online.endpoint.poll_event()) {
                Some(NetworkEvent::Listening(invite)) => {
                    context.send_storage_command(StorageCommand::Flush { reply: BackendCommand::PrintInvite(invite) })
                }
                Some(NetworkEvent::Discoverable(is_discoverable)) => {
                    context.send_event(BackendEvent::DiscoverabilityChanged(is_discoverable))
                }
                Some(NetworkEvent::Connected(connection_id, key)) => self.session.handle_connect(connection_id, key),
                Some(NetworkEvent::Packet(connection_id, packet)) => self.session.handle_packet(connection_id, packet),
                Some(NetworkEvent::Stalled(connection_id)) => self.session.handle_stall(connection_id),
                Some(NetworkEvent::Recovered(_) | NetworkEvent::ConnectFailed(_)) => {}
                None => return,
            }
        }
    }

    fn handle_session_events(&mut self, context: &SimulationContext) {
        for event in std::mem::take(&mut self.session.events) {
            match event {
                HostEvent::GuestAdmitted(connection_id) => {
                    if let Some(online) = &context.online {
                        online.endpoint.allow_downloads(connection_id);
                    }
                }
                HostEvent::Voice(actor, packet) => context.play_voice_packet(actor, packet),
            }
        }
    }

    /// Runs scripts until they are idle or `deadline` passes, and forwards their assets and console output.
    fn run_scripts(&mut self, context: &SimulationContext, deadline: Instant) {
        self.script_bridge.run_until_idle(&mut self.session.host, Some(deadline));
        if self.script_bridge.has_failed() {
            context.workers.record_failure("scripts");
        }
        for assets in self.script_bridge.pending_assets.drain(..) {
            context.send_event(BackendEvent::AssetsLoaded(assets));
        }
        for console_line in self.session.host.take_console_lines() {
            print_error_line(format_args!("{console_line}"));
            if self.session.host.edit_status().is_some() {
                context.send_event(BackendEvent::ConsoleLine(sanitize_line(&console_line)));
            }
        }
    }

    /// Ticks at a fixed rate until a command or a host transfer ends this loop.
    pub(crate) fn run(&mut self, context: &mut SimulationContext) -> LoopTransition {
        if self.session.local_actor.is_none() {
            self.session.seat_local_player(Player::SOLO_NAME, None);
        }
        let mut next_tick = Instant::now();
        loop {
            for request in context.channels.client.receive() {
                self.handle_request(request);
            }
            while let Ok(command) = context.channels.commands.try_recv() {
                if let Some(transition) = self.handle_command(context, command) {
                    return transition;
                }
            }
            self.poll_network(context);
            self.detect_moves();
            self.session.tick(|update| context.channels.client.send(update));
            if self.session.host.take_scene_restored() {
                self.request_assets(context);
            }
            self.handle_session_events(context);
            self.advance_migration(context);
            self.flush_outbox(context);
            context.set_connection_state(
                self.session.build_lobby().map_or(ConnectionState::Offline, ConnectionState::Hosting),
            );
            context.poll_nearby_tables();
            context.poll_thread_failures();
            self.autosave(context, false);
            next_tick = (next_tick + Duration::from_secs_f32(TICK_SECONDS)).max(Instant::now() - MAX_TICK_LAG);
            self.run_scripts(context, next_tick.max(Instant::now() + MIN_SCRIPT_TIME));
            std::thread::sleep(next_tick.saturating_duration_since(Instant::now()));
        }
    }
}
