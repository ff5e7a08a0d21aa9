//! The layout of the Review screen's panes, and which has the focus.

use ratatui::layout::{Position, Rect};

use super::preferences::View;
use super::timeline::SearchDirection;
use crate::tui::widgets::{Focus, split_left, split_top};

/// From this width on, the detail and the pinned pane stand beside the conversation.
const WIDTH_FOR_SIDE: u16 = 170;
const HEIGHT_FOR_TWO_LINES: u16 = 30;

/// A part of the screen that can have the focus, in the order of the next-pane key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pane {
    #[default]
    Timeline,
    Pinned,
    Verdicts,
    Detail,
    Plan,
}

const PANES: [Pane; 5] = [
    Pane::Timeline,
    Pane::Pinned,
    Pane::Verdicts,
    Pane::Detail,
    Pane::Plan,
];

/// The facts about the content that the layout depends on.
#[derive(Clone, Copy, Default)]
pub struct LayoutNeeds {
    pub view: View,
    /// Zero with no plan.
    pub plan_width: u16,
    pub timeline_rows: u16,
    /// Zero when there is nothing to rate but the outcome.
    pub verdict_rows: u16,
    pub has_pin: bool,
    /// A search needs the detail pane, since a match may be deep inside a result.
    pub is_searching: bool,
}

impl LayoutNeeds {
    fn has_side(self, body: Rect) -> bool {
        body.width >= WIDTH_FOR_SIDE && self.view == View::Conversation
    }
}

/// The focus, and the area of each pane. A hidden pane has an empty area.
#[derive(Clone, Copy, Debug, Default)]
pub struct Panes {
    pub focused: Pane,
    pub is_zoomed: bool,
    pub instruction: Rect,
    pub plan: Rect,
    pub timeline: Rect,
    pub pinned: Rect,
    pub detail: Rect,
    pub verdicts: Rect,
}

impl Panes {
    pub fn move_focus(&mut self, direction: SearchDirection, needs: LayoutNeeds) {
        let mut order = PANES.to_vec();
        order.retain(|&pane| match pane {
            Pane::Pinned => needs.has_pin,
            Pane::Plan => needs.plan_width > 0,
            Pane::Timeline | Pane::Verdicts | Pane::Detail => true,
        });
        let here = order
            .iter()
            .position(|&pane| pane == self.focused)
            .unwrap_or(0);
        self.focused = order[direction.cycle_from(here, order.len()).next().unwrap_or(0)];
    }

    /// The width that the timeline gets whenever it is in view.
    pub fn timeline_width(&self, body: Rect, needs: LayoutNeeds) -> u16 {
        let has_side = needs.has_side(body) && !self.is_zoomed;
        let with_plan = if has_side {
            body.width / 3 * 2
        } else {
            body.width
        };
        with_plan.saturating_sub(needs.plan_width)
    }

    /// Divides the body among the panes. Unused panes get no space.
    pub fn lay_out(&mut self, body: Rect, needs: LayoutNeeds) {
        *self = Self {
            focused: self.focused,
            is_zoomed: self.is_zoomed,
            ..Self::default()
        };
        if !self.is_zoomed {
            self.lay_out_all(body, needs);
        } else if self.focused == Pane::Plan {
            self.timeline = body;
        } else {
            *self.area_mut(self.focused) = body;
        }
        (self.plan, self.timeline) = split_left(self.timeline, needs.plan_width);
    }

    fn lay_out_all(&mut self, body: Rect, needs: LayoutNeeds) {
        let mut rest;
        let is_tall = body.height >= HEIGHT_FOR_TWO_LINES;
        (self.instruction, rest) = split_top(body, if is_tall { 2 } else { 1 });
        if needs.verdict_rows > 0 {
            let share = match self.focused {
                Pane::Verdicts => rest.height / 5 * 3,
                Pane::Detail | Pane::Pinned => 0,
                Pane::Timeline | Pane::Plan => rest.height / 3,
            };
            let is_only_other_pane = share > 0
                && !needs.has_pin
                && !needs.is_searching
                && needs.view == View::Conversation;
            let unused = if is_only_other_pane {
                rest.height.saturating_sub(needs.timeline_rows + 1)
            } else {
                0
            };
            let lines = (needs.verdict_rows + 1).min(share.max(unused));
            (rest, self.verdicts) = split_top(rest, rest.height - lines);
        }
        if needs.has_side(body) {
            self.lay_out_side_by_side(rest, needs);
        } else {
            self.lay_out_stacked(rest, needs);
        }
    }

    fn lay_out_side_by_side(&mut self, area: Rect, needs: LayoutNeeds) {
        let side;
        (self.timeline, side) = split_left(area, area.width / 3 * 2);
        let side = split_left(side, 1).1;
        let pinned_lines = if needs.has_pin { side.height / 2 } else { 0 };
        (self.detail, self.pinned) = split_top(side, side.height - pinned_lines);
    }

    fn lay_out_stacked(&mut self, area: Rect, needs: LayoutNeeds) {
        let pinned_lines = match self.focused {
            _ if !needs.has_pin => 0,
            Pane::Pinned => area.height / 5 * 3,
            _ => area.height / 3,
        };
        let main;
        (main, self.pinned) = split_top(area, area.height - pinned_lines);
        let timeline_lines = match (needs.view, self.focused) {
            (_, Pane::Verdicts) => main.height,
            (View::Compact, _) => {
                (needs.timeline_rows + 1).min(main.height.saturating_mul(11) / 20)
            }
            (View::Conversation, Pane::Detail) => main.height / 4,
            (View::Conversation, _) if needs.is_searching => main.height / 2,
            (View::Conversation, _) => main.height,
        };
        (self.timeline, self.detail) = split_top(main, timeline_lines);
    }

    fn area_mut(&mut self, pane: Pane) -> &mut Rect {
        match pane {
            Pane::Timeline => &mut self.timeline,
            Pane::Pinned => &mut self.pinned,
            Pane::Verdicts => &mut self.verdicts,
            Pane::Detail => &mut self.detail,
            Pane::Plan => &mut self.plan,
        }
    }

    pub fn focus_of(&self, pane: Pane) -> Focus {
        Focus::when(self.focused == pane)
    }

    pub fn focus_pane_at(&mut self, point: Position) {
        for pane in PANES {
            if self.area_mut(pane).contains(point) {
                self.focused = pane;
            }
        }
    }
}
