//! The keys that give a task its verdict, on its page and in the grid alike.

use anyhow::{Context as _, Result, ensure};
use itertools::Itertools;
use runjury_core::{Correction, Intent, Item};
use runjury_import::native::TaskFields;
use runjury_model::{QuestionId, TaskKey, json, verdict};

use crate::tui::action::Action;
use crate::tui::labelling::Target;
use crate::tui::overlay::{Choice, Overlay};
use crate::tui::screen::{Context, Reply};

pub fn label_task(key: TaskKey, action: Action, cx: &Context) -> Result<Reply> {
    let item = Item::Task(key);
    let on_task = Target::whole(item, QuestionId::Task);
    let reasons = &cx.session.settings().codebook.task_reasons;
    let toggle_reason = move |&reason: &_| Target::whole(item, QuestionId::Reason(reason)).toggle();

    if let Some(index) = action.choice() {
        return Ok(toggle_reason(
            reasons
                .get(index)
                .context("There is no reason with that number.")?,
        ));
    }
    Ok(match action {
        Action::Accept => on_task.answer(verdict::ACCEPT),
        Action::Revise => on_task.answer(verdict::REVISE),
        Action::Reject => on_task.answer(verdict::REJECT),
        Action::Choices => {
            let choices = reasons
                .iter()
                .map(|&reason| Choice::new(reason, "", reason));
            Reply::Ask(Overlay::picker(
                "Toggle a reason",
                choices.collect(),
                toggle_reason,
            ))
        }
        Action::Edit => Reply::Edit(key),
        Action::AcceptProposal => ask_proposal(key, cx)?,
        _ => on_task.act(action, cx)?,
    })
}

fn ask_proposal(key: TaskKey, cx: &Context) -> Result<Reply> {
    let proposals = cx.session.task(key).proposals();
    let filed = cx.session.task(key).unused_version();
    let filed = filed.map(|filed| Correction::Rewrite(Box::new(filed.clone())));
    ensure!(
        !proposals.is_empty() || filed.is_some(),
        "Nobody has corrected this task."
    );
    let mut choices =
        Vec::from_iter(filed.map(|filed| {
            Choice::new("the task file's version", "as a correction of yours", filed)
        }));
    for proposal in proposals {
        let changes = json::to_value(&TaskFields::of(&proposal.changes))?;
        let parts = changes.members().iter().map(|(part, _)| part).join(", ");
        let label = format!("the correction by {}", proposal.author);
        let correction = Correction::Accept(Box::new(proposal));
        choices.push(Choice::new(label, parts, correction));
    }
    choices.push(Choice::new("the original", "", Correction::Revert));
    let correct = move |correction: &Correction| {
        Reply::Label(Item::Task(key), Intent::Correct(correction.clone()))
    };
    Ok(Reply::Ask(Overlay::picker("Use", choices, correct)))
}
