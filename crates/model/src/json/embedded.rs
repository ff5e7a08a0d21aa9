//! Data inside a tool's text.

use super::{Value, python};

/// What a text holds as a whole: JSON, the Python that stands for some, or a text encoded once more.
pub fn data_in(text: &str) -> Option<Value> {
    if text.starts_with('"') {
        let inner = Value::parse(text)?;
        return inner.as_str().and_then(data_in).or(Some(inner));
    }
    Value::unpack(text).or_else(|| python::printed(text))
}

/// Data on lines of its own, between a tool's remarks.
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
        assert_eq!(
            found,
            Some(Embedded {
                before: "Rows:",
                data: json(r#"[{"a":1}]"#),
                after: "\nDone."
            })
        );
        assert_eq!(Embedded::within("Log:\n[INFO] fine [1]"), None);
    }
}
