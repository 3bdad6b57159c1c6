//! Image files that have not been decoded. An [`ImageSource`] is cheap to clone, and is read on a worker thread.

use super::ktx2::{decode_ktx2, is_ktx2, read_ktx2_size};
use super::{AssetSource, PackError};
use crate::table::ContentHash;
use image::metadata::Orientation;
use image::{DynamicImage, GrayImage, ImageDecoder, ImageError, ImageReader, ImageResult};
use std::borrow::Cow;
use std::fmt;
use std::io::Cursor;
use std::path::PathBuf;
use std::sync::Arc;

const MAX_IMAGE_DIMENSION: u32 = 16_384;
const MAX_IMAGE_PIXELS: u64 = 80_000_000;

/// Where the bytes of an image file are stored.
#[derive(Clone)]
pub enum ImageLocation {
    /// A pack, and the file's path in it.
    Pack(AssetSource, String),
    /// In memory, as for an image that is embedded in a model.
    Bytes(Arc<[u8]>),
    /// In the cache of the files that were downloaded from a host.
    Cached(PathBuf),
}

/// What a texture is used for, which determines its color space and its budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextureRole {
    /// Cards and boards, whose cells are streamed at a higher resolution when they are near the viewer.
    SpriteSheet,
    /// The base color of a model.
    BaseColor,
    /// Data that is not a color, such as normals.
    LinearData,
    /// A game's cover in the library.
    Cover,
    /// An opacity map, which is decoded to gray: its alpha, or its luminance if it is fully opaque.
    Opacity,
}

/// A failure to read an image. Every message starts with the file's name.
#[derive(Debug, thiserror::Error)]
pub enum ImageSourceError {
    #[error(transparent)]
    Pack(#[from] PackError),
    #[error("{name}: {cause}")]
    Io { name: String, cause: std::io::Error },
    #[error("{name}: {cause}")]
    Decode { name: String, cause: ImageError },
    #[error("{name}: an image may have at most {MAX_IMAGE_DIMENSION} pixels a side and {MAX_IMAGE_PIXELS} in all")]
    InvalidSize { name: String, size: [u32; 2] },
}

/// An image file and its intended use.
#[derive(Clone)]
pub struct ImageSource {
    /// Identifies the file in error messages.
    pub name: String,
    pub location: ImageLocation,
    pub role: TextureRole,
}

impl fmt::Debug for ImageSource {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}

impl ImageSource {
    pub(crate) fn from_pack_file(files: AssetSource, path: &str, role: TextureRole) -> Self {
        Self { name: path.into(), location: ImageLocation::Pack(files, path.into()), role }
    }

    fn read_bytes(&self) -> Result<Cow<'_, [u8]>, ImageSourceError> {
        match &self.location {
            ImageLocation::Bytes(bytes) => Ok(Cow::Borrowed(&**bytes)),
            ImageLocation::Pack(files, path) => Ok(Cow::Owned(files.read_bytes(path)?)),
            ImageLocation::Cached(path) => std::fs::read(path)
                .map(Cow::Owned)
                .map_err(|cause| ImageSourceError::Io { name: self.name.clone(), cause }),
        }
    }

    fn wrap_decode_error(&self, cause: ImageError) -> ImageSourceError {
        ImageSourceError::Decode { name: self.name.clone(), cause }
    }

    /// Returns the width and height in the header of `bytes`, if they are within the limits.
    fn validate_size(&self, bytes: &[u8]) -> Result<[u32; 2], ImageSourceError> {
        let size = if is_ktx2(bytes) {
            read_ktx2_size(bytes)
        } else {
            create_reader(bytes).and_then(ImageReader::into_dimensions)
        };
        let (width, height) = size.map_err(|cause| self.wrap_decode_error(cause))?;
        let pixel_count = u64::from(width) * u64::from(height);
        if width.max(height) > MAX_IMAGE_DIMENSION || !(1..=MAX_IMAGE_PIXELS).contains(&pixel_count) {
            return Err(ImageSourceError::InvalidSize { name: self.name.clone(), size: [width, height] });
        }
        Ok([width, height])
    }

    /// Returns the hash of the file and the image's size in pixels, without decoding the pixels.
    pub fn read_digest_and_size(&self) -> Result<(ContentHash, [u32; 2]), ImageSourceError> {
        let bytes = self.read_bytes()?;
        let size = self.validate_size(&bytes)?;
        Ok((blake3::hash(&bytes).into(), size))
    }

    /// Returns whether the file has an Exif orientation, which [`Self::decode`] does not apply.
    pub fn has_orientation(&self) -> bool {
        let Ok(bytes) = self.read_bytes() else { return false };
        let orientation = create_reader(&bytes).and_then(|reader| reader.into_decoder()?.orientation());
        orientation.is_ok_and(|orientation| orientation != Orientation::NoTransforms)
    }

    /// Decodes the file. A high-dynamic-range image is tone-mapped to sRGB.
    pub fn decode(&self) -> Result<DynamicImage, ImageSourceError> {
        let bytes = self.read_bytes()?;
        self.validate_size(&bytes)?;
        let image = if is_ktx2(&bytes) {
            decode_ktx2(&bytes).map(DynamicImage::from)
        } else {
            create_reader(&bytes).and_then(ImageReader::decode)
        };
        match image.map_err(|cause| self.wrap_decode_error(cause))? {
            image if self.role == TextureRole::Opacity => Ok(extract_opacity(image).into()),
            // Such an image is a sky in linear radiance, whose sun is far brighter than white.
            DynamicImage::ImageRgb32F(mut sky) => {
                for radiance in sky.iter_mut() {
                    *radiance = (*radiance * 1.4 / (*radiance * 1.4 + 0.6)).powf(1.0 / 2.2);
                }
                Ok(DynamicImage::ImageRgb32F(sky).into_rgba8().into())
            }
            image => Ok(image),
        }
    }
}

fn extract_opacity(image: DynamicImage) -> GrayImage {
    let image = image.into_luma_alpha8();
    let channel = usize::from(image.pixels().any(|pixel| pixel[1] < u8::MAX));
    GrayImage::from_fn(image.width(), image.height(), |x, y| [image[(x, y)][channel]].into())
}

fn create_reader(bytes: &[u8]) -> ImageResult<ImageReader<Cursor<&[u8]>>> {
    Ok(ImageReader::new(Cursor::new(bytes)).with_guessed_format()?)
}
