//! The frame around every screen: the tabs above, and hints, messages and the state of saving below.

use ratatui::layout::{Position as Point, Rect};
use runjury_core::{Position, Saving};
use runjury_model::{Severity, text};

use super::action::{Action, Tab};
use super::keymap::Key;
use super::screen::{Context, Readiness, Screen};
use super::theme::Tone;
use super::widgets::{Canvas, Row, split_top};

/// A message in the footer, until the next key.
pub enum Status {
    Note(String),
    Warning(String),
}

/// The area between the header and the footer.
pub fn body(area: Rect) -> Rect {
    let (_, below) = split_top(area, 1);
    split_top(below, area.height.saturating_sub(2)).0
}

pub fn tab_at(point: Point) -> Option<Tab> {
    let mut end = 0;
    Tab::ALL.into_iter().find(|tab| {
        end += tab.title().len() + 2;
        point.y == 0 && usize::from(point.x) < end
    })
}

/// Draws the screen, or a message that says why it is not ready.
pub fn draw_body(
    screen: &dyn Screen,
    readiness: Readiness,
    canvas: &mut Canvas<'_>,
    area: Rect,
    cx: &Context,
) {
    let (message, tone) = match readiness {
        Readiness::Ready => return screen.draw(canvas, body(area), cx),
        Readiness::Loading => ("This waits until all runs are loaded.".into(), Tone::Dim),
        Readiness::Working => (screen.progress(cx), Tone::Dim),
        Readiness::Failed(why) => (why, Tone::Bad),
    };
    canvas.paragraph(split_top(body(area), 1).1, "  ", &message, tone);
}

/// The filter in force, which every screen shows.
fn filter_badge(room: usize, cx: &Context) -> Row {
    let filter = cx.session.filter().source();
    if filter.is_empty() {
        return Row::default();
    }
    Row::of(text::fit(&format!(" filter: {filter}"), room), Tone::Warn)
}

/// The top line: the tabs, the open item or the filter, and the progress.
pub struct Header<'a> {
    pub screen: &'a dyn Screen,
    pub position: Option<Position>,
    pub share_loaded: Option<f64>,
}

impl Header<'_> {
    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, cx: &Context) {
        let mut tabs = Row::default();
        for tab in Tab::ALL {
            tabs = if tab == cx.tab {
                tabs.put(format!("[{}]", tab.title()), Tone::Strong)
            } else {
                tabs.put(format!(" {} ", tab.title()), Tone::Dim)
            };
        }
        let width = usize::from(area.width);
        let place = self.place(width);
        let room = width.saturating_sub(tabs.width() + text::width(&place) + 3);
        // An open item's name takes this space, and the filter then moves to the footer.
        let about = match self.screen.item() {
            Some(_) => Row::of(self.screen.title(room, cx), Tone::Plain),
            None => filter_badge(room, cx),
        };
        let right = about.put(format!("  {place}"), Tone::Accent);
        canvas.row(area, 0, tabs.with_right_aligned(right, width));
    }

    fn place(&self, width: usize) -> String {
        if let Some(share) = self.share_loaded {
            let bar = "█".repeat((share * 10.0) as usize);
            return format!("loading {bar:·<10} {:.0}%", share * 100.0);
        }
        match &self.position {
            None => String::new(),
            Some(Position::Browsing { at, of }) => format!("{}/{of}", at + 1),
            Some(Position::Ruling { at, of }) => format!("ruling {}/{of}", at + 1),
            Some(Position::Queued(progress)) => {
                let done = format!("{}/{} done", progress.done, progress.total);
                match progress.seconds_each {
                    Some(each) if width >= 100 => format!("{done} · {} each", text::duration(each)),
                    _ => done,
                }
            }
        }
    }
}

/// The bottom line: hints or a message, and the save state. A long message may take up to three lines.
pub struct Footer<'a> {
    pub screen: &'a dyn Screen,
    pub status: Option<&'a Status>,
    pub pending_keys: &'a [Key],
    /// `None` until something is labelled.
    pub saving: Option<Saving<'a>>,
    pub problems: Vec<Severity>,
}

impl Footer<'_> {
    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, cx: &Context) {
        let width = usize::from(area.width);
        let mut state = self.state(cx);
        if self.screen.item().is_some() {
            state = filter_badge(width / 3, cx).join(state);
        }
        let mut rows = self.rows(width.saturating_sub(state.width()), cx);
        if let Some(last) = rows.pop() {
            rows.push(last.with_right_aligned(state, width));
        }
        let (_, bottom) = split_top(area, area.height.saturating_sub(rows.len() as u16));
        canvas.rows(bottom, rows);
    }

    fn state(&self, cx: &Context) -> Row {
        let worst = self.problems.iter().max();
        match (self.saving, worst) {
            (Some(Saving::Failing(_)), _) => Row::of(" NOT SAVED", Tone::Bad),
            (_, Some(&worst)) if self.screen.item().is_none() => {
                let tone = if worst > Severity::Warning {
                    Tone::Bad
                } else {
                    Tone::Warn
                };
                let problems = text::count(self.problems.len(), "problem");
                Row::of(format!(" {} {problems}", cx.key(Action::Problems)), tone)
            }
            (Some(Saving::UnderWay), _) => Row::of(" saving", Tone::Dim),
            (Some(Saving::Done), _) => Row::of(" saved", Tone::Dim),
            (None, _) => Row::default(),
        }
    }

    fn rows(&self, room: usize, cx: &Context) -> Vec<Row> {
        let (message, tone) = match (self.saving, self.status) {
            (Some(Saving::Failing(why)), _) => (
                format!("Your labels are kept and will be retried: {why}"),
                Tone::Bad,
            ),
            (_, Some(Status::Note(message))) => (message.clone(), Tone::Accent),
            (_, Some(Status::Warning(message))) => (message.clone(), Tone::Warn),
            (_, None) if self.pending_keys.is_empty() => return vec![self.hints(room, cx)],
            (_, None) => return vec![self.continuations(cx)],
        };
        let mut rows = Row::wrapped(&text::clean_line(&message, 400), room, tone);
        rows.truncate(3);
        rows
    }

    /// As many key hints as fit, always ending with the one for help.
    fn hints(&self, room: usize, cx: &Context) -> Row {
        let help = hint(&cx.key(Action::Help), "help");
        let mut row = Row::default();
        for (action, name) in self.screen.hints(cx) {
            let keys = match (action, cx.session.settings().codebook.failure_modes.len()) {
                (Action::Choice1, 0 | 1) => cx.key(Action::Choices),
                (Action::Choice1, modes) => {
                    format!("{}-{}", cx.key(action), cx.choice_key(modes.min(9) - 1))
                }
                _ => cx.key(action),
            };
            let next = hint(&keys, name);
            if row.width() + next.width() + help.width() <= room {
                row = row.join(next);
            }
        }
        row.join(help)
    }

    fn continuations(&self, cx: &Context) -> Row {
        let mut row = Row::default();
        for (keys, action) in cx.keymap.continuations(cx.tab, self.pending_keys) {
            row = row.join(hint(&keys, action.name().trim_start_matches("show_")));
        }
        row
    }
}

fn hint(keys: &str, name: &str) -> Row {
    Row::of(keys, Tone::Accent).put(format!(" {name}  "), Tone::Dim)
}
