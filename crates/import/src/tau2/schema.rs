//! The editable fields of a task, with the types that tau2's own data model requires.

#![expect(dead_code, reason = "the types are only checked")]

use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Deserialize)]
pub struct EditedTask {
    user_scenario: Scenario,
    evaluation_criteria: Option<Criteria>,
}

#[derive(Deserialize)]
struct Scenario {
    persona: Option<String>,
    instructions: Instructions,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "instructions are a text, or have a domain, a reason_for_call and task_instructions"
)]
enum Instructions {
    Text(String),
    Structured {
        domain: String,
        reason_for_call: String,
        known_info: Option<String>,
        unknown_info: Option<String>,
        task_instructions: String,
    },
}

#[derive(Deserialize)]
struct Criteria {
    actions: Option<Vec<Action>>,
    env_assertions: Option<Vec<Assertion>>,
    communicate_info: Option<Vec<String>>,
    nl_assertions: Option<Vec<String>>,
    #[serde(default)]
    reward_basis: Vec<Basis>,
}

#[derive(Deserialize)]
struct Action {
    action_id: String,
    requestor: Option<Requestor>,
    name: String,
    arguments: Map<String, Value>,
    compare_args: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Assertion {
    env_type: Requestor,
    func_name: String,
    arguments: Map<String, Value>,
    assert_value: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Requestor {
    Assistant,
    User,
}

#[derive(Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Basis {
    Db,
    EnvAssertion,
    NlAssertion,
    Action,
    Communicate,
}
