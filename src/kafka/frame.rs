//! Schema Registry's frame: a zero byte and a schema's id of four bytes, before the value. No JSON starts with a zero.

use crate::record::ReadError;

/// The JSON in a record's value. A frame around anything but an object stays on, so that the record is refused:
/// a few bytes of Avro could pass for a number.
#[inline]
pub(super) fn unframed(value: &[u8]) -> &[u8] {
    match value {
        [0, _, _, _, _, json @ ..] if json.trim_ascii_start().starts_with(b"{") => json,
        _ => value,
    }
}

/// Names the cause where a record was refused for a frame that stayed on.
#[cold]
pub(super) fn explain(error: ReadError, refused: &[u8]) -> ReadError {
    let [0, _, _, _, _, ..] = refused else {
        return error;
    };
    let cause = "the value starts like Schema Registry's frame, and holds no JSON object; \
                 Avro and Protobuf are not read";
    ReadError {
        cause: cause.into(),
        ..error
    }
}
