//! How keys and clicks reach the overlay or screen that they are for.

use anyhow::Result;
use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Position;

use super::{App, Effect, Phase};
use crate::tui::action::Action;
use crate::tui::chrome::{self};
use crate::tui::keymap::Lookup;
use crate::tui::overlay::{Overlay, OverlayOutcome};
use crate::tui::screen::Readiness;
use crate::tui::widgets::Click;

impl App {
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
        self.overlay.is_none()
            && (!self.is_started() || self.routes.top.screen.readiness() == Readiness::Working)
    }

    /// Whether a key is Quit or Back during a wait, and so is handled at once and not buffered.
    pub(super) fn bypasses_input_buffer(&self, key: KeyEvent) -> bool {
        let lookup = self.cx.keymap.lookup(self.cx.tab, &[key.into()]);
        let escapes = match lookup {
            Lookup::Action(Action::Quit) => true,
            Lookup::Action(Action::Back) => self.phase == Phase::Open,
            _ => false,
        };
        escapes && self.is_waiting() && self.buffered_events.is_empty()
    }

    pub(super) fn press(&mut self, key: KeyEvent) {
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

    pub(super) fn point(&mut self, mouse: MouseEvent) {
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
    pub(super) fn click(&mut self, point: Position) -> Result<()> {
        if let Some(tab) = chrome::tab_at(point) {
            return self.show(tab);
        }
        match self.routes.top.screen.click(point) {
            Click::Again => self.perform(Action::Open),
            Click::Moved | Click::Missed => Ok(()),
        }
    }

    pub(super) fn answer(&mut self, mut overlay: Overlay, event: &Event) {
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
}

fn is_interrupt(key: KeyEvent) -> bool {
    key.code == KeyCode::Char('c') && key.modifiers == KeyModifiers::CONTROL
}
