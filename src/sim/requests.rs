//! The request loop of `baize sim`: reads and parses each line, executes it, and builds its reply.

use super::ops::Op;
use super::simulator::Sim;
use crate::pack;
use crate::table::sanitize_line_with_limit;
use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde_json::{Value, json};
use std::io::{BufRead, Read, Write};

const MAX_REQUEST_BYTES: u64 = 64 << 20;
const MAX_ERROR_CHARS: usize = 1000;
/// A request with more unknown fields than this is refused.
const MAX_UNKNOWN_FIELDS: usize = 16;

/// The one field that is read from a request that has failed.
#[derive(Deserialize)]
struct RequestHeader {
    op: String,
}

fn is_expectation(line: &[u8]) -> bool {
    pack::parse_json::<RequestHeader>(line).is_ok_and(|header| header.op == "expect")
}

fn format_error(error: &impl ToString) -> String {
    sanitize_line_with_limit(&error.to_string(), MAX_ERROR_CHARS)
}

/// Parses a request. Tools may add fields of their own, so an unknown field is only reported in `warnings`, except in an
/// `expect`, which it could make pass by mistake.
fn parse_request(line: &[u8], warnings: &mut Vec<String>) -> Result<Op> {
    let mut error = match pack::parse_json(line) {
        Ok(op) => return Ok(op),
        Err(error) if is_expectation(line) => return Err(anyhow::Error::msg(error)),
        Err(error) => error,
    };
    if let Ok(Value::Object(mut fields)) = pack::parse_json(line) {
        for _ in 0..MAX_UNKNOWN_FIELDS {
            let message = error.to_string();
            let key = message.strip_prefix("unknown field `").and_then(|rest| Some(rest.split_once("`, ")?.0));
            if key.and_then(|key| fields.remove(key)).is_none() {
                break;
            }
            warnings.push(format_error(&message.split(" at line ").next().unwrap_or_default()));
            match pack::parse_json(&serde_json::to_vec(&fields)?) {
                Ok(op) => return Ok(op),
                Err(next_error) => error = next_error,
            }
        }
    }
    Err(anyhow::Error::msg(error))
}

impl Sim {
    /// Writes one line of JSON to `output` for each non-blank line of `input`, until `input` ends.
    pub fn serve_requests(&mut self, mut input: impl BufRead, mut output: impl Write) -> std::io::Result<()> {
        let mut line = Vec::new();
        while input.by_ref().take(MAX_REQUEST_BYTES).read_until(b'\n', &mut line)? > 0 {
            if line.len() as u64 == MAX_REQUEST_BYTES && !line.ends_with(b"\n") {
                input.skip_until(b'\n')?;
                let error = anyhow!("a request may be at most {} MiB", MAX_REQUEST_BYTES >> 20);
                writeln!(output, "{}", self.build_reply(Err(error)))?;
            } else if !line.trim_ascii().is_empty() {
                output.write_all(format!("{}\n", self.handle_request(&line)).as_bytes())?;
            }
            output.flush()?;
            if self.script_bridge.has_failed() {
                return Err(std::io::Error::other("Baize met an internal error in its scripts thread, and stopped."));
            }
            line.clear();
        }
        Ok(())
    }

    /// Executes the JSON request in `line`, and returns its reply.
    pub fn handle_request(&mut self, line: &[u8]) -> Value {
        self.request_count += 1;
        let result = parse_request(line, &mut self.effects.warnings).and_then(|op| self.apply_op(op));
        if let Err(error) = &result
            && self.failed_expectation.is_none()
            && is_expectation(line)
        {
            self.failed_expectation = Some(format_error(error));
        }
        self.flush_updates();
        self.build_reply(result)
    }

    fn build_reply(&mut self, result: Result<Value>) -> Value {
        let is_ok = result.is_ok();
        let mut reply = match result {
            Ok(fields @ Value::Object(_)) => fields,
            Ok(_) => json!({}),
            Err(error) => json!({ "error": format_error(&error) }),
        };
        reply["ok"] = is_ok.into();
        let effects = &mut self.effects;
        effects.events.move_into(&mut reply, "events");
        effects.sounds.move_into(&mut reply, "sounds");
        effects.log.move_into(&mut reply, "log");
        effects.console.move_into(&mut reply, "console");
        if !effects.warnings.is_empty() {
            reply["warnings"] = std::mem::take(&mut effects.warnings).into();
        }
        reply
    }
}
