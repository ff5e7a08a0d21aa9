//! What regressed from one row of the leaderboard to another.

use anyhow::{Context as _, Result};
use ratatui::layout::{Position, Rect};
use runjury_core::report::{causes, tables};
use runjury_core::{CompareStandings, Contrast, Dependency, IndexChanges, RunIndex, ScoreChange};

use crate::tui::action::Action;
use crate::tui::job::Job;
use crate::tui::screen::{AfterReload, Context, Hint, Readiness, Reply, Screen, Setting};
use crate::tui::screens::ask_export;
use crate::tui::theme::Tone;
use crate::tui::widgets::{Canvas, Click, Column, Cursor, Focus, Row, split_top};

/// The lines above the list: the title and the summary.
const HEAD_LINES: u16 = 4;

pub struct ContrastScreen {
    request: CompareStandings,
    computing: Job<Contrast>,
    contrast: Option<Contrast>,
    cursor: Cursor,
}

impl ContrastScreen {
    pub fn new(request: CompareStandings) -> Self {
        Self {
            request,
            computing: Job::default(),
            contrast: None,
            cursor: Cursor::default(),
        }
    }

    fn score_changes(&self) -> Vec<&ScoreChange> {
        self.contrast
            .iter()
            .flat_map(Contrast::score_changes)
            .collect()
    }
}

impl Screen for ContrastScreen {
    fn update(&mut self, cx: &mut Context) -> Result<Reply> {
        let now = cx.session.generation(Dependency::AllLabels);
        if self.computing.needs_run(now) {
            self.computing
                .ask(now, cx.session.snapshot(), &cx.waker, self.request.clone());
        }
        while let Some(contrast) = self.computing.take() {
            self.contrast = Some(contrast);
        }
        Ok(Reply::Done)
    }

    fn readiness(&self) -> Readiness {
        self.computing.readiness()
    }

    fn follow(&mut self, _: &IndexChanges) -> AfterReload {
        self.computing.invalidate();
        self.contrast = None;
        AfterReload::Stays
    }

    fn act(&mut self, action: Action, _: &mut Context) -> Result<Reply> {
        let score_changes = self.score_changes();
        match (action, &self.contrast) {
            (Action::Open, _) => {
                let shift = score_changes
                    .get(self.cursor.at)
                    .context("No task differs.")?;
                Ok(Reply::SideBySide([shift.worse_run, shift.better_run]))
            }
            (Action::Export, Some(contrast)) => {
                ask_export(&causes::contrast_table(contrast), [contrast])
            }
            _ => {
                let length = score_changes.len();
                Ok(Reply::handled(self.cursor.follow(action, length)))
            }
        }
    }

    fn set(&mut self, _: Setting, _: &mut Context) -> Result<Reply> {
        Ok(Reply::Done)
    }

    fn click(&mut self, point: Position) -> Click {
        self.cursor.click(point)
    }

    fn lay_out(&mut self, body: Rect, _: &Context) {
        if self.contrast.is_some() {
            self.cursor
                .fit(split_top(body, HEAD_LINES).1, self.score_changes().len());
        }
    }

    fn draw(&self, canvas: &mut Canvas<'_>, body: Rect, _: &Context) {
        let Some(contrast) = &self.contrast else {
            return;
        };
        let [base, new] = [&self.request.base, &self.request.new].map(tables::row_name);
        canvas.rule(body, Row::of(format!("{base} → {new}"), Tone::Strong));
        let summary = causes::contrast_summary(contrast).into_iter();
        canvas.rows(
            split_top(body, 1).1,
            summary.map(|line| Row::of(format!(" {line}"), Tone::Accent)),
        );

        let score_changes = self.score_changes();
        let task_columns = Column::widest(score_changes.iter().map(|shift| shift.task.id))
            .min(usize::from(body.width) / 4);
        canvas.list(&self.cursor, Focus::Here, |at| {
            let shift = score_changes[at];
            let (change, tone) = if shift.new < shift.base {
                ("regressed", Tone::Bad)
            } else {
                ("fixed", Tone::Good)
            };
            let scores = format!(" {:.2} → {:.2}  ", shift.base, shift.new);
            Row::of(format!(" {change:10}"), tone)
                .name(shift.task.id, task_columns, Tone::Plain)
                .put(scores, Tone::Dim)
                .put(shift.symptom.description, Tone::Plain)
        });
    }

    fn runs_in_view(&self, _: &Context) -> Vec<RunIndex> {
        let changes = self.score_changes();
        let shown = changes.get(self.cursor.visible()).unwrap_or_default();
        shown
            .iter()
            .flat_map(|change| [change.worse_run, change.better_run])
            .collect()
    }

    fn hints(&self, _: &Context) -> Vec<Hint> {
        vec![
            (Action::Open, "side by side"),
            (Action::Export, "export"),
            (Action::Back, "back"),
        ]
    }

    fn focused_text(&self, _: &Context) -> String {
        self.contrast.as_ref().map_or(String::new(), |contrast| {
            causes::contrast_table(contrast).plain(usize::MAX)
        })
    }
}
