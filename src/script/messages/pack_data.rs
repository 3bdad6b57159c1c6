//! [`PackData`]: the result of a script's query of its pack's files.
//!
//! The files are read on the script thread, so that the host's tick never waits for a disk. The result still passes
//! through the host, which keeps it in order with the script's other replies.

use std::sync::Arc;

/// The texts are shared with a cache, so that repeating a query allocates little.
#[derive(Debug)]
pub enum PackData {
    Text(Arc<str>),
    /// For each card that was asked for, its key and its row as JSON, if the catalogue has it.
    Cards(Vec<Option<(Arc<str>, Arc<str>)>>),
    /// Why the query failed.
    Error(String),
}
