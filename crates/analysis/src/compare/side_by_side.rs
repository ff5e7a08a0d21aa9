//! The steps of two runs, side by side.

use std::hash::Hash;
use std::ops::Range;
use std::time::{Duration, Instant};

use runjury_model::{Body, Step};
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

const DIFF_TIME_LIMIT: Duration = Duration::from_millis(200);

/// The index of a step in each run. At least one side has one.
pub type StepPair = [Option<usize>; 2];

/// The criteria for pairing steps, strictest first. Each applies to the steps that the previous one left unpaired.
#[derive(Clone, Copy)]
enum Likeness {
    Call,
    Tool,
    Speaker,
}

impl Likeness {
    const STRICTEST_FIRST: [Self; 3] = [Self::Call, Self::Tool, Self::Speaker];

    fn key(self, step: &Step) -> Option<impl Hash + Ord + use<>> {
        match (self, &step.body) {
            (Self::Call, Body::Call(call)) => {
                Some((call.tool.as_str(), call.arguments.to_string()))
            }
            (Self::Tool, Body::Call(call)) => Some((call.tool.as_str(), String::new())),
            (Self::Speaker, Body::Message { role, .. }) => Some((role.name(), String::new())),
            _ => None,
        }
    }
}

/// Every step of both runs once and in order, aligned on their calls.
pub fn pair_steps(runs: [&[Step]; 2]) -> Vec<StepPair> {
    let mut pairing = Pairing {
        runs,
        pairs: Vec::new(),
        deadline: Instant::now() + DIFF_TIME_LIMIT,
    };
    pairing.align(runs.map(|steps| 0..steps.len()), &Likeness::STRICTEST_FIRST);
    pairing.pairs
}

struct Pairing<'a> {
    runs: [&'a [Step]; 2],
    pairs: Vec<StepPair>,
    deadline: Instant,
}

impl Pairing<'_> {
    fn align(&mut self, [mut left, mut right]: [Range<usize>; 2], likenesses: &[Likeness]) {
        let Some((&likeness, looser)) = likenesses.split_first() else {
            self.pairs.extend(left.map(|at| [Some(at), None]));
            self.pairs.extend(right.map(|at| [None, Some(at)]));
            return;
        };
        for (a, b) in self.anchors([left.clone(), right.clone()], likeness) {
            self.align([left.start..a, right.start..b], looser);
            self.pairs.push([Some(a), Some(b)]);
            (left.start, right.start) = (a + 1, b + 1);
        }
        self.align([left, right], looser);
    }

    fn anchors(&self, ranges: [Range<usize>; 2], likeness: Likeness) -> Vec<(usize, usize)> {
        let keyed = |side: usize| -> (Vec<usize>, Vec<_>) {
            ranges[side]
                .clone()
                .filter_map(|at| Some((at, likeness.key(&self.runs[side][at])?)))
                .unzip()
        };
        let ((left, left_keys), (right, right_keys)) = (keyed(0), keyed(1));
        let stretches = capture_diff_slices_deadline(
            Algorithm::Myers,
            &left_keys,
            &right_keys,
            Some(self.deadline),
        );
        let alike = stretches
            .iter()
            .filter(|stretch| stretch.tag() == DiffTag::Equal);
        alike
            .flat_map(|stretch| stretch.old_range().zip(stretch.new_range()))
            .map(|(a, b)| (left[a], right[b]))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing;

    #[test]
    fn calls_are_aligned_first_and_messages_between_them() {
        let left = testing::run(
            r#""steps":[{"role":"user","text":"a"},{"tool":"get","arguments":{"id":1}},{"tool":"get","arguments":{"id":2}},{"tool":"pay","arguments":{"n":1}}]"#,
        );
        let right = testing::run(
            r#""steps":[{"role":"user","text":"b"},{"tool":"get","arguments":{"id":2}},{"role":"assistant","text":"c"},{"tool":"pay","arguments":{"n":2}}]"#,
        );
        let expected = [
            [Some(0), Some(0)],
            [Some(1), None],
            [Some(2), Some(1)],
            [None, Some(2)],
            [Some(3), Some(3)],
        ];
        assert_eq!(pair_steps([&left.steps, &right.steps]), expected);
    }
}
