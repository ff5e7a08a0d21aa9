//! Invented runs with the shape and size of tau-bench's: a long policy, 22 more messages and 6 calls.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

pub const TRIALS: usize = 10;
/// Every task id starts with 777, so that a run's row is easy to recognise on the screen.
const FIRST_TASK: usize = 7_770_000;
const WORDS: &str = "the order was sent to a depot and then back since nobody signed for it \
    so please check each parcel refund today";

fn prose(seed: usize, words: usize) -> String {
    let known = Vec::from_iter(WORDS.split(' '));
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed as u64);
    (0..words)
        .map(|_| known[random.random_range(0..known.len())])
        .collect::<Vec<_>>()
        .join(" ")
}

pub fn run(number: usize) -> Value {
    let (task, passed) = (number / TRIALS, !number.is_multiple_of(3));
    let order = |n: usize| format!("ORD{task:06}{n}");
    let items = json!([{"sku": 1, "qty": 1}, {"sku": 2, "qty": 2}]);
    let refund = |amount: usize| json!({"order_id": order(0), "items": items, "amount": amount});
    let mut messages =
        vec![json!({"role": "system", "content": format!("# Retail policy\n{}", prose(0, 1250))})];
    for turn in 0..6 {
        let (tool, arguments) = match turn {
            5 => ("refund_order", refund(if passed { 5 } else { 55 })),
            _ => ("get_order", json!({"order_id": order(turn)})),
        };
        let lines: Vec<_> = (0..12)
            .map(|n| json!({"order_id": order(n), "name": prose(n, 3), "price": n * 7}))
            .collect();
        if turn < 5 {
            messages.push(
                json!({"role": "user", "content": format!("{} {}", order(turn), prose(number + turn, 25))}),
            );
            messages.push(json!({"role": "assistant", "content": prose(number + turn + 9, 70)}));
        }
        let function = json!({"name": tool, "arguments": arguments.to_string()});
        let call = json!({"id": "c1", "type": "function", "function": function});
        messages.push(json!({"role": "assistant", "content": null, "tool_calls": [call]}));
        messages.push(
            json!({"role": "tool", "tool_call_id": "c1", "name": tool, "content": json!(lines).to_string()}),
        );
    }
    let actions = json!([
        {"name": "get_order", "kwargs": {"order_id": order(0)}},
        {"name": "refund_order", "kwargs": refund(5)},
    ]);
    let info = json!({"task": {"instruction": prose(task, 90), "actions": actions, "outputs": []}});
    let (id, trial) = (FIRST_TASK + task, number % TRIALS);
    json!({"task_id": id, "trial": trial, "reward": f64::from(passed), "info": info, "traj": messages})
}

/// A run as a JSON line of about 220 bytes. Successive numbers cycle through 10,000 tasks.
pub fn small_run(number: usize) -> String {
    let (task, round) = (FIRST_TASK + number % 10_000, number / 10_000);
    let passed = !number.is_multiple_of(3);
    let call = |order: usize| json!({"tool": "refund", "arguments": {"order": order}});
    let steps = json!([{"role": "user", "text": "Refund it"}, call(task + usize::from(!passed))]);
    let run = json!({"task": task.to_string(), "model": format!("model-{}", round % 10), "trial": round / 10, "outcome": passed, "plan": [call(task)], "steps": steps});
    format!("{run}\n")
}

/// CSV lines in the wide layout, with verdicts from twenty judges and a human on each item.
pub fn panel(items: usize) -> impl Iterator<Item = String> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let heading = format!(
        "item,human{}\n",
        String::from_iter((0..20).map(|judge| format!(",judge-{judge}")))
    );
    let rows = (0..items).map(move |item| {
        let ease = if item % 5 == 0 { 0.55 } else { 0.85 };
        let verdicts = (0..20).map(|_| format!(",{}", (item % 2 == 0) == random.random_bool(ease)));
        format!("t{item},{}{}\n", item % 2 == 0, String::from_iter(verdicts))
    });
    [heading].into_iter().chain(rows)
}

/// Writes a file and backdates it, since a file written just now is never cached.
pub fn write(path: &Path, pieces: impl IntoIterator<Item = String>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut out = BufWriter::new(File::create(path).unwrap());
    pieces
        .into_iter()
        .for_each(|piece| out.write_all(piece.as_bytes()).unwrap());
    out.into_inner()
        .unwrap()
        .set_modified(SystemTime::now() - Duration::from_secs(60))
        .unwrap();
}

pub fn lines(runs: usize) -> impl Iterator<Item = String> {
    (0..runs).map(|number| format!("{}\n", run(number)))
}

pub fn array(runs: usize) -> impl Iterator<Item = String> {
    let item = |number| format!("{}{}", if number == 0 { '[' } else { ',' }, run(number));
    (0..runs).map(item).chain(["]".into()])
}

pub fn long_run(steps: usize, planned: usize) -> String {
    let tool = |n: usize| format!("update_{}", n % 20);
    let call = |n: usize| match n % 4 {
        1 => json!({"role": "assistant", "text": format!("**Next:** {}\n- `{n}`", prose(n, 60))}),
        3 => {
            json!({"tool": "query", "arguments": {"sql": format!("SELECT a,\n  b FROM t WHERE n = {n}")}})
        }
        _ => json!({"tool": tool(n), "arguments": {"row": n}, "result": prose(n, 20)}),
    };
    let step = |n: usize| json!({"tool": tool(n), "arguments": {"row": n}});
    let plan: Vec<_> = (0..planned).map(|n| step(n * 19)).collect();
    json!({"task": "long", "plan": plan, "steps": (0..steps).map(call).collect::<Vec<_>>()})
        .to_string()
}

pub fn large_result(bytes: usize) -> String {
    let line = prose(0, 16) + "\n";
    let call = json!({"tool": "dump_table", "result": line.repeat(bytes / line.len())});
    json!({"task": "large", "plan": [], "steps": [call]}).to_string()
}

/// CSV lines of ratings by three humans and two judges, with five items for each task.
pub fn ratings(count: usize) -> impl Iterator<Item = String> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let rows = (0..count).map(move |n| {
        let (item, rater) = (n / 5, n % 5);
        let level = if random.random_bool(0.8) {
            item % 3
        } else {
            random.random_range(0..3)
        };
        let kind = if rater < 3 { "human" } else { "judge" };
        format!(
            "t{}#c{},r{rater},{kind},checkpoint,{}\n",
            item / 5,
            item % 5,
            ["fail", "partial", "pass"][level]
        )
    });
    ["item,rater,kind,question,value\n".into()]
        .into_iter()
        .chain(rows)
}
