//! The explorer's state, and how messages and keys reach the part of it that they are for.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::{Position, Rect};

use super::Message;
use super::action::{Action, Screen};
use super::keymap::{Key, Keymap, Lookup};
use super::ledger::Ledger;
use super::overlay::Overlay;
use super::playlist::Playlist;
use super::review::Review;
use super::screens::{AgreementScreen, MetricsScreen, RunsScreen, TasksScreen};
use super::theme::{Theme, Tone};
use crate::catalog::{Catalog, RunIndex};
use crate::model::{Problem, TaskKey};
use crate::query::{Mask, RunView};
use crate::queue::Sample;
use crate::ratings::Ratings;
use crate::store::Store;

pub struct Options {
    pub keymap: Keymap,
    pub theme: Theme,
    pub ascii: bool,
    pub mouse: bool,
    pub editor: String,
    pub store: Store,
    pub sample: Sample,
    pub filter: String,
    pub start: Start,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Start {
    Browse,
    Run(String),
    Queue { of_tasks: bool, blind: bool, hides_comparison: bool },
}

/// What only the main loop can do, since it has the terminal.
pub enum Effect {
    Quit,
    Copy(String),
    Redraw,
    Suspend,
    Edit(TaskKey, PathBuf),
}

pub struct App {
    pub options: Options,
    pub ratings: Arc<Ratings>,
    pub mask: Mask,
    /// The share that is done, until the first load has been linked.
    pub loading: Option<f64>,
    /// A newer load, kept back while a prompt or a note refers to this one.
    pub reloaded: Option<Ratings>,
    pub label_problems: Vec<Problem>,

    pub screen: Screen,
    /// Where Back leads.
    pub trail: Vec<Screen>,
    pub runs: RunsScreen,
    pub review: Option<Review>,
    pub tasks: TasksScreen,
    pub agreement: AgreementScreen,
    pub metrics: MetricsScreen,
    pub overlay: Option<Overlay>,
    pub playlist: Playlist,
    /// My queue, while another list is being gone through.
    pub paused_queue: Option<Playlist>,
    pub ledger: Ledger,

    pub status: Option<(String, Tone)>,
    pub pending_keys: Vec<Key>,
    /// Typed ahead of a list that is not ready, and so not yet safe to apply.
    held: VecDeque<Event>,
    pub area: Rect,
    pub messages: Sender<Message>,
    pub effects: Vec<Effect>,
    pub failure: Option<anyhow::Error>,
}

impl App {
    pub(super) fn new(options: Options, catalog: Catalog, messages: Sender<Message>) -> Self {
        let mask = match options.start {
            Start::Queue { of_tasks, blind, hides_comparison } => Mask {
                blind: blind && !of_tasks,
                blind_to_colleagues: blind,
                hides_comparison,
                ..Mask::default()
            },
            _ => Mask::default(),
        };
        Self {
            ratings: Arc::new(Ratings::new(catalog, options.store.reviewer, Vec::new())),
            ledger: Ledger::new(&options.store, &messages),
            options,
            mask,
            loading: Some(0.0),
            reloaded: None,
            label_problems: Vec::new(),
            screen: Screen::Runs,
            trail: Vec::new(),
            runs: RunsScreen::default(),
            review: None,
            tasks: TasksScreen::default(),
            agreement: AgreementScreen::default(),
            metrics: MetricsScreen::default(),
            overlay: None,
            playlist: Playlist::default(),
            paused_queue: None,
            status: None,
            pending_keys: Vec::new(),
            held: VecDeque::new(),
            area: Rect::default(),
            messages,
            effects: Vec::new(),
            failure: None,
        }
    }

    pub fn view(&self, run: RunIndex) -> RunView<'_> {
        RunView::new(&self.ratings, &self.mask, run)
    }

    pub fn say(&mut self, message: impl Into<String>) {
        self.status = Some((message.into(), Tone::Accent));
    }

    pub fn key_for(&self, action: Action) -> String {
        self.options.keymap.key(self.screen, action)
    }

    /// The key that picks the failure mode or reason with this index; past the ninth there is none.
    pub fn key_for_choice(&self, index: usize) -> String {
        let action = Action::ALL.iter().find(|action| action.choice() == Some(index));
        action.map_or(" ".into(), |&action| self.key_for(action))
    }

    /// Whether what a key would act on is still being worked out.
    pub fn is_waiting(&self) -> bool {
        match (self.loading, self.screen) {
            (Some(_), _) => {
                self.options.start != Start::Browse
                    || !self.options.filter.is_empty()
                    || self.runs.rows.is_empty()
            }
            (_, Screen::Runs) => self.runs.searching.is_some() && self.runs.rows.is_empty(),
            (_, Screen::Review) => false,
            (_, Screen::Tasks) => self.tasks.is_computing && self.tasks.page.is_none(),
            (_, Screen::Agreement) => self.agreement.is_computing,
            (_, Screen::Metrics) => self.metrics.is_computing,
        }
    }

    pub(super) fn handle(&mut self, message: Message) {
        match message {
            Message::End => self.effects.push(Effect::Quit),
            Message::Update(update) => update(self),
            Message::Input(Event::Resize(..)) => {}
            Message::Input(Event::Key(KeyEvent {
                code: KeyCode::Char('c'),
                modifiers: KeyModifiers::CONTROL,
                ..
            })) if !self.is_in_sequence() => self.effects.push(Effect::Quit),
            Message::Input(Event::Key(key))
                if self.is_waiting()
                    && self.held.is_empty()
                    && self.overlay.is_none()
                    && self.leaves(key) =>
            {
                self.press(key)
            }
            Message::Input(event) => self.held.push_back(event),
        }
        self.catch_up();
    }

    /// Applies what was typed, as far as that is safe yet.
    pub(super) fn catch_up(&mut self) {
        while self.effects.is_empty() && (!self.is_waiting() || self.overlay.is_some()) {
            self.apply_reload();
            let Some(event) = self.held.pop_front() else { break };
            // Movement and clicks depend on the layout, which a burst of keys may have changed undrawn.
            self.lay_out(self.area);
            match event {
                _ if self.overlay.is_some() => self.overlay_event(&event),
                Event::Key(key) => self.press(key),
                Event::Mouse(mouse) => self.point(mouse),
                Event::Paste(_) => self.say("Pasted text goes only into a note or a prompt."),
                _ => {}
            }
        }
        self.apply_reload();
    }

    fn is_in_sequence(&self) -> bool {
        !self.pending_keys.is_empty()
    }

    /// Keys that get away from a wait are never held back by it.
    fn leaves(&self, key: KeyEvent) -> bool {
        matches!(
            self.options.keymap.lookup(self.screen, &[key.into()]),
            Lookup::Action(Action::Quit | Action::Back)
        )
    }

    fn press(&mut self, key: KeyEvent) {
        self.status = None;
        self.pending_keys.push(key.into());
        match self.options.keymap.lookup(self.screen, &self.pending_keys) {
            Lookup::Pending => {}
            Lookup::Unbound => self.pending_keys.clear(),
            Lookup::Action(action) => {
                self.pending_keys.clear();
                self.act(action);
            }
        }
    }

    fn point(&mut self, mouse: MouseEvent) {
        let point = Position::new(mouse.column, mouse.row);
        let wheel = match mouse.kind {
            MouseEventKind::ScrollDown => Action::Down,
            MouseEventKind::ScrollUp => Action::Up,
            MouseEventKind::Down(MouseButton::Left) => return self.click(point),
            _ => return,
        };
        if let Some(review) = self.review.as_mut().filter(|_| self.screen == Screen::Review) {
            review.focus_at(point);
        }
        self.act(wheel);
    }

    /// A first click selects a row, and a second opens it.
    fn click(&mut self, point: Position) {
        let again = match self.screen {
            _ if point.y == 0 => {
                return self.tab_at(point.x).into_iter().for_each(|screen| self.show(screen));
            }
            Screen::Runs => self.runs.cursor.click(point),
            Screen::Review => self.review.as_mut().and_then(|review| review.click(point)),
            Screen::Tasks => self
                .tasks
                .page
                .as_mut()
                .map_or(&mut self.tasks.cursor, |page| &mut page.reader.cursor)
                .click(point),
            Screen::Agreement => self.agreement.cursor.click(point),
            Screen::Metrics => self.metrics.cursor.click(point),
        };
        if again == Some(true) {
            self.act(Action::Open);
        }
    }

    pub fn act(&mut self, action: Action) {
        self.attempt(|app| app.perform(action));
    }

    /// Runs a change, and shows in the footer why it could not be made.
    pub fn attempt(&mut self, change: impl FnOnce(&mut Self) -> anyhow::Result<()>) {
        if let Err(error) = change(self) {
            self.status = Some((format!("{error:#}"), Tone::Warn));
        }
    }
}
