use super::*;

#[test]
fn a_failure_takes_one_key_and_undo_works_across_runs() {
    let mut explorer = Explorer::on_refund();
    let refund = explorer.item();
    assert_eq!(
        explorer.press("6").stored(refund),
        "failure:semantic_error=yes outcome=fail"
    );
    let next = explorer.press("J p").item();
    explorer.press("u u");
    assert_eq!(explorer.item(), refund);
    assert_eq!([explorer.stored(refund), explorer.stored(next)], ["", ""]);
    assert_eq!(explorer.press("U U").stored(next), "outcome=pass");
}

#[test]
fn checkpoints_take_a_key_each() {
    let mut explorer = Explorer::on_refund();
    let stored = explorer.press("tab j p r f").stored(run_at(54));
    assert_eq!(stored, "checkpoint=pass checkpoint=partial checkpoint=fail");
}

#[test]
fn pasted_text_is_a_note_and_never_keys() {
    let mut explorer = Explorer::on_refund();
    let item = explorer.item();
    assert_eq!(explorer.paste("pf6q").stored(item), "");
    explorer
        .press("c")
        .paste("退款错了\r\nsecond line\x1b[2J")
        .press("esc")
        .shows("退款错了");
    assert_eq!(explorer.note(item), "退款错了\nsecond line");
}

#[test]
fn a_pass_moves_on_and_a_fail_waits_for_its_modes() {
    let mut explorer = Explorer::samples(BLIND);
    let (first, second) = (explorer.item(), explorer.press("p").item());
    assert!(first != second && explorer.press("f 2").item() == second);
    let third = explorer.press("space .").item();
    assert_eq!(
        explorer.stored(third),
        "outcome=fail failure:overconfident_self_solving=yes"
    );
    explorer.press("space s").shows("3/81 done");
}

#[test]
fn runs_that_arrive_never_move_a_label_to_another_run() {
    let folder = Folder::with(&[("b.json", r#"{"task": "b", "steps": []}"#)]);
    let mut explorer = Explorer::open(folder.path(), at_run("b"));
    explorer.press("c").paste("about b");
    folder.write("a.json", r#"{"task": "a", "steps": []}"#);
    explorer.reload();
    explorer.press("esc f").shows("about b");
    assert_eq!(explorer.stored(run_at(0)), "");
    assert_eq!(explorer.stored(run_at(1)), "outcome=fail");
}

#[test]
fn the_queue_goes_on_after_a_detour_through_the_list() {
    let mut explorer = Explorer::samples(BLIND);
    explorer.press("p g r enter g r g v p").shows("2/81 done");
}

#[test]
fn a_run_stays_in_the_queue_until_the_studys_questions_are_answered() {
    let runs = "{\"task\": \"a\", \"answer\": \"x\", \"steps\": []}\n{\"task\": \"b\", \"answer\": \"y\", \"steps\": []}";
    let folder = Folder::with(&[
        ("runs.jsonl", runs),
        ("runjury.toml", "codebook = 'livemcp-101'"),
    ]);
    let mut explorer = Explorer::open(folder.path(), BLIND);
    explorer
        .press("p")
        .shows("about half is right")
        .press("esc J")
        .shows("0/2 done");
    explorer
        .press("i 5 5 space")
        .shows("until it has a verdict");
    explorer.press("space 3 3 space p").shows("2/2 done");
    assert!(explorer.stored(run_at(0)).contains("result=0.5"));
}

#[test]
fn runs_that_arrive_join_the_queue() {
    let folder = Folder::with(&[("b.json", r#"{"task": "b", "steps": []}"#)]);
    let mut explorer = Explorer::open(folder.path(), BLIND);
    folder.write("a.json", r#"{"task": "a", "steps": []}"#);
    explorer.reload();
    assert_eq!(explorer.press("p").shows("1/2 done").item(), run_at(0));
}

#[test]
fn a_label_that_cannot_be_saved_is_kept_and_retried() {
    let mut explorer = Explorer::samples(Start::Browse);
    std::fs::remove_dir_all(explorer.labels.path().join("labels")).unwrap();
    let obstacle = explorer
        .labels
        .write("labels", "a file where the folder should be");
    let item = explorer.press("enter f").shows("NOT SAVED").item();
    std::fs::remove_file(obstacle).unwrap();
    while explorer.settle().screen().contains("NOT SAVED") {
        std::thread::sleep(Duration::from_millis(50));
    }
    assert_eq!(explorer.stored(item), "outcome=fail");
}

#[test]
fn labels_that_vanish_from_the_disk_are_written_again() {
    let mut explorer = Explorer::samples(BLIND);
    let first = explorer.item();
    explorer.press("p p");
    std::fs::remove_file(explorer.app.session().setup().labels_file()).unwrap();
    explorer.press("f").shows("replaced or deleted");
    assert_eq!(explorer.stored(first), "outcome=pass");
}

#[test]
fn an_answer_called_accept_moves_nowhere() {
    let question =
        |id, labels| format!("[[questions]]\nid = '{id}'\nkind = 'choice'\nlabels = {labels}\n");
    let folder = study(
        &(question("fate", "['accept', 'drop']") + &question("tone", "['warm', 'cold']")),
        "",
    );
    let mut explorer = Explorer::open(folder.path(), BLIND);
    explorer.press("i 1").shows("Done with a.").press("2");
    assert_eq!(explorer.stored(run_at(0)), "fate=accept tone=cold");
}

#[test]
fn a_space_after_moving_on_skips_nothing() {
    let folder = study("", "");
    let mut explorer = Explorer::open(folder.path(), BLIND);
    assert_eq!(explorer.press("p space").item(), run_at(1));
    assert_eq!(explorer.press("space").item(), run_at(2));

    let mut explorer = Explorer::samples(Start::Browse);
    explorer.press("g a d f space").shows("ruling 2/6");
}

#[test]
fn typing_narrows_the_list_of_modes() {
    let mut explorer = Explorer::on_refund();
    let item = explorer.press("m s e m a n t enter").item();
    assert_eq!(
        explorer.stored(item),
        "failure:semantic_error=yes outcome=fail"
    );
}

#[test]
fn a_tag_on_a_judge_finishes_no_run() {
    let judged = r#""checkpoints": ["Pays"], "ratings": [{"rater": "judge", "checkpoint": "c1", "value": 1}],"#;
    let folder = study("", judged);
    let mut explorer = Explorer::open(folder.path(), BLIND);
    explorer.press("v tab j E 1").shows("0/3 done");
    assert_eq!(explorer.stored(run_at(0)), "judge_error:judge=too_strict");
}

#[test]
fn in_a_dispute_only_its_judge_is_tagged_and_none_is_named() {
    let rating = |rater, kind, value| {
        format!(r#"{{"rater": "{rater}", "kind": "{kind}", "value": "{value}"}}"#)
    };
    let ratings = [
        rating("ada", "human", "pass"),
        rating("judge-a", "judge", "pass"),
        rating("judge-b", "judge", "fail"),
    ];
    let folder = study("", &format!(r#""ratings": [{}],"#, ratings.join(",")));
    let mut explorer = Explorer::open(folder.path(), Start::Browse);
    explorer.press("g a");
    if !explorer.screen().contains("outcome: ada vs judge-b") {
        explorer.press("j");
    }
    explorer.press("d E").hides("judge-").press("1");
    assert_eq!(explorer.stored(run_at(0)), "judge_error:judge-b=too_strict");
}

#[test]
fn a_note_that_another_terminal_has_changed_is_marked_concurrent() {
    let folder = study("", "");
    let mut explorer = Explorer::open(folder.path(), at_run("a"));
    explorer.press("c").paste("from here");
    let note = Intent::Note {
        question: QuestionId::Outcome,
        place: Place::WHOLE,
        text: "from there".into(),
        original_text: None,
    };
    explorer
        .label_elsewhere("me", run_at(0), note)
        .press("esc tab")
        .shows("concurrent with \"from there\"");
    assert_eq!(explorer.note(run_at(0)), "from here");
}
