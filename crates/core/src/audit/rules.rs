//! The rules that turn evidence into flags. A sound task gets none.

use runjury_analysis::compare::Toolbox;
use runjury_analysis::{findings, rules};
use runjury_model::text::{self, count};
use runjury_model::{Effect, Expected, PlanStep, Settings, StepIndex, Task, TaskKey, split_tool};

use super::evidence::{Deviation, DeviationCount};
use super::{Evidence, Flag, FlagKind, Source, StepEvidence};

/// The fewest runs that can support a flag. Fewer say more about the runs than about the task.
const MIN_RUNS_TO_FLAG: usize = 3;

/// The flags that can be found from one task alone.
pub(super) fn flags(key: TaskKey, evidence: &Evidence, settings: &Settings) -> Vec<Flag> {
    let mut inspection = Inspection {
        evidence,
        plan: evidence.task.plan.as_deref().unwrap_or_default(),
        toolbox: Toolbox::new(settings, &evidence.task),
        flags: Vec::new(),
    };
    for (at, _) in StepIndex::enumerate(inspection.plan) {
        inspection.check_tools(at);
        inspection.check_repetition(at);
        inspection.check_matches(at);
        inspection.check_ids(at);
    }
    inspection.check_instruction();
    inspection.check_outcomes();
    inspection.check_unplanned();
    inspection.check_checkpoints();
    inspection.check_rules(key);
    inspection.flags
}

/// One task's evidence, and the flags raised so far.
struct Inspection<'a> {
    evidence: &'a Evidence,
    plan: &'a [PlanStep],
    toolbox: Toolbox<'a>,
    flags: Vec<Flag>,
}

impl Inspection<'_> {
    fn flag_task(&mut self, kind: FlagKind, evidence: String) {
        self.flags.push(Flag {
            kind,
            step: None,
            evidence,
        });
    }

    fn flag_step(&mut self, kind: FlagKind, at: StepIndex, evidence: String) {
        self.flags.push(Flag {
            kind,
            step: Some(at),
            evidence,
        });
    }

    fn check_tools(&mut self, at: StepIndex) {
        for choice in &self.plan[at].choices {
            let Some(tool) = self.toolbox.definition(choice.tool) else {
                if self.evidence.task.tools.is_some() {
                    let evidence = format!("{} is not among the task's tools.", choice.tool);
                    self.flag_step(FlagKind::UnknownTool, at, evidence);
                }
                continue;
            };
            if let Some(arguments) = &choice.arguments
                && choice.compare.is_none()
                && let Some(why) = findings::violation(tool, arguments)
            {
                self.flag_step(FlagKind::PlanBreaksSchema, at, why);
            }
        }
    }

    fn check_repetition(&mut self, at: StepIndex) {
        let step = &self.plan[at];
        let is_twin =
            |earlier: &PlanStep| earlier.choices == step.choices && earlier.actor == step.actor;
        let Some(twin) = self.plan[..at.position()].iter().rposition(is_twin) else {
            return;
        };
        // Reading something again after a write checks that write, and is not a mistake.
        let changes_nothing = |between: &PlanStep| {
            between.title() == step.title()
                || between
                    .choices
                    .iter()
                    .all(|choice| self.toolbox.effect(choice.tool) == Effect::Read)
        };
        let between = &self.plan[twin + 1..at.position()];
        if between.iter().all(changes_nothing) && step.choices.iter().any(is_specific) {
            let evidence = format!(
                "It repeats step {}, {}, with the same arguments.",
                StepIndex::new(twin),
                step.title()
            );
            self.flag_step(FlagKind::DuplicateStep, at, evidence);
        }
    }

    fn is_supermajority(&self, choice: &DeviationCount) -> bool {
        choice.runs >= MIN_RUNS_TO_FLAG && choice.runs * 3 > self.evidence.compared * 2
    }

    fn agreement(&self, choice: &DeviationCount) -> String {
        format!(
            "{} of {} runs {}.",
            choice.runs, self.evidence.compared, choice.deviation
        )
    }

    fn check_matches(&mut self, at: StepIndex) {
        let Evidence {
            compared, steps, ..
        } = self.evidence;
        let step = &self.plan[at];
        if !step.is_required() {
            return;
        }
        if *compared >= MIN_RUNS_TO_FLAG && steps[at].matched == 0 {
            let evidence = format!("None of {compared} runs matched {}.", step.title());
            self.flag_step(FlagKind::StepNeverMatched, at, evidence);
        }
        let mut choices = steps[at]
            .instead
            .iter()
            .filter(|choice| choice.deviation != Deviation::Skipped);
        if let Some(choice) = choices.find(|choice| self.is_supermajority(choice)) {
            self.flag_step(FlagKind::RunsAgreeAgainstPlan, at, self.agreement(choice));
        }
    }

    fn check_ids(&mut self, at: StepIndex) {
        let Evidence {
            compared,
            steps,
            task,
            has_database,
            ..
        } = self.evidence;
        // Without the database, a value may be there to find although a few runs never came upon it.
        let could_be_found = match compared {
            _ if *has_database => false,
            0 => {
                at.position() > 0
                    || task.scoring.is_some()
                    || (task.context.is_none() && self.plan.len() > 1)
            }
            _ => *compared < MIN_RUNS_TO_FLAG,
        };
        if !could_be_found
            && steps[at].matched == 0
            && let Some(id) = unsourced_id(&self.plan[at], &steps[at])
        {
            let database = if *has_database { ", the database" } else { "" };
            let evidence = format!(
                "{id} is in neither the instruction, the context{database} nor any run's results."
            );
            self.flag_step(FlagKind::UngroundedValue, at, evidence);
        }
    }

    fn check_instruction(&mut self) {
        let task = &self.evidence.task;
        let (Some(instruction), false) = (&task.instruction, self.evidence.instruction_is_relayed)
        else {
            return;
        };
        let words: Vec<&str> = instruction
            .split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c))
            .collect();
        let mut names = tool_names(task).into_iter();
        if let Some(name) = names.find(|name| is_compound_name(name) && words.contains(name)) {
            let evidence = format!("The instruction names the tool {name}.");
            self.flag_task(FlagKind::LeaksToolName, evidence);
        }
    }

    fn check_outcomes(&mut self) {
        let &Evidence {
            compared,
            passed_without_calls,
            passed_diverging,
            failed_matching,
            ref runs,
            ..
        } = self.evidence;
        let [passed, failed] = [true, false].map(|outcome| {
            runs.iter()
                .filter(|trial| trial.passed == Some(outcome))
                .count()
        });
        if passed == 0 && failed >= MIN_RUNS_TO_FLAG {
            let evidence = format!("None of {failed} runs passed.");
            self.flag_task(FlagKind::NeverSolved, evidence);
        }
        if passed_without_calls > 0 {
            let evidence = format!(
                "{} passed without any call, although the plan asks for work.",
                count(passed_without_calls, "run")
            );
            self.flag_task(FlagKind::SolvedByDoingNothing, evidence);
        }
        if passed_diverging > passed_without_calls.max(1) && passed_diverging * 2 > passed {
            let evidence = format!(
                "{passed_diverging} of {passed} passing runs differ from the plan where it matters."
            );
            self.flag_task(FlagKind::PassesDespiteDivergence, evidence);
        }
        if failed_matching > 1 && failed_matching * 2 >= failed && failed_matching * 4 >= compared {
            let evidence =
                format!("{failed_matching} of {failed} failing runs did all that the plan asks.");
            self.flag_task(FlagKind::FailsDespiteMatch, evidence);
        }
    }

    fn check_unplanned(&mut self) {
        if let Some(choice) = self.evidence.unplanned.first()
            && self.is_supermajority(choice)
        {
            self.flag_task(FlagKind::RunsAgreeAgainstPlan, self.agreement(choice));
        }
    }

    fn check_rules(&mut self, key: TaskKey) {
        let Toolbox { task, settings } = self.toolbox;
        for checkpoint in rules::checkpoints(key, task, settings) {
            if let Some(verdict) = checkpoint
                .rule
                .and_then(|rule| rules::broken_by_plan(&rule, task, settings))
            {
                let evidence = format!(
                    "The plan itself breaks the rule {}. {}.",
                    checkpoint.id, verdict.reason
                );
                self.flags.push(Flag {
                    kind: FlagKind::PlanBreaksRule,
                    step: verdict.steps.first().copied(),
                    evidence,
                });
            }
        }
    }

    fn check_checkpoints(&mut self) {
        let checkpoints = self.evidence.task.checkpoints();
        for (checkpoint, seen) in checkpoints.iter().zip(&self.evidence.checkpoints) {
            if seen.met == 0 && seen.verdicts >= MIN_RUNS_TO_FLAG {
                let evidence = format!(
                    "{} failed in all {} verdicts: {}",
                    checkpoint.id,
                    seen.verdicts,
                    text::fit(&checkpoint.text, 100)
                );
                self.flag_task(FlagKind::CheckpointNeverMet, evidence);
            }
        }
    }
}

/// Whether a call has arguments, and none of them is a matcher.
fn is_specific(choice: &Expected) -> bool {
    let arguments = choice.arguments.as_ref();
    arguments.is_some_and(|given| !given.members().is_empty()) && !choice.has_matcher()
}

/// The first id among a step's arguments that nothing supplies.
fn unsourced_id<'a>(step: &'a PlanStep, seen: &StepEvidence) -> Option<&'a str> {
    let unknown = || {
        seen.values
            .iter()
            .filter(|planned| planned.source == Source::Unknown)
    };
    let ids = findings::ids_in(step.choices.first()?.arguments.as_ref()?);
    ids.into_iter()
        .find(|&id| unknown().any(|planned| planned.value.as_str() == Some(id)))
}

/// The bare names of the tools that a task plans, offers or mentions.
fn tool_names(task: &Task) -> Vec<&str> {
    let choices = task.plan.iter().flatten().flat_map(|step| &step.choices);
    let planned = choices.map(|choice| choice.tool);
    let offered = task.tools().iter().map(|tool| tool.name);
    let mut names: Vec<&str> = planned
        .chain(offered)
        .map(|tool| split_tool(tool.as_str()).1)
        .collect();
    // A reference in prose names its tools as `Server:tool`.
    for prose in task.plan_text.iter().chain(&task.precise_instruction) {
        for word in prose.split(|c: char| !c.is_alphanumeric() && !":_-".contains(c)) {
            if let Some((server, tool)) = word.split_once(':')
                && server.starts_with(char::is_uppercase)
            {
                names.push(tool);
            }
        }
    }
    names
}

/// Whether a tool name is a compound. A single word such as `search` occurs in ordinary sentences.
fn is_compound_name(name: &str) -> bool {
    name.len() > 4 && text::words(name).len() > 1 && !name.starts_with(|c: char| c.is_ascii_digit())
}
