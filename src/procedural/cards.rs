//! Paints the standard deck's sprite sheet: 52 faces, a back and a blank. A card is 100 by 140 units about its centre.

use super::card_style::{GOLD, INK_COLOR, PAPER_COLOR, RED, build_suit_path};
use super::face_cards;
use super::rasterizer::{Rasterizer, parse_svg_path, scale_then_translate};
use crate::pack::{Image, RANKS};
use crate::table::{Color, Sprite};
use kurbo::{Affine, Circle, Rect};
use std::f64::consts::PI;

const CELL_WIDTH: u32 = 320;
const CELL_HEIGHT: u32 = 448;

pub(crate) fn generate_sheet() -> Image {
    let Sprite { columns, rows, .. } = Sprite::BLANK;
    let mut rasterizer = Rasterizer::new(CELL_WIDTH * u32::from(columns), CELL_HEIGHT * u32::from(rows), PAPER_COLOR);
    for cell in 0..Sprite::BLANK.cell_index {
        let column = f64::from(cell % u32::from(columns));
        let row = f64::from(cell / u32::from(columns));
        let width = f64::from(CELL_WIDTH);
        let height = f64::from(CELL_HEIGHT);
        rasterizer.transform = scale_then_translate((column + 0.5) * width, (row + 0.5) * height, width / 100.0);
        if cell == Sprite::STANDARD_BACK.cell_index {
            paint_back(&mut rasterizer);
        } else {
            // The border separates overlapping cards visually.
            rasterizer.stroke(Rect::new(-50.0, -70.0, 50.0, 70.0).to_rounded_rect(5.5), 1.8, [168, 162, 150]);
            paint_face(&mut rasterizer, cell as usize / 13, cell as usize % 13 + 1);
        }
    }
    rasterizer.into_image(true)
}

fn paint_face(rasterizer: &mut Rasterizer, suit: usize, rank: usize) {
    let color = if matches!(suit, 1 | 2) { RED } else { INK_COLOR };
    match rank {
        1 => paint_ace(rasterizer, suit, color),
        11.. => face_cards::paint_face_card(rasterizer, suit, rank, color),
        _ => {
            for (x, y) in compute_pip_positions(rank) {
                let rotation = Affine::rotate(if y > 0.0 { PI } else { 0.0 });
                rasterizer.fill(
                    scale_then_translate(x * 15.0, y * 41.0, if rank > 8 { 19.0 } else { 21.5 })
                        * rotation
                        * build_suit_path(suit),
                    color,
                );
            }
        }
    }
    // The corner index is large so that it is legible at a headset's resolution.
    for rotation in [0.0, PI] {
        rasterizer.with_transform(Affine::rotate(rotation), |rasterizer| {
            let text_scale = Affine::scale_non_uniform(if rank == 10 { 0.68 } else { 0.95 }, 1.0);
            rasterizer.fill_text(RANKS[rank - 1], scale_then_translate(-37.5, -55.0, 17.5) * text_scale, color);
            rasterizer.fill(scale_then_translate(-37.5, -34.0, 16.0) * build_suit_path(suit), color);
        });
    }
}

fn compute_pip_positions(rank: usize) -> Vec<(f64, f64)> {
    let third = 1.0 / 3.0;
    let (side_rows, middle_rows): (&[f64], &[f64]) = match rank {
        2 => (&[], &[-1.0, 1.0]),
        3 => (&[], &[-1.0, 0.0, 1.0]),
        4 => (&[-1.0, 1.0], &[]),
        5 => (&[-1.0, 1.0], &[0.0]),
        6 => (&[-1.0, 0.0, 1.0], &[]),
        7 => (&[-1.0, 0.0, 1.0], &[-0.5]),
        8 => (&[-1.0, 0.0, 1.0], &[-0.5, 0.5]),
        9 => (&[-1.0, -third, third, 1.0], &[0.0]),
        _ => (&[-1.0, -third, third, 1.0], &[-2.0 * third, 2.0 * third]),
    };
    side_rows.iter().flat_map(|y| [(-1.0, *y), (1.0, *y)]).chain(middle_rows.iter().map(|y| (0.0, *y))).collect()
}

fn paint_ace(rasterizer: &mut Rasterizer, suit: usize, color: Color) {
    rasterizer.stroke(Circle::new((0.0, 0.0), 30.0), 0.9, GOLD);
    for ray in 0..32 {
        let transform = Affine::rotate(f64::from(ray) * PI / 16.0)
            * scale_then_translate(0.0, -34.0, if ray % 2 == 0 { 5.0 } else { 2.6 });
        rasterizer.fill(transform * build_suit_path(1), GOLD);
    }
    rasterizer.fill(scale_then_translate(0.0, 0.0, 42.0) * build_suit_path(suit), color);
    rasterizer.stroke(scale_then_translate(0.0, 0.0, 31.0) * build_suit_path(suit), 0.8, PAPER_COLOR);
}

fn paint_back(rasterizer: &mut Rasterizer) {
    const WINE: Color = [126, 22, 40];
    const ROSE: Color = [168, 52, 62];
    rasterizer.fill(Rect::new(-45.0, -65.0, 45.0, 65.0).to_rounded_rect(4.0), WINE);
    for row in -11..=11_i32 {
        for column in (-7..=7).filter(|column| (row + column) % 2 == 0) {
            let transform = scale_then_translate(f64::from(column) * 5.0, f64::from(row) * 5.0, 6.4);
            rasterizer.fill(transform * build_suit_path(1), ROSE);
        }
    }
    rasterizer.stroke(Rect::new(-41.5, -61.5, 41.5, 61.5).to_rounded_rect(2.5), 1.1, GOLD);
    rasterizer.fill(Circle::new((0.0, 0.0), 29.0), WINE);
    rasterizer.stroke(Circle::new((0.0, 0.0), 27.0), 1.2, GOLD);
    for petal in 0..12 {
        let rotation = Affine::rotate(f64::from(petal) * PI / 6.0);
        rasterizer.fill(
            rotation * parse_svg_path("M0-7Q6-16 0-24.5Q-6-16 0-7Z"),
            if petal % 2 == 0 { GOLD } else { PAPER_COLOR },
        );
    }
    rasterizer.fill(Circle::new((0.0, 0.0), 4.5), GOLD);
    for rotation in [0.0, PI] {
        rasterizer.fill(Affine::rotate(rotation) * Circle::new((0.0, -44.0), 10.5), WINE);
        rasterizer.fill(Affine::rotate(rotation) * scale_then_translate(0.0, -44.0, 15.0) * build_suit_path(3), GOLD);
    }
}
