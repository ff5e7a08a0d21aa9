//! Why runs fail: groups of alike failures, the notes on them, and the modes that the notes become.

mod groups;
mod modes;
mod notes;
mod split;

use anyhow::Result;
use ratatui::layout::{Position, Rect};
use runjury_core::report::causes::coverage_text;
use runjury_core::{
    Causes, CausesRequest, Dependency, IndexChanges, ItemKind, ModeTable, RunIndex, SuspectAccuracy,
};
use runjury_model::text::count;

use self::groups::Groups;
use self::modes::Modes;
use self::notes::Notes;
use crate::tui::action::Action;
use crate::tui::job::Job;
use crate::tui::screen::{AfterReload, Context, Hint, Readiness, Reply, Screen, Setting};
use crate::tui::theme::Tone;
use crate::tui::widgets::{Canvas, Click, Cursor, Focus, Row, split_top};

/// One of the screen's three lists.
trait Section {
    fn title(&self) -> &'static str;
    fn len(&self) -> usize;
    /// The line above the rows or, if there are none, how to get some.
    fn heading(&self, cx: &Context) -> String;
    fn row(&self, at: usize, width: usize, cx: &Context) -> Row;
    /// The full text of a row, for the pane below the list.
    fn detail(&self, at: usize, cx: &Context) -> String;
    /// Handles an action on row `at`, which is out of range if the list is empty.
    fn act(&mut self, action: Action, at: usize, cx: &Context) -> Result<Reply>;
    /// The runs that a row, or its detail, names.
    fn runs_named(&self, at: usize) -> Vec<RunIndex>;

    fn hints(&self) -> Vec<Hint>;
}

#[derive(Default)]
pub struct CausesScreen {
    computing: Job<Causes>,
    groups: Groups,
    notes: Notes,
    modes: Modes,
    suspects: Option<SuspectAccuracy>,
    /// The section in view: 0 for groups, 1 for notes, 2 for modes.
    shown: usize,
    cursors: [Cursor; 3],
    /// The focused row's detail, keyed by section and row. It is cached because it may read a file.
    detail: Option<((usize, usize), String)>,
}

impl CausesScreen {
    fn sections(&self) -> [&dyn Section; 3] {
        [&self.groups, &self.notes, &self.modes]
    }

    fn section(&self) -> &dyn Section {
        self.sections()[self.shown]
    }

    /// The body without its last line, if the suspects' accuracy stands there.
    fn above_accuracy(&self, body: Rect) -> Rect {
        split_top(
            body,
            body.height.saturating_sub(self.suspects.is_some().into()),
        )
        .0
    }

    fn title_row(&self, cx: &Context) -> Row {
        let mut row = Row::default();
        for (at, section) in self.sections().into_iter().enumerate() {
            let title = format!("{} {}", section.title(), section.len());
            row = if at == self.shown {
                row.put(format!("[{title}]"), Tone::Strong)
            } else {
                row.put(format!(" {title} "), Tone::Dim)
            };
        }
        row.put(super::blind_caption(cx), Tone::Dim)
    }
}

/// How many failures have a mode, and how likely further coding is to find a new mode.
fn progress(table: &ModeTable) -> String {
    let mut line = format!(
        "{} of {} coded",
        table.coded,
        count(table.failures, "failure")
    );
    if let Some(saturation) = table.saturation {
        line += &format!(" · {} since a new mode", saturation.since_new_mode);
    }
    if let Some(coverage) = coverage_text(table) {
        line += &format!(" · coverage {coverage}");
    }
    line
}

/// The list and its detail, below the title, the progress and the heading.
fn areas(body: Rect) -> (Rect, Rect) {
    let below = split_top(body, 3).1;
    split_top(below, below.height - (below.height / 3).min(9))
}

impl Screen for CausesScreen {
    fn enter(&mut self, cx: &mut Context) -> Result<()> {
        Ok(cx.session.revealer().disclose_all(ItemKind::Run)?)
    }

    fn update(&mut self, cx: &mut Context) -> Result<Reply> {
        let now = cx.session.generation(Dependency::RunLabels);
        if cx.session.input().is_linked() && self.computing.needs_run(now) {
            self.computing
                .ask(now, cx.session.snapshot(), &cx.waker, CausesRequest);
        }
        while let Some(causes) = self.computing.take() {
            // New counts can reorder the modes, so keep the cursor on the same mode.
            let focused = self.modes.id_at(self.cursors[2].at);
            self.groups = Groups::of(causes.groups, &causes.modes);
            self.notes.replace(causes.notes);
            self.suspects = causes.suspects;
            self.modes = Modes(Some(causes.modes));
            self.cursors[2].at = self.modes.position(focused).unwrap_or(0);
            self.detail = None;
        }
        Ok(Reply::Done)
    }

    fn readiness(&self) -> Readiness {
        self.computing.readiness()
    }

    fn follow(&mut self, moves: &IndexChanges) -> AfterReload {
        self.computing.invalidate();
        self.groups = Groups::default();
        self.notes.follow(moves);
        self.modes = Modes::default();
        AfterReload::Stays
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> Result<Reply> {
        let length = self.section().len();
        let cursor = &mut self.cursors[self.shown];
        match action {
            Action::NextPane => self.shown = (self.shown + 1) % 3,
            Action::PreviousPane => self.shown = (self.shown + 2) % 3,
            Action::Search => return Ok(super::ask_filter(ItemKind::Run, cx)),
            _ if cursor.follow(action, length) => {}
            _ => {
                let sections: [&mut dyn Section; 3] =
                    [&mut self.groups, &mut self.notes, &mut self.modes];
                return sections[self.shown].act(action, cursor.at, cx);
            }
        }
        Ok(Reply::Done)
    }

    fn set(&mut self, _: Setting, _: &mut Context) -> Result<Reply> {
        Ok(Reply::Done)
    }

    fn click(&mut self, point: Position) -> Click {
        self.cursors[self.shown].click(point)
    }

    fn lay_out(&mut self, body: Rect, cx: &Context) {
        if self.readiness() != Readiness::Ready {
            return;
        }
        let length = self.section().len();
        let list = areas(self.above_accuracy(body)).0;
        self.cursors[self.shown].fit(list, length);
        let focused = (self.shown, self.cursors[self.shown].at);
        if length > 0 && self.detail.as_ref().is_none_or(|(of, _)| *of != focused) {
            self.detail = Some((focused, self.section().detail(focused.1, cx)));
        }
    }

    fn draw(&self, canvas: &mut Canvas<'_>, body: Rect, cx: &Context) {
        let section = self.section();
        canvas.rule(body, self.title_row(cx));
        if let Some(table) = &self.modes.0 {
            canvas.text(body, 1, &format!(" {}", progress(table)), Tone::Accent);
        }
        if let Some(accuracy) = self.suspects {
            canvas.text(
                body,
                body.height.saturating_sub(1).into(),
                &format!(" {}", accuracy.sentence()),
                Tone::Dim,
            );
        }
        let body = self.above_accuracy(body);
        let (Some((_, detail)), 1..) = (&self.detail, section.len()) else {
            return canvas.paragraph(split_top(body, 3).1, "  ", &section.heading(cx), Tone::Dim);
        };
        canvas.text(body, 2, &format!(" {}", section.heading(cx)), Tone::Dim);
        canvas.list(&self.cursors[self.shown], Focus::Here, |at| {
            section.row(at, body.width.into(), cx)
        });

        let (rule, below) = split_top(areas(body).1, 1);
        canvas.row(rule, 0, Row::of("─".repeat(rule.width.into()), Tone::Dim));
        canvas.paragraph(below, " ", detail, Tone::Plain);
    }

    fn runs_in_view(&self, _: &Context) -> Vec<RunIndex> {
        let rows = self.cursors[self.shown]
            .visible()
            .filter(|&at| at < self.section().len());
        rows.flat_map(|at| self.section().runs_named(at)).collect()
    }

    fn hints(&self, _: &Context) -> Vec<Hint> {
        let next = ["notes", "modes", "groups"][self.shown];
        [vec![(Action::NextPane, next)], self.section().hints()].concat()
    }

    fn focused_text(&self, _: &Context) -> String {
        self.detail
            .as_ref()
            .map_or(String::new(), |(_, detail)| detail.clone())
    }
}
