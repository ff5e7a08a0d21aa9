//! A task's scenario, reference actions and assertions.

use runjury_model::json::{Node, Value};
use runjury_model::{Actor, Checkpoint, Expected, PlanStep, Task};

use super::banking;
use crate::tau_bench::{output_checkpoint, scored_on_final_state};

/// The fields that make up the instruction, in its order.
pub(super) const SCENARIO_PARTS: [&str; 4] = [
    "reason_for_call",
    "known_info",
    "unknown_info",
    "task_instructions",
];

/// Who acts in a simulation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Participants {
    AgentAndUser,
    /// The agent also makes the calls that the task gives to the user.
    Solo,
}

pub(super) fn assertion(entry: Node<'_>) -> String {
    let negation = if entry.get("assert_value").bool() == Some(false) {
        Checkpoint::NEGATION
    } else {
        ""
    };
    format!(
        "{}({}){negation}",
        entry.get("func_name").text(),
        entry.get("arguments").text()
    )
}

pub(super) fn step(action: Node<'_>, participants: Participants) -> PlanStep {
    let call = Expected {
        tool: action.get("name").text().into(),
        arguments: action.get("arguments").value(),
        compare: action
            .get("compare_args")
            .some()
            .map(|keys| keys.items().map(Node::text).collect()),
    };
    let is_users = action.get("requestor").is("user") && participants != Participants::Solo;
    banking::unwrap_plan_step(PlanStep {
        choices: vec![call],
        actor: if is_users { Actor::User } else { Actor::Agent },
        ..PlanStep::default()
    })
}

pub fn task(entry: Node<'_>, participants: Participants) -> Task {
    let criteria = entry.get("evaluation_criteria");
    let plan = criteria
        .get("actions")
        .items()
        .map(|action| step(action, participants));
    let numbered = |key| criteria.get(key).items().zip(1..);
    let judged = numbered("nl_assertions")
        .map(|(text, n)| Checkpoint::new(&format!("nl{n}"), &text.text(), "assertion"));
    let told = numbered("communicate_info").map(|(text, n)| output_checkpoint(n, &text.text()));
    let state = numbered("env_assertions")
        .map(|(entry, n)| Checkpoint::new(&format!("env{n}"), &assertion(entry), "state"));
    let scenario = entry.at("user_scenario.instructions");
    let parts: Vec<_> = SCENARIO_PARTS
        .iter()
        .filter_map(|part| scenario.get(part).filled())
        .collect();
    let context = Value::object([
        ("purpose", entry.at("description.purpose").filled().into()),
        ("ticket", entry.get("ticket").filled().into()),
        // Telecom tasks share their instructions, and differ only in this.
        (
            "set_up",
            entry
                .at("initial_state.initialization_actions")
                .value()
                .into(),
        ),
    ]);
    let mut task = Task {
        instruction: Some(
            scenario
                .str()
                .map_or_else(|| parts.join("\n\n"), Into::into),
        ),
        context: Some(context.without_nulls()).filter(|context| !context.members().is_empty()),
        checkpoints: Some(judged.chain(told).chain(state).collect()),
        scoring: Some(scoring(criteria.get("reward_basis")).into()),
        ..scored_on_final_state(criteria.some().map(|_| plan.collect()))
    };
    // A task scored on its actions requires every one of them, reads too.
    if criteria
        .get("reward_basis")
        .items()
        .any(|basis| basis.is("ACTION"))
    {
        task.plan
            .iter_mut()
            .flatten()
            .for_each(|step| step.optional = false);
    }
    task
}

/// Describes what the reward is based on. The default basis is `DB` and `COMMUNICATE`.
fn scoring(basis: Node<'_>) -> String {
    const BASES: [(&str, &str); 5] = [
        (
            "DB",
            "the final database, against the one that the plan leaves",
        ),
        ("COMMUNICATE", "the required outputs (say)"),
        ("ACTION", "that each step of the plan was called"),
        ("ENV_ASSERTION", "the assertions on the state (env)"),
        ("NL_ASSERTION", "the judged assertions (nl)"),
    ];
    let (mut scored, mut ignored) = (Vec::new(), Vec::new());
    for (at, (name, meaning)) in BASES.into_iter().enumerate() {
        let counts = if basis.is_some() {
            basis.items().any(|own| own.is(name))
        } else {
            at < 2
        };
        if counts { &mut scored } else { &mut ignored }.push(meaning);
    }
    format!(
        "Scored: {}.\nNot scored: {}.",
        scored.join("; "),
        if ignored.is_empty() {
            "nothing".into()
        } else {
            ignored.join("; ")
        }
    )
}
