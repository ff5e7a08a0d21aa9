//! The labels and corrections that keys give in Review.

use anyhow::{Context as _, Result, bail};
use runjury_core::{Correction, Intent, Item};
use runjury_model::{QuestionId, StepIndex};

use super::judging::{LabelKeys, PinScope};
use super::panes::Pane;
use super::verdicts::Entry;
use super::{ReviewScreen, correcting, quoting};
use crate::tui::action::Action;
use crate::tui::labelling::Target;
use crate::tui::screen::{Context, Reply};

impl ReviewScreen {
    /// The focused question, or else the run's outcome.
    pub(super) fn entry(&self) -> &Entry {
        match self.panes.focused {
            Pane::Verdicts => self.verdicts.focused(),
            Pane::Timeline | Pane::Pinned | Pane::Detail | Pane::Plan => self.verdicts.outcome(),
        }
    }

    pub(super) fn keys<'a>(&self, cx: &'a Context) -> LabelKeys<'a> {
        let place = self.reading.place(self.timeline.line());
        let pin_scope = if self.panes.focused == Pane::Verdicts {
            PinScope::Run(place)
        } else {
            PinScope::Step(place)
        };
        LabelKeys {
            run: self.index,
            entry: self.entry().clone(),
            pin_scope,
            cx,
        }
    }

    pub(super) fn label_run(&mut self, action: Action, cx: &Context) -> Result<Reply> {
        let keys = self.keys(cx);
        if keys.entry.is_checkpoint()
            && matches!(action, Action::Pass | Action::Partial | Action::Fail)
        {
            self.verdicts.go_to_next_checkpoint();
        }
        keys.act(action)
    }

    /// Rates the focused step and moves to the agent's next. Giving the same rating again withdraws it.
    pub(super) fn rate_step(&mut self, value: &str, cx: &Context) -> Result<Reply> {
        let line = self.timeline.line();
        let at = line.step().context("Move to a step first.")?;
        let target = Target {
            item: Item::Run(self.index),
            question: QuestionId::Step,
            place: self.reading.place(line),
        };
        let answers = cx.session.answers(target.item);
        let mine = answers.mine(target.question, target.place.part);
        if mine.value.is_some_and(|given| given == value) {
            return Ok(target.withdraw());
        }
        let steps = &self.reading.run.steps;
        let next = StepIndex::enumerate(steps)
            .filter(|&(later, step)| later > at && step.is_by_agent())
            .find_map(|(later, _)| self.timeline.line_of_step(later));
        self.jump(next.unwrap_or(self.timeline.index()));
        Ok(target.answer(value))
    }

    pub(super) fn ask_quote(&mut self) -> Result<Reply> {
        let line = self.timeline.line();
        let at = line.step().context("Move to a step first.")?;
        self.panes.focused = Pane::Timeline;
        Ok(quoting::ask_passage(
            Item::Run(self.index),
            &self.reading.run,
            at,
            self.reading.place(line),
        ))
    }

    pub(super) fn correct(&self, action: Action, cx: &Context) -> Result<Reply> {
        let has_own_plan = self.reference.is_none() && self.reading.comparison.is_some();
        let correction = match action {
            Action::AdoptRun => Correction::ReplacePlan(cx.session.view(self.index).as_plan()?),
            _ if !has_own_plan => bail!("There is no plan in view to correct."),
            Action::AdoptValue => correcting::adopt_call(&self.reading, &self.timeline)?,
            _ => correcting::toggle_optional(&self.reading, &self.timeline)?,
        };
        Ok(Reply::Label(
            Item::Task(cx.session.view(self.index).task_key()),
            Intent::Correct(correction),
        ))
    }
}
