//! Writing runs in the native format.

use runjury_model::json::{self, Document, Value};
use runjury_model::{
    Body, Fingerprint, Name, Notice, QuestionId, Rater, Rating, Run, Step, StepIndex, given,
    verdict,
};
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::source_parts;
use super::write_task::{WrittenTask, actor, object_of};

/// A run as a native record.
#[skip_serializing_none]
#[derive(Serialize)]
pub struct WrittenRun {
    #[serde(flatten)]
    task: WrittenTask,
    model: Option<Name>,
    variant: Option<Name>,
    trial: Option<i64>,
    reference: Option<bool>,
    started: Option<String>,
    steps: Option<Vec<WrittenStep>>,
    messages: Option<Vec<Value>>,
    state_before: Option<Value>,
    state_after: Option<Value>,
    answer: Option<String>,
    outcome: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ratings: Vec<WrittenRating>,
    verifier_output: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notices: Vec<Notice>,
    tokens: Option<u64>,
    turns: Option<u64>,
    cost: Option<f64>,
    duration: Option<f64>,
    tool_rates: Option<Value>,
    run_fields: Option<Value>,
    fingerprint: Option<Fingerprint>,
    /// A hash of the record, which tells whether it was edited and so whether its fingerprint still holds.
    seal: Option<String>,
    /// People's labels and notes, for other tools. They are not read back, since the labels folder has them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    labels: Vec<WrittenRating>,
}

/// How a record holds its steps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StepForm {
    Native,
    /// Chat messages in OpenAI's shape.
    Messages,
}

impl WrittenRun {
    pub fn of(run: Run) -> anyhow::Result<Self> {
        Self::with(run, StepForm::Native, &[])
    }

    pub fn with(run: Run, form: StepForm, labels: &[Rating]) -> anyhow::Result<Self> {
        let (steps, messages) = match form {
            StepForm::Native => (
                Some(run.steps.into_iter().map(WrittenStep::of).collect()),
                None,
            ),
            StepForm::Messages => (None, Some(super::write_messages::messages(&run.steps))),
        };
        let head = run.head;
        let (outcomes, ratings): (Vec<_>, Vec<_>) = head
            .ratings
            .iter()
            .partition(|rating| is_plain_outcome(rating));
        let mut record = Self {
            task: WrittenTask::of(head.key, &run.task),
            model: given(head.model),
            variant: given(head.variant),
            trial: head.trial,
            reference: head.is_reference.then_some(true),
            started: run.started,
            steps,
            messages,
            state_before: run.state_before,
            state_after: run.state_after,
            labels: labels.iter().map(WrittenRating::of).collect(),
            answer: run.answer,
            outcome: outcomes.first().map(|rating| rating.value == verdict::PASS),
            ratings: ratings.into_iter().map(WrittenRating::of).collect(),
            verifier_output: run.verifier_output,
            notices: head.notices.to_vec(),
            tokens: head.usage.tokens,
            turns: head.usage.turns,
            cost: head.usage.cost,
            duration: head.usage.seconds,
            tool_rates: head.recorded_rates.map(|rates| {
                Value::object([
                    ("valid_tool_name_rate", rates.valid_name.into()),
                    ("schema_compliance", rates.schema_compliance.into()),
                    ("execution_success_rate", rates.success.into()),
                ])
            }),
            run_fields: object_of(head.fields.iter()),
            fingerprint: head.fingerprint,
            seal: None,
        };
        // A record that is nested too deeply to be read again needs no seal.
        if let Ok(written) = Document::parse(json::to_string(&record)?) {
            record.seal = Some(Fingerprint::of(&source_parts(written.root())).suffix());
        }
        Ok(record)
    }
}

/// Whether the record's `outcome` field can hold this rating in full.
fn is_plain_outcome(rating: &Rating) -> bool {
    (rating.rater, rating.question) == (Rater::harness(), QuestionId::Outcome)
        && !verdict::is_abstention(&rating.value)
        && rating.note.is_none()
}

#[skip_serializing_none]
#[derive(Default, Serialize)]
struct WrittenStep {
    role: Option<&'static str>,
    speaker: Option<Name>,
    text: Option<String>,
    tool: Option<Name>,
    arguments: Option<Value>,
    free_text: Option<bool>,
    result: Option<Value>,
    error: Option<bool>,
    batch: Option<u64>,
    actor: Option<&'static str>,
    parent: Option<StepIndex>,
    duration: Option<f64>,
    tokens: Option<u64>,
    abandoned: Option<bool>,
}

impl WrittenStep {
    fn of(step: Step) -> Self {
        let shared = Self {
            speaker: step.speaker,
            parent: step.parent,
            duration: step.seconds,
            tokens: step.tokens,
            abandoned: step.abandoned.then_some(true),
            ..Self::default()
        };
        match step.body {
            Body::Message { role, text } => Self {
                role: Some(role.name()),
                text: Some(text),
                ..shared
            },
            Body::Call(call) => Self {
                tool: Some(call.tool),
                free_text: (call.arguments.as_str().is_some() && !call.malformed).then_some(true),
                arguments: (call.arguments != Value::Null).then_some(call.arguments),
                result: call.result.filter(|result| *result != Value::Null),
                error: Some(call.failed),
                batch: call.batch,
                actor: actor(call.actor),
                ..shared
            },
        }
    }
}

#[skip_serializing_none]
#[derive(Serialize)]
struct WrittenRating {
    rater: Name,
    kind: &'static str,
    question: QuestionId,
    checkpoint: Option<Name>,
    step: Option<StepIndex>,
    value: Name,
    note: Option<std::sync::Arc<str>>,
    blind: Option<bool>,
    blind_value: Option<Name>,
    aided: Option<bool>,
}

impl WrittenRating {
    fn of(rating: &Rating) -> Self {
        Self {
            rater: rating.rater.name,
            kind: rating.rater.kind.name(),
            question: rating.question,
            checkpoint: rating.checkpoint,
            step: rating.step,
            value: rating.value,
            note: rating.note.clone(),
            blind: rating.blind,
            blind_value: rating.blind_value,
            aided: rating.aided,
        }
    }
}
