//! [`Annotations`]: the tooltip and the counters that a scene or a script puts on one piece.

use super::text::sanitize_paragraphs;
use super::{MAX_TEXT_CHARS, sanitize_line};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

const MAX_DESCRIPTION_CHARS: usize = 2 * MAX_TEXT_CHARS;

/// The text that is shown while a hand points at a piece.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tooltip {
    /// If empty, the piece's name is shown.
    pub title: String,
    pub description: String,
}

impl Tooltip {
    /// Bounds both texts, and removes their control characters.
    pub fn new(title: &str, description: &str) -> Self {
        Self { title: sanitize_line(title), description: sanitize_paragraphs(description, MAX_DESCRIPTION_CHARS) }
    }
}

/// A named number on a piece, such as its damage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamedCounter {
    pub id: String,
    pub label: String,
    pub count: i32,
    pub is_visible_face_down: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Annotations {
    pub tooltip: Option<Tooltip>,
    /// In the order in which they were first set. None has a count of zero.
    pub counters: Vec<NamedCounter>,
}

impl Annotations {
    /// Returns `None` if there is neither a tooltip nor a counter.
    pub fn into_shared(self) -> Option<Arc<Self>> {
        (self != Self::default()).then(|| self.into())
    }

    /// Returns the part that is visible on a card that lies face down.
    pub(super) fn filter_face_down(&self) -> Option<Arc<Self>> {
        let counters = self.counters.iter().filter(|counter| counter.is_visible_face_down).cloned().collect();
        Self { tooltip: None, counters }.into_shared()
    }
}
