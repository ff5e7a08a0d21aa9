//! SWE-agent and mini-swe-agent trajectories.

use anyhow::Result;

use super::messages::{self, Transcript, content_text, total_tokens};
use super::{Format, Harvest, Input};
use crate::json::{Document, Node, Value, object};
use crate::model::{Call, Role, Run};

pub static FORMAT: Format = Format {
    name: "swe-agent",
    claims: |record, _| {
        record.any(&["trajectory", "history"]).is_array() && (record.has("environment") || record.has("info"))
    },
    read,
    ..Format::BASE
};

pub static MINI: Format = Format {
    name: "mini-swe-agent",
    claims: |record, _| {
        let mut replies = record.items().filter(|message| message.get("role").is("assistant")).peekable();
        let mut said = record.items().map(|message| content_text(message.get("content")));
        let is_bare = replies.peek().is_some()
            && replies.all(|reply| fenced(&content_text(reply.get("content"))).is_some());
        (is_bare && said.any(|text| text.contains("<returncode>")))
            || record.get("trajectory_format").raw().starts_with("\"mini-swe-agent")
    },
    read: read_mini,
    ..Format::BASE
};

fn add_info(run: &mut Run, info: Node<'_>) {
    run.answer = info.get("submission").filled();
    run.head.fields.set("exit_status", &info.get("exit_status").text());
    run.head.usage.cost = info.at("model_stats.instance_cost").f64();
    run.head.usage.turns = info.at("model_stats.api_calls").u64();
}

fn command(tool: &str, line: &str) -> Call {
    Call { tool: tool.into(), arguments: object! { "command" => line.trim() }, ..Call::default() }
}

fn read(input: &Input<'_>, out: &mut Harvest) -> Result<()> {
    let record = input.record;
    let unpacked = record.get("replay_config").str().and_then(|text| Document::parse(text).ok());
    let config = unpacked.as_ref().map_or(record.get("replay_config"), Document::root);
    let mut run = Run::new(
        FORMAT.name,
        &config.at("problem_statement.id").filled().unwrap_or_else(|| input.origin.stem()),
    );
    run.head.model = config.at("agent.model.name").text().into();
    run.task.instruction = config.at("problem_statement.text").filled();
    let (steps, history) = (record.get("trajectory"), record.get("history"));
    let mut transcript = Transcript::default();
    // The history can lack calls, so where there are steps it gives only the opening prompts.
    let shown = history.items().filter(|message| !message.get("is_demo").is_true());
    shown
        .take_while(|message| !steps.first().is_some() || !message.get("role").is("assistant"))
        .for_each(|m| transcript.push(m));
    for step in steps.items() {
        let action = step.get("action").text();
        transcript.say(Role::Reasoning, step.get("thought").text().trim().into());
        transcript.next_turn();
        let call = command(action.split_whitespace().next().unwrap_or("(none)"), &action);
        let index = transcript
            .call(String::new(), Call { result: Some(step.get("observation").text().into()), ..call });
        transcript.steps[index].seconds = step.get("execution_time").f64();
    }
    run.steps = transcript.finish();
    add_info(&mut run, record.get("info"));
    let counts = ["tokens_sent", "tokens_received"].map(|key| record.at("info.model_stats").get(key).u64());
    run.head.usage.tokens =
        counts.into_iter().flatten().reduce(u64::saturating_add).filter(|&tokens| tokens > 0);
    input.origin.identify(&mut run, &[steps, history]);
    out.runs.push(run);
    Ok(())
}

/// The text before a reply's one fenced command, and that command.
fn fenced(reply: &str) -> Option<(&str, &str)> {
    let (before, rest) =
        reply.split_once("```bash\n").or_else(|| reply.split_once("```mswea_bash_command\n"))?;
    let (command, after) = rest.split_once("```")?;
    (!after.contains("```bash") && !after.contains("```mswea")).then_some((before, command))
}

fn read_mini(input: &Input<'_>, out: &mut Harvest) -> Result<()> {
    let record = input.record;
    let messages = record.get("messages").or(record);
    let mut run =
        Run::new(MINI.name, &record.get("instance_id").filled().unwrap_or_else(|| input.origin.stem()));
    run.head.model = record.at("info.config.model.model_name").text().into();
    let is_text_mode = messages
        .items()
        .all(|message| !message.get("tool_calls").first().is_some() && !message.has("output"));
    let mut transcript = Transcript::default();
    for message in messages.items() {
        let (role, text) = (message.get("role"), content_text(message.get("content")));
        let waiting = transcript.waiting_for(&message.get("tool_call_id").text());
        if role.is("exit") {
            transcript.say(Role::System, text);
        } else if let Some((thought, line)) = fenced(&text).filter(|_| is_text_mode && role.is("assistant")) {
            transcript.say(Role::Reasoning, thought.trim().into());
            transcript.next_turn();
            transcript.call(String::new(), command("bash", line));
        } else if waiting.is_some() && (role.is("tool") || (is_text_mode && role.is("user"))) {
            let failed = text.contains("<returncode>") && !text.contains("<returncode>0<");
            transcript.answer(&message.get("tool_call_id").text(), (Value::from(text), failed));
        } else {
            message.get("output").or(message).one_or_many().for_each(|item| transcript.push(item));
        }
    }
    run.steps = transcript.finish();
    add_info(&mut run, record.get("info"));
    run.head.usage.tokens = messages
        .items()
        .filter_map(|m| total_tokens(m.at("extra.response.usage")))
        .reduce(u64::saturating_add);
    let times: Vec<_> = messages.items().filter_map(|message| message.at("extra.timestamp").some()).collect();
    run.head.usage.seconds =
        times.first().zip(times.last()).and_then(|(&first, &last)| messages::elapsed(first, last));
    input.origin.identify(&mut run, &[record.get("instance_id"), messages]);
    out.runs.push(run);
    Ok(())
}
