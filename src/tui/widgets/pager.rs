//! A reader for content of any length, which holds one part of it at a time.

use ratatui::layout::Rect;
use regex::Regex;

use super::outline::Paging;
use super::{Outline, Reader, Rendering, Start};
use crate::tui::action::Action;

/// Where the cursor goes once the content has been written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ScrollTarget {
    FirstMatch,
    Top,
    Bottom,
}

#[derive(Debug, Default)]
pub struct Pager {
    pub reader: Reader,
    paging: Paging,
    /// Where to scroll after the next rebuild. `Some` means that the reader is out of date.
    scroll_target: Option<ScrollTarget>,
}

impl Pager {
    /// Starts over with new content, to be shown from its first match or else its top.
    pub fn restart(&mut self, sought: Option<Regex>) {
        self.paging = Paging {
            sought,
            ..Paging::default()
        };
        self.scroll_target = Some(ScrollTarget::FirstMatch);
    }

    pub fn sought(&self) -> Option<&Regex> {
        self.paging.sought.as_ref()
    }

    pub fn end_search(&mut self) {
        self.paging.sought = None;
        self.paging.next_match = None;
        self.reader.highlight = None;
    }

    /// Fits the reader to the area, first rebuilding its content with `describe` if it is out of date.
    pub fn fit(&mut self, area: Rect, rendering: Rendering, describe: impl Fn(&mut Outline)) {
        while let Some(scroll_target) = self.scroll_target.take() {
            let mut outline = Outline::paged(rendering, area.width.into());
            outline.paging = Some(Paging {
                next_match: None,
                ..self.paging.clone()
            });
            describe(&mut outline);
            self.paging = outline.paging.take().unwrap_or_default();
            self.reader = outline.into();
            self.reader.highlight.clone_from(&self.paging.sought);
            match scroll_target {
                ScrollTarget::FirstMatch if !self.reader.seek(Start::Top) => {
                    _ = self.turn_to_match()
                }
                ScrollTarget::Bottom => self.reader.cursor.at = usize::MAX,
                ScrollTarget::FirstMatch | ScrollTarget::Top => {}
            }
        }
        self.reader.fit(area);
    }

    fn turn_to(&mut self, part: usize, scroll_target: ScrollTarget) {
        self.paging.part = part;
        self.scroll_target = Some(scroll_target);
    }

    fn turn_to_match(&mut self) -> bool {
        let Some(part) = self.paging.next_match else {
            return false;
        };
        let is_later = part > self.paging.part;
        if is_later {
            self.turn_to(part, ScrollTarget::FirstMatch);
        }
        is_later
    }

    /// Goes to the next match. Returns whether there is one.
    pub fn seek(&mut self) -> bool {
        self.reader.seek(Start::AfterCursor) || self.turn_to_match()
    }

    pub fn has_match(&self) -> bool {
        self.reader.has_match()
    }

    /// Moves, folds and unfolds, turning to another part at either end. Returns false for any other action.
    pub fn follow(&mut self, action: Action) -> bool {
        let (part, last_part) = (self.paging.part, self.paging.last_part);
        let at = self.reader.cursor.at;
        match action {
            Action::Down | Action::PageDown
                if part < last_part && at + 1 >= self.reader.height() =>
            {
                self.turn_to(part + 1, ScrollTarget::Top)
            }
            Action::Up | Action::PageUp if part > 0 && at == 0 => {
                self.turn_to(part - 1, ScrollTarget::Bottom)
            }
            Action::Top if part > 0 => self.turn_to(0, ScrollTarget::Top),
            Action::Bottom if part < last_part => self.turn_to(last_part, ScrollTarget::Bottom),
            _ => return self.reader.follow(action),
        }
        true
    }

    /// The position, as in `12/340, part 2 of 9`. Empty if everything is in view.
    pub fn position(&self) -> String {
        let position = self.reader.position();
        if self.paging.last_part == 0 {
            return position;
        }
        let (part, parts) = (self.paging.part + 1, self.paging.last_part + 1);
        format!("{position}, part {part} of {parts}")
    }
}
