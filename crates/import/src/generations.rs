//! One conversation out of a trace's model calls and tool calls, which repeat each other.

use std::collections::HashMap;

use runjury_model::json::{Document, Node, python};
use runjury_model::{Body, Call, Role, Step};

use crate::exchange::{self, Exchange};
use crate::messages::{self, Dialect, Transcript, tool_result};

/// A trace's record of one execution of a tool.
pub struct ToolSpan<'a> {
    pub name: String,
    pub input: Node<'a>,
    pub output: Node<'a>,
    pub has_failed: bool,
    pub seconds: Option<f64>,
}

/// Parses a string that holds JSON, even if it was encoded more than once.
fn unpacked(value: Node<'_>) -> Option<Document<'static>> {
    let once = Document::parse(value.str()?.into_owned()).ok()?;
    unpacked(once.root()).or(Some(once))
}

/// What went into a model and what came out, as steps.
pub fn exchange(input: Node<'_>, output: Node<'_>) -> Transcript {
    let mut transcript = Transcript::default();
    for (given, role) in [(input, Role::User), (output, Role::Assistant)] {
        let inner = unpacked(given);
        let given = inner.as_ref().map_or(given, Document::root);
        if Dialect::of(given).is_some() || given.items().any(|entry| Dialect::of(entry).is_some()) {
            // The LangChain integration lists the tools' definitions as messages.
            for entry in given
                .one_or_many()
                .filter(|entry| !entry.at("content.function").has("parameters"))
            {
                transcript.push(entry);
            }
        } else if exchange::holds_conversation(given) {
            transcript.adopt(None, Exchange::of(given).transcript());
        } else {
            transcript.say(role, given.text());
        }
    }
    transcript
}

/// One conversation out of generations, each of which repeats those before it.
#[derive(Default)]
pub struct Merged {
    pub transcript: Transcript,
    /// Where each step stands, by its content. A step can occur more than once.
    places: HashMap<u64, Vec<usize>>,
}

impl Merged {
    pub fn add(&mut self, mut generation: Transcript) {
        self.transcript.next_turn();
        let mut seen: HashMap<u64, usize> = HashMap::new();
        for step in std::mem::take(&mut generation.steps) {
            let hash = step.content_hash();
            let earlier = seen.entry(hash).or_default();
            let place = self
                .places
                .get(&hash)
                .and_then(|places| places.get(*earlier))
                .copied();
            *earlier += 1;
            match (place, step.body) {
                (Some(place), Body::Call(call)) => {
                    let known = self.transcript.steps[place].call();
                    if known.is_some_and(|known| known.result.is_none())
                        && let Some(result) = call.result
                    {
                        self.transcript
                            .answer_at(Some(place), (result, call.failed));
                    }
                }
                (Some(_), _) => {}
                (None, body) => self.push(body),
            }
        }
        // The generation has no steps left. This carries over its warnings.
        self.transcript.adopt(None, generation);
    }

    fn push(&mut self, body: Body) {
        let index = self.transcript.steps.len();
        match body {
            Body::Call(call) => _ = self.transcript.call(String::new(), call),
            message => self.transcript.steps.push(Step::from(message)),
        }
        let hash = self.transcript.steps[index].content_hash();
        self.places.entry(hash).or_default().push(index);
    }

    pub fn add_tool(&mut self, span: ToolSpan<'_>) {
        let tool = span.name.trim_start_matches("execute_tool ");
        let index = self.transcript.waiting_of_tool(tool).unwrap_or_else(|| {
            let mut call = messages::call(tool, span.input);
            if let Some(literal) = call.arguments.as_str().and_then(python::literal) {
                call.arguments = literal;
            }
            self.transcript.next_turn();
            self.push(Body::Call(Call {
                malformed: false,
                ..call
            }));
            self.transcript.steps.len() - 1
        });
        let given = span.output;
        let inner = unpacked(given);
        let output = inner.as_ref().map_or(given, Document::root);
        // LangChain records the whole message that carried the result.
        let (result, looks_failed) = tool_result(if output.has("tool_call_id") {
            output.get("content")
        } else {
            output
        });
        let failed = looks_failed
            || span.has_failed
            || (output.has("tool_call_id") && output.get("status").is("error"));
        self.transcript.answer_at(Some(index), (result, failed));
        self.transcript.steps[index].seconds = span.seconds;
    }
}
