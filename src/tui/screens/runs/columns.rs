//! The columns of the table of runs.

use runjury_core::{RunIndex, RunView, Session};
use runjury_model::{Name, QuestionId, RaterKind, text, verdict};
use runjury_stats as stats;

use crate::tui::theme::{Mark, Tone};
use crate::tui::widgets::{Cell, Column, Row};

/// The columns are sized to this many rows, spread over the list.
pub const MEASURED_ROWS: usize = 300;
const INSTRUCTION_COLUMNS: usize = 300;

pub fn measure(rows: &[RunIndex], session: &Session) -> Vec<Column> {
    let sample = rows.iter().step_by(rows.len() / MEASURED_ROWS + 1);
    let views: Vec<RunView<'_>> = sample.map(|&run| session.view(run)).collect();
    let widest =
        |cell: &dyn Fn(RunView<'_>) -> String| Column::widest(views.iter().map(|&view| cell(view)));
    let varies = |cell: &dyn Fn(RunView<'_>) -> String| {
        views.windows(2).any(|pair| cell(pair[0]) != cell(pair[1]))
    };
    let suite = |view: RunView<'_>| view.task().suite.to_string();
    // A constant column is dropped before any name is cut. An empty column is never shown.
    let fact = |title: &str, width: usize, cell: &dyn Fn(RunView<'_>) -> String| match widest(cell)
    {
        0 => Column::fixed(title, 0),
        _ if varies(cell) => Column::fixed(title, width),
        _ => Column::optional(title, width, 0),
    };
    let systems = widest(&system);
    let has_causes = views.iter().any(|&view| causes(view, session).width() > 0);
    let last_title = if has_causes {
        "modes, notes"
    } else {
        "instruction"
    };
    vec![
        Column::name("suite", if varies(&suite) { widest(&suite) } else { 0 }),
        Column::name("task", widest(&|view| view.task().id.to_string()).max(1)),
        if varies(&system) {
            Column::name("system", systems)
        } else {
            Column::optional("system", systems, 1)
        },
        fact("trial", 5, &trial),
        fact("outcome", 7, &|view| {
            view.outcome().unwrap_or_default().to_string()
        }),
        fact("plan", 4, &|view| {
            differences(view).map_or(String::new(), |rows| rows.to_string())
        }),
        Column::fixed("calls", 7),
        fact("judges", 6, &judged),
        Column::fixed("label", 10),
        Column::rest(last_title, 0),
    ]
}

pub fn cells(view: RunView<'_>, session: &Session) -> [Cell; 10] {
    [
        Cell::name(view.task().suite, Tone::Dim),
        Cell::name(view.task().id, Tone::Plain),
        Cell::name(system(view), Tone::Plain),
        Cell::name(trial(view), Tone::Plain),
        verdict_cell(view.outcome(), ""),
        match differences(view) {
            None => Cell::text("", Tone::Plain),
            Some(0) => Cell::text("=", Tone::Good),
            Some(rows) => Cell::text(format!("≠ {rows}"), Tone::Warn),
        },
        match view.calls() {
            None => Cell::text("no log", Tone::Dim),
            Some((calls, 0)) => Cell::text(calls.to_string(), Tone::Plain),
            Some((calls, failed)) => Cell::text(format!("{calls} ✗{failed}"), Tone::Plain),
        },
        Cell::text(judged(view), Tone::Plain),
        verdict_cell(view.label(), &progress(view)),
        Cell::Text(causes(view, session).put(
            text::clean_line(&view.headline(), INSTRUCTION_COLUMNS),
            Tone::Dim,
        )),
    ]
}

/// A run's failure modes and notes, shown before its instruction.
fn causes(view: RunView<'_>, session: &Session) -> Row {
    let mut row = Row::default();
    for mode in view.modes() {
        let name = session.settings().codebook.name_of(mode);
        row = row.put(format!("✗ {name} "), Tone::Bad);
    }
    for note in view.notes() {
        let line = text::clean_line(&note.line(), INSTRUCTION_COLUMNS);
        row = row.put(format!("✎ {line} "), Tone::Accent);
    }
    row
}

/// Which differences matter is runjury's opinion, which a blind review gives only on request.
fn differences(view: RunView<'_>) -> Option<usize> {
    if view.shows_suspects() {
        view.differences()
    } else {
        None
    }
}

fn trial(view: RunView<'_>) -> String {
    let trial = view.open().and_then(|run| run.head.trial);
    trial.map_or(String::new(), |trial| trial.to_string())
}

/// The run's system, or its alias while the run is blinded.
fn system(view: RunView<'_>) -> String {
    view.open()
        .map_or_else(|| view.id(), |run| run.head.system())
}

fn verdict_cell(value: Option<Name>, remark: &str) -> Cell {
    let Mark { glyph, tone } = Mark::of(value.as_deref());
    Cell::text(
        format!("{glyph} {} {remark}", value.unwrap_or_default()),
        tone,
    )
}

fn progress(view: RunView<'_>) -> String {
    match view.progress() {
        _ if view.has_stale_label() => "stale".into(),
        (0, _) if !view.notes().is_empty() => "✎".into(),
        (0, _) => String::new(),
        (rated, checkpoints) => format!("{rated}/{checkpoints}"),
    }
}

/// The judges' verdicts on the outcome, or else the mean of their other scores.
fn judged(view: RunView<'_>) -> String {
    let mut given = view.others();
    given.retain(|rating| rating.rater.kind == RaterKind::Judge && !rating.rater.is_stored());
    let outcomes = given
        .iter()
        .filter(|rating| rating.question == QuestionId::Outcome);
    let glyphs: String = outcomes
        .map(|rating| Mark::of(Some(&rating.value)).glyph)
        .collect();
    if !glyphs.is_empty() {
        return glyphs;
    }
    let scores = given
        .iter()
        .filter_map(|rating| verdict::score(&rating.value));
    stats::mean(scores).map_or(String::new(), |mean| format!("{mean:.2}"))
}
