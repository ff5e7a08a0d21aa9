//! DeepEval's test runs. The expected tools are the plan, and each metric is a checkpoint.

use anyhow::Result;
use runjury_model::json::Node;
use runjury_model::{Call, PlanStep, Rater, Rating, Role, Run};

use crate::checks::{Check, add_checks};
use crate::messages::{self, Transcript, tool_result};
use crate::{Format, Imported, Input};

pub static FORMAT: Format = Format {
    name: "deepeval",
    claims: |record, _| {
        let test_run = test_run(record);
        test_run.has("conversationalTestCases")
            || test_run.get("testCases").first().has("actualOutput")
    },
    read,
    ..Format::BASE
};

fn test_run(record: Node<'_>) -> Node<'_> {
    record.get("testRunData").or(record)
}

fn read(input: &Input<'_>, out: &mut Imported) -> Result<()> {
    let test_run = test_run(input.record);
    for case in test_run
        .get("testCases")
        .items()
        .chain(test_run.get("conversationalTestCases").items())
    {
        let mut run = Run::new(FORMAT.name, &case.get("name").text());
        run.head.model = test_run.at("hyperparameters.model").text().into();
        run.head.usage.cost = case.get("tokenCost").f64();
        run.head.usage.seconds = case.get("completionTime").f64();
        run.steps = transcript(case).finish(out);
        run.task.instruction = case.get("scenario").filled();
        run.task.expected_answer = case.any(&["expectedOutput", "expectedOutcome"]).filled();
        let planned = |tool: Node<'_>| {
            PlanStep::call(tool.get("name").text(), tool.get("inputParameters").value())
        };
        run.task.plan = case
            .get("expectedTools")
            .some()
            .map(|tools| tools.items().map(planned).collect());
        if let Some(passed) = case.get("success").bool() {
            run.rate(Rating::outcome(Rater::harness(), passed));
        }
        // For some metrics a low score is good, so only `success` is read.
        let check = |metric: Node<'_>| Check {
            text: metric.get("name").text(),
            passed: metric.get("success").bool(),
            reason: metric.any(&["error", "reason"]).filled(),
        };
        add_checks(&mut run, case.get("metricsData").items().map(check));
        out.add_run(
            run,
            input.origin,
            &["name", "input", "actualOutput", "toolsCalled", "turns"].map(|key| case.get(key)),
        );
    }
    Ok(())
}

fn transcript(case: Node<'_>) -> Transcript {
    let mut transcript = Transcript::default();
    transcript.say(Role::User, case.get("input").text());
    for turn in case.get("turns").or(case).one_or_many() {
        for tool in turn.get("toolsCalled").items() {
            let (result, failed) = tool_result(tool.get("output"));
            let call = messages::call(&tool.get("name").text(), tool.get("inputParameters"));
            transcript.call_alone(Call {
                result: tool.get("output").some().map(|_| result),
                failed,
                ..call
            });
        }
        let role = if turn.get("role").is("user") {
            Role::User
        } else {
            Role::Assistant
        };
        transcript.say(role, turn.any(&["content", "actualOutput"]).text());
    }
    transcript
}
