//! How a line of the timeline looks, with the plan beside it and remarks below.

use runjury_analysis::compare::{Change, ChangeKind, Status};
use runjury_analysis::findings;
use runjury_core::report::runs;
use runjury_model::json::Value;
use runjury_model::{PlanStep, Settings, split_tool, text};

use super::preferences::View;
use super::reading::AnalysedRun;
use super::remarks::Remarks;
use super::steps::{SPEAKER_COLUMNS, StepPainter, StepRows};
use super::timeline::{GroupKind, Layout, Line};
use crate::tui::theme::Tone;
use crate::tui::widgets::{Column, Fold, Row};

/// The width of the divider and the two marks between the plan and the run.
const MARK_COLUMNS: usize = 4;
const MAX_CHANGES: usize = 4;
const VALUE_COLUMNS: usize = 60;
/// The most rows for a line that is not a step, such as the answer.
const MAX_ROWS: usize = 6;
/// A message with more rows than this has its remarks above it, so that they stay in view.
const LONG_MESSAGE: usize = 8;

/// The width of the plan's column, which is zero with no plan.
pub fn plan_width(reading: &AnalysedRun, view: View, width: usize) -> usize {
    if reading.comparison.is_none() {
        return 0;
    }
    let titles = reading.plan().iter().take(100).map(short_title);
    let share = if view == View::Compact { 3 } else { 5 };
    (Column::widest(titles) + 3).max(10).min(width / share)
}

/// Draws the lines of one timeline at one width.
pub struct Painter<'a> {
    pub reading: &'a AnalysedRun,
    pub layout: &'a Layout,
    pub remarks: &'a Remarks,
    pub settings: &'a Settings,
    pub plan_width: usize,
    /// The painter for steps, whose width is that of the run's column.
    pub steps: StepPainter<'a>,
}

/// The columns to the left of the run's column.
pub fn margin(plan_width: usize) -> usize {
    if plan_width == 0 {
        0
    } else {
        plan_width + MARK_COLUMNS
    }
}

impl Painter<'_> {
    pub fn block(&self, line: Line) -> Vec<Row> {
        let StepRows {
            number,
            mut head,
            tail,
        } = self.run_side(line);
        let hang = number.width();
        let mut remarks = self.remarks(line, self.steps.width.saturating_sub(hang));
        if self.steps.view == View::Compact && !self.layout.is_unfolded(line) {
            head.truncate(1);
            let first = head.pop().unwrap_or_default();
            head.push(
                first.with_right_aligned(self.glyphs(line), self.steps.width.saturating_sub(hang)),
            );
        } else if head.len() > LONG_MESSAGE && self.reading.call(line).is_none() {
            remarks.append(&mut head);
            head = remarks;
        } else {
            head.append(&mut remarks);
        }
        let mut rows = Vec::new();
        for row in head.into_iter().chain(tail) {
            let start = if rows.is_empty() {
                self.plan_side(line).join(number.clone())
            } else {
                self.blank_plan_side().put(" ".repeat(hang), Tone::Plain)
            };
            rows.push(start.join(row));
        }
        rows
    }

    fn is_consequential(&self, line: Line) -> bool {
        self.reading.row(line).is_some_and(|row| row.consequential)
    }

    fn tone(&self, line: Line) -> Tone {
        match self.reading.row(line).map(|row| row.status) {
            _ if self.is_consequential(line) => Tone::Bad,
            Some(Status::Match) => Tone::Good,
            Some(Status::Changed | Status::Substituted) => Tone::Warn,
            _ => Tone::Dim,
        }
    }

    /// The planned step, and the marks that say how the run differs from it.
    fn plan_side(&self, line: Line) -> Row {
        if self.plan_width == 0 {
            return Row::default();
        }
        let row = self.reading.row(line);
        let planned = row
            .and_then(|row| row.step)
            .map(|at| (at, &self.reading.plan()[at]));
        let title = planned.map_or(String::new(), |(at, step)| {
            format!("{} {}", at, short_title(step))
        });
        let is_required = planned.is_some_and(|(_, step)| step.is_required());
        let title_tone = if is_required { Tone::Plain } else { Tone::Dim };
        let is_consequential = self.is_consequential(line);
        Row::default()
            .cell(title, self.plan_width, title_tone)
            .put("│", Tone::Dim)
            .put(if is_consequential { "!" } else { " " }, self.tone(line))
            .put(row.map_or(" ", |row| row.status.symbol()), self.tone(line))
    }

    fn blank_plan_side(&self) -> Row {
        self.plan_side(Line::Task)
    }

    fn run_side(&self, line: Line) -> StepRows {
        let run = &self.reading.run;
        let head = match line {
            Line::Step { at, .. } => {
                let fold = Fold::open_if(self.layout.is_unfolded(line));
                return self.steps.paint(at, fold, self.difference(line));
            }
            Line::Summary => self.labelled_rows(
                "run",
                &self.reading.summary(self.settings).line(self.reading),
                Tone::Plain,
            ),
            Line::Task => self.labelled_rows("task", &self.task_contents(), Tone::Dim),
            Line::Answer => self.labelled_rows(
                "answer",
                run.final_answer().unwrap_or_default(),
                Tone::Plain,
            ),
            Line::Verifier => self.labelled_rows("check", &self.check_summary(), Tone::Plain),
            Line::Group(group) => vec![self.group(group)],
            Line::Missing { .. } => self.missing(line),
        };
        StepRows {
            number: Row::of(" ".repeat(self.steps.number_columns()), Tone::Dim),
            head,
            tail: Vec::new(),
        }
    }

    fn room(&self) -> usize {
        self.steps.width.saturating_sub(self.steps.number_columns())
    }

    fn labelled_rows(&self, who: &str, words: &str, tone: Tone) -> Vec<Row> {
        let label = text::pad(&format!("{who} "), SPEAKER_COLUMNS.max(who.len() + 1));
        let rows = if self.steps.view == View::Compact {
            1
        } else {
            MAX_ROWS
        };
        let words = text::clean_line(words, self.room().saturating_sub(label.len()) * rows);
        Row::hanging(Row::of(label, Tone::Accent), &words, self.room(), tone)
    }

    /// A short note on how a call differs from its plan step. It omits what other rows already show.
    fn difference(&self, line: Line) -> Row {
        let Some(row) = self.reading.row(line) else {
            return Row::default();
        };
        let mut remarks = runs::row_remarks(row, self.reading.plan(), &self.reading.run);
        let is_shown_otherwise = |remark: &String| {
            remark == "failed"
                || (self.steps.view == View::Conversation && remark.contains("difference"))
        };
        remarks.retain(|remark| !is_shown_otherwise(remark));
        if remarks.is_empty() || !(row.consequential || row.moved || !row.changes.is_empty()) {
            return Row::default();
        }
        Row::of(format!(" {}", remarks.join(", ")), self.tone(line))
    }

    /// The row for a plan step that was never called. It repeats the name, which the plan's column may have cut.
    fn missing(&self, line: Line) -> Vec<Row> {
        let (Some(row), Some(step)) = (self.reading.row(line), self.reading.planned(line)) else {
            return Vec::new();
        };
        let remark = match step.is_required() {
            true => "never called".to_owned(),
            false => runs::row_remarks(row, self.reading.plan(), &self.reading.run).join(", "),
        };
        let arguments = step
            .choices
            .first()
            .and_then(|choice| choice.arguments.as_ref());
        let arguments = arguments.map_or(String::new(), |arguments| {
            runs::arguments_line(arguments, self.room())
        });
        vec![
            Row::of(remark, self.tone(line))
                .put(format!("  {} {arguments}", short_title(step)), Tone::Dim),
        ]
    }

    fn task_contents(&self) -> String {
        let task = &self.reading.run.task;
        if self.reading.run.steps.is_empty() {
            return "no transcript was recorded".into();
        }
        let mut parts = vec!["instruction".to_owned()];
        if task.context.is_some() {
            parts.push("context".into());
        }
        if task.plan_text.is_some() {
            parts.push("reference in prose".into());
        }
        if let Some(tools) = &task.tools {
            parts.push(text::count(tools.len(), "tool"));
        }
        parts.join(", ")
    }

    /// The check's first reason for failing, or else the first notice, or else the last line of its output.
    fn check_summary(&self) -> String {
        let run = &self.reading.run;
        let notice = || Some(run.head.notices.first()?.text.clone());
        let last_words = || {
            let mut lines = run.verifier_output.as_ref()?.lines();
            let last = lines.rfind(|line| line.contains(char::is_alphabetic))?;
            Some(last.to_owned())
        };
        let failure = findings::failed_check(run).and_then(findings::first_failure);
        failure
            .or_else(notice)
            .or_else(last_words)
            .unwrap_or_default()
    }

    fn group(&self, index: usize) -> Row {
        let group = &self.layout.groups[index];
        let lines = self.layout.lines_of(index);
        let calls = lines.iter().filter_map(|&line| self.reading.call(line));
        let mut tools: Vec<&str> = calls.map(|call| call.tool.as_str()).collect();
        let title = match group.kind {
            GroupKind::SubAgent => format!("sub-agent, {}", text::count(tools.len(), "call")),
            GroupKind::Reads => text::count(tools.len(), "read"),
        };
        tools.dedup();
        tools.truncate(8);
        let arrow = if group.fold == Fold::Open {
            "▾"
        } else {
            "▸"
        };
        Row::of(format!("{arrow} {title}  "), Tone::Accent).put(tools.join(", "), Tone::Dim)
    }

    /// A line's changed arguments, why it is suspect, its findings, and the reviewer's own remarks.
    fn remarks(&self, line: Line, width: usize) -> Vec<Row> {
        let mut rows = Vec::new();
        let mut add = |glyph: &str, text: &str, tone: Tone| {
            let label = Row::of(format!("  {glyph} "), tone);
            rows.extend(Row::hanging(label, text, width, tone));
        };
        let changes = self.reading.row(line).map_or(&[][..], |row| &row.changes);
        for change in changes.iter().take(MAX_CHANGES) {
            add("≠", &change_text(change), self.tone(line));
        }
        if changes.len() > MAX_CHANGES {
            let more = format!("and {} more", changes.len() - MAX_CHANGES);
            add("≠", &more, Tone::Dim);
        }
        let suspect = self.reading.suspect(line);
        if let Some((rank, reason)) = suspect {
            let call = self.reading.call(line);
            let repeats_changes = !changes.is_empty()
                && call.is_some_and(|call| reason.starts_with(call.tool.as_str()));
            let reason = if repeats_changes {
                "for these arguments"
            } else {
                reason
            };
            add(&format!("◆{rank}"), reason, Tone::Warn);
        }
        for finding in self.reading.findings_at(line) {
            if suspect.is_none_or(|(_, reason)| reason != finding.text) {
                add("⚑", &finding.text, Tone::Warn);
            }
        }
        if line == Line::Summary || line.step().is_some() {
            for remark in self.remarks.at(line.step()) {
                add(remark.glyph, &remark.text, remark.tone);
            }
        }
        rows
    }

    /// The symbols of a line's remarks, for the compact view.
    fn glyphs(&self, line: Line) -> Row {
        let mut row = Row::default();
        if let Some((rank, _)) = self.reading.suspect(line) {
            row = row.put(format!(" ◆{rank}"), Tone::Warn);
        }
        if self.reading.findings_at(line).next().is_some() {
            row = row.put(" ⚑", Tone::Warn);
        }
        if line.step().is_some() {
            for remark in self.remarks.at(line.step()) {
                row = row.put(format!(" {}", remark.glyph), remark.tone);
            }
        }
        row
    }
}

/// `method "card" → "credit"`, from the plan to the run.
fn change_text(change: &Change) -> String {
    let short = |value: &Option<Value>| {
        value.as_ref().map_or("(absent)".into(), |value| {
            text::clean_line(&value.to_string(), VALUE_COLUMNS)
        })
    };
    match change.kind {
        ChangeKind::Order => format!("{} in another order", change.path),
        _ => format!(
            "{} {} → {}",
            change.path,
            short(&change.expected),
            short(&change.actual)
        ),
    }
}

/// A plan step's title, without the server prefix if it names a single tool.
fn short_title(step: &PlanStep) -> String {
    match step.choices.as_slice() {
        [only] => split_tool(&only.tool).1.into(),
        _ => step.title(),
    }
}
