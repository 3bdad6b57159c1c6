//! Generates tiling textures from value noise. Most `sample_` functions map a UV to an sRGB colour from 0 to 255.

use crate::pack::Image;
use glam::{IVec2, Vec2, Vec3, vec2, vec3};
use std::f32::consts::TAU;
use std::sync::LazyLock;

/// Hashes `cell` to a value from 0 to 1.
pub(crate) fn hash_cell(cell: IVec2) -> f32 {
    let mixed = (cell.x as u32).wrapping_mul(0x9e37_79b1) ^ (cell.y as u32).wrapping_mul(0x85eb_ca77);
    let mixed = (mixed ^ mixed >> 15).wrapping_mul(0x2c1b_3c6d);
    ((mixed ^ mixed >> 13).wrapping_mul(0x297a_2d39) >> 8) as f32 / (1 << 24) as f32
}

/// Returns value noise that tiles the unit square with a lattice of `cells`. Both counts must be powers of two.
fn sample_value_noise(uv: Vec2, cells: (i32, i32)) -> f32 {
    let cells = IVec2::from(cells);
    let scaled = (uv + 8.0) * cells.as_vec2();
    let cell = scaled.as_ivec2();
    let fraction = (scaled - cell.as_vec2()).map(|t| t * t * (3.0 - 2.0 * t));
    let corner = |x: i32, y: i32| hash_cell((cell + IVec2::new(x, y)) & (cells - 1));
    let row = |y: i32| corner(0, y) + (corner(1, y) - corner(0, y)) * fraction.x;
    let top = row(0);
    top + (row(1) - top) * fraction.y
}

/// The lightness of wood whose grain runs along X.
pub(crate) fn sample_wood_grain(uv: Vec2) -> f32 {
    const CELLS: IVec2 = IVec2::new(256, 1024);
    static LOOKUP_TABLE: LazyLock<Vec<f32>> = LazyLock::new(|| {
        let lightness = |uv: Vec2| {
            let rings = (uv.y * 22.0 + sample_value_noise(uv, (2, 4)) * 5.0).fract();
            0.78 + 0.11 * (rings * (1.0 - rings.powi(4))) + 0.14 * sample_value_noise(uv, (8, 256))
        };
        (0..CELLS.element_product())
            .map(|index| lightness(IVec2::new(index % CELLS.x, index / CELLS.x).as_vec2() / CELLS.as_vec2()))
            .collect()
    });
    let cell = ((uv + 8.0) * CELLS.as_vec2()).as_ivec2() & (CELLS - 1);
    LOOKUP_TABLE[(cell.y * CELLS.x + cell.x) as usize]
}

fn generate_image(side: u32, color: impl Fn(Vec2) -> Vec3) -> Image {
    let pixel = |index: u32| {
        let uv = (vec2((index % side) as f32, (index / side) as f32) + 0.5) / side as f32;
        color(uv).extend(255.0).to_array().map(|channel| channel as u8)
    };
    Image::new(side, side, (0..side * side).map(pixel).collect::<Vec<_>>().into_flattened(), true)
}

fn sample_felt(uv: Vec2) -> Vec3 {
    Vec3::splat(
        218.0
            + 22.0 * sample_value_noise(uv, (128, 128))
            + 10.0 * sample_value_noise(uv, (64, 32))
            + 5.0 * sample_value_noise(uv, (8, 8)),
    )
}

fn sample_planks(uv: Vec2) -> Vec3 {
    let row = (uv.y * 8.0) as i32;
    let plank_u = (uv.x + hash_cell(IVec2::new(row, 1))).fract();
    let is_seam = (uv.y * 8.0).fract() < 0.035 || plank_u < 0.004;
    let tone = 0.8 + 0.2 * hash_cell(IVec2::new(row, 2));
    vec3(178.0, 124.0, 78.0)
        * tone
        * sample_wood_grain(vec2(plank_u, uv.y + tone * 3.0))
        * if is_seam { 0.55 } else { 1.0 }
}

fn sample_wallpaper(uv: Vec2) -> Vec3 {
    let cell = ((uv * 2.0).fract() - 0.5).abs();
    let trellis = (cell.x - 0.25 - 0.25 * (cell.y * TAU).cos()).abs() < 0.018;
    let flower = |center: Vec2| (cell - center).length() < 0.07 + 0.04 * ((cell - center).to_angle() * 4.0).cos();
    let is_pattern = trellis || flower(Vec2::ZERO) || flower(Vec2::splat(0.5));
    (if is_pattern { vec3(170.0, 104.0, 78.0) } else { vec3(142.0, 70.0, 58.0) })
        * (0.96 + 0.04 * sample_value_noise(uv, (128, 64)))
}

fn sample_rug(uv: Vec2) -> Vec3 {
    let navy = vec3(40.0, 52.0, 84.0);
    let wine = vec3(122.0, 40.0, 42.0);
    let cream = vec3(196.0, 168.0, 122.0);
    let center_offset = (uv - 0.5).abs();
    let lozenge = |count: f32| ((uv * count).fract() - 0.5).abs().element_sum();
    let color = match center_offset.max_element() {
        0.485.. | 0.4..0.408 | 0.462..0.468 => cream,
        0.408..0.462 if (0.2..0.32).contains(&lozenge(23.0)) => cream,
        0.385.. => wine,
        _ if lozenge(13.0) < 0.1 => cream,
        _ if (0.3..0.38).contains(&lozenge(13.0)) => wine,
        _ => navy,
    };
    color * (0.86 + 0.14 * sample_value_noise(uv, (256, 256)))
}

fn sample_sky(uv: Vec2) -> Vec3 {
    vec3(214.0, 222.0, 226.0).lerp(vec3(92.0, 142.0, 208.0), (1.0 - uv.y * 2.0).max(0.0).sqrt())
}

fn sample_chessboard(uv: Vec2) -> Vec3 {
    // The squares cover this fraction of the board, as on Dicey Table's.
    const GRID_FRACTION: f32 = 0.813;
    let square = ((uv - 0.5) / GRID_FRACTION + 0.5) * 8.0;
    let maple = vec3(240.0, 212.0, 160.0);
    let walnut = vec3(128.0, 80.0, 48.0);
    let shift = hash_cell(square.as_ivec2());
    match (uv - 0.5).abs().max_element() * 2.0 - GRID_FRACTION {
        0.012..0.022 => maple,
        0.0.. => {
            walnut
                * 0.72
                * sample_wood_grain(if (uv.x - 0.5).abs() > (uv.y - 0.5).abs() { vec2(uv.y, uv.x) } else { uv })
        }
        _ if square.as_ivec2().element_sum() % 2 == 0 => maple * (0.35 + 0.65 * sample_wood_grain(uv + shift)),
        _ => walnut * sample_wood_grain(vec2(uv.y, uv.x) + shift),
    }
}

pub(crate) fn generate_images() -> [(&'static str, Image); 7] {
    [
        ("felt", generate_image(256, sample_felt)),
        ("grain", generate_image(512, |uv| Vec3::splat(255.0 * sample_wood_grain(uv)))),
        ("planks", generate_image(512, sample_planks)),
        ("wallpaper", generate_image(256, sample_wallpaper)),
        ("rug", generate_image(512, sample_rug)),
        ("sky", generate_image(64, sample_sky)),
        ("chessboard", generate_image(768, sample_chessboard)),
    ]
}
