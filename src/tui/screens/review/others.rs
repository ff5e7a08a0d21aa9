//! The other runs of a run's task.

use anyhow::{Result, ensure};
use runjury_core::{Item, RunIndex, RunView, Seen, Session};
use runjury_model::{text, verdict};

use crate::tui::overlay::Choice;
use crate::tui::screen::Setting;

fn others(index: RunIndex, session: &Session) -> impl Iterator<Item = RunView<'_>> {
    let runs = session.task(session.view(index).task_key()).runs();
    let views = runs.iter().map(|&run| session.view(run));
    views.filter(move |view| view.index != index && view.calls().is_some())
}

fn has_passed(view: RunView<'_>) -> bool {
    view.outcome()
        .is_some_and(|outcome| outcome == verdict::PASS)
}

pub fn any_passed(index: RunIndex, session: &Session) -> bool {
    others(index, session).any(has_passed)
}

/// The task's other runs as choices for a side-by-side view, passing runs first.
pub fn choices(index: RunIndex, session: &mut Session) -> Result<Vec<Choice<Setting>>> {
    let items: Vec<Item> = others(index, session).map(RunView::item).collect();
    ensure!(
        !items.is_empty() && session.view(index).shows_comparison(),
        "There is no other run of this task to compare with."
    );
    session.revealer().disclose(items)?;
    let runs = Vec::from_iter(others(index, session).map(|view| view.index));
    session.revealer().note_seen(runs, Seen::Verdicts);
    let mut views = Vec::from_iter(others(index, session));
    views.sort_by_key(|&view| (!has_passed(view), view.id()));
    let choice = |view: RunView<'_>| {
        let (calls, _) = view.calls().unwrap_or_default();
        let detail = format!(
            "{} {}",
            view.outcome().unwrap_or_default(),
            text::count(calls, "call")
        );
        Choice::new(view.name_in_task(), detail, Setting::Beside(view.index))
    };
    Ok(views.into_iter().map(choice).collect())
}
