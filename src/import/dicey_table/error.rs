//! The reasons why an object or a scene cannot be imported. A [`PackError`] adds the scene file's path to them.

use crate::pack::PackError;
use crate::table::{InvalidValue, MAX_TEXT_CHARS, RuleError};
use std::collections::BTreeSet;

/// Why a scene object cannot be converted to a piece. Most messages start with the field at fault.
#[derive(Debug, thiserror::Error)]
pub enum ObjectError {
    #[error("{0}: it is missing")]
    MissingField(&'static str),
    #[error("metadata.{key}: {cause}")]
    InvalidMetadata { key: &'static str, cause: serde_path_to_error::Error<serde_json::Error> },
    #[error("metadata.{key}: it may be nested at most {max} deep")]
    MetadataTooDeep { key: String, max: usize },
    #[error("container.{key}: {cause}")]
    InvalidContainer { key: &'static str, cause: serde_json::Error },
    #[error("scale or physics: it is zero, negative or far too large")]
    InvalidDimensions,
    #[error("a card's id may have at most {MAX_TEXT_CHARS} characters")]
    CardIdTooLong,
    #[error("parentId: that parent does not exist")]
    MissingParent,
    #[error(transparent)]
    Deck(#[from] PackError),
    #[error(transparent)]
    Rule(#[from] RuleError),
}

#[derive(Debug, thiserror::Error)]
pub(super) enum SceneError {
    #[error("there is no variant {requested:?}, only {known:?}")]
    UnknownVariant { requested: String, known: BTreeSet<String> },
    #[error("{location}: {cause}")]
    InvalidObject { location: String, cause: ObjectError },
    #[error("seatZones and tableZones: a scene may have at most {max} zones")]
    TooManyZones { max: usize },
    #[error("snapPoints and snapPointGrids: a scene may have at most {max} snap points")]
    TooManySnapPoints { max: usize },
    #[error("roomPack.decor: a room may have at most {max} props")]
    TooManyProps { max: usize },
    #[error("the table, the room, a zone or a snap point: {}", RuleError::InvalidNumber(InvalidValue::Scene))]
    InvalidGeometry,
}
