//! [`Action`], the 23 operations on a single piece, and the table of data from which validation, menus and script
//! bindings derive. `rules::actions` validates and applies them.

use super::{EntityId, PieceKind, SandboxId, string_enum};
use glam::Vec3;
use serde::{Deserialize, Serialize};

string_enum!(
    /// An operation on one piece, requested by a player or a script.
    Action {
        Lift = "lift", Flip = "flip", Rotate = "rotate", Lock = "lock", Unlock = "unlock", Tap = "tap", Untap = "untap",
        Shuffle = "shuffle", Draw = "draw", Deal = "deal", Split = "split", Combine = "combine", Roll = "roll",
        Press = "press", Flick = "flick", RevealAll = "reveal-all", RevealTeamA = "reveal-team-a",
        RevealTeamB = "reveal-team-b", Peek = "peek", Search = "search", SearchPull = "search-pull",
        SearchClose = "search-close", Delete = "delete",
    }
);

/// The static properties of an [`Action`].
pub struct ActionDescriptor {
    /// The text of its menu entry.
    pub title: &'static str,
    /// The kinds of piece to which a guest may apply it.
    pub piece_kinds: &'static [PieceKind],
}

impl Action {
    pub const fn descriptor(self) -> ActionDescriptor {
        use PieceKind::{Bag, Button, Card, CardHolder, Coin, Custom, Deck, Die, Token};
        const ALL_KINDS: &[PieceKind] = PieceKind::ALL;
        const CARDS: &[PieceKind] = &[Card, Deck];
        const PILES: &[PieceKind] = &[Deck, Bag];
        let (title, piece_kinds): (_, &[PieceKind]) = match self {
            Self::Lift => ("Lift", ALL_KINDS),
            Self::Flip => ("Flip", &[Card, Deck, Coin]),
            Self::Rotate => ("Rotate", ALL_KINDS),
            Self::Lock => ("Lock", ALL_KINDS),
            Self::Unlock => ("Unlock", ALL_KINDS),
            Self::Tap => ("Tap", &[Card]),
            Self::Untap => ("Untap", &[Card]),
            Self::Shuffle => ("Shuffle", &[Deck]),
            Self::Draw => ("Draw", PILES),
            Self::Deal => ("Deal", PILES),
            Self::Split => ("Split", &[Deck]),
            Self::Combine => ("Combine", CARDS),
            Self::Roll => ("Roll", &[Die, Coin]),
            Self::Press => ("Press", &[Button]),
            Self::Flick => ("Flick", &[Card, Deck, Die, Token, Bag, Button, CardHolder, Custom, Coin]),
            Self::RevealAll => ("Reveal", CARDS),
            Self::RevealTeamA => ("Team A", CARDS),
            Self::RevealTeamB => ("Team B", CARDS),
            Self::Peek => ("Peek", PILES),
            Self::Search => ("Search", PILES),
            Self::SearchPull => ("Take", PILES),
            Self::SearchClose => ("Close", PILES),
            Self::Delete => ("Delete", ALL_KINDS),
        };
        ActionDescriptor { title, piece_kinds }
    }

    /// Returns whether scripts in `sandbox_id` may apply this action. Table scripts may apply more than mods.
    pub fn is_allowed_for_sandbox(self, sandbox_id: SandboxId) -> bool {
        use Action::{Combine, Deal, Delete, Draw, Flip, Lock, Roll, Rotate, Shuffle, Split, Tap, Unlock, Untap};
        let allowed_for_mods =
            matches!(self, Flip | Rotate | Lock | Unlock | Shuffle | Draw | Deal | Split | Combine | Roll);
        allowed_for_mods || (sandbox_id == SandboxId::TABLE_SCRIPTS && matches!(self, Tap | Untap | Delete))
    }

    /// Returns the action that corresponds to pulling `count` items from a pile, or one item by id in a search.
    pub fn from_pull(count: u32, by_id: bool) -> Self {
        match (by_id, count) {
            (true, _) => Self::SearchPull,
            (false, 1) => Self::Draw,
            (false, _) => Self::Split,
        }
    }
}

/// The optional parameters of an action. Each field is read by one action and ignored by the others.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ActionArguments {
    /// For `peek`: the number of cards. Defaults to 1.
    pub count: Option<u32>,
    /// For `search-pull`: the id of the item to take.
    pub card_id: Option<String>,
    /// For `combine`: the piece to merge into. Defaults to the nearest.
    pub target: Option<EntityId>,
    /// For `flick`: in metres per second. Defaults to a direction away from the actor's seat.
    pub velocity: Option<Vec3>,
}
