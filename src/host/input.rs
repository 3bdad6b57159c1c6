//! The argument and the result of `Host::handle`.

use crate::protocol::{HistoryDirection, Intent, Request};
use crate::script::messages::ScriptOutput;
use crate::table::{
    ActorId, Capability, EntityId, Game, Permission, PieceSpawn, Player, RuleError, RuleResult, Seat, SeatHolder,
    ViewerFilter,
};
use std::collections::BTreeSet;
use std::sync::Arc;

/// Everything that can change a [`Host`](super::Host).
pub enum HostInput<'a> {
    /// Advances physics, script timers and veto timeouts by [`TICK_SECONDS`](crate::protocol::TICK_SECONDS).
    Tick,
    /// A viewer's request, which scripts may veto. A later update of that viewer acknowledges it and carries any error.
    Request { actor: ActorId, request: Request },
    /// Acknowledges the request numbered `sequence` with `error`, without applying it.
    RejectRequest { actor: ActorId, sequence: u32, error: RuleError },
    /// Applies `intent` immediately, without vetoes or an acknowledgement.
    Intent { actor: ActorId, intent: Intent },
    /// A command, a veto result or a status message from the scripts.
    ScriptOutput(ScriptOutput),
    /// Adds a player and their viewer. The response is [`HostResponse::Joined`].
    Join(Player),
    /// Adds the viewer [`ActorId::PUBLIC`], which is not a player and receives only public state.
    AddPublicViewer,
    /// Removes a player and their viewer.
    Leave(ActorId),
    /// A change that is not recorded in the undo history.
    Admin(AdminChange<'a>),
    /// Adds a piece that the caller defines; players can spawn only presets. The response is [`HostResponse::Spawned`].
    SpawnPiece(Box<PieceSpawn>),
    /// Undoes or redoes one move without a vote.
    StepHistory(HistoryDirection),
    /// Replaces the game and clears the undo history. Its scripts need a thread that has not run another game's.
    LoadGame(Box<Game>),
    /// Sets the game as its pack defines it, which edit mode starts from.
    SetInitialGame(Box<Game>),
    /// Like `SetInitialGame`, after the edited scene was saved to the pack. A suspended game receives the changes too.
    RebaseInitialGame(Box<Game>),
    /// Applies the differences between two versions of the pack to the running game, as one undo step.
    HotReload { before: &'a Game, after: &'a Game },
    /// Adds `source` to the game and starts it, attached to the piece `object` or else to the scene.
    AddScript { source: &'a str, object: Option<EntityId> },
    /// Adds a mod to the game, and allows the game's mods to run.
    AddMod { source: &'a str, capabilities: Vec<Capability> },
    /// Runs every script again from its first line. Saved script data is kept.
    RestartScripts,
    /// Ends the wait that [`Host::has_unsaved_script_move`](super::Host::has_unsaved_script_move) reports.
    FinishScriptMove,
}

/// A change to the table that the session has already authorized. Each one increments the revision, even if it fails.
pub enum AdminChange<'a> {
    SetPermission {
        permission: Permission,
        allowed: bool,
    },
    /// Grants these permissions to guests, and revokes all others.
    ReplacePermissions(&'a BTreeSet<Permission>),
    SetPlayerFrozen {
        actor: ActorId,
        frozen: bool,
    },
    SetSeat {
        actor: ActorId,
        seat: Option<Seat>,
    },
    VacateSeat(Seat),
    /// Reserves each seat for the absent player of that name.
    ReserveSeats(Vec<(Seat, Arc<str>)>),
    ClearSeatReservations,
    /// Completes the game's record of who holds each seat from the members in its save.
    AdoptSeatHolders {
        holders: Vec<(Seat, SeatHolder)>,
        host_device_tag: u64,
    },
    /// Gives the seats that the device `old` holds to `new`, which is another key of that device.
    ReplaceDeviceTag {
        old: u64,
        new: u64,
    },
    ShowToast {
        text: &'a str,
        seconds: f32,
        viewers: ViewerFilter,
    },
    /// Only increments the revision, so that a change to the admission state is saved too.
    MarkChanged,
}

/// The immediate result of a [`HostInput`]. The host logs each rejection, so a caller may ignore the response.
#[derive(Clone, Debug, PartialEq)]
pub enum HostResponse {
    Accepted,
    Joined(ActorId),
    Spawned(EntityId),
    Rejected(RuleError),
}

impl HostResponse {
    /// Returns the error of a rejected input.
    pub fn into_result(self) -> RuleResult {
        match self {
            Self::Rejected(error) => Err(error),
            Self::Accepted | Self::Joined(_) | Self::Spawned(_) => Ok(()),
        }
    }

    /// Returns the actor that [`HostInput::Join`] or [`HostInput::AddPublicViewer`] added.
    ///
    /// # Panics
    /// If `self` is the successful response to any other input.
    pub fn into_actor(self) -> RuleResult<ActorId> {
        match self {
            Self::Joined(actor) => Ok(actor),
            Self::Rejected(error) => Err(error),
            other => panic!("expected the response to a join, but found {other:?}"),
        }
    }
}
