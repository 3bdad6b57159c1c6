//! The layout of a card that has no image. Lengths are in percent of the card's width.

use crate::draw::{has_glyph, measure_text_width, wrap_text};
use crate::table::Card;
use glam::Vec3;

pub(super) const LABEL_WIDTH: f32 = 86.0;
pub(super) const MAX_LABEL_LINES: usize = 2;
pub(super) const TEXT_WIDTH: f32 = 84.0;
pub(super) const MAX_TEXT_LINES: usize = 21;

pub(super) fn compute_label_height(label: &str) -> f32 {
    (83.0 / measure_text_width(label, 1.0)).clamp(6.0, 11.0)
}

/// Returns the largest letter height at which `text` fits a card of `size`, or else the smallest that is used.
pub(super) fn compute_text_height(text: &str, size: Vec3) -> f32 {
    let count_rows = |height: f32| wrap_text(text, height, TEXT_WIDTH).count() as f32;
    let fits = |height: &f32| count_rows(*height) * height * 1.6 <= size.z / size.x * 100.0 - 38.0;
    [7.5, 6.2, 5.2, 4.3, 3.6].into_iter().find(fits).unwrap_or(3.0)
}

/// Returns true for Hebrew, Arabic and the scripts between them in Unicode.
fn is_right_to_left(character: char) -> bool {
    matches!(character, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
}

/// Describes what is lost when the label and the text of `card` are drawn on a card of `size`.
pub fn list_card_problems(card: &Card, size: Vec3) -> Vec<String> {
    let mut problems = Vec::new();
    let label_lines: Vec<&str> = wrap_text(&card.label, compute_label_height(&card.label), LABEL_WIDTH).collect();
    if label_lines.len() > MAX_LABEL_LINES {
        problems.push(format!("its name is truncated to {:?}", label_lines[..MAX_LABEL_LINES].join(" ")));
    }
    let text = card.text.as_deref().unwrap_or_default();
    if wrap_text(text, compute_text_height(text, size), TEXT_WIDTH).count() > MAX_TEXT_LINES {
        problems.push(format!("its text is truncated to {MAX_TEXT_LINES} lines"));
    }
    let mut characters = card.label.chars().chain(text.chars()).filter(|character| !character.is_whitespace());
    if characters.clone().any(is_right_to_left) {
        problems.push("its right-to-left text is drawn from left to right".into());
    }
    if let Some(character) = characters.find(|character| !has_glyph(*character)) {
        problems.push(format!("the font has no {character:?}, so a box is drawn"));
    }
    problems
}
