//! Decodes the first image of a KTX2 file with Basis Universal compression.

use basisu::{DecodeFlags, TargetFormat, Transcoder};
use image::error::{DecodingError, ImageFormatHint};
use image::{ImageError, ImageResult, RgbaImage};
use std::panic::catch_unwind;

const MAGIC: &[u8] = b"\xabKTX 20\xbb\r\n\x1a\n";
const SIZE_OFFSET: usize = 20;
/// The offset of the first level's length after Zstandard decompression.
const UNCOMPRESSED_LENGTH_OFFSET: usize = 96;
/// Six faces of 16 bytes per block, rounded up.
const MAX_BYTES_PER_BLOCK: u64 = 128;

pub(super) fn is_ktx2(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

fn create_error(message: impl Into<String>) -> ImageError {
    ImageError::Decoding(DecodingError::new(ImageFormatHint::Name("KTX2".into()), message.into()))
}

fn read_header_field<const N: usize>(bytes: &[u8], offset: usize) -> ImageResult<[u8; N]> {
    bytes.get(offset..).and_then(<[u8]>::first_chunk).copied().ok_or_else(|| create_error("the header is truncated"))
}

/// Returns the width and height in pixels.
pub(super) fn read_ktx2_size(bytes: &[u8]) -> ImageResult<(u32, u32)> {
    let read_side = |offset| read_header_field(bytes, offset).map(u32::from_le_bytes);
    Ok((read_side(SIZE_OFFSET)?, read_side(SIZE_OFFSET + 4)?))
}

/// The caller must have checked [`read_ktx2_size`] against its limits.
pub(super) fn decode_ktx2(bytes: &[u8]) -> ImageResult<RgbaImage> {
    let (width, height) = read_ktx2_size(bytes)?;
    let length = u64::from_le_bytes(read_header_field(bytes, UNCOMPRESSED_LENGTH_OFFSET)?);
    let max_length = u64::from(width.div_ceil(4)) * u64::from(height.div_ceil(4)) * MAX_BYTES_PER_BLOCK;
    if length > max_length {
        return Err(create_error(format!("its first level has {length} bytes, and its size allows {max_length}")));
    }
    let result = catch_unwind(|| Transcoder::new(bytes)?.transcode(0, TargetFormat::Rgba32, DecodeFlags::NONE));
    let image = result.ok().and_then(Result::ok).and_then(|pixels| RgbaImage::from_raw(width, height, pixels));
    image.ok_or_else(|| create_error("it is damaged, or its compression is neither ETC1S nor UASTC"))
}
