//! promptfoo's results. A row is one test, prompt and provider.

use anyhow::Result;
use itertools::Itertools;
use runjury_model::json::{self, Document, Node};
use runjury_model::{PlanStep, Rater, Rating, Role, Run, short_hash, text};

use crate::checks::{Check, add_checks};
use crate::messages::{self, Transcript, total_tokens};
use crate::{Format, Imported, Input, Origin, chat_log};

pub static FORMAT: Format = Format {
    name: "promptfoo",
    claims: |record, _| is_row(rows(record).one_or_many().next().unwrap_or_default()),
    read,
    ..Format::BASE
};

const NAME_COLUMNS: usize = 48;
/// The `failureReason` of a provider's error.
const PROVIDER_ERROR: u64 = 2;

fn rows(record: Node<'_>) -> Node<'_> {
    record
        .at("results.results")
        .or(record.get("results"))
        .or(record)
}

fn is_row(record: Node<'_>) -> bool {
    record.has("provider") && record.has("success") && record.has_any(&["vars", "testCase"])
}

fn read(input: &Input<'_>, out: &mut Imported) -> Result<()> {
    for row in rows(input.record).one_or_many() {
        read_row(row, input.origin, out)?;
    }
    Ok(())
}

/// A text as a name. A long one is cut, and gets a hash so that it stays distinct.
fn short_name(whole: &str) -> String {
    let name = text::clean_line(whole, NAME_COLUMNS);
    if name == whole {
        name
    } else {
        format!(
            "{name} {:06x}",
            short_hash(|hasher| json::hash_text(hasher, whole)) >> 40
        )
    }
}

fn read_row(row: Node<'_>, origin: &Origin<'_>, out: &mut Imported) -> Result<()> {
    let variables = || {
        row.get("vars")
            .or(row.at("testCase.vars"))
            .members()
            .map(|(_, value)| value.text())
            .join(", ")
    };
    let task = row
        .at("testCase.description")
        .filled()
        .unwrap_or_else(|| short_name(&variables()));
    let mut run = Run::new(FORMAT.name, if task.is_empty() { "test" } else { &task });
    run.steps = transcript(row)?.finish(out);
    let (head, provider) = (&mut run.head, row.get("provider"));
    head.model = provider
        .get("label")
        .filled()
        .unwrap_or_else(|| provider.get("id").or(provider).text())
        .into();
    head.configuration
        .set("prompt", &row.at("prompt.label").text());
    head.usage.tokens = total_tokens(row.at("response.tokenUsage"));
    head.usage.cost = row.get("cost").f64();
    head.usage.seconds = row.get("latencyMs").f64().map(|ms| ms / 1e3);
    run.rate(Rating::outcome(
        Rater::harness(),
        row.get("success").is_true(),
    ));
    if row.get("failureReason").u64() == Some(PROVIDER_ERROR) {
        run.notice(
            "infrastructure_error",
            text::fit(&row.get("error").text(), 400),
        );
    }
    let mut checks = Vec::new();
    let results = row.at("gradingResult.componentResults");
    for result in results
        .items()
        .filter(|result| result.get("assertion").is_some())
    {
        let assertion = result.get("assertion");
        let text = format!(
            "{} {}",
            assertion.get("type").text(),
            assertion.get("value").text()
        );
        checks.push(Check {
            text: text.trim().into(),
            passed: result.get("pass").bool(),
            reason: result.get("reason").filled(),
        });
    }
    add_checks(&mut run, checks);
    let graded = results.items().map(|result| result.get("assertion"));
    if let Some(assertion) = row
        .at("testCase.assert")
        .items()
        .chain(graded)
        .find(|assertion| assertion.get("type").is("tool-call-f1"))
    {
        let tools = assertion
            .get("value")
            .one_or_many()
            .map(Node::text)
            .join(",");
        run.task.plan = Some(
            tools
                .split(',')
                .map(str::trim)
                .filter(|tool| !tool.is_empty())
                .map(|tool| PlanStep::call(tool, None))
                .collect(),
        );
    }
    origin.identify(
        &mut run,
        &[
            row.get("id"),
            row.at("prompt.raw"),
            row.at("response.output"),
        ],
    );
    chat_log::keep_unmapped_identity(&mut run, row, origin);
    out.runs.push(run);
    Ok(())
}

fn transcript(row: Node<'_>) -> Result<Transcript> {
    let prompt = row.at("prompt.raw");
    let listed = prompt
        .unpacked()
        .filter(|list| messages::is_message(list.root().first()));
    let mut transcript = listed
        .as_ref()
        .map(|list| Transcript::of(list.root()))
        .unwrap_or_default();
    if listed.is_none() {
        transcript.say(Role::User, prompt.text());
    }
    let output = row.at("response.output");
    if output.has("role") {
        transcript.push(output);
    } else if output.has("tool_calls") {
        transcript.push(json::with_members(output, &[("role", r#""assistant""#.into())])?.root());
    } else if output.is_some() {
        let key = if output
            .one_or_many()
            .any(|entry| entry.get("function").is_object())
        {
            "tool_calls"
        } else {
            "content"
        };
        let parts = output.one_or_many().map(Node::raw).join(",");
        let body = if output.is_scalar() {
            parts
        } else {
            format!("[{parts}]")
        };
        transcript
            .push(Document::parse(format!(r#"{{"role":"assistant","{key}":{body}}}"#))?.root());
    }
    Ok(transcript)
}
