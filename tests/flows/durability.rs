use std::time::Duration;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rustix::process::Signal;

use crate::explorer::on_refund;
use crate::sandbox::Sandbox;
use crate::terminal::Terminal;

#[test]
fn every_label_called_saved_survives_a_kill_at_a_random_moment() {
    let rounds = std::env::var("RUNJURY_TEST_KILLS").map_or(20, |rounds| rounds.parse().unwrap());
    let mut random = Xoshiro256PlusPlus::seed_from_u64(7);
    let (mut sandbox, mut done) = (Sandbox::new(), 0);
    for _ in 0..rounds {
        if done > 60 {
            (sandbox, done) = (Sandbox::new(), 0);
        }
        let mut terminal = Terminal::open(&sandbox, "review", &[]);
        terminal
            .wait_for(&format!(" {done}/81 done"))
            .send("p")
            .wait_for("saved")
            .send("ppp");
        std::thread::sleep(Duration::from_micros(random.random_range(0..25_000)));
        terminal.signal(Signal::KILL).exit_code();
        let screen = terminal.text();
        let before_total = screen.split("/81 done").next().unwrap();
        let shown = before_total.rsplit(' ').next().unwrap().parse().unwrap();
        let promised = if screen.contains("saved") {
            shown
        } else {
            done + 1
        };
        // A colleague reads first, while any journal of the crash is still there.
        done = sandbox.json("export labels --reviewer r2").len();
        assert!(done >= promised, "{done} labels are left of {promised}");
    }
}

#[test]
fn a_hang_up_saves_the_note_being_typed_and_ends_the_program() {
    let sandbox = Sandbox::new();
    let mut terminal = on_refund(&sandbox, &[]);
    terminal.send("c退款\rhalf a thou").wait_for("half a thou");
    terminal.signal(Signal::HUP).exit_code();
    assert_eq!(
        sandbox.json("export labels")[0]["note"],
        "退款\nhalf a thou"
    );
}

#[test]
fn labels_that_the_disk_refuses_are_rescued_on_exit() {
    let sandbox = Sandbox::new();
    sandbox.write("labels", "a file where the folder should be");
    let mut terminal = on_refund(&sandbox, &[]);
    terminal.send("f").wait_for("NOT SAVED").send("q");
    assert_eq!(terminal.exit_code(), 1);
    assert!(
        terminal
            .sent
            .contains("the next start will bring them back")
    );

    std::fs::remove_file(sandbox.path("labels")).unwrap();
    Terminal::open(&sandbox, "", &[]).wait_for("rescued");
    assert_eq!(sandbox.json("export labels")[0]["value"], "fail");
}
