//! Maps each [`Intent`] to the table rule that implements it, and decides which intents are undo steps.

use super::Host;
use super::state::PlayerReport;
use super::takeback_history::TakebackHistory;
use crate::protocol::Intent;
use crate::script::messages::{ScriptEventKind, ScriptEventPayload};
use crate::table::{
    ActorId, Authorization, Die, HandId, InvalidValue, OptionChange, RuleError, RuleResult, is_valid_vector,
};
use glam::Vec3;

impl Host {
    /// Authorizes and applies `intent` immediately, without asking the scripts for a veto.
    pub(super) fn apply_intent(&mut self, actor: ActorId, intent: Intent) -> RuleResult {
        match self.table.authorize(actor, &intent) {
            Ok(authorization) => self.apply_authorized_intent(&authorization, intent),
            Err(error) => self.reject_intent(actor, &intent, error),
        }
    }

    /// Returns `error`. The player's fingers have already opened, so a release that the rules refuse returns the held
    /// pieces to where they were picked up.
    pub(super) fn reject_intent(&mut self, actor: ActorId, intent: &Intent, error: RuleError) -> RuleResult {
        if let Intent::Release { hand, .. } = *intent
            && !matches!(error, RuleError::InvalidNumber(_))
        {
            self.table.revert_hold(HandId { actor, hand });
            self.table.record_actor(actor);
            self.propagate_change(false);
        }
        Err(error)
    }

    /// `authorization` must be the result of authorizing `intent` on the current table.
    pub(super) fn apply_authorized_intent(&mut self, authorization: &Authorization, intent: Intent) -> RuleResult {
        let actor = authorization.actor();
        let hand_id = |hand| HandId { actor, hand };
        let table = &mut self.table;
        let result = match intent {
            // These return early, as they change neither the revision nor the physics bodies.
            Intent::MoveHand { hand, pose } => {
                let result = table.move_hand(hand_id(hand), pose);
                table.record_actor(actor);
                self.queue_script_events(None);
                return result;
            }
            Intent::UpdateAvatar(avatar) => {
                avatar.is_valid().ok_or(RuleError::InvalidNumber(InvalidValue::Pose))?;
                self.pending_avatars.insert(actor, avatar);
                return Ok(());
            }
            Intent::Ping(point) => {
                is_valid_vector(point).ok_or(RuleError::InvalidNumber(InvalidValue::Position))?;
                self.pending_pings.insert(actor, point);
                return Ok(());
            }
            Intent::Admin(command) => {
                table.is_host(actor).ok_or(RuleError::HostOnly)?;
                self.admin_commands.push(command);
                return Ok(());
            }
            Intent::ReportPlayer(reported_name) => {
                table.players().values().any(|player| player.name == reported_name).ok_or(RuleError::NoSuchPlayer)?;
                self.player_reports.push(PlayerReport { reporter: actor, reported_name });
                return Ok(());
            }

            Intent::Edit(command) => self.handle_edit_command(actor, command),
            Intent::Chat { text } => table.send_chat(actor, &text),
            Intent::PanelInput(input) => self.handle_ui_press(actor, input),
            Intent::SetModsAllowed { allowed } => self.set_mods_allowed(actor, allowed),
            Intent::RestartScripts if table.is_host(actor) => {
                self.restart_scripts();
                Ok(())
            }
            Intent::RestartScripts => Err(RuleError::HostOnly),
            Intent::AddToHold { hand, id } => table.add_to_hold(authorization, hand, id),
            Intent::Shake { hand, shaking } => table.shake_hold(authorization, hand, shaking),
            Intent::Release { hand, parameters } => {
                table.release_hold(authorization, hand, parameters);
                Ok(())
            }
            Intent::CancelHold { hand } => table.cancel_hold(hand_id(hand)),
            Intent::SetSeat { seat } => table.set_seat(actor, seat),
            Intent::SetTeam { team } => table.set_team(actor, team),
            Intent::StepHistory { direction } => self.undo_history.request_step(table, actor, direction),
            Intent::VoteOnUndo { approved } => self.undo_history.cast_vote(table, actor, approved),
            Intent::Match(request) => self.handle_match_request(actor, request),
            Intent::OpenDeckList => self.open_deck_list(actor),

            // Each of these is an undo step.
            Intent::ChangeSetupOption { key, change } => self.change_setup_option(actor, &key, &change),
            Intent::StartNewGame => self.start_new_game(actor),
            Intent::SetSeatBot { seat, bot } => {
                self.apply_undoable(actor, |table| table.set_seat_bot(actor, seat, bot))
            }
            Intent::Click { id, item } => {
                self.apply_undoable(actor, |table| table.click_piece(authorization, id, item))
            }
            Intent::Action { id, action, arguments } => {
                self.apply_undoable(actor, |table| table.apply_action(authorization, id, action, &arguments))
            }
            Intent::Grab { hand, .. } => self.apply_undoable(actor, |table| table.grab_pieces(authorization, hand)),
            Intent::PullFromPile { hand, pile, count, card_id } => self.apply_undoable(actor, |table| {
                table.pull_from_pile(authorization, hand, pile, count, card_id.as_deref())
            }),
            Intent::AdjustCounter { id, delta } => {
                self.apply_undoable(actor, |table| table.adjust_counter(authorization, id, delta))
            }
            Intent::SetShownToAll { id, shown } => {
                self.apply_undoable(actor, |table| table.set_shown_to_all(authorization, id, shown))
            }
            Intent::ClearBoard { board } => self.apply_undoable(actor, |table| {
                table.clear_board(authorization, board);
                Ok(())
            }),
            Intent::UntapAll => self.apply_undoable(actor, |table| {
                table.untap_all(authorization);
                Ok(())
            }),
            Intent::SetScreenRaised { raised } => self.set_screen_raised(actor, raised),
            Intent::ChangeTurn { change } => self.apply_undoable(actor, |table| table.change_turn(actor, change)),
            Intent::Spawn { preset, position } => self.spawn_stack_from_preset(actor, &preset, position),
            Intent::RollDice { dice } => {
                let find_preset = |die: &Die| self.presets.get(&format!("die-{die}"))?.first().cloned();
                let pieces = dice.iter().map(find_preset).collect::<Option<_>>().ok_or(RuleError::NoSuchPiece)?;
                self.apply_undoable(actor, |table| table.spawn_and_roll_dice(actor, pieces))
            }
        };
        if result.is_ok() {
            self.table.record_actor(actor);
        }
        self.finish_change(result)
    }

    fn set_screen_raised(&mut self, actor: ActorId, raised: bool) -> RuleResult {
        self.apply_undoable(actor, |table| table.set_screen_raised(actor, raised))?;
        self.queue_roster_update();
        Ok(())
    }

    fn change_setup_option(&mut self, actor: ActorId, key: &str, change: &OptionChange) -> RuleResult {
        self.apply_undoable(actor, |table| table.change_setup_option(actor, key, change))?;
        self.queue_roster_update();
        Ok(())
    }

    fn start_new_game(&mut self, actor: ActorId) -> RuleResult {
        self.apply_undoable(actor, |table| table.clear_script_progress(actor))?;
        self.takeback_history = TakebackHistory::default();
        self.restart_scripts();
        Ok(())
    }

    fn open_deck_list(&mut self, actor: ActorId) -> RuleResult {
        let script_set = self.table.script_set();
        (script_set.config.deck_list.is_some() && script_set.has_table_scripts())
            .ok_or(RuleError::OptionUnavailable)?;
        self.table.seat_of(actor).ok_or(RuleError::NotSeated)?;
        self.queue_request_event(actor, ScriptEventKind::DeckListRequest, ScriptEventPayload::None);
        Ok(())
    }

    fn spawn_stack_from_preset(&mut self, actor: ActorId, preset: &str, position: Vec3) -> RuleResult {
        let pieces = self.presets.get(preset).ok_or(RuleError::NoSuchPiece)?.clone();
        self.apply_undoable(actor, |table| table.spawn_stack(actor, pieces, position))
    }
}
