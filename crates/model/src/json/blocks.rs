//! JSON for people to edit, in which a long text stands on real lines between two lines of `"""`.

use super::Value;

const FENCE: &str = "\"\"\"";
/// Single-line strings up to this length stay in quotes.
const LONG_TEXT: usize = 80;

pub fn with_blocks(value: &Value) -> String {
    let mut out = String::new();
    for line in format!("{value:#}").lines() {
        match block_in(line) {
            Some((before, text, after)) => {
                out += &format!("{before}{FENCE}\n{text}\n{FENCE}{after}\n")
            }
            None => out += &format!("{line}\n"),
        }
    }
    out
}

/// Splits a line of indented JSON that ends in a long string into the prefix, the string and the suffix.
fn block_in(line: &str) -> Option<(&str, String, &str)> {
    let body = line.strip_suffix(',').unwrap_or(line);
    let entry = body.trim_start();
    let key_end = super::Document::parse_prefix(entry).ok()?.root().span().end;
    let literal = entry[key_end..].strip_prefix(": ").unwrap_or(entry);
    let Value::String(text) = Value::parse(literal)? else {
        return None;
    };

    let is_long = text.len() > LONG_TEXT || text.contains('\n');
    let survives_editing =
        !text.contains(FENCE) && !text.contains(|c: char| c.is_control() && c != '\n' && c != '\t');
    let (before, after) = (&body[..body.len() - literal.len()], &line[body.len()..]);
    (is_long && survives_editing).then_some((before, text, after))
}

/// Converts blocks back to JSON strings. The line count is kept, so that errors name the right line.
pub fn without_blocks(text: &str) -> String {
    let mut out = String::new();
    let mut block: Option<Vec<&str>> = None;
    for line in text.lines() {
        if let Some(lines) = &mut block {
            match line.trim_start().strip_prefix(FENCE) {
                Some(after) => {
                    let literal = Value::from(lines.join("\n"));
                    let padding = "\n".repeat(lines.len() + 1);
                    out += &format!("{literal}{padding}{after}\n");
                    block = None;
                }
                None => lines.push(line),
            }
        } else if let Some(before) = line.trim_end().strip_suffix(FENCE) {
            out += before;
            block = Some(Vec::new());
        } else {
            out += &format!("{line}\n");
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_stands_on_real_lines_and_comes_back_the_same() {
        let value = Value::parse(
            r#"{"a\": ": "one \"1\"\n\n two", "b": ["x\ny\n", "\"\"\"\n", "cr\r\n"], "c": 1}"#,
        )
        .unwrap();
        let text = with_blocks(&value);
        assert!(
            text.contains(": \"\"\"\none \"1\"\n\n two\n\"\"\",\n"),
            "{text}"
        );
        assert_eq!(Value::parse(&without_blocks(&text)), Some(value));
        assert_eq!(without_blocks(&text).lines().count(), text.lines().count());
    }
}
