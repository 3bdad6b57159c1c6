//! The colours and suit symbols that all cards of the standard deck share.

use super::rasterizer::parse_svg_path;
use crate::table::Color;
use kurbo::{Affine, BezPath};

pub(crate) const PAPER_COLOR: Color = [250, 247, 238];
pub(crate) const INK_COLOR: Color = [24, 24, 34];
pub(crate) const RED: Color = [196, 24, 38];
pub(crate) const NAVY: Color = [28, 52, 110];
pub(crate) const GOLD: Color = [222, 170, 56];

/// Returns the symbol of `suit`, one unit high. 0 to 3 are clubs, diamonds, hearts and spades.
pub(crate) fn build_suit_path(suit: usize) -> BezPath {
    let outlines = [
        "M0-50C24-50 32-24 17-8C52-22 62 30 26 31Q10 31 4 18Q5 40 18 50H-18Q-5 40-4 18Q-10 31-26 31C-62 30-52-22-17-8C-32-24-24-50 0-50Z",
        "M0-52Q17-22 41 0Q17 22 0 52Q-17 22-41 0Q-17-22 0-52Z",
        "M0 50C-10 30-47 6-47-22C-47-52-8-56 0-25C8-56 47-52 47-22C47 6 10 30 0 50Z",
        "M0-52C10-32 45-14 45 11C45 36 12 38 4 19Q5 40 18 50H-18Q-5 40-4 19C-12 38-45 36-45 11C-45-14-10-32 0-52Z",
    ];
    Affine::scale(0.01) * parse_svg_path(outlines[suit])
}
