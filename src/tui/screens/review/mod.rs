//! One run beside its plan, with the verdicts on it.

mod answering;
mod changes;
mod content;
mod correcting;
mod detail;
mod drawing;
mod judging;
mod moving;
mod others;
mod pair;
mod panes;
mod pinned;
mod plan;
mod preferences;
mod quoting;
mod reading;
mod remarks;
mod rows;
mod scrollbar;
mod steps;
mod summary;
mod suspect_order;
mod timeline;
mod values;
mod verdict_rows;
mod verdicts;

use anyhow::{Context as _, Result};
use ratatui::layout::{Position, Rect};
use regex::Regex;
use runjury_core::{
    Dependency, Generation, IndexChanges, Item, LearnSuspects, RunIndex, SuspectAccuracy,
};
use runjury_model::{text, verdict};

use self::detail::DetailTab;
pub use self::pair::PairScreen;
use self::panes::{LayoutNeeds, Pane, Panes};
pub use self::pinned::Pin;
use self::plan::PlanPane;
pub use self::preferences::{Preferences, View};
use self::reading::{AnalysedRun, Reference};
use self::remarks::Remarks;
use self::scrollbar::Scrollbar;
pub use self::steps::StepPainter;
use self::suspect_order::SuspectOrder;
use self::timeline::{Line, SearchDirection, Timeline};
use self::verdicts::Verdicts;
use crate::tui::action::Action;
use crate::tui::job::Job;
use crate::tui::overlay::Choice;
use crate::tui::screen::{AfterReload, Context, Hint, Readiness, Reply, Screen, Setting};
use crate::tui::theme::Tone;
use crate::tui::widgets::{Canvas, Click, Focus, Pager, Row};

/// The Review screen, where one run is read and labelled.
pub struct ReviewScreen {
    /// Refits the suspects after a label, so that the next run need not wait for it.
    learning: Job<Option<SuspectAccuracy>>,
    index: RunIndex,
    reading: AnalysedRun,
    /// The generation that `reading` was read at.
    generation: Generation,
    /// The run has been rewritten in its file, and the reviewer has yet to be told.
    has_changed: bool,
    /// Why rereading the run failed. While this is set, the old content is hidden.
    failure: Option<String>,
    reference: Option<Reference>,
    timeline: Timeline,
    plan: PlanPane,
    scrollbar: Scrollbar,
    /// How many columns at the start of the focused line the cursor highlights.
    head_columns: usize,
    suspect_order: SuspectOrder,
    remarks: Remarks,
    /// The label generation that `remarks` was built at.
    labels: Generation,
    verdicts: Verdicts,
    pin: Option<Pin>,
    pinned: Pager,
    detail: Pager,
    /// What `detail` holds, so that it is built again only when that changes.
    detail_of: Option<(Line, DetailTab)>,
    detail_tab: DetailTab,
    panes: Panes,
    /// What the panes were last laid out for.
    needs: LayoutNeeds,
    search: Option<Regex>,
    /// The indexes of the lines that the search finds.
    matches: Vec<usize>,
}

impl ReviewScreen {
    /// Opens a run on the filter's first match, or else on its first critical remark, or else on the first suspect.
    pub fn open(index: RunIndex, cx: &mut Context) -> Result<Self> {
        let reading = AnalysedRun::of(index, None, &mut cx.session)?;
        let session = &cx.session;
        let timeline = Timeline::of(&reading, session.settings());
        let mut screen = Self {
            index,
            generation: session.generation(Dependency::View).without_arrivals(),
            has_changed: false,
            learning: Job::default(),
            failure: None,
            reference: None,
            suspect_order: SuspectOrder::of(&reading, &timeline),
            plan: PlanPane::of(&reading, &timeline),
            scrollbar: Scrollbar::default(),
            needs: LayoutNeeds::default(),
            timeline,
            head_columns: 0,
            remarks: Remarks::of(index, &reading, session),
            labels: session.generation(Dependency::RunLabels),
            verdicts: Verdicts::of(index, session),
            reading,
            pin: cx.preferences.pin,
            pinned: Pager::default(),
            detail: Pager::default(),
            detail_of: None,
            detail_tab: DetailTab::Arguments,
            panes: Panes::default(),
            search: None,
            matches: Vec::new(),
        };
        screen.pinned.restart(None);
        screen.begin_search(session.filter().sought().cloned());
        let at_pin = || screen.timeline.line_of_step(screen.remarks.first_step()?);
        if let Some(line) = screen
            .matching_line(SearchDirection::Forward)
            .or_else(at_pin)
        {
            screen.jump(line);
        }
        let case = session.navigation().case_of(Item::Run(index));
        if let Some(step) = case.and_then(|(_, case)| case.step) {
            screen.jump(screen.timeline.line_of_step(step).unwrap_or(0));
        } else if case.is_some() {
            screen.panes.focused = Pane::Verdicts;
        }
        Ok(screen)
    }

    /// Rereads the run after it, its plan or its blinding has changed, keeping the cursor's place.
    fn read_again(&mut self, cx: &mut Context) -> Result<()> {
        self.reading = AnalysedRun::of(self.index, self.reference.as_ref(), &mut cx.session)?;
        let timeline = Timeline::of(&self.reading, cx.session.settings());
        let earlier = std::mem::replace(&mut self.timeline, timeline);
        self.timeline.resume(earlier);
        self.plan = PlanPane::of(&self.reading, &self.timeline);
        if self.panes.focused == Pane::Plan {
            self.panes.focused = Pane::Timeline;
        }
        self.suspect_order = SuspectOrder::of(&self.reading, &self.timeline);
        self.remarks = Remarks::of(self.index, &self.reading, &cx.session);
        let earlier = std::mem::replace(&mut self.verdicts, Verdicts::of(self.index, &cx.session));
        self.verdicts.resume(&earlier);
        self.begin_search(self.search.clone());
        self.detail_of = None;
        if self.pin == Some(Pin::Reasons) {
            self.pinned.restart(None);
        }
        Ok(())
    }

    /// Brings the timeline's rows and its scrollbar up to date with the remarks and the search.
    fn mark_lines(&mut self) {
        self.scrollbar = Scrollbar::of(&self.reading, &self.timeline, &self.remarks, &self.matches);
        self.timeline.scroll.invalidate();
    }

    /// Invalidates the panes after a change of view or rendering.
    fn invalidate_panes(&mut self) {
        self.timeline.scroll.invalidate();
        self.timeline.jump(self.timeline.index());
        self.detail_of = None;
        self.pinned.restart(self.pinned.sought().cloned());
    }

    fn set_pin(&mut self, pin: Option<Pin>, cx: &mut Context) {
        self.pin = pin;
        self.pinned.restart(None);
        cx.preferences.pin = pin.filter(|pin| !matches!(pin, Pin::Step(_)));
        self.panes.focused = if pin == Some(Pin::Reasons) {
            Pane::Pinned
        } else {
            Pane::Timeline
        };
    }

    fn ask_other_run(&self, cx: &mut Context) -> Result<Reply> {
        let mut choices = others::choices(self.index, &mut cx.session)?;
        if self.reference.is_some() {
            choices.push(Choice::new(
                "no other run",
                "the task's own plan again",
                Setting::Reference(None),
            ));
        }
        Ok(super::ask_setting("Compare with", choices))
    }

    /// Copies a command that opens this run at this step.
    fn link(&self, cx: &Context) -> Result<Reply> {
        let run = cx.session.view(self.index).open();
        let id = run
            .context("A link would name the system. Finish or reveal this run first.")?
            .id;
        let mut command = format!("{} --run {}", cx.invocation, text::shell_word(&id));
        if let Some(at) = self.timeline.line().step() {
            command += &format!(" --step {}", at);
        }
        Ok(Reply::Several(vec![
            Reply::Copy(command.clone()),
            Reply::Say(format!("Sent to the clipboard: {command}")),
        ]))
    }
}

impl Screen for ReviewScreen {
    fn update(&mut self, cx: &mut Context) -> Result<Reply> {
        let now = cx.session.generation(Dependency::View).without_arrivals();
        if std::mem::replace(&mut self.generation, now) != now {
            self.failure = self.read_again(cx).err().map(|error| format!("{error:#}"));
        }
        let labels = cx.session.generation(Dependency::RunLabels);
        if std::mem::replace(&mut self.labels, labels) != labels {
            self.remarks = Remarks::of(self.index, &self.reading, &cx.session);
            self.mark_lines();
            self.learning
                .ask(labels, cx.session.snapshot(), &cx.waker, LearnSuspects);
        }
        if std::mem::take(&mut self.has_changed) {
            return Ok(Reply::Say("This run has just changed in its file. Labels on the old version are kept as stale.".into()));
        }
        Ok(Reply::Done)
    }

    fn readiness(&self) -> Readiness {
        self.failure
            .clone()
            .map_or(Readiness::Ready, Readiness::Failed)
    }

    fn follow(&mut self, moves: &IndexChanges) -> AfterReload {
        let Some(index) = moves.run(self.index) else {
            return AfterReload::Gone;
        };
        self.has_changed |= !moves.is_unchanged(self.index, index);
        self.index = index;
        self.verdicts.run = index;
        let reference = self.reference.take();
        self.reference = reference.and_then(|old| {
            Some(Reference {
                run: moves.run(old.run)?,
                ..old
            })
        });
        AfterReload::Stays
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> Result<Reply> {
        if self.failure.is_some() {
            return Ok(crate::tui::labelling::moving(action));
        }
        if self.navigate(action) {
            return Ok(Reply::Done);
        }
        match action {
            Action::NextDifference => self.go_to_match_or_suspect(SearchDirection::Forward, cx),
            Action::PreviousDifference => {
                self.go_to_match_or_suspect(SearchDirection::Backward, cx)
            }
            Action::Search => Ok(super::ask_search()),
            Action::Origin => self.trace_ids(),
            Action::SimilarCalls => {
                let call = self
                    .reading
                    .call(self.timeline.line())
                    .context("Move to a call first.")?;
                let error = if call.failed { " error" } else { "" };
                Ok(Reply::Go(super::steps::listing(
                    runjury_model::filter::term("tool", &call.tool) + error,
                )))
            }
            Action::Reveal => {
                cx.session.revealer().reveal(self.index)?;
                Ok(Reply::Done)
            }
            Action::HideComparison => {
                cx.session.revealer().toggle_comparison()?;
                Ok(Reply::Done)
            }
            Action::Compare => self.ask_other_run(cx),
            Action::GoToStep => Ok(Self::ask_step()),
            Action::NextCitation => self.go_to_citation(cx),
            Action::StepRight => self.rate_step(verdict::RIGHT, cx),
            Action::StepNeutral => self.rate_step(verdict::NEUTRAL, cx),
            Action::StepWrong => self.rate_step(verdict::WRONG, cx),
            Action::CopyLink => self.link(cx),
            Action::Quote => self.ask_quote(),
            Action::Pin => {
                let choices =
                    Pin::choices(&self.reading.run, self.timeline.line().step(), self.pin);
                Ok(super::ask_setting("Keep in view", choices))
            }
            Action::Reasons if self.pin == Some(Pin::Reasons) => Ok(Reply::Set(Setting::Pin(None))),
            Action::Reasons => Ok(Reply::Set(Setting::Pin(Some(Pin::Reasons)))),
            Action::WritesOnly => {
                self.timeline
                    .switch_scope(&self.reading, cx.session.settings());
                Ok(Reply::Done)
            }
            Action::SwitchView => {
                cx.preferences.switch_view();
                self.invalidate_panes();
                Ok(Reply::Done)
            }
            Action::SwitchRendering => {
                cx.preferences.switch_rendering();
                self.invalidate_panes();
                Ok(Reply::Done)
            }
            Action::OpenTask => Ok(Reply::Open(Item::Task(
                cx.session.view(self.index).task_key(),
            ))),
            Action::ToggleOptional | Action::AdoptValue | Action::AdoptRun => {
                self.correct(action, cx)
            }
            _ => self.label_run(action, cx),
        }
    }

    fn set(&mut self, setting: Setting, cx: &mut Context) -> Result<Reply> {
        match setting {
            Setting::Search(typed) => return self.search_for(&typed, cx),
            Setting::Step(typed) => self.go_to_step(&typed)?,
            Setting::Pin(pin) => self.set_pin(pin, cx),
            Setting::UnratedCheckpoint => {
                self.panes.focused = Pane::Verdicts;
                self.verdicts.go_to_unrated(&cx.session);
            }
            Setting::Mode(choice) => return Ok(self.keys(cx).toggle(choice)),
            Setting::Beside(other) => return Ok(Reply::SideBySide([self.index, other])),
            Setting::Origin { id, line } => {
                self.begin_search(text::search_pattern(&id));
                self.jump(line);
            }
            Setting::Reference(run) => {
                self.reference = run.map(|run| Reference::of(run, &cx.session)).transpose()?;
                self.read_again(cx)?;
                self.timeline = Timeline::of(&self.reading, cx.session.settings());
                self.suspect_order = SuspectOrder::of(&self.reading, &self.timeline);
                self.panes.focused = Pane::Timeline;
            }
            _ => {}
        }
        Ok(Reply::Done)
    }

    fn focus_pane_at(&mut self, point: Position) {
        self.panes.focus_pane_at(point);
    }

    fn click(&mut self, point: Position) -> Click {
        self.focus_pane_at(point);
        match self.panes.focused {
            Pane::Timeline => self.timeline.scroll.click(point),
            Pane::Pinned => self.pinned.reader.cursor.click(point),
            Pane::Detail => self.detail.reader.cursor.click(point),
            // Never return `Again` here: it would trigger Open, which can give a label.
            Pane::Verdicts => {
                self.verdicts.scroll.click(point);
                Click::Moved
            }
            Pane::Plan => {
                if let Some(line) = self.plan.line_at(point) {
                    self.timeline.jump(line);
                }
                Click::Moved
            }
        }
    }

    fn lay_out(&mut self, body: Rect, cx: &Context) {
        self.fit_run(body, cx);
        self.fit_detail(cx);
        self.fit_pinned(cx);
    }

    fn draw(&self, canvas: &mut Canvas<'_>, _: Rect, cx: &Context) {
        self.draw_instruction(canvas);
        self.draw_plan(canvas, cx);
        self.draw_timeline(canvas, cx);
        self.draw_detail(canvas);
        self.draw_pinned(canvas);
        let (area, focus) = (self.panes.verdicts, self.panes.focus_of(Pane::Verdicts));
        self.verdicts.draw(canvas, area, focus, cx);
    }

    fn hints(&self, cx: &Context) -> Vec<Hint> {
        use Action::*;
        let case = cx.session.navigation().case_of(Item::Run(self.index));
        match self.panes.focused {
            Pane::Pinned if self.pin == Some(self::Pin::Reasons) => vec![
                (Back, "timeline"),
                (NextCitation, "cited step"),
                (Search, "search"),
                (Zoom, "zoom"),
                (Reasons, "close"),
            ],
            Pane::Timeline if case.is_some_and(|(_, case)| case.step.is_some()) => {
                vec![
                    (StepWrong, "wrong"),
                    (StepNeutral, "neutral"),
                    (StepRight, "right"),
                    (NextItem, "skip"),
                    (Undo, "undo"),
                ]
            }
            Pane::Plan => vec![
                (Open, "go to its call"),
                (Down, "next step"),
                (ToggleOptional, "optional"),
                (OpenTask, "task"),
                (Back, "timeline"),
            ],
            Pane::Pinned => vec![
                (Back, "timeline"),
                (Search, "search"),
                (NextDifference, "next match"),
                (Zoom, "zoom"),
                (Pin, "unpin"),
            ],
            Pane::Detail if self.timeline.line() == Line::Summary => vec![
                (Back, "timeline"),
                (Open, "go to step"),
                (WritesOnly, "writes only"),
            ],
            Pane::Detail => vec![
                (Back, "timeline"),
                (Open, "fold"),
                (SwitchRendering, "raw"),
                (Zoom, "zoom"),
                (NextDetail, "tab"),
                (Search, "search"),
                (Copy, "copy"),
            ],
            Pane::Verdicts => {
                let between = if self.entry().is_checkpoint() {
                    (Partial, "partial")
                } else {
                    (Choice1, "mode")
                };
                vec![
                    (Pass, "pass"),
                    between,
                    (Fail, "fail"),
                    (Note, "note"),
                    (Clear, "clear"),
                    (Finish, "next"),
                    (Back, "timeline"),
                    (Undo, "undo"),
                ]
            }
            Pane::Timeline => {
                let first = if self.search.is_some() {
                    (NextDifference, "next match")
                } else if !cx.session.view(self.index).shows_suspects() {
                    (NextDifference, "show suspects")
                } else if !self.reading.suspects.is_empty() {
                    (NextDifference, "suspect")
                } else if self.reading.comparison.is_none()
                    && others::any_passed(self.index, &cx.session)
                {
                    (Compare, "compare with a pass")
                } else {
                    (NextDifference, "difference")
                };
                vec![
                    first,
                    (Pass, "pass"),
                    (Fail, "fail"),
                    (Choice1, "mode"),
                    (Note, "note"),
                    (Finish, "next"),
                    (Undo, "undo"),
                    (NextPane, "verdicts"),
                    (Open, "read"),
                    (Right, "unfold"),
                    (Pin, "pin"),
                    (SwitchView, "compact"),
                    (Compare, "compare"),
                    (Choices, "all modes"),
                    (StepWrong, "wrong step"),
                    (StepRight, "right step"),
                    (Quote, "quote"),
                    (OpenTask, "task"),
                ]
            }
        }
    }

    fn title(&self, room: usize, cx: &Context) -> String {
        let id = text::clean_line(&cx.session.view(self.index).task().id, 200);
        // A bare number would read as part of the position beside it.
        if id.parse::<u64>().is_ok() {
            return text::fit(&format!("task {id}"), room);
        }
        text::fit_name(&id, room)
    }

    fn item(&self) -> Option<Item> {
        Some(Item::Run(self.index))
    }

    fn focused_text(&self, _: &Context) -> String {
        let line = self.timeline.line();
        match (self.panes.focused, self.reading.call(line), line.step()) {
            _ if self.failure.is_some() => String::new(),
            (Pane::Timeline, Some(call), _) if self.detail_tab == DetailTab::Result => {
                call.result_text().into_owned()
            }
            (Pane::Timeline, Some(call), _) => format!("{:#}", call.arguments),
            (Pane::Timeline, None, Some(at)) => self.reading.run.steps[at].texts().concat(),
            (Pane::Timeline, None, None) => self.reading.texts(line).join("\n"),
            (Pane::Pinned, ..) => self.pinned.reader.focused_text(),
            (Pane::Detail, ..) => self.detail.reader.focused_text(),
            (Pane::Verdicts, ..) => self.entry().text.clone(),
            (Pane::Plan, ..) => self
                .reading
                .planned(line)
                .map_or(String::new(), ToString::to_string),
        }
    }
}

fn pane_title(name: &str, focus: Focus) -> Row {
    match focus {
        Focus::Here => Row::of(name, Tone::Strong),
        Focus::Elsewhere => Row::of(name, Tone::Dim),
    }
}
