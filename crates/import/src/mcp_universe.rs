//! MCP-Universe's reports in Markdown. They name the calls that were made, without arguments or results.

use std::collections::HashMap;

use anyhow::Result;
use runjury_model::json::{Document, Value};
use runjury_model::{Call, Rater, Rating, Run};

use crate::checks::{Check, add_checks};
use crate::messages::Transcript;
use crate::{Format, Imported, Input};

const KEY: &str = "mcp_universe_report";

pub static FORMAT: Format = Format {
    name: "mcp-universe",
    claims: |record, _| record.first().has(KEY),
    read,
    ..Format::BASE
};

/// A report as a JSON list of one record.
pub fn records(text: &str) -> Option<String> {
    (text.contains("## Benchmark Summary") && text.contains("## Benchmark Config"))
        .then(|| Value::list([Value::object([(KEY, text.into())])]).to_string())
}

/// The text after a label, in a line whose marks of emphasis and of lists are taken off.
fn after<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    Some(
        line.trim_start_matches([' ', '-', '*'])
            .strip_prefix(label)?
            .trim_start_matches([':', '*', ' '])
            .trim_end(),
    )
}

fn read(input: &Input<'_>, out: &mut Imported) -> Result<()> {
    // A file may hold several benchmarks, each with its own system.
    for report in input
        .record
        .first()
        .get(KEY)
        .text()
        .split("## Benchmark Config")
        .skip(1)
    {
        let stated = |label: &str| {
            report
                .lines()
                .find_map(|line| after(line, label))
                .unwrap_or_default()
        };
        let model = stated("LLM:")
            .split_once(": ")
            .map_or(stated("LLM:"), |(_, model)| model);
        let sections = report.split("\n### ").skip(1);
        let sections: HashMap<&str, &str> = sections
            .filter_map(|section| Some((task_file(section)?, section)))
            .collect();
        for row in report.lines().filter(|line| line.starts_with("|**")) {
            let cells = Vec::from_iter(
                row.split('|')
                    .map(|cell| cell.trim_matches([' ', '*', ':'])),
            );
            let [_, file, _, not_passed, ..] = cells[..] else {
                continue;
            };
            let mut run = Run::new(
                FORMAT.name,
                file.trim_start_matches("mcpuniverse/")
                    .trim_end_matches(".json"),
            );
            (run.head.model, run.head.variant) = (model.into(), stated("Agent:").into());
            run.rate(Rating::outcome(Rater::harness(), not_passed == "0"));
            let section = sections.get(file).copied().unwrap_or_default();
            add_section(&mut run, section, out);
            let identity =
                Document::parse(Value::list([file, section.replace('\r', "").trim()]).to_string())?;
            out.add_run(run, input.origin, &[identity.root()]);
        }
    }
    Ok(())
}

fn task_file(section: &str) -> Option<&str> {
    section
        .lines()
        .find_map(|line| after(line, "config:"))
        .or(section.lines().next().map(str::trim))
}

fn add_section(run: &mut Run, section: &str, out: &mut Imported) {
    let (mut transcript, mut checks) = (Transcript::default(), Vec::new());
    let mut seconds = None;
    for line in section.lines() {
        if let Some((_, time)) = line
            .split_once("time: ")
            .filter(|_| after(line, "Child:").is_some())
        {
            seconds = time
                .split('s')
                .next()
                .and_then(|number| number.parse().ok());
            if line.contains("type: agent") {
                run.head.usage.seconds = seconds;
            }
        } else if let Some(tool) = after(line, "Tool:") {
            let index = transcript.call_alone(Call {
                tool: tool.into(),
                ..Call::default()
            });
            transcript.steps[index].seconds = seconds;
        } else if let Some(id) = after(line, "Eval id") {
            checks.push(Check {
                text: format!("{id}."),
                passed: None,
                reason: None,
            });
        } else if let Some(check) = checks.last_mut() {
            if let Some(description) = after(line, "Evaluation Description") {
                check.text += &format!(" {description}");
            }
            check.reason = after(line, "Reason")
                .map(String::from)
                .or(check.reason.take());
            check.passed = after(line, "Passed?")
                .map(|verdict| verdict.contains("True"))
                .or(check.passed);
        }
    }
    run.steps = transcript.finish(out);
    add_checks(run, checks);
}
