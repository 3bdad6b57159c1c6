//! Texture compression that is fast enough to run while a game loads, driven by [`Image::into_encoded`].
//!
//! Each block of 4 by 4 pixels is fitted with one line through color space, which is then written as BC7 (mode 6) or
//! as ASTC. Both take one byte per pixel.

use crate::pack::{Image, TextureEncoding};
use glam::Vec4;

/// RGBA pixels from 0 to 255, in row-major order.
type Block = [Vec4; 16];

/// Returns the extremes of the block's colors along their principal axis, which power iteration estimates.
fn fit_endpoints(block: &Block) -> [Vec4; 2] {
    let mean = block.iter().sum::<Vec4>() / 16.0;
    let mut axis = Vec4::ZERO;
    let mut max_distance_squared = 0.0;
    for offset in block.iter().map(|pixel| pixel - mean) {
        if offset.length_squared() > max_distance_squared {
            axis = offset;
            max_distance_squared = offset.length_squared();
        }
    }
    for _ in 0..2 {
        axis = block.iter().map(|pixel| (pixel - mean) * (pixel - mean).dot(axis)).sum::<Vec4>().normalize_or_zero();
    }
    let projections = block.iter().map(|pixel| (pixel - mean).dot(axis));
    let (min, max) = projections.fold((0.0, 0.0), |(min, max): (f32, f32), value| (min.min(value), max.max(value)));
    [min, max].map(|projection| (mean + axis * projection).clamp(Vec4::ZERO, Vec4::splat(255.0)))
}

/// Quantizes each pixel's position between the endpoints, from 0 at `start` to `max_weight` at `end`.
fn compute_weights(block: &Block, [start, end]: [Vec4; 2], max_weight: f32) -> [u128; 16] {
    let gradient = (end - start) * max_weight / (end - start).length_squared().max(1e-6);
    block.map(|pixel| u128::from(((pixel - start).dot(gradient) + 0.5).min(max_weight) as u8))
}

/// Concatenates pairs of a value and its width in bits, starting at the least significant bit.
fn pack_bits(fields: impl IntoIterator<Item = (u128, u32)>) -> u128 {
    fields.into_iter().fold((0, 0), |(bits, offset), (value, width)| (bits | value << offset, offset + width)).0
}

/// Yields the red of both endpoints, then their green, blue and alpha.
fn interleave_channels([start, end]: [Vec4; 2]) -> impl Iterator<Item = u128> {
    (0..4).flat_map(move |channel| [start[channel], end[channel]]).map(|value| u128::from(value as u8))
}

/// Rounds `endpoint` so that its four channels share their lowest bit. An opaque endpoint needs that bit set.
fn quantize_bc7_endpoint(endpoint: Vec4) -> Vec4 {
    let [even, odd] = [0.0, 1.0].map(|bit| ((endpoint - bit + 1.0) / 2.0).floor().min(Vec4::splat(127.0)) * 2.0 + bit);
    if endpoint.w < 254.5 && even.distance_squared(endpoint) < odd.distance_squared(endpoint) { even } else { odd }
}

fn encode_bc7_block(block: &Block) -> u128 {
    const MODE_6: (u128, u32) = (1 << 6, 7);
    let mut endpoints = fit_endpoints(block).map(quantize_bc7_endpoint);
    let mut weights = compute_weights(block, endpoints, 15.0);
    // The highest bit of the first weight is not stored, so it must be zero.
    if weights[0] > 7 {
        endpoints.reverse();
        weights = weights.map(|weight| 15 - weight);
    }
    let high_bits = interleave_channels(endpoints).map(|value| (value >> 1, 7));
    let shared_bits = interleave_channels(endpoints).take(2).map(|value| (value & 1, 1));
    let weights = weights.into_iter().enumerate().map(|(index, weight)| (weight, if index == 0 { 3 } else { 4 }));
    pack_bits([MODE_6].into_iter().chain(high_bits).chain(shared_bits).chain(weights))
}

/// The parameters of an ASTC block with one partition and a 4 by 4 grid of weights.
struct AstcLayout {
    block_mode: u128,
    weight_bits: u32,
    endpoint_mode: u128,
    endpoint_value_count: usize,
}

const ASTC_RGB: AstcLayout = AstcLayout { block_mode: 0x53, weight_bits: 3, endpoint_mode: 8, endpoint_value_count: 6 };
const ASTC_RGBA: AstcLayout =
    AstcLayout { block_mode: 0x42, weight_bits: 2, endpoint_mode: 12, endpoint_value_count: 8 };

fn encode_astc_block(block: &Block) -> u128 {
    let mut endpoints = fit_endpoints(block).map(|endpoint| (endpoint + 0.5).floor());
    // The opposite order would make the decoder apply blue contraction.
    if endpoints[0].truncate().element_sum() > endpoints[1].truncate().element_sum() {
        endpoints.reverse();
    }
    let layout = if block.iter().all(|pixel| pixel.w == 255.0) { ASTC_RGB } else { ASTC_RGBA };
    let max_weight = ((1 << layout.weight_bits) - 1) as f32;
    let weights = compute_weights(block, endpoints, max_weight).map(|weight| (weight, layout.weight_bits));
    let header = [(layout.block_mode, 11), (0, 2), (layout.endpoint_mode, 4)];
    let endpoint_values = interleave_channels(endpoints).take(layout.endpoint_value_count).map(|value| (value, 8));
    pack_bits(header.into_iter().chain(endpoint_values)) | pack_bits(weights).reverse_bits()
}

impl Image {
    /// Compresses every mip level of an RGBA image whose width and height are multiples of four.
    pub fn into_encoded(self, encoding: TextureEncoding) -> Self {
        let encode_block = match encoding {
            TextureEncoding::Rgba => return self,
            TextureEncoding::Bc7 => encode_bc7_block,
            TextureEncoding::Astc => encode_astc_block,
        };
        let mut encoded = Vec::with_capacity(encoding.compute_byte_size([self.width, self.height]) as usize);
        let mut pixels = self.pixels.as_chunks::<4>().0;
        for level in 0..self.mip_level_count {
            let [width, height] = [self.width, self.height].map(|side| (side as usize >> level).max(1));
            for y in (0..height).step_by(4) {
                for x in (0..width).step_by(4) {
                    let block = std::array::from_fn(|index| {
                        let pixel = pixels[(y + index / 4).min(height - 1) * width + (x + index % 4).min(width - 1)];
                        Vec4::from(pixel.map(f32::from))
                    });
                    encoded.extend(encode_block(&block).to_le_bytes());
                }
            }
            pixels = &pixels[width * height..];
        }
        Self { encoding, pixels: encoded, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::pack_bits;

    #[test]
    fn first_field_occupies_the_lowest_bits() {
        assert_eq!(pack_bits([(0b01, 2), (0b110, 3), (0b1, 1)]), 0b11_1001);
    }
}
