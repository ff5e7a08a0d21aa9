//! The rules of labelling, with no screen and no disk.

use runjury_model::{Checkpoint, Codebook, PlanStep, QuestionId, Task};

use crate::labels::form::{CurrentAnswer, Form, TaskVersions};
use crate::labels::{Correction, Edit, Intent, ItemKind, Place, Refusal, ReviewerRole};
use crate::store::{Answer, Part};

fn codebook() -> Codebook {
    let study =
        "task_reasons = ['Vague']\n[[failure_modes]]\nid = 'a'\n[[failure_modes]]\nid = 'b'";
    crate::study::Study::parse(study, None)
        .map(|study| study.settings)
        .unwrap()
        .codebook
}

/// `question`, with `@2` for a step or `#c` for a checkpoint.
fn slot_of(text: &str) -> (QuestionId, Place) {
    if let Some((question, step)) = text.split_once('@') {
        return (question.into(), Place::step(1.., step.parse().unwrap()));
    }
    match text.split_once('#') {
        Some((question, id)) => (
            question.into(),
            Place::checkpoint(&Checkpoint::new(id, id, "")),
        ),
        None => (text.into(), Place::WHOLE),
    }
}

/// `slot=value` answers, `slot=` withdraws, and a bare slot toggles.
fn intent(text: &str) -> Intent {
    let (question, place) = slot_of(text.split('=').next().unwrap());
    match text.split_once('=') {
        None => Intent::Toggle { question, place },
        Some((_, "")) => Intent::Withdraw { question, place },
        Some((_, value)) => Intent::Answer {
            question,
            place,
            value: value.into(),
        },
    }
}

fn form<'a>(codebook: &'a Codebook, kind: ItemKind, held: &str) -> Form<'a> {
    let hold = |(slot, value)| {
        let (question, place) = slot_of(slot);
        CurrentAnswer {
            slot: ReviewerRole::Rater.slot(question, place.part),
            answer: Answer::of(value),
            needs_confirming: false,
        }
    };
    Form {
        kind,
        role: ReviewerRole::Rater,
        codebook,
        held: held
            .split(' ')
            .filter_map(|answer| answer.split_once('='))
            .map(hold)
            .collect(),
        task: None,
        edits: Vec::new(),
    }
}

fn spell(edits: &[Edit]) -> String {
    let spell = |edit: &Edit| {
        let mark = match edit.slot.part {
            Part::Whole => "",
            Part::Step { .. } => "@",
            Part::Checkpoint { .. } => "#",
        };
        let ruling = if edit.slot.ruling { "!" } else { "" };
        format!(
            "{ruling}{}{mark}={}",
            edit.slot.question,
            edit.answer.value.unwrap_or_default()
        )
    };
    edits.iter().map(spell).collect::<Vec<_>>().join(" ")
}

#[test]
fn intents_on_a_run() {
    for (held, wanted, edits) in [
        ("", "Outcome=PASS", "outcome=pass"),
        ("outcome=pass", "outcome=pass", ""),
        ("", "failure:a@2", "failure:a@=yes outcome=fail"),
        ("outcome=pass", "failure:a", "failure:a=yes"),
        (
            "failure:a@2=yes failure:a@3=yes",
            "failure:a@2",
            "failure:a@=",
        ),
        (
            "failure:a@2=yes failure:a@3=yes",
            "failure:a=",
            "failure:a@= failure:a@=",
        ),
        (
            "failure:a@2=yes",
            "failure:a=no",
            "failure:a=no failure:a@=",
        ),
        (
            "failure:none=yes",
            "failure:a@2=yes",
            "failure:a@=yes failure:none= outcome=fail",
        ),
        (
            "failure:a@2=yes failure:b=no failure:dropped=yes",
            "failure:none=yes",
            "failure:none=yes failure:a@= failure:dropped=",
        ),
        (
            "failure:dropped=yes",
            "failure:dropped=",
            "failure:dropped=",
        ),
        ("failure:b@1=yes", "primary_failure=b", "primary_failure=b"),
        (
            "",
            "judge_error:J#c=too_strict",
            "judge_error:J#=too_strict",
        ),
    ] {
        let codebook = codebook();
        let mut form = form(&codebook, ItemKind::Run, held);
        form.apply(intent(wanted)).unwrap();
        assert_eq!(spell(&form.edits), edits, "{wanted} on {held}");
    }
}

#[test]
fn what_no_figure_would_read_is_refused() {
    for (kind, wanted, why) in [
        (ItemKind::Run, "outcom=pass", "there is no question"),
        (ItemKind::Run, "outcome=pas", "not one of fail, pass"),
        (ItemKind::Run, "outcome@1=fail", "not about one step"),
        (ItemKind::Run, "failure:none@1=yes", "not about one step"),
        (ItemKind::Run, "failure:a#c=yes", "not about one checkpoint"),
        (ItemKind::Run, "failure:c", "whose failure modes are a, b"),
        (ItemKind::Run, "failure:c=", "whose failure modes are a, b"),
        (ItemKind::Run, "checkpoint=pass", "must say which"),
        (ItemKind::Run, "primary_failure=a", "one that is ticked"),
        (ItemKind::Run, "task=accept", "is about a task"),
        (
            ItemKind::Task,
            "reason:vauge=yes",
            "whose reasons are Vague",
        ),
    ] {
        let codebook = codebook();
        let mut form = form(&codebook, kind, "");
        let refusal = form.apply(intent(wanted)).unwrap_err().to_string();
        assert!(
            refusal.contains(why) && form.edits.is_empty(),
            "{wanted}: {refusal}"
        );
    }
}

#[test]
fn a_ruling_leaves_the_adjudicators_own_rating_alone() {
    let codebook = codebook();
    let mut form = form(&codebook, ItemKind::Run, "failure:none=yes");
    form.role = ReviewerRole::Adjudicator;
    form.apply(intent("failure:a")).unwrap();
    form.apply(intent("judge_error:j=too_strict")).unwrap();
    assert_eq!(
        spell(&form.edits),
        "!failure:a=yes judge_error:j=too_strict"
    );
}

#[test]
fn repeating_skips_what_the_codebook_has_dropped() {
    let codebook = codebook();
    let mut form = form(&codebook, ItemKind::Run, "");
    let last = [
        ("primary_failure", "a"),
        ("failure:dropped", "yes"),
        ("failure:a", "yes"),
        ("tone", "rude"),
    ];
    form.apply(Intent::Repeat(
        last.map(|(question, value)| (question.into(), value.into()))
            .into(),
    ))
    .unwrap();
    assert_eq!(
        spell(&form.edits),
        "failure:a=yes outcome=fail primary_failure=a"
    );
}

#[test]
fn a_note_that_was_overtaken_stands_beside_the_other() {
    for (original_text, typed, edits) in [
        ("theirs", "mine", vec![false]),
        ("", "mine", vec![true]),
        ("", "", vec![]),
    ] {
        let codebook = codebook();
        let mut form = form(&codebook, ItemKind::Run, "outcome=fail");
        form.held[0].answer.note = "theirs".into();
        let original_text = Some(original_text.into());
        form.apply(Intent::Note {
            question: QuestionId::Outcome,
            place: Place::WHOLE,
            text: typed.into(),
            original_text,
        })
        .unwrap();
        assert_eq!(
            Vec::from_iter(form.edits.iter().map(|edit| edit.is_concurrent)),
            edits
        );
    }
}

fn step(tool: &str) -> PlanStep {
    PlanStep::call(tool, Some(runjury_model::json::Value::from_members([])))
}

fn corrected(task: &Task, correction: Correction) -> Result<Vec<Edit>, Refusal> {
    let codebook = codebook();
    let mut form = form(&codebook, ItemKind::Task, "");
    form.task = Some(TaskVersions {
        original: task.clone(),
        current: task.clone(),
    });
    form.apply(Intent::Correct(correction))?;
    Ok(form.edits)
}

#[test]
fn a_correction_finds_its_step_by_content_and_not_by_number() {
    let task = Task {
        plan: Some(vec![step("find"), step("pay")]),
        ..Task::default()
    };
    let toggle_first_of = |tool| Correction::ToggleOptional {
        step: Place::step([step(tool).content_hash()], Default::default()).part,
    };

    let edits = corrected(&task, toggle_first_of("pay")).unwrap();
    let stored =
        runjury_import::native::parse_task(edits[0].answer.correction.as_ref().unwrap()).unwrap();
    assert_eq!(
        Vec::from_iter(stored.plan.unwrap().iter().map(|step| step.optional)),
        [false, true]
    );
    assert_eq!(
        corrected(&task, toggle_first_of("mail")),
        Err(Refusal::OtherRevision)
    );
}

#[test]
fn a_draft_that_comes_back_unchanged_corrects_nothing() {
    let task = Task {
        instruction: Some(" Pay. ".into()),
        plan: Some(vec![step("pay")]),
        ..Task::default()
    };
    let draft = runjury_import::editing::Draft::of(&task, None).unwrap();
    let edited = draft.changes(&draft.text()).unwrap();
    assert_eq!(
        corrected(&task, Correction::Rewrite(edited.into())),
        Ok(Vec::new())
    );
}
