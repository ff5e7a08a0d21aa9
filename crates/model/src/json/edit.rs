//! A record with some of its members replaced.

use super::{Document, Node, SyntaxError, Value};

/// Sets members, each given as a key and its value's JSON text. The rest of the record is copied as written.
pub fn with_members(
    record: Node<'_>,
    members: &[(&str, String)],
) -> Result<Document<'static>, SyntaxError> {
    let mut written = Vec::new();
    for (key, value) in record.members() {
        if members.iter().all(|(replaced, _)| *replaced != key) {
            written.push(format!("{}:{}", Value::from(key), value.raw()));
        }
    }
    for (key, json) in members {
        written.push(format!("{}:{json}", Value::from(*key)));
    }
    Document::parse(format!("{{{}}}", written.join(",")))
}
