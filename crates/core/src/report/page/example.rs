//! A run on the page, laid out as in Review: each step beside the plan's.

use std::collections::HashMap;

use anyhow::Result;
use runjury_analysis::Examined;
use runjury_analysis::compare::Row;
use runjury_analysis::transcript::decoded_result;
use runjury_model::json::Value;
use runjury_model::{Body, Name, Run, StepIndex, text};
use serde::Serialize;

use crate::catalog::RunIndex;
use crate::labels::{Dataset, Item};
use crate::report::runs;

/// A text longer than this, or with more lines, is folded.
const FOLDED_BYTES: usize = 600;
const FOLDED_LINES: usize = 8;
const PREVIEW_COLUMNS: usize = 140;
/// A text is cut here, so that the page can still be sent.
const MAX_BYTES: usize = 200_000;

/// A user's text, with a preview if it is long enough to fold.
#[derive(Serialize, Default)]
pub struct Passage {
    whole: String,
    preview: Option<String>,
}

impl Passage {
    pub fn of(source: &str) -> Self {
        let source = text::elide_binary(source.trim());
        let mut whole = source[..source.floor_char_boundary(MAX_BYTES)].to_owned();
        if whole.len() < source.len() {
            whole += &format!(
                "\n[{} more bytes; `runjury show` prints them]",
                source.len() - whole.len()
            );
        }
        let is_long = whole.len() > FOLDED_BYTES || whole.lines().count() > FOLDED_LINES;
        // The preview ends between words, so that it holds no part of a secret that the mask would miss.
        let preview = is_long.then(|| {
            let line = text::clean_line(&whole, PREVIEW_COLUMNS);
            line.rsplit_once(' ')
                .map_or("", |(words, _)| words)
                .to_owned()
                + " …"
        });
        Self { whole, preview }
    }
}

/// A step of the run, a step of the plan, or both.
#[derive(Serialize, Default)]
pub struct Line {
    pub(super) number: String,
    /// A role, `call`, or `missing` for a step of the plan that was never made.
    pub(super) kind: &'static str,
    pub(super) tool: Name,
    pub(super) text: Passage,
    pub(super) result: Option<Passage>,
    pub(super) has_failed: bool,
    pub(super) is_marked: bool,
    pub(super) plan_step: String,
    pub(super) changes: Vec<ChangedValue>,
    pub(super) remarks: Vec<String>,
}

#[derive(Serialize)]
pub struct ChangedValue {
    path: String,
    planned: Passage,
    sent: Passage,
}

impl Line {
    pub fn of_step(run: &Run, at: StepIndex) -> Self {
        let step = &run.steps[at];
        let line = Self {
            number: at.to_string(),
            remarks: step
                .speaker
                .map(|name| name.to_string())
                .into_iter()
                .chain(step.abandoned.then(|| "abandoned".into()))
                .collect(),
            ..Self::default()
        };
        match &step.body {
            Body::Message { role, text } => Self {
                kind: role.name(),
                text: Passage::of(text),
                ..line
            },
            Body::Call(call) => Self {
                kind: "call",
                tool: call.tool,
                text: Passage::of(&call.arguments.to_string()),
                result: call
                    .result
                    .as_ref()
                    .map(|_| Passage::of(&decoded_result(call))),
                has_failed: call.failed,
                ..line
            },
        }
    }

    fn compared(mut self, row: &Row, run: &Run) -> Self {
        let plan = run.task.plan.as_deref().unwrap_or_default();
        let passage = |value: &Option<Value>| {
            Passage::of(&value.as_ref().map_or("(absent)".into(), Value::to_string))
        };
        self.is_marked = row.consequential;
        self.plan_step = match row.step {
            Some(step) => format!("{step} {} {}", row.status.symbol(), plan[step].title()),
            None => "+ not in the plan".into(),
        };
        for change in &row.changes {
            self.changes.push(ChangedValue {
                path: change.path.clone(),
                planned: passage(&change.expected),
                sent: passage(&change.actual),
            });
        }
        self.remarks.extend(runs::row_remarks(row, plan, run));
        self
    }
}

#[derive(Serialize)]
pub struct Example {
    id: Name,
    outcome: Option<Name>,
    instruction: Passage,
    has_plan: bool,
    lines: Vec<Line>,
    /// The answer, the expected answer and the check's output, each with its heading.
    endings: Vec<(&'static str, Passage)>,
    modes: Vec<String>,
}

impl Example {
    pub fn of(data: &Dataset, index: RunIndex) -> Result<Self> {
        let run = data.catalog.open(index)?;
        let comparison = Examined::of(&run, &data.catalog.settings).comparison;
        // Each call's row, after the missing steps that were due before it.
        let mut rows_until: HashMap<Option<StepIndex>, &[Row]> = HashMap::new();
        for rows in comparison
            .iter()
            .flat_map(|comparison| comparison.rows.split_inclusive(|row| row.at.is_some()))
        {
            rows_until.insert(rows.last().and_then(|row| row.at), rows);
        }
        let missing = |row: &Row| {
            Line {
                kind: "missing",
                ..Line::default()
            }
            .compared(row, &run)
        };
        let mut lines = Vec::new();
        for (at, _) in StepIndex::enumerate(&run.steps) {
            let line = Line::of_step(&run, at);
            match rows_until.get(&Some(at)).and_then(|rows| rows.split_last()) {
                Some((own, due)) => {
                    lines.extend(due.iter().map(missing).chain([line.compared(own, &run)]))
                }
                None => lines.push(line),
            }
        }
        lines.extend(
            rows_until
                .get(&None)
                .into_iter()
                .flat_map(|rows| rows.iter().map(missing)),
        );
        let endings = [
            ("Final answer", &run.answer),
            ("Expected answer", &run.task.expected_answer),
            ("The check's output", &run.verifier_output),
        ];
        let modes = data.ratings(Item::Run(index)).modes();
        Ok(Self {
            id: data.catalog.runs[index].id,
            outcome: run.head.outcome(),
            instruction: Passage::of(run.instruction()),
            has_plan: comparison.is_some(),
            lines,
            endings: endings
                .into_iter()
                .filter_map(|(heading, text)| Some((heading, Passage::of(text.as_ref()?))))
                .collect(),
            modes: modes
                .into_iter()
                .map(|mode| data.codebook().name_of(mode).to_string())
                .collect(),
        })
    }
}
