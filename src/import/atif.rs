//! The Agent Trajectory Interchange Format, and the Harbor trial folders that hold it.

use anyhow::Result;

use super::messages::{self, MAX_NESTING, Transcript, content_text, tool_result, total_tokens};
use super::{Format, Harvest, Input, Origin};
use crate::json::{Document, Node};
use crate::model::{Rater, Rating, Role, Run};

pub static FORMAT: Format = Format {
    name: "atif",
    claims: |record, _| record.get("schema_version").raw().starts_with("\"ATIF-"),
    read,
    ..Format::BASE
};

fn read(input: &Input<'_>, out: &mut Harvest) -> Result<()> {
    let (record, origin) = (input.record, input.origin);
    let mut run = Run::new(FORMAT.name, &origin.stem());
    let steps = record.get("steps");
    let used = || steps.items().find_map(|step| step.get("model_name").filled());
    run.head.model = record.at("agent.model_name").filled().or_else(used).unwrap_or_default().into();
    run.head.variant = record.at("agent.name").text().into();
    run.task.tools = messages::tool_list(record.at("agent.tool_definitions").items());
    run.steps = transcript(record, origin, &mut Vec::new()).finish();
    let totals = ["total_prompt_tokens", "total_completion_tokens"]
        .map(|key| record.get("final_metrics").get(key).u64());
    let summed = || run.steps.iter().filter_map(|step| step.tokens).reduce(u64::saturating_add);
    run.head.usage.tokens = totals.into_iter().flatten().reduce(u64::saturating_add).or_else(summed);
    run.head.usage.cost = record.at("final_metrics.total_cost_usd").f64();
    run.head.usage.seconds = steps
        .items()
        .last()
        .and_then(|last| messages::elapsed(steps.first().get("timestamp"), last.get("timestamp")));
    run.started = steps.first().get("timestamp").filled();
    if origin.name(1) == "agent"
        && origin.stem() == "trajectory"
        && let Some(result) = origin.document(&origin.beside(2, "result.json"))?
    {
        add_trial(&mut run, result.root());
        // The agent's own log of the same run lies in this folder too.
        origin.depend_on(&origin.beside(1, ""), true);
    }
    origin.identify(&mut run, &[record.get("session_id"), steps]);
    out.runs.push(run);
    Ok(())
}

fn add_trial(run: &mut Run, result: Node<'_>) {
    run.head.key.id = result.get("task_name").filled().map_or(run.head.key.id, Into::into);
    run.head.key.suite = result.get("source").filled().map_or(run.head.key.suite, Into::into);
    run.head.model = result.at("agent_info.model_info.name").filled().map_or(run.head.model, Into::into);
    let rewards = result.at("verifier_result.rewards");
    if let Some(reward) = rewards.get("reward").f64().or_else(|| rewards.members().next()?.1.f64()) {
        run.head.ratings.push(Rating::outcome(Rater::harness(), reward >= 1.0));
        run.verifier_output = Some(format!("rewards: {}", rewards.text()));
    }
    if let Some(error) = result.get("exception_info").some() {
        run.notice("agent_error", crate::text::fit(&error.get("exception_message").or(error).text(), 400));
    }
}

/// `followed` holds the sub-agents met so far, so that a cycle ends and none is counted twice.
fn transcript(trajectory: Node<'_>, origin: &Origin<'_>, followed: &mut Vec<String>) -> Transcript {
    let mut transcript = Transcript::default();
    let is_nested = !followed.is_empty();
    for step in
        trajectory.get("steps").items().filter(|step| !(is_nested && step.get("is_copied_context").is_true()))
    {
        let first = transcript.steps.len();
        transcript.next_turn();
        transcript.say(Role::Reasoning, step.get("reasoning_content").text());
        let role = [("system", Role::System), ("user", Role::User)]
            .into_iter()
            .find(|(name, _)| step.get("source").is(name));
        transcript.say(role.map_or(Role::Assistant, |(_, role)| role), content_text(step.get("message")));
        for call in step.get("tool_calls").items() {
            transcript.call(
                call.get("tool_call_id").text(),
                messages::call(&call.get("function_name").text(), call.get("arguments")),
            );
        }
        if let Some(first) = transcript.steps.get_mut(first) {
            first.tokens = total_tokens(step.get("metrics"));
        }
        for result in step.at("observation.results").items() {
            let id = result.get("source_call_id").text();
            // Without an id a result belongs to its own step, never to an earlier one.
            let parent = if transcript.waiting_for(&id).is_some_and(|index| index >= first || !id.is_empty())
            {
                transcript.answer(&id, tool_result(result.get("content")))
            } else {
                transcript.say(Role::Tool, content_text(result.get("content")));
                transcript.steps.len().checked_sub(1)
            };
            for reference in result.get("subagent_trajectory_ref").items() {
                if let Some(child) = sub_agent(trajectory, reference, origin, followed) {
                    transcript.adopt(parent, child);
                }
            }
        }
    }
    transcript
}

fn sub_agent(
    parent: Node<'_>,
    reference: Node<'_>,
    origin: &Origin<'_>,
    followed: &mut Vec<String>,
) -> Option<Transcript> {
    let name = reference.any(&["trajectory_id", "trajectory_path"]).filled()?;
    if followed.contains(&name) || followed.len() >= MAX_NESTING * 32 {
        return None;
    }
    followed.push(name.clone());
    if let Some(embedded) =
        parent.get("subagent_trajectories").items().find(|child| child.get("trajectory_id").is(&name))
    {
        return Some(transcript(embedded, origin, followed));
    }
    let path = origin.referenced(&reference.get("trajectory_path").filled()?)?;
    let document = origin.document(&path).ok()??;
    origin.depend_on(&path, true);
    Some(transcript(Document::root(&document), origin, followed))
}
