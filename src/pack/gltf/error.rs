//! [`GltfError`], and the limits on one model.

use std::fmt::Display;

pub(super) const MAX_TRIANGLES: usize = 2_000_000;
pub(super) const MAX_NODES: usize = 10_000;
/// The limit on the sum of everything that is decompressed, converted or copied.
pub(super) const MAX_DECODED_BYTES: usize = 512 << 20;
pub(super) const MAX_JSON_VALUES: usize = 2_000_000;

/// The reason why a model, or one of its primitives or images, cannot be read.
#[derive(Clone, Debug, thiserror::Error)]
pub enum GltfError {
    #[error("it is not a glTF 2.0 file: {0}")]
    InvalidContainer(String),
    #[error("extensionsRequired: {0} is not supported, so export the model without it")]
    UnsupportedExtension(String),
    #[error("{field}: {reason}")]
    InvalidField { field: String, reason: String },
    #[error("its compressed data is damaged")]
    DecoderPanicked,
    #[error("it has no scene")]
    NoScene,
    #[error("it has no usable triangles")]
    NoTriangles,
    #[error("a model may have at most {MAX_TRIANGLES} triangles")]
    TooManyTriangles,
    #[error("a model may have at most {MAX_NODES} nodes")]
    TooManyNodes,
    #[error("a model may decode to at most {} MiB", MAX_DECODED_BYTES >> 20)]
    TooManyDecodedBytes,
    #[error("a model's JSON may have at most {MAX_JSON_VALUES} values")]
    TooManyJsonValues,
}

impl GltfError {
    pub(super) fn invalid_field(field: impl Display, reason: impl Display) -> Self {
        Self::InvalidField { field: field.to_string(), reason: reason.to_string() }
    }
}
