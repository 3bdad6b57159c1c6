//! Decoded textures in main memory: their pixel formats, sizes and mipmaps.

use crate::table::Sprite;
use image::DynamicImage;
use image::imageops::FilterType;
use std::sync::LazyLock;

/// The pixel format of an [`Image`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum TextureEncoding {
    /// Uncompressed, four bytes per pixel.
    #[default]
    Rgba,
    /// For desktop GPUs: 16 bytes per block of 4 by 4 pixels.
    Bc7,
    /// For mobile GPUs: 16 bytes per block of 4 by 4 pixels.
    Astc,
}

impl TextureEncoding {
    /// Returns the bytes that an image of `width` by `height` pixels occupies, including its mipmaps.
    pub fn compute_byte_size(self, [width, height]: [u32; 2]) -> u64 {
        let compute_level_bytes = |level: u32| {
            let [width, height] = [width, height].map(|side| u64::from(side >> level).max(1));
            if self == Self::Rgba { width * height * 4 } else { width.div_ceil(4) * height.div_ceil(4) * 16 }
        };
        (0..=width.max(height).ilog2()).map(compute_level_bytes).sum()
    }
}

/// Halves `size` until it is within `max_pixels` and `max_dimension`, then rounds each side to a multiple of four.
pub fn fit_texture_size(mut size: [u32; 2], max_pixels: u64, max_dimension: u32) -> [u32; 2] {
    while u64::from(size[0]) * u64::from(size[1]) > max_pixels.max(16) || size[0].max(size[1]) > max_dimension {
        size = size.map(|side| side.div_ceil(2));
    }
    size.map(|side| ((side + 2) / 4).max(1) * 4)
}

/// A texture that is ready to upload.
#[derive(Clone, Debug)]
pub struct Image {
    pub width: u32,
    pub height: u32,
    pub mip_level_count: u32,
    /// True for sRGB colors, and false for linear data such as normals.
    pub is_srgb: bool,
    pub encoding: TextureEncoding,
    /// True if the source file has a higher resolution.
    pub is_downscaled: bool,
    /// The number of images of the same size and color space that are still to be built.
    pub remaining_in_batch: usize,
    /// Every mip level, from the largest to the smallest.
    pub pixels: Vec<u8>,
}

/// Linear intensities are 14-bit fixed-point numbers in the lookup tables.
const MAX_LINEAR: u16 = 16_383;
static SRGB_TO_LINEAR: LazyLock<[u16; 256]> = LazyLock::new(|| {
    std::array::from_fn(|value| ((value as f32 / 255.0).powf(2.2) * f32::from(MAX_LINEAR)).round() as u16)
});
static LINEAR_TO_SRGB: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let convert = |value: u16| ((f32::from(value) / f32::from(MAX_LINEAR)).powf(1.0 / 2.2) * 255.0).round() as u8;
    (0..=MAX_LINEAR).map(convert).collect()
});

/// Writes the mip level below `source`, which is `width` by `height` pixels, to `target` with a 2 by 2 box filter.
fn downsample_level(source: &[[u8; 4]], [width, height]: [usize; 2], is_srgb: bool, target: &mut [[u8; 4]]) {
    let to_linear = &*SRGB_TO_LINEAR;
    let to_srgb = &**LINEAR_TO_SRGB;
    for (y, row) in target.chunks_exact_mut((width / 2).max(1)).enumerate() {
        let [upper, lower] = [2 * y, (2 * y + 1).min(height - 1)].map(|y| &source[y * width..][..width]);
        for (x, pixel) in row.iter_mut().enumerate() {
            let right = (2 * x + 1).min(width - 1);
            let samples = [upper[2 * x], upper[right], lower[2 * x], lower[right]];
            if samples.iter().all(|sample| *sample == samples[0]) {
                *pixel = samples[0];
                continue;
            }
            // The color of a transparent texel is arbitrary, and would darken the edge of a cut-out.
            let weights = samples.map(|sample| usize::from(sample[3]) + 1);
            let has_equal_weights = weights == [weights[0]; 4];
            *pixel = std::array::from_fn(|channel| {
                let values = samples.iter().map(|sample| usize::from(sample[channel]));
                if !is_srgb || channel == 3 {
                    return ((values.sum::<usize>() + 2) / 4) as u8;
                }
                let intensities = values.map(|value| usize::from(to_linear[value]));
                if has_equal_weights {
                    return to_srgb[intensities.sum::<usize>() / 4];
                }
                let weighted_sum: usize = intensities.zip(weights).map(|(intensity, weight)| intensity * weight).sum();
                to_srgb[weighted_sum / weights.iter().sum::<usize>()]
            });
        }
    }
}

/// Copies the pixels of one cell of a sprite sheet.
fn crop_cell(sheet: &DynamicImage, cell: Sprite) -> DynamicImage {
    let [u, v, u_extent, v_extent] = cell.uv_rect();
    let to_pixels = |fraction: f32, side: u32| (fraction * side as f32).round() as u32;
    let x = to_pixels(u, sheet.width()).min(sheet.width() - 1);
    let y = to_pixels(v, sheet.height()).min(sheet.height() - 1);
    sheet.crop_imm(x, y, to_pixels(u_extent, sheet.width()).max(1), to_pixels(v_extent, sheet.height()).max(1))
}

impl Image {
    /// Generates mipmaps for the RGBA `pixels`. If `is_srgb` is true, colors are averaged in linear space.
    pub fn new(width: u32, height: u32, mut pixels: Vec<u8>, is_srgb: bool) -> Self {
        let mip_level_count = width.max(height).bit_width();
        let mut level_start = 0;
        let mut level_size = [width as usize, height as usize];
        for _ in 1..mip_level_count {
            let next_size = level_size.map(|side| (side / 2).max(1));
            let level_end = pixels.len();
            pixels.resize(level_end + next_size[0] * next_size[1] * 4, 0);
            let (source, target) = pixels.split_at_mut(level_end);
            downsample_level(source[level_start..].as_chunks().0, level_size, is_srgb, target.as_chunks_mut().0);
            level_start = level_end;
            level_size = next_size;
        }
        Self {
            width,
            height,
            mip_level_count,
            is_srgb,
            encoding: TextureEncoding::Rgba,
            is_downscaled: false,
            remaining_in_batch: 0,
            pixels,
        }
    }

    /// Resamples `sheet`, or only its `cell`, to `width` by `height` pixels.
    pub fn from_region(sheet: &DynamicImage, cell: Option<Sprite>, [width, height]: [u32; 2], is_srgb: bool) -> Self {
        let cropped = cell.map(|cell| crop_cell(sheet, cell));
        let source = cropped.as_ref().unwrap_or(sheet);
        let pixels = if source.width() == width && source.height() == height {
            source.to_rgba8()
        } else if source.width() > width * 3 / 2 && source.height() > height {
            source.thumbnail_exact(width, height).into_rgba8()
        } else if source.width().min(source.height()) < 4 {
            // A palette that is smaller than a block keeps its exact colors.
            source.resize_exact(width, height, FilterType::Nearest).into_rgba8()
        } else {
            source.resize_exact(width, height, FilterType::CatmullRom).into_rgba8()
        };
        Self::new(width, height, pixels.into_raw(), is_srgb)
    }
}

#[cfg(test)]
mod tests {
    use super::{Image, fit_texture_size};

    #[test]
    fn linear_mipmaps_are_rounded_means() {
        let image = Image::new(2, 1, vec![0, 10, 255, 255, 100, 11, 255, 0], false);
        assert_eq!(image.mip_level_count, 2);
        assert_eq!(image.pixels[8..], [50, 11, 255, 128]);
    }

    #[test]
    fn transparent_texels_do_not_darken_color_mipmaps() {
        let image = Image::new(2, 1, vec![255, 255, 255, 255, 0, 0, 0, 0], true);
        assert_eq!(image.pixels[8..], [255, 255, 255, 128]);
    }

    #[test]
    fn fitted_sizes_are_whole_blocks_within_the_limits() {
        assert_eq!(fit_texture_size([250, 349], u64::MAX, 4096), [252, 348]);
        assert_eq!(fit_texture_size([8192, 1], u64::MAX, 4096), [4096, 4]);
        assert_eq!(fit_texture_size([1024, 1024], 256 * 256, 4096), [256, 256]);
    }
}
