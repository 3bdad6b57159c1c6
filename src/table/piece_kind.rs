//! [`PieceKind`], the category of a piece, which determines the actions and rules that apply to it.

use super::string_enum;

string_enum!(
    /// The category of a piece.
    PieceKind {
        Card = "card", Deck = "deck", Die = "die", Token = "token", Board = "board", Bag = "bag", Button = "button",
        CardHolder = "card-holder", Custom = "custom", Coin = "coin",
    }
);

impl PieceKind {
    pub fn is_card_or_deck(self) -> bool {
        matches!(self, Self::Card | Self::Deck)
    }

    /// Returns whether pieces of this kind contain other pieces.
    pub fn is_container(self) -> bool {
        matches!(self, Self::Deck | Self::Bag)
    }
}
