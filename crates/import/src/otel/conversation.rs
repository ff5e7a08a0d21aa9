//! One conversation out of spans that repeat each other. A call shows in a model's output, as a tool span,
//! and again in every later input.

use std::collections::{HashMap, HashSet};

use runjury_model::{Call, Role, StepIndex, split_tool};

use super::chat::{self, Message};
use super::spans::{Span, Tree};
use crate::messages::{Transcript, tool_result};

const ARGUMENTS: [&str; 4] = [
    "gen_ai.tool.call.arguments",
    "gcp.vertex.agent.tool_call_args",
    "gen_ai.tool.args",
    "input.value",
];
const RESULT: [&str; 4] = [
    "gen_ai.tool.call.result",
    "gcp.vertex.agent.tool_response",
    "gen_ai.output",
    "output.value",
];

/// How often each text has occurred, by whether a user, the model or a tool is its source.
type Occurrences = HashMap<(Role, String), usize>;

#[derive(Default)]
struct Conversation {
    transcript: Transcript,
    text_counts: Occurrences,
    /// The calls added so far, each as its id and its tool with arguments.
    called: HashSet<(String, String)>,
    /// The calls that the model requested, by id. They fill in tool spans that captured no arguments.
    asked: HashMap<String, Call>,
    /// The call ids of the tool spans. A requested call with any other id never ran. `None` if the spans
    /// share no id with the requests, in which case only the spans are used.
    executed: Option<HashSet<String>>,
    has_tool_spans: bool,
    busy_until: i128,
}

pub fn transcript(spans: &[Span<'_>], tree: &Tree<'_>) -> Transcript {
    let read = |halves: fn(&Span<'_>) -> [Vec<Message>; 2]| {
        Vec::from_iter(spans.iter().map(|span| {
            if span.is_tool() {
                Default::default()
            } else {
                halves(span)
            }
        }))
    };
    let mut halves = read(chat::standard);
    if halves.iter().flatten().all(Vec::is_empty) {
        halves = read(chat::fallback_messages);
    }
    let asked: HashMap<_, _> = halves
        .iter()
        .flat_map(|[_, outputs]| outputs)
        .flat_map(|message| message.calls.clone())
        .collect();
    let ids: HashSet<_> = spans
        .iter()
        .filter(|span| span.is_tool())
        .map(call_id)
        .collect();
    let mut conversation = Conversation {
        has_tool_spans: !ids.is_empty(),
        executed: ids
            .iter()
            .any(|id| !id.is_empty() && asked.contains_key(id))
            .then_some(ids),
        asked,
        ..Conversation::default()
    };

    // An agent's span starts before the work inside it, and has its answer only at the end.
    let mut moments = Vec::new();
    for (span, [inputs, outputs]) in spans.iter().zip(halves) {
        if span.is_agent() {
            moments.extend([
                (span.start, span, inputs, vec![]),
                (span.end + 1, span, vec![], outputs),
            ]);
        } else {
            moments.push((span.start, span, inputs, outputs));
        }
    }
    moments.sort_by_key(|(time, ..)| *time);
    let mut tool_steps: HashMap<&str, usize> = HashMap::new();
    for (_, span, inputs, outputs) in moments {
        let first = conversation.transcript.steps.len();
        let parent = tree
            .ancestors(span)
            .find_map(|id| tool_steps.get(id).copied());
        if let Some(call) = parent.filter(|&call| conversation.repeats_call(span, call)) {
            conversation.complete(call, span);
        } else if span.is_tool() {
            if let Some(step) = conversation.execute(span, parent.is_some()) {
                tool_steps.insert(&span.id, step);
            }
        } else {
            let mut seen = Occurrences::new();
            inputs
                .into_iter()
                .for_each(|message| conversation.add_message(message, false, &mut seen));
            outputs
                .into_iter()
                .for_each(|message| conversation.add_message(message, true, &mut seen));
        }
        conversation.transcript.steps[first..]
            .iter_mut()
            .for_each(|step| step.parent = parent.map(StepIndex::new));
    }
    conversation.transcript
}

fn tool_name(span: &Span<'_>) -> String {
    let name = span
        .get(&["gen_ai.tool.name", "tool.name"])
        .or(span.source.any(&["name", "operationName"]));
    name.text().trim_start_matches("execute_tool ").into()
}

fn call_id(span: &Span<'_>) -> String {
    span.get(&["gen_ai.tool.call.id", "tool.id"]).text()
}

impl Conversation {
    fn is_new_call(&mut self, id: &str, call: &Call) -> bool {
        id.is_empty()
            || self
                .called
                .insert((id.into(), format!("{} {}", call.tool, call.arguments)))
    }

    /// A text is new when one span holds it more often than any span did before.
    fn is_new_text(&mut self, source: Role, text: String, seen: &mut Occurrences) -> bool {
        let here = seen.entry((source, text.clone())).or_default();
        *here += 1;
        let text_counts = self.text_counts.entry((source, text)).or_default();
        std::mem::replace(text_counts, (*text_counts).max(*here)) < *here
    }

    /// Whether a span records again the call that a span above it stands for, as a wrapper or an MCP server does.
    fn repeats_call(&self, span: &Span<'_>, parent: usize) -> bool {
        let is_same_tool = |call: &Call| split_tool(&tool_name(span)).1 == split_tool(&call.tool).1;
        let is_same_call = |call: &Call| {
            let arguments = span.get(&ARGUMENTS);
            span.get(&["mcp.method.name"]).is_some()
                || !arguments.is_some()
                || chat::call("", arguments).arguments == call.arguments
        };
        span.is_tool()
            && self.transcript.steps[parent]
                .call()
                .is_some_and(|call| is_same_tool(call) && is_same_call(call))
    }

    /// Adds to a call what only the inner span captured.
    fn complete(&mut self, index: usize, span: &Span<'_>) {
        let Some(call) = self.transcript.call_mut(index) else {
            return;
        };
        if call.arguments.members().is_empty() && span.get(&ARGUMENTS).is_some() {
            call.arguments = chat::call("", span.get(&ARGUMENTS)).arguments;
        }
        if call.result.is_none() {
            call.result = span.get(&RESULT).some().map(|result| tool_result(result).0);
        }
        call.failed |= span.failed;
    }

    /// Adds a tool span's call, and returns its step.
    fn execute(&mut self, span: &Span<'_>, is_nested: bool) -> Option<usize> {
        let (id, arguments) = (call_id(span), span.get(&ARGUMENTS));
        let mut call = chat::call(&tool_name(span), arguments);
        if let Some(asked) = self.asked.get(&id)
            && !id.is_empty()
            && !arguments.is_some()
        {
            call.arguments = asked.arguments.clone();
        }
        if !self.is_new_call(&id, &call) {
            return None;
        }
        let raised = span
            .events()
            .find_map(|event| event.get(&["exception.message"]).filled());
        let given = span
            .get(&RESULT)
            .or(span.source.at("status.message"))
            .some()
            .map(tool_result);
        call.failed = span.failed || given.as_ref().is_some_and(|(_, failed)| *failed);
        call.result = given.map(|(result, _)| result).or(raised.map(Into::into));
        if span.start >= self.busy_until || is_nested {
            self.transcript.next_turn();
        }
        self.busy_until = self.busy_until.max(span.end);
        let step = self.transcript.call(id, call);
        self.transcript.steps[step].seconds = Some((span.end - span.start).max(0) as f64 / 1e9);
        Some(step)
    }

    fn add_message(&mut self, message: Message, is_output: bool, seen: &mut Occurrences) {
        for (id, result) in message.results {
            let is_new = self.is_new_text(Role::Tool, format!("{id} {}", result.0), seen);
            // When there are tool spans, only an id can match a result to its call.
            let is_placeable = !self.has_tool_spans || (self.executed.is_some() && !id.is_empty());
            if is_new && is_placeable && self.transcript.waiting_for(&id).is_some() {
                self.transcript.answer(&id, result);
            }
        }
        // The provider runs its own tools before it answers, and no span stands for them.
        let (hosted, requested): (Vec<_>, Vec<_>) = message
            .calls
            .into_iter()
            .partition(|(_, call)| call.result.is_some());
        for (id, call) in hosted {
            if is_output && self.is_new_call(&id, &call) {
                self.transcript.next_turn();
                self.transcript.call(id, call);
            }
        }
        for (role, text) in message.texts {
            let source = if role == Role::User {
                role
            } else {
                Role::Assistant
            };
            if self.is_new_text(source, text.clone(), seen) {
                self.transcript.say(role, text);
            }
        }
        self.transcript.next_turn();
        if is_output {
            for (id, call) in requested {
                let never_ran = self
                    .executed
                    .as_ref()
                    .is_some_and(|ids| !id.is_empty() && !ids.contains(&id));
                if (!self.has_tool_spans || never_ran) && self.is_new_call(&id, &call) {
                    self.transcript.call(id, call);
                }
            }
        }
    }
}
