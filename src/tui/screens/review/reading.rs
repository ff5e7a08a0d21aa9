//! A run as it is being read: its body, its comparison and its findings.

use std::borrow::Cow;
use std::cell::OnceCell;

use anyhow::Result;
use runjury_analysis::compare::{Comparison, Row};
use runjury_analysis::explain::Suspect;
use runjury_analysis::findings::Finding;
use runjury_core::report::Explanation;
use runjury_core::{Part, Place, RunIndex, Session};
use runjury_model::json::Value;
use runjury_model::{Call, Plan, PlanStep, Run, Settings, Step, StepIndex};

use super::summary::Summary;
use super::timeline::Line;

/// Another run that stands in for the plan.
#[derive(Clone)]
pub struct Reference {
    pub run: RunIndex,
    pub plan: Plan,
}

impl Reference {
    pub fn of(run: RunIndex, session: &Session) -> Result<Self> {
        let plan = session.view(run).as_plan()?;
        Ok(Self { run, plan })
    }
}

/// A run with its analysis, limited to what blinding allows. It is rebuilt when the blinding changes.
pub struct AnalysedRun {
    pub run: Run,
    pub comparison: Option<Comparison>,
    /// The findings, sorted by step.
    findings: Vec<Finding>,
    pub suspects: Vec<Suspect>,
    /// The suspect that is sure enough to open on.
    pub opens_at: Option<StepIndex>,
    /// A warning that the suspects are based on limited evidence.
    pub caveat: Option<String>,
    summary: OnceCell<Summary>,
    hashes: OnceCell<Vec<u64>>,
    state_changes: OnceCell<Vec<String>>,
}

impl AnalysedRun {
    pub fn of(
        index: RunIndex,
        reference: Option<&Reference>,
        session: &mut Session,
    ) -> Result<Self> {
        let mut run = session.revealer().read(index)?;
        let view = session.view(index);
        if let Some(reference) = reference
            && view.shows_comparison()
        {
            run.task.plan = Some(reference.plan.clone());
        }
        let Explanation {
            suspects,
            opens_at,
            caveat,
            examined,
            ..
        } = Explanation::of(view, &run);
        Ok(Self {
            run,
            comparison: examined.comparison,
            findings: examined.findings,
            suspects,
            opens_at,
            caveat,
            summary: OnceCell::new(),
            hashes: OnceCell::new(),
            state_changes: OnceCell::new(),
        })
    }

    pub fn summary(&self, settings: &Settings) -> &Summary {
        self.summary
            .get_or_init(|| Summary::of(&self.run, settings))
    }

    pub fn state_changes(&self) -> &[String] {
        self.state_changes
            .get_or_init(|| runjury_analysis::state::changes(&self.run).unwrap_or_default())
    }

    pub fn plan(&self) -> &[PlanStep] {
        self.run.task.plan.as_deref().unwrap_or_default()
    }

    pub fn rows(&self) -> &[Row] {
        self.comparison
            .as_ref()
            .map_or(&[], |comparison| &comparison.rows)
    }

    pub fn row(&self, line: Line) -> Option<&Row> {
        self.rows().get(line.row()?)
    }

    pub fn call(&self, line: Line) -> Option<&Call> {
        self.run.steps[line.step()?].call()
    }

    /// The step of the plan that a line is paired with.
    pub fn planned(&self, line: Line) -> Option<&PlanStep> {
        self.row(line)?.step?.get(self.plan())
    }

    /// The findings on a line. Those that have no step belong to the task's line.
    pub fn findings_at(&self, line: Line) -> impl Iterator<Item = &Finding> {
        let at = line.step();
        let first = self.findings.partition_point(|finding| finding.at < at);
        self.findings[first..]
            .iter()
            .take_while(move |finding| finding.at == at && (at.is_some() || line == Line::Task))
    }

    /// A suspect's rank, from 1, and its reason.
    pub fn suspect(&self, line: Line) -> Option<(usize, &Suspect)> {
        let rank = self
            .suspects
            .iter()
            .position(|suspect| Some(suspect.at) == line.step())?;
        Some((rank + 1, &self.suspects[rank]))
    }

    /// Whether a line has a consequential difference, a suspect, a finding or, without a plan, a failed call.
    pub fn matters(&self, line: Line) -> bool {
        let failed_unplanned =
            self.rows().is_empty() && self.call(line).is_some_and(|call| call.failed);
        failed_unplanned
            || self.row(line).is_some_and(|row| row.consequential)
            || self.suspect(line).is_some()
            || self.findings_at(line).next().is_some()
    }

    fn hashes(&self) -> impl Iterator<Item = u64> {
        let hashes = self
            .hashes
            .get_or_init(|| self.run.steps.iter().map(Step::content_hash).collect());
        hashes.iter().copied()
    }

    /// Where a pin on this line goes: to its step, or else to the whole run.
    pub fn place(&self, line: Line) -> Place {
        line.step()
            .map_or(Place::WHOLE, |at| Place::step(self.hashes(), at))
    }

    /// The index of the step that a pin is on.
    pub fn pinned_step(&self, pin: Part) -> Option<StepIndex> {
        pin.find(self.hashes())
            .or_else(|| pin.find_former(&self.run.steps))
    }

    /// Everything on a line that a search should find.
    pub fn texts(&self, line: Line) -> Vec<Cow<'_, str>> {
        let Run { task, .. } = &self.run;
        let mut texts = Vec::new();
        match line {
            Line::Step { at, .. } => return self.run.steps[at].texts(),
            Line::Missing { .. } => {
                let planned = self.planned(line);
                for choice in planned.into_iter().flat_map(|step| &step.choices) {
                    texts.push(choice.tool.as_str().into());
                    texts.extend(choice.arguments.iter().map(Value::text));
                }
            }
            Line::Task => {
                texts.extend(given([
                    &task.instruction,
                    &task.precise_instruction,
                    &task.plan_text,
                ]));
                texts.extend(task.context.iter().map(Value::text));
            }
            Line::State => texts.extend(self.state_changes().iter().map(Cow::from)),
            Line::Answer => texts.extend(given([&self.run.answer, &task.expected_answer])),
            Line::Verifier => {
                texts.extend(given([&self.run.verifier_output]));
                for notice in &self.run.head.notices {
                    texts.push(Cow::from(&notice.text));
                }
            }
            Line::Summary | Line::Group(_) => {}
        }
        texts
    }
}

fn given<const N: usize>(texts: [&Option<String>; N]) -> impl Iterator<Item = Cow<'_, str>> {
    texts.into_iter().flatten().map(Cow::from)
}
