//! Fitting clean text into columns.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// The terminal columns that a text takes.
pub fn width(text: &str) -> usize {
    if text.is_ascii() {
        text.len()
    } else {
        text.graphemes(true).map(UnicodeWidthStr::width).sum()
    }
}

/// The byte length of the longest prefix that fits.
fn prefix(text: &str, columns: usize) -> usize {
    // Check one extra byte, in case a combining accent follows.
    let head = text.len().min(columns.saturating_add(1));
    if text.as_bytes()[..head].is_ascii() {
        return text.len().min(columns);
    }
    let mut used = 0;
    for (at, grapheme) in text.grapheme_indices(true) {
        used += grapheme.width();
        if used > columns {
            return at;
        }
    }
    text.len()
}

/// The longest suffix that fits.
fn suffix(text: &str, columns: usize) -> &str {
    let mut used = 0;
    for (at, grapheme) in text.grapheme_indices(true).rev() {
        used += grapheme.width();
        if used > columns {
            return &text[at + grapheme.len()..];
        }
    }
    text
}

/// Cuts a line to a width, with an ellipsis if anything was lost.
pub fn fit(text: &str, columns: usize) -> String {
    if prefix(text, columns) == text.len() {
        return text.to_owned();
    }
    if columns == 0 {
        return String::new();
    }
    format!("{}…", &text[..prefix(text, columns - 1)])
}

/// Cuts the middle out of a name, since names that start alike differ at their ends.
pub fn fit_name(name: &str, columns: usize) -> String {
    if width(name) <= columns || columns < 6 {
        return fit(name, columns);
    }
    let tail = suffix(name, columns / 2);
    fit(name, columns - width(tail)) + tail
}

/// Cuts or fills a line to exactly this width.
pub fn pad(text: &str, columns: usize) -> String {
    let mut fitted = fit(text, columns);
    fitted += &" ".repeat(columns.saturating_sub(width(&fitted)));
    fitted
}

/// The byte ranges of a text's lines when wrapped, at spaces where there are any.
pub fn wrap(text: &str, columns: usize) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    let mut start = 0;
    for paragraph in text.split('\n') {
        let end = start + paragraph.len();
        loop {
            let rest = &text[start..end];
            let fits = prefix(rest, columns);
            if fits == rest.len() {
                break;
            }
            let space = rest.as_bytes()[..=fits]
                .iter()
                .rposition(|&b| b == b' ')
                .filter(|&at| at > fits / 2 || keeps_next_word_whole(rest, at, columns));
            let taken = match space {
                Some(at) => at,
                None if fits > 0 => fits,
                None => rest.graphemes(true).next().map_or(rest.len(), str::len),
            };
            lines.push(start..start + taken);
            start += taken + usize::from(space.is_some());
        }
        lines.push(start..end);
        start = end + 1;
    }
    lines
}

/// Whether breaking at this space puts the next word, such as a tool's name, whole on a line.
fn keeps_next_word_whole(text: &str, space: usize, columns: usize) -> bool {
    let word = text[space + 1..].bytes().take_while(|&byte| byte != b' ');
    !text[..space].trim_start().is_empty()
        && word
            .enumerate()
            .all(|(at, byte)| at < columns && byte.is_ascii())
}

/// Narrows the widest columns, none below its floor, until together they take no more than `room`.
pub fn narrow_columns(widths: &mut [usize], floors: &[usize], room: usize) {
    for _ in room..widths.iter().sum() {
        let narrowable = widths
            .iter_mut()
            .zip(floors)
            .filter(|(width, floor)| **width > **floor);
        match narrowable.map(|(width, _)| width).max() {
            Some(widest) => *widest -= 1,
            None => return,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_broken_only_if_no_line_can_hold_it() {
        for (text, lines) in [
            ("a cancel_order", ["a", "cancel_order"]),
            ("a cancel_orders", ["a cancel_ord", "ers"]),
            ("  cancel_order", ["  cancel_ord", "er"]),
            ("a 退款订单退款", ["a 退款订单退", "款"]),
        ] {
            let found = Vec::from_iter(wrap(text, 12).into_iter().map(|line| &text[line]));
            assert_eq!(found, lines);
        }
    }

    #[test]
    fn wide_characters_keep_columns_straight() {
        assert_eq!(pad("退款订单", 6), "退款… ");
        assert_eq!(pad("ab", 4), "ab  ");
        assert_eq!(fit("abc", 0), "");
        assert_eq!(fit_name("judge-version-12", 9), "judg…n-12");
    }

    #[test]
    fn wrapping_breaks_at_spaces_and_loses_nothing() {
        for (text, columns, lines) in [
            ("one two three", 8, vec!["one two", "three"]),
            ("取消订单\n\nok", 5, vec!["取消", "订单", "", "ok"]),
            ("abcdef", 4, vec!["abcd", "ef"]),
        ] {
            let found = Vec::from_iter(wrap(text, columns).into_iter().map(|line| &text[line]));
            assert_eq!(found, lines);
        }
    }
}
