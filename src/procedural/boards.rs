//! Paints the Go and backgammon board textures. Board dimensions are in millimetres, with the origin at the centre.

use super::rasterizer::{Rasterizer, parse_svg_path, scale_then_translate};
use super::textures::sample_wood_grain;
use crate::pack::Image;
use glam::vec2;
use kurbo::{Affine, Circle, Line, Rect};

const TEXTURE_SIZE: u32 = 1024;

fn apply_wood_grain(mut rasterizer: Rasterizer) -> Image {
    rasterizer.modulate_brightness(|x, y| 0.3 + 0.7 * sample_wood_grain(vec2(y, x)));
    rasterizer.into_image(true)
}

/// 19 lines each way, 23.5 mm apart.
fn generate_go_board() -> Image {
    let mut rasterizer = Rasterizer::new(TEXTURE_SIZE, TEXTURE_SIZE, [236, 190, 118]);
    rasterizer.transform = scale_then_translate(
        f64::from(TEXTURE_SIZE) / 2.0,
        f64::from(TEXTURE_SIZE) / 2.0,
        f64::from(TEXTURE_SIZE) / 460.0 * 23.5,
    );
    for line in (-9..=9).map(f64::from) {
        let width = if line.abs() == 9.0 { 0.07 } else { 0.045 };
        rasterizer.stroke(Line::new((line, -9.0), (line, 9.0)), width, [34, 24, 16]);
        rasterizer.stroke(Line::new((-9.0, line), (9.0, line)), width, [34, 24, 16]);
    }
    for star in 0..9 {
        rasterizer
            .fill(Circle::new((f64::from(star % 3 - 1) * 6.0, f64::from(star / 3 - 1) * 6.0), 0.12), [34, 24, 16]);
    }
    apply_wood_grain(rasterizer)
}

/// Points 40 mm wide, six on each side of a bar of 40 mm.
fn generate_backgammon_board() -> Image {
    let mut rasterizer = Rasterizer::new(TEXTURE_SIZE, TEXTURE_SIZE, [104, 60, 34]);
    rasterizer.transform = Affine::scale_non_uniform(f64::from(TEXTURE_SIZE) / 560.0, f64::from(TEXTURE_SIZE) / 460.0)
        * scale_then_translate(280.0, 230.0, 1.0);
    for side in [-1.0, 1.0] {
        let field = Rect::new(side * 20.0, -210.0, side * 260.0, 210.0).abs();
        rasterizer.fill(field, [232, 200, 146]);
        for (point, end) in (0..6).flat_map(|point| [(point, -1.0), (point, 1.0)]) {
            let transform = scale_then_translate(side * (40.0 + 40.0 * f64::from(point)), end * 210.0, 1.0)
                * Affine::scale_non_uniform(1.0, end);
            let color = if (point % 2 == 0) == (side == end) { [150, 36, 34] } else { [30, 76, 62] };
            rasterizer.fill(transform * parse_svg_path("M-19.5 0L0-178L19.5 0Z"), color);
        }
        rasterizer.fill(
            scale_then_translate(side * 140.0, 0.0, 1.0) * parse_svg_path("M-34 0L0-13L34 0L0 13Z"),
            [176, 126, 70],
        );
        rasterizer.stroke(field, 2.0, [222, 176, 96]);
    }
    apply_wood_grain(rasterizer)
}

pub(crate) fn generate_images() -> [(&'static str, Image); 2] {
    [("go-board", generate_go_board()), ("points", generate_backgammon_board())]
}
