//! The focused comparison: its leading figures, its confusion table and the remarks on it.

use ratatui::layout::Rect;
use runjury_core::Agreement;
use runjury_core::report::{decision, remarks};
use runjury_stats::Confusion;

use crate::tui::action::Action;
use crate::tui::screen::Context;
use crate::tui::theme::Tone;
use crate::tui::widgets::{Canvas, Column, Row, shade, split_left, split_top};

const FIGURES_WIDTH: u16 = 37;

/// A cell of a confusion table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ConfusionCell {
    pub row: usize,
    pub column: usize,
}

impl ConfusionCell {
    /// Moves by an arrow key in a square table of `levels` rows. Returns false for any other action.
    pub fn follow(&mut self, action: Action, levels: usize) -> bool {
        let last = levels.saturating_sub(1);
        match action {
            Action::Up => self.row = self.row.saturating_sub(1),
            Action::Down => self.row = last.min(self.row + 1),
            Action::Left => self.column = self.column.saturating_sub(1),
            Action::Right => self.column = last.min(self.column + 1),
            _ => return false,
        }
        true
    }
}

pub fn draw(
    agreement: &Agreement,
    focused_cell: Option<ConfusionCell>,
    canvas: &mut Canvas<'_>,
    area: Rect,
    cx: &Context,
) {
    let levels = agreement.confusion.as_ref().map_or(0, |table| table.levels);
    let (figures, below) = split_top(area, (levels + 2).max(agreement.headlines.len() + 1) as u16);
    let (left, right) = split_left(figures, FIGURES_WIDTH);
    let headlines = agreement.headlines.iter();
    canvas.rows(
        left,
        headlines.map(|lead| {
            Row::of(" ", Tone::Plain)
                .cell(lead.title(), 14, Tone::Dim)
                .put(lead.text(), Tone::Strong)
        }),
    );
    if let Some(table) = &agreement.confusion {
        canvas.rows(right, confusion_rows(agreement, table, focused_cell));
    }
    let width = usize::from(below.width).saturating_sub(1);
    let mut lines = Vec::new();
    for (at, sentence) in decision::sentences(agreement).iter().enumerate() {
        let tone = if at == 0 { Tone::Strong } else { Tone::Plain };
        lines.extend(Row::wrapped(sentence, width, tone));
    }
    for remark in remarks::on(agreement) {
        lines.extend(Row::wrapped(&remark, width, Tone::Warn));
    }
    if lines.len() > below.height.into() {
        lines.truncate(usize::from(below.height).saturating_sub(1));
        let hint = format!("… {} shows the rest.", cx.key(Action::Expand));
        lines.push(Row::of(hint, Tone::Dim));
    }
    canvas.rows(split_left(below, 1).1, lines);
}

fn confusion_rows(
    agreement: &Agreement,
    table: &Confusion,
    focused: Option<ConfusionCell>,
) -> Vec<Row> {
    let width = Column::widest(&agreement.labels).clamp(6, 10);
    let (first, second) = (agreement.raters[0], agreement.raters[1]);
    let axes = Row::of(format!("rows {first}, columns {second}"), Tone::Dim);
    let mut heading = Row::default().cell("", width, Tone::Dim);
    for label in &agreement.labels {
        heading = heading.put(" ", Tone::Dim).cell(label, width, Tone::Dim);
    }

    let mut lines = vec![axes, heading];
    for (row, label) in agreement.labels.iter().enumerate() {
        let mut line = Row::default().cell(label, width, Tone::Dim);
        for column in 0..table.levels {
            let count = table.at(row, column);
            let (text, tone) = match count {
                _ if focused == Some(ConfusionCell { row, column }) => {
                    (format!("[{count}]"), Tone::Marked)
                }
                0.0 => (format!(" {count}"), Tone::Dim),
                _ if row == column => (format!(" {count}"), Tone::Good),
                _ => (format!(" {count}"), Tone::Bad),
            };
            let in_row: f64 = (0..table.levels).map(|column| table.at(row, column)).sum();
            line = line
                .put(shade(count / in_row).repeat(2), tone)
                .put(runjury_model::text::pad(&text, width), tone);
        }
        lines.push(line);
    }
    lines
}
