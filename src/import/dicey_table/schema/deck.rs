//! The cards and decks in an object's metadata.

use super::values::deserialize_or_default;
use serde::Deserialize;

/// An element of `metadata.cards`: one card in a container.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CardEntry {
    pub card_id: String,
    pub face_down: Option<bool>,
    pub label: Option<String>,
}

/// `metadata.customDeck`: the sprite sheets and the card definitions of a deck.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CustomDeck {
    pub face: Option<CardSheet>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub extra_face_sheets: Vec<CardSheet>,
    pub back: Option<CardSheet>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub extra_back_sheets: Vec<CardSheet>,
    pub unique_backs: Option<bool>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub cards: Vec<CardDefinition>,
}

impl CustomDeck {
    /// Returns true if `back` is a sheet with a cell for each card.
    pub(crate) fn has_back_sheet(&self) -> bool {
        self.back.as_ref().is_some_and(|back| {
            let is_one_image = back.kind.as_deref() == Some("single") && back.columns.or(back.rows).is_none();
            self.unique_backs.unwrap_or(back.kind.as_deref() == Some("sheet")) && !is_one_image
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CardSheet {
    /// `single` for a back that is one image.
    pub kind: Option<String>,
    pub texture_path: Option<String>,
    pub columns: Option<u16>,
    pub rows: Option<u16>,
    pub card_count: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CardDefinition {
    pub card_id: String,
    pub label: Option<String>,
    pub face_index: Option<u32>,
    pub count: Option<usize>,
    /// The path of the face's own image, which is used if there is no `face_index`.
    pub asset_path: Option<String>,
    pub text: Option<String>,
    /// The card's cell in the back sheets, if that is not `face_index`.
    pub back_index: Option<u32>,
    /// The path of the back's own image.
    pub back_asset_path: Option<String>,
}

impl CardSheet {
    /// Returns the numbers of columns and rows.
    pub(crate) fn get_grid_size(&self) -> [u16; 2] {
        [self.columns, self.rows].map(|count| count.unwrap_or(1).max(1))
    }

    pub(crate) fn count_cards(&self) -> u32 {
        let [columns, rows] = self.get_grid_size().map(u32::from);
        self.card_count.unwrap_or(columns * rows)
    }
}

impl CardDefinition {
    pub(crate) fn new(name: &str, count: usize) -> Self {
        Self {
            card_id: name.into(),
            label: Some(name.into()),
            count: Some(count),
            face_index: None,
            asset_path: None,
            text: None,
            back_index: None,
            back_asset_path: None,
        }
    }
}
