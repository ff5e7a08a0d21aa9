//! One self-contained HTML page. The template escapes every value, and the page loads nothing.

use anyhow::Result;
use runjury_analysis::Examined;
use runjury_analysis::secrets::Secrets;
use runjury_analysis::transcript::transcript;
use runjury_model::text::{self, count};
use runjury_model::{Codebook, Name, RaterId};
use serde::Serialize;

use super::tables::{self, Detail};
use super::{Table, causes, decision, methods, remarks, runs};
use crate::audit::Audit;
use crate::catalog::RunIndex;
use crate::figures::{self, Agreement, Leaderboard, ModeTable, Standing};
use crate::labels::{Dataset, Item};
use crate::queue::Sample;

/// The most flagged tasks that the page lists.
const MAX_FLAGGED: usize = 100;
const QUOTE_COLUMNS: usize = 1500;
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

/// A bar of a chart. `value`, `low` and `high` run from 0 to 100.
#[derive(Serialize)]
struct Bar {
    name: String,
    text: String,
    value: f64,
    low: Option<f64>,
    high: Option<f64>,
}

impl Bar {
    fn of_lead(standing: &Standing) -> Option<Self> {
        let metric = standing.ranked()?;
        let scale = if metric.measure.is_share() {
            100.0
        } else {
            10.0
        };
        Some(Self {
            name: tables::system_name(standing),
            text: format!("{} {}", metric.measure, metric.text()),
            value: metric.value * scale,
            low: metric.interval.map(|interval| interval.low * scale),
            high: metric.interval.map(|interval| interval.high * scale),
        })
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
    instruction: String,
    steps: Vec<ExcerptStep>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct ExcerptStep {
    heading: String,
    body: String,
    is_pinned: bool,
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
            modes: illustrated,
        }))
    }
}

impl Excerpt {
    /// Shows the run's last steps if the example is pinned to none.
    fn of(example: &figures::Example, data: &Dataset) -> Result<Self> {
        let run = data.catalog.open(example.run.index)?;
        let last = example
            .step
            .map_or(run.steps.len(), |step| step.position() + 2);
        let mut steps = Vec::new();
        for (section, number) in transcript(&run)
            .into_iter()
            .zip(1..=last)
            .skip(last.saturating_sub(EXCERPT_STEPS))
        {
            let body = text::fit(&section.body, QUOTE_COLUMNS);
            steps.push(ExcerptStep {
                heading: section.heading,
                body,
                is_pinned: example.step.map(usize::from) == Some(number),
            });
        }
        let notes = crate::labels::Note::all_on(data, example.run.index)
            .into_iter()
            .filter(|note| note.step.is_none() || note.step == example.step);
        Ok(Self {
            title: causes::example_text(example),
            instruction: text::fit(run.instruction(), QUOTE_COLUMNS),
            steps,
            notes: notes.map(|note| note.line()).collect(),
        })
    }
}

#[derive(Serialize)]
struct Question {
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
    table
}

#[derive(Serialize)]
struct Example {
    id: Name,
    instruction: String,
    answer: String,
    modes: Vec<Name>,
    diff: Option<Table>,
}

impl Example {
    fn of(data: &Dataset, index: RunIndex) -> Result<Self> {
        let run = data.catalog.open(index)?;
        let examined = Examined::of(&run, &data.catalog.settings);
        Ok(Self {
            id: data.catalog.runs[index].id,
            instruction: text::fit(run.instruction(), QUOTE_COLUMNS),
            answer: text::fit(run.final_answer().unwrap_or_default(), QUOTE_COLUMNS),
            modes: data.ratings(Item::Run(index)).modes(),
            diff: examined
                .comparison
                .map(|comparison| runs::comparison_table(&comparison, &run)),
        })
    }
}
