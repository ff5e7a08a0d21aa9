//! What `codex exec --json` prints.

use anyhow::Result;
use runjury_model::json::{Node, Value};
use runjury_model::{Call, Role, Run};

use super::failures;
use crate::messages::{self, Transcript, tool_result, total_tokens};
use crate::{Format, Imported, Input};

pub static EXEC: Format = Format {
    name: "codex-exec",
    claims: |record, _| record.get("events").items().any(is_event),
    claims_line: is_event,
    read,
    ..Format::BASE
};

fn is_event(line: Node<'_>) -> bool {
    let kind = line.get("type");
    (kind.is("thread.started") && line.has("thread_id"))
        || (kind.is("item.completed") && line.has("item"))
}

fn read(input: &Input<'_>, out: &mut Imported) -> Result<()> {
    let events = input.record.get("events").or(input.record);
    let mut run = Run::new(EXEC.name, &input.origin.stem());
    // An item is printed when it starts, changes and ends. It keeps its first place and its last form.
    let mut items: Vec<Node<'_>> = Vec::new();
    let mut turn_start = 0;
    for event in events.items() {
        if let Some(item) = event.get("item").some() {
            match items[turn_start..]
                .iter_mut()
                .rfind(|known| known.get("id").raw() == item.get("id").raw())
            {
                Some(known) => *known = item,
                None => items.push(item),
            }
        } else if event.get("type").is("turn.started") {
            turn_start = items.len();
        } else if let Some(error) = event.at("error.message").or(event.get("message")).filled() {
            run.notice("agent_error", runjury_model::text::fit(&error, 400));
        }
    }
    let mut transcript = Transcript::default();
    for &item in &items {
        push(&mut transcript, item);
    }
    run.steps = transcript.finish(out);
    run.head.usage.tokens = events
        .items()
        .filter_map(|event| total_tokens(event.get("usage")))
        .reduce(u64::saturating_add);
    items.insert(0, events.first().get("thread_id"));
    out.add_run(run, input.origin, &items);
    Ok(())
}

fn push(transcript: &mut Transcript, item: Node<'_>) {
    let kind = item.any(&["type", "item_type"]).text();
    let of_key = |tool: &str, key: &str| Call {
        tool: tool.into(),
        arguments: Value::object([(key, item.get(key).to_value())]),
        ..Call::default()
    };
    let mut call = match kind.as_str() {
        "agent_message" | "assistant_message" => {
            return transcript.say(Role::Assistant, item.get("text").text());
        }
        "reasoning" => return transcript.say(Role::Reasoning, item.get("text").text()),
        "error" => return transcript.say(Role::System, item.get("message").text()),
        "command_execution" => of_key("shell", "command"),
        "file_change" => of_key("apply_patch", "changes"),
        "web_search" => of_key("web_search", "query"),
        "todo_list" => of_key("update_plan", "items"),
        "collab_tool_call" => of_key(&item.get("tool").text(), "prompt"),
        "mcp_tool_call" => {
            let tool = format!("{}:{}", item.get("server").text(), item.get("tool").text());
            messages::call(&tool, item.get("arguments"))
        }
        _ => return transcript.push_unknown(&kind, item),
    };
    if !item.get("status").is("in_progress") {
        let given = item
            .at("error.message")
            .or(item.any(&["aggregated_output", "result"]));
        call.result = Some(tool_result(given).0);
        call.failed = failures::has_failed(item);
    }
    transcript.next_turn();
    transcript.call(item.get("id").text(), call);
}
