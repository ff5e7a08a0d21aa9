//! Where the Review screen's panes go, and how the timeline's lines look.

use ratatui::layout::Rect;

use super::timeline::Line;
use super::{Pane, Review, Tab};
use crate::compare::Status;
use crate::model::{Actor, Body, Role, split_tool};
use crate::report::runs;
use crate::text;
use crate::tui::app::App;
use crate::tui::theme::Tone;
use crate::tui::widgets::{Canvas, Row, split_left, split_top};

fn under_title(area: Rect) -> Rect {
    split_top(area, 1).1
}

impl Review {
    fn plan_width(&self) -> usize {
        let widest = self
            .plan()
            .iter()
            .take(100)
            .map(|step| text::width(split_tool(&step.title()).1) + 3)
            .max()
            .unwrap_or(0)
            .max(10);
        if self.examined.comparison.is_some() { widest.min(usize::from(self.areas[0].width) / 3) } else { 0 }
    }

    fn timeline_row(&self, index: usize, is_current: bool, plan_width: usize) -> Row {
        let (line, width) = (self.timeline.lines[index], usize::from(self.areas[0].width));
        let row = self.row(line);
        let matters = row.is_some_and(|row| row.consequential);
        let tone = match row.map(|row| row.status) {
            _ if matters => Tone::Bad,
            Some(Status::Match) => Tone::Good,
            Some(Status::Changed | Status::Substituted) => Tone::Warn,
            _ => Tone::Dim,
        };
        let mut out = Row::of(if is_current { "▶" } else { " " }, Tone::Accent);
        if plan_width > 0 {
            let step = row.and_then(|row| Some((row.step?, &self.plan()[row.step?])));
            let planned = step.map(|(at, step)| {
                format!(
                    "{} {}",
                    at + 1,
                    if step.choices.len() == 1 { split_tool(&step.title()).1.into() } else { step.title() }
                )
            });
            let planned_tone =
                if step.is_some_and(|(_, step)| step.is_required()) { Tone::Plain } else { Tone::Dim };
            out = out
                .cell(planned.unwrap_or_default(), plan_width, planned_tone)
                .put("│", Tone::Dim)
                .put(if matters { "!" } else { " " }, tone)
                .put(row.map_or(" ", |row| row.status.symbol()), tone);
        }
        let room = width.saturating_sub(out.width());
        let said = |who: &str, tone, words: &str| {
            Row::of(format!(" {who:<5} "), tone).put(text::clean_line(words, room), Tone::Dim)
        };
        let remarks =
            row.map(|row| runs::row_remarks(row, self.plan(), &self.run).join(", ")).unwrap_or_default();
        out.join(match (line, line.step().map(|at| &self.run.steps[at])) {
            (Line::Task, _) => {
                let task = &self.run.task;
                let parts = [
                    Some("instruction".into()),
                    task.context.as_ref().map(|_| "context".into()),
                    task.plan_text.as_ref().map(|_| "reference in prose".into()),
                    task.tools.as_ref().map(|tools| text::count(tools.len(), "tool")),
                ];
                said("task", Tone::Accent, &parts.into_iter().flatten().collect::<Vec<String>>().join(", "))
            }
            (Line::Answer, _) => said("answer", Tone::Accent, self.run.final_answer().unwrap_or_default()),
            (Line::Verifier, _) => {
                let printed = self
                    .run
                    .verifier_output
                    .as_deref()
                    .and_then(|printed| printed.lines().rfind(|line| line.contains(char::is_alphabetic)));
                said(
                    "check",
                    Tone::Accent,
                    self.run
                        .head
                        .notices
                        .first()
                        .map(|notice| notice.text.as_str())
                        .or(printed)
                        .unwrap_or_default(),
                )
            }
            (Line::Fold(fold), _) => {
                let fold = &self.timeline.folds[fold];
                let mut tools: Vec<_> = self.timeline.lines[fold.lines.clone()]
                    .iter()
                    .filter_map(|&line| Some(self.call(line)?.tool.as_str()))
                    .collect();
                let title = if fold.is_sub_agent {
                    format!("sub-agent, {}", text::count(tools.len(), "call"))
                } else {
                    text::count(tools.len(), "read")
                };
                tools.dedup();
                tools.truncate(8);
                Row::of(format!(" {} {title}  ", if fold.is_open { "▾" } else { "▸" }), Tone::Accent)
                    .put(tools.join(", "), Tone::Dim)
            }
            (_, None) => Row::of(format!(" {}", if matters { "never called" } else { &remarks }), tone),
            (_, Some(step)) => {
                let depth = std::iter::successors(step.parent, |&parent| self.run.steps[parent].parent)
                    .take(4)
                    .count();
                let flag = if self.examined.findings.iter().any(|finding| finding.at == line.step()) {
                    "⚑"
                } else {
                    ""
                };
                let costs = [
                    step.seconds.map(text::duration),
                    step.tokens.map(|tokens| format!("{} tok", text::short_number(tokens as f64))),
                ];
                let costs: String = costs
                    .into_iter()
                    .flatten()
                    .filter(|_| room > 50)
                    .map(|cost| format!(" {cost}"))
                    .collect();
                let body = match &step.body {
                    Body::Message { role: Role::User, text } => {
                        Row::of(" user  ", Tone::Accent).put(text::clean_line(text, room), Tone::Plain)
                    }
                    Body::Message { role: Role::Assistant, text } => said("agent", Tone::Plain, text),
                    Body::Message { role: Role::Reasoning, text } => said("think", Tone::Dim, text),
                    Body::Message { role, text } => said(role.name(), Tone::Dim, text),
                    Body::Call(call) => {
                        let number = line
                            .step()
                            .and_then(|at| self.numbers[at])
                            .map_or("user".into(), |number| number.to_string());
                        let name = if text::width(&call.tool) * 2 > room {
                            split_tool(&call.tool).1
                        } else {
                            &call.tool
                        };
                        let named = Row::of(
                            format!("{number:>3}{}", if call.batch.is_some() { "├" } else { " " }),
                            Tone::Dim,
                        )
                        .put(name, if call.actor == Actor::User { Tone::Accent } else { Tone::Strong });
                        match row
                            .filter(|row| matters || !row.changes.is_empty() || row.moved)
                            .filter(|_| !remarks.is_empty())
                        {
                            Some(_) => named.put(format!(" {remarks}"), tone),
                            None if call.failed => named.put(
                                format!(" ✗ {}", text::clean_line(&call.result_text(), room)),
                                Tone::Bad,
                            ),
                            None => named
                                .put(format!(" {}", runs::arguments_line(&call.arguments, room)), Tone::Dim),
                        }
                    }
                };
                Row::of("  ".repeat(depth), Tone::Plain)
                    .join(body)
                    .spread(Row::of(flag, Tone::Warn).put(costs, Tone::Dim), room)
            }
        })
    }
}

impl App {
    pub fn lay_out_review(&mut self, body: Rect) {
        let Some(review) = &mut self.review else { return };
        let (instruction, rest) = split_top(body, if body.height >= 30 { 2 } else { 1 });
        let side = if body.width >= 72 || review.pane == Pane::Verdicts {
            (body.width / 4 + 2).clamp(22, 48)
        } else {
            0
        };
        let (main, verdicts) = split_left(rest, rest.width.saturating_sub(side));
        let needed = review.timeline.shown.len().min(500) as u16 + 1;
        let (timeline, detail) = split_top(main, needed.min(main.height * 11 / 20));
        review.areas = [timeline, detail, verdicts, instruction];
        if review.is_zoomed {
            review.areas = [Rect::default(); 4];
            review.areas[review.pane as usize] = body;
        }
        let [timeline, detail, verdicts, _] = review.areas;
        review.cursor.fit(under_title(timeline), review.timeline.shown.len());
        review.verdict_cursor.fit(split_left(under_title(verdicts), 1).1, review.entries.len());
        self.refresh_detail(detail.width.into());
        self.review
            .iter_mut()
            .filter(|_| !detail.is_empty())
            .for_each(|review| review.detail.fit(under_title(detail)));
    }

    pub fn draw_review(&self, canvas: &mut Canvas<'_>) {
        let Some(review) = &self.review else { return };
        let [timeline, detail, verdicts, instruction] = review.areas;
        let asked = text::clean_line(review.run.instruction(), usize::from(instruction.width) * 2);
        let lines = text::wrap(&asked, usize::from(instruction.width).saturating_sub(1).max(1));
        let is_last = |at: usize| at + 1 == usize::from(instruction.height);
        canvas.rows(
            instruction,
            lines.iter().enumerate().map(|(at, line)| {
                Row::of(
                    format!(" {}", &asked[line.start..if is_last(at) { asked.len() } else { line.end }]),
                    Tone::Plain,
                )
            }),
        );

        let title = |pane: Pane, name: &str| {
            Row::of(name, if review.pane == pane { Tone::Strong } else { Tone::Dim })
        };
        let (plan_width, usage) = (review.plan_width(), review.run.head.usage);
        let totals = [
            Some(text::count(review.numbers.iter().flatten().count(), "call")),
            usage.seconds.map(text::duration),
            usage.tokens.map(|n| format!("{} tokens", text::short_number(n as f64))),
        ];
        let run_title = title(Pane::Timeline, "Run")
            .put(format!(" {}", totals.into_iter().flatten().collect::<Vec<_>>().join(" · ")), Tone::Dim);
        let reference =
            review.against.as_deref().unwrap_or(if review.plan().is_empty() { "No change" } else { "Plan" });
        let plan_title =
            Canvas::ruled(title(Pane::Timeline, reference), if plan_width > 0 { plan_width + 3 } else { 0 });
        canvas.row(
            timeline,
            0,
            plan_title.clone().join(Canvas::ruled(
                run_title,
                usize::from(timeline.width).saturating_sub(plan_title.width()),
            )),
        );
        canvas.list(&review.cursor, review.pane == Pane::Timeline, |at| {
            review.timeline_row(review.timeline.shown[at], at == review.cursor.at, plan_width)
        });

        let tabs = [(Tab::Arguments, "Arguments"), (Tab::Result, "Result"), (Tab::Schema, "Schema")];
        let detail_title = match review.call(review.line()) {
            _ if review.pane == Pane::Verdicts => title(Pane::Detail, "Who said what"),
            Some(call) => tabs.into_iter().fold(
                title(Pane::Detail, &text::fit(&call.tool, usize::from(detail.width).saturating_sub(34))),
                |row, (tab, name)| {
                    row.put(" · ", Tone::Dim)
                        .put(name, if tab == review.tab { Tone::Accent } else { Tone::Dim })
                },
            ),
            None => title(
                Pane::Detail,
                &review.line().step().map_or("Detail".into(), |at| format!("Step {}", at + 1)),
            ),
        };
        canvas.rule(
            detail,
            detail_title.put(
                if review.pane == Pane::Detail { review.detail.position() } else { String::new() },
                Tone::Dim,
            ),
        );
        if !detail.is_empty() {
            review.detail.draw(canvas, review.pane == Pane::Detail);
        }

        let (others, view) = (self.others_on(review), self.view(review.index));
        let state = if view.has_stale_label() {
            " (stale)"
        } else if others.is_empty() {
            ""
        } else {
            " · others"
        };
        canvas.rule(
            verdicts,
            title(Pane::Verdicts, if self.playlist.is_ruling() { "Ruling" } else { "Yours" })
                .put(state, Tone::Dim),
        );
        canvas.rows(
            under_title(verdicts),
            std::iter::repeat_n(Row::of("│", Tone::Dim), verdicts.height.into()),
        );
        let list = review.verdict_cursor.area;
        canvas.list(&review.verdict_cursor, review.pane == Pane::Verdicts, |at| {
            self.verdict_row(review, &review.entries[at], &others, list.width.into())
        });
        let below = split_top(list, review.entries.len().min(500) as u16 + 1).1;
        let named =
            others.iter().filter(|rating| rating.question == crate::model::question::OUTCOME).map(|rating| {
                let room = usize::from(below.width).saturating_sub(text::width(&rating.value) + 1);
                Row::default()
                    .name(rating.rater.name, room, Tone::Dim)
                    .put(rating.value, Tone::of_verdict(&rating.value).1)
            });
        let notes = view
            .mine()
            .map(|label| text::clean(&label.answer().note))
            .filter(|note| !note.is_empty())
            .flat_map(|note| {
                text::wrap(&note, below.width.max(1).into())
                    .into_iter()
                    .map(|line| Row::of(&note[line], Tone::Accent))
                    .collect::<Vec<_>>()
            });
        canvas.rows(below, named.chain(notes));
    }
}
