use itertools::Itertools;
use proptest::prelude::*;
use runjury_model::json::Value;
use runjury_model::{Body, Call, Settings};

use super::*;
use crate::testing::{run, seeded};

/// Each row as its symbol, its plan step and `@` its step in the run, then `!` if it matters and `>` if it moved.
fn rows_under(settings: &Settings, plan: &str, steps: &str) -> String {
    let run = run(&format!(r#""plan": [{plan}], "steps": [{steps}]"#));
    let toolbox = Toolbox::new(settings, &run.task);
    let comparison = compare(run.task.plan.as_ref().unwrap(), &run, &toolbox);
    let row = |row: &Row| {
        let step = row.step.map(|step| step.to_string()).unwrap_or_default();
        let at = row.at.map(|at| format!("@{}", at)).unwrap_or_default();
        let marks = [(row.consequential, "!"), (row.moved, ">")]
            .map(|(on, mark)| if on { mark } else { "" });
        let change = |change: &Change| format!("({}:{})", change.path, change.kind.name());
        let changes = row.changes.iter().map(change).join("");
        let symbol = row.status.symbol();
        format!("{symbol}{step}{at}{}{changes}", marks.concat())
    };
    comparison.rows.iter().map(row).join(" ")
}

fn rows(plan: &str, steps: &str) -> String {
    rows_under(&Settings::default(), plan, steps)
}

fn call(tool: &str, arguments: &str) -> String {
    format!(r#"{{"tool": "{tool}", "arguments": {arguments}}}"#)
}

#[test]
fn rows_say_what_matters() {
    for (plan, steps, expected) in [
        (
            "",
            r#"{"tool": "get_a"}, {"tool": "set_a"}, {"tool": "set_b", "error": true}"#,
            "+@1 +@2! +@3",
        ),
        (
            r#""get_a", {"tool": "get_b", "optional": true}"#,
            "",
            "−1! −2",
        ),
        (
            r#""a", "b", "a""#,
            r#"{"tool": "a"}, {"tool": "a"}, {"tool": "b"}"#,
            "=1@1 =3@2> =2@3",
        ),
        (
            r#""a", {"tool": "b", "after": [1]}"#,
            r#"{"tool": "b"}, {"tool": "a"}"#,
            "=2@1!> =1@2",
        ),
        (
            r#""a", "b""#,
            r#"{"tool": "b", "batch": 1}, {"tool": "a", "batch": 1}"#,
            "=2@1 =1@2",
        ),
        (r#"{"any_of": ["a", "b"]}"#, r#"{"tool": "b"}"#, "=1@1"),
        (
            r#""s:pay", "s.ship""#,
            r#"{"tool": "mcp__s__pay"}, {"tool": "ship"}"#,
            "=1@1 =2@2",
        ),
        (r#""one:pay""#, r#"{"tool": "two:pay"}"#, "~1@1!"),
        (r#""pay""#, r#"{"tool": "pay", "error": true}"#, "=1@1!"),
    ] {
        assert_eq!(rows(plan, steps), expected, "{plan} against {steps}");
    }
}

#[test]
fn what_took_effect_is_preferred_to_a_closer_failure() {
    let steps = format!(
        r#"{{"tool": "pay", "arguments": {{"n": 1}}, "error": true}}, {}"#,
        call("pay", r#"{"n": 2}"#)
    );
    let plan = call("pay", r#"{"n": 1}"#);
    assert_eq!(rows(&plan, &steps), "+@1 ≠1@2!(n:value)");
}

#[test]
fn arguments_differ_leaf_by_leaf() {
    for (planned, made, changes) in [
        (r#"{"a": 1, "b": 2}"#, r#"{"b": 2.0, "a": 1}"#, ""),
        (
            r#"{"a": 1, "b": 1}"#,
            r#"{"a": true, "b": "1"}"#,
            "(a:type)(b:type)",
        ),
        (
            r#"{"a": 107505301260286111}"#,
            r#"{"a": 107505301260286110}"#,
            "(a:value)",
        ),
        (
            r#"{"a": [1, 2, 3]}"#,
            r#"{"a": [1, 9, 2, 3]}"#,
            "(a[1]:extra)",
        ),
        (r#"{"a": [1, 2, 3]}"#, r#"{"a": [3, 1, 2]}"#, "(a:order)"),
        (
            r#"{"a": [{"q": 1, "r": 2}]}"#,
            r#"{"a": [{"q": 2}], "z": 0}"#,
            "(a[0].q:value)(a[0].r:missing)(z:extra)",
        ),
        (
            r#"{"a": {"$any": "x"}, "b": {"$one_of": [1, 2]}}"#,
            r#"{"a": [], "b": 2}"#,
            "",
        ),
        (
            r#"{"a": {"$unordered": [1, 2]}, "b": {"$regex": "^x"}}"#,
            r#"{"a": [2, 1], "b": "xy"}"#,
            "",
        ),
        (
            r#"{"a": {"$any": "x"}, "b": {"$regex": "^x"}}"#,
            r#"{"b": "yx"}"#,
            "(a:missing)(b:value)",
        ),
        (r#"{"a": 1}"#, r#""{\"a\": 1""#, "(:type)"),
    ] {
        let expected = if changes.is_empty() {
            "=1@1".into()
        } else {
            format!("≠1@1!{changes}")
        };
        let found = rows(&call("f", planned), &call("f", made));
        assert_eq!(found, expected, "{planned} against {made}");
    }
}

#[test]
fn a_study_loosens_the_comparison() {
    let mut settings = Settings::default();
    settings.tools.read.push("ping".into());
    settings.tools.aliases.insert("g".into(), "f".into());
    settings.arguments.ignore.push("at".into());
    settings.arguments.unordered.push("g:to".into());
    let steps = format!(
        r#"{}, {{"tool": "ping"}}"#,
        call("g", r#"{"at": 2, "to": [2, 1]}"#)
    );
    let plan = call("f", r#"{"at": 1, "to": [1, 2]}"#);
    assert_eq!(rows_under(&settings, &plan, &steps), "=1@1 +@2");
}

fn made(calls: Vec<Call>) -> Run {
    let steps = calls.into_iter().map(|call| Body::Call(call).into());
    Run {
        steps: steps.collect(),
        ..Run::default()
    }
}

fn compared(plan: &[PlanStep], run: &Run) -> Comparison {
    compare(plan, run, &Toolbox::new(&Settings::default(), &run.task))
}

#[test]
fn past_its_limit_pairing_is_simpler_and_says_so() {
    let numbered = |n: usize| Call {
        tool: "set".into(),
        arguments: Value::object([("n", n.into())]),
        ..Call::default()
    };
    let plan: Vec<_> = (0..300)
        .map(|n| PlanStep::call("set", Some(numbered(n * 3).arguments)))
        .collect();
    let comparison = compared(&plan, &made((0..1000).map(numbered).collect()));
    assert!(comparison.simplified);
    let is_match = |row: &&Row| row.status == Status::Match;
    assert_eq!(comparison.rows.iter().filter(is_match).count(), 300);
}

fn any_call() -> impl Strategy<Value = Call> {
    (
        prop::sample::select(&["get_a", "set_a", "set_b"][..]),
        0..3usize,
        0..2usize,
        prop::bool::weighted(0.2),
    )
        .prop_map(|(tool, x, y, failed)| Call {
            tool: tool.into(),
            arguments: Value::object([("x", x.into()), ("y", y.into())]),
            failed,
            ..Call::default()
        })
}

fn any_run() -> impl Strategy<Value = Run> {
    prop::collection::vec(any_call(), 0..6).prop_map(made)
}

fn any_plan() -> impl Strategy<Value = Plan> {
    let step = (
        any_call(),
        prop::bool::weighted(0.2),
        prop::bool::weighted(0.8),
    )
        .prop_map(|(call, optional, is_exact)| PlanStep {
            optional,
            ..PlanStep::call(call.tool, is_exact.then_some(call.arguments))
        });
    prop::collection::vec(step, 0..5)
}

fn gain(step: &PlanStep, run: &Run, at: usize) -> i128 {
    let call = run.steps[at].call().unwrap();
    pairing::closest(step, call, &Toolbox::new(&Settings::default(), &run.task))
        .map_or(0, |fit| pairing::gain(step, call, fit.differences))
}

fn best_by_brute_force(plan: &[PlanStep], run: &Run, taken: u32) -> i128 {
    let Some((step, rest)) = plan.split_first() else {
        return 0;
    };
    let free = (0..run.steps.len()).filter(|at| taken & (1 << at) == 0);
    free.map(|at| gain(step, run, at) + best_by_brute_force(rest, run, taken | (1 << at)))
        .fold(best_by_brute_force(rest, run, taken), i128::max)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_step_and_call_appears_once(plan in any_plan(), run in any_run()) {
        let rows = compared(&plan, &run).rows;
        let mut steps: Vec<_> = rows.iter().filter_map(|row| row.step).collect();
        steps.sort_unstable();
        prop_assert!(steps.into_iter().map(StepIndex::position).eq(0..plan.len()));
        prop_assert!(rows.iter().filter_map(|row| row.at).map(StepIndex::position).eq(0..run.steps.len()));
    }

    #[test]
    fn a_run_matches_itself(run in any_run()) {
        let plan = plan_from_run(&run, &Toolbox::new(&Settings::default(), &run.task), Reads::Required);
        for row in compared(&plan, &run).rows {
            prop_assert!(!row.consequential && !row.moved && (row.step.is_none() || row.status == Status::Match));
        }
    }

    #[test]
    fn reordering_the_plan_keeps_the_match_count(
        (plan, shuffled) in any_plan().prop_flat_map(|plan| (Just(plan.clone()), Just(plan).prop_shuffle())),
        run in any_run(),
    ) {
        let matches = |plan| compared(plan, &run).rows.iter().filter(|row| row.status == Status::Match).count();
        prop_assert_eq!(matches(&plan), matches(&shuffled));
    }

    #[test]
    fn the_pairing_is_as_good_as_brute_force(plan in any_plan(), run in any_run()) {
        let paired = |row: &Row| Some(gain(&plan[row.step?], &run, row.at?.position()));
        let total: i128 = compared(&plan, &run).rows.iter().filter_map(paired).sum();
        prop_assert_eq!(total, best_by_brute_force(&plan, &run, 0));
    }
}
