//! Parsers for the text that packs, saves and scripts contain: JSON, hexadecimal colors and Markdown.

use crate::table::{Color, Scene};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde::de::DeserializeOwned;

/// A JSON error. Its message has the line and column, and the path of the field where there is one.
#[derive(Debug, thiserror::Error)]
pub enum JsonError {
    #[error("{0}")]
    InvalidValue(serde_path_to_error::Error<serde_json::Error>),
    #[error("{0}")]
    TrailingData(serde_json::Error),
}

/// Parses `bytes` as one JSON value, skipping a UTF-8 byte-order mark.
pub fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, JsonError> {
    let mut parser = serde_json::Deserializer::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes));
    let value = serde_path_to_error::deserialize(&mut parser).map_err(JsonError::InvalidValue)?;
    parser.end().map_err(JsonError::TrailingData)?;
    Ok(value)
}

/// Returns the number, from 1, of the line of `text` that contains `byte_offset`.
pub(crate) fn find_line_number(text: &str, byte_offset: usize) -> usize {
    text.bytes().take(byte_offset).filter(|byte| *byte == b'\n').count() + 1
}

/// Parses `#rrggbb`.
pub fn parse_hex_color(text: &str) -> Option<Color> {
    let digits = text.strip_prefix('#').filter(|digits| digits.len() == 6)?;
    let [_, r, g, b] = u32::from_str_radix(digits, 16).ok()?.to_be_bytes();
    Some([r, g, b])
}

pub(crate) fn format_hex_color([r, g, b]: Color) -> String {
    format!("#{r:02x}{g:02x}{b:02x}")
}

/// Converts Markdown to the format of [`Scene::rules_text`]: one line per paragraph, with `# ` before a heading.
pub(crate) fn markdown_to_text(markdown: &str) -> String {
    let mut text = String::new();
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::Heading { .. }) => text.push_str("\n# "),
            Event::Start(Tag::Item) => text.push_str("\n• "),
            Event::Text(span) | Event::Code(span) => text.push_str(&span),
            Event::SoftBreak => text.push(' '),
            Event::End(TagEnd::TableCell) => text.push_str("   "),
            Event::HardBreak | Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item) => text.push('\n'),
            Event::End(TagEnd::TableRow | TagEnd::TableHead) => text.push('\n'),
            _ => {}
        }
    }
    // The font has no emoji.
    text.retain(|character| !matches!(character, '\u{fe0f}' | '\u{200d}' | '\u{1f300}'..));
    text.truncate(text.floor_char_boundary(Scene::MAX_RULES_TEXT_BYTES));
    text.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}
