//! A document with some of its values changed, and every other byte kept.

use std::ops::Range;

use similar::{Algorithm, DiffTag};

use super::{Node, Value};

/// Rewrites a JSON text, keeping its indentation, line endings and escaping style.
pub struct Rewriter<'a> {
    text: &'a str,
    /// One level of indentation, or `None` if the text is not indented.
    indent: Option<&'a str>,
    line_end: &'static str,
    /// Whether to escape all non-ASCII characters, as Python does by default.
    is_ascii_only: bool,
}

/// An item of a list, or a member of an object with its key.
struct Entry<'a> {
    span: Range<usize>,
    value: Node<'a>,
}

impl<'a> Rewriter<'a> {
    /// The text of a document's root, with the fewest changes that make it equal `wanted`.
    pub fn rewrite(root: Node<'a>, text: &'a str, wanted: &Value) -> String {
        let own = root.raw();
        let indents = own
            .lines()
            .skip(1)
            .map(|line| &line[..line.len() - line.trim_start().len()]);
        let rewriter = Self {
            text,
            indent: indents
                .filter(|indent| !indent.is_empty())
                .min_by_key(|indent| indent.len()),
            line_end: if own.contains("\r\n") { "\r\n" } else { "\n" },
            is_ascii_only: own.is_ascii() && own.contains("\\u"),
        };
        rewriter.value(root, wanted)
    }

    fn value(&self, node: Node<'a>, wanted: &Value) -> String {
        let held = node.to_value();
        if held == *wanted {
            return node.raw().into();
        }
        let entries: Vec<(Option<usize>, Option<&str>, &Value)> = match (&held, wanted) {
            (Value::Object(_), Value::Object(members)) => {
                let keys = Vec::from_iter(node.members().map(|(key, _)| key));
                let origin = |key: &String| keys.iter().rposition(|own| own == key);
                members
                    .iter()
                    .map(|(key, value)| (origin(key), Some(key.as_str()), value))
                    .collect()
            }
            (Value::Array(old), Value::Array(new)) => origins(old, new)
                .into_iter()
                .zip(new)
                .map(|(origin, item)| (origin, None, item))
                .collect(),
            _ => Vec::new(),
        };
        let kept = entries_of(node);
        let (Some(first), Some(last), false) = (kept.first(), kept.last(), entries.is_empty())
        else {
            return self.format_new(wanted, node.span().start);
        };

        let opening = &self.text[node.span().start..first.span.start];
        let gap_before = |at: usize| &self.text[kept[at - 1].span.end..kept[at].span.start];
        let usual_gap = if kept.len() > 1 {
            gap_before(1).to_owned()
        } else {
            format!(",{}", &opening[1..])
        };
        let mut out = opening.to_owned();
        for (number, (origin, key, value)) in entries.into_iter().enumerate() {
            if number > 0 {
                out += origin.filter(|&at| at > 0).map_or(&usual_gap, gap_before);
            }
            match origin.map(|at| &kept[at]) {
                Some(entry) => {
                    out += &self.text[entry.span.start..entry.value.span().start];
                    out += &self.value(entry.value, value);
                }
                None => {
                    out.extend(key.map(|key| self.format_new(&key.into(), 0) + ": "));
                    out += &self.format_new(value, first.span.start);
                }
            }
        }
        out + &self.text[last.span.end..node.span().end]
    }

    /// Formats a new value, indented to match the line that contains `offset`.
    fn format_new(&self, value: &Value, offset: usize) -> String {
        let written = match self.indent {
            None => value.to_string(),
            Some(indent) => {
                let line =
                    &self.text[self.text[..offset].rfind('\n').map_or(0, |end| end + 1)..offset];
                let margin = &line[..line.len() - line.trim_start().len()];
                let pretty = format!("{value:#}");
                let indented = pretty.lines().map(|line| {
                    indent.repeat((line.len() - line.trim_start().len()) / 2) + line.trim_start()
                });
                Vec::from_iter(indented).join(&format!("{}{margin}", self.line_end))
            }
        };
        if !self.is_ascii_only {
            return written;
        }
        let escape = |unit: u16| match u8::try_from(unit) {
            Ok(byte @ ..0x80) => char::from(byte).to_string(),
            _ => format!("\\u{unit:04x}"),
        };
        written.encode_utf16().map(escape).collect()
    }
}

fn entries_of(node: Node<'_>) -> Vec<Entry<'_>> {
    let members = node.pairs().map(|(key, value)| Entry {
        span: key.span().start..value.span().end,
        value,
    });
    let items = node.items().map(|value| Entry {
        span: value.span(),
        value,
    });
    members.chain(items).collect()
}

/// For each new item, the index of the old item that it equals or replaces.
fn origins(old: &[Value], new: &[Value]) -> Vec<Option<usize>> {
    let [old, new] = [old, new].map(|items| Vec::from_iter(items.iter().map(Value::to_string)));
    let mut origins = vec![None; new.len()];
    for stretch in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
        if matches!(stretch.tag(), DiffTag::Equal | DiffTag::Replace) {
            for (from, to) in stretch.old_range().zip(stretch.new_range()) {
                origins[to] = Some(from);
            }
        }
    }
    origins
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::Document;

    #[test]
    fn only_what_differs_is_written_anew_and_in_the_files_style() {
        for (text, wanted, expected) in [
            (
                r#"{ "a" :1.0,"b": "x" }"#,
                r#"{"a": 1, "b": "y"}"#,
                r#"{ "a" :1.0,"b": "y" }"#,
            ),
            ("[1.50,  2,  3]", "[2, 3, 4]", "[2,  3,  4]"),
            (
                "{\r\n\t\"a\": [\r\n\t\t1\r\n\t]\r\n}",
                r#"{"a": [1, {"b": 2}]}"#,
                "{\r\n\t\"a\": [\r\n\t\t1,\r\n\t\t{\r\n\t\t\t\"b\": 2\r\n\t\t}\r\n\t]\r\n}",
            ),
            (
                r#"{"a": "\u00e9", "b": []}"#,
                r#"{"a": "é", "b": ["ü"], "c": null}"#,
                r#"{"a": "\u00e9", "b": ["\u00fc"], "c": null}"#,
            ),
            ("[1, 2]", "[]", "[]"),
        ] {
            let document = Document::parse(text).unwrap();
            let wanted = Value::parse(wanted).unwrap();
            assert_eq!(Rewriter::rewrite(document.root(), text, &wanted), expected);
        }
    }
}
