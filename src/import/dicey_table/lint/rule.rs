//! [`Rule`], a description of the values that the importer understands, and [`Linter::check_value`], which applies one.

use super::linter::{Linter, is_set, join_field, quote_value};
use serde_json::Value;

/// Keys, separated by spaces, and the rule for their values.
pub(super) type Keys = &'static [(&'static str, Rule)];

/// `null` satisfies every rule.
#[derive(Clone, Copy)]
pub(super) enum Rule {
    /// The importer validates the value itself, or it matters only to an editor or a catalogue.
    Any,
    /// An object that has no other keys.
    Object(Keys),
    /// An object whose other keys are kept for scripts.
    OpenObject(Keys),
    List(&'static Rule),
    /// An object with arbitrary keys.
    Map(&'static Rule),
    /// One of these words, which spaces separate.
    OneOf(&'static str),
    /// A number that is clamped to this range.
    Range(f64, f64),
    /// A string of which this many characters are kept.
    Text(usize),
    Flag,
    /// A feature that Baize lacks, with its consequence.
    Unsupported(&'static str),
    /// A check that is given the value's field.
    Check(fn(&mut Linter, &str, &Value)),
}

impl Linter {
    pub(super) fn check_value(&mut self, field: &str, value: &Value, rule: Rule) {
        match (rule, value) {
            (Rule::Any, _) | (_, Value::Null) | (Rule::Flag, Value::Bool(_)) => {}
            (Rule::Object(keys) | Rule::OpenObject(keys), Value::Object(fields)) => {
                for (key, value) in fields {
                    self.check_key(&join_field(field, key), key, value, keys, matches!(rule, Rule::OpenObject(_)));
                }
            }
            (Rule::Map(rule), Value::Object(fields)) => {
                for (key, value) in fields {
                    self.check_value(&join_field(field, key), value, *rule);
                }
            }
            (Rule::Object(_) | Rule::OpenObject(_) | Rule::Map(_), _) => self.report_type(field, value, "an object"),
            (Rule::List(rule), Value::Array(elements)) => {
                for (index, element) in elements.iter().enumerate() {
                    self.check_value(&format!("{field}[{index}]"), element, *rule);
                }
            }
            (Rule::List(_), _) => self.report_type(field, value, "an array"),
            (Rule::OneOf(words), _) => self.check_word(field, value, words.split(' ')),
            (Rule::Range(min, max), _) => match value.as_f64() {
                Some(number) if (min..=max).contains(&number) => {}
                Some(number) => self.report(field, format!("{value} is replaced by {}", number.clamp(min, max))),
                None => self.report_type(field, value, "a number"),
            },
            (Rule::Text(max_chars), Value::String(text)) => {
                if text.chars().count() > max_chars {
                    self.report(field, format!("{} is truncated to {max_chars} characters", quote_value(text)));
                }
            }
            (Rule::Text(_), _) => self.report_type(field, value, "a string"),
            (Rule::Flag, _) => self.report_type(field, value, "true or false"),
            (Rule::Unsupported(consequence), _) => {
                if is_set(value) {
                    self.report(field, format!("it is not supported: {consequence}"));
                }
            }
            (Rule::Check(check), _) => check(self, field, value),
        }
    }

    /// Checks the `value` of `key`, whose field is `field`. If `is_open`, a key need not be one of `keys`.
    pub(super) fn check_key(&mut self, field: &str, key: &str, value: &Value, keys: Keys, is_open: bool) {
        let known = || keys.iter().flat_map(|(names, rule)| names.split(' ').map(move |name| (name, *rule)));
        if let Some((_, rule)) = known().find(|(name, _)| *name == key) {
            self.check_value(field, value, rule);
        } else if let Some((name, _)) = known().find(|(name, _)| name.eq_ignore_ascii_case(key)) {
            self.report(field, format!("the key is ignored: write it as {name}"));
        } else if !is_open && !value.is_null() && !key.starts_with(['$', '_']) {
            self.report(field, "the key is unknown, so it is ignored");
        }
    }

    /// Reports `value` unless it is one of `words`.
    pub(super) fn check_word<'a>(&mut self, field: &str, value: &Value, words: impl Iterator<Item = &'a str> + Clone) {
        if !words.clone().any(|word| value == word) {
            let expected = words.collect::<Vec<_>>().join(", ");
            self.report(field, format!("{} is ignored, as it is not one of {expected}", quote_value(value)));
        }
    }

    pub(super) fn report_type(&mut self, field: &str, value: &Value, expected: &str) {
        self.report(field, format!("{} is ignored, as it is not {expected}", quote_value(value)));
    }
}
