//! The explorer's state, and how a key reaches the screen that it is for.

mod background;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use runjury_core::{
    Destination, Direction, Intent, Item, Move, OpenReason, Position as ListPosition, Queue, Saver,
    Session, Undone, Unfinished, Update,
};
use runjury_model::{Problem, TaskKey, text};

use super::action::{Action, Tab};
use super::chrome::{self, Footer, Header, Status};
use super::drafts::Drafts;
use super::feeds::Watchers;
use super::job::{Job, Waker};
use super::keymap::{Key, Lookup};
use super::options::Options;
use super::overlay::{Overlay, OverlayOutcome};
use super::routes::{Route, RoutedScreen, Routes};
use super::screen::{Context, Readiness, Reply};
use super::theme::{self, Glyphs};
use super::widgets::{Canvas, Click};
use super::{clipboard, pages, screens};

/// A side effect that needs the terminal, and so is carried out by the main loop.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Quit,
    Copy(String),
    Redraw,
    Suspend,
    Edit(TaskKey, PathBuf),
}

/// How far the explorer has got with what the command line asked for.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    Loading { share_done: f64 },
    Queueing,
    Open,
}

/// The explorer's state: session, screens, overlay, background work and status line. It has no domain logic.
pub struct App {
    options: Options,
    cx: Context,
    routes: Routes,
    overlay: Option<Overlay>,
    status: Option<Status>,
    area: Rect,
    phase: Phase,

    feeds: Watchers,
    queueing: Job<Queue>,
    saver: Saver,
    drafts: Drafts,
    /// A completed reload, deferred while an open overlay refers to the current data.
    deferred_reload: Option<Update>,
    problems: Vec<Problem>,

    /// The keys typed so far of an unfinished key sequence.
    pending_keys: Vec<Key>,
    /// Events typed ahead, buffered until the screen is ready for them.
    buffered_events: VecDeque<Event>,
    /// Whether the last action gave a label that advanced to the next item automatically.
    has_auto_advanced: bool,

    effects: Vec<Effect>,
    failure: Option<anyhow::Error>,
}

impl App {
    pub fn new(session: Session, options: Options, feeds: Watchers, waker: Waker) -> Self {
        let wakes = waker.clone();
        Self {
            saver: Saver::start(&session, move || wakes.wake()),
            problems: session.input().problems(),
            cx: Context {
                session,
                keymap: options.keymap.clone(),
                tab: Tab::Runs,
                waker,
                preferences: screens::Preferences::default(),
                invocation: options.invocation.clone(),
            },
            routes: screens::tabs(),
            overlay: None,
            status: None,
            area: Rect::default(),
            phase: Phase::Loading { share_done: 0.0 },
            feeds,
            queueing: Job::default(),
            drafts: Drafts::default(),
            deferred_reload: None,

            pending_keys: Vec::new(),
            buffered_events: VecDeque::new(),
            has_auto_advanced: false,
            effects: Vec::new(),
            failure: None,
            options,
        }
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    #[cfg(test)]
    pub fn session(&self) -> &Session {
        &self.cx.session
    }

    #[cfg(test)]
    pub fn keys_of(&self, action: Action) -> Vec<String> {
        self.cx.keymap.keys(self.cx.tab, action)
    }

    #[cfg(test)]
    pub fn is_saving(&self) -> bool {
        !self.saver.is_idle()
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    pub fn has_effects(&self) -> bool {
        !self.effects.is_empty()
    }

    /// Whether rows are streaming in, so that frames can wait a little.
    pub fn is_streaming(&self) -> bool {
        matches!(self.phase, Phase::Loading { .. }) && self.cx.session.input().runs().len() > 0
    }

    /// Saves everything, including a note that is being typed. Returns the problems in the input.
    pub fn close(mut self) -> Result<Vec<Problem>> {
        if let Some(overlay) = self.overlay.take() {
            self.attempt(|app| app.apply_reply(overlay.dismiss()));
        }
        self.saver.save(&mut self.cx.session);
        let ending = self.failure.map_or(Ok(self.problems), Err);
        // Freeing a large collection would take seconds, just before the process ends.
        std::mem::forget((self.cx, self.routes));
        self.saver.finish()?;
        ending
    }

    // Input

    pub fn handle(&mut self, event: Event) {
        match event {
            Event::Resize(..) => {}
            Event::Key(key) if is_interrupt(key) && self.pending_keys.is_empty() => {
                self.effects.push(Effect::Quit)
            }
            Event::Key(key) if self.bypasses_input_buffer(key) => self.press(key),
            event => self.buffered_events.push_back(event),
        }
        self.catch_up();
    }

    /// Applies background updates, then handles buffered events until one has to wait.
    pub fn catch_up(&mut self) {
        loop {
            self.update();
            if self.has_effects() || self.is_waiting() {
                return;
            }
            let Some(event) = self.buffered_events.pop_front() else {
                return;
            };
            // Movement and clicks depend on the layout, which earlier keys may have changed since the last frame.
            self.lay_out(self.area);
            match (self.overlay.take(), event) {
                (Some(overlay), event) => self.answer(overlay, &event),
                (None, Event::Key(key)) => self.press(key),
                (None, Event::Mouse(mouse)) => self.point(mouse),
                (None, Event::Paste(_)) => {
                    self.say("Pasted text goes only into a note or a prompt.")
                }
                (None, _) => {}
            }
        }
    }

    /// Whether input must be buffered, because the screen's content is still being computed.
    pub fn is_waiting(&self) -> bool {
        let is_starting = self.phase != Phase::Open && !self.options.lists_while_loading();
        self.overlay.is_none()
            && (is_starting || self.routes.top.screen.readiness() == Readiness::Working)
    }

    /// Whether a key is Quit or Back during a wait, and so is handled at once and not buffered.
    fn bypasses_input_buffer(&self, key: KeyEvent) -> bool {
        let lookup = self.cx.keymap.lookup(self.cx.tab, &[key.into()]);
        let escapes = match lookup {
            Lookup::Action(Action::Quit) => true,
            Lookup::Action(Action::Back) => self.phase == Phase::Open,
            _ => false,
        };
        escapes && self.is_waiting() && self.buffered_events.is_empty()
    }

    fn press(&mut self, key: KeyEvent) {
        self.status = None;
        self.pending_keys.push(key.into());
        match self.cx.keymap.lookup(self.cx.tab, &self.pending_keys) {
            Lookup::Pending => {}
            Lookup::Unbound => self.pending_keys.clear(),
            Lookup::Action(action) => {
                self.pending_keys.clear();
                self.attempt(|app| app.perform(action));
            }
        }
    }

    fn point(&mut self, mouse: MouseEvent) {
        let point = Position::new(mouse.column, mouse.row);
        let action = match mouse.kind {
            MouseEventKind::ScrollDown => Action::Down,
            MouseEventKind::ScrollUp => Action::Up,
            MouseEventKind::Down(MouseButton::Left) => return self.attempt(|app| app.click(point)),
            _ => return,
        };
        self.routes.top.screen.focus_pane_at(point);
        self.attempt(|app| app.perform(action));
    }

    /// A first click selects a row, and a second opens it.
    fn click(&mut self, point: Position) -> Result<()> {
        if let Some(tab) = chrome::tab_at(point) {
            return self.show(tab);
        }
        match self.routes.top.screen.click(point) {
            Click::Again => self.perform(Action::Open),
            Click::Moved | Click::Missed => Ok(()),
        }
    }

    fn answer(&mut self, mut overlay: Overlay, event: &Event) {
        match overlay.handle(event, &self.cx.keymap) {
            OverlayOutcome::StaysOpen => self.overlay = Some(overlay),
            OverlayOutcome::Dismissed => self.attempt(|app| app.apply_reply(overlay.dismiss())),
            OverlayOutcome::Submitted(reply) => {
                if let Err(error) = self.apply_reply(reply) {
                    match overlay.retry(&error) {
                        Some(overlay) => self.overlay = Some(overlay),
                        None => self.warn(format!("{error:#}")),
                    }
                }
            }
        }
    }

    // Actions and replies

    fn perform(&mut self, action: Action) -> Result<()> {
        // After an automatic advance, pressing Finish out of habit would skip an unseen item.
        if std::mem::take(&mut self.has_auto_advanced) && action == Action::Finish {
            self.say(format!(
                "This is already the next one. {} again skips it.",
                self.cx.key(action)
            ));
            return Ok(());
        }
        if action.works_on(self.cx.tab) {
            match self.routes.top.screen.act(action, &mut self.cx)? {
                Reply::Unhandled => {}
                reply => return self.apply_reply(reply),
            }
        }
        self.perform_global(action)
    }

    fn perform_global(&mut self, action: Action) -> Result<()> {
        if let Some(tab) = action.tab() {
            return self.show(tab);
        }
        match action {
            Action::NextScreen => self.show(self.next_tab(Tab::ALL.into_iter()))?,
            Action::PreviousScreen => self.show(self.next_tab(Tab::ALL.into_iter().rev()))?,
            Action::Back if self.routes.back() => self.enter_top_screen()?,
            Action::Undo => self.undo_or_redo(Direction::Undo)?,
            Action::Redo => self.undo_or_redo(Direction::Redo)?,
            Action::Copy => self.copy(&self.routes.top.screen.focused_text(&self.cx))?,
            Action::SaveText => {
                self.save_text(&self.routes.top.screen.focused_text(&self.cx), ".txt")?
            }
            Action::Problems => self.overlay = Some(pages::problems(&self.problems, &self.cx)),
            Action::Team => self.overlay = Some(pages::team(&self.cx)?),
            Action::Help => {
                let hints = self.routes.top.screen.hints(&self.cx);
                self.overlay = Some(pages::help(&hints, &self.cx));
            }
            Action::Palette => self.overlay = Some(pages::palette(&self.cx)),
            Action::Redraw => self.effects.push(Effect::Redraw),
            Action::Suspend => self.effects.push(Effect::Suspend),
            Action::Quit => self.effects.push(Effect::Quit),
            _ => {}
        }
        Ok(())
    }

    fn apply_reply(&mut self, reply: Reply) -> Result<()> {
        match reply {
            Reply::Done | Reply::Unhandled => {}
            Reply::Say(message) => self.say(message),
            Reply::Perform(action) => self.perform(action)?,
            Reply::Ask(overlay) => self.overlay = Some(overlay),
            Reply::Set(setting) => {
                let reply = self.routes.top.screen.set(setting, &mut self.cx)?;
                self.apply_reply(reply)?;
            }
            Reply::Filter { source, of } => self.cx.session.set_filter(&source, of)?,
            Reply::Label(item, intent) => self.label(item, intent)?,
            Reply::Change { change, done } => {
                self.cx.session.labeller().apply_all(change)?;
                self.say(format!("{done} {} undoes it.", self.cx.key(Action::Undo)));
            }
            Reply::AssignMode {
                choice,
                places,
                method,
            } => {
                let (mode, _) = self.cx.session.modes().resolve(&choice);
                let done = format!(
                    "\"{}\" is given at {}.",
                    mode.name,
                    text::count(places.len(), "place")
                );
                let change = self.cx.session.modes().tick_change(&choice, places, method);
                self.apply_reply(Reply::Change { change, done })?;
            }
            Reply::Go(routed) => self.go(routed)?,
            Reply::Open(item) => {
                self.open(self.cx.session.navigation().stop(item), OpenReason::ToView)?
            }
            Reply::Browse { items, from } => {
                self.cx.session.navigator().browse(items);
                self.open(self.cx.session.navigation().stop(from), OpenReason::ToView)?;
            }
            Reply::Adjudicate(dispute) => {
                let first = self.cx.session.navigator().adjudicate(dispute)?;
                self.open(first, OpenReason::ToView)?;
            }
            Reply::Move(way) => self.advance(way)?,
            Reply::ShowRuns { title, runs } => {
                self.go(screens::run_subset(title, runs, &self.cx)?)?
            }
            Reply::Edit(key) => {
                let draft = self.drafts.begin(key, &self.cx.session)?;
                self.effects.push(Effect::Edit(key, draft));
            }
            Reply::SideBySide(runs) => {
                let pair = screens::side_by_side(runs, &mut self.cx)?;
                self.go(pair)?;
            }
            Reply::Copy(text) => self.copy(&text)?,
            Reply::Export { text, ending } => {
                self.copy(&text)?;
                self.save_text(&text, ending)?;
            }
            Reply::Several(replies) => {
                for reply in replies {
                    self.apply_reply(reply)?;
                }
            }
        }
        Ok(())
    }

    // Labels

    fn label(&mut self, item: Item, intent: Intent) -> Result<()> {
        let is_correction = matches!(intent, Intent::Correct(_));
        let applied = self.cx.session.labeller().apply(item, intent)?;
        if is_correction && applied.is_change {
            let undo = self.cx.key(Action::Undo);
            self.say(format!(
                "The task is corrected for you, and colleagues see a proposal. {undo} undoes it."
            ));
        } else if is_correction {
            self.say("That changes nothing in the task.");
        }
        if applied.completes_item && self.item() == Some(item) {
            let before = self.cx.session.navigation().stop(item);
            self.advance(Move::NextOpen)?;
            self.has_auto_advanced = self
                .item()
                .is_some_and(|now| self.cx.session.navigation().stop(now) != before);
        }
        Ok(())
    }

    fn undo_or_redo(&mut self, direction: Direction) -> Result<()> {
        let Undone { item, what } = self.cx.session.labeller().undo_or_redo(direction)?;
        // A correction made from a run is visible in that run, so there is no need to open its task.
        let own_task = self
            .item()
            .and_then(Item::run)
            .map(|run| Item::Task(self.cx.session.view(run).task_key()));
        if let Some(item) = item
            && self.item() != Some(item)
            && own_task != Some(item)
        {
            self.open(
                self.cx.session.navigation().stop(item),
                OpenReason::ToCorrect,
            )?;
        }
        let verb = match direction {
            Direction::Undo => "Undone",
            Direction::Redo => "Redone",
        };
        self.say(format!("{verb}: {what}"));
        Ok(())
    }

    /// Applies a draft after the editor has exited. `edited` says whether the editor succeeded.
    pub fn finish_edit(&mut self, key: TaskKey, draft: &Path, edited: Result<()>) {
        let intent = edited.and_then(|()| self.drafts.read(key));
        let taken = intent.and_then(|intent| self.label(Item::Task(key), intent));
        match taken {
            Ok(()) => self.drafts.discard(key),
            Err(error) => self.overlay = Some(pages::refused_draft(&error, draft, &self.cx)),
        }
    }

    // Navigation

    /// The run or task that is open.
    pub fn item(&self) -> Option<Item> {
        self.routes.top.screen.item()
    }

    /// The next tab in this order, wrapping round. Review is skipped until a run has been opened.
    fn next_tab(&self, tabs: impl Iterator<Item = Tab> + Clone) -> Tab {
        let onward = tabs
            .clone()
            .chain(tabs)
            .skip_while(|&tab| tab != self.cx.tab)
            .skip(1);
        onward
            .into_iter()
            .find(|&tab| self.routes.has(Route::Tab(tab)))
            .unwrap_or(self.cx.tab)
    }

    fn show(&mut self, tab: Tab) -> Result<()> {
        if self.routes.has(Route::Tab(tab)) {
            self.routes.show(tab);
            return self.enter_top_screen();
        }
        // No run has been opened yet, so open the one that is focused on the Runs screen.
        self.show(Tab::Runs)?;
        self.perform(Action::Open)
    }

    fn go(&mut self, routed: RoutedScreen) -> Result<()> {
        self.routes.open(routed);
        self.enter_top_screen()
    }

    /// Updates the tab and the session after a change of screen, and calls the new screen's `enter`.
    fn enter_top_screen(&mut self) -> Result<()> {
        self.cx.tab = self.routes.top.route.tab();
        self.cx
            .session
            .navigator()
            .set_open_items(self.routes.open_items());
        self.routes.top.screen.enter(&mut self.cx)
    }

    fn open(&mut self, stop: Destination, arrival: OpenReason) -> Result<()> {
        let before = self
            .item()
            .map(|item| self.cx.session.navigation().stop(item));
        self.cx.session.navigator().go_to(stop, arrival)?;
        match screens::of_item(stop.item, &mut self.cx) {
            Ok(routed) => self.routes.open(routed),
            Err(error) => {
                if let Some(before) = before {
                    self.cx
                        .session
                        .navigator()
                        .go_to(before, OpenReason::ToCorrect)?;
                }
                self.cx
                    .session
                    .navigator()
                    .set_open_items(self.routes.open_items());
                return Err(error);
            }
        }
        self.enter_top_screen()
    }

    /// Opens the first destination that can be opened, and warns about those that were skipped.
    fn open_first_of(&mut self, stops: Vec<Destination>) -> Result<()> {
        let mut errors = Vec::new();
        for stop in stops {
            let Err(error) = self.open(stop, OpenReason::ToView) else {
                if let Some(first) = errors.first() {
                    self.warn(format!(
                        "Passed over {}: {first:#}",
                        text::count(errors.len(), "run")
                    ));
                }
                return Ok(());
            };
            errors.push(error);
        }
        errors.into_iter().next().map_or(Ok(()), Err)
    }

    fn advance(&mut self, way: Move) -> Result<()> {
        let item = self
            .item()
            .context("Open it first; that key moves along a list.")?;
        let stops = self.cx.session.navigator().onward(item, way)?;
        let unfinished = self.cx.session.answers(item).unfinished();
        match (way, unfinished) {
            (Move::Next, _) => ensure!(!stops.is_empty(), "This is the end of the list."),
            (Move::Previous, _) => ensure!(!stops.is_empty(), "This is the start of the list."),
            (Move::NextOpen, Some(Unfinished::Verdict)) => {
                self.warn("That run stays in your queue until it has a verdict.")
            }
            (Move::NextOpen, Some(Unfinished::Answer(question))) => {
                let key = self.cx.key(Action::Answer);
                self.warn(format!(
                    "That run stays in your queue until it has an answer on {question} ({key})."
                ));
            }
            (Move::NextOpen, None) if stops.is_empty() => {
                self.say(format!(
                    "That was the last one. {} shows agreement.",
                    self.cx.key(Action::ShowAgreement)
                ));
            }
            (Move::NextOpen, None) => {}
        }
        self.open_first_of(stops)
    }

    // The status line

    fn say(&mut self, message: impl Into<String>) {
        self.status = Some(Status::Note(message.into()));
    }

    fn warn(&mut self, message: impl Into<String>) {
        self.status = Some(Status::Warning(message.into()));
    }

    /// Makes a change, and shows in the footer why it could not be made.
    fn attempt(&mut self, change: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(error) = change(self) {
            self.warn(format!("{error:#}"));
        }
    }

    fn copy(&mut self, text: &str) -> Result<()> {
        ensure!(!text.is_empty(), "There is nothing here to copy.");
        if text.len() > clipboard::MAX_BYTES {
            return self.save_text(text, ".txt");
        }
        self.say(clipboard::sent_message(text, &self.cx));
        self.effects
            .push(Effect::Copy(text::clean(text).into_owned()));
        Ok(())
    }

    fn save_text(&mut self, text: &str, ending: &str) -> Result<()> {
        let path = clipboard::write_file(text, ending)?;
        self.say(format!("Wrote {}", path.display()));
        Ok(())
    }

    // Drawing

    pub fn lay_out(&mut self, area: Rect) {
        self.area = area;
        self.routes.top.screen.lay_out(chrome::body(area), &self.cx);
        if let Some(overlay) = &mut self.overlay {
            overlay.lay_out(area);
        }
    }

    pub fn draw(&self, buffer: &mut Buffer) {
        let canvas = &mut Canvas {
            buffer,
            theme: self.options.theme,
        };
        let screen = &*self.routes.top.screen;
        let position: Option<ListPosition> = self
            .item()
            .and_then(|item| self.cx.session.navigation().position(item));
        let share_loaded = match self.phase {
            Phase::Loading { share_done } => Some(share_done),
            Phase::Queueing | Phase::Open => None,
        };
        Header {
            screen,
            position,
            share_loaded,
        }
        .draw(canvas, self.area, &self.cx);

        let is_started = self.phase == Phase::Open || self.options.lists_while_loading();
        let readiness = if is_started {
            screen.readiness()
        } else {
            Readiness::Working
        };
        chrome::draw_body(screen, readiness, canvas, self.area, &self.cx);

        let footer = Footer {
            screen,
            status: self.status.as_ref(),
            pending_keys: &self.pending_keys,
            saving: self.saver.state(&self.cx.session),
            problems: self
                .problems
                .iter()
                .map(|problem| problem.severity)
                .collect(),
        };
        footer.draw(canvas, self.area, &self.cx);

        if let Some(overlay) = &self.overlay {
            overlay.draw(canvas);
        }
        if self.options.glyphs == Glyphs::Ascii {
            theme::to_ascii(buffer);
        }
    }
}

fn is_interrupt(key: KeyEvent) -> bool {
    key.code == KeyCode::Char('c') && key.modifiers == KeyModifiers::CONTROL
}
