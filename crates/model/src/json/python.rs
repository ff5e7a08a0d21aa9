//! Values as Python prints them.

use std::iter::Peekable;
use std::str::Chars;

use super::Value;

/// What a value in angle brackets means.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Brackets {
    Text,
    Placeholder,
}

pub fn literal(text: &str) -> Option<Value> {
    rewritten(text, Brackets::Text)
}

/// Parses a list or dict as a database driver prints it, with `Decimal('1.5')` and dates in it.
pub fn parse_driver_output(text: &str) -> Option<Value> {
    if !text.trim_start().starts_with(['[', '{']) {
        return None;
    }
    let wrapped = crate::text::compiled(r"\b(?:Decimal|UUID)\(('[^']*')\)")?;
    let dated =
        crate::text::compiled(r"\bdatetime\.(\w+)\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)")?;
    let text = wrapped.replace_all(text, "$1");
    literal(&dated.replace_all(&text, |call: &regex::Captures<'_>| {
        Value::from(moment(&call[1], &call[2])).to_string()
    }))
}

/// Formats the arguments of a `datetime` as `2020-01-02 03:04`. Non-numeric arguments are kept as written.
fn moment(kind: &str, arguments: &str) -> String {
    let separators: &[&str] = match kind {
        "date" | "datetime" => &["", "-", "-", " ", ":", ":"],
        "time" => &["", ":", ":"],
        _ => &[],
    };
    let mut moment = String::new();
    for (at, argument) in arguments.split(", ").enumerate() {
        moment += &match (separators.get(at), argument.parse::<u32>()) {
            (Some(separator), Ok(number)) => format!("{separator}{number:02}"),
            (None, Ok(microseconds)) if !separators.is_empty() => format!(".{microseconds:06}"),
            _ => format!(" {argument}"),
        };
    }
    moment.trim_start().to_owned()
}

/// Parses a literal, turning each `<placeholder>` into a plan matcher.
pub fn pattern(text: &str) -> Option<Value> {
    rewritten(text, Brackets::Placeholder)
}

/// Reads a literal by rewriting it as JSON.
fn rewritten(text: &str, brackets: Brackets) -> Option<Value> {
    let mut json = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let starts_word =
            (c.is_alphabetic() || c == '_') && !json.ends_with(|c: char| c.is_ascii_digit());
        let value = match (c, brackets) {
            ('"' | '\'', Brackets::Placeholder) => string_pattern(quoted(&mut chars, c).ok()?),
            ('"' | '\'', Brackets::Text) => quoted(&mut chars, c).ok()?.into(),
            ('<', Brackets::Placeholder) => {
                let name: String = chars.by_ref().take_while(|&c| c != '>').collect();
                Value::object([("$any", name.into())])
            }
            _ if starts_word => word(c, &mut chars)?,
            _ => {
                json.push(match c {
                    '=' => ':',
                    '(' => '[',
                    ')' => ']',
                    other => other,
                });
                continue;
            }
        };
        json.push_str(&value.to_string());
    }
    Value::parse(&json)
}

/// A constant, or the name of a keyword argument.
fn word(first: char, chars: &mut Peekable<Chars<'_>>) -> Option<Value> {
    let mut word = String::from(first);
    while let Some(c) = chars.next_if(|c| c.is_alphanumeric() || "_-.".contains(*c)) {
        word.push(c);
    }
    while chars.next_if_eq(&' ').is_some() {}
    match word.as_str() {
        _ if chars.peek() == Some(&'=') => Some(word.into()),
        "True" | "true" => Some(true.into()),
        "False" | "false" => Some(false.into()),
        "None" | "null" | "nan" => Some(Value::Null),
        _ => None,
    }
}

/// Turns a string that is one placeholder into `$any`, and one that contains placeholders into `$regex`.
fn string_pattern(text: String) -> Value {
    let Some(placeholder) = crate::text::compiled(r"<[^<>/=@\s][^<>/=@]*[_ .][^<>/=@]*>") else {
        return text.into();
    };
    let literal_parts: Vec<_> = placeholder.split(&text).map(regex::escape).collect();
    match literal_parts.as_slice() {
        [_] => text.into(),
        parts if parts.iter().all(String::is_empty) => {
            Value::object([("$any", text.trim_matches(['<', '>']).into())])
        }
        parts => Value::object([("$regex", format!("(?s)^{}$", parts.join(".*")).into())]),
    }
}

/// Reads a Python string up to its closing quote. If the quote is missing, `Err` holds the text read so far.
pub fn quoted(chars: &mut Peekable<Chars<'_>>, quote: char) -> Result<String, String> {
    let mut text = String::new();
    while let Some(c) = chars.next() {
        if c == quote {
            return Ok(text);
        }
        let escape = if c == '\\' { chars.next() } else { None };
        let mut hex =
            |digits| u32::from_str_radix(&chars.by_ref().take(digits).collect::<String>(), 16).ok();
        let mut code = |digits| {
            hex(digits)
                .and_then(char::from_u32)
                .unwrap_or(char::REPLACEMENT_CHARACTER)
        };
        match escape {
            None => text.push(c),
            Some('n') => text.push('\n'),
            Some('t') => text.push('\t'),
            Some('r') => text.push('\r'),
            Some('x') => text.push(code(2)),
            Some('u') => text.push(code(4)),
            Some('U') => text.push(code(8)),
            Some(same @ ('\\' | '\'' | '"' | '/')) => text.push(same),
            Some(other) => text.extend(['\\', other]),
        }
    }
    Err(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_from_a_database_are_read() {
        let rows = parse_driver_output(
            "[{'n': Decimal('1.50'), 'on': datetime.date(2020, 1, 2), 'at': datetime.datetime(2020, 1, 2, 3, 4, 5, 60)}]",
        );
        assert_eq!(
            rows.unwrap().to_string(),
            r#"[{"n":"1.50","on":"2020-01-02","at":"2020-01-02 03:04:05.000060"}]"#
        );
        assert_eq!(parse_driver_output("[INFO] started"), None);
    }
}
