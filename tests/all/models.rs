//! glTF models as exporters write them, and Dicey Table's materials, from the file to the pixels.

mod builder;
mod files;
mod geometry;
mod rendering;
mod streaming;
