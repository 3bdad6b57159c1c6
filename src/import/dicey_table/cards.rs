//! Resolves card ids to [`Card`]s through a [`CardCatalog`]: from a custom deck's images, or from the standard deck.

use super::card_list::read_deck;
use super::schema::{CardDefinition, CardSheet, CustomDeck};
use crate::pack::{AssetLoader, PackError, RANKS, file_stem, is_image_path};
use crate::table::{AssetUsage, Card, MAX_PILE_ITEMS, MAX_TEXT_CHARS, Sprite};
use std::collections::HashMap;
use std::sync::Arc;

pub(super) const STANDARD_DECK_SIZE: usize = 52;
const RANK_NAMES: [&str; 13] = ["ace", "2", "3", "4", "5", "6", "7", "8", "9", "10", "jack", "queen", "king"];
/// Each suit's symbol and name, in the order of the rows of the standard sprite sheet.
const SUITS: [(char, &str); 4] = [('♣', "clubs"), ('♦', "diamonds"), ('♥', "hearts"), ('♠', "spades")];

/// Lists spades, hearts, diamonds and clubs, each from the ace to the king.
pub(super) fn list_standard_card_ids() -> impl Iterator<Item = String> {
    SUITS.iter().rev().flat_map(|(symbol, _)| RANKS.map(|rank| format!("{rank}{symbol}")))
}

/// Returns the index in the standard sprite sheet of an id such as `10♥` or `hearts-10`.
fn find_standard_cell(id: &str) -> Option<usize> {
    let find_rank = |names: &[&str], rank: &str| names.iter().position(|name| *name == rank);
    SUITS.iter().enumerate().find_map(|(suit_index, (symbol, suit_name))| {
        let by_symbol = id.strip_suffix(*symbol).and_then(|rank| find_rank(&RANKS, rank));
        let rank_index =
            by_symbol.or_else(|| find_rank(&RANK_NAMES, id.strip_prefix(suit_name)?.strip_prefix('-')?))?;
        Some(suit_index * RANKS.len() + rank_index)
    })
}

/// Returns the deck that the CSV file or the directory of images at `path` describes.
pub(super) fn get_or_load_deck(path: &str, loader: &mut AssetLoader) -> Result<Arc<CustomDeck>, PackError> {
    if let Some(deck) = loader.get_cached::<Arc<CustomDeck>>(path) {
        return Ok(deck);
    }
    let files = loader.files().ok_or_else(|| PackError::new(path, "this game has no pack"))?.clone();
    let deck = Arc::new(read_deck(&files, path, &mut loader.problems)?);
    loader.insert_cached(path, deck.clone());
    Ok(deck)
}

/// Returns the back of the cards of the pack's catalogue: the image named `card-back` with the shortest path.
pub(super) fn load_pack_back_sprite(loader: &mut AssetLoader) -> Option<Sprite> {
    const STEM: &str = "card-back";
    if let Some(cached) = loader.get_cached::<Option<Sprite>>(STEM) {
        return cached;
    }
    let is_back = |path: &String| is_image_path(path) && file_stem(path).replace('_', "-").eq_ignore_ascii_case(STEM);
    let path = loader.files()?.list_paths().into_iter().filter(is_back).min_by_key(String::len);
    let sprite = path.and_then(|path| loader.register_image(&path, AssetUsage::Image)).map(Sprite::from_image);
    loader.insert_cached(STEM, sprite);
    sprite
}

/// A custom deck, indexed by card id.
pub(super) struct CardCatalog<'a> {
    deck: &'a CustomDeck,
    definitions: HashMap<&'a str, &'a CardDefinition>,
}

impl<'a> CardCatalog<'a> {
    pub(super) fn new(deck: &'a CustomDeck) -> Self {
        Self { deck, definitions: deck.cards.iter().map(|card| (&*card.card_id, card)).collect() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.deck.cards.is_empty()
    }

    pub(super) fn has_overlong_id(&self) -> bool {
        self.deck.cards.iter().any(|card| truncate_text(&card.card_id) != card.card_id)
    }

    /// Lists an id for each copy of each card (`id`, `id#2`, ...), stopping at [`MAX_PILE_ITEMS`] + 1.
    pub(super) fn list_card_ids(&self) -> impl Iterator<Item = String> {
        let list_copies = |card: &'a CardDefinition| {
            let id = &card.card_id;
            (1..=card.count.unwrap_or(1)).map(move |copy| if copy == 1 { id.clone() } else { format!("{id}#{copy}") })
        };
        self.deck.cards.iter().flat_map(list_copies).take(MAX_PILE_ITEMS + 1)
    }

    /// Returns the back that the deck's cards share, or `None` if each has its own.
    pub(super) fn load_back_sprite(&self, loader: &mut AssetLoader) -> Option<Sprite> {
        let back = self.deck.back.as_ref().filter(|_| !self.deck.has_back_sheet())?;
        SheetCell { sheet: back, grid_size: back.get_grid_size(), cell_index: 0 }.load_sprite(loader)
    }

    /// Returns the cell of the back sheets for `card`. A back sheet without a grid has that of its face sheet.
    pub(super) fn find_back_cell(&self, card: &CardDefinition) -> Option<SheetCell<'a>> {
        let deck = self.deck;
        let mut face_sheets = deck.face.iter().chain(&deck.extra_face_sheets);
        let sheets = deck.back.iter().chain(&deck.extra_back_sheets).map(|sheet| {
            (sheet, face_sheets.next().filter(|_| sheet.columns.or(sheet.rows).is_none()).unwrap_or(sheet))
        });
        find_cell(sheets, card.back_index.or(card.face_index).filter(|_| deck.has_back_sheet())?)
    }

    fn load_own_back_sprite(&self, card: &CardDefinition, loader: &mut AssetLoader) -> Option<Sprite> {
        match &card.back_asset_path {
            Some(path) => loader.register_image(path, AssetUsage::Image).map(Sprite::from_image),
            None => self.find_back_cell(card)?.load_sprite(loader),
        }
    }

    /// Returns the definition of the card `id`, or of the card that it is a copy of.
    pub(super) fn find_definition(&self, id: &str) -> Option<&'a CardDefinition> {
        self.definitions.get(id).or(self.definitions.get(strip_copy_suffix(id))).copied()
    }

    /// Creates the card `id`. `fallback_label` applies if the deck gives it none. A card with neither an image nor
    /// text gets the standard face for its id, if there is one.
    pub(super) fn create_card(&self, id: &str, fallback_label: Option<&str>, loader: &mut AssetLoader) -> Card {
        let base_id = strip_copy_suffix(id);
        let definition = self.find_definition(id);
        let standard_cell = find_standard_cell(base_id);
        let custom_face = definition.and_then(|card| match card.face_index {
            Some(index) => self.load_face_sprite(index, loader),
            None => loader.register_image(card.asset_path.as_ref()?, AssetUsage::Image).map(Sprite::from_image),
        });
        let text = definition.and_then(|card| card.text.as_deref());
        let standard_face =
            standard_cell.filter(|_| text.is_none()).map(|cell| Sprite::from_standard_cell(cell as u32));
        let standard_label =
            standard_cell.map(|cell| format!("{}{}", RANKS[cell % RANKS.len()], SUITS[cell / RANKS.len()].0));
        let label = definition.and_then(|card| card.label.as_deref()).or(fallback_label).or(standard_label.as_deref());
        Card {
            id: id.into(),
            label: truncate_text(label.unwrap_or(base_id)).into(),
            face: custom_face.or(standard_face),
            text: text.map(|text| truncate_text(text).into()),
            back: definition.and_then(|card| self.load_own_back_sprite(card, loader)),
        }
    }

    /// `face_index` counts through all of the deck's face sheets in order.
    fn load_face_sprite(&self, face_index: u32, loader: &mut AssetLoader) -> Option<Sprite> {
        let sheets = self.deck.face.iter().chain(&self.deck.extra_face_sheets);
        find_cell(sheets.map(|sheet| (sheet, sheet)), face_index)?.load_sprite(loader)
    }
}

/// Returns `Wolf` for `Wolf#2`.
pub(super) fn strip_copy_suffix(id: &str) -> &str {
    id.rsplit_once('#').map_or(id, |(base_id, _)| base_id)
}

/// Returns the first [`MAX_TEXT_CHARS`] characters of `text`, which bounds the memory of thousands of copies.
pub(super) fn truncate_text(text: &str) -> &str {
    text.char_indices().nth(MAX_TEXT_CHARS).map_or(text, |(index, _)| &text[..index])
}

/// One cell of a sheet whose image has not been requested yet.
pub(super) struct SheetCell<'a> {
    sheet: &'a CardSheet,
    grid_size: [u16; 2],
    cell_index: u32,
}

impl SheetCell<'_> {
    fn load_sprite(&self, loader: &mut AssetLoader) -> Option<Sprite> {
        let [columns, rows] = self.grid_size;
        let image = loader.register_image(self.sheet.texture_path.as_ref()?, AssetUsage::Image)?;
        Some(Sprite { sheet: image, columns, rows, cell_index: self.cell_index })
    }
}

/// `index` counts through all of `sheets` in order. Each is paired with the sheet that specifies its grid.
fn find_cell<'a>(
    sheets: impl Iterator<Item = (&'a CardSheet, &'a CardSheet)>,
    mut index: u32,
) -> Option<SheetCell<'a>> {
    for (sheet, layout) in sheets {
        if index < layout.count_cards() {
            return Some(SheetCell { sheet, grid_size: layout.get_grid_size(), cell_index: index });
        }
        index -= layout.count_cards();
    }
    None
}

#[cfg(test)]
mod tests {
    use super::find_standard_cell;

    #[test]
    fn both_spellings_of_a_standard_card_map_to_one_cell() {
        assert_eq!(find_standard_cell("10♥"), Some(35));
        assert_eq!(find_standard_cell("hearts-10"), Some(35));
        assert_eq!(find_standard_cell("11♥"), None);
    }
}
