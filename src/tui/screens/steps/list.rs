//! The steps that match a filter, with a preview of the focused one.

use std::ops::ControlFlow;

use anyhow::{Context as _, Result};
use ratatui::layout::{Position, Rect};
use runjury_core::{Dependency, IndexChanges, Item, RunIndex, SearchSteps, StepRow};
use runjury_model::text;

use super::ask_step_filter;
use super::saving::{self, RuleSaver};
use crate::tui::action::{Action, Tab};
use crate::tui::job::Job;
use crate::tui::routes::{Route, RoutedScreen};
use crate::tui::screen::{AfterReload, Context, Hint, Readiness, Reply, Screen, Setting};
use crate::tui::screens::routed;
use crate::tui::theme::{Mark, Tone};
use crate::tui::widgets::{
    Canvas, Cell, Click, Column, Cursor, Focus, Row, Table, split_left, split_top,
};

/// These two bound the memory that a list takes.
const MAX_ROWS: usize = 20_000;
const PREVIEW_BYTES: usize = 1500;

pub fn listing(filter: String) -> RoutedScreen {
    routed(
        Route::Within(Tab::Steps),
        StepList {
            filter: filter.trim().into(),
            ..StepList::default()
        },
    )
}

#[derive(Default)]
struct StepList {
    filter: String,
    searching: Job<Vec<StepRow>>,
    rows: Vec<StepRow>,
    cursor: Cursor,
    saver: RuleSaver,
}

fn shorten(row: &mut StepRow) {
    for text in [&mut row.text, &mut row.arguments, &mut row.result]
        .into_iter()
        .flatten()
    {
        *text = text[..text.floor_char_boundary(PREVIEW_BYTES)].to_owned();
    }
}

impl StepList {
    fn visible(&self) -> &[StepRow] {
        self.rows.get(self.cursor.visible()).unwrap_or_default()
    }

    fn draw_preview(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let Some(row) = self.rows.get(self.cursor.at) else {
            return;
        };
        canvas.rule(
            area,
            Row::of(format!("{}, step {}", row.id, row.step), Tone::Strong),
        );
        let area = split_left(split_top(area, 1).1, 1).1;
        let width = usize::from(area.width).saturating_sub(1);
        let mut lines = Row::wrapped(row.content(), width, Tone::Plain);
        if let Some(result) = &row.result {
            lines.truncate(usize::from(area.height / 2));
            lines.extend(Row::hanging(
                Row::of("→ ", Tone::Dim),
                result,
                width,
                if row.error { Tone::Bad } else { Tone::Dim },
            ));
        }
        canvas.rows(area, lines);
    }
}

impl Screen for StepList {
    fn update(&mut self, cx: &mut Context) -> Result<Reply> {
        let now = cx.session.generation(Dependency::View).without_arrivals();
        if cx.session.input().is_linked() && self.searching.needs_run(now) {
            self.rows.clear();
            let (snapshot, filter) = (cx.session.snapshot(), self.filter.clone());
            self.searching
                .stream(now, snapshot.cancellation(), &cx.waker, move |reporter| {
                    let mut room = MAX_ROWS;
                    let found = |mut rows: Vec<StepRow>| {
                        rows.truncate(room);
                        room -= rows.len();
                        rows.iter_mut().for_each(shorten);
                        reporter.report(rows)?;
                        if room == 0 {
                            ControlFlow::Break(())
                        } else {
                            ControlFlow::Continue(())
                        }
                    };
                    Ok(snapshot.ask(SearchSteps { filter, found })?)
                });
        }
        while let Some(rows) = self.searching.take() {
            self.rows.extend(rows);
        }
        self.saver.update()
    }

    fn readiness(&self) -> Readiness {
        match self.searching.readiness() {
            Readiness::Working => Readiness::Ready,
            settled => settled,
        }
    }

    fn follow(&mut self, _: &IndexChanges) -> AfterReload {
        self.searching.invalidate();
        self.rows.clear();
        AfterReload::Stays
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> Result<Reply> {
        Ok(match action {
            Action::Search => ask_step_filter(&self.filter),
            Action::SaveRule => self.saver.start(&self.filter, cx),
            Action::Open => {
                let row = self
                    .rows
                    .get(self.cursor.at)
                    .context("There is no step here to open.")?;
                let mut items = Vec::from_iter(self.rows.iter().map(|row| Item::Run(row.run)));
                items.dedup();
                Reply::Several(vec![
                    Reply::Browse {
                        items,
                        from: Item::Run(row.run),
                    },
                    Reply::Set(Setting::Step(row.step.to_string())),
                ])
            }
            _ => Reply::handled(self.cursor.follow(action, self.rows.len())),
        })
    }

    fn set(&mut self, setting: Setting, cx: &mut Context) -> Result<Reply> {
        let Setting::Search(filter) = setting else {
            return saving::set(setting, cx);
        };
        cx.session.input().check_step_filter(&filter)?;
        *self = Self {
            filter,
            ..Self::default()
        };
        Ok(Reply::Done)
    }

    fn click(&mut self, point: Position) -> Click {
        self.cursor.click(point)
    }

    fn lay_out(&mut self, body: Rect, _: &Context) {
        self.cursor.fit(
            split_top(split_top(body, body.height / 3 * 2).0, 2).1,
            self.rows.len(),
        );
    }

    fn draw(&self, canvas: &mut Canvas<'_>, body: Rect, cx: &Context) {
        let extent = match self.rows.len() {
            _ if self.searching.is_running() => " so far",
            MAX_ROWS => ", the first of more",
            _ => "",
        };
        canvas.rule(
            body,
            Row::of(text::count(self.rows.len(), "step") + extent, Tone::Strong)
                .put(format!(" · {}", self.filter), Tone::Accent),
        );
        if self.rows.is_empty() && !self.searching.is_running() {
            let advice = format!(
                "No step matches. {} changes the filter.",
                cx.key(Action::Search)
            );
            return canvas.paragraph(split_top(body, 2).1, "  ", &advice, Tone::Dim);
        }
        let what = |row: &StepRow| row.tool.map_or(row.role, |tool| tool.as_str());
        let columns = vec![
            Column::fixed("", 1),
            Column::name(
                "run",
                Column::widest(self.visible().iter().map(|row| &row.id)),
            ),
            Column::fixed("step", 4),
            Column::name("what", Column::widest(self.visible().iter().map(what))),
            Column::rest("content", 16),
        ];
        let table = Table::fit(columns, body.width.into());
        canvas.row(body, 1, table.header());
        canvas.list(&self.cursor, Focus::Here, |at| {
            let row = &self.rows[at];
            let Mark { glyph, tone } = Mark::of(row.outcome.as_deref());
            let name = Cell::name(what(row), if row.error { Tone::Bad } else { Tone::Tool });
            table.row([
                Cell::text(glyph, tone),
                Cell::name(&row.id, Tone::Plain),
                Cell::text(row.step.to_string(), Tone::Dim),
                name,
                Cell::text(row.content(), Tone::Dim),
            ])
        });
        self.draw_preview(canvas, split_top(body, body.height / 3 * 2).1);
    }

    fn runs_in_view(&self, _: &Context) -> Vec<RunIndex> {
        self.visible().iter().map(|row| row.run).collect()
    }

    fn hints(&self, _: &Context) -> Vec<Hint> {
        use Action::*;
        vec![
            (Open, "open the run here"),
            (Search, "filter steps"),
            (SaveRule, "make a rule"),
            (Back, "back"),
        ]
    }

    fn focused_text(&self, _: &Context) -> String {
        self.rows
            .get(self.cursor.at)
            .map_or(String::new(), |row| row.id.clone())
    }
}
