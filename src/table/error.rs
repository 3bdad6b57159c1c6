//! [`RuleError`], the reason that a request was rejected. Its messages are shown to players.
//!
//! It is sent over the network, so the order of its variants is part of the protocol.

use super::limits::{MAX_ENTITIES, MAX_HELD_PIECES, MAX_NESTING_DEPTH, MAX_PILE_ITEMS, MAX_PLAYERS};
use super::{Action, PieceKind, Seat, string_enum};

/// The result of a rule. On `Err`, the table is unchanged.
pub type RuleResult<T = ()> = Result<T, RuleError>;

string_enum!(
    /// The value that caused a [`RuleError::InvalidNumber`].
    InvalidValue {
        Pose = "pose", Position = "position", Velocity = "velocity", Count = "count", Label = "label",
        Definition = "piece definition", EntityId = "piece id", Scene = "scene", Hand = "hand index",
        Unspecified = "value",
    }
);

#[expect(clippy::derivable_impls, reason = "string_enum! takes no attribute on a variant")]
impl Default for InvalidValue {
    fn default() -> Self {
        Self::Unspecified
    }
}

/// The reason that a rule rejected a request.
#[derive(Clone, Debug, PartialEq, thiserror::Error, serde::Serialize, serde::Deserialize)]
pub enum RuleError {
    #[error("there is no such piece")]
    NoSuchPiece,
    #[error("that player is not at the table")]
    NoSuchPlayer,
    #[error("it is locked")]
    Locked,
    #[error("it is not locked")]
    NotLocked,
    #[error("{0} does not apply to a {1}")]
    WrongKind(Action, PieceKind),
    #[error("it has too few cards")]
    TooFewCards,
    #[error("it is empty")]
    PileEmpty,
    #[error("someone else is holding it")]
    HeldByOtherPlayer,
    #[error("that hand is not holding it")]
    NotHolding,
    #[error("that hand is full")]
    HandOccupied,
    #[error("it belongs to {0}")]
    OwnedBySeat(Seat),
    #[error("pieces in that zone can't be touched")]
    AccessDenied,
    #[error("spectators can only watch")]
    SpectatorNotAllowed,
    #[error("the host has frozen you")]
    PlayerFrozen,
    #[error("that was too much at once")]
    RateLimited,
    #[error("the {0} seat is kept for someone who is away")]
    SeatReserved(Seat),
    #[error("only the host may do that")]
    HostOnly,
    #[error("take a seat first")]
    NotSeated,
    #[error("nobody is seated with room in their hand")]
    NoDealRecipient,
    #[error("the {0} seat is taken")]
    SeatTaken(Seat),
    #[error("this game has no {0} seat")]
    NoSuchSeat(Seat),
    #[error("it is not your turn")]
    NotYourTurn,
    #[error("there is nothing to combine it with")]
    NoCombineTarget,
    #[error("you may not search it")]
    SearchDenied,
    #[error("you are not searching it")]
    NotSearching,
    #[error("it does not hold that card")]
    NoSuchCard,
    #[error("it is not a counter")]
    NotACounter,
    #[error("there is nothing to undo or redo")]
    NoHistory,
    #[error("the table is already being asked about an undo")]
    VoteInProgress,
    /// Version 1 of the protocol does not carry the value, so a guest sees [`InvalidValue::Unspecified`].
    #[error("invalid {0}: a number is not finite, or is out of range")]
    InvalidNumber(#[serde(skip)] InvalidValue),
    #[error("the name {0:?} is already in use")]
    NameTaken(String),
    #[error("a table holds at most {MAX_ENTITIES} pieces")]
    EntityLimitExceeded,
    #[error("a pile holds at most {MAX_PILE_ITEMS} items, nested at most {MAX_NESTING_DEPTH} deep")]
    PileLimitExceeded,
    #[error("a table takes at most {MAX_PLAYERS} people")]
    PlayerLimitExceeded,
    #[error("a handful is 1 to {MAX_HELD_PIECES} pieces")]
    InvalidPieceCount,
    #[error("{}", if .0.is_empty() { "the game's rules do not allow that" } else { .0 })]
    Vetoed(String),
    #[error("the game's script did not answer in time")]
    ScriptTimeout,
    #[error("the game does not offer you that")]
    OptionUnavailable,
    #[error("there is no such zone with room, or nobody sits at it")]
    NoSuchZone,
    #[error("the action {0} is not open to this kind of script")]
    ActionNotAllowed(Action),
    #[error("the mod lacks the capability for that")]
    MissingCapability,
    #[error("there are too many widgets, labels, values, timers or mods")]
    ScriptLimitExceeded,
    #[error("saved data may be at most 4 MiB, under 1,000 keys")]
    SavedDataLimitExceeded,
    #[error("the text has {actual} characters, and the limit is {limit}")]
    TextTooLong { actual: usize, limit: usize },
    #[error("the request has {actual} bytes, and the limit is {limit}")]
    RequestTooLarge { actual: usize, limit: usize },
    #[error("the table would have {actual} pieces, counting those in decks and bags, and the limit is {limit}")]
    TotalPieceLimitExceeded { actual: usize, limit: usize },
    #[error("no match is being played")]
    NoMatch,
    #[error("you are not playing in this match")]
    NotInMatch,
    #[error("there is no move to take back")]
    NoMoveToTakeBack,
    #[error("the other players have yet to answer an offer")]
    ProposalPending,
    #[error("there is no offer to answer")]
    NoProposal,
    #[error("a match may have at most {max_moves} moves, and {max_bytes} bytes with its setup")]
    MatchLimitExceeded { max_moves: usize, max_bytes: usize },
    #[error("a piece may have at most {limit} counters")]
    CounterLimitExceeded { limit: usize },
    #[error("{name} must be {expected}")]
    InvalidChoice { name: String, expected: String },
}
