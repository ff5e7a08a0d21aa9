//! From many judges and few labels to a decision.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::sandbox::{REFUND, Sandbox, column};

const RUNS: usize = 1200;

/// A study of invented runs, half of which truly pass, with judges of these TPRs and TNRs. Returns the truth.
fn study(judges: &[(&str, f64, f64)]) -> (Sandbox, Vec<bool>) {
    let sandbox = Sandbox::new();
    std::fs::remove_dir_all(sandbox.path("data")).unwrap();
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let truth = Vec::from_iter((0..RUNS).map(|_| random.random_bool(0.5)));
    let mut lines = String::new();
    for (task, &passes) in truth.iter().enumerate() {
        let is_hard = task % 10 == 0;
        let mut rating = |&(name, tpr, tnr): &(&str, f64, f64)| {
            let usual = if passes { tpr } else { tnr };
            let is_right = random.random_bool(if is_hard { 0.6 } else { usual });
            json!({"rater": name, "kind": "judge", "question": "outcome", "value": passes == is_right})
        };
        let ratings = Vec::from_iter(judges.iter().map(&mut rating));
        let run = json!({"task": format!("t{task}"), "fields": {"hard": is_hard}, "ratings": ratings, "steps": [{"role": "user", "text": "Go"}]});
        lines += &format!("{run}\n");
    }
    sandbox.write("runs.jsonl", &lines);
    (sandbox, truth)
}

fn label(sandbox: &Sandbox, truth: &[bool], tasks: impl Iterator<Item = usize>) {
    let rows = String::from_iter(tasks.map(|task| format!("t{task},r2,human,{}\n", truth[task])));
    sandbox.write("human.csv", &format!("item,rater,kind,value\n{rows}"));
}

fn drawn(sandbox: &Sandbox) -> Vec<usize> {
    let sample = sandbox.read("sample.toml");
    sample
        .lines()
        .filter_map(|line| {
            line.strip_prefix("id = \"t")?
                .trim_end_matches('"')
                .parse()
                .ok()
        })
        .collect()
}

const JUDGES: [(&str, f64, f64); 4] = [
    ("good", 0.95, 0.95),
    ("twin", 0.95, 0.95),
    ("soft", 0.98, 0.6),
    ("harsh", 0.6, 0.98),
];

#[test]
fn judges_are_held_to_the_bar_and_ranked() {
    let (sandbox, truth) = study(&JUDGES);
    label(&sandbox, &truth, 0..600);
    let rows = sandbox.json("agree");
    let decided = |judge: &str| {
        let decision = &rows.iter().find(|row| row["raters"][1] == judge).unwrap()["decision"];
        ["clearance", "leaning", "rank"]
            .map(|field| decision[field].as_str().unwrap().replace("best", "tied"))
    };
    assert_eq!(decided("twin"), ["clears", "even", "tied"]);
    assert_eq!(decided("soft"), ["misses", "lenient", "behind"]);
    assert_eq!(decided("harsh"), ["misses", "strict", "behind"]);
    assert_eq!(
        sandbox.json("agree --raters r2,good --bar 92%")[0]["decision"]["clearance"],
        "undecided"
    );
    insta::assert_snapshot!(sandbox.run("agree"));
}

#[test]
fn sample_draws_the_labels_that_are_wanted_and_the_rates_are_weighted() {
    let (sandbox, truth) = study(&JUDGES[2..3]);
    sandbox.run("sample --size 80");
    label(&sandbox, &truth, drawn(&sandbox).into_iter());
    let decision = sandbox.json("agree --precision 0.07").remove(0)["decision"].take();
    let wanted = ["more_positives", "more_negatives"]
        .map(|field| decision[field].as_u64().unwrap() as usize);
    for _ in 0..2 {
        sandbox.run("sample --for-judge soft --precision 0.07");
        assert_eq!(drawn(&sandbox).len(), 80 + wanted[0] + wanted[1]);
    }
    let passed = column(&sandbox.json("list --filter @soft:pass"), "id");
    let mut added = drawn(&sandbox).split_off(80);
    added.retain(|task| passed.contains(&format!("t{task}").into()));
    assert_eq!(added.len(), wanted[0]);
    label(&sandbox, &truth, drawn(&sandbox).into_iter());
    let stats = sandbox.agreement("");
    let [low, high, tn, fp] =
        ["tnr_lo", "tnr_hi", "tn", "fp"].map(|name| stats[name].as_f64().unwrap());
    let plain = tn / (tn + fp);
    assert!(
        low < 0.6 && 0.6 < high && high - low < 0.16 && plain < low,
        "{stats}"
    );
}

#[test]
fn the_jury_stands_wherever_a_rater_can_once_there_are_labels() {
    let (sandbox, truth) = study(&JUDGES);
    label(&sandbox, &truth, 0..20);
    for command in [
        "agree --raters r2,@jury",
        "metrics --rater @jury",
        "list --filter jury:unsure",
        "list --filter @jury:pass",
    ] {
        let (status, said) = sandbox.outcome(command);
        assert!(
            status != 0 && said.contains("50 human labels"),
            "{command}: {said}"
        );
    }
    label(&sandbox, &truth, 0..600);
    let agreement = |judge: &str| {
        sandbox.json(&format!("agree --raters r2,{judge}"))[0]["stats"]["agreement"]
            .as_f64()
            .unwrap()
    };
    assert!(agreement("@jury") > agreement("good"));
    let passed = sandbox.json("list --filter @jury:pass").len() as f64;
    assert_eq!(
        sandbox.json("metrics --rater @jury")[0]["metrics"]["pass@1"]
            .as_f64()
            .map(|rate| (rate * RUNS as f64).round()),
        Some(passed)
    );
    let unsure = sandbox.json("list --filter jury:unsure").len();
    assert!(unsure > 0 && unsure < RUNS / 2, "{unsure}");
    assert!(!sandbox.run("export ratings --json").contains("@jury"));
}

#[test]
fn raters_nine_steps_apart_do_not_agree_on_where() {
    let sandbox = Sandbox::new();
    sandbox.write("../steps.csv", "item,step,ann,bo\na,1,wrong,right\na,10,right,wrong\nb,2,wrong,right\nb,3,wrong,wrong\nc,1,right,neutral\nd,4,wrong,right\n");
    let stats = |question| sandbox.agreement(&format!("../steps.csv --question {question}"));
    assert_eq!([&stats("step")["n"], &stats("step")["n_agree"]], [6, 1]);
    let first = stats("first_error");
    assert_eq!(
        [&first["agreement"], &first["within_1"], &first["within_3"]],
        [0.25, 0.5, 0.5]
    );

    sandbox.write(
        "../steps.csv",
        "item,step,ann,judge\na,1,right,right\na,2,wrong,unreadable\nb,1,right,right\n",
    );
    let first = stats("first_error");
    assert_eq!([&first["n"], &first["n_abstained"]], [1, 1]);
    sandbox.write("../steps.csv", "item,step,ann,bo\na,,wrong,right\n");
    sandbox.says("agree ../steps.csv", "number of the rated step is missing");

    sandbox.label_refund("--step 2 step=wrong --reviewer a");
    sandbox.label_refund("--step 3 failure:semantic_error=yes --reviewer b");
    let pinned = sandbox.agreement("--question first_error --raters a,b");
    assert_eq!([&pinned["agreement"], &pinned["within_1"]], [0, 1]);
    sandbox.says(
        &format!("label --run {REFUND} step=wrong"),
        "must say which",
    );
}

#[test]
fn the_alt_test_passes_a_judge_who_sides_with_the_majority_or_says_what_it_needs() {
    let sandbox = Sandbox::new();
    let test = |items: usize| {
        // Each human is the odd one out in turn.
        let row = |item: usize| {
            let humans = ["y,x,x,x", "x,y,x,x", "x,x,y,x", "x,x,x,y"][item % 4];
            format!("i{item},q,{humans},x,y\n")
        };
        let rows = String::from_iter((0..items).map(row));
        let table = format!("item,question,a,b,c,d,judge-1,judge-2\n{rows}");
        sandbox.write("../wide.csv", &table);
        ["judge-1", "judge-2"].map(|judge| {
            let stats = sandbox.agreement(&format!("../wide.csv --alt-test {judge}"));
            ["alt_winning_rate", "alt_advantage_probability"].map(|name| stats[name].clone())
        })
    };
    assert_eq!(json!(test(40)), json!([[1, 1], [0, 0.25]]));
    assert_eq!(test(29)[0][0], Value::Null);
}

#[test]
fn many_raters_are_paired_only_on_request() {
    let sandbox = Sandbox::new();
    let names = String::from_iter((0..20).map(|judge| format!(",judge-{judge}")));
    let (passes, fails) = (",pass".repeat(20), ",fail".repeat(20));
    let table = format!("item{names}\na{passes}\nb{fails}\n");
    sandbox.write("../wide.csv", &table);
    assert_eq!(sandbox.json("agree ../wide.csv").len(), 1);
    assert_eq!(sandbox.json("agree ../wide.csv --all-pairs").len(), 191);
}

#[test]
fn a_later_draw_keeps_the_chances_although_the_judge_has_changed_its_mind() {
    let (sandbox, truth) = study(&JUDGES[2..3]);
    sandbox.run("sample --size 80");
    label(&sandbox, &truth, drawn(&sandbox).into_iter());
    sandbox.run("sample --for-judge soft --precision 0.07");
    let chances = || {
        let sample = sandbox.read("sample.toml");
        Vec::from_iter(
            sample
                .lines()
                .filter_map(|line| line.strip_prefix("probability = ")?.parse::<f64>().ok()),
        )
    };
    let before = chances();
    let rows = String::from_iter((0..RUNS).map(|task| format!("t{task},soft,judge,pass\n")));
    sandbox.write("z.csv", &format!("item,rater,kind,value\n{rows}"));
    sandbox.run("sample --size 1");
    for (then, now) in before.iter().zip(chances()) {
        assert!((then - now).abs() < 0.01);
    }
}

#[test]
fn labels_under_one_verdict_alone_decide_nothing() {
    let (sandbox, truth) = study(&JUDGES[..1]);
    sandbox.run("sample --size 300");
    let failed = sandbox.run("list --filter @good:fail --json");
    let is_failed = |task: &usize| failed.contains(&format!("\"t{task}\""));
    let tasks = drawn(&sandbox).into_iter().filter(is_failed);
    label(&sandbox, &truth, tasks);
    let row = sandbox.json("agree").remove(0);
    assert_eq!(row["decision"]["clearance"], "undecided");
    assert_eq!(row["stats"]["ppi_tuned"], Value::Null);
}
