//! A call's arguments against the plan's.

use std::ops::Range;
use std::time::{Duration, Instant};

use runjury_analysis::compare::{Change, ChangeKind};
use runjury_model::json::Value;
use runjury_model::text;
use similar::{DiffOp, DiffTag, TextDiff};
use unicode_segmentation::UnicodeSegmentation;

use crate::tui::theme::Tone;
use crate::tui::widgets::{Column, Fold, Outline, Styled};

const DIFF_TIME_LIMIT: Duration = Duration::from_millis(10);
/// The plan's and the run's lines alternate in chunks of this size, which keeps both in view.
const INTERLEAVED_LINES: usize = 3;
/// The characters of context kept at each end of a long unchanged stretch.
const CONTEXT: usize = 40;
const MAX_CHANGES: usize = 500;
const MAX_COMPARED_BYTES: usize = 200_000;
const ABSENT: &str = "(absent)";

/// Describes changed arguments: short values in columns, and long ones stacked with a word diff.
pub fn describe_changes(outline: &mut Outline, changes: &[Change], width: usize) {
    let path_width = Column::widest(changes.iter().map(|change| &change.path)).min(width / 2);
    let column = (width.saturating_sub(path_width + 8) / 2).clamp(6, 40);
    let (indent, plan) = (text::pad("", path_width), text::pad("plan", column));
    outline.line(&format!("  {indent}  {plan} run"), Tone::Dim);

    for change in changes.iter().take(MAX_CHANGES) {
        let [expected, actual] = [&change.expected, &change.actual]
            .map(|value| value.as_ref().map_or(ABSENT.into(), Value::to_string));
        if Column::widest([&expected, &actual]) <= column && text::width(&change.path) <= path_width
        {
            let label = format!(
                "≠ {}  {} ",
                text::pad(&change.path, path_width),
                text::pad(&expected, column)
            );
            outline.field(&label, Tone::Warn, &actual, Tone::Bad);
        } else {
            describe_long_change(outline, change);
        }
    }
}

fn describe_long_change(outline: &mut Outline, change: &Change) {
    let remark = if change.kind == ChangeKind::Order {
        " (reordered)"
    } else {
        ""
    };
    outline.line(&format!("≠ {}{remark}", change.path), Tone::Warn);
    let texts = [&change.expected, &change.actual]
        .map(|value| value.as_ref().map_or(ABSENT.into(), Value::text));
    let [planned, sent] = texts
        .each_ref()
        .map(|text| text::elide_binary(&text[..text.floor_char_boundary(MAX_COMPARED_BYTES)]));
    outline.nest(Fold::Open, |outline| {
        describe_lines(outline, &planned, &sent)
    });
}

/// The lines that differ, with a count in place of those that do not.
fn describe_lines(outline: &mut Outline, planned: &str, sent: &str) {
    let [planned, sent] = [planned, sent].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let deadline = Instant::now() + DIFF_TIME_LIMIT;
    for stretch in TextDiff::configure()
        .deadline(deadline)
        .diff_slices(&planned, &sent)
        .ops()
    {
        let (old, new) = (&planned[stretch.old_range()], &sent[stretch.new_range()]);
        // The texts are equal when only the values' types differ. They are then shown in full.
        if stretch.tag() == DiffTag::Equal && planned != sent {
            outline.line(
                &format!("… {} alike", text::count(old.len(), "line")),
                Tone::Dim,
            );
            continue;
        }
        let longest = old.len().max(new.len());
        let each = if old.is_empty() || new.is_empty() {
            longest.max(1)
        } else {
            INTERLEAVED_LINES
        };
        for turn in 0..longest.div_ceil(each) {
            let [old, new] =
                [old, new].map(|side| side.chunks(each).nth(turn).unwrap_or_default().concat());
            describe_words(outline, &old, &new, deadline);
        }
    }
}

fn describe_words(outline: &mut Outline, planned: &str, sent: &str, deadline: Instant) {
    let [planned, sent] =
        [planned, sent].map(|text| Vec::from_iter(text.trim_end_matches('\n').split_word_bounds()));
    let diff = TextDiff::configure()
        .deadline(deadline)
        .diff_slices(&planned, &sent);
    let mut describe = |label: &str, words: &[&str], range: fn(&DiffOp) -> Range<usize>| {
        let mut line = Styled::default();
        for stretch in diff.ops() {
            let text = words[range(stretch)].concat();
            match stretch.tag() {
                DiffTag::Equal => line.push(&text::fit_name(&text, 2 * CONTEXT), Tone::Plain),
                _ => line.push(&text, Tone::Marked),
            }
        }
        if !words.is_empty() {
            outline.styled(label, Tone::Dim, line);
        }
    };
    describe("plan ", &planned, DiffOp::old_range);
    describe("run  ", &sent, DiffOp::new_range);
}
