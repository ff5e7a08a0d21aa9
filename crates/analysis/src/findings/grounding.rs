//! Where an id in an argument came from.

use foldhash::HashSet;
use memchr::memmem::Finder;
use runjury_model::json::Value;
use runjury_model::{Body, Call, Matcher, Role, Run, Step, StepIndex, Task};

use crate::compare::Toolbox;

/// After this many steps have been searched in one run, further ids are taken on trust.
const SEARCH_BUDGET: usize = 200_000;
/// No more ids than this are taken from one call.
const MAX_IDS: usize = 64;
/// The members of a task's context that the agent is not shown: the author's note, and the starting state.
const AUTHORS_NOTE: &str = "purpose";
pub const STATE_KEYS: [&str; 2] = ["state", "set_up"];

/// The values that look like they name a record: letters and digits that nobody could guess.
pub fn ids_in(arguments: &Value) -> Vec<&str> {
    let mut found = Vec::new();
    collect_ids(arguments, "", &mut found);
    found
}

fn collect_ids<'a>(value: &'a Value, key: &str, found: &mut Vec<&'a str>) {
    match value {
        Value::String(text)
            if is_id(key, text) && found.len() < MAX_IDS && !found.contains(&text.as_str()) =>
        {
            found.push(text)
        }
        Value::Array(items) => {
            for item in items {
                collect_ids(item, key, found);
            }
        }
        Value::Object(members) if Matcher::of(value).is_none() => {
            for (key, member) in members {
                collect_ids(member, key, found);
            }
        }
        _ => {}
    }
}

fn is_id(key: &str, text: &str) -> bool {
    if !(5..=80).contains(&text.len()) {
        return false;
    }
    let is_date = text.as_bytes()[4] == b'-'
        && (text.starts_with("19") || text.starts_with("20"))
        && text.len() <= 13;
    let names_id = ["id", "Id", "ID", "ids", "Ids"]
        .iter()
        .any(|ending| key.ends_with(ending));
    // Under other keys, names such as `gpt-4o` or `report_2024` are the agent's to make up or know.
    let is_code = || {
        !text.bytes().any(|b| b.is_ascii_lowercase())
            && text.bytes().any(|b| b.is_ascii_uppercase())
            && text.bytes().filter(u8::is_ascii_digit).count() >= 3
    };
    let is_spelt_as_id = || {
        text.bytes().any(|b| b.is_ascii_digit())
            && text
                .bytes()
                .all(|b| b.is_ascii_alphanumeric() || matches!(b, b'_' | b'-' | b'#'))
    };
    !is_date && (names_id || is_code()) && is_spelt_as_id()
}

fn finder(text: &str) -> Finder<'_> {
    Finder::new(text.trim_start_matches('#'))
}

fn holds(value: &Value, finder: &Finder<'_>) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| holds(item, finder)),
        Value::Object(members) => members
            .iter()
            .any(|(key, item)| finder.find(key.as_bytes()).is_some() || holds(item, finder)),
        scalar => finder.find(scalar.text().as_bytes()).is_some(),
    }
}

/// Whether a text contains this lower-case word in any case, and not as part of a longer word or number.
fn has_word(text: &str, word: &str) -> bool {
    let text = text.to_lowercase();
    let joins = |inner: Option<char>, outer: Option<char>| {
        inner
            .zip(outer)
            .is_some_and(|(a, b)| a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric())
    };
    text.match_indices(word).any(|(at, _)| {
        let before = text[..at].chars().next_back();
        let after = text[at + word.len()..].chars().next();
        !joins(word.chars().next(), before) && !joins(word.chars().next_back(), after)
    })
}

/// The part of the task that gives this text to the agent, if any does.
pub fn given_by_task(task: &Task, text: &str) -> Option<&'static str> {
    let wanted = text.trim_start_matches('#').to_lowercase();
    let says =
        |given: &Option<String>| given.as_ref().is_some_and(|given| has_word(given, &wanted));
    let holds = |value: &Value| has_word(&value.text(), &wanted);
    let in_context = |context: &Value| match context {
        Value::Object(members) => members.iter().any(|(key, member)| {
            key != AUTHORS_NOTE && !STATE_KEYS.contains(&key.as_str()) && holds(member)
        }),
        other => holds(other),
    };
    let in_tools = || {
        task.tools()
            .iter()
            .any(|tool| says(&tool.description) || tool.schema.iter().any(holds))
    };
    if says(&task.instruction) {
        Some("instruction")
    } else if task.context.iter().any(in_context) {
        Some("context")
    } else if in_tools() {
        Some("tool schemas")
    } else {
        None
    }
}

/// Whether the task's starting state holds this text, for the agent to discover.
pub fn is_in_state(task: &Task, text: &str) -> bool {
    let mut states = STATE_KEYS
        .iter()
        .filter_map(|key| task.context.as_ref()?.get(key));
    states.any(|state| has_word(&state.text(), &text.trim_start_matches('#').to_lowercase()))
}

/// Whether a step gives the agent the text. The agent's own messages and failed calls do not count.
fn supplies(step: &Step, finder: &Finder<'_>) -> bool {
    match &step.body {
        _ if step.abandoned => false,
        Body::Message {
            role: Role::Assistant | Role::Reasoning,
            ..
        } => false,
        Body::Message { text, .. } => finder.find(text.as_bytes()).is_some(),
        Body::Call(call) => !call.failed && call.result.iter().any(|result| holds(result, finder)),
    }
}

/// The first step before `at` that gave the agent this text.
pub fn origin_of(run: &Run, at: StepIndex, text: &str) -> Option<StepIndex> {
    let finder = finder(text);
    run.steps[..at.position()]
        .iter()
        .position(|step| supplies(step, &finder))
        .map(StepIndex::new)
}

/// Each id that the agent was never given, at its first use.
pub(super) fn ungrounded<'a>(run: &'a Run, toolbox: &Toolbox<'_>) -> Vec<(StepIndex, &'a str)> {
    let is_by_user = |step: &Step| step.said_by(Role::User).is_some();
    let has_prompt = run.task.instruction.is_some() || run.steps.iter().any(is_by_user);
    if !has_prompt {
        return Vec::new();
    }
    let mut seen = HashSet::default();
    let mut found = Vec::new();
    let mut searched = 0;
    for (at, call) in run.calls() {
        for id in ids_in(&call.arguments) {
            if !seen.insert(id) {
                continue;
            }
            let finder = finder(id);
            let source = run.steps[..at.position()]
                .iter()
                .rposition(|step| supplies(step, &finder));
            if source.is_none()
                && given_by_task(toolbox.task, id).is_none()
                && !creates(call, &finder)
            {
                found.push((at, id));
            }
            searched += at.position() - source.unwrap_or(0);
            if searched > SEARCH_BUDGET {
                return found;
            }
        }
    }
    found
}

/// Whether the call created something with this id, which the agent was then free to choose.
fn creates(call: &Call, id: &Finder<'_>) -> bool {
    !call.failed
        && call.tool.contains("create")
        && call.result.iter().any(|result| holds(result, id))
}
