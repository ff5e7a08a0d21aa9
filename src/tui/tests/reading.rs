use super::*;

const KETTLE: &str = "support/return-kettle/finch-small/1";

/// Without the example labels, so that the suspects have their built-in weights.
fn on_kettle() -> Explorer {
    Explorer::open(
        &Path::new(SAMPLES).join("data/support.jsonl"),
        at_run(KETTLE),
    )
}

fn on_run(record: &str) -> (Explorer, Folder) {
    let folder = Folder::with(&[("runs.jsonl", &record.replace('\n', " "))]);
    (Explorer::open(folder.path(), at_run("t")), folder)
}

#[test]
fn a_conversation_opens_on_what_was_said_wrongly() {
    let mut explorer = on_kettle();
    insta::assert_snapshot!(explorer.screen());
    explorer
        .shows("step 4 of 7")
        .press("n")
        .shows("step 6 of 7");
    insta::assert_snapshot!("compact", explorer.press("V").screen());
}

#[test]
fn a_numbered_task_is_called_one_in_the_header() {
    let record = r#"{"task": "7", "model": "m", "steps": [{"tool": "look"}]}"#;
    let folder = Folder::with(&[("runs.jsonl", record)]);
    let screen = Explorer::open(folder.path(), at_run("7/m")).screen();
    assert!(
        screen.lines().next().unwrap().contains("task 7"),
        "{screen}"
    );
}

#[test]
fn a_pin_shows_at_its_row_and_the_run_reopens_there() {
    let mut explorer = on_kettle();
    explorer.area = Rect::new(0, 0, 80, 40);
    explorer.press("# 5 enter 1 K J").shows("step 5 of 7");
    let mode = explorer.app.session().settings().codebook.failure_modes[0]
        .name
        .to_string();
    explorer.press("g g").shows(&format!("✗ {mode}"));
}

#[test]
fn the_policy_is_searched_while_the_cursor_stays() {
    let mut explorer = on_kettle();
    explorer.press("| enter").shows("Policy (pinned)");
    explorer
        .press("tab")
        .search("nowhere")
        .shows("not in this pane")
        .press("esc esc");
    explorer
        .press("tab")
        .search("estimate")
        .shows("Never estimate")
        .shows("step 4 of 7");
    explorer.press("esc K").shows("Policy (pinned)");
}

#[test]
fn the_summary_leads_to_its_steps() {
    let mut explorer = on_kettle();
    insta::assert_snapshot!(explorer.press("g g enter").screen());
    explorer.press("G enter").shows("step 6 of 7");
    explorer
        .press("W")
        .shows("writes only")
        .shows("refund_order")
        .hides("● get_order");
}

#[test]
fn content_shows_as_what_it_is_until_raw_is_asked_for() {
    let (mut explorer, _folder) = on_run(
        r#"{"task":"t","steps":[{"role":"assistant","text":"I will **fix** it."},
        {"tool":"Edit","arguments":{"file_path":"a.py","old_string":"x = 1","new_string":"x = 2"}},
        {"tool":"bash","arguments":{"command":"pytest -q"},"result":"no such file","error":true},
        {"tool":"execute_sql","arguments":{"sql":"SELECT id,\n  total FROM t"},"result":"[{'id': 1, 'total': Decimal('9.50')}]"}]}"#,
    );
    insta::assert_snapshot!(explorer.press("G right").screen());
    explorer
        .press("M")
        .shows("**fix**")
        .shows("Decimal('9.50')");
}

#[test]
fn a_long_result_is_read_and_searched_in_parts() {
    let filler = "some words here\\n".repeat(20_000);
    let (mut explorer, _folder) = on_run(
        &format!(
            r#"{{"task":"t","steps":[{{"tool":"cat","result":"{filler}needle\n{filler}last"}}]}}"#
        )
        .replace("needle\n", "needle\\n"),
    );
    explorer
        .press("G enter")
        .shows("part 1 of 10")
        .press("G")
        .shows("last");
    explorer.press("esc").search("needle").shows("needle");
}

#[test]
fn two_runs_stand_side_by_side_and_one_can_be_the_plan() {
    let mut explorer = on_kettle();
    insta::assert_snapshot!(explorer.press("= enter").screen());
    explorer.press("f").shows("That works on one run");
    explorer.press("= G").shows("never called").shows("heron");
}

#[test]
fn every_judges_reasons_can_be_read() {
    let mut explorer = Explorer::on_refund();
    explorer
        .press("@")
        .shows("Reasons (pinned)")
        .shows("judge-lenient");
    explorer.search("judge-strict").shows("▾ judge-strict");
}

#[test]
fn a_link_opens_its_step_and_is_refused_in_a_blind_review() {
    let mut explorer = on_kettle();
    explorer.press("L");
    assert_eq!(
        explorer.effects,
        [Effect::Copy(format!(
            "runjury runs --run {KETTLE} --step 4"
        ))]
    );
    let mut linked = Explorer::with(Path::new("sample-runs"), |options| {
        options.start = Start::Run {
            id: KETTLE.into(),
            step: "2".parse().ok(),
        };
    });
    linked
        .shows("step 2 of 7")
        .press("# 9 enter")
        .shows("there is no step 9");
    Explorer::samples(BLIND)
        .press("L")
        .shows("A link would name the system");
}
