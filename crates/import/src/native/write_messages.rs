//! A run's steps as chat messages in OpenAI's shape.

use runjury_model::json::Value;
use runjury_model::{Actor, Body, Call, Role, Step};

pub(super) fn messages(steps: &[Step]) -> Vec<Value> {
    let mut messages = Vec::new();
    for (number, turn) in steps.chunk_by(share_a_message).enumerate() {
        let shared = |role: &str| {
            Value::object([
                ("role", role.into()),
                ("abandoned", turn[0].abandoned.then_some(true).into()),
            ])
            .without_nulls()
        };
        let mut message = shared(
            if turn[0].call().is_some_and(|call| call.actor == Actor::User) {
                "user"
            } else {
                "assistant"
            },
        );
        *message.entry("content") = Value::Null;
        let (mut calls, mut results) = (Vec::new(), Vec::new());
        for step in turn {
            match &step.body {
                Body::Message {
                    role: Role::Reasoning,
                    text,
                } => *message.entry("reasoning_content") = text.into(),
                Body::Message { role, text } => {
                    *message.entry("role") = role.name().into();
                    *message.entry("content") = text.into();
                }
                Body::Call(call) => {
                    let id = format!("call_{}_{}", number + 1, calls.len() + 1);
                    calls.push(listed(&id, call));
                    results.extend(result(&id, call).map(|result| shared("tool").merged(result)));
                }
            }
            if let Some(speaker) = step.speaker {
                *message.entry("name") = speaker.into();
            }
        }
        if !calls.is_empty() {
            *message.entry("tool_calls") = Value::Array(calls);
        }
        messages.push(message);
        messages.append(&mut results);
    }
    messages
}

/// One reply holds the agent's reasoning, then its words, then its parallel calls.
fn share_a_message(first: &Step, second: &Step) -> bool {
    let follows = match (&first.body, &second.body) {
        (Body::Call(first), Body::Call(second)) => {
            first.batch.is_some() && first.batch == second.batch
        }
        (
            Body::Message {
                role: Role::Reasoning | Role::Assistant,
                ..
            },
            Body::Call(call),
        ) => call.actor == Actor::Agent,
        (
            Body::Message {
                role: Role::Reasoning,
                ..
            },
            Body::Message {
                role: Role::Assistant,
                ..
            },
        ) => true,
        _ => false,
    };
    follows && first.abandoned == second.abandoned
}

fn listed(id: &str, call: &Call) -> Value {
    let function = Value::object([
        ("name", call.tool.into()),
        ("arguments", call.arguments.text().into()),
    ]);
    Value::object([
        ("id", id.into()),
        ("type", "function".into()),
        ("function", function),
    ])
}

fn result(id: &str, call: &Call) -> Option<Value> {
    let content = call
        .result
        .as_ref()
        .map(Value::text)
        .or(call.failed.then(Default::default))?;
    Some(Value::object([
        ("tool_call_id", id.into()),
        ("content", content.into()),
        ("is_error", call.failed.into()),
    ]))
}
