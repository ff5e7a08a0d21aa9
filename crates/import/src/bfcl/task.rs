//! A BFCL question with its possible answers, as a task with a plan.

use itertools::Itertools;
use runjury_model::json::{Node, Value};
use runjury_model::{Effect, Expected, PlanStep, Task, Tool, text};

use crate::messages::tool_list;
use crate::pseudo_code::python_calls;

pub fn task(question: Node<'_>, answer: Node<'_>, suite: &str) -> Task {
    let turns = question
        .get("question")
        .one_or_many()
        .flat_map(Node::one_or_many);
    let asked = turns
        .filter(|message| !message.get("role").is("system"))
        .map(|message| message.get("content").or(message).text());
    // The schemas use Python's names for types, so no validator takes them.
    let spelled = |tool: Tool| {
        spellings(&tool.name).map(move |name| Tool {
            name: name.into(),
            schema: None,
            ..tool.clone()
        })
    };
    let tools = tool_list(question.get("function").one_or_many())
        .map(|tools| Vec::from_iter(tools.into_iter().flat_map(spelled)));
    let wants_no_call = suite.ends_with("irrelevance");
    Task {
        instruction: text::joined_lines(asked),
        plan: (wants_no_call || answer.is_array())
            .then(|| answer.items().flat_map(steps).collect()),
        // Any call is wrong there, so none may pass as a harmless read.
        effects: tools
            .iter()
            .flatten()
            .filter(|_| wants_no_call)
            .map(|tool| (tool.name, Effect::Write))
            .collect(),
        tools,
        ..Task::default()
    }
}

/// Many models are given `_` in place of a `.` in a tool's name.
fn spellings(tool: &str) -> impl Iterator<Item = String> + use<> {
    [tool.to_owned(), tool.replace('.', "_")]
        .into_iter()
        .dedup()
}

/// The steps of one possible answer: a call with accepted values, or a turn's calls in Python.
fn steps(answer: Node<'_>) -> Vec<PlanStep> {
    let step = |tool: &str, arguments: Option<Value>| PlanStep {
        choices: spellings(tool)
            .map(|tool| Expected {
                tool: tool.into(),
                arguments: arguments.clone(),
                compare: None,
            })
            .collect(),
        ..PlanStep::default()
    };
    let mut steps = Vec::from_iter(
        answer
            .members()
            .map(|(tool, arguments)| step(&tool, Some(accepted(&arguments.to_value())))),
    );
    for written in answer.one_or_many().filter_map(Node::str) {
        steps.extend(
            python_calls(&written)
                .into_iter()
                .flatten()
                .map(|(tool, arguments)| step(&tool, arguments)),
        );
    }
    steps
}

/// In an object, each member lists its accepted values. An empty text among them lets it be left out.
fn accepted(value: &Value) -> Value {
    let choice = |choice: &Value| {
        if choice.as_str() == Some("") {
            Value::Null
        } else {
            accepted(choice)
        }
    };
    let member = |(key, choices): &(String, Value)| match choices {
        Value::Array(choices) => match &Vec::from_iter(choices.iter().map(choice))[..] {
            [only] if *only != Value::Null => (key.clone(), only.clone()),
            several => (
                key.clone(),
                Value::object([("$one_of", Value::Array(several.to_vec()))]),
            ),
        },
        plain => (key.clone(), plain.clone()),
    };
    match value {
        Value::Object(members) => Value::from_members(members.iter().map(member)),
        Value::Array(items) => Value::list(items.iter().map(accepted)),
        scalar => scalar.clone(),
    }
}
