//! The focused run at a glance: what was asked, why it failed, and its last steps.

use ratatui::layout::Rect;
use runjury_analysis::findings;
use runjury_core::{Dependency, RunIndex};
use runjury_model::{Run, StepIndex, text};

use crate::tui::job::Job;
use crate::tui::screen::{Context, Readiness};
use crate::tui::screens::review::{Preferences, StepPainter, View};
use crate::tui::theme::Tone;
use crate::tui::widgets::{Canvas, Fold, Row, split_left, split_top};

const ROWS_PER_TEXT: usize = 2;

/// Reads its run off the drawing thread, since a run may be large.
#[derive(Default)]
pub struct Preview {
    index: Option<RunIndex>,
    reading: Job<Run>,
    run: Option<Run>,
    area: Rect,
}

impl Preview {
    /// The lines to give a preview in a body of this size.
    pub fn height(body: Rect) -> u16 {
        if body.height < 30 { 0 } else { body.height / 3 }
    }

    /// A masked run has no preview: it is read in Review, where that is recorded.
    pub fn fit(&mut self, area: Rect, focused: Option<RunIndex>, cx: &Context) {
        self.area = area;
        let index = focused.filter(|&run| {
            !area.is_empty() && cx.session.input().is_linked() && !cx.session.view(run).is_masked()
        });
        if std::mem::replace(&mut self.index, index) != index {
            self.reading.invalidate();
            self.run = None;
        }
        let now = cx.session.generation(Dependency::View).without_arrivals();
        if let Some(index) = index
            && self.reading.needs_run(now)
        {
            let snapshot = cx.session.snapshot();
            self.reading
                .stream(now, snapshot.cancellation(), &cx.waker, move |reporter| {
                    _ = reporter.report(snapshot.view(index).read()?);
                    Ok(())
                });
        }
        while let Some(run) = self.reading.take() {
            self.run = Some(run);
        }
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, cx: &Context) {
        let Some(view) = self.index.map(|index| cx.session.view(index)) else {
            return;
        };
        canvas.rule(self.area, Row::of(view.id(), Tone::Strong));
        let area = split_left(split_top(self.area, 1).1, 1).1;
        let Some(run) = &self.run else {
            if let Readiness::Failed(why) = self.reading.readiness() {
                canvas.paragraph(area, "", &why, Tone::Bad);
            }
            return;
        };
        let width = usize::from(area.width).saturating_sub(1);
        let labelled = |label: &str, words: &str, tone: Tone| {
            let words = text::clean_line(words, width.saturating_sub(20) * ROWS_PER_TEXT);
            Row::hanging(
                Row::of(text::pad(label, 10), Tone::Accent),
                &words,
                width,
                tone,
            )
        };
        let mut rows = labelled("asked", run.instruction(), Tone::Plain);
        if let Some(symptom) = view.symptom() {
            let printed = findings::failed_check(run)
                .map(|output| findings::failure_with_values(output).unwrap_or(output.into()));
            rows.extend(labelled(
                "failed",
                &printed.unwrap_or(symptom.description.to_string()),
                Tone::Bad,
            ));
        }
        let painter = StepPainter::new(
            run,
            Preferences {
                view: View::Compact,
                ..cx.preferences
            },
            width,
        );
        let room = usize::from(area.height).saturating_sub(rows.len());
        for at in run.steps.len().saturating_sub(room)..run.steps.len() {
            rows.extend(
                painter
                    .paint(StepIndex::new(at), Fold::Closed, Row::default())
                    .rows()
                    .into_iter()
                    .take(1),
            );
        }
        canvas.rows(area, rows);
    }
}
