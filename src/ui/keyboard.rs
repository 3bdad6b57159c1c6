//! [`VirtualKeyboard`]: a panel that edits one line of text, with input from its own keys or a physical keyboard.

use super::panel::{ACCENT_COLOR, Anchor, MUTED_COLOR, Panel, PointerState, TEXT_COLOR, TEXT_HEIGHT};
use crate::draw::{DrawList, Icon, measure_text_width};
use crate::protocol::Passcode;
use crate::table::MAX_TEXT_CHARS;
use glam::{Vec2, vec2};

/// Four rows of ten keys, unshifted and shifted.
const KEY_LAYOUTS: [&str; 2] = ["1234567890qwertyuiopasdfghjkl-zxcvbnm,./", "!@=[]&*()+QWERTYUIOPASDFGHJKL_ZXCVBNM':?"];
const KEY_SIZE: f32 = 38.0;
const PANEL_SIZE: Vec2 = vec2(KEY_SIZE * 10.0 + 20.0, KEY_SIZE * 5.0 + 86.0);
const FIELD_CENTER: Vec2 = vec2(0.0, PANEL_SIZE.y / 2.0 - 58.0);

const BACKSPACE: char = '\u{8}';
const ENTER: char = '\r';
const ESCAPE: char = '\u{1b}';

pub(crate) enum KeyboardResponse {
    Editing,
    Submitted(String),
    Canceled,
}

pub(crate) struct VirtualKeyboard {
    pub title: String,
    text: String,
    /// Shift applies to one character.
    is_shifted: bool,
    /// Only the characters of [`Passcode::ALPHABET`] are offered and accepted.
    is_passcode_entry: bool,
}

impl VirtualKeyboard {
    pub(crate) fn new(title: &str, initial_text: &str) -> Self {
        Self { title: title.into(), text: initial_text.into(), is_shifted: false, is_passcode_entry: false }
    }

    pub(crate) fn for_passcode() -> Self {
        Self { is_passcode_entry: true, ..Self::new("The table's code", "") }
    }

    /// Shows the keyboard. `typed_text` is this frame's input from a physical keyboard.
    pub(crate) fn show(
        &mut self,
        list: &mut DrawList,
        pointers: &mut PointerState,
        anchor: Anchor,
        typed_text: &str,
    ) -> KeyboardResponse {
        let mut panel = Panel::open(list, pointers, anchor, PANEL_SIZE);
        if panel.show_header(PANEL_SIZE, &self.title) {
            return KeyboardResponse::Canceled;
        }
        panel.canvas().stroke_rect(FIELD_CENTER, vec2(PANEL_SIZE.x - 24.0, 28.0), 6.0, 0.8, MUTED_COLOR);
        if self.is_passcode_entry {
            self.draw_passcode(&mut panel);
        } else {
            self.draw_text_with_caret(&mut panel);
        }
        let clicked_character = self.show_keys(&mut panel);
        for character in typed_text.chars().chain(clicked_character) {
            match character {
                ENTER => return KeyboardResponse::Submitted(self.text.clone()),
                ESCAPE => return KeyboardResponse::Canceled,
                BACKSPACE => {
                    self.text.pop();
                }
                _ => self.append_character(character),
            }
        }
        KeyboardResponse::Editing
    }

    /// Ignores `character` if it is not allowed or the text is at its maximum length.
    fn append_character(&mut self, character: char) {
        if self.is_passcode_entry {
            let character = character.to_ascii_uppercase();
            if Passcode::ALPHABET.contains(character) && self.text.len() < Passcode::LENGTH {
                self.text.push(character);
            }
        } else if !character.is_control() && self.text.chars().count() < MAX_TEXT_CHARS {
            self.text.push(character);
        }
    }

    /// Returns the character of the key that was clicked.
    fn show_keys(&mut self, panel: &mut Panel) -> Option<char> {
        // `cell` and `size` are in keys, from the center of the top left key.
        let mut show_key = |cell: Vec2, size: Vec2, icon, label: &str, selected| {
            let center = vec2((cell.x - 4.5) * KEY_SIZE, PANEL_SIZE.y / 2.0 - 96.0 - cell.y * KEY_SIZE);
            panel.show_button(center, size * KEY_SIZE, icon, label, selected)
        };
        let layout =
            if self.is_passcode_entry { Passcode::ALPHABET } else { KEY_LAYOUTS[usize::from(self.is_shifted)] };
        let column_count = if self.is_passcode_entry { 9 } else { 10 };
        let size = vec2(10.0 / column_count as f32, 4.0 / (layout.len() / column_count) as f32);
        let mut clicked_character = None;
        for (index, character) in layout.chars().enumerate() {
            let cell = (vec2((index % column_count) as f32, (index / column_count) as f32) + 0.5) * size - 0.5;
            if show_key(cell, size, None, character.encode_utf8(&mut [0; 4]), false) {
                clicked_character = Some(character);
            }
        }
        let mut show_bottom_key =
            |column, width, icon, label, selected| show_key(vec2(column, 4.0), vec2(width, 1.0), icon, label, selected);
        if !self.is_passcode_entry {
            if show_bottom_key(4.0, 4.0, None, "Space", false) {
                clicked_character = Some(' ');
            }
            if show_bottom_key(0.75, 2.5, None, "Shift", self.is_shifted) {
                self.is_shifted = !self.is_shifted;
            } else if clicked_character.is_some() {
                self.is_shifted = false;
            }
        }
        if show_bottom_key(6.75, 1.5, Some(Icon::Left), "Backspace", false) {
            clicked_character = Some(BACKSPACE);
        }
        if show_bottom_key(8.5, 2.0, None, "Done", true) {
            clicked_character = Some(ENTER);
        }
        clicked_character
    }

    /// Draws the passcode in groups of four, with a dot for each missing character.
    fn draw_passcode(&self, panel: &mut Panel) {
        for index in 0..Passcode::LENGTH {
            let center = FIELD_CENTER + Vec2::X * ((index as f32 - 5.5) * 22.0 + ((index / 4) as f32 - 1.0) * 16.0);
            match self.text.get(index..=index) {
                Some(character) => panel.canvas().draw_text(center, TEXT_HEIGHT * 1.7, character, ACCENT_COLOR),
                None => panel.canvas().draw_text(center, TEXT_HEIGHT * 1.7, "·", MUTED_COLOR),
            }
        }
    }

    /// Draws the longest suffix of the text that fits the field.
    fn draw_text_with_caret(&self, panel: &mut Panel) {
        let height = TEXT_HEIGHT * 1.2;
        let mut suffixes = self.text.char_indices().map(|(index, _)| &self.text[index..]);
        let visible =
            suffixes.find(|suffix| measure_text_width(suffix, height) < PANEL_SIZE.x - 50.0).unwrap_or(&self.text);
        panel.canvas().draw_text(FIELD_CENTER, height, visible, TEXT_COLOR);
        let caret_center = FIELD_CENTER + Vec2::X * (measure_text_width(visible, height) / 2.0 + 3.0);
        panel.canvas().fill_rect(caret_center, vec2(1.5, 16.0), 0.0, ACCENT_COLOR);
    }
}
