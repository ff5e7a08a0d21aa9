//! Taking back an Esc that turns out to be half of a key. Otherwise the rest of a note would be typed
//! as commands, or a checkpoint's verdict given to the whole run.

use super::action::Screen;
use super::app::App;
use super::overlay::Overlay;
use super::review::Focus;
use crate::model::TaskKey;

/// All that an Esc can change, and that decides what the next key labels.
pub struct Place {
    overlay: Option<Overlay>,
    screen: Screen,
    trail: Vec<Screen>,
    focus: Option<Focus>,
    task: Option<TaskKey>,
}

impl App {
    pub(super) fn place(&self) -> Place {
        Place {
            overlay: self.overlay.clone(),
            screen: self.screen,
            trail: self.trail.clone(),
            focus: self.review.as_ref().map(|review| review.focus()),
            task: self.tasks.page.as_ref().map(|page| page.key),
        }
    }

    pub(super) fn return_to(&mut self, place: Place) {
        (self.overlay, self.screen, self.trail) = (place.overlay, place.screen, place.trail);
        if let (Some(review), Some(focus)) = (&mut self.review, place.focus) {
            review.refocus(focus);
        }
        if let Some(task) = place.task.filter(|_| self.tasks.page.is_none()) {
            self.attempt(|app| app.open_task(task));
        }
    }
}
