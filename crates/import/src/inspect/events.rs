//! A sample's messages are its last top-level conversation. Its events add what they lack: sub-agents'
//! calls, each `submit`, calls that were trimmed away, and durations.

use std::collections::{HashMap, HashSet, VecDeque};

use runjury_model::json::Node;
use runjury_model::{Role, Step, StepIndex};

use crate::messages::{self, Transcript, tool_result};

/// Splits events into the solver's and the scorers', whose calls and tokens are not the agent's.
pub fn split_off_scoring(events: Node<'_>) -> (Vec<Node<'_>>, Vec<Node<'_>>) {
    let mut scoring_spans = HashSet::new();
    // Old logs have steps with a beginning and an end, and no spans.
    let mut is_in_scoring_step = false;
    let (mut solving, mut scoring) = (Vec::new(), Vec::new());
    for event in events.items() {
        let is_of_scorer = event.get("type").is("scorers") || event.get("type").is("scorer");
        if event.get("event").is("span_begin")
            && (is_of_scorer || scoring_spans.contains(event.get("parent_id").raw()))
        {
            scoring_spans.insert(event.get("id").raw());
        } else if event.get("event").is("step") && is_of_scorer {
            is_in_scoring_step = event.get("action").is("begin");
        }
        if is_in_scoring_step || scoring_spans.contains(event.get("span_id").raw()) {
            scoring.push(event);
        } else {
            solving.push(event);
        }
    }
    (solving, scoring)
}

pub fn transcript(messages: Node<'_>, events: &[Node<'_>]) -> Transcript {
    // A solver may call the model and keep its reply out of the conversation.
    let lacks_replies = !messages
        .items()
        .any(|message| message.get("role").is("assistant"));
    let mut transcript = Transcript::default();
    let mut placed: HashMap<String, VecDeque<usize>> = HashMap::new();
    for message in messages.items() {
        transcript.push(message);
        let calls = message.get("tool_calls").items();
        let ids = Vec::from_iter(calls.map(|call| call.get("id").text()));
        let first = transcript.steps.len().saturating_sub(ids.len());
        ids.into_iter()
            .zip(first..)
            .for_each(|(id, step)| placed.entry(id).or_default().push_back(step));
    }
    // For each span, the call that it lies under. A tool's own span opens just before its event.
    let mut owner: HashMap<String, Option<usize>> = HashMap::new();
    let mut opened = None;
    let (mut added, mut belongs_before) = (Vec::new(), HashMap::new());
    let mut pending: Vec<_> = events.iter().map(|&event| (event, None)).collect();
    pending.reverse();
    while let Some((event, nested_in)) = pending.pop() {
        let above = |key| nested_in.or_else(|| *owner.get(&event.get(key).text())?);
        if event.get("event").is("span_begin") {
            let (id, parent) = (event.get("id").text(), above("parent_id"));
            if event.get("type").is("tool") {
                opened = Some((id.clone(), parent));
            }
            owner.insert(id, parent);
        } else if event.get("event").is("model") {
            transcript.next_turn();
            if lacks_replies && above("span_id").is_none() {
                let reply = event.at("output.choices").first().get("message");
                transcript.push_reply_text(reply);
            }
        } else if event.get("event").is("tool") {
            let parent = opened
                .as_ref()
                .map_or(above("span_id"), |(_, parent)| *parent);
            let known = placed
                .get_mut(&event.get("id").text())
                .and_then(VecDeque::pop_front);
            let index = known.unwrap_or_else(|| add_event(&mut transcript, event));
            if parent.is_none() && known.is_some() {
                let turn = start_of_turn(&transcript.steps, index);
                belongs_before.extend(added.drain(..).map(|earlier| (earlier, turn)));
            } else if parent.is_none() {
                added.push(index);
            }
            if let Some(step) = transcript.steps.get_mut(index) {
                step.parent = parent.map(StepIndex::new);
                step.seconds = messages::elapsed(event.get("timestamp"), event.get("completed"));
            }
            owner.extend(opened.take().map(|(span, _)| (span, Some(index))));
            let nested = Vec::from_iter(event.get("events").items());
            pending.extend(nested.into_iter().rev().map(|inner| (inner, Some(index))));
        }
    }
    reorder(&mut transcript.steps, &belongs_before);
    transcript
}

fn add_event(transcript: &mut Transcript, event: Node<'_>) -> usize {
    let mut call = messages::call(&event.get("function").text(), event.get("arguments"));
    call.failed = event.get("error").is_some();
    call.result = Some(tool_result(event.at("error.message").or(event.get("result"))).0);
    transcript.call(String::new(), call)
}

/// The index where a call's turn starts: the model's messages before it, and a prompt unless it is the first.
fn start_of_turn(steps: &[Step], call: usize) -> usize {
    let is_own = |step: &Step| {
        step.said_by(Role::Assistant)
            .or(step.said_by(Role::Reasoning))
            .is_some()
    };
    let is_prompt = |step: &Step| step.said_by(Role::User).is_some();
    let start = steps
        .iter()
        .take(call)
        .rposition(|step| !is_own(step))
        .map_or(0, |at| at + 1);
    match &steps[..start] {
        [earlier @ .., last] if is_prompt(last) && earlier.iter().any(is_prompt) => start - 1,
        _ => start,
    }
}

fn reorder(steps: &mut Vec<Step>, belongs_before: &HashMap<usize, usize>) {
    let mut numbered: Vec<_> = std::mem::take(steps).into_iter().enumerate().collect();
    numbered.sort_by_key(|(old, _)| {
        belongs_before
            .get(old)
            .map_or((*old, true), |&next| (next, false))
    });
    let places: HashMap<_, _> = numbered.iter().map(|(old, _)| *old).zip(0..).collect();
    let moved = |(_, step): (_, Step)| Step {
        parent: step
            .parent
            .and_then(|old| places.get(&old.position()).copied())
            .map(StepIndex::new),
        ..step
    };
    steps.extend(numbered.into_iter().map(moved));
}
