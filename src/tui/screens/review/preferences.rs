//! Display preferences that carry over from one run to the next.

use super::pinned::Pin;
use crate::tui::widgets::Rendering;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum View {
    /// Messages wrap in place.
    #[default]
    Conversation,
    /// One line for each step, with the focused step in full below.
    Compact,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Preferences {
    pub view: View,
    pub rendering: Rendering,
    /// What is pinned. Never a step, since a step belongs to one run.
    pub pin: Option<Pin>,
}

impl Preferences {
    pub fn switch_view(&mut self) {
        self.view = match self.view {
            View::Conversation => View::Compact,
            View::Compact => View::Conversation,
        };
    }

    pub fn switch_rendering(&mut self) {
        self.rendering = match self.rendering {
            Rendering::Rich => Rendering::Raw,
            Rendering::Raw => Rendering::Rich,
        };
    }
}
