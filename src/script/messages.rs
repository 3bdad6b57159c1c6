//! The messages between the host and the script thread: [`ScriptInput`] to the scripts, [`ScriptOutput`] from them.
//!
//! This is the only part of `script` that the host uses. Lengths are in metres and angles in radians, and nothing here
//! depends on a script language.

mod command;
mod event;
mod pack_data;
mod snapshot;

pub use command::ScriptCommand;
pub use event::{EventPlayer, ScriptEvent, ScriptEventKind, ScriptEventPayload};
pub use pack_data::PackData;
pub use snapshot::{PieceIdentity, PublicPiece, Roster, RosterEntry, ScriptStartup, SnapPointSnapshot, ZoneSnapshot};
pub(crate) use snapshot::{compute_origin, find_slug};

use crate::pack::Assets;
use crate::table::{Entity, Mod, SandboxId, ScriptAttachment, ScriptSet, Seat};
use std::sync::Arc;

/// The host's tick rate. Dividing by it gives scripts exactly 0.1 s for nine ticks.
pub const TICKS_PER_SECOND: f64 = 90.0;

/// Why a script is running. The default is the passing of time: a tick event, or an event that physics raised.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ScriptCause {
    /// Identifies the move that this follows from, through commands, replies and timers. Ids increase, from 1.
    pub root_id: u64,
    /// How many times a script's command has raised an event since the move, tick or timer.
    pub depth: u32,
    /// The script whose command raised the latest of those events, as the script thread numbers them.
    pub sender: Option<usize>,
    /// One bit for each script that raised one of those events at more than half the depth limit.
    pub deep_sender_mask: u64,
}

/// What the scripts' budgets depend on, as of the start of a batch.
#[derive(Clone, Copy, Debug, Default)]
pub struct BatchContext {
    pub table_ticks: u64,
    /// The ticks that refill the budgets for computation. They exclude those during which scripts were running.
    pub compute_ticks: u64,
    /// The [`ScriptCause::root_id`] of the latest move.
    pub latest_root_id: u64,
    // These bound the size of the reply to a query, which is charged before the host builds it.
    pub piece_count: usize,
    pub zone_count: usize,
    pub snap_point_count: usize,
}

/// The result of a [`ScriptCommand`].
pub enum ScriptReply {
    /// The command has no result, or it failed.
    None,
    /// Complete pieces, hidden information included. Only table scripts receive any.
    Pieces(Vec<Arc<Entity>>),
    PublicPieces(Vec<PublicPiece>),
    Zones(Vec<ZoneSnapshot>),
    SnapPoints(Vec<SnapPointSnapshot>),
    PackData(PackData),
    SavedData(Arc<str>),
    Seat(Seat),
}

/// A message from the host to the script thread.
pub enum ScriptInput {
    /// The first input of every batch.
    BeginBatch(BatchContext),
    /// Drops every sandbox. Later requests carry `epoch`, so that the host can ignore those of an earlier run. `seed`
    /// determines the scripts' random numbers.
    Reset {
        epoch: u32,
        seed: u64,
    },
    UpdateRoster(Arc<Roster>),
    /// Starts the scene scripts, and then the scripts that are attached to `pieces`.
    StartTableScripts {
        cause: ScriptCause,
        script_set: Arc<ScriptSet>,
        pieces: Vec<Arc<Entity>>,
    },
    /// Starts one more table script, on `piece` or on the scene.
    AttachScript {
        cause: ScriptCause,
        script_set: Arc<ScriptSet>,
        attachment: ScriptAttachment,
        piece: Option<Arc<Entity>>,
    },
    StartMod {
        cause: ScriptCause,
        sandbox_id: SandboxId,
        definition: Mod,
    },
    Event {
        cause: ScriptCause,
        sandbox_id: SandboxId,
        event: ScriptEvent,
    },
    /// Asks the table scripts about each of `events` until one is vetoed. Answered by one [`ScriptOutput::VetoResult`].
    CheckVeto {
        cause: ScriptCause,
        events: Vec<ScriptEvent>,
    },
    /// Answers the [`ScriptRequest`] that had `request_id`.
    Reply {
        cause: ScriptCause,
        sandbox_id: SandboxId,
        request_id: u32,
        reply: ScriptReply,
    },
}

/// A command, with the script that sent it.
pub struct ScriptRequest {
    /// That of the latest [`ScriptInput::Reset`] when the command was sent.
    pub epoch: u32,
    pub sandbox_id: SandboxId,
    pub script_name: Arc<str>,
    pub cause: ScriptCause,
    /// Present if the script waits for a [`ScriptInput::Reply`].
    pub request_id: Option<u32>,
    pub command: ScriptCommand,
}

/// A message from the script thread to the host.
pub enum ScriptOutput {
    Request(Box<ScriptRequest>),
    /// A line for the script console.
    ConsoleLine(String),
    /// The script of this name exceeded a resource limit and was stopped.
    ScriptStopped(Arc<str>),
    /// Answers the [`ScriptInput::CheckVeto`] that had `cause`. Any `reason`, even an empty one, rejects the intent.
    VetoResult {
        cause: ScriptCause,
        reason: Option<String>,
    },
    /// The models and images of pieces that scripts spawned.
    Assets(Assets),
    /// The last output for a batch of inputs.
    BatchDone,
}
