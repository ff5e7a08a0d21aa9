//! Finds structured data inside a tool's text output.

use super::{Value, python};

/// Parses a whole text as JSON, a Python literal, or a JSON string that holds either.
pub fn data_in(text: &str) -> Option<Value> {
    if text.starts_with('"') {
        let inner = Value::parse(text)?;
        return inner.as_str().and_then(data_in).or(Some(inner));
    }
    Value::unpack(text).or_else(|| python::parse_driver_output(text))
}

/// Data that starts on its own line inside a longer text, with the text before and after it.
#[derive(Debug, PartialEq)]
pub struct Embedded<'a> {
    pub before: &'a str,
    pub data: Value,
    pub after: &'a str,
}

impl<'a> Embedded<'a> {
    pub fn within(text: &'a str) -> Option<Self> {
        let start = ["\n[", "\n{"]
            .iter()
            .filter_map(|opening| text.find(opening))
            .min()?;
        let end = text.rfind([']', '}'])? + 1;
        let data = data_in(text.get(start + 1..end)?)?;
        Some(Self {
            before: &text[..start],
            data,
            after: &text[end..],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::tests::json;

    #[test]
    fn data_is_found_behind_encodings_and_between_remarks() {
        assert_eq!(data_in(r#""[{\"a\": 1}]""#), Some(json(r#"[{"a":1}]"#)));
        let found = Embedded::within("Rows:\n[{'a': 1}]\nDone.");
        let expected = Embedded {
            before: "Rows:",
            data: json(r#"[{"a":1}]"#),
            after: "\nDone.",
        };
        assert_eq!(found, Some(expected));
        assert_eq!(Embedded::within("Log:\n[INFO] fine [1]"), None);
    }
}
