//! SWE-agent and mini-swe-agent trajectories.

use anyhow::Result;
use runjury_model::json::{Document, Node, Value};
use runjury_model::{Call, Fingerprint, Role, Run, RunAlias};

use super::messages::{self, Transcript, content_text, total_tokens};
use super::{Format, Imported, Input, Origin};

pub static FORMAT: Format = Format {
    name: "swe-agent",
    claims: |record, _| has_own_keys(record) && has_own_steps(record),
    read,
    ..Format::BASE
};

pub static MINI: Format = Format {
    name: "mini-swe-agent",
    claims: |record, _| {
        let mut replies = record.items_where("role", "assistant").peekable();
        let mut said = record
            .items()
            .map(|message| content_text(message.get("content")));
        let is_bare = replies.peek().is_some()
            && replies.all(|reply| fenced(&content_text(reply.get("content"))).is_some());
        (is_bare && said.any(|text| text.contains("<returncode>")))
            || record
                .get("trajectory_format")
                .raw()
                .starts_with("\"mini-swe-agent")
    },
    read: read_mini,
    ..Format::BASE
};

/// Prefixes of the editor's refusals and the shell's timeout messages.
const REFUSALS: [&str; 7] = [
    "Your proposed edit has introduced new syntax error",
    "Your edit was not applied",
    "No replacement was performed",
    "Invalid `",
    "Usage: edit",
    "EXECUTION TIMED OUT",
    "The command '",
];

fn has_own_keys(record: Node<'_>) -> bool {
    record.any(&["trajectory", "history"]).is_array()
        && (record.has("environment") || record.has("info"))
}

/// Whether the steps are SWE-agent's, with command lines as actions. A run with no action has only its status.
fn has_own_steps(record: Node<'_>) -> bool {
    let has_action = |step: Node<'_>| step.get("action").is_string();
    let is_own_message = |message: Node<'_>| has_action(message) || message.has("agent");
    let is_bare = record.get("info").has("exit_status") && !record.has("messages");
    record.get("trajectory").items().any(|step| {
        has_action(step)
            && step.has("observation")
            && !record.has("messages")
            && !record.has("response")
    }) || record.get("history").items().any(is_own_message)
        || (is_bare && !record.get("trajectory").first().has("role"))
}

/// The identity that a chat log with SWE-agent's keys would have as a SWE-agent run. Stored labels may use it.
pub(super) fn swe_agent_alias(record: Node<'_>, origin: &Origin<'_>) -> Option<RunAlias> {
    has_own_keys(record).then(|| RunAlias {
        fingerprint: Some(Fingerprint::of(&[
            record.get("trajectory"),
            record.get("history"),
        ])),
        ..Run::new(FORMAT.name, &origin.stem()).head.as_alias()
    })
}

fn observed(text: String) -> (Value, bool) {
    let opening = text.trim_start();
    let is_refused = REFUSALS.iter().any(|sign| opening.starts_with(sign));
    (text.into(), is_refused)
}

fn add_info(run: &mut Run, info: Node<'_>) {
    run.answer = info.get("submission").filled();
    let status = info.get("exit_status").text();
    run.head.fields.set("exit_status", &status);
    if !status.is_empty() && !status.eq_ignore_ascii_case("submitted") {
        run.notice(
            "agent_error",
            format!("The run ended with the status {status}."),
        );
    }
    run.head.usage.cost = info.at("model_stats.instance_cost").f64();
    run.head.usage.turns = info.at("model_stats.api_calls").u64();
}

fn command(tool: &str, line: &str) -> Call {
    Call {
        tool: tool.into(),
        arguments: Value::object([("command", line.trim().into())]),
        ..Call::default()
    }
}

/// Adds a thought and its action, whose first word is the tool.
fn act(transcript: &mut Transcript, step: Node<'_>) -> usize {
    let action = step.get("action").text();
    transcript.say(Role::Reasoning, step.get("thought").text().trim().into());
    let tool = action.split_whitespace().next().unwrap_or("(none)");
    transcript.call_alone(command(tool, &action))
}

fn read(input: &Input<'_>, out: &mut Imported) -> Result<()> {
    let record = input.record;
    let unpacked = record.get("replay_config").parsed();
    let config = unpacked
        .as_ref()
        .map_or(record.get("replay_config"), Document::root);
    let id = config.at("problem_statement.id").filled();
    let mut run = Run::new(FORMAT.name, &id.unwrap_or_else(|| input.origin.stem()));
    run.head.model = config.at("agent.model.name").text().into();
    // Old runs have the model only in their folder's name, `MODEL__DATASET__CONFIG__…`.
    if let ("", [model, _, _, ..]) = (
        run.head.model.as_str(),
        &input.origin.name(1).split("__").collect::<Vec<_>>()[..],
    ) {
        (run.head.model, run.head.model_inferred) = ((*model).into(), true);
    }
    run.task.instruction = config.at("problem_statement.text").filled();
    let (steps, history) = (record.get("trajectory"), record.get("history"));
    let mut transcript = Transcript::default();
    // The history can lack calls, so where there are steps it gives only the opening prompts.
    let shown = history
        .items()
        .filter(|message| !message.get("is_demo").is_true());
    for message in
        shown.take_while(|message| !steps.first().is_some() || !message.get("role").is("assistant"))
    {
        if message.get("action").is_some() && !message.get("tool_calls").first().is_some() {
            act(&mut transcript, message);
        } else if message.get("role").is("user") && transcript.waiting_for("").is_some() {
            transcript.answer("", observed(content_text(message.get("content"))));
        } else {
            transcript.push(message);
        }
    }
    for step in steps.items() {
        let index = act(&mut transcript, step);
        transcript.answer("", observed(step.get("observation").text()));
        transcript.steps[index].seconds = step.get("execution_time").f64();
    }
    run.steps = transcript.finish(out);
    add_info(&mut run, record.get("info"));
    let counts =
        ["tokens_sent", "tokens_received"].map(|key| record.at("info.model_stats").get(key).u64());
    run.head.usage.tokens = counts
        .into_iter()
        .flatten()
        .reduce(u64::saturating_add)
        .filter(|&tokens| tokens > 0);
    out.add_run(run, input.origin, &[steps, history]);
    Ok(())
}

/// The words around a reply's one fenced command, and that command.
fn fenced(reply: &str) -> Option<(String, &str)> {
    let (before, rest) = reply
        .split_once("```bash\n")
        .or_else(|| reply.split_once("```mswea_bash_command\n"))?;
    // The agent runs the text up to the first closing fence.
    let (command, after) = rest
        .split_once("\n```")
        .or_else(|| rest.split_once("```"))?;
    (!after.contains("```bash") && !after.contains("```mswea"))
        .then(|| (format!("{before}{after}"), command))
}

fn has_failed_exit(message: Node<'_>, output: &str) -> bool {
    let stated = || {
        let (_, rest) = output
            .split_once("<returncode>")
            .or_else(|| output.split_once("\"returncode\":"))?;
        Some(!rest.trim_start().starts_with('0'))
    };
    message
        .at("extra.returncode")
        .i64()
        .map(|code| code != 0)
        .or_else(stated)
        // A command that was killed has no code.
        .unwrap_or_else(|| output.contains("timed out and has been killed"))
}

fn read_mini(input: &Input<'_>, out: &mut Imported) -> Result<()> {
    let record = input.record;
    let messages = record.get("messages").or(record);
    let id = record.get("instance_id").filled();
    let mut run = Run::new(MINI.name, &id.unwrap_or_else(|| input.origin.stem()));
    run.head.model = record.at("info.config.model.model_name").text().into();
    let is_text_mode = messages
        .items()
        .all(|message| !message.get("tool_calls").first().is_some() && !message.has("output"));
    let mut transcript = Transcript::default();
    for message in messages.items() {
        let is_output = message.get("type").is("function_call_output");
        let (role, text) = (
            message.get("role"),
            content_text(message.get(if is_output { "output" } else { "content" })),
        );
        let id = message.any(&["tool_call_id", "call_id"]).text();
        let is_result = is_output || role.is("tool") || (is_text_mode && role.is("user"));
        if role.is("exit") {
            transcript.say(Role::System, text);
        } else if is_text_mode
            && role.is("assistant")
            && let Some((thought, line)) = fenced(&text)
        {
            transcript.say(Role::Reasoning, message.get("reasoning_content").text());
            transcript.say(Role::Reasoning, thought.trim().into());
            transcript.call_alone(command("bash", line));
        } else if is_result && transcript.waiting_for(&id).is_some() {
            let failed = has_failed_exit(message, &text);
            transcript.answer(&id, (Value::from(text), failed));
        } else if message.get("output").is_array() && !is_output {
            transcript.next_turn();
            message
                .get("output")
                .items()
                .for_each(|item| transcript.push(item));
        } else {
            transcript.push(message);
        }
    }
    run.steps = transcript.finish(out);
    add_info(&mut run, record.get("info"));
    run.head.usage.tokens = messages
        .items()
        .filter_map(|m| total_tokens(m.at("extra.response.usage").or(m.get("usage"))))
        .reduce(u64::saturating_add);
    let times: Vec<_> = messages
        .items()
        .filter_map(|message| message.at("extra.timestamp").some())
        .collect();
    run.head.usage.seconds = times
        .first()
        .zip(times.last())
        .and_then(|(&first, &last)| messages::elapsed(first, last));
    out.add_run(run, input.origin, &[record.get("instance_id"), messages]);
    Ok(())
}
