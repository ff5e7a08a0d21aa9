//! Finding, decoding and writing JSON strings. Recorded runs are mostly strings, so this is the hot loop.

use std::fmt::{self, Write};

pub(super) struct StringEnd {
    pub end: usize,
    pub escaped: bool,
    pub bad_escape: Option<usize>,
}

/// The position of the next quote or backslash. Results often hold JSON, with an escape every few
/// bytes, so the first word is tested in place before paying for a vectorised search.
#[inline]
fn next_special(bytes: &[u8], from: usize) -> Option<usize> {
    const ONES: u128 = u128::MAX / 255;
    let rest = bytes.get(from..)?;
    let Some((head, tail)) = rest.split_first_chunk::<16>() else {
        return rest.iter().position(|b| matches!(b, b'"' | b'\\')).map(|at| from + at);
    };
    let word = u128::from_le_bytes(*head);
    let zero_bytes = |word: u128| word.wrapping_sub(ONES) & !word & (ONES << 7);
    match zero_bytes(word ^ (ONES * u128::from(b'"'))) | zero_bytes(word ^ (ONES * u128::from(b'\\'))) {
        0 => memchr::memchr2(b'"', b'\\', tail).map(|at| from + 16 + at),
        hits => Some(from + hits.trailing_zeros() as usize / 8),
    }
}

#[inline]
pub(super) fn closing_quote(bytes: &[u8], mut at: usize) -> Option<StringEnd> {
    let (mut escaped, mut bad_escape) = (false, None);
    loop {
        at = next_special(bytes, at)?;
        if bytes[at] == b'"' {
            return Some(StringEnd { end: at, escaped, bad_escape });
        }
        escaped = true;
        match bytes.get(at + 1)? {
            b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => {}
            b'u' if code_unit(bytes, at).is_some() => {}
            _ => bad_escape = bad_escape.or(Some(at)),
        }
        at += 2;
    }
}

fn code_unit(bytes: &[u8], at: usize) -> Option<u32> {
    let digits = bytes.get(at..at + 6)?.strip_prefix(b"\\u")?;
    digits.iter().try_fold(0, |unit, &digit| Some(unit * 16 + char::from(digit).to_digit(16)?))
}

/// Decodes the inside of a string that [`closing_quote`] accepted. A lone surrogate becomes U+FFFD.
pub(super) fn unescape(raw: &str) -> String {
    let bytes = raw.as_bytes();
    let mut out = String::with_capacity(raw.len());
    let mut from = 0;
    while let Some(at) = next_special(bytes, from) {
        out.push_str(&raw[from..at]);
        from = at + 2;
        out.push(match bytes[at + 1] {
            b'n' => '\n',
            b't' => '\t',
            b'r' => '\r',
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'u' => {
                let mut point = code_unit(bytes, at).unwrap_or(0xFFFD);
                from = at + 6;
                if let (0xD800..0xDC00, Some(low @ 0xDC00..0xE000)) = (point, code_unit(bytes, from)) {
                    point = 0x10000 + ((point - 0xD800) << 10) + (low - 0xDC00);
                    from += 6;
                }
                char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER)
            }
            other => char::from(other),
        });
    }
    out.push_str(&raw[from..]);
    out
}

/// Writes a JSON string. Every control character is escaped, so the output is safe on a terminal.
pub(super) fn write_quoted(out: &mut impl Write, text: &str) -> fmt::Result {
    out.write_char('"')?;
    let mut from = 0;
    for (at, c) in text.char_indices().filter(|&(_, c)| c == '"' || c == '\\' || c.is_control()) {
        out.write_str(&text[from..at])?;
        from = at + c.len_utf8();
        match c {
            '\n' => out.write_str("\\n")?,
            '\t' => out.write_str("\\t")?,
            '"' | '\\' => write!(out, "\\{c}")?,
            _ => write!(out, "\\u{:04x}", u32::from(c))?,
        }
    }
    out.write_str(&text[from..])?;
    out.write_char('"')
}
