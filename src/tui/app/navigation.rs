//! Moving between screens, and along the list of runs or tasks.

use anyhow::{Context as _, Result, ensure};
use runjury_core::{Destination, Item, Move, OpenReason, Unfinished};
use runjury_model::text;

use super::App;
use crate::tui::action::{Action, Tab};
use crate::tui::routes::{Route, RoutedScreen};
use crate::tui::screen::{Reply, Setting};
use crate::tui::screens;

impl App {
    /// The run or task that is open.
    pub fn item(&self) -> Option<Item> {
        self.routes.top.screen.item()
    }

    /// The next tab in this order, wrapping round. Review is skipped until a run has been opened.
    pub(super) fn next_tab(&self, tabs: impl Iterator<Item = Tab> + Clone) -> Tab {
        tabs.clone()
            .chain(tabs)
            .skip_while(|&tab| tab != self.cx.tab)
            .skip(1)
            .find(|&tab| self.routes.has(Route::Tab(tab)))
            .unwrap_or(self.cx.tab)
    }

    pub(super) fn show(&mut self, tab: Tab) -> Result<()> {
        if self.routes.has(Route::Tab(tab)) {
            self.routes.show(tab);
            return self.enter_top_screen();
        }
        // No run has been opened yet, so open the one that is focused on the Runs screen.
        self.show(Tab::Runs)?;
        self.perform(Action::Open)
    }

    pub(super) fn go(&mut self, routed: RoutedScreen) -> Result<()> {
        self.routes.open(routed);
        self.enter_top_screen()
    }

    /// Updates the tab and the session after a change of screen, and calls the new screen's `enter`.
    pub(super) fn enter_top_screen(&mut self) -> Result<()> {
        self.cx.tab = self.routes.top.route.tab();
        self.record_open_items();
        self.routes.top.screen.enter(&mut self.cx)
    }

    fn record_open_items(&mut self) {
        let items = self.routes.open_items();
        self.cx.session.navigator().set_open_items(items);
    }

    /// Where an item stands in the list being worked through.
    pub(super) fn stop(&self, item: Item) -> Destination {
        self.cx.session.navigation().stop(item)
    }

    pub(super) fn open(&mut self, stop: Destination, arrival: OpenReason) -> Result<()> {
        let before = self.item().map(|item| self.stop(item));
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
                self.record_open_items();
                return Err(error);
            }
        }
        self.enter_top_screen()
    }

    /// Opens the first destination that can be opened, and warns about those that were skipped.
    pub(super) fn open_first_of(&mut self, stops: Vec<Destination>) -> Result<()> {
        let mut errors = Vec::new();
        for stop in stops {
            let Err(error) = self.open(stop, OpenReason::ToView) else {
                if let Some(first) = errors.first() {
                    let runs = text::count(errors.len(), "run");
                    self.warn(format!("Passed over {runs}: {first:#}"));
                }
                return Ok(());
            };
            errors.push(error);
        }
        errors.into_iter().next().map_or(Ok(()), Err)
    }

    /// The way to the checkpoints or questions that a queued run still needs.
    pub(super) fn what_is_left(&self, item: Item) -> Option<Reply> {
        match self.cx.session.answers(item).unfinished()? {
            Unfinished::Checkpoint => Some(Reply::Several(vec![
                Reply::Set(Setting::UnratedCheckpoint),
                Reply::Say(format!(
                    "This study needs a verdict on every checkpoint. {} skips the run.",
                    self.cx.key(Action::NextItem)
                )),
            ])),
            Unfinished::Answer(_) => Some(Reply::Perform(Action::Answer)),
            Unfinished::Verdict => None,
        }
    }

    pub(super) fn advance(&mut self, way: Move) -> Result<()> {
        let item = self
            .item()
            .context("Open it first; that key moves along a list.")?;
        let way = if way == Move::NextOpen && self.cx.session.is_practising() {
            Move::Next
        } else {
            way
        };
        if way == Move::NextOpen
            && let Some(next) = self.what_is_left(item)
        {
            return self.apply_reply(next);
        }
        let stops = self.cx.session.navigator().onward(item, way)?;
        let unfinished = self.cx.session.answers(item).unfinished();
        match (way, unfinished) {
            (Move::Next, _) => ensure!(!stops.is_empty(), "This is the end of the list."),
            (Move::Previous, _) => ensure!(!stops.is_empty(), "This is the start of the list."),
            (Move::NextOpen, Some(_)) => {
                self.warn("That run stays in your queue until it has a verdict.")
            }

            (Move::NextOpen, None) if stops.is_empty() => {
                let key = self.cx.key(Action::ShowAgreement);
                self.say(format!("That was the last one. {key} shows agreement."));
            }
            (Move::NextOpen, None) => {}
        }
        self.open_first_of(stops)
    }
}
