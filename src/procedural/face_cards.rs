//! Paints jacks, queens and kings, each as a half-length figure and its copy rotated by 180 degrees.

use super::card_style::{GOLD, INK_COLOR, NAVY, PAPER_COLOR, RED, build_suit_path};
use super::rasterizer::{Rasterizer, parse_svg_path, scale_then_translate};
use crate::table::Color;
use kurbo::{Affine, Circle, Rect, Shape};

const SKIN_COLOR: Color = [248, 218, 186];
const GREEN: Color = [28, 104, 84];

fn fill_with_outline(rasterizer: &mut Rasterizer, shape: impl Shape + Clone, color: Color) {
    rasterizer.fill(shape.clone(), color);
    rasterizer.stroke(shape, 0.55, INK_COLOR);
}

pub(crate) fn paint_face_card(rasterizer: &mut Rasterizer, suit: usize, rank: usize, color: Color) {
    let frame = Rect::new(-27.0, -59.0, 27.0, 59.0);
    rasterizer.fill(frame, [244, 234, 206]);
    for angle in [0.0, std::f64::consts::PI] {
        rasterizer.with_transform(Affine::rotate(angle), |rasterizer| paint_half_figure(rasterizer, suit, rank, color));
    }
    fill_with_outline(rasterizer, Rect::new(-27.0, -2.2, 27.0, 2.2), GOLD);
    fill_with_outline(rasterizer, Circle::new((0.0, 0.0), 8.0), PAPER_COLOR);
    rasterizer.fill(scale_then_translate(0.0, 0.0, 10.0) * build_suit_path(suit), color);
    rasterizer.stroke(frame, 0.9, NAVY);
}

fn paint_half_figure(rasterizer: &mut Rasterizer, suit: usize, rank: usize, color: Color) {
    let (robe, lining) = [(GREEN, RED), (RED, NAVY), (RED, GREEN), (NAVY, RED)][suit];
    let hair_color = [[120, 70, 34], [226, 168, 72], [226, 224, 220]][rank - 11];
    let hair_path = match rank {
        12 => "M-9-44C-17-36-11-28-17-17Q-8-14 0-18Q8-14 17-17C11-28 17-36 9-44Z",
        _ => "M-9-44C-14-38-11-33-14-27Q-10-23-6-27H6Q10-23 14-27C11-33 14-38 9-44Z",
    };
    fill_with_outline(rasterizer, parse_svg_path("M-27 0V-9Q-25-21-8-24H8Q25-21 27-9V0Z"), robe);
    fill_with_outline(rasterizer, parse_svg_path("M-11-23L-5 0H5L11-23Z"), lining);
    for side in [1.0, -1.0] {
        rasterizer.with_transform(Affine::scale_non_uniform(side, 1.0), |rasterizer| {
            fill_with_outline(
                rasterizer,
                parse_svg_path("M8-24L15-22L10 0H5Z"),
                if rank == 13 { PAPER_COLOR } else { GOLD },
            );
            for (x, y) in [(11.0, -19.0), (9.8, -13.0), (8.6, -7.0)] {
                rasterizer.fill(scale_then_translate(x, y, 3.0) * build_suit_path(1), INK_COLOR);
            }
            rasterizer.stroke(parse_svg_path("M26-9Q20-13 14-13M26.5-4.5Q19-8 12.5-8"), 1.1, GOLD);
        });
    }
    fill_with_outline(rasterizer, parse_svg_path(hair_path), hair_color);
    fill_with_outline(rasterizer, parse_svg_path("M-4-28V-23Q0-16 4-23V-28Z"), SKIN_COLOR);
    fill_with_outline(rasterizer, parse_svg_path("M-8-44V-35C-8-22 8-22 8-35V-44Z"), SKIN_COLOR);
    match rank {
        11 => {
            fill_with_outline(rasterizer, parse_svg_path("M5-47C10-57 19-57 23-54C17-53 14-48 8-44Z"), PAPER_COLOR);
            fill_with_outline(rasterizer, parse_svg_path("M-10-43C-19-52 4-56 11-49L10-43Z"), robe);
            fill_with_outline(rasterizer, Rect::new(-10.0, -44.5, 10.0, -41.5), GOLD);
            fill_with_outline(rasterizer, parse_svg_path("M-22.3-10V-40H-20.7V-10Z"), [120, 70, 34]);
            fill_with_outline(rasterizer, parse_svg_path("M-21.5-55L-18.5-45L-21.5-39L-24.5-45Z"), [206, 212, 222]);
        }
        12 => {
            fill_with_outline(
                rasterizer,
                parse_svg_path("M-9-42L-12-52L-5.5-47.5L0-55L5.5-47.5L12-52L9-42Q0-45-9-42Z"),
                GOLD,
            );
            for center in [(-12.0, -52.5), (0.0, -55.5), (12.0, -52.5)] {
                fill_with_outline(rasterizer, Circle::new(center, 1.4), PAPER_COLOR);
            }
            rasterizer.stroke(parse_svg_path("M-20-12Q-23-22-21-32"), 1.1, GREEN);
            for petal in 0..5 {
                let transform = scale_then_translate(-21.0, -35.0, 1.0) * Affine::rotate(f64::from(petal) * 1.2566);
                fill_with_outline(rasterizer, transform * Circle::new((0.0, -2.7), 2.1).to_path(0.01), RED);
            }
            fill_with_outline(rasterizer, Circle::new((-21.0, -35.0), 1.5), GOLD);
        }
        _ => {
            fill_with_outline(
                rasterizer,
                parse_svg_path("M-8-35Q-6-30 0-32Q6-30 8-35C10-23 4-19 0-15C-4-19-10-23-8-35Z"),
                hair_color,
            );
            fill_with_outline(rasterizer, parse_svg_path("M-9-46C-10-57 10-57 9-46Z"), RED);
            fill_with_outline(rasterizer, parse_svg_path("M-10-42L-13-55L-6-48L0-57L6-48L13-55L10-42Z"), GOLD);
            fill_with_outline(rasterizer, parse_svg_path("M-23-19V-50L-21.3-55L-19.6-50V-19Z"), [206, 212, 222]);
            fill_with_outline(rasterizer, parse_svg_path("M-26-20H-16.6V-17.6H-20.3V-9H-22.3V-17.6H-26Z"), GOLD);
        }
    }
    fill_with_outline(rasterizer, Circle::new((-21.0, -13.0), 2.7), SKIN_COLOR);
    rasterizer.fill(scale_then_translate(0.0, -46.5, if rank == 11 { 0.0 } else { 4.0 }) * build_suit_path(1), color);
    rasterizer.stroke(parse_svg_path("M-6-39Q-4-40.4-1.8-39M6-39Q4-40.4 1.8-39M0.2-37.5L-1-33.3H0.9"), 0.55, INK_COLOR);
    for x in [-3.7, 3.7] {
        rasterizer.fill(Circle::new((x, -37.0), 0.95), INK_COLOR);
    }
    rasterizer.fill(parse_svg_path("M-2.5-30.2Q0-31 2.5-30.2Q0-27.6-2.5-30.2Z"), RED);
    rasterizer.fill(scale_then_translate(20.0, -33.0, 10.0) * build_suit_path(suit), color);
}
