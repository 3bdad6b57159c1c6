//! Metrics and outlines of the embedded font and the icons: text measurement, truncation, wrapping and [`Glyph`].
//!
//! A `height` parameter is a cap height, and widths are in the same unit as it.

use super::icon::Icon;
use super::inline_string::InlineString;
use glam::{Vec2, vec2};
use kurbo::{Affine, BezPath, Cap, Join, Stroke, StrokeOpts};
use std::sync::LazyLock;
use ttf_parser::{Face, GlyphId, OutlineBuilder};

/// The height of capital letters, in ems.
pub const CAP_HEIGHT: f32 = 0.729;

static FONT_FACE: LazyLock<Face> =
    LazyLock::new(|| Face::parse(dejavu::sans_condensed::bold(), 0).expect("the embedded font is valid"));

fn find_glyph_id(character: char) -> GlyphId {
    FONT_FACE.glyph_index(character).unwrap_or_default()
}

pub fn has_glyph(character: char) -> bool {
    FONT_FACE.glyph_index(character).is_some()
}

/// In ems.
#[derive(Clone, Copy)]
pub(crate) struct GlyphMetrics {
    pub advance: f32,
    /// The minimum and maximum corners relative to the glyph's centre, padded for antialiasing. `None` if it is blank.
    pub bounds: Option<[Vec2; 2]>,
}

/// Without `is_tight` the bounds are the whole font's, as a glyph's own bounds cost as much as its outline.
fn compute_glyph_metrics(character: char, is_tight: bool) -> GlyphMetrics {
    let units_per_em = f32::from(FONT_FACE.units_per_em());
    let advance = f32::from(FONT_FACE.glyph_hor_advance(find_glyph_id(character)).unwrap_or(0)) / units_per_em;
    let corner = |x: i16, y: i16, margin: f32| {
        let position = vec2(x.into(), y.into()) / units_per_em - vec2(advance, CAP_HEIGHT) / 2.0 + margin;
        position.clamp(Vec2::splat(-Glyph::CELL_SIZE_EMS / 2.0), Vec2::splat(Glyph::CELL_SIZE_EMS / 2.0))
    };
    let bounds = if is_tight {
        FONT_FACE.glyph_bounding_box(find_glyph_id(character))
    } else {
        Some(FONT_FACE.global_bounding_box())
    };
    let bounds = bounds.filter(|_| !character.is_whitespace());
    GlyphMetrics {
        advance,
        bounds: bounds.map(|rect| [corner(rect.x_min, rect.y_min, -0.1), corner(rect.x_max, rect.y_max, 0.1)]),
    }
}

pub(crate) fn get_glyph_metrics(character: char) -> GlyphMetrics {
    /// Latin, Greek and Cyrillic.
    static COMMON_METRICS: LazyLock<Vec<GlyphMetrics>> =
        LazyLock::new(|| ('\0'..'\u{500}').map(|character| compute_glyph_metrics(character, true)).collect());
    COMMON_METRICS.get(character as usize).copied().unwrap_or_else(|| compute_glyph_metrics(character, false))
}

fn get_advance(character: char) -> f32 {
    get_glyph_metrics(character).advance
}

/// Returns the width of `text` on one line.
pub fn measure_text_width(text: &str, height: f32) -> f32 {
    text.chars().map(get_advance).sum::<f32>() * height / CAP_HEIGHT
}

/// Returns `text`, truncated with an ellipsis if it is wider than `max_width`.
pub fn truncate_text(text: &str, height: f32, max_width: f32) -> InlineString {
    let ellipsis_width = measure_text_width("…", height);
    let mut line_width = 0.0;
    let mut cut_index = 0;
    for (index, character) in text.char_indices() {
        if line_width + ellipsis_width <= max_width {
            cut_index = index;
        }
        line_width += get_advance(character) * height / CAP_HEIGHT;
        if line_width > max_width {
            return InlineString::default().append(&text[..cut_index]).append('…');
        }
    }
    InlineString::default().append(text)
}

/// Splits `text` into lines of at most `max_width`: at newlines, at spaces, and within a word that is too long.
pub fn wrap_text(mut text: &str, height: f32, max_width: f32) -> impl Iterator<Item = &str> + Clone {
    std::iter::from_fn(move || {
        let mut line_width = 0.0;
        let overflow = text.char_indices().find(|(_, character)| {
            line_width += get_advance(*character) * height / CAP_HEIGHT;
            line_width > max_width || *character == '\n'
        });
        let end = overflow.map_or(text.len(), |(index, character)| match character {
            '\n' => index + 1,
            _ => text[..index].rfind(' ').map_or(index.max(character.len_utf8()), |space| space + 1),
        });
        let line = text.get(..end).filter(|line| !line.is_empty())?;
        text = &text[end..];
        Some(line.trim_end())
    })
}

/// A shape that the renderer keeps in its glyph atlas.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Glyph {
    Character(char),
    Icon(Icon),
}

impl Glyph {
    /// The side, in ems, of the square that contains any glyph.
    pub const CELL_SIZE_EMS: f32 = 1.5;

    /// Returns the outline in ems with Y down, centred on the character's advance and on the cap height.
    pub fn build_outline(self) -> BezPath {
        match self {
            Self::Character(character) => {
                let mut collector = OutlineCollector(BezPath::new());
                FONT_FACE.outline_glyph(find_glyph_id(character), &mut collector);
                let scale = 1.0 / f64::from(FONT_FACE.units_per_em());
                let center = (f64::from(-get_advance(character) / 2.0), f64::from(CAP_HEIGHT / 2.0));
                Affine::scale_non_uniform(scale, -scale).then_translate(center.into()) * collector.0
            }
            Self::Icon(icon) => {
                let path = BezPath::from_svg(icon.svg_path()).expect("icons are valid paths");
                let style = Stroke::new(2.0).with_caps(Cap::Round).with_join(Join::Round);
                Affine::translate((-12.0, -12.0)).then_scale(1.0 / 24.0)
                    * kurbo::stroke(path, &style, &StrokeOpts::default(), 0.02)
            }
        }
    }

    /// Returns the outline of one line of `text`, centred on the origin, with a cap height of 1.
    pub fn build_text_outline(text: &str) -> BezPath {
        let mut x = -measure_text_width(text, CAP_HEIGHT) / 2.0;
        let mut path = BezPath::new();
        for character in text.chars() {
            let center = f64::from(x + get_advance(character) / 2.0);
            path.extend(Affine::translate((center, 0.0)) * Self::Character(character).build_outline());
            x += get_advance(character);
        }
        Affine::scale(f64::from(1.0 / CAP_HEIGHT)) * path
    }
}

/// Adapts `ttf_parser` outlines to a `kurbo` path.
struct OutlineCollector(BezPath);

impl OutlineBuilder for OutlineCollector {
    fn move_to(&mut self, x: f32, y: f32) {
        self.0.move_to((x, y));
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.0.line_to((x, y));
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        self.0.quad_to((x1, y1), (x, y));
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        self.0.curve_to((x1, y1), (x2, y2), (x, y));
    }

    fn close(&mut self) {
        self.0.close_path();
    }
}

#[cfg(test)]
mod tests {
    use super::{measure_text_width, wrap_text};

    #[test]
    fn wrapping_breaks_at_newlines_and_spaces() {
        let max_width = measure_text_width("one two th", 10.0);
        assert!(wrap_text("one two three\nfour", 10.0, max_width).eq(["one two", "three", "four"]));
    }
}
