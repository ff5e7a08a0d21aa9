//! Feeds values to a hash in a form that ignores layout, escapes, key order and number spelling.
//!
//! Stored labels hold these hashes, so the encoding must never change.

use blake3::Hasher;

use super::parse::Kind;
use super::{Node, Value, number};

/// A kind of value and its length.
fn opening(tag: u8, length: usize) -> [u8; 9] {
    let mut bytes = [tag; 9];
    bytes[1..].copy_from_slice(&(length as u64).to_le_bytes());
    bytes
}

pub fn hash_text(hasher: &mut Hasher, text: &str) {
    hasher.update(&opening(b's', text.len()));
    hasher.update(text.as_bytes());
}

pub fn hash_node(hasher: &mut Hasher, node: Node<'_>) {
    match node.kind() {
        Kind::PlainString | Kind::EscapedString => {
            hash_text(hasher, &node.str().unwrap_or_default())
        }
        _ => hash_value(hasher, &node.to_value()),
    }
}

/// The hasher is slow on small pieces, so it gets them together.
pub fn hash_value(hasher: &mut Hasher, value: &Value) {
    let mut bytes = Vec::with_capacity(512);
    encode(value, &mut bytes);
    hasher.update(&bytes);
}

fn encode(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.extend(opening(b'n', 0)),
        Value::Bool(value) => out.extend(opening(b'b', usize::from(*value))),
        Value::Number(value) => encode_scalar(b'd', &number::canonical(value.as_str()), out),
        Value::String(text) => encode_scalar(b's', text, out),
        Value::Array(items) => {
            out.extend(opening(b'[', items.len()));
            for item in items {
                encode(item, out);
            }
        }
        Value::Object(members) => {
            out.extend(opening(b'{', members.len()));
            let mut sorted: Vec<_> = members.iter().collect();
            sorted.sort_by(|a, b| a.0.cmp(&b.0));
            for (key, item) in sorted {
                encode_scalar(b's', key, out);
                encode(item, out);
            }
        }
    }
}

fn encode_scalar(tag: u8, text: &str, out: &mut Vec<u8>) {
    out.extend(opening(tag, text.len()));
    out.extend(text.as_bytes());
}
