//! The banking domain calls most of its tools through one wrapper, with their arguments as JSON text.

use runjury_model::json::Value;
use runjury_model::{Body, Effect, Expected, Name, PlanStep, Step};

/// Read-only tools: the shell only searches the knowledge base, and unlocking only shows a description.
pub(super) const READS: [&str; 2] = ["shell", "unlock_discoverable_agent_tool"];

const WRAPPERS: [(&str, &str); 2] = [
    ("call_discoverable_agent_tool", "agent_tool_name"),
    ("call_discoverable_user_tool", "discoverable_tool_name"),
];

pub(super) fn effects() -> [(Name, Effect); 2] {
    READS.map(|tool| (tool.into(), Effect::Read))
}

/// The tool that a wrapped call is really to, and its arguments.
fn unwrapped(tool: Name, arguments: &Value) -> Option<(Name, Value)> {
    let (_, name_key) = WRAPPERS.iter().find(|(wrapper, _)| tool == *wrapper)?;
    let inner = match arguments.get("arguments") {
        Some(Value::String(packed)) => Value::unpack(packed)?,
        Some(given) => given.clone(),
        None => Value::Object(Vec::new()),
    };
    Some((arguments.get(name_key)?.as_str()?.into(), inner))
}

pub(super) fn unwrap_step(step: &mut Step) {
    let Some(real) = step
        .call()
        .and_then(|call| unwrapped(call.tool, &call.arguments))
    else {
        return;
    };
    step.alias_hashes.push(step.content_hash());
    if let Body::Call(call) = &mut step.body {
        (call.tool, call.arguments) = real;
    }
}

pub(super) fn unwrap_plan_step(mut step: PlanStep) -> PlanStep {
    if let [call] = &mut step.choices[..]
        && let Some((tool, arguments)) = call
            .arguments
            .as_ref()
            .and_then(|given| unwrapped(call.tool, given))
    {
        step.wrapped = Some(Box::new(call.clone()));
        let compares_arguments = call
            .compare
            .as_ref()
            .is_none_or(|keys| keys.iter().any(|key| key == "arguments"));
        call.tool = tool;
        call.arguments = compares_arguments.then_some(arguments);
        call.compare = None;
    }
    step
}

/// A step as this plan would record it: wrapped if the plan wraps its tool. `None` if the plan wraps some tools
/// and does not show whether this is one.
pub(super) fn as_in_plan(step: &PlanStep, plan: &[PlanStep]) -> Option<PlanStep> {
    let mut step = step.clone();
    if plan.iter().all(|other| other.wrapped.is_none()) {
        return Some(step);
    }
    let alike = plan.iter().find(|other| other.title() == step.title())?;
    if let (Some(wrapper), [call]) = (&alike.wrapped, &mut step.choices[..]) {
        let inner = std::mem::replace(call, Expected::clone(wrapper)).arguments;
        if let (Some(outer), Some(inner)) = (&mut call.arguments, inner) {
            let slot = outer.entry("arguments");
            *slot = if slot.is_container() {
                inner
            } else {
                inner.to_string().into()
            };
        }
    }
    Some(step)
}
