use super::*;
use crate::labels::{Intent, Version};
use crate::testing::{Folder, run_at};

const FIRST: RunIndex = RunIndex::new(0);

fn open(folder: &Folder, blinding: Blinding) -> Session {
    let options = SessionOptions {
        paths: vec![folder.path().into()],
        reviewer: "me".into(),
        blinding,
        ..Default::default()
    };
    let mut session = Session::open(options).unwrap();
    session.load(&|_| {}).unwrap();
    session
}

fn blind(folder: &Folder) -> Session {
    let mut session = open(folder, Blinding::Runs);
    let queue = session
        .ask(session.navigation().queue_request(ItemKind::Run))
        .unwrap();
    session.navigator().extend_queue(queue);
    session
}

fn study(settings: &str) -> Folder {
    let run = |task| {
        format!(
            r#"{{"task": "{task}", "model": "m", "outcome": true, "verifier_output": "ok", "steps": []}}"#
        )
    };
    Folder::with(&[
        ("runs.jsonl", &["a", "b"].map(run).join("\n")),
        ("runjury.toml", settings),
    ])
}

fn give(session: &mut Session, item: Item, question: &str, value: &str) {
    session
        .labeller()
        .apply(item, Intent::answer(question.into(), value))
        .unwrap();
}

fn questions_recorded(session: &Session) -> Vec<String> {
    session
        .unsaved
        .iter()
        .map(|event| event.payload.slot.question.to_string())
        .collect()
}

#[test]
fn a_masked_run_is_read_without_its_system_and_verdicts() {
    let folder = study("");
    let mut session = blind(&folder);
    let run = session.revealer().read(FIRST).unwrap();
    assert!(
        run.head.model.is_empty() && run.head.ratings.is_empty() && run.verifier_output.is_none()
    );
    assert!(session.answers(Item::Run(FIRST)).others().is_empty());
    assert!(
        session
            .ask(crate::LeaderboardRequest::default())
            .unwrap()
            .standings
            .is_empty()
    );
}

#[test]
fn only_the_item_asked_for_is_disclosed_and_that_is_recorded_once() {
    let folder = study("");
    let mut session = blind(&folder);
    for run in [0, 1] {
        give(&mut session, run_at(run), "outcome", "fail");
    }
    for _ in 0..2 {
        session.revealer().disclose([run_at(0)]).unwrap();
    }
    assert_eq!(
        questions_recorded(&session),
        ["outcome", "outcome", "@reveal:verdicts"]
    );
    assert_eq!(
        Vec::from_iter(
            session
                .input()
                .runs()
                .map(|run| session.view(run).is_masked())
        ),
        [false, true]
    );
}

#[test]
fn the_item_in_hand_stays_masked_although_it_is_finished() {
    let folder = study("");
    let mut session = blind(&folder);
    let stop = session.navigation().stop(run_at(0));
    session.navigator().go_to(stop, OpenReason::ToView).unwrap();
    give(&mut session, run_at(0), "outcome", "fail");
    session.revealer().disclose_all(ItemKind::Run).unwrap();
    assert!(session.view(FIRST).is_masked());
}

#[test]
fn a_sealed_study_opens_with_the_last_label() {
    let folder = study("[review]\nsealed = true");
    let mut session = blind(&folder);
    give(&mut session, run_at(0), "outcome", "fail");
    session.revealer().disclose_all(ItemKind::Run).unwrap();
    assert!(session.view(FIRST).is_masked() && session.revealer().reveal(FIRST).is_err());
    give(&mut session, run_at(1), "outcome", "pass");
    session.revealer().disclose_all(ItemKind::Run).unwrap();
    assert!(!session.view(FIRST).is_masked());
}

#[test]
fn an_intent_that_changes_nothing_leaves_nothing_to_undo() {
    let folder = study("");
    let mut session = blind(&folder);
    give(&mut session, run_at(0), "outcome", "fail");
    give(&mut session, run_at(0), "outcome", "FAIL");
    assert_eq!(
        session.labeller().undo_or_redo(Direction::Undo).unwrap(),
        Undone {
            item: Some(run_at(0)),
            what: "outcome".into()
        }
    );
    assert!(session.labeller().undo_or_redo(Direction::Undo).is_err());
    assert!(
        session
            .data
            .ratings(run_at(0))
            .counted(Version::Latest)
            .iter()
            .all(|rating| rating.rater.name != "me")
    );
}

#[test]
fn a_label_outdates_figures_and_not_the_list_of_runs() {
    let folder = study("");
    let mut session = blind(&folder);
    let bases = [
        Dependency::Load,
        Dependency::View,
        Dependency::RunLabels,
        Dependency::AllLabels,
    ];
    let before = bases.map(|basis| session.generation(basis));
    give(&mut session, run_at(0), "outcome", "fail");
    let is_same = Vec::from_iter(
        bases
            .into_iter()
            .zip(before)
            .map(|(basis, then)| session.generation(basis) == then),
    );
    assert_eq!(is_same, [true, true, false, false]);
}

#[test]
fn an_undo_that_fails_can_be_tried_again() {
    let folder = study("codebook = 'none'");
    let mut session = open(&folder, Blinding::None);
    let mode = session.settings().codebook.new_mode("Late");
    let change = Change {
        modes: vec![crate::ModeChange::Add(mode)],
        ..Change::default()
    };
    session.labeller().apply_all(change).unwrap();
    let sound = std::fs::read(folder.path().join("runjury.toml")).unwrap();
    folder.write("runjury.toml", "[broken");
    assert!(session.labeller().undo_or_redo(Direction::Undo).is_err());
    folder.write("runjury.toml", sound);
    session.labeller().undo_or_redo(Direction::Undo).unwrap();
    assert_eq!(session.settings().codebook.failure_modes, []);
}

#[test]
fn a_cancelled_snapshot_stops_in_the_middle_of_a_search() {
    let folder = Folder::of_runs(300);
    folder.write("runjury.toml", "");
    let mut session = open(&folder, Blinding::None);
    session.set_filter("t", ItemKind::Run).unwrap();
    let snapshot = session.snapshot();
    let mut batches = 0;
    let found = |_| {
        batches += 1;
        snapshot.cancellation().cancel();
        std::ops::ControlFlow::Continue(())
    };
    let result = snapshot.ask(crate::SearchRuns {
        among: None,
        sort: None,
        found,
    });
    assert!(matches!(result, Err(Error::Cancelled)));
    assert_eq!(batches, 1);
}
