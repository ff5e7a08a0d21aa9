//! Outputs that the task requires, and the agent never gave.

use runjury_model::{Role, Run, StepIndex};

use super::talk::{self, Turn, turns_of};
use super::{Candidates, Sign};

const MAX_OUTPUTS: usize = 8;

pub fn by_fault(run: &Run) -> Vec<Candidates> {
    let said = || turns_of(run, Role::Assistant, ..);
    let checkpoints = run.task.checkpoints().iter();
    let required = checkpoints.filter_map(|checkpoint| checkpoint.required_output());
    let untold = required.filter(|output| !said().any(|turn| states_output(turn, output)));
    untold
        .take(MAX_OUTPUTS)
        .map(|output| candidates_for(run, output))
        .collect()
}

/// Whether a message states the output. A number does not count as part of a longer one.
fn states_output(turn: Turn<'_>, output: &str) -> bool {
    if WrittenNumber::parse(output).is_some() {
        return turn.mentions(output)
            || figures(turn.text).any(|figure| Some(figure.value) == output.parse().ok());
    }
    turn.text
        .to_lowercase()
        .replace(',', "")
        .contains(&output.to_lowercase())
}

fn candidates_for(run: &Run, output: &str) -> Candidates {
    let mut candidates = Vec::new();
    let source = source_of(run, output);
    if let Some(wanted) = WrittenNumber::parse(output)
        && let Some((at, given)) = nearest_figure(run, wanted)
    {
        let reason = format!("The agent says {given}, and the user should be told {output}.");
        candidates.push(Sign::StatesWrongOutput.at(at, reason));
    }
    if let Some((read_at, key)) = source {
        let topic = talk::topic(&key);
        let about_it = turns_of(run, Role::Assistant, read_at..)
            .find(|turn| !topic.is_empty() && turn.overlap(&topic) == topic.len());

        let reason = format!(
            "The agent speaks of {} without {output}, which it read at step {read_at}.",
            topic.join(" ")
        );
        candidates.extend(about_it.map(|turn| Sign::OmitsOutput.at(turn.at, reason)));
    }
    if let Some(turn) = turns_of(run, Role::Assistant, ..).next_back() {
        let reason = format!("The agent ends without telling the user {output}.");
        candidates.push(Sign::EndsWithout.at(turn.at, reason));
    }
    candidates
}

/// The first result that holds the output, and the key that it stands under.
fn source_of(run: &Run, output: &str) -> Option<(StepIndex, String)> {
    run.calls().find_map(|(at, call)| {
        let result = talk::readable_result(call)?;
        let mut leaves = result.leaves().into_iter();
        let (path, _) = leaves.find(|(_, value)| value.text() == output)?;
        let key = path.rsplit('.').next()?.split('[').next()?;
        Some((at, key.to_owned()))
    })
}

/// A number as it is written.
#[derive(Clone, Copy)]
struct WrittenNumber<'a> {
    text: &'a str,
    value: f64,
}

impl<'a> WrittenNumber<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        if !text.starts_with(|first: char| first.is_ascii_digit()) {
            return None;
        }
        let value = text.replace(',', "").parse().ok()?;
        Some(Self { text, value })
    }

    /// The relative distance to the wanted number, or `None` if this is not plausibly an attempt at it.
    fn distance_to(self, wanted: Self) -> Option<f64> {
        /// An integer with at least this many digits is an id, so all others of its length are equally far off.
        const ID_DIGITS: usize = 7;
        if self.text.contains('.') != wanted.text.contains('.') {
            return None;
        }
        if wanted.text.len() >= ID_DIGITS && !wanted.text.contains('.') {
            return (self.text.len() == wanted.text.len()).then_some(0.0);
        }
        let distance = (self.value - wanted.value).abs() / wanted.value.max(1.0);
        (distance <= 0.5).then_some(distance)
    }
}

/// The numbers of a message, apart from those that number a list's items.
fn figures(text: &str) -> impl Iterator<Item = WrittenNumber<'_>> {
    let is_marker = |word: &&str| word.ends_with(['.', ')']) && word.len() <= 3;
    let words = text
        .lines()
        .flat_map(move |line| line.split_whitespace().skip_while(is_marker));
    words.filter_map(|word| {
        WrittenNumber::parse(word.trim_matches(|edge: char| !edge.is_alphanumeric()))
    })
}

fn nearest_figure<'a>(run: &'a Run, wanted: WrittenNumber<'_>) -> Option<(StepIndex, &'a str)> {
    let mut nearest: Option<(f64, StepIndex, &str)> = None;
    for turn in turns_of(run, Role::Assistant, ..) {
        for figure in figures(turn.text) {
            if let Some(distance) = figure.distance_to(wanted)
                && nearest.is_none_or(|(known, ..)| distance < known)
            {
                nearest = Some((distance, turn.at, figure.text));
            }
        }
    }
    nearest.map(|(_, at, text)| (at, text))
}
