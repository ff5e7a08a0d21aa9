//! A run's steps as plain text, the same for `show`, the report and a judge.

use runjury_model::{Actor, Body, Call, Run, Step, StepIndex, text};

/// A heading with the text under it.
pub struct Section {
    pub heading: String,
    pub body: String,
}

impl Section {
    pub fn new(heading: impl ToString, body: impl ToString) -> Self {
        Self {
            heading: heading.to_string(),
            body: body.to_string(),
        }
    }

    pub fn of_lines(heading: &str, lines: impl Iterator<Item = String>) -> Self {
        Self::new(heading, Vec::from_iter(lines).join("\n"))
    }
}

/// A section for each step.
pub fn transcript(run: &Run) -> Vec<Section> {
    let steps = StepIndex::enumerate(&run.steps).zip(run.call_numbers());
    steps
        .map(|((number, step), call_number)| step_section(step, number, call_number))
        .collect()
}

/// JSON inside a string is shown as JSON, with its escapes read.
pub fn decoded_result(call: &Call) -> String {
    const MAX_DECODE_DEPTH: usize = 4;
    let result = call.result.clone();
    match result.map(|result| result.unpacked(MAX_DECODE_DEPTH)) {
        Some(data) if data.is_container() => format!("{data:#}"),
        Some(other) => other.text().into_owned(),
        None => String::new(),
    }
}

fn step_section(step: &Step, number: StepIndex, call_number: Option<usize>) -> Section {
    let (mut heading, body) = match &step.body {
        Body::Message { role, text } => (format!("step {number}: {}", role.name()), text.clone()),
        Body::Call(call) => {
            let who = match (call_number, call.actor) {
                (Some(number), _) => format!("call {number}"),
                (None, Actor::User) => "the user's call".into(),
                (None, Actor::Agent) => "call".into(),
            };
            let batch = call
                .batch
                .map_or(String::new(), |batch| format!(", batch {batch}"));
            let outcome = match call.result {
                _ if call.failed => "failed",
                Some(_) => "result",
                None => "no result",
            };
            let result = decoded_result(call);
            let body = format!("arguments: {}\n{outcome}: {result}", call.arguments);
            (format!("step {number}: {who}, {}{batch}", call.tool), body)
        }
    };
    if let Some(speaker) = step.speaker {
        heading += &format!(" ({speaker})");
    }
    if step.abandoned {
        heading += " (abandoned: the user went back to an earlier point)";
    }
    if let Some(parent) = step.parent {
        heading += &format!(", under step {}", parent);
    }
    Section::new(heading, text::elide_binary(&body))
}
