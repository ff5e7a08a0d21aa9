//! The optimal one-to-one assignment of a run's calls to a plan's steps.

use std::collections::HashMap;

use pathfinding::prelude::{Matrix, kuhn_munkres};
use runjury_model::json::{Value, hash_value};
use runjury_model::{Call, Expected, PlanStep, Run, StepIndex, short_hash, text};

use super::order::best_alignment;
use super::{Status, Toolbox, all_calls, arguments};

/// Limits step-call pairs, so that assignment takes under 0.1 s and yields under 2¹⁰ pairs, as `gain`'s tiers need.
const MAX_CANDIDATES: usize = 250_000;
/// The least resemblance at which a call to another tool counts as a substitute for a step.
const MIN_RESEMBLANCE: f64 = 0.6;
/// The most argument values that are used to measure resemblance.
const MAX_VALUES: usize = 200;

/// The call that a plan step was paired with, and under which of the step's choices.
#[derive(Clone, Copy, Debug)]
pub struct Pair {
    /// The call's index among the run's steps.
    pub at: StepIndex,
    pub choice: usize,
    pub status: Status,
}

/// The outcome of [`pair`].
pub struct Pairing {
    /// For each plan step its call, if any.
    pub pairs: Vec<Option<Pair>>,
    /// There were too many candidates for the optimal assignment.
    pub simplified: bool,
}

/// How near a call comes to a plan step.
#[derive(Clone, Copy)]
pub(super) struct Fit {
    choice: usize,
    /// How many leaves of the arguments differ.
    pub differences: usize,
}

impl Fit {
    fn pair(self, at: StepIndex) -> Pair {
        let status = if self.differences == 0 {
            Status::Match
        } else {
            Status::Changed
        };
        Pair {
            at,
            choice: self.choice,
            status,
        }
    }
}

/// Calls, each with its index among the run's steps.
type Calls<'a> = [(StepIndex, &'a Call)];

/// The gain from pairing a step with a call. Each tier outweighs any sum of those below it.
///
/// | Tier | A step paired with | Why here |
/// |---|---|---|
/// | 5, 4 | a successful call that matches (required, optional) | the fewest steps are left unfulfilled |
/// | 3, 2 | a successful call that differs (required, optional) | what took effect comes before what was tried |
/// | 1, 0 | a failed call (matching, differing) | an attempt is still nearer than nothing |
///
/// Below the tiers come fewer differing leaves, and below those the tie-breaks for order.
pub(super) fn gain(step: &PlanStep, call: &Call, differences: usize) -> i128 {
    let tier = match (call.failed, differences == 0) {
        (false, true) => 4 + u32::from(!step.optional),
        (false, false) => 2 + u32::from(!step.optional),
        (true, matches) => u32::from(matches),
    };
    (1 << (20 + 10 * tier)) + (1000 - differences.min(1000) as i128)
}

/// The closest of a step's choices that names this call's tool.
pub(super) fn closest(step: &PlanStep, call: &Call, toolbox: &Toolbox<'_>) -> Option<Fit> {
    if step.actor != call.actor {
        return None;
    }
    step.choices
        .iter()
        .enumerate()
        .filter(|(_, expected)| toolbox.same_tool(expected.tool, call.tool))
        .map(|(choice, expected)| Fit {
            choice,
            differences: arguments::count(expected, call, toolbox),
        })
        .min_by_key(|fit| fit.differences)
}

pub fn pair(plan: &[PlanStep], run: &Run, toolbox: &Toolbox<'_>) -> Pairing {
    let calls: Vec<_> = all_calls(run).collect();
    let candidates = calls_to_planned_tools(plan, &calls, toolbox);
    let simplified = plan.len() * candidates.len() > MAX_CANDIDATES;
    let mut pairs = if simplified {
        pair_greedily(plan, &candidates, toolbox)
    } else {
        pair_optimally(plan, &candidates, toolbox)
    };
    add_substitutes(plan, &calls, &mut pairs, toolbox);
    Pairing { pairs, simplified }
}

fn calls_to_planned_tools<'a>(
    plan: &[PlanStep],
    calls: &Calls<'a>,
    toolbox: &Toolbox<'_>,
) -> Vec<(StepIndex, &'a Call)> {
    let mut planned: Vec<_> = plan
        .iter()
        .flat_map(|step| &step.choices)
        .map(|choice| toolbox.bare_name(choice.tool))
        .collect();
    planned.sort_unstable();
    let is_planned = |call: &Call| planned.binary_search(&toolbox.bare_name(call.tool)).is_ok();
    calls
        .iter()
        .copied()
        .filter(|(_, call)| is_planned(call))
        .collect()
}

fn pair_optimally(
    plan: &[PlanStep],
    calls: &Calls<'_>,
    toolbox: &Toolbox<'_>,
) -> Vec<Option<Pair>> {
    let mut fits = Vec::with_capacity(plan.len() * calls.len());
    for step in plan {
        for (_, call) in calls {
            fits.push(closest(step, call, toolbox));
        }
    }
    let fit = |step: usize, call: usize| fits[step * calls.len() + call];
    let gain_of = |step, call| {
        fit(step, call).map_or(0, |fit| gain(&plan[step], calls[call].1, fit.differences))
    };
    let mut pairs = vec![None; plan.len()];
    for (step, call) in assign_keeping_order(plan.len(), calls.len(), gain_of) {
        let (at, _) = calls[call];
        pairs[step] = fit(step, call).map(|fit| fit.pair(at));
    }
    pairs
}

/// The pairs with the greatest total gain. A gain of zero leaves both sides unpaired.
fn assign(rows: usize, columns: usize, gain: impl Fn(usize, usize) -> i128) -> Vec<(usize, usize)> {
    if rows == 0 || columns == 0 {
        return Vec::new();
    }
    // The solver wants no more rows than columns.
    let orient = |(a, b)| if rows <= columns { (a, b) } else { (b, a) };
    let gain_at = |cell| {
        let (row, column) = orient(cell);
        gain(row, column)
    };
    let gains = Matrix::from_fn(rows.min(columns), rows.max(columns), gain_at);
    kuhn_munkres(&gains)
        .1
        .into_iter()
        .enumerate()
        .filter(|&cell| gains[cell] > 0)
        .map(orient)
        .collect()
}

/// As [`assign`], with ties going to the pairing that keeps the order.
fn assign_keeping_order(
    steps: usize,
    calls: usize,
    gain: impl Fn(usize, usize) -> i128,
) -> Vec<(usize, usize)> {
    let best: Vec<i128> = (0..steps)
        .map(|step| (0..calls).map(|call| gain(step, call)).fold(1, i128::max))
        .collect();
    let mut keeps_order = vec![None; steps];
    let is_best = |step: usize, call| i64::from(gain(step, call) == best[step]);
    for (step, call) in best_alignment(steps, calls, is_best) {
        keeps_order[step] = Some(call);
    }
    assign(steps, calls, |step, call| {
        let gain = gain(step, call);
        if gain == 0 {
            return 0;
        }
        // Squared, so that of two otherwise equal pairings the one that does not cross wins.
        let distance = (step * 1000 / steps).abs_diff(call * 1000 / calls) as i128;
        let order =
            (i128::from(keeps_order[step] == Some(call)) << 30) + (1_000_000 - distance * distance);
        (gain << 40) + order
    })
}

/// Pairs identical calls first, and then the rest of each tool's calls in order.
fn pair_greedily(plan: &[PlanStep], calls: &Calls<'_>, toolbox: &Toolbox<'_>) -> Vec<Option<Pair>> {
    let digest = |arguments: &Value| short_hash(|hasher| hash_value(hasher, arguments));
    // Stacks of calls, with the earliest successful one on top.
    let mut by_arguments: HashMap<_, Vec<usize>> = HashMap::new();
    let mut by_tool: HashMap<_, Vec<usize>> = HashMap::new();
    let mut by_preference: Vec<_> = calls.iter().map(|(_, call)| call).enumerate().collect();
    by_preference.sort_by_key(|(index, call)| std::cmp::Reverse((call.failed, *index)));
    for (index, call) in by_preference {
        let tool = toolbox.bare_name(call.tool);
        by_tool.entry(tool).or_default().push(index);
        if !call.failed {
            by_arguments
                .entry((tool, digest(&call.arguments)))
                .or_default()
                .push(index);
        }
    }

    let mut taken = vec![false; calls.len()];
    let mut chosen = Vec::with_capacity(plan.len());
    for step in plan {
        chosen.push(step.choices.iter().find_map(|choice| {
            let tool = toolbox.bare_name(choice.tool);
            let key = (tool, digest(choice.arguments.as_ref()?));
            take_next(by_arguments.get_mut(&key)?, &mut taken)
        }));
    }
    let mut pairs = Vec::with_capacity(plan.len());
    for (step, identical) in plan.iter().zip(chosen) {
        let next_of_tool = |choice: &Expected| {
            take_next(by_tool.get_mut(toolbox.bare_name(choice.tool))?, &mut taken)
        };
        let index = identical.or_else(|| step.choices.iter().find_map(next_of_tool));
        pairs.push(index.and_then(|index| {
            let (at, call) = calls[index];
            Some(closest(step, call, toolbox)?.pair(at))
        }));
    }
    pairs
}

/// Pops the topmost call that is not yet paired, and marks it as taken.
fn take_next(stack: &mut Vec<usize>, taken: &mut [bool]) -> Option<usize> {
    while let Some(call) = stack.pop() {
        if !taken[call] {
            taken[call] = true;
            return Some(call);
        }
    }
    None
}

/// Pairs the remaining required steps with unpaired calls that evidently replace them.
fn add_substitutes(
    plan: &[PlanStep],
    calls: &Calls<'_>,
    pairs: &mut [Option<Pair>],
    toolbox: &Toolbox<'_>,
) {
    let steps: Vec<_> = (0..plan.len())
        .filter(|&step| pairs[step].is_none() && plan[step].is_required())
        .collect();
    if steps.is_empty() || steps.len() * calls.len() > MAX_CANDIDATES / 10 {
        return;
    }
    let spare: Vec<_> = calls
        .iter()
        .filter(|(at, call)| !call.failed && pairs.iter().flatten().all(|pair| pair.at != *at))
        .collect();
    let evidence = |step: usize, call: usize| {
        let (_, call) = spare[call];
        substitution_gain(&plan[steps[step]], call, toolbox)
    };
    for (step, call) in assign(steps.len(), spare.len(), evidence) {
        pairs[steps[step]] = Some(Pair {
            at: spare[call].0,
            choice: 0,
            status: Status::Substituted,
        });
    }
}

/// The gain from treating the call as a substitute for the step. Zero if it is not one.
fn substitution_gain(step: &PlanStep, call: &Call, toolbox: &Toolbox<'_>) -> i128 {
    let Some(expected) = step.choices.first() else {
        return 0;
    };
    if step.actor != call.actor || toolbox.effect(expected.tool) != toolbox.effect(call.tool) {
        return 0;
    }
    let resemblance = resemblance(expected, call, toolbox);
    if resemblance < MIN_RESEMBLANCE {
        return 0;
    }
    (resemblance * 1000.0) as i128
}

/// From 0 to 1: the share of argument values in common or, where the plan gives none, of words in the names.
fn resemblance(expected: &Expected, call: &Call, toolbox: &Toolbox<'_>) -> f64 {
    let planned_name = toolbox.bare_name(expected.tool);
    let called_name = toolbox.bare_name(call.tool);
    if planned_name != called_name
        && let Some(arguments) = &expected.arguments
    {
        let planned_values = distinctive_values(arguments);
        if !planned_values.is_empty() {
            return dice_coefficient(&planned_values, &distinctive_values(&call.arguments));
        }
    }
    dice_coefficient(&text::words(planned_name), &text::words(called_name))
}

/// The strings and numbers in the arguments. Unrelated calls share a `true` or a `null` by chance.
fn distinctive_values(arguments: &Value) -> Vec<&Value> {
    let mut values = Vec::new();
    arguments.any_scalar(&mut |value| {
        if !matches!(value, Value::Null | Value::Bool(_)) {
            values.push(value);
        }
        values.len() == MAX_VALUES
    });
    values
}

fn dice_coefficient<T: PartialEq>(a: &[T], b: &[T]) -> f64 {
    let shared = a.iter().filter(|item| b.contains(item)).count();
    2.0 * shared.min(b.len()) as f64 / (a.len() + b.len()).max(1) as f64
}
