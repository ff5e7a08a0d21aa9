//! The lines of the timeline: the run's steps in order, with the plan's missing steps where they were due.

use std::collections::HashSet;
use std::ops::Range;

use itertools::Itertools;
use runjury_analysis::compare::{Row, Status, Toolbox};
use runjury_analysis::findings;
use runjury_model::{PlanStep, Role, Run, Settings, StepIndex};

use super::reading::AnalysedRun;
use crate::tui::action::Action;
use crate::tui::widgets::{Fold, Scroll};

/// The fewest consecutive harmless reads that are folded into a group.
const FOLDED_READS: usize = 3;

/// What one line stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line {
    Summary,
    Task,
    /// A step of the run, and its row in the comparison.
    Step {
        at: StepIndex,
        row: Option<usize>,
    },
    /// A step of the plan that the run never made.
    Missing {
        row: usize,
    },
    /// The header of the group with this index. The group's lines follow it.
    Group(usize),
    /// What changed between the recorded states.
    State,
    Answer,
    Verifier,
}

impl Line {
    pub fn step(self) -> Option<StepIndex> {
        match self {
            Self::Step { at, .. } => Some(at),
            _ => None,
        }
    }

    pub fn row(self) -> Option<usize> {
        match self {
            Self::Step { row, .. } => row,
            Self::Missing { row } => Some(row),
            _ => None,
        }
    }
}

/// Why some lines fold together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupKind {
    SubAgent,
    /// Successful reads outside the plan, and the reasoning between them.
    Reads,
}

/// Lines that fold together.
pub struct Group {
    pub kind: GroupKind,
    pub lines: Range<usize>,
    pub fold: Fold,
}

/// Which way to look from the cursor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SearchDirection {
    Forward,
    Backward,
}

impl SearchDirection {
    /// Every index below `count` once, starting after `from` and wrapping round.
    pub fn cycle_from(self, from: usize, count: usize) -> impl Iterator<Item = usize> {
        (1..=count).map(move |distance| match self {
            Self::Forward => (from + distance) % count,
            Self::Backward => (from + count - distance) % count,
        })
    }
}

/// The lines of one run, and which of them are visible. The summary line is never hidden.
#[derive(Default)]
pub struct Layout {
    pub lines: Vec<Line>,
    pub groups: Vec<Group>,
    /// The indexes of the lines that nothing hides.
    pub shown: Vec<usize>,
    /// The indexes of the steps that show in full.
    unfolded: HashSet<StepIndex>,
}

impl Layout {
    fn of(reading: &AnalysedRun, settings: &Settings) -> Self {
        let toolbox = Toolbox::new(settings, &reading.run.task);
        let kind_of = |line: Line| group_kind(line, reading, &toolbox);
        let mut layout = Self::default();
        let flat = in_order(&reading.run, reading.rows());
        for stretch in flat.chunk_by(|&a, &b| kind_of(a).is_some() && kind_of(a) == kind_of(b)) {
            let calls = stretch
                .iter()
                .filter(|&&line| reading.call(line).is_some())
                .count();
            if let Some(kind) = kind_of(stretch[0])
                && (kind == GroupKind::SubAgent || calls >= FOLDED_READS)
            {
                layout.lines.push(Line::Group(layout.groups.len()));
                let start = layout.lines.len();
                let matters = stretch.iter().any(|&line| reading.matters(line));
                layout.groups.push(Group {
                    kind,
                    lines: start..start + stretch.len(),
                    fold: Fold::open_if(matters),
                });
            }
            layout.lines.extend(stretch);
        }
        layout.show_unfolded();
        layout
    }

    pub fn lines_of(&self, group: usize) -> &[Line] {
        &self.lines[self.groups[group].lines.clone()]
    }

    pub fn is_unfolded(&self, line: Line) -> bool {
        line.step().is_some_and(|at| self.unfolded.contains(&at))
    }

    fn show_unfolded(&mut self) {
        self.shown.clear();
        let mut at = 0;
        while let Some(&line) = self.lines.get(at) {
            self.shown.push(at);
            at = match line {
                Line::Group(group) if self.groups[group].fold == Fold::Closed => {
                    self.groups[group].lines.end
                }
                _ => at + 1,
            };
        }
    }
}

/// Which steps the timeline is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Everything,
    Writes,
}

/// A layout with a cursor in it.
pub struct Timeline {
    pub layout: Layout,
    pub scroll: Scroll,
    pub scope: Scope,
}

impl Timeline {
    /// Opens where the run most likely went wrong.
    pub fn of(reading: &AnalysedRun, settings: &Settings) -> Self {
        let mut timeline = Self {
            layout: Layout::of(reading, settings),
            scroll: Scroll::default(),
            scope: Scope::Everything,
        };
        timeline.jump(timeline.initial_line(reading).unwrap_or(0));
        timeline
    }

    /// The line to open on: a strong first suspect, or else the verifier's output if its check failed.
    fn initial_line(&self, reading: &AnalysedRun) -> Option<usize> {
        match reading.opens_at {
            Some(at) => self.line_of_step(at),
            None => {
                findings::failed_check(&reading.run).and(self.find(|line| line == Line::Verifier))
            }
        }
    }

    pub fn lines(&self) -> &[Line] {
        &self.layout.lines
    }

    pub fn find(&self, is_wanted: impl Fn(Line) -> bool) -> Option<usize> {
        self.lines().iter().position(|&line| is_wanted(line))
    }

    /// The indexes of all the wanted lines.
    pub fn find_all(&self, is_wanted: impl Fn(Line) -> bool) -> Vec<usize> {
        let lines = self.lines().iter();
        lines.positions(|&line| is_wanted(line)).collect()
    }

    pub fn line_of_step(&self, at: StepIndex) -> Option<usize> {
        self.find(|line| line.step() == Some(at))
    }

    /// The index of the line under the cursor.
    pub fn index(&self) -> usize {
        let shown = &self.layout.shown;
        shown[self.scroll.at().min(shown.len() - 1)]
    }

    pub fn line(&self) -> Line {
        self.lines()[self.index()]
    }

    /// The index of every line once, starting after the cursor's and wrapping round.
    pub fn onward(&self, direction: SearchDirection) -> impl Iterator<Item = usize> + use<> {
        direction.cycle_from(self.index(), self.lines().len())
    }

    /// Moves to a line, showing it if it was hidden.
    pub fn jump(&mut self, line: usize) {
        if self.layout.shown.binary_search(&line).is_err() {
            for group in &mut self.layout.groups {
                if group.lines.contains(&line) {
                    group.fold = Fold::Open;
                }
            }
            self.refold();
        }
        self.go_near(line);
    }

    fn go_near(&mut self, line: usize) {
        self.scroll
            .go_to(self.layout.shown.partition_point(|&shown| shown < line));
    }

    /// Goes to where the cursor was in an earlier timeline of the same run.
    pub fn resume(&mut self, earlier: Self) {
        let was = earlier.line();
        let place =
            self.find(|line| line == was || (line.step().is_some() && line.step() == was.step()));
        self.layout.unfolded = earlier.layout.unfolded;
        self.scroll = earlier.scroll;
        self.scroll.invalidate();
        self.jump(place.unwrap_or(0));
    }

    /// Moves, folds and unfolds. Returns false for an action that means nothing here.
    pub fn follow(&mut self, action: Action) -> bool {
        let (index, line) = (self.index(), self.line());
        match (action, line) {
            (Action::Open | Action::Right | Action::Left, Line::Group(group)) => {
                let fold = &mut self.layout.groups[group].fold;
                *fold = match (action, *fold) {
                    (Action::Left, _) | (Action::Open, Fold::Open) => Fold::Closed,
                    _ => Fold::Open,
                };
                self.refold();
            }
            (Action::Right, Line::Step { at, .. }) if self.layout.unfolded.insert(at) => {
                self.scroll.invalidate()
            }
            (Action::Left, Line::Step { at, .. }) if self.layout.unfolded.remove(&at) => {
                self.scroll.invalidate()
            }
            (Action::Expand, _) => self.fold_all(),
            _ => return self.scroll.follow(action, self.layout.shown.len()),
        }
        self.jump(index);
        true
    }

    /// Opens every group or, if all are open, closes them.
    fn fold_all(&mut self) {
        let groups = &mut self.layout.groups;
        let any_closed = groups.iter().any(|group| group.fold == Fold::Closed);
        for group in groups {
            group.fold = Fold::open_if(any_closed);
        }
        self.refold();
    }

    fn refold(&mut self) {
        self.scope = Scope::Everything;
        self.layout.show_unfolded();
        self.scroll.invalidate();
    }

    /// Shows only the writes, a sub-agent's too, or everything again.
    pub fn switch_scope(&mut self, reading: &AnalysedRun, settings: &Settings) {
        let index = self.index();
        if self.scope == Scope::Writes {
            self.refold();
            return self.jump(index);
        }
        let toolbox = Toolbox::new(settings, &reading.run.task);
        let is_kept = |line: Line| match (line, reading.call(line)) {
            (_, Some(call)) => toolbox.writes(call),
            (Line::Missing { .. }, _) => reading.planned(line).is_some_and(PlanStep::is_required),
            _ => line == Line::Summary,
        };
        self.layout.shown = self.find_all(is_kept);
        self.scope = Scope::Writes;
        self.scroll.invalidate();
        self.go_near(index);
    }
}

/// The run's lines in order. A missing step goes before the next call, or else before the agent's closing message.
fn in_order(run: &Run, rows: &[Row]) -> Vec<Line> {
    let mut lines = vec![Line::Summary, Line::Task];
    let mut rows = rows.iter().enumerate().peekable();
    let last_call = run
        .steps
        .iter()
        .rposition(|step| step.call().is_some())
        .map(StepIndex::new);
    for (at, step) in StepIndex::enumerate(&run.steps) {
        let is_closing = last_call < Some(at) && step.said_by(Role::Assistant).is_some();
        if step.call().is_some() || is_closing {
            while let Some((row, _)) = rows.next_if(|(_, row)| row.at.is_none()) {
                lines.push(Line::Missing { row });
            }
        }
        let row = rows
            .next_if(|(_, row)| row.at == Some(at))
            .map(|(row, _)| row);
        lines.push(Line::Step { at, row });
    }
    lines.extend(rows.map(|(row, _)| Line::Missing { row }));
    if run.state_before.is_some() && run.state_after.is_some() {
        lines.push(Line::State);
    }
    if run.answer.is_some() || run.task.expected_answer.is_some() {
        lines.push(Line::Answer);
    }
    if run.verifier_output.is_some() || !run.head.notices.is_empty() {
        lines.push(Line::Verifier);
    }
    lines
}

fn group_kind(line: Line, reading: &AnalysedRun, toolbox: &Toolbox<'_>) -> Option<GroupKind> {
    let step = &reading.run.steps[line.step()?];
    if step.parent.is_some() {
        return Some(GroupKind::SubAgent);
    }
    if step.said_by(Role::Reasoning).is_some() {
        return Some(GroupKind::Reads);
    }
    let call = step.call()?;
    let is_harmless_extra = reading.row(line)?.status == Status::Extra && !reading.matters(line);
    (is_harmless_extra && !call.failed && !toolbox.writes(call)).then_some(GroupKind::Reads)
}
