use std::sync::atomic::Ordering::Relaxed;

use super::*;

const SETTINGS: &str = "# Our study\ncodebook = 'none'\n[review]\n# sealed = true\n";
const FAILED: &str = r#""outcome": "fail","#;

fn empty_study() -> Folder {
    study(SETTINGS, FAILED)
}

impl Explorer {
    fn mode_file(&self) -> String {
        std::fs::read_to_string(self.source.paths[0].join("runjury.toml")).unwrap()
    }

    /// Writes a note on each of the three runs, and goes to the list of notes.
    fn take_notes(&mut self) -> &mut Self {
        self.press("enter");
        for note in [
            "stops before paying",
            "rude greeting",
            "stopped without paying",
        ] {
            self.press("# 1 enter c").paste(note).press("esc J");
        }
        self.press("g c tab")
    }
}

#[test]
fn the_groups_of_the_sample() {
    insta::assert_snapshot!(Explorer::samples(Start::Browse).press("g c").screen());
}

#[test]
fn alike_notes_become_a_mode_that_is_pinned_at_their_steps() {
    let folder = empty_study();
    let mut explorer = Explorer::open(folder.path(), Start::Browse);
    explorer.take_notes().press("* m").submit("Gives up");
    insta::assert_snapshot!(explorer.screen());

    let stored = [0, 1, 2].map(|at| explorer.stored(run_at(at)));
    let pinned = "failure:gives_up=yes outcome=fail";
    assert_eq!(stored, [pinned, "", pinned]);
    assert!(
        explorer.mode_file().starts_with(SETTINGS) && explorer.mode_file().contains("Gives up")
    );

    explorer.press("u");
    assert_eq!(
        [explorer.stored(run_at(0)), explorer.mode_file()],
        ["", SETTINGS]
    );
}

#[test]
fn a_split_takes_a_key_for_each_pin_and_a_merge_rewrites_no_label() {
    let folder = empty_study();
    let mut explorer = Explorer::open(folder.path(), Start::Browse);
    explorer
        .press("g c m")
        .paste("Broad")
        .press("enter tab tab X m")
        .submit("Narrow");
    explorer
        .press("1 u")
        .shows("2/3")
        .press("space 1")
        .shows("Moved 2 of 3")
        .press("esc");
    insta::assert_snapshot!(explorer.screen());

    explorer.press("M 1").shows("Modes 1").shows("3  Narrow");
    assert_eq!(explorer.stored(run_at(1)), "failure:broad=yes outcome=fail");
}

#[test]
fn the_mode_of_an_alike_note_is_offered_first() {
    let folder = study("", FAILED);
    let mut explorer = Explorer::open(folder.path(), Start::Browse);
    explorer
        .take_notes()
        .press("m")
        .paste("Gives up")
        .press("enter j enter m")
        .shows("1 Gives up");
}

#[test]
fn a_note_can_quote_its_step() {
    let folder = empty_study();
    let mut explorer = Explorer::open(folder.path(), Start::Browse);
    explorer
        .press("enter # 1 enter \" enter")
        .paste("not true")
        .press("esc");
    assert_eq!(explorer.note(run_at(0)), "not true \"Done with a.\"");
    explorer.press("g r").shows("✎ not true");
}

#[test]
fn selected_runs_are_labelled_at_once() {
    let folder = empty_study();
    let mut explorer = Explorer::open(folder.path(), Start::Browse);
    explorer
        .press("p")
        .shows("Select runs first")
        .press("space j space p");
    assert_eq!(
        [0, 1, 2].map(|at| explorer.stored(run_at(at))),
        ["outcome=pass", "", "outcome=pass"]
    );
}

#[test]
fn a_colleagues_mode_arrives_without_a_restart() {
    let folder = empty_study();
    let mut explorer = Explorer::open(folder.path(), Start::Browse);
    let mode = "[[failure_modes]]\nid = 'late'\nname = 'Too late'\ndefinition = ''\n";
    let is_heard = std::sync::atomic::AtomicBool::new(false);
    std::thread::scope(|scope| {
        // The watcher sees only what changes after it has begun.
        scope.spawn(|| {
            while !is_heard.load(Relaxed) {
                let new = folder.write("new.toml", format!("{SETTINGS}{mode}"));
                std::fs::rename(new, folder.path().join("runjury.toml")).unwrap();
                std::thread::sleep(Duration::from_millis(100));
            }
        });
        explorer.take_first_of(Setup::watch_study);
        is_heard.store(true, Relaxed);
    });
    explorer.shows("modes have changed").press("enter 1");
    assert_eq!(explorer.stored(run_at(0)), "failure:late=yes outcome=fail");
}

#[test]
fn a_blind_review_groups_only_finished_runs() {
    let mut explorer = Explorer::samples(BLIND);
    explorer
        .press("g c")
        .shows("Groups 0")
        .shows("0 of 0 failures");
}

#[test]
fn a_comparison_is_still_there_on_the_way_back() {
    let mut explorer = Explorer::samples(Start::Browse);
    let compared = explorer.press("g m G = 1").screen();
    insta::assert_snapshot!(compared);
    explorer.press("enter").shows("right as plan").press("esc");
    assert_eq!(explorer.screen(), compared);
}
