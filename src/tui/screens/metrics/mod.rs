//! The leaderboard, with failure modes and success against tokens.

mod charts;
mod contrast;

use std::ops::Range;

use anyhow::{Context as _, Result, ensure};
use ratatui::layout::{Position, Rect};
use runjury_core::report::tables::{self, Detail};
use runjury_core::report::{self, Alignment};
use runjury_core::{
    CompareStandings, Dependency, IndexChanges, ItemKind, Leaderboard, LeaderboardRequest, Standing,
};

use self::contrast::ContrastScreen;
use crate::tui::action::{Action, Tab};
use crate::tui::job::Job;
use crate::tui::overlay::{Choice, Overlay};
use crate::tui::routes::Route;
use crate::tui::screen::{AfterReload, Context, Hint, Readiness, Reply, Screen, Setting};
use crate::tui::theme::Tone;
use crate::tui::widgets::{
    Canvas, Cell, Click, Column, Cursor, Focus, Row, Table, split_left, split_top,
};

/// How many columns are never dropped in a narrow window: the system, its counts and its first figures.
const KEPT_COLUMNS: usize = 5;
const MAX_NOTE_LINES: usize = 8;
const MAX_PLOT_LINES: usize = 16;

/// The standings of one suite at a time, since suites have metrics of their own.
#[derive(Default)]
pub struct MetricsScreen {
    computing: Job<Leaderboard>,
    board: Leaderboard,
    cursor: Cursor,
    request: LeaderboardRequest,
}

impl MetricsScreen {
    fn focused(&self) -> Result<&Standing> {
        self.board
            .standings
            .get(self.cursor.at)
            .context("There are no figures yet.")
    }

    /// The range of the focused suite's rows within all standings.
    fn suite_range(&self) -> Range<usize> {
        let all = &self.board.standings;
        let Some(suite) = all.get(self.cursor.at).map(|standing| standing.suite) else {
            return 0..0;
        };
        all.partition_point(|standing| standing.suite < suite)
            ..all.partition_point(|standing| standing.suite <= suite)
    }

    fn suite(&self) -> &[Standing] {
        &self.board.standings[self.suite_range()]
    }

    fn ask_mode(&self) -> Result<Reply> {
        let modes = &self.focused()?.modes;
        ensure!(
            !modes.is_empty(),
            "No failure modes are labelled for this system."
        );
        let choices = modes
            .iter()
            .map(|(mode, runs)| Choice::new(mode, runs.len(), (mode.to_string(), runs.clone())));
        Ok(super::ask_runs("Open the runs with", choices.collect()))
    }

    /// Asks for a base to compare the focused row with: another system in its group, or its system in another group.
    fn ask_base(&self) -> Result<Reply> {
        let new = self.focused()?.clone();
        let rivals = self
            .suite()
            .iter()
            .filter(|other| (other.group == new.group) != (other.system == new.system));
        let choices = Vec::from_iter(
            rivals.map(|other| Choice::new(tables::row_name(other), "", other.clone())),
        );
        ensure!(
            !choices.is_empty(),
            "This suite has no other system. To compare two folders of one, break down by source."
        );
        let board = self.request.clone();
        let compare = move |base: &Standing| {
            let screen = ContrastScreen::new(CompareStandings {
                board: board.clone(),
                base: base.clone(),
                new: new.clone(),
            });
            Reply::Go(super::routed(Route::Within(Tab::Metrics), screen))
        };
        Ok(Reply::Ask(Overlay::picker(
            "Compare task by task with",
            choices,
            compare,
        )))
    }

    fn all_figures(&self) -> Result<Reply> {
        let focused = self.focused()?;
        let mut table = report::Table::new("", ["metric", "value [95% interval]", "rater", "runs"]);
        for metric in &focused.metrics {
            table.push([
                metric.measure.to_string(),
                metric.text(),
                metric
                    .rater
                    .map_or(String::new(), |rater| rater.to_string()),
                format!("{} of {}", metric.runs, focused.runs.len()),
            ]);
        }
        Ok(Reply::Ask(Overlay::text(
            &tables::system_name(focused),
            &table.plain(usize::MAX),
        )))
    }

    fn heading(&self, focused: &Standing, cx: &Context) -> Row {
        let mut remarks = String::new();
        if self.request.without_rejected {
            remarks += " · without rejected tasks";
        }
        remarks += super::blind_caption(cx);
        if self.suite().len() < self.board.standings.len() {
            remarks += " · other suites above and below";
        }
        Row::of(format!("Leaderboard {}", focused.suite), Tone::Strong).put(remarks, Tone::Dim)
    }

    fn draw_standings(&self, figures: &report::Table, canvas: &mut Canvas<'_>, body: Rect) {
        let figures = right_aligned(figures.clone());
        let mut columns = Vec::new();
        for (at, title) in figures.columns.iter().enumerate() {
            // The extra space separates this column from the next.
            let width = Column::widest(figures.rows.iter().map(|row| &row[at]).chain([title])) + 1;
            columns.push(match title.as_str() {
                "group" | "system" => Column::name(title, width),
                _ if at < KEPT_COLUMNS => Column::fixed(title, width),
                _ => Column::optional(title, width, 0),
            });
        }
        let table = Table::fit(columns, usize::from(body.width).saturating_sub(2));
        canvas.row(body, 1, Row::of("    ", Tone::Plain).join(table.header()));
        let first = self.suite_range().start;
        canvas.list(&self.cursor, Focus::Here, |at| {
            let symbol = charts::row_symbol(at - first).unwrap_or(' ');
            let cells = figures.rows[at - first].iter().map(|text| {
                if text.contains(' ') {
                    Cell::text(text, Tone::Plain)
                } else {
                    Cell::name(text, Tone::Plain)
                }
            });
            Row::of(format!(" {symbol}  "), Tone::Accent).join(table.row(cells))
        });
    }

    /// Draws the notes under the table, and returns the area below them.
    fn draw_notes(&self, figures: &report::Table, canvas: &mut Canvas<'_>, area: Rect) -> Rect {
        let width = usize::from(area.width);
        let mut notes = figures.notes.clone();
        notes.extend_from_slice(&self.board.notes);
        if let Some(rank_changes) = tables::rank_changes(self.suite(), &self.board.with_rejected) {
            notes.extend(rank_changes.lines(width));
        }
        let rows = Row::wrapped(&notes.join("\n"), width.saturating_sub(2), Tone::Dim);
        let (above, below) = split_top(area, rows.len().min(MAX_NOTE_LINES) as u16);
        canvas.rows(
            above,
            rows.into_iter()
                .map(|row| Row::of(" ", Tone::Dim).join(row)),
        );
        below
    }

    fn draw_charts(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let standings = self.suite();
        let mut bars = charts::leading_figures(standings, area.width.into());
        bars.truncate(usize::from(area.height / 2));
        let (above, area) = split_top(
            area,
            if bars.is_empty() {
                0
            } else {
                bars.len() as u16 + 1
            },
        );
        if let Some(metric) = standings.iter().find_map(Standing::ranked) {
            canvas.rule(
                above,
                Row::of(metric.measure.to_string(), Tone::Strong)
                    .put(" · ▓░ is the 95% interval", Tone::Dim),
            );
            canvas.rows(split_top(above, 1).1, bars);
        }
        let has_modes = standings.iter().any(|standing| !standing.modes.is_empty());
        let (left, right) = match (has_modes, charts::has_points(standings)) {
            (false, false) => return,
            (false, true) => split_left(area, 0),
            (true, false) => split_left(area, area.width),
            (true, true) => split_left(area, area.width / 2),
        };

        let rater = standings.iter().find_map(|standing| standing.modes_rater);
        let by = rater.map_or(String::new(), |rater| format!(" by {rater}"));
        let title = Row::of("Failure modes", Tone::Strong).put(by, Tone::Dim);
        canvas.rule(left, title);
        let mut focused_first: Vec<&Standing> = standings.iter().collect();
        focused_first.rotate_left(self.cursor.at - self.suite_range().start);
        let bars = charts::failure_modes(&focused_first, left.width.into());
        canvas.rows(split_top(left, 1).1, bars);

        canvas.rule(right, Row::of("Success against tokens", Tone::Strong));
        let (_, plot) = split_top(right, 1);
        let height = usize::from(plot.height).min(MAX_PLOT_LINES);
        let points = charts::success_against_tokens(standings, plot.width.into(), height);
        canvas.rows(plot, points);
    }
}

/// Pads the columns of numbers, so that their digits line up.
fn right_aligned(mut table: report::Table) -> report::Table {
    for (at, alignment) in table.alignments().into_iter().enumerate() {
        if alignment == Alignment::Right {
            let rows = table.rows.iter().chain([&table.columns]);
            let width = Column::widest(rows.map(|row| &row[at]));
            for row in table.rows.iter_mut().chain([&mut table.columns]) {
                row[at] = format!("{:>width$}", row[at]);
            }
        }
    }
    table
}

impl Screen for MetricsScreen {
    fn enter(&mut self, cx: &mut Context) -> Result<()> {
        Ok(cx.session.revealer().disclose_all(ItemKind::Run)?)
    }

    fn update(&mut self, cx: &mut Context) -> Result<Reply> {
        let now = cx.session.generation(Dependency::AllLabels);
        if cx.session.input().is_linked() && self.computing.needs_run(now) {
            self.computing
                .ask(now, cx.session.snapshot(), &cx.waker, self.request.clone());
        }
        while let Some(board) = self.computing.take() {
            self.cursor.at = self.cursor.at.min(board.standings.len().saturating_sub(1));
            self.board = board;
        }
        Ok(Reply::Done)
    }

    fn readiness(&self) -> Readiness {
        self.computing.readiness()
    }

    fn follow(&mut self, _: &IndexChanges) -> AfterReload {
        self.computing.invalidate();
        self.board = Leaderboard::default();
        AfterReload::Stays
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> Result<Reply> {
        Ok(match action {
            Action::Search => super::ask_filter(ItemKind::Run, cx),
            Action::NextPane => self.ask_mode()?,
            Action::Compare => self.ask_base()?,
            Action::Expand => self.all_figures()?,
            Action::Open => {
                let focused = self.focused()?;
                Reply::ShowRuns {
                    title: tables::system_name(focused),
                    runs: focused.runs.clone(),
                }
            }
            Action::Rater => {
                let choice = |&rater: &_| Choice::new(rater, "", Setting::Rater(Some(rater)));
                let mut choices = Vec::from_iter(self.board.raters.iter().map(choice));
                choices.push(Choice::new("the default", "", Setting::Rater(None)));
                super::ask_setting("Use the verdicts of", choices)
            }
            Action::BreakDown => super::ask_breakdown(cx.session.input().groupings()),
            Action::WithoutRejected => {
                self.request.without_rejected = !self.request.without_rejected;
                self.computing.invalidate();
                Reply::Done
            }
            Action::Export => super::ask_export(
                &tables::leaderboard(self.suite(), Detail::All),
                &self.board.standings,
            )?,
            _ => Reply::handled(self.cursor.follow(action, self.board.standings.len())),
        })
    }

    fn set(&mut self, setting: Setting, _: &mut Context) -> Result<Reply> {
        match setting {
            Setting::Rater(rater) => self.request.rater = rater,
            Setting::BreakDown(by) => self.request.by = by,
            _ => return Ok(Reply::Done),
        }
        self.computing.invalidate();
        Ok(Reply::Done)
    }

    fn click(&mut self, point: Position) -> Click {
        self.cursor.click(point)
    }

    fn lay_out(&mut self, body: Rect, _: &Context) {
        let suite = self.suite_range();
        if suite.is_empty() {
            return;
        }
        let height = (suite.len().min(200) as u16)
            .min(body.height * 2 / 5)
            .max(1);
        self.cursor
            .fit(split_top(split_top(body, 2).1, height).0, suite.end);
        self.cursor.top = self.cursor.top.max(suite.start);
    }

    fn draw(&self, canvas: &mut Canvas<'_>, body: Rect, cx: &Context) {
        let Ok(focused) = self.focused() else {
            let message = format!(
                "There are no runs to rank{}. Runs that have an outcome, a judge's verdict or your label are ranked here.",
                super::blind_caption(cx)
            );
            return canvas.paragraph(split_top(body, 1).1, "  ", &message, Tone::Dim);
        };
        canvas.rule(body, self.heading(focused, cx));
        let figures = tables::leaderboard(self.suite(), Detail::Leading);
        self.draw_standings(&figures, canvas, body);
        let (_, below) = split_top(body, 2 + self.cursor.area.height);
        let below = self.draw_notes(&figures, canvas, below);
        self.draw_charts(canvas, below);
    }

    fn hints(&self, _: &Context) -> Vec<Hint> {
        use Action::*;
        vec![
            (Open, "runs"),
            (BreakDown, "by field"),
            (Rater, "rater"),
            (Compare, "compare"),
            (Expand, "all figures"),
            (NextPane, "modes"),
            (Export, "export"),
        ]
    }

    fn focused_text(&self, _: &Context) -> String {
        tables::leaderboard(self.suite(), Detail::All).plain(usize::MAX)
    }
}
