//! Suspect steps in a run that has no plan to compare with.

use runjury_model::{Call, Role, Run, StepIndex, text};

use super::talk::{self, turns_of};
use super::{Candidates, Evidence, Sign};
use crate::explain::changed;
use crate::findings::first_failure;

const REASON_COLUMNS: usize = 160;
/// The shortest name to take from the check's failure message. Shorter ones are too common.
const MIN_NAME_LENGTH: usize = 5;

pub fn by_fault(evidence: &Evidence<'_>) -> Vec<Candidates> {
    let mut candidates = named_by_check(evidence);
    candidates.extend(divergence(evidence));
    vec![candidates]
}

/// Candidates from the check's failure message: the last writes to what it names, and the agent's last message.
fn named_by_check(evidence: &Evidence<'_>) -> Candidates {
    let Some(complaint) = evidence.check_output.and_then(first_failure) else {
        return Vec::new();
    };
    let quoted = text::clean_line(&complaint, REASON_COLUMNS);
    let run = evidence.run;
    let mut candidates = Vec::new();
    for target in changed(run, evidence.toolbox) {
        let is_named = talk::mentions(&complaint, bare_name(&target.name));
        if is_named && let Some(&last) = target.steps.last() {
            let reason = format!(
                "The last change to {}, which the check names: {quoted}",
                target.name
            );
            candidates.push(Sign::NamedByCheck.at(last, reason));
        }
    }
    let names = names_in(&complaint);
    let named_by = |call: &Call| {
        let arguments = call.arguments.to_string();
        names
            .iter()
            .find(|name| talk::start_of(&arguments).contains(**name))
            .copied()
    };
    let writes = run
        .calls()
        .filter(|(_, call)| evidence.toolbox.writes(call));
    if let Some((at, name)) = writes
        .filter_map(|(at, call)| Some((at, named_by(call)?)))
        .last()
    {
        let reason = format!("The last write with {name}, which the check names: {quoted}");
        candidates.push(Sign::MentionedByCheck.at(at, reason));
    }
    if let Some(turn) = turns_of(run, Role::Assistant, ..).next_back() {
        let reason = format!("The agent ends here, and the check says: {quoted}");
        candidates.push(Sign::EndsWithout.at(turn.at, reason));
    }
    candidates
}

/// A file name without its folders, or a table name without its schema.
fn bare_name(name: &str) -> &str {
    let separator = if name.contains('/') { '/' } else { '.' };
    name.rsplit(separator)
        .next()
        .filter(|last| last.len() > 3)
        .unwrap_or(name)
}

/// What a sentence quotes, and its words that look like identifiers.
fn names_in(sentence: &str) -> Vec<&str> {
    let mut names = Vec::from_iter(sentence.split(['\'', '"', '`']).skip(1).step_by(2));
    let words = sentence
        .split_whitespace()
        .map(|word| word.trim_matches(|edge: char| !edge.is_alphanumeric()));
    names.extend(words.filter(|word| word.contains(['_', '.', '/'])));
    names.retain(|name| name.len() >= MIN_NAME_LENGTH);
    names
}

/// Where the run does what no passing run does, or ends without what they all do.
fn divergence(evidence: &Evidence<'_>) -> Candidates {
    let Evidence {
        run,
        toolbox,
        passing,
        ..
    } = *evidence;
    let Some((first, others)) = passing.split_first() else {
        return Vec::new();
    };
    let peers = text::count(passing.len(), "passing run");
    let uses = |peer: &Run, call: &Call| {
        peer.calls()
            .any(|(_, other)| toolbox.same_tool(other.tool, call.tool))
    };
    let mut candidates = Vec::new();
    let mut writes = run.calls().filter(|(_, call)| toolbox.writes(call));
    if let Some((at, call)) = writes.find(|(_, call)| !passing.iter().any(|peer| uses(peer, call)))
    {
        let reason = format!("The run parts from {peers} here, by using {}.", call.tool);
        candidates.push(Sign::PartsFromPassing.at(at, reason));
    }
    let mut theirs = first.calls().filter(|(_, call)| toolbox.writes(call));
    let left_out =
        theirs.find(|(_, call)| others.iter().all(|peer| uses(peer, call)) && !uses(run, call));
    if let (Some((_, call)), Some(last)) = (left_out, StepIndex::last_of(&run.steps)) {
        let reason = format!("The run ends without {}, unlike {peers}.", call.tool);
        candidates.push(Sign::PartsFromPassing.at(last, reason));
    }
    let their_targets = Vec::from_iter(passing.iter().flat_map(|peer| changed(peer, toolbox)));
    let is_shared = |name: &str| {
        their_targets
            .iter()
            .any(|theirs| bare_name(&theirs.name) == bare_name(name))
    };
    // A record's id may be made anew in each run.
    let mut own_targets = changed(run, toolbox)
        .into_iter()
        .filter(|own| own.kind != crate::explain::ChangeKind::Record);
    if let Some(own) = own_targets.find(|own| !is_shared(&own.name)) {
        let reason = format!("The run changes {}, unlike {peers}.", own.name);
        candidates.push(Sign::ChangesOtherTarget.at(own.steps[0], reason));
    }
    candidates
}
