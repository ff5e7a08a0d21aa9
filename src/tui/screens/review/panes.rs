//! The layout of the Review screen's panes, and which has the focus.

use ratatui::layout::{Position, Rect};

use super::preferences::View;
use super::timeline::SearchDirection;
use crate::tui::widgets::{Focus, split_left, split_top};

/// Below this width, the verdicts pane shows only while it has the focus.
const WIDTH_FOR_VERDICTS: u16 = 120;
/// From this width on, the detail and the pinned pane stand beside the conversation.
const WIDTH_FOR_SIDE: u16 = 170;
const HEIGHT_FOR_TWO_LINES: u16 = 30;

/// A part of the screen that can have the focus.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pane {
    #[default]
    Timeline,
    Pinned,
    Verdicts,
    Detail,
}

/// The facts about the content that the layout depends on.
#[derive(Clone, Copy)]
pub struct LayoutNeeds {
    pub view: View,
    pub timeline_lines: usize,
    pub has_pin: bool,
    /// A search needs the detail pane, since a match may be deep inside a result.
    pub is_searching: bool,
}

/// The focus, and the area of each pane. A hidden pane has an empty area.
#[derive(Clone, Copy, Debug, Default)]
pub struct Panes {
    pub focused: Pane,
    pub is_zoomed: bool,
    pub instruction: Rect,
    pub timeline: Rect,
    pub pinned: Rect,
    pub detail: Rect,
    pub verdicts: Rect,
}

impl Panes {
    pub fn move_focus(&mut self, direction: SearchDirection, needs: LayoutNeeds) {
        let mut order = vec![Pane::Timeline, Pane::Pinned, Pane::Verdicts, Pane::Detail];
        order.retain(|&pane| pane != Pane::Pinned || needs.has_pin);
        let here = order
            .iter()
            .position(|&pane| pane == self.focused)
            .unwrap_or(0);
        self.focused = order[direction.cycle_from(here, order.len()).next().unwrap_or(0)];
    }

    /// Divides the body among the panes. Unused panes get no space.
    pub fn lay_out(&mut self, body: Rect, needs: LayoutNeeds) {
        *self = Self {
            focused: self.focused,
            is_zoomed: self.is_zoomed,
            ..Self::default()
        };
        if self.is_zoomed {
            *self.area_mut(self.focused) = body;
            return;
        }
        let is_tall = body.height >= HEIGHT_FOR_TWO_LINES;
        let mut rest;
        (self.instruction, rest) = split_top(body, if is_tall { 2 } else { 1 });
        if body.width >= WIDTH_FOR_VERDICTS || self.focused == Pane::Verdicts {
            let side = (body.width / 6).clamp(26, 40);
            (rest, self.verdicts) = split_left(rest, rest.width.saturating_sub(side));
        }
        if body.width >= WIDTH_FOR_SIDE && needs.view == View::Conversation {
            self.lay_out_side_by_side(rest, needs);
        } else {
            self.lay_out_stacked(rest, needs);
        }
    }

    fn lay_out_side_by_side(&mut self, area: Rect, needs: LayoutNeeds) {
        let side;
        (self.timeline, side) = split_left(area, area.width / 5 * 3);
        let side = split_left(side, 1).1;
        let pinned_lines = if needs.has_pin { side.height / 2 } else { 0 };
        (self.detail, self.pinned) = split_top(side, side.height - pinned_lines);
    }

    fn lay_out_stacked(&mut self, area: Rect, needs: LayoutNeeds) {
        let pinned_lines = match self.focused {
            _ if !needs.has_pin => 0,
            Pane::Pinned => area.height / 5 * 3,
            Pane::Timeline | Pane::Verdicts | Pane::Detail => area.height / 3,
        };
        let main;
        (main, self.pinned) = split_top(area, area.height - pinned_lines);
        let timeline_lines = match (needs.view, self.focused) {
            (View::Compact, _) => {
                (needs.timeline_lines.min(500) as u16 + 1).min(main.height.saturating_mul(11) / 20)
            }
            (View::Conversation, Pane::Detail) => main.height / 4,
            (View::Conversation, Pane::Verdicts) => main.height / 2,
            (View::Conversation, _) if needs.is_searching => main.height / 2,
            (View::Conversation, Pane::Timeline | Pane::Pinned) => main.height,
        };
        (self.timeline, self.detail) = split_top(main, timeline_lines);
    }

    fn area_mut(&mut self, pane: Pane) -> &mut Rect {
        match pane {
            Pane::Timeline => &mut self.timeline,
            Pane::Pinned => &mut self.pinned,
            Pane::Verdicts => &mut self.verdicts,
            Pane::Detail => &mut self.detail,
        }
    }

    pub fn focus_of(&self, pane: Pane) -> Focus {
        Focus::when(self.focused == pane)
    }

    pub fn focus_pane_at(&mut self, point: Position) {
        for pane in [Pane::Timeline, Pane::Pinned, Pane::Detail, Pane::Verdicts] {
            if self.area_mut(pane).contains(point) {
                self.focused = pane;
            }
        }
    }
}
