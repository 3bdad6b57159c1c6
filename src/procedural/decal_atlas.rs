//! Paints the markings of dice and chips into one atlas, white on black. A [`DecalCell`] is one unit about its centre.

use super::rasterizer::{Rasterizer, scale_then_translate};
use crate::pack::Image;
use crate::pack::presets::{CHIP_VALUES, builtin_asset_id};
use crate::table::{Die, Sprite};
use glam::Vec2;
use kurbo::{Affine, Circle, Rect};
use std::f64::consts::TAU;

const CELLS_PER_ROW: u16 = 8;
const CELL_SIZE: u32 = 160;
const WHITE: [u8; 3] = [255; 3];

#[derive(Clone, Copy)]
pub(crate) enum DecalCell {
    Blank,
    /// 1 to 20.
    Number(u32),
    /// 0 to 9, printed with a zero after it.
    Tens(u32),
    Pips(u32),
    /// The face of a d4 with this index.
    D4Face(u32),
    /// An index into the chip values; one past them has no number.
    Chip(u32),
}

impl DecalCell {
    fn index(self) -> u32 {
        match self {
            Self::Blank => 0,
            Self::Number(number) => number,
            Self::Tens(tens) => 21 + tens,
            Self::Pips(count) => 30 + count,
            Self::D4Face(face) => 37 + face,
            Self::Chip(index) => 41 + index,
        }
    }

    /// Converts `point`, from -0.5 to 0.5 within this cell, to atlas coordinates.
    pub(crate) fn to_atlas_uv(self, point: Vec2) -> Vec2 {
        let index = self.index();
        let column_count = u32::from(CELLS_PER_ROW);
        (Vec2::new((index % column_count) as f32, (index / column_count) as f32) + 0.5 + point)
            / f32::from(CELLS_PER_ROW)
    }
}

/// Returns the decal of a chip. A `value` that is not in [`CHIP_VALUES`] gets the decal without a number.
pub fn get_chip_sprite(value: u32) -> Sprite {
    let index = CHIP_VALUES.iter().position(|known| *known == value).unwrap_or(CHIP_VALUES.len());
    Sprite {
        sheet: builtin_asset_id("marks"),
        columns: CELLS_PER_ROW,
        rows: CELLS_PER_ROW,
        cell_index: DecalCell::Chip(index as u32).index(),
    }
}

pub(crate) fn generate_atlas() -> Image {
    let atlas_size = CELL_SIZE * u32::from(CELLS_PER_ROW);
    let mut rasterizer = Rasterizer::new(atlas_size, atlas_size, [0; 3]);
    let cells = (1..=20).map(DecalCell::Number).chain((0..10).map(DecalCell::Tens)).chain((1..=6).map(DecalCell::Pips));
    for cell in cells.chain((0..4).map(DecalCell::D4Face)).chain((0..=CHIP_VALUES.len() as u32).map(DecalCell::Chip)) {
        let center = cell.to_atlas_uv(Vec2::ZERO).as_dvec2() * f64::from(atlas_size);
        rasterizer.transform = scale_then_translate(center.x, center.y, f64::from(CELL_SIZE));
        paint_cell(&mut rasterizer, cell);
    }
    rasterizer.into_image(false)
}

fn paint_cell(rasterizer: &mut Rasterizer, cell: DecalCell) {
    match cell {
        DecalCell::Blank => {}
        DecalCell::Number(number) => {
            rasterizer.fill_text(&number.to_string(), Affine::scale(if number > 9 { 0.25 } else { 0.29 }), WHITE);
            if matches!(number, 6 | 9) {
                rasterizer.fill(Circle::new((0.155, 0.12), 0.026), WHITE);
            }
        }
        DecalCell::Tens(tens) => rasterizer.fill_text(&format!("{tens}0"), Affine::scale(0.23), WHITE),
        DecalCell::Pips(count) => {
            let pairs = [(1.0, -1.0), (1.0, 1.0), (1.0, 0.0)].into_iter().take(count as usize / 2);
            for (x, y) in pairs.flat_map(|(x, y)| [(x, y), (-x, -y)]).chain((count % 2 == 1).then_some((0.0, 0.0))) {
                rasterizer.fill(Circle::new((x * 0.185, y * 0.185), if count == 1 { 0.1 } else { 0.068 }), WHITE);
            }
        }
        DecalCell::D4Face(face) => {
            // The number by a corner is the result when that corner is on top.
            let faces = &Die::D4.polyhedron().faces;
            for (corner_index, corner) in faces[face as usize].vertices.iter().enumerate() {
                let opposite =
                    faces.iter().find(|other| other.normal.dot(*corner) < 0.0).map_or(0, |other| other.value);
                let transform =
                    Affine::rotate(-TAU * corner_index as f64 / 3.0) * scale_then_translate(0.0, -0.175, 0.15);
                rasterizer.fill_text(&opposite.to_string(), transform, WHITE);
            }
        }
        DecalCell::Chip(index) => {
            for spot in 0..6 {
                let rotation = Affine::rotate(TAU * f64::from(spot) / 6.0);
                rasterizer.with_transform(rotation, |rasterizer| {
                    rasterizer.fill(Rect::new(-0.065, -0.485, 0.065, -0.355), WHITE)
                });
                rasterizer.fill(rotation * Affine::rotate(TAU / 12.0) * Circle::new((0.0, -0.385), 0.02), WHITE);
            }
            rasterizer.stroke(Circle::new((0.0, 0.0), 0.315), 0.014, WHITE);
            rasterizer.fill(Circle::new((0.0, 0.0), 0.28), WHITE);
            if let Some(text) = CHIP_VALUES.get(index as usize).map(u32::to_string) {
                rasterizer.fill_text(&text, Affine::scale([0.3, 0.24, 0.18, 0.14][text.len() - 1]), [0; 3]);
            }
        }
    }
}
