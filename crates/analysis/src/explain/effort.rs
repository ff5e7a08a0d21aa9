//! Where a run's time and tokens went.

use std::cmp::Reverse;

use indexmap::IndexMap;
use runjury_model::{Run, Step, StepIndex};

const MAX_SLOW_STEPS: usize = 3;

/// The tokens that went to one tool or sub-agent.
#[derive(Debug, PartialEq)]
pub struct TokenUse {
    pub name: String,
    pub tokens: u64,
    /// The index of the tool's costliest call, or of the call that started the sub-agent.
    pub at: StepIndex,
}

#[derive(Debug, Default)]
pub struct Effort {
    /// The indexes of the calls that failed.
    pub errors: Vec<StepIndex>,
    /// Step indexes with their seconds, slowest first.
    pub slowest: Vec<(StepIndex, f64)>,
    /// Tokens per tool, costliest first.
    pub by_tool: Vec<TokenUse>,
    pub by_subagent: Vec<TokenUse>,
}

impl Effort {
    pub fn of(run: &Run) -> Self {
        let failed = run.calls().filter(|(_, call)| call.failed);
        Self {
            errors: failed.map(|(at, _)| at).collect(),
            slowest: slowest(&run.steps),
            by_tool: by_tool(run),
            by_subagent: by_subagent(&run.steps),
        }
    }
}

fn slowest(steps: &[Step]) -> Vec<(StepIndex, f64)> {
    let timed = StepIndex::enumerate(steps).filter_map(|(at, step)| Some((at, step.seconds?)));
    let mut timed = Vec::from_iter(timed.filter(|&(_, seconds)| seconds > 0.0));
    timed.sort_by(|a, b| b.1.total_cmp(&a.1));
    timed.truncate(MAX_SLOW_STEPS);
    timed
}

fn by_tool(run: &Run) -> Vec<TokenUse> {
    let mut tools: IndexMap<_, TokenUse> = IndexMap::new();
    for (at, call) in run.calls() {
        let Some(tokens) = run.steps[at].tokens else {
            continue;
        };
        let spent = tools.entry(call.tool).or_insert_with(|| TokenUse {
            name: call.tool.to_string(),
            tokens: 0,
            at,
        });
        spent.tokens = spent.tokens.saturating_add(tokens);
        if Some(tokens) > run.steps[spent.at].tokens {
            spent.at = at;
        }
    }
    costliest_first(tools.into_values())
}

/// Tokens per top-level sub-agent, including those of the agents that it started.
fn by_subagent(steps: &[Step]) -> Vec<TokenUse> {
    let mut root_of = Vec::with_capacity(steps.len());
    let mut agents: IndexMap<StepIndex, TokenUse> = IndexMap::new();
    for (at, step) in StepIndex::enumerate(steps) {
        let root = step.parent.and_then(|parent| parent.get(&root_of).copied());
        root_of.push(root.unwrap_or(at));
        if let (Some(root), Some(tokens)) = (root, step.tokens) {
            let spent = agents.entry(root).or_insert_with(|| TokenUse {
                name: agent_name(&steps[root]),
                tokens: 0,
                at: root,
            });
            spent.tokens = spent.tokens.saturating_add(tokens);
        }
    }
    costliest_first(agents.into_values())
}

fn agent_name(start: &Step) -> String {
    let Some(call) = start.call() else {
        return "sub-agent".into();
    };
    let named = ["description", "subagent_type", "agent", "name"]
        .iter()
        .find_map(|key| call.arguments.get(key)?.as_str());
    named.unwrap_or(&call.tool).to_owned()
}

fn costliest_first(spent: impl Iterator<Item = TokenUse>) -> Vec<TokenUse> {
    let mut spent = Vec::from_iter(spent.filter(|spent| spent.tokens > 0));
    spent.sort_by_key(|spent| Reverse(spent.tokens));
    spent
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing;

    #[test]
    fn time_and_tokens_are_summed_by_tool_and_by_subagent() {
        let mut run = testing::run(
            r#""steps":[{"tool":"Task","arguments":{"description":"Find it"}},
            {"tool":"Read"},{"tool":"Read","error":true},{"tool":"Edit"}]"#,
        );
        let costs = [(5, 1.0), (10, 9.0), (30, 2.0), (20, 4.0)];
        for (step, (tokens, seconds)) in run.steps.iter_mut().zip(costs) {
            step.tokens = Some(tokens);
            step.seconds = Some(seconds);
        }
        run.steps[1].parent = Some(StepIndex::new(0));
        run.steps[2].parent = Some(StepIndex::new(1));
        let effort = Effort::of(&run);
        let spent = |name: &str, tokens, at| TokenUse {
            name: name.into(),
            tokens,
            at: StepIndex::new(at),
        };
        assert_eq!(effort.errors, [StepIndex::new(2)]);
        assert_eq!(
            effort.slowest,
            [(1, 9.0), (3, 4.0), (2, 2.0)].map(|(at, seconds)| (StepIndex::new(at), seconds))
        );
        assert_eq!(
            effort.by_tool,
            [
                spent("Read", 40, 2),
                spent("Edit", 20, 3),
                spent("Task", 5, 0)
            ]
        );
        assert_eq!(effort.by_subagent, [spent("Find it", 40, 0)]);
    }
}
