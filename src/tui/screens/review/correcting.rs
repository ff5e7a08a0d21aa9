//! Corrections to the plan that are made from a run.

use anyhow::{Context, Result};
use runjury_core::{Correction, Part, Place};
use runjury_model::{Expected, PlanStep, StepIndex};

use super::reading::AnalysedRun;
use super::timeline::Timeline;

/// Identifies a step of the displayed plan by its content hash.
fn plan_part(reading: &AnalysedRun, step: StepIndex) -> Part {
    Place::step(reading.plan().iter().map(PlanStep::content_hash), step).part
}

pub fn toggle_optional(reading: &AnalysedRun, timeline: &Timeline) -> Result<Correction> {
    let step = reading.row(timeline.line()).and_then(|row| row.step);
    let step = step.context("Move to a step of the plan first.")?;
    Ok(Correction::ToggleOptional {
        step: plan_part(reading, step),
    })
}

/// A correction that replaces the matching plan step with the focused call, or else inserts the call there.
pub fn adopt_call(reading: &AnalysedRun, timeline: &Timeline) -> Result<Correction> {
    let line = timeline.line();
    let made = reading
        .call(line)
        .context("Move to the call to adopt first.")?;
    let call = Expected {
        tool: made.tool,
        arguments: Some(made.arguments.clone()),
        compare: None,
    };
    if let Some(row) = reading.row(line)
        && let Some(step) = row.step
    {
        return Ok(Correction::ReplaceCall {
            step: plan_part(reading, step),
            choice: row.choice,
            call,
        });
    }
    let earlier = timeline.lines()[..timeline.index()].iter();
    let last_step = earlier.filter_map(|&line| reading.row(line)?.step).max();
    Ok(Correction::InsertCall {
        after: last_step.map(|step| plan_part(reading, step)),
        call,
    })
}
