use super::*;

/// Whether each step of the first run's plan is optional, as stored.
fn optional_steps(explorer: &Explorer) -> Vec<bool> {
    let session = explorer.session_of("me");
    let run = session.view(RunIndex::new(0)).read().unwrap();
    let plan = run.task.plan.unwrap();
    plan.iter().map(|step| step.optional).collect()
}

#[test]
fn the_queue_starts_with_the_most_suspect_task() {
    let mut explorer = Explorer::samples(TASK_QUEUE);
    let first = explorer.shows("office/cancel-duplicate").item();
    explorer
        .press("r 4 i 2 5 space")
        .shows("office/deactivate-accounts")
        .shows("1/15 done");
    assert_eq!(
        explorer.stored(first),
        "task=revise reason:wrong_plan=yes solvability=2 usefulness=5"
    );
}

#[test]
fn adopting_a_value_corrects_the_plan_at_once_and_can_be_undone() {
    let mut explorer = Explorer::samples(at_run("office/cancel-duplicate/wren-medium/1"));
    explorer
        .shows("O-3107")
        .press("w")
        .hides("O-3107")
        .press("t")
        .shows("matched by 6 of 6 runs")
        .hides("O-3107");
    explorer.press("u").shows("O-3107");
}

#[test]
fn a_run_can_become_the_plan_of_a_task_that_has_none() {
    let folder = Folder::with(&[(
        "a.json",
        r#"{"task": "t", "steps": [{"tool": "get_bill"}, {"tool": "pay"}]}"#,
    )]);
    let mut explorer = Explorer::open(folder.path(), at_run("t"));
    explorer.hides("Plan").press("R").shows("= 2 ● pay");
    assert_eq!(optional_steps(&explorer), [true, false]);
}

#[test]
fn an_invalid_edit_is_explained_and_kept() {
    let mut explorer = Explorer::samples(TASK_QUEUE);
    let Some(Effect::Edit(task, draft)) = explorer.press("E").effects.pop() else {
        panic!("no editor")
    };
    let original = std::fs::read_to_string(&draft).unwrap();
    std::fs::write(&draft, original.replace("\"O-3107\"", "O-3170")).unwrap();
    explorer.app.finish_edit(task, &draft, Ok(()));
    explorer.settle();
    explorer.shows("The task was not changed").press("esc E");
    assert!(matches!(explorer.effects.pop(), Some(Effect::Edit(_, again)) if again == draft));
    std::fs::write(&draft, original.replace("O-3107", "O-3170")).unwrap();
    explorer.app.finish_edit(task, &draft, Ok(()));
    explorer.settle();
    explorer.shows("Correction by me, in force for you");
    assert!(!draft.exists());
}

#[test]
fn a_look_at_a_run_keeps_the_task_queue() {
    let mut explorer = Explorer::samples(TASK_QUEUE);
    explorer
        .press("g r enter g t a")
        .shows("office/deactivate-accounts")
        .shows("1/15 done");
}

#[test]
fn a_step_of_another_revision_is_corrected_by_its_content() {
    let run =
        |trial, plan| format!(r#"{{"task": "t", "trial": {trial}, "plan": {plan}, "steps": []}}"#);
    let runs = [
        run(1, r#"["pay", "send"]"#),
        run(2, r#"["pay", "send"]"#),
        run(3, r#"["send", "wait"]"#),
    ];
    let folder = Folder::with(&[("runs.jsonl", &runs.join("\n"))]);
    let mut explorer = Explorer::open(folder.path(), at_run("t/3"));
    explorer.press("G O").shows("another revision").press("k O");
    assert_eq!(optional_steps(&explorer), [false, true]);
}

#[test]
fn an_edit_that_changes_nothing_is_no_correction() {
    let mut explorer = Explorer::samples(TASK_QUEUE);
    let Some(Effect::Edit(task, draft)) = explorer.press("r E").effects.pop() else {
        panic!("no editor")
    };
    explorer.app.finish_edit(task, &draft, Ok(()));
    explorer
        .settle()
        .shows("changes nothing")
        .hides("corrected");
    assert_eq!(explorer.stored(Item::Task(task)), "task=revise");
}
