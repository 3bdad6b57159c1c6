//! Converts image files to GPU textures, and gives models their levels of detail.
//!
//! An [`ImageSource`] names a file that has not been decoded. The [`streamer`] decodes it to an
//! [`Image`](crate::pack::Image) with mipmaps, at a size that fits the memory budget, and compresses it to the GPU's
//! [`TextureEncoding`]. The types of its input belong to [`crate::pack`], which does not use this module.

mod compression;
mod models;
mod parallel;
pub mod streamer;

pub use crate::pack::{ImageLocation, ImageSource, TextureEncoding, TextureRole};
