//! Numbers kept as they were written, and compared by value.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

/// A number's literal, which may also be `NaN` or `Infinity`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Number(pub(super) Box<str>);

impl Number {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn as_f64(&self) -> Option<f64> {
        self.0.parse().ok().filter(|n: &f64| n.is_finite())
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        if self.0 == other.0 {
            return true;
        }
        // JSON has one way to write a whole number in digits alone.
        let is_digits = |number: &Self| number.0.bytes().all(|byte| byte.is_ascii_digit());
        if is_digits(self) && is_digits(other) {
            return false;
        }
        canonical(&self.0) == canonical(&other.0)
    }
}

/// Whether a word is a number by JSON's grammar.
pub(super) fn is_literal(word: &[u8]) -> bool {
    /// The bytes after the leading digits, or `None` if there are no digits.
    fn after_digits(bytes: &[u8]) -> Option<&[u8]> {
        let count = bytes.iter().take_while(|b| b.is_ascii_digit()).count();
        (count > 0).then(|| &bytes[count..])
    }
    let unsigned = word.strip_prefix(b"-").unwrap_or(word);
    if matches!(unsigned, [b'0', b'0'..=b'9', ..]) {
        return false;
    }
    let rest = after_digits(unsigned)
        .and_then(|rest| rest.strip_prefix(b".").map_or(Some(rest), after_digits))
        .and_then(|rest| match rest {
            [b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..] => {
                after_digits(exponent)
            }
            _ => Some(rest),
        });
    rest.is_some_and(<[u8]>::is_empty)
}

/// One spelling for each value: `1`, `1.0` and `10e-1` all give `1`. Fingerprints depend on it.
pub(super) fn canonical(literal: &str) -> Cow<'_, str> {
    if !literal.ends_with('0') && !literal.contains(['.', 'e', 'E']) {
        return literal.into();
    }
    let (sign, unsigned) = literal
        .strip_prefix('-')
        .map_or(("", literal), |rest| ("-", rest));
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let Ok(exponent) = exponent.parse::<i32>() else {
        return literal.into();
    };
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    let significant = digits.trim_end_matches('0');
    let exponent =
        i64::from(exponent) - fraction.len() as i64 + (digits.len() - significant.len()) as i64;
    match (significant.trim_start_matches('0'), exponent) {
        ("", _) => "0".into(),
        (digits, 0) => format!("{sign}{digits}").into(),
        (digits, _) => format!("{sign}{digits}e{exponent}").into(),
    }
}
