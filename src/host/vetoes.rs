//! Lets table scripts veto players' requests.
//!
//! [`Host::handle_request`] appends each request to its actor's [`RequestQueue`]. One that a script subscribes to waits
//! there for the scripts' answer, for at most [`VETO_TIMEOUT_TICKS`]. That actor's later requests wait behind it, and
//! no other actor's do. The table may change meanwhile, so an allowed request is authorized again, and the scripts are
//! asked again if it now affects other pieces.

mod queue;

pub(super) use queue::RequestQueue;

use super::Host;
use crate::protocol::Request;
use crate::script::messages::{
    ScriptCause, ScriptEvent, ScriptEventKind, ScriptEventPayload, ScriptInput, ZoneSnapshot,
};
use crate::table::{Access, Action, ActorId, AffectedPiece, Authorization, RuleError, RuleResult};
use queue::PendingVeto;

/// A quarter of a second.
const VETO_TIMEOUT_TICKS: u64 = 23;

impl Host {
    /// Handles a viewer's request. Their next update acknowledges it, or a later one if it waits for a veto check.
    pub(super) fn handle_request(&mut self, actor: ActorId, request: Request) {
        self.request_queues.entry(actor).or_default().requests.push_back(request);
        self.process_requests(actor, self.current_tick);
    }

    /// Returns true if requests of `actor` are waiting for a veto check.
    pub fn has_pending_requests(&self, actor: ActorId) -> bool {
        self.request_queues.get(&actor).is_some_and(|queue| !queue.requests.is_empty())
    }

    /// Acknowledges the request numbered `sequence` with `error`, without queueing or applying it.
    pub(super) fn reject_request(&mut self, actor: ActorId, sequence: u32, error: RuleError) {
        if let Some(viewer) = self.viewers.get_mut(&actor) {
            viewer.acknowledge_request(sequence, Some(error));
        }
    }

    /// Applies the queued requests of `actor` in order, until one needs a veto check. The timeout of the first request
    /// counts from `start_tick`.
    fn process_requests(&mut self, actor: ActorId, mut start_tick: u64) {
        while let Some(queue) = self.request_queues.get(&actor)
            && queue.pending_veto.is_none()
            && let Some(request) = queue.requests.front()
        {
            let authorization = self.table.authorize(actor, &request.intent);
            let pieces = authorization.as_ref().map_or(&[][..], Authorization::pieces);
            let unchecked_pieces = if pieces == queue.checked_pieces { &[] } else { pieces };
            let events: Vec<ScriptEvent> =
                unchecked_pieces.iter().filter_map(|piece| self.build_veto_event(actor, *piece)).collect();
            if events.is_empty() {
                self.complete_request(actor, authorization);
                start_tick = self.current_tick;
            } else {
                let cause = self.script_state.allocate_root_cause();
                let queue = self.request_queues.entry(actor).or_default();
                queue.pending_veto = Some(PendingVeto { cause, start_tick });
                queue.checked_pieces = pieces.to_vec();
                self.script_state.pending_inputs.push(ScriptInput::CheckVeto { cause, events });
            }
        }
    }

    /// Applies the first request of `actor` with `authorization`, or rejects it with that error.
    fn complete_request(&mut self, actor: ActorId, authorization: RuleResult<Authorization>) {
        let queue = self.request_queues.entry(actor).or_default();
        queue.checked_pieces.clear();
        let Some(Request { sequence, intent }) = queue.requests.pop_front() else { return };
        let result = match authorization {
            Ok(authorization) => self.apply_authorized_intent(&authorization, intent),
            Err(error) => self.reject_intent(actor, &intent, error),
        };
        if let Some(viewer) = self.viewers.get_mut(&actor) {
            viewer.acknowledge_request(sequence, result.err());
        }
    }

    /// Continues the request whose check has `cause`. Does nothing if that check has timed out or its actor has left.
    pub(super) fn resolve_veto(&mut self, cause: ScriptCause, veto: Option<RuleError>) {
        let waiting = self
            .request_queues
            .iter_mut()
            .find_map(|(actor, queue)| Some((*actor, queue.pending_veto.take_if(|check| check.cause == cause)?)));
        let Some((actor, check)) = waiting else { return };
        if let Some(error) = veto {
            self.complete_request(actor, Err(error));
            self.process_requests(actor, self.current_tick);
        } else {
            self.process_requests(actor, check.start_tick);
        }
    }

    /// Rejects each request whose check has been pending for [`VETO_TIMEOUT_TICKS`].
    pub(super) fn expire_vetoes(&mut self) {
        let expired: Vec<PendingVeto> = self
            .request_queues
            .values()
            .filter_map(|queue| queue.pending_veto)
            .filter(|check| self.current_tick >= check.start_tick + VETO_TIMEOUT_TICKS)
            .collect();
        for check in expired {
            self.resolve_veto(check.cause, Some(RuleError::ScriptTimeout));
        }
    }

    /// Returns the veto check for one affected piece, or `None` if no script subscribes to that kind of access.
    fn build_veto_event(&self, actor: ActorId, AffectedPiece { id, access }: AffectedPiece) -> Option<ScriptEvent> {
        let table = &self.table;
        let piece = table.get_shared(id)?;
        let mut related_piece = None;
        let (kind, payload) = match access {
            Access::Action(action) | Access::MovedByAction(action) => {
                (ScriptEventKind::TryAction, ScriptEventPayload::Action(action))
            }
            Access::TakeFromBag => (ScriptEventKind::TryAction, ScriptEventPayload::Action(Action::Draw)),
            Access::CombineTarget => (ScriptEventKind::TryAction, ScriptEventPayload::Action(Action::Combine)),
            Access::PickUp | Access::Carry if piece.held.is_none() => {
                (ScriptEventKind::TryPickUp, ScriptEventPayload::None)
            }
            Access::Drop { target, zone } => {
                related_piece = target.and_then(|target| table.get_shared(target));
                let zone = zone.map(|index| Box::new(ZoneSnapshot::new(table, index)));
                (ScriptEventKind::TryDrop, ScriptEventPayload::DropTarget { zone })
            }
            // A piece that changes hands has been picked up already. The target of a drop is part of its check.
            Access::PickUp | Access::Carry | Access::Receive | Access::Displace | Access::Edit | Access::Refer => {
                return None;
            }
        };
        self.script_state.is_subscribed(kind).then(|| ScriptEvent {
            piece: Some(piece.clone()),
            related_piece: related_piece.cloned(),
            ..ScriptEvent::from_actor(table, actor, kind, payload)
        })
    }
}
