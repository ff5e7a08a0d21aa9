//! Inputs that grow along one axis, where a quadratic step would hide among many small tasks.

use serde_json::{Map, Value, json};

use crate::sandbox::Sandbox;
use crate::{corpus, row, timed};

/// Writes an input of this size, and returns the command that reads it.
type Axis = fn(&Sandbox, usize) -> &'static str;

pub fn measure(sandbox: &Sandbox) {
    let axes: [(&str, Axis); 3] = [
        ("trials of a task", trials),
        ("keys of an argument", keys),
        ("ratings joined by columns", ratings),
    ];
    for (name, axis) in axes {
        let [few, many] = [5_000, 50_000].map(|size| {
            let command = axis(sandbox, size);
            timed(sandbox, &format!("{command} --json --no-cache")).0
        });
        let measured = format!("{:.1} times as long", many / few);
        row(&format!("50,000 {name}, against 5,000"), measured);
    }
}

fn trials(sandbox: &Sandbox, count: usize) -> &'static str {
    let run = |trial: usize| {
        let passed = trial.is_multiple_of(3);
        let run = json!({"task": "refund", "model": "wren", "trial": trial, "outcome": passed, "steps": []});
        format!("{run}\n")
    };
    corpus::write(&sandbox.path("../trials.jsonl"), (0..count).map(run));
    "metrics ../trials.jsonl"
}

fn keys(sandbox: &Sandbox, count: usize) -> &'static str {
    let cells = (0..count).map(|cell| (format!("cell{cell}"), Value::from(cell)));
    let planned = Map::from_iter(cells.clone());
    // In another order and one short, so that every key must be looked up.
    let sent = Map::from_iter(cells.rev().skip(1));
    let run = json!({
        "task": "sheet",
        "plan": [{"tool": "fill", "arguments": planned}],
        "steps": [{"tool": "fill", "arguments": sent}],
    });
    corpus::write(&sandbox.path("../keys.jsonl"), [format!("{run}\n")]);
    "list ../keys.jsonl"
}

fn ratings(sandbox: &Sandbox, count: usize) -> &'static str {
    trials(sandbox, count);
    let mut lines = vec!["task,model,trial,rater,kind,question,value\n".to_owned()];
    for trial in 0..count {
        lines.push(format!("refund,wren,{trial},finch,judge,outcome,fail\n"));
    }
    corpus::write(&sandbox.path("../columns.csv"), lines);
    "list ../trials.jsonl ../columns.csv"
}
