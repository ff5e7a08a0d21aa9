//! OpenHands: its evaluation output, saved trajectories, and the events of its SDK.

use anyhow::Result;
use runjury_model::json::{Node, Value};
use runjury_model::{Call, Rater, Rating, Role, Run, text};

use crate::messages::{self, Transcript, content_text, total_tokens};
use crate::{Format, Imported, Input};

pub static FORMAT: Format = Format {
    name: "openhands",
    claims: |record, _| {
        let history = record.get("history");
        is_event(history.first())
            || (record.has("history") && record.has("test_result") && record.has("instance_id"))
    },
    claims_line: is_event,
    read,
    ..Format::BASE
};

/// The agent's actions that are not calls of a tool.
const BOOKKEEPING: [&str; 5] = [
    "recall",
    "change_agent_state",
    "condensation",
    "condensation_request",
    "null",
];

pub fn is_event(record: Node<'_>) -> bool {
    let is_classic = || {
        (record.get("action").is_string() && record.has("args"))
            || (record.get("observation").is_string() && record.has("extras"))
    };
    record.has("source") && (is_classic() || record.get("kind").raw().ends_with("Event\""))
}

fn read(input: &Input<'_>, out: &mut Imported) -> Result<()> {
    let record = input.record;
    let events = if record.is_array() {
        record
    } else {
        record.get("history")
    };
    let mut run = Run::new(
        FORMAT.name,
        &record
            .get("instance_id")
            .filled()
            .unwrap_or_else(|| input.origin.stem()),
    );
    add_events(&mut run, events, out);
    if let Some(model) = record
        .at("metadata.llm_config.model")
        .or(record.at("metadata.llm.model"))
        .filled()
    {
        run.head.model = model.into();
    }
    run.task.instruction = record.get("instruction").filled();
    run.task.plan_text = record.at("instance.patch").filled();
    run.answer = record.at("test_result.git_patch").filled();
    run.head.usage.cost = record.at("metrics.accumulated_cost").f64();
    if let Some(is_resolved) = record
        .at("report.resolved")
        .or(record.at("test_result.report.resolved"))
        .bool()
    {
        run.rate(Rating::outcome(Rater::harness(), is_resolved));
    }
    if let Some(error) = record.get("error").filled() {
        run.notice("agent_error", text::fit(&error, 400));
    }
    out.add_run(run, input.origin, &[record.get("instance_id"), events]);
    Ok(())
}

/// Gives a run its steps, with the model, tools and costs that the events show.
pub fn add_events(run: &mut Run, events: Node<'_>, out: &mut Imported) {
    let mut transcript = Transcript::default();
    let mut response = String::new();
    for event in events.items() {
        let reply = event.at("tool_call_metadata.model_response");
        let first = transcript.steps.len();
        let is_new_reply = event.has("action") && {
            let id = reply
                .get("id")
                .or(event.get("llm_response_id"))
                .or(event.get("id"))
                .text();
            std::mem::replace(&mut response, id) != response
        };
        if is_new_reply {
            transcript.next_turn();
        }
        if event.has("kind") {
            push_sdk_event(&mut transcript, event)
        } else {
            push_event(&mut transcript, event)
        }
        if let Some(step) = transcript.steps.get_mut(first).filter(|_| is_new_reply) {
            step.tokens = total_tokens(reply.get("usage"));
        }
        if let Some(model) = reply
            .get("model")
            .or(event.at("value.usage_to_metrics.default.model_name"))
            .filled()
        {
            run.head.model = model.into();
        }
        run.task.tools = run
            .task
            .tools
            .take()
            .or_else(|| messages::tool_list(event.at("args.tools").items()));
    }
    run.steps = transcript.finish(out);
    run.head.usage.tokens = run.tokens_of_steps();
    run.head.usage.seconds = messages::elapsed(
        events.first().get("timestamp"),
        events.last().get("timestamp"),
    );
    run.started = events.first().get("timestamp").filled();
}

fn push_event(transcript: &mut Transcript, event: Node<'_>) {
    let (arguments, is_users) = (event.get("args"), event.get("source").is("user"));
    match event.get("action").text().as_str() {
        "" => {
            let cause = event.get("cause").text();
            let has_failed = event.get("observation").is("error")
                || event
                    .at("extras.metadata.exit_code")
                    .or(event.at("extras.exit_code"))
                    .i64()
                    .is_some_and(|code| code > 0);
            let content = event.get("content").text();
            if !cause.is_empty() && transcript.waiting_for(&cause).is_some() {
                let looks_failed = messages::looks_failed(&content);
                transcript.answer(&cause, (content.into(), has_failed || looks_failed));
            } else if event.get("observation").is("error") {
                transcript.say(Role::Tool, content);
            }
        }
        "system" => transcript.say(Role::System, arguments.get("content").text()),
        "message" => transcript.say(
            if is_users {
                Role::User
            } else {
                Role::Assistant
            },
            arguments.get("content").text(),
        ),
        action if is_users || BOOKKEEPING.contains(&action) => {}
        action => {
            if action != "think" {
                transcript.say(Role::Assistant, arguments.get("thought").text());
            }
            transcript.call(event.get("id").text(), call(action, event));
        }
    }
}

/// The call as the model made it or, where that is not recorded, as the action has it.
fn call(action: &str, event: Node<'_>) -> Call {
    let metadata = event.get("tool_call_metadata");
    let listed = metadata
        .at("model_response.choices")
        .first()
        .at("message.tool_calls");
    if let Some(made) = listed
        .items_where("id", &metadata.get("tool_call_id").text())
        .next()
    {
        return messages::listed_call(made).1;
    }
    let given = event
        .get("args")
        .members()
        .filter(|(key, value)| value.is_some() && (key != "thought" || action == "think"));
    Call {
        tool: metadata
            .get("function_name")
            .filled()
            .unwrap_or(action.into())
            .into(),
        arguments: Value::from_members(
            given.map(|(key, value)| (key.into_owned(), value.to_value())),
        ),
        ..Call::default()
    }
}

fn push_sdk_event(transcript: &mut Transcript, event: Node<'_>) {
    let id = event.get("tool_call_id").text();
    match event.get("kind").text().as_str() {
        "SystemPromptEvent" => {
            transcript.say(Role::System, content_text(event.get("system_prompt")))
        }
        "MessageEvent" => transcript.push(event.get("llm_message")),
        "ActionEvent" => {
            let thought = content_text(event.get("thought"));
            if !thought.trim_start().starts_with("<think>") {
                transcript.say(Role::Reasoning, event.get("reasoning_content").text());
            }
            transcript.say(Role::Assistant, thought);
            let arguments = event.at("tool_call.arguments").or(event.get("action"));
            transcript.call(
                id,
                messages::call(&event.get("tool_name").text(), arguments),
            );
        }
        "ObservationEvent" => {
            let observation = event.get("observation");
            let has_failed = observation.get("is_error").is_true()
                || observation
                    .get("exit_code")
                    .i64()
                    .is_some_and(|code| code > 0);
            transcript.answer(
                &id,
                (content_text(observation.get("content")).into(), has_failed),
            );
        }
        "AgentErrorEvent" | "UserRejectObservation" => {
            _ = transcript.answer(
                &id,
                (
                    event.any(&["error", "rejection_reason"]).text().into(),
                    true,
                ),
            )
        }
        _ => {}
    }
}
