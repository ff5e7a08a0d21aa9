//! The screen in view, and those that Back leads to.

use runjury_core::{IndexChanges, Item};

use super::action::Tab;
use super::screen::{AfterReload, Screen};

/// A screen's place in the navigation. There is at most one screen on each route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// A tab's own screen, which keeps its state when it is left.
    Tab(Tab),
    /// A screen within a tab, such as one task's page. Going back from it closes it.
    Within(Tab),
}

impl Route {
    pub fn tab(self) -> Tab {
        let (Self::Tab(tab) | Self::Within(tab)) = self;
        tab
    }
}

/// A screen together with its route.
pub struct RoutedScreen {
    pub route: Route,
    pub screen: Box<dyn Screen>,
}

/// The stack of open screens, which is never empty.
pub struct Routes {
    pub top: RoutedScreen,
    /// The screens that Back returns to, the most recent last.
    history: Vec<RoutedScreen>,
    /// The tabs' screens that are neither in view nor in the back history.
    inactive_tabs: Vec<RoutedScreen>,
}

impl Routes {
    pub fn new(top: RoutedScreen, inactive_tabs: Vec<RoutedScreen>) -> Self {
        Self {
            top,
            history: Vec::new(),
            inactive_tabs,
        }
    }

    pub fn has(&self, route: Route) -> bool {
        let mut all = self
            .history
            .iter()
            .chain(&self.inactive_tabs)
            .chain([&self.top]);
        all.any(|routed| routed.route == route)
    }

    /// Puts a new screen on top, in place of any other on its route.
    pub fn open(&mut self, routed: RoutedScreen) {
        self.remove(routed.route);
        let left = std::mem::replace(&mut self.top, routed);
        if left.route != self.top.route {
            self.history.push(left);
        }
    }

    /// Goes to a tab as it was left. From within that tab, goes out to its own screen.
    pub fn show(&mut self, tab: Tab) {
        let Some(routed) = self
            .remove(Route::Within(tab))
            .or_else(|| self.remove(Route::Tab(tab)))
        else {
            return;
        };
        self.open(routed);
        self.history.retain(|left| left.route != Route::Within(tab));
    }

    /// Returns to the previous screen, or returns false if there is none.
    pub fn back(&mut self) -> bool {
        let Some(earlier) = self.history.pop() else {
            return false;
        };
        let left = std::mem::replace(&mut self.top, earlier);
        if matches!(left.route, Route::Tab(_)) {
            self.inactive_tabs.push(left);
        }
        true
    }

    /// Clears the back history, keeping the state of its screens.
    pub fn clear_history(&mut self) {
        self.inactive_tabs.append(&mut self.history);
    }

    /// The item in view, and the one that it was opened from, if any.
    pub fn open_items(&self) -> Vec<Item> {
        let from_top = std::iter::once(&self.top).chain(self.history.iter().rev());
        from_top.map_while(|routed| routed.screen.item()).collect()
    }

    /// Remaps every screen after a reload, and closes those whose item is gone. Returns the top screen's result.
    pub fn follow(&mut self, moves: &IndexChanges) -> AfterReload {
        for screens in [&mut self.history, &mut self.inactive_tabs] {
            screens.retain_mut(|routed| routed.screen.follow(moves) == AfterReload::Stays);
        }
        let after_reload = self.top.screen.follow(moves);
        if after_reload == AfterReload::Gone
            && let Some(other) = self
                .history
                .pop()
                .or_else(|| self.remove(Route::Tab(Tab::Runs)))
        {
            self.top = other;
        }
        after_reload
    }

    fn remove(&mut self, route: Route) -> Option<RoutedScreen> {
        for screens in [&mut self.history, &mut self.inactive_tabs] {
            if let Some(at) = screens.iter().position(|routed| routed.route == route) {
                return Some(screens.remove(at));
            }
        }
        None
    }
}
