//! [`Bindings`]: the values that scripts set, and their substitution for the placeholders in panels and labels.
//!
//! A placeholder is `{key}`, `{key|fallback}` or `{seat.key|fallback}`. Any other text in braces is literal, and so is
//! `{key}` for a key that no script has set.

use crate::table::{MAX_TEXT_CHARS, RuleError, RuleResult, Seat, sanitize_line};
use indexmap::IndexSet;
use std::collections::{BTreeMap, BTreeSet};

const MAX_BOUND_VALUES: usize = 10_000;
const MAX_KNOWN_KEYS: usize = 2 * MAX_BOUND_VALUES;
const MAX_TYPED_PLACEHOLDERS: usize = 4096;

struct BoundValue {
    text: String,
    /// If set, the only player who sees the value is the one in the seat that it is bound to.
    is_private: bool,
}

/// Whose values a text shows, and to whom.
#[derive(Clone, Copy)]
pub(super) struct BindingScope {
    /// The seat that `{seat.key}` refers to.
    pub subject_seat: Option<Seat>,
    pub viewer_seat: Option<Seat>,
    pub sees_everything: bool,
}

#[derive(Default)]
pub(super) struct Bindings {
    /// By seat (`None` for the whole table) and key.
    values: BTreeMap<(Option<Seat>, String), BoundValue>,
    /// The keys that have been set or cleared for any seat.
    known_keys: BTreeSet<String>,
    /// The contents of the braces that players have typed, oldest first. They are shown literally.
    typed_placeholders: IndexSet<String>,
}

impl Bindings {
    /// Forgets the values. What players typed is kept, because scripts may show it again from their saved data.
    pub(super) fn clear_values(&mut self) {
        self.values.clear();
        self.known_keys.clear();
    }

    pub(super) fn has_private_values(&self, seat: Seat) -> bool {
        let values = self.values.range((Some(seat), String::new())..);
        let mut own_values = values.take_while(|((other, _), _)| *other == Some(seat));
        own_values.any(|(_, value)| value.is_private && !value.text.is_empty())
    }

    /// Binds `key` to `text` for `seat`, or unbinds it if `text` is `None`.
    pub(super) fn set_value(
        &mut self,
        seat: Option<Seat>,
        key: &str,
        text: Option<&str>,
        is_private: bool,
    ) -> RuleResult {
        let key = sanitize_line(key);
        let map_key = (seat, key.clone());
        if let Some(text) = text {
            if self.values.len() >= MAX_BOUND_VALUES && !self.values.contains_key(&map_key) {
                return Err(RuleError::ScriptLimitExceeded);
            }
            self.values.insert(map_key, BoundValue { text: sanitize_line(text), is_private });
        } else {
            self.values.remove(&map_key);
        }
        if self.known_keys.len() >= MAX_KNOWN_KEYS {
            self.known_keys = self.values.keys().map(|(_, key)| key.clone()).collect();
        }
        self.known_keys.insert(key);
        Ok(())
    }

    /// Returns the placeholders in `text` that are not yet literal, without their braces.
    pub(super) fn list_active_placeholders<'a>(&self, text: &'a str) -> BTreeSet<&'a str> {
        let placeholders = text.split('{').skip(1).filter_map(|part| Some(part.split_once('}')?.0));
        placeholders.filter(|placeholder| !self.typed_placeholders.contains(*placeholder)).collect()
    }

    pub(super) fn mark_as_literal(&mut self, placeholder: &str) {
        if self.typed_placeholders.len() >= MAX_TYPED_PLACEHOLDERS {
            self.typed_placeholders.drain(..MAX_TYPED_PLACEHOLDERS / 4);
        }
        self.typed_placeholders.insert(placeholder.into());
    }

    /// Replaces the placeholders in `text`, and truncates it to [`MAX_TEXT_CHARS`]. Substitution is not recursive.
    pub(super) fn substitute(&self, text: &str, scope: BindingScope) -> String {
        let mut parts = text.split('{');
        let mut output = String::from(parts.next().unwrap_or_default());
        for part in parts {
            match part.split_once('}').and_then(|(placeholder, rest)| Some((self.resolve(placeholder, scope)?, rest))) {
                Some((value, rest)) => output.extend([value, rest]),
                None => output.extend(["{", part]),
            }
        }
        output.chars().take(MAX_TEXT_CHARS).collect()
    }

    /// Returns the replacement of `placeholder`, which excludes its braces, or `None` if it is literal.
    fn resolve<'a>(&'a self, placeholder: &'a str, scope: BindingScope) -> Option<&'a str> {
        let (key, fallback) = match placeholder.split_once('|') {
            Some((key, fallback)) => (key, Some(fallback)),
            None => (placeholder, None),
        };
        if key.contains([' ', '"']) || self.typed_placeholders.contains(placeholder) {
            return None;
        }
        let find_value = |seat: Option<Seat>, key: &str| {
            let value = self.values.get(&(seat, key.into()))?;
            let is_visible =
                !value.is_private || scope.sees_everything || (seat.is_some() && seat == scope.viewer_seat);
            is_visible.then_some(&*value.text)
        };
        match key.strip_prefix("seat.") {
            Some(key) => scope.subject_seat.and_then(|seat| find_value(Some(seat), key)).or(fallback).or(Some("")),
            None => find_value(None, key)
                .or_else(|| find_value(scope.subject_seat, key))
                .or(fallback)
                .or_else(|| self.known_keys.contains(key).then_some("")),
        }
    }
}
