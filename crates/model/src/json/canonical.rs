//! Feeds values to a hash in a form that ignores layout, escapes, key order and number spelling.
//!
//! Stored labels hold these hashes, so the encoding must never change.

use blake3::Hasher;

use super::parse::Kind;
use super::{Node, Value, number};

pub fn hash_text(hasher: &mut Hasher, text: &str) {
    encode_text(text, &mut |bytes| {
        hasher.update(bytes);
    });
}

pub fn hash_node(hasher: &mut Hasher, node: Node<'_>) {
    match node.kind() {
        Kind::PlainString | Kind::EscapedString => {
            hash_text(hasher, &node.str().unwrap_or_default())
        }
        _ => hash_value(hasher, &node.to_value()),
    }
}

/// Encodes the value into one buffer first, because the hasher is slow on small pieces.
pub fn hash_value(hasher: &mut Hasher, value: &Value) {
    let mut encoded = Vec::with_capacity(512);
    encode(value, &mut |bytes| encoded.extend_from_slice(bytes));
    hasher.update(&encoded);
}

fn encode(value: &Value, out: &mut impl FnMut(&[u8])) {
    match value {
        Value::Null => open(b'n', 0, out),
        Value::Bool(value) => open(b'b', usize::from(*value), out),
        Value::Number(value) => encode_scalar(b'd', &number::canonical(value.as_str()), out),
        Value::String(text) => encode_text(text, out),
        Value::Array(items) => {
            open(b'[', items.len(), out);
            for item in items {
                encode(item, out);
            }
        }
        Value::Object(members) => {
            open(b'{', members.len(), out);
            let mut sorted: Vec<_> = members.iter().collect();
            sorted.sort_by(|a, b| a.0.cmp(&b.0));
            for (key, item) in sorted {
                encode_text(key, out);
                encode(item, out);
            }
        }
    }
}

fn encode_text(text: &str, out: &mut impl FnMut(&[u8])) {
    encode_scalar(b's', text, out);
}

fn encode_scalar(tag: u8, text: &str, out: &mut impl FnMut(&[u8])) {
    open(tag, text.len(), out);
    out(text.as_bytes());
}

fn open(tag: u8, length: usize, out: &mut impl FnMut(&[u8])) {
    let mut bytes = [tag; 9];
    bytes[1..].copy_from_slice(&(length as u64).to_le_bytes());
    out(&bytes);
}
