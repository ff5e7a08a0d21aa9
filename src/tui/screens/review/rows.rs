//! How a line of the timeline looks, with its remarks below.

use runjury_analysis::explain::Strength;
use runjury_analysis::findings;
use runjury_core::report::runs;
use runjury_model::{Settings, text};

use super::plan::{short_title, status_tone};
use super::preferences::View;
use super::reading::AnalysedRun;
use super::remarks::Remarks;
use super::steps::{SPEAKER_COLUMNS, StepPainter, StepRows};
use super::timeline::{GroupKind, Layout, Line};
use super::values::{self, Side};
use crate::tui::theme::Tone;
use crate::tui::widgets::{Fold, Row};

/// The most rows for a line that is not a step, such as the answer.
const MAX_ROWS: usize = 6;
/// A message with more rows than this has its remarks above it, so that they stay in view.
const LONG_MESSAGE: usize = 8;

/// Draws the lines of one timeline at one width.
pub struct Painter<'a> {
    pub reading: &'a AnalysedRun,
    pub layout: &'a Layout,
    pub remarks: &'a Remarks,
    pub settings: &'a Settings,

    /// The painter for steps, whose width is that of the run's column.
    pub steps: StepPainter<'a>,
}

/// The columns of the marks that say how a line differs from the plan.
pub fn margin(reading: &AnalysedRun) -> usize {
    if reading.comparison.is_some() { 2 } else { 0 }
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
        if let Some(row) = self.reading.row(line)
            && !head.is_empty()
        {
            let changes = values::rows(
                &row.changes,
                Side::Run,
                self.steps.width.saturating_sub(hang + 2),
            );
            head.splice(
                1..1,
                changes
                    .into_iter()
                    .map(|row| Row::of("  ", Tone::Plain).join(row)),
            );
        }
        let mut rows = Vec::new();
        for row in head.into_iter().chain(tail) {
            let start = if rows.is_empty() {
                self.marks(line).join(number.clone())
            } else {
                Row::of(" ".repeat(margin(self.reading) + hang), Tone::Plain)
            };
            rows.push(start.join(row));
        }
        rows
    }

    fn tone(&self, line: Line) -> Tone {
        self.reading.row(line).map_or(Tone::Dim, status_tone)
    }

    fn marks(&self, line: Line) -> Row {
        match self.reading.row(line) {
            Some(row) => Row::of(if row.consequential { "!" } else { " " }, status_tone(row))
                .put(row.status.symbol(), status_tone(row)),
            None => Row::of(" ".repeat(margin(self.reading)), Tone::Plain),
        }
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
            Line::Answer => {
                let mut rows = self.labelled_rows(
                    "answer",
                    run.final_answer().unwrap_or_default(),
                    Tone::Plain,
                );
                if let Some(expected) = &run.task.expected_answer {
                    rows.extend(self.labelled_rows("wanted", expected, Tone::Good));
                }
                rows
            }
            Line::State => self.labelled_rows(
                "state",
                &self.reading.state_changes().join(" · "),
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
        let failure = findings::failed_check(run).and_then(findings::failure_with_values);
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

    /// Why a line is suspect, its findings, and the reviewer's own remarks.
    fn remarks(&self, line: Line, width: usize) -> Vec<Row> {
        let mut rows = Vec::new();
        let mut add = |glyph: &str, text: &str, tone: Tone| {
            let label = Row::of(format!("  {glyph} "), tone);
            rows.extend(Row::hanging(label, text, width, tone));
        };
        let changes = self.reading.row(line).map_or(&[][..], |row| &row.changes);
        let suspect = self
            .reading
            .suspect(line)
            .filter(|(_, suspect)| suspect.evidence != Strength::Absent)
            .map(|(rank, suspect)| (rank, suspect.reason.as_str()));
        if let Some((rank, reason)) = suspect {
            let call = self.reading.call(line);
            let repeats_changes = !changes.is_empty()
                && call.is_some_and(|call| reason.starts_with(call.tool.as_str()));
            let reason = if repeats_changes {
                "The arguments differ from the plan's."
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
        if let Some((rank, suspect)) = self.reading.suspect(line) {
            let tone = if suspect.evidence == Strength::Strong {
                Tone::Warn
            } else {
                Tone::Dim
            };
            row = row.put(format!(" ◆{rank}"), tone);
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
