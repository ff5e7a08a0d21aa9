//! Makes text from files safe to print on a terminal.

use std::borrow::Cow;
use std::iter::Peekable;
use std::str::Chars;
use std::sync::LazyLock;

use regex::{Captures, Regex};

const TAB_STOP: usize = 4;
/// Shorter base64 data is left as it is.
const MIN_ELIDED_LENGTH: usize = 512;

/// Whether a character is a control, or an invisible one that can reorder or hide nearby text.
fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200b}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// Removes escape sequences, expands tabs, and shows other controls as a symbol. Line breaks stay.
pub fn clean(text: &str) -> Cow<'_, str> {
    // A fold has no early exit, so the compiler can vectorise this check.
    let is_plain = text.bytes().fold(true, |plain, byte| {
        plain & matches!(byte, b' '..=b'~' | b'\n')
    });
    if is_plain || !text.chars().any(|c| c != '\n' && is_unsafe(c)) {
        return text.into();
    }
    let mut out = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    let mut column = 0;
    while let Some(c) = chars.next() {
        match c {
            '\x1b' => skip_sequence(&mut chars),
            '\r' if chars.peek() == Some(&'\n') => {}
            '\r' | '\n' | '\u{2028}' | '\u{2029}' => {
                out.push('\n');
                column = 0;
            }
            '\t' => {
                out.extend(std::iter::repeat_n(' ', TAB_STOP - column % TAB_STOP));
                column = 0;
            }
            _ => {
                out.push(if is_unsafe(c) {
                    char::REPLACEMENT_CHARACTER
                } else {
                    c
                });
                column += unicode_width::UnicodeWidthChar::width(c).unwrap_or(1);
            }
        }
    }
    out.into()
}

/// Skips the rest of a sequence whose escape character has been read.
fn skip_sequence(chars: &mut Peekable<Chars<'_>>) {
    match chars.next_if(char::is_ascii_graphic) {
        Some('[') => {
            while chars.next_if(|c| (' '..='?').contains(c)).is_some() {}
            chars.next_if(|c| ('@'..='~').contains(c));
        }
        Some(']') => {
            // Without a terminator the rest is shown as text, so that a stray escape hides nothing.
            let end = chars
                .clone()
                .take(4096)
                .position(|c| matches!(c, '\x07' | '\x1b' | '\n'));
            if let Some(end) = end
                && chars.clone().nth(end) != Some('\n')
            {
                for _ in 0..end {
                    chars.next();
                }
                chars.next_if_eq(&'\x07');
            }
        }
        Some('(' | ')') => {
            chars.next_if(char::is_ascii_graphic);
        }
        _ => {}
    }
}

/// The start of a text on one clean line, at least `columns` wide if the text is.
pub fn clean_line(text: &str, columns: usize) -> String {
    let head = &text[..text.floor_char_boundary(columns.saturating_mul(8).saturating_add(256))];
    clean(head).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Replaces long base64 data with a placeholder that gives its kind and size.
pub fn elide_binary(text: &str) -> Cow<'_, str> {
    static BASE64: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"(?-u)(?:data:([\w/.+-]+);base64,)?[A-Za-z0-9+/]{64}[A-Za-z0-9+/=]*").ok()
    });
    let is_data = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    let has_long_run = text
        .as_bytes()
        .chunks_exact(MIN_ELIDED_LENGTH / 2)
        .any(|chunk| chunk.iter().all(is_data));
    if has_long_run && let Some(pattern) = BASE64.as_ref() {
        return pattern.replace_all(text, placeholder);
    }
    text.into()
}

/// A short description of a match that looks like base64 data, or else the match unchanged.
fn placeholder(found: &Captures<'_>) -> String {
    let data = &found[0];
    if data.len() < MIN_ELIDED_LENGTH {
        return data.to_owned();
    }
    let looks_random = data.contains(|c: char| c.is_ascii_digit())
        && data.contains(|c: char| c.is_ascii_uppercase());
    let kind = match found.get(1) {
        Some(media_type) => media_type.as_str(),
        None if looks_random => "binary data",
        None => return data.to_owned(),
    };
    format!("[{kind}, {} KB]", (data.len() * 3 / 4).div_ceil(1024))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_control_sequence_survives() {
        for (text, shown) in [
            ("\x1b[1;31mred\x1b[0m", "red"),
            ("\x1b]0;title\x07\x1b[2Jvisible", "visible"),
            ("\x1b]8;;http://x\x1b\\link", "link"),
            ("\x1b]never closed", "never closed"),
            ("a\tb\r\nc\rd", "a   b\nc\nd"),
            ("x\u{202e}y\u{9b}z", "x\u{fffd}y\u{fffd}z"),
            ("退款 👩‍🔬", "退款 👩‍🔬"),
        ] {
            assert_eq!(clean(text), shown);
        }
    }

    #[test]
    fn images_become_placeholders() {
        let text = format!("see data:image/png;base64,{} here", "iVB0".repeat(2048));
        assert_eq!(elide_binary(&text), "see [image/png, 7 KB] here");
        assert_eq!(elide_binary(&"a".repeat(600)).len(), 600);
    }
}
