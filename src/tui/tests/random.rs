//! What must hold whatever is typed, at any size, while the files change.

use proptest::prelude::*;
use proptest::sample::select;
use runjury_testing::seeded_few;

use super::*;
use crate::tui::action::Action;

const RUNS: usize = 8;

/// Any action at all, and more often those that lead somewhere or answer a prompt.
fn actions() -> impl Strategy<Value = Action> {
    use Action::{Back, Choice1, Down, Fail, Finish, Open, Pass};
    prop_oneof![2 => select(Action::ALL), 1 => select(vec![Open, Open, Back, Down, Choice1, Pass, Fail, Finish])]
}

impl Explorer {
    /// Presses the action's key, if it has one on this screen.
    fn perform(&mut self, action: Action) -> &mut Self {
        let keys = self.app.keys_of(action);
        self.press(keys.first().map_or("", String::as_str))
    }
}

/// Each run has a model, a file, a check's output and a judge's reason that are its own.
fn write_run(folder: &Folder, number: usize, answer: &str) {
    let run = serde_json::json!({
        "task": format!("task{}", number / 2),
        "model": format!("secret{number}"),
        "plan": ["pay", "send"],
        "checkpoints": ["Pays"],
        "steps": [{"tool": "pay", "arguments": {"to": number}}],
        "answer": answer,
        "outcome": number.is_multiple_of(3),
        "verifier_output": format!("secret{number} printed"),
        "ratings": [{"rater": "judge", "value": "pass", "note": format!("secret{number} judged")}],
    });
    folder.write(&format!("secret{number}.json"), run.to_string());
}

fn secret_study() -> Folder {
    let questions =
        "[[questions]]\nid = 'fate'\nkind = 'choice'\nlabels = ['accept', 'drop']\nabout = 'task'";
    let folder = Folder::with(&[("runjury.toml", questions)]);
    for number in 0..RUNS {
        write_run(&folder, number, "Paid.");
    }
    folder
}

/// The names of the run or task that a labelling key may be about: the open one, the task of an
/// open run, or else the task that the grid points at.
fn on_screen(explorer: &mut Explorer) -> Vec<String> {
    match explorer.app.item() {
        Some(Item::Run(run)) => vec![
            explorer.session_of("me").view(run).id(),
            explorer.app.session().view(run).task_key().id.to_string(),
        ],
        Some(Item::Task(key)) => vec![key.id.to_string()],
        None => {
            let screen = explorer.screen();
            let pointed = screen
                .lines()
                .find_map(|line| line.strip_prefix("▶ ")?.split(' ').next());
            Vec::from_iter(pointed.map(String::from))
        }
    }
}

proptest! {
    #![proptest_config(seeded_few())]

    #[test]
    fn no_keys_at_any_size_panic_or_lose_a_label(
        start in select(vec![Start::Browse, BLIND, TASK_QUEUE]),
        strokes in prop::collection::vec((actions(), 0..140u16, 0..40u16), 60),
    ) {
        let mut explorer = Explorer::samples(start);
        for (action, width, height) in strokes {
            explorer.area = Rect::new(0, 0, width, height);
            explorer.perform(action).draw();
            if width == 7 {
                explorer.reload();
            }
        }
        prop_assert!(explorer.app.close().is_ok());
    }

    #[test]
    fn every_label_lands_on_the_item_on_screen(
        start in select(vec![at_run("task1/secret2"), BLIND, TASK_QUEUE]),
        strokes in prop::collection::vec(actions(), 80),
    ) {
        let folder = secret_study();
        let mut explorer = Explorer::open(folder.path(), start);
        explorer.area = Rect::new(0, 0, 100, 60);
        let mut checked = 0;
        let mut before = on_screen(&mut explorer);
        for action in strokes {
            explorer.perform(action);
            let after = on_screen(&mut explorer);
            // Undo and redo first go to what they change.
            let shown = if [Action::Undo, Action::Redo].contains(&action) { &after } else { &before };
            let events = explorer.events();
            for event in &events[checked..] {
                let id = subject_id(event);
                let is_reveal = event["slot"]["question"].as_str().unwrap().starts_with("@reveal");
                let is_bulk = event["circumstances"]["picked"] == "bulk";
                prop_assert!(is_reveal || is_bulk || shown.contains(&id), "{action:?} labelled {id} with {shown:?} on screen:\n{}", explorer.screen());
            }
            checked = events.len();
            // A picker over the grid hides its pointer.
            if !after.is_empty() || !explorer.screen().contains('┌') {
                before = after;
            }
        }
    }

    #[test]
    fn a_blind_review_shows_nothing_without_a_recorded_reveal(
        strokes in prop::collection::vec((actions(), 0..40u8, 0..RUNS), 80),
    ) {
        let folder = secret_study();
        let mut explorer = Explorer::open(folder.path(), BLIND);
        explorer.area = Rect::new(0, 0, 160, 50);
        for (action, fault, number) in strokes {
            match fault {
                0 => _ = folder.write(&format!("secret{number}.json"), "{\"task\": "),
                1 => write_run(&folder, number, "Paid twice."),
                2 => _ = explorer.reload(),
                _ => {}
            }
            let mut seen = explorer.perform(action).screen();
            for effect in explorer.effects.drain(..) {
                seen += &format!("{effect:?}");
            }
            let revealed = explorer.revealed().concat();
            for secret in (0..RUNS).map(|number| format!("secret{number}")) {
                prop_assert!(!seen.contains(&secret) || revealed.contains(&secret), "{secret} shows after {action:?}:\n{seen}");
            }
        }
    }
}
