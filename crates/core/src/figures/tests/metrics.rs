use super::*;

/// Each run as its task and further fields.
fn board(runs: &[(&str, String)], rater: Option<&str>) -> Leaderboard {
    let record = |(task, fields): &(&str, String)| {
        format!("{{\"task\": \"{task}\", \"steps\": [], {fields}}}\n")
    };
    let folder = Folder::with(&[("runs.jsonl", &runs.iter().map(record).collect::<String>())]);
    Leaderboard::of(
        &folder.ratings("me"),
        &Vec::from_iter((0..runs.len()).map(crate::catalog::RunIndex::new)),
        &LeaderboardOptions {
            rater: rater.map(Into::into),
            ..Default::default()
        },
        &Default::default(),
    )
    .unwrap()
}

fn figures<const N: usize>(board: &Leaderboard, names: [&str; N]) -> [Option<f64>; N] {
    names.map(|name| {
        Some(
            board.standings[0]
                .metrics
                .iter()
                .find(|metric| metric.measure.to_string() == name)?
                .value,
        )
    })
}

fn rated(rater: &str, answers: &[(&str, &str, f64)]) -> String {
    let rating = |(question, checkpoint, value): &(&str, &str, f64)| {
        format!(
            r#"{{"rater": "{rater}", "kind": "judge", "question": "{question}", "checkpoint": "{checkpoint}", "value": {value}}}"#
        )
    };
    answers.iter().map(rating).collect::<Vec<_>>().join(",")
}

#[test]
fn trials_give_pass_at_k_and_its_deviation() {
    let trial = |task, trial, passed| (task, format!(r#""trial": {trial}, "outcome": {passed}"#));
    let board = board(
        &[
            trial("a", 1, true),
            trial("a", 2, true),
            trial("b", 1, true),
            trial("b", 2, false),
        ],
        None,
    );
    let names = ["pass@1", "pass@1_std", "pass@2", "pass^2", "pass@3"];
    assert_eq!(
        figures(&board, names),
        [Some(0.75), Some(0.25), Some(1.0), Some(0.5), None]
    );
}

#[test]
fn the_last_of_many_metrics_has_its_interval() {
    let trial = |task, trial: usize| {
        (
            task,
            format!(r#""trial": {trial}, "outcome": {}"#, task == "a"),
        )
    };
    let runs = Vec::from_iter((0..30).flat_map(|number| [trial("a", number), trial("b", number)]));
    let interval = board(&runs, None).standings[0]
        .metric(Measure::PassAll(30))
        .unwrap()
        .interval
        .unwrap();
    assert_eq!((interval.low, interval.high), (0.0, 1.0));
}

#[test]
fn variants_are_never_pooled_and_references_never_ranked() {
    let runs = [
        r#""variant": "x""#,
        r#""variant": "y""#,
        r#""reference": true"#,
    ]
    .map(|fields| ("a", fields.into()));
    assert_eq!(
        board(&runs, None)
            .standings
            .iter()
            .map(|standing| standing.variant)
            .collect::<Vec<_>>(),
        ["x", "y"]
    );
}

#[test]
fn a_run_with_unrated_checkpoints_is_left_out_and_counted() {
    let run = |task, answers: &[_]| {
        (
            task,
            format!(
                r#""checkpoints": ["x", "y"], "ratings": [{}]"#,
                rated("j", answers)
            ),
        )
    };
    let (first, second) = (("checkpoint", "c1", 1.0), ("checkpoint", "c2", 0.5));
    let board = board(&[run("a", &[first, second]), run("b", &[first])], None);
    assert_eq!(figures(&board, ["acc", "sr_0.8"]), [Some(0.75), Some(0.0)]);
    assert_eq!(
        (
            board.standings[0].metrics[0].runs,
            board.standings[0].runs.len()
        ),
        (1, 2)
    );
}

#[test]
fn with_two_judges_there_is_no_figure_until_one_is_chosen() {
    let run = |task, result| {
        let (one, other) = (
            rated("j1", &[("result", "", result), ("trajectory", "", 0.25)]),
            rated("j2", &[("result", "", 0.0)]),
        );
        (task, format!(r#""ratings": [{one}, {other}]"#))
    };
    let runs = [run("a", 1.0), run("b", 0.5)];
    assert_eq!(figures(&board(&runs, None), ["tsr"]), [None]);
    assert!(board(&runs, None).notes[0].contains("j1, j2"));
    assert_eq!(
        figures(&board(&runs, Some("j1")), ["tsr", "ars", "ats"]),
        [Some(0.5), Some(0.75), Some(0.25)]
    );
    assert_eq!(
        figures(&board(&runs, Some("j2")), ["ars", "ats"]),
        [Some(0.0), None]
    );
}

#[test]
fn a_verdict_on_a_checkpoint_that_the_task_lacks_is_no_part_of_acc() {
    let answers = rated(
        "j",
        &[("checkpoint", "c1", 1.0), ("checkpoint", "removed", 0.0)],
    );
    let board = board(
        &[(
            "a",
            format!(r#""checkpoints": ["x"], "ratings": [{answers}]"#),
        )],
        None,
    );
    assert_eq!(figures(&board, ["acc"]), [Some(1.0)]);
}

#[test]
fn the_team_can_be_the_rater() {
    let folder = Folder::of_runs(2);
    for (reviewer, second) in [("r1", "outcome=pass"), ("r2", "outcome=fail")] {
        folder.label(reviewer, RUN, "outcome=pass");
        folder.label(reviewer, run_at(1), second);
    }
    let ruling = edit(
        Slot {
            ruling: true,
            ..Slot::whole("outcome".into())
        },
        "fail",
    );
    folder.save("r1", run_at(1), vec![ruling], Exposure::default());
    for (rater, rate) in [("@majority", 1.0), ("@final", 0.5)] {
        let board = Leaderboard::of(
            &folder.ratings("r1"),
            &[0, 1].map(crate::catalog::RunIndex::new),
            &LeaderboardOptions {
                rater: Some(rater.into()),
                ..Default::default()
            },
            &Default::default(),
        )
        .unwrap();
        assert_eq!(figures(&board, ["pass@1"]), [Some(rate)], "{rater}");
    }
}
