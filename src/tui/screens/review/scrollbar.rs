//! The timeline's scrollbar, which marks the lines that are worth a look.

use ratatui::layout::Rect;
use runjury_analysis::compare::Status;

use super::reading::AnalysedRun;
use super::remarks::Remarks;
use super::timeline::Timeline;
use crate::tui::theme::Tone;
use crate::tui::widgets::{Canvas, Row};

/// Why a line is marked. Where several share a cell, the last listed here shows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    Difference,
    Error,
    Remark,
    Match,
}

/// The marked lines of a timeline.
#[derive(Default)]
pub struct Scrollbar(Vec<(usize, Reason)>);

impl Scrollbar {
    pub fn of(
        reading: &AnalysedRun,
        timeline: &Timeline,
        remarks: &Remarks,
        matches: &[usize],
    ) -> Self {
        let remarked = remarks.steps();
        let mut marks = Vec::from_iter(matches.iter().map(|&line| (line, Reason::Match)));
        for (index, &line) in timeline.lines().iter().enumerate() {
            let differs = reading.row(line).is_some_and(|row| {
                row.consequential || matches!(row.status, Status::Changed | Status::Substituted)
            });
            if line.step().is_some_and(|at| remarked.contains(&at)) {
                marks.push((index, Reason::Remark));
            } else if reading.call(line).is_some_and(|call| call.failed) {
                marks.push((index, Reason::Error));
            } else if differs {
                marks.push((index, Reason::Difference));
            }
        }
        Self(marks)
    }

    /// Draws nothing while the whole run is in view.
    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, timeline: &Timeline) {
        let shown = &timeline.layout.shown;
        let visible = shown.get(timeline.scroll.visible()).unwrap_or_default();
        let (Some(&first), Some(&last)) = (visible.first(), visible.last()) else {
            return;
        };
        if visible.len() == shown.len() || area.is_empty() {
            return;
        }
        let height = usize::from(area.height);
        let cell_of = |line: usize| line * height / timeline.lines().len();
        let thumb = cell_of(first)..cell_of(last + 1).max(cell_of(last) + 1);
        let mut cells = vec![None; height];
        for &(line, reason) in &self.0 {
            if let Some(cell) = cells.get_mut(cell_of(line)) {
                *cell = Some(reason).max(*cell);
            }
        }
        let rows = cells
            .into_iter()
            .enumerate()
            .map(|(y, reason)| match reason {
                Some(Reason::Match) => Row::of("/", Tone::Marked),
                Some(Reason::Remark) => Row::of("✎", Tone::Accent),
                Some(Reason::Error) => Row::of("✗", Tone::Bad),
                Some(Reason::Difference) => Row::of("≠", Tone::Warn),
                None if thumb.contains(&y) => Row::of("┃", Tone::Plain),
                None => Row::of("│", Tone::Dim),
            });
        canvas.rows(area, rows);
    }
}
