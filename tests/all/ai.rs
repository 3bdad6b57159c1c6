//! `ai`: the search, the models, and how both share the scripts' thread with the table.

mod kernels;
mod models;
mod onnx;
mod scheduling;
mod search;
