//! Decodes a buffer view of `EXT_meshopt_compression` or `KHR_meshopt_compression`.

use bytemuck::{cast_slice, cast_slice_mut};
use meshopt_rs::index::buffer::decode_index_buffer;
use meshopt_rs::index::sequence::decode_index_sequence;
use meshopt_rs::vertex::buffer::decode_vertex_buffer;
use meshopt_rs::vertex::filter::{decode_filter_exp, decode_filter_oct_8, decode_filter_oct_16, decode_filter_quat};
use std::sync::Arc;

#[derive(Debug, thiserror::Error)]
pub(super) enum MeshoptError {
    #[error("the meshopt mode {mode} with a byteStride of {stride} and a count of {count} is not valid")]
    InvalidMode { mode: String, stride: usize, count: usize },
    #[error("the meshopt filter {filter} with a byteStride of {stride} is not valid")]
    InvalidFilter { filter: String, stride: usize },
    #[error("its meshopt data is damaged")]
    Damaged,
}

/// Fills `words` with elements of `stride` bytes. Returns false if `source` is invalid.
fn decode_attributes(words: &mut [u32], stride: usize, source: &[u8]) -> bool {
    // The library takes the stride from the type of its destination.
    macro_rules! dispatch_word_count {
        ($($count:literal)*) => {
            match stride / 4 {
                $($count => decode_vertex_buffer(words.as_chunks_mut::<$count>().0, source).is_ok(),)*
                _ => false,
            }
        };
    }
    dispatch_word_count!(
        1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32
        33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63 64
    )
}

/// Converts luma, two signed chroma values and alpha to RGBA from 0 to `max_value`. The highest set bit of
/// `marked_alpha` gives the precision of all four.
fn decode_color([luma, orange, green, marked_alpha]: [i32; 4], max_value: f32) -> [f32; 4] {
    let range = (2 << (marked_alpha | 1).ilog2()) - 1;
    let alpha = (marked_alpha << 1) & range | marked_alpha & 1;
    [luma + orange - green, luma + green, luma - orange - green, alpha]
        .map(|channel| (channel as f32 * max_value / range as f32).round())
}

fn apply_filter(words: &mut [u32], stride: usize, filter: &str) -> Result<(), MeshoptError> {
    match (filter, stride) {
        ("NONE", _) => {}
        ("OCTAHEDRAL", 4) => decode_filter_oct_8(cast_slice_mut(words).iter_mut()),
        ("OCTAHEDRAL", 8) => decode_filter_oct_16(cast_slice_mut(words).iter_mut()),
        ("QUATERNION", 8) => decode_filter_quat(cast_slice_mut(words).iter_mut()),
        ("EXPONENTIAL", _) => decode_filter_exp(words.iter_mut()),
        ("COLOR", 4) => {
            for color in cast_slice_mut::<_, [u8; 4]>(words) {
                let encoded = [color[0].into(), (color[1] as i8).into(), (color[2] as i8).into(), color[3].into()];
                *color = decode_color(encoded, 255.0).map(|channel| channel as u8);
            }
        }
        ("COLOR", 8) => {
            for color in cast_slice_mut::<_, [u16; 4]>(words) {
                let encoded = [color[0].into(), (color[1] as i16).into(), (color[2] as i16).into(), color[3].into()];
                *color = decode_color(encoded, 65_535.0).map(|channel| channel as u16);
            }
        }
        _ => return Err(MeshoptError::InvalidFilter { filter: filter.into(), stride }),
    }
    Ok(())
}

/// Returns `count` elements of `stride` bytes. The caller must have checked their product against its budget.
pub(super) fn decode_meshopt_view(
    source: &[u8],
    count: usize,
    stride: usize,
    mode: &str,
    filter: &str,
) -> Result<Arc<[u8]>, MeshoptError> {
    let mut words = vec![0_u32; count * (stride / 4).max(1)];
    let is_decoded = match (mode, stride) {
        ("ATTRIBUTES", 4..=256) if stride.is_multiple_of(4) => decode_attributes(&mut words, stride, source),
        ("TRIANGLES", 2 | 4) if count.is_multiple_of(3) => decode_index_buffer(&mut words, source).is_ok(),
        ("INDICES", 2 | 4) => decode_index_sequence(&mut words, source).is_ok(),
        _ => return Err(MeshoptError::InvalidMode { mode: mode.into(), stride, count }),
    };
    if !is_decoded {
        return Err(MeshoptError::Damaged);
    }
    if stride == 2 {
        return Ok(words.iter().flat_map(|index| (*index as u16).to_le_bytes()).collect());
    }
    apply_filter(&mut words, stride, filter)?;
    Ok(cast_slice(&words).into())
}
