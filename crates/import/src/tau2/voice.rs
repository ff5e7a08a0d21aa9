//! A voice simulation is recorded in ticks, each with a few syllables from either side.

use runjury_model::json::Node;
use runjury_model::{Actor, Call, Role, Step};

use crate::messages::{self, Transcript};

/// What one side has said since it began to speak.
#[derive(Default)]
struct Utterance {
    text: String,
    /// The content hash of each chunk, so that pins stored on a chunk attach to the whole utterance.
    chunks: Vec<u64>,
}

impl Utterance {
    fn end(&mut self, role: Role, transcript: &mut Transcript) {
        let Self { text, chunks } = std::mem::take(self);
        let index = transcript.steps.len();
        transcript.say(role, text.trim().into());
        if let Some(step) = transcript.steps.get_mut(index) {
            step.alias_hashes = chunks;
        }
    }
}

const SIDES: [(&str, Role, Actor); 2] = [
    ("agent", Role::Assistant, Actor::Agent),
    ("user", Role::User, Actor::User),
];

pub(super) fn push_ticks(transcript: &mut Transcript, ticks: Node<'_>) {
    let mut speaking = [Utterance::default(), Utterance::default()];
    for tick in ticks.items() {
        let chunks =
            SIDES.map(|(side, ..)| tick.get(&format!("{side}_chunk")).get("content").text());
        for (own, (side, role, actor)) in SIDES.into_iter().enumerate() {
            // A side has finished once it is silent while the other speaks.
            if chunks[own].is_empty() && !chunks[1 - own].is_empty() {
                speaking[own].end(role, transcript);
            } else if !chunks[own].is_empty() {
                speaking[own].text += &chunks[own];
                speaking[own]
                    .chunks
                    .push(Step::hash_of_message(&chunks[own]));
            }
            let calls = tick.get(&format!("{side}_tool_calls"));
            if calls.first().is_some() {
                speaking[1 - own].end(SIDES[1 - own].1, transcript);
                speaking[own].end(role, transcript);
                transcript.next_turn();
            }
            for entry in calls.items() {
                let (id, call) = messages::listed_call(entry);
                transcript.call(id, Call { actor, ..call });
            }
            for result in tick.get(&format!("{side}_tool_results")).items() {
                transcript.push(result);
            }
        }
    }
    for (utterance, (_, role, _)) in speaking.iter_mut().zip(SIDES) {
        utterance.end(role, transcript);
    }
}
