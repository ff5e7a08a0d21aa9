//! Moving about a run: between its panes, through its suspects, and by search.

use anyhow::{Context as _, Result, bail, ensure};
use runjury_analysis::findings;
use runjury_model::{StepIndex, text};

use super::ReviewScreen;
use super::detail::DetailTab;
use super::panes::Pane;
use super::timeline::{Line, SearchDirection};
use super::verdicts::other_ratings;
use crate::tui::action::Action;
use crate::tui::overlay::{Choice, Overlay};
use crate::tui::screen::{Context, Reply, Screen, Setting};
use crate::tui::screens::ask_setting;

impl ReviewScreen {
    /// Handles movement and pane focus. Returns false for any other action.
    pub(super) fn navigate(&mut self, action: Action) -> bool {
        let needs = self.needs;
        let panes = &mut self.panes;
        match (action, panes.focused) {
            (Action::NextPane, _) => panes.move_focus(SearchDirection::Forward, needs),
            (Action::PreviousPane, _) => panes.move_focus(SearchDirection::Backward, needs),
            (Action::NextDetail, _) => {
                self.detail_tab = self.detail_tab.next();
                if panes.detail.is_empty() {
                    panes.focused = Pane::Detail;
                }
            }
            (Action::Zoom, _) => panes.is_zoomed = !panes.is_zoomed,
            (Action::Back, _) if panes.is_zoomed => panes.is_zoomed = false,
            (Action::Back | Action::Left, Pane::Verdicts)
            | (Action::Back, Pane::Detail | Pane::Pinned | Pane::Plan) => {
                panes.focused = Pane::Timeline
            }
            (Action::Back, Pane::Timeline) if self.search.is_some() => self.end_search(),
            (Action::Open, Pane::Detail)
                if let Some(line) = self
                    .detail
                    .reader
                    .tag()
                    .and_then(|at| self.timeline.line_of_step(StepIndex::new(at))) =>
            {
                self.jump(line)
            }
            (_, Pane::Detail) => return self.detail.follow(action),
            (_, Pane::Pinned) => return self.pinned.follow(action),
            (_, Pane::Verdicts) => return self.verdicts.follow(action),
            (_, Pane::Plan) => {
                let Some(line) = self.plan.follow(action, &self.timeline) else {
                    return false;
                };
                self.timeline.jump(line);
                if matches!(action, Action::Open | Action::Right) {
                    panes.focused = Pane::Timeline;
                }
            }
            (_, Pane::Timeline) if self.timeline.follow(action) => {}
            (Action::Open, Pane::Timeline) => panes.focused = Pane::Detail,
            (Action::Right, Pane::Timeline) => panes.focused = Pane::Verdicts,
            (Action::Left, Pane::Timeline) if needs.plan_width > 0 => panes.focused = Pane::Plan,
            (_, Pane::Timeline) => return false,
        }
        true
    }

    pub(super) fn jump(&mut self, line: usize) {
        self.panes.focused = Pane::Timeline;
        self.detail_tab = DetailTab::Arguments;
        self.detail_of = None;
        self.timeline.jump(line);
    }

    pub(super) fn ask_step() -> Reply {
        Reply::Ask(Overlay::prompt("step", "", |typed| {
            Reply::Set(Setting::Step(typed.into()))
        }))
    }

    pub(super) fn go_to_step(&mut self, typed: &str) -> Result<()> {
        let number = typed.parse().context("Type the number of a step.")?;
        let at = self.reading.run.check_step(number)?;
        self.jump(self.timeline.line_of_step(at).unwrap_or(0));
        Ok(())
    }

    /// Goes to the next step cited by the judge under study or, if that judge cites none, by any judge.
    pub(super) fn go_to_citation(&mut self, cx: &Context) -> Result<Reply> {
        let mut ratings = other_ratings(self.index, &cx.session);
        ratings.retain(|rating| !rating.cites().is_empty());
        if let Some(studied) = cx.session.navigation().last_viewed_judge
            && ratings.iter().any(|rating| rating.rater.name == studied)
        {
            ratings.retain(|rating| rating.rater.name == studied);
        }
        ensure!(!ratings.is_empty(), "No judge in view cites a step.");
        let mut stops = Vec::new();
        for rating in &ratings {
            let steps = rating
                .cites()
                .iter()
                .filter_map(|&number| StepIndex::try_from(usize::try_from(number).ok()?).ok());
            stops.extend(steps.filter_map(|at| Some((self.timeline.line_of_step(at)?, rating))));
        }
        let next = stops
            .into_iter()
            .min_by_key(|&(line, _)| (line <= self.timeline.index(), line));
        let (line, rating) = next.context("The steps that are cited are not in this run.")?;
        self.jump(line);
        Ok(Reply::Say(format!(
            "{} says {}: {}",
            rating.rater.name,
            rating.value,
            rating.note.as_deref().unwrap_or_default()
        )))
    }

    /// Goes to the next search match or, without a search, to the next suspect or difference.
    pub(super) fn go_to_match_or_suspect(
        &mut self,
        direction: SearchDirection,
        cx: &mut Context,
    ) -> Result<Reply> {
        if self.panes.focused == Pane::Pinned
            && let Some(sought) = self.pinned.sought().cloned()
        {
            if !self.pinned.seek() {
                self.pinned.restart(Some(sought));
            }
            return Ok(Reply::Done);
        }
        if self.search.is_none() && !cx.session.view(self.index).shows_suspects() {
            cx.session.revealer().show_suspects(self.index);
            self.update(cx)?;
            if let Some(first) = self.suspect_order.restart() {
                self.jump(first);
            }
            return Ok(Reply::Say(
                "Suspects and findings are now marked. Your labels on this run count as aided."
                    .into(),
            ));
        }
        if self.search.is_none() {
            let next = self.suspect_order.advance(self.timeline.index(), direction);
            self.jump(next.context("This run has no differences and no findings.")?);
            return Ok(Reply::Done);
        }
        if direction == SearchDirection::Forward
            && !self.panes.detail.is_empty()
            && self.detail.seek()
        {
            return Ok(self.search_report(cx));
        }
        self.go_to_match(direction, cx)
    }

    /// Searches the run, or only the pinned pane if that has the focus. Empty text ends the search.
    pub(super) fn search_for(&mut self, typed: &str, cx: &Context) -> Result<Reply> {
        let is_in_pin = self.panes.focused == Pane::Pinned;
        if typed.is_empty() {
            if is_in_pin {
                self.pinned.end_search()
            } else {
                self.end_search()
            }
            return Ok(Reply::Done);
        }
        let pattern = text::search_pattern(typed).context("That is too long to search for.")?;
        if is_in_pin {
            self.pinned.restart(Some(pattern));
            self.fit_pinned(cx);
            ensure!(self.pinned.has_match(), "That is not in this pane.");
            return Ok(Reply::Done);
        }
        self.begin_search(Some(pattern));
        self.go_to_match(SearchDirection::Forward, cx)
    }

    pub(super) fn begin_search(&mut self, pattern: Option<regex::Regex>) {
        self.matches = match &pattern {
            Some(pattern) => self.timeline.find_all(|line| {
                let texts = self.reading.texts(line);
                texts.iter().any(|text| pattern.is_match(text))
            }),
            None => Vec::new(),
        };
        self.search = pattern;
        self.mark_lines();
    }

    fn end_search(&mut self) {
        self.begin_search(None);
        self.detail.end_search();
    }

    /// The next line that matches the search, including folded steps and values.
    pub(super) fn matching_line(&self, direction: SearchDirection) -> Option<usize> {
        self.timeline
            .onward(direction)
            .find(|line| self.matches.binary_search(line).is_ok())
    }

    fn go_to_match(&mut self, direction: SearchDirection, cx: &Context) -> Result<Reply> {
        let line = self.matching_line(direction);
        self.jump(line.context("That is not in this run.")?);
        Ok(self.search_report(cx))
    }

    fn search_report(&self, cx: &Context) -> Reply {
        Reply::Say(format!(
            "Found in {} of {}. {} goes on, {} ends the search.",
            self.matches
                .partition_point(|&line| line <= self.timeline.index()),
            text::count(self.matches.len(), "step"),
            cx.key(Action::NextDifference),
            cx.key(Action::Back)
        ))
    }

    /// Offers the places where the focused call's ids first appear.
    pub(super) fn trace_ids(&self) -> Result<Reply> {
        let line = self.timeline.line();
        let (at, call) = line
            .step()
            .zip(self.reading.call(line))
            .context("Move to a call first.")?;
        let run = &self.reading.run;
        let mut origins = Vec::new();
        for id in findings::ids_in(&call.arguments) {
            let (place, line) = match (
                findings::origin_of(run, at, id),
                findings::given_by_task(&run.task, id),
            ) {
                (Some(step), _) => (format!("step {}", step), self.timeline.line_of_step(step)),
                (None, Some(part)) => (
                    format!("the {part}"),
                    self.timeline.find(|line| line == Line::Task),
                ),
                (None, None) => continue,
            };
            let origin = Setting::Origin {
                id: id.into(),
                line: line.unwrap_or(0),
            };
            origins.push((id, place, origin));
        }
        match origins.as_slice() {
            [] => bail!("No id in this call appears earlier."),
            [(.., origin)] => Ok(Reply::Set(origin.clone())),
            _ => {
                let choices = origins
                    .into_iter()
                    .map(|(id, place, origin)| Choice::new(id, place, origin));
                Ok(ask_setting("Where did it come from?", choices.collect()))
            }
        }
    }
}
