//! The table of runs.

use anyhow::{Result, ensure};
use ratatui::layout::Rect;

use crate::catalog::RunIndex;
use crate::model::{RaterKind, question, verdict};
use crate::query::{self, Filter, Filterable, RunView, Sort};
use crate::ratings::Item;
use crate::text;
use crate::tui::action::{Action, Screen};
use crate::tui::app::App;
use crate::tui::overlay::Choice;
use crate::tui::playlist::{Playlist, Purpose};
use crate::tui::theme::Tone;
use crate::tui::widgets::{Canvas, Cursor, Row, split_top};
use crate::tui::workers::Lane;

/// The columns are sized to this many rows, spread over the list.
const MEASURED_ROWS: usize = 300;

#[derive(Default)]
pub struct RunsScreen {
    pub rows: Vec<RunIndex>,
    pub cursor: Cursor,
    pub filter: Filter,
    sort: Option<Sort>,
    /// The runs behind a figure on another screen, and what to call them.
    scope: Option<(String, Vec<RunIndex>)>,
    /// The share searched, while a listing is under way.
    pub searching: Option<f64>,
    /// The run to return the cursor to once it is listed.
    wanted: Option<RunIndex>,
    widths: Widths,
    lane: Lane,
}

#[derive(Clone, Copy, Default)]
struct Widths {
    suite: usize,
    task: usize,
    system: usize,
    has_judges: bool,
}

impl RunsScreen {
    pub fn focused(&self) -> Option<RunIndex> {
        self.rows.get(self.cursor.at).copied()
    }

    pub fn select(&mut self, run: RunIndex) {
        self.cursor.at = self.rows.iter().position(|&row| row == run).unwrap_or(self.cursor.at);
    }

    pub fn follow(&mut self, moved: &impl Fn(RunIndex) -> Option<RunIndex>) {
        self.wanted = self.focused().filter(|_| self.cursor.at > 0).and_then(moved);
        self.rows.clear();
        self.scope
            .iter_mut()
            .for_each(|(_, runs)| *runs = runs.iter().filter_map(|&run| moved(run)).collect());
    }

    pub fn lay_out(&mut self, body: Rect) {
        self.cursor.fit(split_top(body, 2).1, self.rows.len());
    }
}

/// The judges' verdicts on the outcome, or else how many of the checkpoints that they rated were met.
fn judged(view: RunView<'_>) -> String {
    let mut given = view.others();
    given.retain(|rating| rating.rater.kind == RaterKind::Judge && !rating.rater.is_stored());
    let outcomes: String = given
        .iter()
        .filter(|rating| rating.question == question::OUTCOME)
        .map(|rating| Tone::of_verdict(&rating.value).0)
        .collect();
    let scores = given.iter().filter_map(|rating| verdict::score(&rating.value));
    if outcomes.is_empty() {
        crate::stats::mean(scores).map(|mean| format!("{mean:.2}")).unwrap_or_default()
    } else {
        outcomes
    }
}

impl App {
    /// Shows the runs behind a figure.
    pub fn show_runs(&mut self, title: String, mut runs: Vec<RunIndex>) -> Result<()> {
        ensure!(!runs.is_empty(), "There are no runs behind this figure.");
        runs.sort_unstable();
        runs.dedup();
        self.show(Screen::Runs);
        (self.runs.scope, self.runs.filter) = (Some((title, runs)), Filter::default());
        self.list_runs();
        Ok(())
    }

    /// Lists the runs that have arrived since `first`, before linking. Text is searched only afterwards.
    pub fn list_arrivals(&mut self, first: RunIndex) {
        let fitting: Vec<_> = (first..self.ratings.catalog.runs.len())
            .filter(|&run| !self.runs.filter.has_text() && self.runs.filter.accepts(&self.view(run)))
            .collect();
        let is_first = self.runs.rows.len() < MEASURED_ROWS;
        self.runs.rows.extend(fitting);
        if is_first {
            self.measure_runs();
        }
    }

    pub fn list_runs(&mut self) {
        self.runs.rows.clear();
        if self.loading.is_some() {
            return self.list_arrivals(0);
        }
        let (ratings, mask, screen) = (self.ratings.clone(), self.mask.clone(), &mut self.runs);
        let (filter, sort, scope) = (screen.filter.clone(), screen.sort.clone(), screen.scope.clone());
        screen.searching = Some(0.0);
        screen.lane.start(&self.messages, move |reporter| {
            let runs = scope.map_or_else(|| query::all_runs(&ratings, &mask), |(_, runs)| runs);
            query::search(&ratings, &mask, runs, &filter, sort.as_ref(), |found, share| {
                reporter.report(move |app| {
                    let screen = &mut app.runs;
                    let is_first = screen.rows.len() < MEASURED_ROWS;
                    let wanted = found
                        .iter()
                        .position(|&run| Some(run) == screen.wanted)
                        .map(|at| screen.rows.len() + at);
                    screen.cursor.at =
                        wanted.unwrap_or(if screen.rows.is_empty() { 0 } else { screen.cursor.at });
                    screen.rows.extend(found);
                    screen.searching = (share < 1.0).then_some(share);
                    screen.wanted = screen.wanted.filter(|_| share < 1.0);
                    if is_first {
                        app.measure_runs();
                    }
                })
            });
        });
    }

    fn measure_runs(&mut self) {
        let views = || {
            self.runs.rows.iter().step_by(self.runs.rows.len() / MEASURED_ROWS + 1).map(|&run| self.view(run))
        };
        let widest = |text: &dyn Fn(RunView<'_>) -> String| {
            views().map(|view| text::width(&text(view))).max().unwrap_or(0)
        };
        let has_suites =
            views().any(|view| views().next().is_some_and(|first| first.task().suite != view.task().suite));
        self.runs.widths = Widths {
            suite: if has_suites { widest(&|view| view.task().suite.to_string()).max(5) } else { 0 },
            task: widest(&|view| view.task().id.to_string()).max(4),
            system: widest(&|view| view.open().map_or_else(|| view.id(), |run| run.head.system())).max(6),
            has_judges: views().any(|view| !judged(view).is_empty()),
        };
    }

    pub fn open_listed_run(&mut self) -> Result<()> {
        let focused = self.runs.focused().map(Item::Run);
        let in_queue = self
            .playlist
            .items
            .iter()
            .position(|&item| Some(item) == focused)
            .filter(|_| matches!(self.playlist.purpose, Purpose::Queue { .. }));
        match in_queue {
            Some(at) => self.go_to(at),
            None => self.play(
                Playlist::new(Purpose::Browse, self.runs.rows.iter().copied().map(Item::Run)),
                self.runs.cursor.at,
            ),
        }
    }

    pub fn on_runs(&mut self, action: Action) -> Result<bool> {
        match action {
            Action::Open => self.open_listed_run()?,
            Action::Search => self.prompt("filter", &self.runs.filter.source.clone(), |app, typed| {
                app.runs.filter = Filter::parse(typed, &query::run_fields(&app.ratings))?;
                app.list_runs();
                Ok(())
            }),
            Action::Sort => {
                let choice = |field: &'static str| {
                    Choice::new(field, "", move |app| {
                        app.runs.sort = Some(Sort { field: field.into(), descending: false });
                        app.list_runs();
                        Ok(())
                    })
                };
                self.pick("Sort by", query::run_fields(&self.ratings).into_iter().map(choice).collect());
            }
            Action::ReverseSort => {
                self.runs.sort.get_or_insert(Sort { field: "task".into(), descending: false }).descending ^=
                    true;
                self.list_runs();
            }
            Action::Back if self.runs.searching.is_some() && self.runs.filter.has_text() => {
                self.runs.lane.cancel();
                self.runs.searching = None;
                self.say("The search was stopped, so this list is incomplete.");
            }
            Action::Back if !self.runs.filter.source.is_empty() || self.runs.scope.is_some() => {
                let leaves_scope = std::mem::take(&mut self.runs.filter).source.is_empty()
                    && self.runs.scope.take().is_some();
                self.runs.wanted = self.runs.focused();
                self.list_runs();
                return Ok(!leaves_scope);
            }
            _ => return Ok(self.runs.cursor.follow(action, self.runs.rows.len())),
        }
        Ok(true)
    }

    pub fn draw_runs(&self, canvas: &mut Canvas<'_>, body: Rect) {
        let (screen, total) = (&self.runs, self.ratings.catalog.runs.len());
        let counted = if screen.rows.len() == total {
            text::count(total, "run")
        } else {
            format!("{} of {total} runs", screen.rows.len())
        };
        let about = [
            screen.scope.as_ref().map(|(title, _)| title.clone()),
            Some(screen.filter.source.clone()).filter(|source| !source.is_empty()),
            screen.sort.as_ref().map(|sort| {
                format!("by {}{}", sort.field, if sort.descending { ", largest first" } else { "" })
            }),
            screen
                .searching
                .filter(|_| screen.filter.has_text())
                .map(|share| format!("searched {:.0}%, {} stops", share * 100.0, self.key_for(Action::Back))),
            self.mask.blind.then(|| "blind until finished".into()),
        ];
        canvas.rule(
            body,
            about.into_iter().flatten().fold(Row::of(counted, Tone::Strong), |row, part| {
                row.put(" · ", Tone::Dim).put(part, Tone::Accent)
            }),
        );

        let Widths { mut suite, mut task, mut system, has_judges } = screen.widths;
        let judges = if has_judges { 6 } else { 0 };
        while suite + task + system + judges + 42 > body.width.into() && suite + task + system > 18 {
            [&mut suite, &mut task, &mut system]
                .into_iter()
                .max()
                .into_iter()
                .for_each(|widest| *widest -= 1);
        }
        let widths = [suite, task, system, 5, 7, 4, 7, judges, 10];
        let has_room = usize::from(body.width) > widths.iter().sum::<usize>() + 21;
        let line = |cells: [(String, Tone); 9], rest: &str| {
            cells
                .into_iter()
                .zip(widths)
                .fold(Row::of(" ", Tone::Plain), |row, ((text, tone), width)| row.name(text, width, tone))
                .put(if has_room { rest } else { "" }, Tone::Dim)
        };
        let titles = ["suite", "task", "system", "trial", "outcome", "plan", "calls", "judges", "label"];
        canvas.row(body, 1, line(titles.map(|title| (title.into(), Tone::Dim)), "instruction"));
        canvas.list(&screen.cursor, true, |at| {
            let view = self.view(screen.rows[at]);
            let verdict =
                |value: &str| (format!("{} {value}", Tone::of_verdict(value).0), Tone::of_verdict(value).1);
            let ((calls, failed), (rated, checkpoints)) = (view.calls(), view.progress());
            let (label, label_tone) = verdict(&view.label().unwrap_or_default());
            let progress = if view.has_stale_label() {
                "stale".into()
            } else if rated > 0 {
                format!("{rated}/{checkpoints}")
            } else {
                String::new()
            };
            let cells = [
                (view.task().suite.to_string(), Tone::Dim),
                (view.task().id.to_string(), Tone::Plain),
                (view.open().map_or_else(|| view.id(), |run| run.head.system()), Tone::Plain),
                (view.values("trial").concat(), Tone::Plain),
                verdict(&view.outcome().unwrap_or_default()),
                view.differences().map_or_else(Default::default, |rows| {
                    if rows == 0 { ("=".into(), Tone::Good) } else { (format!("≠ {rows}"), Tone::Warn) }
                }),
                (if failed > 0 { format!("{calls} ✗{failed}") } else { calls.to_string() }, Tone::Plain),
                (if has_judges { judged(view) } else { String::new() }, Tone::Plain),
                (format!("{label} {progress}"), label_tone),
            ];
            line(cells, &view.headline())
        });
        if screen.rows.is_empty() && self.loading.is_none() && screen.searching.is_none() {
            let advice = if total == 0 {
                "No runs were found in these files. Any that appear will show up here.".into()
            } else {
                format!("No run matches. {} clears the filter.", self.key_for(Action::Back))
            };
            canvas.row(body, 3, Row::of(format!("  {advice}"), Tone::Dim));
        }
    }
}
