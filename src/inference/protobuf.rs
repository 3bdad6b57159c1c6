//! Reads and writes the Protocol Buffers wire format, field by field.

use super::error::ModelError;

const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const LENGTH_DELIMITED: u64 = 2;
const FIXED_32: u64 = 5;

/// One field of a message.
pub(super) struct Field<'a> {
    pub number: u64,
    /// The value, if it is a varint.
    pub integer: Option<u64>,
    /// The content, if it is a string, a message or a packed list.
    pub payload: Option<&'a [u8]>,
    /// The whole field, with its tag.
    pub encoded: &'a [u8],
}

/// Removes a varint from the start of `bytes`.
pub(super) fn read_varint(bytes: &mut &[u8]) -> Result<u64, ModelError> {
    let mut value = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *bytes.split_off_first().ok_or(ModelError::Malformed)?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(ModelError::Malformed)
}

/// Removes a field from the start of `bytes`. Returns `None` at the end of the message.
pub(super) fn read_field<'a>(bytes: &mut &'a [u8]) -> Result<Option<Field<'a>>, ModelError> {
    let start = *bytes;
    if start.is_empty() {
        return Ok(None);
    }
    let tag = read_varint(bytes)?;
    let wire_type = tag & 7;
    let integer = if wire_type == VARINT { Some(read_varint(bytes)?) } else { None };
    let length = match wire_type {
        VARINT => 0,
        FIXED_64 => 8,
        LENGTH_DELIMITED => read_varint(bytes)? as usize,
        FIXED_32 => 4,
        _ => return Err(ModelError::Malformed),
    };
    let content = bytes.split_off(..length).ok_or(ModelError::Malformed)?;
    let payload = (wire_type == LENGTH_DELIMITED).then_some(content);
    Ok(Some(Field { number: tag >> 3, integer, payload, encoded: &start[..start.len() - bytes.len()] }))
}

fn write_varint(output: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        output.push(value as u8 | 0x80);
        value >>= 7;
    }
    output.push(value as u8);
}

pub(super) fn write_integer(output: &mut Vec<u8>, number: u64, value: u64) {
    write_varint(output, number << 3 | VARINT);
    write_varint(output, value);
}

pub(super) fn write_fixed_32(output: &mut Vec<u8>, number: u64, value: [u8; 4]) {
    write_varint(output, number << 3 | FIXED_32);
    output.extend(value);
}

pub(super) fn write_payload(output: &mut Vec<u8>, number: u64, payload: impl AsRef<[u8]>) {
    write_varint(output, number << 3 | LENGTH_DELIMITED);
    write_varint(output, payload.as_ref().len() as u64);
    output.extend_from_slice(payload.as_ref());
}
