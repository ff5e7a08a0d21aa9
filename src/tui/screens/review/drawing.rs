//! Laying out and drawing the Review screen's panes.

use runjury_core::Dependency;
use runjury_model::text;

use super::detail::{Detail, DetailTab};
use super::panes::{LayoutNeeds, Pane};
use super::rows::{self, Painter};
use super::steps::{SPEAKER_COLUMNS, StepPainter};
use super::timeline::{Line, Scope};
use super::{DetailSubject, ReviewScreen, pane_title};
use crate::tui::screen::Context;
use crate::tui::theme::Tone;
use crate::tui::widgets::{Canvas, Focus, Rendering, Row, split_top};

impl ReviewScreen {
    pub(super) fn needs(&self, cx: &Context) -> LayoutNeeds {
        LayoutNeeds {
            view: cx.preferences.view,
            timeline_lines: self.timeline.layout.shown.len(),
            has_pin: self.pin.is_some(),
            is_searching: self.search.is_some(),
        }
    }

    fn plan_width(&self, cx: &Context) -> usize {
        let width = self.panes.timeline.width.into();
        rows::plan_width(&self.reading, cx.preferences.view, width)
    }

    pub(super) fn fit_timeline(&mut self, cx: &Context) {
        let area = split_top(self.panes.timeline, 1).1;
        let plan_width = self.plan_width(cx);
        let layout = &self.timeline.layout;
        let painter = Painter {
            reading: &self.reading,
            layout,
            remarks: &self.remarks,
            settings: cx.session.settings(),
            plan_width,
            steps: StepPainter {
                run: &self.reading.run,
                view: cx.preferences.view,
                rendering: cx.preferences.rendering,
                sought: self.search.as_ref(),
                width: usize::from(area.width).saturating_sub(1 + rows::margin(plan_width)),
            },
        };
        self.head_columns = rows::margin(plan_width) + painter.steps.number_columns();
        if self.reading.call(self.timeline.line()).is_none() {
            self.head_columns += SPEAKER_COLUMNS - 1;
        }
        let block = |shown: usize| painter.block(layout.lines[layout.shown[shown]]);
        self.timeline.scroll.fit(area, layout.shown.len(), block);
    }

    pub(super) fn fit_detail(&mut self, cx: &Context) {
        let session = &cx.session;
        let area = split_top(self.panes.detail, 1).1;
        if area.is_empty() {
            return;
        }
        let wanted = match self.panes.focused {
            Pane::Verdicts => DetailSubject::Verdict {
                entry: self.verdicts.cursor.at,
                labels: session.generation(Dependency::RunLabels),
            },
            _ => DetailSubject::Line {
                line: self.timeline.line(),
                detail_tab: self.detail_tab,
            },
        };
        if self.detail_of.replace(wanted) != Some(wanted) {
            self.detail.restart(self.search.clone());
        }
        let detail = Detail {
            reading: &self.reading,
            timeline: &self.timeline,
            view: session.view(self.index),
            settings: session.settings(),
            detail_tab: self.detail_tab,
            width: area.width.into(),
        };
        self.detail
            .fit(area, cx.preferences.rendering, |outline| match wanted {
                DetailSubject::Verdict { .. } => self.verdicts.describe(outline, session),
                DetailSubject::Line { .. } => detail.describe(outline),
            });
    }

    pub(super) fn fit_pinned(&mut self, cx: &Context) {
        let area = split_top(self.panes.pinned, 1).1;
        if let Some(pin) = self.pin
            && !area.is_empty()
        {
            self.pinned.fit(area, cx.preferences.rendering, |outline| {
                pin.describe(outline, self.index, &self.reading, &cx.session)
            });
        }
    }

    /// Draws the instruction. The last line gets all remaining text, so that it is cut with an ellipsis.
    pub(super) fn draw_instruction(&self, canvas: &mut Canvas<'_>) {
        let area = self.panes.instruction;
        let width = usize::from(area.width);
        let asked = text::clean_line(self.reading.run.instruction(), width * 2);
        let lines = text::wrap(&asked, width.saturating_sub(1).max(1));
        for (at, line) in lines.into_iter().enumerate() {
            let end = if at + 1 == usize::from(area.height) {
                asked.len()
            } else {
                line.end
            };
            canvas.text(
                area,
                at,
                &format!(" {}", &asked[line.start..end]),
                Tone::Plain,
            );
        }
    }

    /// Draws the timeline. While the verdicts pane is hidden, the title line ends with a summary of it.
    pub(super) fn draw_timeline(&self, canvas: &mut Canvas<'_>, cx: &Context) {
        let width = usize::from(self.panes.timeline.width);
        let focus = self.panes.focus_of(Pane::Timeline);
        let mut titles = Row::default();
        if let plan_width @ 1.. = self.plan_width(cx) {
            let plan = match &self.reference {
                Some(reference) => cx.session.view(reference.run).name_in_task(),
                None if self.reading.plan().is_empty() => "No change".into(),
                None => "Plan".into(),
            };
            titles = pane_title(&plan, focus).ruled(plan_width + 2);
        }
        let summary_row = if self.panes.verdicts.is_empty() {
            self.verdicts.summary_row(&cx.session)
        } else {
            Row::default()
        };
        let (room, place) = (
            width.saturating_sub(titles.width() + summary_row.width()),
            self.place(cx),
        );
        let name = self.name(room.saturating_sub(text::width(&place) + 3), cx);
        let run = pane_title(&name, focus).put(place, Tone::Dim).ruled(room);
        canvas.row(self.panes.timeline, 0, titles.join(run).join(summary_row));
        self.timeline.scroll.draw(canvas, focus, self.head_columns);
    }

    /// The run's system and trial, or "blind" while they are hidden.
    fn name(&self, room: usize, cx: &Context) -> String {
        let Some(run) = cx.session.view(self.index).open() else {
            return "blind".into();
        };
        let trial = run
            .head
            .trial
            .map_or(String::new(), |trial| format!(" #{trial}"));
        let system = match run.head.system() {
            system if system.is_empty() => "Run".into(),
            system => text::clean_line(&system, 200),
        };
        text::fit_name(&system, room.saturating_sub(trial.len())) + &trial
    }

    /// The cursor's step, followed by "writes only" and "raw" where those are on.
    fn place(&self, cx: &Context) -> String {
        let steps = self.reading.run.steps.len();
        let mut place = match self.timeline.line().step() {
            Some(at) => format!(" · step {} of {steps}", at),
            None => format!(" · {}", text::count(steps, "step")),
        };
        if self.timeline.scope == Scope::Writes {
            place += " · writes only";
        }
        if cx.preferences.rendering == Rendering::Raw {
            place += " · raw";
        }
        place
    }

    pub(super) fn draw_detail(&self, canvas: &mut Canvas<'_>) {
        let area = self.panes.detail;
        if area.height < 2 {
            return;
        }
        let focus = self.panes.focus_of(Pane::Detail);
        let line = self.timeline.line();
        let title = match (self.reading.call(line), line.step()) {
            _ if self.panes.focused == Pane::Verdicts => pane_title("Who said what", focus),
            (Some(call), _) => {
                let tool = text::fit(&call.tool, usize::from(area.width).saturating_sub(34));
                let mut title = pane_title(&tool, focus);
                for detail_tab in DetailTab::ALL {
                    let tone = if detail_tab == self.detail_tab {
                        Tone::Accent
                    } else {
                        Tone::Dim
                    };
                    title = title.put(" · ", Tone::Dim).put(detail_tab.title(), tone);
                }
                title
            }
            (None, Some(at)) => pane_title(&format!("Step {}", at), focus),
            (None, None) if line == Line::Summary => pane_title("Summary", focus),
            (None, None) => pane_title("Detail", focus),
        };
        let position = if focus == Focus::Here {
            self.detail.position()
        } else {
            String::new()
        };
        canvas.rule(area, title.put(position, Tone::Dim));
        self.detail.reader.draw(canvas, focus);
    }

    pub(super) fn draw_pinned(&self, canvas: &mut Canvas<'_>) {
        let (Some(pin), 2..) = (self.pin, self.panes.pinned.height) else {
            return;
        };
        let focus = self.panes.focus_of(Pane::Pinned);
        let title = pane_title(&pin.title(), focus)
            .put(format!(" (pinned){}", self.pinned.position()), Tone::Dim);
        canvas.rule(self.panes.pinned, title);
        self.pinned.reader.draw(canvas, focus);
    }
}
