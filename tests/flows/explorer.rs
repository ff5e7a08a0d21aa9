use std::time::Duration;

use rustix::process::Signal;

use crate::sandbox::{REFUND, Sandbox, column};
use crate::terminal::Terminal;

pub fn on_refund(sandbox: &Sandbox, variables: &[(&str, &str)]) -> Terminal {
    let mut terminal = Terminal::open(sandbox, &format!("--run {REFUND}"), variables);
    terminal.wait_for("items[0].qty");
    terminal
}

#[test]
fn a_whole_review_from_sample_to_agreement() {
    let sandbox = Sandbox::new();
    sandbox.run("sample --size 3 --reviewers r1,r2 --overlap 1");
    let mut first = Terminal::open(&sandbox, "review", &[]);
    first
        .wait_for("0/3 done")
        .send("p")
        .wait_for("1/3 done")
        .send("q");
    assert_eq!(first.exit_code(), 0);

    let mut resumed = Terminal::open(&sandbox, "review", &[]);
    resumed
        .wait_for("1/3 done")
        .send("f6 f0 ")
        .wait_for("That was the last one");
    // All of this is typed ahead of the loading.
    let mut colleague = Terminal::open(&sandbox, "review --reviewer r2", &[]);
    colleague.wait_for("Review").send("ppfq");
    assert_eq!(colleague.exit_code(), 0);
    resumed.send("ga").wait_for("r1, r2").send("q");

    let agreement = &sandbox.json("agree --question outcome --raters r1,r2 --use blind-only")[0];
    assert_eq!(agreement["confusion"], serde_json::json!([[1, 1], [0, 1]]));
}

#[test]
fn the_terminal_is_given_back_however_it_ends() {
    let sandbox = Sandbox::new();
    let endings: [fn(&mut Terminal) -> &mut Terminal; 3] = [
        |terminal| terminal.send("q"),
        |terminal| terminal.send("\x03"),
        |terminal| terminal.signal(Signal::TERM),
    ];
    for end in endings {
        let mut terminal = on_refund(&sandbox, &[]);
        let raw = terminal.master.get_termios();
        assert_eq!(end(&mut terminal).exit_code(), 0);
        let screen = terminal.screen.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        assert_ne!(terminal.master.get_termios(), raw);
    }
}

#[test]
fn keys_work_again_after_a_stop_from_outside() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox, "", &[]);
    terminal.wait_for("81 runs");
    let raw = terminal.master.get_termios();
    terminal.signal(Signal::STOP).cook().signal(Signal::CONT);
    while terminal.master.get_termios() != raw {
        assert!(terminal.receive(Duration::from_secs(60)).is_ok());
    }
    terminal.send("gm").wait_for("Leaderboard");
}

#[test]
fn a_review_can_hide_the_comparison() {
    let sandbox = Sandbox::new();
    let review = "review --hide-comparison --filter task:refund-lamp";
    let mut terminal = Terminal::open(&sandbox, review, &[]);
    assert!(!terminal.wait_for("0/6 done").text().contains("─ Plan"));
    terminal.send("H").wait_for("─ Plan");
}

#[test]
fn pastes_and_split_keys_change_no_label() {
    let sandbox = Sandbox::new();
    let mut terminal = on_refund(&sandbox, &[]);
    terminal
        .send("\x1b[200~pf6q\x1b[201~")
        .wait_for("Pasted text goes only");
    // The lone Esc only leaves the verdicts pane, so the 5 that follows would still tick a failure mode.
    terminal
        .send("\t")
        .wait_for("esc timeline")
        .send("\x1b")
        .wait_for("n suspect")
        .send("[5~q");
    assert_eq!(terminal.exit_code(), 0);
    assert_eq!(sandbox.json("export labels").len(), 0);
}

#[test]
fn files_and_sizes_that_change_show_at_once() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox, "", &[]);
    terminal.wait_for("81 runs");
    sandbox.write(
        "late.json",
        r#"{"task": "late", "instruction": "\u001b]0;title\u0007shown", "steps": []}"#,
    );
    terminal.wait_for("82 runs").wait_for("late");
    assert!(!terminal.sent.contains("]0;"));
    terminal.resize(50).wait_for("change-address");
}

#[test]
fn the_mouse_the_clipboard_and_the_editor_work() {
    let sandbox = Sandbox::new();
    let environment = [("EDITOR", "sed -i.bak s/O-3107/O-3170/"), ("TMPDIR", "..")];
    let mut terminal = Terminal::open(&sandbox, "", &environment);
    terminal
        .wait_for("81 runs")
        .send("y")
        .wait_for("to the clipboard");
    assert!(terminal.sent.contains("\x1b]52;c;"));
    terminal
        .send("\x1b[<0;33;1M")
        .wait_for("most suspect first")
        .send("\rE")
        .wait_for("Correction by r1")
        .send("q");
    assert_eq!(terminal.exit_code(), 0);
    assert!(!sandbox.run("export tasks").contains("O-3107"));
    assert!(!sandbox.run("export tasks --reviewer r2").contains("O-3107"));
}

#[test]
fn plain_terminals_get_no_colour_and_no_glyphs() {
    let sandbox = Sandbox::new();
    let terminal = on_refund(&sandbox, &[("NO_COLOR", "1"), ("LANG", "C")]);
    assert!(
        terminal.sent.is_ascii()
            && terminal.sent.contains("\x1b[7m")
            && !terminal.sent.contains("38;5")
    );
    let coloured = on_refund(&sandbox, &[]);
    assert!(coloured.sent.contains("38;5;6"));
}

#[test]
fn a_keymap_changes_the_keys_and_their_hints() {
    let sandbox = Sandbox::new();
    let mut terminal = on_refund(&sandbox, &[("RUNJURY_KEYMAP", "one-handed")]);
    terminal.wait_for("r pass").send("r").wait_for("saved");
    assert_eq!(sandbox.json("export labels")[0]["value"], "pass");
}

#[test]
fn appended_runs_join_the_list_and_the_queue_and_labels_stay_on_their_runs() {
    use std::io::Write;
    let sandbox = Sandbox::new();
    let run = |task: &str| {
        format!(
            "{{\"task\": \"{task}\", \"steps\": [{{\"role\": \"user\", \"text\": \"Do {task}\"}}]}}\n"
        )
    };
    sandbox.write("../live.jsonl", &(run("middle") + &run("zenith")));
    let mut terminal = Terminal::open(&sandbox, "review ../live.jsonl", &[]);
    terminal.wait_for("Do middle");
    let mut file = std::fs::File::options()
        .append(true)
        .open(sandbox.path("../live.jsonl"))
        .unwrap();
    file.write_all(run("alpha").as_bytes()).unwrap();
    terminal
        .wait_for("0/3 done")
        .send("f ")
        .wait_for("Do zenith")
        .send("p")
        .wait_for("Do alpha");
    terminal.send("gr").wait_for("3 runs").send("q").exit_code();
    let labels = column(&sandbox.json("list ../live.jsonl"), "label");
    assert_eq!(
        serde_json::json!(labels),
        serde_json::json!([null, "fail", "pass"])
    );
}
