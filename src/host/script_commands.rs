//! Applies the outputs of scripts to the host. [`Host::handle_script_output`] is the entry point.
//!
//! Each [`ScriptCommand`] is checked against its mod's capabilities and then by the table's rules. Its changes join the
//! latest move in the undo history, and are undone with it.

use super::Host;
use super::script_events::Timer;
use crate::script::messages::{
    PublicPiece, ScriptCommand, ScriptInput, ScriptOutput, ScriptReply, ScriptRequest, SnapPointSnapshot, ZoneSnapshot,
};
use crate::table::{
    ActorId, EntityId, PhysicalMaterial, PlaybackMode, RuleError, RuleResult, SandboxId, Seat, SoundEvent, Table,
    TurnChange, sanitize_line,
};
use glam::Vec3;

const DEFAULT_SOUND_VOLUME: f32 = 0.6;

impl Host {
    /// Applies one output of the script thread. A request from before the latest restart is ignored.
    pub(super) fn handle_script_output(&mut self, output: ScriptOutput) {
        match output {
            ScriptOutput::Request(request) if request.epoch == self.script_state.epoch => {
                self.handle_script_request(*request);
            }
            ScriptOutput::ConsoleLine(line) => self.script_state.console_lines.push(line),
            ScriptOutput::ScriptStopped(name) => {
                self.table.log_message(&format!("The script \"{name}\" ran away and was stopped"));
            }
            ScriptOutput::VetoResult { cause, .. } if self.script_state.is_before_restart(cause) => {
                self.resolve_veto(cause, Some(RuleError::ScriptTimeout));
            }
            ScriptOutput::VetoResult { cause, reason } => {
                self.resolve_veto(cause, reason.map(|reason| RuleError::Vetoed(sanitize_line(&reason))));
            }
            ScriptOutput::BatchDone => {
                self.script_state.batches_in_flight = self.script_state.batches_in_flight.saturating_sub(1);
            }
            ScriptOutput::Request(_) | ScriptOutput::Assets(_) => {}
        }
    }

    /// Executes a command, and queues the events that it raises and then its reply.
    fn handle_script_request(&mut self, request: ScriptRequest) {
        let ScriptRequest { sandbox_id, script_name, cause, request_id, command, .. } = request;
        let changes_game = command.is_table_mutation()
            || matches!(
                command,
                ScriptCommand::StoreData { .. }
                    | ScriptCommand::SetSound { .. }
                    | ScriptCommand::UpdateMatch(_)
                    | ScriptCommand::SetTooltip { .. }
                    | ScriptCommand::SetCounter { .. }
            );
        match command {
            ScriptCommand::StoreData { .. } => self.script_state.unsaved_move.record_store(),
            _ if changes_game => self.script_state.unsaved_move.record_change(),
            _ => {}
        }
        let result = match command {
            _ if !self.has_capability_for(sandbox_id, &command) => Err(RuleError::MissingCapability),
            ScriptCommand::Wait { .. } if self.script_state.timers.is_full(sandbox_id, &script_name) => {
                Err(RuleError::ScriptLimitExceeded)
            }
            ScriptCommand::Wait { seconds } if let Some(request_id) = request_id => {
                let timer = Timer { sandbox_id, script_name, request_id, root_id: cause.root_id };
                return self.start_script_timer(timer, seconds);
            }
            ScriptCommand::Subscribe { events } => return self.set_script_subscriptions(events),
            command => self.table.run_as_script(sandbox_id, |table| execute_command(table, sandbox_id, command)),
        };
        if changes_game {
            self.table.record_actor(ActorId::HOST);
        }
        self.sync_physics();
        if changes_game && result.is_ok() {
            self.revision += 1;
        }
        self.queue_script_events(Some(cause));

        let reply = match result {
            Ok(CommandResult::Reply(reply)) => reply,
            Ok(CommandResult::Pieces(ids)) => {
                ScriptReply::Pieces(ids.into_iter().filter_map(|id| self.table.get_shared(id).cloned()).collect())
            }
            Err(error) => {
                if !is_silent_error(&error) {
                    self.script_state.console_lines.push(sanitize_line(&format!("[host] {script_name}: {error}")));
                }
                ScriptReply::None
            }
        };
        if let Some(request_id) = request_id {
            self.script_state.pending_inputs.push(ScriptInput::Reply { cause, sandbox_id, request_id, reply });
        }
    }

    /// Returns false if `sandbox_id` is a mod's, and that mod lacks the capability for `command`.
    fn has_capability_for(&self, sandbox_id: SandboxId, command: &ScriptCommand) -> bool {
        let sender = sandbox_id.0.checked_sub(1).and_then(|mod_index| self.table.script_set().mods.get(mod_index));
        sender.is_none_or(|sender| command.is_allowed_by(&sender.capabilities))
    }
}

/// Returns true for the errors that the script API defines as a null result, without a line on the console.
fn is_silent_error(error: &RuleError) -> bool {
    matches!(
        error,
        RuleError::NoSuchPiece
            | RuleError::WrongKind(..)
            | RuleError::Locked
            | RuleError::PileEmpty
            | RuleError::TooFewCards
            | RuleError::NoCombineTarget
            | RuleError::NoDealRecipient
            | RuleError::NoSuchZone
            | RuleError::NoMatch
    )
}

/// The result of a command, before physics has been synchronised with its changes.
enum CommandResult {
    Reply(ScriptReply),
    /// The pieces to reply with. Their snapshots are taken after physics has positioned them.
    Pieces(Vec<EntityId>),
}

impl CommandResult {
    /// A mod is not given the piece, because a snapshot includes hidden information.
    fn from_piece(sandbox_id: SandboxId, id: EntityId) -> Self {
        Self::Pieces(if sandbox_id == SandboxId::TABLE_SCRIPTS { vec![id] } else { Vec::new() })
    }
}

/// Finds a piece by its name, or by the default name under which a mod knows a hidden piece.
fn find_entity(table: &Table, name: &str) -> RuleResult<EntityId> {
    table.find_by_name(name).or_else(|| find_by_default_name(table, name)).ok_or(RuleError::NoSuchPiece)
}

fn find_by_default_name(table: &Table, name: &str) -> Option<EntityId> {
    let (_, number) = name.rsplit_once('-')?;
    let entity = table.get(EntityId(number.parse().ok()?))?;
    (*entity.id.to_default_name(entity.kind()) == *name).then_some(entity.id)
}

fn execute_command(table: &mut Table, sandbox_id: SandboxId, command: ScriptCommand) -> RuleResult<CommandResult> {
    let is_table_script = sandbox_id == SandboxId::TABLE_SCRIPTS;
    if let Some(name) = command.piece_name().filter(|_| !is_table_script) {
        let entity = &table[find_entity(table, name)?];
        PublicPiece::is_addressable(table, entity, sandbox_id, name).ok_or(RuleError::NoSuchPiece)?;
    }
    match command {
        ScriptCommand::ApplyAction { piece_name, action, target_name } => {
            let target = target_name.filter(|_| is_table_script).map(|name| find_entity(table, &name)).transpose()?;
            table.apply_script_action(sandbox_id, find_entity(table, &piece_name)?, action, target)?;
        }
        ScriptCommand::SetPose { piece_name, position, rotation } => {
            table.teleport_piece(find_entity(table, &piece_name)?, position, rotation)?;
        }
        ScriptCommand::TakeFromContainer { container_name, position } => {
            let id = table.draw_to_position(find_entity(table, &container_name)?, position)?;
            return Ok(CommandResult::from_piece(sandbox_id, id));
        }
        ScriptCommand::Deal { container_name, destination } => {
            let id = table.deal_to_zone(find_entity(table, &container_name)?, &destination)?;
            return Ok(CommandResult::from_piece(sandbox_id, id));
        }
        ScriptCommand::Spawn(mut spawn) => {
            // Otherwise a mod could start a table script, with variables of its own choosing.
            if !is_table_script {
                spawn.entity.data.remove_scripts();
            }
            return Ok(CommandResult::from_piece(sandbox_id, table.spawn_piece(ActorId::HOST, *spawn)?));
        }
        ScriptCommand::FindPiece { piece_name } => {
            return Ok(CommandResult::from_piece(sandbox_id, find_entity(table, &piece_name)?));
        }
        ScriptCommand::QueryPieces { kind, tag } => {
            return Ok(query_pieces(table, sandbox_id, kind.as_deref(), tag.as_deref()));
        }
        ScriptCommand::QueryZones { seat } => {
            let zones = table.active_zones().filter(|(_, zone)| seat.is_none() || zone.owner == seat);
            let snapshots = zones.map(|(index, _)| ZoneSnapshot::new(table, index)).collect();
            return Ok(CommandResult::Reply(ScriptReply::Zones(snapshots)));
        }
        ScriptCommand::QuerySnapPoints => {
            let snapshots = (0..table.scene().snap_points.len()).map(|index| SnapPointSnapshot::new(table, index));
            return Ok(CommandResult::Reply(ScriptReply::SnapPoints(snapshots.collect())));
        }
        ScriptCommand::FindSnapPoint { position } => {
            let snapshots = SnapPointSnapshot::find_at(table, position).into_iter().collect();
            return Ok(CommandResult::Reply(ScriptReply::SnapPoints(snapshots)));
        }
        ScriptCommand::ReturnPackData { data, .. } => return Ok(CommandResult::Reply(ScriptReply::PackData(data))),
        ScriptCommand::RollDice { seat, dice } => {
            return Ok(CommandResult::Pieces(table.roll_dice_for_seat(seat, dice)?));
        }
        ScriptCommand::UpdateMatch(match_command) => table.apply_match_command(match_command)?,
        ScriptCommand::SetTooltip { piece_name, tooltip } => {
            table.set_tooltip(find_entity(table, &piece_name)?, tooltip)
        }
        ScriptCommand::SetCounter { piece_name, counter_id, count } => {
            table.set_named_counter(find_entity(table, &piece_name)?, counter_id, count)?;
        }
        ScriptCommand::LoadData { key } => {
            let text = table.state().script_data.get(&key).cloned();
            return Ok(CommandResult::Reply(text.map_or(ScriptReply::None, ScriptReply::SavedData)));
        }
        ScriptCommand::StoreData { key, text } => table.set_script_data(key, text)?,
        ScriptCommand::SendChat { text } => table.log_message(&text),
        ScriptCommand::ShowToast { text, seconds, viewers } => table.show_toast(&text, seconds, viewers),
        ScriptCommand::UpdateUi(ui_command) => table.apply_ui_command(sandbox_id, ui_command)?,
        ScriptCommand::EndTurn { seat } => {
            if table.state().current_turn == Some(seat) {
                table.change_turn(ActorId::HOST, TurnChange::Next)?;
            }
        }
        ScriptCommand::PlaySound { action, material, sound_set, piece_name, position, volume } => {
            let source = find_sound_source(table, piece_name.as_deref())?;
            table.play_sound(SoundEvent {
                action,
                material: material.unwrap_or(source.material),
                sound_set,
                entity_id: source.entity_id,
                position: position.unwrap_or(source.position),
                strength: volume.unwrap_or(DEFAULT_SOUND_VOLUME).clamp(0.0, 1.0),
                playback: PlaybackMode::Once,
            })?;
        }
        ScriptCommand::SetBot { seat, bot } => {
            let seat = seat.or_else(|| find_free_seat(table)).ok_or(RuleError::NoSuchZone)?;
            table.set_seat_bot(ActorId::HOST, seat, bot)?;
            return Ok(CommandResult::Reply(ScriptReply::Seat(seat)));
        }
        ScriptCommand::SetSound { piece_name, action, sound } => {
            table.set_sound_override(find_entity(table, &piece_name)?, action, sound);
        }
        // The first two need only their reply, and the caller handles the others.
        ScriptCommand::ModMessage
        | ScriptCommand::Invalid
        | ScriptCommand::Wait { .. }
        | ScriptCommand::Subscribe { .. } => {}
    }
    Ok(CommandResult::Reply(ScriptReply::None))
}

/// Lists the pieces that match `kind` and `tag`. For a mod, only public pieces and public tags match.
fn query_pieces(table: &Table, sandbox_id: SandboxId, kind: Option<&str>, tag: Option<&str>) -> CommandResult {
    let entities = table.entities().filter(|entity| kind.is_none_or(|kind| kind == entity.kind().name()));
    let matches_tag = |tags: &[String]| tag.is_none_or(|tag| tags.iter().any(|candidate| candidate == tag));
    if sandbox_id == SandboxId::TABLE_SCRIPTS {
        let tagged = entities.filter(|entity| matches_tag(&entity.data.definition.tags));
        CommandResult::Pieces(tagged.map(|entity| entity.id).collect())
    } else {
        let pieces = entities.filter_map(|entity| PublicPiece::new(table, entity, sandbox_id));
        CommandResult::Reply(ScriptReply::PublicPieces(pieces.filter(|piece| matches_tag(piece.tags())).collect()))
    }
}

/// The defaults for a script's sound.
struct SoundSource {
    entity_id: EntityId,
    material: PhysicalMaterial,
    position: Vec3,
}

/// Returns the piece `piece_name` as the public sees it, or else the table centre. A hidden piece counts as none,
/// because its sound would reveal its material or its position.
fn find_sound_source(table: &Table, piece_name: Option<&str>) -> RuleResult<SoundSource> {
    if let Some(name) = piece_name {
        let entity = &table[find_entity(table, name)?];
        if let Some(visible) = table.view_piece(ActorId::PUBLIC, entity) {
            let material = visible.appearance.material;
            return Ok(SoundSource { entity_id: entity.id, material, position: entity.pose.position });
        }
    }
    let position = Vec3::Y * table.scene().surface.height;
    Ok(SoundSource { entity_id: EntityId::default(), material: PhysicalMaterial::Wood, position })
}

fn find_free_seat(table: &Table) -> Option<Seat> {
    table.scene().seats.iter().map(|position| position.seat).find(|&seat| table.check_seat(None, seat).is_ok())
}
