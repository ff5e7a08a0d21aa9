//! The list of tasks, with each system's runs of them.

mod grid;

use std::collections::HashMap;

use anyhow::Result;
use ratatui::layout::{Position, Rect};
use runjury_core::{Audit, AuditTasks, Dependency, IndexChanges, Item, ItemKind, RunIndex, Sort};
use runjury_model::{Name, TaskKey, text};

use self::grid::Grid;
use super::task::label_task;
use crate::tui::action::Action;
use crate::tui::job::Job;
use crate::tui::screen::{AfterReload, Context, Hint, Readiness, Reply, Screen, Setting};
use crate::tui::theme::Tone;
use crate::tui::widgets::{Canvas, Click, Cursor, Focus, Row, split_top};

const EVIDENCE_LINES: u16 = 6;
/// The default order of audits: the highest score first.
const BY_SCORE: &str = "-score";

/// The audited tasks that the filter keeps.
#[derive(Default)]
pub struct TasksScreen {
    auditing: Job<Vec<Audit>>,
    rows: Vec<Audit>,
    /// Each suite's systems, those with the most runs first.
    systems: HashMap<Name, Vec<String>>,
    cursor: Cursor,
    /// The focused system, unless the task itself is focused.
    column: Option<usize>,
    sort: Option<Sort>,
    /// The task to put the cursor on once it is listed.
    pending_focus: Option<TaskKey>,
    /// The task whose page was open when this screen was last entered.
    opened: Option<Item>,
}

impl TasksScreen {
    fn focused(&self) -> Option<&Audit> {
        self.rows.get(self.cursor.at)
    }

    /// The systems of the focused task's suite, which are the grid's columns.
    fn systems(&self) -> &[String] {
        self.focused()
            .and_then(|audit| self.systems.get(&audit.key.suite))
            .map_or(&[], Vec::as_slice)
    }

    fn focused_system(&self) -> Option<&String> {
        self.systems().get(self.column?)
    }

    /// Empties the list, remembering the focused task for later unless it is the first.
    fn clear(&mut self) {
        if self.cursor.at > 0 {
            self.pending_focus = self.pending_focus.or(self.focused().map(|audit| audit.key));
        }
        self.rows.clear();
        self.cursor.at = 0;
    }

    fn apply_pending_focus(&mut self) {
        if !self.rows.is_empty()
            && let Some(key) = self.pending_focus.take()
        {
            let listed = self.rows.iter().position(|audit| audit.key == key);
            self.cursor.at = listed.unwrap_or(self.cursor.at);
        }
    }

    fn sort_by(&mut self, sort: Sort) {
        self.sort = Some(sort);
        self.cursor.at = 0;
        self.auditing.invalidate();
    }

    fn open(&self, audit: &Audit, action: Action, cx: &Context) -> Reply {
        match self.focused_system() {
            Some(system) if action == Action::Open => Reply::ShowRuns {
                title: format!("{} by {system}", cx.session.task(audit.key).name()),
                runs: grid::trials_of(audit, system, &cx.session)
                    .iter()
                    .map(|trial| trial.run)
                    .collect(),
            },
            _ => Reply::Browse {
                items: self
                    .rows
                    .iter()
                    .map(|audit| Item::Task(audit.key))
                    .collect(),
                from: Item::Task(audit.key),
            },
        }
    }

    fn heading(&self, cx: &Context) -> Row {
        let flagged = self
            .rows
            .iter()
            .filter(|audit| !audit.flags.is_empty())
            .count();
        let mut order = self
            .sort
            .as_ref()
            .map_or("the most suspect first".into(), |sort| {
                format!("by {}", sort.field)
            });
        if self.rows.iter().any(|audit| audit.change.is_some()) {
            order = format!(
                "{} · {order}",
                runjury_core::report::tasks::change_summary(&self.rows)
            );
        }
        let tasks = text::count(self.rows.len(), "task");
        Row::of(format!("{tasks} · {flagged} flagged"), Tone::Strong)
            .put(format!(" · {order}{}", super::blind_caption(cx)), Tone::Dim)
    }

    fn draw_evidence(&self, audit: &Audit, canvas: &mut Canvas<'_>, area: Rect, cx: &Context) {
        let mut title = cx.session.task(audit.key).name().to_string();
        if let Some(system) = self.focused_system() {
            title += &format!(" · {system}");
        }
        canvas.rule(area, Row::of(title, Tone::Strong));
        let mut rows = Vec::new();
        if let Some(headline) = cx.session.task(audit.key).headline() {
            rows.push(Row::of(format!(" {headline}"), Tone::Plain));
        }
        for reason in &audit.score.reasons {
            rows.push(Row::of(format!("   {reason}"), Tone::Dim));
        }
        for flag in &audit.flags {
            rows.push(Row::of(" ⚑ ", Tone::Warn).put(flag.text(), Tone::Plain));
        }
        canvas.rows(split_top(area, 1).1, rows);
    }
}

impl Screen for TasksScreen {
    fn enter(&mut self, cx: &mut Context) -> Result<()> {
        let opened = cx.session.navigation().last_opened(ItemKind::Task);
        if std::mem::replace(&mut self.opened, opened) != opened {
            self.pending_focus = opened.and_then(Item::task);
            self.apply_pending_focus();
        }
        Ok(cx.session.revealer().disclose_all(ItemKind::Run)?)
    }

    fn update(&mut self, cx: &mut Context) -> Result<Reply> {
        let now = cx.session.generation(Dependency::RunLabels);
        if cx.session.input().is_linked() && self.auditing.needs_run(now) {
            if !self.auditing.is_result_valid(now) {
                self.clear();
            }
            let request = AuditTasks {
                rater: None,
                sort: self.sort.clone(),
            };
            self.auditing
                .ask(now, cx.session.snapshot(), &cx.waker, request);
        }
        while let Some(rows) = self.auditing.take() {
            self.clear();
            self.systems = grid::systems_by_suite(&rows, &cx.session);
            self.rows = rows;
            self.apply_pending_focus();
        }
        Ok(Reply::Done)
    }

    fn readiness(&self) -> Readiness {
        self.auditing.readiness()
    }

    fn progress(&self, _: &Context) -> String {
        "Reading every run…".into()
    }

    fn follow(&mut self, _: &IndexChanges) -> AfterReload {
        self.clear();
        self.auditing.invalidate();
        AfterReload::Stays
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> Result<Reply> {
        match action {
            Action::Search => return Ok(super::ask_filter(ItemKind::Task, cx)),
            Action::Sort => return Ok(super::ask_sort(ItemKind::Task, cx)),
            Action::Back if !cx.session.filter().source().is_empty() => {
                return Ok(Reply::Filter {
                    source: String::new(),
                    of: ItemKind::Task,
                });
            }
            Action::ReverseSort => {
                let sort = self.sort.take().unwrap_or(BY_SCORE.into());
                self.sort_by(Sort {
                    descending: !sort.descending,
                    ..sort
                });
            }
            Action::Left => self.column = self.column.and_then(|column| column.checked_sub(1)),
            Action::Right => self.column = Some(self.column.map_or(0, |column| column + 1)),
            _ if self.cursor.follow(action, self.rows.len()) => {}
            _ => {
                return match (self.focused(), action) {
                    (None, _) => Ok(Reply::Unhandled),
                    (Some(audit), Action::Open | Action::OpenTask) => {
                        Ok(self.open(audit, action, cx))
                    }
                    (Some(audit), _) => label_task(audit.key, action, cx),
                };
            }
        }
        Ok(Reply::Done)
    }

    fn set(&mut self, setting: Setting, _: &mut Context) -> Result<Reply> {
        if let Setting::Sort(field) = setting {
            let descending = field == "score";
            self.sort_by(Sort { field, descending });
        }
        Ok(Reply::Done)
    }

    fn click(&mut self, point: Position) -> Click {
        self.cursor.click(point)
    }

    fn lay_out(&mut self, body: Rect, _: &Context) {
        let (_, list) = split_top(body, 2);
        let most = list
            .height
            .saturating_sub(EVIDENCE_LINES)
            .max(list.height / 2);
        let needed = self.rows.len().min(500) as u16 + 1;
        self.cursor
            .fit(split_top(list, most.min(needed)).0, self.rows.len());
        self.column = self.column.min(self.systems().len().checked_sub(1));
    }

    fn draw(&self, canvas: &mut Canvas<'_>, body: Rect, cx: &Context) {
        canvas.rule(body, self.heading(cx));
        let width = usize::from(body.width).saturating_sub(1);
        let grid = Grid::new(&self.rows, self.systems(), self.column, width, &cx.session);
        canvas.row(body, 1, Row::of("  ", Tone::Plain).join(grid.header()));
        canvas.list(&self.cursor, Focus::when(self.column.is_none()), |at| {
            let (pointer, column) = if at == self.cursor.at {
                ("▶ ", self.column)
            } else {
                ("  ", None)
            };
            Row::of(pointer, Tone::Accent).join(grid.row(&self.rows[at], column))
        });
        if let Some(audit) = self.focused() {
            let below = split_top(body, 2 + self.cursor.area.height).1;
            self.draw_evidence(audit, canvas, below, cx);
        }
    }

    fn runs_in_view(&self, _: &Context) -> Vec<RunIndex> {
        let audits = self.rows.get(self.cursor.visible()).unwrap_or_default();
        audits
            .iter()
            .flat_map(|audit| &audit.runs)
            .map(|trial| trial.run)
            .collect()
    }

    fn hints(&self, _: &Context) -> Vec<Hint> {
        use Action::{Accept, Open, Reject, Revise, Right, Search, Sort};
        vec![
            (Open, "open"),
            (Right, "models"),
            (Accept, "accept"),
            (Revise, "revise"),
            (Reject, "reject"),
            (Search, "filter"),
            (Sort, "sort"),
        ]
    }

    fn focused_text(&self, cx: &Context) -> String {
        self.focused().map_or(String::new(), |audit| {
            cx.session.task(audit.key).name().to_string()
        })
    }
}
