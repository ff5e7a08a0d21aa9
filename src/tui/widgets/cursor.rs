//! A position in a list, and the part of the list that is in view.

use std::ops::Range;

use ratatui::layout::{Position, Rect};

use crate::tui::action::Action;

#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    pub at: usize,
    pub top: usize,
    pub area: Rect,
    length: usize,
}

impl Cursor {
    /// Follows a movement. Returns false for any other action.
    pub fn follow(&mut self, action: Action, length: usize) -> bool {
        let page = usize::from(self.area.height).saturating_sub(1).max(1);
        (self.at, self.top) = match action {
            Action::Down => (self.at + 1, self.top),
            Action::Up => (self.at.saturating_sub(1), self.top),
            Action::PageDown => (self.at + page, self.top + page),
            Action::PageUp => (self.at.saturating_sub(page), self.top.saturating_sub(page)),
            Action::Top => (0, 0),
            Action::Bottom => (length, self.top),
            _ => return false,
        };
        self.at = self.at.min(length.saturating_sub(1));
        true
    }

    /// Brings the cursor into view. It jumps half a page and does not creep, since over a slow link
    /// scrolling by one line costs a whole screen.
    pub fn fit(&mut self, area: Rect, length: usize) {
        let height = usize::from(area.height);
        (self.area, self.length, self.at) = (area, length, self.at.min(length.saturating_sub(1)));
        if !(self.top..self.top + height).contains(&self.at) {
            self.top = self.at.saturating_sub(height / 2);
        }
        self.top = self.top.min(length.saturating_sub(height));
    }

    pub fn visible(&self) -> Range<usize> {
        self.top.min(self.length)..(self.top + usize::from(self.area.height)).min(self.length)
    }

    /// Moves to the row at a point. Returns whether the cursor was already there, or `None` for a miss.
    pub fn click(&mut self, point: Position) -> Option<bool> {
        let row = self
            .area
            .contains(point)
            .then(|| self.top + usize::from(point.y - self.area.y))
            .filter(|&row| row < self.length)?;
        Some(std::mem::replace(&mut self.at, row) == row)
    }
}
