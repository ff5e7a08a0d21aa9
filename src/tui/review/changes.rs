//! A call's arguments against the plan's.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use crate::compare::{Change, ChangeKind};
use crate::json::Value;
use crate::text;
use crate::tui::theme::Tone;
use crate::tui::widgets::Outline;

/// Short values stand in columns. Long ones go below each other, with the words that differ marked.
pub(super) fn describe_changes(outline: &mut Outline, changes: &[Change], width: usize) {
    let shown = |value: &Option<Value>| value.as_ref().map_or("(absent)".into(), Value::to_string);
    let path_width = changes.iter().map(|change| text::width(&change.path)).max().unwrap_or(0).min(width / 2);
    let column = (width.saturating_sub(path_width + 8) / 2).clamp(6, 40);
    outline.line(&format!("  {}  {} run", text::pad("", path_width), text::pad("plan", column)), Tone::Dim);
    for change in changes.iter().take(500) {
        let (expected, actual) = (shown(&change.expected), shown(&change.actual));
        if text::width(&expected).max(text::width(&actual)) <= column
            && text::width(&change.path) <= path_width
        {
            outline.field(
                &format!("≠ {}  {} ", text::pad(&change.path, path_width), text::pad(&expected, column)),
                Tone::Warn,
                &actual,
                Tone::Bad,
            );
            continue;
        }
        outline
            .line(
                &format!(
                    "≠ {}{}",
                    change.path,
                    if change.kind == ChangeKind::Order { " (reordered)" } else { "" }
                ),
                Tone::Warn,
            )
            .nest(false, |outline| {
                let texts = [&change.expected, &change.actual]
                    .map(|value| value.as_ref().map_or("(absent)".into(), Value::text));
                let [before, after] = texts
                    .each_ref()
                    .map(|text| text::elide_binary(&text[..text.floor_char_boundary(200_000)]));
                let diff = TextDiff::configure()
                    .timeout(Duration::from_millis(10))
                    .diff_unicode_words(&*before, &*after);
                for (label, other_side) in [("plan ", ChangeTag::Insert), ("run  ", ChangeTag::Delete)] {
                    let own = diff.iter_all_changes().filter(|piece| piece.tag() != other_side);
                    outline.marked(
                        label,
                        &own.map(|piece| (piece.value().to_owned(), piece.tag() != ChangeTag::Equal))
                            .collect::<Vec<_>>(),
                    );
                }
            });
    }
}
