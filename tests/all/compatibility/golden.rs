//! Reads the fixtures, runs `baize sim`, and compares JSON with golden data.

use crate::support::create_baize_command;
use serde_json::Value;
use std::io::{Seek, Write};
use std::path::Path;

pub(crate) const FIXTURE_DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/compatibility");

/// In golden data, matches any value that is present.
const WILDCARD: &str = "<any>";
/// The maximum absolute difference between two numbers that are not both integers.
const TOLERANCE: f64 = 1e-3;

pub(crate) fn get_fixture_path(name: &str) -> String {
    format!("{FIXTURE_DIRECTORY}/{name}")
}

pub(crate) fn read_fixture(name: &str) -> String {
    std::fs::read_to_string(get_fixture_path(name)).unwrap_or_else(|error| panic!("fixture {name}: {error}"))
}

pub(crate) fn read_json_fixture(name: &str) -> Value {
    serde_json::from_str(&read_fixture(name)).unwrap()
}

pub(crate) fn parse_json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Returns the header and the body of the save at `path`.
pub(crate) fn read_save_json(path: impl AsRef<Path>) -> [Value; 2] {
    parse_json_lines(&std::fs::read_to_string(path).unwrap()).try_into().unwrap()
}

/// Runs `baize sim --seed 1` with `arguments`, and returns one reply for each of `requests`.
pub(crate) fn run_sim(arguments: &[&str], requests: &[Value]) -> Vec<Value> {
    let mut input = tempfile::tempfile().unwrap();
    for request in requests {
        writeln!(input, "{request}").unwrap();
    }
    input.rewind().unwrap();
    let output = create_baize_command(&["sim", "--seed", "1"]).args(arguments).stdin(input).output().unwrap();
    assert!(output.status.success(), "sim {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    let replies = parse_json_lines(&String::from_utf8(output.stdout).unwrap());
    assert_eq!(replies.len(), requests.len(), "reply count of sim {arguments:?}");
    replies
}

/// Asserts that `actual` matches `expected`, except that its non-empty objects may have additional keys.
/// `context` names the value in the failure message.
#[track_caller]
pub(crate) fn assert_matches_golden(actual: &Value, expected: &Value, context: &str) {
    let mut differences = Vec::new();
    collect_differences(actual, expected, "", &mut differences);
    assert!(differences.is_empty(), "{context}:\n{}", differences.join("\n"));
}

fn collect_differences(actual: &Value, expected: &Value, path: &str, differences: &mut Vec<String>) {
    match (actual, expected) {
        (_, Value::String(text)) if text == WILDCARD => {}
        (Value::Object(actual), Value::Object(expected)) if !expected.is_empty() => {
            for (key, expected) in expected {
                match actual.get(key) {
                    Some(actual) => collect_differences(actual, expected, &format!("{path}.{key}"), differences),
                    None => differences.push(format!("{path}.{key}: missing, expected {expected}")),
                }
            }
        }
        (Value::Array(actual), Value::Array(expected)) if actual.len() == expected.len() => {
            for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
                collect_differences(actual, expected, &format!("{path}[{index}]"), differences);
            }
        }
        (Value::Number(actual), Value::Number(expected))
            if (actual.is_f64() || expected.is_f64())
                && (actual.as_f64().unwrap() - expected.as_f64().unwrap()).abs() <= TOLERANCE => {}
        _ if actual == expected => {}
        _ => differences.push(format!("{path}: found {actual}, expected {expected}")),
    }
}
