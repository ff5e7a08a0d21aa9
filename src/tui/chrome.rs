//! The frame around every screen: tabs above, hints and the state of saving below.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::action::{Action, Screen};
use super::app::App;
use super::playlist::Purpose;
use super::theme::{self, Tone};
use super::widgets::{Canvas, Row, split_top};
use crate::model::Severity;
use crate::text;

impl App {
    fn body(&self) -> Rect {
        split_top(split_top(self.area, 1).1, self.area.height.saturating_sub(2)).0
    }

    /// Everything that depends on the window's size is settled here, so that drawing only reads.
    pub fn lay_out(&mut self, area: Rect) {
        self.area = area;
        let body = self.body();
        match self.screen {
            Screen::Runs => self.runs.lay_out(body),
            Screen::Review => self.lay_out_review(body),
            Screen::Tasks => self.tasks.lay_out(body),
            Screen::Agreement => self.agreement.lay_out(body),
            Screen::Metrics => self.metrics.lay_out(body),
        }
        self.overlay.iter_mut().for_each(|overlay| overlay.lay_out(area));
    }

    pub fn draw(&self, buffer: &mut Buffer) {
        let (canvas, body) = (&mut Canvas { buffer, theme: self.options.theme }, self.body());
        canvas.row(self.area, 0, self.header());
        match self.screen {
            Screen::Runs => self.draw_runs(canvas, body),
            Screen::Review => self.draw_review(canvas),
            _ if self.loading.is_some() => {
                canvas.row(body, 1, Row::of("  The figures wait until all runs are loaded.", Tone::Dim))
            }
            Screen::Tasks => self.draw_tasks(canvas, body),
            Screen::Agreement => self.draw_agreement(canvas, body),
            Screen::Metrics => self.draw_metrics(canvas, body),
        }
        self.draw_footer(canvas);
        self.overlay.iter().for_each(|overlay| overlay.draw(canvas));
        if self.options.ascii {
            theme::to_ascii(buffer);
        }
    }

    pub fn tab_at(&self, column: u16) -> Option<Screen> {
        let mut end = 0;
        Screen::ALL.into_iter().find(|screen| {
            end += screen.title().len() + 2;
            usize::from(column) < end
        })
    }

    fn header(&self) -> Row {
        let tab = |row: Row, screen: Screen| {
            if screen == self.screen {
                row.put(format!("[{}]", screen.title()), Tone::Strong)
            } else {
                row.put(format!(" {} ", screen.title()), Tone::Dim)
            }
        };
        let tabs = Screen::ALL.into_iter().fold(Row::default(), tab);
        let (playlist, progress) = (&self.playlist, &self.playlist.progress);
        let place = match (self.loading, playlist.purpose) {
            (Some(share), _) => {
                format!("loading {:·<10} {:.0}%", "█".repeat((share * 10.0) as usize), share * 100.0)
            }
            _ if self.item().is_none() || playlist.items.get(playlist.at).copied() != self.item() => {
                String::new()
            }
            (_, Purpose::Queue { .. }) => {
                let pace = progress
                    .seconds_each
                    .map(|each| format!(" · {} each", text::duration(each)))
                    .unwrap_or_default();
                format!("{}/{} done{pace}", progress.done, progress.total)
            }
            (_, purpose) => format!(
                "{}{}/{}",
                if purpose == Purpose::Browse { "" } else { "ruling " },
                playlist.at + 1,
                playlist.items.len()
            ),
        };
        let room = usize::from(self.area.width).saturating_sub(tabs.width() + text::width(&place) + 3);
        let open = self.review.as_ref().filter(|_| self.screen == Screen::Review);
        let title = open.map(|review| self.run_title(review.index, room)).unwrap_or_default();
        let right = Row::of(title, Tone::Plain).put(format!("  {place}"), Tone::Accent);
        tabs.spread(right, self.area.width.into())
    }

    fn run_title(&self, run: usize, room: usize) -> String {
        let view = self.view(run);
        let (system, trial) =
            view.open().map_or(("blind".into(), None), |run| (run.head.system(), run.head.trial));
        let titled = |room_each: usize, trial_word: &str| {
            let names = [view.task().id.as_str(), &system]
                .map(|name| text::fit_name(&text::clean_line(name, 200), room_each));
            let parts = names.into_iter().chain(trial.map(|trial| format!("{trial_word}{trial}")));
            parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
        };
        let shorter = (0..room).rev().map(|room_each| titled(room_each, "#"));
        std::iter::once(titled(room, "trial "))
            .chain(shorter)
            .find(|title| text::width(title) <= room)
            .unwrap_or_default()
    }

    fn hints(&self) -> Vec<(Action, &'static str)> {
        use Action::*;
        match self.screen {
            Screen::Runs => vec![
                (Open, "open"),
                (Search, "filter"),
                (Sort, "sort"),
                (NextScreen, "next screen"),
                (Quit, "quit"),
            ],
            Screen::Review => self.review_hints(),
            Screen::Tasks if self.tasks.page.is_some() => {
                vec![
                    (Accept, "accept"),
                    (Revise, "revise"),
                    (Reject, "reject"),
                    (Choices, "reasons"),
                    (Edit, "edit"),
                    (Answer, "rate"),
                    (Note, "note"),
                    (MarkWrong, "wrong"),
                    (NextItem, "next"),
                ]
            }
            Screen::Tasks => vec![
                (Open, "open"),
                (Right, "models"),
                (Accept, "accept"),
                (Revise, "revise"),
                (Reject, "reject"),
                (Search, "filter"),
                (Sort, "sort"),
            ],
            Screen::Agreement => {
                vec![
                    (NextPane, "table"),
                    (Open, "runs"),
                    (Disagreements, "adjudicate"),
                    (Expand, "all figures"),
                    (BreakDown, "by field"),
                    (Compare, "two judges"),
                    (Export, "export"),
                ]
            }
            Screen::Metrics => vec![
                (Open, "runs"),
                (BreakDown, "by field"),
                (Rater, "rater"),
                (Compare, "compare"),
                (Expand, "all figures"),
                (NextPane, "modes"),
                (Export, "export"),
            ],
        }
    }

    fn draw_footer(&self, canvas: &mut Canvas<'_>) {
        let (width, ledger) = (usize::from(self.area.width), &self.ledger);
        let problems = || self.ratings.catalog.problems.iter().chain(&self.label_problems);
        let tone = if problems().any(|problem| problem.severity > Severity::Warning) {
            Tone::Bad
        } else {
            Tone::Warn
        };
        let state = match problems().count() {
            _ if ledger.has_labelled && ledger.error.is_some() => Row::of(" NOT SAVED", Tone::Bad),
            count @ 1.. if self.screen != Screen::Review => Row::of(
                format!(" {} {}", self.key_for(Action::Problems), text::count(count, "problem")),
                tone,
            ),
            _ if ledger.has_labelled => {
                Row::of(if ledger.unsaved > 0 { " saving" } else { " saved" }, Tone::Dim)
            }
            _ => Row::default(),
        };
        let failure = ledger
            .error
            .as_ref()
            .filter(|_| ledger.has_labelled)
            .map(|error| (format!("Your labels are kept and will be retried: {error}"), Tone::Bad));
        let hint = |key: &str, name: &str| Row::of(key, Tone::Accent).put(format!(" {name}  "), Tone::Dim);
        let rows = if let Some((message, tone)) = failure.as_ref().or(self.status.as_ref()) {
            let message = text::clean_line(message, 400);
            text::wrap(&message, width.saturating_sub(state.width()).max(1))
                .into_iter()
                .take(3)
                .map(|range| Row::of(&message[range], *tone))
                .collect()
        } else if self.pending_keys.is_empty() {
            let help = hint(&self.key_for(Action::Help), "help");
            let room = width.saturating_sub(state.width() + help.width());
            let mut row = Row::default();
            for (action, name) in self.hints() {
                let keys = if action == Action::Choice1 {
                    let modes = self.ratings.catalog.settings.codebook.failure_modes.len();
                    format!("{}-{}", self.key_for(action), self.key_for_choice(modes.clamp(1, 9) - 1))
                } else {
                    self.key_for(action)
                };
                let next = hint(&keys, name);
                row = if row.width() + next.width() <= room { row.join(next) } else { row };
            }
            vec![row.join(help)]
        } else {
            let next = self.options.keymap.continuations(self.screen, &self.pending_keys);
            vec![next.iter().fold(Row::default(), |row, (keys, action)| {
                row.join(hint(keys, action.name().trim_start_matches("show_")))
            })]
        };
        let first = usize::from(self.area.height).saturating_sub(rows.len());
        let last = rows.len().saturating_sub(1);
        for (at, row) in rows.into_iter().enumerate() {
            canvas.row(
                self.area,
                first + at,
                if at == last { row.spread(state.clone(), width) } else { row },
            );
        }
    }
}
