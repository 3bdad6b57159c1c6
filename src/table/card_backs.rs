//! Selects the back that a card or a deck shows. A [`Card`] may have its own, which replaces its definition's.

use super::{Appearance, Card, Entity, PieceData, PieceKind, Sprite, Visual};
use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};
use std::sync::Arc;

/// A save omits an unset `back`. The network encoding is positional, so it has every field.
impl Serialize for Card {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { id, label, face, text, back } = self;
        let is_positional = !serializer.is_human_readable();
        let mut fields = serializer.serialize_struct("Card", 5)?;
        fields.serialize_field("id", id)?;
        fields.serialize_field("label", label)?;
        fields.serialize_field("face", face)?;
        fields.serialize_field("text", text)?;
        if is_positional || back.is_some() {
            fields.serialize_field("back", back)?;
        }
        fields.end()
    }
}

impl PieceData {
    /// Returns `None` unless this is a card or a deck.
    fn find_back(&self) -> Option<Sprite> {
        let Visual::Card { back } = self.definition.appearance.visual else { return None };
        Some(self.card.as_ref().and_then(|card| card.back).unwrap_or(back))
    }
}

impl Entity {
    /// Returns the appearance that viewers receive. A deck has the back of the one card whose back is exposed: its top
    /// card if that is face down, or else its bottom card while the deck is lifted.
    pub(super) fn get_exposed_appearance(&self) -> Arc<Appearance> {
        let data = &self.data;
        let exposed_card = match self.kind() {
            PieceKind::Deck if data.face_down => data.contents.last(),
            PieceKind::Deck => data.contents.first().filter(|bottom| self.held.is_some() && !bottom.face_down),
            _ => Some(data),
        };
        let appearance = &data.definition.appearance;
        match exposed_card.and_then(PieceData::find_back).map(|back| Visual::Card { back }) {
            Some(visual) if visual != appearance.visual => Arc::new(Appearance { visual, ..(**appearance).clone() }),
            _ => appearance.clone(),
        }
    }
}
