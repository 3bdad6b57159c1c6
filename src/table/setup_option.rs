//! [`SetupOption`]: a setting of a game, such as the score that wins it, which the host's player chooses and scripts read.

use super::sanitize_line;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One of the values that an option lists.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OptionChoice {
    pub value: Value,
    pub label: String,
}

/// The values that an option can have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum OptionDomain {
    Choices(Vec<OptionChoice>),
    Number { min: f64, max: f64, step: f64 },
    Text,
}

/// A request to change an option.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum OptionChange {
    /// Moves by this many choices or steps, and stops at the first or the last.
    Step(i32),
    /// The value as [`format_option_value`] writes it.
    Set(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SetupOption {
    pub key: String,
    pub label: String,
    pub help: String,
    pub default: Value,
    pub domain: OptionDomain,
}

/// Writes a string without quotes, and a whole number without a fraction.
pub fn format_option_value(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        _ => value.as_f64().map_or_else(|| value.to_string(), |number| number.to_string()),
    }
}

impl SetupOption {
    /// Returns the text that the menu shows for `value`.
    pub(super) fn format_label(&self, value: &Value) -> String {
        let choices = if let OptionDomain::Choices(choices) = &self.domain { &choices[..] } else { &[] };
        let choice = choices.iter().find(|choice| choice.value == *value);
        sanitize_line(&choice.map_or_else(|| format_option_value(value), |choice| choice.label.clone()))
    }

    /// Returns the value that `change` makes of `current`, or `None` if the domain has no such value.
    pub(super) fn apply_change(&self, current: &Value, change: &OptionChange) -> Option<Value> {
        match (&self.domain, change) {
            (OptionDomain::Choices(choices), OptionChange::Step(delta)) => {
                let index = choices.iter().position(|choice| choice.value == *current).unwrap_or(0);
                let choice = choices.get(index.saturating_add_signed(*delta as isize)).or(choices.last());
                choice.map(|choice| choice.value.clone())
            }
            (OptionDomain::Choices(choices), OptionChange::Set(text)) => {
                choices.iter().map(|choice| &choice.value).find(|value| format_option_value(value) == *text).cloned()
            }
            (&OptionDomain::Number { min, max, step }, OptionChange::Step(delta)) => {
                let number = current.as_f64().unwrap_or(min) + step * f64::from(*delta);
                // Rounding removes the error of adding a decimal step.
                Some(((number * 1e6).round() / 1e6).max(min).min(max).into())
            }
            (&OptionDomain::Number { min, max, .. }, OptionChange::Set(text)) => {
                text.parse::<f64>().ok().filter(|number| (min..=max).contains(number)).map(Value::from)
            }
            (OptionDomain::Text, OptionChange::Set(text)) => Some(sanitize_line(text).into()),
            (OptionDomain::Text, OptionChange::Step(_)) => None,
        }
    }

    /// Describes the domain, for an error message.
    pub(super) fn describe_domain(&self) -> String {
        match &self.domain {
            OptionDomain::Choices(choices) => {
                let values: Vec<String> = choices.iter().map(|choice| format_option_value(&choice.value)).collect();
                format!("one of {}", values.join(", "))
            }
            OptionDomain::Number { min, max, .. } => format!("a number from {min} to {max}"),
            OptionDomain::Text => "a text".into(),
        }
    }
}
