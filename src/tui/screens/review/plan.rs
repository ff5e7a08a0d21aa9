//! The plan pane. A step whose call is in view stands beside it, and the others stack above and below.

use std::ops::Range;

use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use runjury_analysis::compare::Row as ComparedRow;
use runjury_model::{PlanStep, split_tool, text};

use super::reading::AnalysedRun;
use super::timeline::{Line, Timeline};
use super::values::{self, Side};
use crate::tui::action::Action;
use crate::tui::theme::Tone;
use crate::tui::widgets::{Canvas, Focus, Row, split_left};

/// The columns around a step's name: the cursor, its number, its state, its call's number and the divider.
const FRAME_COLUMNS: usize = 12;
const MEASURED_STEPS: usize = 100;

/// Where a step's call is, seen from the lines in view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum CallPosition {
    Above,
    /// On this line of the pane.
    Beside(usize),
    Below,
}

#[derive(Default)]
pub struct PlanPane {
    /// The timeline's line for each step of the plan, in the run's order.
    lines: Vec<usize>,
    /// The steps in view: an index into `lines`, the line of the pane that it starts on, and its rows.
    placed: Vec<(usize, usize, Vec<Row>)>,
    area: Rect,
}

impl PlanPane {
    pub fn of(reading: &AnalysedRun, timeline: &Timeline) -> Self {
        Self {
            lines: timeline.find_all(|line| reading.planned(line).is_some()),
            ..Self::default()
        }
    }

    /// The width that the steps ask for, up to a third of the screen. With no step, the pane has none.
    pub fn width(&self, reading: &AnalysedRun, timeline: &Timeline, screen: u16) -> u16 {
        let mut widest = 0;
        for &line in self.lines.iter().take(MEASURED_STEPS) {
            let line = timeline.lines()[line];
            if let Some((row, step)) = reading.row(line).zip(reading.planned(line)) {
                widest = widest.max(text::width(&short_title(step)) + FRAME_COLUMNS);
                for values in values::rows(&row.changes, Side::Plan, screen.into()) {
                    widest = widest.max(values.width() + 6);
                }
            }
        }
        widest.min(usize::from(screen / 3)) as u16
    }

    /// The step that the run has reached at the timeline's cursor, as an index into `lines`.
    fn current(&self, timeline: &Timeline) -> usize {
        let reached = self.lines.partition_point(|&line| line <= timeline.index());
        reached.saturating_sub(1)
    }

    /// The timeline's line that a key leads to, or `None` if it is no movement.
    pub fn follow(&self, action: Action, timeline: &Timeline) -> Option<usize> {
        let (at, page) = (self.current(timeline), usize::from(self.area.height));
        let to = match action {
            Action::Open | Action::Right => at,
            Action::Down => at + 1,
            Action::Up => at.saturating_sub(1),
            Action::PageDown => at + page,
            Action::PageUp => at.saturating_sub(page),
            Action::Top => 0,
            Action::Bottom => usize::MAX,
            _ => return None,
        };
        self.lines.get(to).or(self.lines.last()).copied()
    }

    /// The timeline's line for the step at a point.
    pub fn line_at(&self, point: Position) -> Option<usize> {
        let y = usize::from(point.y.checked_sub(self.area.y)?);
        let mut placed = self.placed.iter();
        let (step, ..) = placed.find(|(_, top, rows)| (*top..top + rows.len()).contains(&y))?;
        Some(self.lines[*step])
    }

    /// Places the steps. The timeline must have been fitted first.
    pub fn fit(&mut self, area: Rect, reading: &AnalysedRun, timeline: &Timeline) {
        self.area = area;
        let height = usize::from(area.height);
        let width = usize::from(area.width).saturating_sub(2);
        let steps = window(self.lines.len(), self.current(timeline), height);
        let mut spare = height - steps.len();
        let mut blocks = Vec::new();
        let mut wanted = Vec::new();
        for step in steps.clone() {
            let position = call_position(timeline, self.lines[step]);
            let mut rows = step_rows(reading, timeline.lines()[self.lines[step]], position, width);
            rows.truncate(1 + spare);
            spare -= rows.len().saturating_sub(1);
            wanted.push(match position {
                CallPosition::Above => (0, rows.len()),
                CallPosition::Beside(line) => (line, rows.len()),
                CallPosition::Below => (height, rows.len()),
            });
            blocks.push(rows);
        }
        self.placed = itertools::izip!(steps, place(&wanted, height), blocks).collect();
    }

    /// Which steps are in view, as in `3-22 of 40`. Empty if all are.
    pub fn position(&self) -> String {
        match (self.placed.first(), self.placed.last()) {
            (Some((first, ..)), Some((last, ..))) if self.placed.len() < self.lines.len() => {
                format!(" {}-{} of {}", first + 1, last + 1, self.lines.len())
            }
            _ => String::new(),
        }
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, focus: Focus, timeline: &Timeline) {
        let (area, divider) = split_left(self.area, self.area.width.saturating_sub(1));
        canvas.rows(divider, std::iter::repeat(Row::of("│", Tone::Dim)));
        let current = self.current(timeline);
        for (step, top, rows) in &self.placed {
            let is_focused = *step == current && focus == Focus::Here;
            for (at, row) in rows.iter().enumerate() {
                let has_cursor = at == 0 && (is_focused || self.lines[*step] == timeline.index());
                let cursor = Row::of(if has_cursor { "▶" } else { " " }, Tone::Accent);
                canvas.row(area, top + at, cursor.join(row.clone()));
            }
            if is_focused {
                let line = Rect {
                    y: area.y + *top as u16,
                    height: 1,
                    ..area
                };
                canvas.buffer.set_style(line, Style::reset().reversed());
            }
        }
    }
}

/// At most `height` of `count` steps, with `current` among them.
fn window(count: usize, current: usize, height: usize) -> Range<usize> {
    let start = current
        .saturating_sub(height / 2)
        .min(count.saturating_sub(height));
    start..count.min(start + height)
}

/// The top line of each block, as near as it can be to the line that it wants. Together the blocks must fit.
fn place(wanted_and_rows: &[(usize, usize)], height: usize) -> Vec<usize> {
    let mut tops = Vec::new();
    let mut free = 0;
    let mut rows_left: usize = wanted_and_rows.iter().map(|&(_, rows)| rows).sum();
    for &(wanted, rows) in wanted_and_rows {
        let top = wanted.min(height.saturating_sub(rows_left)).max(free);
        tops.push(top);
        free = top + rows;
        rows_left -= rows;
    }
    tops
}

fn call_position(timeline: &Timeline, line: usize) -> CallPosition {
    let shown = timeline.layout.shown.binary_search(&line);
    let (Ok(block) | Err(block)) = shown;
    match timeline.scroll.line_of(block) {
        Some(y) => CallPosition::Beside(y),
        None if block <= timeline.scroll.visible().start => CallPosition::Above,
        None => CallPosition::Below,
    }
}

/// A step's own row and, beside its call, the plan's side of each changed argument.
fn step_rows(reading: &AnalysedRun, line: Line, position: CallPosition, width: usize) -> Vec<Row> {
    let Some((row, step)) = reading.row(line).zip(reading.planned(line)) else {
        return Vec::new();
    };
    let call = match (row.at, position) {
        (None, _) => String::new(),
        (Some(at), CallPosition::Above) => format!(" ↑{at}"),
        (Some(at), CallPosition::Beside(_)) => format!(" {at}"),
        (Some(at), CallPosition::Below) => format!(" ↓{at}"),
    };
    let number = row.step.map_or(String::new(), |number| number.to_string());
    let start = Row::of(format!("{number} "), Tone::Dim)
        .put(format!("{} ", row.status.symbol()), status_tone(row));
    let room = width.saturating_sub(start.width() + text::width(&call));
    let name = text::fit_name(&text::clean_line(&short_title(step), 200), room);
    let name_tone = if step.is_required() {
        Tone::Plain
    } else {
        Tone::Dim
    };
    let mut rows = vec![
        start
            .put(name, name_tone)
            .with_right_aligned(Row::of(call, Tone::Dim), width),
    ];
    if matches!(position, CallPosition::Beside(_)) {
        for values in values::rows(&row.changes, Side::Plan, width.saturating_sub(4)) {
            rows.push(Row::of("    ", Tone::Plain).join(values));
        }
    }
    rows
}

pub fn status_tone(row: &ComparedRow) -> Tone {
    use runjury_analysis::compare::Status;
    match row.status {
        _ if row.consequential => Tone::Bad,
        Status::Match => Tone::Good,
        Status::Changed | Status::Substituted => Tone::Warn,
        _ => Tone::Dim,
    }
}

/// A plan step's title, without the server prefix if it names a single tool.
pub fn short_title(step: &PlanStep) -> String {
    match step.choices.as_slice() {
        [only] => split_tool(&only.tool).1.into(),
        _ => step.title(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_stand_beside_their_calls_and_stack_at_the_ends() {
        assert_eq!(
            place(&[(0, 1), (0, 1), (5, 2), (10, 1), (10, 1)], 10),
            [0, 1, 5, 8, 9]
        );
        assert_eq!(place(&[(0, 1), (0, 3), (9, 2), (10, 1)], 10), [0, 1, 7, 9]);
    }

    #[test]
    fn a_long_plan_scrolls_with_the_run() {
        assert_eq!(
            [0, 20, 39].map(|at| window(40, at, 10)),
            [0..10, 15..25, 30..40]
        );
        assert_eq!(window(3, 2, 10), 0..3);
    }
}
