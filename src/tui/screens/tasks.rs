//! The grid of tasks by systems, and the keys that give a task its verdict.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use ratatui::layout::Rect;

use super::task_page::TaskPage;
use crate::audit::{Audit, Auditor, Flag, TaskView};
use crate::model::{Name, TaskKey, question, verdict};
use crate::query::{Filter, Filterable, RunView, Sort};
use crate::ratings::{Item, Ratings};
use crate::store::Part;
use crate::text;
use crate::tui::action::Action;
use crate::tui::app::{App, Start};
use crate::tui::overlay::Choice;
use crate::tui::playlist::{Playlist, Purpose};
use crate::tui::theme::Tone;
use crate::tui::widgets::{Canvas, Cursor, Row, split_top};
use crate::tui::workers::Lane;

const EVIDENCE_LINES: u16 = 6;

pub struct TasksScreen {
    rows: Vec<Audit>,
    /// Each suite's systems, those with the most runs first.
    systems: HashMap<Name, Vec<String>>,
    pub cursor: Cursor,
    /// Zero for the task itself, and then the systems.
    column: usize,
    pub filter: Filter,
    sort: Option<Sort>,
    pub page: Option<TaskPage>,
    /// Edits that have not been accepted yet.
    pub drafts: HashMap<TaskKey, PathBuf>,
    pub is_outdated: bool,
    pub is_computing: bool,
    lane: Lane,
}

impl Default for TasksScreen {
    fn default() -> Self {
        let (rows, systems, cursor, filter, drafts, lane) = Default::default();
        Self {
            rows,
            systems,
            cursor,
            column: 0,
            filter,
            sort: None,
            page: None,
            drafts,
            is_outdated: true,
            is_computing: false,
            lane,
        }
    }
}

impl TasksScreen {
    pub fn focused(&self) -> Option<TaskKey> {
        self.page.as_ref().map(|page| page.key).or(self.rows.get(self.cursor.at).map(|audit| audit.key))
    }

    /// Suites have systems of their own, so the grid shows those of the focused task's.
    fn systems(&self) -> &[String] {
        self.focused().and_then(|key| self.systems.get(&key.suite)).map_or(&[], Vec::as_slice)
    }

    /// The one flag that takes all tasks to find, if the grid has been computed.
    pub fn duplicate_flag(&self, key: TaskKey) -> Option<&Flag> {
        self.rows
            .iter()
            .find(|audit| audit.key == key)?
            .flags
            .iter()
            .find(|flag| flag.kind == "duplicate_task")
    }

    pub fn set_rows(&mut self, rows: Vec<Audit>) {
        self.rows = rows;
    }

    /// The runs have new indexes, so none that was kept may be used.
    pub fn forget(&mut self) {
        self.lane.cancel();
        self.rows.iter_mut().for_each(|audit| audit.runs.clear());
        (self.is_outdated, self.is_computing) = (true, false);
    }

    pub fn lay_out(&mut self, body: Rect) {
        let list = split_top(body, 2).1;
        let most = list.height.saturating_sub(EVIDENCE_LINES).max(list.height / 2);
        self.cursor.fit(split_top(list, most.min(self.rows.len().min(500) as u16 + 1)).0, self.rows.len());
        self.column = self.column.min(self.systems().len());
        self.page.iter_mut().for_each(|page| page.reader.fit(split_top(body, 3).1));
    }
}

fn systems_by_suite(audits: &[Audit], ratings: &Ratings) -> HashMap<Name, Vec<String>> {
    let mut counts: HashMap<(Name, String), usize> = HashMap::new();
    for audit in audits {
        for &(run, _) in &audit.runs {
            *counts.entry((audit.key.suite, ratings.catalog.runs[run].head.system())).or_default() += 1;
        }
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    let mut systems: HashMap<Name, Vec<String>> = HashMap::new();
    counts.into_iter().for_each(|((suite, system), _)| systems.entry(suite).or_default().push(system));
    systems
}

impl App {
    pub fn compute_tasks(&mut self) {
        let (ratings, mask, screen) = (self.ratings.clone(), self.mask.clone(), &mut self.tasks);
        let (filter, sort, focused) =
            (screen.filter.clone(), screen.sort.clone(), screen.focused().filter(|_| screen.cursor.at > 0));
        (screen.is_outdated, screen.is_computing) = (false, true);
        screen.lane.start(&self.messages, move |reporter| {
            let mut rows =
                Auditor::new(&ratings, None, &|run| !RunView::new(&ratings, &mask, run).hidden).all();
            rows.retain(|audit| TaskView(&ratings, audit).matches(&filter));
            if let Some(sort) = sort {
                let mut order: Vec<_> = rows.iter().collect();
                sort.apply(&mut order, |audit| {
                    TaskView(&ratings, audit).values(&sort.field).into_iter().next()
                });
                rows = order.into_iter().cloned().collect();
            }
            let systems = systems_by_suite(&rows, &ratings);
            reporter.report(move |app| {
                let screen = &mut app.tasks;
                screen.cursor.at = rows.iter().position(|audit| Some(audit.key) == focused).unwrap_or(0);
                (screen.rows, screen.systems, screen.is_computing) = (rows, systems, false);
            });
        });
    }

    /// In a blind queue of tasks, colleagues' verdicts show only once mine is given.
    pub fn hides_colleagues(&self, key: TaskKey) -> bool {
        matches!(self.options.start, Start::Queue { blind: true, .. })
            && self.ratings.my_answer(Item::Task(key), question::TASK).is_none()
    }

    fn cell_runs(&self, audit: &Audit, system: &str) -> Vec<(usize, Option<bool>)> {
        audit
            .runs
            .iter()
            .copied()
            .filter(|&(run, _)| self.ratings.catalog.runs[run].head.system() == system)
            .collect()
    }

    pub fn on_tasks(&mut self, action: Action) -> Result<bool> {
        if self.tasks.page.is_some() && self.on_task_page(action)? {
            return Ok(true);
        }
        let screen = &mut self.tasks;
        match (action, screen.focused()) {
            (Action::Search, _) => self.prompt("filter", &self.tasks.filter.source.clone(), |app, typed| {
                app.tasks.filter = Filter::parse(typed, &TaskView::fields(&app.ratings))?;
                app.compute_tasks();
                Ok(())
            }),
            (Action::Sort | Action::ReverseSort, _) if screen.page.is_some() => {}
            (Action::Sort, _) => {
                let choice = |field: &'static str| {
                    Choice::new(field, "", move |app| {
                        (app.tasks.sort, app.tasks.cursor.at) =
                            (Some(Sort { field: field.into(), descending: field == "suspicion" }), 0);
                        app.compute_tasks();
                        Ok(())
                    })
                };
                self.pick("Sort by", TaskView::fields(&self.ratings).into_iter().map(choice).collect());
            }
            (Action::ReverseSort, _) => {
                screen.sort.get_or_insert(Sort { field: "suspicion".into(), descending: true }).descending ^=
                    true;
                screen.cursor.at = 0;
                self.compute_tasks();
            }
            (Action::Back, _) if !screen.filter.source.is_empty() => {
                screen.filter = Filter::default();
                self.compute_tasks();
            }
            (Action::Left, _) => screen.column = screen.column.saturating_sub(1),
            (Action::Right, _) => screen.column = (screen.column + 1).min(screen.systems().len()),
            (Action::Open, Some(key)) if screen.column > 0 => {
                let system = screen.systems()[screen.column - 1].clone();
                let runs = self.cell_runs(&self.tasks.rows[self.tasks.cursor.at], &system);
                self.show_runs(format!("{key} by {system}"), runs.into_iter().map(|(run, _)| run).collect())?;
            }
            (Action::Open | Action::OpenTask, Some(key)) => {
                let in_queue = self
                    .playlist
                    .items
                    .iter()
                    .position(|&item| item == Item::Task(key))
                    .filter(|_| matches!(self.playlist.purpose, Purpose::Queue { .. }));
                let listed =
                    Playlist::new(Purpose::Browse, screen.rows.iter().map(|audit| Item::Task(audit.key)));
                in_queue
                    .map(|at| self.go_to(at))
                    .unwrap_or_else(|| self.play(listed, self.tasks.cursor.at))?;
            }
            (_, Some(key)) if !screen.cursor.follow(action, screen.rows.len()) => {
                return self.judge_task(key, action);
            }
            (_, focused) => return Ok(focused.is_some()),
        }
        Ok(true)
    }

    fn toggle_reason(&mut self, item: Item, reason: Name) -> Result<()> {
        let slot = self.slot(&format!("{}{reason}", question::TASK_REASON), Part::Whole);
        self.set(item, slot, self.ratings.current(item, slot).value.is_none().then_some(verdict::YES))
    }

    fn judge_task(&mut self, key: TaskKey, action: Action) -> Result<bool> {
        let (item, slot) = (Item::Task(key), self.slot(question::TASK, Part::Whole));
        let reasons = self.ratings.catalog.settings.codebook.task_reasons.clone();
        match (action, action.choice()) {
            (Action::Accept | Action::Revise | Action::Reject, _) => self.rule(item, slot, action.name())?,
            (_, Some(index)) => self
                .toggle_reason(item, *reasons.get(index).context("There is no reason with that number.")?)?,
            (Action::Choices, _) => self.pick(
                "Toggle a reason",
                reasons
                    .into_iter()
                    .map(|reason| Choice::new(reason, "", move |app| app.toggle_reason(item, reason)))
                    .collect(),
            ),
            (Action::Edit, _) => self.start_edit(key)?,
            (Action::AcceptProposal, _) => self.choose_proposal(key)?,
            _ => return self.label(item, slot, action),
        }
        Ok(true)
    }

    pub fn select_task(&mut self, key: TaskKey) {
        self.tasks.cursor.at =
            self.tasks.rows.iter().position(|audit| audit.key == key).unwrap_or(self.tasks.cursor.at);
    }

    pub fn draw_tasks(&self, canvas: &mut Canvas<'_>, body: Rect) {
        let screen = &self.tasks;
        if let Some(page) = &screen.page {
            return self.draw_task_page(page, canvas, body);
        }
        let flagged = screen.rows.iter().filter(|audit| !audit.flags.is_empty()).count();
        let title = if screen.is_computing {
            "reading every run…".into()
        } else {
            format!("{} · {flagged} flagged", text::count(screen.rows.len(), "task"))
        };
        let order =
            screen.sort.as_ref().map_or("the most suspect first".into(), |sort| format!("by {}", sort.field));
        canvas.rule(
            body,
            Row::of(title, Tone::Strong)
                .put(format!(" · {order}"), Tone::Dim)
                .put(format!(" {}", screen.filter.source).trim_end(), Tone::Accent),
        );

        let width = usize::from(body.width);
        let (systems, has_suites) = (screen.systems(), screen.systems.len() > 1);
        let name = |audit: &Audit| if has_suites { audit.key.to_string() } else { audit.key.id.to_string() };
        let widest = screen.rows.iter().take(500).map(|audit| text::width(&name(audit))).max();
        let name_width = widest.unwrap_or(0).clamp(4, (width / 4).max(4));
        let room = width.saturating_sub(name_width + 22 + width / 8);
        let widest = systems.iter().map(|system| text::width(system)).max();
        let cell_width =
            widest.unwrap_or(0).clamp(6, (room / systems.len().clamp(1, 6)).saturating_sub(2).max(6));
        let fitting = (room / (cell_width + 2)).max(1);
        let columns = || systems.iter().zip(1..).skip(screen.column.saturating_sub(fitting)).take(fitting);
        let titles =
            Row::of("  ", Tone::Plain).cell("task", name_width, Tone::Dim).cell("passed", 7, Tone::Dim);
        let heading = columns()
            .fold(titles, |row, (system, _)| row.put(" ", Tone::Plain).name(system, cell_width, Tone::Dim));
        let more = if systems.len() > fitting { "→" } else { " " };
        canvas.row(body, 1, heading.put(format!("{more}verdict  flags"), Tone::Dim));
        canvas.list(&screen.cursor, screen.column == 0, |at| {
            let (audit, is_current) = (&screen.rows[at], at == screen.cursor.at);
            let rated = audit.runs.iter().filter(|(_, passed)| passed.is_some()).count();
            let mut row = Row::of(if is_current { "▶ " } else { "  " }, Tone::Accent)
                .name(name(audit), name_width, Tone::Plain)
                .cell(
                    if rated > 0 { format!("{}/{rated}", audit.passed()) } else { String::new() },
                    7,
                    Tone::Plain,
                );
            for (system, column) in columns() {
                let (runs, is_focused) =
                    (self.cell_runs(audit, system), is_current && column == screen.column);
                let passed = runs.iter().filter(|(_, passed)| *passed == Some(true)).count();
                let glyph = |row: Row, (_, passed): &(usize, Option<bool>)| {
                    let (glyph, tone) = Tone::of_verdict(passed.map_or("", verdict::of));
                    row.put(glyph, tone)
                };
                let trials = if runs.len() <= cell_width {
                    runs.iter().fold(Row::default(), glyph)
                } else {
                    Row::of(format!("{passed}/{}", runs.len()), Tone::Plain)
                };
                let (open, close) = if is_focused { ("[", "]") } else { (" ", " ") };
                row = row.put(open, Tone::Accent).join(trials.sized(cell_width)).put(close, Tone::Accent);
            }
            let agreed = self.ratings.task_verdict(audit.key).filter(|_| !self.hides_colleagues(audit.key));
            let verdict =
                self.ratings.my_answer(Item::Task(audit.key), question::TASK).or(agreed).unwrap_or_default();
            row.put(" ", Tone::Plain)
                .cell(verdict, 8, Tone::of_verdict(&verdict).1)
                .put(audit.kinds().join(" "), Tone::Warn)
        });
        let below = split_top(body, 2 + screen.cursor.area.height).1;
        if let Some(audit) = screen.rows.get(screen.cursor.at) {
            let system = screen
                .column
                .checked_sub(1)
                .map(|column| format!(" · {}", screen.systems()[column]))
                .unwrap_or_default();
            canvas.rule(below, Row::of(format!("{}{system}", audit.key), Tone::Strong));
            let headline = self
                .ratings
                .catalog
                .task(audit.key)
                .map(|task| Row::of(format!(" {}", task.headline), Tone::Plain));
            let flags =
                audit.flags.iter().map(|flag| Row::of(" ⚑ ", Tone::Warn).put(flag.text(), Tone::Plain));
            canvas.rows(split_top(below, 1).1, headline.into_iter().chain(flags));
        }
    }
}
