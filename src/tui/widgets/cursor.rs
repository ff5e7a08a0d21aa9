//! A position in a list, and the part of the list that is in view.

use std::ops::Range;

use ratatui::layout::{Position, Rect};

use crate::tui::action::Action;

/// What a click did to a cursor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Click {
    Missed,
    Moved,
    /// The click was on the row that the cursor was already on.
    Again,
}

/// The focused row of a list, and the first row in view.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    pub at: usize,
    pub top: usize,
    pub area: Rect,
    length: usize,
}

impl Cursor {
    /// Applies a movement action. Returns false for any other action.
    pub fn follow(&mut self, action: Action, length: usize) -> bool {
        let page = usize::from(self.area.height).saturating_sub(1).max(1);
        match action {
            Action::Down => self.at += 1,
            Action::Up => self.at = self.at.saturating_sub(1),
            Action::PageDown => {
                self.at += page;
                self.top += page;
            }
            Action::PageUp => {
                self.at = self.at.saturating_sub(page);
                self.top = self.top.saturating_sub(page);
            }
            Action::Top => self.at = 0,
            Action::Bottom => self.at = length,
            _ => return false,
        }
        self.at = self.at.min(length.saturating_sub(1));
        true
    }

    /// Brings the cursor into view by centring it. Scrolling line by line would redraw the whole screen
    /// on every key, which is slow over a remote link.
    pub fn fit(&mut self, area: Rect, length: usize) {
        let height = usize::from(area.height);
        self.area = area;
        self.length = length;
        self.at = self.at.min(length.saturating_sub(1));
        if !(self.top..self.top + height).contains(&self.at) {
            self.top = self.at.saturating_sub(height / 2);
        }
        self.top = self.top.min(length.saturating_sub(height));
    }

    pub fn visible(&self) -> Range<usize> {
        self.top.min(self.length)..(self.top + usize::from(self.area.height)).min(self.length)
    }

    /// Moves to the row at a point.
    pub fn click(&mut self, point: Position) -> Click {
        if !self.area.contains(point) {
            return Click::Missed;
        }
        let row = self.top + usize::from(point.y - self.area.y);
        if row >= self.length {
            return Click::Missed;
        }
        if std::mem::replace(&mut self.at, row) == row {
            Click::Again
        } else {
            Click::Moved
        }
    }
}
