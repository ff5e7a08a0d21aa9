//! Measures the release binary on a corpus of its own, and prints the table in `docs/performance.md`.
//!
//! `cargo bench -- load scale` runs only those parts. It needs Linux and 4 GB in the temporary folder.

#![expect(clippy::unwrap_used, clippy::print_stdout, reason = "a benchmark")]

mod corpus;
mod growth;
mod million;
#[path = "../../tests/flows/sandbox.rs"]
#[expect(dead_code, reason = "shared with the tests, which use the rest")]
mod sandbox;
#[path = "../../tests/flows/terminal.rs"]
#[expect(dead_code, reason = "shared with the tests, which use the rest")]
mod terminal;

use std::fmt::Display;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use self::sandbox::Sandbox;
use self::terminal::Terminal;

const BASELINE: &str =
    "import orjson, sys\nfor line in open(sys.argv[1], 'rb'): orjson.loads(line)";
const RUNS: &str = "../20k/m-retail.jsonl";
/// A frame counts as complete once no output has arrived for this long.
const QUIET: Duration = Duration::from_millis(15);

fn main() {
    let parts: [(_, fn(&Sandbox)); 7] = [
        ("million", million::measure),
        ("load", load),
        ("scale", scale),
        ("growth", growth::measure),
        ("keys", keys),
        ("large", large_runs),
        ("agree", agreement),
    ];
    let wanted: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    println!("| Work | Measured |\n| --- | --- |");
    for (_, part) in parts
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|w| w == name))
    {
        part(&Sandbox::new());
    }
}

fn row(work: &str, measured: impl Display) {
    println!("| {work} | {measured} |");
}

fn seconds<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    let _kept_until_timed = work();
    start.elapsed().as_secs_f64()
}

fn percentile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * share).round() as usize]
}

fn median_of_five(measure: impl FnMut() -> f64) -> f64 {
    // Flush the corpus to disk first, so that writing it does not compete with the measurement.
    assert!(Command::new("sync").status().unwrap().success());
    percentile(std::iter::repeat_with(measure).take(5).collect(), 0.5)
}

/// The median time of a command, and its peak memory in MB.
fn timed(sandbox: &Sandbox, arguments: &str) -> (f64, u64) {
    let mut peak = 0;
    let mut run = || {
        let mut child = sandbox
            .command(arguments)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        while let Some(kilobytes) = peak_memory(child.id()) {
            peak = peak.max(kilobytes / 1024);
            std::thread::sleep(Duration::from_millis(2));
        }
        assert!(child.wait().unwrap().success());
    };
    (median_of_five(|| seconds(&mut run)), peak)
}

/// A process's peak memory in kB, or `None` once it has ended.
fn peak_memory(process: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let (_, rest) = status.split_once("VmHWM:")?;
    rest.split_whitespace().next()?.parse().ok()
}

fn time_to_screen(sandbox: &Sandbox, arguments: &str, text: &str) -> f64 {
    median_of_five(|| {
        seconds(|| {
            let mut terminal = Terminal::open(sandbox, arguments, &[]);
            terminal.wait_for(text);
            terminal
        })
    })
}

fn load(sandbox: &Sandbox) {
    corpus::write(&sandbox.path(RUNS), corpus::lines(20_000));
    let mut python = Command::new("python3");
    python.args(["-c", BASELINE]).arg(sandbox.path(RUNS));
    let baseline = median_of_five(|| {
        seconds(|| assert!(python.status().unwrap().success(), "pip install orjson"))
    });
    let size = std::fs::metadata(sandbox.path(RUNS)).unwrap().len() / 1_000_000;
    row(
        &format!("Baseline: orjson parses 20,000 runs ({size} MB)"),
        format_args!("{baseline:.2} s"),
    );
    let relative = |time: f64| format!("{time:.2} s, {:.2} of the baseline", time / baseline);
    let (cold, memory) = timed(sandbox, &format!("list {RUNS} --json --no-cache"));
    let measured = format!("{}, {memory} MB", relative(cold));
    row("`list`, cold", measured);
    sandbox.run(&format!("list {RUNS}"));
    let (cached, _) = timed(sandbox, &format!("list {RUNS} --json"));
    row("`list`, cached", relative(cached));
    let first_rows = time_to_screen(sandbox, &format!("{RUNS} --no-cache"), " 777");
    row("First rows on screen, cold", relative(first_rows));

    corpus::write(
        &sandbox.path("../array/m-retail.json"),
        corpus::array(20_000),
    );
    for (number, line) in corpus::lines(20_000).enumerate() {
        corpus::write(&sandbox.path(&format!("../files/{number}.json")), [line]);
    }
    for (work, folder) in [
        ("The same runs as one JSON array", "array"),
        ("The same runs as 20,000 files", "files"),
    ] {
        let command = format!("list ../{folder} --model m --json --no-cache");
        let (time, memory) = timed(sandbox, &command);
        let measured = format!("{:.2} times as long, {memory} MB", time / cold);
        row(work, measured);
    }
}

fn scale(sandbox: &Sandbox) {
    let growth = |work: &str, command: &str, runs: usize| {
        let [(small, _), (large, memory)] = [runs / 10, runs].map(|runs| {
            corpus::write(&sandbox.path(RUNS), corpus::lines(runs));
            timed(sandbox, &format!("{command} {RUNS} --json --no-cache"))
        });
        row(
            work,
            format_args!(
                "{large:.1} s, {:.1} times a tenth of them, {memory} MB",
                large / small
            ),
        );
    };
    growth("`list`, cold, 200,000 runs", "list", 200_000);
    growth("`groups`, cold, 100,000 runs", "groups", 100_000);
    growth(
        "`tasks`, cold, 10,000 tasks with 100,000 runs",
        "tasks",
        10_000 * corpus::TRIALS,
    );
}

/// For each key, the milliseconds until its frame starts and the bytes of that frame.
fn press<'a>(
    terminal: &mut Terminal,
    keys: impl IntoIterator<Item = &'a str>,
) -> (Vec<f64>, Vec<f64>) {
    while terminal.receive(QUIET * 20).is_ok() {}
    let frame = |key| {
        let start = Instant::now();
        let first = terminal.send(key).receive(Duration::from_secs(30)).unwrap();
        let waited = start.elapsed().as_secs_f64() * 1e3;
        let rest: usize = std::iter::from_fn(|| terminal.receive(QUIET).ok()).sum();
        (waited, (first + rest) as f64)
    };
    keys.into_iter().map(frame).unzip()
}

fn latency(times: Vec<f64>) -> String {
    format!(
        "median {:.1} ms, 99% under {:.1} ms",
        percentile(times.clone(), 0.5),
        percentile(times, 0.99)
    )
}

fn keys(sandbox: &Sandbox) {
    corpus::write(&sandbox.path(RUNS), corpus::lines(100_000));
    let mut terminal = Terminal::open(sandbox, RUNS, &[]);
    terminal.wait_for("100000 runs");
    while terminal.receive(Duration::from_secs(3)).is_ok() {}
    let (times, bytes) = press(&mut terminal, ["j"; 300]);
    row("Key to frame, 100,000 runs: moving", latency(times));
    let (times, _) = press(&mut terminal, ["\r"].into_iter().chain(["J"; 200]));
    row("Opening a run", latency(times));
    let (times, _) = press(&mut terminal, ["f", "J"].repeat(100));
    row("Labelling", latency(times));
    let listing = ["/outcome:fail\r", "/\x15\r", "scalls\r", "S"];
    let (times, _) = press(&mut terminal, ["gr"].into_iter().chain(listing.repeat(50)));
    row("Filtering and sorting", latency(times));
    while terminal.receive(Duration::from_secs(2)).is_ok() {}
    let filtered = seconds(|| _ = terminal.send("/outcome:fail\r").wait_for("33334 of 100000"));
    let measured = format!("{:.0} ms", filtered * 1e3);
    row("Until the filtered and sorted rows are there", measured);
    press(&mut terminal, []);
    let idle = terminal.receive(Duration::from_secs(3)).unwrap_or(0);
    row(
        "Bytes sent at 120x32",
        format_args!(
            "{idle} while idle, median {} for a move",
            percentile(bytes, 0.5)
        ),
    );
}

fn large_runs(sandbox: &Sandbox) {
    for (work, id, record, reading) in [
        (
            "10,000 steps against a 500-step plan",
            "long",
            corpus::long_run(10_000, 500),
            "l",
        ),
        (
            "One 50 MB result",
            "large",
            corpus::large_result(50_000_000),
            "\r",
        ),
    ] {
        corpus::write(&sandbox.path("../one/run.json"), [record]);
        let arguments = format!("../one --run {id} --no-cache");
        let opening = time_to_screen(sandbox, &arguments, " step");
        let mut terminal = Terminal::open(sandbox, &arguments, &[]);
        let entering = press(terminal.wait_for(" step"), [reading]).0[0];
        let scrolling = latency(press(&mut terminal, ["\x04"; 100]).0);
        row(
            work,
            format_args!(
                "opens in {opening:.2} s, and in full {entering:.0} ms later; paging {scrolling}"
            ),
        );
    }
}

fn agreement(sandbox: &Sandbox) {
    corpus::write(&sandbox.path("../ratings.csv"), corpus::ratings(100_000));
    let (time, _) = timed(sandbox, "agree ../ratings.csv --json --no-cache");
    row(
        "`agree` with intervals, 100,000 ratings by five raters",
        format_args!("{time:.2} s"),
    );
    corpus::write(&sandbox.path("../panel.csv"), corpus::panel(10_000));
    let jury = "agree ../panel.csv --raters human,@jury --json --no-cache";
    let (time, _) = timed(sandbox, jury);
    let measured = format!("{time:.2} s");
    row("The jury of 20 judges on 10,000 items", measured);
    let run = |number| {
        let run = serde_json::json!({"task": format!("t{number}"), "steps": []});
        format!("{run}\n")
    };
    corpus::write(&sandbox.path("../runs.jsonl"), (0..8000).map(run));
    corpus::write(&sandbox.path("../panel.csv"), corpus::panel(8000));
    let [(_, listing), (time, memory)] = ["list", "export ratings"].map(|command| {
        timed(
            sandbox,
            &format!("{command} ../runs.jsonl ../panel.csv --json --no-cache"),
        )
    });
    let measured = format!("{time:.2} s, {memory} MB; `list` takes {listing} MB");
    row("`export ratings`, 168,000 ratings", measured);
}
