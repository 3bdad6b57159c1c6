//! [`ModelError`], and the limits that it reports.

use crate::pack::PackError;

pub(super) const MAX_MODEL_BYTES: u64 = 128 << 20;
pub(super) const MAX_NODE_COUNT: usize = 10_000;
/// The limit on the sum of the tensors that one evaluation computes.
pub(super) const MAX_TENSOR_BYTES: u64 = 512 << 20;
pub(super) const MAX_MULTIPLY_ADDS: u64 = 20_000_000_000;
/// The limit on the sum of the outputs of one evaluation, which a script receives.
pub(super) const MAX_OUTPUT_BYTES: usize = 16 << 20;

/// Why a model cannot be loaded, or cannot be evaluated on some inputs.
#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error(transparent)]
    File(#[from] PackError),
    #[error("it has {byte_count} bytes, and a model may have at most {} MiB", MAX_MODEL_BYTES >> 20)]
    FileTooLarge { byte_count: u64 },
    #[error("it has {actual} bytes, but its sizeBytes is {expected}")]
    SizeMismatch { expected: u64, actual: u64 },
    #[error("its SHA-256 is {actual}, but its sha256 is {expected}")]
    HashMismatch { expected: String, actual: String },
    #[error("it is not a valid ONNX file")]
    Malformed,
    #[error("it has more than {MAX_NODE_COUNT} operators")]
    TooManyNodes,
    #[error("its {0} operator is not supported, as the cost of an evaluation could then depend on the data")]
    UnboundedOperator(String),
    #[error("an evaluation computes {} MiB of tensors, and the limit is {} MiB", byte_count >> 20, MAX_TENSOR_BYTES >> 20)]
    TensorsTooLarge { byte_count: u64 },
    #[error("an evaluation takes {multiply_adds} multiply-adds, and the limit is {MAX_MULTIPLY_ADDS}")]
    TooMuchWork { multiply_adds: u64 },
    #[error("its outputs have {byte_count} bytes, and the limit is {} MiB", MAX_OUTPUT_BYTES >> 20)]
    OutputsTooLarge { byte_count: usize },
    #[error("it has no {role} {name:?}, only {available:?}")]
    UnknownTensor { role: &'static str, name: String, available: Vec<String> },
    #[error("its input {0:?} is not given")]
    MissingInput(String),
    #[error("its input {name:?} has the shape {actual}, but is declared as {declared}")]
    ShapeMismatch { name: String, declared: String, actual: String },
    #[error("its input {name:?} has the shape {shape}, which {element_count} values do not fill")]
    InputLength { name: String, shape: String, element_count: usize },
    #[error("its tensor {0:?} is not of numbers")]
    UnsupportedType(String),
    #[error("it does not load: {0}")]
    Load(#[from] rten::LoadError),
    #[error("it does not run: {0}")]
    Run(#[from] rten::RunError),
    /// The panic hook has reported the cause.
    #[error("the inference engine failed on it")]
    Panicked,
}
