//! One self-contained HTML page. The template escapes every value, and the page loads nothing.

mod bars;
mod example;

use std::cmp::Reverse;

use anyhow::Result;
use runjury_analysis::secrets::Secrets;
use runjury_analysis::transcript::transcript;
use runjury_model::text::{self, count};
use runjury_model::{Codebook, Name, RaterId, StepIndex};
use serde::Serialize;

use self::bars::Bar;
use self::example::{Example, Line, Passage};
use super::tables::{self, Detail};
use super::{Table, causes, decision, methods, remarks};
use crate::audit::Audit;
use crate::catalog::RunIndex;
use crate::figures::{self, Agreement, Leaderboard, ModeTable, Standing};
use crate::labels::Dataset;
use crate::queue::Sample;

/// The most flagged tasks that the page lists.
const MAX_FLAGGED: usize = 100;

const EXCERPT_STEPS: usize = 4;

/// What a report is made from.
pub struct Contents<'a> {
    pub title: &'a str,
    pub data: &'a Dataset,
    pub runs: &'a [RunIndex],
    pub sample: &'a Sample,
    pub leaderboard: Leaderboard,
    pub modes: ModeTable,
    /// The comparisons, with those on one question together.
    pub agreements: Vec<Agreement>,
    pub audits: Vec<Audit>,
    /// What came of reviewing the tasks, in sentences.
    pub verification: Vec<String>,
    pub examples: Vec<RunIndex>,
}

pub fn page(contents: &Contents<'_>) -> Result<String> {
    let Contents {
        title,
        data,
        leaderboard,
        ..
    } = contents;
    let suites = leaderboard.standings.chunk_by(|a, b| a.suite == b.suite);
    let questions = contents
        .agreements
        .chunk_by(|a, b| a.question == b.question);
    let page = Page {
        title,
        summary: summary(contents),
        methods: methods::paragraph(contents)?,
        notes: &leaderboard.notes,
        suites: suites
            .map(|standings| Suite::of(standings, &data.catalog.settings.codebook))
            .collect(),
        causes: Causes::of(contents)?,
        agreements: questions.map(Question::of).collect(),
        flagged: flagged(contents),
        examples: contents
            .examples
            .iter()
            .map(|&run| Example::of(data, run))
            .collect::<Result<_>>()?,
    };
    let mut page = serde_json::to_value(page)?;
    let mut secrets = Secrets::default();
    // The page cuts texts short, so secrets are sought in the whole of each run that it quotes.
    let excerpted = contents.modes.rows.iter().flat_map(|row| &row.examples);
    for run in excerpted
        .map(|example| example.run.index)
        .chain(contents.examples.iter().copied())
    {
        for section in transcript(&data.catalog.open(run)?) {
            secrets.find_in(&section.body);
        }
    }
    for_each_text(&mut page, &mut |text| secrets.find_in(text));
    for_each_text(&mut page, &mut |text| *text = secrets.mask(text));
    page["secrets"] = secrets.count().into();

    let mut templates = minijinja::Environment::new();
    templates.add_template("page.html", include_str!("page.html"))?;
    let html = templates
        .get_template("page.html")?
        .render(minijinja::value::Serde(&page))?;
    Ok(text::clean(&html).into_owned())
}

/// The findings that a reader wants first, a sentence each.
fn summary(contents: &Contents<'_>) -> Vec<String> {
    let mut sentences = Vec::new();
    for standings in contents
        .leaderboard
        .standings
        .chunk_by(|a, b| a.suite == b.suite)
    {
        let Some(metric) = standings[0].ranked() else {
            continue;
        };
        let suite = if standings[0].suite.is_empty() {
            String::new()
        } else {
            format!(" on {}", standings[0].suite)
        };
        let place = if standings.len() > 1 {
            format!(", the highest of {} systems", standings.len())
        } else {
            String::new()
        };
        sentences.push(format!(
            "{} has {} {}{suite}{place}.",
            tables::system_name(&standings[0]),
            metric.measure,
            metric.text()
        ));
    }
    let commonest = contents
        .modes
        .rows
        .iter()
        .filter(|row| !row.runs.is_empty())
        .min_by_key(|row| Reverse(row.runs.len()));
    if let Some(row) = commonest {
        sentences.push(format!(
            "The failure mode labelled most often is \"{}\", in {} of {}.",
            row.mode.name,
            row.runs.len(),
            count(contents.modes.coded, "coded failure")
        ));
    }
    let first_question = contents
        .agreements
        .chunk_by(|a, b| a.question == b.question)
        .next();
    if let Some(best) = decision::leading(first_question.unwrap_or_default()).next() {
        sentences.extend(decision::sentences(best).into_iter().take(1));
    }
    let flagged = contents
        .audits
        .iter()
        .filter(|audit| !audit.flags.is_empty())
        .count();
    sentences.push(format!(
        "The audit flags {flagged} of {} for a second look.",
        count(contents.audits.len(), "task")
    ));
    sentences
}

fn for_each_text(value: &mut serde_json::Value, visit: &mut dyn FnMut(&mut String)) {
    match value {
        serde_json::Value::String(text) => visit(text),
        serde_json::Value::Array(items) => {
            items.iter_mut().for_each(|item| for_each_text(item, visit))
        }
        serde_json::Value::Object(members) => members
            .values_mut()
            .for_each(|member| for_each_text(member, visit)),
        _ => {}
    }
}

/// What the template is given.
#[derive(Serialize)]
struct Page<'a> {
    title: &'a str,
    summary: Vec<String>,
    methods: String,
    notes: &'a [String],
    suites: Vec<Suite>,
    causes: Option<Causes>,
    agreements: Vec<Question>,
    flagged: Table,
    examples: Vec<Example>,
}

#[derive(Serialize)]
struct Suite {
    table: Table,
    bars: Vec<Bar>,
    modes: Vec<Modes>,
}

impl Suite {
    fn of(standings: &[Standing], codebook: &Codebook) -> Self {
        let most = standings
            .iter()
            .flat_map(|standing| standing.modes.values().map(Vec::len))
            .max()
            .unwrap_or(1);
        let with_modes = standings
            .iter()
            .filter(|standing| !standing.modes.is_empty());
        Self {
            table: tables::leaderboard(standings, Detail::Leading),
            bars: standings.iter().filter_map(Bar::of_lead).collect(),
            modes: with_modes
                .map(|standing| Modes::of(standing, most, codebook))
                .collect(),
        }
    }
}

/// One system's failure modes.
#[derive(Serialize)]
struct Modes {
    system: String,
    rater: Option<&'static str>,
    bars: Vec<Bar>,
}

impl Modes {
    /// `most` is the number of runs that fills a bar.
    fn of(standing: &Standing, most: usize, codebook: &Codebook) -> Self {
        let bar = |(&mode, runs): (&Name, &Vec<RunIndex>)| Bar {
            name: codebook
                .mode(mode)
                .map_or(mode.to_string(), |known| known.name.clone()),
            text: count(runs.len(), "run"),
            value: 100.0 * runs.len() as f64 / most as f64,
            low: None,
            high: None,
        };
        Self {
            system: tables::system_name(standing),
            rater: standing.modes_rater.map(RaterId::name),
            bars: standing.modes.iter().map(bar).collect(),
        }
    }
}

/// The table of failure modes, and each mode's examples.
#[derive(Serialize)]
struct Causes {
    table: Table,
    bars: Vec<Bar>,
    modes: Vec<ModeExamples>,
}

#[derive(Serialize)]
struct ModeExamples {
    name: String,
    definition: String,
    excerpts: Vec<Excerpt>,
}

/// The steps around the one that a failure mode is pinned to.
#[derive(Serialize)]
struct Excerpt {
    title: String,
    instruction: Passage,
    steps: Vec<Line>,
    notes: Vec<String>,
}

impl Causes {
    fn of(contents: &Contents<'_>) -> Result<Option<Self>> {
        let Contents { modes, data, .. } = contents;
        let mut illustrated = Vec::new();
        for row in modes.rows.iter().filter(|row| !row.examples.is_empty()) {
            illustrated.push(ModeExamples {
                name: row.mode.name.clone(),
                definition: row.mode.definition.clone(),
                excerpts: row
                    .examples
                    .iter()
                    .map(|example| Excerpt::of(example, data))
                    .collect::<Result<_>>()?,
            });
        }
        let table = causes::modes_table(modes);
        Ok((modes.coded > 0).then_some(Self {
            table,
            bars: modes.rows.iter().filter_map(Bar::of_mode).collect(),
            modes: illustrated,
        }))
    }
}

impl Excerpt {
    /// Shows the run's last steps if the example is pinned to none.
    fn of(example: &figures::Example, data: &Dataset) -> Result<Self> {
        let run = data.catalog.open(example.run.index)?;
        let end = example
            .step
            .map_or(run.steps.len(), |step| step.position() + 2);
        let mut steps = Vec::new();
        for (at, _) in StepIndex::enumerate(&run.steps)
            .take(end)
            .skip(end.saturating_sub(EXCERPT_STEPS))
        {
            steps.push(Line {
                is_marked: example.step == Some(at),
                ..Line::of_step(&run, at)
            });
        }
        let notes = crate::labels::Note::all_on(data, example.run.index)
            .into_iter()
            .filter(|note| note.step.is_none() || note.step == example.step);
        Ok(Self {
            title: causes::example_text(example),
            instruction: Passage::of(run.instruction()),
            steps,
            notes: notes.map(|note| note.line()).collect(),
        })
    }
}

#[derive(Serialize)]
struct Question {
    is_about_failure: bool,
    table: Table,
    details: Vec<Pair>,
}

#[derive(Serialize)]
struct Pair {
    raters: String,
    confusion: Option<Table>,
    decision: Vec<String>,
    remarks: Vec<String>,
}

impl Question {
    /// Failure mode questions get only the table and no details, since there are many.
    fn of(agreements: &[Agreement]) -> Self {
        let mut agreements = agreements.to_vec();
        let folded = remarks::remove_stored_raters(&mut agreements);
        let mut table = tables::agreement(&agreements);
        table.notes.extend(folded);
        let detailed = agreements
            .iter()
            .filter(|agreement| !agreement.question.is_about_failure());
        let pair = |agreement| Pair {
            raters: tables::raters(agreement),
            confusion: tables::confusion(agreement),
            decision: decision::sentences(agreement)
                .into_iter()
                .chain(decision::for_paper(agreement))
                .collect(),
            remarks: remarks::on(agreement),
        };
        Self {
            is_about_failure: agreements
                .iter()
                .all(|agreement| agreement.question.is_about_failure()),
            table,
            details: detailed.map(pair).collect(),
        }
    }
}

fn flagged(contents: &Contents<'_>) -> Table {
    let flagged = contents
        .audits
        .iter()
        .filter(|audit| !audit.flags.is_empty());
    let mut table = super::tasks::table(flagged.clone().take(MAX_FLAGGED));
    table.notes.push(format!(
        "{} of {} tasks are flagged; up to {MAX_FLAGGED} are listed, the most suspect first.",
        flagged.count(),
        contents.audits.len()
    ));
    table.notes.extend(contents.verification.iter().cloned());
    table
}
