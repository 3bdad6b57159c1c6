//! [`Rasterizer`] fills and strokes `kurbo` shapes into an opaque image with `tiny-skia`.

use crate::draw::Glyph;
use crate::pack::Image;
use crate::table::Color;
use kurbo::{Affine, BezPath, PathEl, Shape, Stroke};
use tiny_skia::{FillRule, Paint, PathBuilder, Pixmap, Transform};

pub(crate) struct Rasterizer {
    pixmap: Pixmap,
    /// From shape coordinates to pixels.
    pub transform: Affine,
}

pub(crate) fn parse_svg_path(data: &str) -> BezPath {
    BezPath::from_svg(data).expect("built-in paths are valid")
}

/// Scales by `size`, then moves to `x`, `y`.
pub(crate) fn scale_then_translate(x: f64, y: f64, size: f64) -> Affine {
    Affine::scale(size).then_translate((x, y).into())
}

impl Rasterizer {
    pub(crate) fn new(width: u32, height: u32, [r, g, b]: Color) -> Self {
        let mut pixmap = Pixmap::new(width, height).expect("built-in images have a size");
        pixmap.fill(tiny_skia::Color::from_rgba8(r, g, b, 255));
        Self { pixmap, transform: Affine::IDENTITY }
    }

    pub(crate) fn fill(&mut self, shape: impl Shape, [r, g, b]: Color) {
        let mut builder = PathBuilder::new();
        let xy = |point: kurbo::Point| (point.x as f32, point.y as f32);
        for element in shape.path_elements(0.002) {
            match self.transform * element {
                PathEl::MoveTo(to) => builder.move_to(xy(to).0, xy(to).1),
                PathEl::LineTo(to) => builder.line_to(xy(to).0, xy(to).1),
                PathEl::QuadTo(a, to) => builder.quad_to(xy(a).0, xy(a).1, xy(to).0, xy(to).1),
                PathEl::CurveTo(a, b, to) => builder.cubic_to(xy(a).0, xy(a).1, xy(b).0, xy(b).1, xy(to).0, xy(to).1),
                PathEl::ClosePath => builder.close(),
            }
        }
        let mut paint = Paint::default();
        paint.set_color_rgba8(r, g, b, 255);
        if let Some(path) = builder.finish() {
            self.pixmap.fill_path(&path, &paint, FillRule::Winding, Transform::identity(), None);
        }
    }

    pub(crate) fn stroke(&mut self, shape: impl Shape, width: f64, color: Color) {
        let tolerance = width * 0.03;
        self.fill(
            kurbo::stroke(shape.path_elements(tolerance), &Stroke::new(width), &Default::default(), tolerance),
            color,
        );
    }

    /// Fills `text`, centred on the origin with capitals one unit high, under `transform`.
    pub(crate) fn fill_text(&mut self, text: &str, transform: Affine, color: Color) {
        self.fill(transform * Glyph::build_text_outline(text), color);
    }

    /// Paints with `transform` applied first.
    pub(crate) fn with_transform(&mut self, transform: Affine, paint: impl FnOnce(&mut Self)) {
        let saved_transform = self.transform;
        self.transform *= transform;
        paint(self);
        self.transform = saved_transform;
    }

    /// Multiplies each pixel by `get_factor(x, y)`, where both coordinates run from 0 to 1.
    pub(crate) fn modulate_brightness(&mut self, get_factor: impl Fn(f32, f32) -> f32) {
        let width = self.pixmap.width() as usize;
        let height = self.pixmap.height() as f32;
        for (y, row) in self.pixmap.data_mut().chunks_exact_mut(width * 4).enumerate() {
            for (x, pixel) in row.as_chunks_mut::<4>().0.iter_mut().enumerate() {
                let factor = (get_factor(x as f32 / width as f32, y as f32 / height) * 256.0) as u32;
                for channel in &mut pixel[..3] {
                    *channel = (u32::from(*channel) * factor / 256).min(255) as u8;
                }
            }
        }
    }

    pub(crate) fn into_image(self, is_srgb: bool) -> Image {
        Image::new(self.pixmap.width(), self.pixmap.height(), self.pixmap.take(), is_srgb)
    }
}
