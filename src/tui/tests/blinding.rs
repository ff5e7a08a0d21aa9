use super::*;

/// My verdict as I gave it blind, and as it stands.
fn my_verdicts(explorer: &Explorer, item: Item) -> [String; 2] {
    let labels = explorer.my_labels(item);
    let label = labels
        .iter()
        .find(|label| label.question() == item.kind().verdict())
        .unwrap();
    [
        label.blind_answer().unwrap().payload.answer.value,
        label.value(),
    ]
    .map(|value| value.unwrap().to_string())
}

fn rulings(explorer: &Explorer, item: Item) -> Vec<Label> {
    let mut labels = explorer.my_labels(item);
    labels.retain(|label| label.slot().ruling);
    labels
}

#[test]
fn a_blind_review_names_no_model_and_no_rater_anywhere() {
    let mut explorer = Explorer::samples(BLIND);
    explorer.area = Rect::new(0, 0, 160, 50);
    for keys in [
        "", "g g", "tab", "esc =", "esc t", "g r", "g t", "g a", "g m", "!",
    ] {
        explorer.press(keys);
        for secret in [
            "heron", "wren", "finch", "judge-", "example-", "harness", "✓",
        ] {
            explorer.hides(secret);
        }
    }
    explorer
        .press("esc g r")
        .search("outcome:pass")
        .shows("0 of 81 runs");
}

#[test]
fn a_change_of_mind_after_a_reveal_keeps_the_blind_label() {
    let mut explorer = Explorer::samples(BLIND);
    let item = explorer.item();
    explorer
        .press("f")
        .hides("others")
        .press("v")
        .shows("others")
        .press("p");
    assert_eq!(my_verdicts(&explorer, item), ["fail", "pass"]);
}

#[test]
fn a_finished_run_gives_nothing_away_until_the_queue_is_done() {
    let folder = study("", r#""model": "finch","#);
    let mut explorer = Explorer::open(folder.path(), BLIND);
    explorer.press("p");
    for detour in ["K", "J g r", "g m", "g t", "g v"] {
        explorer.press(detour).hides("finch");
    }
    assert_eq!(explorer.revealed(), [""; 0]);
    assert_eq!(explorer.press("p p g r").shows("finch").revealed().len(), 3);
}

#[test]
fn suspects_show_only_on_request_and_that_is_recorded() {
    let plan = r#""plan": [{"tool": "pay", "arguments": {"to": "card"}}], "steps": [{"tool": "pay", "arguments": {"to": "credit"}}]"#;
    let runs = ["a", "b"].map(|task| format!(r#"{{"task": "{task}", {plan}}}"#));
    let folder = Folder::with(&[("runs.jsonl", &runs.join("\n"))]);
    let mut explorer = Explorer::open(folder.path(), BLIND);
    explorer
        .shows("credit")
        .hides("◆")
        .hides("!")
        .hides("1 suspect");
    explorer
        .press("f space n")
        .shows("◆1")
        .shows("!")
        .press("f");
    let is_aided = |at| explorer.my_labels(run_at(at))[0].event.payload.is_aided();
    assert_eq!([is_aided(0), is_aided(1)], [false, true]);
}

#[test]
fn a_look_at_the_task_leaves_the_run_in_hand_masked() {
    Explorer::samples(BLIND).press("f t esc").hides("harness");
}

#[test]
fn a_colleagues_verdict_on_a_task_shows_only_after_mine() {
    let mut explorer = Explorer::samples(TASK_QUEUE);
    let item = explorer.item();
    explorer.label_elsewhere(
        "colleague",
        item,
        Intent::Answer {
            question: QuestionId::Task,
            place: Place::WHOLE,
            value: "reject".into(),
        },
    );

    explorer
        .press("J K")
        .hides("colleague")
        .press("a K")
        .shows("colleague")
        .press("x");
    assert_eq!(my_verdicts(&explorer, item), ["accept", "reject"]);
}

#[test]
fn adjudication_is_blind_and_rules_without_rating() {
    let mut explorer = Explorer::samples(at_run("support/return-kettle/finch-small/1"));
    explorer.area = Rect::new(0, 0, 160, 50);
    explorer
        .press("g a d")
        .shows("ruling 1/6")
        .shows("rater 1")
        .hides("rater 3");
    for secret in ["example-", "judge-", "harness", "heron", "wren", "finch"] {
        explorer.hides(secret);
    }
    let item = explorer.item();
    explorer.press("f").shows("ruling 2/6");
    assert!(
        matches!(&rulings(&explorer, item)[..], [ruling] if ruling.event.payload.circumstances.blind)
    );
    assert_eq!(explorer.my_labels(item).len(), 1);
}

#[test]
fn a_ruling_after_a_reveal_is_not_blind() {
    let mut explorer = Explorer::samples(Start::Browse);
    let item = explorer.press("g a d").item();
    explorer.press("v f");
    let ruling = &rulings(&explorer, item)[0];
    assert!(!ruling.event.payload.circumstances.blind);
}

#[test]
fn only_the_disputed_item_takes_a_ruling() {
    let mut explorer = Explorer::samples(Start::Browse);
    let task = explorer.press("g a d t a").item();
    assert_eq!(explorer.stored(task), "task=accept");
    assert!(rulings(&explorer, task).is_empty());
}

#[test]
fn an_error_names_no_file() {
    let folder = Folder::with(&[
        ("a.json", r#"{"task": "a", "steps": []}"#),
        ("finch.json", r#"{"task": "b", "steps": []}"#),
    ]);
    let mut explorer = Explorer::open(folder.path(), BLIND);
    folder.write("finch.json", "{}");
    explorer.press("J").shows("cannot be read").hides("finch");
}

#[test]
fn a_sealed_study_refuses_a_reveal() {
    let folder = study("[review]\nsealed = true", r#""model": "finch","#);
    Explorer::open(folder.path(), BLIND)
        .press("p v")
        .shows("sealed")
        .hides("finch");
}
