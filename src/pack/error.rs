//! The error type for reading and importing packs.

use super::problems::{MAX_PATH_CHARS, abbreviate_line};
use crate::table::MAX_TEXT_CHARS;
use std::error::Error;
use std::fmt::Display;

const MAX_CAUSE_CHARS: usize = MAX_TEXT_CHARS - MAX_PATH_CHARS;

/// A failure, with the path of the file or pack that caused it. Its message is one line of bounded length.
#[derive(Debug, thiserror::Error)]
#[error("{}: {}", abbreviate_line(file, MAX_PATH_CHARS), abbreviate_line(&cause.to_string(), MAX_CAUSE_CHARS))]
pub struct PackError {
    file: String,
    cause: Box<dyn Error + Send + Sync>,
}

impl PackError {
    pub fn new(file: impl Display, cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self { file: file.to_string(), cause: cause.into() }
    }

    /// Attributes the same cause to another path.
    pub(super) fn with_file(self, file: &str) -> Self {
        Self { file: file.into(), ..self }
    }
}
