//! One side of a call's changed arguments, a row each, with the part that differs marked.

use runjury_analysis::compare::{Change, ChangeKind};
use runjury_model::json::Value;
use runjury_model::text;

use crate::tui::theme::Tone;
use crate::tui::widgets::Row;

const MAX_ROWS: usize = 4;
const MAX_COMPARED_COLUMNS: usize = 20_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Plan,
    Run,
}

/// Both sides get the same number of rows, so that they line up.
pub fn rows(changes: &[Change], side: Side, width: usize) -> Vec<Row> {
    let mut rows = Vec::from_iter(
        changes
            .iter()
            .take(MAX_ROWS)
            .map(|change| row(change, side, width)),
    );
    if changes.len() > MAX_ROWS {
        rows.push(Row::of(
            format!("and {} more", changes.len() - MAX_ROWS),
            Tone::Dim,
        ));
    }
    rows
}

fn row(change: &Change, side: Side, width: usize) -> Row {
    let (own, other) = match side {
        Side::Plan => (&change.expected, &change.actual),
        Side::Run => (&change.actual, &change.expected),
    };
    let [own_text, other_text] = [own, other].map(|value| {
        let text = value.as_ref().map_or("(absent)".into(), Value::to_string);
        text::clean_line(&text, MAX_COMPARED_COLUMNS)
    });
    let path_room = width
        .saturating_sub(text::width(&own_text) + 1)
        .max(width / 3);
    let row = Row::of(
        text::fit_name(&text::clean_line(&change.path, 200), path_room) + " ",
        Tone::Dim,
    );
    if change.kind == ChangeKind::Order && side == Side::Run {
        return row.put("in another order", Tone::Marked);
    }
    if own.is_none() {
        return row.put(own_text, Tone::Dim);
    }
    let room = width.saturating_sub(row.width());
    let [before, differing, after] = split_at_difference(&own_text, &other_text);
    let before_room = room
        .saturating_sub(text::width(differing) + text::width(after))
        .max(room / 4);
    let before = end_of(before, before_room);
    let differing = text::fit(differing, room.saturating_sub(text::width(&before)));
    let after = text::fit(
        after,
        room.saturating_sub(text::width(&before) + text::width(&differing)),
    );
    row.put(before, Tone::Plain)
        .put(differing, Tone::Marked)
        .put(after, Tone::Plain)
}

/// Splits `own` into the words that it shares with `other` at the start, the rest, and those shared at the end.
fn split_at_difference<'a>(own: &'a str, other: &str) -> [&'a str; 3] {
    use unicode_segmentation::UnicodeSegmentation;
    let shared = |pairs: &mut dyn Iterator<Item = (&str, &str)>| -> usize {
        pairs
            .take_while(|(a, b)| a == b)
            .map(|(word, _)| word.len())
            .sum()
    };
    let start = shared(&mut own.split_word_bounds().zip(other.split_word_bounds()));
    let (before, rest) = own.split_at(start);
    let end = shared(
        &mut rest
            .split_word_bounds()
            .rev()
            .zip(other[start..].split_word_bounds().rev()),
    );
    let (differing, after) = rest.split_at(rest.len() - end);
    [before, differing, after]
}

/// The last `columns` columns of a text, starting with an ellipsis if that is not all of it.
fn end_of(whole: &str, columns: usize) -> String {
    let reversed = String::from_iter(whole.chars().rev());
    text::fit(&reversed, columns).chars().rev().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_words_that_differ_are_set_apart() {
        assert_eq!(
            split_at_difference("pay 48 by card", "pay 84 by card"),
            ["pay ", "48", " by card"]
        );
        assert_eq!(split_at_difference("a a", "a a a"), ["a a", "", ""]);
        assert_eq!(split_at_difference("去北京", "去上海"), ["去", "北京", ""]);
    }
}
