//! [`UndoHistory`]: undo and redo stacks of whole table states. The host pushes a state before each move. Undoing a
//! move that disclosed a secret, such as a reveal or a roll, needs the approval of every other seated player.

use super::edit_history::ReloadStep;
use crate::protocol::{HistoryDirection, UndoVote};
use crate::table::{ActorId, Permission, Player, RuleError, RuleResult, Table, TableState};
use std::collections::VecDeque;
use std::sync::Arc;

const MAX_UNDO_STEPS: usize = 200;

struct UndoStep {
    state: TableState,
    /// Whether hidden information was disclosed between this state and the next.
    has_disclosure: bool,
    /// Set if the move was a reload, which also replaced the scene and the scripts.
    reload: Option<Arc<ReloadStep>>,
}

#[derive(Default)]
pub(super) struct UndoHistory {
    undo_stack: VecDeque<UndoStep>,
    redo_stack: VecDeque<UndoStep>,
    vote: Option<UndoVote>,
    state_restored: bool,
    restored_reload: Option<(Arc<ReloadStep>, HistoryDirection)>,
}

fn can_vote(player: &Player) -> bool {
    player.seat.is_some() && !player.frozen
}

impl UndoHistory {
    pub(super) fn can_step(&self, direction: HistoryDirection) -> bool {
        match direction {
            HistoryDirection::Undo => !self.undo_stack.is_empty(),
            HistoryDirection::Redo => !self.redo_stack.is_empty(),
        }
    }

    /// Returns whether an undo or a redo has replaced the table's state since the last call.
    pub(super) fn take_state_restored(&mut self) -> bool {
        std::mem::take(&mut self.state_restored)
    }

    pub(super) fn vote(&self) -> Option<&UndoVote> {
        self.vote.as_ref()
    }

    /// Records `state` as the start of a new move. This cancels any vote, which concerned the previous move.
    pub(super) fn push(&mut self, state: TableState) {
        if self.undo_stack.len() == MAX_UNDO_STEPS {
            self.undo_stack.pop_front();
        }
        self.undo_stack.push_back(UndoStep { state, has_disclosure: false, reload: None });
        self.redo_stack.clear();
        self.vote = None;
    }

    /// Records `state` as the start of `reload`.
    pub(super) fn push_reload(&mut self, state: TableState, reload: Arc<ReloadStep>) {
        self.push(state);
        if let Some(step) = self.undo_stack.back_mut() {
            step.reload = Some(reload);
        }
    }

    /// Lists the reloads since the last other move, from the latest.
    pub(super) fn list_latest_reloads(&self) -> impl Iterator<Item = &ReloadStep> {
        self.undo_stack.iter().rev().map_while(|step| step.reload.as_deref())
    }

    /// Returns the reload that has been undone or redone since the last call.
    pub(super) fn take_restored_reload(&mut self) -> Option<(Arc<ReloadStep>, HistoryDirection)> {
        self.restored_reload.take()
    }

    /// Attributes any disclosure since the last call to the latest move.
    pub(super) fn record_disclosure(&mut self, table: &mut Table) {
        let has_disclosure = table.take_secret_disclosed();
        if let Some(step) = self.undo_stack.back_mut() {
            step.has_disclosure |= has_disclosure;
        }
    }

    /// Steps in `direction` immediately, or starts a vote if the step would undo a disclosure.
    pub(super) fn request_step(
        &mut self,
        table: &mut Table,
        actor: ActorId,
        direction: HistoryDirection,
    ) -> RuleResult {
        table.check_permission(actor, Permission::Undo)?;
        if self.vote.is_some() {
            return Err(RuleError::VoteInProgress);
        }
        self.record_disclosure(table);
        let voters = table.players().iter().filter(|(other, player)| **other != actor && can_vote(player));
        let vote = UndoVote { requester: actor, pending_voters: voters.map(|(other, _)| *other).collect() };
        if direction == HistoryDirection::Redo
            || vote.pending_voters.is_empty()
            || self.undo_stack.back().is_none_or(|step| !step.has_disclosure)
        {
            return self.apply_step(table, actor, direction);
        }
        table.log_actor_message(actor, "asked to undo a reveal or a roll");
        self.vote = Some(vote);
        Ok(())
    }

    /// Records a pending voter's answer. The requester may only decline, which withdraws the request.
    pub(super) fn cast_vote(&mut self, table: &mut Table, actor: ActorId, approved: bool) -> RuleResult {
        let vote = self.vote.as_ref().ok_or(RuleError::NoHistory)?;
        if !vote.pending_voters.contains(&actor) && (approved || vote.requester != actor) {
            return Err(RuleError::NotSeated);
        }
        table.log_actor_message(actor, if approved { "agreed to the undo" } else { "declined the undo" });
        if approved {
            self.remove_voter(table, actor);
        } else {
            self.vote = None;
        }
        Ok(())
    }

    /// Stops waiting for the voters whom the host has frozen or unseated.
    pub(super) fn remove_ineligible_voters(&mut self, table: &mut Table) {
        for actor in self.vote.as_ref().map(|vote| vote.pending_voters.clone()).unwrap_or_default() {
            if !table.players().get(&actor).is_some_and(can_vote) {
                self.remove_voter(table, actor);
            }
        }
    }

    /// Stops waiting for `actor`, and undoes the move if no voter remains. If `actor` requested the vote, cancels it.
    pub(super) fn remove_voter(&mut self, table: &mut Table, actor: ActorId) {
        let Some(mut vote) = self.vote.take().filter(|vote| vote.requester != actor) else { return };
        vote.pending_voters.remove(&actor);
        if !vote.pending_voters.is_empty() {
            self.vote = Some(vote);
        } else if let Err(error) = self.apply_step(table, vote.requester, HistoryDirection::Undo) {
            tracing::debug!(%error, "an approved undo failed");
        }
    }

    /// Steps in `direction` without checking permissions or votes.
    pub(super) fn apply_step(&mut self, table: &mut Table, actor: ActorId, direction: HistoryDirection) -> RuleResult {
        self.record_disclosure(table);
        let (source, destination, message) = match direction {
            HistoryDirection::Undo => (&mut self.undo_stack, &mut self.redo_stack, "undid a move"),
            HistoryDirection::Redo => (&mut self.redo_stack, &mut self.undo_stack, "redid a move"),
        };
        let UndoStep { state, has_disclosure, reload } = source.pop_back().ok_or(RuleError::NoHistory)?;
        destination.push_back(UndoStep { state: table.state().clone(), has_disclosure, reload: reload.clone() });
        match &reload {
            Some(reload) => table.load_game(reload.get_version(direction).game.with_state(state)),
            None => table.restore_state(state),
        }
        self.restored_reload = reload.map(|reload| (reload, direction));
        table.log_actor_message(actor, message);
        self.vote = None;
        self.state_restored = true;
        Ok(())
    }
}
