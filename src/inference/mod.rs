//! Runs a pack's ONNX models, with `rten`.
//!
//! An importer describes the models, and the bots that need them, in an [`AiCatalog`]. [`Model::load`] checks one
//! against its [`ModelSpec`] and the limits, and [`Model::evaluate`] runs it on one thread. In a game both happen on the
//! thread of an [`InferenceWorker`].
//!
//! A model is untrusted, and `rten` bounds neither its time nor its memory. So `cost` computes both from the shapes of
//! the graph's tensors, before any of them is allocated.

mod catalog;
mod convolution;
mod cost;
mod error;
mod graph;
mod graph_writer;
mod model;
mod protobuf;
mod schema;
mod shapes;
mod tensor;
mod worker;

pub use catalog::{AiCatalog, BotSpec, ModelSpec, TensorSpec};
pub use error::ModelError;
pub use model::{Evaluation, Model};
pub use tensor::{Tensor, TensorData};
pub use worker::{InferenceError, InferenceResult, InferenceWorker};
