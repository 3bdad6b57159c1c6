//! [`MatchRecord`]: the setup and the moves of a scripted game, from which its script rebuilds it after a restart.
//!
//! The record is part of the table's state, so it is saved and undone. Viewers receive only a [`MatchView`], because
//! the setup and the moves may determine every hidden card. `rules::matches` changes it.

use super::{Seat, string_enum};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::sync::Arc;

string_enum!(
    /// Whether a match takes moves, has a result, or was stopped without one.
    MatchStatus { Live = "live", Finished = "finished", Aborted = "aborted" }
);

string_enum!(
    /// What the participants of a match must all agree to.
    ProposalKind { Draw = "draw", Takeback = "takeback" }
);

string_enum!(
    /// A participant's request. `Accept` and `Decline` answer a proposal, and its proposer withdraws it with `Decline`.
    MatchRequest { Resign = "resign", OfferDraw = "draw", RequestTakeback = "takeback", Accept = "accept", Decline = "decline" }
);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MatchMove {
    /// The script's own value, as JSON.
    pub json: Arc<str>,
    /// Whether it was made in a bot's turn. A takeback goes back to the latest move that was not.
    pub is_by_bot: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MatchRecord {
    pub id: u32,
    pub status: MatchStatus,
    /// The participants, in the script's order. While it is `None`, they are the occupied seats.
    pub seats: Option<Vec<Seat>>,
    /// The script's own value, as JSON.
    pub setup: Option<Arc<str>>,
    pub moves: Vec<MatchMove>,
    /// The length of `setup` and of all `moves`.
    pub(super) byte_count: usize,
    pub forfeited_seats: BTreeSet<Seat>,
}

/// A script's change to the match.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum MatchCommand {
    Start {
        id: u32,
        seats: Option<Vec<Seat>>,
        setup: Option<String>,
    },
    /// `seats` fixes the participants of a match that was started without any.
    Move {
        json: String,
        seats: Option<Vec<Seat>>,
    },
    Finish {
        status: MatchStatus,
    },
}

/// A draw or a takeback that waits for the other participants.
pub struct MatchProposal {
    pub kind: ProposalKind,
    pub proposer: Seat,
    /// The greatest number of moves that remain after a takeback.
    pub move_count: usize,
    pub(super) approving_seats: BTreeSet<Seat>,
}

/// A [`MatchProposal`] as viewers see it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProposalView {
    pub kind: ProposalKind,
    pub proposer: Seat,
    pub pending_seats: Vec<Seat>,
}

/// The public part of a live match.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MatchView {
    /// The participants that have not resigned.
    pub seats: Vec<Seat>,
    pub allows_draw: bool,
    pub allows_takeback: bool,
    pub proposal: Option<ProposalView>,
}
