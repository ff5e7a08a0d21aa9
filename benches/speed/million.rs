//! A million small runs, watched while more runs and a colleague's labels arrive.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use crate::sandbox::Sandbox;
use crate::terminal::Terminal;
use crate::{corpus, latency, peak_memory, percentile, row, seconds, time_to_screen, timed};

const RUNS: &str = "../live/runs.jsonl";
const MILLION: usize = 1_000_000;

pub fn measure(sandbox: &Sandbox) {
    for runs in [MILLION / 10, MILLION] {
        corpus::write(&sandbox.path(RUNS), (0..runs).map(corpus::small_run));
        if runs == MILLION {
            load(sandbox);
        }
        watch(sandbox, runs);
    }
    review(sandbox);
}

fn load(sandbox: &Sandbox) {
    let (time, memory) = timed(sandbox, &format!("list {RUNS} --json --no-cache"));
    let measured = format!("{time:.1} s, {memory} MB");
    row("`list`, cold, a million small runs", measured);
    let (time, memory) = timed(sandbox, &format!("list {RUNS} --json"));
    row("`list`, cached", format_args!("{time:.1} s, {memory} MB"));
    let measured = format!("{:.2} s", time_to_screen(sandbox, RUNS, " 777"));
    row("First rows on screen, cached", measured);
}

fn append(path: &Path, number: usize) {
    let mut file = File::options().append(true).open(path).unwrap();
    let run = corpus::small_run(number);
    file.write_all(run.as_bytes()).unwrap();
}

fn watch(sandbox: &Sandbox, runs: usize) {
    let mut terminal = Terminal::open(sandbox, RUNS, &[]);
    terminal.wait_for(&format!("{runs} runs"));
    while terminal.text().contains("loading") {
        terminal.receive(Duration::from_secs(60)).unwrap();
    }
    let show = |number: usize| {
        // Vary the delay, so that the appends fall at different moments between two polls.
        thread::sleep(Duration::from_millis(170 * (number % 10) as u64));
        append(&sandbox.path(RUNS), number);
        seconds(|| _ = terminal.wait_for(&format!("{} runs", number + 1)))
    };
    let times = Vec::from_iter((runs..runs + 10).map(show));
    let memory = peak_memory(terminal.process()).unwrap() / 1024;
    let (median, slowest) = (percentile(times.clone(), 0.5), percentile(times, 1.0));
    let measured = format!("median {median:.1} s, at most {slowest:.1} s; {memory} MB");
    row(&format!("An appended run shows, among {runs}"), measured);
}

/// Measures key latency while runs and labels arrive. The labels are made beforehand, to leave the cores free.
fn review(sandbox: &Sandbox) {
    let batches = Vec::from_iter((0..3).map(|batch| format!("r{}.db", batch + 2)));
    for batch in 0..batches.len() {
        sandbox.run(&format!("label {RUNS} --labels ../theirs --reviewer r{} --filter task:77700{batch}* outcome=pass", batch + 2));
    }
    let mut terminal = Terminal::open(sandbox, &format!("review {RUNS} --labels ../mine"), &[]);
    terminal.wait_for(" done");
    let [runs, theirs, mine] = [RUNS, "../theirs", "../mine"].map(|path| sandbox.path(path));
    std::fs::create_dir_all(&mine).unwrap();
    let is_over = AtomicBool::new(false);
    let times = thread::scope(|scope| {
        scope.spawn(|| {
            for tick in (0..).take_while(|_| !is_over.load(Ordering::Relaxed)) {
                append(&runs, 2 * MILLION + tick);
                if let Some(name) = batches.get(tick / 40).filter(|_| tick % 40 == 10) {
                    std::fs::rename(theirs.join(name), mine.join(name)).unwrap();
                }
                thread::sleep(Duration::from_millis(100));
            }
        });
        let keys = ["f", " "].repeat(400).into_iter();
        let times = Vec::from_iter(keys.map(|key| answer_time(&mut terminal, key)));
        is_over.store(true, Ordering::Relaxed);
        times
    });
    let slowest = percentile(times.clone(), 1.0);
    let memory = peak_memory(terminal.process()).unwrap() / 1024;
    row(
        "A key in a blind queue of a million, while runs and 3,000 labels arrive",
        format_args!("{}, at most {slowest:.0} ms; {memory} MB", latency(times)),
    );
}

/// The milliseconds until the run on screen changes. Arrivals change only the first and the last line.
fn answer_time(terminal: &mut Terminal, key: &str) -> f64 {
    let body = |terminal: &Terminal| String::from_iter(terminal.text().lines().skip(1).take(25));
    while terminal.receive(Duration::from_millis(20)).is_ok() {}
    let before = body(terminal);
    1e3 * seconds(|| {
        terminal.send(key);
        while body(terminal) == before {
            terminal.receive(Duration::from_secs(30)).unwrap();
        }
    })
}
